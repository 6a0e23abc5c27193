"""Primary, secondary and content-creation rate limits, on the injected clock."""

from collections import defaultdict, deque
from dataclasses import dataclass

from tests.standin.refusal import Refused

SECONDARY = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."
CONTENT = (
    "You have exceeded a secondary rate limit and have been temporarily blocked from content creation. "
    "Please retry your request again later."
)


@dataclass
class Limits:
    hourly: int | None = None
    """None gives GitHub's formula, which grows with the installation."""
    graphql_hourly: int | None = None
    points_per_minute: int = 900
    graphql_points_per_minute: int = 2000
    content_per_minute: int = 80
    content_per_hour: int = 500
    concurrent: int = 100

    def off(self):
        for name in vars(self):
            setattr(self, name, 10**9)

    def quota(self, resource, repositories):
        chosen = self.graphql_hourly if resource == "graphql" else self.hourly
        return chosen or min(5000 + (50 * repositories if repositories > 20 else 0), 12_500)


@dataclass
class Quota:
    resource: str
    limit: int = 0
    used: int = 0
    reset: int = 0

    @property
    def remaining(self):
        return max(self.limit - self.used, 0)

    def figures(self):
        return {"limit": self.limit, "used": self.used, "remaining": self.remaining, "reset": self.reset}

    def headers(self):
        figures = self.figures() | {"resource": self.resource}
        return {f"x-ratelimit-{name}": str(value) for name, value in figures.items()}


class Window:
    """What was spent in the last so many seconds."""

    def __init__(self, seconds):
        self.seconds, self.times = seconds, deque()

    def spent(self, now):
        while self.times and self.times[0] <= now - self.seconds:
            self.times.popleft()
        return len(self.times)

    def add(self, now, points=1):
        self.times.extend([now] * points)


class Meter:
    """The spending of one installation or person."""

    def __init__(self, github):
        self.github = github
        self.quotas = {resource: Quota(resource) for resource in ("core", "graphql")}
        self.points = defaultdict(lambda: Window(60))
        self.content_minute, self.content_hour = Window(60), Window(3600)
        self.in_flight = 0

    def quota(self, resource, repositories=0):
        quota, now = self.quotas[resource], self.github.now()
        if now >= quota.reset:
            quota.used, quota.reset = 0, now + 3600
        quota.limit = self.github.limits.quota(resource, repositories)
        return quota

    def admit(self, resource, endpoint, *, writes, creates):
        """GitHub documents its points a minute as a limit on "requests to a single endpoint"."""
        limits, now, points = self.github.limits, self.github.now(), 5 if writes else 1
        allowed = limits.graphql_points_per_minute if resource == "graphql" else limits.points_per_minute
        if self.points[endpoint].spent(now) + points > allowed or self.in_flight > limits.concurrent:
            raise Refused(403, SECONDARY, headers={"retry-after": "60"})
        self.points[endpoint].add(now, points)
        if not creates:
            return
        if (
            self.content_minute.spent(now) >= limits.content_per_minute
            or self.content_hour.spent(now) >= limits.content_per_hour
        ):
            raise Refused(403, CONTENT)
        self.content_minute.add(now)
        self.content_hour.add(now)
