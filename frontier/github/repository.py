"""Calls to one repository. A repeated read sends its ETag, and costs no quota if nothing has changed."""

import re
from collections import OrderedDict
from collections.abc import Callable
from functools import cached_property, partial, wraps
from typing import Any, TypeVar, cast

from frontier.github.budget import Urgency
from frontier.github.client import GitHub
from frontier.github.transport import Reply
from frontier.github.typed_api import TypedApi

T = TypeVar("T")
PAGE = 100
REMEMBERED = 5000
CREATES_CONTENT = re.compile(r"/(?:issues|comments|replies|pulls|reviews|check-runs)$")
"""A POST to one of these makes a second copy if it is repeated, so it is never retried."""


class ETagCache(OrderedDict[str, tuple[str, object]]):
    """The ETag and the parsed answer of each recent read."""

    def remember(self, key: str, etag: str, value: object) -> None:
        self[key] = (etag, value)
        self.move_to_end(key)
        if len(self) > REMEMBERED:
            self.popitem(last=False)


class Repository:
    """What the functions of `pulls`, `checks` and `branches`, and the classes for Issues, call through."""

    def __init__(
        self,
        github: GitHub,
        cache: ETagCache,
        project: str,
        *,
        urgency: Urgency = Urgency.LANDING,
        installed_on: str | None = None,
    ) -> None:
        """`installed_on` names another owner whose token to use, for a public repository."""
        self.project = project
        self.owner, _, self.name = project.partition("/")
        self.path = f"/repos/{project}"
        self.client = github.of(installed_on or project)
        self.urgency = urgency
        self._cache = cache

    @cached_property
    def api(self) -> TypedApi:
        """The typed calls. A write waits for as long as the rate limits ask."""
        return TypedApi(partial(self._send, patience=None))

    @cached_property
    def impatient_api(self) -> TypedApi:
        """The same, but a write raises RateLimited where it would have to wait."""
        return TypedApi(partial(self._send, patience=0))

    async def get(self, path: str, parse: Callable[[Any], T]) -> T:
        path = self.path + path
        # Two readers of one path each keep their own answer.
        key = f"{path} {parse.__module__}.{parse.__qualname__}"
        etag, known = self._cache.get(key, (None, None))
        reply = await self.client.request("GET", path, urgency=self.urgency, etag=etag)
        value = cast(T, known) if reply.status == 304 else parse(reply.data)
        if etag := reply.etag or etag:
            self._cache.remember(key, etag, value)
        return value

    async def all(self, path: str, parse: Callable[[Any], T], key: str | None = None) -> tuple[T, ...]:
        @wraps(parse)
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

    async def query(self, query: str, **variables: object) -> Any:
        """What the query found under `repository`."""
        variables |= {"owner": self.owner, "name": self.name}
        return (await self.client.graphql(query, variables, urgency=self.urgency)).data["repository"]

    async def _send(self, method: str, path: str, **parts: Any) -> Reply:
        creates = method == "POST" and bool(CREATES_CONTENT.search(path))
        return await self.client.request(method, path, urgency=self.urgency, creates=creates, **parts)
