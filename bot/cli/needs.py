"""Needs a person, as `status` and `report` print it."""

from collections.abc import Iterable

from bot.cli.listing import Item
from bot.cli.remedies import with_remedy
from frontier.wording import counted, dollars, shortened

QUESTION_LENGTH = 300
COMMANDS = ("retry", "resume", "dispatch")
"""The acts that `hostler task` has."""


def need_lines(needs: Iterable[Item]) -> list[str]:
    return [_need(need) for need in needs]


def review_lines(needs: Iterable[Item]) -> list[str]:
    return [f"{place}. {_review(need)}" for place, need in enumerate(needs, 1)]


def _need(need: Item) -> str:
    asked = shortened(" ".join(need["question"].split()), QUESTION_LENGTH)
    parts = [asked or with_remedy(need["note"], need["code"]), _holds_up(need)]
    parts += [f"`hostler task {act} {need['task']}`" for act in need["acts"] if act in COMMANDS]
    parts += [need["pull_url"]] * (need["kind"] == "check")
    text = "; ".join(filter(None, parts))
    return f"{need['task']} {need['title']} ({need['kind'].replace('_', ' ')}): {text}".removesuffix(": ")


def _review(need: Item) -> str:
    parts = need["note"], _holds_up(need), need["pull_url"]
    return f"{need['task']} {need['title']} ({dollars(need['cost_usd'])}): {'; '.join(filter(None, parts))}"


def _holds_up(need: Item) -> str:
    return f"holds up {counted(need['holds_up'], 'other Issue')}" if need["holds_up"] else ""
