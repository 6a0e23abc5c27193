"""What the finders of `setup` and `verify` share: a folder of the repository, and their answer for it."""

import json
import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

CHECKOUT, HOME = "{checkout}", "{home}"
"""Stand, in a Toolchain's variables, for folders whose place depends on the sandbox."""


@dataclass(frozen=True)
class Folder:
    """The repository's root or one of its folders. Paths are relative to it."""

    name: str
    texts: Mapping[str, str]
    """Its dependency files. One that is not read, because it is large or deep, is empty."""
    has_python_tests: bool = False
    lone_tests: tuple[str, ...] = ()

    def has(self, *paths: str) -> bool:
        return any(path in self.texts for path in paths)

    def text(self, path: str) -> str:
        return self.texts.get(path, "")

    def data(self, path: str) -> dict[str, Any]:
        """A JSON or TOML file. A broken one is empty, and its package manager will say what is wrong."""
        try:
            data = (json.loads if path.endswith(".json") else tomllib.loads)(self.text(path))
        except (ValueError, RecursionError):
            return {}
        return data if isinstance(data, dict) else {}

    def named(self, name: str) -> list[str]:
        """The files of this name at any depth, as the members of a workspace have."""
        return [path for path in self.texts if path.rpartition("/")[2] == name]

    def place(self, path: str) -> str:
        return "/".join(filter(None, (CHECKOUT, self.name, path)))


@dataclass(frozen=True, kw_only=True)
class Toolchain:
    """How one package manager sets up and tests one folder."""

    setup: tuple[str, ...]
    """Commands that are safe to repeat, and then install only what differs."""
    verify: str | None
    programs: tuple[str, ...] = ()
    """What the Machine must have."""
    path: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    hosts: frozenset[str] = frozenset()
    """The download hosts that its lockfile names."""
    registries: str | None = None
    """A command that prints the addresses that the package manager downloads from."""


def table(data: object, *keys: str) -> dict[str, Any]:
    """A nested table, which is empty where the file has none or has something else."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def hosts_after(key: str, text: str) -> frozenset[str]:
    """The hosts of the HTTPS addresses that follow the pattern `key`."""
    origins = set(re.findall(rf"""{key}["']?(?:\w+\+)?(https://[^\s/"',|]{{1,300}})""", text))
    return frozenset(filter(None, map(_host, origins)))


def _host(origin: str) -> str | None:
    try:
        url = urlsplit(origin)
        is_name = url.port in (None, 443) and re.fullmatch(r"[a-z0-9.-]+", url.hostname or "")
    except ValueError:
        return None
    return url.hostname if is_name else None


def among(names: Iterable[str], wanted: Collection[str]) -> list[str]:
    return sorted(name for name in names if name.lower().replace("_", "-") in wanted)
