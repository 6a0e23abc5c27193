"""A copy of the store, which only people may take."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import BinaryIO

from starlette.responses import Response, StreamingResponse

from bot.api.operation import ApiCall, Audience, operation
from dispatch.store.backup import back_up

CHUNK = 2**20
SQLITE = "application/vnd.sqlite3"


@operation("GET", "/api/backup", Audience.PEOPLE, media_type=SQLITE)
async def backup(call: ApiCall) -> Response:
    """A consistent copy of the store, as one SQLite file."""
    copy, size = await asyncio.to_thread(_nameless_copy, call.app.db.path)
    return StreamingResponse(_chunks(copy), media_type=SQLITE, headers={"content-length": str(size)})


def _nameless_copy(store: Path) -> tuple[BinaryIO, int]:
    """So that a download which breaks off leaves nothing behind."""
    with NamedTemporaryFile(dir=store.parent, prefix=".backup-") as draft:
        back_up(store, path := Path(draft.name))
        return path.open("rb"), path.stat().st_size


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(CHUNK):
            yield chunk
