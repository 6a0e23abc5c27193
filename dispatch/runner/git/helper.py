"""Calls the git helper inside a sandbox, and checks the shape of what it answers."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, Field

from dispatch.runner.git import GitError
from dispatch.runner.git.checkouts import git_config
from dispatch.runner.git.mirror import GitMirror
from dispatch.runner.git.quarantine import open_plain
from dispatch.runner.inside.git_helper.clutter import CACHE_FILES, CACHE_FOLDERS
from dispatch.runner.limits.machine import idle_seconds
from dispatch.runner.sandbox.child import Child
from dispatch.runner.sandbox.running import Sandbox, program
from dispatch.runner.spec import FindingKind, RunSpec, Sha
from dispatch.runner.workspace import Workspace
from frontier.background import first_of

DEADLINE = 1800
LONGEST_WAIT = 5
COMMAND = program("git_helper.main")
ENV = {"HOME": os.devnull, "LC_ALL": "C", "GIT_NO_REPLACE_OBJECTS": "1"}
LARGE_INDEX = 100_000
"""Bytes, or about a thousand files: too many to read again at each save."""


class HelperFinding(BaseModel):
    kind: FindingKind
    name: Any
    paths: list[Any]
    """Names as the file system has them, which need not be UTF-8."""
    work: list[tuple[Annotated[str, Field(pattern=r"^(000000|100644|100755|120000)$")], Sha, Any]]


class SavedFiles(BaseModel):
    """The answer to `save`."""

    commit: Sha
    """Carries the tree into the mirror, and is not used after that. The anchor, if no file has changed."""
    found: list[HelperFinding]
    built_on: list[Sha]
    """The commits of the target branch that the agent's own HEAD grew from."""
    hooks: dict[str, str]


class Standby(NamedTuple):
    """A helper that is started ahead of its call."""

    starting: asyncio.Task[Child | None]
    is_due: asyncio.Event


async def _processor_to_spare(delay: float) -> None:
    """Wait that long, and then ever longer, until a processor has been half idle for one such wait."""
    while True:
        before = idle_seconds()
        await asyncio.sleep(delay)
        if idle_seconds() - before >= delay / 2:
            return
        delay = min(delay * 1.5, LONGEST_WAIT)


class GitHelper:
    def __init__(self, spec: RunSpec, workspace: Workspace, mirror: GitMirror) -> None:
        self._spec = spec
        self._workspace = workspace
        self._mirror = mirror
        self._standby: Standby | None = None

    @asynccontextmanager
    async def standing_by(self, sandbox: Sandbox, delay: float) -> AsyncIterator[None]:
        """Start a helper after so many seconds. It reads the files' times, and then takes the next call.

        Nobody waits for it yet, so on a busy Machine it lets other Runs start first.
        """
        is_due = asyncio.Event()

        async def start(stack: AsyncExitStack) -> Child | None:
            await first_of(is_due.wait(), _processor_to_spare(delay))
            if is_due.is_set():
                return None
            helper = await stack.enter_async_context(sandbox.launch(COMMAND, self._env))
            helper.stdin.write(self._request("refresh"))
            return helper

        async with AsyncExitStack() as stack:
            self._standby = Standby(asyncio.create_task(start(stack)), is_due)
            try:
                yield
            finally:
                await self._take_standby()

    async def _take_standby(self) -> Child | None:
        """None if it has not started, or has ended, as when the agent kills every `python`."""
        standby, self._standby = self._standby, None
        if standby is None:
            return None
        standby.is_due.set()
        [helper] = await asyncio.gather(standby.starting, return_exceptions=True)
        return helper if isinstance(helper, Child) and not helper.stdin.is_closing() else None

    async def call(self, sandbox: Sandbox, do: str, known: Sequence[str] = (), **details: object) -> Any:
        """`known` are commits that the target branch has or once had, besides its tip."""
        request = self._request(do, known, **details)
        async with asyncio.timeout(DEADLINE):
            if helper := await self._take_standby():
                answers, _ = await helper.communicate(request)
                if not await helper.wait():
                    return json.loads(answers.splitlines()[-1])
            async with sandbox.launch(COMMAND, self._env) as helper:
                answer, errors = await helper.communicate(request)
        if helper.returncode:
            raise GitError(errors.decode(errors="replace").strip() or "git was killed in the sandbox")
        return json.loads(answer)

    def _request(self, do: str, known: Sequence[str] = (), **details: object) -> bytes:
        spec, workspace = self._spec, self._workspace
        request = {
            "do": do,
            "notes": str(workspace.notes),
            "anchor": workspace.record.anchor or spec.base,
            "branch": spec.branch,
            "base": spec.base,
            "base_branch": spec.base_branch,
            "known": [spec.base, *known],
            "config": git_config(spec, self._mirror, workspace.notes / "exclude"),
            "objects": str(self._mirror.objects),
        }
        return f"{json.dumps(request | details)}\n".encode()

    @property
    def _env(self) -> dict[str, str]:
        name, email = self._spec.author
        env = dict(ENV)
        for role in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{role}_NAME": name, f"GIT_{role}_EMAIL": email}
        return env

    def adopt(self) -> bool:
        """Ready a checkout for its first agent. Returns False if that has been done.

        The sandbox can write where this does, so no link is followed and no file is read.
        """
        notes, git_dir = self._workspace.notes, self._workspace.checkout / ".git"
        if os.path.lexists(notes / "adopted"):
            return False
        # With caches ignored, one that turns up in the agent's index was added on purpose.
        with open(notes / "exclude", "a", opener=open_plain, encoding="utf-8") as exclude:
            exclude.writelines(
                [*(f"{name}/\n" for name in CACHE_FOLDERS), *(f"{name}\n" for name in CACHE_FILES)]
            )
        with suppress(OSError):
            if not git_dir.is_symlink() and (git_dir / "index").lstat().st_size > LARGE_INDEX:
                # Git replaces an index and never writes into one, so the link keeps it as it is now.
                (notes / "index").unlink(missing_ok=True)
                os.link(git_dir / "index", notes / "index", follow_symlinks=False)
        (notes / "adopted").mkdir()
        return True
