"""The time axis that the page's chart and each offender's trend share."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

from webhook.text import counted

MAX_BARS = 36
_MINUTE = 60
_HOUR = 3600
_DAY = 86400
_STEPS = [
    (number * seconds, counted(number, unit).removeprefix("1 "))
    for unit, seconds, numbers in [
        ("second", 1, (1, 2, 5, 10, 30)),
        ("minute", _MINUTE, (1, 2, 5, 10, 30)),
        ("hour", _HOUR, (1, 2)),
        ("day", _DAY, (1, 2, 7, 30, 365, 3650, 100_000)),
    ]
    for number in numbers
]
"""The lengths that a bar can have. From three days on, a bar is at least a day."""


class TimeAxis:
    """Divides a period into bars of a round length."""

    def __init__(self, first: float, last: float, known: Sequence[tuple[float, float]]) -> None:
        """`known` has the periods of which the history says something. Only in those can a bar be called quiet."""
        self.first = first
        self.last = last
        self.step, self.unit = next(each for each in _STEPS if last // each[0] - first // each[0] < MAX_BARS)
        self._start = first // self.step * self.step
        self.length = self.index(last) + 1
        self.known = [
            any(self.index(start) <= index <= self.index(end) for start, end in known) for index in range(self.length)
        ]

    def index(self, time: float) -> int:
        return int((time - self._start) // self.step)

    def label(self, index: int) -> str:
        if self.step < _MINUTE:
            form = "%H:%M:%S"
        elif self.step < _DAY:
            form = "%d %b %H:%M"
        else:
            form = "%d %b" if self.step == _DAY else "%d %b %Y"
        return datetime.fromtimestamp(self._start + index * self.step, UTC).strftime(form)


class Series:
    """Counts changes along an axis, by kind."""

    def __init__(self, axis: TimeAxis) -> None:
        self.axis = axis
        self.spread = 0
        """The changes whose times are not known well enough to put them in one bar."""
        self._bars = defaultdict[int, dict[str, float]](dict)

    def add(self, first: float, last: float, kind: str, count: int) -> None:
        indexes = range(self.axis.index(first), self.axis.index(last) + 1)
        if len(indexes) > 1:
            self.spread += count
        for index in indexes:
            bar = self._bars[index]
            bar[kind] = bar.get(kind, 0) + count / len(indexes)

    @property
    def bars(self) -> list[dict[str, float]]:
        return [self._bars.get(index, {}) for index in range(self.axis.length)]

    @property
    def heights(self) -> list[float]:
        return [sum(bar.values()) for bar in self.bars]

    @property
    def quiet(self) -> int:
        """Counts the bars that are known to have no change."""
        return sum(known and not height for known, height in zip(self.axis.known, self.heights, strict=True))

    @property
    def top(self) -> int:
        """Gives an even, round number for the top of the scale."""
        highest = max(2, *self.heights)
        power = int(10 ** math.floor(math.log10(highest / 2)))
        return next(2 * power * each for each in (1, 2, 3, 4, 5, 6, 8, 10) if 2 * power * each >= highest)
