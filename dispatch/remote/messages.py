"""What a worker and the server tell each other besides RunSpecs and Outcomes."""

from dispatch.runner.spec import HarnessName, Message, RunMessage, Secret
from frontier.rules.issue_status import Why

PACK = "application/x-git-packed-objects"


class Address(Message):
    """How to reach Temporal."""

    address: str
    namespace: str
    tls: bool
    api_key: Secret


class Briefing(Message):
    machine: str
    engine: Address
    queue: str
    credentials: dict[str, Secret]
    harnesses: frozenset[HarnessName]
    min_free_disk_mb: int
    cache_mb: int
    discard: tuple[str, ...]
    """Checkouts that it should delete."""


class Offer(Message):
    credentials: frozenset[str]
    """Those whose keys it has."""
    hold: Why | None = None
    sandbox_hold: Why | None = None
    discarded: tuple[str, ...] = ()
    leaving: bool = False


LEAVING = Offer(credentials=frozenset(), leaving=True)


class RunNews(Message):
    """What has come into a live Run's inbox, and whether it is to stop."""

    messages: tuple[RunMessage, ...] = ()
    daily_budget_spent: bool = False
    stop: bool = False
