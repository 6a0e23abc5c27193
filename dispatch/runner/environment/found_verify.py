"""Tries a found test command on the base, while the first agent works, and adopts it once it has passed."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

from dispatch.runner import notes
from dispatch.runner.environment.commands import CommandFailed, Commands, within_time
from dispatch.runner.environment.context import RunnerContext
from dispatch.runner.environment.proofs import Proof
from dispatch.runner.environment.recipe import Recipe
from dispatch.runner.failure import RunFailed
from dispatch.runner.sandbox.running import Sandbox
from dispatch.runner.spec import CommandReport, RunSpec
from dispatch.runner.transcript import Transcript

PROOF_SHARE = 0.25
"""The part of a Run's `timeout` in which the command must pass, since a Run may need it three times."""


class FoundVerify:
    def __init__(
        self,
        context: RunnerContext,
        spec: RunSpec,
        recipe: Recipe,
        copy_of_base: Callable[[Transcript], AbstractAsyncContextManager[Sandbox]],
    ) -> None:
        self._context = context
        self._project = spec.project_id
        self._limit = spec.timeout * PROOF_SHARE
        self._commands = recipe.found.verify
        self._copy_of_base = copy_of_base
        current = context.environments.current(spec.project_id, recipe)
        self._trying_on = (
            f"{recipe.commit} {current.name if current else recipe.key} {recipe.settings_digest}"
        )

    def start(self) -> None:
        """In the background, where it outlives the Run that began it."""
        proofs = self._context.proofs
        earlier = proofs.under_way.get(self._project)
        if (earlier is None or earlier.done()) and (due := self._due()):
            proofs.under_way[self._project] = self._context.scratch.spawn(self._prove(due), "try verify")

    def is_awaited(self) -> bool:
        """Not for a command that has been too slow before, which would hold up every delivery."""
        known = self._context.proofs.of(self._project)
        return any(command not in known or not known[command].too_slow for command in self._due())

    async def finish(self) -> None:
        for _ in range(2):  # the proof under way may be of another commit
            if self.is_awaited():
                self.start()
                await asyncio.wait([self._context.proofs.under_way[self._project]])

    def adopted(self) -> str:
        known = self._context.proofs.of(self._project)
        return "\n".join(each for each in self._commands if each in known and not known[each].failure)

    def report(self) -> CommandReport | None:
        if not self._commands:
            return None
        if adopted := self.adopted():
            return CommandReport(text=adopted, source="found")
        known = self._context.proofs.of(self._project)
        failure = next((known[each].failure for each in self._commands if each in known), None)
        failure = failure or "It has not passed on the base yet."
        return CommandReport(text="\n".join(self._commands), source="found", failure=failure)

    def _due(self) -> list[str]:
        return self._context.proofs.due(self._project, self._commands, self._trying_on)

    async def _prove(self, commands: list[str]) -> None:
        for command in commands:
            proof = Proof(tried_on=self._trying_on)
            try:
                await within_time(self._context.clock, self._limit, self._run(command))
            except (CommandFailed, RunFailed) as error:
                proof.failure = str(error)
            except TimeoutError:
                proof.too_slow = True
                proof.failure = (
                    f"On the base, `{command}` took longer than {notes.span(self._limit)}, "
                    "a quarter of the Project's `timeout`."
                )
            self._context.proofs.note(self._project, command, proof)

    async def _run(self, command: str) -> None:
        silent = Transcript(lambda _: None, self._context.secrets)
        async with self._copy_of_base(silent) as sandbox:
            try:
                await Commands(silent, self._context.secrets).run(sandbox, command)
            except CommandFailed as error:
                raise CommandFailed(f"On the base, `{command}` {error}") from None
