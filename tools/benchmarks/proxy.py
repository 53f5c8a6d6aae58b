"""The interceptor beside its peers: what a request costs each of them."""

import os
import re
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

from benchmarks import cluster, files, load, processes, servers
from benchmarks.cluster import Api, Pod
from benchmarks.report import BenchError, Result, Spread, Target

ROUTES = 100
METRICS_PORT = 2223
OURS = "interceptor"
TLS_ROUTE = "app-0"
GRPC_ROUTE = "calls"
SCALER_PORT = 9090


@dataclass(frozen=True)
class Workload:
    title: str
    generator: Callable[[load.Order], load.Load]
    connections: int
    peers_port: int
    # Of requests per CPU-second, to the better peer's.
    least_ratio: float = 0.9
    most_mib: float | None = None
    path: str = "/small"
    body_bytes: int = len(servers.SMALL)
    route: str = "app-1"
    scheme: str = "http"


WORKLOADS = {
    "small": Workload(
        "HTTP/1.1, small responses", load.wrk, 64, servers.PORT, least_ratio=1.0, most_mib=20
    ),
    "http2": Workload(f"HTTP/2, {load.STREAMS} streams each", load.h2load, 8, servers.HTTP2_PORT),
    "grpc": Workload(
        f"gRPC, {load.STREAMS} unary calls each",
        load.grpc_calls,
        8,
        servers.GRPC_PORT,
        path="/grpc.health.v1.Health/Check",
        body_bytes=len(files.GRPC_RESPONSE),
        route=GRPC_ROUTE,
    ),
    "tls": Workload(
        "TLS on both sides", load.wrk, 64, servers.TLS_PORT, route=TLS_ROUTE, scheme="https"
    ),
    "large": Workload(
        "1 MiB responses",
        load.wrk,
        16,
        servers.LARGE_PORT,
        path="/large",
        body_bytes=len(files.LARGE),
    ),
}


def version_of(pod: Pod) -> str:
    done = subprocess.run([f"/proc/{pod.pid}/exe", "-v"], capture_output=True, text=True)
    found = re.search(r"\d+\.\d+\.\d+", done.stdout + done.stderr)
    return found[0] if found else "of unknown version"


def start_proxies(api: Api, routes: list[str]) -> dict[str, Pod]:
    cluster.progress(f"Starting the backend, the peers and {ROUTES} routes")
    backend = servers.start_backend(api)
    for route in routes:
        api.create_route(route, {"app": "backend"}, servers.PORT)
    api.create_route(TLS_ROUTE, {"app": "backend"}, servers.TLS_PORT)
    # The scaler is a real gRPC server that is already there.
    scaler = api.scaler().address
    api.create_route(GRPC_ROUTE, None, SCALER_PORT, "kubernetes.io/h2c")
    api.create_endpoints(GRPC_ROUTE, SCALER_PORT, [scaler])
    hosts = [cluster.host_of(route) for route in [*routes, TLS_ROUTE, GRPC_ROUTE]]
    upstreams = servers.Upstreams(hosts, backend.address, f"{scaler}:{SCALER_PORT}")
    proxies = {OURS: api.interceptor()}
    for peer in servers.PEERS:
        pod = api.run_server(peer.name, peer.command, peer.config(upstreams), servers.PORT)
        proxies[f"{peer.name} {version_of(pod)}"] = pod
    for name, pod in proxies.items():
        check_routing(name, pod, hosts[: len(routes)])
    return proxies


def check_routing(name: str, pod: Pod, hosts: list[str]) -> None:
    """This also gives every route its counters, metrics and connection, as memory should show."""

    def get(path: str, host: str) -> tuple[int, bytes]:
        return cluster.fetch(pod.address, servers.PORT, path, host)

    small = 200, servers.SMALL.encode()
    for host in hosts:
        cluster.wait_for(f"{name} to serve {host}", lambda: get("/small", host) == small)
    if get("/large", hosts[0]) != (200, files.LARGE):
        raise BenchError(f"{name} does not pass a large body on whole")
    if get("/small", "unknown.example")[0] == 200:
        raise BenchError(f"{name} does not route by host")


def scrape(interceptor: Pod) -> bytes:
    status, text = cluster.fetch(interceptor.address, METRICS_PORT, "/metrics")
    if status != 200:
        raise BenchError(f"/metrics answered {status}")
    return text


def counted_successes(metrics: bytes) -> float:
    pattern = rb'^interceptor_request_count_total\{.*code="200".*\} (\S+)$'
    return sum(map(float, re.findall(pattern, metrics, re.MULTILINE)))


def load_while_scraping(workload: Workload, order: load.Order, interceptor: Pod) -> load.Load:
    before = counted_successes(scrape(interceptor))
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(workload.generator, order)
        while wait([running], timeout=1).not_done:
            scrape(interceptor)
    done = running.result()
    cluster.wait_for(
        f"the metrics to show {done.requests} more requests",
        lambda: counted_successes(scrape(interceptor)) - before >= done.requests,
    )
    return done


def run_round(workload: Workload, name: str, pod: Pod, seconds: int) -> dict[str, float]:
    own_port = servers.TLS_PORT if workload.scheme == "https" else servers.PORT
    port = own_port if name == OURS else workload.peers_port
    url = f"{workload.scheme}://{pod.address}:{port}{workload.path}"
    host = cluster.host_of(workload.route)
    order = load.Order(url, host, workload.connections, seconds, workload.body_bytes)
    pids = processes.with_children(pod.pid)
    before = processes.cpu_seconds(pids)
    try:
        done = (
            load_while_scraping(workload, order, pod) if name == OURS else workload.generator(order)
        )
    except BenchError as error:
        raise BenchError(f"{name}: {error}") from error
    return {
        "requests_per_cpu_second": done.requests / (processes.cpu_seconds(pids) - before),
        "requests_per_second": done.requests / done.seconds,
        "p50_ms": done.p50_ms,
        "p99_ms": done.p99_ms,
        "resident_mib": processes.resident_mib(pids),
    }


def judge(workload: Workload, rows: dict[str, dict[str, Spread]]) -> list[Target]:
    rates = {name: row["requests_per_cpu_second"].median for name, row in rows.items()}
    ours = rates.pop(OURS)
    best = max(rates, key=rates.__getitem__)
    what = f"requests per CPU-second, to those of {best}"
    targets = [Target(what, ours / rates[best], "at least", workload.least_ratio, "x")]
    if workload.most_mib is not None:
        memory = rows[OURS]["resident_mib"].highest
        targets.append(Target("resident memory", memory, "under", workload.most_mib, " MiB"))
    return targets


def measure(workload: Workload, proxies: dict[str, Pod], rounds: int, seconds: int) -> Result:
    names = list(proxies)
    for name in names:
        run_round(workload, name, proxies[name], seconds=3)
    samples: dict[str, list[dict[str, float]]] = {name: [] for name in names}
    for number in range(rounds):
        cluster.progress(f"{workload.title}: round {number + 1} of {rounds}")
        first = number % len(names)
        for name in names[first:] + names[:first]:
            samples[name].append(run_round(workload, name, proxies[name], seconds))
    rows = {
        name: {column: Spread.of([sample[column] for sample in taken]) for column in taken[0]}
        for name, taken in samples.items()
    }
    conditions = f"{workload.title}, {workload.connections} connections, {ROUTES} routes, "
    conditions += f"{rounds} rounds of {seconds} s"
    return Result("proxy", conditions, rows, judge(workload, rows))


def run(api: Api, workloads: list[str], rounds: int, seconds: int) -> list[Result]:
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        raise BenchError("the proxy needs a core of its own, so this takes two")
    routes = [f"app-{number}" for number in range(1, ROUTES - 1)]
    proxies = start_proxies(api, routes)

    def statuses_are_written() -> bool:
        listed = api.call("GET", cluster.path_of("interceptorroutes"))["items"]
        return all("status" in route for route in listed)

    cluster.wait_for("the operator to come to rest", statuses_are_written)
    processes.pin(processes.all_pids(), set(cores[:-1]))
    for pod in proxies.values():
        processes.pin(processes.with_children(pod.pid), {cores[-1]})
    return [measure(WORKLOADS[name], proxies, rounds, seconds) for name in workloads]
