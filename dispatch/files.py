"""Replacing a file in one step, so that a reader or a crash never meets half of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A draft with mode 0600, which is synced and takes the file's place unless the block raises."""
    with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as draft:
        try:
            yield draft
            draft.flush()
            os.fsync(draft.fileno())
            Path(draft.name).replace(path)
        finally:
            Path(draft.name).unlink(missing_ok=True)


def replace_quickly(path: Path, content: bytes) -> None:
    """Waits for no disk, and a crash leaves one draft at most. For a file that has one writer."""
    draft = path.with_suffix(".new")
    draft.write_bytes(content)
    draft.replace(path)
