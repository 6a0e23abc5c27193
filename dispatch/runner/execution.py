"""One RunSpec from start to Outcome: checkout, setup, services, then the agent's rounds."""

import asyncio
from contextlib import AsyncExitStack, suppress
from functools import partial

from dispatch.runner import harness, notes
from dispatch.runner.attachments import AttachmentStore
from dispatch.runner.conventions import pull_request_template
from dispatch.runner.environment.commands import CommandFailed
from dispatch.runner.environment.context import RunnerContext
from dispatch.runner.environment.run_environment import RunEnvironment
from dispatch.runner.failure import INTERRUPTED, Halted, RunFailed, failed, outcome_of
from dispatch.runner.git import GitError
from dispatch.runner.git.scratch import MOST_LEFTOVERS
from dispatch.runner.halt import HaltSignal
from dispatch.runner.harness import locate
from dispatch.runner.harness.agent_files import AgentFiles, read_agent_files
from dispatch.runner.harness.base import Assignment, ProgramNeeds
from dispatch.runner.inbox import Inbox
from dispatch.runner.machine import Report
from dispatch.runner.rounds import Rounds
from dispatch.runner.sandbox.running import Sandbox
from dispatch.runner.second_opinion import SecondOpinion
from dispatch.runner.spec import AgentSpec, FailureCode, InspectionFinding, Outcome, RunEvent, RunSpec
from dispatch.runner.steering import Steering
from dispatch.runner.transcript import Transcript
from dispatch.runner.verdict import SendBack, Verdict
from dispatch.runner.workspace import Workspace
from frontier.background import meanwhile
from frontier.settings import read_secret


class Execution:
    def __init__(
        self, context: RunnerContext, spec: RunSpec, workspace: Workspace, report: Report, steering: Steering
    ) -> None:
        self._context = context
        self._spec = spec
        self._workspace = workspace
        self._transcript = Transcript(report, context.secrets)
        self._environment = RunEnvironment(context, spec, workspace, self._transcript)
        self._work = self._environment.work
        self._halt = HaltSignal()
        self._network = self._environment.network
        self._rounds = Rounds(spec, workspace, self._environment, self._transcript, self._halt)
        self._steering = steering
        self._daily_budget_spent = steering.daily_budget_spent
        self._second = SecondOpinion(
            spec, workspace, self._environment, self._transcript, steering.messages, self._nested
        )
        # First, to spare the judging of work that is about to change. Last, for what came meanwhile.
        self._rounds.judges = [self._unheard, *self._rounds.judges, self._second.judge, self._unheard]
        self._key = read_secret(spec.agent.key_env, spec.agent.key_file) if spec.agent else None
        context.secrets.learn(self._key)

    async def run(self, stop: asyncio.Event) -> Outcome:
        spec = self._spec
        self._workspace.note(run=spec.run, thread=spec.thread, cost_usd=0, outcome=None)
        timer = self._context.clock.call_later(spec.timeout, self._halt.set)
        stopping = asyncio.create_task(stop.wait())
        stopping.add_done_callback(lambda _: self._halt.set())
        try:
            outcome = await self._attempt()
        except Exception as error:
            outcome = outcome_of(error)
        finally:
            timer.cancel()
            stopping.cancel()
        if outcome.kind == "interrupted" and not (stop.is_set() or self._daily_budget_spent.is_set()):
            outcome = failed(
                "timeout", f"The Run took longer than its `timeout` of {notes.span(spec.timeout)}."
            )
        return await self._conclude(outcome)

    async def rejoin(self) -> Outcome:
        record = self._workspace.record
        if record.run != self._spec.run:
            self._workspace.note(run=self._spec.run, thread=self._spec.thread, cost_usd=0, outcome=None)
        return self._workspace.record.outcome or await self._conclude(INTERRUPTED)

    async def _conclude(self, outcome: Outcome) -> Outcome:
        """Save the work, however the Run ended."""
        scrub = self._context.secrets.scrub
        if not _leaked(outcome):
            try:
                if self._workspace.record.pending:
                    async with self._environment.sandboxes.open(
                        self._network.closed(), watched=False
                    ) as sandbox:
                        await self._work.settle(sandbox)
            except Exception as error:
                outcome = outcome_of(error)
        saved, findings, leftovers = None, tuple[InspectionFinding, ...](), list[str]()
        if self._spec.kind == "work" and not _leaked(outcome):
            with suppress(GitError):
                saved = await self._work.kept()
                findings = await self._rounds.inspector.remaining()
                leftovers = await self._work.scratch(saved.fork) if saved.head else []
        failure, record, verify = outcome.failure, self._workspace.record, self._rounds.verifier.result
        outcome = Outcome(
            kind=outcome.kind,
            head=saved.head if saved else None,
            fork=saved.fork if saved else None,
            findings=findings,
            leftovers=tuple(map(scrub, leftovers[:MOST_LEFTOVERS])),
            title=scrub(self._rounds.said.title),
            rewordings=tuple(
                each.model_copy(update={"message": scrub(each.message)})
                for each in self._rounds.said.rewordings
            ),
            text=scrub(self._rounds.said.text),
            thread=record.thread,
            cost_usd=record.cost_usd,
            heard=tuple(self._steering.heard),
            verified=verify.complaint is None if verify else None,
            verify_command=verify.command if verify else None,
            fails_on_target=verify is not None and verify.fails_on_target,
            opinion=self._second.opinion,
            failure=failure and failure.model_copy(update={"message": scrub(failure.message)}),
            environment=self._environment.report(),
            refused_hosts=tuple(self._network.refused),
            private_hosts=tuple(self._network.private),
        )
        with suppress(OSError):
            self._workspace.note(outcome=outcome)
        return outcome

    async def _attempt(self) -> Outcome:
        spec = self._spec
        if spec.kind == "verify":
            self._environment.sandboxes.check_mounts()
            return await self._halt.unless_set(
                self._rounds.verifier.of_commit(spec.start or spec.base, spec.base)
            )
        agent = spec.agent if spec.kind != "trial" else None
        if agent and (reason := locate.missing(agent)):
            return failed("harness_missing", reason)
        if agent and (source := agent.key_file or agent.key_env) and not self._key:
            return failed(
                "key_refused", f"The Credential {agent.credential} has no key: {source} is missing or empty."
            )
        needs = locate.needs(agent) if agent else ProgramNeeds((), ())
        await self._halt.unless_set(self._environment.prepare())
        proxy = self._network.for_work(needs.endpoints)
        for folder in (own := (self._workspace.agent_files, self._workspace.attachments)):
            folder.mkdir(exist_ok=True)
        shown = (*needs.paths, *own, *self._environment.sandboxes.outside_the_data(needs.named))
        async with (
            meanwhile(self._read_the_base()) as reading,
            self._environment.sandbox(proxy, shown) as sandbox,
            AsyncExitStack() as services,
        ):
            files, template = await reading
            note = (
                await self._halt.unless_set(self._arrange(sandbox, services)) if spec.kind != "turn" else ""
            )
            self._environment.look_ahead()
            if agent:
                converse = partial(self._converse, sandbox, agent, files)
                return await self._rounds.run(sandbox, template, note, converse)
            return await self._halt.unless_set(self._rounds.verifier.in_place(sandbox))

    async def _read_the_base(self) -> tuple[AgentFiles, str]:
        """Its files for agents, and what to tell the agent of its pull request template."""
        mirror, spec = self._environment.mirror, self._spec
        files = await read_agent_files(mirror, spec, self._workspace, self._transcript.step)
        if spec.kind != "work":
            return files, ""
        return files, await pull_request_template(mirror, spec.setup_commit or spec.base)

    async def _arrange(self, sandbox: Sandbox, services: AsyncExitStack) -> str:
        """Bring the checkout to where the agent starts. Returns what the agent must be told of that."""
        await self._work.settle(sandbox)
        left, conflicts = await self._work.advance(sandbox)
        installed = await self._environment.catch_up(sandbox)
        try:
            await self._environment.start_services(sandbox, services)
        except CommandFailed as error:
            # Only a fault on the base's own code is the Project's.
            code: FailureCode = "verify_failed" if (await self._work.saved()).differs else "setup_failed"
            raise RunFailed(code, str(error)) from None
        return notes.joined(notes.on_checkout(left, conflicts), installed)

    async def _nested(self, spec: RunSpec, workspace: Workspace, report: Report) -> Outcome:
        """Another agent's work within this Run. It is cancelled when this one is halted."""
        inbox = Inbox()
        inbox.daily_budget_spent = self._daily_budget_spent
        steering = Steering(spec, workspace, inbox, AttachmentStore(self._context.data_dir), report)
        outcome = await Execution(self._context, spec, workspace, report, steering).run(asyncio.Event())
        if outcome.kind == "interrupted":
            raise Halted
        return outcome

    async def _unheard(self, _: Sandbox) -> Verdict:
        """The next round opens with the messages, so it needs no words of its own."""
        return SendBack("") if self._steering.has_unheard() and self._rounds.can_pay else None

    async def _converse(
        self, sandbox: Sandbox, agent: AgentSpec, files: AgentFiles, prompt: str, followup: str
    ) -> str:
        """One round of the agent. Returns its final message, or raises what ends the Run."""
        spec, workspace = self._spec, self._workspace
        spent = workspace.record.cost_usd

        def report(event: RunEvent) -> None:
            if event.kind == "cost":
                event = RunEvent(kind="cost", cost_usd=spent + event.cost_usd)
                workspace.note(cost_usd=event.cost_usd)
            elif event.kind == "thread":
                workspace.note(thread=event.text)
            self._transcript.add(event)

        if self._halt.is_set() or self._daily_budget_spent.is_set():
            raise Halted
        if (thread := workspace.record.thread) and thread == workspace.record.dropped_thread:
            self._transcript.step(
                "The model could not go on with the Thread, so a new one starts on the same checkout."
            )
            workspace.note(thread=None)
        workspace.note(pending="work" if spec.kind == "work" else None)
        result = await harness.run(
            Assignment(
                agent=agent,
                key=self._key,
                launch=sandbox.launch,
                proxy=sandbox.proxy,
                checkout=workspace.checkout,
                agent_files=files,
                issue=spec.issue,
                prompt=prompt,
                thread=workspace.record.thread,
                followup=followup,
                read_only=spec.kind == "turn",
                steering=self._steering,
                timeout=spec.timeout,
                budget_usd=spec.budget_usd - spent,
                daily_budget_spent=self._daily_budget_spent,
                report=report,
                stop=self._halt,
                clock=self._context.clock,
            )
        )
        workspace.note(thread=result.thread or workspace.record.thread, cost_usd=spent + result.cost_usd)
        if result.drops_thread:
            workspace.note(dropped_thread=workspace.record.thread)
        if result.interrupted or (result.failure and self._halt.is_set()):
            raise Halted
        if result.failure and result.failure.code == "budget_spent" and self._daily_budget_spent.is_set():
            raise Halted
        if result.failure:
            failure = notes.on_failure(result.failure, spec.environment.sandbox != "none")
            raise RunFailed(failure.code, failure.message, failure.resets_at)
        return result.text


def _leaked(outcome: Outcome) -> bool:
    return outcome.failure is not None and outcome.failure.code == "secret_in_diff"
