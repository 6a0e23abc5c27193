"""One look at one Landing: read, judge, and do what the verdict says."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from dispatch.landing import wording
from dispatch.landing.access import ProjectAccess
from dispatch.landing.base_monitor import BaseMonitor
from dispatch.landing.cache import LandingCache, LandingHandle
from dispatch.landing.check_run import CheckRunWriter
from dispatch.landing.delivery import Delivery
from dispatch.landing.facts import read_facts, read_pull
from dispatch.landing.finishing import Finishing
from dispatch.landing.judge import (
    Blocked,
    Facts,
    Merged,
    Proceed,
    Repair,
    Update,
    Verdict,
    Verify,
    Waiting,
    conclusion,
    judge,
)
from dispatch.landing.judge.plans import CONFLICT_TURN, MERGING, TURN, may_mend, turn_of
from dispatch.landing.judge.verdicts import Rerun, SetReady, within_cap
from dispatch.landing.merger import Merger
from dispatch.landing.model import LandingPhase, SendEvent, WaitsFor
from dispatch.landing.plan_pull import PlanPulls
from dispatch.landing.pre_merge import PreMergeReader
from dispatch.landing.red_checks import RedChecks
from dispatch.landing.repairing import Repairing
from dispatch.landing.reverifier import VERIFYING, Reverifier
from dispatch.landing.targets import must_move, target_of
from dispatch.landing.turns import may_resolve
from dispatch.landing.unblocking import drop_needless_repair, reapprove, unblock
from dispatch.settings import ProjectSettings, Settings
from dispatch.task.events import InReview, LandingBlocked
from frontier.rules.issue_status import IssueStatus, Together
from frontier.rules.refs import Ref

# Waits that a pull request may sit out in the merge queue.
QUEUE_WAITS = ("merge_queue", "checks_pending", "quiet", "computing")


@dataclass(slots=True)
class LandingReconciler:
    access: ProjectAccess
    handle: LandingHandle
    cache: LandingCache
    send: SendEvent
    waits_for: WaitsFor
    base_monitor: BaseMonitor
    red_checks: RedChecks
    reverifier: Reverifier
    settings: Settings
    look_at: Callable[[Ref], Awaitable[None]]
    """Has another Landing looked at, and waits for that."""
    cut_branch: Callable[[Together], Awaitable[None]]
    """Sees that a plan's branch exists, or stops the plan."""
    fetch_ahead: Callable[[Together], object]
    """Has a plan's branch fetched in the background."""
    again_at: float | None = None
    """When to look again, if sooner than a webhook or the sweep would bring."""
    facts: Facts | None = None
    """What the look read, if it got that far."""
    _joins: Together | None = None
    """The plan that the Issue landed with when the look began."""

    async def run(self) -> None:
        """To be followed by `report`."""
        landing = self.handle.landing
        if landing.reapproving and not landing.phase.concluded:
            await reapprove(self.access, self.handle, self.send)
        if not landing.phase.concluded:
            # Before the pull request, or a merge in between would look like an Issue closed without one.
            await self._go_on(
                self.access.frontier.issue_status(landing.ref) or await self.access.issue(landing.ref)
            )
        elif landing.pull and landing.phase is not LandingPhase.MERGED:
            pull = await read_pull(self.access, self.handle)
            await self._merger.leave_queue(pull)
            if pull.merged:
                await self._finish()
            elif landing.until_green and await unblock(
                self.access, self.handle, self.cache, self.send, pull, self._project
            ):
                self.again_at = 0

    async def report(self) -> None:
        """Bring the Check up to date, and retire a Landing that has nothing left to do."""
        landing = self.handle.landing
        if landing.phase.concluded or not landing.reapproving:  # the look that follows at once knows more
            await self._check_run.post(self.facts)
        if (landing := self.handle.landing).phase is not LandingPhase.OPEN:
            self.reverifier.stop(landing.ref)
        self.handle.update(trouble=None, retired=landing.phase.concluded and not landing.watches_its_checks)

    @property
    def _project(self) -> ProjectSettings:
        return self.settings.project(self.handle.ref.project)

    @property
    def _plan_pull(self) -> PlanPulls:
        return PlanPulls(self.access, self.handle, self.cache, self.send, self._project)

    @property
    def _merger(self) -> Merger:
        return Merger(self.access, self.handle, self._project)

    @property
    def _repairing(self) -> Repairing:
        return Repairing(self.access, self.handle, self.cache, self.send)

    @property
    def _check_run(self) -> CheckRunWriter:
        return CheckRunWriter(self.access, self.handle, self._project)

    async def _go_on(self, issue: IssueStatus | None) -> None:
        issue = await self._follow_the_target(issue)
        self._joins = issue.joins if issue else None
        landing = self.handle.landing
        if landing.phase is LandingPhase.REPAIRING:
            pull = await read_pull(self.access, self.handle) if landing.pull else None
            # GitHub closes a pull request whose target is deleted. Its replacement comes with the repair.
            is_moving = landing.moving_to and pull and not pull.merged
            if concluded := conclusion(None if is_moving else pull, issue):
                await self._act(concluded)
            else:
                await self._await_the_repair()
        elif landing.phase is LandingPhase.DELIVERING and (stopped := await self._deliver(issue)):
            await self._act(stopped)
        else:
            await self._follow(issue)

    async def _follow_the_target(self, issue: IssueStatus | None) -> IssueStatus | None:
        """Have the work moved if need be. Returns the Issue as it stands then."""
        access, handle = self.access, self.handle
        if issue and issue.joins and must_move(handle.landing, issue, issue.joins.branch):
            await self.cut_branch(issue.joins)
            issue = access.frontier.issue_status(issue.ref)
        if must_move(landing := handle.landing, issue, target := target_of(access, issue, self._project)):
            is_repairing = landing.phase is LandingPhase.REPAIRING
            handle.update(moving_to=target, phase=landing.phase if is_repairing else LandingPhase.DELIVERING)
        return issue

    async def _await_the_repair(self) -> None:
        handle = self.handle
        is_queued = self.waits_for(handle.ref) is not None
        if is_queued and await drop_needless_repair(
            self.access, handle, self.cache, self.send, self._project
        ):
            self.again_at = 0
        else:
            await self._repairing.note(self.waits_for(handle.ref))

    async def _deliver(self, issue: IssueStatus | None) -> Verdict | None:
        landing = self.handle.landing
        if landing.plan and not landing.work:
            return await self._plan_pull.open(issue)
        return await Delivery(self.access, self.handle, issue, self._project, self.reverifier).run()

    async def _follow(self, issue: IssueStatus | None) -> None:
        self.red_checks.repair_delivered(self.access, self.handle)
        facts, verdict = await self._read_and_judge(issue)
        if self.handle.landing.phase is LandingPhase.DELIVERING:
            if isinstance(verdict, Verify) and not verdict.push:
                verdict = self.reverifier.start(self.access, self.handle, push=False)
            await self._hand_over(verdict)
            if not isinstance(verdict, Waiting):
                self.again_at = 0  # the Check may have waited long for its turn, so the facts are old
                return
        if isinstance(verdict, Proceed):
            facts = await self._with_pre_merge_facts(facts)
            verdict = self._judge(facts)
        if isinstance(verdict, Verify):
            verdict = self.reverifier.start(self.access, self.handle, push=verdict.push)
        elif isinstance(verdict, SetReady):
            await self._plan_pull.set_ready(facts.pull, ready=verdict.ready)
            self.again_at = 0
            return
        elif isinstance(verdict, Proceed | Update):
            verdict = await self._advance(facts, verdict)
        if not (isinstance(verdict, Waiting) and verdict.why.code in QUEUE_WAITS):
            await self._merger.leave_queue(facts.pull)
        await self._act(verdict)

    async def _read_and_judge(self, issue: IssueStatus | None) -> tuple[Facts, Verdict]:
        """GitHub takes a while to say whether a child conflicts with its siblings. `verify` need not wait."""
        facts = await self._read(issue, verify_first=self._joins is not None)
        verdict = self._judge(facts)
        waits_its_turn = isinstance(verdict, Waiting) and verdict.why.code == TURN
        if facts.hurried and not (waits_its_turn or isinstance(verdict, Verify)):
            facts = await self._read(issue, verify_first=False)
            verdict = self._judge(facts)
        return facts, verdict

    async def _read(self, issue: IssueStatus | None, *, verify_first: bool) -> Facts:
        facts = await read_facts(self.access, self.handle, issue, self.settings, verify_first=verify_first)
        self.facts = facts = await self.red_checks.explained(self.access, self.handle, facts)
        if self.handle.landing.plan:
            await self._plan_pull.keep_current(issue, facts.pull)
        return facts

    def _judge(self, facts: Facts) -> Verdict:
        ref, issue = self.handle.ref, facts.issue
        facts = replace(facts, target=target_of(self.access, issue, self._project))
        if issue and (joins := issue.joins):
            plan = self.cache.live(joins.plan)
            facts = replace(
                facts,
                plan_turn=turn_of(ref, joins, self.cache.of(ref.project)),
                plan_may_mend=may_mend(plan, self.handle.landing.base_tip),
                plan_unmended=frozenset(each.name for each in (plan.unmended if plan else ())),
            )
        return judge(facts, self.handle.landing, self._project, self.access.clock.now())

    async def _has_its_plan_moved(self) -> bool:
        """Look at the plan's pull request, which may have been merged, closed or turned red unannounced."""
        if not self._joins:
            return False
        if self.cache.live(self._joins.plan):  # or else it may have ended since this look began
            await self.look_at(self._joins.plan)
        issue = self.access.frontier.issue_status(self.handle.ref)
        return issue is not None and issue.joins != self._joins

    async def _hand_over(self, verdict: Verdict) -> None:
        why = verdict.why if isinstance(verdict, Waiting) else None
        if self._joins and (why == VERIFYING or isinstance(verdict, Proceed)):
            self.handle.update(why=(why := why or MERGING))  # at once, since it is this child's turn now
        await self._repairing.answer_threads()
        await self._check_run.post(self.facts, phase=LandingPhase.OPEN, why=why)
        with self.cache.transaction():
            self._repairing.report()
            self.handle.update(
                phase=LandingPhase.OPEN,
                why=why,
                since=self.access.clock.now(),
                to_report=False,
                trouble=None,
                answering=False,
            )
            self.send(self.handle.ref, InReview())

    async def _with_pre_merge_facts(self, facts: Facts) -> Facts:
        reader = PreMergeReader(
            self.access, self.handle, self.cache, self.base_monitor, self._project, self.look_at
        )
        return await (reader.for_a_plan(facts, self._joins) if self._joins else reader.for_a_base(facts))

    async def _advance(self, facts: Facts, verdict: Proceed | Update) -> Verdict:
        access, confirms = self.access, self._joins is not None
        async with self.reverifier.before_a_merge(access, self.handle.landing, confirms) as is_current:
            outcome = (
                await self._merger.advance(facts, verdict) if is_current else Waiting(VERIFYING, until=0)
            )
        if self._joins and isinstance(outcome, Merged):
            self.fetch_ahead(self._joins)  # the next sibling and the dependents need the commit
        return outcome

    def _in_its_turn(self, repair: Repair) -> Repair | Waiting:
        """Decided with no await, since one merge has several siblings looked at together."""
        ref = self.handle.ref
        if not (repair.of_siblings and self._joins):
            return repair
        if not may_resolve(self.access, ref, self._joins, self.cache.of(ref.project)):
            return Waiting(CONFLICT_TURN)
        self.handle.update(resolves_siblings=True, why=wording.repairing(repair.causes, None), trouble=None)
        return repair

    async def _act(self, verdict: Verdict) -> None:
        if isinstance(verdict, Repair):
            verdict = self._in_its_turn(verdict)
        if isinstance(verdict, Repair):
            verdict = within_cap(verdict, self.handle.landing, self._project)
        if isinstance(verdict, Blocked) and await self._has_its_plan_moved():
            self.again_at = 0
            return
        match verdict:
            case Waiting(why):
                before = self.handle.landing
                same = before.has_reason(why.code)
                self.handle.update(
                    why=why, since=before.since if same else self.access.clock.now(), trouble=None
                )
                self.again_at = verdict.until
            case Repair():
                await self._repairing.begin(verdict)
            case Rerun(jobs):
                await self.red_checks.rerun(self.access, self.handle, jobs)
                self.again_at = 0
            case Blocked(why, until_green):
                with self.cache.transaction():
                    self.handle.conclude(LandingPhase.BLOCKED, why=why, requests=(), until_green=until_green)
                    self.send(self.handle.ref, LandingBlocked(why))
            case Merged():
                await self._finish()

    async def _finish(self) -> None:
        await Finishing(
            self.access, self.handle, self.cache, self.send, self.base_monitor, self._project
        ).run()
