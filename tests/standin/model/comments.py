"""Comments, reactions and the entries of an Issue's history."""

from dataclasses import dataclass, field

from tests.standin.model.accounts import Node
from tests.standin.refusal import check_length, invalid

BODY_LIMIT = 65_536


@dataclass(eq=False, slots=True)
class Event(Node):
    issue: object = field(repr=False)
    id: int
    kind: str
    actor: str
    created_at: int
    details: dict
    prefix = "E"


@dataclass(eq=False)
class Edit(Node):
    id: int
    editor: str
    at: int
    text: str
    prefix = "UCE"


@dataclass(eq=False)
class Reaction(Node):
    id: int
    user: object
    content: str
    created_at: int
    prefix = "REA"


class Text(Node):
    """A body that people can edit and react to."""

    __slots__ = ()

    @property
    def reactions(self):
        return [reaction.content for reaction in self.reaction_list]

    def rewrite(self, body, by):
        github = self.repo.github
        # The first edit also files the original text, as GitHub's does.
        earlier = self.history or [Edit(github.new_id(), self.author, self.created_at, self.body)]
        self.history = [*earlier, Edit(github.new_id(), by, github.now(), body)]
        self.body, self.updated_at = body, github.now()

    async def react(self, content, by="writer"):
        self.repo.require(by, "read")
        github = self.repo.github
        user = github.user(by)
        for reaction in self.reaction_list:
            if (reaction.user, reaction.content) == (user, content):
                return reaction
        self.reaction_list = [*self.reaction_list, Reaction(github.new_id(), user, content, github.now())]
        return self.reaction_list[-1]


class Comment(Text):
    prefix = "IC"

    def __init__(self, issue, body, author):
        self.check(body)
        self.issue, self.body, self.author, self.id = issue, body, author, issue.repo.github.new_id()
        self.created_at = self.updated_at = issue.repo.github.now()
        self.history, self.reaction_list = [], []

    def __repr__(self):
        return f"<Comment by {self.author}: {self.body!r}>"

    @staticmethod
    def check(body):
        check_length("IssueComment", "body", body, BODY_LIMIT)
        if not body.strip():
            raise invalid("IssueComment", "body", "Body cannot be blank", "unprocessable")

    @property
    def repo(self):
        return self.issue.repo

    @property
    def url(self):
        return f"{self.issue.url}#issuecomment-{self.id}"

    @property
    def edits(self):
        return max(len(self.history) - 1, 0)

    def tell(self, action, by, **details):
        self.issue.touch()
        self.repo.emit("issue_comment", action, by, issue=self.issue.as_issue(), comment=self, **details)

    async def edit(self, body, by="writer"):
        self.repo.require(by, "read" if by == self.author else "write")
        self.check(body)
        if body != self.body:
            changes = {"body": {"from": self.body}}
            self.rewrite(body, by)
            self.tell("edited", by, changes=changes)
            self.issue.refer(body, by)

    async def delete(self, by="writer"):
        self.repo.require(by, "read" if by == self.author else "write")
        self.issue.comments = [comment for comment in self.issue.comments if comment is not self]
        del self.repo.comments[self.id], self.repo.github.nodes[self.id]
        self.tell("deleted", by)
