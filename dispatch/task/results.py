"""Adds to the ledger how work ended, when it ended with no merge. A Landing records its own merge."""

from enum import StrEnum

from dispatch.store.database import Database
from dispatch.store.ledger import UnmergedRecord
from dispatch.task.model import Phase, Task
from dispatch.task.service import TaskService
from frontier.clock import Clock
from frontier.rules.issue import Fate
from frontier.rules.refs import Ref
from frontier.service import Frontier


class WorkResult(StrEnum):
    """What became of the work on an Issue."""

    MERGED = "merged"
    IN_REVIEW = "in_review"
    IN_PLAN = "in_plan"
    """On its plan's branch. It counts as merged once the plan's own pull request is."""
    CLOSED_UNMERGED = "closed_unmerged"
    NO_CHANGE = "no_change"
    NOT_PLANNED = "not_planned"
    STOPPED = "stopped"


BY_REASON = {"report": WorkResult.NO_CHANGE, "pull_closed": WorkResult.CLOSED_UNMERGED}


def unmerged_result(task: Task, fate: Fate | None) -> WorkResult | None:
    """None for a Task that goes on, has merged, or never began."""
    if not (task.concluded and (task.workspace or task.delivered)):
        return None
    result = BY_REASON.get(task.why.code) if task.why else None
    if task.phase is Phase.DONE:
        return result
    return WorkResult.NOT_PLANNED if fate is Fate.NOT_PLANNED else result or WorkResult.STOPPED


class ResultRecorder:
    """Recording the same result of the same work again changes nothing."""

    def __init__(self, db: Database, frontier: Frontier, tasks: TaskService, clock: Clock) -> None:
        self._db = db
        self._frontier = frontier
        self._tasks = tasks
        self._clock = clock

    def issue_changed(self, ref: Ref) -> None:
        """A stopped Task hears nothing more of its Issue, which may yet be closed as not planned."""
        if self._fate(ref) is Fate.NOT_PLANNED:
            self.task_changed(ref)

    def task_changed(self, ref: Ref) -> None:
        if (task := self._tasks.latest(ref)) and (result := unmerged_result(task, self._fate(ref))):
            record = UnmergedRecord(
                **ref._asdict(),
                work=task.workspace or "",
                result=result,
                title=task.title,
                pull=task.pull,
                at=self._clock.now(),
                cost_usd=task.spent_usd,
            )
            self._db.append(record)

    def _fate(self, ref: Ref) -> Fate | None:
        issue = self._frontier.graph.known.issues.get(ref)
        return issue.fate if issue else None
