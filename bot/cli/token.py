"""`hostler token`."""

import click

from bot.cli import completion
from bot.cli.client import act, connect
from bot.cli.command import command, group, json_option
from bot.cli.listing import Columns, listing
from bot.cli.output import moment, say, say_json

TOKENS: Columns = {
    "NAME": "name",
    "KIND": "kind",
    "MACHINE": "machine",
    "CREATED": lambda token: moment(token["created"]),
    "BY": "created_by",
}


@group("hostler token create laptop", "hostler token revoke laptop")
def token() -> None:
    """Make and revoke tokens for the API."""


@command(
    "hostler token create laptop",
    "hostler token create ci --automation",
    "hostler token create gpu-1 --machine gpu-1",
    of=token,
)
@click.argument("name")
@click.option("--automation", is_flag=True, help="For a script: no --now, tokens or backups.")
@click.option("--machine", metavar="M", shell_complete=completion.machines, help="For this Machine's worker.")
@json_option
def create(as_json: bool, **body: object) -> None:
    """Make a token and print it, this once."""
    made = connect().post("/api/tokens/create", **body)
    if as_json:
        say_json(made)
    else:
        say(made["token"])


@command("hostler token list", of=token, name="list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens' names and kinds."""
    listing("/api/tokens", TOKENS, as_json)


@command("hostler token revoke laptop", of=token)
@click.argument("name", shell_complete=completion.tokens)
@json_option
def revoke(name: str, as_json: bool) -> None:
    """Revoke a token, at once."""
    act("/api/tokens/revoke", as_json, name=name)
