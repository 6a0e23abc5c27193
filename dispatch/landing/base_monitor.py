"""Whether one of Hostler's own merges has turned its branch red, and whether that is mended."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

from dispatch.landing.access import ProjectAccess
from dispatch.landing.cache import LandingCache
from dispatch.landing.judge.check_names import is_ignored, of_the_base
from dispatch.landing.judge.inputs import names_with
from dispatch.landing.judge.merging import LONGEST_CHECK
from dispatch.landing.judge.words import checks_named, quoted
from dispatch.landing.model import Merge
from dispatch.notifier import Notifier
from dispatch.settings import Settings
from dispatch.signals import Changes
from frontier.github import branches
from frontier.github.checks import Check, Result
from frontier.rules.issue_status import EndedBy, Why
from frontier.rules.markdown import sentence
from frontier.rules.refs import Ref

SLOWEST_START = 600


def is_mended(merge: Merge, tip_checks: Sequence[Check]) -> bool:
    """Each check that broke has passed, and no other has taken its place."""
    passed = names_with(tip_checks, Result.PASSED, Result.SKIPPED)
    unsettled = names_with(tip_checks, Result.RED, Result.PENDING, Result.STALLED) - set(merge.red_before)
    return passed.issuperset(merge.broke) and not unsettled


def is_harmless(merge: Merge, checks: Sequence[Check], now: float) -> bool:
    return now > merge.at + (LONGEST_CHECK if names_with(checks, Result.PENDING) else SLOWEST_START)


def broken(merge: Merge) -> Why:
    text = (
        f"merging {merge.pull} turned {checks_named(merge.broke)} red on {quoted(merge.branch)}; "
        "Hostler merges nothing more there until a writer makes it green, "
        f"or the operator runs `hostler project resume {merge.pull.project}`"
    )
    return Why("base_broken", text, EndedBy.WRITER)


def stops(merges: Sequence[Merge]) -> dict[str, list[Why]]:
    """By Project: a reason for each broken branch, which names the first merge that broke it."""
    found: dict[str, dict[str, Why]] = {}
    for merge in merges:
        if merge.broke:
            found.setdefault(merge.pull.project, {}).setdefault(merge.branch, broken(merge))
    return {project: list(whys.values()) for project, whys in found.items()}


class BaseMonitor:
    def __init__(
        self, cache: LandingCache, settings: Callable[[], Settings], notifier: Notifier, changes: Changes
    ) -> None:
        self._cache = cache
        self._store = cache.store
        self._settings = settings
        self._notifier = notifier
        self._changes = changes

    async def watch(
        self, access: ProjectAccess, pull: int, branch: str, sha: str, base_tip: str | None
    ) -> None:
        before = await self._checks(access, base_tip) if base_tip else ()
        red = tuple(sorted(names_with(before, Result.RED)))
        self._store.save_merge(Merge(Ref(access.project.name, pull), branch, sha, access.clock.now(), red))

    async def review(self, access: ProjectAccess, newest: int = 0) -> dict[str, Why]:
        """The Project's broken branches, read afresh. With `newest`, only so many merges are suspected."""
        found: dict[str, Why] = {}
        merges = self._store.merges(project=access.project.name)
        merges = [merge for merge in merges[:-newest] if merge.broke] + merges[-newest:]
        for merge in await asyncio.gather(*(self._blame(access, merge) for merge in merges)):
            if not merge.broke:
                continue
            tip = await access.read(branches.tip(access.repo, merge.branch))
            if not tip or self._is_ignored(merge) or is_mended(merge, await self._checks(access, tip)):
                with self._cache.transaction():
                    self._store.drop_merge(merge)
                    self._changes.touch()
            elif merge.branch not in found:
                found[merge.branch] = broken(merge)
                self._report(access, merge)
        return found

    def resume(self, project: str) -> list[str]:
        """Lift the stop, and return the branches that had it. Later merges met the same fault, so go too."""
        merges = self._store.merges(project=project)
        stopped = sorted({merge.branch for merge in merges if merge.broke})
        with self._cache.transaction():
            for merge in merges:
                if merge.branch in stopped:
                    self._store.drop_merge(merge)
            self._changes.touch()
        return stopped

    async def _checks(self, access: ProjectAccess, sha: str) -> tuple[Check, ...]:
        return of_the_base((await access.checks(sha))[0], self._settings().project(access.project.name))

    def _is_ignored(self, merge: Merge) -> bool:
        settings = self._settings().project(merge.pull.project)
        return all(is_ignored(name, settings) for name in merge.broke)

    async def _blame(self, access: ProjectAccess, merge: Merge) -> Merge:
        if merge.broke:
            return merge
        if not is_harmless(merge, (), access.clock.now()):
            # The workflows only ever excuse a red check, so with none they need not be read.
            listed, _ = await access.checks(merge.sha, as_listed=True)
            if not names_with(listed, Result.RED) - set(merge.red_before):
                return merge
        checks = await self._checks(access, merge.sha)
        broke = tuple(sorted(names_with(checks, Result.RED) - set(merge.red_before)))
        if not broke and is_harmless(merge, checks, access.clock.now()):
            self._store.drop_merge(merge)
        return replace(merge, broke=broke)

    def _report(self, access: ProjectAccess, merge: Merge) -> None:
        stored = self._store.merges(project=merge.pull.project, pull=merge.pull.number)
        if stored and not stored[0].broke:
            text = broken(merge).text
            with self._cache.transaction():
                self._store.save_merge(merge)
                access.frontier.announce(merge.pull, "base-broken", sentence(f"{text[0].upper()}{text[1:]}."))
                self._notifier.notify(text)
                self._changes.touch()
