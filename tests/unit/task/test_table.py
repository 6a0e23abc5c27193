"""The transition, as tables of what each event does."""

from dataclasses import FrozenInstanceError, replace
from typing import get_args

import pytest

from dispatch.failures import FAILURES
from dispatch.refusal import Refusal
from dispatch.runner.spec import FailureCode, Outcome
from dispatch.task import events
from dispatch.task.effects import SetLabel
from dispatch.task.facts import LandingFacts
from dispatch.task.model import Halt, Phase
from dispatch.task.transition import RULES, transition, violations
from frontier.rules.issue_status import Approval, State, Why
from tests import task_diagram
from tests.unit.task.samples import CLAIMED, DONE, FACTS, HEAD, INTERRUPTED, ISSUE, failed, task_in

WAITING, RUNNING, PAUSED, LANDING, ASKING, CLOSING, IN_PLAN, STOPPED, FINISHED = Phase
GONE = events.Withdrawn(Why("withdrawn", "its approval was withdrawn"))
SHOWN = "SetLabel ShowStatus"
HANDED_BACK = "EndLanding SetLabel ReleaseCheckout ShowStatus PostComment"


def effects_of(step):
    return " ".join(type(effect).__name__ for effect in step.effects)


@pytest.mark.parametrize(
    ("source", "event", "target", "effects"),
    [
        (None, CLAIMED, RUNNING, SHOWN),
        (None, events.Dispatched("me", events.Placement(), "dispatch"), WAITING, ""),
        (STOPPED, events.Retried(), WAITING, ""),
        (RUNNING, events.Paused("me"), RUNNING, "HaltRun"),
        (RUNNING, events.Aborted("me"), RUNNING, "HaltRun"),
        (RUNNING, GONE, RUNNING, "HaltRun"),
        (RUNNING, events.PullMerged(), RUNNING, "HaltRun"),
        (RUNNING, events.RunEnded(DONE), LANDING, f"{SHOWN} Deliver"),
        (RUNNING, events.RunEnded(DONE, Halt.PAUSE), LANDING, f"{SHOWN} Deliver"),
        (RUNNING, events.RunEnded(DONE, Halt.ABORT), STOPPED, HANDED_BACK),
        (RUNNING, events.RunEnded(INTERRUPTED, Halt.PAUSE), PAUSED, SHOWN),
        (RUNNING, events.RunEnded(INTERRUPTED, Halt.SHUTDOWN), WAITING, SHOWN),
        (RUNNING, events.RunEnded(Outcome(kind="question")), ASKING, f"{SHOWN} PostComment CallPerson"),
        (RUNNING, events.RunEnded(failed("secret_in_diff")), STOPPED, f"{HANDED_BACK} CallPerson"),
        (WAITING, events.Paused("me"), PAUSED, SHOWN),
        (PAUSED, events.Resumed("me"), WAITING, SHOWN),
        (PAUSED, events.Approved(Approval("admin", 150)), WAITING, SHOWN),
        (PAUSED, GONE, STOPPED, HANDED_BACK),
        (ASKING, events.Answered("me"), WAITING, SHOWN),
        (LANDING, events.Answered("me"), LANDING, ""),
        (LANDING, events.RepairNeeded("Mend it", ()), WAITING, SHOWN),
        (LANDING, events.LandingBlocked(Why("dequeued", "dropped")), STOPPED, f"{HANDED_BACK} CallPerson"),
        (LANDING, events.PullMerged(), FINISHED, "ReleaseCheckout ShowStatus"),
        (None, events.PlanOpened("hostler/plan-1", "main"), LANDING, SHOWN),
        (IN_PLAN, events.PlanRestarted(Why("new", "")), WAITING, f"{SHOWN} SetMergedInto ReleaseCheckout"),
        (CLOSING, GONE, FINISHED, "ReleaseCheckout ShowStatus"),
    ],
)
def test_an_event_leads_to_its_phase_with_its_effects(source, event, target, effects):
    step = transition(task_in(source), event, FACTS)
    assert (step.task.phase, effects_of(step)) == (target, effects)
    assert list(violations(task_in(source), event, step.task)) == []


@pytest.mark.parametrize(
    ("source", "event", "message"),
    [
        (LANDING, events.Paused("me"), "not_running: only a running task can be paused, and .* is in review"),
        (None, events.Resumed("me"), "not_paused: .* is queued"),
        (RUNNING, events.Retried(), "still_active: .* is running"),
        (FINISHED, events.Aborted("me"), "not_active: .* is done"),
        (RUNNING, events.Dispatched("me", events.Placement(), "dispatch"), "already_started"),
        (ASKING, events.FixAsked(), "no_pull_request: .* is waiting for an answer"),
    ],
)
def test_a_control_that_does_not_apply_is_refused_with_the_state(source, event, message):
    with pytest.raises(Refusal, match=message):
        raise transition(task_in(source), event, FACTS)


@pytest.mark.parametrize(
    ("code", "attempts", "delay"),
    [("agent_failed", 1, 60), ("timeout", 1, 60), ("network", 0, 60), ("usage_limit", 0, 0)],
)
def test_a_failure_costs_what_its_row_says(code, attempts, delay):
    task = transition(task_in(RUNNING), events.RunEnded(failed(code)), FACTS).task
    assert (task.phase, task.attempts) == (WAITING, attempts)
    assert task.request.not_before == (FACTS.now + delay if delay else 0)


def test_the_last_attempt_stops_the_task_unless_other_issues_fail_alike():
    last = task_in(RUNNING, attempts=FACTS.settings.max_attempts - 1)
    assert transition(last, events.RunEnded(failed("agent_failed")), FACTS).task.phase is STOPPED
    assert (
        transition(last, events.RunEnded(failed("agent_failed"), excused=True), FACTS).task.phase is WAITING
    )


def test_an_issue_approved_again_while_its_run_is_aborted_stays_on_the_frontier():
    facts = replace(FACTS, issue=replace(ISSUE, approval=Approval("admin", 150)))
    step = transition(task_in(RUNNING), events.RunEnded(INTERRUPTED, Halt.ABORT), facts)
    assert SetLabel(None) in step.effects
    assert SetLabel(State.READY_FOR_HUMAN) not in step.effects


def test_a_stop_that_meets_a_merged_pull_request_is_done():
    facts = replace(FACTS, landing=LandingFacts(2, HEAD, True, None, False))
    task = transition(task_in(PAUSED, delivered=True), events.Aborted("me"), facts).task
    assert (task.phase, task.why.text) == (FINISHED, "merged in #2")


def test_a_move_that_the_table_does_not_allow_is_a_violation():
    assert list(violations(task_in(PAUSED), events.Resumed("me"), task_in(LANDING)))
    assert list(violations(None, CLAIMED, task_in(RUNNING, claimed=False)))


def test_a_task_cannot_be_assigned_to():
    with pytest.raises(FrozenInstanceError):
        task_in(RUNNING).phase = FINISHED


def test_every_event_and_every_failure_has_its_row():
    assert set(RULES) == set(events.TaskEvent.__subclasses__())
    assert set(FAILURES) == set(get_args(FailureCode))


def test_the_manual_shows_the_transition_as_it_is():
    assert task_diagram.PAGE.read_text("utf-8") == task_diagram.page(), "run `make docs`"
