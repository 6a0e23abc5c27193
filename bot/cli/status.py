"""`hostler status`."""

import time
from collections.abc import Iterator, Sequence

from bot.cli.client import connect
from bot.cli.command import command, json_option
from bot.cli.fleet import slots
from bot.cli.listing import Item
from bot.cli.needs import need_lines, review_lines
from bot.cli.output import heading, pulls, say, say_json
from frontier.wording import counted, dollars, span


@command("hostler status", "hostler status --json | jq -r .state")
@json_option
def status(as_json: bool) -> None:
    """Show the fleet's state, and what is in the way."""
    server = connect()
    now = server.get("/api/status")
    if now.pop("more_needs"):
        now["needs_a_person"] = server.get("/api/needs")
    if as_json:
        say_json(now)
        return
    machines = ", ".join(f"{each['name']} {slots(each)}" for each in now["machines"])
    heading(f"State:     {now['state']} ({', '.join(_modes(now))})")
    say(
        f"Projects:  {len(now['projects'])} watched",
        f"Machines:  {machines}",
        f"Queue:     {now['queued']:,} waiting",
        f"Spent:     {dollars(now['spent_today_usd'])} of {dollars(now['daily_budget_usd'])} in 24 hours",
    )
    for title, lines in _sections(now):
        if lines:
            say("")
            heading(title)
            say(*(f"  {' '.join(line.split())}" for line in lines))


def _modes(now: Item) -> Iterator[str]:
    yield f"Auto-dispatch {'on' if now['auto_dispatch'] else 'off'}"
    if now["suspended"]:
        yield "suspended"
    if now["manual_pass"]:
        yield "in a manual pass"


def _sections(now: Item) -> Iterator[tuple[str, Sequence[str]]]:
    projects = now["projects"]
    yield "Problems", now["problems"]
    yield "Parked Credentials", [f"{name}: {why}" for name, why in now["parked"].items()]
    yield "Held Machines", [f"{each['name']}: {each['note']}" for each in now["machines"] if each["note"]]
    yield "Held Projects", [f"{each['name']}: {each['note']}" for each in projects if each["note"]]
    yield (
        "Merging stopped",
        [f"{each['name']}: {why}" for each in projects for why in each["merging_stopped"]],
    )
    needs = now["needs_a_person"]
    yield "Needs a person", need_lines(need for need in needs if need["kind"] != "review")
    yield "To review, in this order", review_lines(need for need in needs if need["kind"] == "review")
    yield "Paced Projects", [_paced(each) for each in projects if each["paced"]]
    yield "Not adopted", [_unadopted(each) for each in projects if each["unadopted"]]
    yield "Running", list(map(_running, now["running"]))


def _paced(project: Item) -> str:
    several = f"; {project['must_land']} must land" if project["must_land"] > 1 else ""
    return f"{project['name']}: by {pulls(project['pulls'])}{several}"


def _unadopted(project: Item) -> str:
    name, issues = project["name"], counted(project["unadopted"], "Issue")
    return f"{name}: {issues} with older labels, until `hostler project adopt {name}`"


def _running(run: Item) -> str:
    so_far = f"{span(time.time() - run['started'])}, {dollars(run['cost_usd'])}"
    return f"{run['task']}: {run['activity']} on {run['machine']}, {so_far}"
