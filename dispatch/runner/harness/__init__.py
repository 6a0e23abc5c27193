"""The agent programs, behind one interface."""

import asyncio
import importlib
from collections.abc import Iterable
from contextlib import suppress
from typing import cast

import structlog

from dispatch.runner.gateway import prices
from dispatch.runner.harness.base import AgentResult, Assignment, HarnessError, ThreadUnusableError
from dispatch.runner.harness.progress import Driver, Progress
from dispatch.runner.harness.provider import behind_gateway
from dispatch.runner.spec import HarnessName

log = structlog.get_logger()
GRACE = 10
"""Seconds that an interrupted agent has to save its Thread."""

_drivers: dict[HarnessName, Driver] = {}


async def warm(names: Iterable[HarnessName]) -> None:
    """Import these Harnesses ahead of their first Run, since each SDK takes about a second."""
    for name in names:
        with suppress(ImportError):
            await _driver(name)
        if name != "command":
            await prices.load_table()


async def run(assignment: Assignment) -> AgentResult:
    """Follow one prompt to its end. No process of the agent's is left, whatever happens."""
    progress = Progress(assignment)
    work = asyncio.create_task(_drive(assignment, progress))
    alarms = [asyncio.create_task(event.wait()) for event in (assignment.stop, progress.halted)]
    budget = asyncio.create_task(progress.follow_the_daily_budget())
    try:
        await asyncio.wait([work, *alarms], return_when=asyncio.FIRST_COMPLETED)
        if not work.done() and progress.interrupt:
            with suppress(Exception):
                async with asyncio.timeout(GRACE):
                    await progress.interrupt()
                    await asyncio.wait([work])
    finally:
        for task in (work, budget, *alarms):
            task.cancel()
        await asyncio.gather(work, budget, *alarms, return_exceptions=True)
    return _result(work, assignment, progress)


async def _driver(name: HarnessName) -> Driver:
    if name not in _drivers:
        module = await asyncio.to_thread(importlib.import_module, f"{__name__}.{name}")
        _drivers[name] = cast(Driver, module.drive)
    return _drivers[name]


async def _drive(assignment: Assignment, progress: Progress) -> str:
    if assignment.stop.is_set():
        raise asyncio.CancelledError
    if assignment.budget_usd <= 0:
        raise HarnessError("budget_spent", "Nothing is left of the budget.")
    drive = await _driver(assignment.agent.harness)
    async with behind_gateway(assignment, progress) as keyless:
        text = await drive(keyless, progress)
    progress.inputs.finished()
    return progress.final_message(text)


def _result(work: asyncio.Task[str], assignment: Assignment, progress: Progress) -> AgentResult:
    thread, cost = progress.thread, progress.cost_usd
    error = None if work.cancelled() else work.exception()
    if not work.cancelled() and error is None:
        return AgentResult(text=work.result(), thread=thread, cost_usd=cost)
    if assignment.stop.is_set() and not progress.failure:
        return AgentResult(interrupted=True, thread=thread, cost_usd=cost)
    if not progress.failure and not isinstance(error, HarnessError):
        log.error("harness crashed", harness=assignment.agent.harness, exc_info=error)
        error = HarnessError("internal_error", f"The {assignment.agent.harness} Harness crashed: {error!r}")
    return AgentResult(
        failure=progress.failure or cast(HarnessError, error).failure,
        drops_thread=any(isinstance(each, ThreadUnusableError) for each in (error, progress.halted_by)),
        thread=thread,
        cost_usd=cost,
    )
