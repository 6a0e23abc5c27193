"""What the judge can decide, and the limits on waits and repairs."""

from dataclasses import dataclass

from dispatch.landing.judge.inputs import Feedback
from dispatch.landing.judge.words import checks_named
from dispatch.landing.model import FixRequest, Landing
from dispatch.settings import Defaults
from frontier.github.checks import Check
from frontier.rules.issue_status import Why
from frontier.wording import counted

HOUR = 3600


@dataclass(frozen=True, slots=True)
class Waiting:
    why: Why
    limit: float | None = None
    """Seconds after which the Landing is blocked. Without one, `why` names a person or ends at `until`."""
    until: float | None = None


@dataclass(frozen=True, slots=True)
class Repair:
    red: tuple[Check, ...] = ()
    conflict: bool = False
    feedback: tuple[Feedback, ...] = ()
    requests: tuple[FixRequest, ...] = ()
    moved_to: str | None = None
    """Someone else's commit on the branch, which cannot be merged with work that is not yet pushed."""

    @property
    def counted(self) -> bool:
        return not self.requests and not any(each.by_person for each in self.feedback)

    @property
    def causes(self) -> str:
        causes = [f"the red {checks_named(check.name for check in self.red)}"] if self.red else []
        causes += ["a conflict with the base"] if self.conflict else []
        causes += ["commits that someone else put on the branch"] if self.moved_to else []
        causes += [f"the review by {each.review.author}" for each in self.feedback]
        causes += [f"the request by {request.by or 'the operator'}" for request in self.requests]
        return ", ".join(dict.fromkeys(causes))


@dataclass(frozen=True, slots=True)
class Blocked:
    why: Why


class Update:
    """Have GitHub merge the base into the branch."""


class Proceed:
    """Merge it, or, while the facts have no gate, read that and ask again."""


class Merged:
    pass


Verdict = Waiting | Repair | Blocked | Update | Proceed | Merged


def within_limit(wait: Waiting, landing: Landing, now: float) -> Waiting | Blocked:
    if wait.limit and landing.has_reason(wait.why.code) and now >= landing.since + wait.limit:
        hours = counted(round(wait.limit / HOUR), "hour")
        return Blocked(Why(wait.why.code, f"gave up after {hours}: {wait.why.text}"))
    return wait


def within_cap(repair: Repair, landing: Landing, settings: Defaults) -> Repair | Blocked:
    if repair.counted and landing.repairs >= settings.max_repairs:
        text = f"its repairs are spent (max_repairs = {settings.max_repairs}), and {repair.causes} remains"
        return Blocked(Why("repairs_spent", text))
    return repair
