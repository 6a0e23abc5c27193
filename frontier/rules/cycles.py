"""Finds the groups of Issues that wait for each other."""

from collections.abc import Callable, Iterable, Iterator

from frontier.rules.refs import Ref


def knots(roots: Iterable[Ref], waits_for: Callable[[Ref], Iterable[Ref]]) -> Iterator[list[Ref]]:
    """The strongly connected components that the roots reach, lone Issues included.

    Tarjan's method with a stack of its own, since a chain may be thousands deep.
    """
    order: dict[Ref, int] = {}
    lowest: dict[Ref, int] = {}
    unplaced: list[Ref] = []
    path: list[tuple[Ref, Iterator[Ref], int]] = []

    def enter(ref: Ref) -> None:
        order[ref] = lowest[ref] = len(order)
        path.append((ref, iter(waits_for(ref)), len(unplaced)))
        unplaced.append(ref)

    for root in roots:
        if root not in order:
            enter(root)
        while path:
            ref, onward, start = path[-1]
            if (other := next(onward, None)) is not None:
                if other not in order:
                    enter(other)
                elif other in lowest:
                    lowest[ref] = min(lowest[ref], order[other])
                continue
            path.pop()
            if lowest[ref] < order[ref]:
                lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[ref])
                continue
            members = unplaced[start:]
            del unplaced[start:]
            for member in members:
                del lowest[member]
            yield members
