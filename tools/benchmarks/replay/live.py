"""Checks the simulator: the trace goes to two real Deployments at once, through one interceptor.

Ours scales one. The cluster's own HPA scales the other, on the interceptor's concurrency, which
this process serves as an external metric; the operator only wakes it and puts it to sleep. The cost
is `spec.replicas`, read every second. The simulator is then given the start time that the first
request saw, and the moments at which the HPA looked.
"""

import argparse
import asyncio
import cmath
import http.server
import json
import math
import ssl
import statistics
import threading
import time
from pathlib import Path

from benchmarks import cluster, files
from benchmarks.cluster import Api, Json, Pod, path_of
from benchmarks.replay import course, simulator
from benchmarks.replay.simulator import HPA, OURS, Run
from benchmarks.report import BenchError, Result, Spread, Target
from localcluster import layout, metrics_api

APPS = {OURS: "ours", HPA: "hpa"}
GROUP = "external.metrics.k8s.io"
METRICS_PORT, APP_PORT, PROXY_PORT, ADMIN_PORT = 10443, 8080, 8080, 9090
HPA_PERIOD = 15
MOST_DIFFERENCE = 15


class MetricsServer(http.server.ThreadingHTTPServer):
    def __init__(self, interceptor: Pod) -> None:
        super().__init__((layout.NODE_ADDRESS, METRICS_PORT), MetricsHandler)
        self.interceptor = interceptor
        self.asked_at: list[float] = []
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(files.FOLDER / "both.pem")
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def queue(self) -> Json:
        return dict(json.loads(cluster.fetch(self.interceptor.address, ADMIN_PORT, "/queue")[1]))

    def phase(self, began: float) -> float:
        """A mean on the circle, since the period has no first moment."""
        turns = sum(cmath.rect(1, (at - began) / HPA_PERIOD * math.tau) for at in self.asked_at)
        return cmath.phase(turns) / math.tau * HPA_PERIOD % HPA_PERIOD


class MetricsHandler(http.server.BaseHTTPRequestHandler):
    server: MetricsServer

    def do_GET(self) -> None:
        version = f"{GROUP}/v1beta1"
        answer: Json = {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": version}
        if "/namespaces/" in self.path:
            self.server.asked_at.append(time.monotonic())
            value = self.server.queue()[f"{cluster.NAMESPACE}/{APPS[HPA]}"]["Concurrency"]
            items = [{"metricName": "concurrency", "value": str(value)}]
            answer = {"kind": "ExternalMetricValueList", "apiVersion": version, "items": items}
        self.send_response(200 if self.path.startswith(f"/apis/{version}") else 404)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_: object) -> None:
        pass


def create_app(api: Api, name: str, options: argparse.Namespace) -> None:
    source = Path(__file__).with_name("live_app.py").read_text()
    container = {
        "name": "app",
        "image": "python:3-slim",
        "command": ["python3", "-I", "-S", "-c", source, str(options.starts[0])],
        "readinessProbe": {"tcpSocket": {"port": APP_PORT}, "periodSeconds": 1},
    }
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    spec = {"replicas": 0, "selector": {"matchLabels": labels}, "template": template}
    api.create("deployments", name, spec=spec)
    api.create_route(
        name,
        labels,
        APP_PORT,
        scalingMetric={"concurrency": {"targetValue": int(course.target_of(options))}},
        upstream={"maxConcurrencyPerPod": options.slots},
        timeouts={"readiness": "1h"},
        autoscaling={
            "scaleTargetRef": {"name": name},
            "replicas": {"max": options.max},
            "scaledownPeriod": int(options.idle),
        },
    )


def create_hpa(api: Api, options: argparse.Namespace) -> None:
    for collection, manifest in metrics_api.objects_for(GROUP, "replay", METRICS_PORT).items():
        api.call("POST", collection, manifest)
    target = {"type": "AverageValue", "averageValue": str(int(course.target_of(options)))}
    metric = {"type": "External", "external": {"metric": {"name": "concurrency"}, "target": target}}
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": APPS[HPA]},
        "maxReplicas": options.max,
        "metrics": [metric],
    }
    path = f"/apis/autoscaling/v2/namespaces/{cluster.NAMESPACE}/horizontalpodautoscalers"
    api.call("POST", path, {"metadata": {"name": APPS[HPA]}, "spec": spec})
    service = f"/apis/apiregistration.k8s.io/v1/apiservices/v1beta1.{GROUP}"
    cluster.wait_for(
        "the external metrics API",
        lambda: any(
            condition["status"] == "True"
            for condition in api.call("GET", service)["status"].get("conditions", [])
        ),
    )


async def call(interceptor: Pod, app: str, service: float) -> float:
    """Returns its wait."""
    began = time.monotonic()
    reader, writer = await asyncio.open_connection(interceptor.address, PROXY_PORT)
    writer.write(f"GET /{service:.4f} HTTP/1.1\r\nHost: {cluster.host_of(app)}\r\n\r\n".encode())
    status = await reader.readline()
    writer.close()
    if not status.startswith(b"HTTP/1.1 200"):
        raise BenchError(f"a request to {app} got {status!r}")
    return time.monotonic() - began - service


async def send(
    interceptor: Pod, app: str, requests: list[list[float]], began: float
) -> list[float]:
    calls = []
    for at, service in requests:
        await asyncio.sleep(began + at - time.monotonic())
        calls.append(asyncio.create_task(call(interceptor, app, service)))
    return list(await asyncio.gather(*calls))


def count_replicas(api: Api, until: float) -> dict[str, float]:
    spent, last = dict.fromkeys(APPS.values(), 0.0), time.monotonic()
    while last < until:
        time.sleep(1)
        deployments, now = api.call("GET", path_of("deployments"))["items"], time.monotonic()
        for item in deployments:
            spent[item["metadata"]["name"]] += item["spec"]["replicas"] * (now - last)
        last = now
    return spent


def run(api: Api, options: argparse.Namespace) -> list[Result]:
    setup, target = course.setup_of(options), course.target_of(options)
    trace = simulator.ask(setup, list_requests=True)
    if trace["apps"] > 1 or not setup.limited or not target.is_integer():
        raise BenchError("--on-cluster needs a trace of one app, a pod limit and a whole --target")
    interceptor = api.interceptor()
    metrics = MetricsServer(interceptor)
    create_hpa(api, options)
    for name in APPS.values():
        create_app(api, name, options)
    cluster.wait_for("the routes", lambda: len(metrics.queue()) == len(APPS))
    cluster.progress(f"Replaying {trace['seconds'] / 60:.0f} minutes")
    began = time.monotonic()

    async def replay() -> tuple[dict[str, float], list[list[float]]]:
        sending = [send(interceptor, app, trace["first_app"], began) for app in APPS.values()]
        counting = asyncio.to_thread(count_replicas, api, began + trace["seconds"])
        counted, waited = await asyncio.gather(counting, asyncio.gather(*sending))
        return counted, list(waited)

    spent, waits = asyncio.run(replay())
    if not metrics.asked_at:
        raise BenchError("the HPA never read its metric")
    start = statistics.mean(own[0] for own in waits)
    runs = [Run(name, start, target, options.idle, metrics.phase(began)) for name in APPS]
    rows, targets = {}, []
    for outcome, own in zip(simulator.simulate(setup, runs), waits):
        name = outcome.run.autoscaler
        real = {"replica_seconds": spent[APPS[name]], "mean_wait": statistics.mean(own)}
        real_name = "the real HPA" if name == HPA else name
        rows[f"{real_name}, on the cluster"] = course.row_of(real)
        rows[f"{name}, simulated"] = {column: Spread.of([outcome.all[column]]) for column in real}
        difference = abs(real["replica_seconds"] / outcome.all["replica_seconds"] - 1) * 100
        words = f"{real_name}: replica-seconds off the simulator's"
        targets.append(Target(words, difference, "at most", MOST_DIFFERENCE, "%"))
    what = f"{options.trace.name}, {trace['seconds'] / 60:.0f} minutes; {start:.1f} s start"
    return [Result("replay", f"{what}; target {target:g}", rows, targets)]
