"""What a Task's agent has heard: each text by its key and its revisions. Pure."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

MESSAGE_ID = re.compile(r"(?P<key>[\w:]+)@(?P<revision>\w+)@\d+")


@dataclass(frozen=True, slots=True)
class Watermark:
    """What a store of format 0005 knew. The first reading of the Issue turns it into revisions."""

    issue: str
    """A digest of the title and the text."""
    last_comment: int
    reviews: tuple[int, ...] | None = None
    """None if the pull request had not been read."""


@dataclass(frozen=True, slots=True)
class Heard:
    revisions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each text's key, the revisions that the agent was given, oldest first."""
    owed: tuple[str, ...] = ()
    """The keys of texts that were sent to the latest Run, and have not reached its agent."""
    watermark: Watermark | None = None

    def latest(self, key: str) -> str | None:
        return self.revisions[key][-1] if key in self.revisions else None

    def message_id(self, key: str, revision: str) -> str:
        """The same until it is heard, and another if the text is later changed back to this revision."""
        return f"{key}@{revision}@{self.revisions.get(key, ()).count(revision)}"

    def including(self, message_ids: Iterable[str]) -> "Heard":
        """Idempotent, since a Machine may report an id again."""
        revisions = dict(self.revisions)
        current, arrived = Heard(revisions), set()
        for found in filter(None, map(MESSAGE_ID.fullmatch, message_ids)):
            key, revision = found["key"], found["revision"]
            if found[0] == current.message_id(key, revision):
                revisions[key] = (*revisions.get(key, ()), revision)
                arrived.add(key)
        return replace(self, revisions=revisions, owed=tuple(key for key in self.owed if key not in arrived))


def key_in(message_id: str) -> str:
    return message_id.partition("@")[0]
