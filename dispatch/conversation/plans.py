"""Hands a plan what was said about its children after their own agents had finished. Pure."""

from dataclasses import replace

from dispatch.conversation.model import Conversation, Forwarding, Text, TextKind
from dispatch.conversation.unheard import is_pressing, speaker_of, unheard_texts
from dispatch.task.model import Task


def forwarded(child: Task, conversation: Conversation) -> list[Text]:
    """People's words that the agent of a child in the plan's branch never heard."""
    heard, texts = child.heard, []
    places = {text.key: thread for thread in conversation.threads for text in thread.texts}
    for text in unheard_texts(conversation, heard) if TextKind.BODY in heard.revisions else ():
        if not (speaker := speaker_of(text, heard)):
            continue
        subject = f'{child.ref}, "{conversation.title.words}", whose work is on this branch'
        if text.kind in (TextKind.TITLE, TextKind.BODY):
            lead = f"{speaker} has edited {subject}. Its {text.kind} now reads:"
        elif text.kind is TextKind.DELETION:
            lead = f"About {subject}:"
        elif thread := places.get(text.key):
            lead = f"{speaker} wrote about {subject}, on {thread.place}:"
        else:
            lead = f"{speaker} wrote about {subject}:"
        review = conversation.reviews.get(text.review or 0)
        pressing = is_pressing(text, conversation, heard) or bool(review and review.asks_for_work)
        forwarding = Forwarding(_key_in_the_plan(child, text), child.ref.number, lead, pressing)
        texts.append(
            replace(
                text, kind=TextKind.FORWARDED, author=speaker, editor="", review=None, forwarding=forwarding
            )
        )
    return texts


def forwarded_deletions(child: Task, conversation: Conversation) -> list[Text]:
    """Of the comments that the child's own agent never heard, and that its plan's may have."""
    return [
        replace(text, deleted_key=_key_in_the_plan(child, text))
        for text in conversation.deletions
        if text.key not in child.heard.revisions
    ]


def _key_in_the_plan(child: Task, text: Text) -> str:
    return f"child{child.ref.number}:{text.key}"
