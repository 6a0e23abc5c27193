"""The commits in a workspace: bringing them to where a RunSpec starts, and saving what the agent adds."""

import asyncio
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dispatch.runner.failure import RunFailed
from dispatch.runner.git import GitError, quarantine
from dispatch.runner.git.checkouts import git_config
from dispatch.runner.git.mirror import GitMirror, run_ref
from dispatch.runner.sandbox.running import Sandbox, program
from dispatch.runner.secrets import Secrets
from dispatch.runner.spec import RunSpec
from dispatch.runner.workspace import Workspace
from frontier.rules.markdown import plain

HELPER_DEADLINE = 1800


class WorkspaceGit:
    def __init__(self, spec: RunSpec, workspace: Workspace, mirror: GitMirror, secrets: Secrets) -> None:
        self._spec = spec
        self._workspace = workspace
        self._mirror = mirror
        self._secrets = secrets
        self.config = git_config(spec, mirror, workspace.notes / "exclude")
        self.title = ""
        """The agent's own name for what it has left, which is a better commit message than the RunSpec's."""

    @property
    def anchor(self) -> str:
        return self._workspace.record.anchor or self._spec.base

    async def _git_helper(self, sandbox: Sandbox, do: str, **details: object) -> Any:
        spec = self._spec
        message = plain(self._secrets.scrub(self.title or spec.commit_message))
        request = {
            "do": do,
            "notes": str(self._workspace.notes),
            "anchor": self.anchor,
            "branch": spec.branch,
            "base": spec.base,
            "base_branch": spec.base_branch,
            "known": [spec.base, *spec.merge],
            "message": message or "Save the agent's work",
            "config": self.config,
            "objects": str(self._mirror.objects),
        }
        name, email = spec.author
        env = {"HOME": "/dev/null", "LC_ALL": "C", "GIT_NO_REPLACE_OBJECTS": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{role}_NAME": name, f"GIT_{role}_EMAIL": email}
        async with asyncio.timeout(HELPER_DEADLINE), sandbox.launch(program("git_helper"), env) as helper:
            answer, errors = await helper.communicate(json.dumps(request | details).encode())
        if helper.returncode:
            raise GitError(errors.decode(errors="replace").strip() or "git was killed in the sandbox")
        return json.loads(answer)

    async def disown(self, sandbox: Sandbox) -> None:
        """Keep the files that `setup` or a service has just made out of every commit."""
        await self._git_helper(sandbox, "disown")

    async def wipe(self, sandbox: Sandbox, forms: Iterable[str], *folders: Path) -> None:
        await self._git_helper(sandbox, "wipe", secrets=list(forms), folders=list(map(str, folders)))

    async def settle(self, sandbox: Sandbox) -> None:
        """Leave nothing pending: the agent's changes go to the mirror, and any others are undone."""
        if self._workspace.record.pending == "work":
            await self._save(sandbox)
        elif self._workspace.record.pending == "litter":
            await self._git_helper(sandbox, "sweep")
            self._workspace.note(pending=None)

    async def _save(self, sandbox: Sandbox) -> None:
        try:
            try:
                head = await self._take(sandbox)
            except GitError as error:
                if error.disk_full:
                    raise
                # Commits that fail git's checks are given up, and their files kept.
                await self._git_helper(sandbox, "renew")
                head = await self._take(sandbox)
        except quarantine.SecretFound as found:
            # Otherwise every later Run would inherit the secret, and fail for it.
            await self._git_helper(sandbox, "rewind")
            await self.wipe(sandbox, found.forms, self._workspace.checkout)
            raise RunFailed(
                "secret_in_diff",
                "The work holds a secret, such as the model's key, so none of it was taken. "
                "Its files stay in the checkout, with the secret overwritten.",
            ) from None
        except GitError as error:
            raise RunFailed(
                "disk_full" if error.disk_full else "agent_failed",
                f"The work could not be saved, and stays in the checkout: {error}",
            ) from None
        self._workspace.note(anchor=head, pending=None)

    async def _take(self, sandbox: Sandbox) -> str:
        head = str(await self._git_helper(sandbox, "save"))
        if head != self.anchor:
            pack, folder = self._workspace.notes / "pack", self._workspace.scratch / "objects"
            await quarantine.take(self._mirror, pack, head, self._spec.base, self._secrets, folder)
            await self._mirror.keep(run_ref(self._spec.run), head)
        return head

    async def advance(self, sandbox: Sandbox) -> str | None:
        """Go to the RunSpec's start, unless the checkout holds it. Returns any work that is left aside."""
        spec, mirror, was = self._spec, self._mirror, self.anchor
        target = spec.start or spec.base
        if was == target:
            return None
        has_work = was != self._workspace.record.base and not await mirror.is_ancestor(was, spec.base)
        if has_work and await mirror.is_ancestor(target, was):
            return None
        diverged = has_work and not await mirror.is_ancestor(was, target)
        if diverged and not spec.start:
            return None
        if diverged:
            await mirror.keep(f"refs/hostler/left/{was}", was)
        self._workspace.note(pending="litter")
        await self._git_helper(sandbox, "move", anchor=target)
        base = target if target == spec.base else self._workspace.record.base
        self._workspace.note(anchor=target, base=base, pending=None)
        return was if diverged else None

    async def merge(self, sandbox: Sandbox) -> list[str]:
        """Returns the files in conflict, from these merges or from earlier ones."""
        conflicts: list[str] = []
        if self._spec.merge:
            self._workspace.note(pending="litter")
            conflicts = await self._git_helper(sandbox, "merge", commits=self._spec.merge)
            self._workspace.note(pending="work")
            await self.settle(sandbox)
        return list(dict.fromkeys(conflicts + await self.marked()))

    async def marked(self) -> list[str]:
        if self.anchor == self._spec.base:
            return []
        return await quarantine.marked_files(self._mirror, self._spec.base, self.anchor)

    async def head(self) -> str | None:
        """What is saved, unless it adds nothing to the base."""
        head, start = self.anchor, self._spec.start
        if start and start != head and not await self._mirror.is_ancestor(start, head):
            # The Run ended before its checkout had moved there.
            head = start
        if head in (self._spec.base, self._workspace.record.base):
            return None
        try:
            await self._mirror.git("diff", "--quiet", f"{self._spec.base}...{head}", "--")
        except GitError:
            # It differs; or it shares no history with a force-pushed base, and is work all the same.
            await self._mirror.keep(run_ref(self._spec.run), head)
            return head
        return None
