"""The wiring: builds the parts of Dispatch, starts and stops them, and passes on the Frontier's news."""

from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from pathlib import Path

from dispatch.controls.base import Actor, IssueLookup
from dispatch.controls.conversation import ConversationControls
from dispatch.controls.environments import EnvironmentControls
from dispatch.controls.fleet import FleetControls
from dispatch.controls.jobs import JobControls
from dispatch.controls.order import OrderControls
from dispatch.controls.panel import Controls
from dispatch.controls.plans import PlanControls
from dispatch.controls.runs import RunControls
from dispatch.controls.sessions import SessionControls
from dispatch.controls.targets import TargetControls
from dispatch.controls.tokens import TokenControls
from dispatch.conversation.briefing import Briefings
from dispatch.conversation.context import ContextReader
from dispatch.conversation.conversations import Conversations
from dispatch.conversation.images import ImageFetcher
from dispatch.conversation.repositories import Repositories
from dispatch.conversation.said import SaidStore
from dispatch.landing.landings import Landings
from dispatch.live_settings import LiveSettings
from dispatch.notifier import Notifier
from dispatch.plans.branches import PlanBranches
from dispatch.plans.comments import PlanTables
from dispatch.plans.progress import PlanProgressReader
from dispatch.plans.service import Plans
from dispatch.projects.briefs import Briefs
from dispatch.projects.environments import EnvironmentStatus
from dispatch.projects.renewals import Renewals
from dispatch.projects.repository_files import RepositoryFiles
from dispatch.projects.upkeep import ProjectUpkeep
from dispatch.remote.remotes import Remotes
from dispatch.remote.service import WorkerService
from dispatch.runner import harness
from dispatch.runner.git.mirror import GitMirrors
from dispatch.runner.local import Runner
from dispatch.runner.machine import Machine
from dispatch.runner.secrets import Secrets
from dispatch.runs.agentless import AgentlessRuns
from dispatch.runs.branches import RunBranchChooser
from dispatch.runs.checkouts import Checkouts
from dispatch.runs.housekeeping import Housekeeping
from dispatch.runs.live import LiveRuns
from dispatch.runs.specs import RunSpecs
from dispatch.runs.steering import SteeringSender
from dispatch.runs.transcripts import Transcripts
from dispatch.scheduler.accounting import Accounting
from dispatch.scheduler.backoffs import Backoffs
from dispatch.scheduler.breaker import Scope
from dispatch.scheduler.claims import Claims
from dispatch.scheduler.completion import RunCompletion
from dispatch.scheduler.credentials import Credentials
from dispatch.scheduler.faults import Faults
from dispatch.scheduler.mode import Mode
from dispatch.scheduler.room import Rooms
from dispatch.scheduler.selector import Selector
from dispatch.scheduler.spend import Spend
from dispatch.scheduler.stall import StallWatch
from dispatch.scheduler.waiting import WaitingWork
from dispatch.sessions.confirming import Confirming
from dispatch.sessions.turns import Turns
from dispatch.settings import LOCAL, Config, Settings
from dispatch.signals import Changes, PassTrigger
from dispatch.store.database import Database
from dispatch.store.facts import FactStore
from dispatch.store.failure import StoreFailed
from dispatch.store.issue_cache import IssueCacheStore
from dispatch.task.events import TaskEvent
from dispatch.task.issue_sync import IssueSync
from dispatch.task.model import Halt, Phase, Task
from dispatch.task.recovery import Recovery
from dispatch.task.results import ResultRecorder
from dispatch.task.service import TaskService
from dispatch.views.environments import EnvironmentViews
from dispatch.views.fleet import FleetViews
from dispatch.views.graph import GraphViews
from dispatch.views.history import HistoryViews
from dispatch.views.needs import NeedViews
from dispatch.views.panel import Views
from dispatch.views.plans import PlanViews
from dispatch.views.problems import FleetProblems
from dispatch.views.queue import QueueViews
from dispatch.views.report import ReportViews
from dispatch.views.runs import RunViews
from dispatch.views.stored import StoredQueue
from dispatch.views.tasks import TaskViews
from dispatch.views.waits import waits_for
from frontier.background import Background, Coalescer
from frontier.github.client import GitHub
from frontier.hints import Hint
from frontier.reports import Comment, RunBranches
from frontier.rules.issue_status import Why
from frontier.rules.refs import Ref
from frontier.service import Frontier

REMEMBER_COMMANDS = 90 * 86400


class Dispatcher:
    """Also the Frontier's Listener."""

    def __init__(self, config: Config, db: Database, background: Background) -> None:
        self.db, self.background, self.clock = db, background, background.clock
        self.settings = settings = LiveSettings(config, db.projects)
        self.facts = FactStore(db, self.clock)
        self.secrets = Secrets()
        self.changes = Changes()
        self.trigger = PassTrigger(background)
        self.notifier = Notifier(settings, self.secrets, background)
        github = GitHub(lambda: settings().github, self.clock)
        self.frontier = Frontier(
            github,
            IssueCacheStore(db),
            background,
            settings,
            lambda: settings().fleet.sweep,
            self,
            has_webhook=lambda: bool(settings().server.public_url and settings().github.webhook_secret()),
        )
        self._build_the_work(settings().server.data_dir)
        self._build_the_scheduler()
        self._build_the_views()
        self._build_the_controls()
        self.on_comment: Callable[[Comment], Awaitable[bool]] | None = None
        self._tending: Coalescer[None] = Coalescer(background, "tend", self._tend)
        self._watched: set[str] = set()

    def _build_the_work(self, folder: Path) -> None:
        db, frontier, background, secrets = self.db, self.frontier, self.background, self.secrets
        settings, notifier, changes = self.settings, self.notifier, self.changes
        self.mirrors = mirrors = GitMirrors(folder / "mirrors")
        self.runner = Runner(
            folder,
            mirrors,
            self.clock,
            secrets,
            self._private_paths,
            lambda: settings().fleet.min_free_disk_mb,
            cache_mb=lambda: settings().fleet.cache_mb,
            background=background,
        )
        self.machines: dict[str, Machine] = {LOCAL: self.runner}
        transcripts = Transcripts(folder / "transcripts")
        self.checkouts = checkouts = Checkouts(db, frontier, mirrors, self.machines, background)
        self.housekeeping = Housekeeping(db, mirrors, transcripts, checkouts, background)
        self.runs = LiveRuns(
            db,
            frontier,
            mirrors,
            self.machines,
            checkouts,
            transcripts,
            secrets,
            background,
            self.trigger,
            changes,
        )
        self._build_the_conversation()
        self.landings = landings = Landings(
            frontier,
            db,
            mirrors,
            background,
            settings,
            secrets,
            self._send,
            self._waits_for,
            notifier,
            changes,
            self.conversations,
            AgentlessRuns(settings, self.machines, lambda ref: self.tasks.get(ref)),
            lambda together: self.plans.cut_branch(together),
        )
        self.tasks = tasks = TaskService(
            db, frontier, settings, self.clock, secrets, notifier, self.runs, checkouts, landings
        )
        self._build_the_upkeep()
        self.branches = RunBranchChooser(settings, tasks.get, frontier)
        self.recovery = Recovery(db, self.facts, frontier, mirrors, tasks, checkouts, landings)
        self.issue_sync = IssueSync(frontier, tasks, self.recovery, landings, background)
        self._build_the_plans()
        results = ResultRecorder(db, frontier, tasks, self.clock)
        tasks.listeners.append(results.task_changed)
        self.issue_sync.listeners.append(results.issue_changed)

    def _build_the_plans(self) -> None:
        frontier, tasks, landings, settings = self.frontier, self.tasks, self.landings, self.settings
        self.plan_branches = PlanBranches(frontier, landings, settings)
        self.plans = Plans(self.db, frontier, tasks, self.issue_sync, landings, self.plan_branches, settings)
        self.plan_progress = PlanProgressReader(frontier, tasks, landings)
        tables = PlanTables(frontier, self.plan_progress, self.secrets, self.background)
        for source in (tasks, self.issue_sync):
            source.listeners += [self.plans.changed, tables.changed]

    def _build_the_upkeep(self) -> None:
        frontier, settings, mirrors, background = self.frontier, self.settings, self.mirrors, self.background
        self.repository_files = files = RepositoryFiles(self.facts, frontier, settings)
        self.environments = EnvironmentStatus(self.facts, self.db.projects, self.clock, self.changes)
        self.renewals = Renewals(frontier, settings, mirrors, self.machines, self.environments, background)
        self.upkeep = ProjectUpkeep(
            frontier, settings, files, mirrors, self.renewals, background, lambda: self.mode.suspended
        )
        self.runs.observers.append(self.environments)

    def _build_the_conversation(self) -> None:
        frontier, task_of = self.frontier, self._task_of
        self.repositories = repositories = Repositories(frontier, self.secrets)
        self.said = SaidStore(self.facts, self.db.projects)
        self.conversations = Conversations(frontier, repositories, self.said, task_of, self._send)
        self.images = ImageFetcher(frontier, repositories, self.runner.attachments)
        context = ContextReader(frontier, repositories, self.settings)
        self.briefings = Briefings(self.conversations, context, self.images, task_of, self.clock)

    def _build_the_scheduler(self) -> None:
        db, frontier, background, clock = self.db, self.frontier, self.background, self.clock
        settings, trigger, tasks, runs = self.settings, self.trigger, self.tasks, self.runs
        self.mode = mode = Mode(self.facts, settings, trigger)
        self.spend = spend = Spend(db, settings, clock, trigger, self.notifier)
        self.backoffs = backoffs = Backoffs(self.facts, clock, trigger, self.notifier)
        self.credentials = Credentials(self.facts, settings, clock, trigger, self.notifier)
        self.waiting = waiting = WaitingWork(frontier, tasks, settings, background, trigger)
        self.rooms = Rooms(
            settings, frontier, self.machines, mode, runs, self.plans, self.credentials, backoffs, spend
        )
        specs = RunSpecs(settings, frontier, spend.left, self.runner.attachments)
        completion = RunCompletion(tasks, runs, waiting, Faults(mode, backoffs), clock)
        self.steering = SteeringSender(
            self.repositories,
            tasks,
            runs,
            self.conversations,
            self.images,
            self.runner.attachments,
            background,
        )
        self.briefings.listeners.append(self.steering.briefing_began)
        tasks.listeners.append(self.conversations.task_changed)
        self.claims = Claims(
            db, tasks, runs, specs, completion, backoffs, self.steering, self.repository_files
        )
        self.turns = Turns(db, frontier, settings, clock, waiting, runs, specs, self.checkouts)
        self.stall = StallWatch(settings, background, runs.live)
        self.selector = Selector(
            frontier,
            settings,
            background,
            self.changes,
            tasks,
            waiting,
            Briefs(frontier, self.repository_files, self.branches, self.plans, self.landings.account),
            self.claims,
            self.briefings,
            self.rooms,
            mode,
            self.stall,
            self._before_a_pass,
            self.turns.start,
        )
        runs.observers.append(Accounting(runs, spend, self.credentials))
        self.repository_files.listeners += [self._project_changed, self.landings.settings_changed]
        self.upkeep.base_listeners.append(self._project_changed)
        trigger.listeners.append(self.selector.wake)
        tasks.listeners += [waiting.task_changed, self.landings.task_changed]
        self.issue_sync.listeners.append(waiting.requeue)
        self.plans.on_branch_changed = waiting.end_deferral
        db.projects.listeners.append(waiting.project_renamed)

    def _build_the_views(self) -> None:
        frontier, settings, clock = self.frontier, self.settings, self.clock
        environments = EnvironmentViews(
            frontier, settings, self.repository_files, self.environments, self.runs, clock
        )
        queue = QueueViews(self.waiting, self.rooms, frontier, settings, clock, environments)
        tasks = TaskViews(frontier, self.tasks, self.runs, self.landings, queue)
        problems = FleetProblems(
            settings, frontier, self.backoffs, self.checkouts, self.stall, clock, self.repository_files
        )
        history = HistoryViews(self.db, frontier, self.tasks, self.landings, self.runs, clock)
        plans = PlanViews(frontier, self.plan_progress)
        needs = NeedViews(frontier, self.tasks, self.landings, tasks, queue, plans, settings, self.secrets)
        self.views = Views(
            environments,
            queue,
            tasks,
            RunViews(self.db, self.runs.transcripts, self.mirrors, self.secrets),
            FleetViews(
                frontier,
                settings,
                clock,
                self.mode,
                self.rooms,
                self.waiting,
                self.runs,
                self.landings,
                self.spend,
                problems,
            ),
            GraphViews(frontier, tasks),
            history,
            needs,
            ReportViews(history, needs, clock),
            plans,
        )
        self._stored_queue = StoredQueue(queue, settings().server.data_dir, self.background)
        self.trigger.listeners.append(self._stored_queue.touch)

    def _build_the_controls(self) -> None:
        db, facts, frontier, background, clock = (
            self.db,
            self.facts,
            self.frontier,
            self.background,
            self.clock,
        )
        settings, tasks, runs, waiting, views = self.settings, self.tasks, self.runs, self.waiting, self.views
        lookup = IssueLookup(frontier, tasks, self.issue_sync)
        targets = TargetControls(
            lookup, tasks, waiting, self.rooms, self.selector, views.queue, frontier, settings, self.changes
        )
        plan_controls = PlanControls(
            lookup, self.plans, self.plan_branches, self.landings, frontier, settings
        )
        confirming = Confirming(
            db,
            frontier,
            settings,
            self.secrets,
            background,
            self.turns,
            lambda plan, login: plan_controls.dispatch(
                plan, Actor(login or "a session", login), together=True
            ),
        )
        run_controls = RunControls(
            lookup,
            tasks,
            runs,
            self.landings,
            self.housekeeping,
            self.checkouts,
            frontier,
            db,
            facts,
            self.changes,
        )
        self.controls = Controls(
            EnvironmentControls(lookup, self.upkeep, self.renewals, self.environments),
            run_controls,
            targets,
            OrderControls(
                lookup,
                tasks,
                waiting,
                self.landings,
                views.queue,
                views.tasks,
                frontier,
                db,
                self.secrets,
                clock,
            ),
            FleetControls(
                lookup,
                tasks,
                runs,
                self.checkouts,
                self.mode,
                self.backoffs,
                self.rooms,
                self.landings,
                frontier,
                settings,
                background,
                self.trigger,
            ),
            JobControls(targets, frontier, facts, db.projects, settings, background),
            TokenControls(db, settings, self.secrets, clock, self.trigger),
            SessionControls(
                lookup,
                self.turns,
                confirming,
                runs,
                waiting,
                self.housekeeping,
                views.queue,
                frontier,
                db,
                settings,
                clock,
            ),
            plans=plan_controls,
            conversation=ConversationControls(
                lookup,
                tasks,
                self.landings,
                run_controls,
                frontier,
                self.repositories,
                self.said,
                self.secrets,
                clock,
                self.issue_changed,
            ),
        )
        self.sessions = self.controls.sessions
        self.remotes = Remotes(
            settings, facts, self.machines, background, self.trigger, self.controls.tokens.has_machine
        )
        folder = settings().server.data_dir
        self.worker_service = WorkerService(
            folder, db, frontier, self.mirrors, self.secrets, self.remotes, tasks, self.spend, self.checkouts
        )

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

    def reload_config(self) -> None:
        """Take in changes to the config and to the keys, of which no event tells."""
        self.settings.reload()
        self.credentials.review()

    async def look(self, hint: Hint) -> None:
        if hint.kind in ("issue", "comment", "pull"):
            ref = Ref(hint.project, hint.number)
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

    def _task_of(self, ref: Ref) -> Task | None:
        return self.tasks.get(ref)

    def _send(self, ref: Ref, event: TaskEvent) -> None:
        self.tasks.send(ref, event)

    def _waits_for(self, ref: Ref) -> Why | None:
        return waits_for(self.tasks, self.views.queue, ref)

    def _before_a_pass(self) -> None:
        self.reload_config()
        self.plans.flush()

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
        await self.housekeeping.prune(self.settings().fleet.keep_transcripts)

    def _project_changed(self, name: str) -> None:
        """Its base or its settings file, either of which may have mended `setup`."""
        scope = Scope("project", name)
        if (backoff := self.backoffs.current(scope)) and backoff.every_lane:
            self.backoffs.lift(scope)
        self.changes.touch()

    def _learn_secrets(self) -> None:
        self.secrets.learn(*(each.read() for each in self.settings().secrets().values()))

    def _private_paths(self) -> list[Path]:
        files = (each.file for each in self.settings().secrets().values() if each.file)
        return [self.settings.config.path, *files]
