"""Reads that mark their Project when GitHub fails."""

import asyncio
import gc
import inspect

from frontier.github import branches


async def test_a_read_that_is_cancelled_before_it_begins_is_closed_and_not_left_to_warn(world):
    access = world.dispatcher.landings.access("acme/app")
    read = branches.demands_signatures(access.repo, "main")
    task = asyncio.create_task(access.read(read))
    task.cancel()
    await asyncio.wait([task])
    del task
    gc.collect()
    assert inspect.getcoroutinestate(read) == inspect.CORO_CLOSED
