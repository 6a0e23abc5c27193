"""The Machine's programs that found commands need, and the uv that Hostler brings along."""

import json
import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from uv import find_uv_bin

from dispatch.runner.sandbox.view import PYTHON, search_path

TOOLCHAINS = {"node": "Node.js", "npm": "npm", "go": "Go", "cargo": "Rust"}


@cache
def uv() -> Path:
    return Path(find_uv_bin()).resolve()


def own_folder(data_dir: Path) -> Path:
    """A folder for PATH that holds uv alone, since the one that uv is installed in is not to be shown."""
    link = data_dir / "bin" / "uv"
    if link.resolve() != uv():
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(uv())
    return link.parent


def versions(names: Iterable[str], mounts: Sequence[Path]) -> list[tuple[str, int]]:
    """Changes when a program is upgraded, after which what it built may not load."""
    path = search_path(None, mounts)
    found = filter(None, (str(PYTHON), *(shutil.which(name, path=path) for name in ("python3", *names))))
    return [(os.path.realpath(file), Path(file).stat().st_mtime_ns) for file in found]


def missing(names: Iterable[str], path: str, mounts: Sequence[Path]) -> str | None:
    """Which of these programs is not on the sandbox's PATH, and what to do about that."""
    if not (name := next((name for name in names if not shutil.which(name, path=path)), None)):
        return None
    if not (outside := shutil.which(name)):
        return f"needs `{name}`, which this Machine lacks. Install {TOOLCHAINS[name]} there"
    line = json.dumps([*map(str, mounts), str(_installation(name, Path(outside)))])
    return f"needs `{name}`, which the sandbox hides. To show it, write under [defaults]: mounts = {line}"


def _installation(name: str, program: Path) -> Path:
    # rustup's `cargo` only chooses among toolchains, and lies beside the operator's registry tokens.
    if program.with_name("rustup").exists():
        toolchains = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup") / "toolchains"
        with suppress(ValueError):
            return max(toolchains.glob(f"*/bin/{name}"), key=lambda path: "stable" in str(path)).parents[1]
    return (program if name == "npm" else program.resolve()).parents[1]
