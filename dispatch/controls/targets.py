"""Asking for one Issue to run: targeted Dispatch, `task run` and jobs."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from dispatch.controls.base import Actor, Answer, IssueLookup, asking_github
from dispatch.controls.order import needs_critical
from dispatch.queue.model import Entry, Lane
from dispatch.refusal import Refusal
from dispatch.scheduler.room import Rooms
from dispatch.scheduler.selector import Selector
from dispatch.scheduler.waiting import WaitingWork
from dispatch.settings import DEFAULT_FLOCK, Settings
from dispatch.signals import Changes
from dispatch.task.events import Dispatched, Placement
from dispatch.task.service import TaskService
from dispatch.views.names import listed, named
from dispatch.views.queue import QueueViews
from frontier.github.errors import GitHubError
from frontier.rules.issue_status import Why
from frontier.rules.levels import Level
from frontier.rules.refs import Ref
from frontier.service import Frontier
from frontier.wording import shortened

__all__ = ["Placement", "TargetControls"]

TITLE_LENGTH = 120
BODY_LENGTH = 65_000


def title_and_body(text: str) -> tuple[str, str]:
    text = "\n".join(text.strip().splitlines())
    if not text or len(text) > BODY_LENGTH:
        raise Refusal(
            "bad_text", f"a task's text has 1 to {BODY_LENGTH:,} characters, and this has {len(text):,}"
        )
    first, _, rest = text.partition("\n")
    # Only the body is read for blockers, so a first line that may name one goes there too.
    if len(first) > TITLE_LENGTH:
        return shortened(first, TITLE_LENGTH), text
    return first.strip(), text if "#" in first or "://" in first else rest.strip("\n")


class TargetControls:
    def __init__(
        self,
        lookup: IssueLookup,
        tasks: TaskService,
        waiting: WaitingWork,
        rooms: Rooms,
        selector: Selector,
        queue_views: QueueViews,
        frontier: Frontier,
        settings: Callable[[], Settings],
        changes: Changes,
    ) -> None:
        self._lookup = lookup
        self._tasks = tasks
        self._waiting = waiting
        self._rooms = rooms
        self._selector = selector
        self._queue_views = queue_views
        self._frontier = frontier
        self._settings = settings
        self._changes = changes

    async def dispatch(self, ref: Ref, by: Actor, placement: Placement) -> Answer:
        issue = await self._lookup.open_issue(ref)
        placement = self._checked(ref.project, by, placement, issue.level)
        await self._request(ref, by, Dispatched(by.name, placement, "dispatch"), "did not start")
        return self._answer(ref, by)

    async def run(self, project: str, text: str, by: Actor, placement: Placement) -> Answer:
        """Open an Issue, approve it and target it."""
        title, body = title_and_body(text)
        placement = self._checked(self._lookup.project(project).name, by, placement, None)
        with asking_github(project):
            ref = await self._frontier.open_issue(project, title, body, uuid.uuid4().hex)
        try:
            await self._request(
                ref, by, Dispatched(by.name, placement, "task run"), "did not start, and is closed"
            )
        except Refusal:
            with suppress(GitHubError):
                await self._frontier.close_issue(ref, "not_planned")
            raise
        return self._answer(ref, by)

    async def open_job(self, name: str, key: str) -> Ref:
        """Repeatable for each `key`."""
        job = self._settings().jobs[name]
        project = self._lookup.project(job.project).name
        placement = Placement(job.level, job.flock, job.machine, job.tags)
        if job.preempt and self._level(project, placement, None) is Level.CRITICAL:
            placement = replace(placement, preempt=True)
        with asking_github(project):
            ref = await self._frontier.open_issue(project, job.title, job.body, key)
        task = self._tasks.latest(ref)
        if task is None or (task.approval is None and not task.concluded):
            by = Actor(f"job {name}", automation=True)
            await self._request(ref, by, Dispatched(by.name, placement, by.name, job=name))
        return ref

    async def _request(self, ref: Ref, by: Actor, event: Dispatched, not_started: str = "") -> None:
        """`not_started` words the refusal if `--now` was asked for and the Issue does not start."""
        issue = await self._lookup.issue(ref)
        if (earlier := self._tasks.get(ref)) and earlier.concluded:
            raise self._tasks.wrong_phase(ref, "already_done", "a finished task needs /retry")
        with self._tasks.revertible(ref):
            # Before the approval, or the Issue could start in the fleet lane without its placement.
            self._tasks.send(ref, event)
            if issue.approval is None:
                await self._lookup.approve(ref, by)
            if event.placement.now and (why := await self._not_started(ref)):
                raise Refusal.because(why.reworded("now_not_started", f"{ref} {not_started}: {{}}".format))

    def _checked(self, project: str, by: Actor, asked: Placement, label: Level | None) -> Placement:
        settings = self._settings()
        if asked.now and by.automation:
            raise Refusal("now_refused", f"--now is for people, and {by.name} is an automation token")
        if asked.now and not asked.machine:
            raise Refusal(
                "now_needs_machine", f"--now needs --machine; valid: {listed(sorted(settings.machines))}"
            )
        flock = named("flock", asked.flock, {DEFAULT_FLOCK, *settings.flocks}) if asked.flock else None
        machine = named("machine", asked.machine, settings.machines) if asked.machine else None
        tags = tuple(filter(None, (tag.strip().lower() for tag in asked.tags)))
        placement = replace(asked, flock=flock, machine=machine, tags=tags)
        if machine and machine not in (members := settings.members(flock or DEFAULT_FLOCK)):
            raise Refusal(
                "machine_not_in_flock",
                f"{machine} is not in flock {flock or DEFAULT_FLOCK}; valid: {listed(members)}",
            )
        if machine and asked.now and not self._rooms.now().machines[machine].connected:
            raise Refusal("machine_not_connected", f"machine {machine} is not connected; start its worker")
        if asked.preempt:
            needs_critical(self._level(project, placement, label))
        return placement

    def _level(self, project: str, placement: Placement, label: Level | None) -> Level:
        flock, machine = self._settings().project(project).placement(placement.flock, placement.machine)
        level = label if placement.level is None else placement.level
        entry = Entry("", project, Lane.TARGETED, "", 0, "", level=level, flock=flock, machine=machine)
        return self._waiting.queue.base_level(entry)

    async def _not_started(self, ref: Ref) -> Why | None:
        """Waits for the pass to start it, and says why if it does not."""
        self._selector.select()
        while str(ref) in self._selector.checking:
            await self._changes.after(self._changes.version)
        if (task := self._tasks.get(ref)) and not task.request.now:
            return None
        row = self._queue_views.planned_row(ref)
        return row.why if row else Why("unapproved", "it is no longer approved")

    def _answer(self, ref: Ref, by: Actor) -> Answer:
        issue, row = self._frontier.issue_status(ref), self._queue_views.row(ref, by.visibility)
        url = issue.url if issue else None
        if row is None:
            return Answer(f"{ref} has started", str(ref), url)
        return Answer(
            f"{ref} is queued at position {row['pos']}: {row['why']}", str(ref), url, row["pos"], row["level"]
        )
