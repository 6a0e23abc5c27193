"""Moves the plans that land together: marks them, opens their Tasks, and lets their children start."""

from collections import defaultdict
from collections.abc import Callable, Mapping

from dispatch.landing.landings import Landings
from dispatch.plans.branches import NOT_YET, RULES_REFUSE, PlanBranches
from dispatch.refusal import Refusal
from dispatch.settings import Settings
from dispatch.store.database import Database
from dispatch.task.events import LandingBlocked, PlanOpened, PlanRefused, PlanRestarted
from dispatch.task.issue_sync import IssueSync
from dispatch.task.model import Phase, Task
from dispatch.task.service import TaskService
from frontier.reports import Brief
from frontier.rules.branch_names import first_branch
from frontier.rules.issue_status import IssueStatus, Together, Why
from frontier.rules.refs import Ref
from frontier.service import Frontier


class Plans:
    def __init__(
        self,
        db: Database,
        frontier: Frontier,
        tasks: TaskService,
        sync: IssueSync,
        landings: Landings,
        branches: PlanBranches,
        settings: Callable[[], Settings],
    ) -> None:
        self._db = db
        self._frontier = frontier
        self._tasks = tasks
        self._sync = sync
        self._landings = landings
        self._branches = branches
        self._settings = settings
        self._concerned: defaultdict[str, set[Ref]] = defaultdict(set)
        """By Project: its plans, and the claimed children of those that land together."""
        self._changed: set[str] = set()
        self._plan_of: dict[str, dict[str, str]] = {}
        self._paced: dict[str, dict[str, int | None]] = {}
        self._waiting: defaultdict[Ref, set[Ref]] = defaultdict(set)
        self.on_branch_changed: Callable[[Ref], None] = lambda _: None
        """Called with each child that waited for its plan's branch, when it is worth trying again."""

    def changed(self, ref: Ref) -> None:
        """Note a change of an Issue or its Task, for `flush`."""
        issue, task = self._frontier.issue_status(ref), self._tasks.get(ref)
        is_plan = issue and issue.open and (issue.children or issue.lands_together)
        concerned = self._concerned[ref.project]
        if is_plan or (task and (task.phase is Phase.IN_PLAN or (task.claimed and issue and issue.joins))):
            concerned.add(ref)
        elif ref in concerned:
            concerned.remove(ref)
        elif not (issue and issue.joins) and not (task and task.delivered and concerned):
            return
        self._changed.add(ref.project)
        for child in self._waiting.pop(ref, ()):
            self.on_branch_changed(child)

    def settings_changed(self) -> None:
        self._changed.update(self._concerned)

    def flush(self) -> None:
        """Bring the Tasks up to date, and then the plans. A pass begins with this."""
        self._sync.flush()
        while self._changed:
            self._review(self._changed.pop())
            self._sync.flush()

    def plan_of(self, project: str) -> Mapping[str, str]:
        return self._plan_of.get(project, {})

    def outstanding(self, project: str) -> Mapping[str, int | None]:
        """What Pacing counts. A plan stands for its children, from the first one's claim."""
        found, plan_of = self._landings.outstanding(project), self.plan_of(project)
        if not plan_of:
            return found
        others = {
            key: pull for key, pull in found.items() if key not in plan_of and key not in plan_of.values()
        }
        return others | self._paced[project]

    async def admit(self, ref: Ref, brief: Brief) -> Brief | None:
        """The Brief that an Issue starts with. None if it must be read again. A Refusal makes it wait."""
        self.flush()
        issue = self._frontier.issue_status(ref)
        together = issue.joins if issue else None
        if brief.branches.target != (together and together.branch):
            return None if together else brief
        if not (issue and together) or issue.held or issue.veto:
            return brief
        try:
            return None if await self._branches.prepare(issue, together, brief) else brief
        except Refusal as refusal:
            if refusal.code == RULES_REFUSE:
                self._tasks.send(together.plan, PlanRefused(refusal.why))
                return None
            if refusal.code == NOT_YET:
                self._waiting[together.plan].add(ref)
            raise

    async def cut_branch(self, together: Together) -> None:
        try:
            await self._branches.ensure(together)
        except Refusal as refusal:
            self._tasks.send(together.plan, PlanRefused(refusal.why))

    def _review(self, project: str) -> None:
        issues = [
            issue for ref in sorted(self._concerned[project]) if (issue := self._frontier.issue_status(ref))
        ]
        claimed = [(issue, task) for issue in issues if (task := self._tasks.get(issue.ref)) and task.claimed]
        in_plan = [(issue, task) for issue, task in claimed if task.phase is Phase.IN_PLAN]
        for issue in issues:
            if issue.children or issue.lands_together:
                self._review_plan(issue.ref, {task.target for _, task in in_plan})
        for issue, task in in_plan:
            self._review_child(issue.ref, task)
        plan_of = {issue.ref: issue.joins.plan for issue, _ in claimed if issue.joins}
        self._plan_of[project] = {str(child): str(plan) for child, plan in plan_of.items()}
        self._paced[project] = {
            str(plan): task.pull if (task := self._tasks.get(plan)) else None
            for plan in set(plan_of.values())
            if self._counts_for_pacing(plan)
        }
        self._branches.forget_all_but({each.together for each in issues if each.together}, project)

    def _review_plan(self, ref: Ref, branches_with_work: set[str | None]) -> None:
        plan, task, cache = self._frontier.issue_status(ref), self._tasks.get(ref), self._frontier.plans
        if not (plan and plan.open) or plan.plan_unknown:
            return
        settings = self._settings().project(ref.project)
        if task and task.phase is Phase.DONE:
            self._tasks.send(
                ref, PlanRestarted(Why("plan_goes_on", f"#{task.pull} is merged; the rest go on"))
            )
        elif task and task.claimed:
            return
        elif plan.together is None:
            if (
                settings.plans == "together"
                and plan.approval
                and self._has_steps(ref)
                and not self.begun_below(ref)
            ):
                cache.set_branch(ref, first_branch(ref, settings.branch_prefix))
        elif not plan.lands_together:
            return
        elif not self._has_steps(ref):
            cache.set_branch(ref, "")
        elif plan.approval and plan.together.branch in branches_with_work:
            self._open(plan.together, settings.base_or(self._frontier.projects()[ref.project].default_branch))

    def _open(self, together: Together, base: str) -> None:
        with self._db.transaction():
            self._tasks.send(together.plan, PlanOpened(together.branch, base))
            if task := self._tasks.get(together.plan):
                self._landings.open_plan(task)

    def _review_child(self, ref: Ref, task: Task) -> None:
        """A child is in a branch that its plan has left, and no pull request will bring that to the base."""
        issue = self._frontier.issue_status(ref)
        if not (issue and issue.open) or issue.plan_unknown:
            return
        if (issue.joins and issue.joins.branch == task.target) or self._landings.follows(
            ref.project, task.target
        ):
            return
        plans = (self._frontier.issue_status(each.ref) for each in self._frontier.plans.tree.ancestors(ref))
        if any(plan and plan.approval for plan in plans):
            why = Why(
                "plan_restarted",
                f"its plan has left the branch that #{task.pull} went into, so it starts afresh",
            )
            self._tasks.send(ref, PlanRestarted(why))
        else:
            text = f"its plan ended before it reached the base; its work stays in #{task.pull}"
            self._tasks.send(ref, LandingBlocked(Why("plan_gone", text)))

    def begun_below(self, plan: Ref) -> Ref | None:
        """A sub-plan that is landing together already, whose work another branch would not hold."""
        begun = self.plan_of(plan.project).values()
        below = self._frontier.plans.tree.descendants(plan)
        return next((each.ref for each in below if str(each.ref) in begun), None)

    def _has_steps(self, plan: Ref) -> bool:
        tree = self._frontier.plans.tree
        return any(
            each.open and each.ref.project == plan.project and not tree.children(each.ref)
            for each in tree.descendants(plan)
        )

    def _counts_for_pacing(self, ref: Ref) -> bool:
        """One that waits for outside Issues is left out, or Pacing could keep those from ever starting."""
        plan = self._frontier.issue_status(ref)
        if not (plan and plan.approval) or plan.work_held:
            return False
        return not any(self._waits_outside(child, plan) for child in plan.left)

    def _waits_outside(self, ref: Ref, plan: IssueStatus) -> bool:
        child, tree = self._frontier.issue_status(ref), self._frontier.plans.tree
        return any(
            (known := self._frontier.describe(blocker))
            and known[1]
            and tree.together(blocker) != plan.together
            for blocker in (child.blockers if child else ())
        )
