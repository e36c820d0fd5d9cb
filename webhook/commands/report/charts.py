"""The geometry of the page's two pictures. Heights are in CSS pixels, and widths stretch with the page."""

import math
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime

from webhook.text import counted

_MAX_BARS = 48
_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_STEPS = [
    (number * seconds, counted(number, unit).removeprefix("1 "))
    for unit, seconds, numbers in [
        ("second", 1, (1, 2, 5, 10, 30)),
        ("minute", _MINUTE, (1, 2, 5, 10, 30)),
        ("hour", _HOUR, (1, 2, 4, 6, 12)),
        ("day", _DAY, (1, 2, 7, 30, 365, 3650, 100_000)),
    ]
    for number in numbers
]

_MAX_NODES = 7
_ROW, _THICKEST, _THINNEST = 64, 64, 2


class TimeChart:
    """Writes by decision, in bars of a round length of time."""

    def __init__(self, first: float, last: float) -> None:
        first = min(first, last)  # there may be no write
        self.step, self.unit = next(each for each in _STEPS if last // each[0] - first // each[0] < _MAX_BARS)
        self.start = first // self.step * self.step
        self.bars: list[dict[str, float]] = [{} for _ in range(self._index(last) + 1)]
        self.spread = 0
        """Writes whose times are not known well enough to put them in one bar."""

    def add(self, first: float, last: float, decision: str, count: int) -> None:
        bars = self.bars[self._index(first) : self._index(last) + 1]
        self.spread += count if len(bars) > 1 else 0
        for bar in bars:
            bar[decision] = bar.get(decision, 0) + count / len(bars)

    @property
    def top(self) -> int:
        """Of the scale: an even, round number."""
        highest = max(2, *(sum(bar.values()) for bar in self.bars))
        power = int(10 ** math.floor(math.log10(highest / 2)))
        return next(2 * power * each for each in (1, 2, 3, 4, 5, 6, 8, 10) if 2 * power * each >= highest)

    def label(self, index: int) -> str:
        form = "%H:%M:%S" if self.step < _MINUTE else "%d %b %H:%M" if self.step < _DAY else "%d %b %Y"
        return datetime.fromtimestamp(self.start + index * self.step, UTC).strftime(form)

    def _index(self, time: float) -> int:
        return int((time - self.start) // self.step)


@dataclass
class FlowNode:
    name: str
    count: int = 0
    top: float = 0
    height: float = 0


@dataclass(frozen=True)
class Ribbon:
    writer: str
    owner: str
    count: int
    colour: int
    outline: str
    """An SVG path, from 0 to 100 across."""


class FlowChart:
    """Writers on the left, owners on the right, and ribbons as thick as the number of changes."""

    def __init__(self, flows: Counter[tuple[str, str]]) -> None:
        names = [_short_list(flows, side, noun) for side, noun in enumerate(["writer", "owner"])]
        merged = Counter[tuple[str, str]]()
        for (writer, owner), count in flows.items():
            merged[names[0][writer], names[1][owner]] += count
        sides = [{name: FlowNode(name) for name in side.values()} for side in names]
        for pair, count in merged.items():
            for side, name in zip(sides, pair, strict=True):
                side[name].count += count
        scale = _THICKEST / max((node.count for side in sides for node in side.values()), default=1)
        widths = {pair: max(count * scale, _THINNEST) for pair, count in merged.items()}
        for pair, width in widths.items():
            for side, name in zip(sides, pair, strict=True):
                side[name].height += width
        self.writers, self.owners = (list(side.values()) for side in sides)
        self.height = max(_height(self.writers), _height(self.owners))
        for nodes in self.writers, self.owners:
            _place(nodes, self.height)
        self.ribbons: list[Ribbon] = []
        right = {owner.name: owner.top for owner in self.owners}
        for colour, node in enumerate(self.writers):
            left = node.top
            for owner in right:
                if width := widths.get((node.name, owner), 0):
                    outline = _outline(left, right[owner], width)
                    self.ribbons.append(Ribbon(node.name, owner, merged[node.name, owner], colour, outline))
                    left, right[owner] = left + width, right[owner] + width


def _short_list(flows: Counter[tuple[str, str]], side: int, noun: str) -> dict[str, str]:
    """What to call each name of one side, the busiest first. The least busy share one name."""
    totals = Counter[str]()
    for pair, count in flows.items():
        totals[pair[side]] += count
    kept = len(totals) if len(totals) <= _MAX_NODES else _MAX_NODES - 1
    others = counted(len(totals) - kept, f"other {noun}")
    return {name: name if rank < kept else others for rank, (name, _) in enumerate(totals.most_common())}


def _slot(node: FlowNode) -> float:
    return max(node.height + 16, _ROW)


def _height(nodes: list[FlowNode]) -> float:
    return sum(map(_slot, nodes))


def _place(nodes: list[FlowNode], height: float) -> None:
    at = (height - _height(nodes)) / 2
    for node in nodes:
        node.top, at = at + (_slot(node) - node.height) / 2, at + _slot(node)


def _outline(left: float, right: float, width: float) -> str:
    lower_left, lower_right = left + width, right + width
    return (
        f"M0 {left:.1f}C50 {left:.1f} 50 {right:.1f} 100 {right:.1f}"
        f"V{lower_right:.1f}C50 {lower_right:.1f} 50 {lower_left:.1f} 0 {lower_left:.1f}Z"
    )
