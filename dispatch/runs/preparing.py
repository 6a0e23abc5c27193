"""What an Environment's preparation is busy with, and for how long it has gone on. Pure."""

from typing import NamedTuple

from dispatch.runner.spec import RunEvent
from frontier.wording import shortened

STEP_LENGTH = 80


class Preparing(NamedTuple):
    step: str
    since: float
    """When the whole preparation began."""

    def describe(self, now: float) -> str:
        minutes, seconds = divmod(max(round(now - self.since), 0), 60)
        return f"preparing the Environment for {f'{minutes}m ' * bool(minutes)}{seconds}s ({self.step})"


def after_event(before: Preparing | None, event: RunEvent, now: float) -> Preparing | None:
    """For an event of the kind `preparing`."""
    step = shortened(" ".join(event.text.split()), STEP_LENGTH)
    return Preparing(step, before.since if before else now) if step else None
