"""From finished work to one pull request."""

import pytest

from tests.model import Hold, Say, Work, Write
from tests.scenarios.landing.stories import (
    IN_REVIEW,
    STOPPED,
    in_review,
    merging,
    repairs,
    said_on,
    the_check,
)
from tests.standin import Faults, Refused
from tests.world import READY


def bad_gateway(call):
    raise Refused(502, "Bad Gateway")


async def test_finished_work_becomes_a_pull_request_that_the_approver_is_asked_to_review(world):
    world.model.script(Work(), Say("Title: Add a users table\n\nIt has an index on email."))
    issue, pull = await in_review(world)

    assert (pull.title, pull.head, pull.base) == ("Add a users table", "hostler/issue-1", "main")
    assert pull.body == f"Closes #{issue.number}\n\nIt has an index on email."
    assert pull.requested_reviewers == ["writer"]


async def test_the_agents_words_mention_nobody_and_close_no_other_issue(world):
    other = await world.open_issue("Someone else's")
    world.model.script(Work(), Say("Title: Fixes #1 in a_b\\c for @admin\n\nFixes #1. Thanks @admin!\n\n```"))
    issue, pull = await in_review(world)
    await pull.merge("squash")
    await world.settle()

    assert "@admin" not in pull.body
    assert pull.title == "Fixes issue #1 in a_b\\c for `@admin`"
    assert (issue.state, other.state) == ("closed", "open")


@pytest.mark.parametrize("path", ["/pulls$", "/check-runs$", "/requested_reviewers$"])
async def test_a_write_that_took_effect_though_its_answer_was_lost_is_not_made_twice(world, path):
    lost = world.github.after("POST", path, bad_gateway)
    issue, pull = await in_review(world)

    assert lost.fired == 1
    assert issue.pull_requests == world.repo.pulls == [pull]
    assert the_check(pull).status == "completed"


async def test_delivery_outlasts_an_outage_and_a_restart(world):
    world.model.script(hold := Hold(), Work())
    issue = await world.approve("Add the table")
    await world.settle()
    world.github.faults.fail = {"acme/app": 502}
    hold.release()
    await world.settle()
    await world.restart()
    assert [view.why.code for view in world.dispatcher.landings.views().values()] == ["github_failing"]

    world.github.faults = Faults()
    await world.advance(60)
    assert issue.labels == IN_REVIEW
    assert len(world.repo.pulls) == len(world.model.prompts) == 1


async def test_a_fetch_that_fails_is_not_blamed_on_the_model_and_costs_no_attempt(world):
    failing = world.github.before("GET", "/info/refs", bad_gateway, times=100)
    issue = await world.approve("Add the table")
    await world.settle()
    assert {each["code"] for each in world.logged("run ended")} == {"fetch_failed"}

    world.github.hooks_before.remove(failing)
    await world.advance(60)
    assert "**Attempts:** 1" in the_check(issue.pull_request).summary


async def test_a_new_store_finds_the_pull_request_and_goes_on(world):
    issue, pull = await in_review(world)
    await world.stop()
    for file in world.data_dir.glob("hostler.db*"):
        file.unlink()
    await world.start()
    assert "no record of the Run" in the_check(pull).summary

    await pull.check("ci", "failure")
    await world.settle()
    assert len(repairs(world, issue)) == 1
    assert world.repo.pulls == [pull]


async def test_an_issue_in_review_with_no_pull_request_goes_to_a_person(world):
    issue, pull = await in_review(world)
    await world.stop()
    world.repo.pulls.remove(pull)
    for file in world.data_dir.glob("hostler.db*"):
        file.unlink()
    await world.start()

    assert issue.labels == STOPPED
    assert "no pull request comes from hostler/issue-1" in said_on(issue)


async def test_a_branch_that_is_merely_behind_on_workflow_files_is_brought_up_to_date(world):
    await world.repo.commit({".github/workflows/ci.yml": "old"})
    world.model.script(hold := Hold(), Work())
    issue = await world.approve("Add the table")
    await world.settle()
    await world.repo.commit({".github/workflows/ci.yml": "new"})
    hold.release()
    await world.settle()

    assert issue.labels == IN_REVIEW
    assert await world.repo.read(".github/workflows/ci.yml", issue.pull_request.head) == "new"


async def test_a_push_refused_by_a_branch_rule_gives_githubs_reason(world):
    issue, pull = await in_review(world)
    world.repo.protect("hostler/*")
    await pull.check("ci", "failure")
    await world.settle()

    assert issue.labels == STOPPED
    assert "a branch rule refused the push" in said_on(issue)
    assert "through a pull request" in said_on(issue)


@merging
@pytest.mark.parametrize("rule", [{}, {"classic": True}, {"branch": "hostler/*", "pull_request": False}])
async def test_commits_are_signed_where_rules_demand_it(world, rule):
    world.repo.protect(signed=True, **rule)
    world.model.script(Write("table.sql", "one"))
    world.model.script(Write("index.sql", "two"))
    _, pull = await in_review(world)
    await pull.check("ci", "failure")
    await world.settle()
    assert [commit.sha in world.repo.verified for commit in pull.commits()] == [True, True]

    await pull.check("ci")
    await world.settle()
    assert [await world.repo.read(path) for path in ("table.sql", "index.sql")] == ["one", "two"]
    assert not [ref for ref in await world.repo.refs() if "staging" in ref]


@pytest.mark.parametrize("ending", ["merged", "closed"])
async def test_a_branch_left_by_an_earlier_pull_request_does_not_wedge_a_fresh_start(world, ending):
    issue, first = await in_review(world)
    await (first.merge("squash") if ending == "merged" else first.close())
    await world.settle()
    world.model.script(Write("second.txt", "again"))
    if ending == "merged":
        await issue.reopen()
    await issue.label(READY)
    await world.settle()

    assert issue.labels == IN_REVIEW
    assert len(issue.pull_request.commits()) == 1
    assert first.head_sha in [sha for ref, sha in (await world.repo.refs()).items() if "/rescue/" in ref]
    assert [pull.state for pull in world.repo.pulls] == ["closed", "open"]
    await issue.pull_request.merge()
    assert await world.repo.read("second.txt") == "again"


async def test_a_fresh_start_takes_up_the_pull_request_that_is_still_open(world):
    issue, pull = await in_review(world)
    await issue.comment("/abort")
    await world.settle()
    assert (issue.labels, pull.state) == (STOPPED, "open")

    world.model.script(Write("second.txt", "again"))
    await issue.comment("/retry")
    await world.settle()
    assert world.repo.pulls == [pull]
    assert await world.repo.read("second.txt", pull.head) == "again"
