"""Real time plus an offset, so that an hour's wait takes no time."""

import asyncio
import heapq
import itertools
import time
from dataclasses import dataclass, field

from frontier.clock import Clock

LATE = 5  # seconds of real time past its own after which a timer fires unasked


@dataclass(order=True)
class Timer:
    when: float
    order: int
    callback: object = field(compare=False)
    alarm: asyncio.TimerHandle = field(compare=False, init=False)

    def cancel(self):
        self.callback = None
        self.alarm.cancel()


class MovableClock(Clock):
    """Timers wait for `fire_due()`, so that neither a skip nor a slow machine makes one cut into work."""

    def __init__(self):
        self.offset = 0.0
        self.errors = []
        self._passed = 0.0
        self._timers = []
        self._sleepers = []
        self._order = itertools.count()

    def now(self):
        return time.time() + self.offset

    def move_to(self, when):
        """Let time pass. Changing `offset` instead sets the clock, as an operator or NTP does."""
        seconds = max(when - self.now(), 0)
        self.offset += seconds
        self._passed += seconds

    def skew(self):
        return super().skew() + self.offset - self._passed

    def call_later(self, seconds, callback):
        seconds = max(seconds, 0)
        timer = Timer(self.now() + seconds, next(self._order), callback)
        timer.alarm = asyncio.get_running_loop().call_later(seconds + LATE, self._fire, timer)
        heapq.heappush(self._timers, timer)
        return timer

    async def sleep(self, seconds):
        """Skips ahead. Sleeps that begin together overlap, and end in order."""
        end = self.now() + seconds
        self._sleepers.append(end)
        try:
            await asyncio.sleep(0)
            while end > min(self._sleepers):  # noqa: ASYNC110 (one turn of the loop for each earlier sleeper)
                await asyncio.sleep(0)
            self.move_to(end)
        finally:
            self._sleepers.remove(end)

    def next_timer(self):
        while self._timers and self._timers[0].callback is None:
            heapq.heappop(self._timers)
        return self._timers[0].when if self._timers else float("inf")

    def fire_due(self):
        """Whether any was due."""
        now = self.now()
        any_due = self.next_timer() <= now
        while self.next_timer() <= now:
            self._fire(self._timers[0])
        return any_due

    def _fire(self, timer):
        callback = timer.callback
        timer.cancel()
        try:
            callback()
        except Exception as error:
            self.errors.append(error)


class RealClock(Clock):
    """For a world whose Hostler is another process, or is being timed."""

    errors = ()

    def fire_due(self):
        return False
