"""Builds a long list without holding up the event loop."""

import asyncio
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
View = TypeVar("View")
AT_A_TIME = 250


async def in_slices(view: Callable[[Item], View], items: Sequence[Item]) -> list[View]:
    views = list(map(view, items[:AT_A_TIME]))
    for start in range(AT_A_TIME, len(items), AT_A_TIME):
        await asyncio.sleep(0)
        views += map(view, items[start : start + AT_A_TIME])
    return views
