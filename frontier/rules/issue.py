"""What the cache keeps of an Issue or a pull request. It never keeps a body."""

from dataclasses import dataclass
from enum import StrEnum

from frontier.rules.history import Ledger
from frontier.rules.labels import Label
from frontier.rules.ordering import Precedence
from frontier.rules.refs import Ref


class Fate(StrEnum):
    OPEN = "open"
    DONE = "done"
    """Closed as completed, or merged."""
    NOT_PLANNED = "not_planned"
    DUPLICATE = "duplicate"
    UNMERGED = "unmerged"
    MOVED = "moved"
    DELETED = "deleted"
    UNREADABLE = "unreadable"


VANISHED = frozenset({Fate.MOVED, Fate.DELETED, Fate.UNREADABLE})


@dataclass(slots=True)
class Details:
    """What is known only of an Issue that was read in full."""

    ledger: Ledger
    created: float
    labels: Label
    by_writer: bool | None = None
    """Whether its author has write access; asked only once that matters."""
    linked: tuple[Ref, ...] = ()
    """GitHub's native blockers."""
    written: tuple[Ref, ...] = ()
    """The blockers that its body names."""
    cites: tuple[Ref, ...] = ()
    """The earlier Issues that its body names without saying how they bear on it."""
    order: tuple[Precedence, ...] = ()
    """The order that its body gives to its children, or to itself among its siblings."""
    blocks: tuple[Ref, ...] = ()
    """What its body says that it blocks, if a writer vouches for the text."""
    named_parent: Ref | None = None
    """The `Parent` in its body, as a writer last wrote or approved it."""
    children: tuple[Ref, ...] = ()
    hidden_blockers: int = 0
    hidden_children: int = 0
    assignees: tuple[str, ...] = ()
    pulls: tuple[Ref, ...] = ()
    """Other people's open pull requests that close it."""
    was_plan: bool = False
    """Its status comment told a new store so. Closed children that named it cannot be found again."""
    plan_branch: str = ""
    """Set on a plan that lands together: the branch that its children's work goes into."""
    merged_into: str = ""
    """The plan's branch that holds its work."""
    waiting: bool = False
    freed_at: float = 0


@dataclass(slots=True)
class Issue:
    ref: Ref
    fate: Fate
    title: str = ""
    is_pull: bool = False
    successor: Ref | None = None
    """The original of a duplicate, or the new name of what has moved."""
    native_parent: Ref | None = None
    unreachable: bool = False
    """It had to be read afresh, and GitHub did not answer."""
    details: Details | None = None

    @property
    def open(self) -> bool:
        return self.fate is Fate.OPEN

    @property
    def parent(self) -> Ref | None:
        return self.native_parent or (self.details.named_parent if self.details else None)

    def follow_rename(self, old: str, new: str) -> bool:
        """Returns whether anything in it named the old Project."""
        found = False

        def follow(ref: Ref) -> Ref:
            nonlocal found
            found |= ref.project == old
            return Ref(new, ref.number) if ref.project == old else ref

        self.ref = follow(self.ref)
        self.successor = self.successor and follow(self.successor)
        self.native_parent = self.native_parent and follow(self.native_parent)
        if details := self.details:
            details.named_parent = details.named_parent and follow(details.named_parent)
            for links in ("linked", "written", "cites", "blocks", "children", "pulls"):
                setattr(details, links, tuple(map(follow, getattr(details, links))))
        return found
