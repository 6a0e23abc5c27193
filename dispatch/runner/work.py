"""The commits in a workspace: bringing them to where an Order starts, and saving what the agent adds."""

import asyncio
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dispatch.runner import intake
from dispatch.runner.checkouts import git_config
from dispatch.runner.failure import RunFailed
from dispatch.runner.git import GitError
from dispatch.runner.mirror import Mirror, run_ref
from dispatch.runner.order import Order
from dispatch.runner.sandbox import Sandbox, program
from dispatch.runner.secrets import Secrets
from dispatch.runner.workspace import Workspace
from frontier.rules.markdown import plain

CLERK_DEADLINE = 1800


class Work:
    def __init__(self, order: Order, workspace: Workspace, mirror: Mirror, secrets: Secrets) -> None:
        self._order = order
        self._workspace = workspace
        self._mirror = mirror
        self._secrets = secrets
        self.config = git_config(order, mirror, workspace.notes / "exclude")
        self.title = ""
        """The agent's own name for what it has left, which is a better commit message than the Order's."""

    @property
    def anchor(self) -> str:
        return self._workspace.record.anchor or self._order.base

    async def _clerk(self, sandbox: Sandbox, do: str, **details: object) -> Any:
        order = self._order
        message = plain(self._secrets.scrub(self.title or order.commit_message))
        request = {
            "do": do,
            "notes": str(self._workspace.notes),
            "anchor": self.anchor,
            "branch": order.branch,
            "base": order.base,
            "base_branch": order.base_branch,
            "known": [order.base, *order.merge],
            "message": message or "Save the agent's work",
            "config": self.config,
            "objects": str(self._mirror.objects),
        }
        name, email = order.author
        env = {"HOME": "/dev/null", "LC_ALL": "C", "GIT_NO_REPLACE_OBJECTS": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{role}_NAME": name, f"GIT_{role}_EMAIL": email}
        async with asyncio.timeout(CLERK_DEADLINE), sandbox.launch(program("clerk"), env) as clerk:
            answer, errors = await clerk.communicate(json.dumps(request | details).encode())
        if clerk.returncode:
            raise GitError(errors.decode(errors="replace").strip() or "git was killed in the sandbox")
        return json.loads(answer)

    async def disown(self, sandbox: Sandbox) -> None:
        """Keep the files that `setup` or a service has just made out of every commit."""
        await self._clerk(sandbox, "disown")

    async def wipe(self, sandbox: Sandbox, forms: Iterable[str], *folders: Path) -> None:
        await self._clerk(sandbox, "wipe", secrets=list(forms), folders=list(map(str, folders)))

    async def settle(self, sandbox: Sandbox) -> None:
        """Leave nothing pending: the agent's changes go to the mirror, and any others are undone."""
        if self._workspace.record.pending == "work":
            await self._save(sandbox)
        elif self._workspace.record.pending == "litter":
            await self._clerk(sandbox, "sweep")
            self._workspace.note(pending=None)

    async def _save(self, sandbox: Sandbox) -> None:
        try:
            try:
                head = await self._take(sandbox)
            except GitError as error:
                if error.disk_full:
                    raise
                # Commits that fail git's checks are given up, and their files kept.
                await self._clerk(sandbox, "renew")
                head = await self._take(sandbox)
        except intake.SecretFound as found:
            # Otherwise every later Run would inherit the secret, and fail for it.
            await self._clerk(sandbox, "rewind")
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
        head = str(await self._clerk(sandbox, "save"))
        if head != self.anchor:
            pack, quarantine = self._workspace.notes / "pack", self._workspace.scratch / "objects"
            await intake.take(self._mirror, pack, head, self._order.base, self._secrets, quarantine)
            await self._mirror.keep(run_ref(self._order.run), head)
        return head

    async def advance(self, sandbox: Sandbox) -> str | None:
        """Go to the Order's start, unless the checkout holds it. Returns any work that is left aside."""
        order, mirror, was = self._order, self._mirror, self.anchor
        target = order.start or order.base
        if was == target:
            return None
        has_work = was != self._workspace.record.base and not await mirror.is_ancestor(was, order.base)
        if has_work and await mirror.is_ancestor(target, was):
            return None
        diverged = has_work and not await mirror.is_ancestor(was, target)
        if diverged and not order.start:
            return None
        if diverged:
            await mirror.keep(f"refs/hostler/left/{was}", was)
        self._workspace.note(pending="litter")
        await self._clerk(sandbox, "move", anchor=target)
        base = target if target == order.base else self._workspace.record.base
        self._workspace.note(anchor=target, base=base, pending=None)
        return was if diverged else None

    async def merge(self, sandbox: Sandbox) -> list[str]:
        """Returns the files in conflict, from these merges or from earlier ones."""
        conflicts: list[str] = []
        if self._order.merge:
            self._workspace.note(pending="litter")
            conflicts = await self._clerk(sandbox, "merge", commits=self._order.merge)
            self._workspace.note(pending="work")
            await self.settle(sandbox)
        return list(dict.fromkeys(conflicts + await self.marked()))

    async def marked(self) -> list[str]:
        if self.anchor == self._order.base:
            return []
        return await intake.marked_files(self._mirror, self._order.base, self.anchor)

    async def head(self) -> str | None:
        """What is saved, unless it adds nothing to the base."""
        head, start = self.anchor, self._order.start
        if start and start != head and not await self._mirror.is_ancestor(start, head):
            # The Run ended before its checkout had moved there.
            head = start
        if head in (self._order.base, self._workspace.record.base):
            return None
        try:
            await self._mirror.git("diff", "--quiet", f"{self._order.base}...{head}", "--")
        except GitError:
            # It differs; or it shares no history with a force-pushed base, and is work all the same.
            await self._mirror.keep(run_ref(self._order.run), head)
            return head
        return None
