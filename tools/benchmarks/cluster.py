"""The few things that benchmarks do in the local cluster."""

import http.client
import json
import os
import ssl
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from benchmarks import files
from benchmarks.report import BenchError
from localcluster import layout

Json = dict[str, Any]
T = TypeVar("T")

NAMESPACE = "bench"
INTERCEPTOR = "keda-add-ons-http-interceptor"
PATIENCE = 120
MERGE_PATCH = "application/merge-patch+json"
GROUPS = {
    "configmaps": "api/v1",
    "deployments": "apis/apps/v1",
    "endpointslices": "apis/discovery.k8s.io/v1",
    "hostreservations": "apis/http.keda.sh/v1beta1",
    "ingresses": "apis/networking.k8s.io/v1",
    "interceptorroutes": "apis/http.keda.sh/v1beta1",
    "pods": "api/v1",
    "portreservations": "apis/http.keda.sh/v1beta1",
    "services": "api/v1",
}


def progress(text: str) -> None:
    print(text, file=sys.stderr)


def wait_for(what: str, probe: Callable[[], T | None], patience: float = PATIENCE) -> T:
    deadline = time.monotonic() + patience
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise BenchError(f"waited {patience} s in vain for {what}")
        time.sleep(0.2)
    return found


def kubectl(*arguments: str) -> None:
    done = subprocess.run(["kubectl", *arguments], capture_output=True, text=True)
    if done.returncode != 0:
        raise BenchError(f"kubectl {arguments[0]}: {done.stderr}")


def path_of(plural: str, name: str = "", namespace: str = NAMESPACE) -> str:
    return f"/{GROUPS[plural]}/namespaces/{namespace}/{plural}/{name}".rstrip("/")


def host_of(route: str) -> str:
    return f"{route}.bench.example"


def fetch(address: str, port: int, path: str, host: str = "bench") -> tuple[int, bytes]:
    connection = http.client.HTTPConnection(address, port, timeout=30)
    try:
        connection.request("GET", path, headers={"Host": host})
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


@dataclass(frozen=True)
class Pod:
    address: str
    pid: int


class Api:
    def __init__(self) -> None:
        config = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
        self.token: str = config["users"][0]["user"]["token"]
        self.tls = ssl.create_default_context(cafile=layout.RUNTIME / "ca.crt")

    def connect(self) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(
            layout.NODE_ADDRESS, layout.API_PORT, context=self.tls, timeout=PATIENCE
        )

    def open(self, method: str, path: str, body: Json | None = None) -> http.client.HTTPResponse:
        return self.send(self.connect(), method, path, body, "close")

    def send(
        self,
        connection: http.client.HTTPConnection,
        method: str,
        path: str,
        body: Json | None,
        afterwards: str,
    ) -> http.client.HTTPResponse:
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Content-Type": MERGE_PATCH if method == "PATCH" else "application/json",
            "Connection": afterwards,
        }
        connection.request(method, path, json.dumps(body).encode() if body else None, headers)
        response = connection.getresponse()
        if response.status >= 300:
            raise BenchError(f"{method} {path}: {response.read().decode()}")
        return response

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        with self.open(method, path, body) as response:
            return dict(json.load(response))

    def create(self, plural: str, name: str, labels: Json | None = None, **fields: Any) -> None:
        metadata = {"name": name, "labels": labels or {}}
        self.call("POST", path_of(plural), {"metadata": metadata, **fields})

    def delete(self, plural: str, name: str) -> None:
        self.call("DELETE", path_of(plural, name))

    def create_route(
        self, name: str, selector: Json | None, port: int, protocol: str | None = None, **spec: Any
    ) -> None:
        """An InterceptorRoute for host_of(name), and its Service."""
        self.create_service(name, selector, port, protocol)
        self.create_route_alone(name, **spec)

    def create_service(
        self, name: str, selector: Json | None, port: int, protocol: str | None = None, **spec: Any
    ) -> None:
        ports = [{"name": "http", "port": 80, "targetPort": port, "appProtocol": protocol}]
        self.create("services", name, spec={"selector": selector, "ports": ports, **spec})

    def create_route_alone(self, name: str, service: str = "", port: int = 80, **spec: Any) -> None:
        spec["rules"] = [{"hosts": [host_of(name)]}]
        spec["target"] = {"service": service or name, "port": port}
        spec.setdefault("scalingMetric", {"concurrency": {"targetValue": 100}})
        kind = {"apiVersion": "http.keda.sh/v1beta1", "kind": "InterceptorRoute"}
        self.create("interceptorroutes", name, None, **kind, spec=spec)

    def create_endpoints(
        self, service: str, port: int, addresses: list[str], headless: bool = False
    ) -> None:
        owner = {"kubernetes.io/service-name": service}
        if headless:
            owner["service.kubernetes.io/headless"] = ""
        ports = [{"name": "http", "port": port}]
        ready = [{"addresses": [address]} for address in addresses]
        self.create(
            "endpointslices", service, owner, addressType="IPv4", ports=ports, endpoints=ready
        )

    def only_pod(self, selector: str, namespace: str = NAMESPACE) -> Pod:
        """Waits until exactly one Pod matches, and is ready."""

        def probe() -> Pod | None:
            path = f"{path_of('pods', namespace=namespace)}?labelSelector={selector}"
            pods = self.call("GET", path)["items"]
            containers = pods[0]["status"].get("containerStatuses") if len(pods) == 1 else None
            if not containers or not containers[0]["ready"]:
                return None
            pid = int(containers[0]["containerID"].removeprefix("localnode://"))
            return Pod(pods[0]["status"]["podIP"], pid)

        return wait_for(f"the Pod {selector}", probe)

    def run_server(self, name: str, command: list[str], config: str, port: int, **env: str) -> Pod:
        """The Pod, labelled app=name, finds `config` in /config/file."""
        self.create("configmaps", name, data={"file": config})
        container = {
            "name": name,
            "image": command[0],
            "args": command[1:],
            "env": [{"name": key, "value": text} for key, text in env.items()],
            "volumeMounts": [{"name": "config", "mountPath": "/config"}, files.MOUNT],
            "readinessProbe": {"tcpSocket": {"port": port}},
        }
        spec = {
            "containers": [container],
            "volumes": [{"name": "config", "configMap": {"name": name}}, files.VOLUME],
            "securityContext": {"runAsUser": 1000, "runAsGroup": 1000},
            "automountServiceAccountToken": False,
        }
        self.create("pods", name, {"app": name}, spec=spec)
        return self.only_pod(f"app={name}")

    def run_interceptor(self, name: str, variables: dict[str, str]) -> Pod:
        """Another like the installed one, but behind no Service."""
        spec = self.call("GET", path_of("deployments", INTERCEPTOR, "keda"))["spec"]["template"][
            "spec"
        ]
        container = spec["containers"][0]
        kept = [entry for entry in container["env"] if entry["name"] not in variables]
        container["env"] = kept + [{"name": key, "value": text} for key, text in variables.items()]
        pod = {"metadata": {"name": name, "labels": {"app": name}}, "spec": spec}
        self.call("POST", path_of("pods", namespace="keda"), pod)
        return self.only_pod(f"app={name}", "keda")

    def interceptor(self) -> Pod:
        return self.only_pod("app.kubernetes.io/instance=interceptor", "keda")

    def scaler(self) -> Pod:
        return self.only_pod("app.kubernetes.io/instance=external-scaler", "keda")


def install(api: Api) -> None:
    """kedahttp from the manifests that users apply, with one worker and default limits."""
    progress("Installing kedahttp")
    kubectl("apply", "--kustomize", str(layout.CHECKOUT / "deploy/overlays/standalone"))
    files.write()
    settings = {
        "WORKERS": "1",
        "SHUTDOWN_DELAY": "0s",
        "PROXY_TLS_ENABLED": "true",
        "PROXY_TLS_CERT_PATH": "/files/tls.crt",
        "PROXY_TLS_KEY_PATH": "/files/tls.key",
    }
    env = [{"name": f"KEDA_HTTP_{name}", "value": value} for name, value in settings.items()]
    container = {"name": "interceptor", "env": env, "volumeMounts": [files.MOUNT]}
    patch = {"spec": {"template": {"spec": {"containers": [container], "volumes": [files.VOLUME]}}}}
    kubectl("patch", "--namespace=keda", f"deployment/{INTERCEPTOR}", "-p", json.dumps(patch))
    kubectl("rollout", "status", "--namespace=keda", f"--timeout={PATIENCE}s", "deployments")
    api.interceptor()
    kubectl("create", "namespace", NAMESPACE)
    accounts = f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts"
    wait_for("the namespace", lambda: bool(api.call("GET", accounts)["items"]))


def apply_overlay(name: str, components: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        parts = {
            "resources": [os.path.relpath(layout.CHECKOUT / "deploy/overlays" / name, folder)],
            "components": [os.path.relpath(component, folder) for component in components],
        }
        Path(folder, "kustomization.yaml").write_text(json.dumps(parts))
        kubectl("apply", "--kustomize", folder)
    kubectl("rollout", "status", "--namespace=keda", "--timeout=10m", "deployments")


def add_component(name: str) -> None:
    """What `install` has patched stays. The services may be replaced."""
    apply_overlay("standalone", [layout.CHECKOUT / "deploy/components" / name])


def install_full() -> None:
    """The overlay `full` as it is; on the real node, with images of the binaries."""
    progress("Installing kedahttp")
    if not layout.has_real_node():
        return apply_overlay("full", [])
    with tempfile.TemporaryDirectory() as images:
        push = [str(layout.CHECKOUT / "tools/images"), "--push", f"{layout.REGISTRY}/bench", images]
        done = subprocess.run(push, capture_output=True, text=True)
        if done.returncode != 0:
            raise BenchError(f"tools/images: {done.stderr}")
        apply_overlay("full", [Path(images)])


def wait_intercepted(api: Api, service: str, namespace: str = NAMESPACE) -> None:
    """The selector changes last, when the interceptors listen."""

    def has_key() -> bool:
        spec = api.call("GET", path_of("services", service, namespace))["spec"]
        return "http.keda.sh/intercepted" in spec["selector"]

    wait_for(f"the Service {service} to be intercepted", has_key)
