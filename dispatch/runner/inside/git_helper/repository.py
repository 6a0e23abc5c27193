"""Runs git on the checkout, through the agent's `.git` or through a private one of Hostler's."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

DEADLINE = 300
GITLINK = "160000"
ABSENT = "000000"
OVERRIDES = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.bare=false",
    "commit.gpgSign=false",
    "submodule.recurse=false",
    "gc.auto=0",
    "maintenance.auto=false",
)


class Change(NamedTuple):
    """What a path becomes. A deletion has the mode ABSENT."""

    mode: str
    sha: str
    path: str
    was: str = ABSENT
    """The mode that it had."""


class IgnoreRule(NamedTuple):
    file: str
    pattern: str


def nul_joined(paths: Iterable[str]) -> str:
    return "".join(f"{path}\0" for path in paths)


def create(git_dir: Path, head: str, config: str, objects: Iterable[object]) -> None:
    """Make a repository that borrows from these object folders, or set those parts of one anew."""
    for folder in ("objects/info", "refs/heads"):
        (git_dir / folder).mkdir(parents=True, exist_ok=True)
    files = {"HEAD": f"{head}\n", "config": config, "objects/info/alternates": "\n".join(map(str, objects))}
    for name, text in files.items():
        (git_dir / name).unlink(missing_ok=True)
        (git_dir / name).write_text(text, encoding="utf-8")


class LocalRepository:
    def __init__(self, git_dir: Path, work_tree: Path, env: Mapping[str, str] = {}) -> None:
        self.git_dir = git_dir.absolute()
        self.work_tree = work_tree.absolute()
        self._env = dict(env)

    def using(self, work_tree: Path | None = None, **env: object) -> "LocalRepository":
        more = {name: str(value) for name, value in env.items()}
        return LocalRepository(self.git_dir, work_tree or self.work_tree, self._env | more)

    def run(self, *args: str, stdin: str = "") -> subprocess.CompletedProcess[bytes]:
        places = (f"--git-dir={self.git_dir}", f"--work-tree={self.work_tree}")
        return subprocess.run(
            ["git", *places, *(word for setting in OVERRIDES for word in ("-c", setting)), *args],
            input=os.fsencode(stdin),
            capture_output=True,
            timeout=DEADLINE,
            cwd=self.work_tree,
            env=os.environ | self._env,
        )

    def git(self, *args: str, stdin: str = "") -> str:
        done = self.run(*args, stdin=stdin)
        if done.returncode:
            raise OSError(f"git {args[0]} failed: {done.stderr.decode(errors='replace').strip()[-1000:]}")
        return os.fsdecode(done.stdout).removesuffix("\n")

    def ask(self, *args: str, stdin: str = "") -> str:
        """What git prints, whether or not it succeeds."""
        return os.fsdecode(self.run(*args, stdin=stdin).stdout).removesuffix("\n")

    def paths(self, command: str, *args: str) -> list[str]:
        return list(dict.fromkeys(self.git(command, "-z", *args).split("\0")[:-1]))

    def changes(self, command: str, *args: str) -> list[Change]:
        fields = self.git(command, "-r", "-z", "--raw", "--no-abbrev", "--no-renames", *args).split("\0")
        lines = ((line[1:].split(), path) for line, path in zip(fields[::2], fields[1::2], strict=False))
        return [Change(mode, sha, path, was) for (was, mode, _, sha, _), path in lines]

    def ignored(self, paths: Iterable[str]) -> set[str]:
        return set(self.ignore_rules(paths))

    def ignore_rules(self, paths: Iterable[str]) -> dict[str, IgnoreRule]:
        """Those of the paths that git ignores, each with the rule that says so."""
        # With "./" in front, no name is taken for a pathspec's magic.
        if not (asked := {f"./{path.rstrip('/')}": path for path in paths}):
            return {}
        found = self.ask("check-ignore", "--no-index", "-v", "-z", "--stdin", stdin=nul_joined(asked))
        fields = found.split("\0")
        return {
            asked[path]: IgnoreRule(file, pattern)
            for file, pattern, path in zip(fields[::4], fields[2::4], fields[3::4], strict=False)
            if not pattern.startswith("!")
        }

    def modified(self) -> list[str]:
        """Tracked paths whose files differ from the index, other than submodules."""
        return self.paths("diff", "--name-only", "--no-renames", "--ignore-submodules=all")

    def untracked(self) -> list[str]:
        """The topmost untracked paths, ignored or not. A folder ends in a slash."""
        return self.paths("ls-files", "--others", "--directory")

    def apply(self, changes: Iterable[Change]) -> None:
        """Put changes in the index, deletions first."""
        ordered = sorted(changes, key=lambda change: change.mode != ABSENT)
        if lines := nul_joined(f"{each.mode} {each.sha}\t{each.path}" for each in ordered):
            self.git("update-index", "-z", "--index-info", stdin=lines)

    def commit(self, tree: str, *parents: str) -> str:
        options = (word for parent in parents for word in ("-p", parent))
        return self.git("commit-tree", tree, *options, "-m", "Files")

    def store(self, paths: Iterable[str]) -> list[Change]:
        """Write these files as objects, leaving the index as it is."""
        scratch = self.git_dir / "store-index"
        scratch.unlink(missing_ok=True)
        apart = self.using(GIT_INDEX_FILE=scratch)
        apart.git("update-index", "--add", "-z", "--stdin", stdin=nul_joined(paths))
        lines = (line.split("\t", 1) for line in apart.paths("ls-files", "--stage"))
        return [Change(entry.split()[0], entry.split()[1], path) for entry, path in lines]
