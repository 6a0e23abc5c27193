"""How an agent's final message names its pull request or asks a question, whatever the Harness."""

import re
from dataclasses import dataclass

CONVENTION = """\
Your final message is read by a program, and then by people.
- If you changed files, start it with a line `Title: ` and a title for the pull request, in the imperative \
and under 70 characters. After that line, describe in Markdown what you changed, why, and how you checked it.
- If you cannot go on without a person's answer, start it with `Question: ` and ask. You will get the reply \
in this conversation. Ask only when a wrong guess would waste the work.
- If nothing needed changing, just report what you found."""

MAX_TITLE = 200
FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
MARKER = re.compile(
    r" {0,3}(?:#{1,6}\s+)?(?P<open>[*_`]{0,3})(?:(?:PR|pull request)\s+)?(?P<word>title|questions?)"
    r"(?P<close>[*_`]{0,3})\s?:(?P<rest>.*)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class FinalMessage:
    text: str
    """The description, the report or the question."""
    title: str = ""
    asks: bool = False


def parse(message: str) -> FinalMessage:
    """The first marker outside a code block decides, since models often put a sentence before it."""
    lines = message.removeprefix("\ufeff").strip().splitlines()
    fence = ""
    for number, line in enumerate(lines):
        if found := FENCE.match(line):
            fence = "" if fence and found[1].startswith(fence) else fence or found[1]
        elif not fence and (marker := MARKER.match(line)):
            word = marker["word"].lower()
            if word == "questions" and number:
                continue  # Further down, it is a report's heading.
            before, after = lines[:number], _joined([_rest(marker), *lines[number + 1 :]])
            if word != "title":
                return FinalMessage(_joined([*before, after]), asks=bool(after))
            title, _, description = after.partition("\n")
            text = description.strip() or _joined(before)
            return FinalMessage(text, title=_plain(title))
    return FinalMessage(_joined(lines))


def _rest(marker: re.Match[str]) -> str:
    """What follows the colon, less the end of an emphasis that began before it."""
    closer = "" if marker["close"] else marker["open"][::-1]
    rest = marker["rest"].rstrip()
    return (rest.removeprefix(closer) if rest.startswith(closer) else rest.removesuffix(closer)).strip()


def _plain(title: str) -> str:
    return re.sub(r"^\*\*([^*]+)\*\*$", r"\1", " ".join(title.split()))[:MAX_TITLE]


def _joined(lines: list[str]) -> str:
    return "\n".join(lines).strip()
