"""Restarts the app inside the same process after a write to the store has failed."""

import asyncio
import shutil
from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any

import structlog

from bot.app import App, open_app
from dispatch.refusal import Refusal
from frontier.background import first_of
from frontier.clock import Clock

log = structlog.get_logger()
ROOM = 8 * 2**20
"""Enough for the store's log of changes. Runs wait for `min_free_disk_mb` besides."""
FIRST_PAUSE, LONGEST_PAUSE = 1, 60
STEADY = 600
"""A failure after this many seconds of work is a new one, and not the last one again."""


async def keep_open(
    config_path: Path,
    clock: Clock,
    stop: asyncio.Event,
    on_open: Callable[[App], None],
    first: Callable[[Path, Clock], AbstractAsyncContextManager[App]] = open_app,
) -> None:
    """Until `stop` is set. Raises a Refusal only if the app cannot be opened the first time."""
    pause = 0
    while not stop.is_set():
        try:
            async with (open_app if pause else first)(config_path, clock) as app:
                on_open(app)
                opened = clock.now()
                await _unless(stop, app.store_failed.wait())
                if app.db.failure is None:
                    log.info("stopping; Runs are being paused")
                    return
                is_new = not pause or clock.now() > opened + STEADY
                pause = FIRST_PAUSE if is_new else min(2 * pause, LONGEST_PAUSE)
                if is_new:
                    await _unless(stop, app.dispatcher.notifier.post(app.db.failure.message))
                # Still open, so that the data folder stays claimed and every request is told the reason.
                await _unless(stop, _room_in(app.db.path.parent, clock, pause))
        except (Refusal, OSError) as error:
            if not pause:
                raise
            pause = min(2 * pause, LONGEST_PAUSE)
            log.error("cannot open again yet", reason=str(error), next_try_s=pause)
            await _unless(stop, clock.sleep(pause))


async def _room_in(folder: Path, clock: Clock, pause: float) -> None:
    await clock.sleep(pause)
    while shutil.disk_usage(folder).free < ROOM:
        await clock.sleep(FIRST_PAUSE)


async def _unless(stop: asyncio.Event, work: Coroutine[Any, Any, object]) -> None:
    working, _ = await first_of(work, stop.wait())
    if working.done():
        working.result()
