"""The state and the counts that `kubectl get` shows, and what they cost in writes."""

import time

import pytest

from harness import background, consistently, eventually
from harness.go_install import GO_RULES, READ_SLICES
from harness.scaling import (
    KEDA_MODE,
    install_stand_in_scaled_objects,
    operator_writes,
    wait_ready,
)


def row(route, titles="State Replicas ReadyPods"):
    """Cells of the table that the API server makes for kubectl."""
    as_table = {"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"}
    table = route.api.call("GET", route.path(), headers=as_table)
    names = [column["name"] for column in table["columnDefinitions"]]
    cells = dict(zip(names, table["rows"][0]["cells"]))
    return [cells[title] for title in titles.split()]


def shows(routes, *cells):
    eventually(lambda: [row(route) for route in routes], [list(cells)] * len(routes))


def test_the_columns_follow_a_wake_and_a_sleep(kedahttp, ns):
    app = ns.app(replicas=0)
    app.edit(template={"spec": {"serviceAccountName": "late"}})  # No Pod is made without it.
    old = ns.http_scaled_object(app, "old", scaledownPeriod=1)
    routes = [old, ns.interceptor_route(app, "new", autoscaling={"scaledownPeriod": 1})]
    shows(routes, "Asleep", 0, 0)

    kedahttp.interceptor.wait_for_route(old)
    answer = background(kedahttp.interceptor.get, old.host, "/?gate=a")
    shows(routes, "Waking", 1, 0)
    ns.apply({"kind": "ServiceAccount", "metadata": {"name": "late"}})
    shows(routes, "Awake", 1, 1)
    app.open_gate("a")
    assert answer.result().status == 200
    shows(routes, "Asleep", 0, 0)

    status = old.status()
    assert status["lastWake"]["cause"] == "a request came"
    steps = [step["name"] for step in status["lastWake"]["steps"]]
    # There is a step `probe` only with the component nudge.
    assert [step for step in steps if step != "probe"] == [
        "scheduling",
        "image",
        "start",
        "network",
    ]
    assert status["lastWake"]["time"][:19] <= status["lastUsed"][:19] <= status["asleepSince"][:19]
    assert row(old, "LastUsed") != [None]


def test_a_shared_workload_saves_once_and_a_broken_route_nothing(kedahttp, ns):
    app = ns.app(replicas=0)
    containers = app.get()["spec"]["template"]["spec"]["containers"]
    containers[0]["resources"] = {"requests": {"cpu": "250m", "memory": "64Mi"}}
    app.edit(template={"spec": {"containers": containers}})
    routes = [ns.interceptor_route(app, name, autoscaling={}) for name in ("a", "b")]

    def rates():
        return [route.status().get("saved", {}).get("rate") for route in routes]

    whole = {"seconds": 1, "workloadSeconds": 1, "millicoreSeconds": 250, "mebibyteSeconds": 64}
    eventually(rates, [whole, {**dict.fromkeys(whole, 0), "seconds": 1}])

    page = {"bodyFromConfigMap": {"name": "pages", "key": "wait"}}
    routes[0].edit(coldStart={"placeholder": {"response": page}})
    eventually(lambda: row(routes[0], "State Reason"), ["Broken", "ConfigMapNotFound"])
    eventually(rates, [None, whole])
    ns.pages("pages", {"other": ""})
    eventually(lambda: routes[0].status()["message"], 'ConfigMap "pages" has no key "wait"')

    routes[1].edit(autoscaling={"replicas": {"min": 1}})
    eventually(lambda: routes[1].status().get("keptAwakeBy"), [{"kind": "minimum", "name": "1"}])
    eventually(rates, [None, None])


@pytest.mark.local
def test_in_mode_keda_the_columns_follow_the_services_pods(install, api, ns):
    install_stand_in_scaled_objects(api)
    mine = install(
        "interceptor",
        "scaler",
        operator={"env": KEDA_MODE, "rules": [*GO_RULES["operator"], READ_SLICES]},
    )
    app = ns.app(replicas=0)
    routes = [ns.http_scaled_object(app, "old"), ns.interceptor_route(app, "new", autoscaling={})]
    shows(routes, "Asleep", 0, 0)

    mine.interceptor.wait_for_route(routes[0])
    answer = background(mine.interceptor.get, routes[0].host)
    shows(routes, "Waking", 0, 0)
    app.scale(2)
    assert answer.result().status == 200
    shows(routes, "Awake", 2, 2)
    app.scale(0)
    shows(routes, "Asleep", 0, 0)


def test_a_route_that_is_not_ready_shows_why(kedahttp, ns):
    app = ns.app(replicas=0)
    rules = [{"hosts": [f"both.{ns.name}.test"]}]
    wait_ready(ns.interceptor_route(app, "winner", rules=rules))
    loser = ns.interceptor_route(app, "loser", rules=rules)
    superseded = ns.http_scaled_object(app, "winner")
    broken = ns.http_scaled_object(app, "broken", noWake={"rules": [{"methods": []}]})

    eventually(lambda: row(loser, "State Reason"), ["Conflict", "RuleConflict"])
    eventually(lambda: row(superseded, "State Reason"), ["Conflict", "Superseded"])
    eventually(lambda: row(broken, "State Reason"), ["Broken", "InvalidSpec"])
    assert "spec.noWake.rules[0]" in row(broken, "Message")[0]
    broken.edit(noWake=None)
    shows([broken], "Asleep", 0, 0)


def test_the_workloads_column_has_the_defaults_and_its_field_does_not(kedahttp, ns):
    target = {"name": "app", "service": "app", "port": 80}
    route = ns.http_scaled_object(ns.app(), scaleTargetRef=target)
    eventually(lambda: row(route, "TargetWorkload"), ["apps/v1/Deployment/app"])
    assert route.status()["targetWorkload"] == "//app"


@pytest.mark.slow
@pytest.mark.local
def test_flapping_endpoints_cost_few_writes_and_the_last_state_is_shown(kedahttp, ns):
    service = ns.service("app")
    route = ns.interceptor_route(service)
    shows([route], "Asleep", 0, 0)

    def set_ready_pods(count):
        metadata = {"name": "app", "labels": {"kubernetes.io/service-name": "app"}}
        # No request is sent to these.
        endpoints = [{"addresses": [f"192.0.2.{number + 1}"]} for number in range(count)]
        fields = {"metadata": metadata, "addressType": "IPv4", "endpoints": endpoints}
        ns.apply({"kind": "EndpointSlice", "ports": [{"name": "http", "port": 8080}], **fields})

    began = time.monotonic()
    for count in range(1, 41):
        set_ready_pods(count)
        time.sleep(0.25)
    shows([route], "Awake", 40, 40)

    allowed = 1 + 4 + (time.monotonic() - began) / 15
    consistently(lambda: 2 <= len(operator_writes(ns, kedahttp.operator)) <= allowed, seconds=1)
