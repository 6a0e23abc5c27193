"""The waits that nobody spelled out: in a plan that lands together, a child goes after the siblings it cites.
It also keeps the order that its plan's text gives, and goes after all the others if it is to come last.
A sub-plan's place in the order is that of all its children.

No list of phrases covers every way to say "this needs that". A wait too many costs minutes there, since
children merge by themselves, while a wait too few has an agent build on code that does not exist yet.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import takewhile

from frontier.rules.issue import Issue
from frontier.rules.issue_status import Together
from frontier.rules.plans import PlanTree
from frontier.rules.refs import Ref

LONGEST_WALK = 200
"""How many Issues are searched for a way back. A cycle beyond that is named like any other."""
CITED = "this Issue's description, which mentions it"
ORDERED = "its plan's description, which puts it first"
LAST = "a description that puts this Issue last"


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

    def awaited_by(self, ref: Ref) -> dict[Ref, str]:
        """The unfinished siblings that go first, each with its source. None waits for it in its turn."""
        ordered = filter(self._is_unfinished, self._ordered_before(ref))
        return (
            {each: CITED for each in self._cited_by(ref) if not self._leads(each, {ref})}
            | {each: ORDERED for each in ordered if not self._leads(each, {ref}, by_citations=False)}
            | dict.fromkeys(self._before_the_last(ref), LAST)
        )

    def _said_of(self, ref: Ref) -> Iterator[int | None]:
        """What its own text and its plans' put before it."""
        for issue in (self._get(ref), *self._tree.ancestors(ref)):
            if issue and issue.details and issue.ref.project == ref.project:
                yield from (each.earlier for each in issue.details.order if each.later == ref.number)

    def _ordered_before(self, ref: Ref) -> list[Ref]:
        said = (number for step in self._steps(ref) for number in self._said_of(step.ref))
        return [Ref(ref.project, number) for number in said if number]

    def _steps(self, ref: Ref) -> list[Issue]:
        """The Issue, and the sub-plans between it and the plan."""
        line = filter(None, (self._get(ref), *self._tree.ancestors(ref)))
        below = takewhile(lambda each: each.ref != self._together.plan, line)
        return [each for each in below if each.ref.project == ref.project]

    def _last_in(self, ref: Ref) -> set[Ref]:
        """The plans in which it comes last, by itself or with a sub-plan."""
        return {step.parent for step in self._steps(ref) if step.parent and None in self._said_of(step.ref)}

    def _before_the_last(self, ref: Ref) -> Iterator[Ref]:
        """The approved work under those plans that is not yet in, and waits for nothing that comes last."""
        if not (plans := self._last_in(ref)):
            return
        left = {each: self._last_in(each) for each in self._tree.left(self._together)} | {ref: plans}
        for plan in sorted(plans):
            # What comes last only together with this whole plan is ordinary work within it.
            above = {each.ref for each in self._tree.ancestors(plan)}
            last = {each for each, last_in in left.items() if last_in - above}
            for each in (issue.ref for issue in self._tree.descendants(plan)):
                if each in left and plan not in left[each] and not self._leads(each, last - {each}):
                    yield each

    def _cited_by(self, ref: Ref) -> list[Ref]:
        issue = self._get(ref)
        return list(filter(self._is_unfinished, issue.details.cites)) if issue and issue.details else []

    def _is_unfinished(self, ref: Ref) -> bool:
        issue, together = self._get(ref), self._together
        if not (issue and issue.open) or ref == together.plan:
            return False
        return self._tree.together(ref) == together and not self._tree.is_in(ref, together)

    def _leads(self, start: Ref, to: Collection[Ref], *, by_citations: bool = True) -> bool:
        seen, pending = {start}, [start]
        while pending and seen.isdisjoint(to) and len(seen) <= LONGEST_WALK:
            onward = {each for each in self._waits(pending.pop(), by_citations) if each not in seen}
            seen |= onward
            pending += sorted(filter(self._is_unfinished, onward))
        return not seen.isdisjoint(to)

    def _waits(self, ref: Ref, by_citations: bool) -> Iterator[Ref]:
        yield from self._tree.children(ref)
        own = self._get(ref)
        yield from own.details.cites if by_citations and own and own.details else ()
        yield from self._ordered_before(ref)
        for issue in (own, *self._tree.ancestors(ref)):
            if issue and issue.details:
                yield from (*issue.details.written, *issue.details.linked)
                yield from self._said_to_block.get(issue.ref, ())
