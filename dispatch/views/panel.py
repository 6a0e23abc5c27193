"""All the views in one place."""

from dataclasses import dataclass

from dispatch.views.environments import EnvironmentViews
from dispatch.views.fleet import FleetViews
from dispatch.views.graph import GraphViews
from dispatch.views.history import HistoryViews
from dispatch.views.needs import NeedViews
from dispatch.views.plans import PlanViews
from dispatch.views.queue import QueueViews
from dispatch.views.report import ReportViews
from dispatch.views.runs import RunViews
from dispatch.views.tasks import TaskViews


@dataclass(frozen=True)
class Views:
    environments: EnvironmentViews
    queue: QueueViews
    tasks: TaskViews
    runs: RunViews
    fleet: FleetViews
    graphs: GraphViews
    history: HistoryViews
    needs: NeedViews
    report: ReportViews
    plans: PlanViews
