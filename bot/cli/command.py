"""What every command shares: `--config`, examples in its help, and `--json`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Function = Callable[..., None]
CONFIG = "hostler.config"

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


class Command(click.Command):
    def __init__(self, *args: Any, examples: tuple[str, ...] = (), **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.examples = examples
        self.params.append(
            click.Option(
                ["--config"],
                type=click.Path(readable=False),
                metavar="FILE",
                expose_value=False,
                callback=_remember_config,
                help="The config file. Default: $HOSTLER_CONFIG, or ./hostler.toml.",
            )
        )

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if self.examples:
            with formatter.section("Examples"):
                formatter.write("".join(f"  {example}\n" for example in self.examples))


class Group(Command, click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


def command(
    *examples: str, of: Group | None = None, name: str | None = None
) -> Callable[[Function], Command]:
    def declare(function: Function) -> Command:
        declared = click.command(name, cls=Command, examples=examples)(function)
        if of:
            of.add_command(declared)
        return declared

    return declare


def group(*examples: str, **settings: Any) -> Callable[[Function], Group]:
    return click.group(None, cls=Group, examples=examples, **settings)


def config_path() -> Path:
    named = click.get_current_context().meta.get(CONFIG) or os.environ.get("HOSTLER_CONFIG")
    return Path(named or "hostler.toml").expanduser()


def _remember_config(context: click.Context, _: click.Parameter, path: str | None) -> None:
    if path:
        context.meta[CONFIG] = path  # shared by a command and the groups above it
