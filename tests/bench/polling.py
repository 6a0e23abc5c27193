"""How soon a label or a command is acted on with no webhook, against a real `hostler serve` process.

20 Projects each have 50 open Issues and one approved Issue on hold. GitHub's rate limits are on. The acts
fall at evenly spaced moments, one in each Project, over two polls. Each is timed to the agent's first request
to the model, or to the reaction on the comment. The idle figures are of a minute with one full sweep.
`peers` compares the same with ghswarm.
"""

import asyncio
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from frontier.polling import MOST_PROJECTS, interval_for
from frontier.settings import LabelSettings
from tests.bench.apart import resting
from tests.bench.figures import Figure, percentile
from tests.model import Say
from tests.world import READY, open_world
from tests.world.waiting import PATIENCE

OPEN_ISSUES = 50
POINTS_A_MINUTE = 900


async def label(world, repo):
    issue = repo.issue(2)
    await issue.label(READY)
    await world.model.until(lambda: world.model.prompts_for(issue))


async def command(world, repo):
    comment, reacted = await repo.issue(1).comment("/why"), asyncio.Event()
    world.github.after("POST", f"/comments/{comment.id}/reactions", lambda _: reacted.set())
    await reacted.wait()


async def seconds_for(world, act):
    async def timed(place, repo):
        # Slightly more than two polls, so that no two acts fall at the same moment of one.
        await asyncio.sleep(place * 2.1 * interval_for(MOST_PROJECTS) / MOST_PROJECTS)
        began = time.monotonic()
        await asyncio.wait_for(act(world, repo), PATIENCE)
        return time.monotonic() - began

    return await asyncio.gather(*(timed(*each) for each in enumerate(world.repos.values())))


async def prepare(world):
    for repo in world.repos.values():
        repo.seed(OPEN_ISSUES, labels=lambda n: [READY, "agent-hold"] * (n == 1), at=world.clock.now() - 600)
        for _, name in LabelSettings():
            repo.label(name)
    world.github.app.hook_url = None
    world.model.default = lambda _: [Say("Nothing to change.")]
    await world.configure(server={"public_url": None}, github={"webhook_secret_file": None})
    server = await world.spawn()
    await world.until(lambda: server.log.count('"project read"') == MOST_PROJECTS)
    return psutil.Process(server.pid)


def twenty_projects(folder):
    names = [f"acme/project-{number}" for number in range(MOST_PROJECTS)]
    return open_world(folder, names, strict=False, real_time=True)


async def idle(world, process):
    # The second sweep is the first to read each Project's settings file, which is charged once.
    await world.api.post("/api/fleet/scan")
    await asyncio.sleep(5)
    calls, charged, used = len(world.github.calls), world.github.requests["charged"], process.cpu_times()
    await asyncio.sleep(60)
    lists = sum(call.path.endswith("/issues") for call in world.github.calls[calls:])
    share = (sum(process.cpu_times()[:2]) - sum(used[:2])) / 60 * 100
    return [
        Figure("idle, lists of Issues", lists, "requests a minute", POINTS_A_MINUTE / 3),
        Figure("idle, charged", world.github.requests["charged"] - charged, "requests a minute", 0),
        Figure("idle, processor", share, "% of a core", 2),
    ]


async def measure():
    with TemporaryDirectory(prefix="hostler-bench-") as folder:
        async with twenty_projects(Path(folder)) as world:
            process = await prepare(world)
            async with resting():
                figures = await idle(world, process)
            for what, act in (("/why → its reaction", command), ("label → agent started", label)):
                times = await seconds_for(world, act)
                note = f"median {percentile(times, 50):.1f} s of {len(times)}"
                figures.append(Figure(f"{what} (p95)", percentile(times, 95), "s", 5, note))
            return figures
