"""Why: a typed reason. The CLI loads it with every refusal, so it imports little."""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple


class EndedBy(StrEnum):
    """Who can end a wait or a stop."""

    HOSTLER = "hostler"
    """Nobody need act: it ends with time, or with other work."""
    WRITER = "writer"
    OPERATOR = "operator"


class Private(NamedTuple):
    """A fuller wording of a reason, for those who may see certain Projects."""

    text: str
    projects: tuple[str, ...] = ()
    """With none named, it may speak of any Project, and is for those who see them all."""


class Why(NamedTuple):
    """A reason to wait, to stop or to refuse."""

    code: str
    text: str
    """One line for anyone who may see what it is about. It holds no title, and nothing of another Project."""
    ended_by: EndedBy = EndedBy.HOSTLER
    private: Private | None = None

    @property
    def full(self) -> str:
        """With its private detail."""
        return self.private.text if self.private else self.text

    def told_to(self, sees: Callable[[str], bool]) -> str:
        """With its private detail only if the reader sees every Project that it names."""
        projects = self.private.projects if self.private else ()
        return self.full if projects and all(map(sees, projects)) else self.text

    def reworded(self, code: str, words: Callable[[str], str]) -> "Why":
        """Another reason that quotes this one, and keeps its detail private."""
        private = self.private and self.private._replace(text=words(self.private.text))
        return Why(code, words(self.text), self.ended_by, private)
