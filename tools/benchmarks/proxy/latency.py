"""The time that each proxy adds, at a fixed rate.

On two cores the load shares one with the control plane, whose bursts would be the p99. So that is
paused during each round, and there are three times as many rounds as usual. The doubt of the result
is itself a target: a run on a busy machine says that it cannot tell, and does not pass.
"""

import math

from benchmarks import load, processes, servers
from benchmarks.proxy import rounds
from benchmarks.proxy.rounds import OURS, Rows
from benchmarks.proxy.stage import Stage
from benchmarks.report import Result, Spread, Target

DIRECT = "no proxy"
CONNECTIONS = 64
MOST_DOUBT_MS = 0.1
# As the kernel names them, in 15 letters.
BYSTANDERS = "etcd kube-apiserver kube-controller kube-proxy coredns localnode traefik".split()


def doubt_of(spread: Spread) -> float:
    """Half the median's 95% confidence interval. By ranks, which holds for any distribution."""
    ranked = sorted(spread.samples)
    outside = max(0, math.floor(len(ranked) / 2 - 0.98 * math.sqrt(len(ranked))))
    return (ranked[-1 - outside] - ranked[outside]) / 2


def judge(rows: Rows) -> list[Target]:
    """The backend's own time is in both, so it drops out of the difference."""
    ours = rows[OURS]["p99_ms"].samples
    gaps = {
        name: Spread.of([own - theirs for own, theirs in zip(ours, rows[name]["p99_ms"].samples)])
        for name in rounds.rivals(rows)
    }
    best = max(gaps, key=lambda name: gaps[name].median)
    gap, doubt = gaps[best].median, doubt_of(gaps[best])
    slack = min(doubt, MOST_DOUBT_MS)
    return [
        Target(f"p99, less that of {best}", gap, "at most", 0, " ms", slack=slack),
        Target("the doubt of that", doubt, "at most", MOST_DOUBT_MS, " ms"),
    ]


def measure(stage: Stage, count: int, seconds: float) -> Result:
    def capacity(name: str) -> float:
        done = load.generate(stage.order(name, "plain", "/small", CONNECTIONS, 2))
        return done.requests / done.seconds

    rivals = rounds.rivals(stage.proxies)
    rate = int(min(map(capacity, rivals)) / 2)
    bystanders = processes.named(*BYSTANDERS)

    def take(name: str) -> rounds.Sample:
        if name == DIRECT:
            url = f"http://{stage.backend.address}:{servers.PORT}/small"
            order = load.Order(url, "direct", CONNECTIONS, seconds, 0, options={"rate": rate})
        else:
            order = stage.order(name, "plain", "/small", CONNECTIONS, seconds, rate=rate)
        with processes.paused(bystanders):
            done = load.generate(order)
        return {"p50_ms": done.p50_ms, "p99_ms": done.p99_ms}

    rows = rounds.interleave("latency", [OURS, *rivals, DIRECT], 3 * count, take)
    conditions = f"latency at {rate:,} requests a second; {3 * count} rounds of {seconds:g} s"
    return Result("proxy", conditions, rows, judge(rows))
