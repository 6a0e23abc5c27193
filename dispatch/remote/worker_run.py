"""One Run on a worker: get its code, execute it as the server's own Machine would, and hand it back."""

import asyncio
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import structlog

from dispatch.files import replace_quickly
from dispatch.refusal import Refusal
from dispatch.remote.messages import RunNews
from dispatch.remote.server_client import ServerClient
from dispatch.runner.failure import outcome_of
from dispatch.runner.git import GitError
from dispatch.runner.git.mirror import GitMirrors, run_ref
from dispatch.runner.inbox import Inbox
from dispatch.runner.local import Runner
from dispatch.runner.spec import Attachment, Outcome, RunEvent, RunSpec

log = structlog.get_logger()
BATCH_LENGTH = 100_000
"""Characters, which stay under the API's limit on a body however they are escaped."""
MOST_UNSENT = 2000
HAVE = "refs/hostler/have"


class WorkerRun:
    def __init__(
        self, server: ServerClient, runner: Runner, mirrors: GitMirrors, folder: Path, run: str
    ) -> None:
        self._server = server
        self._runner = runner
        self._mirrors = mirrors
        self._run = run
        self._note = folder / f"{run}.json"
        """The RunSpec, kept until it is handed back so that a worker that was killed can still do that."""
        self._pack = folder / f"{run}.pack"
        self._unsent: deque[RunEvent] = deque()
        self._telling: asyncio.Task[None] | None = None
        self._told = 0
        self.stop = asyncio.Event()

    async def see_through(self) -> None:
        try:
            if self._note.exists():
                spec = RunSpec.model_validate_json(self._note.read_bytes())
                outcome = await self._runner.rejoin(spec, self._report, self.stop)
            else:
                spec = await self._server.spec(self._run)
                log.info("run started", run=self._run, task=spec.issue)
                outcome = await self._execute(spec)
            await self._hand_back(spec, outcome)
        except Refusal as refusal:
            log.warning("the server refused a Run", run=self._run, reason=refusal.message)
            if refusal.code != "unknown_run":
                return  # with a new token, the next start hands it back
        except (OSError, GitError) as error:
            log.warning("a Run could not be handed back yet", run=self._run, error=str(error))
            return
        finally:
            self._pack.unlink(missing_ok=True)
        self._note.unlink(missing_ok=True)

    async def _execute(self, spec: RunSpec) -> Outcome:
        try:
            await self._fetch(spec)
            await self._fetch_attachments(spec.all_attachments)
            replace_quickly(self._note, spec.model_dump_json().encode())
        except (GitError, OSError) as error:
            return outcome_of(error)
        inbox = Inbox()
        listening = asyncio.create_task(self._listen(inbox))
        try:
            return await self._runner.execute(spec, self._report, self.stop, inbox)
        finally:
            listening.cancel()

    async def _listen(self, inbox: Inbox) -> None:
        """Pass on the server's messages until it says stop. Those that never come go to a later Run."""
        with suppress(OSError):  # a stop still comes through Temporal, with a heartbeat's reply
            with suppress(Refusal):  # the Run is no longer this Machine's
                while not (news := await self._news(inbox)).stop:
                    if news.daily_budget_spent:
                        inbox.daily_budget_spent.set()
                    for message in news.messages:
                        await self._fetch_attachments(message.attachments)
                        inbox.put(message)
            self.stop.set()

    async def _news(self, inbox: Inbox) -> RunNews:
        return await self._server.news(self._run, list(inbox.messages), inbox.daily_budget_spent.is_set())

    async def _fetch_attachments(self, attachments: Iterable[Attachment]) -> None:
        for attachment in attachments:
            with suppress(Refusal):  # the agent is told that it is missing
                content = await self._server.attachment(self._run, attachment)
                await asyncio.to_thread(self._runner.attachments.put, attachment.name, content)

    async def _fetch(self, spec: RunSpec) -> None:
        mirror = self._mirrors.of(spec.project_id)
        missing, tags = await asyncio.gather(mirror.missing(*spec.commits), self._server.tags(self._run))
        if (lacks_tags := tags != mirror.tags()) or missing:
            has = list(filter(None, [await mirror.resolve(HAVE)]))
            await self._server.fetch_code(self._run, has, self._pack, tags=lacks_tags)
            await mirror.unbundle(self._pack, strict=False)
            await mirror.keep(HAVE, spec.base)
            await mirror.take_tags(tags)

    async def _hand_back(self, spec: RunSpec, outcome: Outcome) -> None:
        mirror = self._mirrors.of(spec.project_id)
        # Work that an earlier Run left out may have been kept by another Machine.
        new = [sha for sha in outcome.commits if sha not in spec.commits]
        if new := list(set(new).difference(await mirror.missing(*new))):
            await mirror.bundle(self._pack, new, spec.commits)
            await self._server.send_commits(self._run, self._pack)
        if self._telling:
            await self._telling
        counts = await self._server.conclude(self._run, outcome)
        await mirror.drop(run_ref(self._run))
        log.info("run ended" if counts else "run ended too late; its work is on a rescue ref", run=self._run)

    def _report(self, event: RunEvent) -> None:
        # While the server is away the transcript gives way, but never what the server keeps account of.
        if len(self._unsent) < MOST_UNSENT or event.kind in ("cost", "thread", "heard"):
            self._unsent.append(event.model_copy(update={"text": event.text[:BATCH_LENGTH]}))
        if self._telling is None or self._telling.done():
            self._telling = asyncio.create_task(self._tell())

    async def _tell(self) -> None:
        while self._unsent:
            batch = [self._unsent.popleft()]
            length = len(batch[0].text)
            while self._unsent and (length := length + len(self._unsent[0].text) + 50) < BATCH_LENGTH:
                batch.append(self._unsent.popleft())
            try:
                await self._server.tell(self._run, self._told, batch)
            except (Refusal, ConnectionError):
                self.stop.set()  # the Run is no longer this Machine's
            self._told += len(batch)
