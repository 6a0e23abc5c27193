"""What one Issue waits for, judged from its blockers, its plans and its children."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from frontier.rules.citations import CITED, LAST, ORDERED, Citations
from frontier.rules.issue import Details, Fate, Issue
from frontier.rules.issue_status import TOGETHER, Approval, EndedBy, State, Together, Why, naming
from frontier.rules.labels import Label
from frontier.rules.plans import DEEPEST_PLAN, PlanTree, has_stopped
from frontier.rules.refs import Ref

MOST_BLOCKERS = 200
READING = Why("reading", "its blockers are being read")
FINISHED = Why("plan_finished", "it is a plan, and all its children are done", EndedBy.WRITER)
GIVEN_UP = "its plan {which} was closed as not planned; close this too, or take it out of that plan to go on"
INFERRED = {
    CITED: ", which its description mentions; if no wait is meant, list it there under `Related:`",
    ORDERED: ", which its plan's description puts first",
    LAST: ", since its description or its plan's says that it comes last",
}
DEAD_ENDS = {
    Fate.NOT_PLANNED: "was closed as not planned",
    Fate.DUPLICATE: "was closed as a duplicate with no original to follow",
    Fate.UNMERGED: "was closed without being merged",
    Fate.DELETED: "was deleted",
    Fate.UNREADABLE: "cannot be read (it does not exist, or the App may not see it)",
    Fate.MOVED: "was moved to where it cannot be read",
}


@dataclass(slots=True)
class Known:
    """Everything that a verdict may rest on."""

    issues: dict[Ref, Issue] = field(default_factory=dict)
    watched: dict[str, float] = field(default_factory=dict)
    """For each watched Project, the time before which a label waits for adoption."""
    said_to_block: dict[Ref, set[Ref]] = field(default_factory=dict)
    """For each Issue, those whose text says `Blocks` of it."""
    named_children: dict[Ref, set[Ref]] = field(default_factory=dict)

    def is_dormant(self, issue: Issue) -> bool:
        """Its label is older than the watch, and nobody has adopted it."""
        ledger = issue.details.ledger if issue.details else None
        cutoff = self.watched.get(issue.ref.project, 0)
        return bool(ledger and not ledger.handled and 0 < ledger.labelled_at < cutoff)

    def approval(self, issue: Issue) -> Approval | None:
        if issue.details and issue.open and issue.ref.project in self.watched and not self.is_dormant(issue):
            return issue.details.ledger.approval
        return None


class Blocker(NamedTuple):
    ref: Ref
    """Where duplicates and transfers lead."""
    named: Ref
    source: str
    fate: Fate | None
    """None while it is unread or GitHub does not answer."""
    in_plan: bool = False
    """It is open, and counts as done because its work is on the plan's branch."""
    unapproved: bool = False
    """It is an open Issue of a watched Project, and no agent will take it up as things are."""
    stopped: bool = False
    """It is unapproved because it has stopped, and is left to a person."""


class Readiness(NamedTuple):
    held: Why | None
    blockers: tuple[Blocker, ...]
    children: tuple[Ref, ...]
    waits_for: tuple[Ref, ...]
    """Open blockers and open children."""
    urges: tuple[Ref, ...]
    """Open, approved blockers, if it is approved itself."""
    hold_from: Ref | None
    """The Issue itself or the plan that carries `agent-hold`."""
    rival_pulls: tuple[Ref, ...]
    plans: tuple[Ref, ...]
    rests_on: tuple[Ref, ...]
    """Every other Issue that was consulted."""
    unread: Mapping[Ref, bool] | None
    """What must be read before there is a verdict, and whether in full."""
    together: Together | None = None
    left: tuple[Ref, ...] = ()
    """For a plan that lands together: the children that its pull request still waits for."""
    waits_through_plans: tuple[Ref, ...] = ()
    """What is left of the plans that its blockers land with. It waits for those too."""


UNLINKED = Readiness(None, (), (), (), (), None, (), (), (), None)
"""The verdict on most Issues, which they share to save memory."""


def judge(issue: Issue, details: Details, known: Known) -> Readiness:
    verdict = _Inquiry(issue, details, known).verdict()
    return UNLINKED if verdict == UNLINKED else verdict


class _Inquiry:
    def __init__(self, issue: Issue, details: Details, known: Known) -> None:
        self._issue = issue
        self._details = details
        self._known = known
        self._consulted: set[Ref] = set()
        self._unread: dict[Ref, bool] = {}
        self._doubts: list[Why] = []
        self._tree = PlanTree(self._get, known.named_children, known.watched)
        self._together = self._tree.together(issue.ref)

    def verdict(self) -> Readiness:
        issue, known = self._issue, self._known
        line = {issue.ref: self._details} | self._plans()
        blockers = self._blockers(line)
        children, together = self._tree.children(issue.ref), self._together
        open_children = [
            child
            for child in children
            if self._follow(child)[1] in (Fate.OPEN, None) and not self._is_in(child)
        ]
        left = self._tree.left(together) if together and together.plan == issue.ref else None
        open_blockers = [blocker.ref for blocker in blockers if blocker.fate is Fate.OPEN]
        rival_pulls = [pull for pull in self._details.pulls if self._follow(pull)[1] is Fate.OPEN]
        approved = known.approval(issue)
        return Readiness(
            held=self._held(blockers, children, open_children, left),
            blockers=tuple(blockers),
            children=tuple(children),
            waits_for=(*open_blockers, *open_children),
            urges=tuple(ref for ref in open_blockers if approved and known.approval(known.issues[ref])),
            hold_from=next((ref for ref, each in line.items() if Label.HOLD in each.ledger.modifiers), None),
            rival_pulls=tuple(rival_pulls),
            plans=tuple(line)[1:],
            together=together,
            left=tuple(left or ()),
            waits_through_plans=self._through_plans(open_blockers) if open_blockers else (),
            rests_on=tuple(self._consulted - {issue.ref}),
            unread=self._unread if approved and self._unread else None,
        )

    def _held(
        self,
        blockers: Sequence[Blocker],
        children: list[Ref],
        open_children: list[Ref],
        left: list[Ref] | None,
    ) -> Why | None:
        if self._unread:
            return READING
        if self._doubts:
            return self._doubts[0]
        if left is not None:
            return self._blocked(blockers) or self._landing_together(left, open_children)
        if count := len(open_children) + self._details.hidden_children:
            which = "{}" if open_children else f"{count} that the App may not see"
            return self._naming("plan", f"it is a plan, and waits for its children: {which}", open_children)
        if children and self._together:
            return self._naming("plan", "its children are in, and it lands with {}", [self._together.plan])
        if children or self._details.was_plan:
            return FINISHED
        return self._blocked(blockers)

    def _landing_together(self, left: list[Ref], open_children: list[Ref]) -> Why:
        if left or open_children:
            return self._naming(TOGETHER, "it lands together, and waits for {}", left or open_children)
        return Why(TOGETHER, "it lands together, and all its children are in")

    def _blocked(self, blockers: Sequence[Blocker]) -> Why | None:
        for blocker in blockers:
            if blocker.fate is None:
                return self._naming(
                    "unreadable", "its blocker {which} cannot be read just now", [blocker.ref]
                )
            if blocker.fate in DEAD_ENDS:
                text = f"its blocker {{which}} {DEAD_ENDS[blocker.fate]}; remove that dependency to go on"
                return self._naming(blocker.fate.value, text, [blocker.ref], EndedBy.WRITER)
        waiting = [blocker.ref for blocker in blockers if blocker.fate is Fate.OPEN]
        if not waiting:
            return None
        source, *others = {blocker.source for blocker in blockers if blocker.fate is Fate.OPEN}
        way_on = INFERRED[source] if source in INFERRED and not others else self._way_on(waiting)
        return self._naming("blocked", "blocked by {}" + way_on, waiting)

    def _way_on(self, waiting: list[Ref]) -> str:
        """Offer `together` where only the merges of Hostler's own pull requests in its plan are awaited."""
        project, tree = self._issue.ref.project, self._tree
        in_review = (
            ref.project == project and issue.details and issue.details.ledger.claim is State.IN_REVIEW
            for ref in waiting
            if (issue := self._known.issues[ref])
        )
        if self._together or not self._issue.parent or not all(in_review):
            return ""
        for plan in reversed(tree.ancestors(self._issue.ref)):
            if plan.ref.project == project and all(self._lies_within(ref, plan.ref) for ref in waiting):
                return f"; `/dispatch together` on #{plan.ref.number} goes on without waiting for a merge"
        return ""

    def _is_in(self, ref: Ref) -> bool:
        return self._together is not None and self._tree.is_in(ref, self._together)

    def _through_plans(self, open_blockers: list[Ref]) -> tuple[Ref, ...]:
        plans = {self._tree.together(ref) for ref in open_blockers} - {self._together}
        return tuple(sorted({ref for plan in plans if plan for ref in self._tree.left(plan)}))

    def _naming(self, code: str, words: str, refs: list[Ref], ended_by: EndedBy = EndedBy.HOSTLER) -> Why:
        return naming(code, words, refs, self._issue.ref.project, ended_by)

    def _get(self, ref: Ref) -> Issue | None:
        self._consulted.add(ref)
        return self._known.issues.get(ref)

    def _follow(self, ref: Ref) -> tuple[Ref, Fate | None]:
        """Through duplicates and transfers, to the Issue that decides."""
        passed = set()
        while issue := self._get(ref):
            passed.add(ref)
            if issue.unreachable:
                return ref, None
            if not issue.successor or issue.successor in passed:
                return ref, issue.fate
            ref = issue.successor
        self._unread.setdefault(ref, False)
        return ref, None

    def _plans(self) -> dict[Ref, Details]:
        """The open plans above it, nearest first. Labels mean nothing where Hostler does not watch."""
        plans: dict[Ref, Details] = {}
        ref = self._issue.parent
        while ref and ref != self._issue.ref and ref not in plans and ref.project in self._known.watched:
            plan = self._get(ref)
            if plan and plan.unreachable:
                self._doubts.append(
                    self._naming("unreadable", "its plan {which} cannot be read just now", [ref])
                )
            elif plan is None or (plan.open and not plan.is_pull and not plan.details):
                self._unread[ref] = True
            elif len(plans) == DEEPEST_PLAN:
                self._doubts.append(
                    Why("too_deep", f"it lies under more than {DEEPEST_PLAN} plans", EndedBy.WRITER)
                )
            elif plan.open and plan.details:
                plans[ref] = plan.details
                ref = plan.parent
                continue
            elif plan.fate is Fate.NOT_PLANNED:
                self._doubts.append(self._naming("plan_given_up", GIVEN_UP, [ref], EndedBy.WRITER))
            break
        return plans

    def _blockers(self, line: Mapping[Ref, Details]) -> list[Blocker]:
        sources: dict[Ref, str] = {}
        for ref, details in line.items():
            inherited = ref != self._issue.ref
            for named, source in self._named_by(ref, details).items():
                if not (inherited and self._lies_within(named, ref)):
                    sources.setdefault(named, f"its plan {ref}" if inherited else source)
            if details.hidden_blockers:
                whose = "its plan {which} has" if inherited else "it has"
                text = f"{whose} a blocker that the App may not see; install the App there or remove the link"
                self._doubts.append(self._naming("unreadable", text, [ref], EndedBy.WRITER))
        if len(sources) > MOST_BLOCKERS:
            text = f"it has more than {MOST_BLOCKERS} blockers, the most that Hostler follows; split it up"
            self._doubts.insert(0, Why("too_many_blockers", text, EndedBy.WRITER))
            return []
        sources = self._inferred() | sources
        blockers: dict[Ref, Blocker] = {}
        for named in sorted(sources):
            ref, fate = self._follow(named)
            # A duplicate of the Issue itself is nothing to wait for.
            if ref != self._issue.ref:
                in_plan = fate is Fate.OPEN and self._is_in(ref)
                fate = Fate.DONE if in_plan else fate
                unapproved = fate is Fate.OPEN and self._is_unapproved(self._known.issues[ref])
                theirs = self._known.issues[ref].details if unapproved else None
                stopped = theirs is not None and has_stopped(theirs)
                blocker = Blocker(ref, named, sources[named], fate, in_plan, unapproved, stopped)
                blockers.setdefault(ref, blocker)
        return list(blockers.values())

    def _inferred(self) -> dict[Ref, str]:
        ref = self._issue.ref
        if not self._together or self._tree.children(ref):
            return {}
        return Citations(self._get, self._tree, self._known.said_to_block, self._together).awaited_by(ref)

    def _is_unapproved(self, issue: Issue) -> bool:
        known = self._known
        return issue.ref.project in known.watched and not (issue.is_pull or known.approval(issue))

    def _named_by(self, ref: Ref, details: Details) -> dict[Ref, str]:
        return (
            {other: f"the description of {other}" for other in self._known.said_to_block.get(ref, ())}
            | dict.fromkeys(details.written, "this Issue's description")
            | dict.fromkeys(details.linked, "a GitHub dependency")
        )

    def _lies_within(self, ref: Ref, plan: Ref) -> bool:
        for _ in range(DEEPEST_PLAN):
            issue = self._get(ref)
            if not issue or not issue.parent:
                return False
            if (ref := issue.parent) == plan:
                return True
        return False
