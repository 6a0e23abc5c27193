"""Which children of a plan hold up the rest for longest. Pure."""

from collections.abc import Mapping, Sequence

from frontier.rules.cycles import knots
from frontier.rules.refs import Ref


def chains_behind(waits_for: Mapping[Ref, Sequence[Ref]]) -> dict[Ref, int]:
    """For each Issue, the length of the longest chain of the others that waits for it."""
    chains = dict.fromkeys(waits_for, 0)
    blockers_first = knots(waits_for, lambda ref: (each for each in waits_for[ref] if each in chains))
    for group in reversed(list(blockers_first)):
        for ref in group:
            for blocker in (chains.keys() & waits_for[ref]).difference(group):
                chains[blocker] = max(chains[blocker], chains[ref] + 1)
    return chains
