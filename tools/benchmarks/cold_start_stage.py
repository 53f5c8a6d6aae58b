"""The apps that the cold starts wake, each in a namespace of its own."""

import datetime
import http.client
import time
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import cluster, cold_start_app, wake
from benchmarks.cluster import Api, Json, path_of

START_SECONDS = 3
PARTS = ["front", "api", "db"]
ROUTES = "http.keda.sh/v1beta1"


@dataclass(frozen=True)
class Case:
    title: str
    # Fields of each part's container, and its further volumes.
    container: Json
    volumes: list[Json] = field(default_factory=list)
    kind: str = "plain"
    parts: int = 1
    labelled: bool = False
    # The values of `fastStart` beside the baseline.
    modes: tuple[str, ...] = ("Probe",)
    # Whether the last of those must beat the baseline tenfold.
    has_target: bool = True


@dataclass(frozen=True)
class Reply:
    sent: float
    first_byte: float
    status: int
    headers: http.client.HTTPMessage
    body: str


class App:
    def __init__(self, api: Api, name: str, case: Case, mode: str) -> None:
        self.api, self.case, self.mode = api, case, mode
        self.namespace = f"{name}-{mode.lower()}"
        self.parts = PARTS[: case.parts]
        api.call("POST", "/api/v1/namespaces", {"metadata": {"name": self.namespace}})
        code = Path(cold_start_app.__file__).read_text()
        self.create("configmaps", "code", data={"app.py": code})
        for number, part in enumerate(self.parts):
            self.create_part(part, self.parts[number + 1 : number + 2])
        if case.labelled:
            self.label()
        else:
            self.create_route()
        entry = (
            ("front", self.namespace) if case.labelled else (f"{cluster.INTERCEPTOR}-proxy", "keda")
        )
        spec = api.call("GET", path_of("services", *entry))["spec"]
        self.address: tuple[str, int] = spec["clusterIP"], spec["ports"][0]["port"]

    def create(self, plural: str, name: str, **fields: object) -> None:
        path = path_of(plural, namespace=self.namespace)
        self.api.call("POST", path, {"metadata": {"name": name}, **fields})

    def items(self, plural: str) -> list[Json]:
        return list(self.api.call("GET", path_of(plural, namespace=self.namespace))["items"])

    def create_part(self, name: str, following: list[str]) -> None:
        volumes = [
            {"name": "code", "configMap": {"name": "code"}},
            {"name": "state", "emptyDir": {}},
            *self.case.volumes,
        ]
        container = {
            "name": "app",
            "image": "python:3-slim",
            "args": ["-I", "/code/app.py", self.case.kind, str(START_SECONDS), *following],
            "command": ["python3"],
            "volumeMounts": [{"name": v["name"], "mountPath": f"/{v['name']}"} for v in volumes],
            **self.case.container,
        }
        pod = {"containers": [container], "volumes": volumes, "terminationGracePeriodSeconds": 1}
        labels = {"app": name}
        metadata = {"labels": labels, "annotations": {"localnode/probes": "real"}}
        template = {"metadata": metadata, "spec": pod}
        # A label leaves alone what is at zero.
        spec: Json = {"replicas": int(self.case.labelled), "selector": {"matchLabels": labels}}
        self.create("deployments", name, spec={**spec, "template": template})
        ports = [{"name": "http", "port": 80, "targetPort": cold_start_app.PORT}]
        kind = "NodePort" if self.case.labelled and name == "front" else "ClusterIP"
        self.create("services", name, spec={"selector": labels, "ports": ports, "type": kind})

    def create_route(self) -> None:
        needs = [{"scaleTargetRef": {"name": part}, "service": part} for part in self.parts[1:]]
        scaling = {"scaleTargetRef": {"name": "front"}, "scaledownPeriod": 3600, "dependsOn": needs}
        spec = {
            "rules": [{"hosts": [cluster.host_of(self.namespace)]}],
            "target": {"service": "front", "port": 80},
            "scalingMetric": {"concurrency": {"targetValue": 100}},
            "autoscaling": scaling,
            "fastStart": self.mode,
        }
        self.create(
            "interceptorroutes", "front", apiVersion=ROUTES, kind="InterceptorRoute", spec=spec
        )
        self.wait_for_routes(1)

    def label(self) -> None:
        policy = {
            "apiVersion": ROUTES,
            "kind": "SleepPolicy",
            "metadata": {"name": self.namespace},
            "spec": {"idleAfter": "1h", "fastStart": self.mode},
        }
        self.api.call("POST", f"/apis/{ROUTES}/sleeppolicies", policy)
        patch = {"metadata": {"labels": {"http.keda.sh/sleep": self.namespace}}}
        self.api.call("PATCH", f"/api/v1/namespaces/{self.namespace}", patch)
        self.wait_for_routes(len(self.parts))
        cluster.wait_intercepted(self.api, "front", self.namespace)

    def wait_for_routes(self, count: int) -> None:
        cluster.wait_for(
            f"the routes of {self.namespace}",
            lambda: sum(map(wake.shows_ready, self.items("interceptorroutes"))) == count,
        )

    def wait_for_containers(self) -> None:
        def run() -> bool:
            return sum("podIP" in pod["status"] for pod in self.items("pods")) == len(self.parts)

        cluster.wait_for(f"the containers of {self.namespace}", run)

    def order_sleep(self) -> None:
        now = datetime.datetime.now(datetime.timezone.utc).isoformat()
        patch = {"metadata": {"annotations": {"http.keda.sh/sleep-now": now}}}
        for route in self.items("interceptorroutes"):
            path = path_of("interceptorroutes", route["metadata"]["name"], self.namespace)
            self.api.call("PATCH", path, patch)

    def wait_gone(self) -> None:
        cluster.wait_for(f"{self.namespace} to sleep", lambda: not self.items("pods"))

    def get(self) -> Reply:
        connection = http.client.HTTPConnection(*self.address, timeout=5 * cluster.PATIENCE)
        try:
            sent = time.monotonic()
            connection.request("GET", "/", headers={"Host": cluster.host_of(self.namespace)})
            response = connection.getresponse()
            came = time.monotonic()
            return Reply(sent, came, response.status, response.headers, response.read().decode())
        finally:
            connection.close()
