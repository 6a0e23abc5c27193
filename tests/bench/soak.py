"""The soak, which is long. `SOAK_ISSUES=300 make bench ARGS=soak` runs a smaller one."""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tests.bench.figures import Figure
from tests.faults.soaking import Size, soaked

ISSUES = int(os.environ.get("SOAK_ISSUES", 2000))
SIZE = Size(issues=ISSUES, projects=20, kills=min(50, ISSUES // 8), speed=120)


async def measure() -> list[Figure]:
    began = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="hostler-soak-") as folder:
        async with soaked(Path(folder), SIZE) as soak:
            return [*conditions(soak, time.monotonic() - began), *faults(soak), *growth(soak)]


def conditions(soak, seconds):
    answers, hours = soak.answers, seconds * SIZE.speed / 3600
    size = f"{SIZE.projects} Projects, {SIZE.kills} kills, {len(soak.world.model.prompts)} agents started"
    refusals = f"{answers[502]} failed, {answers[403]} over a rate limit, {answers[401]} with a dead token"
    return [
        Figure("linked Issues", len(soak.blockers), "Issues", note=size),
        Figure("time", seconds, "s", note=f"{hours:.0f} hours on a clock {SIZE.speed} times as fast"),
        Figure("requests", answers.total(), "requests", note=refusals),
    ]


def faults(soak):
    found = {
        "lost": soak.lost,
        "started before a blocker had merged": soak.early,
        "started twice at once": soak.overlapped,
        "started again after its pull request": soak.repeated,
        "with a second pull request or comment": soak.duplicated,
        "errors in the log": soak.errors,
        "checkouts left": soak.checkouts,
    }
    return [Figure(what, len(some), "", 0, str(some[0]) if some else "") for what, some in found.items()]


def growth(soak):
    runs, held = zip(*soak.memory[len(soak.memory) // 3 :], strict=True)  # once it has warmed up
    slope = statistics.linear_regression(runs, held).slope
    used = subprocess.run(["du", "-sk", soak.world.data_dir], capture_output=True, check=True).stdout.split()[
        0
    ]
    return [
        Figure("memory at most", max(held) / 2**20, "MB", 250),
        Figure("memory growth", slope / 1024, "KB a Run", note=f"over the last {runs[-1] - runs[0]} Runs"),
        Figure(
            "data folder", int(used) / len(soak.blockers), "KB an Issue", note="with every transcript kept"
        ),
    ]
