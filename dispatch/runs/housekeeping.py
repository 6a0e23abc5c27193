"""Deletes what concluded Runs leave behind, so that the data folder does not grow without end."""

import asyncio

from dispatch.runner.git.mirror import GitMirrors, run_ref
from dispatch.runs.checkouts import Checkouts
from dispatch.runs.transcripts import Transcripts
from dispatch.store.database import Database
from dispatch.store.queries import runs_to_prune
from dispatch.store.records import Run
from frontier.background import Background

PRUNED_AT_ONCE = 200


class Housekeeping:
    def __init__(
        self,
        db: Database,
        mirrors: GitMirrors,
        transcripts: Transcripts,
        checkouts: Checkouts,
        background: Background,
    ) -> None:
        self._db = db
        self._mirrors = mirrors
        self._transcripts = transcripts
        self._checkouts = checkouts
        self._background = background

    def delete(self, runs: list[Run]) -> None:
        """Delete concluded Runs' transcripts, and let their checkouts go. Their rows and costs stay."""
        with self._db.transaction():
            self._forget(runs)
            for workspace in {run.workspace for run in runs}:
                self._checkouts.release(workspace, None, 0)

    async def prune(self, keep_transcripts: float) -> None:
        before = self._background.clock.now() - keep_transcripts
        await self._checkouts.tidy()
        while old := runs_to_prune(self._db, before, PRUNED_AT_ONCE):
            with self._db.transaction():
                self._forget(old)
            await asyncio.sleep(0)

    def _forget(self, runs: list[Run]) -> None:
        for run in runs:
            self._transcripts.delete(run.id)
            if run.head:  # by now it is on a branch or a rescue ref
                mirror = self._mirrors.of(self._db.projects.id_of(run.project))
                self._background.spawn(mirror.drop(run_ref(run.id)), f"forget {run.id}")
            run.deleted = True
            self._db.save(run)
