"""The client of one installation: its token, its rate limits, and REST and GraphQL calls."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from contextlib import nullcontext
from datetime import UTC, datetime
from typing import Any, NamedTuple

import httpx

from frontier.clock import Clock
from frontier.github import errors, lag
from frontier.github.budget import MINUTE, Budget, CallCost, Quota, Urgency, endpoint_of
from frontier.github.limiter import RequestLimiter
from frontier.github.transport import Reply, Transport, error_message, is_transient, reply_of, retried

REPOSITORY = re.compile(r"/repos/([^/]+/[^/?]+)|/repositories/(\d+)")
GRAPH_ERRORS: dict[str, type[errors.GitHubError]] = {
    "NOT_FOUND": errors.NotFound,
    "FORBIDDEN": errors.Forbidden,
    "UNPROCESSABLE": errors.Rejected,
    "STALE_DATA": errors.Rejected,
}
HEAVY = re.compile("resource limits for this query|time ?out|in time", re.IGNORECASE)
# GitHub ends a query at ten seconds, often with a bare 502 or an empty 200.
GIVES_UP_AFTER = 9.5


class InstallationToken(NamedTuple):
    value: str
    made_at: float
    renew_at: float


class GraphReply(NamedTuple):
    data: Any
    errors: list[dict[str, Any]]


class InstallationClient:
    def __init__(
        self, transport: Transport, clock: Clock, mint: Callable[[], Awaitable[InstallationToken]]
    ) -> None:
        self.budget = Budget()
        self._transport = transport
        self._clock = clock
        self._mint = mint
        self._token: InstallationToken | None = None
        self._minting = asyncio.Lock()
        self._slots = RequestLimiter()
        self._write_locks: defaultdict[CallCost, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def token(self) -> str:
        async with self._minting:
            if not self._token or self._token.renew_at <= self._clock.now():
                self._token = await self._mint()
            return self._token.value

    def spare(self, urgency: Urgency) -> bool:
        """Check whether the rate limits allow optional reads of this urgency now."""
        calls = (CallCost("core", urgency), CallCost("graphql", urgency))
        return max(map(self.budget.free_at, calls)) <= self._clock.now()

    def short_until(self) -> float:
        """When sweeps, labels and comments can all be afforded again. A time in the past means now."""
        comment = CallCost("core", Urgency.WRITE, writes=True, creates=True)
        return max(
            map(
                self.budget.free_at,
                (comment, *(CallCost(each, Urgency.SWEEP) for each in ("core", "graphql"))),
            )
        )

    async def request(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, Any] | None = None,
        json: object = None,
        urgency: Urgency,
        etag: str | None = None,
        creates: bool = False,
        patience: float | None = None,
    ) -> Reply:
        """Send a REST request.

        `patience` is how many seconds to wait for a rate limit before raising RateLimited. By default a write
        waits as long as it takes, and a read not at all. A request that `creates` content is never sent
        twice.
        """
        call = CallCost(
            "core", urgency, writes=method != "GET", creates=creates, endpoint=endpoint_of(method, path)
        )
        found = REPOSITORY.search(path)
        project = (found[1] or found[2]).lower() if found else None
        return await self._call(call, project, patience, method, path, params=params, json=json, etag=etag)

    async def pages(
        self, path: str, *, params: Mapping[str, Any] | None = None, urgency: Urgency, key: str | None = None
    ) -> list[Any]:
        """Read every page of a list, or raise. `key` names the list if the reply is an object."""
        reply = await self.request("GET", path, params={"per_page": 100, **(params or {})}, urgency=urgency)
        items = []
        while True:
            items += reply.data[key] if key else reply.data
            if not reply.next_url:
                return items
            # Giving up halfway would waste the pages read so far, perhaps every time.
            reply = await self.request("GET", reply.next_url, urgency=urgency, patience=MINUTE)

    async def graphql(
        self,
        query: str,
        variables: Mapping[str, Any],
        *,
        urgency: Urgency,
        partial: bool = False,
        patience: float | None = None,
    ) -> GraphReply:
        """Send a GraphQL request. A mutation is never sent twice.

        The variables `owner` and `name` tell the limiter which Project it is for. With `partial`, a reply
        with both data and errors is returned, and not raised.
        """
        mutates = query.lstrip().startswith("mutation")
        call = CallCost("graphql", urgency, writes=mutates, creates=mutates)
        project = f"{variables.get('owner')}/{variables['name']}".lower() if "name" in variables else None
        body = {"query": query, "variables": variables}
        answer = (await self._call(call, project, patience, "POST", "/graphql", json=body)).data
        data, problems = answer.get("data"), answer.get("errors") or []
        if not data or (problems and not partial):
            first = problems[0] if problems else {}
            kind = GRAPH_ERRORS.get(first.get("type", ""), errors.Unavailable)
            raise kind(200, f"GitHub refused a query: {first.get('message', 'it gave no data')}")
        return GraphReply(data, problems)

    async def download(self, path: str, *, urgency: Urgency, limit: int) -> str:
        """The last `limit` bytes of a file that GitHub serves by redirect, such as a job's log."""
        try:
            await self.request("GET", path, urgency=urgency)
        except errors.Moved as moved:
            return await self._transport.tail(moved.location, limit)
        raise errors.NotFound(None, f"GitHub offered no file at {path}")

    async def _call(
        self,
        call: CallCost,
        project: str | None,
        patience: float | None,
        method: str,
        path: str,
        **parts: Any,
    ) -> Reply:
        async def send() -> httpx.Response:
            await self._wait_for_budget(call, patience)
            token = await self.token()
            async with self._slots.take(project, call.urgency):
                return await self._transport.send(method, path, token, **parts)

        async def attempt() -> Reply:
            response = await lag.caught_up(send, self._is_lagging, self._clock)
            if self._refused_token(response):
                self._token = None
            return self._record_reply(call, response)

        def worth_repeating(error: BaseException) -> bool:
            if isinstance(error, errors.RateLimited):
                return call.writes and patience is None
            # A refused token did nothing, whereas a creation that failed may yet have happened.
            return isinstance(error, errors.Unauthorized) or (is_transient(error) and not call.creates)

        return await retried(attempt, self._clock, worth_repeating)

    def _refused_token(self, response: httpx.Response) -> InstallationToken | None:
        """The current token, if GitHub has just refused it."""
        token = self._token if response.status_code == 401 else None
        return token if token and response.request.headers["authorization"].endswith(token.value) else None

    def _is_lagging(self, response: httpx.Response) -> bool:
        """Check whether GitHub refused only because a token or an object is too new."""
        if token := self._refused_token(response):
            return self._clock.now() < token.made_at + lag.NEW_TOKEN
        return response.status_code == 422 and any(
            sign in error_message(response).lower() for sign in lag.NOT_YET_VISIBLE
        )

    async def _wait_for_budget(self, call: CallCost, patience: float | None) -> None:
        """Wait until the rate limits allow the call, and count it."""
        queued = call.writes and patience is None
        async with self._write_locks[call] if queued else nullcontext():
            while (wait := (free_at := self.budget.free_at(call)) - self._clock.now()) > 0:
                if not queued and wait > (patience or 0):
                    raise _limited(None, free_at)
                await self._clock.sleep(wait)
            self.budget.spend(call, self._clock.now())

    def _record_reply(self, call: CallCost, response: httpx.Response) -> Reply:
        """Record the reply's rate-limit headers, and return the reply or raise its error."""
        headers, status = response.headers, response.status_code
        counts = [headers.get(f"x-ratelimit-{name}", "") for name in ("limit", "remaining", "reset")]
        # A 401 reports the quota of anonymous callers.
        if status != 401 and all(count.isdecimal() for count in counts):
            self.budget.observe(call.resource, Quota(*map(int, counts)))
        if not _is_over_a_limit(response):
            reply = _graph_reply(response) if call.resource == "graphql" else reply_of(response)
            problems = reply.data.get("errors") if call.resource == "graphql" else None
            if not any(problem.get("type", "").startswith("RATE_LIMIT") for problem in problems or ()):
                return reply
        after = headers.get("retry-after", "")
        retry_at = self.budget.refused(call, int(after) if after.isdecimal() else None, self._clock.now())
        raise _limited(status, retry_at)


def _graph_reply(response: httpx.Response) -> Reply:
    try:
        reply = reply_of(response)
        if not reply.data:
            raise errors.Unavailable(200, "GitHub gave an empty answer to a query")
    except errors.Unavailable as error:
        if HEAVY.search(error.message) or response.elapsed.total_seconds() > GIVES_UP_AFTER:
            raise errors.TooHeavy(error.status, error.message) from None
        raise
    for problem in reply.data.get("errors") or ():
        if problem.get("type") not in GRAPH_ERRORS and HEAVY.search(problem.get("message", "")):
            raise errors.TooHeavy(200, f"GitHub gave up on a query: {problem['message']}")
    return reply


def _is_over_a_limit(response: httpx.Response) -> bool:
    if response.status_code not in (403, 422):
        return response.status_code == 429
    words = error_message(response).lower()
    return "retry-after" in response.headers or "rate limit" in words or "submitted too quickly" in words


def _limited(status: int | None, retry_at: float) -> errors.RateLimited:
    until = datetime.fromtimestamp(retry_at, UTC)
    return errors.RateLimited(status, f"GitHub's rate limit is spent until {until:%H:%M} UTC", retry_at)
