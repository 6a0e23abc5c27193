"""The work in a checkout: bringing it to where a RunSpec starts, and inspecting and committing it."""

import os
from collections.abc import Iterable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from dispatch.runner.failure import RunFailed
from dispatch.runner.git import GitError, inspection, quarantine
from dispatch.runner.git.commits import (
    TreeEntry,
    contains,
    differences,
    message_of,
    same_files,
    tree_of,
    with_entries,
)
from dispatch.runner.git.helper import GitHelper, HelperFinding, SavedFiles
from dispatch.runner.git.history import CheckoutHistory, Finished
from dispatch.runner.git.lineage import Footing, Lineage
from dispatch.runner.git.messages import MERGE, commit_message
from dispatch.runner.git.mirror import GitMirror, run_ref
from dispatch.runner.git.scratch import scratch_files
from dispatch.runner.sandbox.running import Sandbox
from dispatch.runner.secrets import Secrets
from dispatch.runner.spec import InspectionFinding, RunSpec
from dispatch.runner.workspace import Workspace

ASIDE = ("stash", "branch", "tag", "detached", "worktree")
WITHHELD = ("workflow", "dropped")
"""Taken out of the commit here, unknown to the git helper. So each move removes them from the checkout."""
MOST_SUPERSEDED = 50
MOST_FINDINGS = 30
MOST_PATHS = 100
PROGRAMS_LEAD, SCRIPTS_LEAD = 1, 0.05
"""Seconds that an agent has the processor to itself for its start: one like Claude Code, and a `command`."""


class Arrival(NamedTuple):
    """What the agent must be told about its checkout."""

    left: str | None = None
    """Its own work, if the checkout has moved to work that went on elsewhere."""
    conflicts: Sequence[str] = ()


class SavedWork(NamedTuple):
    head: str | None
    """None when there is nothing to push."""
    fork: str
    """The newest commit of the target branch that it holds."""
    differs: bool
    """Whether its files differ from the fork's."""


class WorkspaceGit:
    def __init__(self, spec: RunSpec, workspace: Workspace, mirror: GitMirror, secrets: Secrets) -> None:
        self._spec = spec
        self._workspace = workspace
        self._mirror = mirror
        self._secrets = secrets
        self._helper = GitHelper(spec, workspace, mirror)
        self.name = ""
        """The agent's name for the commit."""
        self.hooks: dict[str, str] = {}
        """The hooks that `setup` installed, as of the last save."""

    @cached_property
    def history(self) -> CheckoutHistory:
        return CheckoutHistory(self._workspace)

    @property
    def anchor(self) -> str:
        return self._workspace.record.anchor or self._spec.base

    @property
    def _lineage(self) -> Lineage:
        forks = (self._workspace.record.base, self._spec.fork, *self.history.record.dropped)
        return Lineage(Footing.of(self._spec), self._mirror, forks)

    def note_finished(self, finished: Finished) -> None:
        said = list(map(self._secrets.scrub, finished.said))
        self.history.note(finished=finished.model_copy(update={"said": said}))

    async def disown(self, sandbox: Sandbox, *, by_service: bool = False) -> None:
        """Keep the files that `setup` or a service has just made out of every commit."""
        await self._helper.call(sandbox, "disown", by_service=by_service)

    async def uninstall(self, sandbox: Sandbox) -> None:
        """Delete what `setup` made, and none of the agent's work."""
        await self._helper.call(sandbox, "uninstall")

    async def installed_hooks(self, sandbox: Sandbox) -> dict[str, str]:
        """As `hooks`, for a copy whose work is never saved."""
        return {str(name): str(path) for name, path in (await self._helper.call(sandbox, "hooks")).items()}

    async def wipe(self, sandbox: Sandbox, forms: Iterable[str], *folders: Path) -> None:
        await self._helper.call(sandbox, "wipe", secrets=list(forms), folders=list(map(str, folders)))

    async def advance(self, sandbox: Sandbox) -> Arrival:
        """Go to the RunSpec's start, unless the checkout holds that work, and bring the work up to date."""
        spec, was = self._spec, self.anchor
        if self._helper.adopt():
            self._carry(self.history.record.present)
            self.history.note(superseded=(), finished=None)
        start = spec.start or spec.pushed
        if was == spec.base and not (start or spec.merge):
            return Arrival()
        left, head = None, was
        if start and not await self._holds(start):
            left, head = await self._keep_unless_in(start), start
        elif not start and not (await self.saved()).differs:
            head = spec.base
        brought = await self._lineage.bring_up_to_date(head)
        earlier = self.history.record.superseded if head == was else ()
        superseded = (*earlier, head)[-MOST_SUPERSEDED:]
        fork, dropped = self._workspace.record.base, {*self.history.record.dropped, *brought.dropped}
        if fork and not await contains(self._mirror, fork, spec.base):
            dropped.add(fork)
        self.history.note(dropped=tuple(sorted(dropped)))
        # Unfinished work stays as the agent left it, even in the middle of a rebase.
        if brought.head != was or was == spec.pushed:
            await self._move(sandbox, brought.head)
        self.history.note(superseded=superseded)
        return Arrival(left, list(dict.fromkeys([*map(_shown, brought.conflicts), *await self.marked()])))

    async def _holds(self, commit: str) -> bool:
        return commit in self.history.record.superseded or await contains(self._mirror, commit, self.anchor)

    async def _keep_unless_in(self, start: str) -> str | None:
        """Keep the checkout's own work on a ref and return it, if the start lacks it."""
        spec, mirror, was = self._spec, self._mirror, self.anchor
        if was == self._workspace.record.base or await contains(mirror, was, start, spec.base):
            return None
        # A commit that GitHub signed stands in for one with the same files.
        trees = await mirror.git("log", "--format=%T", start, f"^{spec.base}")
        if await self.tree() in trees:
            return None
        await mirror.keep(f"refs/hostler/left/{was}", was)
        return was

    async def _move(self, sandbox: Sandbox, target: str) -> None:
        lineage = self._lineage
        fork = await lineage.fork_of(await lineage.parents_of(target))
        self._workspace.note(pending="litter")
        overwritten = set(map(_shown, await self._helper.call(sandbox, "move", target=target)))
        present = self.history.record.present
        gone = (*ASIDE, *WITHHELD)
        self._carry(each for each in present if each.kind in gone or overwritten.intersection(each.paths))
        self.history.note(finished=None)
        self._workspace.note(anchor=target, base=fork, pending=None)

    def _carry(self, findings: Iterable[InspectionFinding]) -> None:
        record, moved = self.history.record, tuple(findings)
        present = tuple(each for each in record.present if each not in moved)
        self.history.note(carried=(*record.carried, *moved), present=present)

    def getting_ready(self, sandbox: Sandbox) -> AbstractAsyncContextManager[None]:
        """While the agent works, do what can be done ahead of the save that ends this block."""
        if self._spec.kind != "work" or not (agent := self._spec.agent):
            return nullcontext()
        return self._helper.standing_by(
            sandbox, SCRIPTS_LEAD if agent.harness == "command" else PROGRAMS_LEAD
        )

    async def settle(self, sandbox: Sandbox) -> None:
        """Leave nothing pending: the agent's changes go to the mirror, and any others are undone."""
        if self._workspace.record.pending == "work":
            await self._save(sandbox)
        elif self._workspace.record.pending == "litter":
            await self._helper.call(sandbox, "sweep")
            self._workspace.note(pending=None)

    async def _save(self, sandbox: Sandbox) -> None:
        try:
            await self._commit(await self._snapshot(sandbox))
        except quarantine.SecretFound as found:
            # Otherwise every later Run would inherit the secret, and fail for it.
            await self.wipe(sandbox, found.forms, self._workspace.inside.checkout)
            raise RunFailed(
                "secret_in_diff",
                "The work holds a secret, such as the model's key, so none of it was taken. "
                "Its files stay in the checkout, with the secret overwritten.",
            ) from None
        except (GitError, ValidationError) as error:
            raise RunFailed(
                "disk_full" if isinstance(error, GitError) and error.disk_full else "agent_failed",
                f"The work could not be saved, and stays in the checkout: {error}",
            ) from None

    async def _snapshot(self, sandbox: Sandbox) -> SavedFiles:
        forks = self._lineage.forks
        absent = await self._mirror.missing(*forks) if forks else ()
        known = [sha for sha in forks if sha not in absent]
        answer = await self._helper.call(sandbox, "save", known, anchor_tree=await self.tree())
        snapshot = SavedFiles.model_validate(answer)
        if snapshot.commit != self.anchor:
            await self._take("pack")
        if any(each.work for each in snapshot.found):
            try:
                await self._take("left-out-pack")
            except quarantine.SecretFound:
                # The commit is sound. What was left out is still named, and stays in the checkout alone.
                for each in snapshot.found:
                    each.work = []
        self.hooks = snapshot.hooks
        return snapshot

    async def _take(self, pack: str) -> None:
        workspace = self._workspace
        folder = workspace.scratch / "objects"
        await quarantine.take(self._mirror, workspace.notes / pack, self._spec.base, self._secrets, folder)

    async def _commit(self, snapshot: SavedFiles) -> None:
        lineage, was, found = self._lineage, self.anchor, snapshot.found[:MOST_FINDINGS]
        parents, tree = await lineage.align(was, snapshot.commit, snapshot.built_on)
        if purged := await lineage.only_in(self.history.record.dropped):
            for each in found:
                each.work = [entry for entry in each.work if entry[1] not in purged]
            if paths := await lineage.holding(purged, tree, parents[0]):
                undoing = await differences(self._mirror, tree, parents[0], *paths)
                tree = await with_entries(self._mirror, tree, undoing)
                found.append(HelperFinding(kind="dropped", name="", paths=paths, work=[]))
        if not self._spec.may_push_workflows:
            tree, withheld = await inspection.without_workflows(self._mirror, tree, parents)
            found = _with_workflows_apart(found, withheld)
        is_same = await self._is_written(parents, tree)
        head = was if is_same else await lineage.write(parents, tree, await self._name_to_write())
        present = tuple([await self._finding(each, head) for each in found])
        record = self.history.record
        self.history.note(
            superseded=(*record.superseded, was)[-MOST_SUPERSEDED:],
            present=present,
            seen=record.seen | {each.key for each in present},
        )
        self._workspace.note(anchor=head, base=await lineage.fork_of(parents), pending=None)

    async def _name_to_write(self) -> str:
        """A Run that gives no name keeps the one that an earlier Run gave to work which is not pushed yet."""
        if self.name or await self._lineage.parents_of(self.anchor) == [self.anchor]:
            return self._secrets.scrub(self.name)
        earlier = await message_of(self._mirror, self.anchor)
        return "" if earlier.startswith(MERGE) else earlier

    async def _is_written(self, parents: list[str], tree: str) -> bool:
        """Whether the anchor is already the commit to write."""
        mirror, was = self._mirror, self.anchor
        if not await same_files(mirror, was, tree) or parents != await self._lineage.parents_of(was):
            return False
        name = commit_message(self._secrets.scrub(self.name), self._spec.number)
        return not name or name == await message_of(mirror, was)

    async def _finding(self, found: HelperFinding, head: str) -> InspectionFinding:
        scrub, kept, patch = self._secrets.scrub, None, ""
        paths = tuple(scrub(_shown(path)) for path in found.paths[:MOST_PATHS])
        finding = InspectionFinding(kind=found.kind, name=scrub(_shown(found.name)), paths=paths)
        if found.work:
            tree = await with_entries(self._mirror, head, (TreeEntry(*each) for each in found.work))
            if told := await self._as_already_told(finding, tree, [path for _, _, path in found.work]):
                return told
            date = await self._mirror.git("log", "-1", "--format=%cI", head)
            kept = await self._lineage.writer.commit(tree, [head], "Keep work that was left out", date=date)
            if found.kind == "workflow":
                patch = await inspection.patch(self._mirror, head, kept)
        return finding.model_copy(update={"kept": kept, "output": patch})

    async def _as_already_told(
        self, finding: InspectionFinding, tree: str, paths: list[str]
    ) -> InspectionFinding | None:
        """In a repair, an earlier Run's finding of the same work, whose rescue ref still serves."""
        told = next((each for each in self._spec.findings if each.key == finding.key), None)
        with suppress(GitError):
            if self._spec.pushed and told and told.kept:
                changed = {each.path for each in await differences(self._mirror, told.kept, tree)}
                return told if changed.isdisjoint(paths) else None
        return None

    async def findings(self) -> tuple[InspectionFinding, ...]:
        """All that is left out: what the checkout shows now, and what it or another one showed earlier."""
        record = self.history.record
        inherited = (each for each in self._spec.findings if each.key not in record.seen)
        earlier = [each for each in (*inherited, *record.carried) if not await self._has_arrived(each)]
        # For good, or a later change to those files would make it look left out again.
        if (carried := tuple(each for each in record.carried if each in earlier)) != record.carried:
            self.history.note(carried=carried)
        findings = {each.key: each for each in (*earlier, *record.present) if each.kind != "hook"}
        return tuple(findings.values())

    async def _has_arrived(self, finding: InspectionFinding) -> bool:
        """Whether work that was left out is in the commit now, as when a person has applied a patch."""
        with suppress(GitError):
            return bool(
                finding.kept
                and not await differences(self._mirror, finding.kept, self.anchor, *finding.paths)
            )
        return False

    async def tree(self) -> str:
        return await tree_of(self._mirror, self.anchor)

    async def marked(self) -> list[str]:
        """The files in which the work leaves conflict markers."""
        parents = await self._lineage.parents_of(self.anchor)
        if parents == [self.anchor]:
            return []
        return list(map(_shown, await inspection.marked_files(self._mirror, self.anchor, parents)))

    async def scratch(self, since: str | None = None) -> list[str]:
        """The files that look like leftovers, and are new since that commit, or else since the last push."""
        parents = [since] if since else await self._lineage.parents_of(self.anchor)
        return list(map(_shown, await scratch_files(self._mirror, self.anchor, parents)))

    async def stage_for_hooks(self, sandbox: Sandbox) -> dict[str, str] | None:
        """The variables under which a hook sees the commit as staged. None if this Run has made none."""
        mirror, head = self._mirror, self.anchor
        if await self._lineage.parents_of(head) == [head]:
            return None
        parents, _, message = (await mirror.git("log", "-1", "--format=%P%n%B", head)).partition("\n")
        answer = await self._helper.call(
            sandbox, "stage_for_hooks", parent=parents.split()[-1], message=message
        )
        return {str(name): str(value) for name, value in answer.items()}

    async def saved(self) -> SavedWork:
        spec, lineage, head = self._spec, self._lineage, self.anchor
        if (start := spec.start or spec.pushed) and not await self._holds(start):
            head = start  # The Run ended before its checkout had moved there.
        fork = await lineage.fork_of(await lineage.parents_of(head))
        differs = not await same_files(self._mirror, head, fork)
        return SavedWork(head if differs or spec.pushed else None, fork, differs)

    async def kept(self) -> SavedWork:
        """As `saved`, and the Run's ref holds the commit from now on."""
        if (saved := await self.saved()).head:
            await self._mirror.keep(run_ref(self._spec.run), saved.head)
        return saved


def _with_workflows_apart(found: list[HelperFinding], withheld: list[TreeEntry]) -> list[HelperFinding]:
    """A rescue ref can no more hold a workflow's change than the branch can, so each becomes a patch."""
    apart, groups = [], [("", withheld)]
    for each in found:
        work = [TreeEntry(*entry) for entry in each.work]
        groups.append((each.name, [entry for entry in work if entry.path.startswith(inspection.WORKFLOWS)]))
        rest = [entry for entry in work if not entry.path.startswith(inspection.WORKFLOWS)]
        apart.append(each.model_copy(update={"work": rest}))
    return apart + [
        HelperFinding.model_construct(kind="workflow", name=name, paths=[e.path for e in work], work=[*work])
        for name, work in groups
        if work
    ]


def _shown(path: object) -> str:
    return os.fsencode(str(path)).decode(errors="replace")
