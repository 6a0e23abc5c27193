"""Calls about one repository, with reads that cost nothing while their answer stays the same."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any, TypeVar, cast

from frontier.github.budget import Urgency
from frontier.github.client import GitHub
from frontier.github.transport import Reply

T = TypeVar("T")
PAGE = 100
REMEMBERED = 5000


class ETagCache(OrderedDict[str, tuple[str, object]]):
    """The ETag and the parsed answer of each recent read, by path."""

    def remember(self, path: str, etag: str, value: object) -> None:
        self[path] = (etag, value)
        self.move_to_end(path)
        if len(self) > REMEMBERED:
            self.popitem(last=False)


class Repository:
    def __init__(self, github: GitHub, answers: ETagCache, project: str) -> None:
        self.project = project
        self.owner, _, self.name = project.partition("/")
        self.path = f"/repos/{project}"
        self.client = github.of(project)
        self._answers = answers

    async def get(self, path: str, parse: Callable[[Any], T]) -> T:
        path = self.path + path
        etag, known = self._answers.get(path, (None, None))
        reply = await self.client.request("GET", path, urgency=Urgency.PICK, etag=etag)
        value = cast(T, known) if reply.status == 304 else parse(reply.data)
        if etag := reply.etag or etag:
            self._answers.remember(path, etag, value)
        return value

    async def all(self, path: str, parse: Callable[[Any], T], key: str | None = None) -> tuple[T, ...]:
        def parse_page(data: Any) -> tuple[T, ...]:
            return tuple(map(parse, data[key] if key else data))

        # Pages are counted, since a 304 does not say whether another page has appeared.
        items: tuple[T, ...] = ()
        query = f"{path}{'&' if '?' in path else '?'}per_page={PAGE}"
        while True:
            page = await self.get(f"{query}&page={len(items) // PAGE + 1}", parse_page)
            items += page
            if len(page) < PAGE:
                return items

    async def write(
        self,
        method: str,
        path: str,
        json: object = None,
        *,
        creates: bool = False,
        patience: float | None = None,
    ) -> Reply:
        return await self.client.request(
            method, self.path + path, json=json, urgency=Urgency.LANDING, creates=creates, patience=patience
        )

    async def query(self, query: str, **variables: object) -> Any:
        """What the query found under `repository`."""
        variables |= {"owner": self.owner, "name": self.name}
        return (await self.client.graphql(query, variables, urgency=Urgency.PICK)).data["repository"]
