"""How long a Run takes to start its agent, beside `git clone` of the same repository."""

import asyncio
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from dispatch.runner.git.mirror import Remote
from dispatch.runner.spec import AgentSpec
from frontier.clock import Clock
from tests.bench.figures import Figure, percentile
from tests.runner.yard import GIT_ENV, Yard
from tests.standin import StandIn

FILES = 20_000
AGENT = AgentSpec(credential="main", harness="command", command=("sh", "-c", "echo started; exec sleep 600"))


async def to_first_output(yard: Yard, workspace: str, **fields: object) -> float:
    """Milliseconds from `execute` to the agent's first words, with the sandbox on."""
    order = await yard.order("", agent=AGENT, workspace=workspace, **fields)
    stop, spoke = asyncio.Event(), []

    def report(event) -> None:
        if event.kind == "output":
            spoke.append(time.perf_counter())
            stop.set()

    started = time.perf_counter()
    await yard.runner.execute(order, report, stop)
    return (spoke[0] - started) * 1000


async def clone(url: str, folder: Path) -> float:
    started = time.perf_counter()
    await asyncio.to_thread(subprocess.run, ["git", "clone", "-q", url, folder], env=GIT_ENV, check=True)
    return (time.perf_counter() - started) * 1000


async def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yard = Yard(folder)
        small = [await to_first_output(yard, f"small-{n}") for n in range(21)][1:]
        async with StandIn(folder / "github", Clock(), strict=False) as github:
            lines = (f"def step_{n}(value):\n    return value + {n}\n" * 10 for n in range(FILES))
            files = {f"part{n // 100}/file{n}.py": text for n, text in enumerate(lines)}
            repo = github.add_repo("acme/large", files=files)
            large = {"base": await repo.head()}
            await yard.mirror.fetch(Remote(repo.clone_url, github.tokens["writer"]))
            clones, first, warm = [], [], []
            for n in range(3):
                clones.append(await clone(repo.clone_url, folder / f"clone-{n}"))
                large["project_id"] = project = n + 2  # one that has no spare yet
                await yard.mirrors.of(project).fetch(Remote(repo.clone_url, github.tokens["writer"]))
                first.append(await to_first_output(yard, f"first-{n}", **large))
                await yard.idle()
                warm.append(await to_first_output(yard, f"warm-{n}", **large))
                await yard.idle()
    return [
        Figure("execute → agent speaks, small repository (p95)", percentile(small, 95), "ms", 100),
        Figure(f"git clone, {FILES:,} files", median(clones), "ms"),
        Figure("execute → agent speaks, no spare checkout", median(first), "ms"),
        Figure("execute → agent speaks, warm", median(warm), "ms"),
        Figure("warm, against git clone", median(clones) / median(warm), "times", 2, at_least=True),
    ]
