"""The queue, and moves in it."""

from pydantic import StrictInt

from bot.api.operation import ApiCall, Parameters, operation
from bot.api.tasks import AboutTask
from dispatch.controls.base import Answer
from dispatch.refusal import Refusal
from dispatch.views.filters import filtered
from dispatch.views.queue import Row


class Filters(Parameters):
    flock: str | None = None
    """Only the entries of this flock."""
    machine: str | None = None
    """Only the entries pinned to this Machine."""
    project: str | None = None
    """Only the entries of this Project."""


class Move(AboutTask):
    top: bool = False
    """To position 1."""
    before: str | None = None
    """To just before this task."""
    to: StrictInt | str | None = None
    """To this position."""


@operation("GET", "/api/queue")
async def list_queue(call: ApiCall, ask: Filters) -> list[Row]:
    """What waits, in order, and why. A filter keeps each `pos`.

    The header `hostler-unadopted` counts the Issues that wait for their Project to be adopted.
    """
    call.headers["hostler-unadopted"] = str(call.views.queue.unadopted())
    rows = await call.views.queue.rows()
    return filtered(rows, call.views.queue.filter_names(), ask.flock, ask.machine, ask.project)


@operation("POST", "/api/queue/move")
async def move(call: ApiCall, ask: Move) -> Answer:
    """Move a waiting entry. Give one of `top`, `before` and `to`."""
    if [ask.top, ask.before is not None, ask.to is not None].count(True) != 1:
        raise Refusal("bad_request", "say where it goes with exactly one of top, before and to")
    named = call.views.tasks.named
    ref, before = named(ask.task), None if ask.before is None else named(ask.before)
    to = None if ask.to is None else call.views.queue.position_named(str(ask.to))
    return await call.controls.order.move(ref, to=to, before=before)
