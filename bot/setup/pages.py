"""The set-up pages.

Only `/` shows a page, and it works out the step from the saved progress and from GitHub. Every other address
answers with a redirect. So Back, a reload, a second tab and a restart all land on the step that is due.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Route

from bot.dashboard.forms import Form, read_form
from bot.dashboard.rendering import STATIC, html, templates
from bot.dashboard.signin_routes import CALLBACK, go_to
from bot.setup.answers import GITHUB, HARNESSES, AppChoice, Mistakes, read_app, read_model
from bot.setup.auth import SetupAuth, origin_of, same
from bot.setup.documents import CREATED, manifest_for, manifest_json
from bot.setup.progress import SetupStep
from bot.setup.steps import AppOnGitHub, Steps
from dispatch.refusal import Refusal
from dispatch.settings import FleetSettings

TEMPLATES = templates("bot.setup")
STEP_NUMBERS = dict.fromkeys(SetupStep, 1) | {SetupStep.MODEL: 2, SetupStep.INSTALL: 3}
FORM_BEHIND = {
    SetupStep.CREATE: SetupStep.APP,
    SetupStep.SENT: SetupStep.APP,
    SetupStep.INSTALL: SetupStep.MODEL,
}
"""The form that Change opens from each page."""
NOT_INSTALLED = "The App is not installed yet. If an owner must approve it, choose Install later."
Handler = Callable[[Request, Form], Awaitable[Response]]


class SetupPages:
    def __init__(self, steps: Steps, auth: SetupAuth) -> None:
        self._steps = steps
        self._progress = steps.progress
        self._auth = auth
        self._problem = ""
        """Why the last step failed. The next page shows it, once."""
        self.new_sign_in_url: asyncio.Future[Callable[[], str]] = asyncio.get_running_loop().create_future()
        """Makes a link that signs the operator in. It is set once Hostler itself is serving."""

    @property
    def choice(self) -> AppChoice:
        assert self._progress.plan, "only the first form comes before the choice of an App"
        return self._progress.plan

    def routes(self) -> list[BaseRoute]:
        handlers: dict[tuple[str, str], Handler] = {
            ("GET", "/"): self._show,
            ("POST", "/setup/app"): self._choose_app,
            ("POST", "/setup/create"): self._send_manifest,
            ("GET", CREATED): self._app_created,
            ("POST", "/setup/keys"): self._fetch_keys,
            ("POST", "/setup/again"): self._start_again,
            ("POST", "/setup/model"): self._choose_model,
            ("POST", "/setup/finish"): self._find_admin,
            ("GET", CALLBACK): self._admin_signed_in,
        }
        guarded = [
            Route(path, partial(self._guarded, handler), methods=[method])
            for (method, path), handler in handlers.items()
        ]
        return [STATIC, Route("/setup", self._auth.enter), *guarded]

    async def _guarded(self, handler: Handler, request: Request) -> Response:
        if not self._auth.admits(request):
            return html(TEMPLATES.get_template("locked.html").render(step=0, problem=""), 403)
        try:
            if self._steps.done.is_set():
                return await self._to_dashboard()
            if request.method == "POST":
                return await handler(
                    request, await read_form(request, self._steps.location.server.public_url)
                )
            return await handler(request, dict(request.query_params))
        except Refusal as refusal:
            self._problem = refusal.message
        except OSError as error:
            self._problem = f"Hostler could not save this step ({error}). Mend that, and try again."
        return go_to("/")

    async def _show(self, request: Request, query: Form) -> Response:
        found = await self._steps.find_app() if self._progress.app else AppOnGitHub("unknown")
        step = SetupStep.GONE if found.state == "gone" else self._progress.step
        if step == SetupStep.INSTALL and "setup_action" in query:  # GitHub's redirect after an installation
            if found.state == "installed":
                return await self._find_admin(request, query)
            self._problem = NOT_INSTALLED if found.state == "uninstalled" else ""
            return go_to("/")
        if query.get("change") == FORM_BEHIND.get(step, step):
            step = SetupStep(query["change"])
        return self._page(step, found)

    async def _choose_app(self, request: Request, form: Form) -> Response:
        if self._progress.app or self._progress.code:
            raise Refusal("app_exists", "The App is already made, so those answers were not used.")
        try:
            self._steps.choose_app(read_app(form, origin_of(request)))
        except Mistakes as mistakes:
            return self._back_to_form(SetupStep.APP, form, mistakes)
        return go_to("/")

    async def _send_manifest(self, _: Request, form: Form) -> Response:
        """Passes the browser's POST on to GitHub, unless it comes from a page that is out of date."""
        if self._progress.step not in (SetupStep.CREATE, SetupStep.SENT):
            return go_to("/")
        if form.get("manifest") != manifest_json(self.choice):
            raise Refusal("page_outdated", "The answers were changed in another tab. Check them here.")
        self._steps.send_manifest()
        return RedirectResponse(f"{self.choice.apps_url}/new?state={self._progress.state}", 307)

    async def _app_created(self, _: Request, query: Form) -> Response:
        self._check_state(query)
        if not query.get("code"):
            raise Refusal("code_refused", "GitHub sent no code.")
        await self._steps.fetch_keys(query["code"])
        return go_to("/")

    async def _fetch_keys(self, _: Request, __: Form) -> Response:
        if self._progress.code:
            await self._steps.fetch_keys(self._progress.code)
        return go_to("/")

    async def _start_again(self, _: Request, form: Form) -> Response:
        """The form names the App to forget, so that an old tab cannot discard the App that replaced it."""
        if not (self._progress.app and form.get("app") == self._progress.app.html_url):
            return go_to("/")
        self._steps.start_again()
        return go_to(f"/?change={SetupStep.APP}")

    async def _choose_model(self, _: Request, form: Form) -> Response:
        form["key"] = form.get("key", "").strip() or self._progress.model_key
        try:
            await self._steps.choose_model(read_model(form), allow_unreachable="unchecked" in form)
        except Mistakes as mistakes:
            return self._back_to_form(SetupStep.MODEL, form, mistakes)
        return go_to("/")

    async def _find_admin(self, _: Request, __: Form) -> Response:
        """GitHub does not say which person made an organisation's App, so that person signs in."""
        app = self._progress.app
        if not (app and self._progress.model) or (await self._steps.find_app()).state == "gone":
            return go_to("/")
        if app.is_personal:
            return await self._finish(app.owner)
        return go_to(self._steps.sign_in_url(self._callback))

    async def _admin_signed_in(self, _: Request, query: Form) -> Response:
        self._check_state(query)
        if self._progress.step != SetupStep.INSTALL:
            return go_to("/")
        if "code" not in query:  # they declined
            return await self._finish(None)
        return await self._finish(await self._steps.signed_in_login(self._callback, query["code"]))

    async def _finish(self, admin: str | None) -> Response:
        self._steps.finish(admin)
        return await self._to_dashboard()

    async def _to_dashboard(self) -> Response:
        new_url = await asyncio.shield(self.new_sign_in_url)
        return RedirectResponse(new_url(), 303, {"connection": "close"})

    @property
    def _callback(self) -> str:
        return f"{self.choice.origin}{CALLBACK}"

    def _check_state(self, query: Form) -> None:
        if not same(query.get("state", ""), self._progress.state):
            raise Refusal("forbidden", "That answer does not belong to this set-up, so it was ignored.")

    def _back_to_form(self, step: SetupStep, form: Form, mistakes: Mistakes) -> Response:
        self._steps.refuse_form(step, form, mistakes)
        return go_to("/" if self._progress.step == step else f"/?change={step}")

    def _page(self, step: SetupStep, found: AppOnGitHub) -> Response:
        progress, choice = self._progress, self._progress.plan
        refused = progress.refused if progress.refused and progress.refused.step == step else None
        problem, self._problem = self._problem, ""
        page = TEMPLATES.get_template(f"{step}.html").render(
            step=STEP_NUMBERS[step],
            problem=problem,
            values=refused.values if refused else self._suggestions(),
            mistakes=refused.mistakes if refused else {},
            has_key=bool(progress.model_key),
            choice=choice,
            manifest=choice and manifest_for(choice),
            manifest_json=choice and manifest_json(choice),
            app=progress.app,
            found=found,
            model=progress.model,
            harnesses=HARNESSES,
            config=self._steps.location.config,
        )
        return html(page, 200, *((choice.github_url, choice.dashboard_url) if choice else ()))

    def _suggestions(self) -> Mapping[str, object]:
        """What the forms' fields hold at first: the earlier answers, or else the defaults."""
        progress, public_url = self._progress, self._steps.location.server.public_url
        values = {"name": progress.name, "public_url": public_url, "harness": "claude"}
        if choice := progress.plan:
            values |= dict(choice) | {
                "github_url": None if choice.github_url == GITHUB else choice.github_url
            }
        if model := progress.model:
            values |= dict(model)
        budget = model.budget if model else FleetSettings().daily_budget_usd
        return values | {"budget": f"{budget:.2f}".removesuffix(".00")}


async def unknown_address(_: Request, __: Exception) -> Response:
    return html(TEMPLATES.get_template("unknown.html").render(), 404)


async def wrong_method(_: Request, __: Exception) -> Response:
    """A form's address, opened directly."""
    return go_to("/")
