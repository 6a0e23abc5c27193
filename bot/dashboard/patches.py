"""Splits git's patch into files and numbered lines. Pure."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

HUNK = re.compile(r"@@ -([0-9]+)\S* \+([0-9]+)")
KINDS = {"+": "added", "-": "removed", " ": "same"}
WORTH_SAYING = ("new file", "deleted file", "new mode", "rename ", "Binary files")


class Line(NamedTuple):
    kind: str
    number: int | None
    """In the new file; for a removed line, in the old one."""
    text: str


def lines_by_file(patch: Iterable[str]) -> list[list[Line]]:
    """In git's order. The paths are not read from here, since a header cannot be split without doubt."""
    sections: list[list[str]] = []
    for text in patch:
        # A file that becomes a link has the same header twice.
        if text.startswith("diff --git ") and not (sections and sections[-1][0] == text):
            sections.append([])
        if sections:
            sections[-1].append(text)
    return [list(_lines(section)) for section in sections]


def _lines(section: list[str]) -> Iterator[Line]:
    old = new = 0
    in_hunk = False
    for text in section:
        if text.startswith("diff --git "):
            in_hunk = False
        elif hunk := HUNK.match(text):
            old, new, in_hunk = int(hunk[1]), int(hunk[2]), True
            yield Line("note", None, text)
        elif in_hunk and (kind := KINDS.get(text[:1])):
            yield Line(kind, old if kind == "removed" else new, text)
            old, new = old + (kind != "added"), new + (kind != "removed")
        elif text.startswith(("\\", *WORTH_SAYING)):
            yield Line("note", None, text)
