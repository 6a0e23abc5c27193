"""The description of a plan's own pull request. Pure."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from frontier.rules.cycles import knots
from frontier.rules.markdown import defused, literal
from frontier.rules.refs import Ref
from frontier.wording import dollars, first_few, shortened

MOST_LISTED = 200
TITLE_LENGTH = 100
LONGEST_DESCRIPTION = 60_000
"""GitHub takes 65,536 characters."""
SHORTEST_QUOTE = 200
GAP = "\n\n… (more in its pull request) …\n\n"
SAID = "\n\n## What each agent said"
NO_ROOM = "\n\nThere is no room for what each agent said. Read that in the children's pull requests."


class MergedChild(NamedTuple):
    ref: Ref
    title: str
    pull: int | None
    size: tuple[int, int, int] | None
    """Files changed, lines added, lines removed."""
    cost_usd: float
    unchecked: bool
    """It was merged with no `verify`."""
    blockers: tuple[Ref, ...]
    account: str = ""
    """Its agent's description of the change."""


class DroppedChild(NamedTuple):
    """One that left the plan after its merge."""

    ref: Ref
    pull: int
    account: str


def in_review_order(children: Mapping[Ref, MergedChild]) -> list[MergedChild]:
    """As given, except that each comes after its blockers."""
    groups = knots(children, lambda ref: (each for each in children[ref].blockers if each in children))
    return [children[ref] for group in groups for ref in group]


def description(
    plan: Ref, children: Sequence[MergedChild], left: Sequence[Ref], dropped: Sequence[DroppedChild]
) -> str:
    """It never closes the plan, which may have children elsewhere or still to come."""
    listed = in_review_order({child.ref: child for child in children})
    lines = [
        f"The work of the plan #{plan.number}, in the order for review.\n",
        "| Issue | Title | Pull request | Size | Cost |\n|---|---|---|---|---|",
        *map(_row, listed[:MOST_LISTED]),
        f"\nIn all, {len(listed)} for {dollars(sum(child.cost_usd for child in listed))}.",
    ]
    if any(child.unchecked for child in listed):
        lines.append("\nThe steps are unchecked: no `verify` ran before they were merged here.")
    if dropped:
        names = first_few([f"#{child.ref.number} (in #{child.pull})" for child in dropped], MOST_LISTED)
        lines.append(
            f"\n**No longer part of the plan, but already merged here:** {names}. "
            "Unless that code has been reverted since, it lands too. `/fix` can ask for a revert."
        )
    if left:
        lines.append(f"\nStill to come: {first_few([f'#{ref.number}' for ref in left], MOST_LISTED)}.")
    lines.append(
        "\n" + ", ".join(f"closes #{child.ref.number}" for child in listed[:MOST_LISTED]).capitalize()
    )
    text = "\n".join(lines)
    return text + _accounts([*listed, *dropped], LONGEST_DESCRIPTION - len(text))


def _accounts(children: Sequence[MergedChild | DroppedChild], room: int) -> str:
    """The short ones whole, and the long ones in equal shares of what is left."""
    said, quotes = [child for child in children if child.account], dict[Ref, str]()
    room -= len(SAID)
    for child in sorted(said, key=lambda child: len(child.account)):
        heading = f"\n\n### #{child.ref.number}, in #{child.pull}\n\n"
        if (share := room // (len(said) - len(quotes)) - len(heading)) < SHORTEST_QUOTE:
            return NO_ROOM
        # A share that an account cannot fill is left out of the cache's key.
        quotes[child.ref] = heading + _quote(child.account, min(share, 10 * len(child.account) + 100))
        room -= len(quotes[child.ref])
    return SAID + "".join(quotes[child.ref] for child in said) if said else ""


@lru_cache(maxsize=2 * MOST_LISTED)
def _quote(account: str, room: int) -> str:
    """A long one keeps its ends, since caveats tend to come last."""
    kept = min(len(account), room)
    while True:
        ends = account[: kept // 2] + GAP + account[len(account) - kept // 2 :]
        lines = (account if kept == len(account) else ends).splitlines()
        # Cutting and quoting can change what is code, so it is defused again.
        quote = defused("\n".join(f"> {line}".rstrip() for line in lines))
        if len(quote) <= room or not kept:
            return quote
        kept = kept * 9 // 10 * room // len(quote)


def _row(child: MergedChild) -> str:
    pull = f"#{child.pull}" if child.pull else ""
    size = f"+{child.size[1]} -{child.size[2]}" if child.size else ""
    title = literal(shortened(child.title, TITLE_LENGTH))
    return f"| #{child.ref.number} | {title} | {pull} | {size} | {dollars(child.cost_usd)} |"
