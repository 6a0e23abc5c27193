"""The Conversation's words for the agent, and Hostler's comments about it. Pure."""

from collections.abc import Container, Mapping

from dispatch.conversation.model import Conversation, Images, ReviewThread, Text, TextKind
from dispatch.runner.spec import Attachment
from frontier.rules.markdown import fenced, literal

HUNK_LINES = 12
HUNK_CHARACTERS = 3000
MOST_NAMED = 30
NOT_AT_WORK = "Hostler is not working on this Issue. `/dispatch` hands it over, with your comment."
AFTER_A_REPORT = (
    "No agent has heard this: the work ended with the report above. "
    "To go on, type `/retry`. The agent is then given that report, and all that writers have said here."
)


def with_images(text: Text, images: Images) -> str:
    """Its words, and what has become of each image that it shows."""
    notes = [
        f"(The image {address} is attached as {image.name}.)"
        if isinstance(image, Attachment)
        else f"(You cannot see the image {address}: {image}.)"
        for address in text.images[:MOST_NAMED]
        if (image := images.get(address))
    ]
    words = f"{text.forwarding.lead}\n{text.words}" if text.forwarding else text.words
    return "\n\n".join([words, "\n".join(notes)]) if notes else words


def news(text: Text, conversation: Conversation, heard: Container[str], images: Images) -> str:
    """A text that the agent has not had, or has had in an earlier form."""
    words = with_images(text, images)
    if text.forwarding or text.kind is TextKind.DELETION:
        return words
    # A Thread whose model never answered has heard neither, though nobody has changed them.
    if text.kind is TextKind.TITLE:
        lead = "The Issue has been renamed. Its title" if text.key in heard else "The Issue's title"
        return f"{lead} is now: {words}"
    if text.kind is TextKind.BODY:
        lead = "The Issue has been edited. It now reads" if text.key in heard else "The Issue now reads"
        return f"{lead}:\n\n# {conversation.title.words}\n\n{words}"
    place = "the pull request" if text.on_pull else "the Issue"
    if text.key in heard:
        return f"{text.author} edited their comment on {place}. It now reads:\n{words}"
    if text.kind is TextKind.REVIEW:
        return f"## {text.author} reviewed it\n\n{words}"
    return (
        f"{text.author} says:\n{words}"
        if text.kind is TextKind.SAID
        else f"{text.author} wrote on {place}:\n{words}"
    )


def deleted(author: str, opening: str) -> str:
    return (
        f"A comment by {author} has been deleted, so it no longer counts. Do not act on it, and undo "
        f"whatever you did only because of it. It began:\n{fenced(opening)}"
    )


def thread(review_thread: ReviewThread, images: Images) -> str:
    """Its code, all that was said in it, and how to answer there."""
    # A hunk ends at the line that the comment is about.
    code = "\n".join(review_thread.hunk.splitlines()[-HUNK_LINES:])[-HUNK_CHARACTERS:]
    said = (f"{_who(text)}:\n{with_images(text, images)}" for text in review_thread.texts)
    heading = f"## Review thread {review_thread.root}, on {review_thread.place}"
    return "\n\n".join([heading, *([fenced(code)] if code else []), *said])


def _who(text: Text) -> str:
    return "You answered" if text.kind is TextKind.REPLY else f"{text.author} wrote"


def how_to_reply(roots: list[int]) -> str:
    starts = "\n".join(f"Reply to {root}: " for root in roots[-MOST_NAMED:])
    return (
        "Answer each review thread in a sentence or two: say what you changed, or why you did not. Put the "
        "answers at the very end of your final message, each on a new line that starts as below. They are "
        f"posted in their threads.\n\n{starts}"
    )


def images_missed(missed: Mapping[str, str]) -> str:
    lines = [f"- {literal(address[:300])}: {why}" for address, why in list(missed.items())[:MOST_NAMED]]
    these = "this image" if len(missed) == 1 else f"these {len(missed)} images"
    advice = "A writer can attach a PNG in a comment, or say in words what matters in it."
    return "\n".join([f"The agent will not see {these}:\n", *lines, f"\n{advice}"])


def left_out(login: str) -> str:
    return (
        f"The agent is given only writers' words, so it will not see what {literal(login)} or others without "
        "write access say here. A writer can pass their words on by quoting them in a reply."
    )
