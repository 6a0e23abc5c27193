"""Pause, Resume, Abort, Retry, Delete and Fix."""

from dispatch.controls.base import Actor, Answer, IssueLookup, asking_github
from dispatch.landing.landings import Landings
from dispatch.refusal import Refusal
from dispatch.runs.checkouts import Checkouts
from dispatch.runs.housekeeping import Housekeeping
from dispatch.runs.live import LiveRun, LiveRuns
from dispatch.signals import Changes
from dispatch.store.database import Database
from dispatch.store.facts import FactStore
from dispatch.store.queries import runs_of
from dispatch.task.events import Aborted, FixAsked, Paused, Resumed, Retried
from dispatch.task.model import Phase, Task
from dispatch.task.service import TaskService
from dispatch.wording import rescue_ref
from frontier.rules.refs import Ref
from frontier.service import Frontier


def _out_of_reach(ref: Ref, live: LiveRun, done: str) -> Answer:
    when = f"once machine {live.run.machine} is connected again, if not sooner"
    return Answer(f"{ref} will be {done} {when}", str(ref))


class RunControls:
    def __init__(
        self,
        lookup: IssueLookup,
        tasks: TaskService,
        runs: LiveRuns,
        landings: Landings,
        housekeeping: Housekeeping,
        checkouts: Checkouts,
        frontier: Frontier,
        db: Database,
        facts: FactStore,
        changes: Changes,
    ) -> None:
        self._lookup = lookup
        self._tasks = tasks
        self._runs = runs
        self._landings = landings
        self._housekeeping = housekeeping
        self._checkouts = checkouts
        self._frontier = frontier
        self._db = db
        self._facts = facts
        self._changes = changes

    def known(self, ref: Ref) -> Ref:
        return ref if runs_of(self._db, ref) else self._lookup.known(ref)

    async def pause(self, ref: Ref, by: Actor) -> Answer:
        self._lookup.send(ref, Paused(by.name))
        if live := self._runs.live.get(str(ref)):
            if not await self._runs.has_ended(live):
                return _out_of_reach(ref, live, "paused")
            self._lookup.send(ref, Paused(by.name))  # refused if the Run finished before it could be paused
        return Answer(f"{ref} is paused; its checkout and its Thread are kept", str(ref))

    async def resume(self, ref: Ref, by: Actor) -> Answer:
        self._lookup.send(ref, Resumed(by.name))
        return Answer(f"{ref} is queued to resume", str(ref))

    async def abort(self, ref: Ref, by: Actor) -> Answer:
        await self._lookup.reread(ref)
        self._lookup.send(ref, Aborted(by.name))
        if (live := self._runs.live.get(str(ref))) and not await self._runs.has_ended(live):
            return _out_of_reach(ref, live, "aborted")
        return Answer(f"{ref} is aborted{await self._where_the_work_is(ref)}", str(ref))

    async def _where_the_work_is(self, ref: Ref) -> str:
        task = self._tasks.latest(ref)
        if task and task.pull and task.phase is Phase.STOPPED:
            return f"; its pull request #{task.pull} stays open, and Hostler no longer follows it"
        if not (task and task.head and task.workspace) or task.delivered:
            return ""
        rescue = rescue_ref(task.workspace)
        if await self._checkouts.is_rescued(task.workspace):
            return f"; its work is kept on {rescue}"
        return f"; its work is kept by Hostler, and goes to {rescue} once GitHub takes the push"

    async def retry(self, ref: Ref, by: Actor) -> Answer:
        await self._lookup.open_issue(ref)
        with self._tasks.revertible(ref):
            self._tasks.send(ref, Retried())
            await self._lookup.approve(ref, by)
        return Answer(f"{ref} is approved again, with fresh attempts", str(ref))

    async def delete(self, ref: Ref, by: Actor) -> Answer:
        if self._lookup.active_task(ref):
            needs = "only a task whose Runs have concluded can be deleted"
            raise self._tasks.wrong_phase(ref, "not_concluded", needs)
        if not (runs := runs_of(self._db, ref)):
            raise Refusal("not_concluded", f"{self.known(ref)} has had no Run, so there is nothing to delete")
        self._housekeeping.delete(runs)
        await self._checkouts.tidy(ref.project)
        self._changes.touch()
        return Answer(
            f"{by.name} deleted the transcripts and checkouts of {ref}; its cost still counts", str(ref)
        )

    async def fix(self, ref: Ref, by: Actor, text: str) -> Answer:
        """Also takes up a blocked Landing again, if its pull request is still open."""
        task, issue = self._lookup.active_task(ref), self._frontier.issue_status(ref)
        if task and task.phase is Phase.IN_PLAN and issue and issue.joins:
            ref, text = issue.joins.plan, _about(task, text)  # its work is on the plan's pull request now
        asked = Answer(f"a repair of {ref} is asked for", str(ref))
        if self._facts.has("once", f"fix {by.request}"):
            return asked
        if (await self._lookup.open_issue(ref)).approval is None:
            await self._refuse_unseen_text(ref)
        had_stopped = self._lookup.active_task(ref) is None
        with self._tasks.revertible(ref):
            self._tasks.send(ref, FixAsked())
            if had_stopped:
                await self._lookup.approve(ref, by)
            with self._db.transaction():
                self._landings.request_fix(ref, by.name, text)
                if by.request:
                    self._facts.put("once", f"fix {by.request}")
        return asked

    async def _refuse_unseen_text(self, ref: Ref) -> None:
        """Whoever asks for a fix is looking at the pull request, and does not mean to approve a new text."""
        with asking_github(ref):
            if await self._frontier.is_rewritten(ref):
                edited = f"someone with no write access changed the text of {ref} after it was approved"
                raise Refusal("not_approved", f"{edited}; read it, and type /retry if it is right")


def _about(child: Task, request: str) -> str:
    """A `/fix` on a child, worded for the agent of its plan."""
    asked = request.strip() or "Look over that work again and fix what is wrong with it."
    return f'About {child.ref}, "{child.title}", which #{child.pull} merged into this branch:\n\n{asked}'
