"""What the judge is told about an open pull request."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from dispatch.conversation.unheard import Unheard
from dispatch.landing.model import ChangeSummary
from frontier.github.checks import Check, Result
from frontier.github.merge_rules import MergeRules, ReviewRequest
from frontier.github.pulls import MergeQueue, Pull
from frontier.rules.issue_status import IssueStatus, Why


class CheckOutput(NamedTuple):
    """What a red check left behind, with secrets removed."""

    text: str = ""
    fingerprint: str = ""
    """Equal for two runs that failed in the same way."""
    never_started: str = ""
    """Why the job did not start, if it did not."""


class RedCheck(NamedTuple):
    check: Check
    output: CheckOutput


@dataclass(frozen=True, slots=True)
class PreMergeFacts:
    """Read at the last moment, once nothing else stands in the way of a merge."""

    queue: MergeQueue
    broken_base: Why | None = None
    review_requests: tuple[ReviewRequest, ...] = ()


@dataclass(frozen=True, slots=True)
class Facts:
    pull: Pull
    issue: IssueStatus | None
    """None once it has been deleted or transferred."""
    on_hold: bool = False
    checks: tuple[Check, ...] = ()
    """All but Hostler's own, and those in `ignored`."""
    ignored: tuple[Check, ...] = ()
    outputs: Mapping[Check, CheckOutput] = field(default_factory=dict)
    futile: frozenset[str] = frozenset()
    """Checks whose repairs keep changing nothing in this Project."""
    base_checks: tuple[Check, ...] = ()
    """Read only when one of `checks` is red."""
    base_rewritten: bool = False
    unheard: Unheard = field(default_factory=Unheard)
    objectors: tuple[str, ...] = ()
    """Writers and trusted bots whose request for changes stands."""
    changes: ChangeSummary = field(default_factory=ChangeSummary)
    """Read only where Hostler would merge."""
    rules: MergeRules = field(default_factory=MergeRules)
    """Read only when, besides, GitHub calls the pull request blocked."""
    pre_merge: PreMergeFacts | None = None
    target: str | None = None
    """The branch that the work should go into: the base, or its plan's."""
    siblings_had_checks: bool = False
    """Read only for a plan's child that is about to merge with no check at all."""
    plan_turn: Why | None = None
    """What comes before its merge into its plan's branch."""
    plan_may_mend: bool = False
    """Its plan's pull request may yet repair or rerun the checks that are red on the plan's branch."""
    plan_unmended: frozenset[str] = frozenset()
    """Checks whose repair changed nothing on its plan's pull request, until they pass there."""
    own_check: int | None = None
    """The id of Hostler's own Check on the head."""
    hurried: bool = False
    """GitHub was given no time to work out `pull.mergeable`."""
    lags: bool = False
    """The branch has commits that the pull request does not show yet. Read only before a plan is ready."""

    @property
    def red(self) -> list[RedCheck]:
        red = (check for check in self.checks if check.result is Result.RED)
        return [RedCheck(check, self.outputs.get(check, CheckOutput())) for check in red]


def names_with(checks: Iterable[Check], *results: Result) -> set[str]:
    return {check.name for check in checks if check.result in results}
