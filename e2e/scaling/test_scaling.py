"""Mode builtin: the operator sets replicas."""

import time

import pytest

from harness import background, consistently, eventually
from harness.scaling import operator_writes, schemaless_crd, wait_not_ready, wait_ready
from harness.workloads import App


def reasons(route):
    return {event["reason"] for event in route.events()}


def test_a_workload_wakes_scales_out_and_sleeps(kedahttp, ns):
    app = ns.app(replicas=0)
    route = ns.http_scaled_object(
        app, targetPendingRequests=2, replicas={"max": 2}, scaledownPeriod=2
    )
    wait_ready(route)
    kedahttp.interceptor.wait_for_route(route)

    response = kedahttp.interceptor.get(route.host)
    assert (response.status, response.headers["X-KEDA-HTTP-Cold-Start"]) == (200, "true")
    with kedahttp.interceptor.load(route.host, 12) as load:
        app.wait_ready(2)
        assert app.replicas() == 2
    assert set(load.outcomes()) == {200}

    eventually(app.replicas, 0)
    eventually(lambda: reasons(route), {"Woke", "WakeEnded", "ScaledUp", "Slept"})
    wait_ready(route)
    metrics = kedahttp.operator.metrics()
    assert metrics.sum("operator_wake_step_duration_seconds_count", step="start") > 0


@pytest.mark.slow
def test_requests_that_wait_for_a_start_are_not_taken_for_load(kedahttp, ns):
    app = ns.app(replicas=0, env={"READY_DELAY": 3600})
    route = ns.http_scaled_object(app, targetPendingRequests=10, replicas={"max": 4})
    wait_ready(route)
    kedahttp.interceptor.wait_for_route(route)

    # Five requests a second during a start of 20 s.
    held = []
    for _ in range(100):
        held.append(background(kedahttp.interceptor.get, route.host, timeout=120))
        time.sleep(0.2)
    eventually(lambda: kedahttp.interceptor.counts(route)["Waiting"], 100)
    assert 1 <= app.replicas() <= 2
    eventually(lambda: [pod for pod in app.pods() if pod.ip and not app.set_ready(True, pod)])

    assert {request.result().status for request in held} == {200}
    consistently(lambda: app.replicas() <= 2, True, seconds=3)


@pytest.mark.slow
def test_a_queue_behind_requests_that_never_end_gets_its_replicas(kedahttp, ns):
    app = ns.app(replicas=1).wait_ready()
    route = ns.interceptor_route(
        app,
        scalingMetric={"concurrency": {"targetValue": 1}},
        upstream={"maxConcurrencyPerPod": 1},
        autoscaling={},
    )
    kedahttp.interceptor.wait_for_route(route, endpoints=1)
    for _ in range(3):
        background(kedahttp.interceptor.get, route.host, "/?gate=a", timeout=120)

    app.wait_ready(3)
    assert app.replicas() == 3
    eventually(lambda: kedahttp.interceptor.counts(route)["Waiting"], 0)
    app.open_gate("a")


def test_two_routes_share_a_workload(kedahttp, ns):
    app = ns.app(replicas=0)
    first = ns.http_scaled_object(app, "first", scaledownPeriod=1)
    second = ns.interceptor_route(app, "second", autoscaling={"scaledownPeriod": 1})
    wait_ready(first, second)
    kedahttp.interceptor.wait_for_route(second)

    held = background(kedahttp.interceptor.get, second.host, "/?gate=a")
    eventually(app.seen)
    consistently(app.replicas, 1, seconds=2.5)
    first.delete()
    consistently(app.replicas, 1, seconds=0.5)
    app.open_gate("a")

    assert held.result().status == 200
    eventually(app.replicas, 0)


def test_a_stateful_set_wakes_and_sleeps(kedahttp, ns):
    app = ns.app(replicas=0, kind="StatefulSet")
    route = ns.interceptor_route(app, autoscaling={"scaledownPeriod": 1})
    kedahttp.interceptor.wait_for_route(route)

    assert kedahttp.interceptor.get(route.host).json()["pod"] == "app-0"
    eventually(app.replicas, 0)


def test_a_custom_kind_is_scaled_through_its_subresource(kedahttp, ns):
    group = f"{ns.name}.example.com"
    target = {"apiVersion": f"{group}/v1", "kind": "Pool", "name": "app"}
    app = ns.app(replicas=0)
    route = ns.interceptor_route(app, autoscaling={"scaleTargetRef": target, "scaledownPeriod": 1})
    assert "Pool" in wait_not_ready(route, "WorkloadNotScalable")

    scale = {"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"}
    ns.apply_cluster_wide(schemaless_crd(group, "v1", "Pool", {"scale": scale}))
    manifest = {"apiVersion": target["apiVersion"], "kind": "Pool", "metadata": {"name": "app"}}
    pool = eventually(lambda: ns.apply({**manifest, "spec": {"size": 0}}))
    wait_ready(route)
    kedahttp.interceptor.wait_for_route(route)

    held = background(kedahttp.interceptor.get, route.host)
    eventually(lambda: pool.get()["spec"]["size"], 1)
    app.scale(1)  # The test is the Pool's controller.
    assert held.result().status == 200
    eventually(lambda: pool.get()["spec"]["size"], 0)


def test_deleting_the_last_route_gives_the_original_count_back(kedahttp, ns):
    app = ns.app(replicas=2)
    first = ns.http_scaled_object(app, "first", scaledownPeriod=1)
    eventually(app.replicas, 0)
    second = ns.http_scaled_object(app, "second", scaledownPeriod=1)
    eventually(lambda: second.status()["originalReplicas"], 2)

    first.delete()
    second.patch({"spec": None})
    wait_not_ready(second, "InvalidSpec")
    assert app.replicas() == 0
    second.delete()

    eventually(app.replicas, 2)
    eventually(lambda: "Restored" in reasons(app))


def test_bounds_hold_against_edits_by_others(kedahttp, ns):
    app = ns.app(replicas=0)
    ns.http_scaled_object(app, replicas={"min": 1, "max": 1})
    eventually(app.replicas, 1)
    for replicas in (0, 2):
        app.scale(replicas)
        eventually(app.replicas, 1)


def test_a_slow_start_is_left_to_finish(kedahttp, ns):
    app = ns.app(replicas=0, env={"READY_DELAY": 3600})
    route = ns.http_scaled_object(app, scaledownPeriod=1)
    kedahttp.interceptor.wait_for_route(route)
    with kedahttp.interceptor.connect() as client:
        client.send_head(route.host)
        eventually(app.replicas, 1)

    consistently(app.replicas, 1, seconds=3)
    eventually(lambda: [pod for pod in app.pods() if pod.ip and not app.set_ready(True, pod)])
    eventually(app.replicas, 0)
    wait_ready(route)


def test_a_start_that_never_ends_is_given_up(kedahttp, ns):
    app = ns.app(replicas=1, env={"READY_DELAY": 3600})
    route = ns.http_scaled_object(app, scaledownPeriod=1, startupDeadline="2s")

    assert "no ready pod within 2s" in wait_not_ready(route, "StartupDeadlineExceeded")
    eventually(app.replicas, 0)


@pytest.mark.local
def test_a_route_costs_one_write_and_then_none(kedahttp, ns):
    app = ns.app(replicas=0)
    # Both caches have the app once this route is ready.
    wait_ready(ns.http_scaled_object(app, "scout"))
    old = ns.http_scaled_object(app, "old")
    new = ns.interceptor_route(app, "new", autoscaling={})
    measured = ns.interceptor_route(app, "measured")
    wait_ready(old, new, measured)

    def writes():
        return sorted(w for w in operator_writes(ns, kedahttp.operator) if w[2] != "scout")

    expected = [
        ("patch", "httpscaledobjects/status", "old"),
        ("patch", "interceptorroutes/status", "measured"),
        ("patch", "interceptorroutes/status", "new"),
    ]
    eventually(writes, expected)
    old.patch({"metadata": {"labels": {"touched": "yes"}}})
    consistently(writes, expected, seconds=4, every=2)


def test_the_status_follows_what_is_wrong(kedahttp, ns):
    app = App(ns.api, "Deployment", "app", ns.name)
    route = ns.http_scaled_object(app)
    assert 'Service "app" does not exist' in wait_not_ready(route, "ServiceNotFound")
    service = ns.service("app", ports=[{"name": "http", "port": 80, "protocol": "UDP"}])
    assert "no TCP port 80" in wait_not_ready(route, "PortNotFound")
    service.delete()
    ns.service("app")
    assert 'Deployment "app" does not exist' in wait_not_ready(route, "WorkloadNotFound")
    ns.app()
    wait_ready(route)

    route.edit(noWake={"rules": [{"methods": []}]})
    assert "spec.noWake.rules[0]" in wait_not_ready(route, "InvalidSpec")
    route.edit(noWake=None)
    wait_ready(route)
    status = route.status()
    assert (status["targetWorkload"], status["targetService"]) == (
        "apps/v1/Deployment/app",
        "app:80",
    )
    assert [c["observedGeneration"] for c in status["conditions"]] == [3]

    successor = ns.interceptor_route(app)
    wait_not_ready(route, "Superseded")
    successor.delete()
    wait_ready(route)


def test_the_status_says_which_rule_was_lost(kedahttp, ns):
    app, other = ns.app(), ns.another()
    shared = {"annotations": {"http.keda.sh/share-hosts-with": other.name}}
    first = ns.http_scaled_object(app, "first", metadata=shared)
    time.sleep(1.1)  # Age counts in whole seconds.
    rules = [{"hosts": [f"own.{ns.name}.test"]}, {"hosts": [first.host]}]
    neighbour = ns.interceptor_route(app, "neighbour", rules=rules)
    stranger = other.http_scaled_object(other.app(), hosts=[first.host])

    message = wait_not_ready(neighbour, "RuleConflict")
    assert "spec.rules[1]" in message and "HTTPScaledObject first" in message
    message = wait_not_ready(stranger, "RuleConflict").replace(first.host, "HOST")
    assert "HOST" in message and ns.name not in message and "HTTPScaledObject" not in message
    wait_ready(first)

    neighbour.delete()
    first.delete()
    wait_ready(stranger)


def test_the_go_finalizer_holds_up_no_deletion(kedahttp, ns):
    finalizers = ["httpscaledobject.http.keda.sh", "example.com/other"]
    route = ns.http_scaled_object(ns.app(), metadata={"finalizers": finalizers})
    route.delete()
    eventually(lambda: route.get()["metadata"]["finalizers"], ["example.com/other"])
    route.patch({"metadata": {"finalizers": None}})
    eventually(route.exists, False)


@pytest.mark.slow
def test_restarts_cost_a_loaded_workload_no_replica(install, ns):
    mine = install()
    app = ns.app(replicas=2).wait_ready()
    route = ns.http_scaled_object(app, targetPendingRequests=2, scaledownPeriod=10)
    mine.interceptor.wait_for_route(route, endpoints=2)
    held = [background(mine.interceptor.get, route.host, "/?gate=a", timeout=300) for _ in "1234"]
    eventually(lambda: mine.interceptor.counts(route)["Concurrency"], 4)

    mine.scaler.stop()
    mine.operator.restart()
    consistently(app.replicas, 2, seconds=11)
    mine.scaler.start()
    eventually(lambda: mine.operator.metrics().sum("operator_scaler_connected"), 1)
    consistently(app.replicas, 2, seconds=3)

    app.open_gate("a")
    assert [request.result().status for request in held] == [200] * 4
    eventually(app.replicas, 0)
    eventually(lambda: reasons(route) - {"WakeEnded"}, {"Slept"})
