"""Reads what must be known afresh just before a merge."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from dispatch.landing.access import ProjectAccess, is_on_hold
from dispatch.landing.base_monitor import BaseMonitor
from dispatch.landing.cache import LandingCache, LandingHandle
from dispatch.landing.facts import read_pull
from dispatch.landing.judge import Facts, PreMergeFacts
from dispatch.landing.judge.check_names import heeded
from dispatch.landing.judge.inputs import names_with
from dispatch.settings import ProjectSettings
from frontier.github import merge_rules, pulls
from frontier.github.checks import Result
from frontier.github.lag import caught_up
from frontier.github.pulls import MergeQueue, Pull
from frontier.rules.issue_status import Together
from frontier.rules.refs import Ref

# Older merges are left to webhooks and the sweep, so that a run of merges does not slow each one.
FRESH_MERGES = 2


@dataclass(frozen=True, slots=True)
class PreMergeReader:
    access: ProjectAccess
    handle: LandingHandle
    cache: LandingCache
    base_monitor: BaseMonitor
    settings: ProjectSettings
    look_at: Callable[[Ref], Awaitable[None]]
    """Has another Landing looked at, and waits for that."""

    async def for_a_base(self, facts: Facts) -> Facts:
        access, pull = self.access, facts.pull
        (facts, queue), broken, asked = await asyncio.gather(
            self._for_any_target(facts),
            self.base_monitor.review(access, newest=FRESH_MERGES),
            access.read(merge_rules.review_requests(access.repo, pull)),
        )
        return replace(facts, pre_merge=PreMergeFacts(queue, broken.get(pull.base), asked))

    async def for_a_plan(self, facts: Facts, together: Together) -> Facts:
        (fresh, queue), expected, has_news = await asyncio.gather(
            self._for_any_target(facts), self._expects_checks(facts, together), self._has_news(together)
        )
        if has_news:
            await self.look_at(together.plan)
            fresh, queue = await self._for_any_target(facts)
        return replace(fresh, pre_merge=PreMergeFacts(queue), siblings_had_checks=expected)

    async def _for_any_target(self, facts: Facts) -> tuple[Facts, MergeQueue]:
        access, ref, pull = self.access, self.handle.ref, facts.pull
        unheard, issue, queue = await asyncio.gather(
            access.conversations.unheard(ref, pull.number, afresh=True),
            access.issue(ref),
            self._read_queue(pull),
        )
        if queue.holds_it:  # put there by a person, or just before a crash
            self.handle.update(queued=pull.head)
        if not (issue and issue.open):
            pull = await read_pull(access, self.handle)
        on_hold = facts.on_hold or is_on_hold(issue)
        return replace(facts, pull=pull, issue=issue, unheard=unheard, on_hold=on_hold), queue

    async def _has_news(self, together: Together) -> bool:
        """Whether the plan's own pull request needs a look first. No webhook may have told of it yet."""
        access, plan, tip = self.access, self.cache.live(together.plan), self.handle.landing.base_tip
        if plan is None:
            return False
        if not (plan.pull and tip and plan.has_reason("plan_children")):
            return True
        pull, (checks, _) = await asyncio.gather(
            access.read(pulls.read(access.repo, plan.pull)), access.checks(tip, as_listed=True)
        )
        is_red = bool(names_with(heeded(checks, self.settings), Result.RED))
        return is_red or not pull.open or pull.mergeable is False

    async def _expects_checks(self, facts: Facts, together: Together) -> bool:
        """Whether it has no check at all, though the first child that went in got some."""
        if facts.checks or facts.ignored:
            return False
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
