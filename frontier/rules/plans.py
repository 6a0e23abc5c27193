"""Plans that land together: which plan's branch an Issue's work goes into, and what is in there already."""

from collections.abc import Callable, Container, Iterator, Mapping
from itertools import islice

from frontier.rules.issue import Details, Fate, Issue
from frontier.rules.issue_status import State, Together
from frontier.rules.labels import HUMANS, Label
from frontier.rules.refs import Ref

DEEPEST_PLAN = 32


class PlanTree:
    """Walks parents and children in the cache. `get` notes each Issue that an answer rests on."""

    def __init__(
        self,
        get: Callable[[Ref], Issue | None],
        named_children: Mapping[Ref, set[Ref]],
        watched: Container[str],
    ) -> None:
        self._watched = watched
        self._get = get
        self._named_children = named_children

    def children(self, ref: Ref) -> list[Ref]:
        issue = self._get(ref)
        linked = issue.details.children if issue and issue.details else ()
        return sorted({*linked, *self._named_children.get(ref, ())})

    def ancestors(self, ref: Ref) -> list[Issue]:
        """The open plans above an Issue, nearest first."""

        def upward(issue: Issue | None) -> Iterator[Issue]:
            while issue and issue.parent and issue.parent.project in self._watched:
                if not ((issue := self._get(issue.parent)) and issue.open):
                    return
                yield issue

        return list(islice(upward(self._get(ref)), DEEPEST_PLAN))

    def descendants(self, ref: Ref) -> list[Issue]:
        """Parents come before their children. Nothing below a closed Issue counts."""
        found: dict[Ref, Issue] = {}
        pending = self.children(ref)[::-1]
        while pending:
            if (child := pending.pop()) != ref and child not in found and (issue := self._get(child)):
                found[child] = issue
                pending += self.children(child)[::-1] if issue.open else []
        return list(found.values())

    def members(self, ref: Ref) -> list[Issue]:
        """Its descendants, and with each sub-plan that is done, the closed Issues below that."""
        found: dict[Ref, Issue] = {}
        pending = self.descendants(ref)[::-1]
        while pending:
            if (issue := pending.pop()).ref not in found and issue.ref != ref:
                found[issue.ref] = issue
                below = self.descendants(issue.ref) if issue.fate is Fate.DONE else []
                pending += [each for each in reversed(below) if not each.open]
        return list(found.values())

    def parents(self, ref: Ref) -> list[Ref]:
        """The plans above an Issue, closed ones too, nearest first."""
        found: list[Ref] = []
        while (issue := self._get(ref)) and issue.parent and len(found) < DEEPEST_PLAN:
            found.append(ref := issue.parent)
        return found

    def together(self, ref: Ref) -> Together | None:
        """The outermost plan of its repository that lands together. That may be the Issue itself."""
        if not (issue := self._get(ref)):
            return None
        for plan in (*reversed(self.ancestors(ref)), issue) if issue.parent else (issue,):
            if (branch := _plan_branch(plan)) and plan.open and plan.ref.project == ref.project:
                return Together(plan.ref, branch)
        return None

    def is_in(self, ref: Ref, together: Together) -> bool:
        """Whether an open Issue's work is on the plan's branch. A sub-plan is in with its children."""
        issue = self._get(ref)
        if not issue or ref == together.plan or ref.project != together.plan.project:
            return False
        if not self.children(ref):
            return _is_merged(issue, together)
        below = [each for each in (issue, *self.descendants(ref)) if each.open]
        return self.together(ref) == together and all(
            each.ref.project == ref.project
            and each.details
            and not each.details.hidden_children
            and (self.children(each.ref) or _is_merged(each, together))
            for each in below
        )

    def left(self, together: Together) -> list[Ref]:
        """The children that the plan's pull request waits for: those not yet in, and those on hold."""
        return [
            issue.ref
            for issue in self.descendants(together.plan)
            if issue.open and issue.ref.project == together.plan.project and issue.details
            if _is_expected(issue.details) and not self.children(issue.ref)
            if not _is_merged(issue, together) or Label.HOLD in issue.details.ledger.modifiers
        ]

    def is_finished(self, ref: Ref) -> bool:
        """Whether it is a plan with no open child."""
        issue, children = self._get(ref), self.children(ref)
        if not (issue and issue.details) or issue.details.hidden_children:
            return False
        is_plan = bool(children) or issue.details.was_plan
        return is_plan and all((child := self._get(each)) and not child.open for each in children)


def _plan_branch(issue: Issue) -> str:
    return issue.details.plan_branch if issue.details else ""


def _is_merged(issue: Issue, together: Together) -> bool:
    return issue.details is not None and issue.details.merged_into == together.branch


def _is_expected(details: Details) -> bool:
    """Whether it is approved, or was and has stopped."""
    return bool(details.ledger.approval) or has_stopped(details)


def has_stopped(details: Details) -> bool:
    """Whether it was approved, and is now left to a person."""
    ledger = details.ledger
    is_a_persons = ledger.claim is State.READY_FOR_HUMAN or details.labels & HUMANS
    return bool(ledger.approved_at and not ledger.approval and is_a_persons)
