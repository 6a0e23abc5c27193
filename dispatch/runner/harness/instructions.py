"""A repository's instructions for agents, with the files that they import, as one text."""

import posixpath
import re
from collections.abc import Mapping

FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
MAX_BYTES = 32_768
"""For each file."""
MOST_FILES = 20
CODE = re.compile(r"^ {0,3}```.*?^ {0,3}```|`[^`\n]*`", re.DOTALL | re.MULTILINE)
IMPORT = re.compile(r"(?<!\S)@([\w.][\w./-]*\w)")
PREAMBLE = """\
Follow the repository's own instructions for agents, below. \
Before you work in a folder that has its own AGENTS.md or CLAUDE.md, read that too."""


def reached(contents: Mapping[str, bytes]) -> list[str]:
    """The paths of the instructions, and of all that they import as `@path`, whether or not those exist."""
    paths, read = list(FILES), 0
    for path in paths:
        if path in contents and (read := read + 1) <= MOST_FILES:
            names = IMPORT.findall(CODE.sub("", _text(contents, path)))
            imports = (posixpath.normpath(posixpath.join(posixpath.dirname(path), name)) for name in names)
            paths += [each for each in dict.fromkeys(imports) if each not in paths][: 5 * MOST_FILES]
    return paths


def render(contents: Mapping[str, bytes]) -> str:
    sections: dict[str, str] = {}
    for path in [path for path in reached(contents) if path in contents][:MOST_FILES]:
        if text := _text(contents, path):
            sections.setdefault(text, f"# {path}\n\n{text}")
    return "\n\n".join([PREAMBLE, *sections.values()]) if sections else ""


def _text(contents: Mapping[str, bytes], path: str) -> str:
    data = contents[path]
    text = data[:MAX_BYTES].decode("utf-8-sig", errors="ignore").replace("\0", "").strip()
    return f"{text}\n\n(Read the rest in {path}.)" if len(data) > MAX_BYTES else text
