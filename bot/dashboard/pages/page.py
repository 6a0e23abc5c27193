"""What a page is made from, and what it gives."""

import re
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar
from urllib.parse import urlencode

from bot.dashboard.formats import render
from bot.dashboard.visibility import Visibility
from dispatch.core import Changes
from dispatch.dispatcher import Dispatcher
from dispatch.parts import Parts
from dispatch.queue import plan
from dispatch.store.records import Task
from dispatch.store.sessions import Session
from dispatch.views import fleet
from dispatch.views.queue import planned, row_view
from dispatch.views.tasks import TaskView, task_view
from frontier.rules.refs import Ref

T = TypeVar("T")
PAGE_LENGTH = 50


class FleetSnapshot:
    """The fleet at one moment. What is costly is worked out when a page first asks, and then shared."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self.dispatcher, self.parts = dispatcher, dispatcher.parts
        self.parts.catch_up()
        self.now = dispatcher.core.now()

    @cached_property
    def status(self) -> fleet.Status:
        return fleet.status(self.parts)

    @cached_property
    def queue(self) -> list[plan.Row]:
        return planned(self.parts)

    @cached_property
    def queued(self) -> Counter[str]:
        """By Project."""
        return Counter(entry.project for entry in self.parts.tasks.queue)

    @cached_property
    def queues(self) -> dict[str, list[plan.Row]]:
        """By Project."""
        queues: dict[str, list[plan.Row]] = {}
        for row in self.queue:
            queues.setdefault(row.entry.project, []).append(row)
        return queues

    def task(self, ref: Ref, task: Task | None) -> TaskView:
        rows = self.queues.get(ref.project, ()) if str(ref) in self.parts.tasks.queue else ()
        row = next((row_view(row, self.now) for row in rows if row.entry.number == ref.number), None)
        return task_view(self.parts, ref, task, row)

    def title(self, key: str) -> str:
        """Of an Issue, or of a Turn's session."""
        if "#" not in key:
            session = self.parts.core.db.first(Session, id=key.partition(" ")[2])
            return session.title if session else "A deleted session"
        ref = Ref.parse(key)
        if known := self.dispatcher.frontier.describe(ref):
            return known[0]
        return task.title if (task := self.parts.tasks.latest(ref)) else ""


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
    def parts(self) -> Parts:
        return self.snapshot.parts

    @property
    def projects(self) -> list[str]:
        return self.visibility.among(self.parts.core.frontier.projects())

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
            "told": self.visibility.told,
            "now": self.snapshot.now,
        }
        return RenderedPage(title, render(template, **shared, **context))


class Page(NamedTuple):
    path: str
    section: str
    make: Callable[[PageRequest], Awaitable[RenderedPage]]
    also_follows: Callable[[Dispatcher], Changes] | None = None

    def sources(self, dispatcher: Dispatcher) -> list[Changes]:
        return [dispatcher.core.changes, *([self.also_follows(dispatcher)] if self.also_follows else [])]
