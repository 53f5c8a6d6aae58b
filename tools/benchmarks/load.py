"""Load generators. Each returns a Load, or raises if any request failed."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from benchmarks.report import BenchError


@dataclass(frozen=True)
class Order:
    url: str
    host: str
    connections: int
    seconds: int


@dataclass(frozen=True)
class Load:
    requests: int
    seconds: float
    p50_ms: float
    p99_ms: float


def read_wrk(output: str) -> Load:
    """From the last line, which wrk.lua writes."""
    summary = json.loads(output.splitlines()[-1])
    errors = {kind: count for kind, count in summary["errors"].items() if count}
    if errors or summary["requests"] == 0:
        raise BenchError(f"wrk finished {summary['requests']} requests, with errors: {errors}")
    seconds = summary["duration_us"] / 1e6
    return Load(summary["requests"], seconds, summary["p50_us"] / 1e3, summary["p99_us"] / 1e3)


def wrk(order: Order) -> Load:
    command = ["wrk", "--threads=1", f"--connections={order.connections}"]
    command += [f"--duration={order.seconds}s", f"--header=Host: {order.host}"]
    command += [f"--script={Path(__file__).with_name('wrk.lua')}", order.url]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise BenchError(f"wrk failed: {done.stdout}{done.stderr}")
    return read_wrk(done.stdout)
