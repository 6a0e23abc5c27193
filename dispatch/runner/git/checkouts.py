"""Makes new checkouts, which borrow the mirror's objects. No agent has touched what is handled here."""

import asyncio
import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dispatch.runner import git
from dispatch.runner.folders import Scratch, copy_into
from dispatch.runner.git.mirror import GitMirror
from dispatch.runner.spec import RunSpec

CONFIG = "[core]\n\trepositoryformatversion = 0\n\tbare = false\n[gc]\n\tauto = 0\n"
LARGE = 200
"""With this many files, writing a checkout takes long enough to be done ahead."""
MAX_SPARES = 8
PARTS = ("checkout", "home", "notes")


def _quoted(value: object) -> str:
    return '"{}"'.format(str(value).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n"))


def _origin(mirror: GitMirror) -> str:
    # Relative submodule addresses are resolved against it.
    return f'[remote "origin"]\n\turl = {_quoted(url)}\n' if (url := mirror.url) else ""


def git_config(spec: RunSpec, mirror: GitMirror, exclude: Path) -> str:
    name, email = map(_quoted, spec.author)
    own = f"[core]\n\texcludesFile = {_quoted(exclude)}\n[user]\n\tname = {name}\n\temail = {email}\n"
    return CONFIG + own + _origin(mirror)


@dataclass(frozen=True)
class Template:
    """What a new checkout gets besides the tracked files."""

    folders: tuple[Path, ...] = ()
    """Each holds some of `checkout`, `home` and `notes`."""
    files: int = 0


class Spare(NamedTuple):
    folder: Path
    commit: str


def _tracked_files(checkout: Path) -> int:
    with (checkout / ".git" / "index").open("rb") as index:
        return int.from_bytes(index.read(12)[8:])


async def _lay_out(folder: Path, template: Template) -> None:
    await copy_into(folder, *template.folders)
    for part in (*PARTS, "checkout/.git"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    if not template.folders:
        (folder / "notes/exclude").write_text("__pycache__/\n")


async def _fill(checkout: Path, mirror: GitMirror, commit: str, has: str | None = None) -> None:
    """Write the commit's files. Given the commit that it `has`, git looks only at those that differ.

    Git reads the mirror's config, never the one that `setup` had.
    """
    await git.run(
        mirror.path,
        *("read-tree", "-u", "--reset", *filter(None, [has]), f"{commit}^{{commit}}"),
        config={"checkout.workers": "0", "core.protectHFS": "true"},
        env={"GIT_WORK_TREE": str(checkout), "GIT_INDEX_FILE": str(checkout / ".git/index")},
    )


def _describe(git_dir: Path, spec: RunSpec, mirror: GitMirror, commit: str, config: str) -> None:
    """Write the config and the refs."""
    if (from_setup := git_dir / "config").exists():
        # Where a key is set twice, the later value counts.
        kept = from_setup.read_text(encoding="utf-8", errors="replace").replace(_origin(mirror), "")
        config = f"{kept}\n{config}"
        from_setup.unlink()
    git.create(git_dir, f"ref: refs/heads/{spec.branch}", config)
    (git_dir / "objects/info/alternates").write_text(f"{mirror.objects}\n", encoding="utf-8")
    (git_dir / "packed-refs").write_bytes(mirror.tags())
    refs = dict.fromkeys((f"heads/{spec.base_branch}", f"remotes/origin/{spec.base_branch}"), spec.base)
    for name, sha in (refs | {f"heads/{spec.branch}": commit}).items():
        # A branch `hostler` cannot stand beside `hostler/issue-1`.
        if not f"heads/{spec.branch}".startswith(f"{name}/"):
            (git_dir / "refs" / name).parent.mkdir(parents=True, exist_ok=True)
            (git_dir / "refs" / name).write_text(f"{sha}\n")


class CheckoutFactory:
    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._spares: dict[tuple[Path, Template], Spare] = {}
        """By mirror and template, oldest first."""
        self._warming: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def make(
        self, folder: Path, template: Template, spec: RunSpec, mirror: GitMirror, commit: str, config: str
    ) -> None:
        """Put a checkout of the commit, on the RunSpec's branch, and a new home into a workspace's folder."""
        if spare := self._spares.pop((mirror.path, template), None):
            for part in PARTS:
                (spare.folder / part).rename(folder / part)
            spare.folder.rmdir()
        else:
            await _lay_out(folder, template)
        await _fill(folder / "checkout", mirror, commit, spare.commit if spare else None)
        _describe(folder / "checkout/.git", spec, mirror, commit, config)

    def is_slow(self, folder: Path, template: Template) -> bool:
        """Whether the checkout that has just been made in this folder was worth making ahead."""
        return template.files + _tracked_files(folder / "checkout") >= LARGE

    async def warm(self, mirror: GitMirror, template: Template, commit: str) -> None:
        """Have a spare ready, which the next checkout takes and brings up to date."""
        async with self._warming[mirror.path]:
            if (mirror.path, template) in self._spares:
                return
            spare = self._scratch.new_folder()
            try:
                await _lay_out(spare, template)
                await _fill(spare / "checkout", mirror, commit)
                # Git reads again every file that is as new as the index, and nothing changes a spare's.
                index = spare / "checkout/.git/index"
                os.utime(index, (later := index.stat().st_mtime + 1, later))
            except BaseException:
                self._scratch.discard(spare)
                raise
            self._spares[mirror.path, template] = Spare(spare, commit)
            self._scratch.discard(*(self._spares.pop(key).folder for key in list(self._spares)[:-MAX_SPARES]))

    def drop_spares_of(self, environment: Path) -> None:
        for mirror, template in list(self._spares):
            if any(folder.is_relative_to(environment) for folder in template.folders):
                self._scratch.discard(self._spares.pop((mirror, template)).folder)
