"""What follows a merge. An Issue closes, and so frees its dependents, only when its work is on the base."""

import asyncio
from dataclasses import dataclass, replace

from dispatch.landing.access import ProjectAccess
from dispatch.landing.base_monitor import BaseMonitor
from dispatch.landing.cache import LandingCache, LandingHandle
from dispatch.landing.facts import read_pull
from dispatch.landing.judge import quoted
from dispatch.landing.model import LandingPhase, SendEvent
from dispatch.landing.plan_pull import PlanPulls
from dispatch.settings import ProjectSettings
from dispatch.task.events import LandingBlocked, PullMerged
from frontier.github.errors import Unavailable
from frontier.github.pulls import Pull
from frontier.rules.issue_status import EndedBy, IssueStatus, Why
from frontier.rules.refs import Ref


@dataclass(frozen=True, slots=True)
class Finishing:
    access: ProjectAccess
    handle: LandingHandle
    cache: LandingCache
    send: SendEvent
    base_monitor: BaseMonitor
    settings: ProjectSettings

    async def run(self) -> None:
        """Can be repeated."""
        access, handle = self.access, self.handle
        issue, pull = await asyncio.gather(access.issue(handle.ref), read_pull(access, handle))
        base = self.settings.base_or(access.project.default_branch)
        if pull.base == base:
            await self._on_the_base(issue, pull)
        elif not (issue and issue.open):
            self._record(issue)
        elif issue.plan_unknown:
            raise Unavailable(None, f"the plan of {issue.ref} cannot be read just now")
        elif issue.joins and issue.joins.branch == pull.base:
            with self.cache.transaction():
                self._add_to(issue.joins.plan, pull)
                self._record(issue, in_plan=True)
        elif not handle.landing.phase.concluded:
            text = (
                f"#{pull.number} was merged into {quoted(pull.base)}, so its work is not on {quoted(base)}; "
                "close the Issue once it is"
            )
            why = Why("merged_elsewhere", text, EndedBy.WRITER)
            with self.cache.transaction():
                handle.conclude(LandingPhase.BLOCKED, why=why, requests=(), pull_open=False)
                self.send(handle.ref, LandingBlocked(why))

    async def _on_the_base(self, issue: IssueStatus | None, pull: Pull) -> None:
        access, landing = self.access, self.handle.landing
        plan = PlanPulls(access, self.handle, self.cache, self.send, self.settings) if landing.plan else None
        held = await plan.close_children(pull) if plan else []
        if issue and issue.open and (plan is None or await plan.is_finished()):
            await access.frontier.close_issue(landing.ref)
        if pull.merge_sha and pull.head == landing.merging:
            await self.base_monitor.watch(access, pull.number, pull.base, pull.merge_sha, landing.base_tip)
        with self.cache.transaction():
            if plan:
                plan.go_on(pull, held)
            self._record(issue)

    def _add_to(self, plan: Ref, pull: Pull) -> None:
        """Noted at once, since the child could leave the plan before that is next looked at."""
        if (landing := self.cache.live(plan)) and landing.plan and landing.branch == pull.base:
            merged = dict(landing.plan.merged) | {self.handle.ref.number: pull.number}
            self.cache.put(replace(landing, plan=landing.plan._replace(merged=tuple(sorted(merged.items())))))

    def _record(self, issue: IssueStatus | None, *, in_plan: bool = False) -> None:
        """The ledger gets a plan's child only when the plan has brought it to the base."""
        now = self.access.clock.now()
        with self.cache.transaction():
            self.handle.conclude(
                LandingPhase.MERGED, why=None, pull_open=False, merged_at=now, in_plan=in_plan
            )
            if not in_plan:
                self.cache.store.record_merged(self.handle.landing, issue.title if issue else "", now)
            self.send(self.handle.ref, PullMerged())
