"""`hostler queue`."""

import gc
import json
import time
from typing import Any

import click

from bot.cli import completion
from bot.cli.client import NO_SERVER, act, connect, remote_url
from bot.cli.command import command, group, json_option
from bot.cli.output import moment, note, say_json, table
from bot.cli.place import data_dir
from bot.cli.remedies import with_remedy
from dispatch.refusal import Refusal
from frontier.wording import counted, span

Rows = list[dict[str, Any]]


@group("hostler queue", "hostler queue --flock nightly --json", invoke_without_command=True)
@click.option("--flock", metavar="F", shell_complete=completion.flocks, help="Only this flock's entries.")
@click.option("--machine", metavar="M", shell_complete=completion.machines, help="Only those pinned to M.")
@click.option("--project", metavar="P", shell_complete=completion.projects, help="Only this Project's.")
@json_option
def queue(as_json: bool, **filters: str | None) -> None:
    """Show what waits, in order, and why.

    A filter keeps each entry's POS. With no server running, this shows the last queue stored.
    """
    if click.get_current_context().invoked_subcommand:
        return
    gc.disable()  # a long queue makes many objects, and no garbage
    rows, unadopted = _read(filters)
    if as_json:
        say_json(rows)
    else:
        _show(rows)
    if unadopted:
        note(f"Not shown: {counted(unadopted, 'Issue')} with older labels, until `hostler project adopt`.")


@command(
    "hostler queue move app#52 --top",
    "hostler queue move app#52 --before lib#7",
    "hostler queue move app#52 --to 3",
    of=queue,
)
@completion.task_argument
@click.option("--top", is_flag=True, help="To position 1.")
@click.option("--before", metavar="TASK", shell_complete=completion.tasks, help="To just before this task.")
@click.option("--to", metavar="POS", help="To this position.")
@json_option
def move(as_json: bool, **body: object) -> None:
    """Move a waiting entry.

    It takes the rank and the level of where it lands, up or down.
    """
    act("/api/queue/move", as_json, **body)


def _read(filters: dict[str, str | None]) -> tuple[Rows, int]:
    try:
        with connect().open("/api/queue", **filters) as response:
            return json.load(response), int(response.getheader("hostler-unadopted", 0))
    except Refusal as refusal:
        if refusal.code != NO_SERVER or remote_url() or (stored := _stored(filters)) is None:
            raise
        return stored


def _stored(filters: dict[str, str | None]) -> tuple[Rows, int] | None:
    from dispatch.views.filters import STORED_QUEUE, filtered

    try:
        stored = json.loads((data_dir() / STORED_QUEUE).read_bytes())
    except (OSError, ValueError):
        return None
    rows = filtered(stored["rows"], stored["names"], **filters)
    when = f"{moment(stored['at'])}, {span(time.time() - stored['at'])} ago"
    note(f"No server is running; this is the last queue stored, at {when}.")
    return rows, stored["unadopted"]


def _show(rows: Rows) -> None:
    table(
        {
            "POS": [row["pos"] for row in rows],
            "TASK        ": [row["task"] for row in rows],
            "LEVEL": [f"{row['level']} (was {row['was']})" if row["was"] else row["level"] for row in rows],
            "WHERE         ": [row["where"] for row in rows],
            "FROM      ": [row["from"] for row in rows],
            "WAITED": [span(row["waited_s"]) for row in rows],
            "WHY NOT YET": [with_remedy(row["why"], row["code"]) for row in rows],
        }
    )
