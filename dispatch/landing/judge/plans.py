"""The rules for a plan that lands together: its children's pull requests, and its own."""

from collections.abc import Iterable
from dataclasses import replace
from sys import maxsize

from dispatch.landing.judge.inputs import Facts, names_with
from dispatch.landing.judge.merging import QUIET, merge, objection, unsettled
from dispatch.landing.judge.repairs import OWN_FIX, repair
from dispatch.landing.judge.verdicts import (
    HOUR,
    Repair,
    SetReady,
    Update,
    Verdict,
    Verify,
    Waiting,
    within_cap,
)
from dispatch.landing.judge.words import checks_named
from dispatch.landing.model import Landing, LandingPhase
from dispatch.settings import Defaults
from frontier.github.checks import Result
from frontier.rules.issue_status import EndedBy, Together, Why, naming
from frontier.rules.refs import Ref

TURN = "plan_turn"
PLAN_RED = "plan_red"
STAYS_RED = ("check_unmended", "check_not_started", "base_red")
"""The reasons of a pull request whose red checks no repair can help."""
MERGING = Why("merging", "merging it into its plan's branch")
CONFLICT_TURN = Why("conflict_turn", "waiting for its turn to have a conflict repaired, once a sibling is in")
ON_ITS_WAY = (
    *("repairing", "repair_waits", "delivering", "catching_up", "computing"),
    *("checks_pending", "quiet", "verifying", OWN_FIX, TURN, MERGING.code),
)
"""The reasons of a child between the start of a repair and its merge, while all goes well."""
LAG = 2
"""Seconds until the next look at a pull request that is behind its branch."""


def turn_of(child: Ref, together: Together, landings: Iterable[Landing]) -> Why | None:
    """What comes before a child's merge. Children merge one at a time, and into a branch that is sound."""
    for other in landings:
        if other.phase.concluded or other.ref == child:
            continue
        if other.ref == together.plan and other.plan:
            if other.phase is LandingPhase.REPAIRING or (
                other.phase is LandingPhase.DELIVERING and other.pull
            ):
                return Why(TURN, f"waiting for the repair of its plan's pull request, #{other.pull}")
            if other.phase is LandingPhase.DELIVERING or other.trouble:
                return Why(TURN, f"waiting for the pull request of its plan, #{other.ref.number}")
            if other.plan.needs_base:
                return Why(TURN, "waiting for the base to be merged into its plan's branch")
        elif has_the_turn(other, together):
            return Why(TURN, f"waiting for its turn to merge, after #{other.pull}")
    return None


def has_the_turn(child: Landing, together: Together) -> bool:
    is_moving = not (child.phase.concluded or child.trouble)
    return is_moving and child.base == together.branch and child.has_reason("verifying", MERGING.code)


def is_resolving(child: Landing, together: Together) -> bool:
    """Whether a child is between the repair of a conflict with its siblings and its merge.

    Those that conflict with the branch mostly conflict with each other too, as over a changelog.
    If all were repaired at once, each merge would send all the rest back to their agents.
    """
    if not child.resolves_siblings or child.base != together.branch or child.phase.concluded or child.trouble:
        return False
    return child.why is None or (child.has_reason(*ON_ITS_WAY) and child.why.ended_by is EndedBy.HOSTLER)


def may_mend(plan: Landing | None, tip: str | None) -> bool:
    """Whether a plan's own pull request may yet repair or rerun what is red at that tip of its branch."""
    if plan is None or plan.phase.concluded:
        return False
    return not (plan.head == tip and plan.has_reason(*STAYS_RED))


def into_a_plan(facts: Facts, landing: Landing, settings: Defaults, now: float) -> Verdict:
    """Hostler merges a child whatever `landing` says, since nothing reaches the base."""
    # The named checks may run only for the base. The cap applies once it is known whether a repair counts.
    settings = settings.model_copy(update={"checks": (), "max_repairs": maxsize})
    verdict = (
        _repair_of_a_child(facts, landing, settings, now)
        or objection(facts, landing)
        or unsettled(facts, landing, settings)
        or _checks_to_come(facts, landing, now)
        or (Waiting(facts.plan_turn) if facts.plan_turn else merge(facts, landing, settings))
    )
    if not isinstance(verdict, Repair):
        return verdict
    only_conflicts = verdict.conflict and len(verdict.each_cause) == 1
    return replace(verdict, into_a_plan=True, of_siblings=only_conflicts and landing.fork != landing.base_tip)


def _repair_of_a_child(facts: Facts, landing: Landing, settings: Defaults, now: float) -> Verdict | None:
    """A check that stays red on the plan's branch is for the plan's reviewer, and holds no child."""
    verdict = repair(facts, landing, settings, now)
    if not (names := names_with(facts.checks, Result.RED)):
        return verdict
    why = Why(PLAN_RED, f"waiting for its plan's branch, where {checks_named(names)} failed too")
    if isinstance(verdict, Waiting) and verdict.why.code == "base_red":
        stays_red = names <= names_with(facts.base_checks, Result.RED) and not facts.plan_may_mend
        return None if stays_red else Waiting(why)
    # A sibling's merge has the branch checked anew. Until then, nothing is spent on what failed there before.
    is_for_checks = isinstance(verdict, Update) or (isinstance(verdict, Repair) and verdict.only_for_checks)
    if is_for_checks and names <= facts.plan_unmended - names_with(facts.base_checks, Result.PASSED):
        if names & names_with(facts.base_checks, Result.PENDING):
            return Waiting(why)
        if now < (until := landing.checks_changed + QUIET):
            return Waiting(why, until=until)
    return verdict


def _checks_to_come(facts: Facts, landing: Landing, now: float) -> Waiting | None:
    """CI takes a few seconds to show. Only an earlier child can tell whether any runs for this branch."""
    until = landing.checks_changed + QUIET
    if facts.siblings_had_checks and now < until:
        return Waiting(
            Why("quiet", "waiting up to two minutes for checks such as its siblings got"), until=until
        )
    return None


def back_to_a_draft(facts: Facts, landing: Landing) -> SetReady | None:
    was_ready = landing.plan is not None and landing.plan.ready
    return SetReady(ready=False) if was_ready and facts.issue and facts.issue.left else None


def gathering(facts: Facts, landing: Landing, settings: Defaults, now: float) -> Verdict | None:
    """The plan's own pull request, until it is ready. From then on it is judged as any other."""
    if not ((issue := facts.issue) and (plan := landing.plan)):
        return None
    if facts.lags:
        return Waiting(Why("catching_up", "waiting for GitHub to show the new commits"), HOUR, now + LAG)
    is_due = plan.needs_base or not (issue.left or plan.ready)
    if is_due and (verdict := _with_the_base(landing, settings)):
        return verdict
    if issue.left:
        return Waiting(naming("plan_children", "waiting for its children: {}", issue.left, issue.ref.project))
    return None if plan.ready else SetReady(ready=True)


def _with_the_base(landing: Landing, settings: Defaults) -> Verdict | None:
    """None once the branch holds the base, and `verify` has judged the two together."""
    result, behind = landing.verification, landing.fork != landing.base_tip
    if result is None:
        return Verify(push=behind)
    if result.conflicts:
        return within_cap(Repair(conflict=True), landing, settings)
    if result.fails_on_target:
        return Update() if behind else None
    if result.passed is False:
        return within_cap(Repair(unverified=result), landing, settings)
    return Verify(push=True) if behind else None
