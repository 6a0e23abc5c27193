"""Runs as people see them, with their transcripts and diffs."""

from dataclasses import dataclass, fields
from typing import Any

from dispatch.queue.model import Lane
from dispatch.runner.git import GitError
from dispatch.runner.git.mirror import ChangedFile, GitMirrors
from dispatch.runner.secrets import Secrets
from dispatch.runner.spec import RunEvent
from dispatch.runs.transcripts import Transcripts
from dispatch.store.database import Database
from dispatch.store.queries import run_totals, runs_of
from dispatch.store.records import Run
from frontier.rules.levels import Level
from frontier.rules.refs import Ref

__all__ = ["RunEvent", "RunView", "RunViews", "run_view"]


@dataclass(frozen=True, slots=True)
class RunView:
    id: str
    task: str
    project: str
    activity: str
    lane: str
    level: str
    slot: str
    machine: str
    credential: str
    model: str | None
    effort: str | None
    waited: float
    """Seconds in the queue before it started."""
    started: float
    ended: float | None
    outcome: str | None
    code: str | None
    message: str
    cost_usd: float
    head: str | None
    deleted: bool


def run_view(run: Run) -> RunView:
    own: dict[str, Any] = {"task": run.key, "lane": str(Lane(run.lane)), "level": str(Level(run.level))}
    return RunView(**run.model_dump(include={field.name for field in fields(RunView)}) | own)


class RunViews:
    def __init__(self, db: Database, transcripts: Transcripts, mirrors: GitMirrors, secrets: Secrets) -> None:
        self._db = db
        self.transcripts = transcripts
        self._mirrors = mirrors
        self._secrets = secrets

    def of(self, ref: Ref) -> list[RunView]:
        """Oldest first."""
        return [run_view(run) for run in runs_of(self._db, ref)]

    def totals(self) -> list[tuple[str | None, int, float]]:
        """For each outcome, how many Runs have ended with it and what they cost."""
        return self._db.cached(run_totals, [Run])

    async def diff(self, run_id: str, most_bytes: int) -> tuple[list[ChangedFile], str]:
        """Every file that a Run changed, and the start of its patch, with secrets removed.

        Both are empty if the mirror no longer has its commits.
        """
        if not ((run := self._db.first(Run, id=run_id)) and run.head):
            return [], ""
        mirror, scrub = self._mirrors.of(self._db.projects.id_of(run.project)), self._secrets.scrub
        try:
            files = await mirror.changed_files(run.base, run.head)
            patch = await mirror.diff(run.base, run.head, most_bytes)
        except GitError:
            return [], ""
        return [file._replace(path=scrub(file.path)) for file in files], scrub(patch)
