"""The wakes of wake.py, beside thousands of routes whose metrics, status and lists are in use.

Each of those routes has a status, and has had a request, so it has all its metrics. While the wakes
and the bare patches are timed, another process reads the interceptor's /metrics and /status in turn
with no pause. Every 10 s it edits the routes' CRD, which ends their watches, and has all three
services list them again. The audit log must show that the interceptor did.
"""

import contextlib
import itertools
import multiprocessing
import time
from collections.abc import Iterator
from multiprocessing.synchronize import Event

from benchmarks import cluster, edits, load, population, servers, wake
from benchmarks.audit import OUR_ACCOUNTS, AuditLog
from benchmarks.cluster import Api, Pod
from benchmarks.report import BenchError, Result, Spread

ADMIN_PORT = 9090
RELIST_PERIOD = 10
CRD = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/interceptorroutes.http.keda.sh"


def create_other_routes(api: Api, size: int, backend: Pod) -> None:
    cluster.progress(f"Creating {size:,} routes, and waiting for their status")
    log = AuditLog()
    api.create_service("shared", None, servers.PORT)
    api.create_endpoints("shared", servers.PORT, [backend.address])
    population.in_parallel(
        lambda bulk, number: bulk.create_route_alone(f"other-{number}", "shared"), range(size)
    )

    def reconciled() -> int:
        return len({call.name for call in log.ours() if call.resource.endswith("routes/status")})

    while (done := reconciled()) < size:
        cluster.wait_for("the next status", lambda: reconciled() > done)
        time.sleep(1)
    log.wait_for_silence()


def call_each(interceptor: Pod, size: int) -> None:
    url, host = f"http://{interceptor.address}:{servers.PORT}/small", cluster.host_of("other-{}")
    done = load.generate(load.Order(url, host, 8, 2, 0, options={"hosts": size, "in_turn": True}))
    if done.requests < size:
        raise BenchError(f"only {done.requests} of {size} routes have had a request")


def keep_busy(interceptor: Pod, stopped: Event) -> None:
    api, relists, due = Api(), itertools.count(), time.monotonic()
    while not stopped.is_set():
        for port, path in ((edits.METRICS_PORT, "/metrics"), (ADMIN_PORT, "/status")):
            if (status := cluster.fetch(interceptor.address, port, path)[0]) != 200:
                raise BenchError(f"{path} answered {status}")
        if time.monotonic() >= due:
            due += RELIST_PERIOD
            api.call("PATCH", CRD, {"spec": {"names": {"categories": [f"edit{next(relists)}"]}}})


@contextlib.contextmanager
def busy(interceptor: Pod) -> Iterator[None]:
    """In a process of its own, which holds no lock that the timing needs."""
    stopped = multiprocessing.Event()
    reader = multiprocessing.Process(target=keep_busy, args=[interceptor, stopped])
    reader.start()
    try:
        yield
    finally:
        stopped.set()
        reader.join()
    if reader.exitcode != 0:
        raise BenchError("the reader of /metrics and /status failed")


def measure(api: Api, size: int, names: list[str], backend: Pod) -> Result:
    interceptor = api.interceptor()
    call_each(interceptor, size)
    log = AuditLog()
    with busy(interceptor):
        times = wake.time_wakes(api, names, backend)
    listing = ("list", "interceptorroutes", OUR_ACCOUNTS + cluster.INTERCEPTOR)
    pages = sum((call.verb, call.resource, call.user) == listing for call in log.ours())
    if pages == 0:
        raise BenchError("the interceptor did not list the routes again")

    rows = {
        step: {
            "milliseconds": spread,
            "p90 ms": Spread.of([sorted(spread.samples)[len(spread.samples) * 9 // 10]]),
        }
        for step, spread in times.items()
    }
    conditions = f"{len(names) - wake.WARM_UPS} wakes, {size:,} routes, {pages} pages listed again"
    targets = wake.judge(times, {wake.SCALED: 3, wake.ANSWERED: 3})
    return Result("busy-wake", conditions, rows, targets)


def run(api: Api, size: int, wakes: int) -> list[Result]:
    names, backend = wake.create_sleeping_apps(api, wakes)
    create_other_routes(api, size, backend)
    return [measure(api, size, names, backend)]
