"""The types that the Frontier gives to the `dispatch` package, and the listener that it calls."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from frontier.rules.issue_status import Why
from frontier.rules.refs import Ref

SETTINGS_FILE = ".github/hostler.toml"


@dataclass(frozen=True, slots=True)
class Project:
    name: str
    """`owner/name`, in lower case."""
    id: int
    url: str
    clone_url: str
    default_branch: str
    private: bool
    fault: Why | None
    """Why it is skipped for now: unreachable, gone, archived, suspended."""
    unadopted: int
    """Issues whose old labels wait for `hostler project adopt`."""


@dataclass(frozen=True, slots=True)
class Comment:
    """A comment by anyone but Hostler, as it was first written."""

    id: int
    on: Ref
    on_pull: bool
    author: str
    by_writer: bool
    """Its author has write access, or is one of `trusted_bots`."""
    body: str
    created: float


@dataclass(frozen=True, slots=True)
class Delivered:
    """What a finished blocker brought."""

    ref: Ref
    title: str
    summary: str
    """The description of the pull request that closed it, if any."""


class RunBranches(NamedTuple):
    """The branches whose heads the pre-selection check reads."""

    own: str
    base: str | None = None
    """The Project's base. None stands for its default branch."""
    target: str | None = None
    """Where the work starts from and its pull request goes. None stands for the base."""


@dataclass(frozen=True, slots=True)
class Brief:
    """What the pre-selection check read, so that a Run starts without asking GitHub again."""

    title: str
    body: str
    comments: tuple[Comment, ...]
    """Writers' comments only, oldest first."""
    delivered: tuple[Delivered, ...]
    """Blockers in the same or a public repository only."""
    base_branch: str
    """The target of `branches`."""
    base_sha: str | None
    """None if there is no such branch, as in a repository with no commit."""
    branch_sha: str | None
    """Where the Issue's own branch stands on GitHub, if it exists."""
    branches: RunBranches
    setup_sha: str | None
    """The head of the Project's base, where the target is another branch."""
    settings_blob: str | None
    """The object id of the default branch's `.github/hostler.toml`, if it has one."""
    has_open_pull: bool = False
    """A pull request from the Issue's own branch is open."""
    taken_by: str | None = None
    """A branch beside which git cannot have the Issue's own, as `a` is for `a/b`."""
    push_obstacle: str | None = None
    """Why the Issue's own branch could not be pushed. The layer above fills it in."""


class Listener(Protocol):
    def branches_for(self, ref: Ref) -> RunBranches:
        """Asked when an Issue is about to start."""

    def statuses_changed(self, refs: Collection[Ref]) -> None:
        """Also called for an Issue that has no IssueStatus any more."""

    def projects_changed(self) -> None: ...

    def plan_finished(self, ref: Ref) -> None:
        """Called inside the transaction that hands it to a person."""

    def issue_changed(self, issue: Ref) -> None:
        """A sweep saw that an Issue was updated, in whatever way."""

    def pull_changed(self, pull: Ref) -> None:
        """A sweep saw that a pull request was updated."""

    async def commented(self, comment: Comment) -> None:
        """Called at least once for each comment made since the Project was first watched, in order."""
