"""Waiting on conditions, never for a length of time."""

import asyncio
import inspect
import time

PATIENCE = 150  # seconds; only a test that is going to fail waits this long
POLL = 0.005


async def until(condition, explain=lambda: ""):
    deadline = time.monotonic() + PATIENCE
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        if time.monotonic() > deadline:
            raise AssertionError(f"still waiting after {PATIENCE} s. {explain()}")
        await asyncio.sleep(POLL)


def whereabouts(task):
    """The task's name and the calls in which it waits."""
    places, step = [], task.get_coro()
    while frame := getattr(step, "cr_frame", None):
        places.append(f"{frame.f_code.co_qualname}:{frame.f_lineno}")
        step = step.cr_await
    return f"{task.get_name()}: {' > '.join(places)}"
