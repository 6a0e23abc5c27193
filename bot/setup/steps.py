"""The effects of set-up's steps, on disk and on GitHub. Each step can be repeated."""

import asyncio
import secrets
from collections.abc import Mapping
from typing import Literal, NamedTuple

from bot.doctor.model_key import check_model_key
from bot.setup.answers import AppChoice, Mistakes, ModelChoice
from bot.setup.documents import config_text
from bot.setup.location import InstallLocation
from bot.setup.progress import (
    PROGRESS_FILE,
    RefusedForm,
    SetupProgress,
    SetupStep,
    new_app_name,
    write_private,
)
from dispatch.refusal import Refusal
from dispatch.runner.harness import locate
from dispatch.runner.spec import AgentSpec
from frontier.clock import Clock
from frontier.github import registration
from frontier.github.client import GitHub
from frontier.github.errors import GitHubError, NotFound, Rejected, Unauthorized
from frontier.github.signin import SignIn
from frontier.settings import GitHubSettings


class AppOnGitHub(NamedTuple):
    state: Literal["installed", "uninstalled", "gone", "unknown"]
    error: str = ""


class Steps:
    def __init__(self, location: InstallLocation) -> None:
        self.location = location
        self.progress = SetupProgress.load(location.server.data_dir)
        self.done = asyncio.Event()
        self.converting = asyncio.Lock()
        """Held while the only copy of the App's key is on its way."""
        self.save()

    def save(self) -> None:
        if not self.done.is_set():
            self.progress.save(self.location.server.data_dir)

    def refuse_form(self, step: SetupStep, form: Mapping[str, str], mistakes: Mistakes) -> None:
        """Keeps what was typed for the next showing of the form."""
        self.progress.refused = RefusedForm(step=step, values=dict(form), mistakes=mistakes.by_field)
        self.save()

    def choose_app(self, choice: AppChoice) -> None:
        self.progress.plan, self.progress.name, self.progress.refused = choice, choice.name, None
        self.save()

    def send_manifest(self) -> None:
        """Records that GitHub may now make the App. GitHub tells no outsider whether a private App exists."""
        progress = self.progress
        if progress.sent and progress.sent != progress.plan:
            progress.state = secrets.token_urlsafe()
        progress.sent = progress.plan
        self.save()

    async def fetch_keys(self, code: str) -> None:
        """Exchanges GitHub's code for the App's keys. The code is kept until GitHub honours or refuses it."""
        progress = self.progress
        async with self.converting:
            if progress.app or not (choice := progress.sent or progress.plan):
                return
            kept, progress.code = progress.code, progress.code or code
            self.save()
            try:
                progress.app, progress.code = await registration.convert(choice.api_url, code), None
                progress.plan, progress.refused = choice, None
            except (NotFound, Rejected):
                progress.code = None if kept == code else kept
                raise Refusal(
                    "code_refused", "GitHub refused the code: it works once, within an hour."
                ) from None
            except GitHubError as error:
                raise Refusal("github_unavailable", f"The App's keys were not fetched: {error}") from None
            finally:
                self.save()

    def start_again(self) -> None:
        """Forgets the App and its keys. The answers are kept as suggestions, and so is the model."""
        progress = self.progress
        progress.name, progress.state = new_app_name(), secrets.token_urlsafe()
        progress.plan = progress.plan and progress.plan.model_copy(update={"name": progress.name})
        progress.sent = progress.code = progress.app = progress.refused = None
        self.save()

    async def choose_model(self, model: ModelChoice, *, allow_unreachable: bool) -> None:
        """Raises Mistakes if the agent program is missing, or its provider refuses the key."""
        agent = AgentSpec(credential="main", harness=model.harness, base_url=model.base_url)
        if reason := locate.missing(agent):
            raise Mistakes({"harness": f"{reason} Then restart it."})
        check = await check_model_key(agent, model.key)
        if check.result == "refused":
            raise Mistakes({"key": f"{check.text}. Copy it again, or make a new one."})
        if check.result == "unreachable" and not allow_unreachable:
            raise Mistakes({"unchecked": f"The key was not checked: {check.text}."})
        self.progress.model, self.progress.refused = model, None
        self.save()

    async def find_app(self) -> AppOnGitHub:
        """Asks GitHub whether the App still exists, and whether it is installed."""
        settings = self._github_settings()
        github = GitHub(lambda: settings, Clock())
        await github.open()
        try:
            owners = {installation.owner for installation in await github.installations()}
        except (NotFound, Unauthorized) as error:
            return AppOnGitHub("gone", error.message)
        except GitHubError as error:
            return AppOnGitHub("unknown", error.message)
        finally:
            await github.close()
        return AppOnGitHub("installed" if owners & set(settings.owners) else "uninstalled")

    def sign_in_url(self, callback: str) -> str:
        return SignIn(self._github_settings).address(callback, self.progress.state, self.progress.verifier)

    async def signed_in_login(self, callback: str, code: str) -> str:
        signin = SignIn(self._github_settings)
        try:
            return await signin.login(await signin.token(callback, code, self.progress.verifier))
        except GitHubError as error:
            raise Refusal("unauthorized", f"{error}. Try again.") from None
        finally:
            await signin.close()

    def finish(self, admin: str | None) -> None:
        """Writes the config, unless someone has written one meanwhile."""
        self.save()
        if not self.location.config.exists():
            write_private(
                self.location.config, config_text(self.progress, self.location.server.listen, admin)
            )
        (self.location.server.data_dir / PROGRESS_FILE).unlink(missing_ok=True)
        self.done.set()

    def _github_settings(self) -> GitHubSettings:
        app, choice = self.progress.app, self.progress.plan
        assert app and choice, "GitHub is asked only once the App is made"  # noqa: PT018
        folder = self.location.server.data_dir
        return GitHubSettings(
            app_id=app.id,
            private_key_file=folder / "app.pem",
            client_id=app.client_id,
            client_secret_file=folder / "client-secret",
            owners=(app.owner,),
            api_url=choice.api_url,
        )
