"""The soak, which is long. `SOAK_ISSUES=300 SOAK_KILLS=50 SOAK_SEED=2 make bench ARGS=soak` runs another.

`tests/faults/soak/cast.py` says what its agents, CI and people do. If anything goes wrong, the story of each
Issue concerned, the logs, the store and the repositories are kept under `.tools/`.
"""

import os
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.bench.figures import Figure
from tests.faults.soak.driver import Size, soaked
from tests.faults.soak.verdict import runs_of
from tests.npm import TOOLS

ISSUES = int(os.environ.get("SOAK_ISSUES", 2000))
KILLS = int(os.environ.get("SOAK_KILLS", min(50, ISSUES // 8)))
SIZE = Size(issues=ISSUES, projects=20, kills=KILLS, speed=120, seed=int(os.environ.get("SOAK_SEED", 1)))


async def measure() -> list[Figure]:
    began = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="hostler-soak-") as folder:
        async with soaked(Path(folder), SIZE, TOOLS) as soak:
            return [*conditions(soak, time.monotonic() - began), *faults(soak), *waste(soak), *growth(soak)]


def conditions(soak, seconds):
    answers, hours = Counter(call.status for call in soak.world.github.calls), seconds * SIZE.speed / 3600
    size = f"{SIZE.projects} Projects, {SIZE.kills} kills, {len(soak.world.model.prompts)} agents started"
    refusals = f"{answers[502]} failed, {answers[403]} over a rate limit, {answers[401]} with a dead token"
    return [
        Figure("linked Issues", len(soak.plots), "Issues", note=size),
        Figure("time", seconds, "s", note=f"{hours:.0f} hours on a clock {SIZE.speed} times as fast"),
        Figure("requests", answers.total(), "requests", note=refusals),
    ]


def faults(soak):
    return [
        Figure(what, len(some), "", 0, f"{str(some[0])[:80]}; see {soak.evidence}" if some else "")
        for what, some in soak.faults.items()
    ]


def waste(soak):
    runs = runs_of(soak)
    finished, flaky = runs["all"] - runs["cut short"], sum(plot.has_flaked for plot in soak.plots.values())
    note = (
        f"{runs['changed nothing']} of {finished}, with {flaky} flaky checks; {runs['cut short']} cut short"
    )
    codes = Counter(why.partition(":")[0] for why in soak.left_to_a_person.values())
    reasons = f"{dict(codes)}; see {soak.evidence}" if codes else ""
    return [
        Figure("paid Runs that changed nothing", runs["changed nothing"] / finished * 100, "%", note=note),
        Figure("commands that had to be typed again", soak.cast.retyped, "", note="GitHub was failing"),
        Figure("ended with a person, though nothing needed one", codes.total(), "Issues", note=reasons),
    ]


def growth(soak):
    runs, held = zip(*soak.memory[len(soak.memory) // 3 :], strict=True)  # once it has warmed up
    slope = statistics.linear_regression(runs, held).slope
    used = subprocess.run(["du", "-sk", soak.world.data_dir], capture_output=True, check=True).stdout.split()[
        0
    ]
    return [
        Figure("memory at most", max(held) / 2**20, "MB", 250),
        Figure("memory growth", slope / 1024, "KB a Run", note=f"over the last {runs[-1] - runs[0]} Runs"),
        Figure("data folder", int(used) / len(soak.plots), "KB an Issue", note="with every transcript kept"),
    ]
