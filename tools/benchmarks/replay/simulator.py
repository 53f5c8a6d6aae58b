"""Runs bench-replay."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from typing import Any

from benchmarks.report import BenchError
from localcluster import layout

OURS, KPA, HPA, FIXED, FORESIGHT = "kedahttp", "KPA model", "HPA model", "fixed size", "foresight"
# Ours with `idleAfter: auto`.
LEARNED = "idleAfter: auto"
# Our rule as it was released, and the HPA model on the signal that mode keda gives it.
RELEASED, KEDA = "0.1.0", "mode keda"

# replica_seconds, mean_wait, p99_wait, cold_starts and most_replicas.
Figures = dict[str, float]


@dataclass(frozen=True)
class Setup:
    """What all runs share. Times are in seconds."""

    trace: str
    seed: int
    begin: float
    end: float | None
    # Of the part from `begin`: it is replayed, but not counted.
    warm_up: float
    # Of a request whose log does not say.
    service: float
    slots: int
    # Requests above `slots` wait in the interceptor, not in a pod.
    limited: bool
    max: int
    tick: float


@dataclass(frozen=True)
class Run:
    autoscaler: str
    start: float
    # The concurrency for one replica. For a fixed size, its replicas.
    target: float
    idle: float
    # When the HPA looks, and every 15 s from then.
    phase: float = 0


@dataclass(frozen=True)
class Outcome:
    run: Run
    all: Figures
    median_app: Figures


def ask(setup: Setup, **more: Any) -> dict[str, Any]:
    """Gives `apps`, `requests`, `untimed` and `seconds`; `list_requests` adds `first_app`."""
    command = [str(layout.binaries_folder() / "bench-replay"), json.dumps(asdict(setup) | more)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise BenchError(done.stderr.strip() or f"bench-replay ended with {done.returncode}")
    return dict(json.loads(done.stdout))


def simulate(setup: Setup, runs: list[Run]) -> list[Outcome]:
    """In the order of `runs`."""

    def simulate_batch(batch: list[Run]) -> list[Outcome]:
        answers = ask(setup, runs=list(map(asdict, batch)))["runs"]
        return [Outcome(run, **answer) for run, answer in zip(batch, answers)]

    batches = [runs[first:][:50] for first in range(0, len(runs), 50)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return [outcome for batch in pool.map(simulate_batch, batches) for outcome in batch]
