"""A Task's Conversation: the texts that its agent may be given. Nobody else's words are in it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from dispatch.runner.spec import Attachment
from dispatch.wording import is_person
from frontier.reports import Delivered
from frontier.rules.markdown import legible
from frontier.rules.refs import Ref

Images = Mapping[str, Attachment | str]
"""By its address: an image's file, or why it could not be fetched."""


class TextKind(StrEnum):
    TITLE = "title"
    BODY = "body"
    COMMENT = "comment"
    SAID = "said"
    """Through `hostler task say` or the Dashboard."""
    REVIEW = "review"
    LINE = "line"
    REPLY = "reply"
    """The agent's own answer in a review thread."""
    DELETION = "deletion"
    """Hostler's notice that a comment has been deleted."""
    FORWARDED = "forwarded"
    """To a plan, from a child whose work is on its branch."""


class Version(NamedTuple):
    """The title or the body after one edit."""

    editor: str
    revision: str
    gist: str
    """The revision that it would be without the lines that only name blockers or a parent."""
    unticked: str
    """The same, with no box of a task list ticked."""


class Forwarding(NamedTuple):
    key: str
    child: int
    lead: str
    """Tells the plan's agent who wrote it, and where."""
    pressing: bool


@dataclass(frozen=True, slots=True)
class Text:
    kind: TextKind
    id: int
    """GitHub's, for a comment or a review. 0 for the title and the body."""
    author: str
    words: str
    """Only what a reader of the page could see."""
    revision: str
    created: float = 0
    editor: str = ""
    node_id: str = ""
    on_pull: bool = False
    review: int | None = None
    images: tuple[str, ...] = ()
    """The addresses of the images that it shows."""
    versions: tuple[Version, ...] = ()
    """Oldest first. Only the title and the body have them."""
    forwarding: Forwarding | None = None
    deleted_key: str = ""
    """A deletion is the last revision of its comment, so it has that comment's key."""

    @property
    def key(self) -> str:
        return self.forwarding.key if self.forwarding else self.deleted_key or key_of(self.kind, self.id)

    @property
    def by_person(self) -> bool:
        return self.kind is TextKind.SAID or is_person(self.author)

    def scrubbed(self, scrub: Callable[[str], str]) -> "Text":
        return replace(self, words=scrub(self.words))


@dataclass(frozen=True, slots=True)
class ReviewThread:
    """An unresolved one, in which a writer has said something."""

    root: int
    path: str
    line: int | None
    hunk: str
    texts: tuple[Text, ...]
    markers: frozenset[str] = frozenset()
    """The first lines of Hostler's replies, by which it knows them again."""

    @property
    def place(self) -> str:
        path = " ".join(legible(self.path).split())[:500]
        return f'"{path}", line {self.line}' if self.line else f'"{path}"'


class ReviewFacts(NamedTuple):
    asks_for_work: bool
    """It comments or requests changes."""
    on_head: bool


@dataclass(frozen=True, slots=True)
class Conversation:
    title: Text
    body: Text
    comments: tuple[Text, ...]
    """On the Issue and on its pull request, with what was said and the reviews' summaries. Oldest first."""
    threads: tuple[ReviewThread, ...]
    reviews: dict[int, ReviewFacts]
    """Everybody's."""
    pull: int | None
    pull_opened: float | None
    edited: float
    """When the title or the body last changed."""
    digest: str
    """Of the title and the body, as a Watermark has it."""
    hostler: str
    """The App's login."""
    vouched: bool = True
    """False if a non-writer changed the title or the body, which nobody has approved since."""
    deletions: tuple[Text, ...] = ()
    """Each is news only to an agent that was given the comment."""

    @property
    def texts(self) -> list[Text]:
        """All that the agent should hear."""
        lines = (text for thread in self.threads for text in thread.texts if text.kind is TextKind.LINE)
        return [*((self.title, self.body) if self.vouched else ()), *self.comments, *lines]

    def scrubbed(self, scrub: Callable[[str], str]) -> "Conversation":
        """Without the known secrets that people have pasted into it."""
        threads = (
            replace(each, texts=tuple(text.scrubbed(scrub) for text in each.texts)) for each in self.threads
        )
        comments = tuple(text.scrubbed(scrub) for text in self.comments)
        return replace(self, body=self.body.scrubbed(scrub), comments=comments, threads=tuple(threads))


@dataclass(frozen=True, slots=True)
class RelatedIssue:
    """An Issue's plan, a sibling, or one that it links to."""

    ref: Ref
    open: bool
    title: str = ""
    """Empty, as the body is absent, unless a writer wrote or approved the text."""
    body: Text | None = None
    comments: tuple[Text, ...] = ()
    is_in: bool = False
    """It is open only because its plan, whose branch has its work, has not landed yet."""


class Context(NamedTuple):
    plan: RelatedIssue | None = None
    siblings: tuple[RelatedIssue, ...] = ()
    linked: tuple[RelatedIssue, ...] = ()
    delivered: tuple[Delivered, ...] = ()
    """By its blockers, as a reader could see it."""


def key_of(kind: TextKind, number: int) -> str:
    return f"{kind}:{number}" if number else kind.value
