"""Changing keys in the config's text while leaving everything else as the operator wrote it."""

import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from bot.config.problems import Key
from dispatch.files import replacing


def edited(text: str, changes: Mapping[Key, object]) -> str:
    """A value of None removes its key."""
    document = tomlkit.parse(text.replace("\r\n", "\n"))
    for key, value in changes.items():
        _change(document, key, value)
    return tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in text else "\n")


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
