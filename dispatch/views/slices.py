"""Builds a long list without holding up the event loop."""

import asyncio
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
View = TypeVar("View")
AT_A_TIME = 250


async def in_slices(view: Callable[[Item], View], items: Sequence[Item], size: int = AT_A_TIME) -> list[View]:
    views = list(map(view, items[:size]))
    for start in range(size, len(items), size):
        await asyncio.sleep(0)
        views += map(view, items[start : start + size])
    return views
