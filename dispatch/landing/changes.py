"""Which protected files a pull request changes, read from the mirror."""

import asyncio
from collections.abc import Iterator, Sequence

from dispatch.landing.access import ProjectAccess
from dispatch.landing.judge.protected_paths import FileChange, touched
from dispatch.landing.model import ChangeSummary

MOST_KEPT = 50
EMPTY_BLOBS = (
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)


async def summarise(
    access: ProjectAccess, base_tip: str, head: str, patterns: Sequence[str]
) -> ChangeSummary:
    await access.mirror.ensure(access.remote, head, base_tip)
    options = ("--raw", "--no-abbrev", "--find-renames", "-z", "--end-of-options")
    raw = await access.mirror.git("diff", *options, f"{base_tip}...{head}", "--")
    return await asyncio.to_thread(_summary, raw, patterns)


def _summary(raw: str, patterns: Sequence[str]) -> ChangeSummary:
    changes = list(_parsed(raw))
    workflows = touched(changes, ["/.github/workflows/"])
    return ChangeSummary(tuple(touched(changes, patterns)[:MOST_KEPT]), bool(workflows))


def _parsed(raw: str) -> Iterator[FileChange]:
    fields = iter(raw.split("\0")[:-1])
    for header in fields:
        *_, old_blob, new_blob, status = header.split()
        path = next(fields)
        after = next(fields) if status.startswith("R") else None if status == "D" else path
        yield FileChange(
            None if status == "A" else path, after, new_blob in EMPTY_BLOBS and old_blob != new_blob
        )
