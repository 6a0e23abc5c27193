"""`hostler parse`. Its imports are late, so that `--help` stays quick."""

import re

import click

from bot.cli.command import command
from bot.cli.output import say_json
from bot.cli.text import read_text
from dispatch.refusal import Refusal


@command(
    "hostler parse --as acme/app#100 issue.md", "echo '/priority high' | hostler parse --as acme/app#100 -"
)
@click.option("--as", "issue", metavar="TASK", required=True, help="The Issue that the text belongs to.")
@click.option(
    "--host", metavar="HOST", default="github.com", help="The host of GitHub's URLs, if not github.com."
)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(readable=False))
def parse(issue: str, host: str, files: tuple[str, ...]) -> None:
    """Show how texts would be read. Needs no config.

    For each FILE (- is stdin) it prints one JSON line: the blockers that it would name as an Issue's body,
    and the commands that it would run as a comment.
    """
    from bot.commands.parse import read_commands
    from dispatch.views.names import task_named
    from frontier.rules.dependencies import read_links

    if not (project := re.search(r"([\w.-]+/[\w.-]+)(?:\s*#|/issues/|/pull/)", issue.lower())):
        raise Refusal("unknown_task", f"{issue[:80]!r} names no task; write acme/app#12 or the Issue's URL")
    ref = task_named(issue, [project[1]])
    for file in files:
        links = read_links(text := read_text(file), ref, host.lower())
        read = {"blocked_by": list(map(str, links.blocked_by)), "blocks": list(map(str, links.blocks))}
        say_json(read | {"commands": [each._asdict() for each in read_commands(text)]}, one_line=True)
