"""Load generators. Each returns a Load, or raises if any request failed."""

import contextlib
import json
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from subprocess import PIPE
from typing import Any
from urllib.parse import urlsplit

from benchmarks import files, processes
from benchmarks.report import BenchError
from localcluster import layout

STREAMS = 8
# Requests for each second of a round.
H2LOAD_RATE = 30_000


@dataclass(frozen=True)
class Order:
    url: str
    host: str
    connections: int
    seconds: float
    # Of each response.
    body_bytes: int
    # Those whose CPU time is measured.
    pids: Sequence[int] = ()
    # For bench-traffic: `fields`, `reconnects`, `websocket`, `upload`, `rate`, `hosts`, `seed`,
    # `in_turn`.
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Load:
    requests: int
    seconds: float
    p50_ms: float
    p99_ms: float
    cpu_seconds: float = 0
    # Those before the measured ones.
    warm_up_requests: int = 0


@contextlib.contextmanager
def connected(order: Order) -> Iterator[Load]:
    """Our own generator, which checks every byte. Its connections stay open within the block."""
    url = urlsplit(order.url)
    given = {
        "address": url.hostname,
        "port": url.port,
        "path": url.path,
        "tls": url.scheme == "https",
        "host": order.host,
        "connections": order.connections,
        "seconds": order.seconds,
        "expected": str(files.FOLDER / url.path.lstrip("/")),
        "pids": list(order.pids),
        **order.options,
    }
    command = [str(layout.binaries_folder() / "bench-traffic"), "load", json.dumps(given)]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True) as generator:
        assert generator.stdout and generator.stderr
        if not (line := generator.stdout.readline()):
            raise BenchError(f"{order.url}: {generator.stderr.read().strip()}")
        yield Load(**json.loads(line))


def generate(order: Order) -> Load:
    with connected(order) as done:
        return done


def read_wrk(output: str) -> Load:
    """From the last line, which wrk.lua writes."""
    summary = json.loads(output.splitlines()[-1])
    errors = {kind: count for kind, count in summary["errors"].items() if count}
    if errors or summary["requests"] == 0:
        raise BenchError(f"wrk finished {summary['requests']} requests, with errors: {errors}")
    seconds = summary["duration_us"] / 1e6
    return Load(summary["requests"], seconds, summary["p50_us"] / 1e3, summary["p99_us"] / 1e3)


def wrk(order: Order, fields: Sequence[str] = ()) -> Load:
    command = ["wrk", "--threads=1", f"--connections={order.connections}"]
    command += [f"--duration={order.seconds:.0f}s", f"--header=Host: {order.host}"]
    command += [f"--header={line}" for line in fields]
    command += [f"--script={Path(__file__).with_name('wrk.lua')}", order.url]
    return read_wrk(output_of(command))


def output_of(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise BenchError(f"{command[0]} failed: {done.stdout}{done.stderr}")
    return done.stdout


def read_h2load(output: str, log: str, order: Order) -> Load:
    """A line of the log has a request's start, status and microseconds."""
    counts = re.search(r"(\d+) succeeded, 0 failed, 0 errored, 0 timeout", output)
    data = re.search(r"\((\d+)\) data", output)
    requests = int(counts[1]) if counts else 0
    # A gRPC error has status 200 too, but no message.
    if not requests or not data or int(data[1]) != requests * order.body_bytes:
        raise BenchError(f"h2load met errors or bodies of the wrong length: {output}")
    rows = [line.split() for line in log.splitlines()]
    spans = [(int(start), int(took)) for start, _, took in rows]
    seconds = (max(start + took for start, took in spans) - min(spans)[0]) / 1e6
    times = sorted(took / 1e3 for _, took in spans)
    return Load(requests, seconds, times[len(times) // 2], times[len(times) * 99 // 100])


def h2load_requests(seconds: float) -> int:
    """A number and not a time, at whose end h2load would cut the streams that are running."""
    return round(seconds * H2LOAD_RATE)


def h2load(order: Order, *options: str) -> Load:
    requests = h2load_requests(order.seconds)
    with tempfile.NamedTemporaryFile("r") as log:
        command = ["h2load", f"--clients={order.connections}", f"--requests={requests}"]
        command += ["--connection-inactivity-timeout=60"]
        command += [f"--max-concurrent-streams={STREAMS}", f"--header=:authority: {order.host}"]
        before = sum(map(processes.exact_cpu_seconds, order.pids))
        output = output_of([*command, f"--log-file={log.name}", *options, order.url])
        used = sum(map(processes.exact_cpu_seconds, order.pids)) - before
        return replace(read_h2load(output, log.read(), order), cpu_seconds=used)


def grpc_calls(order: Order) -> Load:
    headers = ["--header=content-type: application/grpc", "--header=te: trailers"]
    return h2load(order, *headers, f"--data={files.FOLDER / 'call'}")
