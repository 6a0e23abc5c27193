"""The Check that Hostler posts on each head."""

import pytest

from tests.model import Hold, Spend, Work, Write
from tests.scenarios.landing.stories import STOPPED, buttons, in_review, merging, noticed, repairs, the_check


@pytest.mark.config(defaults={"verify": "test -f table.sql"}, credentials={"main": {"model": "sonnet"}})
async def test_the_summary_says_what_was_done_and_what_is_waited_for(world):
    world.model.script(Write("table.sql", "one\ntwo\n"), Spend(1.25))
    issue, pull = await in_review(world)
    await world.approve("Serve it", f"Blocked by #{issue.number}")
    await world.advance(60)

    check = the_check(pull)
    assert (check.status, check.conclusion) == ("completed", "success")
    assert [line for line in check.summary.splitlines() if "Time:" not in line] == [
        "Waiting for writer to review and merge.",
        "",
        "- **Issue:** #1",
        "- **Changed:** 1 file, +2 -0",
        "- **Verify:** `test -f table.sql` passed (in the config)",
        "- **Attempts:** 1",
        "- **Model:** `sonnet`",
        "- **Cost:** $1.25",
        "- **Merging unblocks:** acme/app#3",
    ]


async def test_it_says_so_while_checks_run_before_a_review(either_world):
    world = either_world
    world.repo.add_workflow(jobs={"ci": lambda sha: None}, events=("pull_request",))
    _, pull = await in_review(world)
    await noticed(world)
    assert (
        the_check(pull).title == "Waiting for its checks to finish, and then for writer to review and merge"
    )
    await pull.check("ci")
    await noticed(world)
    assert the_check(pull).title == "Waiting for writer to review and merge"


async def test_each_head_gets_one_check_which_is_written_only_when_its_meaning_changes(world):
    _, pull = await in_review(world)
    first = pull.head_sha
    await pull.check("lint")
    await world.restart()
    await world.repo.commit({"more.txt": "more"}, branch=pull.head)
    await world.settle()

    written = [
        (call.method, call.body.get("head_sha")) for call in world.github.writes if "check-runs" in call.path
    ]
    assert written == [("POST", first), ("POST", pull.head_sha)]


@merging
async def test_its_buttons_are_the_controls_that_apply(world):
    issue, pull = await in_review(world)
    assert buttons(pull) == ["hold", "fix", "abort"]

    await the_check(pull).click("hold")
    await world.settle()
    assert buttons(pull) == ["release", "fix", "abort"]

    world.model.script(hold := Hold(), Work())
    await the_check(pull).click("fix")
    await the_check(pull).click("release")
    await world.settle()
    assert (buttons(pull), len(repairs(world, issue))) == (["hold", "abort"], 1)

    hold.release()
    await world.settle()
    await the_check(pull).click("abort")
    await world.settle()
    assert (buttons(pull), issue.labels) == (["retry"], STOPPED)

    await the_check(pull).click("retry")
    await world.settle()
    await pull.check("ci")
    await world.settle()
    assert (buttons(pull), the_check(pull).title) == ([], "Merged")


@merging
async def test_the_name_of_someone_elses_check_stays_text(world):
    _, pull = await in_review(world)
    await pull.check("@admin ![x](http://example.com/x.png)", None)
    await world.settle()
    assert "admin" in the_check(pull).summary
    assert "@admin" not in the_check(pull).summary
    assert "![x]" not in the_check(pull).summary


async def test_it_names_no_issue_of_a_private_repository(stopped_world):
    world = stopped_world
    secret = world.github.add_repo("acme/secret", files={"README.md": ""}, private=True)
    await world.start()
    issue, pull = await in_review(world)
    await secret.open_issue("Use it", f"Blocked by {issue.ref}", labels=["ready-for-agent"])
    await world.approve("Wrap it", f"Blocked by {issue.ref}", repo="acme/lib")
    await world.advance(60)
    assert the_check(pull).summary.endswith("**Merging unblocks:** acme/lib#1")
