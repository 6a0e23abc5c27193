"""Times and reasons as people read them."""

from datetime import UTC, datetime

REASON_LENGTH = 300


def moment(when: float) -> str:
    return datetime.fromtimestamp(when, UTC).strftime("%Y-%m-%d %H:%M UTC")


def headline(message: str) -> str:
    """The first line of a failure, short enough for a table."""
    line = message.strip().partition("\n")[0].rstrip(" :.\r")
    return line if len(line) <= REASON_LENGTH else f"{line[: REASON_LENGTH - 1]}…"
