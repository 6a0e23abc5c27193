"""Random events against the transition, with its effects played on a model of the world around it."""

import random
from dataclasses import replace

import pytest

from dispatch.failures import FAILURES
from dispatch.refusal import Refusal
from dispatch.runner.spec import Outcome
from dispatch.task import effects, events
from dispatch.task.facts import LandingFacts
from dispatch.task.model import Halt, Phase
from dispatch.task.on_issue import events_for
from dispatch.task.transition import is_queued, transition, violations
from frontier.rules.issue_status import Approval, State, Why
from frontier.rules.levels import Level
from frontier.rules.readiness import FINISHED
from tests.unit.task.samples import CLAIMED, DONE, FACTS, HEAD, INTERRUPTED, failed

AT_ANY_TIME = [
    events.Dispatched("me", events.Placement(), "dispatch"),
    events.Dispatched("job", events.Placement(Level.NORMAL), "job deps", job="deps"),
    events.Paused("me"),
    events.Resumed("me"),
    events.Aborted("me"),
    events.Retried(),
    events.Prioritised(Level.CRITICAL, preempt=True),
    events.Prioritised(Level.NORMAL, preempt=False),
    events.Answered("me"),
    events.Addressed("comment:1"),
    events.HeardAssumed({"body": "a"}),
    events.MessagesHeard(("comment:1@a@0",)),
    events.Refunded(),
    events.SettingsChanged(frozenset({"timeout", "memory_mb"})),
    events.StatusChanged(),
    events.ClosedOrReopened(),
    events.ThreadStarted("another"),
    events.InReview(),
]
OUTCOMES = [DONE] * 8 + [Outcome(kind="done"), Outcome(kind="question", head=HEAD), INTERRUPTED] * 3
OUTCOMES += [failed(code, head=head) for code in FAILURES for head in (None, HEAD)][::3]


class Life:
    """One Issue, its Task, and what the Task's effects have done."""

    def __init__(self, seed):
        self.dice, self.facts, self.task = random.Random(seed), FACTS, None
        self.run_is_live = self.is_landing = False
        self.checkouts, self.phases, self.runs = set(), set(), 0

    def send(self, event):
        self.facts = replace(self.facts, now=self.facts.now + 1)
        before, step = self.task, transition(self.task, event, self.facts)
        assert repr(step) == repr(transition(before, event, self.facts))
        if isinstance(step, Refusal):
            return
        assert list(violations(before, event, step.task)) == [], (before, event)
        self.task = step.task
        for effect in step.effects:
            self.perform(effect)
        if self.task and before and self.task.phase is Phase.STOPPED and before.open and not before.concluded:
            self.check_nothing_is_lost(step)

    def perform(self, effect):
        match effect:
            case effects.SetLabel(State.READY_FOR_HUMAN):
                self.change_issue(state=State.READY_FOR_HUMAN, approval=None)
            case effects.SetLabel(state):
                self.change_issue(state=state or State.READY)
            case effects.HaltRun(halt):
                assert self.run_is_live
                halts = filter(None, (halt, self.facts.halt))
                self.facts = replace(self.facts, halt=max(halts, key=list(Halt).index))
            case effects.ReleaseCheckout(workspace):
                assert not self.run_is_live
                self.checkouts.discard(workspace)
            case effects.Deliver():
                self.is_landing = True
                self.facts = replace(self.facts, landing=LandingFacts(2, HEAD, False, None, False))
            case effects.EndLanding():
                self.is_landing = False

    def change_issue(self, **changes):
        self.facts = replace(self.facts, issue=replace(self.facts.issue, **changes))

    def a_person_asks(self):
        self.send(self.dice.choice(AT_ANY_TIME))

    def the_issue_changes(self):
        approved = {"open": True, "approval": Approval("writer", self.facts.now), "held": None}
        approved["state"] = (self.task.label if self.task and self.task.open else None) or State.READY
        others = (
            {"approval": None},
            {"open": False, "approval": None},
            {"held": FINISHED},
            {"level": Level.HIGH},
        )
        self.change_issue(**self.dice.choice([approved] * 6 + list(others)))

    def a_run_starts(self):
        if is_queued(self.task, self.facts.issue) and not self.facts.issue.held:
            assert not self.run_is_live, "it would start twice"
            self.runs += 1
            workspace = (self.task and self.task.open and self.task.workspace) or f"checkout-{self.runs}"
            self.checkouts.add(workspace)
            self.send(replace(CLAIMED, workspace=workspace))
            self.run_is_live = True

    def the_run_ends(self):
        if self.run_is_live:
            halt = self.facts.halt or self.dice.choice([None] * 8 + [Halt.BREAKER, Halt.PREEMPT, Halt.BUDGET])
            self.run_is_live, self.facts = False, replace(self.facts, halt=None)
            self.send(events.RunEnded(self.dice.choice(OUTCOMES), halt, "told to", self.dice.random() < 0.2))

    def the_landing_reports(self):
        if self.task and self.task.phase is Phase.IN_PLAN:
            restarted = events.PlanRestarted(Why("plan_restarted", "its plan starts afresh"))
            self.send(self.dice.choice([restarted, events.PlanMerged(9)]))
        if not (self.is_landing and self.task and self.task.open):
            return
        self.send(events.InReview())
        ends = [events.PullMerged(), events.LandingBlocked(Why("dequeued", "it was dropped"))]
        repairs = [events.RepairNeeded("Mend it", (), rewritten) for rewritten in (False, False, True)]
        event = self.dice.choice(
            ends + repairs * (self.task.phase is Phase.LANDING) + [events.RepairDropped()]
        )
        if event in ends:
            self.is_landing = False
            landing = self.facts.landing._replace(merged=event == events.PullMerged())
            landing = landing._replace(plan_branch=self.dice.choice(["", "hostler/plan-9"]))
            self.facts = replace(self.facts, landing=landing)
        self.send(event)

    def step(self):
        acts = {self.a_person_asks: 3, self.the_issue_changes: 1, self.a_run_starts: 4}
        acts |= {self.the_run_ends: 3, self.the_landing_reports: 2}
        self.dice.choices(list(acts), list(acts.values()))[0]()
        for event in events_for(self.task, self.facts.issue) if self.task and self.task.open else ():
            if self.task and self.task.open:
                self.send(event)
        self.check()

    def check(self):
        task, issue = self.task, self.facts.issue
        self.phases.add(task and task.phase)
        assert self.run_is_live == bool(task and task.phase is Phase.RUNNING)
        assert self.checkouts <= ({task.workspace} if task and not task.concluded else set())
        if self.run_is_live and not (issue.open and issue.approval):
            assert self.facts.halt is Halt.ABORT, "work goes on without an approval"
        if task and task.phase in (Phase.PAUSED, Phase.ASKING, Phase.STOPPED):
            assert task.why.ended_by == "writer"

    def check_nothing_is_lost(self, step):
        landing = self.facts.landing
        if self.task.head and not (landing and landing.head == self.task.head):
            assert any(getattr(effect, "unsaved", None) == self.task.head for effect in step.effects)


@pytest.mark.parametrize("seed", range(4))
def test_no_sequence_of_events_breaks_an_invariant(seed):
    reached = set()
    for each in range(40):
        life = Life(f"{seed} {each}")
        for _ in range(100):
            life.step()
        reached |= life.phases
    assert reached >= set(Phase)
