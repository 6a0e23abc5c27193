"""With no webhook, asks for the checks that Landings wait for, in the Frontier's rounds of polls."""

from collections.abc import Callable

from dispatch.landing.access import ProjectAccess
from dispatch.landing.cache import LandingCache
from dispatch.landing.judge.check_names import heeded, of_the_base
from dispatch.landing.judge.inputs import Facts
from dispatch.landing.model import LandingPhase
from dispatch.landing.polling import AwaitedChecks, awaited_checks, gist_of
from dispatch.settings import Settings
from frontier.background import Background, Coalescer
from frontier.github import checks
from frontier.github.checks import Check
from frontier.github.errors import GitHubError
from frontier.polling import PAUSE_AFTER_FAILURE, POLL
from frontier.rules.refs import Ref

REQUESTS_A_POLL = 3
"""Check runs, statuses and workflow runs. Each is conditional."""


class CheckPoller:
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
        self._clock = background.clock
        self._polls = Coalescer(background, "poll checks", self._poll)
        self._awaited: dict[Ref, AwaitedChecks] = {}
        self._headings: dict[Ref, tuple[object, float]] = {}
        """Each pull request's title and labels, and when they last changed."""
        self._next_at: dict[Ref, float] = {}
        """The earliest goes first, so that all get their turn."""

    def looked_at(self, ref: Ref, facts: Facts | None) -> None:
        self._awaited.pop(ref, None)
        if not (facts and (landing := self._cache.live(ref))):
            return
        heading = facts.pull.title, facts.pull.labels
        before, touched = self._headings.get(ref, (heading, 0))
        touched = touched if heading == before else self._clock.now()
        self._headings[ref] = heading, touched
        if awaited := awaited_checks(landing, facts, touched):
            self._awaited[ref] = awaited

    def forget(self, ref: Ref) -> None:
        for each in (self._awaited, self._headings, self._next_at):
            each.pop(ref, None)

    def join_round(self, spare: int) -> int:
        """Begin as many polls as `spare` requests allow. Returns how many requests that is."""
        now = self._clock.now()
        due = sorted(filter(self._is_due, self._awaited), key=lambda ref: self._next_at.get(ref, 0))
        for ref in (chosen := due[: spare // REQUESTS_A_POLL]):
            self._next_at[ref] = now
            self._polls.poke(ref)
        return len(chosen) * REQUESTS_A_POLL

    def _is_due(self, ref: Ref) -> bool:
        now, landing = self._clock.now(), self._cache.live(ref)
        if not self._next_at.get(ref, 0) <= now < self._awaited[ref].until:
            return False
        if not (landing and landing.phase is LandingPhase.OPEN) or self._polls.is_busy(ref):
            return False
        access = self._access(ref.project)
        return bool(access and not access.project.fault and access.repo.client.spare(POLL.urgency))

    async def _poll(self, ref: Ref) -> None:
        await self._looks.idle(ref)
        if not ((awaited := self._awaited.get(ref)) and (access := self._access(ref.project))):
            return
        try:
            found = await _read(access, awaited)
        except GitHubError:  # it marks neither the Project nor the Landing, which the sweep looks after
            self._next_at[ref] = self._clock.now() + PAUSE_AFTER_FAILURE
            return
        counted = (of_the_base if awaited.of_the_base else heeded)(
            found, self._settings().project(ref.project)
        )
        if gist_of(counted) != gist_of(awaited.seen) and self._awaited.get(ref) is awaited:
            del self._awaited[ref]
            self._looks.poke(ref)


async def _read(access: ProjectAccess, awaited: AwaitedChecks) -> list[Check]:
    """Workflow runs are asked for only where some were seen, since a refusal would be charged each time."""
    if any(check.workflow for check in awaited.seen):
        found = await checks.read(access.repo, awaited.sha)
    else:
        found = checks.current(await checks.listed(access.repo, awaited.sha), ())
    own = (await access.frontier.github.app()).id
    return [check for check in found if check.app != own]
