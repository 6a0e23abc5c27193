"""A bar for each day, in percent of the plot, so that it fits any width. Pure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import count
from typing import NamedTuple


class Bar(NamedTuple):
    x: float
    height: float
    label: str


@dataclass(frozen=True)
class Plot:
    bars: list[Bar]
    width: float
    """Of each bar."""
    scale: tuple[str, str]
    """At the top, and half way up."""
    days: tuple[str, str]


def plot(
    days: Sequence[date], values: Sequence[float], show: Callable[[float], str], unit: float = 1
) -> Plot:
    """The scale ends on a round number of `unit`s that halves evenly."""
    tops = (step * 10**power * unit for power in count() for step in (2, 4, 6, 8, 10, 12, 16))
    top, slot = next(each for each in tops if each >= max(values)), 100 / len(days)
    bars = [
        Bar(
            round((place + 0.15) * slot, 2),
            max(round(100 * value / top, 1), 1),
            f"{_day(day)}: {show(value)}",
        )
        for place, (day, value) in enumerate(zip(days, values, strict=True))
        if value
    ]
    return Plot(bars, round(0.7 * slot, 2), (show(top), show(top / 2)), (_day(days[0]), _day(days[-1])))


def _day(day: date) -> str:
    return f"{day.day} {day:%b}"
