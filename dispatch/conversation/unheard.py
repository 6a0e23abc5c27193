"""What the agent has not heard of a Conversation, and what must follow from that. Pure."""

from collections.abc import Container
from itertools import pairwise
from typing import NamedTuple

from dispatch.conversation.model import Conversation, Text, TextKind
from dispatch.conversation.phrases import asks_for_a_fix, asks_nothing, starts_with_mention
from dispatch.task.heard import Heard
from dispatch.task.model import Task
from dispatch.wording import is_person

UNKNOWN = "unknown"
"""The revision of a text that was heard in a form that can no longer be told."""


class Unheard(NamedTuple):
    """What a Landing must know. Each phrase names one text, such as "the comment by alice"."""

    pressing: tuple[str, ...] = ()
    """These start a repair."""
    waiting: tuple[str, ...] = ()
    """These go with the next repair, and start one before Hostler merges."""
    reviewers: tuple[str, ...] = ()
    """Those whose reviews ask for work, in words that the agent has never had. These start a repair too."""


def unheard_texts(conversation: Conversation, heard: Heard, on_their_way: Container[str] = ()) -> list[Text]:
    """`on_their_way` are the keys of the texts that a live Run has been sent."""
    given = (
        text for text in conversation.deletions if text.key in heard.revisions or text.key in on_their_way
    )
    return [text for text in (*given, *conversation.texts) if heard.latest(text.key) != text.revision]


def steering_texts(conversation: Conversation, task: Task, on_their_way: Container[str] = ()) -> list[Text]:
    """What a live Run is told. Reviews and `/fix` are left to the repairs that they start."""
    return [
        text
        for text in unheard_texts(conversation, task.heard, on_their_way)
        if text.review is None and speaker_of(text, task.heard)
        if not (task.delivered and asks_for_a_fix(text.words))
    ]


def unheard_in(conversation: Conversation, heard: Heard) -> Unheard:
    pressing: list[str] = []
    waiting: list[str] = []
    reviewers = []
    for text in unheard_texts(conversation, heard):
        review = conversation.reviews.get(text.review or 0)
        if (
            review
            and review.asks_for_work
            and text.key not in heard.revisions
            and not asks_nothing(text.words)
        ):
            reviewers.append(text.author)
        elif speaker := speaker_of(text, heard):
            place = f" on #{text.forwarding.child}" if text.forwarding else ""
            names = pressing if is_pressing(text, conversation, heard) else waiting
            names.append(f"the {_noun(text)} by {speaker}{place}")
    return Unheard(*(tuple(dict.fromkeys(names)) for names in (pressing, waiting, reviewers)))


def assumed_heard(conversation: Conversation, task: Task) -> dict[str, str] | None:
    """The revisions to record for a Task that has no exact record. None if it needs none."""
    if watermark := task.heard.watermark:
        is_current = watermark.issue == conversation.digest
        known = [
            text
            for text in conversation.texts
            if (text.kind is TextKind.COMMENT and not text.on_pull and text.id <= watermark.last_comment)
            or (text.kind is TextKind.COMMENT and text.on_pull and asks_for_a_fix(text.words))
            or _was_reviewed(text, conversation, watermark.reviews)
        ]
    elif conversation.pull_opened is not None and TextKind.BODY not in task.heard.revisions:
        # The store was lost, or the pull request is a plan's: its work knew what was written before it.
        is_current = conversation.edited <= conversation.pull_opened
        known = [
            text
            for text in conversation.texts
            if (
                text.kind in (TextKind.COMMENT, TextKind.SAID)
                and not text.on_pull
                and text.created <= conversation.pull_opened
            )
            or _was_reviewed(text, conversation, None)
        ]
    else:
        return None
    issue = (conversation.title, conversation.body)
    revisions = {text.key: text.revision if is_current or not text.versions else UNKNOWN for text in issue}
    if not is_current and UNKNOWN not in revisions.values():
        revisions[conversation.body.key] = UNKNOWN
    return revisions | {text.key: text.revision for text in known}


def _was_reviewed(text: Text, conversation: Conversation, reviews: tuple[int, ...] | None) -> bool:
    """With no list of the reviews that were dealt with, they are those that a later commit has answered."""
    review = conversation.reviews.get(text.review or 0)
    return bool(review and (not review.on_head if reviews is None else text.review in reviews))


def speaker_of(text: Text, heard: Heard) -> str | None:
    """The person whose words are unheard. None if the news is a bot's, or asks nothing."""
    if text.kind in (TextKind.TITLE, TextKind.BODY):
        return next(reversed(_editors(text, heard)), None)
    is_edited_by_a_bot = text.key in heard.revisions and not is_person(text.editor or text.author)
    is_news = text.by_person and not is_edited_by_a_bot and not asks_nothing(text.words)
    return text.author if is_news else None


def _editors(text: Text, heard: Heard, *, ticks: bool = True) -> list[str]:
    """The people who have changed the title or the body since the agent heard it."""
    known = [n for n, version in enumerate(text.versions) if version.revision == heard.latest(text.key)]
    if not text.versions or text.versions[-1].revision != text.revision:
        return ["a writer"]  # GitHub does not show the edit yet, or withholds its text
    if not known:
        later = text.versions[1:] or text.versions
        return [version.editor for version in later if is_person(version.editor)]
    return [
        after.editor
        for before, after in pairwise(text.versions[known[-1] :])
        if is_person(after.editor)
        if (after.gist != before.gist if ticks else after.unticked != before.unticked)
    ]


def is_pressing(text: Text, conversation: Conversation, heard: Heard) -> bool:
    """Whether a person's unheard text starts a repair at once."""
    if text.forwarding:
        return text.forwarding.pressing
    if text.key in heard.owed or text.kind is TextKind.SAID:
        return True
    if text.kind in (TextKind.TITLE, TextKind.BODY):
        return bool(_editors(text, heard, ticks=False))  # a reviewer ticks boxes to keep their place
    if starts_with_mention(text.words, conversation.hostler):
        return True
    # It was written during the first Run, and noticed too late.
    return text.key not in heard.revisions and text.created < (conversation.pull_opened or 0)


def _noun(text: Text) -> str:
    nouns = {
        TextKind.TITLE: "edit of the Issue",
        TextKind.BODY: "edit of the Issue",
        TextKind.SAID: "message",
        TextKind.DELETION: "deletion of a comment",
        TextKind.FORWARDED: "words",
    }
    return nouns.get(text.kind, "comment")
