"""REST calls about one repository's Issues: the lists that show what changed, and every write."""

import json
import zlib
from collections.abc import Awaitable, Collection
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal, NamedTuple, cast
from urllib.parse import quote

from frontier.github.errors import NotFound, Rejected
from frontier.github.issues import patience_at
from frontier.github.issues_shapes import GHOST, Json, seconds
from frontier.github.repository import Repository
from frontier.github.transport import Reply

if TYPE_CHECKING:
    from githubkit.versions import RestVersionSwitcher

Reaction = Literal["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"]

CHECKSUM_FIELDS = (
    "updated_at",
    "title",
    "body",
    "state",
    "state_reason",
    "comments",
    "draft",
    "pull_request",
    "issue_dependencies_summary",
    "sub_issues_summary",
    "parent_issue_url",
)
"""The fields that go into an Issue's checksum."""


class ListedIssue(NamedTuple):
    """An Issue or a pull request as a REST list shows it."""

    number: int
    is_pull: bool
    open: bool
    updated: float
    labels: list[str]
    author: str
    body: str
    comments: int
    checksum: int


class IssuePage(NamedTuple):
    items: list[ListedIssue] | None
    """None if nothing changed."""
    etag: str | None
    next_url: str | None
    date: float | None
    """GitHub's time of the answer."""


class ListedComment(NamedTuple):
    id: int
    node_id: str
    number: int
    on_pull: bool
    author: str
    body: str
    created: float


class IssueEndpoints:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._owner, self._name = repo.owner, repo.name
        self._client = repo.client
        self._root = repo.path
        self._urgency = repo.urgency

    @property
    def _rest(self) -> "RestVersionSwitcher":
        return self._repo.api.rest

    async def recently_updated(self, etag: str | None) -> IssuePage:
        """List the 100 latest updated. The URL is fixed, so that the ETag holds until a change."""
        params = {"state": "all", "sort": "updated", "direction": "desc", "per_page": 100}
        path = f"{self._root}/issues"
        return _page(await self._client.request("GET", path, params=params, urgency=self._urgency, etag=etag))

    async def open_issues(self, label: str | None = None) -> IssuePage:
        params = {"state": "open", "sort": "created", "direction": "desc", "per_page": 100}
        return _page(await self._get(f"{self._root}/issues", params | ({"labels": label} if label else {})))

    async def after(self, page: IssuePage) -> IssuePage | None:
        """Read the next page. None after the last."""
        return _page(await self._get(page.next_url)) if page.next_url else None

    async def issue(self, number: int, etag: str | None = None) -> Reply:
        return await self._client.request("GET", self._path(number), urgency=self._urgency, etag=etag)

    async def permission(self, login: str) -> str:
        """`admin`, `write`, `read` or `none`. GitHub gives maintain as `write`, and triage as `read`."""
        try:
            reply = await self._get(f"{self._root}/collaborators/{quote(login, safe='')}/permission")
        except NotFound:
            return "none"
        return str(reply.data["permission"])

    async def comments_since(self, since: float) -> list[ListedComment]:
        stamp = f"{datetime.fromtimestamp(since, UTC):%Y-%m-%dT%H:%M:%SZ}"
        params = {"since": stamp, "sort": "created", "direction": "asc"}
        found = await self._client.pages(
            f"{self._root}/issues/comments", params=params, urgency=self._urgency
        )
        return sorted(map(_listed_comment, found))

    async def comments_by(self, login: str, number: int) -> list[ListedComment]:
        found = await self._client.pages(f"{self._path(number)}/comments", urgency=self._urgency)
        return [comment for comment in map(_listed_comment, found) if comment.author == login]

    async def opened_by(self, login: str) -> list[ListedIssue]:
        """List an account's latest Issues. GitHub's filter may find no bot, so then it filters here."""
        path, params = f"{self._root}/issues", {"state": "all", "sort": "created", "per_page": 100}
        found = (await self._get(path, params | {"creator": login})).data or (
            await self._get(path, params)
        ).data
        return [_listed(item) for item in found if _author(item) == login]

    async def label_names(self) -> list[str]:
        return [
            each["name"] for each in await self._client.pages(f"{self._root}/labels", urgency=self._urgency)
        ]

    async def create_label(self, name: str, colour: str, description: str) -> None:
        with suppress(Rejected):  # it has come to exist meanwhile
            await self._rest.issues.async_create_label(
                self._owner, self._name, name=name, color=colour, description=description
            )

    async def add_labels(self, number: int, names: list[str]) -> None:
        await self._rest.issues.async_add_labels(self._owner, self._name, number, labels=[*names])

    async def remove_label(self, number: int, name: str) -> None:
        with suppress(NotFound):
            await self._rest.issues.async_remove_label(self._owner, self._name, number, quote(name, safe=""))

    async def comment(self, number: int, body: str) -> int:
        made = await self._rest.issues.async_create_comment(self._owner, self._name, number, body=body)
        return made.json()["id"]

    async def edit_comment(self, comment: int, body: str) -> None:
        await self._rest.issues.async_update_comment(self._owner, self._name, comment, body=body)

    async def react(self, comment: int, reaction: str) -> None:
        await self._rest.reactions.async_create_for_issue_comment(
            self._owner, self._name, comment, content=cast(Reaction, reaction)
        )

    async def open_issue(self, title: str, body: str, labels: Collection[str] = ()) -> int:
        made = await self._rest.issues.async_create(
            self._owner, self._name, title=title, body=body, labels=[*labels]
        )
        return made.json()["number"]

    async def close_issue(self, number: int, reason: Literal["completed", "not_planned"]) -> None:
        await self._rest.issues.async_update(
            self._owner, self._name, number, state="closed", state_reason=reason
        )

    async def add_blocker(self, number: int, blocker_id: int) -> None:
        adding = self._rest.issues.async_add_blocked_by_dependency(
            self._owner, self._name, number, issue_id=blocker_id
        )
        await self._link(adding, f"{self._path(number)}/dependencies/blocked_by", blocker_id)

    async def add_child(self, number: int, child_id: int) -> None:
        adding = self._rest.issues.async_add_sub_issue(self._owner, self._name, number, sub_issue_id=child_id)
        await self._link(adding, f"{self._path(number)}/sub_issues", child_id)

    async def _link(self, adding: Awaitable[object], path: str, other_id: int) -> None:
        """GitHub refuses a link that exists already, which counts as success here."""
        try:
            await adding
        except Rejected:
            if all(each["id"] != other_id for each in await self._client.pages(path, urgency=self._urgency)):
                raise

    def _path(self, number: int) -> str:
        return f"{self._root}/issues/{number}"

    async def _get(self, path: str, params: Json | None = None) -> Reply:
        patience = patience_at(self._urgency)
        return await self._client.request(
            "GET", path, params=params, urgency=self._urgency, patience=patience
        )


def _page(reply: Reply) -> IssuePage:
    items = None if reply.status == 304 else list(map(_listed, reply.data))
    return IssuePage(items, reply.etag, reply.next_url, reply.date)


def _listed(item: Json) -> ListedIssue:
    labels = [label["name"] for label in item["labels"]]
    # `updated_at` alone would hide a second change within one second.
    fields = [
        labels,
        [user["login"] for user in item.get("assignees") or ()],
        *map(item.get, CHECKSUM_FIELDS),
    ]
    return ListedIssue(
        number=item["number"],
        is_pull="pull_request" in item,
        open=item["state"] == "open",
        updated=seconds(item["updated_at"]),
        labels=labels,
        author=_author(item),
        body=item.get("body") or "",
        comments=item["comments"],
        checksum=zlib.crc32(json.dumps(fields).encode()),
    )


def _author(item: Json) -> str:
    return str(item["user"]["login"]) if item["user"] else GHOST


def _listed_comment(item: Json) -> ListedComment:
    return ListedComment(
        id=item["id"],
        node_id=item["node_id"],
        number=int(item["issue_url"].rpartition("/")[2]),
        on_pull=item["html_url"].split("/")[-2] == "pull",
        author=_author(item),
        body=item.get("body") or "",
        created=seconds(item["created_at"]),
    )
