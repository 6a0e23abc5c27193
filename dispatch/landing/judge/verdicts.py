"""What the judge can decide, and the limits on waits and repairs."""

from dataclasses import dataclass, replace

from dispatch.landing.judge.inputs import RedCheck
from dispatch.landing.judge.words import checks_named, joined, quoted
from dispatch.landing.model import FixRequest, Landing, MergeVerification
from dispatch.settings import Defaults
from dispatch.wording import is_person
from frontier.github.checks import Check
from frontier.rules.issue_status import EndedBy, Why
from frontier.wording import counted

HOUR = 3600
LASTING_FAULT = 600
"""Seconds for which GitHub may fail a Landing before a person is told."""
ON_CHECKS = ("checks_pending", "checks_absent", "no_checks")
ON_GITHUB = ("computing", "catching_up")
"""Waits whose end GitHub may tell nobody of."""
SHORTEST_PAUSE, LONGEST_PAUSE = 2, 60


@dataclass(frozen=True, slots=True)
class Waiting:
    why: Why
    limit: float | None = None
    """Seconds after which the Landing is blocked. Without one, `why` names a person or ends at `until`."""
    until: float | None = None


@dataclass(frozen=True, slots=True)
class Repair:
    red: tuple[RedCheck, ...] = ()
    conflict: bool = False
    reviewers: tuple[str, ...] = ()
    """Whose reviews the agent has not heard."""
    requests: tuple[FixRequest, ...] = ()
    moved_to: str | None = None
    """Someone else's commit on the branch, which cannot be merged with work that is not yet pushed."""
    still_red: tuple[str, ...] = ()
    """Checks whose output would not help, which are only named."""
    words: tuple[str, ...] = ()
    """Names people's comments and edits. Their texts are read when its Run starts."""
    unverified: MergeVerification | None = None
    """`verify` fails once the target is merged in."""
    into_a_plan: bool = False
    """The pull request goes into its plan's branch."""
    of_siblings: bool = False
    """Its only cause is a conflict with what the plan's other children have merged."""

    @property
    def merges_the_target(self) -> bool:
        return self.conflict or self.unverified is not None

    @property
    def counted(self) -> bool:
        return not (self.of_siblings or self.requests or self.words or any(map(is_person, self.reviewers)))

    @property
    def only_for_checks(self) -> bool:
        return bool(self.red) and len(self.each_cause) == 1

    @property
    def causes(self) -> str:
        return joined(self.each_cause)

    @property
    def each_cause(self) -> list[str]:
        causes = [f"the red {checks_named(red.check.name for red in self.red)}"] if self.red else []
        causes += (
            [f"a conflict with {'its plan' if self.into_a_plan else 'the base'}"] if self.conflict else []
        )
        causes += ["a failure of verify on the merged result"] if self.unverified else []
        causes += ["commits that someone else put on the branch"] if self.moved_to else []
        causes += [f"the review by {reviewer}" for reviewer in self.reviewers]
        causes += [f"the request by {request.by or 'the operator'}" for request in self.requests]
        return list(dict.fromkeys([*causes, *self.words]))


@dataclass(frozen=True, slots=True)
class Blocked:
    why: Why
    until_green: bool = False
    """Only its checks stand in the way."""


@dataclass(frozen=True, slots=True)
class Rerun:
    jobs: tuple[Check, ...]


@dataclass(frozen=True, slots=True)
class Verify:
    """Run `verify`, with no agent, on the branch merged with its target."""

    push: bool = False
    """If it passes, push that merge."""


@dataclass(frozen=True, slots=True)
class SetReady:
    """Mark a plan's pull request ready for review, or make it a draft again."""

    ready: bool


class Update:
    """Have GitHub merge the base into the branch."""


class Proceed:
    """Merge it, or, while the facts lack `pre_merge`, read that and ask again."""


class Merged:
    pass


Verdict = Waiting | Repair | Rerun | Blocked | Verify | SetReady | Update | Proceed | Merged


def with_next_look(wait: Waiting, landing: Landing, now: float) -> Waiting:
    """A wait for GitHub's own work is looked at again soon, and less often the longer it lasts."""
    if wait.why.code not in ON_GITHUB:
        return wait
    waited = now - landing.since if landing.has_reason(wait.why.code) else 0
    until = now + min(max(waited / 2, SHORTEST_PAUSE), LONGEST_PAUSE)
    return replace(wait, until=min(until, wait.until or until))


def within_limit(wait: Waiting, landing: Landing, now: float) -> Waiting | Blocked:
    if wait.limit and landing.has_reason(wait.why.code) and now >= landing.since + wait.limit:
        hours = counted(round(wait.limit / HOUR), "hour")
        return _blocked(wait.why.code, f"gave up after {hours}: {wait.why.text}", wait.why.code in ON_CHECKS)
    return wait


def github_failing(cause: str, ended_by: EndedBy) -> Why:
    text = f"trying again after {quoted(cause, 300)}; if it lasts, the operator should run hostler doctor"
    return Why("github_failing", text, ended_by)


def within_cap(repair: Repair, landing: Landing, settings: Defaults) -> Repair | Blocked:
    most = settings.max_repairs
    if not repair.counted or max(landing.repairs, landing.idle_repairs) < most:
        return repair
    spent = (
        "its repairs are spent" if landing.repairs >= most else f"{counted(most, 'repair')} changed nothing"
    )
    several = len(repair.each_cause) > 1 or len({red.check.name for red in repair.red}) > 1
    text = f"{spent} (max_repairs = {most}), and {repair.causes} {'remain' if several else 'remains'}"
    return _blocked("repairs_spent", text, until_green=repair.only_for_checks)


def _blocked(code: str, text: str, until_green: bool) -> Blocked:
    text += "; it goes on by itself if its checks turn green" * until_green
    return Blocked(Why(code, text, EndedBy.WRITER), until_green)
