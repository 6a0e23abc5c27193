"""Asking for one Issue to run: targeted Dispatch, `task run` and jobs."""

import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from dispatch.controls.base import Actor, Answer, Control, asking_github
from dispatch.controls.names import listed, named
from dispatch.controls.order import needs_critical, set_level
from dispatch.queue.model import Entry, Lane
from dispatch.refusal import Refusal
from dispatch.settings import DEFAULT_FLOCK
from dispatch.store.records import Phase, Task
from dispatch.views.queue import row_of
from frontier.github.errors import GitHubError
from frontier.rules.issue_status import Why
from frontier.rules.levels import Level
from frontier.rules.refs import Ref
from frontier.wording import shortened

TITLE_LENGTH = 120
BODY_LENGTH = 65_000


@dataclass(frozen=True)
class Placement:
    level: Level | None = None
    flock: str | None = None
    machine: str | None = None
    tags: tuple[str, ...] = ()
    anyway: bool = False
    preempt: bool = False
    now: bool = False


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


class TargetControls(Control):
    async def dispatch(self, ref: Ref, by: Actor, placement: Placement) -> Answer:
        issue_status = await self._open_issue_status(ref)
        placement = self._checked(ref.project, by, placement, issue_status.level)
        if (task := self._open_task(ref)) and task.phase not in (Phase.WAITING, Phase.PAUSED, Phase.ASKING):
            raise self._wrong_phase(
                "already_started", ref, "only a task that has not started can be dispatched"
            )
        before = task.model_dump() if task else None
        await self._request(ref, by, placement, "dispatch")
        if placement.now and (why := await self._not_started(ref)):
            self._take_back(ref, before, why if issue_status.approval is None else None)
            raise Refusal("now_not_started", f"{ref} did not start: {why}")
        return self._answer(ref)

    async def run(self, project: str, text: str, by: Actor, placement: Placement) -> Answer:
        """Open an Issue, approve it and target it."""
        title, body = title_and_body(text)
        self._parts.catch_up()
        placement = self._checked(self._project(project).name, by, placement, None)
        with asking_github(project):
            ref = await self._core.frontier.open_issue(project, title, body, uuid.uuid4().hex)
        try:
            await self._request(ref, by, placement, "task run")
            if placement.now and (why := await self._not_started(ref)):
                self._take_back(ref, None, why)
                raise Refusal("now_not_started", f"{ref} did not start, and is closed: {why}")
        except Refusal:
            with suppress(GitHubError):
                await self._core.frontier.close_issue(ref, "not_planned")
            raise
        return self._answer(ref)

    async def open_job(self, name: str, key: str) -> Ref:
        """Repeatable for each `key`."""
        job = self._core.settings.jobs[name]
        project = self._project(job.project).name
        placement = Placement(job.level, job.flock, job.machine, job.tags)
        if job.preempt and self._level(project, placement, None) is Level.CRITICAL:
            placement = replace(placement, preempt=True)
        with asking_github(project):
            ref = await self._core.frontier.open_issue(project, job.title, job.body, key)
        task = self._parts.tasks.latest(ref)
        if task is None or (task.approved_at is None and not task.concluded):
            await self._request(
                ref, Actor(f"job {name}", automation=True), placement, f"job {name}", job=name
            )
        return ref

    async def _request(
        self, ref: Ref, by: Actor, placement: Placement, source: str, job: str | None = None
    ) -> None:
        # Stored before the Approval, or the Issue could start in the fleet lane without its placement.
        parts, issue_status = self._parts, await self._issue_status(ref)
        if (earlier := parts.tasks.get(ref)) and earlier.concluded:
            raise self._wrong_phase("already_done", ref, "a finished task needs /retry")
        task = parts.tasks.ensure(ref)
        task.since = task.since if task.targeted and task.phase == Phase.WAITING else self._core.now()
        task.targeted, task.source, task.job = job is None, source, job or task.job
        # As a whole, or nothing could free an entry from a Machine or a tag that is gone.
        if placement.flock or placement.machine or placement.tags:
            task.flock, task.machine, task.tags = placement.flock, placement.machine, list(placement.tags)
        task.preempt, task.now = placement.preempt or task.preempt, placement.now
        task.anyway = task.anyway or placement.anyway or placement.preempt or placement.now
        task.place, task.tied, task.not_before = None, False, 0
        with self._core.db.transaction():
            if placement.level is not None:
                set_level(self._core, task, placement.level)
            if task.phase == Phase.WAITING:
                parts.tasks.save(task)
            else:
                parts.lifecycle.resume(task, Why("resumed", f"{by.name} dispatched it"))
        if issue_status.approval is None:
            try:
                await self._approve(ref, by)
            except Refusal:
                parts.tasks.drop(ref)
                raise
        parts.catch_up()

    def _checked(self, project: str, by: Actor, asked: Placement, label: Level | None) -> Placement:
        settings = self._core.settings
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
        if machine and asked.now and not self._parts.rooms.now().machines[machine].connected:
            raise Refusal("machine_not_connected", f"machine {machine} is not connected; start its worker")
        if asked.preempt:
            needs_critical(self._level(project, placement, label))
        return placement

    def _level(self, project: str, placement: Placement, label: Level | None) -> Level:
        flock, machine = self._core.settings.project(project).placement(placement.flock, placement.machine)
        level = label if placement.level is None else placement.level
        entry = Entry("", project, Lane.TARGETED, "", 0, "", level=level, flock=flock, machine=machine)
        return self._parts.tasks.queue.base_level(entry)

    async def _not_started(self, ref: Ref) -> str | None:
        """Waits for the pass to start it, and says why if it does not."""
        selector, changes = self._parts.selector, self._core.changes
        selector.select()
        while str(ref) in selector.checking:
            await changes.after(changes.version)
        if (task := self._parts.tasks.get(ref)) and not task.now:
            return None
        row = row_of(self._parts, ref)
        return row["why"] if row else "it is no longer approved"

    def _take_back(self, ref: Ref, before: dict[str, Any] | None, unapprove: str | None) -> None:
        tasks = self._parts.tasks
        if unapprove:
            self._parts.lifecycle.conclude(
                tasks.ensure(ref), Phase.STOPPED, Why("now_not_started", unapprove)
            )
        elif before:
            task = Task(**before)
            self._parts.lifecycle.move(task, Phase(task.phase), Why(task.note_code, task.note))
        else:
            tasks.drop(ref)

    def _answer(self, ref: Ref) -> Answer:
        issue_status, row = self._core.frontier.issue_status(ref), row_of(self._parts, ref)
        url = issue_status.url if issue_status else None
        if row is None:
            return Answer(f"{ref} has started", str(ref), url)
        return Answer(
            f"{ref} is queued at position {row['pos']}: {row['why']}", str(ref), url, row["pos"], row["level"]
        )
