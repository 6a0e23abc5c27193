"""Keeps the list of Projects in step with the App's installations."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import structlog

from frontier.cache import DAY, IssueCache
from frontier.clock import Clock
from frontier.github.budget import Urgency
from frontier.github.client import Installation
from frontier.github.errors import Forbidden, GitHubError, RateLimited, Unauthorized
from frontier.github.issues_repositories import Installed, InstalledRepository
from frontier.projects import Projects
from frontier.publish.comments import CommentPublisher
from frontier.rules.issue_status import EndedBy, Why
from frontier.storage import Storage, Watch
from frontier.sweep import SLACK

log = structlog.get_logger()


class Owned(NamedTuple):
    repositories: list[InstalledRepository]
    at: float
    suspended: bool = False


class Discovery:
    def __init__(
        self,
        projects: Projects,
        cache: IssueCache,
        publisher: CommentPublisher,
        storage: Storage,
        clock: Clock,
    ) -> None:
        self.fault: Why | None = None
        self.done = False
        self.pushed_at: dict[int, float] = {}
        """By Project id, the time of the last push, once no other push can get the same time."""
        self.listeners: list[Callable[[], None]] = []
        """Each is called after the repositories were listed."""
        self._projects = projects
        self._cache = cache
        self._publisher = publisher
        self._storage = storage
        self._clock = clock
        self._lists: dict[str, Installed] = {}
        """For each owner whose installation was in working order when last asked."""

    async def run(self) -> list[Watch]:
        """Returns the Projects that are new, renamed or back."""
        owners, before = (
            self._projects.settings().github.owners,
            (self.fault, self.done, self._projects.view()),
        )
        for name in [name for name in self._projects.watches if name.partition("/")[0] not in owners]:
            self._forget(name)
        answers = await asyncio.gather(*map(self._ask, owners))
        owned = {owner: each for owner, each in zip(owners, answers, strict=True) if isinstance(each, Owned)}
        self._note_fault([each for each in answers if isinstance(each, GitHubError)])
        self.done |= len(owned) == len(owners)
        with self._storage.transaction():
            due = self._reconcile(owned)
        if before[:2] != (self.fault, self.done) or before[2] is not self._projects.view():
            self._projects.changed()
        for listener in self.listeners:
            listener()
        return due

    async def _ask(self, owner: str) -> Owned | GitHubError:
        github = self._projects.github
        try:
            if installed := self._lists.get(owner):
                try:
                    return self._owned(*await installed.repositories(Urgency.SWEEP))
                except (Forbidden, Unauthorized):
                    del self._lists[owner]
            installations, _ = await asyncio.gather(github.installations(), github.app())
            installation: Installation | None = next(
                (each for each in installations if each.owner == owner), None
            )
            if not installation or installation.suspended:
                return Owned([], self._clock.now(), suspended=bool(installation))
            self._lists[owner] = Installed(github.of(owner))
            return self._owned(*await self._lists[owner].repositories(Urgency.SWEEP))
        except GitHubError as error:
            return error

    def _owned(self, repositories: list[InstalledRepository], at: float | None) -> Owned:
        return Owned(repositories, at or self._clock.now())

    def _note_fault(self, errors: list[GitHubError]) -> None:
        errors = [error for error in errors if not (self.done and isinstance(error, RateLimited))]
        if not errors:
            self.fault = None
        elif not self.fault:
            log.warning("cannot list the App's repositories", error=str(errors[0]))
            code = "key_refused" if isinstance(errors[0], Unauthorized) else "unreachable"
            self.fault = Why(code, f"the App cannot list its repositories: {errors[0]}")

    def _reconcile(self, owned: dict[str, Owned]) -> list[Watch]:
        watches = self._projects.watches
        found = {each.id: (each, listed.at) for listed in owned.values() for each in listed.repositories}
        due = self._follow_renames({key: each.name for key, (each, _) in found.items()})
        for name, watch in list(watches.items()):
            if watch.id not in found and (listed := owned.get(name.partition("/")[0])):
                self._miss(watch, listed.suspended)
        for each, at in found.values():
            if each.name in watches and watches[each.name].id != each.id:
                self._forget(each.name)
            if self._meet(each, at):
                due.append(watches[each.name])
            if each.pushed_at < at - SLACK:
                self.pushed_at[each.id] = each.pushed_at
        return due

    def _meet(self, found: InstalledRepository, at: float) -> bool:
        """Returns whether it has just become readable."""
        known = self._projects.watches.get(found.name)
        watch = known or Watch(found.name, found.id, since=at)
        before = replace(watch)
        watch.url, watch.clone_url = found.url, found.clone_url
        watch.default_branch, watch.private = found.default_branch, found.private
        watch.has_issues = found.has_issues
        archived = Why("archived", f"{found.name} is archived", EndedBy.OPERATOR)
        watch.absent = archived if found.archived else None
        if watch == before:
            return False
        self._projects.watches[found.name] = watch
        self._projects.save(watch)
        if not known:
            self._cache.rejudge(found.name)
        self._projects.outdate()
        return not watch.absent and bool(before.absent or not known)

    def _miss(self, watch: Watch, suspended: bool) -> None:
        """A Project that is gone is kept for a day, in case that was a slip."""
        code, text = "gone", f"{watch.name} is gone, or the App is no longer installed on it"
        if suspended:
            owner = watch.name.partition("/")[0]
            code, text = "installation_suspended", f"the App's installation on {owner} is suspended"
        absent = Why(code, text, EndedBy.OPERATOR)
        if watch.absent != absent:
            watch.absent, watch.absent_since = absent, self._clock.now()
            self._projects.save(watch)
            self._projects.changed()
        elif not suspended and self._clock.now() > watch.absent_since + DAY:
            self._forget(watch.name)

    def _follow_renames(self, names: dict[int, str]) -> list[Watch]:
        watches = self._projects.watches
        renamed = [watch for watch in watches.values() if names.get(watch.id, watch.name) != watch.name]
        # One may take the name that another gives up, so those whose new name is free go first.
        for watch in sorted(renamed, key=lambda each: names[each.id] in watches):
            if watches.get(watch.name) is watch:
                self._rename(watch, names[watch.id])
        return renamed

    def _rename(self, watch: Watch, new: str) -> None:
        old = watch.name
        log.info("project renamed", old=old, new=new)
        with self._storage.transaction():
            if new in self._projects.watches:
                self._forget(new)
            self._projects.remove(old)
            watch.name, watch.url = new, f"{watch.url[: -len(old)]}{new}"
            self._projects.watches[new] = watch
            changed = self._cache.rename(old, new)
            self._storage.rename(old, new)
            self._projects.save(watch)
            self._publisher.rename(old, new)
            self._cache.commit(changed, urgent=False)
        self._publisher.resume()

    def _forget(self, name: str) -> None:
        with self._storage.transaction():
            self._projects.remove(name)
            self._storage.drop_watch(name)
            self._cache.forget(name)
            self._publisher.tidy()
