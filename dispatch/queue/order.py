"""The one order of the queue, kept sorted as entries come, go and age."""

from collections.abc import Iterable, Iterator
from math import inf
from typing import NamedTuple

from sortedcontainers import SortedList

from dispatch.queue.model import Entry, Lane, Policy, ProjectPolicy
from dispatch.queue.place import Place, Position, natural
from frontier.rules.levels import Level

SortKey = tuple[Lane, int, Position]


class Needs(NamedTuple):
    """All that decides whether an entry can start. If one entry cannot, none with the same Needs can."""

    project: str
    lane: Lane
    credential: str
    flock: str
    pin: str | None
    tags: frozenset[str]
    job: bool
    critical: bool
    preempt: bool
    now: bool
    paced: bool
    plan: str | None
    barred: bool
    """Vetoed, or in a retry delay."""


class Filed(NamedTuple):
    """An entry as it stands from `start` until `end`, when it rises or its retry delay is over."""

    sort_key: SortKey
    entry: Entry
    level: Level
    base: Level
    needs: Needs
    start: float
    end: float
    rises: float

    @property
    def rank(self) -> Lane:
        return self.sort_key[0]

    @property
    def position(self) -> Position:
        return self.sort_key[2]


class Queue:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self._changes = 0
        self._now = -inf
        self._filed: dict[str, Filed] = {}
        self._order: SortedList[Filed] = SortedList()
        self._groups: dict[Needs, SortedList[Filed]] = {}
        self._starts: SortedList[tuple[float, str]] = SortedList()
        self._ends: SortedList[tuple[float, str]] = SortedList()

    def __len__(self) -> int:
        return len(self._filed)

    def __contains__(self, key: object) -> bool:
        return key in self._filed

    def __iter__(self) -> Iterator[Entry]:
        """In no particular order."""
        return iter([filed.entry for filed in self._filed.values()])

    def get(self, key: str) -> Entry | None:
        filed = self._filed.get(key)
        return filed.entry if filed else None

    def put(self, entry: Entry) -> None:
        """Add an entry, or replace the one with its key."""
        self.discard(entry.key)
        filed = self.file(entry, self._now)
        if (group := self._groups.get(filed.needs)) is None:
            group = self._groups[filed.needs] = SortedList()
        else:
            filed = filed._replace(needs=group[0].needs)  # Shared, to save memory.
        group.add(filed)
        self._order.add(filed)
        self._filed[entry.key] = filed
        self._changes += 1
        if filed.start > -inf:
            self._starts.add((filed.start, entry.key))
        if filed.end < inf:
            self._ends.add((filed.end, entry.key))

    def discard(self, key: str) -> None:
        if (filed := self._filed.pop(key, None)) is None:
            return
        self._changes += 1
        self._order.remove(filed)
        self._groups[filed.needs].remove(filed)
        if not self._groups[filed.needs]:
            del self._groups[filed.needs]
        self._starts.discard((filed.start, key))
        self._ends.discard((filed.end, key))

    def version(self, now: float) -> int:
        """Stays the same only while no entry comes, goes or stands otherwise."""
        self._advance(now)
        return self._changes

    def base_level(self, entry: Entry) -> Level:
        """Its level before ageing."""
        return self._base_level(entry, Place.of(entry))

    def sort_key(self, entry: Entry, now: float) -> SortKey:
        return self.file(entry, now).sort_key

    def pos(self, key: str, now: float) -> int:
        """Its POS, from 1."""
        return self.in_order(now).index(self._filed[key]) + 1

    def in_order(self, now: float) -> "SortedList[Filed]":
        self._advance(now)
        return self._order

    def groups(self, now: float) -> "Iterable[SortedList[Filed]]":
        """The entries by their Needs, each group in order."""
        self._advance(now)
        return self._groups.values()

    def filed(self, key: str, now: float) -> Filed | None:
        self._advance(now)
        return self._filed.get(key)

    def age_after(self, entry: Entry) -> float:
        return self.policy.flock_age_after.get(entry.flock, self._project(entry).age_after)

    def file(self, entry: Entry, now: float) -> Filed:
        """How any entry would stand at `now`."""
        place, project = Place.of(entry), self._project(entry)
        base = self._base_level(entry, place)
        limit = Level.HIGH if entry.job or place.rank is not Lane.FLEET else project.age_limit
        ceiling = max(base, min(limit, Level.HIGH))
        level = min(base + place.risen, ceiling)
        rises = [place.aged_from + wait * self.age_after(entry) for wait in range(1, ceiling - level + 1)]
        level = Level(level + sum(at <= now for at in rises))
        changes = [*rises, entry.not_before] if entry.not_before else rises
        rank = Lane.TARGETED if level is Level.CRITICAL else place.rank
        position = place.position_in(rank) or natural(entry, rank, project.priority)
        return Filed(
            (rank, -level, position),
            entry,
            level,
            base,
            _needs(entry, level, now),
            start=max((at for at in changes if at <= now), default=-inf),
            end=min((at for at in changes if at > now), default=inf),
            rises=min((at for at in rises if at > now), default=inf),
        )

    def _project(self, entry: Entry) -> ProjectPolicy:
        return self.policy.projects.get(entry.project, self.policy.default)

    def _base_level(self, entry: Entry, place: Place) -> Level:
        sources = (
            entry.level,
            self.policy.flock_levels.get(entry.flock),
            self.policy.machine_levels.get(entry.machine or ""),
        )
        level = next((level for level in sources if level is not None), self._project(entry).level)
        if entry.floor is None or (place.waived is not None and entry.floor <= place.waived):
            return level
        return max(level, entry.floor)

    def _advance(self, now: float) -> None:
        """File again the entries that stand otherwise at `now`, which may also be earlier than last time."""
        self._now = now
        while self._ends and self._ends[0][0] <= now:
            self.put(self._filed[self._ends[0][1]].entry)
        while self._starts and self._starts[-1][0] > now:
            self.put(self._filed[self._starts[-1][1]].entry)


def _needs(entry: Entry, level: Level, now: float) -> Needs:
    critical = level is Level.CRITICAL
    preempt = entry.preempt and critical
    return Needs(
        entry.project,
        entry.lane,
        entry.credential,
        entry.flock,
        entry.pin,
        entry.tags,
        entry.job,
        critical,
        preempt,
        entry.now,
        paced=entry.paced and not (preempt or entry.now or entry.lane is Lane.INTERACTIVE),
        plan=entry.plan,
        barred=entry.veto is not None or bool(entry.not_before and now < entry.not_before),
    )
