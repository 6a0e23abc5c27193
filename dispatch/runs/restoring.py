"""Takes up a restored backup. GitHub has moved on since, and acting on the old picture would repeat work."""

import structlog

from dispatch.core import Core
from dispatch.runs.lifecycle import Lifecycle
from dispatch.runs.tasks import Tasks
from dispatch.store.issue_cache import IssueCacheStore
from dispatch.store.landings import LandingRow
from dispatch.store.records import Checkout, Phase, Run

log = structlog.get_logger()


async def take_up_backup(core: Core, tasks: Tasks, lifecycle: Lifecycle) -> None:
    """What only the store knows is kept. The rest is forgotten, and so read afresh as by a new store."""
    db = core.db
    if not db.is_backup():
        return
    log.info("the store is a restored backup, so every Project is read afresh")
    lost = await _lost_commits(core, tasks)
    with db.transaction():
        IssueCacheStore(db).start_over(core.now())
        db.delete(LandingRow, retired=False)
        for run in db.find(Run, ended=None):
            if run.turn is None:
                run.ended, run.order, run.outcome = run.started, None, "interrupted"
                db.save(run)
        for checkout in db.find(Checkout):
            checkout.unsaved = None if checkout.unsaved in lost else checkout.unsaved
            db.save(checkout)
        for task in list(tasks.open.values()):
            if task.delivered or task.phase == Phase.LANDING:
                lifecycle.set_aside(task)
                tasks.drop(task.ref)
                continue
            if task.head in lost:
                task.workspace = task.head = task.thread = None
            if task.phase == Phase.RUNNING:
                task.phase = Phase.WAITING
            tasks.save(task)
            tasks.doubt(task.ref)
        db.mark_in_use()


async def _lost_commits(core: Core, tasks: Tasks) -> set[str]:
    """Unpushed work is in the mirrors, and a backup does not hold those."""
    heads = {task.workspace: task.head for task in tasks.open.values()}
    lost: set[str] = set()
    for checkout in core.db.find(Checkout):
        if commits := [sha for sha in (checkout.unsaved, heads.get(checkout.name)) if sha]:
            lost.update(await core.mirrors.of(checkout.project_id).missing(*commits))
    return lost
