"""Builds the parts of Dispatch, and gives each the others that it uses."""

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
from dispatch.conversation.deletions import Deletions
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
from dispatch.settings import LOCAL, Config
from dispatch.signals import Changes, PassTrigger
from dispatch.store.database import Database
from dispatch.store.facts import FactStore
from dispatch.store.issue_cache import IssueCacheStore
from dispatch.task.events import TaskEvent
from dispatch.task.issue_sync import IssueSync
from dispatch.task.model import Task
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
from frontier.background import Background
from frontier.github.client import GitHub
from frontier.reports import Listener
from frontier.rules.issue_status import Why
from frontier.rules.refs import Ref
from frontier.service import Frontier


class Wiring:
    def __init__(self, config: Config, db: Database, background: Background, listener: Listener) -> None:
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
            listener,
            has_webhook=lambda: bool(settings().server.public_url and settings().github.webhook_secret()),
        )
        self._build_the_work(settings().server.data_dir)
        self._build_the_scheduler()
        self._build_the_views()
        self._build_the_controls(listener)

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
            self.facts,
            frontier,
            settings,
            files,
            mirrors,
            self.renewals,
            background,
            lambda: self.mode.suspended,
        )
        frontier.listed_listeners.append(self.upkeep.review)
        self.runs.observers.append(self.environments)

    def _build_the_conversation(self) -> None:
        frontier, task_of = self.frontier, self._task_of
        self.repositories = repositories = Repositories(frontier, self.secrets)
        self.said = SaidStore(self.facts, self.db.projects)
        self.deletions = Deletions(self.facts, self.db.projects)
        self.conversations = Conversations(
            frontier, repositories, self.said, self.deletions, task_of, self._send
        )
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
            Briefs(
                frontier,
                self.repository_files,
                self.branches,
                self.plans,
                self.landings.account,
                self.landings.refused_pushes,
            ),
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
        frontier.judged_listeners.append(needs.judged)
        for source in (self.tasks, self.issue_sync):
            source.listeners.append(needs.changed)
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

    def _build_the_controls(self, listener: Listener) -> None:
        db, facts, frontier = self.db, self.facts, self.frontier
        background, clock = self.background, self.clock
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
                listener.issue_changed,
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

    def reload_config(self) -> None:
        """Take in changes to the config and to the keys, of which no event tells."""
        self.settings.reload()
        self.credentials.review()

    def _task_of(self, ref: Ref) -> Task | None:
        return self.tasks.get(ref)

    def _send(self, ref: Ref, event: TaskEvent) -> None:
        self.tasks.send(ref, event)

    def _waits_for(self, ref: Ref) -> Why | None:
        return waits_for(self.tasks, self.views.queue, ref)

    def _before_a_pass(self) -> None:
        self.reload_config()
        self.plans.flush()

    def _project_changed(self, name: str) -> None:
        """Its base or its settings file, either of which may have mended `setup`."""
        scope = Scope("project", name)
        if (backoff := self.backoffs.current(scope)) and backoff.every_lane:
            self.backoffs.lift(scope)
        self.changes.touch()

    def _private_paths(self) -> list[Path]:
        files = (each.file for each in self.settings().secrets().values() if each.file)
        return [self.settings.config.path, *files]
