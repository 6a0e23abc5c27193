"""Keeps the garbage collector's pauses short.

A full collection stops the event loop for as long as it takes to visit every object, which is 100 ms with
15,000 Issues in the cache. So objects that have lasted are frozen, which hides them from later collections.
A frozen object is still freed with its last reference. Only one that ends up in a cycle is lost, so freezing
is kept rare: a small server never needs it after its start.
"""

import asyncio
import gc

THRESHOLDS = 10_000, 3, 2
"""With a lower first one, listing a long queue, which makes no cycles, would set off a full collection."""
MOST_OLD = 30_000
"""Objects that a full collection may have to visit before they are frozen."""
LOOK_EVERY = 1
OLD = 2


def tune() -> None:
    """Call once the imports are done. What they made lives for good."""
    gc.freeze()
    gc.set_threshold(*THRESHOLDS)


def freeze_if_many() -> None:
    if len(gc.get_objects(OLD)) > MOST_OLD:
        gc.collect()
        gc.freeze()


async def keep_pauses_short() -> None:
    """Runs until it is cancelled. Objects grow old only in a collection, so it counts them after one."""
    counted = None
    while True:
        if counted != (counted := gc.get_stats()[1:]):
            freeze_if_many()
        await asyncio.sleep(LOOK_EVERY)
