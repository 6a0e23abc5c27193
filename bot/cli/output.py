"""What is printed: plain lines that suit a pipe, in which other people's text cannot work the terminal."""

import json
import os
import re
import sys
import time
import unicodedata
from collections.abc import Mapping, Sequence

import click

# Control characters, line separators, and the marks that reorder what is shown.
_UNSAFE = r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]"
GAP = "  "
NOTHING = "-"


def harmless(text: str) -> str:
    if text.isprintable():
        return text
    return re.sub(_UNSAFE, lambda found: found[0].encode("unicode_escape").decode(), text)


def say(*lines: str) -> None:
    _write("".join(f"{harmless(line)}\n" for line in lines))


def note(line: str) -> None:
    """For the person and not the pipe."""
    click.echo(harmless(line), err=True)


def heading(text: str) -> None:
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    _write(f"{click.style(harmless(text), bold=True) if coloured else harmless(text)}\n")


def say_json(value: object, *, one_line: bool = False) -> None:
    _write(f"{json.dumps(value, indent=2 if sys.stdout.isatty() and not one_line else None)}\n")


def table(columns: Mapping[str, Sequence[object]]) -> None:
    """Nothing is wrapped or cut. Spaces after a heading set the least width of its column."""
    *aligned, last = ([name, *_cells(values)] for name, values in columns.items())
    head, *rows = map(GAP.join, zip(*map(_padded, aligned), last, strict=True))
    heading(head)
    _write("\n".join([*rows, ""]))


def moment(when: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(when))


def pulls(numbers: Sequence[int]) -> str:
    return ", ".join(f"#{number}" for number in numbers)


def _cells(values: Sequence[object]) -> list[str]:
    cells = [NOTHING if value is None or value == "" else str(value) for value in values]
    return cells if "".join(cells).isprintable() else [harmless(" ".join(cell.split())) for cell in cells]


def _padded(cells: list[str]) -> list[str]:
    if "".join(cells).isascii():
        width = max(map(len, cells))
        return [cell.ljust(width) for cell in cells]
    widths = [sum(map(_width, cell)) for cell in cells]
    width = max(widths)
    return [cell + " " * (width - own) for cell, own in zip(cells, widths, strict=True)]


def _width(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1


def _write(text: str) -> None:
    sys.stdout.write(text)
    sys.stdout.flush()  # here, where click ends quietly if the reader has gone
