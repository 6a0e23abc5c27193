"""`hostler task logs`."""

from collections.abc import Iterator

import click

from bot.cli.client import connect
from bot.cli.command import command, json_option
from bot.cli.completion import task_argument
from bot.cli.listing import Item
from bot.cli.output import heading, moment, note, say, say_json

WAIT = 20
MARGINS = {"step": "-- ", "prompt": "> ", "text": "", "tool": "$ ", "output": "  "}
"""The kinds of event that people read, and how their lines begin."""


@command("hostler task logs app#12", "hostler task logs -f app#12")
@task_argument
@click.option("-f", "--follow", is_flag=True, help="Go on until the task is neither running nor queued.")
@json_option
def logs(task: str, follow: bool, as_json: bool) -> None:
    """Print the transcripts of a task's Runs.

    With --json, each event is one line.
    """
    shown = None
    for page in _pages(task, follow):
        run = page["run"]
        if as_json:
            for event in page["events"]:
                say_json({"run": run["id"], **event}, one_line=True)
        else:
            if run["id"] != shown:
                heading(_title(run))
            say(*(line for event in page["events"] for line in _lines(event)))
        shown = run["id"]
    if shown is None:
        note(f"{task} has had no Run; `hostler task why` says what it waits for.")


def _pages(task: str, follow: bool) -> Iterator[Item]:
    client, cursor = connect(), None
    while True:
        page = client.get("/api/tasks/logs", task=task, cursor=cursor, wait=WAIT if follow else 0)
        cursor = page["cursor"]
        if page["run"]:
            yield page
        elif not (follow and page["active"]):
            return


def _title(run: Item) -> str:
    deleted = "; its transcript was deleted" if run["deleted"] else ""
    return f"== Run {run['id']}: {run['activity']} on {run['machine']}, {moment(run['started'])}{deleted}"


def _lines(event: Item) -> list[str]:
    if (margin := MARGINS.get(event["kind"])) is None:
        return []
    return [f"{margin}{line}" for line in click.unstyle(event["text"]).splitlines()]
