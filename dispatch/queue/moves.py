"""Changing an entry's place or level. Each returns entries to store and put, and changes nothing itself."""

from dataclasses import replace
from typing import NamedTuple

from dispatch.queue.model import Entry, Lane
from dispatch.queue.order import Filed, Queue
from dispatch.queue.place import Place, between, front
from dispatch.refusal import Refusal
from frontier.rules.levels import Level


class MoveResult(NamedTuple):
    entries: list[Entry]
    """Empty if it was there already."""
    pos: int
    level: Level
    rank: Lane


def move(queue: Queue, now: float, key: str, pos: int) -> MoveResult:
    """Put an entry at POS, with the rank and level of the entry that is there."""
    mover, order = _waiting(queue, now, key), queue.in_order(now)
    if not 1 <= pos <= len(order):
        raise Refusal("unknown_position", f"the queue has no position {pos}; give one from 1 to {len(order)}")
    there = order[pos - 1]
    if there is mover and pos > 1:
        return MoveResult([], pos, mover.level, mover.rank)
    index = pos if mover < there else pos - 1
    peers = [
        order[at] if 0 <= at < len(order) and order[at].sort_key[:2] == there.sort_key[:2] else None
        for at in (index - 1, index)
    ]
    ahead, behind = (peer and peer.position for peer in peers)
    entry, place = _at_level(queue, now, mover, there)
    place = place._replace(
        aged_from=_in_step(queue, now, entry, peers[1] or there),
        position=between(key, ahead, behind) if ahead else front(key, behind),
        among=there.rank,
    )
    return MoveResult([replace(entry, place=str(place))], pos, there.level, there.rank)


def pos_before(queue: Queue, now: float, key: str, other: str) -> int:
    """The POS that puts an entry just ahead of another."""
    mover, target = _waiting(queue, now, key), _waiting(queue, now, other)
    return queue.pos(other, now) - (mover < target)


def relevel(queue: Queue, now: float, key: str, level: Level) -> Entry:
    """Give an entry a level of its own, from which it ages afresh. It keeps its place among its peers."""
    entry = _waiting(queue, now, key).entry
    entry, place = _levelled(entry, Place.of(entry), level)
    return replace(entry, place=str(place._replace(aged_from=now)))


def first_among_low(queue: Queue, now: float, entry: Entry) -> Entry:
    """Place a preempted entry."""
    place, order = Place.of(entry), queue.in_order(now)
    low = queue.file(entry, now)._replace(sort_key=(place.rank, -Level.LOW, ()))
    index = order.bisect_left(low)
    position = front(entry.key, order[index].position if index < len(order) else None)
    return replace(entry, place=str(place._replace(aged_from=now, risen=0, position=position)))


def _waiting(queue: Queue, now: float, key: str) -> Filed:
    if (filed := queue.filed(key, now)) is None:
        raise Refusal("not_queued", f"{key} is not waiting in the queue; `hostler queue` lists what is")
    return filed


def _at_level(queue: Queue, now: float, mover: Filed, there: Filed) -> tuple[Entry, Place]:
    """The mover with the rank and level of `there`. Its own level changes only if it must."""
    entry = mover.entry
    place = Place.of(entry)._replace(aged_from=now, risen=mover.level - mover.base)
    if there.level is not Level.CRITICAL:
        # Critical ranks as targeted by itself, and only for as long as it is critical.
        place = place._replace(rank=there.rank)
    if queue.file(replace(entry, place=str(place)), now).level is there.level:
        return entry, place
    return _levelled(entry, place, there.level)


def _levelled(entry: Entry, place: Place, level: Level) -> tuple[Entry, Place]:
    waived = entry.floor if entry.floor is not None and level < entry.floor else None
    return replace(entry, level=level), place._replace(risen=0, waived=waived)


def _in_step(queue: Queue, now: float, entry: Entry, neighbour: Filed) -> float:
    """When to age from so as to rise with its neighbour, which would otherwise overtake it."""
    wait = queue.age_after(entry)
    start = neighbour.rises - wait
    return start if start < now < start + wait else now
