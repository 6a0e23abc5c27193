"""Times the report, History, `say` and plans through each interface. `dashboard` calls it small and large.

Each figure is the median of 5, except that a plan can be approved only once, so each interface gets one plan.
The time of a slash command runs until its reaction, and the CLI's from start to exit. The only slot is taken,
so no Run starts meanwhile. The children's labels follow, at the pace that GitHub allows for writes.
"""

import time
from functools import partial
from statistics import median

from tests.bench import interfaces
from tests.bench.figures import Figure

SAMPLES = 5
LAYERS = 5
QUIET = 0.2  # seconds


async def cli(world, *words):
    result = await world.cli(*words)
    assert result.code == 0, result.err


async def succeeds(request, *arguments, **more):
    (await request(*arguments, **more)).raise_for_status()


def repeated(world, operator, queued, plan):
    words = "Keep the old name too."
    return {
        "hostler report --since 30d": partial(cli, world, "report", "--since", "30d"),
        "GET /api/report?since=30d": partial(succeeds, world.api.get, "/api/report?since=30d"),
        "page: History": partial(succeeds, operator.get, "/history"),
        "page: a plan": partial(succeeds, operator.get, f"/tasks/{plan.ref.replace('#', '/')}"),
        "hostler task say": partial(cli, world, "task", "say", queued.ref, words),
        "POST /api/tasks/say": partial(interfaces.post, world, "/api/tasks/say", {"text": words}, queued),
        "the Dashboard's box for say": partial(
            succeeds, operator.does, "task/say", task=queued.ref, text=words
        ),
    }


def approvals(world, operator):
    return {
        "comment /dispatch all": partial(interfaces.command, world, "/dispatch all"),
        "hostler task dispatch --all": lambda plan: cli(world, "task", "dispatch", "--all", plan.ref),
        "POST /api/tasks/dispatch, all": partial(
            interfaces.post, world, "/api/tasks/dispatch", {"all": True}
        ),
        "the Dashboard's Dispatch all": lambda plan: succeeds(operator.does, "task/all", task=plan.ref),
    }


async def new_plan(world, size):
    """Its children are in layers, and each waits for one of the layer before."""
    repo, width = world.repo, size // LAYERS
    [plan] = repo.seed(1)
    children = repo.seed(size, body=lambda n: f"Blocked by #{n - width}" * (n - width > plan.number))
    world.github.faults.drop_webhooks = True
    for child in children:
        await plan.add_sub_issue(child)
    world.github.faults.drop_webhooks = False
    return plan, children


async def timed(world, use):
    await world.until(lambda: time.monotonic() - (world.github.calls[-1].ended or time.monotonic()) > QUIET)
    began = time.monotonic()
    await use()
    return (time.monotonic() - began) * 1000


async def milliseconds(world, operator, plan_size):
    times = {}
    for what, approve in approvals(world, operator).items():
        plan, children = await new_plan(world, plan_size)
        times[what] = await timed(world, partial(approve, plan))
        tasks = (await world.api.get("/api/tasks", params={"project": world.repo.full_name})).json()
        assert {child.ref for child in children} <= {each["task"] for each in tasks}, what
    for what, use in repeated(world, operator, children[0], plan).items():
        times[what] = median([await timed(world, use) for _ in range(SAMPLES)])
    return times


def figures(small, large):
    return [
        Figure(f"{what}, large", large[what], "ms", note=f"{small[what]:.0f} ms when small") for what in large
    ]
