"""A plan of 20 Issues, five deep, on four slots, against a real `hostler serve` process.

Each Run and each `verify` takes a fixed time. No schedule can beat five of each in a row, so that is the
yardstick; it leaves out the `verify` of each merged result, which counts against Hostler.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench.figures import Figure
from tests.model import Say, Shell, Work
from tests.scenarios.plans.stories import DIAMONDS, plan_of, plan_pulls
from tests.world import open_world

RUN, VERIFY = 12, 0.25  # seconds
DEPTH = 5
AT_REST = 3  # seconds without a Run or a call to GitHub


async def started(world, seconds):
    await world.configure(defaults={"verify": f"sleep {VERIFY}"}, machines={"local": {"max_agents": 4}})
    world.model.default = lambda _: [Work(), Shell(f"sleep {seconds}"), Say("Done.")]
    server = await world.spawn()
    await world.until(lambda: "project read" in server.log)
    plan, children = await plan_of(world, *DIAMONDS)
    await world.github.delivered()
    return plan, children


async def together(world):
    plan, children = await started(world, RUN)
    await plan.comment("/dispatch together")
    start, before = time.monotonic(), world.github.requests["total"]
    for count in range(1, len(children) + 1):
        await world.until(lambda count=count: sum(pull.merged for pull in world.repo.pulls) >= count)
    await world.until(lambda: any(not pull.draft for pull in plan_pulls(world, plan)))
    assert len(world.model.prompts) == len(children)
    return time.monotonic() - start, (world.github.requests["total"] - before) / len(children)


async def each(world):
    plan, children = await started(world, 0)
    await plan.comment("/dispatch all")
    await world.until(
        lambda: world.repo.pulls and time.monotonic() - world.github.calls[-1].started > AT_REST
    )
    return len(world.repo.pulls), len(children)


async def in_a_new_world(story):
    with TemporaryDirectory(prefix="hostler-bench-") as folder:
        async with open_world(Path(folder), ["acme/app"], strict=False, real_time=True) as world:
            return await story(world)


async def measure():
    (took, requests), best = await in_a_new_world(together), DEPTH * (RUN + VERIFY)
    delivered, count = await in_a_new_world(each)
    note = f"{took:.1f} s against {best:.1f} s, with no act by a person"
    return [
        Figure("plan of 20, together: command → ready for review", took / best, "times the best", 1.15, note),
        Figure("the same, requests to GitHub", requests, "a child"),
        Figure("the same with each, nobody merging", delivered, "pull requests", note=f"of {count} Issues"),
    ]
