"""`hostler worker`."""

import os
import re
from importlib.util import find_spec
from pathlib import Path

import click

from bot.cli.command import command
from dispatch.refusal import Refusal


@command(
    "HOSTLER_URL=https://hostler.example.com HOSTLER_TOKEN=... hostler worker --data-dir /var/lib/hostler"
)
@click.option(
    "--data-dir", required=True, type=Path, metavar="D", help="The folder for its code and checkouts."
)
def worker(data_dir: Path) -> None:
    """Execute Runs for a server, as one of its Machines.

    It needs HOSTLER_URL, its Machine's HOSTLER_TOKEN and its model keys. The server tells it the rest.
    """
    url, token = (os.environ.get(name, "").strip() for name in ("HOSTLER_URL", "HOSTLER_TOKEN"))
    if not re.fullmatch(r"https?://[\w.:\[\]-]+(/\S*)?", url):
        raise Refusal(
            "bad_url", "set HOSTLER_URL to the server's address, such as https://hostler.example.com"
        )
    if not re.fullmatch(r"[!-~]+", token):
        raise Refusal("unauthorized", "set HOSTLER_TOKEN; `hostler token create NAME --machine M` makes one")
    if find_spec("temporalio") is None:
        raise Refusal("no_engine", "a worker needs Hostler installed with its `temporal` extra")
    from bot.worker import work

    work(url, token, data_dir.expanduser().resolve())
