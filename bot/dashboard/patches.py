"""Splits git's patch into files and numbered lines. Pure."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

HUNK = re.compile(r"@@ -([0-9]+)\S* \+([0-9]+)")
KINDS = {"+": "added", "-": "removed", " ": "same"}
WORTH_SAYING = ("new file", "deleted file", "new mode", "rename ", "Binary files")


class Line(NamedTuple):
    kind: str
    number: int | None
    """In the new file; for a removed line, in the old one."""
    text: str


@dataclass
class File:
    path: str
    lines: list[Line] = field(default_factory=list)

    def count(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.lines)


def files_of(patch: list[str]) -> list[File]:
    files: list[File] = []
    old = new = 0
    in_hunk = False
    for text in patch:
        if text.startswith("diff --git "):
            files.append(File(text.replace(' "b/', " b/").rpartition(" b/")[2].removesuffix('"')))
            in_hunk = False
        elif hunk := HUNK.match(text):
            old, new, in_hunk = int(hunk[1]), int(hunk[2]), True
            files[-1].lines.append(Line("note", None, text))
        elif in_hunk and (kind := KINDS.get(text[:1])):
            files[-1].lines.append(Line(kind, old if kind == "removed" else new, text))
            old, new = old + (kind != "added"), new + (kind != "removed")
        elif text.startswith(("\\", *WORTH_SAYING)):
            files[-1].lines.append(Line("note", None, text))
    return files
