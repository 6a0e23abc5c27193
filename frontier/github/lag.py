"""Retries for replication lag: something new may not show on GitHub for a few seconds."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from tenacity import AsyncRetrying, retry_if_result, stop_after_attempt, wait_chain, wait_fixed

from frontier.clock import Clock

T = TypeVar("T")
PAUSES = (0.25, 0.5, 1, 2, 4, 8)
SHOWS_WITHIN = 10 + sum(PAUSES)
"""Seconds from sending a write until lists show it. GitHub works on a request for ten at most, then lags."""
NEW_TOKEN = 5
"""For how many seconds a token that was just made may still be refused."""
# How GitHub words a 422 about a branch, a commit, an Issue or a pull request that it does not see.
NOT_YET_VISIBLE = (
    "could not resolve to a node",
    "issue not found",
    "head invalid",
    "head sha can't be blank",
    "no commits between",
    "no commit found",
)


async def caught_up(
    ask: Callable[[], Awaitable[T]],
    is_behind: Callable[[T], bool],
    clock: Clock,
    pauses: Sequence[float] = PAUSES,
) -> T:
    """Call `ask` until its answer is not `is_behind` or the pauses run out. Returns the last answer."""

    async def attempt() -> T:
        return await ask()

    retrying = AsyncRetrying(
        retry=retry_if_result(is_behind),
        wait=wait_chain(*map(wait_fixed, pauses)),
        stop=stop_after_attempt(len(pauses) + 1),
        sleep=clock.sleep,
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )
    return await retrying(attempt)


async def find_created(find: Callable[[], Awaitable[T | None]], sent_at: float, clock: Clock) -> T | None:
    """Look for what a request may have created, though its answer was lost to a failure or a crash.

    `sent_at` is when it was sent, or 0 if none was. While it may be in flight, absence proves nothing.
    """
    is_recent = clock.now() < sent_at + SHOWS_WITHIN
    if (found := await find()) is None and is_recent:
        await clock.sleep(min(max(sent_at + SHOWS_WITHIN - clock.now(), 0), SHOWS_WITHIN))
        found = await find()
    return found
