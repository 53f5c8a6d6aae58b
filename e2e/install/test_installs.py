"""Whole installations, made as users make them, with Pods held to the `restricted` level."""

import contextlib
import json
import re
import shlex
import shutil
import socket
import ssl
from pathlib import Path

import pytest
import yaml

from harness import eventually, kubectl, local
from harness.certificates import Certificate, secret
from harness.foreign_crds import install_stand_in_istio_crds
from harness.manifests import CHART, helm, kustomize, restrict
from harness.scaling import wait_ready
from harness.services import NAMES, OVERLAY, PREFIX, Installation
from harness.workloads import App

# `install` stops the shared operator.
pytestmark = [pytest.mark.local, pytest.mark.slow, pytest.mark.usefixtures("install")]

ROUTES_CRD = "interceptorroutes.http.keda.sh"


def meet_the_restricted_level(deployment):
    deployment["spec"]["template"]["spec"]["containers"][0]["securityContext"] = {
        "runAsNonRoot": True,
        "runAsUser": 1000,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }


def apply(folder):
    kubectl("apply", "--server-side", "--force-conflicts", "--kustomize", str(folder))


def wake_and_sleep(mine, ns):
    app = ns.app(replicas=0, edit=meet_the_restricted_level)
    route = ns.interceptor_route(app, autoscaling={"scaledownPeriod": 1})
    wait_ready(mine.interceptor.wait_for_route(route))

    response = mine.interceptor.get(route.host)

    assert (response.status, response.headers["X-KEDA-HTTP-Cold-Start"]) == (200, "true")
    eventually(app.replicas, 0)
    assert [name for name in NAMES if "forbidden" in getattr(mine, name).logs().lower()] == []
    return route


@pytest.fixture
def cluster_wide_names(api, manifests):
    """Frees the names of the shared installation's cluster-wide roles, and gives them back."""
    for manifest in manifests:
        if manifest["kind"].startswith("ClusterRole"):
            api.object(manifest["kind"], manifest["metadata"]["name"]).delete()
    yield
    kubectl("apply", "--kustomize", str(OVERLAY))


@pytest.mark.exclusive
def test_the_standalone_overlay_wakes_an_app(api, ns, tmp_path, cluster_wide_names):
    restrict(ns)
    kustomize(tmp_path, "standalone", namespace=ns.name)
    apply(tmp_path)
    wake_and_sleep(Installation(api, ns.name), ns.another())


def test_the_namespaced_overlay_wakes_an_app_of_its_namespace_only(api, ns, tmp_path):
    restrict(ns)
    neighbour = ns.another()
    foreign = neighbour.interceptor_route(neighbour.app())
    kustomize(tmp_path, "namespaced", namespace=ns.name)
    apply(tmp_path)
    mine = Installation(api, ns.name)

    wake_and_sleep(mine, ns)

    assert mine.interceptor.get(foreign.host).status == 404
    assert foreign.condition() is None


@pytest.mark.exclusive
def test_the_chart_wakes_an_app_upgrades_its_crds_and_leaves_them(
    api, ns, tmp_path, cluster_wide_names
):
    restrict(ns)
    older = shutil.copytree(CHART, tmp_path / "older")
    crds = yaml.load((older / "generated/crds.yaml").read_text(), yaml.CSafeLoader)
    crds[f"CustomResourceDefinition/{ROUTES_CRD}"]["metadata"]["labels"]["older"] = "yes"
    (older / "generated/crds.yaml").write_text(json.dumps(crds))
    crd = api.object("CustomResourceDefinition", ROUTES_CRD)
    release = ["--namespace", ns.name, "kedahttp"]
    token = ns.object("Secret", PREFIX + "peer-token")
    values = {"peerToken": {"create": True}}

    helm("install", *release, older, "--take-ownership", "--wait", values=values)
    first_token = token.get()["data"]
    assert "older" in crd.get()["metadata"]["labels"]
    route = wake_and_sleep(Installation(api, ns.name), ns.another())

    helm("upgrade", *release, CHART, values=values)
    assert token.get()["data"] == first_token
    assert "older" not in crd.get()["metadata"]["labels"]

    app = App(api, "Deployment", "app", route.namespace)
    assert app.replicas() == 0
    helm("uninstall", *release)
    assert len(app.ready_pods()) == 1
    eventually(lambda: ns.list("Deployment"), [])
    assert "deletionTimestamp" not in crd.get()["metadata"]
    assert route.exists()
    eventually(lambda: ns.list("Lease") + ns.list("Job"), [])
    assert app.replicas() == 1


def test_the_documented_removal_with_kustomize_leaves_the_namespace(ns, tmp_path):
    page = (local.CHECKOUT / "docs/install.md").read_text()
    (command,) = re.findall(r"^kubectl (delete --kustomize my-kedahttp.*)", page, re.MULTILINE)
    arguments = shlex.split(command.replace("my-kedahttp", str(tmp_path)))
    full = kustomize(tmp_path, "full")
    kept = [key for key in full if "http.keda.sh/keep" in full[key]["metadata"].get("labels", {})]
    assert kept == ["Namespace/keda"]
    objects = kustomize(tmp_path, "standalone")  # What the cluster has.

    deleted = kubectl(*arguments, "--dry-run=server", "--output=name").stdout.split()

    assert "Namespace/keda" in objects and "namespace/keda" not in deleted
    assert len(deleted) == len(objects) - 1


def selected(api, kind, selector, namespace=None):
    """The names of what the API server finds for a selector."""
    assert set(selector) == {"matchLabels"}
    return {o["metadata"]["name"] for o in api.list(kind, namespace, selector["matchLabels"])}


def admits(api, policies, pod, port, caller):
    """What a network plugin would decide. The local cluster has none."""

    def is_caller(peer):
        namespaces = {pod.namespace}
        if "namespaceSelector" in peer:
            namespaces = selected(api, "Namespace", peer["namespaceSelector"])
        pods = peer.get("podSelector", {"matchLabels": {}})
        return caller.namespace in namespaces and (
            caller.name in selected(api, "Pod", pods, caller.namespace)
        )

    specs = [
        p for p in policies if pod.name in selected(api, "Pod", p["podSelector"], pod.namespace)
    ]
    rules = [rule for spec in specs for rule in spec["ingress"]]
    return not specs or any(
        "from" not in rule or any(map(is_caller, rule["from"]))
        for rule in rules
        if port in [entry["port"] for entry in rule["ports"]]
    )


def bystander(ns, name):
    """A Pod labelled `app: NAME`. Only its labels matter, so it never starts."""
    spec = {"containers": [{"name": "none", "image": "none"}], "nodeName": "none"}
    metadata = {"name": name, "labels": {"app": name}}
    pod = ns.apply({"kind": "Pod", "metadata": metadata, "spec": spec})

    def remove():
        with contextlib.suppress(OSError):
            pod.delete(gracePeriodSeconds=0)

    ns.cleanups.callback(remove)
    return pod


def test_the_components_select_the_real_pods(api, ns, tmp_path):
    keda, monitoring = ns.another(), ns.another()
    callers = {
        "keda": bystander(keda, "keda-operator"),
        "beside keda": bystander(keda, "other"),
        "prometheus": bystander(monitoring, "prometheus"),
        "named like keda": bystander(ns, "keda-operator"),
    }
    restrict(ns)
    authority = Certificate(tmp_path)
    secret(ns, f"{PREFIX}interceptor-tls", authority.issue("shop.example").files())
    values = {
        "namespaced": True,
        "highAvailability": {"enabled": True},
        "tls": {"enabled": True},
        "networkPolicies": {
            "enabled": True,
            "kedaNamespace": keda.name,
            "monitoringNamespace": monitoring.name,
        },
    }
    helm("install", "--namespace", ns.name, "kedahttp", CHART, values=values)
    mine = Installation(api, ns.name)
    services = {name: getattr(mine, name).wait_ready(2) for name in NAMES}

    tls = ssl.create_default_context(cadata=authority.pem)
    with socket.create_connection(mine.interceptor.address("proxy-tls"), timeout=30) as plain:
        tls.wrap_socket(plain, server_hostname="shop.example").close()

    api.versions |= {"PodDisruptionBudget": "policy/v1", "NetworkPolicy": "networking.k8s.io/v1"}
    for service in services.values():
        budget = ns.object("PodDisruptionBudget", service.name).get()["spec"]
        spread = service.read()["spec"]["template"]["spec"]["topologySpreadConstraints"]
        for selector in [budget["selector"], *(rule["labelSelector"] for rule in spread)]:
            assert selected(api, "Pod", selector, ns.name) == {pod.name for pod in service.pods()}

    policies = [policy["spec"] for policy in ns.list("NetworkPolicy")]
    callers |= {name: service.pod for name, service in services.items()}
    allowed = {
        f"{name} {port}": {
            who
            for who, caller in callers.items()
            if admits(api, policies, service.pod, number, caller)
        }
        for name, service in services.items()
        for port, number in service.pod.ports.items()
    }
    assert allowed == {
        "interceptor proxy": set(callers),
        "interceptor proxy-tls": set(callers),
        "interceptor admin": set(NAMES),
        "interceptor peer": set(NAMES),
        "interceptor metrics": {"prometheus"},
        "scaler grpc": {*NAMES, "keda"},
        "scaler admin": set(NAMES),
        "scaler metrics": {"prometheus"},
        "operator probes": set(),
        "operator metrics-http": {"prometheus"},
        "operator metrics-https": {"prometheus"},
    }

    hpa = ns.object("HorizontalPodAutoscaler", mine.interceptor.name)
    eventually(lambda: (hpa.condition("ScalingActive") or {}).get("reason"), "ValidMetricFound")


def listening(pod):
    tables = [Path(f"/proc/{pod.pid}/net/{name}") for name in ("tcp", "tcp6")]
    rows = [line.split() for table in tables for line in table.read_text().splitlines()]
    return {int(row[1].split(":")[1], 16) for row in rows if row[3] == "0A"}


def test_moved_ports_work_and_keep_their_policies(api, ns):
    """No network plugin and no Istio run here, so the policies are compared with the sockets."""
    install_stand_in_istio_crds(api)
    api.versions["NetworkPolicy"] = "networking.k8s.io/v1"
    restrict(ns)
    values = {
        "namespaced": True,
        "istio": {"enabled": True},
        "networkPolicies": {"enabled": True},
        "peerToken": {"create": True},
        "interceptor": {
            # The peer port takes the number that the admin port leaves.
            "env": {"KEDA_HTTP_ADMIN_PORT": "7001", "KEDA_HTTP_PEER_PORT": 9090},
            "args": ["--proxy-port=7000", "--otel-prom-exporter-port", "7002"],
        },
        "scaler": {"env": {"KEDA_HTTP_SCALER_PORT": 7003, "KEDA_HTTP_SCALER_ADMIN_PORT": 7004}},
        "operator": {
            "env": {"KEDA_HTTP_OPERATOR_METRICS_BIND_ADDRESS": ":7005"},
            "args": ["--health-probe-bind-address=:7006"],
        },
    }
    helm("install", "--namespace", ns.name, "kedahttp", CHART, values=values)
    mine = Installation(api, ns.name)

    wake_and_sleep(mine, ns)

    policies = [policy["spec"] for policy in ns.list("NetworkPolicy")]
    callers = {"scaler": mine.scaler.pod, "anyone": bystander(ns.another(), "other")}
    found = {}
    for name in NAMES:
        pod = getattr(mine, name).pod
        mesh = ns.object("PeerAuthentication", PREFIX + name).get()["spec"]
        assert selected(api, "Pod", mesh["selector"], ns.name) == {pod.name}
        for port in listening(pod):
            allowed = [who for who, it in callers.items() if admits(api, policies, pod, port, it)]
            mode = mesh["portLevelMtls"].get(str(port), {"mode": "STRICT"})["mode"]
            found[f"{name} {port}"] = (allowed, mode)
    assert found == {
        "interceptor 7000": (["scaler", "anyone"], "STRICT"),
        "interceptor 7001": (["scaler"], "PERMISSIVE"),
        "interceptor 9090": (["scaler"], "PERMISSIVE"),
        "interceptor 7002": ([], "PERMISSIVE"),
        "scaler 7003": (["scaler"], "PERMISSIVE"),
        "scaler 7004": (["scaler"], "STRICT"),
        "scaler 2223": ([], "PERMISSIVE"),
        "operator 7005": ([], "PERMISSIVE"),
        "operator 7006": ([], "STRICT"),
    }
