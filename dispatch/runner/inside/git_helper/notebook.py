"""What the helper remembers about a checkout, in a folder beside it that outlives any `.git`."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any


def digest(path: str) -> str:
    file = Path(path)
    if file.is_symlink() or not file.is_file():
        return str(file.readlink()) if file.is_symlink() else ""
    with file.open("rb") as content:
        return f"{hashlib.file_digest(content, 'sha256').hexdigest()} {os.access(file, os.X_OK)}"


class Notebook:
    """Its pages are `patched` and `editable` (digests of what `setup` left), `saved` and `accounted`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self, page: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / page).read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def write(self, page: str, content: dict[str, Any]) -> None:
        (self.folder / f"{page}.new").write_text(json.dumps(content))
        (self.folder / f"{page}.new").replace(self.folder / page)

    def patched(self) -> set[str]:
        """Tracked files that are still as `setup` or a service left them."""
        return {path for path, was in self.read("patched").items() if digest(path) == was}

    def edited(self) -> list[str]:
        """Untracked files that `setup` made, and that have changed since."""
        return [path for path, was in self.read("editable").items() if digest(path) not in (was, "")]

    def made(self) -> set[str]:
        """Untracked paths that `setup` or a service made. The agent's git ignores them by the same list."""
        exclude = self.folder / "exclude"
        lines = os.fsdecode(exclude.read_bytes()).split("\n") if exclude.exists() else []
        return {re.sub(r"\\(.)|\?", lambda m: m[1] or "\n", line[1:]) for line in lines if line[:1] == "/"}

    def add_made(self, paths: Iterable[str]) -> None:
        patterns = (re.sub(r"([\\*?\[ ])", r"\\\1", path).replace("\n", "?") for path in paths)
        with (self.folder / "exclude").open("ab") as exclude:
            exclude.writelines(os.fsencode(f"/{pattern}\n") for pattern in patterns)
