"""What follows a Run's Outcome. Pure."""

from enum import Enum, auto
from typing import NamedTuple

from dispatch.runner.spec import Outcome
from dispatch.runs.live import Halt
from dispatch.scheduler.credentials import PARKING
from dispatch.wording import headline
from frontier.rules.issue_status import Why

RETRY_DELAY = 60
NOT_THE_ISSUES_FAULT = {
    # Something else holds the work back in these cases, so they need no delay of their own.
    **dict.fromkeys(
        (*PARKING, "setup_failed", "sandbox_unavailable", "harness_missing", "disk_full", "machine_lost"), 0
    ),
    "network": RETRY_DELAY,
    "budget_spent": RETRY_DELAY,
}
NO_USE_RETRYING = frozenset({"secret_in_diff"})
INTERRUPTIONS = {
    None: Why("stranded", "its Run was cut off, and will be resumed"),
    Halt.BREAKER: Why("breaker", "the circuit breaker stopped the pass before it started"),
    Halt.BUDGET: Why("daily_budget", "paused because the daily budget is spent"),
    Halt.SHUTDOWN: Why("shutdown", "paused while Hostler restarts"),
    Halt.PREEMPT: Why("preempted", "paused to make room for critical work"),
    Halt.PAUSE: Why("paused", "paused"),
}


class Next(Enum):
    DELIVER = auto()
    REPORT = auto()
    ASK = auto()
    PAUSE = auto()
    RESUME = auto()
    """Wait for a slot, keeping the claim."""
    RETRY = auto()
    """Go back to the Frontier."""
    STOP = auto()


class Verdict(NamedTuple):
    next: Next
    why: Why = Why("", "")
    charged: bool = False
    delay: float = 0


def judge(
    outcome: Outcome, halt: Halt | None, message: str, *, has_work: bool, over_budget: Why | None
) -> Verdict:
    """`message` is what came with the halt. Whether a charged attempt was the last is for the caller."""
    if halt is Halt.ABORT:
        return Verdict(Next.STOP, Why("aborted", message))
    if outcome.kind == "question":
        return Verdict(Next.ASK)
    if outcome.kind == "done":
        return Verdict(Next.DELIVER if has_work else Next.REPORT)
    if over_budget:
        return Verdict(Next.STOP, over_budget)
    if halt is Halt.PAUSE:
        return Verdict(Next.PAUSE, Why("paused", message if outcome.failure is None else ""))
    if outcome.failure is None:
        return Verdict(Next.RETRY if halt is Halt.BREAKER else Next.RESUME, INTERRUPTIONS[halt])
    why = Why(outcome.failure.code, headline(outcome.failure.message))
    if why.code in NO_USE_RETRYING:
        return Verdict(Next.STOP, why)
    if why.code in NOT_THE_ISSUES_FAULT:
        keeps_claim = has_work or why.code == "machine_lost"
        return Verdict(Next.RESUME if keeps_claim else Next.RETRY, why, delay=NOT_THE_ISSUES_FAULT[why.code])
    return Verdict(Next.RETRY, why, charged=True, delay=RETRY_DELAY)
