"""Reading all that was written on an Issue and its pull request, and the Issues around it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from frontier.github import discussion_query as query
from frontier.github.errors import NotFound, Unavailable
from frontier.github.issues_shapes import Json, login, nodes, ref_of, seconds
from frontier.github.repository import Repository
from frontier.rules.refs import Ref


class Post(NamedTuple):
    """A comment, a review's summary or a line comment."""

    id: int
    node_id: str
    author: str
    editor: str
    """The last editor, or the author if nobody has edited it."""
    body: str
    created: float
    review: int | None = None
    """The review that it is, or is part of."""


class PostedReview(NamedTuple):
    post: Post
    state: str
    commit: str | None


class PostedThread(NamedTuple):
    """Line comments on one place."""

    root: int
    """The id of its first comment, to which replies are made."""
    path: str
    line: int | None
    hunk: str
    resolved: bool
    posts: tuple[Post, ...]


class Edit(NamedTuple):
    by: str
    at: float
    text: str | None
    """The whole text after it. None if it was not asked for, or was deleted."""


class Labelling(NamedTuple):
    by: str
    at: float
    label: str


class IssueText(NamedTuple):
    ref: Ref
    node_id: str
    private: bool
    open: bool
    author: str
    created: float
    title: str
    body: str
    edits: tuple[Edit, ...] = ()
    """The body's latest versions, oldest first."""
    renames: tuple[Edit, ...] = ()
    """The title's latest versions, oldest first."""
    labellings: tuple[Labelling, ...] = ()
    comments: tuple[Post, ...] = ()


class PullDiscussion(NamedTuple):
    number: int
    created: float
    head: str
    comments: tuple[Post, ...]
    reviews: tuple[PostedReview, ...]
    threads: tuple[PostedThread, ...]


async def read(repo: Repository, issue: int, pull: int | None) -> tuple[IssueText, PullDiscussion | None]:
    """One round trip, unless a list has more than a page."""
    found = await _ask(repo, query.DISCUSSION, {"number": issue, "pull": pull or 0, "hasPull": bool(pull)})
    if not (node := found["issue"]):
        raise NotFound(404, f"{repo.project}#{issue} was deleted or transferred")
    await _page_back(repo, query.EARLIER_COMMENTS, issue, node["comments"])
    if not (pull and (pull_node := found["pullRequest"])):
        return _issue(node), None
    for name, earlier in query.EARLIER_OF_A_PULL.items():
        await _page_back(repo, earlier, pull, pull_node[name])
    return _issue(node), _pull(pull, pull_node)


async def plan(repo: Repository, number: int) -> tuple[IssueText, list[IssueText]] | None:
    """A plan with its comments, and its native children without their bodies."""
    if not (node := (await _ask(repo, query.PLAN, {"number": number}))["issue"]):
        return None
    await _page_back(repo, query.EARLIER_COMMENTS, number, node["comments"])
    return _issue(node), [_issue(child) for child in nodes(node["subIssues"])]


async def issues(repo: Repository, numbers: Sequence[int], *, bodies: bool) -> list[IssueText]:
    """Numbers that belong to pull requests, or to nothing, are left out."""
    aliases = {f"issue{n}": number for n, number in enumerate(numbers)}
    found = await _ask(repo, query.issues(len(numbers), bodies=bodies), aliases)
    return [_issue(node) for alias in aliases if (node := found[alias])]


async def rendered(repo: Repository, node_ids: Sequence[str]) -> list[str]:
    """Texts as HTML, in which GitHub signs the links to their attached images."""
    reply = await _graphql(repo, query.RENDERED, {"ids": node_ids})
    return [node["bodyHTML"] if node else "" for node in reply["nodes"]]


async def reply(repo: Repository, pull: int, root: int, body: str) -> None:
    pulls = repo.api.rest.pulls
    await pulls.async_create_reply_for_review_comment(repo.owner, repo.name, pull, root, body=body)


async def _graphql(repo: Repository, text: str, variables: Mapping[str, Any]) -> Json:
    names = {"owner": repo.owner, "name": repo.name}
    answer = await repo.client.graphql(text, {**names, **variables}, urgency=repo.urgency, partial=True)
    for error in answer.errors:
        # Any other gap could pass for an empty list, and so for silence.
        if error.get("type") not in ("NOT_FOUND", "FORBIDDEN") or not _nulls_one_node(error.get("path")):
            raise Unavailable(200, f"GitHub answered only in part: {error.get('message')}")
    data: Json = answer.data
    return data


def _nulls_one_node(path: list[object] | None) -> bool:
    return bool(path and (len(path) <= 2 or isinstance(path[-1], int)))


async def _ask(repo: Repository, text: str, variables: Mapping[str, Any]) -> Json:
    found: Json | None = (await _graphql(repo, text, variables))["repository"]
    if not found:
        raise NotFound(404, f"{repo.project} does not exist, or the App may not see it")
    return found


async def _page_back(repo: Repository, text: str, number: int, connection: Json) -> None:
    page = connection
    while page["pageInfo"]["hasPreviousPage"]:
        found = await _ask(repo, text, {"number": number, "before": page["pageInfo"]["startCursor"]})
        if not found["holder"]:
            raise Unavailable(200, f"{repo.project}#{number} vanished while it was being read")
        page = found["holder"]["page"]
        connection["nodes"][:0] = page["nodes"]


def _post(node: Json, review: Json | None = None) -> Post:
    return Post(
        id=int(node["fullDatabaseId"]),
        node_id=node["id"],
        author=login(node["author"]),
        editor=login(node["editor"] or node["author"]),
        body=node["body"],
        created=seconds(node["createdAt"]),
        review=int(review["fullDatabaseId"]) if review else None,
    )


def _issue(node: Json) -> IssueText:
    author, created, renames = login(node["author"]), seconds(node["createdAt"]), nodes(node["renames"])
    first_title = [Edit(author, created, each["previousTitle"]) for each in renames[:1]]
    return IssueText(
        ref=ref_of(node),
        node_id=node["id"],
        private=node["repository"]["isPrivate"],
        open=not node["closed"],
        author=author,
        created=created,
        title=node["title"],
        body=node.get("body", ""),
        edits=tuple(
            Edit(login(each["editor"]), seconds(each["editedAt"]), each.get("diff"))
            for each in reversed(nodes(node["userContentEdits"]))
        ),
        renames=(
            *first_title,
            *(
                Edit(login(each["actor"]), seconds(each["createdAt"]), each["currentTitle"])
                for each in renames
            ),
        ),
        labellings=tuple(
            Labelling(login(each["actor"]), seconds(each["createdAt"]), each["label"]["name"])
            for each in nodes(node.get("labellings"))
        ),
        comments=tuple(map(_post, nodes(node.get("comments")))),
    )


def _pull(number: int, node: Json) -> PullDiscussion:
    return PullDiscussion(
        number=number,
        created=seconds(node["createdAt"]),
        head=node["headRefOid"],
        comments=tuple(map(_post, nodes(node["comments"]))),
        reviews=tuple(
            PostedReview(_post(each, each), each["state"], each["commit"] and each["commit"]["oid"])
            for each in nodes(node["reviews"])
        ),
        threads=tuple(_thread(each) for each in nodes(node["reviewThreads"]) if nodes(each["comments"])),
    )


def _thread(node: Json) -> PostedThread:
    comments = nodes(node["comments"])
    return PostedThread(
        root=int((comments[0]["replyTo"] or comments[0])["fullDatabaseId"]),
        path=node["path"],
        line=node["line"] or node["originalLine"],
        hunk=comments[0]["diffHunk"],
        resolved=node["isResolved"],
        posts=tuple(_post(each, each["pullRequestReview"]) for each in comments),
    )
