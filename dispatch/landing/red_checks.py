"""What is done with red checks: fetching their output once, rerunning them, and remembering their repairs."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from dispatch.landing import repair_history
from dispatch.landing.access import ProjectAccess
from dispatch.landing.cache import LandingCache, LandingHandle
from dispatch.landing.check_output import output_of
from dispatch.landing.judge.inputs import CheckOutput, Facts, names_with
from dispatch.landing.model import AskedRerun, Landing
from dispatch.landing.repair_history import Streaks
from frontier.github import checks
from frontier.github.checks import Check, Result
from frontier.github.errors import Forbidden, NotFound, RateLimited, Rejected, Unavailable
from frontier.github.lag import caught_up

REMEMBERED = 500
DOWNLOADS_AT_ONCE = 4


class RedChecks:
    def __init__(self, cache: LandingCache) -> None:
        self._cache = cache
        self._known: OrderedDict[Check, CheckOutput] = OrderedDict()
        self._downloads = asyncio.Semaphore(DOWNLOADS_AT_ONCE)

    def repair_delivered(self, access: ProjectAccess, handle: LandingHandle) -> None:
        self._remember(access, handle, repair_history.delivered)

    async def explained(self, access: ProjectAccess, handle: LandingHandle, facts: Facts) -> Facts:
        """The facts, with the output of each check that is red here and not on the base."""
        streaks = self._remember(access, handle, partial(repair_history.seen, checks=facts.checks))
        excused = names_with(facts.base_checks, Result.RED)
        if facts.red:
            await _note_base_failures(access, handle, excused)
        red = [each.check for each in facts.red if each.check.name not in excused]
        outputs = await asyncio.gather(*(self._of(access, check) for check in red))
        return replace(
            facts, outputs=dict(zip(red, outputs, strict=True)), futile=repair_history.futile(streaks)
        )

    async def rerun(self, access: ProjectAccess, handle: LandingHandle, jobs: Sequence[Check]) -> None:
        """A refusal is recorded too: the App may lack `actions: write`, or a person was quicker."""
        for workflow in dict.fromkeys(filter(None, (job.workflow for job in jobs))):
            try:
                await checks.rerun(access.repo, workflow)
                accepted = True
            except (Forbidden, NotFound, Rejected):
                accepted = False
            landing, now = handle.landing, access.clock.now()
            assert landing.head
            asked = [
                AskedRerun(landing.head, job.name, job.id, now, accepted)
                for job in jobs
                if job.workflow == workflow
            ]
            handle.update(reruns=(*(each for each in landing.reruns if each.head == landing.head), *asked))

    def _remember(
        self,
        access: ProjectAccess,
        handle: LandingHandle,
        step: Callable[[Landing, Streaks], tuple[Landing, Streaks]],
    ) -> Streaks:
        store, project = self._cache.store, handle.ref.project
        before = store.streaks(project)
        landing, streaks = step(handle.landing, before)
        with self._cache.transaction():
            self._cache.put(landing)
            if streaks != before:
                store.save_streaks(project, streaks, access.clock.now())
        return streaks

    async def _of(self, access: ProjectAccess, check: Check) -> CheckOutput:
        key = check._replace(workflow=None)  # its workflow goes on changing
        if key not in self._known:
            # A log can lag behind its job, and a missing one is taken for a job that never started.
            self._known[key] = await caught_up(
                lambda: self._fetch(access, check), lambda output: bool(output.never_started), access.clock
            )
        self._known.move_to_end(key)
        if len(self._known) > REMEMBERED:
            self._known.popitem(last=False)
        return self._known[key]

    async def _fetch(self, access: ProjectAccess, check: Check) -> CheckOutput:
        async with self._downloads:
            log, notes = await asyncio.gather(
                _log(access, check), access.read(checks.annotations(access.repo, check))
            )
            return await asyncio.to_thread(output_of, check, log, notes, access.secrets.scrub)


async def _note_base_failures(access: ProjectAccess, handle: LandingHandle, red_now: set[str]) -> None:
    """Record them, since the base may be mended during a hold, a repair or the branch's own CI."""
    landing = handle.landing
    if not (fork := landing.fork):
        return
    earlier = landing.base_failures
    if landing.has_reason("merge_refused"):  # GitHub will not merge the base in, so that is no remedy
        earlier = frozenset()
    elif earlier is None and fork != landing.base_tip:
        pushed = (check for check in (await access.checks(fork))[0] if check.from_a_push)
        earlier = frozenset(names_with(pushed, Result.RED))
    handle.update(red_on_base=(fork, tuple(sorted(red_now.union(earlier or ())))))


async def _log(access: ProjectAccess, check: Check) -> str | None:
    try:
        return await checks.log(access.repo, check) if check.has_log else ""
    except RateLimited:
        raise
    except (Forbidden, Unavailable):  # the store of logs is another host, which a firewall may hide for good
        return ""
