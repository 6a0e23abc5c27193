"""Takes each Hint from the inbox to its handler."""

import asyncio
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable
from enum import Enum, auto

from dispatch.store.inbox import Inbox
from frontier.background import Background
from frontier.hints import Hint

AT_ONCE = 32
"""For each kind of Hint in each Project, so that a flood or a hang in one delays no other."""

Lane = tuple[str, str]


class Progress(Enum):
    WAITING = auto()
    HANDLING = auto()
    REPEATED = auto()
    """It came again while it was being handled, perhaps after the handler had looked."""


class Backlog:
    def __init__(
        self, inbox: Inbox, background: Background, handle: Callable[[Hint], Awaitable[None]]
    ) -> None:
        self._inbox = inbox
        self._background = background
        self._handle = handle
        self._progress: dict[Hint, Progress] = {}
        self._lanes: defaultdict[Lane, deque[Hint]] = defaultdict(deque)
        self._busy: Counter[Lane] = Counter()
        self._tasks: set[asyncio.Task[None]] = set()
        self._stopped = False

    def __len__(self) -> int:
        return len(self._progress)

    def start(self) -> None:
        for hint in self._inbox.found:
            self._enter(hint)

    async def accept(self, hints: list[Hint]) -> bool:
        """Whether they are on disk. Their handling does not wait for that."""
        for hint in hints:
            self._enter(hint)
        return await self._inbox.add(hints)

    async def stop(self) -> None:
        """What is cut short stays in the inbox for the next start."""
        self._stopped = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _enter(self, hint: Hint) -> None:
        progress = self._progress.get(hint)
        if progress is Progress.HANDLING:
            self._progress[hint] = Progress.REPEATED
        elif progress is None:
            self._progress[hint] = Progress.WAITING
            self._lanes[hint.kind, hint.project].append(hint)
            self._advance((hint.kind, hint.project))

    def _advance(self, lane: Lane) -> None:
        if self._lanes[lane] and self._busy[lane] < AT_ONCE and not self._stopped:
            self._busy[lane] += 1
            hint = self._lanes[lane].popleft()
            task = self._background.spawn(self._work(lane, hint), f"{hint.kind} hint for {hint.project}")
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _work(self, lane: Lane, hint: Hint) -> None:
        self._progress[hint] = Progress.HANDLING
        try:
            await self._handle(hint)
        finally:
            # One that crashed its handler goes too: it would only crash again, and the sweep covers it.
            if not self._stopped:
                self._busy[lane] -= 1
                if self._progress.pop(hint) is Progress.REPEATED:
                    self._enter(hint)
                else:
                    self._inbox.remove(hint)
                self._advance(lane)
