"""What a page is made from, and what it gives."""

import re
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Generic, NamedTuple, TypeVar
from urllib.parse import urlencode

from bot.dashboard.formats import render
from dispatch.dispatcher import Dispatcher
from dispatch.settings import Settings
from dispatch.signals import Changes
from dispatch.views.fleet import Status
from dispatch.views.panel import Views
from dispatch.views.queue import PlannedRow
from dispatch.views.tasks import TaskView
from dispatch.views.visibility import Visibility
from frontier.rules.refs import Ref

T = TypeVar("T")
PAGE_LENGTH = 50


class FleetSnapshot:
    """The fleet at one moment. What is costly is worked out when a page first asks, and then shared."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self.dispatcher, self.views = dispatcher, dispatcher.views
        self.now = dispatcher.clock.now()
        self.status = cache(self.views.fleet.status)
        self.state = cache(self.views.tasks.state)

    @cached_property
    def queue(self) -> list[PlannedRow]:
        return self.views.queue.planned()

    @cached_property
    def queued(self) -> Counter[str]:
        """By Project."""
        return self.views.queue.counts()

    @cached_property
    def queues(self) -> dict[str, list[PlannedRow]]:
        """By Project."""
        queues: dict[str, list[PlannedRow]] = {}
        for row in self.queue:
            queues.setdefault(row.entry.project, []).append(row)
        return queues

    def task(self, ref: Ref, visibility: Visibility) -> TaskView:
        rows = self.queues.get(ref.project, ()) if ref in self.views.queue else ()
        row = next((row for row in rows if row.entry.number == ref.number), None)
        return self.views.tasks.view(ref, row, visibility)

    def title(self, key: str) -> str:
        """Of an Issue, or of a Turn's session."""
        if "#" in key:
            return self.views.tasks.title(Ref.parse(key))
        session = self.dispatcher.sessions.find(key.partition(" ")[2])
        return session.title if session else "A deleted session"


class RenderedPage(NamedTuple):
    title: str
    html: str


class Paged(NamedTuple, Generic[T]):
    items: Sequence[T]
    first: int
    total: int
    previous: str | None
    next: str | None


@dataclass(frozen=True)
class PageRequest:
    snapshot: FleetSnapshot
    visibility: Visibility
    asked: Mapping[str, str]
    """The path's parameters and the query's."""

    @property
    def views(self) -> Views:
        return self.snapshot.views

    @property
    def settings(self) -> Settings:
        return self.snapshot.dispatcher.settings()

    @property
    def status(self) -> Status:
        return self.snapshot.status(self.visibility)

    @property
    def projects(self) -> list[str]:
        return self.visibility.among(self.snapshot.dispatcher.frontier.projects())

    def number(self, name: str) -> int | None:
        digits = re.fullmatch(r"\s*#?([0-9]{1,10})\s*", self.asked.get(name, ""))
        return int(digits[1]) if digits else None

    def query(self, *kept: str, **changed: object) -> str:
        return "?" + urlencode({name: self.asked[name] for name in kept if name in self.asked} | changed)

    def paged(self, items: Sequence[T], *kept: str) -> Paged[T]:
        last = max(1, -(-len(items) // PAGE_LENGTH))
        page = min(self.number("page") or 1, last)
        start = (page - 1) * PAGE_LENGTH
        previous = self.query(*kept, page=page - 1) if page > 1 else None
        following = self.query(*kept, page=page + 1) if page < last else None
        return Paged(items[start : start + PAGE_LENGTH], start + 1, len(items), previous, following)

    def show(self, title: str, template: str, **context: object) -> RenderedPage:
        shared = {
            "page_request": self,
            "visibility": self.visibility,
            "now": self.snapshot.now,
        }
        return RenderedPage(title, render(template, **shared, **context))


class Page(NamedTuple):
    path: str
    section: str
    make: Callable[[PageRequest], Awaitable[RenderedPage]]
    also_follows: Callable[[Dispatcher], Changes] | None = None

    def sources(self, dispatcher: Dispatcher) -> list[Changes]:
        return [dispatcher.changes, *([self.also_follows(dispatcher)] if self.also_follows else [])]
