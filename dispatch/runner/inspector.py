"""Decides what follows from the inspection of a commit, and runs the repository's hooks on it."""

import shlex
from collections.abc import Callable
from contextlib import suppress

from dispatch.runner import findings, notes
from dispatch.runner.environment.commands import CommandFailed
from dispatch.runner.environment.run_environment import RunEnvironment
from dispatch.runner.failure import failed
from dispatch.runner.sandbox.running import Sandbox
from dispatch.runner.spec import InspectionFinding, RunSpec
from dispatch.runner.transcript import Transcript
from dispatch.runner.verdict import SendBack, Verdict
from dispatch.runner.workspace import Workspace

INSPECTION_ROUNDS = 2
"""How often findings may go back to the agent in one Run."""
ON_THE_TARGET_TOO = "It fails on the target branch too, so the agent was not sent after it."


class Inspector:
    def __init__(
        self,
        spec: RunSpec,
        workspace: Workspace,
        environment: RunEnvironment,
        transcript: Transcript,
        can_pay: Callable[[], bool],
    ) -> None:
        self._spec = spec
        self._workspace = workspace
        self._environment = environment
        self._commands = environment.commands
        self._work = environment.work
        self._transcript = transcript
        self._can_pay = can_pay
        self._rounds = 0
        self._told = {each.key for each in spec.findings} - self._work.history.record.seen
        """Findings that come from another checkout, and those that this Run has sent back."""
        self._told_of_markers: list[str] = []
        self._failed_hooks: list[InspectionFinding] = []
        self._on_target: dict[str, str] = {}
        """How the `pre-commit` hook fails on a commit of the target. Empty where it passes."""

    async def remaining(self) -> tuple[InspectionFinding, ...]:
        return (*await self._work.findings(), *self._failed_hooks)

    def agent_replied(self) -> None:
        """Only now does a later Run take the findings as told, since this one may be cut off before that."""
        self._work.history.note(told=self._work.history.record.told | self._told)

    async def judge(self, sandbox: Sandbox) -> Verdict:
        """Each finding goes back once. Only conflict markers that remain fail the Run."""
        work, self._failed_hooks = self._work, []
        if not (marked := await work.marked()):
            await self._run_hooks(sandbox)
        told = work.history.record.told | self._told
        keyed = {each.key: each for each in work.history.record.present}
        # A hook's word on other files, or on another message, is no repeat.
        keyed |= {
            f"{each.key} {await work.tree()} {work.name}": each for each in await self._mendable_hooks()
        }
        new = [finding for key, finding in keyed.items() if key not in told]
        has_new_markers = bool(marked) and marked != self._told_of_markers
        scratch = {key: path for path in await work.scratch() if (key := f"scratch {path}") not in told}
        if (new or has_new_markers or scratch) and self._can_pay() and self._rounds < INSPECTION_ROUNDS:
            self._rounds += 1
            self._told_of_markers = marked
            self._told |= {*keyed, *scratch}
            self._transcript.step("The inspection found something for the agent to see to")
            return SendBack(findings.for_agent(new, marked, list(scratch.values())))
        if marked:
            return failed("conflict_left", f"Conflict markers are left in {notes.listed(marked)}.")
        return None

    async def _mendable_hooks(self) -> list[InspectionFinding]:
        """The failed hooks, less one that fails without the work too. That one's finding then says so."""
        mendable = []
        for place, hook in enumerate(self._failed_hooks):
            if hook.name == "pre-commit" and _fail_alike(
                hook.output, await self._failure_on_target(hook.name)
            ):
                output = notes.joined(hook.output, ON_THE_TARGET_TOO)
                self._failed_hooks[place] = hook.model_copy(update={"output": output})
            else:
                mendable.append(hook)
        return mendable

    async def _failure_on_target(self, name: str) -> str:
        if (fork := (await self._work.saved()).fork) not in self._on_target:
            self._transcript.step(
                f"Running the {name} hook on the target branch, to see whether it fails there"
            )
            self._on_target[fork] = ""
            with suppress(CommandFailed):  # of `setup` or a service, which says nothing of the hook
                async with self._environment.fresh_copy_with_hooks(fork) as (copy, hooks):
                    if name in hooks:
                        self._on_target[fork] = await self._failure_of(copy, shlex.quote(hooks[name]), {})
        return self._on_target[fork]

    async def _run_hooks(self, sandbox: Sandbox) -> None:
        """A formatter mends the files and then fails, so the hooks get a second go if they changed any."""
        work = self._work
        for _ in range(2):
            if not work.hooks or (variables := await work.stage_for_hooks(sandbox)) is None:
                return
            before, self._failed_hooks = await work.tree(), []
            self._workspace.note(pending="work")
            for name, path in work.hooks.items():
                await self._run_hook(sandbox, name, path, variables)
            await work.settle(sandbox)
            if not self._failed_hooks or await work.tree() == before:
                return

    async def _run_hook(self, sandbox: Sandbox, name: str, path: str, variables: dict[str, str]) -> None:
        self._transcript.step(f"Running the {name} hook")
        argument = ' "$GIT_DIR/COMMIT_EDITMSG"' if name == "commit-msg" else ""
        if output := await self._failure_of(sandbox, shlex.quote(path) + argument, variables):
            self._failed_hooks.append(InspectionFinding(kind="hook", name=name, output=output))

    async def _failure_of(self, sandbox: Sandbox, command: str, variables: dict[str, str]) -> str:
        try:
            await self._commands.run(sandbox, command, variables)
        except CommandFailed as error:
            return f"It {error}"
        return ""


def _fail_alike(with_work: str, on_target: str) -> bool:
    """On the target nothing is staged, and a hook may fail for that alone. It then says something else."""
    own, targets = (set(filter(None, text.splitlines()[1:])) for text in (with_work, on_target))
    return with_work == on_target or bool(own & targets)
