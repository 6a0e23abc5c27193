"""Decides whether a webhook tells a Landing anything. A look costs six requests, and most webhooks do not."""

from collections.abc import Callable
from contextlib import suppress

from dispatch.landing.access import ProjectAccess
from dispatch.landing.cache import LandingCache
from dispatch.landing.judge.check_names import heeded
from dispatch.landing.judge.plans import TURN
from dispatch.landing.model import Landing, LandingPhase
from dispatch.landing.polling import is_news
from dispatch.settings import Settings
from frontier.background import Background, Coalescer
from frontier.github import branches
from frontier.github.errors import GitHubError
from frontier.rules.refs import Ref


class HintFilter:
    """Each decision waits for the look that is under way, which may be about to learn the same."""

    def __init__(
        self,
        cache: LandingCache,
        looks: Coalescer[Ref],
        access: Callable[[str], ProjectAccess | None],
        settings: Callable[[], Settings],
        background: Background,
    ) -> None:
        self._cache = cache
        self._looks = looks
        self._access = access
        self._settings = settings
        self._background = background
        self._checks = Coalescer(background, "landing checks", self._weigh_checks)
        self._pushes = Coalescer(background, "landing target", self._weigh_push)
        self.one_check_to_go: set[Ref] = set()
        """The Landings for which the next word from CI is likely to be the last."""

    def checks_changed(self, ref: Ref) -> None:
        self._checks.poke(ref)

    def pushed(self, project: str, branch: str) -> None:
        """A push to a pull request's own branch is left to the webhook of the pull request."""
        if self._aimed_at(project, branch):
            self._pushes.poke((project, branch))

    def echoed(self, landing: Landing, head: str) -> None:
        """Hostler itself has moved the pull request's head, or closed it."""
        # A child's merge moves its plan's head, and its look ends by having the plan looked at.
        children = [each.ref for each in self._cache.of(landing.ref.project) if each.base == landing.branch]
        merging = [ref for ref in children if (child := self._cache.live(ref)) and child.merging]
        self._look_unless(
            landing.ref, lambda now: now.phase is LandingPhase.MERGED or now.head == head, after=merging
        )

    def _aimed_at(self, project: str, branch: str) -> list[Ref]:
        """A child that waits for its turn reads its target when that comes."""
        landings = self._cache.of(project)
        return [each.ref for each in landings if each.base == branch and not each.has_reason(TURN)]

    async def _weigh_push(self, pushed: tuple[str, str]) -> None:
        project, branch = pushed
        tip = None
        if access := self._access(project):
            with suppress(GitHubError):
                tip = await access.read(branches.tip(access.repo, branch))
        for ref in self._aimed_at(project, branch):
            self._look_unless(ref, lambda now: now.retired or (tip is not None and now.base_tip == tip), [])

    async def _weigh_checks(self, ref: Ref) -> None:
        """CI sends several webhooks a job, and few of them are worth a whole look."""
        await self._looks.idle(ref)
        landing, access = self._cache.live(ref), self._access(ref.project)
        if not landing or landing.has_reason("repairing"):
            return
        may_be_idle = landing.has_reason("checks_pending", "review") and ref not in self.one_check_to_go
        if access and landing.head and may_be_idle:
            with suppress(GitHubError):
                listed, _ = await access.checks(landing.head, as_listed=True)
                checks = heeded(listed, self._settings().project(ref.project))
                is_unchanged = self._cache.live(ref) is landing and not self._looks.is_busy(ref)
                if is_unchanged and not is_news(landing, checks):
                    return
        self._looks.poke(ref)

    def _look_unless(self, ref: Ref, knows: Callable[[Landing], bool], after: list[Ref]) -> None:
        async def decide() -> None:
            for each in (*after, ref):
                await self._looks.idle(each)
            if (landing := self._cache.get(ref)) and not knows(landing):
                self._looks.poke(ref)

        self._background.spawn(decide(), f"hint for {ref}")
