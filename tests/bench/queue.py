"""What it costs to choose the next entry, and to explain every wait."""

from dataclasses import replace
from statistics import median
from time import process_time

from dispatch.queue.model import Lane, MachineRoom, ProjectRoom
from dispatch.queue.plan import plan, rows
from frontier.rules.levels import Level
from tests.bench.figures import Figure
from tests.unit.queue.fleets import HELD, entry, live, queue_of, room

PROJECTS = [f"acme/project-{number}" for number in range(100)]
NOW = 3600
LOCAL = {"local": MachineRoom(2), "gpu-1": MachineRoom(1)}
FREE = room(machines=LOCAL, projects={}, live=[live(0, machine="gpu-1")])
PACED = {name: ProjectRoom(outstanding={f"{name}#{n}": n for n in (-1, -2, -3)}) for name in PROJECTS}
CASES = {
    "all can start": ({}, FREE),
    "nothing has room": ({}, replace(FREE, machines={"local": MachineRoom(0)})),
    "nearly all paced": ({}, replace(FREE, projects=PACED)),
    "nearly all vetoed": ({"veto": HELD}, FREE),
    "nearly all pinned to a full Machine": ({"machine": "gpu-1"}, FREE),
}


def filled(size, given):
    levels = [None, None, None, None, Level.LOW, Level.HIGH, None]
    entries = [
        entry(number, PROJECTS[number % 100], level=levels[number % 7], since=number % NOW, **given)
        for number in range(1, size)
    ]
    return queue_of(*entries, entry(size, "acme/last", Lane.FLEET, level=Level.LOW, since=NOW))


def milliseconds(work, *args):
    """The median, so without the first call, which files the entries that have aged."""
    samples = []
    for _ in range(21):
        start = process_time()
        work(*args)
        samples.append((process_time() - start) * 1000)
    return median(samples)


def choose(queue, fleet):
    return list(plan(queue, fleet, NOW, explain=False))


async def measure() -> list[Figure]:
    small, large, explained = {}, {}, {}
    for name, (given, fleet) in CASES.items():
        queue = filled(10_000, given)
        small[name] = milliseconds(choose, queue, fleet)
        explained[name] = milliseconds(rows, queue, fleet, NOW)
        large[name] = milliseconds(choose, filled(100_000, given), fleet)
    growth = {name: large[name] / small[name] for name in CASES}
    return [
        worst("Choosing the next entry of 100,000", large, "ms", 10),
        worst("The same, against 10,000", growth, "times", 2),
        worst("WHY NOT YET for 10,000 entries", explained, "ms", 100),
    ]


def worst(what, values, unit, target):
    name = max(values, key=values.get)
    return Figure(what, values[name], unit, target, f"the worst of {len(values)} cases: {name}")
