"""`hostler backup`."""

from pathlib import Path
from typing import IO

import click

from bot import data_folder
from bot.cli.client import connect, remote_url, show_answer
from bot.cli.command import command, json_option
from bot.cli.place import data_dir
from dispatch.files import replacing
from dispatch.refusal import Refusal
from dispatch.store.backup import back_up

SQLITE = b"SQLite format 3\0"


@command("hostler backup hostler-$(date +%F).db")
@click.argument("file", type=click.Path(readable=False, path_type=Path))
@json_option
def backup(file: Path, as_json: bool) -> None:
    """Copy the store to one file, with or without a server.

    To restore it, stop the server, delete hostler.db, hostler.db-wal and hostler.db-shm from the data
    folder, and copy FILE there as hostler.db. The server then reads every Project afresh, so that nothing
    done since the backup is done again. Tokens are as they were at the backup, so revoke any again.
    """
    target = file.expanduser().resolve()
    try:
        _check_replaceable(target)
        with replacing(target) as draft:
            (_download if remote_url() else _copy)(draft)
    except OSError as error:
        raise Refusal("backup_failed", f"{target} cannot be written ({error.strerror})") from None
    message = f"the store is copied to {target}; `hostler backup --help` says how to restore it"
    show_answer({"message": message, "file": str(target)}, as_json)


def _check_replaceable(target: Path) -> None:
    if not target.exists():
        return
    in_use = target.with_name(f"{target.name}-wal").exists()
    is_store = (
        target.name in (data_folder.STORE, data_folder.INBOX) and target.with_name(data_folder.LOCK).exists()
    )
    if target.is_file() and not (in_use or is_store):
        with target.open("rb") as file:
            if file.read(len(SQLITE)) in (SQLITE, b""):
                return
    raise Refusal("backup_failed", f"{target} exists and is not an earlier backup; name another file")


def _copy(draft: IO[bytes]) -> None:
    if not (store := data_dir() / data_folder.STORE).exists():
        raise Refusal("backup_failed", f"there is no store at {store}; `hostler serve` makes it")
    back_up(store, Path(draft.name))


def _download(draft: IO[bytes]) -> None:
    draft.writelines(connect().download("/api/backup"))
    draft.seek(0)
    if draft.read(len(SQLITE)) != SQLITE:
        raise Refusal("bad_answer", f"{remote_url()} sent something other than a store; check the address")
