"""Work in a fresh process, which shares no heap, no lock and no failure with its caller."""

import asyncio
import importlib
import multiprocessing
from concurrent.futures import ProcessPoolExecutor


def called(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


async def apart(work, *arguments):
    return await asyncio.to_thread(called, work, *arguments)


def measured(name, seconds):
    return called(_measure, name, seconds)


def _measure(name, seconds):
    return asyncio.run(asyncio.wait_for(importlib.import_module(f"tests.bench.{name}").measure(), seconds))
