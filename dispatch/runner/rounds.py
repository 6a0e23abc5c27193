"""The rounds of a Run: the agent works, its work is judged, and what is wrong goes back to it."""

from collections.abc import Awaitable, Callable
from functools import reduce

from dispatch.runner import notes
from dispatch.runner.environment.run_environment import RunEnvironment
from dispatch.runner.git.history import Finished
from dispatch.runner.halt import HaltSignal
from dispatch.runner.harness import message
from dispatch.runner.inspector import Inspector
from dispatch.runner.sandbox.running import Sandbox
from dispatch.runner.spec import Outcome, RunSpec
from dispatch.runner.transcript import Transcript
from dispatch.runner.verdict import SendBack as SendBack
from dispatch.runner.verdict import Verdict as Verdict
from dispatch.runner.verification import Verifier
from dispatch.runner.workspace import Workspace

Converse = Callable[[str, str], Awaitable[str]]
"""Given the prompt for a new Thread and a follow-up, returns the agent's final message or ends the Run."""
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
        self._work = environment.work
        self._transcript = transcript
        self._halt = halt
        self._replies: list[str] = []
        self.inspector = Inspector(spec, workspace, environment, transcript, lambda: self.can_pay)
        self.verifier = Verifier(environment, transcript, lambda: self.can_pay)
        self.judges: list[Judge] = [self._question, self.inspector.judge, self.verifier.judge]
        """Asked in order after each reply, once the work is committed. The first verdict holds."""

    @property
    def said(self) -> message.FinalMessage:
        """The agent's replies, taken together."""
        if self._spec.kind == "turn":
            return message.FinalMessage("\n\n".join(self._replies))
        return reduce(message.updated, map(message.parse, self._replies), message.FinalMessage(""))

    @property
    def can_pay(self) -> bool:
        """Whether the budget has room for another round."""
        return self._workspace.record.cost_usd < self._spec.budget_usd

    async def run(self, sandbox: Sandbox, template: str, note: str, converse: Converse) -> Outcome:
        """The agent is told `template` about its pull request, and `note` about its checkout."""
        prompt, followup = self._opening(template, note)
        # Where the Thread cannot be resumed, a new one must hear all that this one did.
        task, needs_agent = notes.joined(prompt, followup), not self._recall_finished()
        while True:
            async with self._work.getting_ready(sandbox):
                if needs_agent:
                    self._work.history.note(finished=None)
                    self.verifier.result = None
                    self._replies.append(await converse(prompt, followup))
                    self.inspector.agent_replied()
                said = self.said
                self._work.name = said.commit or said.title
                await self._work.settle(sandbox)
            self._work.note_finished(Finished(asked=self._spec.followup, said=self._replies))
            verdict = await self._halt.unless_set(self._judge(sandbox))
            if isinstance(verdict, Outcome):
                self._work.history.note(finished=None)
                return verdict
            prompt, followup, needs_agent = task, verdict.followup, True

    def _opening(self, template: str, note: str) -> tuple[str, str]:
        """The first round's prompt and follow-up."""
        spec, prompt = self._spec, notes.joined(self._spec.prompt, template)
        if spec.thread or spec.followup:
            return prompt, notes.joined(spec.followup, note, message.IN_A_REPAIR if spec.pushed else "")
        return notes.joined(prompt, note), ""

    def _recall_finished(self) -> bool:
        """Take up work that was still being judged when its Run was cut off, if nothing new is asked."""
        spec, finished = self._spec, self._work.history.record.finished
        if finished is None or spec.kind != "work" or not spec.thread or spec.messages:
            return False
        if spec.followup.removesuffix(notes.GO_ON).rstrip() not in finished.asked:
            return False
        self._replies = list(finished.said)
        self._transcript.step("The agent had finished, so only its work is judged again")
        return True

    async def _judge(self, sandbox: Sandbox) -> Outcome | SendBack:
        for judge in self.judges if self._spec.kind != "turn" else ():
            if (verdict := await judge(sandbox)) is not None:
                return verdict
        return Outcome(kind="done")

    async def _question(self, _: Sandbox) -> Verdict:
        return Outcome(kind="question") if self.said.asks else None
