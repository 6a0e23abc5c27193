"""What a viewer may see. Pure."""

from collections.abc import Iterable
from dataclasses import dataclass

from dispatch.refusal import Refusal
from frontier.rules.issue_status import IssueStatus, Why


@dataclass(frozen=True)
class Visibility:
    """People with equal visibility are shown equal pages, which are then made once."""

    projects: frozenset[str] | None = None
    """None for the operator, who also sees what is no longer watched."""
    hidden: frozenset[str] = frozenset()
    """The other watched Projects."""
    admin: bool = True

    @property
    def whole(self) -> bool:
        """May see what sums up every Project, or may quote any of them."""
        return self.admin and not self.hidden

    def sees(self, project: str) -> bool:
        return self.projects is None or project in self.projects

    def among(self, projects: Iterable[str]) -> list[str]:
        return sorted(filter(self.sees, projects))

    def needs_admin(self) -> None:
        if not self.admin:
            raise Refusal("forbidden", "only the operator, or a login in server.admins, may change this")

    def text(self, why: Why | None) -> str:
        """A reason's words, with its private detail only if this viewer may see what that belongs to."""
        if why is None:
            return ""
        return why.full if self.whole else why.told_to(self.sees)


EVERYTHING = Visibility()
NOTHING = Visibility(frozenset(), admin=False)


def readers_of(issue: IssueStatus) -> Visibility:
    """What a comment on the Issue may tell: its own Project, and those that its status comment lists."""
    linked = (issue.ref, *issue.blockers, *filter(None, [issue.parent]))
    return Visibility(frozenset(ref.project for ref in linked), admin=False)
