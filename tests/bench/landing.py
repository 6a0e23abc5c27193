"""From the last named check turning green to the merge, against a real `hostler serve` process.

The time includes the stand-in's work, its git merge too, so it is an upper bound on Hostler's own.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench.figures import Figure, percentile
from tests.bench.reaction import SAMPLES
from tests.world import open_world

# More whole Landings than this in a few seconds, and Hostler waits for GitHub's limit of 900 points a minute.
IN_A_ROW = 4
QUIET = 0.25  # seconds


async def green_to_merged(world):
    issue = await world.approve()
    await world.until(lambda: issue.labels == {"agent-in-review"})
    await issue.pull_request.check("ci", None)
    await world.github.delivered()
    await world.until(lambda: time.monotonic() - world.github.calls[-1].started > QUIET)
    first_call = len(world.github.calls)
    await issue.pull_request.check("ci", "success")
    start = time.monotonic()
    await world.until(lambda: issue.state == "closed" and not issue.labels)
    end = next(call.ended for call in list(world.github.calls)[first_call:] if call.path.endswith("/merge"))
    return (end - start) * 1000


async def measure():
    with TemporaryDirectory(prefix="hostler-bench-") as folder:
        async with open_world(Path(folder), ["acme/app"], strict=False, real_time=True) as world:
            await world.configure(defaults={"landing": "merge", "checks": ["ci"]})
            world.github.limits.off()
            times = []
            while len(times) < SAMPLES:
                server = await world.spawn()
                times += [await green_to_merged(world) for _ in range(IN_A_ROW)]
                await server.stop()
    note = f"median {percentile(times, 50):.0f} ms of {SAMPLES}"
    return [Figure("last named check green → merged (p95)", percentile(times, 95), "ms", 250, note)]
