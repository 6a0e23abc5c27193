"""Work in a fresh process, which shares no heap and no failure with its caller.

Measurements take turns, since each needs the cores to itself. One that only waits can give its turn away.
"""

import asyncio
import fcntl
import importlib
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile

TURN = "HOSTLER_BENCH_TURN"
"""Names the file that the modules of one run lock."""


def called(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


async def apart(work, *arguments):
    return await asyncio.to_thread(called, work, *arguments)


def measured(name, seconds):
    """A module's figures, and for how many seconds it had the turn."""
    return called(_measure, name, seconds)


@asynccontextmanager
async def resting():
    """Other measurements run meanwhile, and it ends only when one of them is over."""
    _turn().give()
    try:
        yield
    finally:
        await asyncio.to_thread(_turn().take)


class _Turn:
    def __init__(self):
        self._file = Path(os.environ[TURN]).open() if TURN in os.environ else TemporaryFile()  # noqa: SIM115
        self.seconds, self._since = 0, time.monotonic()

    def take(self):
        fcntl.flock(self._file, fcntl.LOCK_EX)
        self._since = time.monotonic()

    def give(self):
        self.seconds += time.monotonic() - self._since
        fcntl.flock(self._file, fcntl.LOCK_UN)


_turn = cache(_Turn)


def _measure(name, seconds):
    _turn().take()
    figures = asyncio.run(asyncio.wait_for(importlib.import_module(f"tests.bench.{name}").measure(), seconds))
    _turn().give()
    return figures, _turn().seconds
