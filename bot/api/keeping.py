"""What only people may do: tokens and backups."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import BinaryIO

from starlette.responses import Response, StreamingResponse

from bot.api.operation import Ask, Call, Who, operation
from dispatch.controls.base import Answer
from dispatch.controls.tokens import NewToken, TokenView
from dispatch.store.backup import back_up

CHUNK = 2**20
SQLITE = "application/vnd.sqlite3"


class AboutToken(Ask):
    name: str
    """The token's name, which says who acted."""


class TokenWanted(AboutToken):
    automation: bool = False
    """For a script: it cannot use `now`, tokens or backups."""
    machine: str | None = None
    """For this Machine's worker, and nothing else."""


@operation("GET", "/api/tokens", Who.PEOPLE)
async def list_tokens(call: Call) -> list[TokenView]:
    """The tokens' names and kinds."""
    return call.controls.tokens.views()


@operation("POST", "/api/tokens/create", Who.PEOPLE)
async def create_token(call: Call, ask: TokenWanted) -> NewToken:
    """Make a token. It is shown only in this answer."""
    return call.controls.tokens.create(ask.name, call.by, automation=ask.automation, machine=ask.machine)


@operation("POST", "/api/tokens/revoke", Who.PEOPLE)
async def revoke_token(call: Call, ask: AboutToken) -> Answer:
    """Revoke a token, at once."""
    return call.controls.tokens.revoke(ask.name)


@operation("GET", "/api/backup", Who.PEOPLE, media_type=SQLITE)
async def backup(call: Call) -> Response:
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
