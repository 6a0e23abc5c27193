"""From a label to an agent's start, and what GitHub is asked for it: Hostler beside ghswarm.

Each watches one small repository with 50 open Issues, and GitHub answers at once. ghswarm is measured at its
default, a poll each minute, and at its best: a poll each second, the base branch named, no event log. Its
labels fall at evenly spaced moments between two polls. At the default, several copies run side by side, a few
seconds apart, so that the whole takes little over a minute; the other measurements run while they all sleep.

What is not like for like:
- Hostler is told by a webhook, which needs a public address. It is also measured with none, as in `polling`:
  there it watches 20 Projects, which is its slowest case, and ghswarm still only one.
- Hostler's time includes its sandbox and the agent's first request to the model. ghswarm has no sandbox here,
  its agent only notes the time, and it fetches from a folder and not over HTTP.
- ghswarm takes its lock on GitHub before it starts, and Hostler in its own store, labelling afterwards.
- ghswarm starts a `gh` process for each step, so its figures depend on the version of `gh`.
Hostler's cost when idle is in `frontier`.
"""

import asyncio
import time
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.bench import ghswarm, polling, reaction
from tests.bench.figures import Figure
from tests.world import open_world

OPEN_ISSUES = 50
DEFAULT_POLL, COPIES, APART = 60, 3, 2
BEST = {"poll_interval": 1, "base_branch": "main", "event_db": "", "activity_dir": ""}
SAMPLES = 10


async def react_between_polls(swarm, interval, share):
    await asyncio.sleep(swarm.polls[-1][0] + interval * share - time.monotonic())
    return await swarm.react()


async def at_its_best(folder):
    async with ghswarm.running(folder, OPEN_ISSUES, **BEST) as swarm:
        samples = []
        for number in range(SAMPLES):
            await swarm.next_poll()
            samples.append(await react_between_polls(swarm, 1, (number + 0.5) / SAMPLES))
        return samples, swarm.charged_an_hour()


async def hostler(folder):
    async with open_world(folder, ["acme/app"], strict=False, real_time=True) as world:
        world.repo.seed(OPEN_ISSUES)
        await reaction.prepare(world)
        return [await hostler_reacts(world) for _ in range(SAMPLES)]


async def hostler_with_no_webhook(folder):
    async with polling.twenty_projects(folder) as world:
        await polling.prepare(world)
        times = [seconds * 1000 for seconds in await polling.seconds_for(world, polling.label)]
    return Figure(
        "Hostler with no webhook: label → agent started", median(times), "ms", note=f"median of {len(times)}"
    )


async def hostler_reacts(world):
    took = await reaction.labelled(world)
    labelled = time.monotonic() - took / 1000
    return took, sum(call.started >= labelled for call in world.github.calls)


def figures_of(name, samples):
    times, requests = zip(*samples, strict=True)
    spread = f"median of {len(times)}; from {min(times):,.0f} to {max(times):,.0f} ms"
    return [
        Figure(f"{name}: label → agent started", median(times), "ms", note=spread),
        Figure(f"{name}: asked of GitHub on the way", median(requests), "requests"),
    ]


def beside(ours, setting, samples, hourly, target):
    name = f"ghswarm {ghswarm.VERSION}, {setting}"
    theirs = figures_of(name, samples)
    return [
        *theirs,
        Figure(f"{name}: idle, charged", hourly, "requests a Project an hour"),
        Figure("Hostler is faster by", theirs[0].value / ours[0].value, "times", target, at_least=True),
    ]


async def measure():
    await asyncio.to_thread(ghswarm.install)
    with TemporaryDirectory(prefix="hostler-bench-") as name:
        folder, slow = Path(name), []
        async with AsyncExitStack() as copies, asyncio.TaskGroup() as waits:
            for number in range(COPIES):
                swarm = await copies.enter_async_context(ghswarm.running(folder / f"{number}", OPEN_ISSUES))
                slow.append(
                    waits.create_task(react_between_polls(swarm, DEFAULT_POLL, (number + 0.5) / COPIES))
                )
                await asyncio.sleep(APART)
            ours = figures_of("Hostler", await hostler(folder / "hostler"))
            best = await at_its_best(folder / "best")
            polled = await hostler_with_no_webhook(folder / "polling")
    default = [task.result() for task in slow]
    lead = median(took for took, _ in default) / polled.value
    return [
        *ours,
        *beside(ours, "each second", *best, 2),
        *beside(ours, "default", default, swarm.charged_an_hour(), 100),
        polled,
        Figure("which is faster than that default by", lead, "times", 6, at_least=True),
    ]
