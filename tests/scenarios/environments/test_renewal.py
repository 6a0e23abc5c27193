"""Environments as the server keeps them: prepared ahead, explained while they are, and tried on request."""

import pytest

from tests.model import Say, Shell, Write
from tests.scenarios.dashboard.visitor import Visitor
from tests.scenarios.landing.stories import IN_REVIEW, the_check

FILE = ".github/hostler.toml"
SETTINGS = (
    'setup = "cp deps.txt ~/installed"\nsetup_files = ["deps.txt"]\nverify = "cmp deps.txt ~/installed"\n'
)


async def transcript(world, issue):
    return (await world.cli("task", "logs", str(issue.ref))).out


async def test_a_dependent_finds_the_environment_of_the_moved_base_ready(world):
    await world.repo.commit({FILE: SETTINGS, "deps.txt": "one\n"})
    await world.repos["acme/lib"].commit({FILE: SETTINGS, "deps.txt": "one\n"})
    blocker = await world.open_issue()
    issue = await world.approve(body=f"Blocked by #{blocker.number}")
    await world.advance(2)
    await world.repo.commit({"deps.txt": "two\n"})
    await world.advance(2)
    assert [each["project"] for each in world.logged("renewal ended")] == ["acme/app"] * 2

    world.model.script(Shell("cp ~/installed seen.txt"))
    await blocker.close()
    await world.settle()

    assert await world.repo.read("seen.txt", issue.pull_request.head) == "two\n"
    assert "Running verify" in (said := await transcript(world, issue))
    assert "Preparing" not in said


@pytest.mark.config(defaults={"landing": "merge", "checks": ["ci"]})
async def test_a_sibling_that_adds_a_dependency_breaks_no_open_pull_request(world):
    await world.repo.commit({FILE: SETTINGS, "deps.txt": "one\n"})
    world.model.script(Write("deps.txt", "one\ntwo\n"), Write("shared.txt", "first\n"), text="First")
    world.model.script(Write("shared.txt", "second\n"), text="Second")
    world.model.script(Shell("cp ~/installed shared.txt"), Say("Merged both."), text="cannot be merged")
    issues = [await world.approve(title) for title in ("First", "Second", "Third")]
    await world.settle()
    assert [issue.labels for issue in issues] == [IN_REVIEW] * 3
    assert (
        "**Setup:** `cp deps.txt ~/installed`, in .github/hostler.toml"
        in the_check(issues[0].pull_request).summary
    )

    for issue in issues:
        await issue.pull_request.check("ci")
        await world.settle()

    assert [issue.state for issue in issues] == ["closed"] * 3
    assert await world.repo.read("shared.txt") == "one\ntwo\n"
    first, repair = world.model.prompts_for(issues[1].ref)
    assert first.thread == repair.thread


@pytest.mark.config(machines={"local": {"max_agents": 1}})
async def test_a_preparation_shows_with_its_time_wherever_people_look(world):
    (gate := world.folder / "gate").mkdir()
    await world.configure(
        defaults={"setup": f"until [ -e {gate}/open ]; do sleep 0.05; done", "mounts": [str(gate)]}
    )
    first = await world.approve()
    live = world.dispatcher.runs.live
    await world.until(
        lambda: live and (preparing := live[str(first.ref)].preparing) and preparing.step == "setup"
    )
    second = await world.approve()
    await world.until(lambda: second.ref in world.dispatcher.views.queue)
    world.clock.move_to(world.clock.now() + 75)
    said = "preparing the Environment for 1m "

    await first.comment("/why")
    await world.until(lambda: any(said in comment.body for comment in first.comments))
    assert f"local is {said}" in (await world.api.get("/api/queue")).text
    async with Visitor(world) as operator:
        await operator.by_link()
        for page in ("/", "/queue", "/projects/acme/app"):
            assert said in await operator.reads(page), page

    (gate / "open").touch()
    await world.settle()
    assert (await transcript(world, first)).count("Running setup") == 1
    assert [first.labels, second.labels] == [IN_REVIEW] * 2


@pytest.mark.config(defaults={"base": "main"}, server={"admins": ["writer"]})
async def test_the_projects_page_tries_the_commands_as_doctor_does(world):
    await world.repo.commit({FILE: SETTINGS + 'base = "develop"\n', "deps.txt": "one\n"})
    async with Visitor(world) as writer:
        await writer.by_github("writer")

        async def tried():
            assert (await writer.does("project/try", project="acme/app")).status_code == 200
            await world.settle()
            return await writer.reads("/projects/acme/app")

        page = await tried()
        assert "setup cp deps.txt ~/installed in .github/hostler.toml" in page
        assert "overrules these keys of .github/hostler.toml : base." in page
        assert "verify passes." in page

        await world.repo.commit({FILE: "verify = \"echo '<b>3 tests broke'; false\""})
        assert "it failed. `verify` exited with 1: <b>3 tests broke" in await tried()

    doctor = await world.cli("doctor", "--project", "acme/app")
    assert doctor.code == 1
    assert "in .github/hostler.toml" in doctor.out
    assert "| <b>3 tests broke" in doctor.out
    assert not world.model.prompts
    assert not world.dispatcher.runner.workspaces()
