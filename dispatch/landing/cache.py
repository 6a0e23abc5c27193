"""The Landings: all in the store, and those with something left to do in memory too."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from dispatch.landing.model import Landing, LandingPhase, LandingView, SendEvent
from dispatch.landing.store import LandingStore
from dispatch.store.database import Database
from dispatch.task.events import StatusChanged
from frontier.rules.refs import Ref


class Superseded(Exception):
    """The Landing was redirected while GitHub was being asked about it."""


def view_of(landing: Landing) -> LandingView:
    why = landing.why if landing.phase.concluded else landing.trouble or landing.why
    return LandingView(
        landing.pull,
        landing.url,
        landing.head,
        landing.phase,
        why,
        landing.repairs,
        landing.merged_at,
        landing.owes_a_fix,
    )


class LandingCache:
    def __init__(self, db: Database, send: SendEvent) -> None:
        self.store = LandingStore(db)
        self.transaction = db.transaction
        self._send = send
        self._live: defaultdict[str, dict[int, Landing]] = defaultdict(dict)

    def load(self) -> None:
        self._live.clear()
        for landing in self.store.unretired():
            self._live[landing.ref.project][landing.ref.number] = landing

    def __iter__(self) -> Iterator[Landing]:
        return (landing for project in list(self._live) for landing in self.of(project))

    def of(self, project: str) -> list[Landing]:
        return list(self._live[project].values())

    def live(self, ref: Ref) -> Landing | None:
        return self._live[ref.project].get(ref.number)

    def get(self, ref: Ref) -> Landing | None:
        return self.live(ref) or self.store.of_issue(ref)

    def put(self, landing: Landing) -> None:
        before = self.get(landing.ref)
        if landing == before:
            return
        with self.transaction():
            self.store.save(landing)
            self._live[landing.ref.project][landing.ref.number] = landing
            if landing.retired:
                del self._live[landing.ref.project][landing.ref.number]
            if not before or view_of(before) != view_of(landing):
                self._send(landing.ref, StatusChanged())


class LandingHandle:
    """One Landing, for the length of one look at it."""

    def __init__(self, cache: LandingCache, landing: Landing) -> None:
        self.ref = landing.ref
        self._cache = cache
        self._turn = landing.turn

    @property
    def landing(self) -> Landing:
        landing = self._cache.get(self.ref)
        if not landing or landing.turn != self._turn:
            raise Superseded
        return landing

    def update(self, **changes: Any) -> Landing:
        self._cache.put(landing := replace(self.landing, **changes))
        return landing

    def conclude(self, phase: LandingPhase, **changes: Any) -> None:
        self.update(phase=phase, retired=False, trouble=None, **changes)
