"""`hostler serve`: the process around the app."""

import gc
import sys
from importlib.metadata import version
from pathlib import Path

import structlog
import uvloop
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from bot import logs
from bot.app import App
from bot.config.file import ConfigFile
from bot.reopening import keep_open
from bot.signals import stop_on_signals
from dispatch.refusal import Refusal
from frontier.clock import Clock
from frontier.settings import GitHubSettings

log = structlog.get_logger()


def serve(config_path: Path, clock: Clock | None = None) -> None:
    """Returns once a signal has stopped it. Raises a Refusal if it cannot start."""
    scrubber = logs.Scrubber()
    logs.configure(sys.stderr, scrubber)
    _check_key(ConfigFile(config_path).settings.github)
    gc.freeze()  # what the imports made lives for good, and a full collection of it stalls the loop
    uvloop.run(_serve(config_path, clock or Clock(), scrubber))


async def _serve(config_path: Path, clock: Clock, scrubber: logs.Scrubber) -> None:
    def on_open(app: App) -> None:
        scrubber.scrub = app.dispatcher.secrets.scrub
        log.info("serving", url=app.url, version=version("hostler"), config=str(app.config.path))
        if app.config.settings.github.webhook_secret() is None:
            log.warning("there is no webhook secret, so deliveries are refused and the sweep does all")

    await keep_open(config_path, clock, stop_on_signals(), on_open)
    log.info("stopped")


def _check_key(github: GitHubSettings) -> None:
    source = github.private_key_file or f"the variable {github.private_key_env}"
    pem = github.private_key()
    if pem is None:
        message = f"{source} should hold the App's private key, and is missing, empty or unreadable"
        raise Refusal("key_missing", f"{message}; generate a key on the App's settings page")
    try:
        key = load_pem_private_key(pem.encode(), None, unsafe_skip_rsa_key_validation=True)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPrivateKey):
        message = f"{source} does not hold an RSA private key; use the .pem file from GitHub, unchanged"
        raise Refusal("key_invalid", message)
