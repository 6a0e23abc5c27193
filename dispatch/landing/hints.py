"""Decides whether a webhook tells a Landing anything. A look costs six requests, and most webhooks do not."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from dispatch.landing.access import ProjectAccess
from dispatch.landing.cache import LandingCache
from dispatch.landing.judge.check_names import heeded
from dispatch.landing.judge.inputs import names_with
from dispatch.landing.judge.merging import awaited_review
from dispatch.landing.judge.plans import CONFLICT_TURN, TURN
from dispatch.landing.model import Landing, LandingPhase
from dispatch.landing.polling import is_news
from dispatch.settings import Settings
from frontier.background import Background, Coalescer
from frontier.github import branches
from frontier.github.checks import Check, Result
from frontier.github.errors import GitHubError
from frontier.rules.issue_status import IssueStatus
from frontier.rules.refs import Ref
from frontier.service import Frontier

PLAN_REST = 5
"""Seconds from a child's merge to the look at its plan's draft, so that siblings share one."""


class _Gist(NamedTuple):
    """What of an Issue bears on its Landing."""

    standing: object
    left: tuple[Ref, ...] = ()


def _gist(issue: IssueStatus | None) -> _Gist:
    if issue is None:
        return _Gist(None)
    held = issue.work_held  # a plan's `held` lists its children, as `left` does
    return _Gist((issue.open, issue.approval, held, issue.on_hold, issue.veto, issue.together), issue.left)


class HintFilter:
    """Each decision waits for the look that is under way, which may be about to learn the same."""

    def __init__(
        self,
        frontier: Frontier,
        cache: LandingCache,
        looks: Coalescer[Ref],
        access: Callable[[str], ProjectAccess | None],
        settings: Callable[[], Settings],
        background: Background,
    ) -> None:
        self._frontier = frontier
        self._cache = cache
        self._looks = looks
        self._access = access
        self._settings = settings
        self._background = background
        self._checks = Coalescer(background, "landing checks", self._weigh_checks)
        self._pushes = Coalescer(background, "landing target", self._weigh_push)
        self._gists: dict[Ref, _Gist] = {}
        self._put_off: set[Ref] = set()
        self._one_check_to_go: set[Ref] = set()
        """The Landings for which the next word from CI is likely to be the last."""

    def look_begins(self, ref: Ref) -> None:
        self._gists[ref] = _gist(self._frontier.issue_status(ref))
        if ref in self._put_off:
            self._put_off.remove(ref)
            self._background.cancel(("plan's draft", ref))

    def checks_seen(self, ref: Ref, checks: Iterable[Check]) -> None:
        landing = self._cache.live(ref)
        is_last = (
            landing and landing.has_reason("checks_pending") and len(names_with(checks, Result.PENDING)) == 1
        )
        (self._one_check_to_go.add if is_last else self._one_check_to_go.discard)(ref)

    def forget(self, ref: Ref) -> None:
        self._gists.pop(ref, None)
        self._one_check_to_go.discard(ref)

    def is_put_off(self, ref: Ref) -> bool:
        """Whether it is a plan's draft whose new head has not been looked at yet."""
        return ref in self._put_off

    def issue_changed(self, ref: Ref) -> None:
        """A look reads the Issue, and is told of that read here, so only a real change may start another."""
        before, gist = self._gists.get(ref), _gist(self._frontier.issue_status(ref))
        if not (landing := self._cache.live(ref)) or before == gist:
            return
        self._gists[ref] = gist
        gone = set(before.left) - set(gist.left) if before and before.standing == gist.standing else None
        merged = {Ref(ref.project, number) for number, _ in landing.plan.merged} if landing.plan else set()
        if not (gone and gone <= merged and gist.left and landing.has_reason("plan_children")):
            self._looks.poke(ref)
        elif ref not in self._put_off:
            # Its list of children can wait. Whatever could stop a merge is read just before each one.
            self._put_off.add(ref)
            self._background.later(("plan's draft", ref), PLAN_REST, lambda: self._looks.poke(ref))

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

        def knows(now: Landing) -> bool:
            return (
                now.phase is LandingPhase.MERGED
                or now.head == head
                or (head != "closed" and self.is_put_off(now.ref))
            )

        self._look_unless(landing.ref, knows, after=merging)

    def _aimed_at(self, project: str, branch: str) -> list[Ref]:
        """A child that waits for its turn reads its target when that comes."""
        landings = self._cache.of(project)
        return [
            each.ref
            for each in landings
            if each.base == branch and not each.has_reason(TURN, CONFLICT_TURN.code)
        ]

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
        may_be_idle = landing.has_reason("checks_pending", "review") and ref not in self._one_check_to_go
        if access and landing.head and may_be_idle:
            with suppress(GitHubError):
                listed, _ = await access.checks(landing.head, as_listed=True)
                checks = heeded(listed, self._settings().project(ref.project))
                is_unchanged = self._cache.live(ref) is landing and not self._looks.is_busy(ref)
                is_outdated = landing.has_reason("review") and landing.why != awaited_review(landing, checks)
                if is_unchanged and not (is_outdated or is_news(landing, checks)):
                    return
        self._looks.poke(ref)

    def _look_unless(self, ref: Ref, knows: Callable[[Landing], bool], after: list[Ref]) -> None:
        async def decide() -> None:
            for each in (*after, ref):
                await self._looks.idle(each)
            if (landing := self._cache.get(ref)) and not knows(landing):
                self._looks.poke(ref)

        self._background.spawn(decide(), f"hint for {ref}")
