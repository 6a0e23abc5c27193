"""What workers call. A Machine's token opens only these, and only for that Machine's Runs."""

import os
from pathlib import Path
from tempfile import mkstemp
from typing import Annotated

import anyio
from pydantic import Field, NonNegativeInt
from starlette.background import BackgroundTask
from starlette.requests import ClientDisconnect
from starlette.responses import FileResponse, Response

from bot.api.operation import ApiCall, Audience, Parameters, operation
from dispatch.refusal import Refusal
from dispatch.remote.messages import PACK, Briefing, Offer, RunNews
from dispatch.remote.version import HEADER, own_version
from dispatch.runner.git import GitError
from dispatch.runner.spec import Outcome, RunEvent, RunSpec, Sha
from frontier.background import first_of

MOST_BYTES = 2**31
BYTES = "application/octet-stream"


class Offering(Parameters):
    offer: Offer
    """The keys that the Machine has, and what holds it."""


class OfRun(Parameters):
    run: str
    """The Run's id."""


class Wanting(OfRun):
    has: Annotated[list[Sha], Field(max_length=100)]
    """Commits that the worker has already."""
    tags: bool = False
    """Send what the repository's tags name too."""


class Listening(OfRun):
    has: list[str]
    """The ids of the messages that the worker has already."""
    knows_budget_spent: bool = False
    """Whether the worker has been told that the daily budget is spent."""


class OfAttachment(OfRun):
    digest: str
    """The file's SHA-256."""


class Telling(OfRun):
    first: NonNegativeInt
    """How many events were sent before these."""
    events: list[RunEvent]
    """The next lines of the transcript."""


class Concluding(OfRun):
    outcome: Outcome
    """How the Run ended."""


def _machine(call: ApiCall) -> str:
    return call.holder.machine or ""


def _check_version(call: ApiCall) -> None:
    """Only before new work: a worker of another version can still hand back what it has."""
    call.app.dispatcher.remotes.check_version(_machine(call), call.request.headers.get(HEADER))
    call.headers[HEADER] = own_version()


def _scratch(call: ApiCall) -> Path:
    descriptor, name = mkstemp(dir=call.app.dispatcher.worker_service.scratch)
    os.close(descriptor)
    return Path(name)


@operation("GET", "/api/worker/briefing", Audience.MACHINES)
async def worker_briefing(call: ApiCall) -> Briefing:
    """The settings that a worker needs. Its `Hostler-Version` header must be the server's own."""
    _check_version(call)
    return call.app.dispatcher.remotes.briefing(_machine(call))


@operation("POST", "/api/worker/offer", Audience.MACHINES)
async def worker_offer(call: ApiCall, ask: Offering) -> None:
    """Say what the Machine can do, or that it is leaving."""
    call.app.dispatcher.remotes.offered(_machine(call), ask.offer)


@operation("GET", "/api/worker/order", Audience.MACHINES)
async def worker_order(call: ApiCall, ask: OfRun) -> RunSpec:
    """A live Run's specification."""
    _check_version(call)
    return call.app.dispatcher.worker_service.spec(_machine(call), ask.run)


@operation("POST", "/api/worker/code", Audience.MACHINES, media_type=PACK)
async def worker_code(call: ApiCall, ask: Wanting) -> Response:
    """A live Run's code, as a git pack."""
    pack = _scratch(call)
    try:
        await call.app.dispatcher.worker_service.write_code(_machine(call), ask.run, ask.has, ask.tags, pack)
    except BaseException:
        pack.unlink()
        raise
    return FileResponse(pack, media_type=PACK, background=BackgroundTask(pack.unlink))


@operation("GET", "/api/worker/tags", Audience.MACHINES, media_type=BYTES)
async def worker_tags(call: ApiCall, ask: OfRun) -> Response:
    """The tags of a live Run's repository, as the lines of a `packed-refs` file."""
    return Response(call.app.dispatcher.worker_service.tags(_machine(call), ask.run), media_type=BYTES)


@operation("POST", "/api/worker/messages", Audience.MACHINES)
async def worker_messages(call: ApiCall, ask: Listening) -> RunNews:
    """A live Run's new messages, a spent daily budget, or the word to stop. Waits up to 20 seconds."""
    polling = call.app.dispatcher.worker_service.news(
        _machine(call), ask.run, ask.has, ask.knows_budget_spent
    )
    # The body has been read, so all that is left to receive is the end of the connection.
    found, _ = await first_of(polling, call.request.receive())
    return found.result() if found.done() else RunNews()


@operation("GET", "/api/worker/attachment", Audience.MACHINES, media_type=BYTES)
async def worker_attachment(call: ApiCall, ask: OfAttachment) -> Response:
    """An image or a file that goes with a live Run's prompt or messages."""
    path = call.app.dispatcher.worker_service.attachment(_machine(call), ask.run, ask.digest)
    return FileResponse(path, media_type=BYTES)


@operation("POST", "/api/worker/events", Audience.MACHINES)
async def worker_events(call: ApiCall, ask: Telling) -> None:
    """Add to a live Run's transcript and cost."""
    call.app.dispatcher.worker_service.hear(_machine(call), ask.run, ask.first, ask.events)


@operation("PUT", "/api/worker/commits", Audience.MACHINES, media_type=PACK)
async def worker_commits(call: ApiCall) -> Response:
    """Hand in the commits of the Run named by `?run=`, as a git pack of up to 2 GB."""
    mirror = call.app.dispatcher.worker_service.mirror_for(
        _machine(call), call.request.query_params.get("run", "")
    )
    pack = _scratch(call)
    try:
        async with await anyio.open_file(pack, "wb") as file:
            async for chunk in call.request.stream():
                await file.write(chunk)
                if await file.tell() > MOST_BYTES:
                    raise Refusal("too_large", "a Run's commits may be at most 2 GB")
        await mirror.unbundle(pack)
    except (GitError, ClientDisconnect) as error:
        raise Refusal("bad_request", f"the pack is malformed or incomplete: {error}") from None
    finally:
        pack.unlink()
    return Response()


@operation("POST", "/api/worker/outcome", Audience.MACHINES)
async def worker_outcome(call: ApiCall, ask: Concluding) -> bool:
    """End a Run. False says that it came too late to count, and that its work is on a rescue ref."""
    return await call.app.dispatcher.worker_service.conclude(_machine(call), ask.run, ask.outcome)
