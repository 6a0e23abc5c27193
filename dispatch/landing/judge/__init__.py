"""What a pull request needs next. No I/O."""

from dispatch.landing.judge.inputs import Facts, PreMergeFacts
from dispatch.landing.judge.merging import before_a_base, merge, objection, stacked
from dispatch.landing.judge.plans import back_to_a_draft, gathering, into_a_plan
from dispatch.landing.judge.repairs import repair
from dispatch.landing.judge.standstill import standstill
from dispatch.landing.judge.verdicts import (
    Blocked,
    Merged,
    Proceed,
    Repair,
    Update,
    Verdict,
    Verify,
    Waiting,
    with_next_look,
    within_limit,
)
from dispatch.landing.judge.words import quoted
from dispatch.landing.model import Landing
from dispatch.settings import Defaults
from frontier.github.pulls import Pull
from frontier.rules.issue_status import EndedBy, IssueStatus, Why

__all__ = [
    "Blocked",
    "Facts",
    "Merged",
    "PreMergeFacts",
    "Proceed",
    "Repair",
    "Update",
    "Verdict",
    "Verify",
    "Waiting",
    "conclusion",
    "judge",
    "quoted",
]
CLOSED = Why("pull_closed", "its pull request was closed without being merged; the work stays on its branch")


def conclusion(pull: Pull | None, issue: IssueStatus | None) -> Merged | Blocked | None:
    if pull and not pull.open:
        return Merged() if pull.merged else Blocked(CLOSED)
    return None if issue and issue.open else Blocked(Why("issue_closed", "the Issue was closed"))


def judge(facts: Facts, landing: Landing, settings: Defaults, now: float) -> Verdict:
    joins = facts.issue is not None and facts.issue.joins is not None
    verdict = (
        conclusion(facts.pull, facts.issue)
        or back_to_a_draft(facts, landing)
        or standstill(facts, landing, now)
        or _retargeted(facts, landing)
        or (into_a_plan if joins else _into_the_base)(facts, landing, settings, now)
    )
    if isinstance(verdict, Update) and facts.pull.stacked:
        return stacked(landing)
    if isinstance(verdict, Waiting):
        return within_limit(with_next_look(verdict, landing, now), landing, now)
    return verdict


def _retargeted(facts: Facts, landing: Landing) -> Waiting | None:
    """Hostler neither repairs nor merges what a person has pointed at another branch."""
    if facts.target is None or facts.pull.base == facts.target:
        return None
    text = (
        f"it goes into {quoted(facts.pull.base)}; "
        f"{landing.person} can merge it there, or point it at {quoted(facts.target)} again"
    )
    return Waiting(Why("retargeted", text, EndedBy.WRITER))


def _into_the_base(facts: Facts, landing: Landing, settings: Defaults, now: float) -> Verdict:
    mending = repair(facts, landing, settings, now)
    if isinstance(mending, Waiting) and mending.why.ended_by is EndedBy.WRITER:
        # A red check that is left to a person holds the merge, but not a plan's way to its review.
        step = gathering(facts, landing, settings, now)
        if step and not (isinstance(step, Waiting) and step.why.code == "plan_children"):
            return step
    return (
        mending
        or gathering(facts, landing, settings, now)
        or objection(facts, landing)
        or before_a_base(facts, landing, settings, now)
        or merge(facts, landing, settings)
    )
