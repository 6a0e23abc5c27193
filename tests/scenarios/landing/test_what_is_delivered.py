"""What reaches GitHub is what the agent meant, and what was verified."""

import re
import subprocess

import pytest

from tests.model import Hold, Say, Shell, Work, Write
from tests.runner.yard import GIT_ENV, git
from tests.scenarios.landing.stories import (
    IN_REVIEW,
    STOPPED,
    in_review,
    merging,
    noticed,
    repairs,
    said_on,
    the_check,
)

ON_VERIFY = {
    "landing": "merge",
    "checks": ["Hostler", "ci"],
    "verify": "! grep -q old names.txt || test ! -e uses-new",
}


async def worked(world, *steps):
    world.model.script(*steps)
    issue = await world.approve("Add the table")
    await world.settle()
    return issue


async def rescued(world, said):
    """The commits on the rescue refs that a text names."""
    return [sha for ref, sha in (await world.repo.refs()).items() if "/rescue/" in ref and ref in said]


async def ever_pushed(world, path):
    return bool(await world.repo.git("log", "--all", "--format=%h", "--", path))


@merging
async def test_a_repair_that_undoes_everything_reaches_the_branch_and_nothing_is_merged(world):
    world.model.script(Write("table.sql", "wrong"))
    issue, pull = await in_review(world)
    world.model.script(Shell("rm table.sql"), Say("The table was not needed."))
    await pull.comment("/fix take it back")
    await world.settle()
    await pull.check("ci")
    await world.settle()

    assert await world.repo.read("table.sql", pull.head) is None
    assert (pull.merged, issue.labels) == (False, STOPPED)
    assert "nothing to merge" in said_on(issue)
    assert "The table was not needed." in said_on(pull)


async def test_work_that_was_merged_and_reverted_does_not_come_back(world):
    world.model.script(Write("reverted.sql", "wrong"))
    issue, first = await in_review(world)
    await first.merge("squash")
    await world.settle()
    await world.repo.commit({"reverted.sql": None})
    await issue.reopen()
    await issue.label("ready-for-agent")
    await world.settle()

    assert issue.pull_request is not first
    assert await world.repo.read("reverted.sql", issue.pull_request.head) is None


@pytest.mark.config(defaults={"verify": "test -f table.sql"})
@pytest.mark.parametrize("ending", ["delivered", "aborted"])
async def test_a_commit_that_is_purged_during_a_run_is_pushed_back_to_no_ref(world, ending):
    clean = world.repo.tip()
    await world.repo.commit({"password.txt": "hunter2"})
    issue = await worked(world, Write("table.sql", "new"), hold := Hold(), Say("Done."))
    await world.repo.commit({"news.txt": "1"}, start=clean, force=True, by="admin")
    await issue.comment("/abort") if ending == "aborted" else hold.release()
    await world.settle()

    [head] = [issue.pull_request.head_sha] if ending == "delivered" else await rescued(world, said_on(issue))
    assert await world.repo.read("table.sql", head) == "new"
    assert not await ever_pushed(world, "password.txt")
    assert len(world.model.prompts) == 1


async def test_work_that_conflicts_with_a_purge_goes_back_to_the_agent_unpushed(world):
    clean = await world.repo.commit({"config.ini": "user = app\n"})
    await world.repo.commit({"config.ini": "user = app\npassword = hunter2\n"})
    named = Say("Title: feat: add a pool\n\nOf five.")
    issue = await worked(world, Shell("echo 'pool = 5' >>config.ini"), hold := Hold(), named)
    await world.repo.commit({"news.txt": "1"}, start=clean, force=True, by="admin")
    world.model.script(Write("config.ini", "user = app\npool = 5\n"))
    hold.release()
    await world.settle()

    assert "conflicts in: config.ini" in repairs(world, issue)[0]
    assert await world.repo.read("config.ini", issue.pull_request.head) == "user = app\npool = 5\n"
    assert "hunter2" not in await world.repo.git("log", "--all", "-p")
    pull = issue.pull_request
    assert {pull.title, *(each.message.strip() for each in pull.commits())} == {"feat: add a pool"}
    assert pull.body.endswith("Of five.")


@pytest.mark.parametrize("descends", [True, False])
async def test_only_the_tasks_own_changes_follow_it_to_another_target(world, descends):
    old = world.repo.tip()
    newer = await world.repo.commit({"only-on-main.txt": "1"})
    await world.repo.commit({"release.txt": "1"}, branch="release", start=newer if descends else old)
    world.model.script(Write("table.sql", "new"), Say("Title: Add a table\n\nIt is needed."))
    issue, first = await in_review(world)
    await world.configure(defaults={"base": "release"})
    await world.advance(60)

    [pull] = [each for each in world.repo.pulls if each.state == "open"]
    assert (pull is first, pull.base, pull.title, pull.body) == (descends, "release", first.title, first.body)
    assert await world.repo.git("diff", "--name-only", f"release...{pull.head}") == "table.sql"
    assert (issue.labels, len(world.model.prompts)) == (IN_REVIEW, 1)

    await pull.comment("/fix add an index")
    await world.settle()
    assert [len(commit.parents) for commit in pull.commits()] == [1, 1]


@merging
async def test_work_left_aside_is_named_and_kept_and_a_person_merges(world):
    world.model.script(Say("No."), text="Before it is delivered")
    world.model.script(Shell("echo mine >README.md; git stash -q; touch work"), Say("Done."))
    _, pull = await in_review(world)
    await pull.check("ci")
    await world.settle()

    [kept] = await rescued(world, said_on(pull))
    assert await world.repo.read("README.md", kept) == "mine\n"
    assert not pull.merged
    assert "the inspection has findings" in the_check(pull).title


async def test_an_ignored_fixture_is_named_once_and_again_only_when_it_has_changed(world):
    await world.repo.commit({".gitignore": "*.csv\n"})
    world.model.script(Say("No."), text="Before it is delivered")
    world.model.script(Write("tests/data/cases.csv", "one"), Work(), Say("Done."))
    _, pull = await in_review(world)

    for step, versions in (
        (Write("index.sql", "new"), ["one"]),
        (Write("tests/data/cases.csv", "two"), ["one", "two"]),
    ):
        world.model.script(step, Shell("echo more >>index.sql"), Say("Done."))
        await pull.comment("/fix go on")
        await world.settle()
        kept = await rescued(world, said_on(pull))
        assert sorted([await world.repo.read("tests/data/cases.csv", each) for each in kept]) == versions
        assert said_on(pull).count("Git ignores") == len(versions)


async def test_with_all_its_work_left_aside_the_issue_names_it(world):
    world.model.script(Say("No."), text="Before it is delivered")
    issue = await worked(world, Shell("echo mine >README.md; git stash -q"), Say("Done."))

    [kept] = await rescued(world, said_on(issue))
    assert await world.repo.read("README.md", kept) == "mine\n"
    assert (issue.labels, issue.pull_request) == (STOPPED, None)


@pytest.mark.parametrize("text", ["name: ``` @admin\n\n", "name: caf\u00e9\u200b\r\non: push"])
async def test_a_workflows_change_comes_as_a_patch_that_applies(world, tmp_path, text):
    await world.repo.commit(
        {".github/workflows/old.yml": "on: push\n\n", ".github/workflows/gone.yml": "x\n"}
    )
    world.model.script(Say("It is needed."), text="Before it is delivered")
    changes = "cd .github/workflows; rm gone.yml; sed -i s/push/pull_request/ old.yml"
    world.model.script(
        Write(".github/workflows/new.yml", text), Shell(changes), Write("app.py", "1"), Say("Done.")
    )
    _, pull = await in_review(world)

    [(_, patch)] = [
        found for each in pull.comments for found in re.findall(r"(?s)(`{3,})diff\n(.*)\1", each.body)
    ]
    git(tmp_path, "clone", "-q", "-b", pull.head, str(await world.repo.materialize()), "clone")
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=tmp_path / "clone", env=GIT_ENV, check=True)  # noqa: ASYNC221
    files = {
        file.name: file.read_bytes().decode() for file in (tmp_path / "clone/.github/workflows").iterdir()
    }
    assert files == {"new.yml": text, "old.yml": "on: pull_request\n\n"}
    assert await world.repo.read("app.py", pull.head) == "1"


@merging
async def test_a_workflows_change_that_was_left_out_holds_the_merge_until_a_person_adds_it(world):
    workflow = {".github/workflows/ci.yml": "on: push\n"}
    world.model.script(Say("It is needed."), text="Before it is delivered")
    world.model.script(*(Write(*each) for each in workflow.items()), Work(), Say("Done."))
    _, pull = await in_review(world)
    await pull.check("ci", "failure")
    await world.settle()
    await pull.check("ci")
    await world.settle()
    assert (len(pull.commits()), pull.merged, said_on(pull).count("git apply")) == (2, False, 1)
    assert "the inspection has findings" in the_check(pull).title

    await world.repo.commit(workflow, pull.head)
    await pull.comment("/fix go on")
    await world.settle()
    assert "Inspection" not in the_check(pull).summary


async def test_an_app_that_may_push_workflows_does(stopped_world):
    world = stopped_world
    world.github.app.permissions["workflows"] = "write"
    await world.start()
    world.model.script(Write(".github/workflows/ci.yml", "on: push\n"))
    issue, pull = await in_review(world)

    assert await world.repo.read(".github/workflows/ci.yml", pull.head) == "on: push\n"
    assert not repairs(world, issue)


async def test_a_check_for_workflows_that_always_times_out_is_given_up_on(world):
    world.github.faults.refuse_pushes = (
        "Unable to determine if workflow can be created or updated due to timeout"
    )
    issue = await worked(world, Work())
    await world.advance(400)

    assert issue.labels == STOPPED
    assert "timed out on 6 pushes" in said_on(issue)
    assert "refs/hostler/refused/" in said_on(issue)


@pytest.mark.parametrize("obstacle", ["hostler", "hostler/issue-1/notes", "a ruleset"])
async def test_no_run_is_paid_for_whose_branch_could_not_be_pushed(world, obstacle):
    if obstacle == "a ruleset":
        world.repo.protect("hostler/*", pushers=("writer",))
    else:
        await world.repo.commit({"try.txt": "1"}, branch=obstacle)
    issue = await world.approve("Add the table")
    await world.settle()
    assert not world.model.prompts
    assert "branch_prefix" in (await world.api.get("/api/queue")).text

    await world.configure(defaults={"branch_prefix": " agent/"})
    await world.advance(61)
    assert issue.pull_request.head == "agent/issue-1"


async def test_a_pause_puts_the_work_on_a_rescue_ref_each_time(world):
    issue = await worked(world, Write("table.sql", "one"), Hold())
    for text in ("one", "two"):
        await issue.comment("/pause")
        await world.settle()
        [kept] = await rescued(world, said_on(issue))
        assert await world.repo.read("table.sql", kept) == text
        world.model.script(Write("table.sql", "two"), Hold())
        await issue.comment("/resume")
        await world.settle()


async def test_a_repair_that_a_merge_overtakes_is_named(world):
    issue, pull = await in_review(world)
    world.model.script(Write("index.sql", "late"), Hold())
    await pull.comment("/fix add an index")
    await world.settle()
    await pull.merge("squash")
    await world.settle()

    [kept] = await rescued(world, said_on(issue))
    assert await world.repo.read("index.sql", kept) == "late"
    assert "was merged before a repair reached it" in said_on(issue)


@pytest.mark.config(defaults=ON_VERIFY)
@pytest.mark.parametrize("up_to_date", [False, True])
async def test_a_target_that_has_moved_is_verified_again_for_free(world, up_to_date):
    world.repo.protect(checks=("ci",), up_to_date=up_to_date)
    _, pull = await in_review(world)
    tip = await world.repo.commit({"news.txt": "1"}, by="admin")
    for _ in range(1 + up_to_date):
        await pull.check("ci")
        await world.settle()

    assert (pull.merged, len(world.model.prompts)) == (True, 1)
    assert f"passed, merged with `main` at {tip[:7]}" in the_check(pull).summary
    assert [len(commit.parents) for commit in pull.commits()].count(2) == up_to_date


@pytest.mark.config(defaults=ON_VERIFY)
async def test_two_changes_that_pass_alone_and_fail_together_are_not_both_merged(world):
    world.model.script(Write("names.txt", "old"))
    _, first = await in_review(world)
    world.model.script(Write("uses-new", ""))
    _, second = await in_review(world, "Use it")
    world.model.script(Hold())
    await first.check("ci")
    await second.check("ci")
    await world.settle()

    assert first.merged != second.merged
    assert '`verify` fails now that "main" is merged in' in world.model.prompts[-1].text


@pytest.mark.config(defaults=ON_VERIFY)
async def test_no_repair_is_paid_for_where_verify_fails_on_the_target_alone(world):
    _, pull = await in_review(world)
    await world.repo.commit({"names.txt": "old", "uses-new": ""})
    await pull.check("ci")
    await world.settle()
    assert 'as it does on "main" alone' in the_check(pull).title

    await world.repo.commit({"names.txt": "new"})
    await world.settle()
    assert (pull.merged, len(world.model.prompts)) == (True, 1)


@pytest.mark.config(defaults=ON_VERIFY)
async def test_a_result_that_was_lost_with_the_store_is_found_again_with_no_agent(world):
    _, pull = await in_review(world)
    await world.stop()
    for file in world.data_dir.glob("hostler.db*"):
        file.unlink()
    await pull.check("ci")
    await world.start()

    assert (pull.merged, len(world.model.prompts)) == (True, 1)


async def test_the_check_names_kept_leftovers_until_a_repair_deletes_them(world):
    async def check_after(request, *steps):
        world.model.script(*steps, Say("Done."))
        await pull.comment(f"/fix {request}")
        await noticed(world)
        return next(each.summary for each in pull.checks if each.name == "Hostler")

    world.model.script(Work(), Write("dump.tar.gz", "junk"), Say("Done."))
    world.model.script(Say("I need it."), text="look like leftovers")
    issue = await world.approve()
    await world.settle()
    pull = issue.pull_request
    assert "**Possible leftovers:** `dump.tar.gz`" in await check_after("go on", Work())
    assert "leftovers" not in await check_after("delete it", Shell("rm dump.tar.gz"))


@pytest.mark.parametrize("is_told", [False, True], ids=["while it works", "as it is told"])
async def test_work_that_is_in_a_stash_when_a_run_is_paused_still_goes_back_to_the_agent(world, is_told):
    stash = Shell("echo work >work.py; git stash -uq")
    world.model.script(stash, Say("Done.") if is_told else Hold())
    if is_told:
        world.model.script(Hold())
    world.model.script(Say("Done."))
    world.model.script(Shell("git stash pop -q"), Say("Title: Add the work"))
    issue = await world.approve()
    await world.settle()
    for command in ("/pause", "/resume"):
        await issue.comment(command)
        await world.settle()

    assert "stash" in world.model.prompts[-1].text
    assert await world.repo.read("work.py", issue.pull_request.head) == "work\n"
