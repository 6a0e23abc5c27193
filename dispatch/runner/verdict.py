"""What a judge of the agent's work can answer."""

from typing import NamedTuple

from dispatch.runner.spec import Outcome


class SendBack(NamedTuple):
    """The agent goes round again, and is told this."""

    followup: str


Verdict = Outcome | SendBack | None
"""A judge ends the Run, sends the work back, or has no objection."""
