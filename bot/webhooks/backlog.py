"""Passes the stored Hints from the inbox to their handlers."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from enum import Enum, auto

from dispatch.store.inbox import HintInbox
from frontier.background import Background
from frontier.hints import Hint

AT_ONCE = 50
"""As many Issues as one query reads."""
FLOOD = 100
"""Hints a second. Reading each as it came would then slow the answers and drain GitHub's quota."""
TRICKLE = 5
"""Hints a second that a Lane may get and still be no part of a flood."""


@dataclass(slots=True)
class Tally:
    count: int = 0
    since: float = 0

    def add(self, now: float) -> int:
        """How many have come in this second."""
        if now > self.since + 1:
            self.count, self.since = 0, now
        self.count += 1
        return self.count


@dataclass(slots=True)
class HintQueue:
    """One kind of Hint in one Project, so that a flood or a hang there delays no other."""

    waiting: deque[Hint] = field(default_factory=deque)
    busy: int = 0
    arrived: Tally = field(default_factory=Tally)
    flooded: bool = False


class HintState(Enum):
    WAITING = auto()
    HANDLING = auto()
    REPEATED = auto()
    """It came again while it was being handled, perhaps after the handler had looked."""


class Backlog:
    def __init__(
        self, inbox: HintInbox, background: Background, handle: Callable[[Hint], Awaitable[None]]
    ) -> None:
        self._inbox = inbox
        self._background = background
        self._handle = handle
        self._progress: dict[Hint, HintState] = {}
        self._lanes: defaultdict[tuple[str, str], HintQueue] = defaultdict(HintQueue)
        self._arrived = Tally()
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
            self._count(self._lanes[hint.kind, hint.project])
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
        if progress is HintState.HANDLING:
            self._progress[hint] = HintState.REPEATED
        elif progress is None:
            self._progress[hint] = HintState.WAITING
            lane = self._lanes[hint.kind, hint.project]
            lane.waiting.append(hint)
            if not lane.flooded:
                self._advance(lane)

    def _count(self, lane: HintQueue) -> None:
        now = self._background.clock.now()
        in_all, here = self._arrived.add(now), lane.arrived.add(now)
        if in_all > FLOOD and here > TRICKLE and not lane.flooded:
            lane.flooded = True
            self._spawn(self._ride_out(lane), "a flood of hints")

    async def _ride_out(self, lane: HintQueue) -> None:
        """One batch a second, for as long as more than a trickle comes."""
        while lane.flooded:
            before = len(lane.waiting)
            await self._background.clock.sleep(1)
            lane.flooded = len(lane.waiting) > before + TRICKLE
            self._advance(lane)

    def _advance(self, lane: HintQueue) -> None:
        while lane.waiting and lane.busy < AT_ONCE and not self._stopped:
            lane.busy += 1
            hint = lane.waiting.popleft()
            self._spawn(self._work(lane, hint), f"{hint.kind} hint for {hint.project}")

    def _spawn(self, work: Coroutine[None, None, None], name: str) -> None:
        task = self._background.spawn(work, name)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _work(self, lane: HintQueue, hint: Hint) -> None:
        self._progress[hint] = HintState.HANDLING
        try:
            await self._handle(hint)
        finally:
            # One that crashed its handler goes too: it would only crash again, and the sweep covers it.
            if not (self._stopped or self._background.halted):
                lane.busy -= 1
                if self._progress.pop(hint) is HintState.REPEATED:
                    self._enter(hint)
                else:
                    self._inbox.remove(hint)
                if not lane.flooded:
                    self._advance(lane)
