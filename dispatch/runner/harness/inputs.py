"""Follows each input to a program until its model has answered it."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Literal

from dispatch.runner import notes
from dispatch.runner.harness.base import Assignment
from dispatch.runner.steering import TAG, Steering, UserInput

CARRY_ON = "Carry on from where you stopped."
QUEUED = "The agent has a new message, which it reads at its next step."
Sender = Callable[[str, UserInput], Awaitable[object]]
"""Writes an input to a working program, under a UUID that the program names when it takes the input up."""


class Inputs:
    def __init__(
        self, assignment: Assignment, note: Callable[[Literal["step", "prompt"], str], None]
    ) -> None:
        self._assignment = assignment
        self._steering = assignment.steering
        self._note = note
        self.queued: dict[str, UserInput] = {}
        """Those that the program has, and has not yet put before its model."""
        self._unanswered: list[UserInput] = []

    @property
    def needs_history(self) -> bool:
        return self._steering is not None and self._steering.has_doubts

    async def search_history(self, files: str, lines: str) -> str | None:
        """The tags on those lines of a program's own record of the Thread. `files` is a shell pattern."""
        if not self.needs_history:
            return None
        # In the sandbox, since the agent can put anything in those files' place.
        script = f'grep -haF -e "$1" {files} | grep -oaE "$2" | sort -u | head -n 10000'
        argv = ["/bin/sh", "-c", script, "sh", lines, TAG]
        async with self._assignment.launch(argv, self._assignment.agent.env) as search:
            assert search.stdout
            return (await search.stdout.read()).decode(errors="replace")

    def opening(self, *, resumed: bool, history: str | None = None) -> UserInput:
        """What to tell the agent first."""
        text = notes.joined("" if resumed else self._assignment.prompt, self._assignment.followup)
        if self._steering:
            given = self._steering.opening(text or CARRY_ON, resumed=resumed, history=history)
        else:
            given = UserInput(text or CARRY_ON)
        self._note("prompt", given.text)
        self._unanswered = [given]
        return given

    @contextmanager
    def forwarding(self, send: Sender) -> Iterator[None]:
        """Pass on messages as they come, for a program that takes them while it works."""
        tasks = [asyncio.create_task(self._forward(self._steering, send))] if self._steering else []
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()

    def acknowledged(self) -> None:
        self._note("step", QUEUED)

    def taken_up(self, key: str | None, *, dropped: bool = False) -> None:
        """One that was dropped stays unheard, and opens the next round."""
        if (given := self.queued.pop(key or "", None)) and not dropped:
            self._note("prompt", given.text)
            self._unanswered.append(given)

    def answered(self) -> None:
        """The model has begun a reply, and so has heard all that was taken up."""
        while self._steering and self._unanswered:
            self._steering.confirm(self._unanswered.pop(0))

    def finished(self) -> None:
        self.answered()
        if self._steering:
            self._steering.settle()

    async def _forward(self, steering: Steering, send: Sender) -> None:
        while True:
            given, key = await steering.next_input(), str(uuid.uuid4())
            if self._assignment.stop.is_set():
                return
            if given.text:
                self.queued[key] = given
                await send(key, given)
            else:
                self._unanswered.append(given)
