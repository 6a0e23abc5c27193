"""Keeps the data folder from growing without end."""

import asyncio

from dispatch.core import Core
from dispatch.runs.checkouts import Checkouts
from dispatch.runs.live import Runs
from dispatch.store.queries import forget_facts, runs_to_prune

PRUNED_AT_ONCE = 200
REMEMBER_COMMANDS = 90 * 86400


async def keep_house(core: Core, runs: Runs, checkouts: Checkouts) -> None:
    now = core.now()
    forget_facts(core.db, "once", now - REMEMBER_COMMANDS)
    await checkouts.tidy()
    while old := runs_to_prune(core.db, now - core.settings.fleet.keep_transcripts, PRUNED_AT_ONCE):
        with core.db.transaction():
            for run in old:
                runs.forget(run)
        await asyncio.sleep(0)
