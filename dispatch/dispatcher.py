"""Dispatch as a whole: starts and stops it, and passes on what the Frontier and the webhooks say."""

from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from pathlib import Path

from dispatch.controls.panel import Controls
from dispatch.core import Core
from dispatch.parts import Parts
from dispatch.remote.remotes import Remotes
from dispatch.remote.service import WorkerService
from dispatch.runner import harness
from dispatch.runner.git import GitError
from dispatch.runner.git.mirror import GitMirrors
from dispatch.runner.local import Runner
from dispatch.runner.secrets import Secrets
from dispatch.runs.housekeeping import keep_house
from dispatch.runs.live import Halt
from dispatch.runs.origin import remote_of
from dispatch.runs.restoring import take_up_backup
from dispatch.scheduler.breaker import Scope
from dispatch.sessions.service import Sessions
from dispatch.settings import LOCAL, Config
from dispatch.store.database import Database
from dispatch.store.failure import StoreFailed
from dispatch.store.issue_cache import IssueCacheStore
from dispatch.store.records import Run
from dispatch.views.stored import StoredQueue
from frontier.background import Background, Coalescer
from frontier.github.client import GitHub
from frontier.github.errors import GitHubError
from frontier.hints import Hint
from frontier.reports import Comment
from frontier.rules.refs import Ref
from frontier.service import Frontier


class Dispatcher:
    """Also the Frontier's Listener."""

    def __init__(self, config: Config, db: Database, background: Background) -> None:
        folder, clock = config.settings.server.data_dir, background.clock
        self.secrets = Secrets()
        self.frontier = Frontier(
            GitHub(lambda: config.settings.github, clock),
            IssueCacheStore(db),
            background,
            lambda: config.settings,
            lambda: config.settings.fleet.sweep,
            self,
        )
        self.core = core = Core(
            config, db, background, self.frontier, GitMirrors(folder / "mirrors"), self.secrets, self.rearm
        )
        self.runner = Runner(
            folder,
            core.mirrors,
            clock,
            self.secrets,
            self._private_paths,
            lambda: config.settings.fleet.min_free_disk_mb,
        )
        core.machines[LOCAL] = self.runner
        self.parts = Parts(core)
        self.runs, self.landings = self.parts.runs, self.parts.landings
        self.controls = Controls(self.parts)
        self.sessions = Sessions(self.parts)
        self.remotes = Remotes(core, self.controls.tokens.has_machine)
        self.worker_service = WorkerService(self.parts, self.remotes)
        self.on_comment: Callable[[Comment], Awaitable[bool]] | None = None
        self._stored_queue = StoredQueue(self.parts)
        self._fetching = Coalescer(background, "fetch", self._fetch)
        self._tending: Coalescer[None] = Coalescer(background, "tend", self._tend)
        self._watched: set[str] = set()

    async def start(self) -> None:
        core, parts = self.core, self.parts
        self._learn_secrets()
        await self.frontier.github.open()
        await self.runner.probe()
        await take_up_backup(core, parts.tasks, parts.lifecycle)
        parts.checkouts.notice_strays(self.runner.workspaces())
        self.frontier.start()
        self.landings.start()
        self.remotes.configure()
        for run in core.db.find(Run, ended=None):
            if run.turn is None:
                parts.claims.rejoin(run)
        self.sessions.start()
        core.background.spawn(parts.checkouts.tidy(), "tidy")  # a comment may name a rescue ref already
        parts.on_reconfigured += [self.remotes.configure, self._reconfigured]
        self._reconfigured()
        self.projects_changed()

    async def stop(self) -> None:
        """Pause the Runs here, so that the next start resumes them. Those on other Machines go on."""
        if not self.core.db.failure:  # or else the next start finds them as after a crash
            with suppress(StoreFailed):
                await self._pause_runs()
        await self.core.background.close()
        await self.remotes.close()
        await self.frontier.github.close()

    async def _pause_runs(self) -> None:
        self.parts.catch_up()
        await self._stored_queue.write()
        self.parts.mode.stopping = True
        lives = [
            live for live in self.runs.live.values() if live.run.machine == LOCAL or not live.handed_over
        ]
        for live in lives:
            self.runs.halt(live, Halt.SHUTDOWN)
        for live in lives:
            await live.ended()

    def rearm(self) -> None:
        self.parts.selector.rearm()
        if not self.parts.mode.stopping:
            self._stored_queue.touch()

    async def look(self, hint: Hint) -> None:
        if hint.kind == "push":
            self._pushed(hint.project, hint.detail)
        if hint.kind in ("pull", "commit", "push"):
            await self.landings.look(hint)
        if hint.kind not in ("commit", "push"):  # a pull request may be a blocker or a veto too
            await self.frontier.look(hint)

    def statuses_changed(self, refs: Collection[Ref]) -> None:
        self.parts.follower.note(refs)
        self.rearm()

    def projects_changed(self) -> None:
        watched = set(self.frontier.projects())
        if self._watched - watched:
            self._tending.poke(None)
        self._watched = watched
        self.rearm()

    def project_renamed(self, old: str, new: str) -> None:
        self.core.rename(old, new)
        self.runs.rename(old, new)
        self.parts.tasks.rename(old, new)
        self.landings.project_renamed(old, new)

    def plan_finished(self, ref: Ref) -> None:
        self.parts.lifecycle.plan_finished(ref)

    def pull_changed(self, pull: Ref) -> None:
        self.landings.pull_changed(pull)

    async def commented(self, comment: Comment) -> None:
        key = f"comment {comment.id}"
        if self.core.knows("once", key):
            return
        # Noted only once it has had its answer. Until then each of its commands has a note of its own.
        if self.on_comment and await self.on_comment(comment):
            self.core.remember("once", key)
        else:
            await self.parts.follower.replied(comment)

    def _reconfigured(self) -> None:
        core = self.core
        core.background.every("tick", lambda: core.settings.fleet.tick, self._tick)
        core.background.every("config", lambda: core.settings.fleet.sweep, self._look_around)
        core.background.spawn(
            harness.warm({each.harness for each in core.settings.credentials.values()}), "warm"
        )
        self._look_around()

    def _look_around(self) -> None:
        """For what changes with no event: the config, the keys, the disk and the time of day."""
        self._learn_secrets()
        self.controls.jobs.review()
        self.rearm()

    def _tick(self) -> None:
        self._tending.poke(None)
        self.rearm()

    async def _tend(self, _: None) -> None:
        await self.parts.follower.audit()
        await keep_house(self.core, self.runs, self.parts.checkouts)

    def _pushed(self, name: str, branch: str) -> None:
        project = self.frontier.projects().get(name)
        if project and branch == project.default_branch:
            scope = Scope("project", name)
            if (backoff := self.parts.backoffs.current(scope)) and backoff.every_lane:
                self.parts.backoffs.lift(scope)  # the push may have mended `setup`
            if self.core.mirrors.of(project.id).url:
                self._fetching.poke(name)

    async def _fetch(self, name: str) -> None:
        """Ahead of need, so that the next Run finds its base in the mirror."""
        with suppress(GitError, GitHubError):
            if project := self.frontier.projects().get(name):
                await self.core.mirrors.of(project.id).fetch(await remote_of(self.frontier, name))

    def _learn_secrets(self) -> None:
        self.secrets.learn(*(each.read() for each in self.core.settings.secrets().values()))

    def _private_paths(self) -> list[Path]:
        files = (each.file for each in self.core.settings.secrets().values() if each.file)
        return [self.core.config.path, *files]
