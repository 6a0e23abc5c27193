"""Where an entry stands among its peers, and how a move is remembered."""

import json
from typing import Any, NamedTuple, Self

from dispatch.queue.model import Entry, Lane
from frontier.rules.levels import Level

Position = tuple[Any, ...]
"""Orders the entries of one rank and level.

An entry that nobody moved has its natural position, ending in its key and a 0. A moved one takes its
neighbour's, with that 0 replaced by -1 or 1, its own key and a new 0. So there is always room between two
entries, a move rewrites no other entry, and the place holds when the neighbour has gone.
"""

_FRONT, _NATURAL = 0, 1
_ABOVE_ANY_NUMBER = 2**31


def natural(entry: Entry, rank: Lane, priority: int) -> Position:
    if rank is not Lane.FLEET:
        return (_NATURAL, 0, 0, entry.since, entry.number, entry.key, 0)
    stage = 2 * (not entry.continuing) + (not entry.next)
    # Positions are stored and compared, so the chain shares the number's place and adds none.
    among_siblings = entry.number - entry.chain * _ABOVE_ANY_NUMBER
    return (_NATURAL, priority, stage, entry.created, among_siblings, entry.key, 0)


def front(key: str, first: Position | None) -> Position:
    """Ahead of `first`, and of whatever arrives later."""
    return (_FRONT, first[1] - 1 if first and first[0] == _FRONT else 0, 0, 0, 0, key, 0)


def between(key: str, ahead: Position, behind: Position | None) -> Position:
    if behind is not None and (before := (*behind[:-1], -1, key, 0)) > ahead:
        return before
    return (*ahead[:-1], 1, key, 0)


class Place(NamedTuple):
    """What `Entry.place` holds."""

    lane: Lane
    """The entry's lane at the time. A request in another lane starts afresh."""
    rank: Lane
    aged_from: float
    """Stands in for `Entry.since` in ageing, or an entry that was moved down would rise again at once."""
    risen: int = 0
    """The levels that it had risen by then."""
    waived: Level | None = None
    """The floor that a person put it below."""
    position: Position | None = None
    among: Lane | None = None
    """The rank whose order `position` is written in."""

    def position_in(self, rank: Lane) -> Position | None:
        holds = self.position and (rank is self.among or self.position[0] == _FRONT)
        return self.position if holds else None

    def __str__(self) -> str:
        return json.dumps(self._asdict(), separators=(",", ":"))

    @classmethod
    def of(cls, entry: Entry) -> Self:
        stored = json.loads(entry.place) if entry.place else None
        if stored is None or stored["lane"] != entry.lane:
            return cls(entry.lane, entry.lane, entry.since)
        return cls(
            entry.lane,
            Lane(stored["rank"]),
            stored["aged_from"],
            stored["risen"],
            None if stored["waived"] is None else Level(stored["waived"]),
            stored["position"] and tuple(stored["position"]),
            None if stored["among"] is None else Lane(stored["among"]),
        )
