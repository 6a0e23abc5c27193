"""The set-up pages. `/` always shows the step that is due, so going back cannot repeat an earlier one."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Route

from bot.dashboard.forms import Form, read_form
from bot.dashboard.rendering import STATIC, html, templates
from bot.dashboard.signin_routes import CALLBACK
from bot.setup.answers import GITHUB, HARNESSES, AppChoice, Mistakes, read_model, read_plan
from bot.setup.auth import SetupAuth, origin_of, same
from bot.setup.documents import CREATED, manifest_for
from bot.setup.steps import Steps
from dispatch.refusal import Refusal
from dispatch.runner.harness import locate
from dispatch.runner.spec import AgentSpec
from dispatch.settings import FleetSettings
from frontier.github.errors import GitHubError
from frontier.github.signin import SignIn

TEMPLATES = templates("bot.setup")
STEP_OF = {"locked": 0, "plan": 1, "create": 1, "fetch": 1, "model": 2, "install": 3}
STATUSES = {"forbidden": 403, "github_unavailable": 503}
NOT_INSTALLED = "The App is not installed yet. If an owner must approve it, choose Install later."
Handler = Callable[[Request, Form], Awaitable[Response]]


class Pages:
    def __init__(self, steps: Steps, gate: SetupAuth) -> None:
        self._steps = steps
        self._draft = steps.draft
        self._gate = gate
        self._verifier = secrets.token_urlsafe(48)
        self.way_in: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        """The path that signs the operator in, once Hostler itself is serving."""

    @property
    def ends_on_plain_loopback(self) -> bool:
        return self._made().ends_on_plain_loopback

    def routes(self) -> list[BaseRoute]:
        handlers: dict[tuple[str, str], Handler] = {
            ("GET", "/"): self._home,
            ("POST", "/setup/app"): self._plan,
            ("GET", CREATED): self._created,
            ("POST", "/setup/keys"): self._fetch,
            ("POST", "/setup/model"): self._model,
            ("POST", "/setup/finish"): self._identify,
            ("GET", CALLBACK): self._identified,
        }
        guarded = [
            Route(path, partial(self._guarded, handler), methods=[method])
            for (method, path), handler in handlers.items()
        ]
        return [STATIC, Route("/setup", self._gate.enter), *guarded]

    async def _guarded(self, handler: Handler, request: Request) -> Response:
        if not self._gate.admits(request):
            return self._page("locked", 403)
        try:
            posted = request.method == "POST"
            public_url = self._steps.place.server.public_url
            form = await read_form(request, public_url) if posted else dict(request.query_params)
            return await handler(request, form)
        except Refusal as refusal:
            return self._page(self._due(), STATUSES.get(refusal.code, 400), problem=refusal.message)
        except OSError as error:
            problem = f"Hostler could not save this step ({error}). Mend that, and reload this page."
            return self._page(self._due(), 503, problem=problem)

    def _due(self) -> str:
        draft = self._draft
        if draft.app:
            return "install" if draft.model else "model"
        return "fetch" if draft.code else "create" if draft.plan else "plan"

    async def _home(self, request: Request, query: Form) -> Response:
        due = self._due()
        if "change" in query:
            return self._page({"create": "plan", "install": "model"}.get(due, due))
        if due != "install":
            return self._page(due)
        installed = await self._steps.is_installed()
        if "setup_action" not in query:
            return self._page(due, installed=installed)
        return await self._identify(request, query) if installed else self._page(due, problem=NOT_INSTALLED)

    async def _plan(self, request: Request, form: Form) -> Response:
        if self._due() in ("plan", "create"):
            try:
                self._steps.choose_plan(read_plan(form, origin_of(request)))
            except Mistakes as mistakes:
                return self._page("plan", 422, values=form, mistakes=mistakes.by_field)
        return _home()

    async def _created(self, _: Request, query: Form) -> Response:
        self._check_state(query)
        if not query.get("code"):
            raise Refusal("code_refused", "GitHub sent no code. Create the App again.")
        await self._steps.fetch_keys(query["code"])
        return _home()

    async def _fetch(self, _: Request, __: Form) -> Response:
        if self._draft.code:
            await self._steps.fetch_keys(self._draft.code)
        return _home()

    async def _model(self, _: Request, form: Form) -> Response:
        if self._draft.app:
            try:
                model = read_model(form)
                if reason := locate.missing(AgentSpec(credential="main", harness=model.harness)):
                    raise Mistakes({"harness": f"{reason} Then restart it."})
            except Mistakes as mistakes:
                return self._page("model", 422, values=form, mistakes=mistakes.by_field)
            self._steps.choose_model(model)
        return _home()

    async def _identify(self, _: Request, __: Form) -> Response:
        """GitHub does not say which person made an organisation's App, so they sign in."""
        app = self._draft.app
        if not (app and self._draft.model):
            return _home()
        if app.is_personal:
            return await self._finish(app.owner)
        signin = SignIn(self._steps.github_settings)
        return RedirectResponse(signin.address(self._callback(), self._draft.state, self._verifier), 303)

    async def _identified(self, _: Request, query: Form) -> Response:
        self._check_state(query)
        if self._due() != "install":
            return _home()
        if "code" not in query:  # they declined
            return await self._finish(None)
        signin = SignIn(self._steps.github_settings)
        try:
            login = await signin.login(await signin.token(self._callback(), query["code"], self._verifier))
        except GitHubError as error:
            raise Refusal("unauthorized", f"{error}. Try again.") from None
        finally:
            await signin.close()
        return await self._finish(login)

    async def _finish(self, admin: str | None) -> Response:
        self._steps.finish(admin)
        link = f"{self._made().dashboard_url}{await asyncio.shield(self.way_in)}"
        return RedirectResponse(link, 303, {"connection": "close"})

    def _made(self) -> AppChoice:
        assert self._draft.plan, "an App is only ever made from a Plan"
        return self._draft.plan

    def _callback(self) -> str:
        return f"{self._made().origin}{CALLBACK}"

    def _check_state(self, query: Form) -> None:
        if not same(query.get("state", ""), self._draft.state):
            raise Refusal("forbidden", "That answer does not belong to this set-up, so it was ignored.")

    def _page(self, name: str, status: int = 200, **given: object) -> Response:
        facts = {"step": STEP_OF[name], "problem": "", "mistakes": {}, "installed": False}
        template, draft = TEMPLATES.get_template(f"{name}.html"), self._draft
        if name == "locked":
            return html(template.render(facts), status)
        facts |= dict(draft) | {"harnesses": HARNESSES, "config": self._steps.place.config}
        facts |= {"values": self._values(), "manifest": draft.plan and manifest_for(draft.plan)}
        targets = (draft.plan.github_url, draft.plan.dashboard_url) if draft.plan else ()
        return html(template.render(facts | given), status, *targets)

    def _values(self) -> Mapping[str, object]:
        draft = self._draft
        values = {"name": draft.name, "public_url": self._steps.place.server.public_url, "harness": "claude"}
        if plan := draft.plan:
            values |= dict(plan) | {"github_url": None if plan.github_url == GITHUB else plan.github_url}
        if model := draft.model:
            values |= dict(model)
        budget = model.budget if model else FleetSettings().daily_budget_usd
        return values | {"budget": f"{budget:.2f}".removesuffix(".00")}


async def unknown_address(_: Request, __: Exception) -> Response:
    return html(TEMPLATES.get_template("unknown.html").render(), 404)


def _home() -> Response:
    return RedirectResponse("/", 303)
