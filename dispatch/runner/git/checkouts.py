"""Makes new checkouts, which borrow the mirror's objects. No agent has touched what is handled here."""

import asyncio
from collections import defaultdict
from pathlib import Path

from dispatch.runner import git
from dispatch.runner.folders import remove
from dispatch.runner.git.mirror import GitMirror
from dispatch.runner.spec import RunSpec

CONFIG = "[core]\n\trepositoryformatversion = 0\n\tbare = false\n[gc]\n\tauto = 0\n"
LARGE = 1000
"""With this many files, writing a checkout takes long enough to be done ahead."""
MAX_SPARES = 8


def _quoted(value: object) -> str:
    return '"{}"'.format(str(value).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n"))


def git_config(spec: RunSpec, mirror: GitMirror, exclude: Path) -> str:
    name, email = map(_quoted, spec.author)
    config = (
        f"{CONFIG}[core]\n\texcludesFile = {_quoted(exclude)}\n[user]\n\tname = {name}\n\temail = {email}\n"
    )
    # Relative submodule addresses are resolved against it.
    return config + (f'[remote "origin"]\n\turl = {_quoted(url)}\n' if (url := mirror.url) else "")


def is_large(checkout: Path) -> bool:
    with (checkout / ".git" / "index").open("rb") as index:
        return int.from_bytes(index.read(12)[8:]) >= LARGE


async def _fill(folder: Path, mirror: GitMirror, commit: str) -> None:
    """Writes only the files that differ from what the folder holds."""
    git.create(folder / ".git", commit, CONFIG)
    (folder / ".git/objects/info/alternates").write_text(f"{mirror.objects}\n", encoding="utf-8")
    await git.run(
        folder / ".git",
        *("read-tree", "-u", "--reset", f"{commit}^{{commit}}"),
        config={"checkout.workers": "0", "core.protectHFS": "true"},
        env={"GIT_WORK_TREE": str(folder)},
    )


class CheckoutFactory:
    def __init__(self, spares: Path) -> None:
        self._spares = spares
        self._warming: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def make(self, folder: Path, spec: RunSpec, mirror: GitMirror, config: str) -> None:
        """A checkout of the base, on the RunSpec's branch."""
        spare = self._spares / mirror.path.stem
        if spare.exists():
            spare.rename(folder)
        await _fill(folder, mirror, spec.base)
        branches = {
            f"heads/{spec.branch}",
            f"heads/{spec.base_branch}",
            f"remotes/origin/{spec.base_branch}",
        }
        updates = "".join(f"update refs/{name}\0{spec.base}\0\0" for name in branches)
        await git.run(folder / ".git", "update-ref", "--stdin", "-z", stdin=updates.encode())
        git.create(folder / ".git", f"ref: refs/heads/{spec.branch}", config)

    async def warm(self, mirror: GitMirror, base: str) -> None:
        """Have a spare ready, which the next checkout takes and brings up to date."""
        spare = self._spares / mirror.path.stem
        async with self._warming[spare]:
            if spare.exists():
                return
            unfinished = spare.with_suffix(".new")
            await remove(unfinished)
            await _fill(unfinished, mirror, base)
            unfinished.rename(spare)
            spares = sorted(
                (p for p in self._spares.iterdir() if not p.suffix), key=lambda p: p.stat().st_mtime
            )
            # Renamed first, so that nothing takes one that is half deleted.
            await remove(*(old.rename(old.with_suffix(".old")) for old in spares[:-MAX_SPARES]))
