"""GitHub answers from replicas and writes timelines in the background, so what is new may not show yet."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from frontier.clock import Clock

T = TypeVar("T")
PAUSES = (0.25, 0.5, 1, 2, 4, 8)
NEW_TOKEN = 5
"""For how many seconds a token that was just made may still be refused."""
# How GitHub words a 422 about a branch, a commit, an Issue or a pull request that it does not see.
UNSEEN = (
    "could not resolve to a node",
    "issue not found",
    "head invalid",
    "head sha can't be blank",
    "no commits between",
    "no commit found",
)


async def caught_up(ask: Callable[[], Awaitable[T]], is_behind: Callable[[T], bool], clock: Clock) -> T:
    """The first answer that is not behind, or else the last."""
    answer = await ask()
    for pause in PAUSES:
        if not is_behind(answer):
            break
        await clock.sleep(pause)
        answer = await ask()
    return answer
