"""Shell completion, and the arguments that complete to names which the server knows."""

from collections.abc import Callable, Iterable
from typing import Any

import click

from bot.cli.client import connect
from bot.cli.command import command
from dispatch.refusal import Refusal

Completer = Callable[[click.Context, click.Parameter, str], list[str]]
PATIENCE = 2


def _offer(names: Iterable[str], typed: str) -> list[str]:
    return [name for name in names if name.startswith(typed.lower())]


def _from_server(path: str, key: str = "name") -> Completer:
    def complete(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
        try:
            with context.scope(cleanup=False):
                client = connect()
            client.patience = PATIENCE
            values: list[Any] = [each[key] for each in client.get(path)]
        except Refusal:
            return []
        names = (name for value in values for name in (value if isinstance(value, list) else [value]))
        return _offer(dict.fromkeys(names), typed)

    return complete


def levels(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    return _offer(("low", "normal", "high", "critical"), typed)


tasks = _from_server("/api/tasks", "task")
projects = _from_server("/api/projects")
machines = _from_server("/api/machines")
flocks = _from_server("/api/machines", "flocks")
tags = _from_server("/api/machines", "tags")
jobs = _from_server("/api/jobs")
tokens = _from_server("/api/tokens")

task_argument = click.argument("task", shell_complete=tasks)


@command(
    'eval "$(hostler completion bash)"     # in ~/.bashrc',
    'eval "$(hostler completion zsh)"      # in ~/.zshrc',
    "hostler completion fish | source      # in ~/.config/fish/config.fish",
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
def completion(shell: str) -> None:
    """Print a shell's completion script."""
    from click.shell_completion import get_completion_class

    kind = get_completion_class(shell)
    assert kind
    click.echo(
        kind(click.get_current_context().find_root().command, {}, "hostler", "_HOSTLER_COMPLETE").source()
    )
