"""The triggers that are read from the Kubernetes API, in mode builtin."""

import re

import pytest

from harness import consistently, eventually, kubectl
from harness.scaling import grant_triggers_component, wait_ready

BUSY_CORES = 0.08
CPU = {
    "type": "cpu",
    "metricType": "AverageValue",
    "metadata": {"value": "2", "activationValue": "30m"},
}
MEMORY = {
    "type": "memory",
    "metricType": "AverageValue",
    "metadata": {"value": "1Gi", "activationValue": "48Mi"},
}
UNITS = {"n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1, "Ki": 1 << 10, "Mi": 1 << 20}


@pytest.fixture
def granted(kedahttp, ns):
    grant_triggers_component(ns)


def usage(app, resource):
    """The most that one of its containers uses, in cores or bytes."""
    path = f"/apis/metrics.k8s.io/v1beta1/namespaces/{app.namespace}/pods"
    pods = app.api.call("GET", f"{path}?labelSelector=app%3D{app.name}")["items"]
    texts = [container["usage"][resource] for pod in pods for container in pod["containers"]]
    amounts = [re.fullmatch(r"(\d+)(\D*)", text).groups() for text in texts]
    return max((int(number) * UNITS[unit] for number, unit in amounts), default=0)


def busy_app(ns, resource, **options):
    app = ns.app(replicas=1, **options).wait_ready()
    if resource == "cpu":
        app.work(cores=BUSY_CORES)
        eventually(lambda: usage(app, "cpu") > BUSY_CORES * 0.6)
    else:
        app.work(mebibytes=64)
        eventually(lambda: usage(app, "memory") > 64 << 20)
    return app


def scale_on(ns, app, *triggers, period=2, **fields):
    autoscaling = {"pollingInterval": 1, "scaledownPeriod": period, "triggers": triggers, **fields}
    route = ns.interceptor_route(app, autoscaling=autoscaling)
    wait_ready(route)
    return route


def with_metadata(trigger, **metadata):
    return {**trigger, "metadata": {**trigger["metadata"], **metadata}}


def pod_spec(manifest):
    return manifest["spec"]["template"]["spec"]


def wait_for_log(kedahttp, route, text):
    eventually(lambda: re.search(f"{re.escape(route.key)}.*{text}", kedahttp.scaler.logs()))


@pytest.mark.slow
@pytest.mark.parametrize(
    "resource, kind", [("cpu", "Deployment"), ("memory", "Deployment"), ("cpu", "StatefulSet")]
)
def test_a_busy_pod_stays_awake_without_requests_until_it_stops(granted, ns, resource, kind):
    app = busy_app(ns, resource, kind=kind)
    # It does not sleep on a failing trigger either, so its sleep shows that both were read.
    scale_on(ns, app, CPU, MEMORY, period=3)

    consistently(app.replicas, 1, seconds=7)
    app.work()

    eventually(app.replicas, 0)


@pytest.mark.slow
def test_utilization_above_value_scales_out(granted, ns):
    def request_little(manifest):
        pod_spec(manifest)["containers"][0]["resources"] = {"requests": {"cpu": "20m"}}

    app = busy_app(ns, "cpu", edit=request_little)
    trigger = {"type": "cpu", "metricType": "Utilization", "metadata": {"value": "100"}}

    scale_on(ns, app, trigger, period=300, replicas={"max": 2})

    eventually(app.replicas, 2)


def test_usage_never_wakes_a_workload(granted, ns):
    app = busy_app(ns, "memory", env={"EXIT_DELAY": 60}, grace=60)
    (pod,) = app.scale(0).pods()

    scale_on(ns, app, with_metadata(MEMORY, value="1Mi"))

    consistently(app.replicas, 0, seconds=3)
    assert usage(app, "memory") > 64 << 20
    pod.delete(gracePeriodSeconds=0)


@pytest.mark.slow
def test_only_the_named_container_counts(granted, ns):
    def add_idler(manifest):
        idler = {"name": "idler", "image": "python:3-slim", "command": ["sleep", "600"]}
        pod_spec(manifest)["containers"].append(idler)

    app = busy_app(ns, "memory", edit=add_idler, grace=1)
    route = scale_on(ns, app, with_metadata(MEMORY, containerName="app"), period=1)
    consistently(app.replicas, 1, seconds=3)

    route.edit(autoscaling={"triggers": [with_metadata(MEMORY, containerName="idler")]})

    eventually(app.replicas, 0)


def test_other_pods_wake_and_scale_a_workload(granted, ns):
    app, workers = ns.app(), ns.app("workers", replicas=1)
    metadata = {"podSelector": "app in (workers)", "value": "0.5", "activationValue": "1"}
    trigger = {"type": "kubernetes-workload", "metadata": metadata}
    scale_on(ns, app, trigger, period=1, replicas={"max": 2})
    consistently(app.replicas, 0, seconds=2)

    workers.scale(2)
    eventually(app.replicas, 2)

    workers.scale(1)
    eventually(app.replicas, 0)


def test_a_missing_right_is_named_and_blocks_sleep(kedahttp, ns):
    app = ns.app(replicas=1).wait_ready()
    scaling = {"pollingInterval": 1, "scaledownPeriod": 1, "triggers": [MEMORY]}
    route = ns.interceptor_route(app, autoscaling=scaling)

    wait_for_log(kedahttp, route, "get deployments.apps/scale .* deploy/components/triggers")
    consistently(app.replicas, 1, seconds=3)

    grant_triggers_component(ns)
    eventually(app.replicas, 0)


@pytest.mark.slow
@pytest.mark.local
def test_kubectl_top_and_an_hpa_read_the_local_metrics(ns):
    ns.app("other", replicas=1).wait_ready()
    app = busy_app(ns, "memory")
    target = {"type": "AverageValue", "averageValue": "20Mi"}
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": app.name},
        "maxReplicas": 2,
        "metrics": [{"type": "Resource", "resource": {"name": "memory", "target": target}}],
    }

    top = kubectl("top", "pods", "--no-headers", f"--namespace={ns.name}", "--selector=app=app")
    name, _, memory = top.stdout.split()
    assert name == app.pods()[0].name
    assert 64 < int(memory.removesuffix("Mi")) < 128

    ns.apply({"kind": "HorizontalPodAutoscaler", "metadata": {"name": "app"}, "spec": spec})
    eventually(app.replicas, 2)


@pytest.mark.slow
def test_the_local_metrics_are_discovered_after_a_restart(api_server, tmp_path):
    api_server.restart()

    listed = kubectl("api-resources", "--api-group=metrics.k8s.io", f"--cache-dir={tmp_path}")
    assert "PodMetrics" in listed.stdout
