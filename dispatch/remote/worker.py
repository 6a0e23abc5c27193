"""A worker: takes its Machine's Runs from Temporal. It holds model keys, and none of GitHub's."""

import asyncio
import re
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import structlog
from temporalio import activity
from temporalio.worker import Worker as Poller

from dispatch.refusal import Refusal
from dispatch.remote.connection import connect, keep_polling, stop_polling
from dispatch.remote.messages import LEAVING, Briefing, Offer
from dispatch.remote.server_client import ServerClient
from dispatch.remote.worker_run import WorkerRun
from dispatch.remote.workflow import ACTIVITY
from dispatch.runner import harness
from dispatch.runner.git.mirror import GitMirrors
from dispatch.runner.local import CACHE_MB, Runner
from dispatch.runner.secrets import Secrets
from frontier.clock import Clock

log = structlog.get_logger()
HEARTBEATS = 6
"""How many a Run sends within `silent_after`. Temporal Cloud bills each, and a stop comes through the API."""
BRIEFED_EVERY = 10
LEAVING_DEADLINE = 60
MOST_RUNS = 1000  # the server decides how many there are


class Worker:
    def __init__(self, url: str, token: str, data_dir: Path, clock: Clock) -> None:
        self.secrets = Secrets()
        self.secrets.learn(token)
        self._server = ServerClient(url, token)
        self._folder = data_dir / "errands"
        self._mirrors = GitMirrors(data_dir / "mirrors")
        self._runner = Runner(
            data_dir, self._mirrors, clock, self.secrets, self._key_files, self._min_free_mb, self._cache_mb
        )
        self._briefing: Briefing | None = None
        self._runs: dict[str, tuple[WorkerRun, asyncio.Task[None]]] = {}
        self._polling: tuple[Poller, asyncio.Task[None]] | None = None
        self._trouble = ""

    async def serve(self, stop: asyncio.Event) -> None:
        """Until told to stop. Raises a Refusal if the server will not have it."""
        self._folder.mkdir(exist_ok=True)
        await self._runner.probe()
        async with self._server.http:
            try:
                while not stop.is_set():
                    wait = BRIEFED_EVERY if await self._check_in() else 1
                    with suppress(TimeoutError):
                        await asyncio.wait_for(stop.wait(), wait)
            finally:
                await self._leave()
                await self._runner.background.close()

    async def _check_in(self) -> bool:
        """Take the latest settings, and say what this Machine can do. False asks for a prompt repeat."""
        try:
            earlier, briefing = self._briefing, await self._server.briefing()
            self._briefing = briefing
            self.secrets.learn(*(each.read() for each in briefing.credentials.values()))
            await harness.warm(briefing.harnesses)
            for note in self._folder.glob("*.json"):
                self._take_up(note.stem)
            if not self._runs:  # work that is still to be handed back may be in any of them
                for workspace in briefing.discard:
                    await self._runner.discard(workspace)
            discarded = () if self._runs else briefing.discard
            settled = await self._poll(briefing, earlier)
            await self._server.offer(self._offer(briefing, discarded))
        except (ConnectionError, RuntimeError, TimeoutError) as error:
            if self._trouble != str(error):
                log.warning("cannot reach the server or Temporal; trying again", error=str(error))
            self._trouble = str(error)
            return False
        self._trouble = ""
        return settled

    async def _poll(self, briefing: Briefing, earlier: Briefing | None) -> bool:
        """Whether it was polling already."""
        same = earlier and (earlier.engine, earlier.queue) == (briefing.engine, briefing.queue)
        if self._polling and same and not self._polling[1].done():
            return True
        await self._stop_polling()
        poller = Poller(
            await connect(briefing.engine, briefing.machine),
            task_queue=briefing.queue,
            activities=[self._execute],
            max_concurrent_activities=MOST_RUNS,
            max_heartbeat_throttle_interval=timedelta(milliseconds=1),  # `_execute` paces them
        )
        self._polling = poller, keep_polling(poller)
        log.info("working", machine=briefing.machine, engine=briefing.engine.address)
        return False

    @activity.defn(name=ACTIVITY)
    async def _execute(self, run: str) -> None:
        if not re.fullmatch("[0-9a-f]{1,32}", run):
            return
        worker_run, task = self._take_up(run)
        silent_after = activity.info().heartbeat_timeout or timedelta(minutes=1)
        while not task.done():
            try:
                activity.heartbeat()
                await asyncio.wait([task], timeout=silent_after.total_seconds() / HEARTBEATS)
            except asyncio.CancelledError:
                worker_run.stop.set()
                if activity.is_worker_shutdown():
                    raise

    def _take_up(self, run: str) -> tuple[WorkerRun, asyncio.Task[None]]:
        if run not in self._runs:
            worker_run = WorkerRun(self._server, self._runner, self._mirrors, self._folder, run)
            task = asyncio.create_task(worker_run.see_through())
            task.add_done_callback(lambda _: self._runs.pop(run))
            self._runs[run] = worker_run, task
        return self._runs[run]

    def _offer(self, briefing: Briefing, discarded: tuple[str, ...]) -> Offer:
        return Offer(
            credentials=self._runner.credentials_present(briefing.credentials),
            hold=self._runner.unavailable_reason(sandboxed=False),
            sandbox_hold=self._runner.unavailable_reason(sandboxed=True),
            discarded=discarded,
        )

    async def _leave(self) -> None:
        """Its Runs are interrupted and handed back, and go on elsewhere from their commits."""
        with suppress(ConnectionError, Refusal):
            await self._server.offer(LEAVING)
        for worker_run, _ in self._runs.values():
            worker_run.stop.set()
        if tasks := [task for _, task in self._runs.values()]:
            for unfinished in (await asyncio.wait(tasks, timeout=LEAVING_DEADLINE))[1]:
                unfinished.cancel()
        await self._stop_polling()

    async def _stop_polling(self) -> None:
        if self._polling:
            polling, self._polling = self._polling, None
            await stop_polling(*polling)

    def _key_files(self) -> list[Path]:
        secrets = (
            (*self._briefing.credentials.values(), self._briefing.engine.api_key) if self._briefing else ()
        )
        return [each.file for each in secrets if each.file]

    def _cache_mb(self) -> int:
        return self._briefing.cache_mb if self._briefing else CACHE_MB

    def _min_free_mb(self) -> int:
        return self._briefing.min_free_disk_mb if self._briefing else 0
