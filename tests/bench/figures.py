"""What a measurement reports."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str
    target: float | None = None
    """The most that the value may be, in the same unit. None for a figure given only for comparison."""
    note: str = ""
    at_least: bool = False
    """The target is the least that the value may be, as for a rate."""

    @property
    def missed(self) -> bool:
        if self.target is None:
            return False
        return self.value < self.target if self.at_least else self.value > self.target


def percentile(samples: Iterable[float], percent: float) -> float:
    """By nearest rank, so the result is always a value that was measured."""
    ordered = sorted(samples)
    return ordered[ceil(len(ordered) * percent / 100) - 1]
