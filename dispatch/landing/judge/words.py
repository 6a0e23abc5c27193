"""How a reason quotes other people's words."""

from collections.abc import Iterable

from frontier.rules.markdown import legible
from frontier.wording import first_few


def quoted(text: str, limit: int = 100) -> str:
    """Someone else's words, on one short line."""
    return f'"{" ".join(legible(text).split())[:limit]}"'


def checks_named(names: Iterable[str]) -> str:
    ordered = sorted(set(names))
    return f"check{'s' * (len(ordered) > 1)} {first_few(list(map(quoted, ordered)), 5)}"


def joined(parts: Iterable[str]) -> str:
    """A list as a sentence has it: "a, b and c"."""
    *most, last = list(dict.fromkeys(parts)) or [""]
    return f"{', '.join(most)} and {last}" if most else last
