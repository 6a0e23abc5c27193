"""The watched Projects, their GitHub clients, and which of them are failing."""

import weakref
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, TypeVar

import structlog

from frontier.github.budget import Urgency
from frontier.github.client import GitHub
from frontier.github.errors import GitHubError, NotFound, RateLimited, Unauthorized, Unavailable
from frontier.github.installation import InstallationClient
from frontier.github.issues import IssueQueries
from frontier.github.issues_rest import IssueEndpoints
from frontier.github.repository import ETagCache, Repository
from frontier.reports import Project, RunBranches
from frontier.rules.issue_status import Why
from frontier.rules.labels import Vocabulary
from frontier.rules.refs import Ref
from frontier.settings import FrontierSettings, LabelSettings
from frontier.storage import Storage, Watch

log = structlog.get_logger()
T = TypeVar("T")


class Projects:
    def __init__(
        self,
        github: GitHub,
        storage: Storage,
        settings: Callable[[], FrontierSettings],
        on_change: Callable[[], None],
        branches_for: Callable[[Ref], RunBranches],
    ) -> None:
        self.github = github
        self.settings = settings
        self.watches: dict[str, Watch] = {}
        """Released ones too."""
        self._storage = storage
        self._etags = ETagCache()
        self._on_change = on_change
        self._branches_for = branches_for
        self._faults: dict[str, Why] = {}
        self._unadopted: dict[str, set[int]] = {}
        self._view: dict[str, Project] | None = None
        self._vocabulary: tuple[LabelSettings, Vocabulary] | None = None

    def view(self) -> Mapping[str, Project]:
        if self._view is None:
            self._view = {
                name: self._project(each) for name, each in self.watches.items() if not each.released
            }
        return self._view

    def outdate(self) -> None:
        """For one of many changes in a row, to be followed by `changed`."""
        self._view = None

    def changed(self) -> None:
        self.outdate()
        self._on_change()

    def watched(self, project: str) -> Watch | None:
        watch = self.watches.get(project)
        return None if watch is None or watch.released else watch

    def has_unread(self) -> bool:
        return any(not (watch.synced or watch.released or watch.absent) for watch in self.watches.values())

    def require(self, project: str) -> Watch:
        if watch := self.watched(project):
            return watch
        raise NotFound(None, f"{project} is not watched; install the App on it")

    def save(self, watch: Watch) -> None:
        if self.watches.get(watch.name) is watch:
            self._storage.save_watch(watch)

    def remove(self, project: str) -> None:
        del self.watches[project]
        self._faults.pop(project, None)
        self._unadopted.pop(project, None)
        self.outdate()

    def count_unadopted(self, ref: Ref, waits: bool) -> bool:
        """Returns whether the count changed."""
        if waits == (ref.number in self._unadopted.get(ref.project, ())):
            return False
        self._unadopted.setdefault(ref.project, set()).symmetric_difference_update({ref.number})
        return True

    @property
    def vocabulary(self) -> Vocabulary:
        labels = self.settings().labels
        if not self._vocabulary or self._vocabulary[0] is not labels:
            self._vocabulary = labels, Vocabulary(labels)
        return self._vocabulary[1]

    async def hostler(self) -> str:
        """The App's own login."""
        return (await self.github.app()).login

    def client(self, project: str) -> InstallationClient:
        return self.github.of(self._installed_on(project))

    def issues(self, project: str, urgency: Urgency) -> IssueQueries:
        return IssueQueries(self._repository(project, urgency), self._branches_for)

    def repository(self, project: str, urgency: Urgency) -> IssueEndpoints:
        return IssueEndpoints(self._repository(project, urgency))

    def _repository(self, project: str, urgency: Urgency) -> Repository:
        owner = self._installed_on(project)
        return Repository(self.github, self._etags, project, urgency=urgency, installed_on=owner)

    def _installed_on(self, project: str) -> str:
        """The owner whose token reads it. Where the App is not installed, any token reads what is public."""
        owner = project.partition("/")[0]
        if project in self.watches:
            return owner
        owners = [name.partition("/")[0] for name, each in self.watches.items() if not each.absent]
        return owners[0] if owners and owner not in owners else owner

    def fault(self, project: str) -> Why | None:
        watch = self.watches.get(project)
        return watch.absent or self._faults.get(project) if watch else None

    def guarded(self, project: str, work: Coroutine[Any, Any, T]) -> Coroutine[Any, Any, T]:
        """An outage or a hang, which the client cuts short, marks this Project and no other."""
        guard = self._guard(project, work)
        weakref.finalize(guard, work.close)  # a guard that is cancelled before its first step never awaits it
        return guard

    async def _guard(self, project: str, work: Coroutine[Any, Any, T]) -> T:
        try:
            return await work
        except (Unavailable, Unauthorized) as error:
            # What is left of a limit is kept for more urgent calls, so those may well succeed.
            if not isinstance(error, RateLimited):
                self.failed(project, error)
            raise

    def failed(self, project: str, error: GitHubError) -> None:
        if project in self.watches and project not in self._faults:
            log.warning("project skipped until it answers", project=project, error=str(error))
            code = "rate_limited" if isinstance(error, RateLimited) else "unreachable"
            self._faults[project] = Why(code, f"{project} cannot be read: {error}")
            self.changed()

    def recovered(self, project: str) -> None:
        if self._faults.pop(project, None):
            log.info("project answers again", project=project)
            self.changed()

    def _project(self, watch: Watch) -> Project:
        return Project(
            name=watch.name,
            id=watch.id,
            url=watch.url,
            clone_url=watch.clone_url,
            default_branch=watch.default_branch,
            private=watch.private,
            fault=self.fault(watch.name),
            unadopted=len(self._unadopted.get(watch.name, ())),
        )
