"""The data folder: private, and used by one server at a time."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dispatch.refusal import Refusal

STORE = "hostler.db"
INBOX = "inbox.db"
URL = "url"
"""Holds the address that the server listens on, for as long as it does."""
LOCK = "lock"
OPERATOR_TOKEN = "operator-token"


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """The lock is the kernel's, so it goes with the process however that ends."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        _make_private(folder)
        lock = (folder / LOCK).open("a+", encoding="utf-8")
    except OSError as error:
        message = f"{folder} cannot be the data folder ({error.strerror}); change server.data_dir"
        raise Refusal("data_folder_unusable", message) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.seek(0)
            message = f"another Hostler (process {lock.read()}) is serving from {folder}; stop it first"
            raise Refusal("already_serving", message) from None
        lock.truncate(0)
        lock.write(str(os.getpid()))
        lock.flush()
        try:
            yield
        finally:
            (folder / URL).unlink(missing_ok=True)


@contextmanager
def offer_token(folder: Path, token: str) -> Iterator[None]:
    """Kept locked, which is how the CLI tells a live server from the files that a crash left."""
    path, draft = folder / OPERATOR_TOKEN, folder / f"{OPERATOR_TOKEN}.new"
    with open(draft, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        print(token, file=file, flush=True)
        draft.replace(path)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def server_in(folder: Path) -> tuple[str, str] | None:
    """The address and the operator's token, while a server uses this folder."""
    try:
        with (folder / OPERATOR_TOKEN).open(encoding="utf-8") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return (folder / URL).read_text("utf-8"), file.read().strip()
    except FileNotFoundError:
        pass
    except OSError as error:
        advice = "run this as Hostler's own user, or set HOSTLER_URL and HOSTLER_TOKEN"
        raise Refusal(
            "data_folder_unusable", f"{folder} cannot be read ({error.strerror}); {advice}"
        ) from None
    return None


def _make_private(folder: Path) -> None:
    # Closing a folder such as /tmp or /var/lib would break every other program that uses it.
    if folder.stat().st_mode & 0o077 and not (folder / LOCK).exists():
        others = (entry for entry in folder.iterdir() if entry.is_dir() and entry.name != "lost+found")
        if other := next(others, None):
            message = f"{folder} is open to other users and already holds {other.name}/"
            advice = "give server.data_dir a folder of its own, or `chmod 700` this one"
            raise Refusal("data_folder_shared", f"{message}; {advice}")
    folder.chmod(0o700)
