"""The backends, the routes and the proxies, each on its core."""

import os
import re
import subprocess
from dataclasses import dataclass, replace
from typing import Any

from benchmarks import cluster, files, load, processes, servers
from benchmarks.cluster import Api, Pod
from benchmarks.proxy import peers
from benchmarks.proxy.peers import Lane
from benchmarks.proxy.rounds import FLOOR, OURS
from benchmarks.report import BenchError

ROUTES = 100
SCALER_PORT = 9090
# From before this process is pinned.
ALL_CORES = os.sched_getaffinity(0)


@dataclass(frozen=True)
class Stage:
    api: Api
    backend: Pod
    lanes: peers.Lanes
    proxies: dict[str, Pod]

    def order(
        self, proxy: str, lane: str, path: str, connections: int, seconds: float, **options: Any
    ) -> load.Order:
        pod, secure = self.proxies[proxy], lane == "tls"
        own_port = servers.TLS_PORT if secure else servers.PORT
        port = own_port if proxy.startswith(OURS) else self.lanes[lane].port
        url = f"{'https' if secure else 'http'}://{pod.address}:{port}{path}"
        size = len(files.GRPC_RESPONSE if lane == "grpc" else files.SMALL)
        host, pids = cluster.host_of(self.lanes[lane].route), processes.with_children(pod.pid)
        return load.Order(url, host, connections, seconds, size, pids, options)


def pin(proxies: list[Pod]) -> None:
    """The proxies to the last core, and everything else to the others."""
    cores = sorted(ALL_CORES)
    processes.pin(processes.all_pids(), set(cores[:-1] or cores))
    for pod in proxies:
        processes.pin(processes.with_children(pod.pid), {cores[-1]})


def version_of(name: str, pod: Pod) -> str:
    command = [f"/proc/{pod.pid}/exe", "version" if name == "traefik" else "-v"]
    done = subprocess.run(command, capture_output=True, text=True)
    found = re.search(r"\d+\.\d+\.\d+", done.stdout + done.stderr)
    return found[0] if found else "of unknown version"


def wait_serving(name: str, pod: Pod, host: str) -> None:
    small = 200, files.SMALL.encode()
    cluster.wait_for(
        f"{name} to serve {host}",
        lambda: cluster.fetch(pod.address, servers.PORT, "/small", host) == small,
    )


def check_routing(name: str, pod: Pod, hosts: list[str]) -> None:
    """This also gives every route its counters, metrics and connection, as memory should show."""
    for host in hosts:
        wait_serving(name, pod, host)
    if cluster.fetch(pod.address, servers.PORT, "/small", "unknown.example")[0] == 200:
        raise BenchError(f"{name} does not route by host")


def with_larger_pool(built: Stage) -> Stage:
    """Adds an interceptor that keeps as many idle connections as the peers do."""
    limits = dict.fromkeys(
        ["KEDA_HTTP_MAX_IDLE_CONNS", "KEDA_HTTP_MAX_IDLE_CONNS_PER_HOST"], str(peers.KEPT)
    )
    pod = built.api.run_interceptor("larger-pool", limits)
    proxies = {**built.proxies, f"{OURS}, keeping {peers.KEPT:,}": pod}
    pin(list(proxies.values()))
    return replace(built, proxies=proxies)


def start_backends(api: Api) -> tuple[Pod, peers.Lanes]:
    backend, own = servers.start_backend(api), servers.start_own_backend(api)
    # Every proxy keeps thousands of connections to it, more than one process may have files.
    crowd = servers.start_backend(api, f"listen {servers.PORT} reuseport backlog=4096;", "crowd", 3)
    # The scaler is a real gRPC server that is already there.
    scaler = api.scaler().address
    api.create_route("app-0", {"app": "backend"}, servers.TLS_PORT)
    api.create_route("own", {"app": "own-backend"}, servers.PORT)
    api.create_route("crowd", {"app": "crowd"}, servers.PORT)
    api.create_route("calls", None, SCALER_PORT, "kubernetes.io/h2c")
    api.create_endpoints("calls", SCALER_PORT, [scaler])
    plain = f"{backend.address}:{servers.PORT}"
    return backend, {
        "plain": Lane(servers.PORT, "app-1", plain),
        "http2": Lane(8081, "app-1", plain),
        "grpc": Lane(8082, "calls", f"{scaler}:{SCALER_PORT}"),
        "download": Lane(8083, "app-1", plain),
        "upload": Lane(8084, "own", f"{own.address}:{servers.PORT}"),
        "websocket": Lane(8085, "own", f"{own.address}:{servers.PORT}"),
        "crowd": Lane(8086, "crowd", f"{crowd.address}:{servers.PORT}"),
        "tls": Lane(servers.TLS_PORT, "app-0", f"{backend.address}:{servers.TLS_PORT}"),
    }


def build(api: Api) -> Stage:
    if len(ALL_CORES) < 2:
        raise BenchError("the proxy needs a core of its own, so this takes two")
    cluster.progress(f"Starting the backends, the peers and {ROUTES} routes")
    backend, lanes = start_backends(api)
    apps = [f"app-{number}" for number in range(1, ROUTES - 3)]
    for app in apps:
        api.create_route(app, {"app": "backend"}, servers.PORT)
    loaded = [lane.route for lane in lanes.values()]
    hosts = [cluster.host_of(route) for route in dict.fromkeys(loaded + apps)]

    proxies = {OURS: api.interceptor()}
    for start in peers.nginx, peers.haproxy, peers.traefik:
        pod = start(api, lanes, hosts)
        proxies[f"{start.__name__} {version_of(start.__name__, pod)}"] = pod
    for name, pod in proxies.items():
        check_routing(name, pod, list(map(cluster.host_of, apps)))
    proxies[FLOOR] = peers.floor(api, lanes)

    def statuses_are_written() -> bool:
        listed = api.call("GET", cluster.path_of("interceptorroutes"))["items"]
        return all("status" in route for route in listed)

    cluster.wait_for("the operator to come to rest", statuses_are_written)
    pin(list(proxies.values()))
    return Stage(api, backend, lanes, proxies)
