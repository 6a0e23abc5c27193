"""Parsing GitHub's GraphQL JSON about Issues into the Frontier's own types."""

import sys
from datetime import datetime
from typing import Any, NamedTuple

from frontier.rules.history import EventKind, IssueHistory, TimelineEvent
from frontier.rules.issue import Fate, Issue
from frontier.rules.labels import Vocabulary
from frontier.rules.refs import Ref

Json = dict[str, Any]
GHOST = "ghost"
REASONS = {"NOT_PLANNED": Fate.NOT_PLANNED, "DUPLICATE": Fate.DUPLICATE}
EVENT_KINDS = {
    "LabeledEvent": EventKind.LABELED,
    "UnlabeledEvent": EventKind.UNLABELED,
    "RenamedTitleEvent": EventKind.RENAMED,
    "ClosedEvent": EventKind.CLOSED,
    "ReopenedEvent": EventKind.REOPENED,
}


class Snapshot(NamedTuple):
    """An Issue read in full."""

    issue: Issue
    body: str
    created: float
    history: IssueHistory
    blockers: list[Issue]
    hidden_blockers: int
    children: list[Issue]
    hidden_children: int
    assignees: tuple[str, ...]
    pulls: list[Issue]
    """Other people's open pull requests that close the Issue."""
    commenters: frozenset[str]
    hostler_commented: bool


class IssueComment(NamedTuple):
    id: int
    author: str
    editor: str
    """The last editor, or the author if nobody has edited it."""
    body: str
    created: float


class Revisions(NamedTuple):
    first: str | None
    """The text as it was first written; None if that revision was deleted."""
    editors: frozenset[str]


def seconds(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()


def login(actor: Json | None) -> str:
    """Spell a login as REST does. GraphQL omits `[bot]`, so a bot could pass for a person."""
    if not actor:
        return GHOST
    name: str = actor["login"]
    return f"{name.removesuffix('[bot]')}[bot]" if actor["__typename"] == "Bot" else name


def nodes(connection: Json | None) -> list[Json]:
    """List a connection's nodes, without the nulls that stand for what the App may not see."""
    return [node for node in connection["nodes"] if node] if connection else []


def ref_of(node: Json) -> Ref:
    return Ref(sys.intern(node["repository"]["nameWithOwner"].lower()), node["number"])


def summary(node: Json) -> Issue:
    if "merged" in node:
        fate = Fate.DONE if node["merged"] else Fate.UNMERGED if node["closed"] else Fate.OPEN
        return Issue(ref_of(node), fate, node["title"], is_pull=True)
    fate = REASONS.get(node["stateReason"], Fate.DONE) if node["closed"] else Fate.OPEN
    original, parent = node["duplicateOf"] if fate is Fate.DUPLICATE else None, node["parent"]
    return Issue(
        ref_of(node),
        fate,
        node["title"],
        successor=ref_of(original) if original else None,
        native_parent=ref_of(parent) if parent else None,
    )


def delivery(node: Json, reader: str) -> str | None:
    """Get the description of the pull request that finished an Issue.

    None if the Issue is in a private repository other than the Project `reader`.
    """

    def is_visible(each: Json) -> bool:
        return ref_of(each).project == reader or not each["repository"]["isPrivate"]

    if not is_visible(node):
        return None
    pulls = [node] if "merged" in node else nodes(node["closers"])
    return "\n\n".join(pull["body"] for pull in pulls if pull["merged"] and is_visible(pull))


def snapshot(node: Json, vocabulary: Vocabulary, hostler: str) -> Snapshot:
    blockers, children = nodes(node["blockedBy"]), nodes(node["subIssues"])
    commenters = frozenset(login(comment["author"]) for comment in nodes(node["speakers"]))
    pulls = nodes(node["closedByPullRequestsReferences"])
    return Snapshot(
        issue=summary(node),
        body=node["body"],
        created=seconds(node["createdAt"]),
        history=IssueHistory(
            author=login(node["author"]),
            labels=vocabulary.read(label["name"] for label in nodes(node["labels"])),
            events=[_event(event, vocabulary) for event in nodes(node["timelineItems"])],
            edits=_edits(node),
        ),
        blockers=[summary(blocker) for blocker in blockers],
        hidden_blockers=max(node["issueDependenciesSummary"]["totalBlockedBy"] - len(blockers), 0),
        children=[summary(child) for child in children],
        hidden_children=max(node["subIssuesSummary"]["total"] - len(children), 0),
        assignees=tuple(user["login"] for user in nodes(node["assignees"])),
        pulls=[summary(pull) for pull in pulls if not pull["closed"] and login(pull["author"]) != hostler],
        commenters=commenters,
        hostler_commented=hostler in commenters
        or node["speakers"]["totalCount"] > len(node["speakers"]["nodes"]),
    )


def comment(node: Json) -> IssueComment:
    author, editor = login(node["author"]), login(node["editor"] or node["author"])
    return IssueComment(int(node["fullDatabaseId"]), author, editor, node["body"], seconds(node["createdAt"]))


def revisions(node: Json) -> Revisions:
    """Parse a comment's edits. GitHub lists them newest first, and `diff` is the whole text."""
    edits = nodes(node["userContentEdits"])
    return Revisions(
        edits[-1]["diff"] if edits else node["body"], frozenset(login(each["editor"]) for each in edits)
    )


def _event(node: Json, vocabulary: Vocabulary) -> TimelineEvent:
    label = vocabulary.read([node["label"]["name"]] if node.get("label") else [])
    return TimelineEvent(
        seconds(node["createdAt"]), EVENT_KINDS[node["__typename"]], login(node.get("actor")), label
    )


def _edits(node: Json) -> list[TimelineEvent]:
    """Parse a body's edits, oldest first, without the original text, which GitHub lists among them."""
    revisions = reversed(nodes(node["userContentEdits"]))
    edits = [
        TimelineEvent(seconds(each["editedAt"]), EventKind.EDITED, login(each["editor"]))
        for each in revisions
    ]
    original = TimelineEvent(seconds(node["createdAt"]), EventKind.EDITED, login(node["author"]))
    if len(edits) > 1 and original in edits:
        edits.remove(original)
    return sorted(edits, key=lambda edit: edit.at)
