"""A checkout and its agent's home, with Hostler's record of them. They outlive a Run."""

import fcntl
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel
from tenacity import AsyncRetrying, RetryError, retry_if_exception_type, stop_after_delay, wait_fixed

from dispatch.files import replace_quickly
from dispatch.runner.failure import RunFailed
from dispatch.runner.folders import Scratch
from dispatch.runner.spec import Outcome, RunMessage

LOCK_DEADLINE = 60


class Places(NamedTuple):
    checkout: Path
    home: Path


FIXED = Places(Path("/sandbox/checkout"), Path("/sandbox/home"))
"""Where the sandbox shows every copy of an Environment, since what `setup` makes holds its own path."""


class SetupRecord(BaseModel):
    """What a checkout or an Environment was set up for. The digests are those of a Recipe."""

    key: str
    files: str | None
    submodules: str | None
    failure: str | None = None
    """Why a found `setup` failed. What it had installed by then is kept."""


class WorkspaceRecord(BaseModel):
    anchor: str | None = None
    """The commit that the checkout was last saved at. None until it is made and set up."""
    pending: Literal["work", "litter"] | None = None
    """Changes since then are the agent's, to be saved; or those of `verify` and the like, to be undone."""
    base: str | None = None
    """The base that it was made from or moved to. That is nobody's work, even once a force-push drops it."""
    setup: str | None = None
    """The Project's `setup` when it was made."""
    installed: SetupRecord | None = None
    environment: str | None = None
    """The Environment that it is a copy of. None if it was set up where it lies."""
    overlay: bool = False
    """Whether it holds only its own files, and is mounted over the Environment's."""
    heard: tuple[str, ...] = ()
    """The ids of the messages that the Thread has been given."""
    in_doubt: tuple[RunMessage, ...] = ()
    """Messages handed to a program that has not been seen to finish, so that its Thread may lack them."""
    dropped_thread: str | None = None
    """A Thread that the model refused or could not continue, and that is never resumed."""
    run: str = ""
    """The latest Run, which the rest is about."""
    thread: str | None = None
    cost_usd: float = 0
    outcome: Outcome | None = None


class Workspace:
    def __init__(self, root: Path, name: str) -> None:
        if not re.fullmatch(r"[^/\0]+", name) or name in (".", ".."):
            raise ValueError(f"{name!r} cannot name a workspace")
        self.folder = root / name
        self.checkout = self.folder / "checkout"
        self.home = self.folder / "home"
        self.notes = self.folder / "notes"
        """The git helper's files. The sandbox can write here, so they are not trusted."""
        self.attachments = self.folder / "attachments"
        self.agent_files = self.folder / "agent-files"
        self.scratch = self.folder / "scratch"
        self.record = WorkspaceRecord()
        self._written = b""
        self.lock: int | None = None
        self.outside = Places(self.checkout, self.home)

    @property
    def inside(self) -> Places:
        """Where a sandbox shows the checkout and the home."""
        return self.outside if self.record.environment is None else FIXED

    @staticmethod
    @asynccontextmanager
    async def temporary(scratch: Scratch, parent: Path | None = None) -> AsyncIterator["Workspace"]:
        """A new one, which is deleted afterwards."""
        folder = scratch.new_folder(parent)
        workspace = Workspace(folder.parent, folder.name)
        try:
            async with workspace.held():
                yield workspace
        finally:
            scratch.discard(folder)

    @asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        """Waits for any process that a killed server left here to be gone."""
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        with (self.folder / "lock").open("wb") as lock:
            await self._acquire(lock.fileno())
            self.lock = lock.fileno()
            self.record, self._written = self.stored_record(), b""
            yield

    def stored_record(self) -> WorkspaceRecord:
        file = self.folder / "record.json"
        return WorkspaceRecord.model_validate_json(file.read_bytes()) if file.exists() else WorkspaceRecord()

    async def _acquire(self, lock: int) -> None:
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(BlockingIOError),
            wait=wait_fixed(0.02),
            stop=stop_after_delay(LOCK_DEADLINE),
        )
        try:
            async for attempt in retrying:
                with attempt:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except RetryError:
            message = f"The checkout {self.folder.name} is still in use by another Run."
            raise RunFailed("checkout_failed", message) from None

    def note(self, **changes: Any) -> None:
        self.record = self.record.model_copy(update=changes)
        json = self.record.model_dump_json().encode()
        if json != self._written:  # ext4 goes to the disk whenever a file is replaced
            replace_quickly(self.folder / "record.json", json)
            self._written = json
