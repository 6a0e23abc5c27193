"""What a pull request needs next. No I/O."""

from dispatch.landing.judge.inputs import Facts, PreMergeFacts
from dispatch.landing.judge.merging import before_a_base, merge, objection, stacked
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
    within_limit,
)
from dispatch.landing.judge.words import quoted
from dispatch.landing.model import Landing
from dispatch.settings import Defaults
from frontier.github.pulls import Pull
from frontier.rules.issue_status import IssueStatus, Why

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
    verdict = (
        conclusion(facts.pull, facts.issue)
        or standstill(facts, landing, now)
        or repair(facts, landing, settings, now)
        or objection(facts, landing)
        or before_a_base(facts, landing, settings, now)
        or merge(facts, landing, settings)
    )
    if isinstance(verdict, Update) and facts.pull.stacked:
        return stacked(landing)
    return within_limit(verdict, landing, now) if isinstance(verdict, Waiting) else verdict
