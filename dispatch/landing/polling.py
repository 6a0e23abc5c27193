"""Which Landings are worth a look. With no webhooks, a check that finishes changes no list. No I/O."""

from collections.abc import Iterable, Mapping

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
