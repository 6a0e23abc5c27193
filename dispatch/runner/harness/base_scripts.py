"""Keeps the base's hooks and MCP servers from running a script that the agent has changed. Pure.

A command runs as written while its scripts are the base's, and else with a copy of those in their place. The
checkout's are preferred because a script may find the repository by its own path.
"""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROJECT_ROOT = r"\$\{?CLAUDE_PROJECT_DIR(?::-[^}]*)?\}?|\$\(git rev-parse --show-toplevel\)|\$\{?PWD\}?"
PATH = re.compile(
    rf"""(?:(?:{PROJECT_ROOT})(?P<quote>"?)/|(?<![^\s"';&|(=])(?:\./)?)(?P<path>[\w.@+-]+(?:/[\w.@+-]+)*)"""
)
"""A word that may name a file of the repository."""
SEPARATOR = re.compile(r"[;&|(`\n]")
LAUNCHER = re.compile(
    r"(\S*/)?((ba|da|z)?sh|python[\d.]*|node|tsx|ts-node|bunx?|deno|npx|pnpm|yarn|ruby|perl|php|pwsh"
    r"|uv|poetry|pipenv|bundle|env|timeout)"
    r"|run|exec|source|\.|if|then|else|do|[!{]|\w+=\S*|\d+[sm]?|(?!(-m|-n|--test|--check)$)-\S+"
)
"""A word that may stand before a script. After any other, as in `ruff check a.py`, a file is only input."""
QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?P<open>["'])""", re.DOTALL)
SETTINGS_FOLDERS = (".claude/", ".codex/")
Entry = dict[str, Any]
"""A hook or an MCP server. With `args` its `command` is a program, and without them a line for a shell."""


def entries_in(value: Any) -> Iterator[Entry]:
    if isinstance(value, dict) and isinstance(value.get("command"), str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from entries_in(inner)


def scripts_of(entry: Entry) -> set[str]:
    """The paths that it may run, whether or not they exist."""
    return {found["path"] for found in _mentions(_line(_words(entry)))}


def unit_of(script: str) -> str:
    """What is compared and copied with a script: its folder, which may hold what it imports."""
    if script.startswith(SETTINGS_FOLDERS):
        return "/".join(script.split("/")[:2])
    return posixpath.dirname(script) or script


@dataclass(frozen=True)
class BaseScripts:
    tracked: Collection[str]
    """The base's files that the copy has."""
    copy: Path
    checkout: Path

    def pinned(self, entry: Entry) -> Entry:
        words = _words(entry)
        if "cwd" in entry or not (found := self._found(_line(words))):
            return entry
        if "args" in entry:
            return entry | {"command": "/bin/sh", "args": ["-c", self._launcher(words, found), "sh", *words]}
        line = moved = words[0]
        for each in reversed(found):
            quote = next((part["open"] for part in QUOTED.finditer(line[: each.start()]) if part["open"]), "")
            path = f"{quote}{shlex.quote(str(self.copy))}{quote}{each['quote'] or ''}/{each['path']}"
            moved = moved[: each.start()] + path + moved[each.end() :]
        return entry | {"command": f"if {self._unchanged(found)}; then\n{line}\nelse\n{moved}\nfi"}

    def _launcher(self, words: Sequence[str], found: Sequence[re.Match[str]]) -> str:
        """The words stay arguments, in which the agent program fills in variables."""
        if _is_a_shell(words):
            line = self.pinned({"command": words[2]})["command"]
            return f'shift 3; exec {shlex.join([*words[:2], line])} "$@"'
        moved, at = [], 0
        for number, word in enumerate(words, 1):
            script = next((each for each in found if each.span() == (at, at + len(word))), None)
            moved.append(
                shlex.quote(f"{self.copy}/{script['path']}")
                if script
                else f'"$(shift {number - 1}; printf %s "$1")"'
            )
            at += len(word) + 1
        return f'if {self._unchanged(found)}; then exec "$@"; fi; exec {" ".join(moved)}'

    def _found(self, line: str) -> list[re.Match[str]]:
        def is_tracked(path: str) -> bool:
            if not path.startswith(SETTINGS_FOLDERS):
                return path in self.tracked
            return any(unit_of(each) == unit_of(path) for each in self.tracked)

        return [found for found in _mentions(line) if is_tracked(found["path"])]

    def _unchanged(self, found: Sequence[re.Match[str]]) -> str:
        diffs = (
            shlex.join(["diff", "-r", "-x", "__pycache__", f"{self.copy}/{unit}", f"{self.checkout}/{unit}"])
            for unit in sorted({unit_of(each["path"]) for each in found})
        )
        return f"{{ {' && '.join(diffs)}; }} </dev/null >/dev/null 2>&1"


def _words(entry: Entry) -> list[str]:
    arguments = entry.get("args")
    return [entry["command"], *map(str, arguments if isinstance(arguments, list) else ())]


def _is_a_shell(words: Sequence[str]) -> bool:
    return len(words) > 2 and words[0].endswith("sh") and words[1] == "-c"


def _line(words: Sequence[str]) -> str:
    """A command as one text, in which each argument keeps its length and stays one word."""
    if _is_a_shell(words):
        return words[2]
    return " ".join([words[0], *(re.sub(r"[\s;&|]", "_", word) for word in words[1:])])


def _mentions(line: str) -> Iterator[re.Match[str]]:
    """Each file that a command runs, and whatever it names in `.claude` or `.codex`."""
    for found in PATH.finditer(line):
        before = re.sub("[\"']", "", SEPARATOR.split(line[: found.start()])[-1]).split()
        is_on_the_search_path = not before and "/" not in found[0]
        is_run = all(map(LAUNCHER.fullmatch, before)) and not is_on_the_search_path
        if found["path"].startswith(SETTINGS_FOLDERS) or (is_run and not LAUNCHER.fullmatch(found[0])):
            yield found
