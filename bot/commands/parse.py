"""Which slash commands a comment holds."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dispatch.refusal import Refusal
from frontier.rules.markdown import legible, parts, visible
from frontier.rules.syntax import Document, parse

MAX_COMMANDS = 10


class Help(NamedTuple):
    usage: str
    text: str
    arguments: str = ""
    """A pattern for its arguments, in lower case and with single spaces."""


COMMANDS = {
    "dispatch": Help(
        "/dispatch [anyway|all|together]",
        "Approve the Issue and queue it ahead of the fleet. On a plan, `all` approves its children, and "
        "`together` also lands them in one pull request.",
        "(anyway|all|together|all together)?",
    ),
    "priority": Help(
        "/priority low|normal|high|critical [preempt]",
        "Set the Issue's level.",
        "(low|normal|high|critical)( preempt)?",
    ),
    "next": Help("/next", "Put the Issue ahead of its Project's other fresh Issues."),
    "hold": Help("/hold", "Neither start the Issue nor merge its pull request.", "(cancel)?"),
    "release": Help("/release", "Lift the hold."),
    "unhold": Help("/unhold", "The same as /release."),
    "pause": Help("/pause", "Interrupt the Run and keep its work."),
    "resume": Help("/resume", "Continue a paused Run."),
    "abort": Help("/abort", "End the Run and hand the Issue to a person."),
    "retry": Help("/retry", "Approve the Issue again, with fresh attempts."),
    "why": Help("/why", "Say in the status comment what the Issue is waiting for."),
    "fix": Help("/fix [TEXT]", "Have the agent repair its pull request.", ".*"),
}

_TAKE_A_REASON = ("hold", "pause")
"""Refusing these would let work go on that a writer meant to stop, and both are easily undone."""

_LINE = re.compile(
    rf"[ \xa0]{{0,3}}/(?P<name>{'|'.join(COMMANDS)})(?:[.!?:,]?\s(?P<rest>.*)|[.!?]?)", re.IGNORECASE
)
_ANY_BOTS = re.compile(r"[ \xa0]{0,3}/[\w-]++(?:\s|$)")
_QUOTING_TAG = re.compile(r"<(/?)(?:pre|code|blockquote|script|style|textarea|del|s)[\s>]", re.IGNORECASE)
_MAIL_HISTORY = re.compile(
    r"^[ *]*+(?:-{2,}+ ?(?:original|forwarded|urspr|message d|mensaje)[^\n]{0,80}- *+$"
    r"|begin forwarded message:"
    r"|(?:from|von|de) ?:[^\n]*+\n[ *]*+(?:sent|date|to|gesendet|envoy\w+|enviado)\b[^\n:]{0,4}:"
    # Who wrote it, with a time or an address. History that is marked as a quote may have an answer below it.
    r"|(?:on (?=[^:]{0,200}(?:@|\d:\d))(?:[^\n]{0,200}+\n)??[^\n]{0,200}wrote"
    r"|[^\n@]{0,200}+@[^\n>]{1,80}+>[^\n:]{0,20}+): *+$(?!\s*+>))",
    re.IGNORECASE | re.MULTILINE,
)


class SlashCommand(NamedTuple):
    name: str
    args: list[str]
    """In lower case; but the one argument of `/fix` is its text as written."""


class Misuse(NamedTuple):
    name: str
    advice: str
    """Markdown."""


def read_commands(body: str) -> list[SlashCommand]:
    return [found for found in read_attempts(body) if isinstance(found, SlashCommand)]


def read_attempts(body: str) -> list[SlashCommand | Misuse]:
    """Each line that is meant for Hostler, in order. Refuses a comment that has too many."""
    if "/" not in body or not any(_LINE.fullmatch(line) for line in legible(body).splitlines()):
        return []
    document = parse(body)
    lines = _own_lines(document)
    found = [(number, line) for number, text in enumerate(lines) if (line := _LINE.fullmatch(text))]
    if len(found) > MAX_COMMANDS:
        raise Refusal(
            "too_many_commands",
            f"this comment has {len(found)} commands and the limit is {MAX_COMMANDS}, so none was run; "
            "spread them over several comments",
        )
    return list(_attempts(document, lines, found))


def _attempts(
    document: Document, lines: list[str], found: list[tuple[int, re.Match[str]]]
) -> Iterator[SlashCommand | Misuse]:
    quoted = {number for block in document.blocks if block.quoted for number in block.lines}
    for number, line in found:
        name, args = line["name"].casefold(), (line["rest"] or "").lower().rstrip(".! \t\xa0").split()
        if name not in COMMANDS:
            continue  # Patterns ignore the dots on a Turkish i.
        if number in quoted:
            yield Misuse(name, "It reads as part of the quote above it. Put an empty line before it.")
        elif name == "fix":
            yield SlashCommand(name, _fix_text(document, lines, number))
        elif name in _TAKE_A_REASON and args and not args[0].startswith("cancel"):
            yield SlashCommand(name, [])
        elif name == "hold" and args not in ([], ["cancel"]):
            yield Misuse(name, "To lift the hold, type `/release`. To set one, type `/hold`.")
        elif not re.fullmatch(COMMANDS[name].arguments, " ".join(args)):
            yield Misuse(name, f"Usage: `{COMMANDS[name].usage}`. {COMMANDS[name].text}")
        else:
            lifts_a_hold = name == "unhold" or (name == "hold" and args)
            yield SlashCommand("release", []) if lifts_a_hold else SlashCommand(name, args)


def _fix_text(document: Document, lines: list[str], start: int) -> list[str]:
    """It goes on to the next command, code blocks and all."""
    stop = next((at for at in range(start + 1, len(lines)) if _ANY_BOTS.match(lines[at])), len(lines))
    text = re.sub(r"(?i)/fix[.!?:,]?", "", visible("\n".join(document.lines[start:stop])), count=1).strip()
    return [text] if text else []


def _own_lines(document: Document) -> list[str]:
    """The comment's lines down to any mail history, with code and what is hidden blotted out."""
    pieces = []
    quoting = 0
    for part, source in parts(document):
        if part == "tag" and (tag := _QUOTING_TAG.match(source)):
            quoting = max(0, quoting + (-1 if tag[1] else 1))
        if part == "hidden":
            # Four spaces, so that what follows it on its line does not start the line.
            pieces.append(re.sub(r"[^\n]+", "    ", source))
        else:
            pieces.append(re.sub(r"[^\n]+", "`", source) if quoting or part == "code" else source)
    text = _MAIL_HISTORY.split(legible("".join(pieces)), maxsplit=1)[0]
    return text.split("\n")[:-1]
