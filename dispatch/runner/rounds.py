"""The rounds of a Run: the agent works, its work is judged, and what is wrong goes back to it."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from dispatch.runner import notes
from dispatch.runner.environment.commands import CommandFailed
from dispatch.runner.environment.run_environment import RunEnvironment
from dispatch.runner.failure import failed
from dispatch.runner.halt import HaltSignal
from dispatch.runner.harness import message
from dispatch.runner.sandbox.running import Sandbox
from dispatch.runner.spec import Outcome, RunSpec
from dispatch.runner.transcript import Transcript
from dispatch.runner.workspace import Workspace

VERIFY_ROUNDS = 3
"""How often `verify` may fail before the Run does."""

Converse = Callable[[str, str], Awaitable[str]]
"""Given the prompt for a new Thread and a follow-up, returns the agent's final message or ends the Run."""


class SendBack(NamedTuple):
    """The agent goes round again, and is told this."""

    followup: str


Verdict = Outcome | SendBack | None
"""A judge ends the Run, sends the work back, or has no objection."""
Judge = Callable[[Sandbox], Awaitable[Verdict]]


class Rounds:
    def __init__(
        self,
        spec: RunSpec,
        workspace: Workspace,
        environment: RunEnvironment,
        transcript: Transcript,
        halt: HaltSignal,
    ) -> None:
        self._spec = spec
        self._workspace = workspace
        self._environment = environment
        self._work = environment.work
        self._transcript = transcript
        self._halt = halt
        self._verify_failures = 0
        self.said = message.FinalMessage("")
        self.verified: bool | None = None
        self.judges: list[Judge] = [self._question, self.inspect, self.verify]
        """Asked in order after each reply, once the work is committed. The first verdict holds."""

    async def run(self, sandbox: Sandbox, note: str, converse: Converse) -> Outcome:
        """`note` is what the agent must know about its checkout."""
        spec = self._spec
        prompt, followup = spec.prompt, spec.followup
        if spec.thread or followup:
            followup = notes.joined(followup, note)
        else:
            prompt = notes.joined(prompt, note)
        # Where the Thread cannot be resumed, a new one must hear all that this one did.
        task = notes.joined(prompt, followup)
        while True:
            self.verified = None
            self._hear(await converse(prompt, followup))
            await self._work.settle(sandbox)
            verdict = await self._halt.unless_set(self._judge(sandbox))
            if isinstance(verdict, Outcome):
                return verdict
            prompt, followup = task, verdict.followup

    @property
    def can_pay(self) -> bool:
        """Whether the budget has room for another round."""
        return self._workspace.record.cost_usd < self._spec.budget_usd

    def _hear(self, text: str) -> None:
        said = message.FinalMessage(text) if self._spec.kind == "turn" else message.parse(text)
        # A reply about mending `verify` does not replace the description of the whole change.
        if said.asks or said.title or not self.said.text:
            self.said = said
        self._work.title = said.title

    async def _judge(self, sandbox: Sandbox) -> Outcome | SendBack:
        for judge in self.judges if self._spec.kind != "turn" else ():
            if (verdict := await judge(sandbox)) is not None:
                return verdict
        return Outcome(kind="done")

    async def _question(self, _: Sandbox) -> Verdict:
        return Outcome(kind="question") if self.said.asks else None

    async def inspect(self, _: Sandbox) -> Verdict:
        if marked := await self._work.marked():
            return failed("conflict_left", f"Conflict markers are left in {notes.listed(marked)}.")
        return None

    async def verify(self, sandbox: Sandbox) -> Verdict:
        is_trial = self._spec.kind == "trial"
        if not (is_trial or await self._work.head()):
            return None
        if not (command := await self._environment.verify_command()):
            return None
        self._transcript.step("Running verify")
        self._workspace.note(pending="litter")
        complaint = None
        try:
            await self._environment.commands.run(sandbox, command.text)
        except CommandFailed as error:
            complaint = f"`verify` {error}"
        self.verified = complaint is None
        await self._work.settle(sandbox)
        if complaint is None:
            return None
        self._verify_failures += 1
        if is_trial or self._verify_failures >= VERIFY_ROUNDS or not self.can_pay:
            return failed("verify_failed", complaint)
        return SendBack(notes.on_verify(command.text, complaint))
