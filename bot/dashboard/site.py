"""The Dashboard's routes: each page, its event stream, and what its forms post to."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, suppress
from functools import partial
from urllib.parse import urlsplit

import structlog
from markupsafe import Markup
from sse_starlette import EventSourceResponse
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from bot.api.serving import status_of
from bot.dashboard.actions import ACTIONS
from bot.dashboard.formats import render, sentence
from bot.dashboard.forms import read_form
from bot.dashboard.idempotency import AnswerCache
from bot.dashboard.live import Feed, LiveUpdates, splice
from bot.dashboard.pages import history, overview, projects, queue, run, sessions
from bot.dashboard.pages.page import FleetSnapshot, Page, PageRequest
from bot.dashboard.rendering import STATIC, headers, html
from bot.dashboard.signin_routes import CALLBACK, SignInRoutes, go_to, own_path
from bot.dashboard.signins import SignIns, Viewer
from bot.dashboard.submission import Done, Submission
from dispatch.dispatcher import Dispatcher
from dispatch.refusal import NeedsConsent, Refusal
from dispatch.views.visibility import NOTHING, Visibility
from frontier.github.errors import GitHubError, NotFound

log = structlog.get_logger()

PAGES = (
    Page("/", "Overview", overview.overview),
    Page("/queue", "Queue", queue.queue),
    Page("/projects", "Projects", projects.projects),
    Page("/projects/{owner}/{repo}", "Projects", projects.project),
    Page("/tasks/{owner}/{repo}/{number}", "Projects", run.run, lambda d: d.runs.transcripts.changes),
    Page("/history", "History", history.history),
    Page("/sessions", "Sessions", sessions.sessions, lambda d: d.sessions.changes),
    Page("/sessions/{session}", "Sessions", sessions.session, lambda d: d.sessions.changes),
)
STATUSES = {
    "signed_out": 401,
    "not_a_page": 405,
    "unknown_session": 404,
    "bad_draft": 422,
    "needs_issue": 422,
}
PING = 30  # seconds; less than a proxy's usual read timeout

Open = Callable[[Request], Awaitable[Response]]
Guarded = Callable[[Request, Viewer], Awaitable[Response]]


class Dashboard:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self.signins = SignIns(dispatcher)
        self.sign_in = SignInRoutes(dispatcher.settings, dispatcher.clock, self.signins)
        self._live = LiveUpdates(dispatcher)
        self._answers = AnswerCache[Done]()

    def routes(self) -> list[Route]:
        sign_in, anyone, signed_in = self.sign_in, self._for_anyone, self._for_the_signed_in
        return [
            STATIC,
            *(Route(page.path, partial(signed_in, partial(self._show, page))) for page in PAGES),
            *(Route(f"/live{page.path}", partial(signed_in, partial(self._stream, page))) for page in PAGES),
            Route("/do/{subject}/{verb}", partial(signed_in, self._act), methods=["POST"]),
            Route("/do/{subject}/{verb}", partial(signed_in, self._control_opened_directly)),
            Route("/install", partial(signed_in, self._go_to_installation)),
            Route("/signin/link", partial(anyone, sign_in.open_link)),
            Route("/signin/github", partial(anyone, sign_in.leave_for_github)),
            Route(CALLBACK, partial(anyone, sign_in.return_from_github)),
            Route("/signout", partial(anyone, sign_in.sign_out), methods=["POST"]),
            Route("/signout", self._offer_sign_out),
            Route("/setup{rest:path}", sign_in.after_setup, methods=["GET", "POST"]),
        ]

    async def close(self) -> None:
        """Ends the streams, which would otherwise keep the server waiting."""
        await self._live.close()
        await self.signins.github.close()

    async def unknown_address(self, request: Request, _: Exception) -> Response:
        viewer = None
        with suppress(Refusal):
            viewer = await self.sign_in.viewer(request)
        if viewer or _wants_json(request):
            return self._refused(request, Refusal("not_found", "there is no page at this address"), viewer)
        return html(render("unknown.html"), 404)

    async def _for_anyone(self, handle: Open, request: Request) -> Response:
        try:
            return await handle(request)
        except Refusal as refusal:
            return self._refused(request, refusal, None)

    async def _for_the_signed_in(self, handle: Guarded, request: Request) -> Response:
        viewer = None
        try:
            viewer = await self.sign_in.viewer(request)
            return await handle(request, viewer)
        except Refusal as refusal:
            return self._refused(request, refusal, viewer)

    async def _show(self, page: Page, request: Request, viewer: Viewer) -> Response:
        shown = await page.make(
            PageRequest(FleetSnapshot(self._dispatcher), viewer.visibility, _asked(request))
        )
        stream = f"/live{_address(request)}"
        frame = {"viewer": viewer, "section": page.section, "title": shown.title, "stream": stream}
        return html(render("page.html", content=Markup(shown.html), **frame))

    async def _stream(self, page: Page, request: Request, viewer: Viewer) -> Response:
        events = self._events(page, request, viewer.visibility)
        return EventSourceResponse(events, headers=headers(), ping=PING, send_timeout=PING)

    async def _events(
        self, page: Page, request: Request, visibility: Visibility
    ) -> AsyncIterator[dict[str, object]]:
        """Ends when the page is gone or the viewer's rights change. The browser then asks afresh."""
        asked = _asked(request)

        async def make(snapshot: FleetSnapshot) -> str:
            return (await page.make(PageRequest(snapshot, visibility, asked))).html

        feed = Feed(make, page.sources(self._dispatcher))
        sent: list[str] = []
        async with aclosing(self._live.follow((_address(request), visibility), feed)) as rounds:
            with suppress(Refusal):
                async for lines in rounds:
                    if (await self.sign_in.viewer(request)).visibility != visibility:
                        return
                    if lines != sent:
                        yield {"data": json.dumps(splice(sent, lines))}
                        sent = lines

    async def _act(self, request: Request, viewer: Viewer) -> Response:
        form = await read_form(request, self._dispatcher.settings().server.public_url)
        viewer = await self.sign_in.viewer(request)  # it may have been signed out while the form came
        subject, verb = request.path_params["subject"], request.path_params["verb"]
        if (action := ACTIONS.get(subject, {}).get(verb)) is None:
            raise Refusal("not_found", "there is no such control; reload the page")
        act = partial(action, Submission(self._dispatcher, viewer, form))
        key = request.headers.get("idempotency-key")
        answer = await (self._answers.once((viewer.actor, key), act) if key else act())
        log.info("control used", path=request.url.path, by=viewer.actor.name)
        if _wants_json(request):
            told = answer._asdict() | {"message": self._worded(answer.message)}
            return JSONResponse(told, headers=headers())
        back = urlsplit(request.headers.get("referer", ""))._replace(scheme="", netloc="").geturl()
        return go_to(answer.go or own_path(back))

    async def _control_opened_directly(self, _: Request, __: Viewer) -> Response:
        raise Refusal("not_a_page", "this is the address of a button, and opening it does nothing")

    async def _go_to_installation(self, _: Request, __: Viewer) -> Response:
        try:
            app = (await self._dispatcher.frontier.github.as_app("GET", "/app")).data
        except NotFound:
            message = (
                "the App has been deleted on GitHub. To start again, stop Hostler, "
                "move its config and its data folder away, and run `hostler serve`"
            )
            raise Refusal("app_deleted", message) from None
        except GitHubError as error:
            raise Refusal("github_unavailable", f"{error}; `hostler doctor` says what to do") from None
        return go_to(f"{app['html_url']}/installations/new")

    async def _offer_sign_out(self, request: Request) -> Response:
        try:
            viewer = await self.sign_in.viewer(request)
        except Refusal:
            return go_to("/")
        return _static_page(viewer, "Sign out", render("signout.html", name=viewer.actor.name))

    def _refused(self, request: Request, refusal: Refusal, viewer: Viewer | None) -> Response:
        status = STATUSES.get(refusal.code) or status_of(refusal)
        message = self._worded((viewer.visibility if viewer else NOTHING).text(refusal.why))
        if _wants_json(request):
            question = {"question": refusal.key} if isinstance(refusal, NeedsConsent) else {}
            return JSONResponse({"code": refusal.code, "message": message} | question, status, headers())
        if viewer:
            title = "Nothing here" if status == 404 else "That was not done"
            return _static_page(viewer, title, render("refused.html", title=title, message=message), status)
        is_page = request.method == "GET" and not request.url.path.startswith(("/signin/", "/live/", "/do/"))
        github = self.sign_in.github_address(request, _address(request) if is_page else "/")
        problem = "" if refusal.code == "signed_out" else message
        return html(render("signin.html", github=github, problem=problem), status)

    def _worded(self, message: str) -> str:
        return sentence(self._dispatcher.secrets.scrub(message))


def _static_page(viewer: Viewer, title: str, content: str, status: int = 200) -> Response:
    frame = {"viewer": viewer, "section": "", "title": title, "stream": None}
    return html(render("page.html", content=Markup(content), **frame), status)


def _asked(request: Request) -> dict[str, str]:
    return {name: value for name, value in request.query_params.items() if value} | request.path_params


def _address(request: Request) -> str:
    path, query = request.scope["raw_path"], request.scope["query_string"]
    return str((path + b"?" + query if query else path).decode("latin-1"))


def _wants_json(request: Request) -> bool:
    return request.headers.get("accept") == "application/json"
