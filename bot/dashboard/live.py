"""Keeps open pages up to date. Each different page is made once a round, however many have it open."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

import structlog

from bot.dashboard.pages.page import FleetSnapshot
from dispatch.dispatcher import Dispatcher
from dispatch.refusal import Refusal
from dispatch.signals import Changes
from frontier.background import first_of

log = structlog.get_logger()

REST = 0.03  # seconds between rounds, in which changes gather
SHARE = 0.25
"""The most of the server's time that pages take in the long run."""
BURST = 2
"""How many seconds' worth of that share may be used at once."""

Render = Callable[[FleetSnapshot], Awaitable[str]]


class Splice(NamedTuple):
    """Keep so many lines at each end, and put these between."""

    head: int
    tail: int
    lines: list[str]


def splice(old: Sequence[str], new: list[str]) -> Splice:
    most = min(len(old), len(new))
    head = next((place for place in range(most) if old[place] != new[place]), most)
    tail = next((place for place in range(most - head) if old[~place] != new[~place]), most - head)
    return Splice(head, tail, new[head : len(new) - tail])


@dataclass
class Feed:
    render: Render
    sources: Sequence[Changes]
    rounds: Changes = field(default_factory=Changes)
    seen: list[int] | None = None
    lines: list[str] = field(default_factory=list)
    ended: bool = False
    readers: int = 0
    least_cost: float = inf
    """The least that the page has taken to make, since the first page of a round pays for what all share."""

    def versions(self) -> list[int]:
        return [source.version for source in self.sources]

    def end(self) -> None:
        self.ended = True
        self.rounds.touch()


class LiveUpdates:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._feeds: dict[Hashable, Feed] = {}
        self._opened = Changes()
        self._pump: asyncio.Task[None] | None = None
        self._closed = False

    async def follow(self, key: Hashable, feed: Feed) -> AsyncGenerator[list[str], None]:
        """The page's lines after each round, for as long as it exists. Equal keys share the first feed."""
        if self._closed:
            return
        feed = self._feeds.setdefault(key, feed)
        feed.readers += 1
        self._opened.touch()
        # Not a background task, since it waits on people and so is no sign of work.
        self._pump = self._pump or asyncio.create_task(self._run())
        try:
            version = 0
            while (version := await feed.rounds.after(version)) and not feed.ended:
                yield feed.lines
        finally:
            feed.readers -= 1
            if not feed.readers:
                del self._feeds[key]

    async def close(self) -> None:
        self._closed = True
        for feed in self._feeds.values():
            feed.end()
        if self._pump:
            self._pump.cancel()
            await asyncio.wait([self._pump])

    async def _run(self) -> None:
        paid_at = 0.0
        while True:
            feeds = [feed for feed in self._feeds.values() if not feed.ended]
            if due := [(feed, now) for feed in feeds if (now := feed.versions()) != feed.seen]:
                began = time.monotonic()
                paid_at = max(paid_at, began - BURST) + await self._round(due) / SHARE
                await asyncio.sleep(max(REST, paid_at - time.monotonic()))
            else:
                sources = {self._opened, *(source for feed in feeds for source in feed.sources)}
                await first_of(*(source.after(source.version) for source in sources))

    async def _round(self, due: list[tuple[Feed, list[int]]]) -> float:
        """The quickest pages go first. Returns the processor time that all took."""
        snapshot, total = FleetSnapshot(self._dispatcher), 0.0
        for feed, versions in sorted(due, key=lambda each: each[0].least_cost):
            feed.seen, began = versions, time.thread_time()
            try:
                feed.lines = (await feed.render(snapshot)).split("\n")
                feed.rounds.touch()
            except Refusal:
                feed.end()
            except Exception:
                log.exception("a page could not be made")
                feed.end()
            cost = time.thread_time() - began
            feed.least_cost, total = min(feed.least_cost, cost), total + cost
            await asyncio.sleep(0)
        return total
