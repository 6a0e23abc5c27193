"""Splits what `setup` left into the layers of an Environment, which holds no tracked file.

- `shared/` has the home, and what `setup` made at the top of the checkout, such as `node_modules`. It is the
  lower layer of a Run's overlay, or is copied where there are no overlays.
- `private/` has what `setup` made inside tracked folders and in `.git`, and is always copied. An overlay
  cannot rename a folder that its lower layer has too, so sharing these would break `git mv`.
- `patched/` has the tracked files that `setup` changed.

All of this runs outside the sandbox on files that `setup` wrote, so no link is followed.
"""

import os
import stat
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

Stamps = dict[str, tuple[int, ...] | None]
GIT_OWN = frozenset({"HEAD", "index", "objects", "refs", "packed-refs", "logs", "commondir", "shallow"})
"""What each checkout gets anew. The rest of `.git`, such as hooks and submodules, is `setup`'s."""
CONTAINERS = frozenset({".local", ".local/share", ".local/state", ".config", ".cache", ".claude", ".codex"})
"""Folders of a home in which `setup` and the agent each keep things of their own."""


class Made(NamedTuple):
    """What `setup` did to the checkout."""

    paths: tuple[str, ...]
    """The topmost paths that it made."""
    patched: tuple[str, ...]
    """The tracked files that it changed or deleted."""


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        found = path.lstat()
    except OSError:
        return None
    # A submodule's folder is tracked, and all that is in it is made.
    return () if stat.S_ISDIR(found.st_mode) else (found.st_ino, found.st_size, found.st_ctime_ns)


def stamps(checkout: Path, tracked: Collection[str]) -> Stamps:
    """Taken before `setup`, to tell afterwards which tracked files it wrote."""
    return {path: _stamp(checkout / path) for path in tracked}


def survey(checkout: Path, before: Stamps) -> Made:
    folders = {path for path, stamp in before.items() if stamp == ()}
    for path in before:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    made, unchanged, pending = [], set(), [""]
    while pending:
        folder = pending.pop()
        for entry in list(os.scandir(checkout / folder)):
            path, is_folder = folder + entry.name, entry.is_dir(follow_symlinks=False)
            if path in folders and is_folder:
                pending.append(f"{path}/")
            if path in before and _stamp(checkout / path) == before[path]:
                unchanged.add(path)
            elif path not in before and path not in folders and path != ".git":
                made.append(path)
    patched = (path for path, stamp in before.items() if path not in unchanged and stamp)
    return Made(paths=tuple(sorted(made)), patched=tuple(sorted(patched)))


def is_beneath(root: Path, path: str) -> bool:
    """Whether `path` is in `root` with no link on the way to it."""
    return os.path.realpath((root / path).parent) == str((root.resolve() / path).parent)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if stat.S_ISDIR(mode := source.lstat().st_mode):
        source.chmod(mode | stat.S_IRWXU)  # a folder cannot be moved unless it can be written
    source.rename(target)


def split(prepared: Path, made: Made, into: Path) -> None:
    """Move `setup`'s output out of the workspace `prepared`."""
    checkout = prepared / "checkout"
    for folder in ("shared/checkout", "private/checkout/.git"):
        (into / folder).mkdir(parents=True)
    _move(prepared / "home", into / "shared/home")
    _move(prepared / "notes", into / "private/notes")
    for path in made.paths:
        _move(checkout / path, into / ("private" if "/" in path else "shared") / "checkout" / path)
    for path in made.patched:
        if is_beneath(checkout, path) and _stamp(checkout / path):
            _move(checkout / path, into / "patched" / path)
    if _stamp(checkout / ".git") == ():
        for entry in list((checkout / ".git").iterdir()):
            is_plain = not entry.is_symlink() and (
                entry.is_file() if entry.name == "config" else entry.is_dir()
            )
            if is_plain and entry.name not in GIT_OWN:
                _move(entry, into / "private/checkout/.git" / entry.name)


def entries(folder: Path) -> Iterator[os.stat_result]:
    """Everything in a folder, at any depth."""
    pending = [str(folder)]
    while pending:
        for entry in list(os.scandir(pending.pop())):
            yield entry.stat(follow_symlinks=False)
            if entry.is_dir(follow_symlinks=False):
                pending.append(entry.path)


def carry_home(old: Path, new: Path, lower: Path | None, within: str = "") -> None:
    """Move what is the agent's own, above all its Thread, into the home of a new checkout."""
    for entry in list(os.scandir(old / within)):
        path = within + entry.name
        if entry.is_dir(follow_symlinks=False) and path in CONTAINERS and _stamp(new / path) in (None, ()):
            (new / path).mkdir(exist_ok=True)
            carry_home(old, new, lower, f"{path}/")
            continue
        is_taken = any(os.path.lexists(home / path) for home in (new, lower) if home)
        is_whiteout = stat.S_ISCHR(entry.stat(follow_symlinks=False).st_mode)
        if not is_taken and not is_whiteout:
            _move(old / path, new / path)
