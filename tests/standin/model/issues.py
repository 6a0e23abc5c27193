"""An Issue, and what people can do to it."""

import copy
from dataclasses import dataclass

from tests.standin.model import mentions
from tests.standin.model.comments import BODY_LIMIT, Comment, Event, Text
from tests.standin.model.links import Links, without
from tests.standin.refusal import Refused, check_length, invalid

# Most Issues have none of most things, so they share one empty list. Lists are replaced, never changed.
NOTHING = []


@dataclass
class AsIssue:
    """A pull request as the Issue endpoints show it."""

    issue: object


class Issue(Text, Links):
    __slots__ = (
        *("repo", "id", "number", "title", "body", "author", "created_at", "updated_at"),
        *("state", "state_reason", "closed_at", "closed_by", "duplicate_of", "gone", "moved_to"),
        *("label_list", "assignees", "comments", "events", "history", "reaction_list"),
        *("blockers", "blocking", "sub_issues", "parent", "pull_requests"),
    )
    prefix = "I"
    is_pull = False

    def __init__(self, repo, title, body, author, at):
        self.repo, self.id, self.title, self.body, self.author = (
            repo,
            repo.github.new_id(),
            title,
            body,
            author,
        )
        self.created_at = self.updated_at = at
        self.state, self.gone = "open", False
        self.state_reason = self.closed_at = self.closed_by = self.duplicate_of = None
        self.parent = self.moved_to = None
        self.label_list = self.assignees = self.comments = self.events = self.history = NOTHING
        self.blockers = self.blocking = self.sub_issues = self.pull_requests = self.reaction_list = NOTHING

    def __str__(self):
        return self.ref

    def __repr__(self):
        return f"<{type(self).__name__} {self.ref} {self.state} {sorted(self.labels)}>"

    @staticmethod
    def check_text(title, body):
        if title is not None and not title.strip():
            raise invalid("Issue", "title", "title can't be blank", "missing_field")
        check_length("Issue", "title", title, 256)
        check_length("Issue", "body", body, BODY_LIMIT)

    @property
    def ref(self):
        return f"{self.repo.full_name}#{self.number}"

    @property
    def url(self):
        return f"{self.repo.url}/{'pull' if self.is_pull else 'issues'}/{self.number}"

    @property
    def api_url(self):
        return f"{self.repo.api_url}/issues/{self.number}"

    @property
    def labels(self):
        return {label.name for label in self.label_list}

    @property
    def pull_request(self):
        return self.pull_requests[-1] if self.pull_requests else None

    def as_issue(self):
        return AsIssue(self)

    def require(self, by, role):
        self.repo.require(by, role)
        if self.gone:
            raise Refused(410, f"{self.ref} was {'transferred' if self.moved_to else 'deleted'}")

    def touch(self):
        self.updated_at = self.repo.github.now()

    def tell(self, action, by, **details):
        self.repo.emit("issues", action, by, issue=self, **details)

    def record(self, kind, by, at=None, **details):
        github = self.repo.github
        event = Event(self, github.new_id(), kind, by, at or github.now(), details)
        self.events = [*self.events, event]
        if kind != "cross-referenced":
            self.repo.events.append(event)

    def refer(self, text, by):
        for issue in mentions.mentioned(self.repo, text):
            if issue is not self and all(event.details.get("source") is not self for event in issue.events):
                issue.record("cross-referenced", by, source=self)

    async def edit(self, title=None, body=None, by="writer"):
        self.require(by, "read" if by == self.author else "write")
        self.check_text(title, body)
        changes = {}
        if title not in (None, self.title):
            changes["title"] = {"from": self.title}
            self.record("renamed", by, rename={"from": self.title, "to": title})
            self.title = title
        if body not in (None, self.body):
            changes["body"] = {"from": self.body}
            self.rewrite(body, by)
            self.refer(body, by)
        if changes:
            self.touch()
            self.tell("edited", by, changes=changes)

    def labelled(self, action, label, by):
        self.touch()
        self.record(action, by, label=label)
        self.tell(action, by, label=label)

    async def label(self, *names, by="writer"):
        self.require(by, "triage")
        for label in [self.repo.label(name) for name in names]:
            if label not in self.label_list:
                if len(self.label_list) >= 100:
                    raise invalid("Issue", "labels", "Issues cannot have more than 100 labels")
                self.label_list = [*self.label_list, label]
                self.labelled("labeled", label, by)

    async def unlabel(self, *names, by="writer"):
        self.require(by, "triage")
        for name in names:
            label = self.repo.label_by_name.get(name.lower())
            if label not in self.label_list:
                raise Refused(404, "Label does not exist")
            self.label_list = without(self.label_list, label)
            self.labelled("unlabeled", label, by)

    async def set_labels(self, names, by="writer"):
        wanted = {name.lower() for name in names}
        await self.unlabel(
            *(label.name for label in self.label_list if label.name.lower() not in wanted), by=by
        )
        await self.label(*names, by=by)

    async def assign(self, login, by="writer"):
        self.require(by, "triage")
        if (login := self.repo.assignable(login)) not in self.assignees:
            self.assignees = [*self.assignees, login]
            self._assigned("assigned", login, by)

    async def unassign(self, login, by="writer"):
        self.require(by, "triage")
        if login in self.assignees:
            self.assignees = [other for other in self.assignees if other != login]
            self._assigned("unassigned", login, by)

    async def set_assignees(self, logins, by="writer"):
        wanted = [self.repo.assignable(login) for login in logins]
        for login in [*self.assignees, *wanted]:
            await (self.assign if login in wanted else self.unassign)(login, by)

    def _assigned(self, action, login, by):
        user = self.repo.github.user
        self.touch()
        self.record(action, by, assignee=user(login), assigner=user(by))
        self.tell(action, by, assignee=user(login))

    async def comment(self, body, by="writer"):
        self.require(by, "read")
        comment = self.repo.github.register(Comment(self, body, by))
        self.comments = [*self.comments, comment]
        self.repo.comments[comment.id] = comment
        comment.tell("created", by)
        self.refer(body, by)
        return comment

    async def close(self, reason="completed", duplicate_of=None, by="writer"):
        self.require(by, "read" if by == self.author else "triage")
        if duplicate_of is self:
            raise invalid("Issue", "duplicate_issue_id", "An issue cannot be a duplicate of itself")
        self.conclude("duplicate" if duplicate_of else reason, by, duplicate_of)

    def conclude(self, reason, by, duplicate_of=None, closer=None):
        was_open = self.state == "open"
        if not was_open and (reason, duplicate_of) == (self.state_reason, self.duplicate_of):
            return
        self.touch()
        self.state, self.state_reason, self.duplicate_of = "closed", reason, duplicate_of
        self.closed_at, self.closed_by = self.updated_at, by
        if duplicate_of:
            self.record("marked_as_duplicate", by, canonical=duplicate_of)
        self.record("closed", by, state_reason=reason, canonical=duplicate_of, closer=closer)
        # Changing only the reason of a closed Issue sends nothing.
        if was_open:
            self.tell("closed", by)

    async def reopen(self, by="writer"):
        self.require(by, "read" if by == self.author == self.closed_by else "triage")
        if self.state == "closed":
            self.touch()
            self.state, self.state_reason = "open", None if self.is_pull else "reopened"
            self.closed_at = self.closed_by = self.duplicate_of = None
            self.record("reopened", by, state_reason=self.state_reason)
            self.tell("reopened", by)

    async def delete(self, by="admin"):
        self.require(by, "admin")
        self.tell("deleted", by)
        self._vanish(None)

    async def transfer(self, repo, by="writer"):
        self.require(by, "write")
        repo.require(by, "write")
        if repo.owner is not self.repo.owner or (self.repo.private and not repo.private):
            raise Refused(422, f"{self.ref} cannot be transferred to {repo.full_name}")
        heir = copy.copy(self)
        heir.repo, heir.id = repo, repo.github.new_id()
        # Only labels that the other repository already has come along.
        heir.label_list = [repo.label(name) for name in self.labels if name.lower() in repo.label_by_name]
        heir.events = [Event(heir, e.id, e.kind, e.actor, e.created_at, e.details) for e in self.events]
        self._vanish(repo.enter(heir))
        for comment in heir.comments:
            comment.issue, repo.comments[comment.id] = heir, comment
        heir.touch()
        heir.record("transferred", by, origin=self.repo)
        self.tell("transferred", by, changes={"new_issue": heir, "new_repository": repo})
        heir.tell("opened", by, changes={"old_issue": self, "old_repository": self.repo})
        return heir

    def _vanish(self, heir):
        self.gone, self.moved_to = True, heir
        self.hand_links_to(heir)
        self.repo.events = [event for event in self.repo.events if event.issue is not self]
        for comment in self.comments:
            del self.repo.comments[comment.id]
