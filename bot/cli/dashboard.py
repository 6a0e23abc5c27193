"""`hostler dashboard`."""

from bot.cli.client import connect
from bot.cli.command import command
from bot.cli.output import note, say


@command("hostler dashboard")
def dashboard() -> None:
    """Print a one-time link that signs you in to the Dashboard."""
    link = connect().post("/api/dashboard/link")
    say(link["url"])
    note(f"The link works once, within {link['expires_in_s'] // 60} minutes.")
