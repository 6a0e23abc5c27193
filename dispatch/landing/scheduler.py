"""When each Landing is looked at: on a webhook, on the sweep, or when its wait is over."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

import structlog

from dispatch.conversation.conversations import Conversations
from dispatch.landing.access import ProjectAccess
from dispatch.landing.base_monitor import BaseMonitor
from dispatch.landing.cache import LandingCache, LandingHandle, Superseded
from dispatch.landing.check_poller import CheckPoller
from dispatch.landing.hints import HintFilter
from dispatch.landing.judge.plans import PLAN_RED
from dispatch.landing.judge.verdicts import LASTING_FAULT, github_failing
from dispatch.landing.model import LandingPhase, SendEvent, WaitsFor
from dispatch.landing.polling import SHORTEST_INTERVAL, due
from dispatch.landing.reconciler import LandingReconciler
from dispatch.landing.red_checks import RedChecks
from dispatch.landing.reverifier import Reverifier
from dispatch.landing.turns import MergeTurns
from dispatch.runner.git import GitError
from dispatch.runner.git.mirror import GitMirrors
from dispatch.runner.secrets import Secrets
from dispatch.runs.agentless import AgentlessRuns
from dispatch.settings import Settings
from frontier.background import Background, Coalescer
from frontier.github import branches
from frontier.github.budget import Urgency
from frontier.github.errors import GitHubError, RateLimited
from frontier.github.repository import ETagCache, Repository
from frontier.rules.issue_status import EndedBy, Together
from frontier.rules.refs import Ref
from frontier.service import Frontier

log = structlog.get_logger()
BRIEFLY = 90
CLOCK_JUMP = 30


class LandingScheduler:
    def __init__(
        self,
        frontier: Frontier,
        cache: LandingCache,
        mirrors: GitMirrors,
        background: Background,
        settings: Callable[[], Settings],
        secrets: Secrets,
        send: SendEvent,
        waits_for: WaitsFor,
        base_monitor: BaseMonitor,
        conversations: Conversations,
        agentless: AgentlessRuns,
        cut_branch: Callable[[Together], Awaitable[None]],
    ) -> None:
        self._frontier = frontier
        self._cache = cache
        self._mirrors = mirrors
        self._background = background
        self._settings = settings
        self._secrets = secrets
        self._send = send
        self._waits_for = waits_for
        self._base_monitor = base_monitor
        self._conversations = conversations
        self._cut_branch = cut_branch
        self._red_checks = RedChecks(cache)
        self._skew = background.clock.skew()
        self._answers = ETagCache()
        self._looked: dict[Ref, float] = {}
        self._failing_since: dict[Ref, float] = {}
        looks = Coalescer(background, "landing", self._look)
        self.poke = looks.poke
        self.hints = HintFilter(frontier, cache, looks, self.access, settings, background)
        self._check_poller = CheckPoller(cache, looks, self.access, settings, background)
        frontier.poll_guests.append(self._check_poller.join_round)
        self._reverifier = Reverifier(agentless, settings, background, self.poke)
        self._turns = MergeTurns(cache, looks, self._reverifier.speculator, settings)
        self._fetches = Coalescer(background, "fetch", self._fetch)
        self._bases = Coalescer(background, "landing bases", self._look_at_bases)

    def start(self) -> None:
        self._background.every("landings", self._interval, self._poll)
        self._poll()

    def issue_changed(self, ref: Ref) -> None:
        self.hints.issue_changed(ref)

    def checks_changed(self, project: str, sha: str) -> None:
        for landing in self._cache.of(project):
            if sha == landing.head or self.hints.is_put_off(landing.ref):
                self.hints.checks_changed(landing.ref)
            elif sha == landing.base_tip and landing.has_reason("base_red", PLAN_RED):
                self.poke(landing.ref)
        if any(merge.broke or merge.sha == sha for merge in self._cache.store.merges(project=project)):
            self._bases.poke(project)

    def access(self, name: str) -> ProjectAccess | None:
        if not (project := self._frontier.projects().get(name)):
            return None
        repo = Repository(self._frontier.github, self._answers, name)
        mirror = self._mirrors.of(project.id)
        return ProjectAccess(
            project,
            repo,
            mirror,
            self._frontier,
            self._secrets,
            self._background.clock,
            self._conversations,
        )

    def _interval(self) -> float:
        return max(self._frontier.interval(), SHORTEST_INTERVAL)

    def _poll(self) -> None:
        self._follow_the_clock()
        github, now = self._frontier.github, self._background.clock.now()
        watched = self._frontier.projects()
        for each in self._cache:
            if self._frontier.discovered and each.ref.project not in watched:
                phase = each.phase if each.phase.concluded else LandingPhase.ENDED
                self._cache.put(replace(each, phase=phase, turn=each.turn + 1, retired=True))
        landings = list(self._cache)
        projects = {each.ref.project for each in landings} | {
            each.pull.project for each in self._cache.store.merges()
        }
        affordable = {project for project in projects if github.of(project).spare(Urgency.LANDING)}
        for project in affordable:
            self._bases.poke(project)
        landings = [each for each in landings if each.ref.project in affordable]
        for ref in due(landings, self._looked, now, self._interval()):
            self.poke(ref)

    async def _look_at_bases(self, project: str) -> None:
        """A base that moves, breaks or mends changes nothing on the pull requests themselves."""
        if not (access := self.access(project)):
            return
        following = [
            each for each in self._cache.of(project) if each.phase is LandingPhase.OPEN and each.base_tip
        ]
        with suppress(GitHubError):  # the Project shows the fault, and the next sweep tries again
            broken = await self._base_monitor.review(access)
            bases = {each.base for each in following if each.base}
            tips = {base: await access.read(branches.tip(access.repo, base)) for base in bases}
            for each in following:
                was_broken = each.has_reason("base_broken")
                stale = (was_broken and each.base not in broken) or (each.queued and each.base in broken)
                if stale or tips.get(each.base or "") != each.base_tip:
                    self.poke(each.ref)

    def _follow_the_clock(self) -> None:
        """When the clock is set, each wait keeps the time that it has left."""
        jump = self._background.clock.skew() - self._skew
        if abs(jump) > CLOCK_JUMP:
            self._skew += jump
            self._looked = {ref: at + jump for ref, at in self._looked.items()}
            for landing in self._cache:
                self._cache.put(landing.shifted(jump))

    async def _look(self, ref: Ref) -> None:
        self._follow_the_clock()
        landing, access = self._cache.get(ref), self.access(ref.project)
        if not landing or not access:
            return
        self.hints.look_begins(ref)
        handle = LandingHandle(self._cache, landing)
        look = LandingReconciler(
            access,
            handle,
            self._cache,
            self._send,
            self._waits_for,
            self._base_monitor,
            self._red_checks,
            self._reverifier,
            self._settings(),
            self._look_now,
            self._cut_branch,
            self._fetches.poke,
        )
        with suppress(Superseded):
            try:
                await look.run()
                self.hints.checks_seen(ref, look.facts.checks if look.facts else ())
                self._check_poller.looked_at(ref, look.facts)
                self._turns.pass_on(access, ref)  # the next child need not wait for this one's Check
                await look.report()
            except (GitHubError, GitError) as error:
                if isinstance(error, RateLimited) and (wait := error.retry_at - access.clock.now()) < BRIEFLY:
                    await access.clock.sleep(wait)
                    self.poke(ref)
                    return
                self._note_trouble(handle, error.message)
                return
            finally:
                self._looked[ref] = access.clock.now()
                if not self._cache.live(ref):
                    del self._looked[ref]
                    self.hints.forget(ref)
                    self._check_poller.forget(ref)
                    self._failing_since.pop(ref, None)
                self._turns.pass_on(access, ref)
            if look.again_at is not None:
                self._look_in(ref, look.again_at - access.clock.now())

    async def _fetch(self, together: Together) -> None:
        if access := self.access(together.plan.project):
            with suppress(GitError, GitHubError):  # whoever needs the commits asks again
                await access.mirror.fetch_branch(await access.remote(), together.branch)

    async def _look_now(self, ref: Ref) -> None:
        await asyncio.shield(self.poke(ref))

    def _note_trouble(self, handle: LandingHandle, message: str) -> None:
        log.warning("a Landing could not go on", issue=str(handle.ref), error=message)
        before, now = handle.landing.trouble, self._background.clock.now()
        if not before:
            self._failing_since[handle.ref] = now
        lasts = now >= self._failing_since.setdefault(handle.ref, now) + LASTING_FAULT
        ended_by = EndedBy.OPERATOR if lasts else before.ended_by if before else EndedBy.HOSTLER
        if before and before.ended_by is ended_by:
            return
        handle.update(trouble=github_failing(self._secrets.scrub(message), ended_by), retired=False)
        if not before:
            self.poke(handle.ref)

    def _look_in(self, ref: Ref, seconds: float) -> None:
        if seconds > 0:
            self._background.later(("landing", ref), seconds, lambda: self.poke(ref))
        else:
            self.poke(ref)
