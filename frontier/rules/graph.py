"""The dependency graph. After a change it recomputes only the verdicts that depend on it."""

from collections.abc import Collection, Iterable, Mapping

from frontier.rules.cycles import knots
from frontier.rules.issue_status import EndedBy, Private, Why
from frontier.rules.labels import BOOSTS, NONE, Label
from frontier.rules.readiness import MOST_BLOCKERS, READING, Known, Readiness, judge
from frontier.rules.refs import Ref
from frontier.wording import first_few

Index = dict[Ref, set[Ref]]


class DependencyGraph:
    def __init__(self) -> None:
        self.known = Known()
        self.verdicts: dict[Ref, Readiness] = {}
        """Of each open Issue that was read in full."""
        self.undecided: set[Ref] = set()
        self._resting_on: Index = {}
        self._declared: dict[Ref, tuple[tuple[Ref, ...], tuple[Ref, ...]]] = {}
        self._cycles: dict[Ref, Why] = {}
        self._own_boosts: dict[Ref, Label] = {}
        self._inherited: dict[Ref, Label] = {}

    def held(self, ref: Ref) -> Why | None:
        held = self.verdicts[ref].held
        return held if held is READING else self._cycles.get(ref, held)

    def inherited(self, ref: Ref) -> Label:
        """The boosts that reach it from the Issues that wait for it."""
        return self._inherited.get(ref, NONE)

    def resting_on(self, ref: Ref) -> Collection[Ref]:
        """The Issues whose verdicts consulted this one."""
        return self._resting_on.get(ref, ())

    def update(self, changed: Iterable[Ref]) -> set[Ref]:
        """Call after changing `known.issues`. Returns the Issues whose standing may differ."""
        touched = set()
        for ref in changed:
            touched |= {ref, *self._declare(ref)}
        due = touched.union(*map(self.resting_on, touched))
        rewired, urged = set(), set()
        for ref in due:
            before, after = self.verdicts.get(ref), self._rejudge(ref)
            if _waits(before) != _waits(after):
                rewired.add(ref)
            urged |= self._boosts_moved(ref, before.urges if before else (), after.urges if after else ())
        return due | self._find_cycles(rewired) | self._spread(urged)

    def _declare(self, ref: Ref) -> set[Ref]:
        """Index what its text says of other Issues. Returns those of which it says something new."""
        issue = self.known.issues.get(ref)
        details = issue.details if issue and ref.project in self.known.watched else None
        blocks = details.blocks if details else ()
        parents = (details.named_parent,) if details and details.named_parent else ()
        blocked_before, parents_before = self._declared.pop(ref, ((), ()))
        if blocks or parents:
            self._declared[ref] = blocks, parents
        return reindex(self.known.said_to_block, ref, blocked_before, blocks) | reindex(
            self.known.named_children, ref, parents_before, parents
        )

    def _rejudge(self, ref: Ref) -> Readiness | None:
        issue, before, after = self.known.issues.get(ref), self.verdicts.pop(ref, None), None
        self.undecided.discard(ref)
        if issue and issue.details and issue.open and ref.project in self.known.watched:
            after = self.verdicts[ref] = judge(issue, issue.details, self.known)
            if after.unread:
                self.undecided.add(ref)
        reindex(self._resting_on, ref, before.rests_on if before else (), after.rests_on if after else ())
        return after

    def _find_cycles(self, rewired: set[Ref]) -> set[Ref]:
        def waits_for(ref: Ref) -> tuple[Ref, ...]:
            return _waits(self.verdicts.get(ref))

        # A new cycle runs through a rewired Issue, and a broken one is reached from its old members.
        broken = {self._cycles[ref] for ref in rewired if ref in self._cycles}
        roots = [ref for ref in rewired if self.resting_on(ref)]
        roots += [ref for ref, cycle in self._cycles.items() if cycle in broken] if broken else []
        changed = set()
        for members in knots(roots, waits_for):
            cycle = _cycle(members, self.verdicts) if len(members) > 1 else None
            for ref in members:
                if self._cycles.pop(ref, None) != cycle:
                    changed.add(ref)
                if cycle:
                    self._cycles[ref] = cycle
        return changed

    def _boosts_moved(self, ref: Ref, urged: tuple[Ref, ...], urges: tuple[Ref, ...]) -> set[Ref]:
        """Returns the blockers that may now inherit something else from it."""
        issue = self.known.issues.get(ref)
        own = issue.details.ledger.modifiers & BOOSTS if urges and issue and issue.details else NONE
        own_before = self._own_boosts.pop(ref, NONE)
        if own:
            self._own_boosts[ref] = own
        if own != own_before:
            return {*urged, *urges}
        return set(urged) ^ set(urges) if own or ref in self._inherited else set()

    def _spread(self, roots: set[Ref]) -> set[Ref]:
        """Work out afresh all that lies downstream, so that a cycle cannot keep its own urgency alive."""
        before: dict[Ref, Label] = {}
        pending = list(roots)
        while pending:
            if (ref := pending.pop()) not in before:
                before[ref] = self._inherited.pop(ref, NONE)
                pending += self._urges(ref)
        pending = list({waiter for ref in before for waiter in self.resting_on(ref)})
        while pending:
            ref = pending.pop()
            if boosts := self._own_boosts.get(ref, NONE) | self.inherited(ref):
                for blocker in self._urges(ref):
                    if boosts not in self.inherited(blocker):
                        self._inherited[blocker] = self.inherited(blocker) | boosts
                        pending.append(blocker)
        return {ref for ref, boosts in before.items() if boosts != self.inherited(ref)}

    def _urges(self, ref: Ref) -> tuple[Ref, ...]:
        return self.verdicts[ref].urges if ref in self.verdicts else ()


def _waits(verdict: Readiness | None) -> tuple[Ref, ...]:
    return verdict.waits_for + verdict.waits_through_plans if verdict else ()


def _cycle(members: list[Ref], verdicts: Mapping[Ref, Readiness]) -> Why:
    words = "it is in a cycle: {} wait for each other{}; remove one dependency{} to go on"
    cause, other_way = _through_a_plan(members, verdicts)
    full = words.format(first_few(sorted(members), MOST_BLOCKERS), cause, other_way)
    if len(projects := sorted({ref.project for ref in members})) == 1:
        return Why("cycle", full, EndedBy.WRITER)
    public = words.format("Issues of several Projects", "", "")
    return Why("cycle", public, EndedBy.WRITER, Private(full, tuple(projects)))


def _through_a_plan(members: list[Ref], verdicts: Mapping[Ref, Readiness]) -> tuple[str, str]:
    """The link of a cycle that nobody wrote as a dependency, and the way out that it offers."""
    inside = set(members)
    for ref in sorted(members):
        plans = {verdicts[other].together for other in verdicts[ref].waits_through_plans if other in inside}
        for blocker in verdicts[ref].waits_for:
            together = verdicts[blocker].together if blocker in verdicts else None
            if together and together in plans:
                cause = f", since {ref} needs {blocker}, which lands only with all of {together.plan}"
                return cause, ", or merge that plan's pull request early,"
    return "", ""


def reindex(index: Index, ref: Ref, before: Collection[Ref], after: Collection[Ref]) -> set[Ref]:
    """File `ref` under the keys `after` in place of `before`. Returns the keys that differ."""
    if before == after:
        return set()
    dropped, added = set(before).difference(after), set(after).difference(before)
    for key in dropped:
        index[key].remove(ref)
        if not index[key]:
            del index[key]
    for key in added:
        index.setdefault(key, set()).add(ref)
    return dropped | added
