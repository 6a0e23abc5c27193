"""`hostler task logs`."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import click

from bot.cli.client import NO_SERVER, NoToken, connect
from bot.cli.command import command, json_option
from bot.cli.completion import task_argument
from bot.cli.listing import Item
from bot.cli.output import heading, moment, note, say, say_json
from dispatch.refusal import Refusal
from frontier.wording import counted

WAIT = 20
SILENCE = 3 * WAIT  # a host that is replaced may never close its connections
PATIENCE = 300
RETRY_AFTER = 0.5
OUTAGES = (NO_SERVER, "no_answer", "bad_answer", "store_failed")
"""`bad_answer` is a proxy's, while nothing is behind it."""
MARGINS = {"step": "-- ", "prompt": "> ", "text": "", "tool": "$ ", "output": "  "}
"""The kinds of event that people read, and how their lines begin."""


@command("hostler task logs app#12", "hostler task logs -f app#12")
@task_argument
@click.option("-f", "--follow", is_flag=True, help="Go on until the task is neither running nor queued.")
@click.option(
    "--patience",
    type=click.IntRange(min=0),
    default=PATIENCE,
    metavar="SECONDS",
    help=f"With -f, how long to wait for a server that goes away, as in a deploy. {PATIENCE} by default.",
)
@json_option
def logs(task: str, follow: bool, patience: int, as_json: bool) -> None:
    """Print the transcripts of a task's Runs.

    With --json, each event is one line.
    """
    shown = None
    pages = _pages(task, follow, patience)
    for page in pages if as_json else _in_whole_lines(pages):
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


def _pages(task: str, follow: bool, patience: int) -> Iterator[Item]:
    page = _read(task, None, 0)  # a server that has never answered is not waited for
    while page["run"] or (follow and page["active"]):
        if page["run"]:
            yield page
        read = partial(_read, task, page["cursor"])
        try:
            page = read(WAIT if follow else 0)
        except Refusal as refusal:
            if not (follow and _is_outage(refusal)):
                raise
            page = _once_back(partial(read, 0), patience)


def _in_whole_lines(pages: Iterator[Item]) -> Iterator[Item]:
    """A page may end in the middle of a line of output, which then waits for the rest."""
    unfinished: Item | None = None
    for page in pages:
        events = list(page["events"])
        if unfinished:
            [start] = unfinished["events"]
            if unfinished["run"]["id"] != page["run"]["id"] or (events and events[0]["kind"] != "output"):
                yield unfinished
            else:
                events[:1] = [start | {"text": start["text"] + (events[0]["text"] if events else "")}]
        unfinished = None
        if events and events[-1]["kind"] == "output":
            lines, newline, rest = events[-1]["text"].rpartition("\n")
            if rest:
                unfinished = page | {"events": [events[-1] | {"text": rest}]}
                events[-1] = events[-1] | {"text": lines + newline}
        yield page | {"events": events}
    if unfinished:
        yield unfinished


def _read(task: str, cursor: str | None, wait: int) -> Item:
    client = connect()  # each time, since a restart changes the operator's token, and may change the port
    client.patience = SILENCE
    page: Item = client.get("/api/tasks/logs", task=task, cursor=cursor, wait=wait)
    return page


def _once_back(read: Callable[[], Item], patience: int) -> Item:
    allowed, since = counted(patience, "second"), time.monotonic()
    note(f"The server does not answer; waiting up to {allowed} for it.")
    while True:
        time.sleep(RETRY_AFTER)
        try:
            page = read()
        except Refusal as refusal:
            if not _is_outage(refusal):
                raise
            if time.monotonic() - since >= patience:
                cause = "it is not running" if isinstance(refusal, NoToken) else refusal.message
                raise Refusal(NO_SERVER, f"gave up on the server after {allowed}: {cause}") from None
        else:
            note("The server is back.")
            return page


def _is_outage(refusal: Refusal) -> bool:
    return refusal.code in OUTAGES or isinstance(refusal, NoToken)


def _title(run: Item) -> str:
    deleted = "; its transcript was deleted" if run["deleted"] else ""
    return f"== Run {run['id']}: {run['activity']} on {run['machine']}, {moment(run['started'])}{deleted}"


def _lines(event: Item) -> list[str]:
    if (margin := MARGINS.get(event["kind"])) is None:
        return []
    return [f"{margin}{line}" for line in click.unstyle(event["text"]).splitlines()]
