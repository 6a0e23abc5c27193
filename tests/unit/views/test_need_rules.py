"""Needs a person, over random Issues, links and Tasks, against a rule worked out from scratch."""

import random

import pytest

from dispatch.settings import ProjectSettings
from dispatch.task.model import Phase, Task
from dispatch.views.need_index import NeedIndex
from dispatch.views.need_rules import NeedKind, Situation
from frontier.rules.conclusion import status_of
from frontier.rules.graph import DependencyGraph
from frontier.rules.history import Ledger
from frontier.rules.issue import Details, Fate, Issue
from frontier.rules.issue_status import Approval, EndedBy, Why
from frontier.rules.labels import NONE, Label
from frontier.rules.refs import Ref

WATCHED = ("acme/app", "acme/lib")
SETTINGS = ProjectSettings(issue_budget_usd=10)
REVIEW = Why("review", "waiting for a review", EndedBy.WRITER)
RERUN = Why("check_unmended", "waiting for a person to rerun a job", EndedBy.WRITER)
CHECKS = Why("checks_pending", "waiting for checks")
FATES = [Fate.OPEN] * 12 + [Fate.DONE] * 3 + [Fate.NOT_PLANNED, Fate.DELETED]
PHASES = [Phase.WAITING] * 8 + [Phase.RUNNING, Phase.PAUSED, Phase.ASKING, Phase.LANDING, Phase.LANDING]


class Backlog:
    def __init__(self):
        self.issues, self.tasks, self.landings = {}, {}, {}
        self.graph = DependencyGraph()
        self.graph.known.watched.update(dict.fromkeys(WATCHED, 0))
        self.graph.known.issues = self.issues

    def add(self, ref, fate=Fate.OPEN, approved=True, labels=NONE, parent=None, **details):
        ledger = Ledger(approval=Approval("writer", 1) if approved else None, modifiers=labels & Label.HOLD)
        self.issues[ref] = Issue(
            ref, fate, native_parent=parent, details=Details(ledger, 1, labels, **details)
        )
        if parent:
            self.issues[parent].details.children += (ref,)

    def begin(self, ref, phase, waits=None, **task):
        why = Why(phase, "it waits", EndedBy.WRITER) if phase is not Phase.LANDING else None
        self.tasks[ref] = Task(ref, phase=phase, why=why, **task)
        if phase is Phase.LANDING:
            self.landings[ref] = waits

    def situation(self, sees=WATCHED.__contains__):
        def status(ref):
            issue = self.issues[ref]
            return (
                status_of(issue, issue.details, self.graph, "")
                if issue.details and sees(ref.project)
                else None
            )

        return Situation(
            self.graph, status, lambda issue: self.tasks.get(issue.ref), self.landings, {}, lambda _: SETTINGS
        )

    def index(self, **more):
        self.graph.update(self.issues)
        index = NeedIndex()
        index.update(self.issues, self.situation(**more))
        return index

    def needs(self):
        return self.index().in_order()


def random_backlog(dice):
    backlog = Backlog()
    refs = [Ref(dice.choice(WATCHED), number) for number in range(1, 15)]
    outside = [Ref("other/tool", 1), Ref("acme/app", 99)]
    backlog.issues |= {ref: Issue(ref, dice.choice(FATES), is_pull=ref.number == 99) for ref in outside}
    for place, ref in enumerate(refs):
        others = [each for each in refs + outside if each != ref]
        backlog.add(
            ref,
            dice.choice(FATES),
            approved := dice.random() < 0.7,
            dice.choice([NONE] * 12 + [Label.HOLD, Label.DECISION]),
            dice.choice(refs[:place]) if place and dice.random() < 0.15 else None,
            written=tuple(dice.sample(others, dice.choice([0, 0, 1, 1, 2]))),
            assignees=("someone",) * (dice.random() < 0.08),
        )
        if approved:
            spent = dice.choice([0] * 9 + [11])
            backlog.begin(ref, dice.choice(PHASES), dice.choice([REVIEW, RERUN, CHECKS]), spent_usd=spent)
        elif dice.random() < 0.3:
            backlog.issues[ref].details.labels |= Label.READY_FOR_HUMAN
            backlog.begin(ref, Phase.STOPPED)
    return backlog


def plans_of(backlog, issue):
    while issue.parent and (issue := backlog.issues[issue.parent]).open:
        yield issue


def finishes(backlog, ref, listed, path=()):
    """Whether the Issue gets done, if people do what is listed and nothing else."""
    issue, task = backlog.issues[ref], backlog.tasks.get(ref)
    if ref in listed or issue.fate is Fate.DONE:
        return True
    if ref in path or not (issue.open and issue.details and issue.details.ledger.approval):
        return False
    if task.phase is Phase.RUNNING:
        return True
    line = [issue, *plans_of(backlog, issue)]
    awaited = [each for each in issue.details.children if backlog.issues[each].open]
    awaited += [each.ref for each in line[1:] if Label.HOLD in each.details.labels]
    for each in line:
        awaited += [
            one for one in each.details.written if one != ref and not lies_in(backlog, one, each, issue)
        ]
    awaited = [each for each in awaited if backlog.issues[each].fate is not Fate.DONE]
    if task.phase in (Phase.ASKING, Phase.PAUSED) or Label.HOLD in issue.details.labels:
        return False
    if awaited:  # whatever else it needs is listed once its turn has come
        return any(finishes(backlog, each, listed, (*path, ref)) for each in awaited)
    if task.phase is Phase.LANDING:
        return backlog.landings[ref] is CHECKS and not issue.details.children
    return not (issue.details.assignees or issue.details.children or task.spent_usd)


def lies_in(backlog, ref, plan, issue):
    """A plan's blocker that is its own descendant does not hold the plan's other descendants."""
    while plan is not issue and (ref := backlog.issues[ref].parent):
        if ref == plan.ref:
            return True
    return False


@pytest.mark.parametrize("seed", range(3))
def test_every_open_approved_issue_runs_or_will_move_by_itself_or_leads_to_a_listed_one(seed):
    kinds = set()
    for each in range(150):
        backlog = random_backlog(random.Random(f"{seed} {each}"))
        needs = backlog.needs()
        listed = {need.ref for need in needs}
        assert len(listed) == len(needs)
        for ref, task in backlog.tasks.items():
            if backlog.issues[ref].open:
                assert finishes(backlog, ref, listed), (seed, each, ref)
                assert not (task.phase is Phase.RUNNING and ref in listed)
        assert all(backlog.issues[ref].open and ref.project in WATCHED for ref in listed)
        assert all(need.why.ended_by is not EndedBy.HOSTLER for need in needs)
        kinds |= {need.kind for need in needs}
    assert kinds == set(NeedKind) - {NeedKind.OPERATOR}


def change(backlog, dice):
    """Returns the Issue that it changed."""
    ref = dice.choice(list(backlog.issues))
    issue, kind = backlog.issues[ref], dice.randrange(5)
    if kind == 0 or not issue.details:
        issue.fate = dice.choice(FATES)
    elif kind == 1:
        others = [each for each in backlog.issues if each != ref]
        issue.details.written = tuple(dice.sample(others, dice.randrange(3)))
    elif kind == 2:
        issue.details.ledger.approval = None if issue.details.ledger.approval else Approval("writer", 2)
    elif kind == 3:
        issue.details.ledger.modifiers ^= Label.HOLD
    else:
        backlog.begin(ref, dice.choice(PHASES), dice.choice([REVIEW, RERUN, CHECKS]))
    return ref


def test_an_index_that_takes_in_changes_in_any_order_equals_one_made_afresh():
    for seed in range(60):
        dice = random.Random(seed)
        backlog = random_backlog(dice)
        index = backlog.index()
        for _ in range(8):
            judged = sorted(backlog.graph.update([change(backlog, dice) for _ in range(2)]))
            for ref in dice.sample(judged, len(judged)):
                index.update([ref], backlog.situation())
            assert index.in_order() == backlog.needs(), seed


def test_a_viewer_of_one_project_gets_the_list_that_its_issues_alone_would_make():
    sees = WATCHED[0].__eq__
    for seed in range(100):
        backlog = random_backlog(random.Random(seed))
        alone = [need for need in backlog.index(sees=sees).in_order() if sees(need.ref.project)]
        assert backlog.index().seen_by(sees, backlog.situation()) == alone, seed


def app(number):
    return Ref("acme/app", number)


def test_work_that_moves_by_itself_and_issues_that_nothing_waits_for_are_not_listed():
    backlog = Backlog()
    backlog.add(app(1))
    backlog.add(app(2), written=(app(1),), assignees=("someone",))
    backlog.add(app(3))
    backlog.begin(app(3), Phase.LANDING, CHECKS)
    backlog.add(app(4), approved=False, labels=Label.DECISION)
    backlog.add(app(5), approved=False, labels=Label.READY_FOR_HUMAN, written=(app(4),))
    assert backlog.needs() == []


def test_reviews_come_last_and_first_among_them_is_the_one_that_frees_the_most_work():
    backlog = Backlog()
    for number in (1, 2, 3, 4):
        backlog.add(app(number))
        backlog.begin(app(number), Phase.LANDING, REVIEW, updated=100 - number)
    for number, blocker in ((5, 2), (6, 5), (7, 1)):
        backlog.add(app(number), written=(app(blocker),))
    backlog.add(app(8))
    backlog.begin(app(8), Phase.ASKING)
    listed = [(need.ref.number, need.holds_up) for need in backlog.needs()]
    assert listed == [(8, 0), (2, 2), (1, 1), (4, 0), (3, 0)]


def test_a_plan_on_hold_is_listed_in_place_of_its_children():
    backlog = Backlog()
    backlog.add(app(1), approved=False, labels=Label.HOLD)
    for number in (2, 3):
        backlog.add(app(number), parent=app(1))
    [need] = backlog.needs()
    assert (need.ref, need.kind, need.holds_up, need.verbs) == (app(1), NeedKind.HOLD, 2, ("release",))
