"""How an agent's final message names its pull request or asks a question, whatever the Harness."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile

from dispatch.runner.spec import Rewording

CONVENTION = """\
Your final message is read by a program, and then by people.
- If you changed files, start it with a line `Title: ` and a title for the pull request, in the imperative \
and under 70 characters. After that line, describe in Markdown what you changed, why, and how you checked it.
- The title also names the commit, which is made for you, so follow the style of `git log` and any rules \
that the repository has for either. To name the commit otherwise, put a line `Commit: ` under the title. \
Indented lines right under that are the commit's body, for a repository that wants one.
- If you cannot go on without a person's answer, start it with `Question: ` and ask. You will get the reply \
in this conversation. Ask only when a wrong guess would waste the work.
- If nothing needed changing, just report what you found."""
IN_A_REPAIR = """\
The pull request is open already. Start your final message with a line `Commit: `, not with a title, and a \
name for what you changed this time, in the repository's style. Add a line `Title: ` only if the pull \
request's title or description must change: it replaces the title, and the text after it replaces the \
whole description. Amending a commit has no effect: if a check or a person objects to the message of one \
that is pushed, add a line `Reword: `, its hash and the new message."""

MAX_TITLE = 200
FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
A_HASH = re.compile(r"\W*[0-9a-f]{7,40}\b")
REPLY = re.compile(
    r" {0,3}(?:#{1,6}\s++|[-*+]\s++|\d{1,3}[.)]\s++)?(?P<open>[*_`]{0,3})"
    r"reply to (?:review )?(?:thread |comment )?[#`]?(?P<root>\d{1,19})`?(?: ?\([^()]*+\))?[*_`]{0,3}"
    r"(?:\s?(?::|[\u2013\u2014]|-++(?=\s))(?P=open)?|\s*+$)(?P<rest>.*)",
    re.IGNORECASE,
)
"""Starts the answer for a review thread. A repair's message may end with some."""
REWORD = re.compile(
    r" {0,3}(?:[-*+]\s++)?(?P<open>[*_`]{0,3})reword(?: `?(?P<hash>[0-9a-f]{7,40})`?)?"
    r"(?P<close>[*_`]{0,3})\s?:(?P<rest>.*)",
    re.IGNORECASE,
)
LEADING_HASH = re.compile(
    r"(?:`?((?=[a-f]*\d)[0-9a-f]{7,40})\b`?\s*(?::|->|[-\u2014\u2192])?)?(.*)", re.IGNORECASE
)
MARKER = re.compile(
    r" {0,3}(?:#{1,6}\s+)?(?P<open>[*_`]{0,3})(?:(?:PR|pull request)\s+)?"
    r"(?P<word>title|questions?|commit)(?: message)?"
    r"(?P<close>[*_`]{0,3})\s?:(?P<rest>.*)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class FinalMessage:
    text: str
    """The description, the report or the question."""
    title: str = ""
    asks: bool = False
    commit: str = ""
    """The commit's message, where that is not the title."""
    rewordings: tuple[Rewording, ...] = ()


def parse(message: str) -> FinalMessage:
    lines = message.removeprefix("\ufeff").strip().splitlines()
    commit, rewordings = "", list[Rewording]()
    for number, marker in reversed(list(_markers(lines, REWORD))):
        named = LEADING_HASH.match(_rest(marker))
        assert named
        if name := _plain(named[2]):
            text, lines = _with_body(name, lines, number)
            rewordings.insert(0, Rewording(commit=(marker["hash"] or named[1] or "").lower(), message=text))
    for number, marker in _markers(lines):
        if marker["word"].lower() != "commit":
            continue
        # Agents also write "Commit:" before the hash of one that they have made.
        if (name := _plain(_rest(marker))) and not A_HASH.match(name):
            commit, lines = _with_body(name, lines, number)
            break
    return replace(_titled(_joined(lines).splitlines()), commit=commit, rewordings=tuple(rewordings))


def _with_body(name: str, lines: list[str], number: int) -> tuple[str, list[str]]:
    """The name on that line with the indented lines right under it, and the other lines."""
    below = lines[number + 1 :]
    has_body = below and below[0].strip() and not MARKER.match(below[0])
    body = list(takewhile(lambda line: not line[:1].strip(), below)) if has_body else []
    return _joined([name, *map(str.strip, body)]), lines[:number] + below[len(body) :]


def updated(earlier: FinalMessage, later: FinalMessage) -> FinalMessage:
    """Two replies of one Run. One about mending a fault does not replace the account of a named change."""
    is_named = not earlier.asks and (earlier.title or earlier.commit)
    text = later.text if later.asks or later.title or not is_named else earlier.text
    if not later.asks and not earlier.asks:
        text = text or earlier.text or later.text
        answers = split_answers(earlier.text)[1] | split_answers(later.text)[1]
        lines = (f"Reply to {root}:\n{answer}" for root, answer in answers.items())
        text = "\n\n".join([split_answers(text)[0], *lines]).strip()
    title, commit = later.title or earlier.title, later.commit or earlier.commit
    return FinalMessage(text, title, later.asks, commit, later.rewordings or earlier.rewordings)


def split_answers(message: str) -> tuple[str, dict[int, str]]:
    """The message without its answers for review threads, and those by thread. Each runs to the next."""
    lines = message.splitlines()
    if not (starts := dict(_markers(lines, REPLY))):
        return message, {}
    answers: dict[int, str] = {}
    for start, end in pairwise([*starts, len(lines)]):
        root = int(starts[start]["root"])
        answers[root] = _joined(
            [answers.get(root, ""), starts[start]["rest"].strip(), *lines[start + 1 : end]]
        )
    return _joined(lines[: min(starts)]), {root: answer for root, answer in answers.items() if answer}


def _markers(lines: list[str], pattern: re.Pattern[str] = MARKER) -> Iterator[tuple[int, re.Match[str]]]:
    """Those outside code blocks, with their lines' numbers."""
    fence = ""
    for number, line in enumerate(lines):
        if found := FENCE.match(line):
            fence = "" if fence and found[1].startswith(fence) else fence or found[1]
        elif not fence and (marker := pattern.match(line)):
            yield number, marker


def _titled(lines: list[str]) -> FinalMessage:
    """The first marker decides, wherever it stands, since models often put a sentence before it."""
    for number, marker in _markers(lines):
        word = marker["word"].lower()
        if word == "commit" or (word == "questions" and number):  # further down, that is a report's heading
            continue
        before, after = lines[:number], _joined([_rest(marker), *lines[number + 1 :]])
        if word != "title":
            return FinalMessage(_joined([*before, after]), asks=bool(after))
        title, _, description = after.partition("\n")
        return FinalMessage(description.strip() or _joined(before), title=_plain(title))
    return FinalMessage(_joined(lines))


def _rest(marker: re.Match[str]) -> str:
    """What follows the colon, less the end of an emphasis that began before it."""
    closer = "" if marker["close"] else marker["open"][::-1]
    rest = marker["rest"].rstrip()
    return (rest.removeprefix(closer) if rest.startswith(closer) else rest.removesuffix(closer)).strip()


def _plain(title: str) -> str:
    return re.sub(r"^(?:\*\*([^*]+)\*\*|`([^`]+)`)$", r"\1\2", " ".join(title.split()))[:MAX_TITLE]


def _joined(lines: list[str]) -> str:
    return "\n".join(lines).strip()
