"""Where the marks of a chart over days stand, in hundredths of its width and height."""

from collections.abc import Mapping
from datetime import date
from typing import NamedTuple


class Mark(NamedTuple):
    day: date
    value: int
    x: float
    y: float


class Chart(NamedTuple):
    marks: list[Mark]
    # The value at the upper edge. The lower is always zero.
    top: int


def chart(values: Mapping[date, int]) -> Chart:
    days = sorted(values)
    top = round_above(max(values.values()))
    span = (days[-1] - days[0]).days
    marks = [
        Mark(
            day,
            values[day],
            round(100 * (day - days[0]).days / span, 2) if span else 100,
            round(100 - 100 * values[day] / top, 2),
        )
        for day in days
    ]
    return Chart(marks, top)


def round_above(value: int) -> int:
    """A round number that is no less than the value, and whose half is whole."""
    scale = 10 ** max(len(str(value)) - 2, 0)
    steps = (2, 4, 6, 8, 10, 12, 16, 20, 30, 40, 50, 60, 80, 100)
    return int(next(step * scale for step in steps if step * scale >= value))
