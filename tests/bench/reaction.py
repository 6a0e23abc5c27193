"""How soon an agent starts, against a real `hostler serve` process.

The time runs from the act on GitHub to the agent's first request to the model. It includes the stand-in's
work and the start of the sandbox and the puppet, so it is an upper bound on Hostler's own.
Round trips in series are found by delaying every call to GitHub, and dividing the added time by the delay.
The sandbox is on, as by default. The real Claude Code then takes the puppet's place, against the same
scripted model; most of that figure is the program's own start.
"""

import asyncio
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench.figures import Figure, percentile
from tests.model import Hold, Say
from tests.world import READY, open_world
from tests.world.waiting import PATIENCE

SAMPLES = 20
DELAYED_SAMPLES = 2
CLAUDE_SAMPLES = 3
DELAY_MS = 300
QUIET = 0.1  # seconds


async def quiet(world):
    """Until Hostler has dealt with all that came before, but for the paced writes, which go on."""
    since, server = time.monotonic(), world.servers[0]

    def is_quiet():
        nonlocal since
        now = time.monotonic()
        if server.log.count('"run ended"') != len(world.model.prompts) - len(world.model.held):
            since = now
        return now - max([since, *(call.ended or now for call in world.github.calls[-20:])]) >= QUIET

    await world.until(is_quiet)


async def timed(world, issue, act):
    await quiet(world)
    assert not world.model.prompts_for(issue), f"{issue} started before its time"
    await act()
    start = time.monotonic()
    await asyncio.wait_for(world.model.until(lambda: world.model.prompts_for(issue)), PATIENCE)
    return (time.monotonic() - start) * 1000


async def labelled(world):
    issue = await world.open_issue()
    return await timed(world, issue, lambda: issue.label(READY))


async def unblocked(world):
    blocker = await world.open_issue()
    branch = f"change-{blocker.number}"
    await world.repo.commit({f"{branch}.txt": "A change.\n"}, branch)
    pull = await world.repo.open_pull(branch, body=f"Closes #{blocker.number}")
    issue = await world.approve(body=f"Blocked by #{blocker.number}")
    return await timed(world, issue, pull.merge)


async def slot_freed(world):
    hold = Hold()
    world.model.script(hold, Say("Nothing to change."), text="Take the slot")
    await world.approve("Take the slot")
    await asyncio.wait_for(hold.reached(), PATIENCE)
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
    plain = [await react(world) for _ in range(SAMPLES)]
    world.github.faults.latency_ms = DELAY_MS
    delayed = [await react(world) for _ in range(DELAYED_SAMPLES)]
    world.github.faults.latency_ms = 0
    median = percentile(plain, 50)
    trips = round((max(delayed) - median) / DELAY_MS)
    return [
        Figure(f"{what} (p95)", percentile(plain, 95), "ms", 250, f"median {median:.0f} ms of {SAMPLES}"),
        Figure(f"{what}, in series", trips, "round trips", 4, f"the most of {DELAYED_SAMPLES}"),
    ]


async def prepare(world):
    await world.configure(machines={"local": {"max_agents": 1}})
    world.model.default = lambda _: [Say("Nothing to change.")]
    world.github.limits.off()
    await world.spawn()
    await labelled(world)  # the first Run clones the mirror


async def reactions(world):
    return [figure for what, react in REACTIONS.items() for figure in await figures(world, what, react)]


async def claude_code(world):
    await world.use("claude")
    first, *times = [await labelled(world) for _ in range(1 + CLAUDE_SAMPLES)]
    note = f"median of {CLAUDE_SAMPLES}; the very first took {first:,.0f} ms"
    return Figure("label → Claude Code asks the model", percentile(times, 50), "ms", note=note)


async def measure():
    with TemporaryDirectory(prefix="hostler-bench-") as folder:
        async with open_world(Path(folder), ["acme/app"], strict=False, real_time=True) as world:
            await prepare(world)
            return [*await reactions(world), await claude_code(world)]
