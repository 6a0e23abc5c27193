"""What is kept about a Landing, and what passes between it and the Runs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from dispatch.conversation.replies import ThreadReply
from dispatch.runner.spec import EnvironmentReport, InspectionFinding, Opinion, Rewording
from dispatch.task.events import TaskEvent
from dispatch.wording import is_person
from frontier.rules.issue_status import Why
from frontier.rules.refs import Ref

CHECK_NAME = "Hostler"
ISSUE_WAITS = "issue_waits"
"""The reason of a Landing whose Issue has gained a blocker or a child since its work began."""


@dataclass(frozen=True, slots=True)
class Work:
    """A Run's result, with the Issue's totals so far."""

    head: str
    title: str
    text: str
    base_branch: str
    approver: str
    verified: bool | None
    """None where the Project has no `verify`."""
    verify_command: str | None
    attempts: int
    model: str | None
    cost_usd: float
    seconds: float
    refused_hosts: tuple[str, ...] = ()
    private_hosts: tuple[str, ...] = ()
    """Those of them that were refused only for their address."""
    base_sha: str | None = None
    """The commit of `base_branch`, which is the Task's target, that the work is built on."""
    retitles: bool = False
    """The agent gave `title`, so it replaces an open pull request's, as `text` does its description."""
    rewordings: tuple[Rewording, ...] = ()
    reworded: str | None = None
    """`head` with those new messages, noted before it is force-pushed."""
    findings: tuple[InspectionFinding, ...] = ()
    """What was left out of the commit. While there is any, a person merges."""
    leftovers: tuple[str, ...] = ()
    """New files that look like leftovers, which the agent kept."""
    fails_on_target: bool = False
    """`verify` is a found command, and fails without the work too."""
    saved: str | None = None
    """The Run's own commit, where `head` has been made anew on another commit of the target."""
    owes_verify: bool = False
    """`verify` has yet to run on that new `head`."""
    environment: EnvironmentReport | None = None


@dataclass(frozen=True, slots=True)
class MergeVerification:
    """What `verify` says of the branch merged with its target."""

    head: str
    """The branch's commit. Where the merge was pushed, that merge."""
    target: str
    passed: bool | None = None
    """None where the Project has no `verify`, or there are conflicts."""
    command: str | None = None
    complaint: str = ""
    """How `verify` failed."""
    fails_on_target: bool = False
    conflicts: tuple[str, ...] = ()


class LandingPhase(StrEnum):
    DELIVERING = "delivering"
    OPEN = "open"
    REPAIRING = "repairing"
    MERGED = "merged"
    BLOCKED = "blocked"
    ENDED = "ended"

    @property
    def concluded(self) -> bool:
        return self in (LandingPhase.MERGED, LandingPhase.BLOCKED, LandingPhase.ENDED)


class FixRequest(NamedTuple):
    """A person's `/fix`."""

    by: str
    text: str


class PostedCheck(NamedTuple):
    """The Check as it stands on GitHub."""

    head: str
    id: int
    digest: str


class ShownFailure(NamedTuple):
    """A red check whose output the agent has been given."""

    name: str
    check: int
    fingerprint: str


class RepairUnderWay(NamedTuple):
    head: str | None
    """Where the branch stood when it began."""
    counted: bool
    shown: tuple[ShownFailure, ...]
    only_for_checks: bool = False


class AskedRerun(NamedTuple):
    head: str
    name: str
    check: int
    at: float
    accepted: bool


class ChangeSummary(NamedTuple):
    protected: tuple[str, ...] = ()
    """The first few changed files that match `protected_paths`."""
    workflows: bool = False
    lost_tests: tuple[str, ...] = ()
    """The first few tests in those files that were removed or turned off."""


class PlanPull(NamedTuple):
    """What is particular to a plan's own pull request."""

    newly_approved: bool = False
    """False where a new store found the plan in review."""
    needs_base: bool = False
    """A child waits for code that is on the base."""
    ready: bool = False
    listing: str = ""
    """A digest of the description that lists the children."""
    merged: tuple[tuple[int, int], ...] = ()
    """Each child that has been merged into the branch, and its pull request."""
    dropped: tuple[tuple[int, int], ...] = ()
    """Those of them that have since been given up, or taken out of the plan."""
    leftovers: tuple[str, ...] = ()
    """The files that the branch adds and that look like leftovers, as of the commit `inspected`."""
    inspected: str = ""


@dataclass(frozen=True, slots=True)
class Landing:
    ref: Ref
    approver: str
    phase: LandingPhase = LandingPhase.DELIVERING
    turn: int = 0
    """Rises whenever the Landing is redirected, so that a look begun earlier changes nothing."""
    branch: str = ""
    """The Task's own branch."""
    work: Work | None = None
    """None when the pull request was found by a new store."""
    account: str = ""
    """The agent's description of the whole change. After a repair, `work` tells only of that repair."""
    plan: PlanPull | None = None
    """Set where the Issue is a plan that lands together."""
    in_plan: bool = False
    """It was merged into its plan's branch, and not into the base."""
    pushed: bool = False
    pull: int | None = None
    pull_open: bool = False
    url: str | None = None
    head: str | None = None
    size: tuple[int, int, int] | None = None
    """Files changed, lines added, lines removed."""
    delivered: str | None = None
    """Where the branch stood after the last delivery."""
    exact: bool = False
    """`delivered` holds the files of `work` and nothing else."""
    reverified: MergeVerification | None = None
    """The latest result of `verify` with no agent."""
    moving_to: str | None = None
    """The target that the pull request is still to be taken to."""
    replaces: int | None = None
    """A pull request that has to make way for a new one, since its branch holds what the target lacks."""
    opinion: Opinion | None = None
    """The latest from the Project's `reviewer`."""
    push_timeouts: int = 0
    replaced: tuple[str, float] | None = None
    """The head that Hostler has just moved on from, and when: the pull request shows it a while longer."""
    base: str | None = None
    base_tip: str | None = None
    fork: str | None = None
    """The newest commit of the base that the branch holds."""
    why: Why | None = None
    since: float = 0
    """When it began to wait for this reason, on this head."""
    trouble: Why | None = None
    """Why the last look failed."""
    checks_digest: str = ""
    checks_changed: float = 0
    changes: tuple[str, ChangeSummary] | None = None
    """With a digest of the commits and the patterns that it was worked out from."""
    repairs: int = 0
    idle_repairs: int = 0
    """Those that changed nothing, since a person last asked for one. They are not among `repairs`."""
    under_way: RepairUnderWay | None = None
    resolves_siblings: bool = False
    """Its latest repair is for a conflict with its plan's other children."""
    unmended: tuple[ShownFailure, ...] = ()
    """Failures whose repair changed nothing, until their check passes."""
    red_on_base: tuple[str, tuple[str, ...]] | None = None
    """A `fork`, and the checks that have failed on the base since. Merging the base in may mend them."""
    reruns: tuple[AskedRerun, ...] = ()
    causes: str = ""
    """What the latest repair was for."""
    requests: tuple[FixRequest, ...] = ()
    answering: bool = False
    """The repair under way has taken requests."""
    requests_lost: bool = False
    """An earlier store had requests that were not yet met."""
    unheard: tuple[str, ...] = ()
    """Names the comments that go with the next repair."""
    replies: tuple[ThreadReply, ...] = ()
    """The agent's answers for review threads, until they are posted."""
    reply_sent_at: float = 0
    """When the first of them was sent, while GitHub's answer to that is not known."""
    to_ask: tuple[str, ...] = ()
    """Who is asked for a review at the next delivery."""
    to_report: bool = False
    """The pull request was already open, so the agent's account goes in a comment."""
    queued: str | None = None
    """The head that went into the merge queue."""
    merging: str | None = None
    """The head that Hostler asked GitHub to merge."""
    merged_at: float | None = None
    posted: PostedCheck | None = None
    until_green: bool = False
    """Blocked by its checks, which are still watched."""
    reapproving: bool = False
    """They have turned green, and the Issue is yet to get its approval back."""
    retired: bool = False
    """Concluded for good, and its Check says so."""

    def has_reason(self, *codes: str) -> bool:
        return self.why is not None and self.why.code in codes

    @property
    def base_failures(self) -> frozenset[str] | None:
        """The checks in `red_on_base`. None until they are known for the present `fork`."""
        known = self.red_on_base
        return frozenset(known[1]) if known and known[0] == self.fork else None

    def shifted(self, seconds: float) -> "Landing":
        """With the times from which its waits are measured moved, as the clock has been."""
        return replace(
            self,
            since=self.since + seconds,
            checks_changed=self.checks_changed + seconds,
            replaced=self.replaced and (self.replaced[0], self.replaced[1] + seconds),
            reruns=tuple(each._replace(at=each.at + seconds) for each in self.reruns),
        )

    @property
    def verified(self) -> bool | None:
        """Whether `verify` passed on the head, by itself or merged with some commit of the target."""
        if self.reverified and self.reverified.head == self.head and not self.reverified.conflicts:
            return self.reverified.passed
        return self.work.verified if self.work and self.exact and self.head == self.delivered else None

    @property
    def verification(self) -> MergeVerification | None:
        """The result for the head and the target as they stand. None if `verify` must run to know it."""
        latest, work = self.reverified, self.work
        if latest and (latest.head, latest.target) == (self.head, self.base_tip):
            return latest
        if not (work and self.exact and self.head and self.head == self.delivered):
            return None
        if not self.base_tip or self.fork != self.base_tip:
            return None
        return MergeVerification(
            self.head, self.base_tip, work.verified, work.verify_command, fails_on_target=work.fails_on_target
        )

    @property
    def fails_review(self) -> bool:
        return self.opinion is not None and self.opinion.verdict != "approves"

    @property
    def watches_its_checks(self) -> bool:
        return self.phase is LandingPhase.BLOCKED and self.until_green

    @property
    def owes_a_fix(self) -> bool:
        return bool(self.requests) or self.answering or self.requests_lost

    @property
    def person(self) -> str:
        """Who is expected to act."""
        return self.approver if is_person(self.approver) else "a writer"


@dataclass(frozen=True, slots=True)
class Merge:
    """One of Hostler's own merges, kept while it may yet turn out to have broken its branch."""

    pull: Ref
    branch: str
    sha: str
    at: float
    red_before: tuple[str, ...]
    broke: tuple[str, ...] = ()


class LandingView(NamedTuple):
    pull: int | None
    url: str | None
    head: str | None
    state: LandingPhase
    why: Why | None
    repairs: int
    merged_at: float | None
    owes_a_fix: bool


SendEvent = Callable[[Ref, TaskEvent], None]
"""Sends an event to an Issue's Task, inside the transaction that records the Landing's change."""

WaitsFor = Callable[[Ref], Why | None]
"""What keeps an Issue's Task from running. None while it runs, or is about to."""
