"""`hostler worker`: a worker's entry point."""

import gc
import sys
from pathlib import Path

import structlog
import uvloop

from bot import data_folder, logs
from bot.signals import stop_on_signals
from dispatch.remote.worker import Worker
from frontier.clock import Clock

log = structlog.get_logger()


def work(url: str, token: str, data_dir: Path) -> None:
    """Returns once a signal has stopped it. Raises a Refusal if the server will not have it."""
    scrubber = logs.Scrubber()
    logs.configure(sys.stderr, scrubber)

    async def serve() -> None:
        worker = Worker(url, token, data_dir, Clock())
        scrubber.scrub = worker.secrets.scrub
        await worker.serve(stop_on_signals())

    gc.freeze()
    with data_folder.claim(data_dir):
        uvloop.run(serve())
    log.info("stopped")
