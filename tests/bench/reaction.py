"""How soon an agent starts, against a real `hostler serve` process.

Hostler's own time runs from the act on GitHub to the agent's first request to the model, less the time in
which the stand-in was answering a call. Round trips are counted in a second round, with a delay on every
call, so that calls sent together overlap as they would over a network.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tests.bench.figures import Figure, percentile
from tests.model import Hold, Say
from tests.world import READY, open_world

SAMPLES = 20
DELAYED_SAMPLES = 3
LATENCY_MS = 100
QUIET = 1.2  # seconds; longer than the gap between Hostler's paced writes


class Sample(NamedTuple):
    own_ms: float
    round_trips: int


async def quiet(world):
    """Until the writes that follow the last sample are over."""
    await world.github.delivered()
    await world.until(lambda: time.monotonic() - world.github.calls[-1].started > QUIET)


def waited_for_github(calls, start, end):
    waited, covered = 0, start
    for call in sorted(calls, key=lambda call: call.started):
        until = min(call.ended or end, end)
        waited += max(until - max(call.started, covered), 0)
        covered = max(covered, until)
    return waited


async def timed(world, issue, act):
    await quiet(world)
    first_call = len(world.github.calls)
    await act()
    start = time.monotonic()
    await world.model.until(lambda: world.model.prompts_for(issue))
    end = time.monotonic()
    # The start waits for no write, so time spent on one is not taken off, nor is it a round trip.
    reads = [call for call in world.github.calls[first_call:] if call.started < end and not call.write]
    return Sample((end - start - waited_for_github(reads, start, end)) * 1000, in_series(reads, end))


def in_series(calls, end):
    trips, free = 0, 0
    for call in sorted((call for call in calls if call.ended and call.ended <= end), key=lambda c: c.ended):
        if call.started >= free:
            trips, free = trips + 1, call.ended
    return trips


async def labelled(world):
    issue = await world.open_issue()
    return await timed(world, issue, lambda: issue.label(READY))


async def unblocked(world):
    blocker = await world.open_issue()
    branch = f"change-{blocker.number}"
    await world.repo.commit({f"{branch}.txt": "A change.\n"}, branch)
    pull = await world.repo.open_pull(branch, body=f"Closes #{blocker.number}")
    issue = await world.approve(body=f"Blocked by #{blocker.number}")
    await world.until(lambda: issue.labels == {"agent-blocked"})
    return await timed(world, issue, pull.merge)


async def slot_freed(world):
    hold = Hold()
    world.model.script(hold, Say("Nothing to change."), text="Take the slot")
    await world.approve("Take the slot")
    await hold.reached()
    issue = await world.approve()

    async def release():
        hold.release()

    return await timed(world, issue, release)


REACTIONS = {
    "label → agent started": labelled,
    "blocker merged → dependent started": unblocked,
    "slot freed → next started": slot_freed,
}


async def figures(world, what, react):
    own = [(await react(world)).own_ms for _ in range(SAMPLES)]
    world.github.faults.latency_ms = LATENCY_MS
    trips = [(await react(world)).round_trips for _ in range(DELAYED_SAMPLES)]
    world.github.faults.latency_ms = 0
    note = f"median {percentile(own, 50):.0f} ms, {SAMPLES} samples"
    return [
        Figure(f"{what}, own time (p95)", percentile(own, 95), "ms", 250, note),
        Figure(f"{what}, in series", max(trips), "round trips", 4, f"the most of {DELAYED_SAMPLES}"),
    ]


async def reactions(world):
    """In a world that may have been made large first."""
    await world.configure(machines={"local": {"max_agents": 1}})
    world.model.default = lambda _: [Say("Nothing to change.")]
    server = await world.spawn()
    await labelled(world)  # the first Run clones the mirror
    found = [figure for what, react in REACTIONS.items() for figure in await figures(world, what, react)]
    await server.stop()
    return found


async def measure():
    with TemporaryDirectory(prefix="hostler-bench-") as folder:
        async with open_world(Path(folder), ["acme/app"], strict=False, real_time=True) as world:
            return await reactions(world)
