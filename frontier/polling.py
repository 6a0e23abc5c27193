"""Fast polling for a server with no webhook: which Projects are asked for changes, and how often."""

import heapq
from collections.abc import Callable

from frontier.background import Background
from frontier.cache import DAY, IssueCache
from frontier.github.budget import HOUR, MINUTE, CallCost, Urgency
from frontier.projects import Projects
from frontier.storage import Watch

MOST_PROJECTS = 20
ACTIVE_FOR = 7 * DAY
SHORTEST_INTERVAL = 2
POLLS_A_MINUTE = 279
"""With one sweep of each Project, that is a third of the 900 requests that GitHub allows a minute."""
MOST_A_ROUND = 23
"""The requests that leave a round under five seconds. Others may have what the Projects leave of them."""
PAUSE_AFTER_FAILURE = 15
POLL = CallCost("core", Urgency.AUDIT, endpoint="GET issues")
"""An answer with a change is charged, so polls stop well before the sweep has to."""


def interval_for(requests: int) -> float:
    return max(SHORTEST_INTERVAL, requests * MINUTE / POLLS_A_MINUTE)


class Poller:
    """Calls `poll` for each active Project every few seconds, for as long as no webhook is configured."""

    def __init__(
        self,
        projects: Projects,
        cache: IssueCache,
        background: Background,
        has_webhook: Callable[[], bool],
        poll: Callable[[str], object],
    ) -> None:
        self._projects = projects
        self._cache = cache
        self._background = background
        self._has_webhook = has_webhook
        self._poll = poll
        self.guests: list[Callable[[int], int]] = []
        """Each is told how many requests it may add to a round, and answers how many it has begun."""
        self._running = False
        self._paused_until: dict[int, float] = {}

    def start(self) -> None:
        """Called at each sweep, since the config may have changed."""
        if not self._running and not self._has_webhook():
            self._running = True
            self._background.later("poll", SHORTEST_INTERVAL, self._tick)

    def pause(self, watch: Watch) -> None:
        self._paused_until[watch.id] = self._background.clock.now() + PAUSE_AFTER_FAILURE

    def _tick(self) -> None:
        if self._has_webhook():
            self._running = False
            return
        now = self._background.clock.now()
        chosen = self._active(now)
        requests = len(chosen)
        for guest in self.guests:
            requests += guest(MOST_A_ROUND - requests)
        self._background.later("poll", interval_for(requests), self._tick)
        for watch in chosen:
            affordable = self._projects.client(watch.name).budget.free_at(POLL) <= now
            if affordable and self._paused_until.get(watch.id, 0) <= now:
                self._poll(watch.name)

    def _active(self, now: float) -> list[Watch]:
        """Choose the Projects with approved work, latest approval first, then those that had some lately.

        One that was only just installed counts too, so that a first label is seen as soon as any other.
        """
        ranks: dict[str, tuple[float, float, float]] = {}
        for name, watch in self._projects.watches.items():
            if watch.released or not watch.synced or self._projects.fault(name):
                continue
            statuses = self._cache.issue_statuses.get(name, {}).values()
            approved_at = max((each.approval.at for each in statuses if each.approval), default=0)
            if approved_at and watch.had_work_at < now - HOUR:
                watch.had_work_at = now
                self._projects.save(watch)
            if max(watch.had_work_at + HOUR, watch.since) > now - ACTIVE_FOR:
                ranks[name] = approved_at, watch.had_work_at, watch.since
        return [
            self._projects.watches[name] for name in heapq.nlargest(MOST_PROJECTS, ranks, ranks.__getitem__)
        ]
