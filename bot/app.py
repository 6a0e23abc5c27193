"""Puts the parts together, starts them in order and stops them in reverse."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from bot import data_folder, http
from bot.api.routes import api_routes
from bot.commands.run import press_button, run_commands
from bot.config.file import ConfigFile
from bot.webhooks.backlog import Backlog
from bot.webhooks.endpoint import Webhook
from dispatch.dispatcher import Dispatcher
from dispatch.store.database import Database
from dispatch.store.inbox import Inbox
from frontier.background import Background
from frontier.clock import Clock
from frontier.hints import Hint


@dataclass
class App:
    config: ConfigFile
    db: Database
    background: Background
    dispatcher: Dispatcher
    backlog: Backlog
    webhook: Webhook
    url: str
    """Where it listens."""
    asgi: ASGIApp = field(init=False)


def routes(app: App) -> list[BaseRoute]:
    return [
        Route("/webhook", app.webhook, methods=["POST"]),
        Route("/healthz", _healthz),
        *api_routes(app),
    ]


@asynccontextmanager
async def open_app(config_path: Path, clock: Clock | None = None) -> AsyncIterator[App]:
    """Hostler, running and listening. Raises a Refusal before any work starts if it cannot."""
    config = ConfigFile(config_path)
    config.log_warnings()
    folder = config.settings.server.data_dir
    background = Background(clock or Clock())
    async with AsyncExitStack() as stack:
        stack.enter_context(data_folder.claim(folder))
        listener = stack.enter_context(http.listen(config.settings.server.listen))
        db = stack.enter_context(closing(Database(folder / data_folder.STORE)))
        inbox = stack.enter_context(closing(Inbox(folder / data_folder.INBOX, background)))
        stack.push_async_callback(background.close)

        dispatcher = Dispatcher(config, db, background)
        dispatcher.on_comment = partial(run_commands, dispatcher)
        backlog = Backlog(inbox, background, partial(_handle, dispatcher))
        webhook = Webhook(lambda: config.settings.github, dispatcher.frontier.github.login, backlog)
        app = App(config, db, background, dispatcher, backlog, webhook, http.url_of(listener))
        app.asgi = _webhooks_first(webhook, Starlette(routes=routes(app)))

        await dispatcher.start()
        stack.push_async_callback(dispatcher.stop)
        backlog.start()
        stack.push_async_callback(backlog.stop)
        await stack.enter_async_context(http.serving(app.asgi, listener))
        (folder / data_folder.URL).write_text(app.url, encoding="utf-8")
        stack.enter_context(data_folder.offer_token(folder, dispatcher.controls.tokens.operator))
        yield app


async def _handle(dispatcher: Dispatcher, hint: Hint) -> None:
    await (press_button(dispatcher, hint) if hint.kind == "button" else dispatcher.look(hint))


async def _healthz(_: Request) -> PlainTextResponse:
    return PlainTextResponse("ok\n")


def _webhooks_first(webhook: Webhook, site: ASGIApp) -> ASGIApp:
    """Deliveries are most of the traffic, and need none of the site's middleware."""

    async def asgi(scope: Scope, receive: Receive, send: Send) -> None:
        is_delivery = scope.get("path") == "/webhook" and scope.get("method") == "POST"
        await (webhook if is_delivery else site)(scope, receive, send)

    return asgi
