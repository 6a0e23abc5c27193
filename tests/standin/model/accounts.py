"""People, the App, its installations, and what a token lets its bearer do."""

import functools
import secrets
from dataclasses import dataclass, field

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.standin.limits import Meter
from tests.standin.refusal import Refused

PERMISSIONS = {
    **dict.fromkeys(["contents", "issues", "pull_requests", "checks"], "write"),
    **dict.fromkeys(["metadata", "statuses", "actions"], "read"),
}
# Each event that can be subscribed to, and the permission that it needs.
EVENTS = {
    **dict.fromkeys(["issues", "issue_comment", "issue_dependencies", "sub_issues"], "issues"),
    **dict.fromkeys(["pull_request", "pull_request_review"], "pull_requests"),
    **dict.fromkeys(["check_run", "check_suite"], "checks"),
    "status": "statuses",
    "push": "contents",
    "repository": "metadata",
}


def covers(permissions, name, level):
    return permissions.get(name) in (level, "write")


@functools.cache
def app_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class Node:
    """Anything with a GraphQL id."""

    __slots__ = ()
    prefix = "N"

    @property
    def node_id(self):
        return f"{self.prefix}_kw{self.id:x}"


@dataclass(eq=False)
class User(Node):
    github: object = field(repr=False)
    id: int
    login: str
    type: str = "User"
    prefix = "U"

    @property
    def email(self):
        return f"{self.id}+{self.login}@users.noreply.github.com"

    @functools.cached_property
    def meter(self):
        return Meter(self.github)


@dataclass(eq=False)
class App(Node):
    github: object = field(repr=False)
    id: int
    slug: str
    name: str
    owner: str = "admin"
    permissions: dict = field(default_factory=PERMISSIONS.copy)
    events: list = field(default_factory=lambda: list(EVENTS))
    hook_url: str | None = None
    setup_url: str | None = None
    callback_urls: list = field(default_factory=list)
    webhook_secret: str | None = field(default_factory=lambda: secrets.token_hex(20), repr=False)
    client_id: str = field(default_factory=lambda: f"Iv23li{secrets.token_hex(7)}")
    client_secret: str = field(default_factory=lambda: secrets.token_hex(20), repr=False)
    prefix = "A"

    @property
    def login(self):
        return f"{self.slug}[bot]"

    @property
    def pem(self):
        form = serialization.PrivateFormat.TraditionalOpenSSL
        return (
            app_key().private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()
        )


@dataclass(eq=False)
class Installation(Node):
    id: int
    account: User
    created_at: int
    meter: Meter
    repos: dict = field(default_factory=dict, repr=False)
    suspended_at: int | None = None
    granted: dict | None = None
    """What the owner has approved, when that lags behind what the App asks for."""

    @property
    def permissions(self):
        return self.account.github.app.permissions if self.granted is None else self.granted


@dataclass(eq=False)
class Access:
    """A token's bearer. `kind` is anonymous, person, signed_in (through the App), jwt or installation."""

    kind: str
    login: str | None = None
    token: str = ""
    expires_at: float = float("inf")
    installation: Installation | None = None
    repo_ids: set | None = None
    permissions: dict | None = None

    @property
    def is_app(self):
        return self.kind in ("jwt", "installation", "signed_in")

    def reaches(self, repo):
        """Whether the repository was given to this token, as against being public."""
        if self.kind == "installation":
            return repo.id in self.installation.repos and (self.repo_ids is None or repo.id in self.repo_ids)
        if self.kind == "signed_in" and not repo.installation:
            return False
        return self.login in repo.roles

    def sees(self, repo):
        return not repo.deleted and (not repo.private or self.reaches(repo))

    def allows(self, repo, names, level):
        """`names` are alternatives, joined by "|"."""
        if level == "read" and not repo.private and names != "administration":
            return True
        if self.permissions is None:
            return self.kind == "person"
        return self.reaches(repo) and any(covers(self.permissions, name, level) for name in names.split("|"))

    def require(self, repo, names, level):
        if self.allows(repo, names, level):
            return
        if self.kind == "anonymous":
            raise Refused(401, "Requires authentication")
        accepted = "; ".join(f"{name}={level}" for name in names.split("|"))
        headers = {"x-accepted-github-permissions": accepted}
        raise Refused(403, "Resource not accessible by integration", headers=headers)
