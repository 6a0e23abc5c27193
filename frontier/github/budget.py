"""Rate-limit accounting for one installation, with a reserve for the more urgent calls. No I/O."""

import re
from collections import deque
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

Resource = Literal["core", "graphql"]
MINUTE = 60
HOUR = 3600
# GitHub counts a call when it arrives, a little after it is counted here.
IN_TRANSIT = 2


class Urgency(IntEnum):
    """The priority of a call. A lower value may use more of each rate limit."""

    LANDING = 0
    """Pull requests, merges, the reads that they need, and the labels of claimed Issues."""
    WRITE = 1
    """Labels and comments that someone is waiting for."""
    PICK = 2
    """The pre-selection check, and what a webhook points at."""
    SWEEP = 3
    AUDIT = 4


# The share of each limit that an urgency may use. The rest is kept for more urgent calls.
SHARE = {Urgency.LANDING: 1, Urgency.WRITE: 0.96, Urgency.PICK: 0.9, Urgency.SWEEP: 0.85, Urgency.AUDIT: 0.7}
# Labels and comments can wait a minute, so they leave points to the reads that start a Run.
MINUTE_SHARE = SHARE | {Urgency.WRITE: 0.8}
POINTS_A_MINUTE: dict[Resource, int] = {"core": 900, "graphql": 2000}


def endpoint_of(method: str, path: str) -> str:
    """Name the endpoint that a call's points count against. The grouping is coarser than GitHub's."""
    area = re.search(r"/(?:repos/[^/]+/[^/?]+|repositories/\d+)/([^/?]+)", path)
    return f"{method} {area[1] if area else '/'}"


class CallCost(NamedTuple):
    """What one call counts against."""

    resource: Resource
    urgency: Urgency
    writes: bool = False
    creates: bool = False
    endpoint: str = ""
    """Empty to ask about whichever endpoint is the busiest."""

    @property
    def points(self) -> int:
        return 5 if self.writes else 1


@dataclass(slots=True)
class Quota:
    """An hourly limit, as GitHub's `x-ratelimit-*` headers report it."""

    limit: int
    remaining: int
    reset: float


class Window:
    """A sliding window that allows `limit` units in any `span` seconds."""

    def __init__(self, limit: int, span: float) -> None:
        self._limit = limit
        self._span = span + IN_TRANSIT
        self._spent: deque[float] = deque(maxlen=limit)

    def free_at(self, units: int, share: float) -> float:
        may_stay = int(self._limit * share) - units
        return self._spent[-may_stay - 1] + self._span if len(self._spent) > may_stay else 0

    def spend(self, units: int, now: float) -> None:
        self._spent.extend([now] * units)


class Budget:
    def __init__(self) -> None:
        self.quotas: dict[Resource, Quota] = {}
        self._points: dict[Resource, dict[str, Window]] = {"core": {}, "graphql": {}}
        self._content = (Window(80, MINUTE), Window(500, HOUR))
        self._paused_until = 0.0
        self._refusals = 0

    def free_at(self, call: CallCost) -> float:
        """When the call can be afforded. A time in the past means now."""
        share = SHARE[call.urgency]
        windows = [self._window(call)] if call.endpoint else self._points[call.resource].values()
        times = [self._paused_until]
        times += [window.free_at(call.points, MINUTE_SHARE[call.urgency]) for window in windows]
        if call.creates:
            times += [window.free_at(1, share) for window in self._content]
        quota = self.quotas.get(call.resource)
        if quota and quota.limit - quota.remaining >= quota.limit * share:
            times.append(quota.reset)
        return max(times)

    def spend(self, call: CallCost, now: float) -> None:
        self._window(call).spend(call.points, now)
        if call.creates:
            for window in self._content:
                window.spend(1, now)

    def _window(self, call: CallCost) -> Window:
        windows = self._points[call.resource]
        return windows.setdefault(call.endpoint, Window(POINTS_A_MINUTE[call.resource], MINUTE))

    def observe(self, resource: Resource, quota: Quota) -> None:
        """Record a reported quota. Replies arrive out of order, so a period's lowest count wins."""
        known = self.quotas.get(resource)
        if not known or (quota.reset, -quota.remaining) >= (known.reset, -known.remaining):
            self.quotas[resource] = quota

    def refused(self, call: CallCost, retry_after: float | None, now: float) -> float:
        """Record that GitHub refused a call over a rate limit, and return when to try again."""
        quota = self.quotas.get(call.resource)
        if retry_after is not None:
            self._paused_until = max(self._paused_until, now + retry_after)
        elif quota and quota.remaining == 0 and quota.reset > now:
            return quota.reset
        elif self._paused_until <= now:
            self._refusals = self._refusals + 1 if now < self._paused_until + MINUTE else 0
            self._paused_until = now + MINUTE * 2 ** min(self._refusals, 4)
        return self._paused_until
