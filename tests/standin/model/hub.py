"""Everything that GitHub holds: accounts, installations, repositories and tokens."""

import itertools
import secrets
from pathlib import Path

from tests.standin.limits import Limits, Meter
from tests.standin.model.accounts import Access, App, Installation, User
from tests.standin.model.repos import Repo
from tests.standin.refusal import Refused

PEOPLE = {"admin": "admin", "writer": "write", "triager": "triage", "stranger": None}


class Hub:
    """A subclass supplies `url` and `emit`."""

    def __init__(self, folder, clock):
        self.folder, self.clock = Path(folder).absolute(), clock
        self.limits = Limits()
        self.new_id = itertools.count(5_000_000_001).__next__
        self.nodes = {}
        self.users, self.roles, self.tokens, self.accesses = {}, {}, {}, {}
        self.repos, self.former_names, self.installations = {}, {}, {}
        for login, role in PEOPLE.items():
            self.add_user(login, role)
        self.app = App(self, 424_242, "hostler", "Hostler")
        self.actions = App(self, 15_368, "github-actions", "GitHub Actions")
        self.other_apps = {}
        for app in (self.app, self.actions):
            self.account(app.login, "Bot")

    def now(self):
        """GitHub keeps whole seconds, so things that happen together cannot be ordered by time."""
        return int(self.clock.now())

    def register(self, node):
        self.nodes[node.id] = node
        return node

    def find(self, kind, id_):
        node = self.nodes.get(id_)
        return node if isinstance(node, kind) else None

    def account(self, login, kind):
        if login.lower() not in self.users:
            self.users[login.lower()] = self.register(User(self, self.new_id(), login, kind))
        return self.users[login.lower()]

    def user(self, login):
        if login.lower() not in self.users:
            raise Refused(404, f"{login} is not a user")
        return self.users[login.lower()]

    def add_user(self, login, role="write"):
        """A person with this role in every repository, and a token in `tokens`."""
        self.account(login, "User")
        if role:
            self.roles[login] = role
        self.tokens[login] = self.grant("ghp_", Access("person", login)).token
        return login

    def add_bot(self, name):
        """Another App's bot. It can write everywhere, and is nobody's collaborator."""
        return self.account(f"{name.removesuffix('[bot]')}[bot]", "Bot").login

    def add_app(self, slug):
        """Another App that reports checks."""
        if slug not in self.other_apps:
            self.add_bot(slug)
            self.other_apps[slug] = App(self, self.new_id(), slug, slug.title())
        return self.other_apps[slug]

    def grant(self, prefix, access):
        access.token = prefix + secrets.token_hex(18)
        self.accesses[access.token] = access
        return access

    def revoke_tokens(self):
        for access in self.accesses.values():
            if access.kind == "installation":
                access.expires_at = 0

    def add_repo(self, name, files=None, *, private=False, default_branch="main", installed=True):
        owner, short = name.split("/")
        if name.lower() in self.repos:
            raise Refused(422, f"{name} already exists")
        files = {"README.md": f"# {short}\n"} if files is None else files
        repo = Repo(self, self.account(owner, "Organization"), short, files, private, default_branch)
        self.repos[name.lower()] = self.register(repo)
        if installed:
            self.install(repo.owner, [repo])
        return repo

    def repo(self, name):
        """A repository by its present or a former name."""
        return self.repos.get(name.lower()) or self.former_names[name.lower()]

    def repo_or_none(self, name):
        return self.repos.get(name.lower()) or self.former_names.get(name.lower())

    def install(self, account, repos):
        installation = self.installations.get(account.login.lower())
        if installation:
            installation.repos |= {repo.id: repo for repo in repos}
            self.tell_selection(installation, "added", repos)
            return installation
        installation = Installation(self.new_id(), account, self.now(), Meter(self), {r.id: r for r in repos})
        self.installations[account.login.lower()] = self.register(installation)
        self.tell_installation(installation, "created", repositories=[repo.mention() for repo in repos])
        return installation

    def tell_installation(self, installation, action, **details):
        self.emit(installation, "installation", action, "admin", installation=installation, **details)

    def tell_selection(self, installation, action, repos):
        details = {"repositories_added": [], "repositories_removed": []}
        details[f"repositories_{action}"] = [repo.mention() for repo in repos]
        details |= {"installation": installation, "repository_selection": "selected", "requester": None}
        self.emit(installation, "installation_repositories", action, "admin", **details)

    async def suspend(self, owner):
        installation = self.installations[owner.lower()]
        installation.suspended_at = self.now()
        self.tell_installation(installation, "suspend")

    async def unsuspend(self, owner):
        installation = self.installations[owner.lower()]
        installation.suspended_at = None
        self.tell_installation(installation, "unsuspend")

    async def uninstall(self, owner):
        installation = self.installations.pop(owner.lower())
        del self.nodes[installation.id]
        for access in self.accesses.values():
            if access.installation is installation:
                access.expires_at = 0
        self.tell_installation(installation, "deleted")

    def exhaust(self, owner, resource="core", leave=0):
        """Spend an installation's hourly quota, but for `leave`."""
        installation = self.installations[owner.lower()]
        quota = installation.meter.quota(resource, len(installation.repos))
        quota.used = quota.limit - leave
