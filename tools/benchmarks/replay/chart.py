"""Cost against mean wait, on logarithmic axes: a panel for each start time."""

import math
from dataclasses import dataclass

from benchmarks.proxy.chart import text
from benchmarks.replay.curves import wait_of
from benchmarks.replay.simulator import FIXED, FORESIGHT, HPA, KEDA, KPA, OURS, RELEASED
from benchmarks.report import Result

PANEL, HEIGHT, LEFT, TOP, GAP = 220, 220, 64, 78, 24
COLOURS = {
    OURS: "#0969da",
    KEDA: "#54aeff",
    RELEASED: "#8250df",
    KPA: "#1a7f37",
    HPA: "#bc4c00",
    FIXED: "#57606a",
    FORESIGHT: "#afb8c1",
}


@dataclass(frozen=True)
class Axis:
    least: float
    most: float
    length: int

    def place(self, value: float) -> float:
        return self.length * math.log(value / self.least) / math.log(self.most / self.least)

    def marks(self, digits: list[int]) -> list[float]:
        every = [digit * 10.0**power for power in range(-3, 12) for digit in digits]
        return [value for value in every if self.least <= value <= self.most]


def draw_panel(result: Result, waits: Axis, costs: Axis) -> list[str]:
    parts = [text(PANEL / 2, -8, f"{result.details['start']:g} s start", "middle")]
    for wait in waits.marks([1]):
        x = waits.place(wait)
        parts.append(f'<path d="M{x:.0f} 0V{HEIGHT}" stroke="#eff2f5"/>')
        parts.append(text(x, HEIGHT + 16, f"{wait:g}", "middle"))
    for cost in costs.marks([1, 2, 5]):
        parts.append(f'<path d="M0 {HEIGHT - costs.place(cost):.0f}H{PANEL}" stroke="#eff2f5"/>')
    # A nested picture cuts off what leaves it.
    parts.append(f'<svg width="{PANEL}" height="{HEIGHT}" fill="none">')
    for name, points in reversed(result.details["curves"].items()):
        places = [
            (waits.place(wait_of(point)), HEIGHT - costs.place(max(point["replica_seconds"], 1)))
            for point in points
        ]
        line = " ".join(f"{x:.0f},{y:.0f}" for x, y in places)
        style = f'stroke="{COLOURS[name]}" stroke-width="{3 if name == OURS else 1.5}"'
        parts.append(f'<path d="M{line}H{max(PANEL, places[-1][0]):.0f}" {style}/>')
    return [*parts, f'<rect width="{PANEL}" height="{HEIGHT}" stroke="#d1d9e0"/></svg>']


def draw(results: list[Result]) -> str:
    panels = [result for result in results if "curves" in result.details]
    every = [p for panel in panels for points in panel.details["curves"].values() for p in points]
    spent = [max(point["replica_seconds"], 1) for point in every]
    costs = Axis(min(spent) / 1.2, max(spent) * 1.2, HEIGHT)
    width, bottom = max(LEFT + (PANEL + GAP) * len(panels), 760), TOP + HEIGHT
    title = panels[0].conditions.split(";")[0] if panels else ""
    parts = [f'<rect width="{width}" height="{bottom + 42}" fill="white"/>']
    parts.append(text(12, 20, f"Replica-seconds against mean wait: {title}"))
    for place, (name, colour) in enumerate(COLOURS.items()):
        x = 12 + 107 * place
        parts.append(f'<path d="M{x} 40h18" stroke="{colour}" stroke-width="3"/>')
        parts.append(text(x + 23, 44, name))
    for cost in costs.marks([1, 2, 5]):
        parts.append(text(LEFT - 6, bottom - costs.place(cost) + 4, f"{cost:,.0f}", "end"))
    for number, panel in enumerate(panels):
        compared = panel.details["comparison"]["waits"]
        waits = Axis(compared[0] / 4, compared[-1] * 4, PANEL)
        parts.append(f'<g transform="translate({LEFT + (PANEL + GAP) * number} {TOP})">')
        parts += [*draw_panel(panel, waits, costs), "</g>"]
    parts.append(text(width / 2, bottom + 35, "mean wait in seconds", "middle"))
    size = f'viewBox="0 0 {width} {bottom + 42}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])
