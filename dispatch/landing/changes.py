"""Which protected files a pull request changes, read from the mirror."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from io import BytesIO

from dispatch.landing.access import ProjectAccess
from dispatch.landing.judge.lost_tests import LostTest, SourceChange, lost_tests
from dispatch.landing.judge.protected_paths import FileChange, may_hold_tests, touched
from dispatch.landing.model import ChangeSummary
from dispatch.runner import git

MOST_KEPT = 50
EMPTY_BLOBS = (
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)

Blobs = Mapping[FileChange, tuple[str, str]]
"""The object ids of each file before and after."""


async def summarise(
    access: ProjectAccess, base_tip: str, head: str, patterns: Sequence[str]
) -> ChangeSummary:
    await access.mirror.ensure(access.remote, head, base_tip)
    options = ("--raw", "--no-abbrev", "--find-renames", "-z", "--end-of-options")
    raw = await access.mirror.git("diff", *options, f"{base_tip}...{head}", "--")
    changes, tests = await asyncio.to_thread(_changes_and_tests, raw)
    lost = await _lost_tests(access, tests) if any(change.before for change in tests) else []
    return await asyncio.to_thread(_summary, changes, lost, patterns)


def _changes_and_tests(raw: str) -> tuple[list[FileChange], Blobs]:
    changes = dict(_parsed(raw))
    tests = {
        change: blobs
        for change, blobs in changes.items()
        if change.after and may_hold_tests(change.before or change.after)
    }
    return list(changes), tests


async def _lost_tests(access: ProjectAccess, tests: Blobs) -> list[LostTest]:
    asked = "".join(f"{blob}\n" for pair in tests.values() for blob in pair).encode()
    answers = BytesIO(await git.run(access.mirror.path, "cat-file", "--batch", stdin=asked))
    sources = (SourceChange(each.before or "", _next_text(answers), _next_text(answers)) for each in tests)
    return await asyncio.to_thread(lost_tests, sources)


def _next_text(answers: BytesIO) -> str:
    """Empty for an object that is missing, as a new file's earlier one is."""
    size = answers.readline().split()[-1]
    return answers.read(int(size) + 1).decode("utf-8-sig", errors="replace") if size.isdigit() else ""


def _summary(changes: list[FileChange], lost: list[LostTest], patterns: Sequence[str]) -> ChangeSummary:
    losers = {test.path for test in lost}
    changes = [change._replace(loses_a_test=change.before in losers) for change in changes]
    protected, workflows = touched(changes, patterns)[:MOST_KEPT], touched(changes, ["/.github/workflows/"])
    names = [test.name for test in lost if test.path in protected]
    return ChangeSummary(tuple(protected), bool(workflows), tuple(names[:MOST_KEPT]))


def _parsed(raw: str) -> Iterator[tuple[FileChange, tuple[str, str]]]:
    fields = iter(raw.split("\0")[:-1])
    for header in fields:
        *_, old_blob, new_blob, status = header.split()
        path = next(fields)
        after = next(fields) if status.startswith("R") else None if status == "D" else path
        emptied = new_blob in EMPTY_BLOBS and old_blob != new_blob
        yield FileChange(None if status == "A" else path, after, emptied), (old_blob, new_blob)
