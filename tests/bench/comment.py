"""How soon a running agent's program has a writer's comment, against a real `hostler serve` process.

The time runs from the comment on GitHub until the transcript shows that the program has acknowledged it.
The real Claude Code and Codex each run a long command meanwhile, in the sandbox, against the scripted model.
Round trips in series are found by delaying every call to GitHub, and dividing the added time by the delay.
"""

import asyncio
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from dispatch.runner.harness.inputs import QUEUED
from tests.bench.figures import Figure, percentile
from tests.bench.reaction import DELAY_MS, DELAYED_SAMPLES, QUIET, SAMPLES
from tests.model import Shell
from tests.world import open_world

PROGRAMS = {"claude": "Claude Code", "codex": "Codex"}
POLL = 0.002  # seconds


async def timed(world, issue, transcript):
    calls = world.github.calls
    await world.until(
        lambda: all(call.ended and call.ended < time.monotonic() - QUIET for call in calls[-20:])
    )
    before, start = transcript.read_text().count(QUEUED), time.monotonic()
    await issue.comment(f"Mind point {before + 1}.")
    async with asyncio.timeout(30):
        while transcript.read_text().count(QUEUED) == before:  # noqa: ASYNC110 (another process writes it)
            await asyncio.sleep(POLL)
    return (time.monotonic() - start) * 1000


async def figures(world, name):
    world.github.limits.off()
    world.model.default = lambda _: [Shell("touch ~/begun; sleep 300")] * 50
    await world.spawn()
    issue = await world.approve()
    await world.until(lambda: any(world.data_dir.glob("workspaces/*/home/begun")))
    [transcript] = world.data_dir.glob("transcripts/*")
    plain = [await timed(world, issue, transcript) for _ in range(SAMPLES)]
    world.github.faults.latency_ms = DELAY_MS
    delayed = [await timed(world, issue, transcript) for _ in range(DELAYED_SAMPLES)]
    median, what = percentile(plain, 50), f"comment → {name} has it"
    trips = round((max(delayed) - median) / DELAY_MS)
    return [
        Figure(f"{what} (p95)", percentile(plain, 95), "ms", 500, f"median {median:.0f} ms of {SAMPLES}"),
        Figure(f"{what}, in series", trips, "round trips", note=f"the most of {DELAYED_SAMPLES}"),
    ]


async def measure():
    found = []
    for harness, name in PROGRAMS.items():
        with TemporaryDirectory(prefix="hostler-bench-") as folder:
            options = {"strict": False, "real_time": True, "harness": harness}
            async with open_world(Path(folder), ["acme/app"], **options) as world:
                found += await figures(world, name)
    return found
