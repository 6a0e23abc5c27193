"""The report on a span of time: what merged, what to review, what needs a person, and what was spent."""

from dataclasses import dataclass

from dispatch.views.history import HistoryViews, ResultView, WorkResult
from dispatch.views.needs import NeedKind, NeedView, NeedViews
from dispatch.views.slices import in_slices
from frontier.clock import Clock

ON_THE_WAY = (WorkResult.IN_REVIEW, WorkResult.IN_PLAN)


@dataclass(frozen=True, slots=True)
class Report:
    since: float
    until: float
    merged: list[ResultView]
    """The latest come first."""
    unmerged: list[ResultView]
    """Work that ended in the span with no merge."""
    to_review: list[NeedView]
    """The pull requests that wait for a person now, in the order in which to take them."""
    landing: list[ResultView]
    """The other work that is in review now, or in its plan's branch."""
    needs_a_person: list[NeedView]
    """The rest of Needs a person, as it stands now."""
    spent_usd: float
    spent_by_project: dict[str, float]


class ReportViews:
    def __init__(self, history: HistoryViews, needs: NeedViews, clock: Clock) -> None:
        self._history = history
        self._needs = needs
        self._clock = clock

    async def of(self, seconds: float, project: str | None) -> Report:
        history, until, projects = self._history, self._clock.now(), frozenset([project]) if project else None
        since = max(until - seconds, 0)
        rows, spent = history.results(projects, since), history.spent(projects, since)
        needs = await self._needs.listing(project)
        results, listed = await in_slices(history.view, rows), {need.task for need in needs}
        return Report(
            since=since,
            until=until,
            merged=[each for each in results if each.result is WorkResult.MERGED],
            unmerged=[each for each in results if each.result not in (WorkResult.MERGED, *ON_THE_WAY)],
            to_review=[need for need in needs if need.kind is NeedKind.REVIEW],
            landing=[each for each in results if each.result in ON_THE_WAY and each.task not in listed],
            needs_a_person=[need for need in needs if need.kind is not NeedKind.REVIEW],
            spent_usd=round(sum(spent.values()), 9),
            spent_by_project=spent,
        )
