"""Jobs: Issues opened on a schedule, or by hand."""

import asyncio
import uuid
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import structlog
from cronsim import CronSim

from dispatch.controls.base import Answer, asking_github
from dispatch.controls.targets import TargetControls
from dispatch.refusal import Refusal
from dispatch.settings import JobSettings, Settings
from dispatch.store.facts import FactStore
from dispatch.store.projects import ProjectNames
from dispatch.views.names import named
from frontier.background import Background, Coalescer
from frontier.github.errors import Gone, Moved, NotFound
from frontier.rules.refs import Ref
from frontier.service import Frontier

log = structlog.get_logger()
RETRY_AFTER = 60


@dataclass(frozen=True)
class JobView:
    name: str
    project: str
    cron: str
    timezone: str
    next: float | None
    last_task: str | None
    note: str


def due_after(job: JobSettings, after: float) -> float | None:
    times = CronSim(job.cron, datetime.fromtimestamp(after, ZoneInfo(job.timezone)))
    return next((time.timestamp() for time in times), None)


class JobControls:
    def __init__(
        self,
        targets: TargetControls,
        frontier: Frontier,
        facts: FactStore,
        names: ProjectNames,
        settings: Callable[[], Settings],
        background: Background,
    ) -> None:
        self._targets = targets
        self._frontier = frontier
        self._facts = facts
        self._names = names
        self._settings = settings
        self._background = background
        self._state = facts.all("job")
        self._firing: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._attending = Coalescer(background, "job", self._attend)

    def review(self) -> None:
        for name in self._state.keys() - self._settings().jobs.keys():
            del self._state[name]
            self._facts.delete("job", name)
        for name in self._settings().jobs:
            self._attending.poke(name)

    def views(self) -> list[JobView]:
        return [
            JobView(
                name,
                job.project,
                job.cron,
                job.timezone,
                due_after(job, self._background.clock.now()),
                state.get("issue"),
                state.get("note", ""),
            )
            for name, job in self._settings().jobs.items()
            for state in [self._state.get(name, {})]
        ]

    async def run(self, name: str) -> Answer:
        name = named("job", name, self._settings().jobs)
        ref = await self._fire(name, uuid.uuid4().hex)
        return Answer(f"job {name} opened {ref}", str(ref))

    async def _attend(self, name: str) -> None:
        if (job := self._settings().jobs.get(name)) is None:
            return
        now, schedule = self._background.clock.now(), f"{job.cron} {job.timezone}"
        if self._state.get(name, {}).get("schedule") != schedule:
            self._note(name, schedule=schedule, after=now)
        if (due := due_after(job, self._state[name]["after"])) is None:
            return
        if due <= now:
            try:
                await self._fire(name, f"job-{name}-{due:.0f}")
            except Refusal as refusal:
                log.warning("job did not fire", job=name, reason=refusal.message)
                self._note(name, note=refusal.message)
                if refusal.code != "job_still_open":
                    self._background.later(("job", name), RETRY_AFTER, lambda: self._attending.poke(name))
                    return
            self._note(name, after=now)  # however many times were missed, it fires once
            self._attending.poke(name)
        else:
            self._background.later(("job", name), due - now, lambda: self._attending.poke(name))

    async def _fire(self, name: str, key: str) -> Ref:
        async with self._firing[name]:
            if (last := self._state.get(name, {}).get("issue")) and await self._is_open(Ref.parse(last)):
                raise Refusal("job_still_open", f"the last Issue of job {name}, {last}, is still open")
            ref = await self._targets.open_job(name, key)
            self._note(name, issue=str(ref), note="")
            return ref

    async def _is_open(self, ref: Ref) -> bool:
        ref = ref._replace(project=self._names.renames().get(ref.project, ref.project))
        with asking_github(ref), suppress(NotFound, Gone, Moved):
            return ref.project in self._frontier.projects() and (await self._frontier.read(ref)).open
        return False

    def _note(self, name: str, **values: object) -> None:
        self._state[name] = self._state.get(name, {}) | values
        self._facts.put("job", name, self._state[name])
