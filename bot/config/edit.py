"""Changing keys in the config's text while leaving everything else as the operator wrote it."""

import os
import stat
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from bot.config.problems import Key
from dispatch.files import replacing


def edited(text: str, changes: Mapping[Key, object]) -> str:
    """A value of None removes its key."""
    result = text.replace("\r\n", "\n")
    for key, value in changes.items():
        document = tomlkit.parse(result)
        _change(document, key, value)
        result = _above_comments(result, tomlkit.dumps(document))
    return result.replace("\n", "\r\n" if "\r\n" in text else "\n")


def _above_comments(before: str, after: str) -> str:
    """Moves added lines above the comments that belong to what follows.

    To tomlkit, everything up to a table's header is part of the table before, so it adds lines in between.
    """
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    at = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False))))
    head, tail = old[:at], old[at:]
    added = "".join(new[at : len(new) - len(tail)]).strip("\n")
    if not added or new[len(new) - len(tail) :] != tail:
        return after
    if not added.startswith("["):  # a key, which goes straight after its table's last key
        above = len(list(takewhile(lambda line: line.lstrip()[:1] in ("#", ""), reversed(head))))
        added += "\n"
    elif tail and tail[0].lstrip().startswith("["):  # a table, which goes above the next one's comment
        above = len(list(takewhile(lambda line: line.lstrip().startswith("#"), reversed(head))))
        added += "\n\n"
    else:
        return after
    moved = "".join((*old[: at - above], added, *old[at - above :]))
    # The last line of a multi-line string can look like a comment.
    with suppress(tomllib.TOMLDecodeError):
        if tomllib.loads(moved) == tomllib.loads(after):
            return moved
    return after


def _change(table: Any, key: Key, value: object) -> None:
    name, rest = key[0], key[1:]
    if rest or value is None:
        name = next((written for written in table if written.strip().lower() == name.lower()), name)
    if not rest:
        if value is None:
            table.pop(name, None)
        else:
            table[name] = value
    elif isinstance(table.get(name), Mapping):
        _change(table[name], rest, value)
    elif value is not None:
        inner = tomlkit.inline_table() if isinstance(table, InlineTable) else tomlkit.table()
        _change(inner, rest, value)
        table[name] = inner


def is_read_only(path: Path) -> bool:
    # The mode is asked as well, because root may write to anything.
    return not (os.access(path, os.W_OK) and path.stat().st_mode & stat.S_IWUSR)


def replace(path: Path, content: bytes) -> None:
    """All or nothing, keeping the file's mode and owner, and any link to it."""
    target = path.resolve()
    before = target.stat()
    with replacing(target) as draft:
        draft.write(content)
        os.fchmod(draft.fileno(), stat.S_IMODE(before.st_mode))
        with suppress(PermissionError):
            os.fchown(draft.fileno(), before.st_uid, before.st_gid)
