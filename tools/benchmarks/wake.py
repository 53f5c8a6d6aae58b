"""How long the two halves of a cold start take, beside the API server's own round trip.

Neither half can be faster than one write to the API server, so that is the peer:
  bare    from sending a patch of a Deployment's /scale to its watch event
  scale   from sending a request for a sleeping app to the watch event that shows one replica
  answer  from sending the patch that makes an endpoint ready to the response's first byte

The request goes through all three services, in mode builtin. A sample takes the steps 0.3 s apart,
on an app that has never had a request, and the first three samples are dropped. Patches go on an
open connection as the administrator, who is cheaper to authorise than the operator. The Deployments
are paused, so no Pod takes the CPU: the benchmark writes the EndpointSlice, which points at a
running backend, on a port that the interceptor has no connection to. etcd is in memory, and nothing
is pinned; a production API server has a longer round trip.
"""

import http.client
import json
import queue
import socket
import threading
import time

from benchmarks import cluster, servers
from benchmarks.cluster import Api, Json, Pod, path_of
from benchmarks.report import BenchError, Result, Spread, Target

WARM_UPS = 3
# Lets the writes that follow a step, such as status and Events, end before the next begins.
PAUSE = 0.3

BARE = "bare /scale patch to its watch event"
SCALED = "request's first byte to the Deployment's change"
ANSWERED = "write of a ready endpoint to the answer"


class DeploymentWatch:
    """Notes the time of each event before it parses it."""

    def __init__(self, api: Api) -> None:
        path = path_of("deployments")
        version = api.call("GET", f"{path}?limit=1")["metadata"]["resourceVersion"]
        self.events: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
        connection = api.connect()
        connection.timeout = None  # It may be silent for long; time_of_wake has the limit.
        stream = api.send(
            connection, "GET", f"{path}?watch=1&resourceVersion={version}", None, "close"
        )
        threading.Thread(target=self.follow, args=[stream], daemon=True).start()

    def follow(self, stream: http.client.HTTPResponse) -> None:
        while line := stream.readline():
            self.events.put((time.perf_counter(), line))

    def time_of_wake(self, name: str) -> float:
        while True:
            try:
                when, line = self.events.get(timeout=30)
            except queue.Empty:
                raise BenchError(f"Deployment {name} was not woken") from None
            deployment = json.loads(line)["object"]
            if deployment["metadata"]["name"] == name and deployment["spec"]["replicas"] > 0:
                return when


class Patcher:
    """Patches on one warm connection, from bytes made beforehand, so that Python adds little."""

    def __init__(self, api: Api) -> None:
        self.token = api.token
        self.connection = api.connect()
        self.connection.connect()

    def send(self, path: str, patch: Json) -> float:
        body = json.dumps(patch)
        head = (
            f"PATCH {path} HTTP/1.1\r\nHost: kubernetes\r\nAuthorization: Bearer {self.token}\r\n"
        )
        head += f"Content-Type: {cluster.MERGE_PATCH}\r\nContent-Length: {len(body)}\r\n\r\n"
        return timed_send(self.connection.sock, head + body)

    def check_answer(self) -> None:
        response, body = read_response(self.connection.sock)
        if response.status != 200:
            raise BenchError(f"a patch was refused: {body.decode()}")


def timed_send(connection: socket.socket, text: str) -> float:
    message = text.encode()
    began = time.perf_counter()
    connection.sendall(message)
    return began


def read_response(connection: socket.socket) -> tuple[http.client.HTTPResponse, bytes]:
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response, response.read()


def create_deployment(api: Api, name: str, replicas: int = 0) -> None:
    """Paused, so that no Pod starts and competes for the CPU: the benchmark plays its part."""
    labels = {"app": name}
    containers = [{"name": "app", "image": "never-started"}]
    template = {"metadata": {"labels": labels}, "spec": {"containers": containers}}
    spec = {
        "paused": True,
        "replicas": replicas,
        "selector": {"matchLabels": labels},
        "template": template,
    }
    api.create("deployments", name, spec=spec)


def create_sleeping_app(api: Api, name: str, port: int) -> None:
    create_deployment(api, name)
    create_deployment(api, f"{name}-bare")
    api.create_route(name, None, port, autoscaling={"scaleTargetRef": {"name": name}})
    api.create_endpoints(name, port, [])


def shows_ready(route: Json) -> bool:
    status = route.get("status", {})
    return any(c["type"] == "Ready" and c["status"] == "True" for c in status.get("conditions", []))


def sample(
    name: str, interceptor: Pod, backend: Pod, watch: DeploymentWatch, patcher: Patcher
) -> dict[str, float]:
    time.sleep(PAUSE)
    began = patcher.send(path_of("deployments", f"{name}-bare/scale"), {"spec": {"replicas": 1}})
    seconds = {BARE: watch.time_of_wake(f"{name}-bare") - began}
    patcher.check_answer()

    with socket.create_connection((interceptor.address, servers.PORT), timeout=30) as client:
        time.sleep(PAUSE)
        began = timed_send(client, f"GET /small HTTP/1.1\r\nHost: {cluster.host_of(name)}\r\n\r\n")
        seconds[SCALED] = watch.time_of_wake(name) - began

        time.sleep(PAUSE)
        endpoint = {"addresses": [backend.address], "conditions": {"ready": True}}
        began = patcher.send(path_of("endpointslices", name), {"endpoints": [endpoint]})
        client.recv(1, socket.MSG_PEEK)
        seconds[ANSWERED] = time.perf_counter() - began
        response, body = read_response(client)
    patcher.check_answer()

    held = response.getheader("X-KEDA-HTTP-Cold-Start") == "true"
    if response.status != 200 or body.decode() != servers.SMALL or not held:
        raise BenchError(f"{name} answered {response.status} {body!r}; cold start: {held}")
    if seconds[SCALED] <= 0:
        raise BenchError(f"{name} was woken before its request")
    return seconds


def create_sleeping_apps(api: Api, wakes: int) -> tuple[list[str], Pod]:
    """Gives their names, and the backend that stands for their Pods."""
    names = [f"sleeper-{number}" for number in range(WARM_UPS + wakes)]
    cluster.progress(f"Creating {len(names)} sleeping apps")
    # A port each, so that every wake opens a new connection, as it would to a new Pod.
    backend = servers.start_backend(api, f"listen {servers.PORT}-{servers.PORT + len(names)};")
    for number, name in enumerate(names):
        create_sleeping_app(api, name, servers.PORT + number)
    for name in names:
        cluster.wait_for(
            f"route {name}",
            lambda: shows_ready(api.call("GET", path_of("interceptorroutes", name))),
        )
    return names, backend


def time_wakes(api: Api, names: list[str], backend: Pod) -> dict[str, Spread]:
    """In milliseconds, by step."""
    cluster.progress("Waking them one by one")
    interceptor, watch, patcher = api.interceptor(), DeploymentWatch(api), Patcher(api)
    samples = [sample(name, interceptor, backend, watch, patcher) for name in names][WARM_UPS:]
    return {step: Spread.of([1000 * taken[step] for taken in samples]) for step in samples[0]}


def judge(times: dict[str, Spread], limits: dict[str, float]) -> list[Target]:
    return [
        Target(
            f"{step}, to the bare patch", times[step].median / times[BARE].median, "under", n, "x"
        )
        for step, n in limits.items()
    ]


def run(api: Api, wakes: int) -> list[Result]:
    times = time_wakes(api, *create_sleeping_apps(api, wakes))
    targets = judge(times, {SCALED: 3, ANSWERED: 2})
    rows = {step: {"milliseconds": spread} for step, spread in times.items()}
    return [Result("wake", f"{wakes} wakes, mode builtin", rows, targets)]
