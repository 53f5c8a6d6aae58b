"""What a request costs each proxy, workload by workload."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from benchmarks import files, load
from benchmarks.proxy import rounds
from benchmarks.proxy.rounds import FLOOR, OURS, RATE, Rows
from benchmarks.proxy.stage import Stage
from benchmarks.report import Result, Target


@dataclass(frozen=True)
class Workload:
    title: str
    lane: str = "plain"
    connections: int = 64
    path: str = "/small"
    options: Mapping[str, Any] = field(default_factory=dict)
    generator: Callable[[load.Order], load.Load] = load.generate
    # Whether a relay that knows no protocol can do the same work.
    has_floor: bool = False
    # Of requests per CPU-second: to the better of nginx and HAProxy, and to the floor.
    least_ratio: float = 1.0
    least_of_floor: float | None = None


WORKLOADS = {
    "small": Workload("small responses", has_floor=True, least_ratio=1.25, least_of_floor=0.95),
    "browser": Workload(
        "browser headers", options={"fields": files.BROWSER_FIELDS}, has_floor=True
    ),
    "connect": Workload("a connection a request", options={"reconnects": True}),
    "download": Workload("1 MiB downloads", "download", 16, "/large"),
    "upload": Workload(
        "1 MiB uploads", "upload", 16, options={"upload": str(files.FOLDER / "large")}
    ),
    "tls": Workload("TLS, kept alive", "tls"),
    "handshake": Workload("TLS handshakes", "tls", 16, options={"reconnects": True}),
    "http2": Workload("HTTP/2", "http2", 8, generator=load.h2load, least_ratio=1.25),
    "grpc": Workload(
        "gRPC unary",
        "grpc",
        8,
        "/grpc.health.v1.Health/Check",
        generator=load.grpc_calls,
        least_ratio=1.25,
    ),
    "websocket": Workload(
        "WebSocket echo", "websocket", options={"websocket": True}, has_floor=True
    ),
    # Last, since the proxies keep its connections to the backend.
    "crowd": Workload("5,000 connections", "crowd", 5000, has_floor=True),
}


def judge(workload: Workload, rows: Rows) -> list[Target]:
    ours = rows[OURS][RATE]
    ratios = {name: ours.to(rows[name][RATE]) for name in rounds.rivals(rows)}
    best = min(ratios, key=lambda name: ratios[name].median)
    slack = ratios[best].half_width if workload.least_ratio == 1 else 0
    least = workload.least_ratio
    what = f"requests a CPU-second to the better peer, {best}, round by round"
    targets = [Target(what, ratios[best].median, "at least", least, "x", slack=slack)]
    if workload.least_of_floor is not None:
        share = ours.to(rows[FLOOR][RATE]).median
        targets.append(
            Target("to the floor, round by round", share, "at least", workload.least_of_floor, "x")
        )
    return targets


def measure(stage: Stage, workload: Workload, count: int, seconds: float) -> Result:
    def take(name: str) -> rounds.Sample:
        order = stage.order(
            name, workload.lane, workload.path, workload.connections, seconds, **workload.options
        )
        generate = functools.partial(workload.generator, order)
        # A message is no request, so the metrics would not show it.
        if name != OURS or workload.lane == "websocket":
            return rounds.sample_of(generate())
        return rounds.sample_of(rounds.load_counted(generate, stage.proxies[name]))

    names = [name for name in stage.proxies if workload.has_floor or name != FLOOR]
    rows = rounds.interleave(workload.title, names, count, take)
    timed = workload.generator is load.generate
    length = f"{seconds:g} s" if timed else f"{load.h2load_requests(seconds):,} requests"
    conditions = f"{workload.title}; {workload.connections} connections, {count} rounds of {length}"
    return Result("proxy", conditions, rows, judge(workload, rows))
