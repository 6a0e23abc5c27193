"""Which branches an Issue's next Run uses."""

from collections.abc import Callable

from dispatch.settings import Settings
from frontier.reports import RunBranches, branch_for
from frontier.rules.refs import Ref


class RunBranchChooser:
    def __init__(self, settings: Callable[[], Settings]) -> None:
        self._settings = settings

    def of(self, ref: Ref) -> RunBranches:
        return RunBranches(own=branch_for(ref), base=self._settings().project(ref.project).base)
