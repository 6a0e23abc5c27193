"""What the judge is told about an open pull request."""

from collections.abc import Iterable
from dataclasses import dataclass

from dispatch.wording import is_person
from frontier.github.checks import Check, Result
from frontier.github.pulls import MergeQueue, Pull, Review, ReviewComment
from frontier.rules.issue_status import IssueStatus, Why


@dataclass(frozen=True, slots=True)
class Feedback:
    """A review, by a writer or a trusted bot, that no repair has answered."""

    review: Review
    remarks: tuple[ReviewComment, ...] = ()

    @property
    def by_person(self) -> bool:
        return is_person(self.review.author)


@dataclass(frozen=True, slots=True)
class PreMergeFacts:
    """Read at the last moment, once nothing else stands in the way of a merge."""

    queue: MergeQueue
    broken_base: Why | None = None


@dataclass(frozen=True, slots=True)
class Facts:
    pull: Pull
    issue: IssueStatus | None
    """None once it has been deleted or transferred."""
    on_hold: bool = False
    checks: tuple[Check, ...] = ()
    """All but Hostler's own."""
    base_checks: tuple[Check, ...] = ()
    """Read only when one of `checks` is red."""
    base_rewritten: bool = False
    feedback: tuple[Feedback, ...] = ()
    objectors: tuple[str, ...] = ()
    """Writers and trusted bots whose request for changes stands."""
    pre_merge: PreMergeFacts | None = None


def names_with(checks: Iterable[Check], *results: Result) -> set[str]:
    return {check.name for check in checks if check.result in results}
