"""A red check costs one repair, and a wait that it causes ends by itself when it can."""

import pytest

from bot.cli.needs import need_lines
from tests.model import Hold, Say, Spend, Work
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
from tests.standin.model.checks import WorkflowRun

HOUR = 3600
NOT_THE_CODE = Say("The registry was down; the code is right.")


def timeout(seconds):
    return f"Error: registry timed out after {seconds}s\n##[error]Process completed with exit code 1."


async def allow_reruns(world):
    world.github.app.permissions["actions"] = "write"
    await world.restart()


@merging
async def test_a_flaky_job_gets_one_repair_and_one_rerun_and_then_merges(either_world):
    world = either_world
    await allow_reruns(world)
    issue, pull = await in_review(world)
    world.model.script(NOT_THE_CODE, times=None)
    job = await pull.check("ci", "failure", log=timeout(30.5))
    await noticed(world)
    assert world.repo.reruns == [job]

    await pull.check("ci")
    await noticed(world)
    assert (len(repairs(world, issue)), pull.merged) == (1, True)


@merging
async def test_a_rerun_that_fails_alike_waits_for_a_person_and_a_new_failure_is_repaired(world):
    await allow_reruns(world)
    issue, pull = await in_review(world)
    world.model.script(NOT_THE_CODE)
    await pull.check("e2e", "failure", log=timeout(30.5))
    await world.settle()
    await world.restart()
    await pull.check("e2e", "failure", log=timeout(31.2))
    await world.advance(180)
    assert (len(repairs(world, issue)), len(world.repo.reruns), issue.labels) == (1, 1, IN_REVIEW)
    assert the_check(pull).title == (
        'Check "e2e" failed, and a repair changed nothing; '
        'writer can do what it asks or rerun it, or set ignore_checks = ["e2e"]'
    )
    report = (await world.api.get("/api/report")).json()
    assert (report["to_review"], [need["kind"] for need in report["needs_a_person"]]) == ([], ["check"])
    assert need_lines(report["needs_a_person"])[0].endswith(pull.url)

    await pull.check("e2e", "failure", log="KeyError: 'email'\n##[error]Process completed with exit code 1.")
    await world.settle()
    assert "KeyError" in repairs(world, issue)[1]


@merging
async def test_an_app_that_may_not_rerun_waits_and_the_line_that_it_offers_ends_the_wait(world):
    issue, pull = await in_review(world)
    world.model.script(NOT_THE_CODE, times=None)
    await pull.check("ci")
    await pull.check("preview [eu]", "failure", log=timeout(5))
    await world.advance(120)
    assert (len(repairs(world, issue)), world.repo.reruns, pull.merged) == (1, [], False)
    assert len([call for call in world.github.calls if "rerun" in call.path]) == 1

    await world.configure("[defaults]\n" + the_check(pull).title.partition("or set ")[2])
    await world.advance(60)
    assert pull.merged


@pytest.mark.config(defaults={"pacing": "off"})
async def test_a_check_that_no_repair_helps_starts_none_after_three_pull_requests_until_it_passes(world):
    world.model.script(Say("It refuses bots."), text="not a human", times=None)

    async def refused():
        issue, pull = await in_review(world)
        await pull.check("assistant", "failure", log="##[error]The actor is not a human")
        await world.settle()
        return len(repairs(world, issue)), pull

    assert [(await refused())[0] for _ in range(3)] == [1, 1, 1]
    paid, pull = await refused()
    assert (paid, "as on earlier pull requests" in the_check(pull).title) == (0, True)

    await pull.check("assistant")
    await world.settle()
    assert (await refused())[0] == 1


@merging
@pytest.mark.config(github={"trusted_bots": ["critic[bot]"]}, defaults={"max_repairs": 2})
async def test_a_repair_that_changes_nothing_leaves_max_repairs_for_those_that_do(world):
    issue, pull = await in_review(world)
    world.model.script(Say("Nothing to do."))
    await pull.review("COMMENTED", "No findings.", by=world.github.add_bot("critic"))
    await world.settle()
    for result in ("failure", "failure", "success"):
        await pull.check("ci", result, log="KeyError")
        await world.settle()
    assert (len(repairs(world, issue)), pull.merged) == (3, True)


@merging
@pytest.mark.config(github={"trusted_bots": ["critic[bot]"]}, defaults={"max_repairs": 2})
async def test_a_bot_whose_reviews_change_nothing_neither_costs_more_nor_stops_the_merge(world):
    issue, pull = await in_review(world)
    world.model.script(Say("Nothing to do."), times=None)
    critic = world.github.add_bot("critic")
    for files in range(3):
        await pull.review("COMMENTED", f"I read {files} files.", by=critic)
        await world.settle()
    await pull.check("ci")
    await world.settle()
    assert (len(repairs(world, issue)), pull.merged) == (2, True)


async def test_the_agent_is_given_annotations_and_the_first_failed_step(world):
    issue, pull = await in_review(world)
    await issue.label("agent-hold")
    cleaning = "postgres: checkpoint complete\n" * 20_000
    log = f"FAILED test_sum\n##[error]Process completed with exit code 1.\n{cleaning}##[error]No report found"
    await pull.check("ci", "failure", log=log)
    await pull.check("scan", "failure", app="scanner", annotations=[("issue-1.md", 1, "Unescaped input")])
    await world.settle()
    await issue.unlabel("agent-hold")
    await world.settle()

    [repair] = repairs(world, issue)
    assert all(
        each in repair for each in ("FAILED test_sum", "No report", "issue-1.md:1: failure: Unescaped")
    )
    assert len(repair) < 5000


async def test_a_job_that_never_started_starts_no_repair_and_its_cause_is_shown(world):
    issue, pull = await in_review(world)
    await pull.refuse_job("ci")
    await world.settle()
    assert repairs(world, issue) == []
    assert "did not start (\"The job was not started because the account's spending" in the_check(pull).title


@merging
async def test_a_job_that_fails_because_its_run_was_cancelled_or_replaced_starts_no_repair(world):
    issue, pull = await in_review(world)
    await issue.label("agent-hold")
    tests = await pull.check("tests", None)
    await world.repo.end_workflow(tests.suite)
    await pull.check("ci", "failure", log="##[error]A needed job did not succeed")
    await issue.unlabel("agent-hold")
    await world.settle()
    assert "was cancelled" in the_check(pull).title

    again = WorkflowRun(number=2)
    await world.repo.queue_workflow(pull.head_sha, again)
    await world.advance(60)
    assert the_check(pull).title == 'Waiting for check "ci.yml" to finish'

    await pull.check("ci", workflow_run=again)
    await world.settle()
    assert (repairs(world, issue), pull.merged) == ([], True)


@merging
@pytest.mark.config(defaults={"ignore_checks": ["Preview*"]})
async def test_ignored_checks_neither_start_a_repair_nor_hold_a_merge(world):
    issue, pull = await in_review(world)
    await world.repo.status(pull.head_sha, "preview-web", "failure")
    await world.repo.status(pull.head_sha, "PREVIEW-docs", "pending")
    await pull.check("ci")
    await world.settle()
    assert (repairs(world, issue), pull.merged) == ([], True)


async def spent(world):
    await world.configure(defaults={"max_repairs": 0})
    issue, pull = await in_review(world)
    await pull.check("ci", "failure", log="KeyError")
    await noticed(world)
    assert issue.labels == STOPPED
    return issue, pull


@merging
async def test_a_landing_that_its_checks_blocked_goes_on_when_they_turn_green(either_world):
    world = either_world
    issue, pull = await spent(world)
    assert "To go on with #2, type `/fix` and say what to do. To start afresh" in said_on(issue)

    await world.restart()
    await pull.check("ci")
    await noticed(world)
    assert (pull.merged, issue.state, issue.labels, repairs(world, issue)) == (True, "closed", set(), [])


@merging
@pytest.mark.parametrize("act", ["takes the label off", "is a stranger and edits it"])
async def test_a_block_stays_when_someone(world, act):
    issue = await world.open_issue("Add the table", by="stranger")
    await issue.label("ready-for-agent")
    await world.configure(defaults={"max_repairs": 0})
    pull = issue.pull_request
    await pull.check("ci", "failure")
    await world.advance(5)
    if act == "takes the label off":
        await issue.unlabel("ready-for-human")
    else:
        await issue.edit(body="Drop the table", by="stranger")
    await pull.check("ci")
    await world.advance(120)
    assert (pull.merged, issue.labels - STOPPED) == (False, set())


@merging
async def test_a_clock_that_is_set_forward_and_back_ends_no_wait(world):
    issue, pull = await in_review(world)
    await pull.check("ci", None)
    await world.settle()
    for jump in (48 * HOUR, -48 * HOUR):
        world.clock.offset += jump
        await pull.label(f"after {jump}")
        await world.settle()
        assert issue.labels == IN_REVIEW

    await world.advance(6 * HOUR + 60, step=False)
    await pull.label("much later")
    await world.settle()
    assert issue.labels == STOPPED


async def test_the_check_says_what_a_queued_repair_waits_for(world):
    issue, pull = await in_review(world)
    await issue.assign("admin")
    world.model.script(hold := Hold(), Work())
    await pull.check("ci", "failure")
    await world.settle()
    assert the_check(pull).title == 'A repair for the red check "ci" is waiting: it is assigned to `admin`'

    await issue.unassign("admin")
    await world.settle()
    assert the_check(pull).title == 'The agent is working on the red check "ci"'
    hold.release()


@merging
async def test_a_queued_repair_is_dropped_when_its_check_passes_first(either_world):
    world = either_world
    issue, pull = await in_review(world)
    await world.configure(machines={"local": {"max_agents": 0}})
    await pull.check("ci", "failure")
    await noticed(world)
    assert " is waiting: " in the_check(pull).title

    await pull.check("ci")
    await noticed(world)
    await world.configure(machines={"local": {"max_agents": 1}})
    assert (repairs(world, issue), pull.merged) == ([], True)


@pytest.mark.config(defaults={"issue_budget_usd": 1})
async def test_the_advice_on_a_spent_budget_works(world):
    world.model.script(Spend(2), Work())
    issue = await world.approve("Add the table")
    await world.settle()
    assert issue.labels == STOPPED
    assert "Nothing runs until the operator sets the Project's `issue_budget_usd` higher" in said_on(issue)

    await world.configure(defaults={"issue_budget_usd": 5})
    await issue.label("ready-for-agent")
    await world.settle()
    assert issue.labels == IN_REVIEW
