"""Results, and how they are printed."""

import operator
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal


class BenchError(Exception):
    """A run whose figures cannot be trusted."""


@dataclass(frozen=True)
class Spread:
    median: float
    lowest: float
    highest: float
    samples: list[float]

    @staticmethod
    def of(samples: Sequence[float]) -> "Spread":
        return Spread(statistics.median(samples), min(samples), max(samples), list(samples))

    @property
    def half_width(self) -> float:
        """Half the distance between the quartiles."""
        if len(self.samples) < 2:
            return 0
        low, _, high = statistics.quantiles(self.samples, n=4, method="inclusive")
        return (high - low) / 2

    def to(self, other: "Spread") -> "Spread":
        """Round by round, so that the machine's drift between rounds cancels out."""
        return Spread.of([own / theirs for own, theirs in zip(self.samples, other.samples)])

    def show(self, decimals: int) -> str:
        median, low, high = (f"{x:,.{decimals}f}" for x in (self.median, self.lowest, self.highest))
        return f"{median} ({low} to {high})" if len(self.samples) > 1 else median


@dataclass
class Target:
    what: str
    value: float
    relation: Literal["at least", "at most", "under"]
    limit: float
    unit: str
    met: bool = False
    # How far `value` may be on the wrong side, for a target that is met within the run's spread.
    slack: float = 0

    def __post_init__(self) -> None:
        holds = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}
        leeway = self.slack if self.relation == "at least" else -self.slack
        self.met = holds[self.relation](self.value + leeway, self.limit)

    def show(self) -> str:
        goal = f"target: {self.relation} {self.limit:.10g}{self.unit}"
        value = self.value if isinstance(self.value, int) else f"{self.value:.2f}"
        spread = f" ± {self.slack:.2f}" if self.slack else ""
        return (
            f"{self.what}: {value}{self.unit}{spread} ({goal}, {'met' if self.met else 'MISSED'})"
        )


@dataclass(frozen=True)
class Result:
    name: str
    conditions: str
    # By the name of the row, then of the column.
    rows: dict[str, dict[str, Spread]]
    targets: list[Target]
    # What only JSON and charts show.
    details: dict[str, Any] = field(default_factory=dict)


# A column's heading and decimals. Any other is headed by its name.
COLUMNS = {
    "requests_per_cpu_second": ("requests/CPU-second", 0),
    "requests_per_second": ("requests/s", 0),
    "requests": ("requests", 0),
    "p50_ms": ("p50 ms", 2),
    "p99_ms": ("p99 ms", 2),
    "resident_mib": ("resident MiB", 1),
    "bytes": ("bytes each", 0),
    "milliseconds": ("ms", 2),
    "replica_seconds": ("replica-seconds", 0),
    "mean_wait": ("mean wait s", 3),
    "p99_wait": ("p99 wait s", 2),
    "cold_starts": ("cold starts", 0),
    "most_replicas": ("most replicas", 0),
}


def show_result(result: Result) -> str:
    columns = {name: COLUMNS.get(name, (name, 2)) for name in next(iter(result.rows.values()))}
    table = [["", *(heading for heading, _ in columns.values())]]
    for name, row in result.rows.items():
        table.append([name, *(row[c].show(columns[c][1]) if c in row else "" for c in columns)])
    widths = [max(map(len, cells)) for cells in zip(*table)]
    has_spread = any(len(cell.samples) > 1 for row in result.rows.values() for cell in row.values())
    key = ["Each cell: median (lowest to highest)"] if has_spread else []
    lines = [f"{result.name}: {result.conditions}", *key, ""]
    lines += ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]
    return "\n".join([*lines, "", *(target.show() for target in result.targets)])


def show(machine: dict[str, Any], results: list[Result]) -> str:
    facts = "\n".join(f"{name}: {value}" for name, value in machine.items())
    return "\n\n".join([facts, *map(show_result, results)])
