"""Entries, Runs and rooms for the queue's tests, made by hand or at random."""

from math import inf

from dispatch.queue.model import (
    CredentialRoom,
    Entry,
    Lane,
    MachineRoom,
    OccupiedSlot,
    Policy,
    ProjectPolicy,
    ProjectRoom,
    Room,
    Slot,
)
from dispatch.queue.order import Queue
from frontier.rules.issue_status import Why
from frontier.rules.levels import Level

HELD = Why("held", "held for the test")
PROJECTS = ["acme/app", "acme/lib", "acme/web"]
MACHINES = ["local", "gpu-1", "gpu-2"]
CREDENTIALS = ["main", "spare", "last"]


def entry(number, project="acme/app", lane=Lane.FLEET, **more):
    given = {"source": "frontier", "since": 0, "credential": "main", "created": number} | more
    return Entry(f"{project}#{number}", project, lane, number=number, **given)


def live(number, project="acme/app", **more):
    given = {"machine": "local", "flock": "default", "lane": Lane.FLEET, "level": Level.NORMAL}
    given |= {"slot": Slot.GENERAL, "credential": "main", "started": number, "resumable": True}
    return OccupiedSlot(f"{project}#{number}", project, **given | more)


def room(slots=1, **more):
    given = {"machines": {"local": MachineRoom(slots)}, "credentials": {"main": CredentialRoom()}}
    return Room(**given | {"projects": dict.fromkeys(PROJECTS, ProjectRoom(pacing=None))} | more)


def queue_of(*entries, **policy):
    queue = Queue(Policy(**policy))
    for one in entries:
        queue.put(one)
    return queue


def order(queue, now=0):
    return [filed.entry.number for filed in queue.in_order(now)]


def sometimes(dice, value, chance=0.12, otherwise=None):
    return value if dice.random() < chance else otherwise


def random_policy(dice):
    return {
        "projects": {
            name: ProjectPolicy(
                dice.choice([10, 100]),
                sometimes(dice, Level.LOW, otherwise=Level.NORMAL),
                dice.choice([600, 1800, inf]),
                Level(dice.randrange(3)),
            )
            for name in PROJECTS
        },
        "flock_levels": sometimes(dice, {"nightly": Level.LOW}, 0.5, {}),
        "flock_age_after": sometimes(dice, {"nightly": 900}, 0.5, {}),
        "machine_levels": sometimes(dice, {"gpu-1": Level.HIGH}, 0.5, {}),
    }


def random_entry(dice, number):
    pin = sometimes(dice, dice.choice(MACHINES), 0.25)
    return entry(
        number,
        dice.choice(PROJECTS),
        dice.choice([*Lane, Lane.FLEET, Lane.FLEET]),
        since=dice.randrange(0, 3000, 100),
        created=dice.randrange(5),
        credential=sometimes(dice, "spare", otherwise="main"),
        level=sometimes(dice, dice.choice(list(Level)), 0.6),
        floor=sometimes(dice, Level.HIGH),
        flock=sometimes(dice, "nightly", 0.25, "default"),
        machine=pin,
        thread_machine=sometimes(dice, dice.choice(MACHINES), 0.25),
        tags=frozenset(sometimes(dice, ["gpu"], otherwise=[])),
        now=bool(pin) and dice.random() < 0.15,
        veto=sometimes(dice, HELD),
        not_before=sometimes(dice, dice.randrange(4000), otherwise=0),
        paced=dice.random() < 0.8,
        preempt=dice.random() < 0.6,
        **{flag: dice.random() < 0.2 for flag in ("job", "continuing", "next", "pinned_by_preemption")},
    )


def random_room(dice):
    machines = {
        name: MachineRoom(
            dice.randrange(4),
            dice.randrange(2),
            dice.randrange(2),
            frozenset(sometimes(dice, ["gpu"], 0.5, [])),
            connected=dice.random() < 0.9,
            credentials=sometimes(dice, frozenset(dice.sample(CREDENTIALS, 2)), 0.3),
            hold=sometimes(dice, HELD, 0.05),
            sandbox_hold=sometimes(dice, HELD, 0.05),
        )
        for name in MACHINES[: dice.randint(1, 3)]
    }
    credentials = {}
    for name in CREDENTIALS:
        parked = sometimes(dice, HELD, 0.3)
        credentials[name] = CredentialRoom(
            dice.choice(CREDENTIALS), parked, bool(parked) and dice.random() < 0.5
        )
    projects = {
        name: ProjectRoom(
            active=dice.random() < 0.9,
            pacing=dice.choice([None, 1, 3, 5]),
            outstanding={
                f"{name}#{number}": 200 + number for number in dice.sample(range(30), dice.randrange(4))
            },
            sandboxed=dice.random() < 0.5,
            hold=sometimes(dice, HELD, 0.05),
            fleet_hold=sometimes(dice, HELD, 0.05),
        )
        for name in PROJECTS
    }
    runs = [
        live(
            number,
            dice.choice(PROJECTS),
            machine=dice.choice(list(machines)),
            flock=dice.choice(["default", "nightly"]),
            lane=dice.choice(list(Lane)),
            level=dice.choice([*Level, Level.LOW, Level.LOW]),
            slot=sometimes(dice, dice.choice(list(Slot)), 0.3, Slot.GENERAL),
            credential=dice.choice(CREDENTIALS),
            resumable=dice.random() < 0.8,
        )
        for number in dice.sample(range(25, 60), dice.randrange(8))
    ]
    flocks = {"nightly": {name: dice.randrange(3) for name in dice.sample(MACHINES, 2)}}
    holds = {"hold": sometimes(dice, HELD, 0.02), "fleet_hold": sometimes(dice, HELD, 0.1)}
    return Room(machines, credentials, projects, flocks, runs, dice.randrange(3), **holds)
