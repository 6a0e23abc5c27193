"""`hostler serve`: the server's entry point."""

import asyncio
import os
import sys
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path

import structlog
import uvloop

from bot import garbage, logs
from bot.app import App, open_app
from bot.config.app_key import check_app_key
from bot.config.file import ConfigFile
from bot.reopening import keep_open
from bot.setup.server import LeftUnfinished, open_after_setup
from bot.signals import stop_on_signals
from frontier.clock import Clock

log = structlog.get_logger()


def serve(config_path: Path, clock: Clock | None = None) -> None:
    """Returns once a signal has stopped it. Raises a Refusal if it cannot start."""
    scrubber = logs.Scrubber()
    logs.configure(sys.stderr, scrubber)
    if is_set_up := os.path.lexists(config_path):
        check_app_key(ConfigFile(config_path).settings.github)
    garbage.tune()
    uvloop.run(_serve(config_path, clock or Clock(), scrubber, is_set_up))


async def _serve(config_path: Path, clock: Clock, scrubber: logs.Scrubber, is_set_up: bool) -> None:
    def on_open(app: App) -> None:
        garbage.freeze_if_many()  # what was loaded from the store
        scrubber.scrub = app.dispatcher.secrets.scrub
        log.info("serving", url=app.url, version=version("hostler"), config=str(app.config.path))
        if app.config.settings.github.webhook_secret() is None:
            log.info("polling GitHub for changes, since the config has no webhook secret")

    stop = stop_on_signals()
    first = open_app if is_set_up else partial(open_after_setup, stop=stop)
    freezing = asyncio.create_task(garbage.keep_pauses_short())
    with suppress(LeftUnfinished):
        await keep_open(config_path, clock, stop, on_open, first)
    freezing.cancel()
    log.info("stopped")
