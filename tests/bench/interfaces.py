"""Times slash commands and the API against a running server. `scale` calls it at each size."""

import asyncio
import time
from functools import partial
from statistics import median

SAMPLES = 5
READS = (
    "/api/status",
    "/api/needs",
    "/api/queue",
    "/api/tasks",
    "/api/projects",
    "/api/machines",
    "/metrics",
)
COMMANDS = ("/why", "/priority high", "/next")


async def command(world, text, issue):
    """Until its reaction reaches GitHub."""
    reacted = asyncio.Event()
    world.github.before("POST", "/reactions$", lambda _: reacted.set())
    await issue.comment(text)
    await asyncio.wait_for(reacted.wait(), 90)


async def read(world, path, _):
    (await world.api.get(path)).raise_for_status()


async def why(world, issue):
    (await world.api.get("/api/tasks/why", params={"task": issue.ref})).raise_for_status()


async def post(world, path, fields, issue):
    (await world.api.post(path, json={"task": issue.ref} | fields)).raise_for_status()


def uses(world):
    return {
        **{f"comment {text}": partial(command, world, text) for text in COMMANDS},
        **{f"GET {path}": partial(read, world, path) for path in READS},
        "GET /api/tasks/why": partial(why, world),
        "POST /api/tasks/priority": partial(post, world, "/api/tasks/priority", {"level": "low"}),
        "POST /api/queue/move": partial(post, world, "/api/queue/move", {"to": 20}),
    }


async def timed(use, issue):
    await asyncio.sleep(0.03)  # for what the last use set off
    began = time.monotonic()
    await use(issue)
    return (time.monotonic() - began) * 1000


async def medians(world, issues):
    """In milliseconds, with one sample for each of the queued Issues."""
    return {what: median([await timed(use, issue) for issue in issues]) for what, use in uses(world).items()}
