"""Writes commits and merges in a mirror, with no checkout."""

import tempfile
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from dispatch.runner import git
from dispatch.runner.git import GitError
from dispatch.runner.git.cache import cached, cached_text
from dispatch.runner.git.messages import signed_off, without_sign_off
from dispatch.runner.git.mirror import GitMirror

ABSENT = "000000"


class TreeEntry(NamedTuple):
    """What a path becomes. A deletion has the mode ABSENT."""

    mode: str
    sha: str
    path: str


class MergedTree(NamedTuple):
    tree: str
    """Files in conflict hold git's markers."""
    conflicts: list[str]


def _decoded(output: bytes) -> list[str]:
    return output.decode(errors="surrogateescape").split("\0")[:-1]


async def tree_of(mirror: GitMirror, commit: str) -> str:
    return await cached_text(mirror, "rev-parse", f"{commit}^{{tree}}")


async def message_of(mirror: GitMirror, commit: str) -> str:
    """Without its sign-off."""
    return without_sign_off(await cached_text(mirror, "log -1 --format=%B", commit))


async def same_files(mirror: GitMirror, a: str, b: str) -> bool:
    return a == b or await tree_of(mirror, a) == await tree_of(mirror, b)


async def contains(mirror: GitMirror, commit: str, *heads: str | None) -> bool:
    """Whether the commit is in the history of any of these heads."""
    known = [head for head in heads if head]
    return commit in known or not await cached(mirror, "rev-list -1", commit, "--not", *known)


async def merge_base(mirror: GitMirror, a: str, b: str) -> str | None:
    try:
        return a if a == b else await cached_text(mirror, "merge-base", a, b)
    except GitError as error:
        if error.status != 1:
            raise
        return None


async def differences(mirror: GitMirror, old: str, new: str, *paths: str) -> list[TreeEntry]:
    """What would turn the old tree into the new, at these paths or at all of them."""
    if old == new:
        return []
    fields = _decoded(await cached(mirror, "diff-tree -r -z --raw --no-abbrev --no-renames", old, new))
    lines = ((line.split(), path) for line, path in zip(fields[::2], fields[1::2], strict=True))
    entries = (TreeEntry(line[1], line[3], path) for line, path in lines)
    files, folders = set(paths), tuple(path for path in paths if path.endswith("/"))
    return [each for each in entries if not paths or each.path in files or each.path.startswith(folders)]


@asynccontextmanager
async def index_of(mirror: GitMirror, tree: str) -> AsyncIterator[dict[str, str]]:
    """A throwaway index of the tree, as the variables that make git use it."""
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        await git.run(mirror.path, "read-tree", tree, env=env)
        yield env


async def with_entries(mirror: GitMirror, tree: str, entries: Iterable[TreeEntry]) -> str:
    """The tree, changed at some paths."""
    ordered = sorted(entries, key=lambda entry: entry.mode != ABSENT)
    lines = "".join(f"{mode} {sha}\t{path}\0" for mode, sha, path in ordered).encode(errors="surrogateescape")
    async with index_of(mirror, tree) as env:
        await git.run(mirror.path, "update-index", "-z", "--index-info", stdin=lines, env=env)
        return (await git.run(mirror.path, "write-tree", env=env)).decode().strip()


async def merge(mirror: GitMirror, ours: str, theirs: str) -> MergedTree:
    options = ("--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories")
    try:
        tree, *conflicts = _decoded(await git.run(mirror.path, "merge-tree", *options, ours, theirs))
    except GitError as error:
        if error.status != 1 or not error.output:
            raise
        tree, *conflicts = error.output.split("\0")[:-1]
        # Git can call a merge unclean without naming a file, as when a renamed folder was split.
        conflicts = conflicts or ["(a folder that was moved)"]
    return MergedTree(tree, conflicts)


class CommitWriter:
    def __init__(self, mirror: GitMirror, author: tuple[str, str], *, sign_off: bool = False) -> None:
        self._mirror = mirror
        name, email = author
        self._identity = {"user.name": name, "user.email": email}
        self._trailer = f"\n{signed_off(author)}\n" if sign_off else ""

    async def commit(self, tree: str, parents: Sequence[str], message: str, *, date: str = "") -> str:
        """With a `date`, the same arguments always give the same commit."""
        env = {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date} if date else {}
        options = (word for parent in parents for word in ("-p", parent))
        text = f"{message}\n{self._trailer}".encode(errors="replace")
        command = ("commit-tree", f"{tree}^{{tree}}", *options)
        return (
            (await git.run(self._mirror.path, *command, stdin=text, config=self._identity, env=env))
            .decode()
            .strip()
        )

    async def replay(self, start: str, end: str, onto: str) -> MergedTree:
        """The changes from `start` to `end`, made on `onto` instead. Each is a commit or a tree."""
        root = await self.commit(start, (), "Start")
        ours, theirs = await self.commit(end, [root], "Ours"), await self.commit(onto, [root], "Theirs")
        return await merge(self._mirror, ours, theirs)

    async def replay_firmly(self, start: str, end: str, onto: str) -> str:
        """As `replay`, but a file in conflict stays as it is in `end`."""
        tree, conflicts = await self.replay(start, end, onto)
        if not conflicts:
            return tree
        return await with_entries(self._mirror, tree, await differences(self._mirror, tree, end, *conflicts))

    async def on(self, parents: Sequence[str], tree: str, message: str, merge_subject: str) -> str:
        """The fewest commits that put this tree on these parents, of which the last is the target branch's.

        A merge that git can make unaided is a commit of its own, so that a rebase cannot drop work with it.
        """
        if len(parents) > 1:
            merged = await merge(self._mirror, parents[0], parents[-1])
            if merged.conflicts or len(parents) > 2:
                return await self.commit(tree, parents, message)
            parents = [await self.commit(merged.tree, parents, merge_subject)]
        if await same_files(self._mirror, tree, parents[0]):
            return parents[0]
        return await self.commit(tree, parents, message)
