"""From the last named check turning green to the merge, against a real `hostler serve` process."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench.figures import Figure, percentile
from tests.bench.reaction import (
    DELAYED_SAMPLES,
    LATENCY_MS,
    SAMPLES,
    Sample,
    in_series,
    quiet,
    waited_for_github,
)
from tests.world import open_world


async def green_to_merged(world):
    issue = await world.approve()
    await world.until(lambda: issue.labels == {"agent-in-review"})
    await issue.pull_request.check("ci", None)
    await quiet(world)
    first_call = len(world.github.calls)
    await issue.pull_request.check("ci", "success")
    start = time.monotonic()
    await world.until(lambda: issue.state == "closed" and not issue.labels)
    calls = list(world.github.calls)[first_call:]
    end = next(call.ended for call in calls if call.path.endswith("/merge"))
    calls = [call for call in calls if call.started < end]
    return Sample((end - start - waited_for_github(calls, start, end)) * 1000, in_series(calls, end))


async def measure():
    with TemporaryDirectory(prefix="hostler-bench-") as folder:
        async with open_world(Path(folder), ["acme/app"], strict=False, real_time=True) as world:
            await world.configure(defaults={"landing": "merge", "checks": ["ci"]})
            server = await world.spawn()
            own = [(await green_to_merged(world)).own_ms for _ in range(SAMPLES)]
            world.github.faults.latency_ms = LATENCY_MS
            trips = [(await green_to_merged(world)).round_trips for _ in range(DELAYED_SAMPLES)]
            await server.stop()
    what, note = "last named check green → merged", f"median {percentile(own, 50):.0f} ms, {SAMPLES} samples"
    return [
        Figure(f"{what}, own time (p95)", percentile(own, 95), "ms", 250, note),
        Figure(f"{what}, in series", max(trips), "round trips", note=f"the most of {DELAYED_SAMPLES}"),
    ]
