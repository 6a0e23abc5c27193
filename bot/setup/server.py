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
from bot.dashboard.signin_routes import SetupHandover
from bot.dashboard.signins import LINK_LIFE
from bot.dashboard.site import Dashboard
from bot.setup.auth import SetupAuth
from bot.setup.location import VARIABLES, InstallLocation
from bot.setup.pages import SetupPages, unknown_address, wrong_method
from bot.setup.steps import Steps
from dispatch.controls.tokens import OPERATOR
from frontier.background import first_of
from frontier.clock import Clock


class LeftUnfinished(Exception):
    """Hostler was stopped before set-up ended."""


@asynccontextmanager
async def open_after_setup(config_path: Path, clock: Clock, stop: asyncio.Event) -> AsyncIterator[App]:
    """Serves the set-up pages until they are finished, and then does what `open_app` does."""
    location = InstallLocation.at(config_path)
    async with AsyncExitStack() as running:
        listener = running.enter_context(http.listen(location.server.listen, VARIABLES["listen"]))
        app: App | None = None

        async def asgi(scope: Scope, receive: Receive, send: Send) -> None:
            await (app.asgi if app else site)(scope, receive, send)

        async with AsyncExitStack() as setting_up:
            with data_folder.claim(location.server.data_dir):
                steps = Steps(location)
                pages = SetupPages(steps, auth := SetupAuth(steps))
                site = _site(pages)
                await setting_up.enter_async_context(http.serving(asgi, listener.dup()))
                _invite(location, f"{location.server.public_url or http.url_of(listener)}{auth.link}")
                await first_of(steps.done.wait(), stop.wait())
                await steps.converting.acquire()
            if not steps.done.is_set():
                raise LeftUnfinished
            app = await running.enter_async_context(open_app(config_path, clock, listener))
            _hand_over(app.dashboard, pages, auth, clock)
        yield app


def _hand_over(dashboard: Dashboard, pages: SetupPages, auth: SetupAuth, clock: Clock) -> None:
    """Lets set-up's browser into the Dashboard, also when a second click has cancelled its first request."""

    def new_url() -> str:
        path = dashboard.signins.link(OPERATOR, loopback=pages.choice.ends_on_plain_loopback)
        return f"{pages.choice.dashboard_url}{path}"

    pages.new_sign_in_url.set_result(new_url)
    dashboard.sign_in.handover = SetupHandover(auth.admits, new_url, clock.now() + LINK_LIFE)


def _site(pages: SetupPages) -> ASGIApp:
    others = [
        Route("/healthz", healthz),
        Route("/webhook", _ignore_delivery, methods=["POST"]),
        Route("/api/{rest:path}", _not_set_up, methods=["GET", "POST"]),
    ]
    errors = {404: unknown_address, 405: wrong_method}
    return Starlette(routes=[*pages.routes(), *others], exception_handlers=errors)


async def _ignore_delivery(_: Request) -> Response:
    """The first sweep reads everything anyway, and a refusal would stand in GitHub's list as a fault."""
    return Response(status_code=202)


async def _not_set_up(_: Request) -> JSONResponse:
    message = "this Hostler is not set up yet; open the link that `hostler serve` printed"
    return JSONResponse({"code": "not_set_up", "message": message}, 503)


def _invite(location: InstallLocation, link: str) -> None:
    say(f"There is no config at {location.config}. To set Hostler up there, open this link. It works once.")
    say("", f"    {link}", "")
