"""What the three services cost as routes grow in number. routes_verdict.py has the targets.

Each route has a paused Deployment, a headless Service, an EndpointSlice and no trigger. Those with
traffic have one replica, and point at one shared backend. There is one replica of each service, in
mode builtin, and one worker. For each size the routes are made anew and the services started anew,
the operator last. The largest size is judged; the others are watched for 15 s instead of a minute,
and get no wakes. etcd is in memory, and the API server shares the machine.

- The first reconcile: from the start of the operator's process to its last status write. Writes
  are counted in the audit log, refused ones too. A wake is a change of state, which is a write of
  its own, so the woken routes are counted apart.
- A wake during it: 15 wakes as in wake.py, against 15 afterwards.
- An edit: 50 patches of a host, until /routing_table has it; that is asked once a bare watch has
  seen the edit. The table's update is the interceptor's own histogram, as means of ten edits.
- Idle CPU: all three for a minute, with the interceptor and the scaler scraped every 30 s.
- Steady writes and messages: a minute in which every tenth route gets a request a second, with a
  StreamIsActive for each of those, and a twin of the operator's stream.
- GetMetrics: five rounds of 1,000 calls under that traffic, at 333 a second. The Python client's
  own time is part of the figure. It and the scaler have a core to themselves, or the p99 would be
  their wait for the CPU behind the traffic, which grows with the size. A health check between each
  two calls does not pass through the scaler's loop, and so shows the noise that is left.
- Memory: each process's highest resident set, shared libraries included.
"""

import functools
import os
import time
from collections.abc import Callable

from benchmarks import cluster, edits, population, processes, scaler_calls, servers, traffic, wake
from benchmarks import routes_verdict as verdict
from benchmarks.audit import AuditLog, Call
from benchmarks.cluster import Api, Pod
from benchmarks.population import SERVICES, name_of
from benchmarks.report import BenchError, Result
from benchmarks.routes_verdict import Figures

STATUS = "interceptorroutes/status"
WAKES = 15
FEWEST_WAKES = 5
SCRAPE_PERIOD = 30
# The smaller sizes are watched for one period of a StreamIsActive's repeats.
LONG_WINDOW, SHORT_WINDOW = 60, 15


class Trial:
    """One size: new routes, and new processes."""

    def __init__(self, api: Api, backend: Pod, size: int, is_largest: bool) -> None:
        self.api, self.backend, self.size, self.is_largest = api, backend, size, is_largest
        self.window = LONG_WINDOW if is_largest else SHORT_WINDOW
        self.busy = [name_of(n) for n in range(size) if population.is_busy(n)]
        # Without the first, which is edited.
        self.sleepers = [name_of(n) for n in range(2, size) if not population.is_busy(n)]
        self.woken: set[str] = set()
        self.pods: dict[str, Pod] = {}
        self.figures: Figures = {}

    def run(self) -> Figures:
        steps = {
            "the first reconcile": self.reconcile,
            "edits": self.edit,
            "no traffic": self.idle,
            "steady traffic": self.serve,
        }
        for what, step in steps.items():
            cluster.progress(f"{self.size:,} routes: {what}")
            step()
        for service, pod in self.pods.items():
            self.figures[verdict.memory(service)] = [processes.peak_resident_mib(pod.pid)]
        return self.figures

    def cpu_seconds(self) -> dict[str, float]:
        return {name: processes.exact_cpu_seconds(pod.pid) for name, pod in self.pods.items()}

    def reconcile(self) -> None:
        for service in ("interceptor", "scaler"):
            population.scale(self.api, service, 1)
            self.pods[service] = population.pod_of(self.api, service)
        wakeable = self.sleepers[-2 * WAKES :] if self.is_largest else []
        for name in wakeable:
            wake.create_deployment(self.api, f"{name}-bare")
        AuditLog().wait_for_silence()

        log = AuditLog()

        def reconciled() -> int:
            return len({c.name for c in log.ours() if c.resource == STATUS and c.code == 200})

        population.scale(self.api, "operator", 1)
        cluster.wait_for("the first status", reconciled)
        during = self.time_wakes(wakeable[:WAKES], lambda: reconciled() < self.size)
        while (done := reconciled()) < self.size:
            cluster.wait_for("the next status", lambda: reconciled() > done)
            time.sleep(1)
        log.wait_for_silence()
        self.pods["operator"] = population.pod_of(self.api, "operator")
        self.note_reconcile([c for c in log.ours() if c.is_write and c.resource != "leases"])
        population.check_all_ready(self.api, self.size)

        if len(during) >= FEWEST_WAKES:
            self.note_wakes(during, reconciling=True)
            self.note_wakes(self.time_wakes(wakeable[WAKES:], lambda: True), reconciling=False)

    @functools.cached_property
    def watch(self) -> wake.DeploymentWatch:
        return wake.DeploymentWatch(self.api)

    def time_wakes(self, names: list[str], counts: Callable[[], bool]) -> list[dict[str, float]]:
        """Wakes them in turn, for as long as `counts` holds after each."""
        samples, patcher = [], wake.Patcher(self.api)
        for name in names:
            self.woken.add(name)
            sample = wake.sample(name, self.pods["interceptor"], self.backend, self.watch, patcher)
            if not counts():
                break
            samples.append(sample)
        return samples

    def note_reconcile(self, writes: list[Call]) -> None:
        status = [call for call in writes if call.resource == STATUS]
        seconds = max(c.ended for c in status) - processes.start_time(self.pods["operator"].pid)
        others = [c for c in writes if c.resource != STATUS]
        of_woken = sum(call.name in self.woken for call in status)
        self.figures |= {
            verdict.RECONCILE_SECONDS: [seconds],
            verdict.RECONCILE_RATE: [self.size / seconds],
            verdict.STATUS_WRITES: [(len(status) - of_woken) / (self.size - len(self.woken))],
            # An Event's name starts with its object's.
            verdict.OTHER_WRITES: [sum(c.name.split(".")[0] not in self.woken for c in others)],
            verdict.START_CPU: [sum(self.cpu_seconds().values())],
        }
        if self.woken:
            self.figures[verdict.WOKEN_STATUS_WRITES] = [of_woken / len(self.woken)]

    def note_wakes(self, samples: list[dict[str, float]], reconciling: bool) -> None:
        parts = ([wake.SCALED], [wake.SCALED, wake.ANSWERED], [wake.BARE])
        for step, summed in zip([*verdict.WAKE_STEPS, "a bare patch instead"], parts):
            times = [1000 * sum(sample[part] for part in summed) for sample in samples]
            self.figures[verdict.wake_time(step, reconciling)] = times

    def edit(self) -> None:
        times = edits.measure(self.api, self.pods["interceptor"], name_of(1))
        self.figures |= {
            verdict.EDIT_WATCH: times.watch_ms,
            verdict.EDIT_TABLE: times.table_ms,
            verdict.TABLE_UPDATE: times.update_us,
        }
        AuditLog().wait_for_silence()

    def watch_cpu(self, figure: str) -> None:
        """For a window, with scrapes as a Prometheus makes them."""
        before, began = self.cpu_seconds(), time.monotonic()
        for start in range(0, self.window, SCRAPE_PERIOD):
            for service in ("interceptor", "scaler"):
                status, _ = cluster.fetch(
                    self.pods[service].address, edits.METRICS_PORT, "/metrics"
                )
                if status != 200:
                    raise BenchError(f"the {service}'s /metrics answered {status}")
            end = began + min(start + SCRAPE_PERIOD, self.window)
            time.sleep(max(0, end - time.monotonic()))
        after, seconds = self.cpu_seconds(), time.monotonic() - began
        shares = {
            service: 100 * (after[service] - before[service]) / seconds for service in SERVICES
        }
        self.figures[figure] = [sum(shares.values())]
        self.figures |= {f"{figure}, {service}": [share] for service, share in shares.items()}

    def idle(self) -> None:
        self.watch_cpu(verdict.IDLE_CPU)

    def serve(self) -> None:
        scaler, streamed = self.pods["scaler"], self.busy[: verdict.MOST_STREAMS]
        with traffic.steady(
            self.pods["interceptor"].address, list(map(cluster.host_of, self.busy))
        ):
            with scaler_calls.streams(scaler, streamed) as streams:
                # The window's edges then lie between two waves of repeats.
                time.sleep(3)
                log, began = AuditLog(), time.monotonic()
                before = sum(len(stream.messages) for stream in streams)
                self.watch_cpu(verdict.STEADY_CPU)
                messages = sum(len(stream.messages) for stream in streams) - before
                seconds = time.monotonic() - began
                writes = [call.resource for call in log.ours() if call.is_write]
            if "leases" not in writes:
                raise BenchError("the audit log does not even show the operator's Lease")
            # A stride, so that busy and sleeping routes from the whole range are asked for.
            asked = [name_of(number * 7919 % self.size) for number in range(self.size)]
            with processes.on_own_core([scaler.pid, os.getpid()]):
                p99, noise = scaler_calls.p99s(scaler, asked, rounds=5)
        self.figures |= {
            verdict.STEADY_WRITES: [len(writes) - writes.count("leases")],
            verdict.STREAMS: [len(streamed)],
            verdict.MESSAGES: [messages / seconds],
            verdict.GET_METRICS: p99,
            verdict.HEALTH_CHECK: noise,
        }


def run(api: Api, sizes: list[int]) -> list[Result]:
    """`sizes` ascend."""
    backend = servers.start_backend(api)
    by_size: dict[int, Figures] = {}
    for before, size in zip([0, *sizes], sizes):
        cluster.progress(f"{size:,} routes: creating them")
        population.stop_services(api)
        population.add_apps(range(before, size), backend)
        population.renew_routes(api, size)
        AuditLog().wait_for_silence()
        by_size[size] = Trial(api, backend, size, size == sizes[-1]).run()
    return [verdict.result(by_size)]
