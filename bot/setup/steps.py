"""The steps of set-up, each of which can be repeated."""

import asyncio

from bot.config.parse import parse
from bot.setup.answers import AppChoice, ModelChoice
from bot.setup.documents import config_text
from bot.setup.location import InstallLocation
from bot.setup.progress import DRAFT, SetupProgress, write_private
from dispatch.refusal import Refusal
from frontier.clock import Clock
from frontier.github import registration
from frontier.github.client import GitHub
from frontier.github.errors import GitHubError, NotFound, Rejected
from frontier.settings import GitHubSettings


class Steps:
    def __init__(self, place: InstallLocation) -> None:
        self.place = place
        self.draft = SetupProgress.load(place.server.data_dir)
        self.done = asyncio.Event()
        self.converting = asyncio.Lock()
        """Held while the only copy of the App's key is on its way."""
        self.save()

    def save(self) -> None:
        if not self.done.is_set():
            self.draft.save(self.place.server.data_dir)

    def choose_plan(self, plan: AppChoice) -> None:
        self.draft.plan, self.draft.name = plan, plan.name
        self.save()

    def choose_model(self, model: ModelChoice) -> None:
        self.draft.model = model
        self.save()

    async def fetch_keys(self, code: str) -> None:
        """The code is kept until GitHub has either honoured it or refused it."""
        draft = self.draft
        async with self.converting:
            if draft.app or not draft.plan:
                return
            kept, draft.code = draft.code, draft.code or code
            self.save()
            try:
                draft.app, draft.code = await registration.convert(draft.plan.api_url, code), None
            except (NotFound, Rejected):
                draft.code = None if kept == code else kept
                advice = f"If {draft.name} is listed at {draft.plan.apps_url}, delete it there first."
                message = (
                    f"GitHub refused the code: it works once, within an hour. Create the App again. {advice}"
                )
                raise Refusal("code_refused", message) from None
            except GitHubError as error:
                raise Refusal("github_unavailable", f"The App's keys were not fetched: {error}") from None
            finally:
                self.save()

    def github_settings(self) -> GitHubSettings:
        return parse(self._config(None).encode(), self.place.config).settings.github

    async def is_installed(self) -> bool:
        settings = self.github_settings()
        github = GitHub(lambda: settings, Clock())
        await github.open()
        try:
            return any(each.owner in settings.owners for each in await github.installations())
        except GitHubError as error:
            raise Refusal("github_unavailable", f"The installation was not confirmed: {error}") from None
        finally:
            await github.close()

    def finish(self, admin: str | None) -> None:
        """A config that someone has written meanwhile is left as it is."""
        self.save()
        if not self.place.config.exists():
            write_private(self.place.config, self._config(admin))
        (self.place.server.data_dir / DRAFT).unlink(missing_ok=True)
        self.done.set()

    def _config(self, admin: str | None) -> str:
        return config_text(self.draft, self.place.server.listen, admin)
