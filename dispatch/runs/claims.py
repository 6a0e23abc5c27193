"""Turns a decision to start into a claim and a live Run."""

from collections.abc import Callable

from jinja2 import TemplateError

from dispatch.core import Core
from dispatch.queue.model import OccupiedSlot, Start
from dispatch.refusal import Refusal
from dispatch.runner.spec import EnvironmentSpec, RunEvent, RunSpec
from dispatch.runs.checkouts import Checkouts
from dispatch.runs.endings import RunCompletion
from dispatch.runs.entries import budget_veto
from dispatch.runs.lifecycle import Lifecycle
from dispatch.runs.live import Halt, LiveRun, Runs, new_run_id, run_of
from dispatch.runs.prompts import digest, followup_for, prompt_for
from dispatch.runs.tasks import Tasks
from dispatch.scheduler.backoffs import Backoffs
from dispatch.scheduler.breaker import Scope
from dispatch.scheduler.credentials import agent_for
from dispatch.scheduler.spend import Spend
from dispatch.settings import Activity, ProjectSettings
from dispatch.store.queries import last_ended
from dispatch.store.records import Phase, Run, Task
from frontier.reports import Brief, branch_for
from frontier.rules.issue_status import Why
from frontier.rules.refs import Ref


def environment_of(project: ProjectSettings) -> EnvironmentSpec:
    return EnvironmentSpec(**{key: getattr(project, key) for key in EnvironmentSpec.model_fields})


class Claims:
    def __init__(
        self,
        core: Core,
        tasks: Tasks,
        runs: Runs,
        lifecycle: Lifecycle,
        endings: RunCompletion,
        checkouts: Checkouts,
        backoffs: Backoffs,
        spend: Spend,
    ) -> None:
        self._core = core
        self._tasks = tasks
        self._runs = runs
        self._lifecycle = lifecycle
        self._endings = endings
        self._checkouts = checkouts
        self._backoffs = backoffs
        self._spend = spend

    def claim(self, start: Start, brief: Brief, victim: OccupiedSlot | None) -> None:
        task = self._tasks.ensure(Ref.parse(start.entry.key))
        activity: Activity = "repair" if task.delivered else "implement"
        if budget_veto(task, self._core.settings.project(task.project)):
            self._tasks.save(task)  # spent under an earlier Approval, which its entry did not know
            return
        try:
            order = self._order(task, start, brief, activity)
        except Refusal as unfit:
            self._backoffs.impose(
                Scope("project", task.project), Why(unfit.code, unfit.message), every_lane=True
            )
            self._core.rearm()
            return
        run = run_of(start, order, activity, self._core.now())
        if last := last_ended(self._core.db, task.ref):
            # Interrupted work keeps its age in the queue, but it was not waiting while it ran.
            run.waited = min(run.waited, max(run.started - last, 0))
        preempted = self._runs.live[victim.key] if victim else None
        task.workspace, task.thread, task.home = order.workspace, order.thread, start.machine
        task.base = task.base or order.base
        task.harness, task.since = (
            self._core.settings.credentials[start.credential].harness,
            start.entry.since,
        )
        task.claimed, task.now, task.preempt, task.tied, task.not_before = True, False, False, False, 0
        with self._core.db.transaction():
            self._core.db.save(run)  # the unique index refuses a second live Run
            self._checkouts.use(order.workspace, task.project, order.project_id, start.machine)
            self._lifecycle.move(task, Phase.RUNNING)
            if preempted:
                self._runs.halt(preempted, Halt.PREEMPT)
        self._runs.launch(LiveRun(run, order, self._endings.conclude, self._watcher(brief)), after=preempted)

    def rejoin(self, run: Run) -> None:
        """Take up a Run that was live when the server died."""
        live = LiveRun(run, RunSpec.model_validate(run.order), self._endings.conclude, self._watcher(None))
        self._runs.launch(live, rejoin=True)

    def _watcher(self, brief: Brief | None) -> Callable[[Run, RunEvent], None]:
        def watch(run: Run, event: RunEvent) -> None:
            if event.kind == "thread" and (task := self._tasks.get(run.ref)):
                task.thread = event.text
                if brief:
                    task.briefed = digest(brief)
                    task.last_comment = max((comment.id for comment in brief.comments), default=0)
                self._tasks.save(task)

        return watch

    def _order(self, task: Task, start: Start, brief: Brief, activity: Activity) -> RunSpec:
        """Raises a Refusal when the Project turns out to be unable to run anything."""
        project = self._core.settings.project(task.project)
        if brief.base_sha is None:
            raise Refusal("empty_repository", "the repository has no commit; push one")
        try:
            prompt = prompt_for(task, brief, project)
        except (OSError, UnicodeError, TemplateError) as error:
            raise Refusal("bad_template", f"its prompt_template cannot be used: {error}") from None
        agent, run = agent_for(self._core.settings, start.credential, activity), new_run_id()
        same_thread = task.home == start.machine and task.harness == agent.harness
        return RunSpec(
            run=run,
            workspace=task.workspace or f"issue-{task.number}-{run}",
            project=task.project,
            project_id=self._core.frontier.projects()[task.project].id,
            issue=str(task.ref),
            branch=branch_for(task.ref),
            base_branch=brief.base_branch,
            base=brief.base_sha,
            start=task.head or brief.branch_sha,
            merge=tuple(dict.fromkeys(filter(None, (brief.branch_sha if task.head else None, *task.merge)))),
            prompt=prompt,
            thread=task.thread if same_thread else None,
            followup=followup_for(task, brief) if same_thread else task.followup,
            commit_message="Repair the pull request" if task.delivered else brief.title,
            agent=agent,
            environment=environment_of(project),
            timeout=project.timeout,
            budget_usd=min(project.issue_budget_usd - task.spent_usd, self._spend.left(task.project)),
        )
