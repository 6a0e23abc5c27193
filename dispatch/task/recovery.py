"""Rebuilds Tasks from GitHub when the store is new, or is a restored backup that GitHub has moved on from."""

from dataclasses import replace

import structlog

from dispatch.runner.git.mirror import GitMirrors
from dispatch.store.database import Database
from dispatch.store.facts import FactStore
from dispatch.store.issue_cache import IssueCacheStore
from dispatch.store.landings import LandingRow
from dispatch.store.ledger import charge
from dispatch.store.records import Checkout, Run
from dispatch.task import comments
from dispatch.task.events import Recovered
from dispatch.task.model import Phase, Task
from dispatch.task.moves import KEEP_STOPPED_CHECKOUT, fresh
from dispatch.task.on_run import with_thread
from dispatch.task.ports import CheckoutPort, LandingPort
from dispatch.task.service import TaskService
from frontier.rules.issue_status import EndedBy, IssueStatus, State, Why
from frontier.rules.refs import Ref
from frontier.service import Frontier

log = structlog.get_logger()
PHASE_OF_LABEL = {
    State.IN_PROGRESS: Phase.WAITING,
    State.IN_REVIEW: Phase.LANDING,
    State.NEEDS_INFO: Phase.ASKING,
}
STILL_PAUSED = Why("paused", "it was paused before Hostler's store was replaced", EndedBy.WRITER)


class Recovery:
    def __init__(
        self,
        db: Database,
        facts: FactStore,
        frontier: Frontier,
        mirrors: GitMirrors,
        tasks: TaskService,
        checkouts: CheckoutPort,
        landings: LandingPort,
    ) -> None:
        self._db = db
        self._facts = facts
        self._frontier = frontier
        self._mirrors = mirrors
        self._tasks = tasks
        self._checkouts = checkouts
        self._landings = landings
        self._doubted = set(map(Ref.parse, facts.all("doubted")))
        """Tasks from a backup that are yet to be compared with their Issues."""

    async def take_up_backup(self, now: float) -> None:
        """At start-up. What only the store knows is kept; the rest is read afresh, as by a new store."""
        db = self._db
        if not db.is_backup():
            return
        log.info("the store is a restored backup, so every Project is read afresh")
        lost = await self._lost_commits()
        with db.transaction():
            IssueCacheStore(db).start_over(now)
            db.delete(LandingRow, retired=False)
            for run in db.find(Run, ended=None, turn=None):
                run.ended, run.spec, run.outcome = run.started, None, "interrupted"
                db.save(run)
                charge(db, run, run.cost_usd, run.started)
            for checkout in db.find(Checkout):
                checkout.unsaved = None if checkout.unsaved in lost else checkout.unsaved
                db.save(checkout)
            for task in list(self._tasks.open.values()):
                self._restore(task, lost)
            db.mark_in_use()

    def reconcile(self, issue: IssueStatus) -> None:
        """Compare the store with an Issue that has been read. Does nothing unless the store was replaced."""
        label = issue.state if issue.open and issue.approval and issue.state in PHASE_OF_LABEL else None
        if issue.ref in self._doubted:
            self._doubted.remove(issue.ref)
            with self._db.transaction():
                self._facts.delete("doubted", str(issue.ref))
                if task := self._tasks.get(issue.ref):
                    self._compare(task, issue, label)
        if label and self._tasks.get(issue.ref) is None:
            self._adopt(issue.ref, PHASE_OF_LABEL[label])

    def _restore(self, task: Task, lost: set[str]) -> None:
        if task.delivered or task.phase is Phase.LANDING:
            self._discard(task)  # its pull request holds its work, and is adopted again
            return
        if task.head in lost:
            task = replace(with_thread(task, None), workspace=None, head=None)
        if task.phase is Phase.RUNNING:
            task = replace(task, phase=Phase.WAITING)
        self._tasks.send(task.ref, Recovered(task))
        self._doubted.add(task.ref)
        self._facts.put("doubted", str(task.ref))

    def _compare(self, task: Task, issue: IssueStatus, label: State | None) -> None:
        """A Task from a backup gives way if its Issue has moved on."""
        # Asking a question or getting its answer leaves the work where the backup has it.
        only_talked = {task.label, label} == {State.IN_PROGRESS, State.NEEDS_INFO}
        if not (issue.open and issue.approval and (task.label is label or only_talked)):
            self._discard(task)
            return
        found = task
        if label and only_talked:
            found = replace(found, phase=PHASE_OF_LABEL[label], why=None, resuming=True)
        # Whichever of the backup and the status comment says that it is paused is believed.
        if (found.phase is Phase.PAUSED) != self._shows(task.ref, comments.PAUSED):
            found = replace(found, phase=Phase.PAUSED, why=STILL_PAUSED, claimed=True)
        if found != task:
            self._tasks.send(task.ref, Recovered(found, show=True))

    def _adopt(self, ref: Ref, phase: Phase) -> None:
        """The Issue's label is a claim that this store does not know."""
        task = replace(
            fresh(self._tasks.facts(ref)), phase=phase, claimed=True, delivered=phase is Phase.LANDING
        )
        owes_a_fix = task.delivered and self._shows(ref, comments.OWES_A_FIX)
        if phase is not Phase.ASKING and self._shows(ref, comments.PAUSED) and not owes_a_fix:
            self._tasks.send(ref, Recovered(replace(task, phase=Phase.PAUSED, why=STILL_PAUSED), show=True))
            return
        with self._db.transaction():
            self._tasks.send(ref, Recovered(task))
            if task.delivered:
                self._landings.adopt(ref, task.approver, owes_a_fix=owes_a_fix)

    def _discard(self, task: Task) -> None:
        if task.workspace:
            self._checkouts.release(task.workspace, None, KEEP_STOPPED_CHECKOUT)
        self._tasks.send(task.ref, Recovered(None))

    def _shows(self, ref: Ref, mark: str) -> bool:
        return mark in self._frontier.status(ref)

    async def _lost_commits(self) -> set[str]:
        """Unpushed work is in the mirrors, and a backup does not hold those."""
        heads = {task.workspace: task.head for task in self._tasks.open.values()}
        lost: set[str] = set()
        for checkout in self._db.find(Checkout):
            if commits := [sha for sha in (checkout.unsaved, heads.get(checkout.name)) if sha]:
                mirror = self._mirrors.of(self._db.projects.id_of(checkout.project))
                lost.update(await mirror.missing(*commits))
        return lost
