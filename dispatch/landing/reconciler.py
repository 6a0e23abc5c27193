"""One look at one Landing: read, judge, and do what the verdict says."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import structlog

from dispatch.landing import repair_history, wording
from dispatch.landing.access import ProjectAccess, is_on_hold
from dispatch.landing.base_monitor import BaseMonitor
from dispatch.landing.cache import LandingCache, LandingHandle
from dispatch.landing.delivery import Delivery
from dispatch.landing.facts import digest, read_facts, read_pull
from dispatch.landing.finishing import Finishing
from dispatch.landing.followup import followup
from dispatch.landing.judge import (
    Blocked,
    Facts,
    Merged,
    PreMergeFacts,
    Proceed,
    Repair,
    Update,
    Verdict,
    Verify,
    Waiting,
    conclusion,
    judge,
    quoted,
)
from dispatch.landing.judge.branch_rules import blocked_by_rules
from dispatch.landing.judge.plans import turn_of
from dispatch.landing.judge.verdicts import HOUR, Rerun, SetReady, within_cap, within_limit
from dispatch.landing.model import LandingPhase, PostedCheck, SendEvent, WaitsFor
from dispatch.landing.plan_pull import PlanPulls
from dispatch.landing.pushing import is_rewritten
from dispatch.landing.red_checks import RedChecks
from dispatch.landing.reverifier import VERIFYING, Reverifier
from dispatch.landing.targets import must_move, target_of
from dispatch.landing.unblocking import drop_needless_repair, reapprove, unblock
from dispatch.runner.git.messages import signed_off
from dispatch.settings import ProjectSettings, Settings
from dispatch.task.events import InReview, LandingBlocked, RepairNeeded
from dispatch.wording import is_person
from frontier.github import checks, merge_rules, pulls
from frontier.github.errors import Forbidden, NotFound, Rejected
from frontier.github.lag import caught_up
from frontier.github.pulls import MergeQueue, Pull
from frontier.rules.issue_status import IssueStatus, Together, Why
from frontier.rules.refs import Ref

log = structlog.get_logger()
# Older merges are left to webhooks and the sweep, so that a run of merges does not slow each one.
FRESH_MERGES = 2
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
    again_at: float | None = None
    """When to look again, if sooner than a webhook or the sweep would bring."""
    _joins: Together | None = None
    """The plan that the Issue landed with when the look began."""

    async def run(self) -> None:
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
            await self._leave_queue(pull)
            if pull.merged:
                await self._finish()
            elif landing.until_green and await unblock(
                self.access,
                self.handle,
                self.cache,
                self.send,
                pull,
                self._project,
            ):
                self.again_at = 0
                return
        await self._post_check()
        if (landing := self.handle.landing).phase is not LandingPhase.OPEN:
            self.reverifier.stop(landing.ref)
        self.handle.update(trouble=None, retired=landing.phase.concluded and not landing.watches_its_checks)

    @property
    def _project(self) -> ProjectSettings:
        return self.settings.project(self.handle.ref.project)

    @property
    def _plan_pull(self) -> PlanPulls:
        return PlanPulls(self.access, self.handle, self.cache, self.send, self._project)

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
            handle.update(why=wording.repairing(handle.landing.causes, self.waits_for(handle.ref)))
            await self._note_late_reviewers()

    async def _deliver(self, issue: IssueStatus | None) -> Verdict | None:
        landing = self.handle.landing
        if landing.plan and not landing.work:
            return await self._plan_pull.open(issue)
        return await Delivery(self.access, self.handle, issue, self._project, self.reverifier).run()

    async def _follow(self, issue: IssueStatus | None) -> None:
        self.red_checks.repair_delivered(self.access, self.handle)
        facts = await read_facts(self.access, self.handle, issue, self.settings)
        facts = await self.red_checks.explained(self.access, self.handle, facts)
        if self.handle.landing.plan:
            await self._plan_pull.keep_current(issue, facts.pull)
        verdict = self._judge(facts)
        if self.handle.landing.phase is LandingPhase.DELIVERING:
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
            async with self.reverifier.before_a_merge(self.access, self.handle.landing) as is_current:
                verdict = await self._advance(facts, verdict) if is_current else Waiting(VERIFYING, until=0)
        if not (isinstance(verdict, Waiting) and verdict.why.code in QUEUE_WAITS):
            await self._leave_queue(facts.pull)
        await self._act(verdict)

    def _judge(self, facts: Facts) -> Verdict:
        ref, issue = self.handle.ref, facts.issue
        turn = turn_of(ref, issue.joins, self.cache.of(ref.project)) if issue and issue.joins else None
        facts = replace(facts, target=target_of(self.access, issue, self._project), plan_turn=turn)
        return judge(facts, self.handle.landing, self._project, self.access.clock.now())

    async def _has_its_plan_moved(self) -> bool:
        """Look at the plan's pull request, which may have been merged, closed or turned red unannounced."""
        if not (self._joins and self.cache.live(self._joins.plan)):
            return False
        await self.look_at(self._joins.plan)
        issue = self.access.frontier.issue_status(self.handle.ref)
        return issue is not None and issue.joins != self._joins

    async def _hand_over(self, verdict: Verdict) -> None:
        why = verdict.why if isinstance(verdict, Waiting) else None
        await self._answer_threads()
        await self._post_check(phase=LandingPhase.OPEN, why=why)
        with self.cache.transaction():
            landing = self.handle.landing
            changed = landing.replaced is not None
            if landing.to_report and landing.work and landing.pull and (changed or landing.work.text.strip()):
                report = wording.repair_report(landing.work, changed, landing.causes)
                key = f"repair-{landing.turn}-{landing.head}"
                self.access.frontier.announce(Ref(landing.ref.project, landing.pull), key, report)
            self.handle.update(
                phase=LandingPhase.OPEN,
                why=why,
                since=self.access.clock.now(),
                to_report=False,
                trouble=None,
                answering=False,
            )
            self.send(landing.ref, InReview())

    async def _note_late_reviewers(self) -> None:
        """A review that comes while a repair waits goes with it, so its author is asked to look again too."""
        landing = self.handle.landing
        if landing.pull and landing.has_reason("repair_waits"):
            unheard = await self.access.conversations.unheard(landing.ref, landing.pull)
            asked = (*self.handle.landing.to_ask, *filter(is_person, unheard.reviewers))
            self.handle.update(to_ask=tuple(dict.fromkeys(asked)))

    async def _answer_threads(self) -> None:
        landing = self.handle.landing
        if landing.replies and landing.pull:
            key = f"reply-{landing.turn}-{landing.head}"
            await self.access.conversations.answer_threads(landing.ref, landing.pull, landing.replies, key)
            self.handle.update(replies=())

    async def _with_pre_merge_facts(self, facts: Facts) -> Facts:
        access, pull = self.access, facts.pull
        await self._has_its_plan_moved()
        unheard, issue, queue, broken, asked = await asyncio.gather(
            access.conversations.unheard(self.handle.ref, pull.number, afresh=True),
            access.issue(self.handle.ref),
            self._read_queue(pull),
            self.base_monitor.review(access, newest=FRESH_MERGES),
            access.read(merge_rules.review_requests(access.repo, pull)),
        )
        if not (issue and issue.open):
            facts = replace(facts, pull=await read_pull(access, self.handle))
        elif self._joins:  # a merge names its head, but not its target
            expected = not (facts.checks or facts.ignored) and await self._had_checks(self._joins)
            now = await access.read(pulls.read(access.repo, pull.number))
            facts = replace(facts, pull=pull._replace(base=now.base), siblings_had_checks=expected)
        if queue.holds_it:  # put there by a person, or just before a crash
            self.handle.update(queued=pull.head)
        facts = replace(facts, unheard=unheard)
        pre_merge = PreMergeFacts(queue, broken.get(pull.base), asked)
        return replace(facts, issue=issue, on_hold=facts.on_hold or is_on_hold(issue), pre_merge=pre_merge)

    async def _had_checks(self, together: Together) -> bool:
        """Whether the first child that went into the plan's branch got any."""
        landings = (self.cache.get(each.ref) for each in self.access.frontier.plans.inside(together))
        first = min(
            ((each.merged_at or 0, each.head) for each in landings if each and each.head), default=None
        )
        return first is not None and bool((await self.access.checks(first[1], as_listed=True))[0])

    async def _read_queue(self, pull: Pull) -> MergeQueue:
        """One that was queued can read as neither queued nor merged, on its way in and on its way out."""
        access, queued = self.access, self.handle.landing.queued == pull.head
        return await caught_up(
            lambda: access.read(pulls.merge_queue(access.repo, pull.number)),
            lambda queue: queued and not (queue.holds_it or queue.merged),
            access.clock,
        )

    async def _advance(self, facts: Facts, verdict: Proceed | Update) -> Verdict:
        pull, now = facts.pull, self.access.clock.now()
        queued = facts.pre_merge is not None and facts.pre_merge.queue.required
        try:
            if isinstance(verdict, Update):
                await pulls.update_branch(self.access.repo, pull)
                self.handle.update(replaced=(pull.head, now))
                return Waiting(Why("updating", "bringing the branch up to date with its base"), until=now)
            self.handle.update(merging=pull.head)
            if queued:
                await pulls.enqueue(self.access.repo, pull)
                self.handle.update(queued=pull.head)
                return Waiting(Why("merge_queue", "waiting in the merge queue"))
            subject = f"{wording.title(self.handle.ref, pull.title)} (#{pull.number})"
            is_plan = self.handle.landing.plan is not None  # it may have children elsewhere, and stay open
            message = f"{'The work of' if is_plan else 'Closes'} #{self.handle.ref.number}"
            if self._project.sign_off and pull.bot_author:  # a squash keeps none of the branch's messages
                message += f"\n\n{signed_off(pull.bot_author)}"
            await pulls.merge(self.access.repo, pull, subject, message, keep_commits=is_plan)
        except (Rejected, Forbidden) as refusal:
            landing = self.handle.landing
            if queued and pull.merge_state == "blocked":
                return within_limit(blocked_by_rules(facts, landing), landing, now)
            # Most often something has just changed, so the first refusal earns a second look at once.
            first = not landing.has_reason("merge_refused")
            why = Why("merge_refused", f"GitHub refuses to go on with it: {quoted(refusal.message, 300)}")
            return within_limit(Waiting(why, HOUR, now if first else None), landing, now)
        return Merged()

    async def _leave_queue(self, pull: Pull) -> None:
        if self.handle.landing.queued:
            if pull.open:
                with suppress(Rejected, NotFound):  # it has left already
                    await pulls.dequeue(self.access.repo, pull)
            self.handle.update(queued=None)

    async def _act(self, verdict: Verdict) -> None:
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
                await self._repair(verdict)
            case Rerun(jobs):
                await self.red_checks.rerun(self.access, self.handle, jobs)
                self.again_at = 0
            case Blocked(why, until_green):
                with self.cache.transaction():
                    self.handle.conclude(LandingPhase.BLOCKED, why=why, requests=(), until_green=until_green)
                    self.send(self.handle.ref, LandingBlocked(why))
            case Merged():
                await self._finish()

    async def _repair(self, repair: Repair) -> None:
        access, landing = self.access, self.handle.landing
        theirs = repair.moved_to or landing.head
        rewritten = theirs is not None and await is_rewritten(access, landing, theirs)
        text = access.secrets.scrub(followup(repair, landing, rewritten))
        merge = [theirs] if theirs and not (landing.work and landing.work.head == theirs) else []
        merge += [landing.base_tip] if repair.merges_the_target and landing.base_tip else []
        await access.mirror.ensure(access.remote, *merge)
        with self.cache.transaction():
            self.cache.put(landing := repair_history.begun(self.handle.landing, repair))
            self.handle.update(
                phase=LandingPhase.REPAIRING,
                why=wording.repairing(repair.causes, None),
                trouble=None,
                causes=repair.causes,
                requests=landing.requests[len(repair.requests) :],
                answering=landing.answering or bool(repair.requests),
                unheard=(),
                to_ask=(*landing.to_ask, *filter(is_person, repair.reviewers)),
                fork=(repair.merges_the_target and landing.base_tip) or landing.fork,
            )
            if rewritten:
                self.handle.update(delivered=theirs, exact=False)
            self.send(landing.ref, RepairNeeded(text, tuple(merge), rewritten))

    async def _finish(self) -> None:
        await Finishing(
            self.access, self.handle, self.cache, self.send, self.base_monitor, self._project
        ).run()

    async def _post_check(self, **as_if: Any) -> None:
        access, landing = self.access, replace(self.handle.landing, **as_if)
        if not (landing.pull and landing.head):
            return
        projects = access.frontier.projects()
        unblocks = [
            ref
            for ref in access.frontier.dependents(landing.ref)
            if ref.project == landing.ref.project
            or (ref.project in projects and not projects[ref.project].private)
        ]
        hosts = self._project.hosts
        fields = wording.check_run(
            landing, is_on_hold(access.frontier.issue_status(landing.ref)), unblocks, hosts
        )
        fields["output"] = {key: access.secrets.scrub(text) for key, text in fields["output"].items()}
        posted = landing.posted if landing.posted and landing.posted.head == landing.head else None
        if posted and posted.digest == digest(fields):
            return
        existing = posted.id if posted else (await access.checks(landing.head, as_listed=True))[1]
        try:
            run = await checks.post(access.repo, landing.head, existing, fields)
        except (Forbidden, NotFound, Rejected) as refusal:
            log.warning("the Check was refused", issue=str(landing.ref), error=refusal.message)
        else:
            self.handle.update(posted=PostedCheck(landing.head, run, digest(fields)))
