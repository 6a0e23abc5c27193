"""The Frontier at 100 Projects of 1,000 open Issues, a tenth of them approved.

A real `hostler serve` process does the first sync under GitHub's limits, and is measured for memory, idle
processor time and relabelling. Other measurements run while it idles. An idle hour is then played on the
same store with the clock moved on.
"""

import asyncio
import gc
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from frontier.settings import LabelSettings
from tests.bench.apart import resting
from tests.bench.figures import Figure, percentile
from tests.bench.stalls import Stalls
from tests.model import Say
from tests.world import READY, open_world

PROJECTS, ISSUES, DEPTH = 100, 1000, 5000
BLOCKED = "agent-blocked"
HOURLY_QUOTA = 5000
IDLE_SECONDS, IDLE_HOURS, SAMPLES = 120, 1, 20
PROSE = "The report page times out when a customer has many orders. See the trace below.\n\n" * 10


def body(number):
    """Half of the approved Issues wait for an unapproved one."""
    return f"{PROSE}Blocked by #{number - 1}" if number % 20 == 0 else PROSE


def seed(world, repo, count, *, approved, body):
    """Labelled as Hostler would have left them, so that no backlog of writes hides what idling costs."""
    at, hostler = int(world.clock.now()) - 600, world.github.app.login
    for issue in repo.seed(count, labels=lambda n: [READY] * approved(n), body=body, at=at):
        if "Blocked by" in issue.body:
            issue.label_list = [repo.label(BLOCKED)]
            issue.record("labeled", hostler, at=at, label=repo.label(BLOCKED))
            issue.record("unlabeled", hostler, at=at, label=repo.label(READY))
    for _, name in LabelSettings():
        repo.label(name)


def make_large(world):
    for repo in world.repos.values():
        seed(world, repo, ISSUES, approved=lambda n: n % 10 == 0, body=body)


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


async def relabelling(world, what, blockers):
    """Each blocker's dependent is the Issue after it."""
    samples = []
    for blocker in blockers:
        labelled, path = asyncio.Event(), rf"{blocker.repo.full_name}/issues/{blocker.number + 1}/labels$"
        world.github.before("POST", path, lambda _, done=labelled: done.set())
        began = time.monotonic()
        await blocker.close()
        await asyncio.wait_for(labelled.wait(), 90)
        samples.append((time.monotonic() - began) * 1000)
        await asyncio.sleep(0.2)
    note = f"median {percentile(samples, 50):.0f} ms of {len(samples)}; includes the stand-in's time"
    return Figure(
        f"blocker closed → dependent relabelled, {what} (p95)", percentile(samples, 95), "ms", 250, note
    )


async def deep_chain(world):
    """The repository is installed once the server runs, so that all of its first sync is watched."""
    repo = world.github.add_repo("acme/chain", installed=False)
    seed(world, repo, DEPTH, approved=lambda _: True, body=lambda n: f"Blocked by #{n - 1}" * (n > 1))
    gc.freeze()
    await world.configure(fleet={"auto_dispatch": False})
    server = await world.spawn()
    async with (stalls := Stalls()).watching(world):
        with stalls.phase(f"first sync of a chain {DEPTH:,} deep"):
            world.github.install(repo.owner, [repo])
            await wait(lambda: server.log.count('"project read"') == 2)
    return [*stalls.figures, await relabelling(world, f"chain {DEPTH:,} deep", repo.issues[:SAMPLES])]


async def idle_cost(world):
    async def sweep_after(seconds):
        world.clock.move_to(world.clock.now() + seconds)
        world.clock.fire_due()
        while tasks := set(world.app.background.tasks):
            await asyncio.wait(tasks)

    began = time.monotonic()
    await world.start(settle=False)
    restart = Figure("restart, until it serves", time.monotonic() - began, "s")
    for _ in range(3):
        await sweep_after(60)
    before = dict(world.github.requests)
    for _ in range(IDLE_HOURS * 60):
        await sweep_after(60)
    total, charged = (
        (world.github.requests[key] - before[key]) / PROJECTS / IDLE_HOURS for key in ("total", "charged")
    )
    assert total >= 60, "the sweeps did not run"
    note = f"of {total:.0f} sent; token renewals and audits included"
    return [Figure("idle, charged", charged, "requests a Project an hour", 6, note), restart]


async def peak_memory(process, peak):
    while True:
        peak.append(max(peak.pop(), process.memory_info().rss))
        await asyncio.sleep(0.1)


async def large(world):
    make_large(world)
    gc.freeze()  # or this process's collections of the stand-in's Issues would be in the figures
    world.model.default = lambda _: [Say("Nothing to change.")]
    await world.configure(machines={"local": {"max_agents": 1}}, fleet={"min_free_disk_mb": 16})
    syncing = asyncio.create_task(first_sync(world))
    await wait(lambda: world.servers)
    process, peak = psutil.Process(world.servers[0].pid), [0]
    watcher = asyncio.create_task(peak_memory(process, peak))
    figures = await syncing
    async with resting():
        await asyncio.sleep(60)  # one sweep, to pass what the sync and the Runs left behind
        figures.append(await idle_processor(process))
    blockers = [repo.issue(19) for repo in world.repos.values()][-SAMPLES:]
    figures.append(await relabelling(world, "large", blockers))
    watcher.cancel()
    figures.append(Figure("memory, peak", peak[0] / 2**20, "MB", 250, "the whole server, agents aside"))
    await world.servers[0].stop()
    return figures + await idle_cost(world)


async def in_a_world(projects, play):
    names = [f"acme/project-{n}" for n in range(projects)]
    with TemporaryDirectory(prefix="hostler-bench-") as folder:
        async with open_world(Path(folder), names, strict=False) as world:
            return await play(world)


async def measure():
    return await in_a_world(PROJECTS, large) + await in_a_world(1, deep_chain)
