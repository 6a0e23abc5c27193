"""Stages the checkout's files, less the clutter and less what inspection finds."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from . import clutter
from .checkout import GIT_DIR, AgentsCheckout
from .ignored import is_report, may_be_meant
from .notebook import digest
from .repository import ABSENT, GITLINK, Change, LocalRepository, nul_joined

LARGEST_FILE = 100 << 20
"""GitHub refuses a push that holds a larger one."""
LFS_POINTER = b"version https://git-lfs.github.com/spec/"
MOST_BY_NAME = 20


class StagingFinding(NamedTuple):
    """One finding of the inspection."""

    kind: str
    name: str
    paths: list[str]
    work: list[Change]
    """What is worth keeping of it."""


def is_too_large(path: str) -> bool:
    return os.lstat(path).st_size > LARGEST_FILE


def _is_file(path: str) -> bool:
    """Whether git can store it: a file or a link, and not behind a link."""
    file = Path(path)
    return (file.is_symlink() or file.is_file()) and not any(each.is_symlink() for each in file.parents)


class Staging:
    """Expects the private index at the anchor, and leaves in it the tree to commit."""

    def __init__(self, checkout: AgentsCheckout, worktrees: Collection[Path]) -> None:
        self._checkout = checkout
        self._git = checkout.private
        self._inspected_apart = set(worktrees)
        """Worktrees and submodules, which are no nested repositories."""
        self._made = checkout.notebook.made()
        self._added: list[str] = []
        self._removed: list[str] = []
        self._clutter: list[str] = []
        self._ignored: list[str] = []
        self._nested: list[str] = []
        self._found: list[StagingFinding] = []

    def run(self) -> list[StagingFinding]:
        with ThreadPoolExecutor() as pool:
            modified, untracked = pool.submit(self._git.modified), pool.submit(self._git.untracked)
            staged = self._staged_by_agent()
        changed = self._sort_tracked(modified.result(), staged)
        self._sort_untracked(self._stage_submodules(staged, untracked.result() + changed))
        forced = self._forced({each.path for each in staged if each.was == ABSENT and each.mode != GITLINK})
        self._inspect_unstaged(forced)
        added = self._without_unpushable(self._added + sorted(forced))
        for options, paths in ((["--force-remove"], self._removed), (["--add", "--replace"], added)):
            if paths:
                self._git.git("update-index", *options, "-z", "--stdin", stdin=nul_joined(paths))
        return self._found

    def _staged_by_agent(self) -> list[Change]:
        if not os.path.lexists(GIT_DIR / "index"):
            return []
        try:
            return self._checkout.agents.changes("diff-index", "--cached", self._checkout.anchor)
        except OSError:
            return []

    def _sort_tracked(self, modified: list[str], staged: list[Change]) -> list[str]:
        """Returns paths that are tracked no more, and so are to be judged as new ones."""
        patched, untracked = self._checkout.notebook.patched(), []
        gone = [path for path in modified if path not in patched and not _is_file(path)]
        self._added = sorted(set(modified) - patched - set(gone))
        if gone:
            # A sparse checkout hides files without deleting them.
            listed = self._checkout.agents.ask("ls-files", "-z", "-t").split("\0")
            hidden = {line[2:] for line in listed if line.startswith("S ")}
            self._removed = [path for path in gone if path not in hidden]
            untracked = [f"{path}/" for path in gone if Path(path).is_dir() and not Path(path).is_symlink()]
        if self._checkout.is_original:
            # The way to stop tracking a file is `git rm --cached` and a line in `.gitignore`.
            unstaged = (each.path for each in staged if each.mode == ABSENT and _is_file(each.path))
            dropped = self._git.ignored(unstaged)
            self._added = [path for path in self._added if path not in dropped]
            self._removed += dropped
            untracked += sorted(dropped)
        return untracked

    def _sort_untracked(self, level: list[str]) -> None:
        while level:
            ignored, below = self._git.ignored(level), []
            for path in level:
                if path in self._made or clutter.is_cache(path):
                    self._clutter.append(path)
                elif Path(path).absolute() in self._inspected_apart:
                    continue
                elif path in ignored:
                    self._ignored.append(path)
                elif not path.endswith("/"):
                    self._added.append(path)
                elif os.path.lexists(Path(path, ".git")):
                    self._nested.append(path)
                else:
                    below += clutter.children(path)
            level = below

    def _forced(self, staged: set[str]) -> set[str]:
        """Files that the agent added by name with `git add -f`: staged, although its own git ignores them."""
        places = {*self._clutter, *self._ignored}
        inside = (path for path in staged if clutter.is_under(path, places) and _is_file(path))
        forced = self._checkout.agents.ignored(inside)
        swept: set[str] = set()
        for place in self._clutter if forced else ():
            files = set(islice(clutter.files_in(place, caches=True), len(forced) + 1))
            has_sign = any(f"{place}{sign}" in files for sign in clutter.CACHE_SIGNS)
            if files <= forced and (len(files) > MOST_BY_NAME or has_sign or "__pycache__" in place):
                swept.add(place)
        # Nobody names a whole environment file by file: that was `git add -f .`, which meant none of it.
        unmeant = set(self._clutter) if swept else set()
        return {path for path in forced if not clutter.is_under(path, unmeant)}

    def _inspect_unstaged(self, forced: set[str]) -> None:
        if hidden := [path for path in self._ignored_work() if path not in forced]:
            self._note("ignored", "", hidden, filter(clutter.may_be_shown, hidden))
        edited = [path for path in self._checkout.notebook.edited() if path not in forced]
        if edited := [path for path in edited if path not in self._tracked]:
            self._note("made_by_setup", "", edited, (p for p in edited if not clutter.holds_credentials(p)))
        for folder in self._nested:
            files = list(clutter.files_in(folder))
            self._note("nested", folder, [folder], set(files) - self._git.ignored(files))

    def _ignored_work(self) -> list[str]:
        """New code that git ignores, data and fixtures, and text that too wide a rule hides."""
        sources: list[str] = []
        others: list[str] = []
        data: list[str] = []
        for place in self._ignored:
            is_output = place.endswith("/") and clutter.is_output(place)
            # A hidden folder may be a tool's output, or settings such as `.devcontainer`.
            if is_output and not Path(place).name.startswith("."):
                continue
            files = self._new_files_in(place)
            for path in files:
                if not is_output and clutter.is_source(path, self._tracked_names):
                    sources.append(path)
                elif clutter.is_handwritten(path) and not is_report(path):
                    others.append(path)
            # A build copies data to where it puts its code, whatever that folder is called.
            if not any(clutter.is_built_code(path, self._tracked_names) for path in files):
                data += files
        rules = self._git.ignore_rules(data) if data else {}
        meant = [path for path, rule in rules.items() if may_be_meant(path, rule.pattern)]
        return list(dict.fromkeys([*sources, *self._ignored_by_accident(others), *meant]))

    def _new_files_in(self, place: str) -> list[str]:
        if os.path.lexists(Path(place, ".git")):
            return []
        files = list(islice(clutter.files_in(place), clutter.MANY_FILES + 1))
        if len(files) > clutter.MANY_FILES:
            return []
        return [path for path in files if not clutter.is_under(path, self._made)]

    def _ignored_by_accident(self, paths: list[str]) -> list[str]:
        """Those whose rule hides every dotfile, or also covers a tracked file of the same type."""
        if not paths:
            return []
        tracked = self._git.paths("ls-files", "--cached", "--ignored", "--exclude-standard")
        overruled = {(rule, clutter.type_of(path)) for path, rule in self._git.ignore_rules(tracked).items()}
        return [
            path
            for path, rule in self._git.ignore_rules(paths).items()
            if clutter.EVERY_DOTFILE.fullmatch(rule.pattern) or (rule, clutter.type_of(path)) in overruled
        ]

    @cached_property
    def _tracked(self) -> set[str]:
        return set(self._git.paths("ls-files"))

    @cached_property
    def _tracked_names(self) -> set[str]:
        return {path.rpartition("/")[2] for path in self._tracked}

    def _without_unpushable(self, paths: list[str]) -> list[str]:
        if not paths:
            return []
        fields = self._git.git("check-attr", "-z", "--stdin", "filter", stdin=nul_joined(paths)).split("\0")
        filters = dict(zip(fields[::3], fields[2::3], strict=False))
        kinds = defaultdict(list)
        for path in paths:
            in_lfs = filters.get(path) == "lfs" and not _is_pointer(path)
            kinds["lfs" if in_lfs else "too_large" if is_too_large(path) else ""].append(path)
        for kind in filter(None, kinds):
            self._note(kind, "", kinds[kind], kinds[kind])
        return kinds[""]

    def _note(self, kind: str, name: str, paths: list[str], files: Iterable[str]) -> None:
        worth_keeping = [path for path in files if not is_too_large(path)]
        self._found.append(
            StagingFinding(kind, name, paths, self._git.store(worth_keeping) if worth_keeping else [])
        )

    def _stage_submodules(self, staged: list[Change], untracked: list[str]) -> list[str]:
        """Stage pointers that the agent staged and that others can fetch. Returns what is untracked."""
        links = {each.path: each for each in staged if GITLINK in (each.mode, each.was)}
        if not links and not Path(".gitmodules").exists():
            return untracked
        listed = self._git.ask("config", "-z", "-f", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
        declared = {entry.partition("\n")[2] for entry in listed.split("\0")[:-1]}
        pointers = pointers_of(self._git)
        for path in sorted({*pointers, *declared.intersection(links)}):
            link = links.get(path)
            if link and link.mode != GITLINK and path not in declared:
                self._removed.append(path)
                untracked += [f"{path}/"] if Path(path).is_dir() else []
                continue
            staged_at = link.sha if link and link.mode == GITLINK else None
            self._inspected_apart.add(Path(path).absolute())
            if self._inspect_submodule(path, pointers.get(path), staged_at) and link and staged_at:
                self._git.apply([link])
        return untracked

    def _inspect_submodule(self, path: str, pointer: str | None, staged_at: str | None) -> bool:
        """Note any edit in it. Returns whether its commits are all on its own remote."""
        folder = Path(path)
        if not os.path.lexists(folder / ".git"):
            if files := list(clutter.files_in(f"{path}/")) if folder.is_dir() else []:
                self._note("submodule", path, files, files)
            return True
        inner = LocalRepository(folder / ".git", folder)
        known = ["--not", "--remotes", "--tags", *filter(None, [pointer])]
        own = inner.ask("rev-list", "--ignore-missing", "HEAD", *filter(None, [staged_at]), *known).split()
        start = f"{own[-1]}^" if own else "HEAD"
        as_setup_left = self._checkout.notebook.read("submodules")
        if edited := [p for p in changed_in_submodule(path, start) if as_setup_left.get(p) != digest(p)]:
            self._note("submodule", path, edited, filter(_is_file, edited))
        return not own


def changed_in_submodule(path: str, since: str = "HEAD") -> list[str]:
    inner = LocalRepository(Path(path, ".git"), Path(path))
    listed = inner.ask("diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=dirty", since)
    listed += inner.ask("ls-files", "-z", "--others", "--exclude-standard")
    return [file for name in listed.split("\0")[:-1] if not _in_cache(file := f"{path}/{name}")]


def pointers_of(git: LocalRepository) -> dict[str, str]:
    """The submodules in the index, with their commits."""
    entries = (line.split("\t", 1) for line in git.paths("ls-files", "--stage") if line.startswith(GITLINK))
    return {path: entry.split()[1] for entry, path in entries}


def _in_cache(path: str) -> bool:
    return clutter.is_cache(path) or any(clutter.is_cache(f"{each}/") for each in Path(path).parents[:-1])


def _is_pointer(path: str) -> bool:
    if Path(path).is_symlink():
        return True
    with Path(path).open("rb") as file:
        return file.read(len(LFS_POINTER)) in (LFS_POINTER, b"")
