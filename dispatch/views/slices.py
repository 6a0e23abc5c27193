"""Builds a long list without holding up the event loop."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
View = TypeVar("View")
AT_A_TIME = 25
TURN = 0.001
"""The seconds after which other work gets its turn."""


async def in_slices(view: Callable[[Item], View], items: Sequence[Item]) -> list[View]:
    views: list[View] = []
    turn_ends = time.monotonic() + TURN
    for start in range(0, len(items), AT_A_TIME):
        if start and time.monotonic() > turn_ends:
            await asyncio.sleep(0)
            turn_ends = time.monotonic() + TURN
        views += map(view, items[start : start + AT_A_TIME])
    return views
