"""What the server tells one live Run: messages for its agent, and that the daily budget is spent."""

import asyncio
from collections.abc import Collection, Iterable

from dispatch.runner.spec import RunMessage


class Inbox:
    """Keeps every message, in order, so that a reader that comes back can ask for those it lacks."""

    def __init__(self) -> None:
        self.messages: dict[str, RunMessage] = {}
        self.daily_budget_spent = asyncio.Event()
        """Once set, the Run is interrupted at its next model call. One that needs none runs to its end."""
        self._arrived = asyncio.Event()

    def put(self, message: RunMessage) -> None:
        """Idempotent by the message's id."""
        self.messages.setdefault(message.id, message)
        self._arrived.set()

    def put_first(self, messages: Iterable[RunMessage]) -> None:
        """For messages that are older than any that has come."""
        self.messages = {message.id: message for message in messages} | self.messages
        self._arrived.set()

    def besides(self, ids: Collection[str]) -> list[RunMessage]:
        return [message for message in self.messages.values() if message.id not in ids]

    async def wait_besides(self, ids: Collection[str]) -> list[RunMessage]:
        while not (messages := self.besides(ids)):
            self._arrived.clear()
            await self._arrived.wait()
        return messages
