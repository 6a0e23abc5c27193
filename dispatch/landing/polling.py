"""Which Landings and checks are worth a look. With no webhooks, a check's end changes no list. No I/O."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from dispatch.landing.judge.inputs import Facts, names_with
from dispatch.landing.judge.merging import QUIET
from dispatch.landing.judge.plans import PLAN_RED
from dispatch.landing.judge.verdicts import HOUR, ON_CHECKS
from dispatch.landing.model import ISSUE_WAITS, Landing, LandingPhase
from frontier.github.checks import Check, Result
from frontier.rules.refs import Ref

LULL = 600
# A look is six conditional requests: no quota, but points of the 900 allowed a minute.
SECONDS_A_LOOK = 1.5
SHORTEST_INTERVAL = 2
MOST_A_SWEEP = 40
# A person's move shows in the list of Issues and pull requests, which the Frontier sweeps.
ON_PEOPLE = (
    *("review", "review_requested", "changes_requested", "draft", "stacked", "protected", "protected_paths"),
    *("hold", "taken", "second_opinion", "unapproved", "repairing", "findings", "retargeted"),
    *("plan_children", "plan_stopped", "plan_dropped"),
)


class AwaitedChecks(NamedTuple):
    """A commit whose checks are expected to change soon."""

    sha: str
    seen: Sequence[Check]
    until: float
    of_the_base: bool = False


def awaited_checks(landing: Landing, facts: Facts, touched: float) -> AwaitedChecks | None:
    """`touched` is when its title or its labels last changed, which may start a check again."""
    if landing.phase is not LandingPhase.OPEN:
        return None
    of_the_base = landing.has_reason(PLAN_RED)
    sha, seen = (landing.base_tip, facts.base_checks) if of_the_base else (landing.head, facts.checks)
    if not sha:
        return None
    stirred = max(landing.checks_changed, landing.since, touched)
    if names_with(seen, Result.PENDING):
        return AwaitedChecks(sha, seen, stirred + HOUR, of_the_base)
    are_good = bool(seen) and not names_with(seen, Result.RED, Result.STALLED)
    if are_good and not landing.has_reason("quiet", *ON_CHECKS):
        return None
    return AwaitedChecks(sha, seen, stirred + QUIET, of_the_base)


def gist_of(checks: Sequence[Check]) -> tuple[bool, set[tuple[int, Result]]]:
    """Whether any is pending, and the results that a Landing acts on: till then, only failures."""
    is_pending = bool(names_with(checks, Result.PENDING))
    return is_pending, {
        (each.id, each.result) for each in checks if each.result is Result.RED or not is_pending
    }


def due(landings: Iterable[Landing], looked: Mapping[Ref, float], now: float, interval: float) -> list[Ref]:
    most = min(int(interval / SECONDS_A_LOOK), MOST_A_SWEEP)
    refs = [each.ref for each in landings if _is_busy(each, now) or looked.get(each.ref, 0) + LULL <= now]
    return sorted(refs, key=lambda ref: looked.get(ref, 0))[:most]


def is_news(landing: Landing, checks: Iterable[Check]) -> bool:
    """Whether these checks could end a wait for a review, or for checks to finish."""
    results = {check.result for check in checks}
    return Result.RED in results or (landing.has_reason("checks_pending") and Result.PENDING not in results)


def _is_busy(landing: Landing, now: float) -> bool:
    at_rest = landing.watches_its_checks
    if landing.trouble or not (at_rest or landing.phase in (LandingPhase.OPEN, LandingPhase.REPAIRING)):
        return True
    recent = now < max(landing.since, landing.checks_changed) + LULL
    return recent or not (at_rest or landing.has_reason(*ON_PEOPLE, ISSUE_WAITS))
