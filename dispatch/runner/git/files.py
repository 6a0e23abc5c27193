"""Reads files and folders of a commit from the mirror, with no checkout."""

import os
from collections.abc import Iterable
from io import BytesIO
from itertools import accumulate
from typing import NamedTuple

from dispatch.runner import git
from dispatch.runner.git.mirror import GitMirror

LINK = b"120000"
MOST_LINKS = 4
"""How many links to folders may lie within one another."""
MOST_FILES = 5_000
MOST_BYTES = 32 << 20


class GitObject(NamedTuple):
    kind: bytes
    sha: bytes
    size: int


class CommitFiles(NamedTuple):
    contents: dict[str, bytes]
    left_out: list[str]
    """The paths that are past the limits. The largest files go first."""


async def read_files(
    mirror: GitMirror, commit: str, paths: Iterable[str], *, folders: bool = True
) -> CommitFiles:
    """The files at these paths, and in these folders. Links are followed within the commit."""
    blobs: dict[str, GitObject] = {}
    pending = list(paths)
    for _ in range(MOST_LINKS):
        found, pending = await _resolve(mirror, commit, pending[:MOST_FILES]), []
        for path, each in found.items():
            if each.kind == b"blob":
                blobs[path] = each
            elif folders and len(blobs) < MOST_FILES:
                pending += await _list(mirror, path, each.sha, blobs)
    by_size = sorted(blobs, key=lambda path: blobs[path].size)[:MOST_FILES]
    totals = accumulate(blobs[path].size for path in by_size)
    fitting = {path: blobs[path] for path, total in zip(by_size, totals, strict=True) if total <= MOST_BYTES}
    return CommitFiles(await _contents(mirror, fitting), sorted(blobs.keys() - fitting.keys()))


async def list_folders(mirror: GitMirror, commit: str, folders: Iterable[str]) -> list[str]:
    """The paths of what lies directly in these folders. The root is `.`."""
    paths = (f"{folder}/" for folder in folders)
    listing = await git.run(mirror.path, "ls-tree", "-z", "--name-only", commit, "--", *paths)
    return [path for path in map(os.fsdecode, listing.split(b"\0")) if _is_plain(path)][:MOST_FILES]


async def _resolve(mirror: GitMirror, commit: str, paths: list[str]) -> dict[str, GitObject]:
    paths = [path for path in paths if _is_plain(path)]
    if not paths:
        return {}
    names = os.fsencode("".join(f"{commit}:{path}\n" for path in paths))
    answers = BytesIO(
        await git.run(mirror.path, "cat-file", "--batch-check", "--follow-symlinks", stdin=names)
    )
    found = {}
    for path in paths:
        match answers.readline().split():
            case [b"symlink" | b"dangling" | b"loop" | b"notdir", size]:
                answers.read(int(size) + 1)
            case [sha, b"blob" | b"tree" as kind, size] if size.isdigit():
                found[path] = GitObject(kind, sha, int(size))
    return found


async def _list(mirror: GitMirror, folder: str, tree: bytes, blobs: dict[str, GitObject]) -> list[str]:
    """Add a folder's files to `blobs`. Returns the paths of its links."""
    links = []
    for line in (await git.run(mirror.path, "ls-tree", "-r", "-z", "-l", tree.decode())).split(b"\0")[:-1]:
        facts, _, name = line.partition(b"\t")
        (mode, kind, sha, size), path = facts.split(), f"{folder}/{os.fsdecode(name)}"
        if mode == LINK:
            links.append(path)
        elif kind == b"blob" and _is_plain(path):
            blobs[path] = GitObject(kind, sha, int(size))
    return links


async def _contents(mirror: GitMirror, blobs: dict[str, GitObject]) -> dict[str, bytes]:
    if not blobs:
        return {}
    names = b"".join(blob.sha + b"\n" for blob in blobs.values())
    answers = BytesIO(await git.run(mirror.path, "cat-file", "--batch", stdin=names))
    contents = {}
    for path, blob in blobs.items():
        answers.readline()
        contents[path] = answers.read(blob.size + 1)[:-1]
    return dict(sorted(contents.items()))


def _is_plain(path: str) -> bool:
    """Whether it fits on a line, and stays beneath the folder that it is written to."""
    return not set(path) & set("\r\n\0") and not set(path.split("/")) & {"", ".", ".."}
