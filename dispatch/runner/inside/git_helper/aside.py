"""Finds work that the agent left aside: in a stash, on a branch or a tag, detached, or in a worktree."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from . import clutter
from .checkout import GIT_DIR, AgentsCheckout, quoted
from .repository import ABSENT, GITLINK, Change
from .staging import LARGEST_FILE, StagingFinding, is_too_large

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
LEFT_DETACHED = re.compile(r"^(\w{40}) .*\tcheckout: moving from \w{40} to ", re.MULTILINE)


class Tip(NamedTuple):
    kind: str
    name: str
    commit: str
    folder: Path | None = None
    """A worktree's, whose files may differ from its commit."""


def _text_of(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def worktrees() -> dict[Path, str]:
    """Each worktree's folder, with its name in `.git`."""
    records = GIT_DIR.glob("worktrees/*/gitdir")
    return {Path(_text_of(record).removesuffix("\n")).parent: record.parent.name for record in records}


def tips(checkout: AgentsCheckout) -> list[Tip]:
    """Every commit that could hold work, once each."""
    git = checkout.agents
    found = [
        Tip("worktree", str(folder), git.ask("rev-parse", "-q", "--verify", f"worktrees/{name}/HEAD"), folder)
        for folder, name in worktrees().items()
    ]
    stashes = [line.split()[1] for line in _text_of(GIT_DIR / "logs/refs/stash").splitlines() if " " in line]
    found += [Tip("stash", commit[:10], commit) for commit in stashes]
    branches = git.ask("for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", "refs/heads")
    found += [Tip("branch", line[41:], line[:40]) for line in branches.splitlines()]
    # The repository's own tags are packed, so a tag that has a file is the agent's.
    tags = GIT_DIR / "refs/tags"
    found += [
        Tip("tag", name, git.ask("rev-parse", "-q", "--verify", f"refs/tags/{name}^{{commit}}"))
        for name in sorted(str(file.relative_to(tags)) for file in tags.rglob("*") if file.is_file())
    ]
    found += [
        Tip("detached", sha[:10], sha) for sha in LEFT_DETACHED.findall(_text_of(GIT_DIR / "logs/HEAD"))
    ]
    unique = {(tip.commit, tip.folder): tip for tip in reversed(found) if tip.commit}
    in_worktrees = {tip.commit for tip in found if tip.folder}
    return [tip for tip in reversed(unique.values()) if tip.folder or tip.commit not in in_worktrees]


class LeftAside:
    def __init__(self, checkout: AgentsCheckout, tree: str) -> None:
        """`tree` is what will be committed."""
        self._checkout = checkout
        self._tree = tree
        self._made = checkout.notebook.made()
        self._accounted = checkout.notebook.read("accounted")
        self.git = checkout.private.using(
            GIT_INDEX_FILE=checkout.folder / "aside-index",
            GIT_ALTERNATE_OBJECT_DIRECTORIES=quoted(GIT_DIR.absolute() / "objects"),
        )

    def built_on(self, head: str) -> list[str]:
        """The commits of the target branch that this one grew from."""
        known = self._checkout.request["known"]
        return [head] if head in known else self.git.ask("merge-base", "-a", head, *known).split()

    def find(self, head: str, candidates: list[Tip]) -> Iterator[StagingFinding]:
        shared = [*filter(None, [head]), *self._checkout.request["known"]]
        accounted = [sha for sha in self._accounted if self._checkout.agents.ask("cat-file", "-t", sha)]
        own = accounted and self._checkout.agents.ask("rev-parse", "-q", "--verify", self._checkout.branch)
        for tip in candidates:
            # What earlier Runs left is not found again, but the Task's own branch is always answered for.
            known = shared if tip.commit == own else shared + accounted
            if tip.commit in known and not tip.folder:
                continue
            try:
                missing = self._missing(*self._changes(tip, known))
            except OSError:
                continue  # Its objects are gone or broken, so there is nothing to keep.
            if missing:
                yield StagingFinding(
                    tip.kind, tip.name, [each.path for each in missing], self._pushable(missing)
                )

    def _changes(self, tip: Tip, known: list[str]) -> tuple[str, list[Change]]:
        """The commit that the work began at, and what it changes there."""
        git = self.git
        # A stash's first parent may hold commits of its own, which are a branch's to answer for.
        stashed_on = f"{tip.commit}^" if tip.kind == "stash" else None
        start = stashed_on or git.ask("merge-base", tip.commit, *known) or self._checkout.anchor
        changes = git.changes("diff-tree", start, tip.commit)
        if stashed_on and git.ask("rev-parse", "-q", "--verify", f"{tip.commit}^3"):
            changes += git.changes("diff-tree", EMPTY_TREE, f"{tip.commit}^3")
        if tip.folder and tip.folder.is_dir():
            changes += self._uncommitted(tip.folder, tip.commit)
        return start, [each for each in {each.path: each for each in changes}.values() if self._is_work(each)]

    def _uncommitted(self, folder: Path, commit: str) -> list[Change]:
        git = self.git.using(folder)
        git.git("read-tree", commit)
        caches = (f"--exclude={name}" for name in clutter.CACHE_FOLDERS)
        paths = git.modified() + git.paths("ls-files", "--others", "--exclude-standard", *caches)
        gone = [path for path in paths if not (folder / path).is_file() and not (folder / path).is_symlink()]
        files = [path for path in paths if path not in gone and not is_too_large(str(folder / path))]
        return [Change(ABSENT, "0" * 40, path) for path in gone if not path.endswith("/")] + git.store(files)

    def _is_work(self, change: Change) -> bool:
        *folders, name = change.path.split("/")
        in_cache = any(clutter.is_cache_name(each, folder=True) for each in folders)
        is_clutter = in_cache or clutter.is_cache_name(name, folder=False)
        if change.was == ABSENT and (is_clutter or clutter.is_under(change.path, self._made)):
            return False
        return change.mode != GITLINK

    def _missing(self, start: str, changes: list[Change]) -> list[Change]:
        """What the tree would gain if these changes were merged into it."""
        if not changes:
            return []
        git = self.git
        git.git("read-tree", start)
        git.apply(changes)
        # Both sides get one parent, so that git takes `start` for their merge base.
        root = git.commit(f"{start}^{{tree}}")
        sides = git.commit(self._tree, root), git.commit(git.git("write-tree"), root)
        merged, *conflicts = git.ask("merge-tree", "-z", "--name-only", "--no-messages", *sides).split("\0")
        clean = [each for each in git.changes("diff-tree", self._tree, merged) if each.path not in conflicts]
        return clean + [each for each in changes if each.path in conflicts]

    def _pushable(self, changes: list[Change]) -> list[Change]:
        asked = "".join(f"{each.sha}\n" for each in changes)
        sizes = self.git.git("cat-file", "--batch-check=%(objectsize)", stdin=asked).splitlines()
        large = {
            each
            for each, size in zip(changes, sizes, strict=True)
            if size.isdigit() and int(size) > LARGEST_FILE
        }
        return [each for each in changes if each not in large]
