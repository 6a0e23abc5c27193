"""The queue's rules read off the manual, one entry at a time, with no index and no cache."""

from math import inf

from dispatch.queue.model import Lane, OccupiedSlot, Slot
from frontier.rules.levels import Level


def level_of(entry, policy, now):
    project = policy.projects[entry.project]
    given = [entry.level, policy.flock_levels.get(entry.flock), policy.machine_levels.get(entry.machine)]
    level = max(next(one for one in [*given, project.level] if one is not None), entry.floor or 0)
    limit = project.age_limit if entry.lane is Lane.FLEET and not entry.job else Level.HIGH
    waits = (now - entry.since) / policy.flock_age_after.get(entry.flock, project.age_after)
    while waits >= 1 and level < limit:
        level, waits = level + 1, waits - 1
    return Level(level)


def in_order(entries, policy, now):
    def key(entry):
        level = level_of(entry, policy, now)
        lane = Lane.TARGETED if level is Level.CRITICAL else entry.lane
        fleet = policy.projects[entry.project].priority, not entry.continuing, not entry.next, entry.created
        return lane, -level, fleet if lane is Lane.FLEET else entry.since, entry.number

    return sorted(entries, key=key)


def is_vetoed(entry, critical, room, runs, now):
    project = room.projects[entry.project]
    issues = {run.key for run in runs if run.project == entry.project and run.lane is not Lane.INTERACTIVE}
    exempt = not entry.paced or entry.now or (entry.preempt and critical) or entry.lane is Lane.INTERACTIVE
    return (
        entry.veto
        or now < entry.not_before
        or any(run.key == entry.key for run in runs)
        or room.hold
        or project.hold
        or (entry.lane is Lane.FLEET and (room.fleet_hold or project.fleet_hold or not project.active))
        or (not exempt and len((issues | set(project.outstanding)) - {entry.key}) >= (project.pacing or inf))
    )


def credential_on(machine, name, room, runs):
    for _ in room.credentials:
        credential = room.credentials[name]
        held = machine.credentials is None or name in machine.credentials
        if not credential.parked:
            return name if held else None
        if credential.probing and held and all(run.credential != name for run in runs):
            return name
        name = credential.fallback
    return None


def may_use(entry, name, room):
    machine = room.machines[name]
    return (
        machine.connected
        and not machine.hold
        and not (machine.sandbox_hold and room.projects[entry.project].sandboxed)
        and entry.tags <= machine.tags
        and (entry.thread_machine if entry.pinned_by_preemption and entry.thread_machine else entry.machine)
        in (None, name)
        and name in room.flocks.get(entry.flock, room.machines)
    )


def free_slots(entry, critical, name, room, slots, flocks):
    """`slots` and `flocks` are the Runs that hold a slot, and those that count for their flock."""
    if entry.now:
        return {Slot.NOW}
    number = room.flocks.get(entry.flock, {}).get(name, inf)
    if sum(run.machine == name and run.flock == entry.flock for run in flocks) >= number:
        return set()
    machine = room.machines[name]
    here = [run.slot for run in slots if run.machine == name and run.slot is not Slot.RESERVE]
    jobs, bursts = min(here.count(Slot.JOB), machine.job_slots), min(here.count(Slot.BURST), machine.burst)
    spare = len(here) < machine.max_agents + machine.job_slots + machine.burst
    free = {
        Slot.JOB: spare and entry.job and jobs < machine.job_slots,
        Slot.BURST: spare and critical and bursts < machine.burst,
        Slot.GENERAL: spare and len(here) - jobs - bursts < machine.max_agents,
        Slot.RESERVE: entry.lane is Lane.INTERACTIVE
        and sum(run.slot is Slot.RESERVE for run in slots) < room.reserve,
    }
    return {slot for slot, is_free in free.items() if is_free}


class Pass:
    """Follows a pass, and says at each entry what the rules allow."""

    def __init__(self, room, now):
        self.room, self.now = room, now
        self.runs, self.slots, self.flocks, self.pausable = (list(room.live) for _ in range(4))

    def seats(self, entry, level, without=None):
        critical = level is Level.CRITICAL
        if is_vetoed(entry, critical, self.room, self.runs, self.now):
            return set()
        slots, flocks = ([run for run in runs if run != without] for runs in (self.slots, self.flocks))
        return {
            (name, slot, credential)
            for name, machine in self.room.machines.items()
            if may_use(entry, name, self.room) and (not without or without.machine == name)
            if (credential := credential_on(machine, entry.credential, self.room, self.runs))
            for slot in free_slots(entry, critical, name, self.room, slots, flocks)
        }

    def victims(self, entry, level):
        return [
            run
            for run in self.pausable
            if entry.preempt and level is Level.CRITICAL
            if run.level is Level.LOW and run.resumable and run.lane is not Lane.INTERACTIVE
            if self.seats(entry, level, without=run)
        ]

    def start(self, start, victim=None):
        entry = start.entry
        given = start.machine, entry.flock, entry.lane, start.level, start.slot, start.credential
        for runs in (self.runs, self.slots, self.flocks):
            runs.append(OccupiedSlot(entry.key, entry.project, *given, self.now, resumable=False))
        if victim:
            self.pausable.remove(victim)
            if victim.slot is start.slot:
                self.slots.remove(victim)
            if victim.flock == entry.flock:
                self.flocks.remove(victim)
