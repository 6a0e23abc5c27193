"""The waits that nobody spelled out: in a plan that lands together, a child goes after the siblings it cites.

No list of phrases covers every way to say "this needs that". A wait too many costs minutes there, since
children merge by themselves, while a wait too few has an agent build on code that does not exist yet.
"""

from collections.abc import Callable, Iterator, Mapping

from frontier.rules.issue import Issue
from frontier.rules.issue_status import Together
from frontier.rules.plans import PlanTree
from frontier.rules.refs import Ref

LONGEST_WALK = 200
"""How many Issues are searched for a way back. A cycle beyond that is named like any other."""


class Citations:
    def __init__(
        self,
        get: Callable[[Ref], Issue | None],
        tree: PlanTree,
        said_to_block: Mapping[Ref, set[Ref]],
        together: Together,
    ) -> None:
        self._get = get
        self._tree = tree
        self._said_to_block = said_to_block
        self._together = together

    def awaited_by(self, ref: Ref) -> list[Ref]:
        """The unfinished siblings that it cites, less those that wait for it in their turn."""
        return [cited for cited in self._cited_by(ref) if not self._leads(cited, to=ref)]

    def _cited_by(self, ref: Ref) -> list[Ref]:
        issue = self._get(ref)
        return list(filter(self._is_unfinished, issue.details.cites)) if issue and issue.details else []

    def _is_unfinished(self, ref: Ref) -> bool:
        issue, together = self._get(ref), self._together
        if not (issue and issue.open) or ref == together.plan:
            return False
        return self._tree.together(ref) == together and not self._tree.is_in(ref, together)

    def _leads(self, start: Ref, to: Ref) -> bool:
        seen, pending = {start}, [start]
        while pending and to not in seen and len(seen) <= LONGEST_WALK:
            onward = {each for each in self._waits(pending.pop()) if each not in seen}
            seen |= onward
            pending += sorted(filter(self._is_unfinished, onward))
        return to in seen

    def _waits(self, ref: Ref) -> Iterator[Ref]:
        yield from self._tree.children(ref)
        own = self._get(ref)
        yield from own.details.cites if own and own.details else ()
        for issue in (own, *self._tree.ancestors(ref)):
            if issue and issue.details:
                yield from (*issue.details.written, *issue.details.linked)
                yield from self._said_to_block.get(issue.ref, ())
