"""A queue of Issues that have labels or comments to write, with one worker for each Project."""

import asyncio
from collections.abc import Awaitable, Callable

import structlog

from frontier.background import Background, Coalescer
from frontier.github.budget import CallCost, Urgency
from frontier.github.errors import GitHubError, Unauthorized, Unavailable
from frontier.projects import Projects
from frontier.rules.refs import Ref

log = structlog.get_logger()
AFTER_A_REFUSAL = 900
LONGEST_WAIT = 120


class NotNow(Exception):
    """The Project has a fault, or the write can wait and the budget is short."""


def clear_to_write(
    projects: Projects, project: str, urgency: Urgency, now: float, creates: bool = False
) -> None:
    """Asked before each write. A backlog of writes never waits in line ahead of one that matters now."""
    if project not in projects.watches or projects.fault(project):
        raise NotNow
    routine = urgency >= Urgency.SWEEP
    cost = CallCost("core", Urgency.AUDIT if routine else urgency, writes=True, creates=creates)
    # Waiting here for the next hour's quota would hold up the writes that may use the reserve.
    if projects.client(project).budget.free_at(cost) > now + (0 if routine else LONGEST_WAIT):
        raise NotNow


class PublishQueue:
    def __init__(
        self, background: Background, name: str, publish: Callable[[Ref, Urgency], Awaitable[None]]
    ) -> None:
        self._clock = background.clock
        self._publish = publish
        self._workers: Coalescer[str] = Coalescer(background, name, self._work)
        self._urgent: dict[str, dict[int, None]] = {}
        self._routine: dict[str, dict[int, None]] = {}
        self._postponed: dict[str, dict[int, tuple[float, bool]]] = {}

    def add(self, ref: Ref, urgent: bool) -> None:
        (self._urgent if urgent else self._routine).setdefault(ref.project, {})[ref.number] = None
        self._workers.poke(ref.project)

    def retry(self, project: str) -> None:
        now, postponed = self._clock.now(), self._postponed.get(project, {})
        for number, (at, urgent) in list(postponed.items()):
            if at <= now:
                del postponed[number]
                self.add(Ref(project, number), urgent)

    async def drained(self, project: str) -> None:
        await asyncio.shield(self._workers.poke(project))

    async def _work(self, project: str) -> None:
        while line := self._urgent.get(project) or self._routine.get(project):
            ref, urgent = Ref(project, next(iter(line))), line is self._urgent.get(project)
            del line[ref.number]
            try:
                await self._publish(ref, Urgency.WRITE if urgent else Urgency.SWEEP)
            except (NotNow, GitHubError) as error:
                passing = isinstance(error, NotNow | Unavailable | Unauthorized)
                at = 0 if passing else self._clock.now() + AFTER_A_REFUSAL
                self._postponed.setdefault(project, {})[ref.number] = at, urgent
                if isinstance(error, GitHubError):
                    log.warning("write to GitHub put off", issue=str(ref), error=str(error))
            await asyncio.sleep(0)
