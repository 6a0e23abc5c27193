"""Counts, lists, money and lengths of time, as every layer words them."""

from collections.abc import Sequence

UNITS = (("d", 86400), ("h", 3600), ("m", 60))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(items: Sequence[object], most: int) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1].rstrip()}…"


def dollars(amount: float) -> str:
    return f"${max(amount, 0):,.2f}"


def span(seconds: float) -> str:
    """In its largest unit, rounded down."""
    for unit, size in UNITS:
        if seconds >= size:
            return f"{int(seconds // size)}{unit}"
    return f"{max(int(seconds), 0)}s"
