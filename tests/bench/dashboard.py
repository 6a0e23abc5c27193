"""A real `hostler serve` with 100 Projects of 1,000 Issues, 10,000 entries and 10,000 past Runs.

Needs a person has 300 rows.

A page is timed from the request to its last byte, as the operator and as a writer by turns.

A change is timed from the request that suspends or resumes the fleet, with 50 pages open, 42 of them
different: one in Chromium, until it has drawn the change, and the others as event streams, until the last
that shows the change has it.

Then `features` is timed, with plans of 100 Issues, and again with one Project, 10 past Runs and plans of 5.
"""

import asyncio
import gc
import time
from contextlib import AsyncExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from bot.data_folder import STORE
from dispatch.store.database import Database
from tests.bench import features, frontier
from tests.bench.figures import Figure, percentile
from tests.bench.past import invent_past
from tests.browser.chromium import chromium, sign_in
from tests.model import Hold, Shell
from tests.scenarios.dashboard.visitor import Visitor
from tests.world import open_world

SAMPLES = 20
IDLE_SECONDS = 10
NAMES = [f"acme/project-{number}" for number in range(frontier.PROJECTS)]
CHANGING = [
    *["/"] * 9,
    *(f"/queue?page={page}" for page in range(1, 9)),
    *(f"/projects/{name}" for name in NAMES[:12]),
    *(f"/tasks/{name}/500" for name in NAMES[:15]),
]
DRAWN = """() => new Promise((drawn) => {
  const observer = new MutationObserver(() => {
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => drawn(Date.now() / 1000)));
  });
  observer.observe(document.querySelector("td.why"), { characterData: true, childList: true, subtree: true });
})"""


def body_of(number):
    """Some wait for approved Issues, and three a Project for one that nobody has approved."""
    if number % 50 != 1:
        return frontier.PROSE
    return f"Blocked by #{number + 9}, #{number + (19 if number > 150 else 18)}"


async def give_a_past(world, runs):
    await world.configure(machines={"local": {"max_agents": 1}})
    world.github.limits.off()
    world.data_dir.mkdir()
    with closing(Database(world.data_dir / STORE)) as db:
        for name, repo in world.repos.items():
            db.projects.record(repo.id, name)
        invent_past(db, list(world.repos), time.time(), runs)


async def take_the_slot(world):
    """Returns the Issue whose Run has it, once every Project is read."""
    world.model.default = lambda _: [*[Shell("seq 2000")] * 30, Hold()]
    first = await world.approve(labels=["priority:high"])
    server = await world.spawn()
    await frontier.wait(lambda: server.log.count('"project read"') >= len(world.repos) and world.model.held)
    return world.model.held[0].issue or first.ref


async def prepare(world):
    """Returns the pages to time."""
    await give_a_past(world, 10_000)
    for repo in world.repos.values():
        frontier.seed(
            world,
            repo,
            frontier.ISSUES,
            approved=lambda n: n % 10 == 0 or n % 50 == 1,
            body=body_of,
        )
    gc.freeze()  # or this process's collections of the stand-in's Issues would be in the figures
    running = (await take_the_slot(world)).replace("#", "/")
    return {
        "Overview": "/",
        "Queue": "/queue?page=100",
        "Projects": "/projects",
        "Project": f"/projects/{NAMES[1]}",
        "Run": f"/tasks/{running}",
        "History": "/history",
        "Sessions": "/sessions",
    }


def processor_ms(world):
    return sum(psutil.Process(world.servers[-1].pid).cpu_times()[:2]) * 1000


def figure(what, samples, target, used_ms):
    note = f"median {percentile(samples, 50):.0f} ms; the server computes for {used_ms / SAMPLES:.0f} ms"
    return Figure(f"{what} (p95)", percentile(samples, 95), "ms", target, note)


async def page_figure(world, name, path, visitors):
    samples, before = [], processor_ms(world)
    for visitor in visitors * (SAMPLES // len(visitors)):
        began = time.monotonic()
        (await visitor.get(path)).raise_for_status()
        samples.append((time.monotonic() - began) * 1000)
    return figure(f"page: {name}", samples, 100, processor_ms(world) - before)


async def event(stream):
    while not (await anext(stream)).startswith("data:"):
        pass
    return time.time()


async def change_figures(world, operator, others):
    async with AsyncExitStack() as stack, chromium() as browser:
        streams = []
        for path in (*CHANGING, *others):
            response = await stack.enter_async_context(operator.stream("GET", f"/live{path}"))
            streams.append(response.aiter_lines())
        await asyncio.gather(*map(event, streams))
        page = await browser.new_page()
        await sign_in(page, world)
        await page.goto(f"{world.url}/queue")
        await asyncio.sleep(2)
        before = processor_ms(world)
        await asyncio.sleep(IDLE_SECONDS)
        idle = (processor_ms(world) - before) / IDLE_SECONDS / 10
        before = processor_ms(world)

        arrivals, sent, drawn = [[] for _ in CHANGING], [], []
        listening = [asyncio.create_task(listen(*pair)) for pair in zip(streams, arrivals, strict=False)]
        for sample in range(SAMPLES):
            drawing = asyncio.create_task(page.evaluate(DRAWN))
            await asyncio.sleep(1)
            began = time.time()
            await operator.does("fleet/resume" if sample % 2 else "fleet/suspend")
            drawn.append((await drawing - began) * 1000)
            await world.until(lambda since=began: all(times and times[-1] > since for times in arrivals))
            sent.append((max(times[-1] for times in arrivals) - began) * 1000)
        used = processor_ms(world) - before
        for task in listening:
            task.cancel()
        await asyncio.wait(listening)
    return [
        figure("a change, drawn in Chromium", drawn, 250, used),
        figure("a change, on the last stream", sent, 250, used),
        Figure(
            "idle with 50 pages open", idle, "% of a core", note=f"over {IDLE_SECONDS} s, sweeps included"
        ),
    ]


async def listen(stream, arrivals):
    while True:
        arrivals.append(await event(stream))


async def large(world, operator):
    pages = await prepare(world)
    await operator.by_link()
    async with Visitor(world) as writer:
        await writer.by_github("writer")
        figures = [await page_figure(world, name, path, [operator, writer]) for name, path in pages.items()]
    others = [*(pages[name] for name in ("Projects", "Run", "History", "Sessions")), "/history?days=7"]
    figures += await change_figures(world, operator, others)
    return figures, await features.milliseconds(world, operator, 100)


async def small(world, operator):
    await give_a_past(world, 10)
    await take_the_slot(world)
    await operator.by_link()
    return await features.milliseconds(world, operator, 5)


async def in_a_world(names, play):
    with TemporaryDirectory(prefix="hostler-bench-") as folder:
        async with (
            open_world(Path(folder), names, strict=False, real_time=True) as world,
            Visitor(world) as operator,
        ):
            return await play(world, operator)


async def measure():
    when_small = await in_a_world(NAMES[:1], small)
    figures, when_large = await in_a_world(NAMES, large)
    return figures + features.figures(when_small, when_large)
