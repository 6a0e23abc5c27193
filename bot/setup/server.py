"""Serving the set-up pages, and then handing the socket over to Hostler itself."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from bot import data_folder, http
from bot.app import App, healthz, open_app
from bot.cli.output import say
from bot.setup.auth import SetupAuth
from bot.setup.location import InstallLocation
from bot.setup.pages import Pages, unknown_address
from bot.setup.steps import Steps
from dispatch.controls.tokens import OPERATOR
from frontier.background import first_of
from frontier.clock import Clock


class LeftUnfinished(Exception):
    """Hostler was stopped before set-up ended."""


@asynccontextmanager
async def open_after_setup(config_path: Path, clock: Clock, stop: asyncio.Event) -> AsyncIterator[App]:
    """Like `open_app`, once a person has set up."""
    place = InstallLocation.at(config_path)
    async with AsyncExitStack() as running:
        listener = running.enter_context(http.listen(place.server.listen))
        app: App | None = None

        async def asgi(scope: Scope, receive: Receive, send: Send) -> None:
            await (app.asgi if app else site)(scope, receive, send)

        async with AsyncExitStack() as setting_up:
            with data_folder.claim(place.server.data_dir):
                steps = Steps(place)
                pages = Pages(steps, gate := SetupAuth(steps))
                site = _site(pages)
                await setting_up.enter_async_context(http.serving(asgi, listener.dup()))
                _invite(place, f"{place.server.public_url or http.url_of(listener)}{gate.link}")
                await first_of(steps.done.wait(), stop.wait())
                await steps.converting.acquire()
            if not steps.done.is_set():
                raise LeftUnfinished
            app = await running.enter_async_context(open_app(config_path, clock, listener))
            pages.way_in.set_result(
                app.dashboard.signins.link(OPERATOR, loopback=pages.ends_on_plain_loopback)
            )
        yield app


def _site(pages: Pages) -> ASGIApp:
    others = [
        Route("/healthz", healthz),
        Route("/webhook", _ignore_delivery, methods=["POST"]),
        Route("/api/{rest:path}", _not_set_up, methods=["GET", "POST"]),
    ]
    return Starlette(routes=[*pages.routes(), *others], exception_handlers={404: unknown_address})


async def _ignore_delivery(_: Request) -> Response:
    """The first sweep reads everything anyway, and a refusal would stand in GitHub's list as a fault."""
    return Response(status_code=202)


async def _not_set_up(_: Request) -> JSONResponse:
    message = "this Hostler is not set up yet; open the link that `hostler serve` printed"
    return JSONResponse({"code": "not_set_up", "message": message}, 503)


def _invite(place: InstallLocation, link: str) -> None:
    say(f"There is no config at {place.config}. To set Hostler up there, open this link. It works once.")
    say("", f"    {link}", "")
