"""The Issues' needs, kept in order. After a change it recomputes only those that depend on it."""

from collections.abc import Callable, Collection, Iterable, Mapping

from sortedcontainers import SortedKeyList

from dispatch.views.need_rules import Need, Situation, awaited_by, linked_need, own_need, place_of
from frontier.rules.graph import Index, reindex
from frontier.rules.refs import Ref

Sees = Callable[[str], bool]
"""Whether a viewer may see a Project."""


class NeedIndex:
    def __init__(self) -> None:
        self._own: dict[Ref, Need] = {}
        self._awaits: dict[Ref, tuple[Ref, ...]] = {}
        self._waiters: Index = {}
        self.needs: dict[Ref, Need] = {}
        self._in_order: SortedKeyList[Need, tuple[object, ...]] = SortedKeyList(key=place_of)

    def __len__(self) -> int:
        return len(self.needs) + len(self._awaits)

    def __contains__(self, ref: Ref) -> bool:
        return ref in self.needs or ref in self._awaits

    def update(self, changed: Collection[Ref], situation: Situation) -> None:
        """Call with each Issue that was judged again, or whose Task, Landing or settings have changed."""
        rewired: set[Ref] = set()
        for ref in changed:
            before, after = self._awaits.pop(ref, ()), awaited_by(ref, situation)
            rewired |= reindex(self._waiters, ref, before, after)
            if after:
                self._awaits[ref] = after
            self._own.pop(ref, None)
            if own := own_need(ref, situation):
                self._own[ref] = own
        waiters = (self._waiters.get(ref, ()) for ref in changed)
        for ref in _reached(rewired, self._awaits).union(changed, *waiters):
            if known := self.needs.pop(ref, None):
                self._in_order.remove(known)
            if need := self._need(ref, situation, None):
                self.needs[ref] = need
                self._in_order.add(need)

    def in_order(self) -> list[Need]:
        return list(self._in_order)

    def seen_by(self, sees: Sees, situation: Situation) -> list[Need]:
        """In order, as they would be if the other Projects' Issues waited for nothing."""
        needs = (
            need if need.holds_up == self._behind(need.ref, sees) else self._need(need.ref, situation, sees)
            for need in self._in_order
            if sees(need.ref.project)
        )
        return sorted(filter(None, needs), key=place_of)

    def _need(self, ref: Ref, situation: Situation, sees: Sees | None) -> Need | None:
        awaits = self._awaits.get(ref, ())
        need = self._own.get(ref) or linked_need(ref, awaits, ref in self._waiters, situation.graph)
        if need is None:
            return None
        if holds_up := self._behind(ref, sees):
            return need._replace(holds_up=holds_up)
        return need if awaits or ref in self._own else None  # only hidden Issues wait for it

    def _behind(self, ref: Ref, sees: Sees | None) -> int:
        return len(_reached([ref], self._waiters, sees)) - 1


def _reached(
    starts: Iterable[Ref], links: Mapping[Ref, Collection[Ref]], sees: Sees | None = None
) -> set[Ref]:
    """The starts, and all that the links lead to from them."""
    reached = set(starts)
    pending = list(reached)
    while pending:
        for ref in links.get(pending.pop(), ()):
            if ref not in reached and (sees is None or sees(ref.project)):
                reached.add(ref)
                pending.append(ref)
    return reached
