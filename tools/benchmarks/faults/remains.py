"""What the services hold while no request runs."""

import json
import os
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks import cluster
from benchmarks.cluster import Api
from benchmarks.faults import stage

# What the allocator may keep of a peak that the warm-up did not reach.
MEMORY_SLACK_MIB = 2
# The apps close idle connections within 4 s, and workers empty unused caches within 10 s more.
SETTLING_SECONDS = 14
# Free pages go back to the system every 10 s. Until then a peak shows as if it were kept.
TRIM_SECONDS = 11
MOST_TRIMS = 5
# A smaller fall is noise.
STILL_MIB = 0.1


@dataclass(frozen=True)
class Remains:
    counted: int
    # By service: the sum over its pods, and its largest pod.
    descriptors: dict[str, int]
    anonymous_mib: dict[str, float]

    def is_back_at(self, start: "Remains") -> bool:
        return all(
            self.descriptors[service] <= start.descriptors[service]
            and self.anonymous_mib[service] <= start.anonymous_mib[service] + MEMORY_SLACK_MIB
            for service in start.descriptors
        )

    def has_shrunk_since(self, earlier: "Remains") -> bool:
        before = earlier.anonymous_mib
        return any(mib < before[service] - STILL_MIB for service, mib in self.anonymous_mib.items())


def anonymous_mib(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("RssAnon:")[2].split()[0]) / 1024


def descriptors(pid: int) -> int:
    """The least of a few looks, since probes come and go."""
    counts = []
    for _ in range(3):
        counts.append(len(os.listdir(f"/proc/{pid}/fd")))
        time.sleep(0.02)
    return min(counts)


def measure(api: Api) -> Remains:
    counted = 0
    for pod in stage.pods(api, "interceptor"):
        queue = json.loads(cluster.fetch(pod["status"]["podIP"], 9090, "/queue")[1])
        counted += sum(abs(c["Concurrency"]) + abs(c["Waiting"]) for c in queue.values())
    pids = {s: [stage.pid_of(pod) for pod in stage.pods(api, s)] for s in stage.REPLICAS}
    return Remains(
        counted,
        {service: sum(map(descriptors, own)) for service, own in pids.items()},
        {service: max(map(anonymous_mib, own)) for service, own in pids.items()},
    )


def at_rest(api: Api, sleepers: list[str]) -> Remains:
    """Once a whole trim has given nothing more back."""
    cluster.wait_for("the apps to sleep", lambda: not any(map(stage.awake, sleepers)))
    time.sleep(SETTLING_SECONDS)
    now = measure(api)
    for _ in range(MOST_TRIMS):
        time.sleep(TRIM_SECONDS)
        earlier, now = now, measure(api)
        if not now.has_shrunk_since(earlier):
            break
    return now


def at_end(api: Api, sleepers: list[str], start: Remains) -> Remains:
    """A service keeps a connection to the API server for a while, so that is waited for."""
    deadline = time.monotonic() + 100
    now = at_rest(api, sleepers)
    while not now.is_back_at(start) and time.monotonic() < deadline:
        time.sleep(1)
        now = measure(api)
    return now
