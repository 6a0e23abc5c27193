"""A repository: who may do what, its labels and its Issues."""

from collections import ChainMap
from dataclasses import dataclass, field

from tests.standin.model.accounts import Node
from tests.standin.model.actions import Actions
from tests.standin.model.attachments import Attachments
from tests.standin.model.branches import Branches
from tests.standin.model.checks import Checks
from tests.standin.model.issues import Issue
from tests.standin.model.pulls import PullRequest, Pulls
from tests.standin.model.stacks import Stacks
from tests.standin.refusal import Refused, check_length, found, invalid

ROLES = ("none", "read", "triage", "write", "maintain", "admin")


@dataclass(eq=False)
class Label(Node):
    repo: object = field(repr=False)
    id: int
    name: str
    color: str
    description: str | None
    prefix = "LA"


class Repo(Node, Branches, Checks, Actions, Pulls, Stacks, Attachments):
    prefix = "R"

    def __init__(self, github, owner, name, files, private, default_branch):
        self.github, self.owner, self.name, self.id = github, owner, name, github.new_id()
        self.private, self.default_branch = private, default_branch
        self.archived = self.deleted = False
        self.has_issues = True
        self.created_at = self.pushed_at = github.now()
        self.roles = ChainMap({}, github.roles)
        self.label_by_name, self.numbered, self.comments = {}, {}, {}
        self.events = []
        self.teams = {}
        """The members of each team that may be asked for a review, by its slug."""
        self.last_number = 0
        Branches.__init__(self, files)
        Checks.__init__(self)
        Actions.__init__(self)
        Pulls.__init__(self)
        Stacks.__init__(self)
        Attachments.__init__(self)

    def __repr__(self):
        return f"<Repo {self.full_name}>"

    @property
    def full_name(self):
        return f"{self.owner.login}/{self.name}"

    @property
    def url(self):
        return f"{self.github.url}/{self.full_name}"

    @property
    def api_url(self):
        return f"{self.github.url}/repos/{self.full_name}"

    @property
    def installation(self):
        installation = self.github.installations.get(self.owner.login.lower())
        return installation if installation and self.id in installation.repos else None

    @property
    def labels(self):
        return {label.name for label in self.label_by_name.values()}

    @property
    def issues(self):
        return [issue for issue in self.listed() if not issue.is_pull]

    def listed(self):
        return [issue for issue in self.numbered.values() if not issue.gone]

    def issue(self, number):
        return found(self.numbered.get(number))

    def mention(self):
        names = {"name": self.name, "full_name": self.full_name}
        return {"id": self.id, "node_id": self.node_id, "private": self.private} | names

    def emit(self, event, action, by, **details):
        if installation := self.installation:
            self.github.emit(installation, event, action, by, repository=self, **details)

    def team(self, slug):
        """As GitHub shows it."""
        number, url = (
            list(self.teams).index(slug) + 1,
            f"{self.github.url}/orgs/{self.owner.login}/teams/{slug}",
        )
        names = {
            "id": number,
            "node_id": f"T_{number}",
            "name": slug.title(),
            "slug": slug,
            "description": None,
        }
        links = dict.fromkeys(("url", "html_url", "repositories_url"), url) | {
            "members_url": f"{url}{{/member}}"
        }
        return (
            names
            | links
            | {"permission": "push", "privacy": "closed", "parent": None, "type": "organization"}
        )

    def role(self, login):
        """What GitHub reports. A bot is nobody's collaborator, whatever it can do."""
        return self.roles.get(login) or ("none" if self.private or login.endswith("[bot]") else "read")

    def can(self, login, role):
        held = "write" if self.github.user(login).type == "Bot" else self.role(login)
        return ROLES.index(held) >= ROLES.index(role)

    def require(self, login, role):
        """Refuse a change unless this account may make it."""
        if self.deleted or not self.can(login, "read"):
            raise Refused(404, "Not Found")
        if self.archived:
            raise Refused(403, "Repository was archived so is read-only.")
        if not self.can(login, role):
            raise Refused(403, f"Must have {role} access to {self.full_name}.")

    def association(self, login):
        # A triager is a COLLABORATOR and a private member a CONTRIBUTOR, so this says nothing of access.
        if login == self.owner.login:
            return "OWNER"
        return {None: "NONE", "admin": "CONTRIBUTOR"}.get(self.roles.get(login), "COLLABORATOR")

    def label(self, name):
        """The label of this name in any letter case, made if it is new."""
        return self.label_by_name.get(name.lower()) or self.create_label(name)

    def create_label(self, name, color="ededed", description=None):
        check_length("Label", "name", name, 50)
        check_length("Label", "description", description, 100)
        if not name.strip() or len(color) != 6 or color.strip("0123456789abcdefABCDEF"):
            raise invalid("Label", "color" if name.strip() else "name", "is invalid", "invalid")
        if name.lower() in self.label_by_name:
            raise invalid("Label", "name", "already exists", "already_exists")
        label = self.label_by_name[name.lower()] = Label(self, self.github.new_id(), name, color, description)
        return self.github.register(label)

    async def delete_label(self, name, by="writer"):
        self.require(by, "write")
        label = found(self.label_by_name.get(name.lower()))
        for issue in self.listed():
            if label in issue.label_list:
                await issue.unlabel(name, by=by)
        del self.label_by_name[name.lower()]

    def enter(self, issue):
        self.last_number += 1
        issue.number = self.last_number
        self.numbered[issue.number] = self.github.register(issue)
        return issue

    async def open_issue(self, title, body="", labels=(), assignees=(), by="writer", form=False):
        self.require(by, "read")
        if not self.has_issues:
            raise Refused(410, "Issues has been disabled in this repository.")
        Issue.check_text(title, body)
        # Labels and assignees from someone who may not set them are dropped without a word.
        trusted = self.can(by, "triage")
        assignees = [self.assignable(login) for login in assignees if trusted]
        issue = Issue(self, title, body, by, self.github.now())
        labels = issue.label_list = list(
            dict.fromkeys(self.label(name) for name in labels if trusted or form)
        )
        self.enter(issue).tell("opened", by)
        for label in labels:
            issue.labelled("labeled", label, by)
        for login in assignees:
            await issue.assign(login, by=by)
        issue.refer(body, by)
        return issue

    def assignable(self, login):
        user = self.github.users.get(login.lower())
        if user is None or user.login not in self.roles:
            raise invalid("Issue", "assignees", f"{login} cannot be assigned", "invalid")
        return user.login

    def seed(self, count, *, labels=lambda number: (), body=lambda number: "", by="writer", at=None):
        """Open many Issues at once, with their history and no webhooks."""
        at = self.github.now() if at is None else int(at)
        issues = []
        for number in range(self.last_number + 1, self.last_number + 1 + count):
            issue = self.enter(Issue(self, f"Task {number}", body(number), by, at))
            for name in labels(number):
                issue.label_list = [*issue.label_list, self.label(name)]
                issue.record("labeled", by, at=at, label=issue.label_list[-1])
            issues.append(issue)
        return issues

    def pull(self, number):
        pull = self.issue(number)
        return found(pull if isinstance(pull, PullRequest) else None)

    async def rename(self, name):
        old, self.name = self.name, name.split("/")[-1]
        former = f"{self.owner.login}/{old}".lower()
        self.github.former_names[former] = self.github.repos.pop(former)
        self.github.repos[self.full_name.lower()] = self
        self.emit("repository", "renamed", "admin", changes={"repository": {"name": {"from": old}}})

    async def archive(self):
        self.archived = True
        self.emit("repository", "archived", "admin")

    async def unarchive(self):
        self.archived = False
        self.emit("repository", "unarchived", "admin")

    async def delete(self):
        self.emit("repository", "deleted", "admin")
        await self.uninstall()
        self.deleted = True
        del self.github.repos[self.full_name.lower()]

    async def install(self):
        self.github.install(self.owner, [self])

    async def uninstall(self):
        if installation := self.installation:
            del installation.repos[self.id]
            self.github.tell_selection(installation, "removed", [self])
