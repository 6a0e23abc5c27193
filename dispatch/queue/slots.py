"""Which Machine and slot an entry gets, as a pass uses the room up."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from math import inf
from typing import NamedTuple

from dispatch.queue.model import Lane, OccupiedSlot, Room, Slot
from dispatch.queue.order import Needs
from frontier.rules.issue_status import EndedBy, Why
from frontier.rules.levels import Level


class Seat(NamedTuple):
    machine: str
    slot: Slot
    credential: str
    victim: OccupiedSlot | None = None


class Slots:
    """Room only shrinks in a pass: what a preempted Run gives up goes to its preemptor alone."""

    def __init__(self, room: Room) -> None:
        self._room = room
        self._used: dict[str, Counter[Slot]] = defaultdict(Counter)
        self._flocks: Counter[tuple[str, str]] = Counter()
        self._busy_credentials: set[str] = set()
        self._reserve = room.reserve
        for run in room.live:
            self._count(run.machine, run.flock, run.slot, run.credential)
        self._victims = sorted(filter(_may_be_paused, room.live), key=lambda run: (-run.started, run.key))

    def take(self, seat: Seat, flock: str) -> None:
        if victim := seat.victim:
            self._victims.remove(victim)
            self._used[victim.machine][victim.slot] -= victim.slot is seat.slot
            self._flocks[victim.flock, victim.machine] -= victim.flock == flock
        self._count(seat.machine, flock, seat.slot, seat.credential)

    def find(self, needs: Needs, thread_machine: str | None, *, sandboxed: bool) -> Seat | Why:
        usable = self._usable(needs, sandboxed)
        if isinstance(usable, Why):
            return usable
        seats = [
            Seat(machine, slot, credential)
            for machine, credential in usable.items()
            if (slot := self._slot(needs, machine))
        ]
        if seats:
            return min(seats, key=lambda seat: self._preference(seat, thread_machine))
        if needs.preempt and (seats := list(self._by_preemption(needs, usable))):
            return min(seats, key=lambda seat: seat.machine != thread_machine)
        return self._full(needs)

    def parked(self, credential: str) -> Why | None:
        """Why neither a Credential nor any of its fallbacks can serve."""
        if any(self._serving(credential)):
            return None
        known = self._room.credentials.get(credential)
        if known and known.parked:
            return known.parked._replace(code="credential")
        return Why("credential", f"credential {credential} is not in the config", EndedBy.OPERATOR)

    def _count(self, machine: str, flock: str, slot: Slot, credential: str) -> None:
        self._used[machine][slot] += 1
        self._flocks[flock, machine] += 1
        self._busy_credentials.add(credential)
        self._reserve -= slot is Slot.RESERVE

    def _serving(self, name: str | None) -> Iterator[str]:
        """Along the fallbacks: those that a Run may probe, then the first that is not parked."""
        seen = set()
        while name and name not in seen and (credential := self._room.credentials.get(name)):
            seen.add(name)
            if not (credential.parked or credential.probing):
                yield name
                return
            if credential.probing and name not in self._busy_credentials:
                yield name
            name = credential.fallback

    def _members(self, flock: str) -> Mapping[str, float]:
        if flock in self._room.flocks:
            return self._room.flocks[flock]
        return dict.fromkeys(self._room.machines, inf) if flock == "default" else {}

    def _candidates(self, needs: Needs) -> list[str] | Why:
        """The Machines that the config lets it use."""
        machines, members = self._room.machines, self._members(needs.flock)
        if needs.pin and needs.pin not in machines:
            return Why("no_machine", f"machine {needs.pin} is not in the config", EndedBy.OPERATOR)
        if not members:
            return Why("no_machine", f"flock {needs.flock} is not in the config", EndedBy.OPERATOR)
        if needs.pin and needs.pin not in members:
            return Why("no_machine", f"machine {needs.pin} is not in flock {needs.flock}", EndedBy.OPERATOR)
        names = [needs.pin] if needs.pin else [name for name in members if name in machines]
        if tagged := [name for name in names if needs.tags <= machines[name].tags]:
            return tagged
        if needs.pin:
            return Why(
                "no_tags",
                f"machine {needs.pin} lacks {_tags(needs.tags - machines[needs.pin].tags)}",
                EndedBy.OPERATOR,
            )
        if not names:
            return Why("no_machine", f"no machine of flock {needs.flock} is in the config", EndedBy.OPERATOR)
        return Why("no_tags", f"no machine in flock {needs.flock} has {_tags(needs.tags)}", EndedBy.OPERATOR)

    def _usable(self, needs: Needs, sandboxed: bool) -> dict[str, str] | Why:
        """The Machines that it could use if they had room, each with the Credential that it would take."""
        names = self._candidates(needs)
        if isinstance(names, Why):
            return names
        machines = {name: self._room.machines[name] for name in names if self._room.machines[name].connected}
        if not machines:
            subject = f"machine {names[0]} is" if len(names) == 1 else f"machines {', '.join(names)} are"
            cause = self._room.machines[names[0]].hold
            outage = f": {cause.text}" if cause and cause.code == "engine_unreachable" else ""
            return Why("not_connected", f"{subject} not connected{outage}", EndedBy.OPERATOR)
        serving = list(self._serving(needs.credential))
        usable, reasons = {}, []
        for name, machine in machines.items():
            held = [one for one in serving if machine.credentials is None or one in machine.credentials]
            if hold := machine.hold or (machine.sandbox_hold if sandboxed else None):
                reasons.append(hold)
            elif held:
                usable[name] = held[0]
            else:
                reasons.append(
                    Why(
                        "credential",
                        f"machine {name} has no key for credential {serving[-1]}",
                        EndedBy.OPERATOR,
                    )
                )
        return usable or reasons[0]

    def _general(self, name: str, used: Counter[Slot]) -> int:
        """General slots in use. `--now` counts, and so does a Run whose own kind of slot was taken away."""
        machine = self._room.machines[name]
        spilled = max(0, used[Slot.JOB] - machine.job_slots) + max(0, used[Slot.BURST] - machine.burst)
        return used[Slot.GENERAL] + used[Slot.NOW] + spilled

    def _flock_is_full(self, flock: str, name: str, without: OccupiedSlot | None = None) -> bool:
        gone = without is not None and without.flock == flock
        return (
            flock in self._room.flocks and self._flocks[flock, name] - gone >= self._room.flocks[flock][name]
        )

    def _slot(self, needs: Needs, name: str, without: OccupiedSlot | None = None) -> Slot | None:
        if needs.now:
            return Slot.NOW
        if self._flock_is_full(needs.flock, name, without):
            return None
        machine, used = self._room.machines[name], self._used[name]
        if without:
            used = used - Counter([without.slot])
        # A Machine that `--now` has pushed past all its slots takes no more.
        if used.total() - used[Slot.RESERVE] < machine.max_agents + machine.job_slots + machine.burst:
            if needs.job and used[Slot.JOB] < machine.job_slots:
                return Slot.JOB
            if needs.critical and used[Slot.BURST] < machine.burst:
                return Slot.BURST
            if self._general(name, used) < machine.max_agents:
                return Slot.GENERAL
        return Slot.RESERVE if needs.lane is Lane.INTERACTIVE and self._reserve > 0 else None

    def _preference(self, seat: Seat, thread_machine: str | None) -> tuple[bool, bool, int, str]:
        name = seat.machine
        free = self._room.machines[name].max_agents - self._general(name, self._used[name])
        return seat.slot is Slot.RESERVE, name != thread_machine, -free, name

    def _by_preemption(self, needs: Needs, usable: Mapping[str, str]) -> Iterator[Seat]:
        for run in self._victims:
            if run.machine in usable and (slot := self._slot(needs, run.machine, without=run)):
                yield Seat(run.machine, slot, usable[run.machine], run)

    def _full(self, needs: Needs) -> Why:
        if not needs.pin or self._flock_is_full(needs.flock, needs.pin):
            return Why("full", f"flock {needs.flock} is full")
        used, limit = (
            self._general(needs.pin, self._used[needs.pin]),
            self._room.machines[needs.pin].max_agents,
        )
        return Why("full", f"machine {needs.pin} is full ({used}/{limit})")


def _may_be_paused(run: OccupiedSlot) -> bool:
    return run.level is Level.LOW and run.resumable and run.lane is not Lane.INTERACTIVE


def _tags(tags: frozenset[str]) -> str:
    return f"{'tag' if len(tags) == 1 else 'tags'} {', '.join(sorted(tags))}"
