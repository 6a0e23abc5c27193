"""Whether memory stays flat while one `hostler serve` takes 10,000 linked Issues from label to merge.

It is the soak with no kills, no repairs and a GitHub that behaves.
 The server's resident memory is read at each merge.
Flat means that its median over the last tenth of the Runs is within 5% of that over the second tenth, by
when the caches are full. `MEMORY_RUNS=1000 make bench ARGS=memory` runs a smaller one.
"""

import os
import tempfile
from pathlib import Path
from statistics import median

from tests.bench.figures import Figure
from tests.faults.soak.driver import Size, soaked
from tests.npm import TOOLS

RUNS = int(os.environ.get("MEMORY_RUNS", 10_000))
SIZE = Size(issues=RUNS, projects=20, kills=0, speed=120, unreliable=False, eventful=False)


def by_tenth(memory):
    tenths = [[] for _ in range(10)]
    for runs, held in memory:
        tenths[min(runs * 10 // RUNS, 9)].append(held / 2**20)
    return [median(tenth) for tenth in tenths]


async def measure():
    with tempfile.TemporaryDirectory(prefix="hostler-memory-") as folder:
        async with soaked(Path(folder), SIZE, TOOLS) as soak:
            assert not soak.evidence, f"something went wrong; see {soak.evidence}"
            tenths, runs = by_tenth(soak.memory), len(soak.world.model.prompts)
            peak = max(held for _, held in soak.memory) / 2**20
    note = f"by tenth: {', '.join(f'{each:.1f}' for each in tenths)} MB"
    return [
        Figure("memory at most", peak, "MB", 250, f"over {runs:,} Runs"),
        Figure("growth from the second tenth to the last", (tenths[-1] / tenths[1] - 1) * 100, "%", 5, note),
    ]
