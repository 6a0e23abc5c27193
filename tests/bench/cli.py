"""The CLI from start to exit, against a real `hostler serve` with a short queue and a long one."""

import asyncio
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench.figures import Figure, percentile
from tests.world import READY, open_world

SAMPLES = 9
FIRST_SYNC = 600
COMMANDS = {"queue": 300, "queue --json": 300, "status": None, "task list": None}


async def timed(world, words):
    start = time.perf_counter()
    result = await world.cli(*words.split())
    assert result.code == 0, result.err
    return (time.perf_counter() - start) * 1000


async def figure(world, words, entries):
    times = [await timed(world, words) for _ in range(SAMPLES)]
    note = f"median of {SAMPLES}; from {min(times):.0f} to {max(times):.0f} ms"
    return Figure(f"hostler {words}, {entries:,} entries", percentile(times, 50), "ms", COMMANDS[words], note)


async def fill(world, each):
    for repo in world.repos.values():
        repo.seed(each, labels=lambda _: [READY])
    world.github.limits.off()
    await world.configure(machines={"local": {"max_agents": 0}})
    await world.spawn()
    async with asyncio.timeout(FIRST_SYNC):
        while (await world.api.get("/api/status")).json()["queued"] < each * len(world.repos):  # noqa: ASYNC110
            await asyncio.sleep(1)


async def figures(projects, each):
    with TemporaryDirectory(prefix="hostler-bench-") as folder:
        repos = [f"acme/project-{number}" for number in range(projects)]
        async with open_world(Path(folder), repos, strict=False, real_time=True) as world:
            await fill(world, each)
            return [await figure(world, words, projects * each) for words in COMMANDS]


async def measure():
    return [*await figures(2, 5), *await figures(100, 100)]
