"""Reads what tox, Hatch, PDM and uv would install for a Python project's tests. Pure."""

import configparser
import re
from collections.abc import Iterator
from typing import Any

from dispatch.runner.environment.toolchains import Folder, among, table

FOR_DEVELOPMENT = frozenset({"dev", "develop", "development", "test", "tests", "testing", "lint"})
"""The extras, groups and requirement files that are installed. Others may be huge, or exclude one another."""
HATCH_ENVIRONMENTS = ("default", "test", "hatch-test")
PLAIN = re.compile(r"""\w[\w.-]*(\[[\w, -]+\])?[ \w.,<>=!~*]*(;[ \w.<>=!~()"']+)?""")
"""A requirement that depends on none of the tool's own settings."""


def section(text: str, name: str) -> dict[str, str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=("#",))
    try:
        parser.read_string(text)
    except configparser.Error:
        return {}
    return dict(parser[name]) if name in parser else {}


class DevelopmentTools:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._tool = table(folder.data("pyproject.toml"), "tool")
        legacy = str(table(self._tool, "tox").get("legacy_tox_ini", ""))
        self._tox: dict[str, Any] = (
            section(folder.text("tox.ini"), "testenv")
            or section(folder.text("setup.cfg"), "testenv")
            or section(legacy, "testenv")
            or table(self._tool, "tox", "env_run_base")
            or table(folder.data("tox.toml"), "env_run_base")
        )

    def extras(self) -> set[str]:
        return _names([*_lines(self._tox.get("extras")), *self._of_hatch("features")])

    def groups(self) -> set[str]:
        return _names(_lines(self._tox.get("dependency_groups")))

    def requirement_files(self) -> list[str]:
        named = (re.fullmatch(r"-r\s*(?:\{tox_?\w+\}/)?(.+)", line) for line in _lines(self._tox.get("deps")))
        return [found[1] for found in named if found and self._folder.has(found[1])]

    def packages(self) -> list[str]:
        pdm = table(self._tool, "pdm", "dev-dependencies")
        listed = [
            *_lines(self._tox.get("deps")),
            *self._of_hatch("dependencies"),
            *self._of_hatch("extra-dependencies"),
            *(line for name in among(pdm, FOR_DEVELOPMENT) for line in _lines(pdm[name])),
            *_lines(table(self._tool, "uv").get("dev-dependencies")),
        ]
        return list(dict.fromkeys(filter(PLAIN.fullmatch, listed)))

    def _of_hatch(self, key: str) -> Iterator[str]:
        for name in HATCH_ENVIRONMENTS:
            yield from _lines(table(self._tool, "hatch", "envs", name).get(key))


def _lines(value: object) -> list[str]:
    """A list in TOML, or the lines of a value in an INI file."""
    items = value.splitlines() if isinstance(value, str) else value if isinstance(value, list) else []
    return [each.strip() for each in items if isinstance(each, str)]


def _names(lines: list[str]) -> set[str]:
    """A line with a colon holds for some of tox's environments only."""
    plain = (line for line in lines if re.fullmatch(r"[\w., -]+", line))
    return {name for line in plain for name in re.findall(r"\w[\w.-]*", line)}
