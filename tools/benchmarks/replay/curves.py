"""Cost against waiting, and two such curves at equal waiting."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from benchmarks.replay.simulator import Figures

# Shorter mean waits count as this, which a logarithmic axis needs.
LEAST_WAIT = 0.001
STEPS = 21


def wait_of(figures: Figures) -> float:
    return max(figures["mean_wait"], LEAST_WAIT)


class Curve:
    def __init__(self, runs: Iterable[Figures]) -> None:
        # By rising wait and falling cost.
        self.points: list[Figures] = []
        for run in sorted(runs, key=lambda run: (wait_of(run), run["replica_seconds"])):
            if not self.points or run["replica_seconds"] < self.points[-1]["replica_seconds"]:
                self.points.append(run)

    def at(self, wait: float, figure: str = "replica_seconds") -> float:
        """Infinite for a wait that it does not reach. Level after its last point."""
        if wait < wait_of(self.points[0]):
            return math.inf
        for left, right in zip(self.points, self.points[1:]):
            if wait < wait_of(right):
                share = math.log(wait / wait_of(left)) / math.log(wait_of(right) / wait_of(left))
                return float(left[figure] ** (1 - share) * right[figure] ** share)
        return self.points[-1][figure]


@dataclass(frozen=True)
class Comparison:
    waits: list[float]
    # Our cost to the cheapest peer's, at each.
    ratios: list[float]

    @staticmethod
    def of(ours: Curve, peers: list[Curve], longest_wait: float) -> "Comparison":
        least = max(wait_of(ours.points[0]), min(wait_of(peer.points[0]) for peer in peers))
        last = max(wait_of(curve.points[-1]) for curve in [ours, *peers])
        most = max(min(longest_wait, last), least)
        waits = [least * (most / least) ** (step / (STEPS - 1)) for step in range(STEPS)]
        return Comparison(waits, [ours.at(w) / min(peer.at(w) for peer in peers) for w in waits])

    @property
    def ratio(self) -> float:
        return statistics.geometric_mean(self.ratios)
