"""The one table of what each failure of a Run costs, and what follows it."""

from typing import Literal, NamedTuple

from dispatch.runner.spec import FailureCode

RETRY_DELAY = 60


class FailurePolicy(NamedTuple):
    costs_attempt: bool = False
    """The attempt counts toward `max_attempts`, and the next one is told of the failure."""
    delay: float = 0
    """Seconds before the next Run. Zero where something else holds the work back."""
    limits: tuple[str, ...] = ()
    """The Project's keys that may have caused it. A change to one ends the delay."""
    stops: bool = False
    """Another attempt cannot help, so the Issue goes to a person."""
    keeps_work: bool = False
    """The stop is no fault of the work, so Retry goes on from it."""
    parks: str = ""
    """If set, the Credential is parked, and these words say why."""
    parks_briefly: bool = False
    """The fault passes by itself, so the Credential is tried every few minutes and nobody is called."""
    holds: Literal["project", "credential", "machine"] | None = None
    """What one such failure proves to be at fault. It backs off at once."""
    suspect: Literal["project", "credential"] | None = None
    """What the circuit breaker suspects first. With None, the failure does not count toward a trip."""
    refundable: bool = False
    """The attempt is given back when other Issues fail in the same way."""
    has_output: bool = False
    """The transcript holds a command's output, so the status comment points there."""
    remedy: str = ""
    """For people: who can end the trouble, and how, where the failure's own words do not say."""


_ATTEMPT = FailurePolicy(costs_attempt=True, delay=RETRY_DELAY, suspect="project", refundable=True)

_BY_ITSELF = "That costs no attempt, and Hostler tries again"

FAILURES: dict[FailureCode, FailurePolicy] = {
    # The Credential cannot serve.
    "usage_limit": FailurePolicy(
        parks="it reached a usage limit", remedy=f"{_BY_ITSELF} when the limit resets."
    ),
    "key_refused": FailurePolicy(parks="its key was refused", remedy="The operator can change the key."),
    "provider_down": FailurePolicy(
        parks="its provider is overloaded or failing",
        parks_briefly=True,
        remedy=f"{_BY_ITSELF} within minutes.",
    ),
    "harness_missing": FailurePolicy(holds="credential"),
    # The Project or the Machine cannot.
    "setup_failed": FailurePolicy(holds="project", has_output=True),
    "sandbox_unavailable": FailurePolicy(holds="machine"),
    "disk_full": FailurePolicy(holds="machine"),
    # Nobody's fault.
    "network": FailurePolicy(delay=RETRY_DELAY, suspect="credential"),
    "fetch_failed": FailurePolicy(delay=RETRY_DELAY, suspect="project"),
    "machine_lost": FailurePolicy(suspect="project"),
    "budget_spent": FailurePolicy(delay=RETRY_DELAY, limits=("issue_budget_usd", "daily_budget_usd")),
    # The attempt failed.
    "model_error": _ATTEMPT._replace(suspect="credential"),
    "agent_failed": _ATTEMPT._replace(has_output=True),
    "agent_killed": _ATTEMPT,
    "checkout_failed": _ATTEMPT,
    "conflict_left": _ATTEMPT,
    "internal_error": _ATTEMPT,
    "timeout": _ATTEMPT._replace(
        refundable=False, limits=("timeout",), remedy="The operator can raise the Project's `timeout`."
    ),
    "over_limit": _ATTEMPT._replace(
        refundable=False,
        limits=("memory_mb", "disk_mb", "max_processes"),
        remedy="The operator can raise that limit in the config.",
    ),
    "memory_short": _ATTEMPT._replace(remedy="The operator can add memory, or lower `max_agents`."),
    "disk_short": _ATTEMPT._replace(remedy="The operator can free some disk, or lower `cache_mb`."),
    "verify_failed": _ATTEMPT._replace(refundable=False, has_output=True),
    "secret_in_diff": FailurePolicy(stops=True),
    "host_refused": FailurePolicy(
        stops=True, keeps_work=True, has_output=True, remedy="The operator can allow that in the config."
    ),
}
KEEPING_WORK = frozenset(code for code, policy in FAILURES.items() if policy.keeps_work)
