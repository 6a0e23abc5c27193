"""Error messages for a config, each with its line number."""

import re
import tomllib
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from typing import Any, NamedTuple

Key = tuple[str, ...]

# Strings and comments are matched whole, so that the brackets and line ends inside them do not count.
TOKEN = re.compile(
    r'"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?\'{3,5}|"(?:\\.|[^"\\])*"|\'[^\']*\'|#[^\n]*|[\[\]{}\n]', re.DOTALL
)


class Problem(NamedTuple):
    key: Key
    message: str
    fatal: bool = True
    """If not, the config is usable and the key has no effect."""


def dotted(key: Key) -> str:
    """The key as TOML spells it."""
    return ".".join(part if re.fullmatch(r"[\w-]+", part) else f'"{part}"' for part in key)


def nearest(word: str, known: Collection[str]) -> str | None:
    return next(iter(get_close_matches(word.lower().replace("-", "_"), known, n=1)), None)


def walk(data: dict[str, Any], under: Key = ()) -> Iterator[tuple[Key, Any]]:
    """Every key with its value, a table before the keys in it."""
    for name, value in data.items():
        yield (*under, name), value
        if isinstance(value, dict):
            yield from walk(value, (*under, name))


def described(problems: Collection[Problem], file: str, text: str) -> list[str]:
    """One line for each problem in the valid TOML `text`."""
    lines = _lines(text) if problems else {}
    return [_describe(problem, file, lines) for problem in problems]


def _describe(problem: Problem, file: str, lines: dict[Key, int]) -> str:
    # A key that is missing is blamed on the table that should hold it.
    holders = (problem.key[:length] for length in range(len(problem.key), 0, -1))
    line = next((lines[key] for holder in holders for key in (holder, _folded(holder)) if key in lines), None)
    place = f"{file}, line {line}" if line else file
    return ": ".join(filter(None, (place, dotted(problem.key), problem.message)))


def _folded(key: Key) -> Key:
    return tuple(part.strip().lower() for part in key)


def _lines(text: str) -> dict[Key, int]:
    """Where each key is first written. No TOML library keeps this."""
    exact: dict[Key, int] = {}
    table: Key = ()
    for line, statement in _statements(text + "\n"):
        header = statement.lstrip().startswith("[")
        keys = [key for key, _ in walk(tomllib.loads(statement), () if header else table)]
        if header:
            table = keys[-1]
        for key in keys:
            exact.setdefault(key, line)
    return {_folded(key): line for key, line in exact.items()} | exact


def _statements(text: str) -> Iterator[tuple[int, str]]:
    line, start, depth = 1, 0, 0
    for token in TOKEN.finditer(text):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if token[0] == "\n" and depth == 0:
            statement = text[start : token.end()]
            yield line, statement
            line, start = line + statement.count("\n"), token.end()
