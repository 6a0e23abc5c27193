"""The Frontier's stored records, and the Protocol that the store implements."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol

from frontier.rules.issue import Issue
from frontier.rules.issue_status import Why
from frontier.rules.refs import Ref


@dataclass(slots=True)
class Watch:
    """A Project, and how far it has been read. Times that are compared with GitHub's are GitHub's."""

    name: str
    id: int
    since: float
    url: str = ""
    clone_url: str = ""
    default_branch: str = ""
    private: bool = True
    has_issues: bool = True
    adopted: bool = False
    released: bool = False
    absent: Why | None = None
    """Gone, archived or suspended."""
    absent_since: float = 0
    synced: bool = False
    read_as: str = ""
    """The label names with which all its open Issues were read."""
    labelled_as: str = ""
    """The label names that are known to exist in it."""
    horizon: float = 0
    """Every change from before this time has been seen."""
    prints: dict[int, int] = field(default_factory=dict)
    """A checksum of each Issue that was recently updated."""
    unsettled: dict[int, float] = field(default_factory=dict)
    """Issues read in the very second of a change, and the time after which to read them again."""
    comments_since: float | None = None
    comments_seen: dict[int, float] = field(default_factory=dict)
    """The comments from `comments_since` on that were passed on, with their times."""
    audit_at: float = 0
    had_work_at: float = 0
    """When the fast poll last saw approved work here, to within an hour."""
    issue_sent_at: float = 0
    """When the request for a new Issue was sent, until its answer has come."""


@dataclass(slots=True)
class CommentState:
    """What Hostler has said, and has yet to say, on an Issue or a pull request."""

    ref: Ref
    part: str = ""
    """Dispatch's part of the status comment."""
    children: str = ""
    """A plan's table of its children, which ends the status comment."""
    wanted: bool = False
    """Whether a status comment is worth creating."""
    comment: int | None = None
    shown: str = ""
    """The digest of the status as it was last published."""
    unsaid: dict[str, str] = field(default_factory=dict)
    said: list[str] = field(default_factory=list)
    sent_at: float = 0
    """When the request for a new comment was sent, until its answer has come."""


class Storage(Protocol):
    def transaction(self) -> AbstractContextManager[object]: ...

    def watches(self) -> Iterable[Watch]: ...

    def issues(self) -> Iterable[Issue]: ...

    def comment_states(self) -> Iterable[CommentState]: ...

    def save_watch(self, watch: Watch) -> None: ...

    def save_issues(self, issues: Iterable[Issue]) -> None: ...

    def save_comment_state(self, state: CommentState) -> None: ...

    def drop_watch(self, project: str) -> None: ...

    def drop_issue(self, ref: Ref) -> None: ...

    def drop_comment_state(self, ref: Ref) -> None: ...

    def rename(self, old: str, new: str) -> None:
        """Files everything of a Project under its new name."""
