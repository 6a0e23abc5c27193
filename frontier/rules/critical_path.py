"""How much of a plan is held up by one of its children. Pure."""

from collections.abc import Callable, Iterable

from frontier.rules.cycles import knots
from frontier.rules.refs import Ref


def chain_behind(ref: Ref, waiters: Callable[[Ref], Iterable[Ref]], is_work: Callable[[Ref], bool]) -> int:
    """The most Runs that must follow this Issue's, one after another. A cycle counts as one Issue."""
    chains: dict[Ref, int] = {}
    for group in knots([ref], waiters):  # each comes after all that wait for it
        behind = (waiter for member in group for waiter in waiters(member) if waiter in chains)
        chains |= dict.fromkeys(group, max((chains[each] + is_work(each) for each in behind), default=0))
    return chains[ref]
