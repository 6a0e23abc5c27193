"""One check of the trial."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from bot.doctor.github_trial.scratch import ScratchRepository

Attempt = Callable[[ScratchRepository], Awaitable[str]]
"""Returns what held. Raises Unmet, or the error of the call that failed."""


class Probe(NamedTuple):
    name: str
    attempt: Attempt
    consequence: str
    """What a failure means for Hostler's work."""
    needs: tuple[str, ...] = ()
    """The probes that make what this one uses."""
    is_vital: bool = True
    """If not, a failure is a warning."""
