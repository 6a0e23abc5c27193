"""Turns unheard texts into the messages that a Run is sent, each under the id by which it is heard."""

from collections.abc import Iterable, Sequence

from dispatch.conversation import wording
from dispatch.conversation.model import Conversation, Images, Text, TextKind
from dispatch.conversation.overflow import Allowance
from dispatch.runner.spec import Attachment, RunMessage
from dispatch.task.heard import Heard


def receipt_for(text: Text, heard: Heard, attachments: tuple[Attachment, ...]) -> RunMessage:
    """For words that the prompt or the follow-up has."""
    return RunMessage(id=heard.message_id(text.key, text.revision), attachments=attachments)


def attachments_of(texts: Iterable[Text], images: Images) -> tuple[Attachment, ...]:
    found = (images.get(address) for text in texts for address in text.images)
    return tuple(dict.fromkeys(image for image in found if isinstance(image, Attachment)))


def messages_for(
    texts: Sequence[Text], conversation: Conversation, heard: Heard, images: Images, allowance: Allowance
) -> list[RunMessage]:
    """In the order given. The oldest of them go into a file if the allowance has no room for all."""
    keys = {text.key for text in texts}
    # A thread is told whole, once, with the last of its unheard comments.
    threads = {
        unheard[-1].key: thread
        for thread in conversation.threads
        if (unheard := [text for text in thread.texts if text.key in keys])
    }
    messages = []
    for text in texts:
        words, shown = "", [text]
        if text.key in threads:
            words, shown = wording.thread(threads[text.key], images), list(threads[text.key].texts)
        elif text.kind is not TextKind.LINE:
            words = wording.news(text, conversation, heard.revisions, images)
        message_id = heard.message_id(text.key, text.revision)
        messages.append(RunMessage(id=message_id, text=words, attachments=attachments_of(shown, images)))
    messages = _capped(messages, allowance)
    if threads:
        how = wording.how_to_reply([thread.root for thread in threads.values()])
        messages[-1] = messages[-1].model_copy(update={"text": f"{messages[-1].text}\n\n{how}".strip()})
    return messages


def _capped(messages: list[RunMessage], allowance: Allowance) -> list[RunMessage]:
    if not (over := allowance.newest([message.text for message in messages])):
        return messages
    *earlier, last = spilled = messages[:over]
    file = allowance.file("messages", "\n\n".join(message.text for message in spilled if message.text))
    pointer = RunMessage(
        id=last.id,
        text=f"Maintainers wrote more than fits here. Read all of {file.name} before you go on.",
        attachments=(file, *dict.fromkeys(each for message in spilled for each in message.attachments)),
    )
    return [*(RunMessage(id=message.id) for message in earlier), pointer, *messages[over:]]
