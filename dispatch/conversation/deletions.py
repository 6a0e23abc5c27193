"""Notices that a comment has been deleted. GitHub keeps no trace of one, so its first words are kept here."""

from dataclasses import replace
from typing import NamedTuple

from dispatch.conversation import wording
from dispatch.conversation.model import Conversation, Text, TextKind, key_of
from dispatch.conversation.phrases import asks_nothing
from dispatch.store.facts import FactStore
from dispatch.store.projects import ProjectNames
from frontier.github.discussion import IssueText, PullDiscussion
from frontier.rules.refs import Ref

FACT = "comments_seen"
KEPT_FOR = 90 * 24 * 3600
"""Seconds after an Issue's comments last changed."""
OPENING = 120
"""In characters."""


class SeenComment(NamedTuple):
    author: str
    opening: str
    created: float
    pull: int | None
    """None for one on the Issue."""


class Deletions:
    def __init__(self, facts: FactStore, projects: ProjectNames) -> None:
        self._facts = facts
        self._projects = projects

    def added_to(
        self, conversation: Conversation, issue: IssueText, pull: PullDiscussion | None
    ) -> Conversation:
        """Remember its comments, and give it a notice for each that was remembered and is gone."""
        name = self._name(issue.ref)
        known = {key: SeenComment(*each) for key, each in (self._facts.get(FACT, name) or {}).items()}
        if (seen := known | _seen_in(conversation)) != known:
            self._facts.put(FACT, name, seen)
        posted = _posted(issue, pull)
        notices = [
            _notice(key, each)
            for key, each in known.items()
            if key not in posted and each.pull in (None, conversation.pull)
        ]
        return replace(conversation, deletions=tuple(notices)) if notices else conversation

    def forget_old(self) -> None:
        self._facts.expire(FACT, KEPT_FOR)

    def _name(self, ref: Ref) -> str:
        return f"{self._projects.id_of(ref.project)}#{ref.number}"


def _seen_in(conversation: Conversation) -> dict[str, SeenComment]:
    """Bots delete their old comments as a habit, and praise gives nothing to take back."""
    return {
        text.key: SeenComment(
            text.author,
            " ".join(text.words.split())[:OPENING],
            text.created,
            conversation.pull if text.on_pull else None,
        )
        for text in conversation.texts
        if text.kind in (TextKind.COMMENT, TextKind.LINE) and text.by_person and not asks_nothing(text.words)
    }


def _posted(issue: IssueText, pull: PullDiscussion | None) -> set[str]:
    """The keys of everybody's comments, those in resolved threads too."""
    comments = (*issue.comments, *(pull.comments if pull else ()))
    lines = (post for thread in (pull.threads if pull else ()) for post in thread.posts)
    return {key_of(TextKind.COMMENT, each.id) for each in comments} | {
        key_of(TextKind.LINE, each.id) for each in lines
    }


def _notice(key: str, seen: SeenComment) -> Text:
    words = wording.deleted(seen.author, seen.opening)
    return Text(TextKind.DELETION, 0, seen.author, words, "deleted", seen.created, deleted_key=key)
