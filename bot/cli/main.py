"""The `hostler` command. It loads only the module of the command that was typed, to start quickly."""

import io
import sys
from importlib import import_module
from typing import Any

import click

from bot.cli.command import Group
from bot.cli.output import note
from dispatch.refusal import Refusal

COMMANDS = {
    "serve": "serve",
    "doctor": "doctor",
    "status": "status",
    "report": "report",
    "dashboard": "dashboard",
    "queue": "queue",
    "task": "task",
    "fleet": "fleet",
    "project": "fleet",
    "machine": "fleet",
    "job": "fleet",
    "token": "token",
    "worker": "worker",
    "backup": "backup",
    "parse": "parse",
    "completion": "completion",
}
"""Each command, and the module of `bot.cli` that defines it under the same name."""
EXAMPLES = (
    "hostler status",
    'hostler task run "Fix the flaky login test" --repo acme/app',
    "hostler task logs -f app#12",
    "HOSTLER_URL=https://hostler.example.com HOSTLER_TOKEN=... hostler queue",
)
INTERRUPTED = 130


class Hostler(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        found: click.Command = getattr(import_module(f"bot.cli.{COMMANDS[cmd_name]}"), cmd_name)
        return found

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:
            raise click.NoSuchCommand(error.command_name, possibilities=COMMANDS, ctx=ctx) from None

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except Refusal as refusal:
            note(str(refusal))
            ctx.exit(1)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)  # click would say "Aborted!", which here is the name of a control


@click.group(cls=Hostler, examples=EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="hostler", message="hostler %(version)s")
def hostler() -> None:
    """Takes labelled GitHub Issues to merged pull requests with coding agents."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    hostler(prog_name="hostler")
