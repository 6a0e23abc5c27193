"""The GitHub App: its identity, its installations, and a client for each of them."""

from collections import Counter
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple, cast

from githubkit import GitHubCore
from githubkit.auth.app import AppAuth
from githubkit.cache import MemCacheStrategy

from frontier.clock import Clock
from frontier.github.app_key import rsa_key_in
from frontier.github.budget import HOUR, MINUTE
from frontier.github.errors import Forbidden, NotFound, Unauthorized
from frontier.github.installation import InstallationClient, InstallationToken
from frontier.github.transport import Reply, Transport, reply_of, retried
from frontier.github.typed_api import TypedApi
from frontier.settings import GitHubSettings


class AppInfo(NamedTuple):
    id: int
    slug: str
    login: str
    html_url: str
    permissions: Mapping[str, str]
    events: tuple[str, ...]

    @property
    def author(self) -> tuple[str, str]:
        """The App's name and email address for commits."""
        return self.login, f"{self.login}@users.noreply.github.com"


class Installation(NamedTuple):
    id: int
    owner: str
    suspended: bool
    permissions: Mapping[str, str]
    events: tuple[str, ...]


class GitHub:
    def __init__(self, settings: Callable[[], GitHubSettings], clock: Clock) -> None:
        self.clients: dict[str, InstallationClient] = {}
        """By owner."""
        self._settings = settings
        self._clock = clock
        self._transport = Transport(lambda: settings().api_url)
        self.api = TypedApi(self.as_app)
        """The typed calls that are made as the App itself."""
        self._app: AppInfo | None = None
        self._installed: dict[str, int] = {}
        self._granted: dict[str, Mapping[str, object]] = {}
        """By owner: the permissions of the latest token."""

    async def open(self) -> None:
        await self._transport.http.__aenter__()

    async def close(self) -> None:
        await self._transport.http.aclose()

    @property
    def requests(self) -> Counter[int]:
        """Requests so far by the answer's status, with 0 for no answer."""
        return self._transport.requests

    def of(self, project_or_owner: str) -> InstallationClient:
        """Get the client of the installation on a repository's owner."""
        owner = project_or_owner.partition("/")[0].lower()
        if owner not in self.clients:
            self.clients[owner] = InstallationClient(self._transport, self._clock, partial(self._mint, owner))
        return self.clients[owner]

    async def app(self) -> AppInfo:
        if not self._app or self._app.id != self._settings().app_id:
            app = (await self.api.rest.apps.async_get_authenticated()).json()
            assert app is not None
            slug, events = app["slug"], tuple(app["events"])
            permissions = cast(Mapping[str, str], app["permissions"])
            self._app = AppInfo(app["id"], slug, f"{slug}[bot]", app["html_url"], permissions, events)
        return self._app

    async def may_write(self, project: str, permission: str) -> bool:
        """Whether the installation on a repository's owner has a permission, such as `workflows`."""
        await self.of(project).token()
        return self._granted.get(project.partition("/")[0].lower(), {}).get(permission) == "write"

    def login(self) -> str | None:
        """The App's login. None until `app()` has read it."""
        return self._app.login if self._app else None

    async def installations(self) -> list[Installation]:
        found = []
        page: str | None = "/app/installations?per_page=100"
        while page:
            reply = await self.as_app("GET", page)
            found += [
                Installation(
                    each["id"],
                    login.lower(),
                    bool(each.get("suspended_at")),
                    each["permissions"],
                    tuple(each["events"]),
                )
                for each in reply.data
                # An enterprise's own installation has no login, and no repositories.
                if (login := (each["account"] or {}).get("login"))
            ]
            page = reply.next_url
        self._installed = {each.owner: each.id for each in found}
        return found

    async def as_app(self, method: str, path: str, **parts: Any) -> Reply:
        """Send a request with the App's JWT, and not an installation's token."""

        async def attempt() -> Reply:
            return reply_of(await self._transport.send(method, path, self._jwt(), **parts))

        return await retried(attempt, self._clock)

    async def _mint(self, owner: str) -> InstallationToken:
        if owner not in self._installed:
            await self.installations()
        absent = Forbidden(None, f"the App is not installed on {owner}; install it there")
        if owner not in self._installed:
            raise absent
        try:
            apps = self.api.rest.apps
            made = (await apps.async_create_installation_access_token(self._installed[owner])).json()
        except NotFound:
            # A caller would take NotFound to mean that its Issue does not exist.
            self._installed.pop(owner, None)
            raise absent from None
        self._granted[owner] = dict(made.get("permissions", {}))
        now = self._clock.now()
        life = min(datetime.fromisoformat(made["expires_at"]).timestamp() - now, HOUR)
        # Early enough that a token just handed to git outlasts a slow push.
        return InstallationToken(made["token"], now, now + max(life - 5 * MINUTE, MINUTE))

    def _jwt(self) -> str:
        """Make the App's JWT. The key is read each time, so that a rotated one takes effect."""
        settings = self._settings()
        if (key := rsa_key_in(settings.private_key() or "")) is None:
            source = settings.private_key_file or f"${settings.private_key_env}"
            raise Unauthorized(None, f"{source} holds no RSA private key; put the App's .pem file there")
        # Given the PEM, githubkit would validate the key again, which blocks the loop for over 50 ms.
        # Its default cache is process-wide, and would go on giving out the JWT of an earlier key.
        return AppAuth(
            GitHubCore(cache_strategy=MemCacheStrategy()), settings.app_id, cast(str, key)
        ).get_jwt()
