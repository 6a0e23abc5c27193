"""What the inspection and a clean `verify` add between an agent's last word and its Run's Outcome."""

import asyncio
import os
import tempfile
import time
from pathlib import Path
from statistics import median

from dispatch.runner.spec import AgentSpec
from tests.bench.figures import Figure
from tests.runner.yard import Yard, commit

FILES = 20_000
SAMPLES = 5
AGENT = (
    "until test -e ~/go; do sleep 0.05; done; echo more >>part7/file700.py; touch part7/new.py; echo finished"
)


async def after_the_agent(yard: Yard, workspace: str, script: str = AGENT, **fields: object) -> float:
    """Milliseconds. The agent ends once the Machine is idle, as it is by the end of any real agent's work."""
    agent = AgentSpec(credential="main", harness="command", command=("sh", "-c", script))
    order = await yard.order("", agent=agent, workspace=workspace, **fields)
    started, finished = asyncio.Event(), []

    def report(event) -> None:
        if event.kind == "prompt":
            started.set()
        elif event.kind == "output" and "finished" in event.text:
            finished.append(time.perf_counter())

    run = asyncio.create_task(yard.runner.execute(order, report, asyncio.Event()))
    await started.wait()
    await yard.idle()
    await asyncio.to_thread(os.sync)
    await asyncio.sleep(1)
    (yard.data / "workspaces" / workspace / "home/go").touch()
    outcome = await run
    ended = time.perf_counter()
    assert outcome.head, outcome
    await yard.runner.discard(workspace)
    await yard.idle()
    return (ended - finished[0]) * 1000


async def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as name:
        yard = Yard(Path(name))
        lines = (f"def step_{n}(value):\n    return value + {n}\n" * 10 for n in range(FILES))
        commit(yard.origin, {f"part{n // 100}/file{n}.py": text for n, text in enumerate(lines)})
        inspected = [await after_the_agent(yard, f"plain-{n}", verify="") for n in range(SAMPLES)]
        verified = [await after_the_agent(yard, f"verified-{n}", verify="true") for n in range(SAMPLES)]
        await yard.runner.background.close()
    return [
        Figure(f"agent's end → Outcome, {FILES:,} files: inspection and commit", median(inspected), "ms"),
        Figure('the same, with `verify = "true"` in a fresh copy', median(verified), "ms", 300),
    ]
