"""The agent's answers for review threads, which end its final message. Pure."""

import re
from typing import NamedTuple

from dispatch.runner.harness.message import FENCE

NOTHING = re.compile(r"[\s*_`]*+nothing to add[.!*_`\s]*+", re.IGNORECASE)
HEADING = re.compile(
    r" {0,3}(?:#{1,6}\s++|[-*]\s++|\d{1,3}[.)]\s++)?(?P<open>[*_`]{0,3})reply to (?:thread |comment )?#?"
    r"(?P<root>\d{1,19})(?: ?\([^()]*+\))?[*_`]{0,3}(?:\s?:(?P=open)?|\s*+$)(?P<rest>.*)",
    re.IGNORECASE,
)


class ThreadReply(NamedTuple):
    root: int
    """The id of the thread's first comment."""
    text: str


def split_replies(message: str) -> tuple[str, tuple[ThreadReply, ...]]:
    """The message without its replies, and those. Each runs to the next one; a code block starts none."""
    account: list[str] = []
    replies: dict[int, list[str]] = {}
    section, fence = account, ""
    for line in message.splitlines():
        if found := FENCE.match(line):
            fence = "" if fence and found[1].startswith(fence) else fence or found[1]
        elif not fence and (heading := HEADING.match(line)):
            section = replies.setdefault(int(heading["root"]), [])
            section.append(heading["rest"].strip())
            continue
        section.append(line)
    text = "\n".join(account).strip() if replies else message
    answers = (ThreadReply(root, "\n".join(lines).strip()) for root, lines in replies.items())
    return "" if NOTHING.fullmatch(text) else text, tuple(each for each in answers if each.text)
