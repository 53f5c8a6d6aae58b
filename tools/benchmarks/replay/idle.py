"""`idleAfter: auto` against a fixed period."""

from benchmarks.replay import simulator
from benchmarks.replay.simulator import LEARNED, OURS, Run, Setup
from benchmarks.report import Result, Spread, Target

FIXED_MINUTES = [2, 10, 30, 60]
COMPARED_WITH = "10 minutes"


def compare_idle_periods(setup: Setup, start: float, target: float, what: str, apps: int) -> Result:
    runs = {
        f"{minutes} minutes": Run(OURS, start, target, minutes * 60) for minutes in FIXED_MINUTES
    }
    runs["auto"] = Run(LEARNED, start, target, 0)
    outcomes = dict(zip(runs, simulator.simulate(setup, list(runs.values()))))
    rows = {
        name + suffix: {figure: Spread.of([value]) for figure, value in figures.items()}
        for name, outcome in outcomes.items()
        for suffix, figures in [("", outcome.all), (", median app", outcome.median_app)]
        if apps > 1 or not suffix
    }
    learned, fixed = outcomes["auto"].all, outcomes[COMPARED_WITH].all
    targets = [
        Target(
            f"{words} of auto to those of {COMPARED_WITH}",
            learned[figure] / max(fixed[figure], 1),
            "at most",
            limit,
            "×",
        )
        for words, figure, limit in [
            ("cold starts", "cold_starts", 0.5),
            ("replica-seconds", "replica_seconds", 1),
        ]
    ]
    return Result("replay", f"{what}; by idle period", rows, targets)
