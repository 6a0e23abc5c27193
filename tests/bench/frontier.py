"""The Frontier at 100 Projects of 1,000 open Issues, a tenth of them approved.

A real `hostler serve` process does the first sync under GitHub's limits, and is measured for memory, idle
processor time and relabelling. The idle hours are then played on the same store with the clock moved on.
"""

import asyncio
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from frontier.settings import LabelSettings
from tests.bench.figures import Figure, percentile
from tests.model import Say
from tests.world import READY, open_world

PROJECTS, ISSUES = 100, 1000
BLOCKED = "agent-blocked"
HOURLY_QUOTA = 5000
IDLE_SECONDS, IDLE_HOURS, SAMPLES = 120, 2, 20
PROSE = "The report page times out when a customer has many orders. See the trace below.\n\n" * 10


def body(number):
    """Half of the approved Issues wait for an unapproved one."""
    return f"{PROSE}Blocked by #{number - 1}" if number % 20 == 0 else PROSE


def make_large(world):
    """Labelled as Hostler would have left them, so that no backlog of writes hides what idling costs."""
    for repo in world.repos.values():
        at = world.clock.now() - 600
        for issue in repo.seed(ISSUES, labels=lambda n: [READY] * (n % 10 == 0), body=body, at=at)[19::20]:
            issue.label_list = [repo.label(BLOCKED)]
            issue.record("labeled", world.github.app.login, at=int(at), label=repo.label(BLOCKED))
            issue.record("unlabeled", world.github.app.login, at=int(at), label=repo.label(READY))
        for _, name in LabelSettings():
            repo.label(name)


async def first_sync(world):
    began, server = time.monotonic(), await world.spawn()
    await wait(lambda: world.model.prompts)
    started = time.monotonic() - began
    await world.configure(fleet={"auto_dispatch": False})
    await wait(lambda: server.log.count('"project read"') == PROJECTS)
    took, charged = time.monotonic() - began, world.github.requests["charged"]
    return [
        Figure("first sync, charged", charged, "requests", HOURLY_QUOTA, "REST and GraphQL together"),
        Figure("first sync, first agent started", started, "s", took, "the target is the end of the sync"),
    ]


async def wait(condition):
    async with asyncio.timeout(900):
        while not condition():  # noqa: ASYNC110 (it watches another process)
            await asyncio.sleep(0.5)


async def idle_processor(process):
    before = sum(process.cpu_times()[:2])
    await asyncio.sleep(IDLE_SECONDS)
    share = (sum(process.cpu_times()[:2]) - before) / IDLE_SECONDS * 100
    return Figure("idle, processor", share, "% of a core", 2, f"over {IDLE_SECONDS} s")


async def relabelling(world):
    samples = []
    for repo in list(world.repos.values())[-SAMPLES:]:
        labelled = asyncio.Event()
        world.github.before(
            "POST", rf"{repo.full_name}/issues/20/labels$", lambda _, done=labelled: done.set()
        )
        began = time.monotonic()
        await repo.issue(19).close()
        await asyncio.wait_for(labelled.wait(), 90)
        samples.append((time.monotonic() - began) * 1000)
        await asyncio.sleep(0.2)
    note = f"median {percentile(samples, 50):.0f} ms of {SAMPLES}; includes the stand-in's time"
    return Figure("blocker closed → dependent relabelled (p95)", percentile(samples, 95), "ms", 250, note)


async def idle_cost(world):
    await world.start(settle=False)
    await wait(lambda: not world.app.background.tasks)
    before = world.github.requests["charged"]
    for _ in range(IDLE_HOURS * 12):
        world.clock.move_to(world.clock.now() + 300)
        await wait(lambda: not world.app.background.tasks)
    each = (world.github.requests["charged"] - before) / PROJECTS / IDLE_HOURS
    return Figure(
        "idle, charged", each, "requests a Project an hour", 6, "token renewals and audits included"
    )


async def peak_memory(process, peak):
    while True:
        peak.append(max(peak.pop(), process.memory_info().rss))
        await asyncio.sleep(0.1)


async def measure():
    names = [f"acme/project-{n}" for n in range(PROJECTS)]
    with TemporaryDirectory(prefix="hostler-bench-") as folder:
        async with open_world(Path(folder), names, strict=False) as world:
            make_large(world)
            world.model.default = lambda _: [Say("Nothing to change.")]
            await world.configure(machines={"local": {"max_agents": 1}}, fleet={"min_free_disk_mb": 16})
            syncing = asyncio.create_task(first_sync(world))
            await wait(lambda: world.servers)
            process, peak = psutil.Process(world.servers[0].pid), [0]
            watcher = asyncio.create_task(peak_memory(process, peak))
            figures = await syncing
            await asyncio.sleep(60)  # one sweep, to pass what the sync and the Runs left behind
            figures += [await idle_processor(process), await relabelling(world)]
            watcher.cancel()
            figures.append(
                Figure("memory, peak", peak[0] / 2**20, "MB", 250, "the whole server, agents aside")
            )
            await world.servers[0].stop()
            return [*figures, await idle_cost(world)]
