"""Starts and stops the parts of Dispatch, keeps their timers, and passes on the Frontier's news."""

from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress

from dispatch.runner import harness
from dispatch.settings import LOCAL, Config, Settings
from dispatch.store.database import Database
from dispatch.store.failure import StoreFailed
from dispatch.task.model import Halt, Phase
from dispatch.wiring import Wiring
from frontier.background import Background, Coalescer
from frontier.hints import Hint
from frontier.reports import Comment, RunBranches
from frontier.rules.refs import Ref

REMEMBER_COMMANDS = 90 * 86400


class Dispatcher(Wiring):
    """Also the Frontier's Listener."""

    def __init__(self, config: Config, db: Database, background: Background) -> None:
        super().__init__(config, db, background, listener=self)
        self.on_comment: Callable[[Comment], Awaitable[bool]] | None = None
        self._tending: Coalescer[None] = Coalescer(background, "tend", self._tend)
        self._watched: set[str] = set()

    async def start(self) -> None:
        self._learn_secrets()
        await self.frontier.github.open()
        await self.runner.probe()
        await self.recovery.take_up_backup(self.clock.now())
        self.checkouts.notice_strays(self.runner.workspaces())
        self.frontier.start()
        self.landings.start()
        self.remotes.configure()
        self.claims.rejoin()
        self.sessions.start()
        self.background.spawn(self.checkouts.tidy(), "tidy")  # a comment may name a rescue ref already
        self.settings.listeners.append(self._settings_changed)
        self._schedule()
        self.projects_changed()

    async def stop(self) -> None:
        """Pause the Runs here, so that the next start resumes them. Those on other Machines go on."""
        if not self.db.failure:  # or else the next start finds them as after a crash
            with suppress(StoreFailed):
                await self._pause_runs()
        await self.background.close()
        await self.remotes.close()
        await self.frontier.github.close()

    async def look(self, hint: Hint) -> None:
        ref = Ref(hint.project, hint.number)
        if hint.is_echo:
            self.conversations.head_moved(self.landings.known_issue_of(ref) or ref)
        elif hint.kind in ("issue", "comment", "pull"):
            self.issue_changed(ref if hint.kind == "issue" else self.landings.known_issue_of(ref) or ref)
        if hint.kind == "push":
            self.upkeep.pushed(hint.project, hint.detail)
        if hint.kind in ("pull", "commit", "push"):
            await self.landings.look(hint)
        if hint.kind not in ("commit", "push"):  # a pull request may be a blocker or a veto too
            await self.frontier.look(hint)

    def branches_for(self, ref: Ref) -> RunBranches:
        return self.branches.of(ref)

    def statuses_changed(self, refs: Collection[Ref]) -> None:
        self.issue_sync.note(refs)
        self.upkeep.statuses_changed(refs)
        self.trigger.now()

    def projects_changed(self) -> None:
        watched = set(self.frontier.projects())
        if self._watched - watched:
            self._tending.poke(None)
        self._watched = watched
        self.trigger.now()

    def plan_finished(self, ref: Ref) -> None:
        self.issue_sync.plan_finished(ref)

    def issue_changed(self, issue: Ref) -> None:
        """Something may have been written on the Issue or on its pull request."""
        self.conversations.invalidate(issue)
        self.steering.changed(issue)
        if (task := self.tasks.get(issue)) and task.pull and task.phase is Phase.LANDING:
            self.landings.pull_changed(Ref(issue.project, task.pull))
        elif (
            task
            and task.phase is Phase.IN_PLAN
            and (status := self.frontier.issue_status(issue))
            and status.joins
        ):
            self.issue_changed(status.joins.plan)

    def pull_changed(self, pull: Ref) -> None:
        if issue := self.landings.known_issue_of(pull):
            self.issue_changed(issue)
        self.landings.pull_changed(pull)

    async def commented(self, comment: Comment) -> None:
        key = f"comment {comment.id}"
        if self.facts.has("once", key):
            return
        # Noted only once it has had its answer. Until then each of its commands has a note of its own.
        has_commands = bool(self.on_comment and await self.on_comment(comment))
        if has_commands:
            self.facts.put("once", key)
        await self.controls.conversation.commented(comment, has_commands=has_commands)

    async def _pause_runs(self) -> None:
        self._before_a_pass()
        await self._stored_queue.close()
        self.mode.stopping = True
        lives = [
            live for live in self.runs.live.values() if live.run.machine == LOCAL or not live.handed_over
        ]
        for live in lives:
            self.runs.halt(live, Halt.SHUTDOWN)
        for live in lives:
            await live.ended()

    def _settings_changed(self, before: Settings) -> None:
        self.waiting.settings_changed(before)
        self.upkeep.settings_changed(before)
        for name in self.frontier.projects():
            if before.project(name).base != self.settings().project(name).base:
                self.landings.settings_changed(name)
        self.plans.settings_changed()
        self.backoffs.lift()
        self.remotes.configure()
        self._schedule()

    def _schedule(self) -> None:
        settings, background = self.settings, self.background
        background.every("tick", lambda: settings().fleet.tick, self._tick)
        background.every("config", lambda: settings().fleet.sweep, self._poll)
        background.spawn(harness.warm({each.harness for each in settings().credentials.values()}), "warm")
        self._poll()

    def _poll(self) -> None:
        """For what changes with no event: the config, the keys, the disk and the time of day."""
        self._learn_secrets()
        self.controls.jobs.review()
        self.upkeep.review()
        self.trigger.now()

    def _tick(self) -> None:
        self._tending.poke(None)
        self.trigger.now()

    async def _tend(self, _: None) -> None:
        await self.issue_sync.audit()
        self.facts.expire("once", REMEMBER_COMMANDS)
        self.deletions.forget_old()
        await self.housekeeping.prune(self.settings().fleet.keep_transcripts)

    def _learn_secrets(self) -> None:
        self.secrets.learn(*(each.read() for each in self.settings().secrets().values()))
