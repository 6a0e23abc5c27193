"""What can be made to go wrong for the App, and the record of its calls."""

import inspect
import random
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property


@dataclass
class Faults:
    drop_webhooks: bool = False
    latency_ms: float = 0
    fail: dict[str, int] = field(default_factory=dict)
    """The status that each repository answers with. "*" stands for every call."""
    hang: list[str] = field(default_factory=list)
    duplicate_webhooks: bool = False
    reorder_webhooks: bool = False
    lose_webhooks: float = 0
    fail_before: float = 0
    """The share of calls that get a 502 and have no effect."""
    fail_after: float = 0
    """The share of calls that take effect and then get a 502."""
    lag_s: float = 0
    """For so long a new token is refused, and a new branch, Issue, comment or event does not show."""
    mergeable_s: float = 0
    """For so long after it is first asked, `mergeable` is still being worked out."""
    max_nodes: int | None = None
    """A query that could return more is over GitHub's resource limits."""
    refuse_pushes: str | None = None
    """The reason with which every push is rejected."""
    seed: int = 0

    @cached_property
    def dice(self):
        return random.Random(self.seed)

    def strikes(self, share):
        return share > 0 and self.dice.random() < share

    def failure(self, repos):
        return next((status for name, status in self.fail.items() if name.lower() in {"*", *repos}), None)

    def hangs(self, repos):
        return any(name.lower() in {"*", *repos} for name in self.hang)


@dataclass(slots=True, eq=False)
class Call:
    method: str
    path: str
    query: dict
    body: object
    repo: str | None
    started: float
    ended: float | None = None
    status: int = 0
    charged: bool = False
    write: bool = False


@dataclass(eq=False)
class Hook:
    """Lets a test act just before or just after a call of the App's."""

    method: str
    pattern: str
    action: Callable
    times: int | None
    fired: int = 0

    def remove(self):
        self.times = self.fired

    async def offer(self, call):
        if self.fired == self.times or self.method not in ("*", call.method):
            return
        query = call.body.get("query", "") if isinstance(call.body, dict) else ""
        if re.search(self.pattern, call.path) or (query and re.search(self.pattern, query)):
            self.fired += 1
            if inspect.isawaitable(result := self.action(call)):
                await result


def in_series(calls):
    """The length of the longest chain of calls in which each began after the one before had ended."""
    count, free_at = 0, float("-inf")
    for call in sorted(calls, key=lambda call: call.ended):
        if call.started >= free_at:
            count, free_at = count + 1, call.ended
    return count
