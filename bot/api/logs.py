"""A task's transcripts, a page at a time, across its Runs."""

import asyncio
from dataclasses import dataclass

from pydantic import Field

from bot.api.operation import ApiCall, operation
from bot.api.serving import authenticate
from bot.api.tasks import AboutTask
from dispatch.refusal import Refusal
from dispatch.signals import Changes
from dispatch.views.names import listed
from dispatch.views.panel import Views
from dispatch.views.runs import RunEvent, RunView
from frontier.background import first_of
from frontier.rules.refs import Ref

LONGEST_WAIT = 25  # seconds; less than a proxy's usual patience


class LogQuery(AboutTask):
    cursor: str | None = Field(default=None, pattern=r"^[^:]+:[0-9]{1,15}(:end)?$")
    """The last page's `cursor`. Without one, the task's first Run is read from its start."""
    wait: float = Field(default=0, ge=0, le=LONGEST_WAIT)
    """How many seconds to wait for news, if there is none and the task is active."""


@dataclass(frozen=True)
class LogPage:
    run: RunView | None
    """The Run that the events belong to. None when there is nothing new."""
    events: list[RunEvent]
    run_ended: bool
    """These are that Run's last events."""
    cursor: str | None
    active: bool
    """The task is running or queued, so more may come."""


@operation("GET", "/api/tasks/logs")
async def read_logs(call: ApiCall, ask: LogQuery) -> LogPage:
    """The next page of a task's transcripts. Ask again with its `cursor` until `run` is null."""
    views, ref = call.views, call.controls.runs.known(call.views.tasks.named(ask.task))
    sources = call.app.dispatcher.changes, views.runs.transcripts.changes
    deadline = asyncio.get_running_loop().time() + ask.wait
    waiting = True
    while True:
        versions = {source: source.version for source in sources}
        page = await _page(views, ref, ask.cursor)
        authenticate(call.app, call.request)  # revocation ends a wait too
        if page.run or not page.active or not waiting:
            return page
        waiting = await _news(call, versions, deadline)


async def _news(call: ApiCall, versions: dict[Changes, int], deadline: float) -> bool:
    """False if the time ran out, or the caller left, first."""
    loop = asyncio.get_running_loop()
    changes = (source.after(seen) for source, seen in versions.items())
    left, *_ = await first_of(call.request.receive(), *changes, timeout=deadline - loop.time())
    return not left.done() and loop.time() < deadline


async def _page(views: Views, ref: Ref, cursor: str | None) -> LogPage:
    # Both before the transcript is read, so that a Run's last lines cannot slip in behind its end.
    active = views.tasks.is_active(ref)
    run, offset = _place(views.runs.of(ref), cursor)
    if run is None:
        return LogPage(None, [], False, cursor, active)
    events, reached = await views.runs.transcripts.read(run.id, offset)
    ended = run.ended is not None and reached == offset
    after = f"{run.id}:{reached}{':end' if ended else ''}"
    return LogPage(None if after == cursor else run, events, ended, after, active)


def _place(runs: list[RunView], cursor: str | None) -> tuple[RunView | None, int]:
    if cursor is None:
        return next(iter(runs), None), 0
    name, offset, *ended = cursor.split(":")
    if name not in (names := [run.id for run in runs]):
        raise Refusal("unknown_run", f"this task has no Run {name!r}; valid: {listed(names)}")
    index = names.index(name)
    return (next(iter(runs[index + 1 :]), None), 0) if ended else (runs[index], int(offset))
