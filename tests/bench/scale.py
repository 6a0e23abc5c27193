"""One real `hostler serve` that grows from 1 to 10 to 100 Projects of 1,000 Issues, a tenth of them approved.

At each size, slash commands (from the comment to its reaction) and the API are timed: the median of 5, with
the stand-in's work included. Half of the approved Issues are blocked, and the other half wait in the queue,
held or in an inactive Project, so that the slot is free. At 100 Projects the reactions of `reaction` are
measured again, and the config is changed: for one Project, then for all.

The Projects have three owners, so that the sync does not wait out one installation's limit on a minute's
requests. Throughout, `stalls` watches the event loop.
"""

import asyncio
import gc
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench import frontier, interfaces, reaction
from tests.bench.figures import Figure
from tests.bench.stalls import Stalls
from tests.world import READY, open_world

SIZES = (1, 10, 100)
OWNERS = ["acme", "acme-labs", "acme-tools"]
OTHERS = [f"{OWNERS[number % 3]}/project-{number}" for number in range(1, SIZES[-1])]


async def read_all(world):
    await frontier.wait(lambda: world.servers[-1].log.count('"project read"') >= len(world.repos))


async def grow(world, size):
    added = [world.github.add_repo(name, installed=False) for name in OTHERS[len(world.repos) - 1 : size - 1]]
    for repo in added:
        world.repos[repo.full_name] = repo
        frontier.seed(world, repo, frontier.ISSUES, approved=lambda n: n % 10 == 0, body=frontier.body)
    gc.freeze()  # or this process's collections of the stand-in's Issues would be in the figures
    for repo in added:
        world.github.install(repo.owner, [repo])
    await read_all(world)


async def change_config(world, **tables):
    await world.configure(**tables)
    (await world.api.get("/api/status")).raise_for_status()
    await asyncio.sleep(0.5)


async def play(world, held, stalls):
    by_size = []
    for size in SIZES:
        with stalls.phase("large: first sync"):
            await grow(world, size)
        with stalls.phase("large: commands and the API"):
            by_size.append(await interfaces.medians(world, [held.pop() for _ in range(interfaces.SAMPLES)]))
    with stalls.phase("large: Runs starting and ending"):
        reactions = await reaction.reactions(world)
    with stalls.phase("large: one Project's settings changed"):
        await change_config(world, projects={OTHERS[0]: {"priority": 1}})
    with stalls.phase("large: [defaults] changed"):
        await change_config(world, defaults={"age_after": "45m"})
    one, ten, hundred = by_size
    return [
        *(
            Figure(
                f"{what}, large", hundred[what], "ms", note=f"{one[what]:.1f} ms at 1, {ten[what]:.1f} at 10"
            )
            for what in hundred
        ),
        *(replace(figure, what=f"large: {figure.what}") for figure in reactions),
    ]


async def measure():
    with TemporaryDirectory(prefix="hostler-bench-") as folder:
        async with open_world(Path(folder), ["acme/app"], strict=False, real_time=True) as world:
            issues = world.repo.seed(
                frontier.ISSUES, labels=lambda n: [READY, "agent-hold"] * (n % 10 == 0), at=time.time() - 600
            )
            await world.configure(
                github={"owners": OWNERS}, projects={name: {"active": False} for name in OTHERS}
            )
            await reaction.prepare(world)
            async with (stalls := Stalls()).watching(world):
                figures = await play(world, issues[9::10], stalls)
            return [*figures, *stalls.figures]
