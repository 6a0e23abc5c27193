"""`hostler status`, `fleet`, `project` and `job`."""

import pytest

from tests.model import Fail, Say
from tests.scenarios.cli.reading import cells, done, get, refusal
from tests.scenarios.landing.stories import in_review, merging
from tests.world import READY


def section(status, title):
    return status.partition(f"\n{title}\n")[2].partition("\n\n")[0]


@pytest.mark.repos("acme/app", "acme/lib", "acme/old", "acme/web")
async def test_status_shows_everything_that_is_in_the_way(stopped_world):
    world = stopped_world
    world.repos["acme/old"].seed(2, labels=lambda _: [READY], at=world.clock.now() - 3 * 86400)
    await world.configure(projects={"acme/app": {"pacing": 1}})
    await world.start()
    world.model.script(Say("Question: Which database?"), issue="acme/lib#1")
    landing = await world.approve("Lands")
    await world.approve("Is paced")
    await world.approve("Asks", repo="acme/lib")
    await world.settle()
    assert (await world.cli("status", "--json")).json()["state"] == "paced"
    assert "2 Issues with older labels" in (await world.cli("queue")).err
    assert (
        section(await done(world, "status"), "Paced Projects")
        == f"  acme/app: by #{landing.pull_request.number}"
    )

    world.model.script(Fail(401))
    await world.approve("Meets a refused key", repo="acme/lib")
    await world.settle()
    world.github.faults.fail = {"acme/web": 502}
    await world.sweep()
    world.config_path.write_text(f"{world.config_path.read_text()}\n[broken")

    status = await done(world, "status")
    assert "the config is broken" in section(status, "Problems")
    assert section(status, "Parked Credentials").startswith("  main: ")
    assert section(status, "Held Projects").startswith("  acme/web: ")
    assert "  acme/lib#1 Asks (question): Which da" in section(status, "Needs a person")
    assert "acme/old: 2 Issues with older labels" in section(status, "Not adopted")


async def test_suspend_lets_runs_finish_and_resume_goes_on(busy):
    second = await busy.approve("Waits")
    await done(busy, "fleet", "suspend")
    status = await done(busy, "status")
    assert status.startswith("State:     suspending (Auto-dispatch on, suspended)\n")
    assert section(status, "Running").startswith("  acme/app#1: implement on local")
    busy.hold.release()
    await busy.settle()
    assert ((await get(busy, "status"))["state"], second.pull_request) == ("idle", None)

    await done(busy, "fleet", "resume")
    await busy.settle()
    assert second.pull_request


async def test_with_auto_dispatch_off_a_scan_is_one_manual_pass(world):
    assert await done(world, "fleet", "auto", "OFF") == "Auto-dispatch is off\n"
    issue = await world.approve()
    await world.settle()
    assert ("auto_dispatch = false" in world.config_path.read_text(), issue.pull_request) == (True, None)
    await done(world, "fleet", "scan")
    await world.settle()
    assert issue.pull_request


async def test_project_settings_go_to_the_config_and_keep_its_comments(world):
    await done(world, "project", "set", "lib", "--priority", "5", "--inactive", "--pacing", "Off")
    assert [row[:5] for row in cells(await done(world, "project", "list"))] == [
        ["acme/lib", "5", "inactive", "0", "off"],
        ["acme/app", "100", "watching", "0", "3"],
    ]
    assert world.config_path.read_text().startswith("# GitHub and the model are stood in for.")
    assert refusal(await world.cli("project", "set", "lib"))[0] == "nothing_to_set"


async def test_a_released_project_gets_its_labels_back_and_can_be_adopted_again(busy):
    await done(busy, "project", "release", "app")
    await busy.settle()
    assert busy.repo.issue(1).labels == {READY}
    assert not [comment for comment in busy.repo.issue(1).comments if "/retry" in comment.body]
    assert [project["name"] for project in await get(busy, "projects")] == ["acme/lib"]

    await done(busy, "project", "adopt", "App")
    await busy.settle()
    assert busy.repo.issue(1).labels == {"agent-in-progress"}


@pytest.mark.config('[jobs.deps]\ncron = "0 6 1 1 *"\nproject = "acme/lib"\ntitle = "Update dependencies"')
async def test_a_job_is_fired_by_hand_unless_its_last_issue_is_open(busy):
    assert await done(busy, "job", "run", "deps") == "job deps opened acme/lib#1\n"
    assert [row["from"] for row in await get(busy, "queue")] == ["job deps"]
    [row] = cells(await done(busy, "job", "list", env={"TZ": "UTC"}))
    assert (row[:4], row[4][4:], row[5]) == (
        ["deps", "acme/lib", "0 6 1 1 *", "UTC"],
        "-01-01 06:00 UTC",
        "acme/lib#1",
    )
    assert refusal(await busy.cli("job", "run", "deps"))[0] == "job_still_open"


@merging
async def test_status_says_where_merging_is_stopped_until_the_branch_is_green(world):
    async def stopped():
        projects = (await world.cli("status", "--json")).json()["projects"]
        return {each["name"]: each["merging_stopped"] for each in projects if each["merging_stopped"]}

    _, pull = await in_review(world)
    await pull.check("ci")
    await world.settle()
    assert await stopped() == {}

    await world.repo.check(pull.merge_sha, "ci", "failure")
    await world.settle()
    await world.restart()
    [why] = (await stopped())["acme/app"]
    assert why.startswith('merging acme/app#2 turned check "ci" red on "main"; ')
    assert section(await done(world, "status"), "Merging stopped") == f"  acme/app: {why}\n"
    assert why in await done(world, "project", "list")

    await world.repo.check(await world.repo.commit({"fix.txt": "fixed"}), "ci")
    await world.settle()
    assert await stopped() == {}
    assert "Merging stopped" not in await done(world, "status")
