"""All the controls in one place. Each raises a Refusal, or returns an Answer."""

from dataclasses import dataclass

from dispatch.controls.conversation import ConversationControls
from dispatch.controls.environments import EnvironmentControls
from dispatch.controls.fleet import FleetControls
from dispatch.controls.jobs import JobControls
from dispatch.controls.order import OrderControls
from dispatch.controls.plans import PlanControls
from dispatch.controls.runs import RunControls
from dispatch.controls.sessions import SessionControls
from dispatch.controls.targets import TargetControls
from dispatch.controls.tokens import TokenControls


@dataclass(frozen=True)
class Controls:
    environments: EnvironmentControls
    runs: RunControls
    targets: TargetControls
    order: OrderControls
    fleet: FleetControls
    jobs: JobControls
    tokens: TokenControls
    sessions: SessionControls
    plans: PlanControls
    conversation: ConversationControls
