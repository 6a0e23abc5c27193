"""When a pull request is merged, and when it is not."""

import re

import pytest

from tests.model import Hold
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
from tests.standin import Refused

any_check = pytest.mark.config(defaults={"landing": "merge"})
HOUR = 3600


async def test_by_default_a_person_merges_and_that_frees_the_dependent(either_world):
    world = either_world
    issue, pull = await in_review(world)
    dependent = await world.approve("Serve it", f"Blocked by #{issue.number}")
    await pull.check("ci")
    await pull.review("APPROVED")
    await world.advance(180)
    assert not pull.merged

    await pull.merge()
    await noticed(world)
    assert (issue.state, issue.labels) == ("closed", set())
    assert dependent.labels == IN_REVIEW


@merging
async def test_it_merges_once_the_named_checks_pass_and_none_is_pending(either_world):
    world = either_world
    issue, pull = await in_review(world)
    await pull.check("lint")
    await noticed(world)
    assert the_check(pull).title == 'Waiting for check "ci", named in checks, to start'

    await pull.check("slow", None)
    await pull.check("CI")
    await noticed(world)
    assert the_check(pull).title == 'Waiting for check "slow" to finish'

    await pull.check("slow")
    await noticed(world)
    assert (pull.merged_by, issue.state, issue.labels) == ("hostler[bot]", "closed", set())


@merging
async def test_a_head_that_moved_after_it_was_judged_is_not_merged(world):
    _, pull = await in_review(world)
    moved = world.github.before("PUT", "/merge$", lambda _: world.repo.commit({"x": "y"}, branch=pull.head))
    await pull.check("ci")
    await world.settle()
    assert (moved.fired, pull.merged) == (1, False)

    await pull.check("ci")
    await world.settle()
    assert pull.merged


@any_check
@pytest.mark.config(defaults={"verify": "true"})
async def test_hostlers_own_green_check_is_not_enough_and_the_wait_has_an_end(world):
    issue, pull = await in_review(world)
    await world.advance(600, step=False)
    assert (the_check(pull).conclusion, pull.merged, issue.labels) == ("success", False, IN_REVIEW)

    await world.advance(HOUR, step=False)
    assert (pull.merged, issue.labels) == (False, STOPPED)
    assert "gave up after 1 hour: waiting for a check to pass" in said_on(issue)


@pytest.mark.config(defaults={"landing": "merge", "checks": ["Hostler"], "verify": "true"})
async def test_a_repository_without_ci_merges_on_verify(world):
    issue = await world.approve("Add the table")
    await world.settle()
    assert issue.pull_request.merged


@pytest.mark.config(
    defaults={"landing": "merge", "checks": ["Hostler", "ci"], "verify": "test ! -e late.txt"}
)
async def test_verify_does_not_speak_for_a_commit_that_it_never_saw(world):
    _, pull = await in_review(world)
    await world.repo.commit({"late.txt": "late"}, branch=pull.head)
    await world.settle()
    assert "passed on an earlier commit" in the_check(pull).summary

    world.model.script(Hold())
    await pull.check("ci")
    await world.settle()
    assert not pull.merged
    assert the_check(pull).conclusion == "failure"


@pytest.mark.config(defaults={"landing": "merge", "checks": ["ci"], "verify": "true"})
async def test_a_fault_of_github_on_the_way_to_verify_needs_the_operator_only_if_it_lasts(world):
    def fail_a_fetch(call):
        if is_failing:
            raise Refused(502, "Bad Gateway")

    def waits():
        return [(view.why.code, view.why.ended_by) for view in world.dispatcher.landings.views().values()]

    _, pull = await in_review(world)
    is_failing = True
    world.github.before("GET", "/info/refs", fail_a_fetch, times=None)
    await world.repo.commit({"other.txt": "The base moves."})
    await pull.check("ci")
    await noticed(world)
    assert waits() == [("github_failing", "hostler")]

    await world.advance(700, step=False)
    assert waits() == [("github_failing", "operator")]

    is_failing = False
    await world.advance(120, step=False)
    assert pull.merged


@any_check
async def test_with_no_checks_named_it_waits_two_quiet_minutes_after_the_last_change(world):
    _, pull = await in_review(world)
    await pull.check("lint")
    await world.advance(65)
    await pull.check("tests")
    await world.advance(65)
    await world.restart()
    assert not pull.merged

    await world.advance(61)
    assert pull.merged


@merging
@pytest.mark.parametrize("on", ["issue", "pull"])
async def test_nothing_is_merged_under_a_hold(world, on):
    issue, pull = await in_review(world)
    held = issue if on == "issue" else pull
    await held.label("agent-hold")
    await pull.check("ci")
    await world.settle()
    assert not pull.merged

    await held.unlabel("agent-hold")
    await world.settle()
    assert pull.merged


@merging
async def test_a_hold_whose_webhook_was_lost_is_seen_just_before_the_merge(world):
    issue, pull = await in_review(world)
    world.github.faults.drop_webhooks = True
    await issue.label("agent-hold")
    await world.settle()
    world.github.faults.drop_webhooks = False
    await pull.check("ci")
    await world.settle()
    assert not pull.merged


@merging
async def test_a_request_for_changes_stands_until_its_author_reviews_again(either_world):
    world = either_world
    _, pull = await in_review(world)
    await pull.review("CHANGES_REQUESTED", "Rename it", by="admin")
    await noticed(world)
    await pull.check("ci")
    await pull.review("APPROVED")
    await noticed(world)
    assert not pull.merged

    await pull.review("APPROVED", by="admin")
    await noticed(world)
    assert pull.merged


@merging
async def test_a_required_review_is_waited_for_and_no_merge_is_tried(world):
    world.repo.protect(reviews=1)
    _, pull = await in_review(world)
    await pull.check("ci")
    await world.settle()
    assert the_check(pull).title.startswith('Waiting for writer to meet the rules of "main"')
    assert not [call for call in world.github.calls if call.path.endswith("/merge")]

    await pull.review("APPROVED")
    await world.settle()
    assert pull.merged


@merging
async def test_a_branch_that_must_be_up_to_date_is_updated_without_the_agent(world):
    world.repo.protect(up_to_date=True, checks=["ci"])
    issue, pull = await in_review(world)
    await world.repo.commit({"new.txt": "new"}, by="admin")
    await pull.check("ci")
    await world.settle()
    assert (pull.merged, await world.repo.read("new.txt", pull.head)) == (False, "new")

    await pull.check("ci")
    await world.settle()
    assert (pull.merged, repairs(world, issue)) == (True, [])


@merging
async def test_it_uses_a_method_that_the_repository_allows_and_closes_the_issue_itself(world):
    world.repo.merge_methods, world.repo.auto_close = {"rebase"}, False
    issue, pull = await in_review(world)
    await pull.check("ci")
    await world.settle()
    assert (pull.merged, issue.state, issue.state_reason) == (True, "closed", "completed")


@merging
async def test_a_merge_whose_answer_was_lost_still_counts(world):
    def bad_gateway(call):
        raise Refused(502, "Bad Gateway")

    issue, pull = await in_review(world)
    world.github.after("PUT", "/merge$", bad_gateway)
    await pull.check("ci")
    await world.settle()
    assert (the_check(pull).title, issue.labels) == ("Merged", set())

    await world.repo.check(pull.merge_sha, "ci", "failure")
    await world.settle()
    assert "merges nothing more there" in said_on(pull)


async def queued(world):
    world.repo.protect(merge_queue=True)
    issue, pull = await in_review(world)
    await pull.check("ci")
    await noticed(world)
    assert (pull.queued, the_check(pull).title) == (True, "Waiting in the merge queue")
    return issue, pull


@merging
@pytest.mark.parametrize(("passes", "labels"), [(True, set()), (False, STOPPED)])
async def test_a_merge_queue_has_the_last_word(either_world, passes, labels):
    issue, pull = await queued(either_world)
    await either_world.repo.run_merge_queue(passes)
    await noticed(either_world)
    assert (pull.merged, pull.queued, issue.labels) == (passes, False, labels)


@merging
@pytest.mark.parametrize("command", ["/hold", "/abort"])
async def test_stopping_takes_it_out_of_the_merge_queue(world, command):
    issue, pull = await queued(world)
    await issue.comment(command)
    await world.settle()
    assert not pull.queued


@merging
async def test_after_its_merge_turns_the_base_red_it_merges_no_more_until_that_is_green(either_world):
    world = either_world
    _, first = await in_review(world)
    _, second = await in_review(world, "Add the index")
    await first.check("ci")
    await noticed(world)
    await world.repo.check(first.merge_sha, "ci", "failure")
    await second.check("ci")
    await noticed(world)
    mended = await world.repo.commit({"fix.txt": "fixed"})
    await world.repo.check(mended, "lint")
    await noticed(world)
    assert not second.merged
    assert said_on(first).count('turned check "ci" red on "main"') == 1
    assert "until a writer makes it green" in the_check(second).title

    await world.repo.check(mended, "ci")
    await noticed(world)
    assert second.merged


@merging
async def test_a_merge_that_turns_the_default_branch_red_is_notified_once(world, messages):
    issue, pull = await in_review(world)
    await pull.check("ci")
    await world.settle()
    await world.repo.check(pull.merge_sha, "ci", "failure")
    await world.settle()
    await world.restart()
    await world.advance(120)

    [message] = messages
    assert 'merging acme/app#2 turned check "ci" red on "main"' in message
    assert "**Done**: merged in #2." in issue.comments[0].body
    assert "Merging acme/app#2 turned" in pull.comments[-1].body


async def test_closing_an_issue_that_is_in_review_notifies_nobody(world, messages):
    issue, pull = await in_review(world)
    await issue.close("not_planned")
    await world.settle()
    assert "the Issue was closed" in the_check(pull).title
    assert messages == []


@merging
async def test_a_check_that_was_red_before_its_merge_does_not_stop_the_next(world):
    await world.repo.check(await world.repo.head(), "deploy", "failure")
    _, first = await in_review(world)
    _, second = await in_review(world, "Add the index")
    await first.check("ci")
    await world.settle()
    await world.repo.check(first.merge_sha, "deploy", "failure")
    await second.check("ci")
    await world.settle()
    assert second.merged


@merging
async def test_a_check_that_never_finishes_blocks_the_landing_in_the_end(world):
    issue, pull = await in_review(world)
    await pull.check("ci", None)
    await world.settle()
    await world.advance(6 * HOUR + 60, step=False)
    assert issue.labels == STOPPED
    assert 'gave up after 6 hours: waiting for check "ci" to finish' in said_on(issue)


@pytest.mark.config(defaults={"pacing": 1})
async def test_a_pull_request_closed_unmerged_blocks_the_landing_and_no_longer_paces(either_world):
    world = either_world
    issue, pull = await in_review(world)
    waiting = await world.approve("Add the index")
    await noticed(world)
    assert waiting.pull_request is None

    await pull.close()
    await noticed(world)
    assert (issue.labels, waiting.labels) == (STOPPED, IN_REVIEW)
    assert "closed without being merged" in said_on(issue)


@merging
async def test_closing_the_issue_stops_the_merge(either_world):
    world = either_world
    issue, pull = await in_review(world)
    await issue.close("not_planned")
    await pull.check("ci")
    await noticed(world)
    assert (pull.state, world.dispatcher.landings.outstanding("acme/app")) == ("open", {})


@merging
async def test_each_job_of_a_large_workflow_costs_only_a_read_of_the_checks(world):
    _, pull = await in_review(world)
    for name in ("ci", "lint", "types"):
        await pull.check(name, None)
    await world.settle()
    before = len(world.github.calls)
    for name in ("lint", "types"):
        await pull.check(name)
        await world.settle()
    assert {call.path.rpartition("/")[2] for call in world.github.calls[before:]} == {"check-runs", "status"}


@merging
async def test_a_landing_goes_on_in_a_renamed_repository(world):
    issue, pull = await in_review(world)
    await world.repo.rename("web")
    await world.settle()
    await pull.check("ci")
    await world.settle()
    assert (pull.merged, issue.labels) == (True, set())


async def test_a_pull_request_that_waits_for_review_costs_no_quota(world):
    await in_review(world)
    await world.advance(120)
    before = len(world.github.calls)
    await world.advance(300)
    polls = [
        call
        for call in world.github.calls[before:]
        if re.search("/(pulls|commits|git|check-runs)/", call.path)
    ]
    assert {call.status for call in polls} == {304}
