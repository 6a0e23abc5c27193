"""The description of a plan's own pull request. Pure."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from frontier.rules.cycles import knots
from frontier.rules.markdown import literal
from frontier.rules.refs import Ref
from frontier.wording import dollars, first_few, shortened

MOST_LISTED = 200
TITLE_LENGTH = 100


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


def in_review_order(children: Mapping[Ref, MergedChild]) -> list[MergedChild]:
    """As given, except that each comes after its blockers."""
    groups = knots(children, lambda ref: (each for each in children[ref].blockers if each in children))
    return [children[ref] for group in groups for ref in group]


def description(
    plan: Ref, children: Sequence[MergedChild], left: Sequence[Ref], dropped: Sequence[tuple[int, int]]
) -> str:
    """It never closes the plan, which may have children elsewhere or still to come.

    `dropped` has the number and the pull request of each child that left the plan after its merge.
    """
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
        names = first_few([f"#{number} (in #{pull})" for number, pull in dropped], MOST_LISTED)
        lines.append(
            f"\n**No longer part of the plan, but already merged here:** {names}. "
            "Unless that code has been reverted since, it lands too. `/fix` can ask for a revert."
        )
    if left:
        lines.append(f"\nStill to come: {first_few([f'#{ref.number}' for ref in left], MOST_LISTED)}.")
    lines.append(
        "\n" + ", ".join(f"closes #{child.ref.number}" for child in listed[:MOST_LISTED]).capitalize()
    )
    return "\n".join(lines)


def _row(child: MergedChild) -> str:
    pull = f"#{child.pull}" if child.pull else ""
    size = f"+{child.size[1]} -{child.size[2]}" if child.size else ""
    title = literal(shortened(child.title, TITLE_LENGTH))
    return f"| #{child.ref.number} | {title} | {pull} | {size} | {dollars(child.cost_usd)} |"
