"""What the server gives a worker and takes from it: only for Runs that were given to that Machine."""

import asyncio
import shutil
from collections.abc import Sequence
from pathlib import Path

import structlog

from dispatch.refusal import Refusal
from dispatch.remote.machine import RemoteRun
from dispatch.remote.messages import RunNews
from dispatch.remote.remotes import Remotes
from dispatch.runner.attachments import AttachmentStore
from dispatch.runner.git import GitError
from dispatch.runner.git.mirror import GitMirror, GitMirrors, run_ref
from dispatch.runner.secrets import Secrets
from dispatch.runner.spec import Outcome, RunEvent, RunSpec
from dispatch.runs.checkouts import Checkouts
from dispatch.scheduler.spend import Spend
from dispatch.settings import LOCAL
from dispatch.store.database import Database
from dispatch.store.records import Run
from dispatch.task import comments
from dispatch.task.events import Charged
from dispatch.task.service import TaskService
from dispatch.wording import rescue_ref
from frontier.background import first_of
from frontier.service import Frontier

log = structlog.get_logger()
MESSAGE_POLL = 20
"""Seconds that a worker's request for messages is kept open, which is less than proxies allow."""


class WorkerService:
    def __init__(
        self,
        data_dir: Path,
        db: Database,
        frontier: Frontier,
        mirrors: GitMirrors,
        secrets: Secrets,
        remotes: Remotes,
        tasks: TaskService,
        spend: Spend,
        checkouts: Checkouts,
    ) -> None:
        self._db = db
        self._frontier = frontier
        self._mirrors = mirrors
        self._secrets = secrets
        self._remotes = remotes
        self._tasks = tasks
        self._spend = spend
        self._checkouts = checkouts
        self._attachments = AttachmentStore(data_dir)
        self.scratch = data_dir / "packs"
        """For code on its way to or from a worker."""
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir()

    def spec(self, machine: str, run: str) -> RunSpec:
        """Anyone who reaches Temporal can name a Run there, so a worker acts only on what this confirms."""
        remote_run = self._remote_run(machine, run)
        remote_run.fetched = True
        return remote_run.spec

    async def write_code(self, machine: str, run: str, has: Sequence[str], tags: bool, pack: Path) -> None:
        spec = self._remote_run(machine, run).spec
        mirror = self._mirrors.of(spec.project_id)
        await mirror.bundle(pack, (*spec.commits, *(mirror.tagged() if tags else ())), has)

    def tags(self, machine: str, run: str) -> bytes:
        return self._mirrors.of(self._remote_run(machine, run).spec.project_id).tags()

    async def news(self, machine: str, run: str, has: Sequence[str], knows_budget_spent: bool) -> RunNews:
        """A long poll: answers once there is something that the worker lacks, or else with nothing new."""
        remote_run, ids = self._remote_run(machine, run), set(has)
        inbox, ended = remote_run.inbox, asyncio.shield(remote_run.outcome)
        spending = [] if knows_budget_spent else [inbox.daily_budget_spent.wait()]
        await first_of(
            inbox.wait_besides(ids), remote_run.stop.wait(), ended, *spending, timeout=MESSAGE_POLL
        )
        return RunNews(
            messages=tuple(inbox.besides(ids)),
            daily_budget_spent=inbox.daily_budget_spent.is_set(),
            stop=remote_run.stop.is_set(),
        )

    def attachment(self, machine: str, run: str, digest: str) -> Path:
        remote_run = self._remote_run(machine, run)
        sent = (each for message in remote_run.inbox.messages.values() for each in message.attachments)
        for attachment in (*remote_run.spec.all_attachments, *sent):
            if attachment.digest == digest and (path := self._attachments.path(attachment)).exists():
                return path
        raise Refusal("not_found", f"Run {run} has no such attachment")

    def hear(self, machine: str, run: str, first: int, events: Sequence[RunEvent]) -> None:
        """`first` counts the events sent before these, so that a batch sent twice is heard once."""
        remote_run, scrub = self._remote_run(machine, run), self._secrets.scrub
        for event in events[max(remote_run.events_received - first, 0) :]:
            remote_run.report(event.model_copy(update={"text": scrub(event.text)}))
        remote_run.events_received = max(remote_run.events_received, first + len(events))

    def mirror_for(self, machine: str, run: str) -> GitMirror:
        """Where a Run's commits go, also when they come late."""
        return self._mirrors.of(self._db.projects.id_of(self._run(machine, run).project))

    async def conclude(self, machine: str, run: str, outcome: Outcome) -> bool:
        """Whether the Outcome counts. A late one does not, but its work is kept."""
        agentless = self._remotes.machine(machine).runs.get(run)
        if agentless and not agentless.spec.is_stored:
            if not agentless.outcome.done():
                agentless.outcome.set_result(outcome)
            return True
        if outcome.head:
            try:
                await self.mirror_for(machine, run).keep(run_ref(run), f"{outcome.head}^{{commit}}")
            except GitError:
                raise Refusal("commits_missing", f"the commits of Run {run} have not been sent") from None
        row, remote_run = self._run(machine, run), self._remotes.machine(machine).runs.get(run)
        if remote_run is None and row.ended is None:
            raise Refusal("not_ready", f"Run {run} is not being followed yet; try again")
        if remote_run:
            if not remote_run.outcome.done():
                remote_run.outcome.set_result(outcome)
            # The worker forgets the Run once it is answered, so its end must be in the store by then.
            await asyncio.wait([remote_run.follower])
            if remote_run.follower.cancelled() or self._run(machine, run).ended is None:
                raise Refusal("not_ready", f"the end of Run {run} has not been stored; try again")
        elif row.code == "machine_lost":
            self._keep_late(row, outcome)
            return False
        return True

    def _keep_late(self, run: Run, outcome: Outcome) -> None:
        log.warning("a late result was refused", task=run.key, run=run.id, machine=run.machine)
        extra = max(outcome.cost_usd - run.cost_usd, 0)
        run.cost_usd, run.head = run.cost_usd + extra, outcome.head
        with self._db.transaction():
            self._db.save(run)
            self._spend.charge(run, extra)
            if self._tasks.get(run.ref):
                self._tasks.send(run.ref, Charged())
            if outcome.head and run.turn is None:
                name = f"issue-{run.number}-late-{run.id}"
                self._checkouts.use(name, run.project, LOCAL)
                self._checkouts.release(name, outcome.head, 0)
                self._frontier.announce(run.ref, name, comments.late(run.machine, rescue_ref(name)))

    def _remote_run(self, machine: str, run: str) -> RemoteRun:
        if remote_run := self._remotes.machine(machine).runs.get(run):
            return remote_run
        if self._run(machine, run).ended is None:
            raise Refusal("not_ready", f"Run {run} is not being followed yet; try again")
        raise Refusal("run_ended", f"Run {run} has ended")

    def _run(self, machine: str, run: str) -> Run:
        if row := self._db.first(Run, id=run, machine=machine):
            return row
        raise Refusal("unknown_run", f"machine {machine} was given no such Run")
