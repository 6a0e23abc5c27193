"""The agent's answers for review threads, which end its final message. Pure."""

import re
from typing import NamedTuple

from dispatch.runner.harness.message import split_answers

NOTHING = re.compile(r"[\s*_`]*+nothing to add[.!*_`\s]*+", re.IGNORECASE)


class ThreadReply(NamedTuple):
    root: int
    """The id of the thread's first comment."""
    text: str


def split_replies(message: str) -> tuple[str, tuple[ThreadReply, ...]]:
    """The message without its replies, and those."""
    account, answers = split_answers(message)
    return "" if NOTHING.fullmatch(account) else account, tuple(map(ThreadReply._make, answers.items()))
