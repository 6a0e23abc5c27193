"""Calls the git helper inside a sandbox, and checks the shape of what it answers."""

import asyncio
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BaseModel, Field

from dispatch.runner.git import GitError
from dispatch.runner.git.checkouts import git_config
from dispatch.runner.git.mirror import GitMirror
from dispatch.runner.git.quarantine import open_plain
from dispatch.runner.inside.git_helper.clutter import CACHE_FILES, CACHE_FOLDERS
from dispatch.runner.sandbox.running import Sandbox
from dispatch.runner.sandbox.view import INSIDE, PYTHON
from dispatch.runner.spec import FindingKind, RunSpec, Sha
from dispatch.runner.workspace import Workspace

DEADLINE = 1800
START = "import sys; sys.path.append(sys.argv[1]); from git_helper.main import main; main()"
COMMAND = (str(PYTHON), "-I", "-S", "-B", "-X", "utf8", "-c", START, str(INSIDE))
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
    """Carries the tree into the mirror, and is not used after that."""
    found: list[HelperFinding]
    built_on: list[Sha]
    """The commits of the target branch that the agent's own HEAD grew from."""
    hooks: dict[str, str]


class GitHelper:
    def __init__(self, spec: RunSpec, workspace: Workspace, mirror: GitMirror) -> None:
        self._spec = spec
        self._workspace = workspace
        self._mirror = mirror

    async def call(self, sandbox: Sandbox, do: str, known: Sequence[str] = (), **details: object) -> Any:
        """`known` are commits that the target branch has or once had, besides its tip."""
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
        name, email = spec.author
        env = dict(ENV)
        for role in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{role}_NAME": name, f"GIT_{role}_EMAIL": email}
        async with asyncio.timeout(DEADLINE), sandbox.launch(COMMAND, env) as helper:
            answer, errors = await helper.communicate(json.dumps(request | details).encode())
        if helper.returncode:
            raise GitError(errors.decode(errors="replace").strip() or "git was killed in the sandbox")
        return json.loads(answer)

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

    @property
    def has_large_index(self) -> bool:
        index = self._workspace.notes / "index"
        return os.path.lexists(index) and index.lstat().st_size > LARGE_INDEX
