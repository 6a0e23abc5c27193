"""Gives a Thread each of a Run's messages once, whatever crashes and however often they are sent.

A message is recorded as in doubt before a program is handed it, and its text carries a tag. If that
program does not finish, the next one's Thread is searched for the tag, which settles whether it arrived.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from dispatch.runner import notes
from dispatch.runner.attachments import AttachmentStore, Image, hand_over
from dispatch.runner.inbox import Inbox
from dispatch.runner.machine import Report
from dispatch.runner.spec import Attachment, RunEvent, RunMessage, RunSpec
from dispatch.runner.workspace import Workspace

TAG = "hostler-message-[0-9a-f]{12}"
"""Matches every tag, as a regular expression of Python's or of `grep -E`."""
REMINDER = "Take that into account. Your next final message replaces any earlier one, so write it whole."


@dataclass(frozen=True)
class UserInput:
    """What a program is handed at one time."""

    text: str
    images: Sequence[Image] = ()
    messages: Sequence[RunMessage] = ()


def tag_of(message: RunMessage) -> str:
    return f"hostler-message-{hashlib.sha256(message.id.encode()).hexdigest()[:12]}"


class Steering:
    def __init__(
        self, spec: RunSpec, workspace: Workspace, inbox: Inbox, store: AttachmentStore, report: Report
    ) -> None:
        self._spec = spec
        self._workspace = workspace
        self._inbox = inbox
        self._store = store
        self._report = report
        self._handed: set[str] = set()
        """The ids that the program now running has been handed, or that its Thread had before."""
        self.heard: list[str] = []
        """The ids that this Run has reported."""
        self.daily_budget_spent = inbox.daily_budget_spent
        inbox.put_first(spec.messages)  # others may have come while the Run was starting

    def messages(self) -> list[RunMessage]:
        """All that this Run has been sent so far."""
        return self._inbox.besides(())

    @property
    def has_doubts(self) -> bool:
        """Whether `opening` needs a resumed Thread's history."""
        return bool(self._workspace.record.in_doubt)

    def has_unheard(self) -> bool:
        self._report_heard()
        return bool(self._inbox.besides(self._workspace.record.heard))

    def opening(self, text: str, *, resumed: bool, history: str | None) -> UserInput:
        """A program's first input: the text, and then each message that its Thread lacks.

        `history` is text that holds the tags in a resumed Thread, or None if its program cannot show it.
        """
        record = self._workspace.record
        heard, lost = (record.heard, record.in_doubt) if resumed else ((), ())
        if history is not None:
            certain = set(heard).difference(each.id for each in lost)
            heard = (*sorted(certain), *(each.id for each in lost if tag_of(each) in history))
        lost = tuple(each for each in lost if each.id not in heard)
        self._workspace.note(heard=heard, in_doubt=lost)
        self._report_heard()
        self._handed = {*heard, *(each.id for each in lost)}
        messages = [*lost, *self._inbox.besides(self._handed)]
        return self._hand(text, () if resumed else self._spec.attachments, messages, remind=resumed)

    async def next_input(self) -> UserInput:
        """Waits for messages that the running program lacks."""
        while True:
            await self._inbox.wait_besides(self._handed - self._unreported())
            self._report_heard()
            if messages := self._inbox.besides(self._handed):
                return self._hand("", (), messages, remind=True)

    def confirm(self, given: UserInput) -> None:
        """The model has answered a request that held this input."""
        if given.messages:
            ids = (*self._workspace.record.heard, *(each.id for each in given.messages))
            self._workspace.note(heard=tuple(dict.fromkeys(ids)))
            self._report_heard()

    def settle(self) -> None:
        """The program has finished, and so has saved all that its model heard."""
        record = self._workspace.record
        if record.in_doubt:
            self._workspace.note(
                in_doubt=tuple(each for each in record.in_doubt if each.id not in record.heard)
            )

    def _unreported(self) -> set[str]:
        return set(self._workspace.record.heard).difference(self.heard)

    def _report_heard(self) -> None:
        unreported = self._unreported()
        for message in self._inbox.messages.values():
            if message.id in unreported:
                self.heard.append(message.id)
                self._report(RunEvent(kind="heard", text=message.id))

    def _hand(
        self, text: str, attachments: Sequence[Attachment], messages: Sequence[RunMessage], *, remind: bool
    ) -> UserInput:
        self._handed.update(each.id for each in messages)
        messages_with_content = [each for each in messages if each.text or each.attachments]
        if messages_with_content:
            in_doubt = {each.id: each for each in (*self._workspace.record.in_doubt, *messages_with_content)}
            self._workspace.note(in_doubt=tuple(in_doubt.values()))
        attachments = [*attachments, *(each for message in messages for each in message.attachments)]
        listing, images = hand_over(self._store, attachments, self._workspace.attachments)
        words = [f"{each.text}\n<!-- {tag_of(each)} -->".lstrip("\n") for each in messages_with_content]
        reminder = REMINDER if remind and any(each.text for each in messages) else ""
        return UserInput(notes.joined(text, *words, listing, reminder), images, messages)
