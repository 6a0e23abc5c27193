"""The one decision: what starts, what it pauses, and why the rest waits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from dispatch.queue.model import Entry, Lane, Preempt, ProjectRoom, Room, Start, Wait
from dispatch.queue.order import Filed, Needs, Queue
from dispatch.queue.slots import Seat, Slots
from frontier.rules.issue_status import EndedBy, Private, Why
from frontier.rules.levels import Level
from frontier.wording import first_few

Decision = Start | Preempt | Wait

_ANY_PROJECT = ProjectRoom()
_RUNNING = Why("running", "its last Run has not ended yet")
_MOST_NAMED = 10


class Row(NamedTuple):
    """A line of `hostler queue`."""

    pos: int
    entry: Entry
    rank: Lane
    """The lane that it is ordered in, which a move or the critical level can make another than its own."""
    level: Level
    was: Level | None
    """Its level before ageing, if it has risen."""
    why: Why


def plan(queue: Queue, room: Room, now: float, *, explain: bool = True) -> Iterator[Decision]:
    """Play one pass through, in queue order. The queue may be changed while the result is read.

    Without `explain` there are no Waits, and the cost does not grow with the entries that cannot start.
    """
    played = _Pass(room)
    return iter(list(_every_entry(queue, played, now) if explain else _starts_only(queue, played, now)))


def rows(queue: Queue, room: Room, now: float) -> list[Row]:
    decided = zip(queue.in_order(now), plan(queue, room, now), strict=True)
    return [_row(pos, filed, why(decision)) for pos, (filed, decision) in enumerate(decided, 1)]


def row(queue: Queue, room: Room, now: float, key: str) -> Row | None:
    """One of `rows()`, at the cost of a pass: of the entries ahead, only those that start affect it."""
    if (filed := queue.filed(key, now)) is None:
        return None
    played = _Pass(room)
    list(_starts_only(queue, played, now, ahead_of=filed))
    outcome = played.decide(filed)
    return _row(queue.pos(key, now), filed, outcome if isinstance(outcome, Why) else why(outcome))


def _row(pos: int, filed: Filed, reason: Why) -> Row:
    was = filed.base if filed.base < filed.level else None
    return Row(pos, filed.entry, filed.rank, filed.level, was, reason)


def why(decision: Decision) -> Why:
    """What WHY NOT YET shows."""
    if isinstance(decision, Wait):
        return decision.why
    if isinstance(decision, Preempt):
        start, victim = decision
        words = f"next pass: pauses {{}} on {start.machine}"
        if victim.project == start.entry.project:
            return Why("preempts", words.format(victim.key))
        private = Private(words.format(victim.key), (victim.project,))
        return Why("preempts", words.format("a low Run"), private=private)
    return Why("next_pass", f"next pass: {decision.machine} has room")


def where(entry: Entry) -> str:
    """What WHERE shows."""
    return f"machine {entry.pin}" if entry.pin else f"flock {entry.flock}"


def paced_projects(queue: Queue, room: Room, now: float) -> dict[str, tuple[int, ...]]:
    """The Projects with eligible work that only Outstanding Pull Requests hold, and those pull requests.

    Suspend and full Machines make no difference, since these are shown in every state of the fleet.
    """
    played = _Pass(room)
    paced = {}
    for group in queue.groups(now):
        needs = group[0].needs
        project = played.project(needs)
        pulls = tuple(sorted(number for number in project.outstanding.values() if number is not None))
        if (
            pulls
            and not (needs.barred or played.project_hold(needs) or played.slots.parked(needs.credential))
            and any(played.is_held_by_pulls(one) for one in group.islice(0, len(project.outstanding) + 1))
        ):
            paced[needs.project] = pulls
    return dict(sorted(paced.items()))


def paced_excess(room: Room, project: str) -> int:
    """How many of the Project's Outstanding Pull Requests and live Runs must end before another can start."""
    pacing = room.projects[project].pacing
    return max(len(_Pass(room).counted(project)) - pacing + 1, 0) if pacing else 0


def waits_by_group(queue: Queue, room: Room, now: float) -> Iterator[tuple[Why, Sequence[Filed]]]:
    """Why each group of entries with the same Needs waits, were nothing else to start.

    The cost does not grow with the entries. Those with a veto or a retry delay of their own are left out.
    """
    played = _Pass(room)
    for group in queue.groups(now):
        if not group[0].needs.barred and isinstance(why := played.seat(group[-1]), Why):
            yield why, group


class _Pass:
    def __init__(self, room: Room) -> None:
        self._room = room
        self.slots = Slots(room)
        self.running = {run.key for run in room.live}
        self._runs: dict[str, set[str]] = defaultdict(set)
        for run in room.live:
            if run.lane is not Lane.INTERACTIVE:
                plan_of = room.projects.get(run.project, _ANY_PROJECT).plan_of
                self._runs[run.project].add(plan_of.get(run.key, run.key))
        self.outstanding = {key for project in room.projects.values() for key in project.outstanding}

    def project(self, needs: Needs) -> ProjectRoom:
        return self._room.projects.get(needs.project, _ANY_PROJECT)

    def counted(self, project: str) -> set[str]:
        """The Issues that count toward the Project's Pacing."""
        return self._room.projects.get(project, _ANY_PROJECT).outstanding.keys() | self._runs[project]

    def seat(self, filed: Filed) -> Seat | Why:
        needs, thread_machine = filed.needs, filed.entry.thread_machine
        sandboxed = self.project(needs).sandboxed
        return self._veto(filed) or self.slots.find(needs, thread_machine, sandboxed=sandboxed)

    def decide(self, filed: Filed) -> Start | Preempt | Why:
        """An entry that fits takes its slot."""
        entry, seat = filed.entry, self.seat(filed)
        if isinstance(seat, Why):
            return seat
        self.slots.take(seat, entry.flock)
        if entry.lane is not Lane.INTERACTIVE:
            self._runs[entry.project].add(entry.plan or entry.key)
        start = Start(entry, filed.level, seat.machine, seat.slot, seat.credential)
        return Preempt(start, seat.victim) if seat.victim else start

    def project_hold(self, needs: Needs) -> Why | None:
        project = self.project(needs)
        if project.hold or needs.lane is not Lane.FLEET:
            return project.hold
        return (
            project.fleet_hold
            if project.active
            else Why("inactive", f"{needs.project} is inactive", EndedBy.OPERATOR)
        )

    def is_held_by_pulls(self, filed: Filed) -> bool:
        limit = self.project(filed.needs).pacing
        return limit is not None and len(self._runs[filed.needs.project]) < limit and bool(self._paced(filed))

    def _veto(self, filed: Filed) -> Why | None:
        entry, needs = filed.entry, filed.needs
        if needs.barred:
            return _bar(entry)
        if entry.key in self.running:
            return _RUNNING
        return (
            self._room.hold
            or self.project_hold(needs)
            or (self._room.fleet_hold if needs.lane is Lane.FLEET else None)
            or self._paced(filed)
            or self.slots.parked(needs.credential)
        )

    def _paced(self, filed: Filed) -> Why | None:
        name, project = filed.needs.project, self.project(filed.needs)
        if not filed.needs.paced or project.pacing is None:
            return None
        if (plan := filed.needs.plan) and (plan in self._runs[name] or plan in project.plan_of.values()):
            return None
        others = self.counted(name) - {filed.entry.key}
        if len(others) < project.pacing:
            return None
        # An Issue with no pull request yet goes by its own number.
        numbers = [str(project.outstanding.get(key) or key.rpartition("#")[2]) for key in others]
        named = [f"#{number}" for number in sorted(numbers, key=lambda number: (len(number), number))]
        return Why("paced", f"paced by {name}{first_few(named, _MOST_NAMED)}")


def _bar(entry: Entry) -> Why:
    if entry.veto:
        return entry.veto
    end = datetime.fromtimestamp(entry.not_before, UTC).time().isoformat("seconds")
    return Why("retry_delay", f"retry delay until {end} UTC")


def _every_entry(queue: Queue, played: _Pass, now: float) -> Iterator[Decision]:
    special = played.running | played.outstanding
    reasons: dict[Needs, Why] = {}
    for filed in queue.in_order(now):
        typical = not filed.needs.barred and filed.entry.key not in special
        outcome = (reasons.get(filed.needs) if typical else None) or played.decide(filed)
        if not isinstance(outcome, Why):
            reasons.clear()
            yield outcome
            continue
        if typical:
            reasons[filed.needs] = outcome
        yield Wait(filed.entry, filed.level, outcome)


def _starts_only(
    queue: Queue, played: _Pass, now: float, ahead_of: Filed | None = None
) -> Iterator[Decision]:
    """Merge the groups, and drop each at its first entry that cannot start: room only shrinks."""
    # An entry whose own Issue is running or outstanding does not speak for its group.
    special = played.running | played.outstanding
    streams: list[Iterator[Filed]] = [
        (filed for filed in group if filed.entry.key not in special) for group in queue.groups(now)
    ]
    streams += [iter([own]) for key in special if key in queue and (own := queue.filed(key, now))]
    heads = [(head, stream) for stream in streams if (head := next(stream, None))]
    heapify(heads)
    while heads and (ahead_of is None or heads[0][0] < ahead_of):
        filed, stream = heappop(heads)
        outcome = played.decide(filed)
        if not isinstance(outcome, Why):
            yield outcome
            if following := next(stream, None):
                heappush(heads, (following, stream))
