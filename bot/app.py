"""Builds the server's parts, starts them in order and stops them in reverse."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from socket import socket

import structlog
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from bot import data_folder, http
from bot.api.routes import api_routes
from bot.api.serving import refused
from bot.commands.run import press_button, run_commands
from bot.config.file import ConfigFile
from bot.dashboard.site import Dashboard
from bot.webhooks.backlog import Backlog
from bot.webhooks.endpoint import Webhook
from dispatch.dispatcher import Dispatcher
from dispatch.store.database import Database
from dispatch.store.failure import StoreFailed
from dispatch.store.inbox import HintInbox
from frontier.background import Background
from frontier.clock import Clock
from frontier.hints import Hint

log = structlog.get_logger()


@dataclass
class App:
    config: ConfigFile
    db: Database
    background: Background
    dispatcher: Dispatcher
    backlog: Backlog
    webhook: Webhook
    dashboard: Dashboard
    url: str
    """Where it listens."""
    asgi: ASGIApp = field(init=False)
    store_failed: asyncio.Event = field(default_factory=asyncio.Event)


def routes(app: App) -> list[BaseRoute]:
    return [
        Route("/webhook", app.webhook, methods=["POST"]),
        Route("/healthz", healthz),
        *api_routes(app),
        *app.dashboard.routes(),
    ]


@asynccontextmanager
async def open_app(
    config_path: Path, clock: Clock | None = None, listener: socket | None = None
) -> AsyncIterator[App]:
    """Hostler, running and listening. Raises a Refusal before any work starts if it cannot."""
    config = ConfigFile(config_path)
    config.log_warnings()
    folder = config.settings.server.data_dir
    background = Background(clock or Clock())
    async with AsyncExitStack() as stack:
        stack.enter_context(data_folder.claim(folder))
        listener = stack.enter_context(listener or http.listen(config.settings.server.listen))
        db = stack.enter_context(closing(Database(folder / data_folder.STORE)))
        inbox = stack.enter_context(closing(HintInbox(folder / data_folder.INBOX, background)))
        stack.push_async_callback(background.close)

        dispatcher = Dispatcher(config, db, background)
        dispatcher.on_comment = partial(run_commands, dispatcher)
        backlog = Backlog(inbox, background, partial(_handle, dispatcher))
        webhook = Webhook(lambda: dispatcher.settings().github, dispatcher.frontier.github.login, backlog)
        dashboard = Dashboard(dispatcher)
        app = App(config, db, background, dispatcher, backlog, webhook, dashboard, http.url_of(listener))
        site = Starlette(routes=routes(app), exception_handlers={404: dashboard.unknown_address})
        app.asgi = _front_door(app, site)
        db.on_failure = partial(_freeze, app)

        await dispatcher.start()
        stack.push_async_callback(dispatcher.stop)
        backlog.start()
        stack.push_async_callback(backlog.stop)
        await stack.enter_async_context(http.serving(app.asgi, listener))
        stack.push_async_callback(dashboard.close)
        (folder / data_folder.URL).write_text(app.url, encoding="utf-8")
        stack.enter_context(data_folder.offer_token(folder, dispatcher.controls.tokens.operator))
        yield app


def _freeze(app: App, failure: StoreFailed) -> None:
    """As good as a crash: the agents end, and their work stays in their checkouts for the next opening."""
    app.background.halt(failure)
    app.store_failed.set()
    log.error("the store has failed; Hostler goes on by itself once it works", reason=failure.message)


async def _handle(dispatcher: Dispatcher, hint: Hint) -> None:
    await (press_button(dispatcher, hint) if hint.kind == "button" else dispatcher.look(hint))


async def healthz(_: Request) -> PlainTextResponse:
    return PlainTextResponse("ok\n")


def _front_door(app: App, site: ASGIApp) -> ASGIApp:
    """Deliveries are most of the traffic, and need none of the site's middleware."""

    async def asgi(scope: Scope, receive: Receive, send: Send) -> None:
        is_delivery = scope.get("path") == "/webhook" and scope.get("method") == "POST"
        if app.db.failure:
            await refused(app, app.db.failure)(scope, receive, send)
        elif is_delivery:
            await app.webhook(scope, receive, send)
        else:
            app.dispatcher.reload_config()
            await site(scope, receive, send)

    return asgi
