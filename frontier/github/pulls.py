"""Pull requests: reading, opening, reviews and merging."""

from typing import TYPE_CHECKING, Literal, NamedTuple, cast
from urllib.parse import quote

from frontier.github.budget import Urgency
from frontier.github.errors import Rejected
from frontier.github.repository import Repository

if TYPE_CHECKING:
    from githubkit_schemas.v2026_03_10 import types

MERGE_METHODS: tuple[Literal["squash", "merge", "rebase"], ...] = ("squash", "merge", "rebase")
QUEUE = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) { merged isMergeQueueEnabled isInMergeQueue }
  }
}"""
ENQUEUE = """mutation($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId }
}"""
DEQUEUE = "mutation($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }"


class Pull(NamedTuple):
    number: int
    node_id: str
    url: str
    title: str
    open: bool
    merged: bool
    draft: bool
    head: str
    branch: str | None
    """None when it comes from a fork."""
    base: str
    labels: frozenset[str]
    """Case-folded."""
    merge_sha: str | None
    mergeable: bool | None
    """None while GitHub works it out, and in lists."""
    merge_state: str
    """`clean`, `unstable`, `blocked`, `behind`, `dirty` and so on."""
    files: int
    added: int
    removed: int
    reviewers: tuple[str, ...] = ()
    """The people and teams whose review has been asked for, and not yet given."""
    stacked: bool = False
    bot_author: tuple[str, str] | None = None
    """If a bot opened it, the name and email address under which GitHub would squash it."""


class Review(NamedTuple):
    id: int
    author: str
    state: str
    body: str
    commit: str | None


class MergeQueue(NamedTuple):
    required: bool
    holds_it: bool
    """The pull request is in the queue."""
    merged: bool


def _pull(data: "types.PullRequestTypeForResponse") -> Pull:
    head, base = data["head"], data["base"]
    return Pull(
        number=data["number"],
        node_id=data["node_id"],
        url=data["html_url"],
        title=data["title"],
        open=data["state"] == "open",
        merged=data["merged_at"] is not None,
        draft=data.get("draft", False),
        head=head["sha"],
        branch=head["ref"] if head["repo"] and head["repo"]["id"] == base["repo"]["id"] else None,
        base=base["ref"],
        labels=frozenset(label["name"].casefold() for label in data["labels"]),
        # The types are of a later API version than Hostler asks for, which has dropped this field.
        merge_sha=cast(str | None, data.get("merge_commit_sha")),
        mergeable=data.get("mergeable"),
        merge_state=data.get("mergeable_state", "unknown"),
        files=data.get("changed_files", 0),
        added=data.get("additions", 0),
        removed=data.get("deletions", 0),
        reviewers=(
            *(each["login"] for each in data.get("requested_reviewers") or () if each),
            *(team["slug"] for team in data.get("requested_teams") or ()),
        ),
        stacked=bool(data.get("stack")),
        bot_author=(
            (user["login"], f"{user['id']}+{user['login']}@users.noreply.github.com")
            if (user := data["user"]) and user["type"] == "Bot"
            else None
        ),
    )


def _review(data: "types.PullRequestReviewTypeForResponse") -> Review:
    author = data["user"]["login"] if data["user"] else ""
    return Review(data["id"], author, data["state"], data["body"] or "", data["commit_id"])


async def read(repo: Repository, number: int) -> Pull:
    return await repo.get(f"/pulls/{number}", _pull)


async def from_branch(repo: Repository, branch: str) -> list[Pull]:
    """List a branch's pull requests: open ones first, then the newest."""
    found = await repo.all(f"/pulls?state=all&head={quote(f'{repo.owner}:{branch}')}", _pull)
    return sorted(
        (pull for pull in found if pull.branch == branch), key=lambda pull: (not pull.open, -pull.number)
    )


async def merged_into(repo: Repository, branch: str) -> list[Pull]:
    return [
        pull for pull in await repo.all(f"/pulls?state=closed&base={quote(branch)}", _pull) if pull.merged
    ]


async def create(
    repo: Repository, branch: str, base: str, title: str, body: str, *, draft: bool = False
) -> Pull:
    pulls = repo.api.rest.pulls
    return _pull(
        (
            await pulls.async_create(
                repo.owner, repo.name, head=branch, base=base, title=title, body=body, draft=draft
            )
        ).json()
    )


async def reviews(repo: Repository, number: int) -> tuple[Review, ...]:
    """List a pull request's reviews, oldest first."""
    return await repo.all(f"/pulls/{number}/reviews", _review)


async def update_branch(repo: Repository, pull: Pull) -> None:
    await repo.api.rest.pulls.async_update_branch(
        repo.owner, repo.name, pull.number, expected_head_sha=pull.head
    )


async def merge(repo: Repository, pull: Pull, title: str, message: str, *, keep_commits: bool = False) -> str:
    """Merge exactly `pull.head`, by the first method that is allowed. Returns the new commit's SHA.

    Squashing is tried first, or with `keep_commits` a merge commit.
    """
    methods = sorted(MERGE_METHODS, key=lambda method: keep_commits and method != "merge")
    while True:
        try:
            # A merge that waited out a rate limit would act on a stale judgement.
            reply = await repo.impatient_api.rest.pulls.async_merge(
                repo.owner,
                repo.name,
                pull.number,
                sha=pull.head,
                commit_title=title,
                commit_message=message,
                merge_method=methods.pop(0),
            )
        except Rejected as refusal:
            if not methods or "not allowed" not in refusal.message:
                raise
        else:
            return reply.json()["sha"]


async def merge_queue(repo: Repository, number: int) -> MergeQueue:
    pull = (await repo.query(QUEUE, number=number))["pullRequest"]
    return MergeQueue(pull["isMergeQueueEnabled"], pull["isInMergeQueue"], pull["merged"])


async def enqueue(repo: Repository, pull: Pull) -> None:
    variables = {"id": pull.node_id, "head": pull.head}
    await repo.client.graphql(ENQUEUE, variables, urgency=Urgency.LANDING, patience=0)


async def dequeue(repo: Repository, pull: Pull) -> None:
    await repo.client.graphql(DEQUEUE, {"id": pull.node_id}, urgency=Urgency.LANDING)
