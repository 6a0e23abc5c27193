"""Runs `verify` on a commit, in a fresh copy of the Environment, so that it sees nothing else."""

import re
from collections.abc import Callable, Collection
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import NamedTuple

from dispatch.runner import notes
from dispatch.runner.environment.commands import CommandFailed
from dispatch.runner.environment.run_environment import RunEnvironment
from dispatch.runner.failure import failed
from dispatch.runner.sandbox.running import Sandbox
from dispatch.runner.spec import Outcome
from dispatch.runner.transcript import Transcript
from dispatch.runner.verdict import SendBack, Verdict

VERIFY_ROUNDS = 3
"""How often `verify` may fail before the Run does."""
THROUGH_THE_PROXY = re.compile(
    r"(?i)proxy ?error|tunnel(?:ing)? (?:connection|socket|error|failed)|unsuccessful tunnel"
    r"|\b403\b[^\n]{0,40}\bproxy|proxy[^\n]{0,40}\b403\b|\b403:? forbidden"
)
"""How programs that do not name the host report a refusal. A bare 403 may be a test's own, or a count."""


class VerifyResult(NamedTuple):
    command: str
    complaint: str | None
    """How it failed, if it did."""
    fails_on_target: bool = False
    """It fails without the work too. With an agent at hand, that is asked only of a found command."""
    refused: tuple[str, ...] = ()
    """The hosts whose refusal seems to be the cause."""


class Verifier:
    def __init__(
        self, environment: RunEnvironment, transcript: Transcript, can_pay: Callable[[], bool]
    ) -> None:
        self._environment = environment
        self._transcript = transcript
        self._can_pay = can_pay
        self._by_tree: dict[str, VerifyResult | None] = {}
        self._failures = 0
        self._told_of_refusal = False
        self.result: VerifyResult | None = None
        """For the work as it stands. None if `verify` has not run on it."""

    async def judge(self, _: Sandbox) -> Verdict:
        work = self._environment.work
        saved, tree = await work.saved(), await work.tree()
        if not (saved.head and saved.differs):
            return None
        is_repeat = tree in self._by_tree
        earlier = self._by_tree.get(tree)
        # A pass stands. A failure gets one more go, since the agent may have found the test flaky.
        result = earlier if earlier and not earlier.complaint else await self._verify(saved.head, saved.fork)
        self.result = self._by_tree[tree] = result
        if not result or not result.complaint or result.fails_on_target:
            return None
        self._failures += 1
        is_last = is_repeat or self._failures >= VERIFY_ROUNDS or not self._can_pay()
        if result.refused:
            # The agent gets one chance to do without. After that only the operator can help.
            if is_last or self._told_of_refusal:
                lead = f"The work needs {notes.listed(result.refused)}, which the sandbox refuses."
                return failed("host_refused", notes.joined(lead, result.complaint))
            self._told_of_refusal = True
            return SendBack(notes.on_refusal(result.refused, result.complaint))
        if is_last:
            return failed("verify_failed", result.complaint)
        return SendBack(notes.on_verify(result.command, result.complaint))

    async def of_commit(self, commit: str, target: str) -> Outcome:
        """The whole of a Run that has no agent and no checkout."""
        self.result = await self._verify(commit, target, tries_the_target=True)
        return self._outcome()

    async def in_place(self, sandbox: Sandbox) -> Outcome:
        """For a trial, whose checkout is a fresh copy already."""
        if command := await self._environment.verify_command():
            self._transcript.step("Running verify")
            self.result = VerifyResult(
                command.text, await self._complaint(command.text, nullcontext(sandbox))
            )
        return self._outcome()

    def _outcome(self) -> Outcome:
        complaint = self.result.complaint if self.result else None
        return failed("verify_failed", complaint) if complaint else Outcome(kind="done")

    async def _verify(self, commit: str, fork: str, *, tries_the_target: bool = False) -> VerifyResult | None:
        """`fork` is the target's commit that the work is built on. None if the Project has no `verify`."""
        environment = self._environment
        if (command := await environment.verify_command()) is None:
            return None
        self._transcript.step("Running verify")
        with environment.network.noting_refusals() as refused:
            complaint = await self._complaint(command.text, environment.fresh_copy(commit))
        result = VerifyResult(command.text, complaint, refused=_blamed(refused, complaint or ""))
        if complaint is None or not (tries_the_target or command.source == "found"):
            return result
        self._transcript.step("Running verify on the target branch, to see whether it fails there too")
        on_target = await self._complaint(command.text, environment.fresh_copy(fork))
        return result._replace(fails_on_target=on_target is not None)

    async def _complaint(self, command: str, copy: AbstractAsyncContextManager[Sandbox]) -> str | None:
        try:
            async with copy as sandbox:
                try:
                    await self._environment.commands.run(sandbox, command)
                except CommandFailed as error:
                    return f"`verify` {error}"
        except CommandFailed as error:  # `setup` or a service, on this commit
            return str(error)
        return None


def _blamed(refused: Collection[str], complaint: str) -> tuple[str, ...]:
    """A tool's telemetry is refused too, and has nothing to do with a test that fails."""
    named = [host for host in refused if host.partition(":")[0] in complaint]
    return tuple(sorted(named or (refused if THROUGH_THE_PROXY.search(complaint) else ())))
