"""`hostler report`."""

from collections.abc import Sequence

import click

from bot.cli import completion
from bot.cli.client import connect
from bot.cli.command import command, json_option
from bot.cli.listing import Item
from bot.cli.needs import need_lines, review_lines
from bot.cli.output import heading, moment, say, say_json
from frontier.wording import dollars


@command("hostler report", "hostler report --since 3d --project app")
@click.option("--since", metavar="SPAN", help='How far back to look, such as "12h" or "3d". Default: 1d.')
@click.option("--project", metavar="P", shell_complete=completion.projects, help="Only this Project.")
@json_option
def report(as_json: bool, **query: str | None) -> None:
    """Show what merged, what to review, what needs a person, and what was spent."""
    told = connect().get("/api/report", **query)
    if as_json:
        say_json(told)
        return
    say(f"Since {moment(told['since'])}")
    merged, unmerged, landing = told["merged"], told["unmerged"], told["landing"]
    _section(f"Merged: {len(merged):,}", list(map(_result, merged)))
    if unmerged:
        _section(f"Not merged: {len(unmerged):,}", list(map(_result, unmerged)))
    _section(f"To review, in this order: {len(told['to_review']):,}", review_lines(told["to_review"]))
    if landing:
        _section(f"Also on their way: {len(landing):,}", list(map(_result, landing)))
    _section(f"Needs a person: {len(told['needs_a_person']):,}", need_lines(told["needs_a_person"]))
    spent = [f"{project}: {dollars(usd)}" for project, usd in told["spent_by_project"].items()]
    _section(f"Spent: {dollars(told['spent_usd'])}", spent)


def _section(title: str, lines: Sequence[str]) -> None:
    say("")
    heading(title)
    say(*(f"  {line}" for line in lines))


def _result(item: Item) -> str:
    pull = f"pull request #{item['pull']}" if item["pull"] else ""
    pull += f" into {item['branch']}" if item["branch"] else ""
    facts = item["result"].replace("_", " "), pull, moment(item["at"]), dollars(item["cost_usd"])
    return f"{item['task']} {item['title']} ({', '.join(filter(None, facts))})"
