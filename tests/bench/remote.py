"""Runs on other Machines: a real server, the real Temporal and `hostler worker` processes, on one computer.

A start is timed from the label to the agent's first request, as in `reaction`. The crowd is 200 Issues on 10
workers of 20 slots; each agent waits until all 200 are running, and then ends with a report.
"""

import asyncio
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench.figures import Figure, percentile
from tests.bench.reaction import labelled
from tests.model import Hold, Say
from tests.world import READY, open_world, waiting
from tests.world.engine import machine_token, running_temporal, spawn_worker, until_connected

SAMPLES = 10
WORKERS, SLOTS = 10, 20


async def start_time(world, machine):
    await world.configure(defaults={"machine": machine})
    await labelled(world)  # the first Run there gets the code
    return percentile([await labelled(world) for _ in range(SAMPLES)], 50)


async def crowd(world, names, server):
    hold, before = Hold(), len(world.model.prompts)
    world.model.default = lambda _: [hold, Say("Nothing to change.")]
    machines = {name: {"max_agents": SLOTS} for name in names} | {"local": {"max_agents": 0}}
    await world.configure(defaults={"machine": None, "pacing": "off"}, machines=machines)
    began = time.monotonic()
    for _ in range(WORKERS * SLOTS):
        await world.open_issue(labels=[READY])
    async with asyncio.timeout(5 * waiting.PATIENCE):
        await world.model.until(lambda: len(world.model.held) == WORKERS * SLOTS)
    all_running = time.monotonic() - began
    hold.release()
    await world.until(lambda: server.log.count('"outcome": "done"') == len(world.model.prompts))
    starts = Counter(prompt.issue for prompt in world.model.prompts[before:])
    once = sum(count == 1 for count in starts.values())
    note = f"all were running after {all_running:.0f} s, and done after {time.monotonic() - began:.0f} s"
    return Figure("200 Runs at once on 10 workers, finished once", once, "Runs", 200, note, at_least=True)


async def measure():
    names = [f"w{number}" for number in range(WORKERS)]
    with TemporaryDirectory(prefix="hostler-bench-") as folder, running_temporal(Path(folder)) as temporal:
        async with open_world(Path(folder), ["acme/app"], strict=False, real_time=True) as world:
            await world.configure(engine={"address": temporal.address}, machines={name: {} for name in names})
            world.model.default = lambda _: [Say("Nothing to change.")]
            world.github.limits.off()
            server = await world.spawn()
            for name in names:
                await spawn_worker(world, name, await machine_token(world, name))
            await until_connected(world, *names)
            local, remote = await start_time(world, "local"), await start_time(world, names[0])
            note = f"medians of {SAMPLES}: {remote:.0f} ms against {local:.0f} ms"
            added = Figure("a remote start, beyond a local one", remote - local, "ms", 500, note)
            return [added, await crowd(world, names, server)]
