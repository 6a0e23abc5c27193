"""Pause, Resume, Abort, Retry, Delete and Fix."""

from dispatch.controls.base import Actor, Answer, Control, asking_github
from dispatch.refusal import Refusal
from dispatch.runs.checkouts import rescue_ref
from dispatch.runs.live import Halt, LiveRun
from dispatch.store.queries import runs_of
from dispatch.store.records import Phase, Task
from frontier.rules.issue_status import Why
from frontier.rules.refs import Ref


def _asked_as_before(task: Task, stopped: Task, now: float) -> Task:
    task.targeted, task.job, task.normal = stopped.targeted, stopped.job, stopped.normal
    task.flock, task.machine, task.tags = stopped.flock, stopped.machine, stopped.tags
    task.source, task.since = f"job {task.job}" if task.job else "retry", now
    return task


def _out_of_reach(ref: Ref, live: LiveRun, done: str) -> Answer:
    return Answer(f"{ref} will be {done} once machine {live.run.machine} is connected again", str(ref))


class RunControls(Control):
    def known(self, ref: Ref) -> Ref:
        if (
            self._parts.tasks.latest(ref)
            or self._core.frontier.issue_status(ref)
            or runs_of(self._core.db, ref)
        ):
            return ref
        raise self._unknown(f"{ref} is not one of Hostler's tasks")

    async def pause(self, ref: Ref, by: Actor) -> Answer:
        task, live = self._open_task(ref), self._parts.runs.live.get(str(ref))
        if live:
            self._parts.runs.halt(live, Halt.PAUSE, f"{by.name} paused it")
            if not await self._parts.runs.has_ended(live):
                return _out_of_reach(ref, live, "paused")
        elif task and task.phase == Phase.WAITING and task.workspace:  # between two Runs
            task.claimed = True
            self._parts.lifecycle.move(task, Phase.PAUSED, Why("paused", f"{by.name} paused it"))
        if (task := self._open_task(ref)) is None or task.phase != Phase.PAUSED:
            raise self._wrong_phase("not_running", ref, "only a running task can be paused")
        return Answer(f"{ref} is paused; its checkout and its Thread are kept", str(ref))

    async def resume(self, ref: Ref, by: Actor) -> Answer:
        task = self._open_task(ref)
        interrupted = task and task.phase == Phase.WAITING and task.resuming
        if task is None or not (interrupted or task.phase in (Phase.PAUSED, Phase.ASKING)):
            raise self._wrong_phase("not_paused", ref, "only a paused task can be resumed")
        task.targeted, task.source, task.place, task.tied = True, "resume", None, False
        self._parts.lifecycle.resume(task, Why("resumed", f"{by.name} resumed it"))
        return Answer(f"{ref} is queued to resume", str(ref))

    async def abort(self, ref: Ref, by: Actor) -> Answer:
        await self._look_again(ref)
        task, issue_status = self._open_task(ref), self._core.frontier.issue_status(ref)
        if task is None and issue_status and issue_status.approval and not self._parts.tasks.get(ref):
            task = self._parts.tasks.ensure(ref)
        if task is None:
            raise self._wrong_phase("not_active", ref, "only a task that waits, runs or lands can be aborted")
        live = self._parts.runs.live.get(str(ref))
        self._parts.lifecycle.abort(task, f"{by.name} aborted it")
        if live and not await self._parts.runs.has_ended(live):
            return _out_of_reach(ref, live, "aborted")
        kept = (
            f"; its work is kept on {rescue_ref(task.workspace)}"
            if task.head and task.workspace and not task.delivered
            else ""
        )
        return Answer(f"{ref} is aborted{kept}", str(ref))

    async def retry(self, ref: Ref, by: Actor) -> Answer:
        await self._open_issue_status(ref)
        if (task := self._open_task(ref)) and task.phase not in (Phase.WAITING, Phase.ASKING):
            raise self._wrong_phase(
                "still_active", ref, "only a task that has stopped or waits can be retried"
            )
        tasks = self._parts.tasks
        if stopped := None if tasks.get(ref) else tasks.latest(ref):
            # Stored before the Approval, or it could start in another lane and on the wrong Machine.
            tasks.save(_asked_as_before(tasks.ensure(ref), stopped, self._core.now()))
        try:
            await self._approve(ref, by)
        except Refusal:
            if stopped:
                tasks.save(stopped)
            raise
        return Answer(f"{ref} is approved again, with fresh attempts", str(ref))

    async def delete(self, ref: Ref, by: Actor) -> Answer:
        runs = runs_of(self._core.db, ref)
        if not runs and not self._open_task(ref):
            raise Refusal("not_concluded", f"{self.known(ref)} has had no Run, so there is nothing to delete")
        if self._open_task(ref):
            raise self._wrong_phase(
                "not_concluded", ref, "only a task whose Runs have concluded can be deleted"
            )
        with self._core.db.transaction():
            for run in runs:
                self._parts.runs.forget(run)
            for workspace in {run.workspace for run in runs}:
                self._parts.checkouts.release(workspace, None, 0)
        await self._parts.checkouts.tidy(ref.project)
        self._core.changes.touch()
        return Answer(
            f"{by.name} deleted the transcripts and checkouts of {ref}; its cost still counts", str(ref)
        )

    async def fix(self, ref: Ref, by: Actor, text: str) -> Answer:
        """Also takes up a blocked Landing again, if its pull request is still open."""
        parts, asked = self._parts, Answer(f"a repair of {ref} is asked for", str(ref))
        if self._core.knows("once", f"fix {by.request}"):
            return asked
        if (await self._open_issue_status(ref)).approval is None:
            await self._refuse_unseen_text(ref)
        task = parts.tasks.latest(ref)
        if task is None or not task.delivered:
            raise Refusal(
                "no_pull_request", f"{ref} has no pull request that Hostler follows, so none to fix"
            )
        stopped = Why(task.note_code, task.note) if task.concluded else None
        try:
            if stopped:
                task.approved_at, task.phase = None, Phase.LANDING
                parts.tasks.save(task)
                await self._approve(ref, by)
            with self._core.db.transaction():
                parts.landings.request_fix(ref, by.name, text)
                if by.request:
                    self._core.remember("once", f"fix {by.request}")
        except Refusal:
            if stopped:
                parts.lifecycle.conclude(task, Phase.STOPPED, stopped)
            raise
        return asked

    async def _refuse_unseen_text(self, ref: Ref) -> None:
        """Whoever asks for a fix is looking at the pull request, and does not mean to approve a new text."""
        with asking_github(ref):
            if await self._core.frontier.is_rewritten(ref):
                edited = f"someone with no write access changed the text of {ref} after it was approved"
                raise Refusal("not_approved", f"{edited}; read it, and type /retry if it is right")
