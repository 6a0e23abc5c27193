"""Which branches an Issue's next Run uses."""

from collections.abc import Callable

from dispatch.settings import Settings
from dispatch.task.model import Task
from frontier.reports import RunBranches
from frontier.rules.branch_names import branch_for
from frontier.rules.refs import Ref
from frontier.service import Frontier


class RunBranchChooser:
    def __init__(
        self, settings: Callable[[], Settings], task_of: Callable[[Ref], Task | None], frontier: Frontier
    ) -> None:
        self._frontier = frontier
        self._task_of = task_of
        self._settings = settings

    def of(self, ref: Ref) -> RunBranches:
        project, task = self._settings().project(ref.project), self._task_of(ref)
        # A pull request cannot change its branch, so only new work takes a new prefix.
        own = task.branch if task and task.delivered else None
        together = issue.together if (issue := self._frontier.issue_status(ref)) else None
        if together and together.plan == ref:
            return RunBranches(own=together.branch, base=project.base)
        own = own or branch_for(ref, project.branch_prefix)
        return RunBranches(own=own, base=project.base, target=together and together.branch)
