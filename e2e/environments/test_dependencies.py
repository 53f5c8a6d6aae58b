"""`dependsOn`, as far as the operator goes. In mode keda the ScaledObject CRD is a stand-in."""

import json

import pytest

from harness import audited_writes, background, consistently, eventually, local, services
from harness.scaling import (
    install_stand_in_scaled_objects,
    operator_writes,
    owners,
    wait_not_ready,
    wait_ready,
)

AGENT = '<script>alert("woke")</script>'
REQUEST = f'method "GET", path "/report", User-Agent {json.dumps(AGENT)}'


def need(workload, **fields):
    target = {"kind": workload.kind, "name": workload.name}
    return {"scaleTargetRef": target, "service": workload.name, **fields}


def recorded(route):
    records = route.status().get("dependencies", [])
    return {record["workload"]: record["originalReplicas"] for record in records}


def wakes(subject):
    return [event for event in subject.events() if event["reason"] == "Woke"]


def send(interceptor, route):
    headers = {"User-Agent": AGENT}
    return background(interceptor.get, route.host, "/report?secret=1", headers=headers)


def audited_states(ns, operator, route):
    """The audit log gets a write a little after readers see it."""
    writes = audited_writes(ns.name, operator.user)
    bodies = [e["requestObject"] for e in writes if f"/{route.name}/status" in e["requestURI"]]
    return [body["status"].get("state") for body in bodies]


def replicas_in(patch):
    return patch[-1]["value"] if isinstance(patch, list) else patch["spec"]["replicas"]


def scale_writes(ns):
    writes = [e for e in audited_writes(ns.name) if e["objectRef"].get("subresource") == "scale"]
    return [(e["objectRef"]["name"], replicas_in(e["requestObject"])) for e in writes]


@pytest.mark.slow
def test_a_routeless_stateful_set_comes_back_whole_and_is_given_back(install, ns):
    mine = install()
    db = ns.app("db", kind="StatefulSet", replicas=3)
    web, admin = ns.app("web"), ns.app("admin")
    route = ns.http_scaled_object(web, scaledownPeriod=2, dependsOn=[need(db)])
    other = ns.interceptor_route(admin, autoscaling={"scaledownPeriod": 1, "dependsOn": [need(db)]})
    eventually(db.replicas, 0)
    # Its sleep waits for one record, not for both.
    whole = {"apps/StatefulSet/db": 3}
    assert whole in (recorded(route), recorded(other))
    eventually(lambda: recorded(route) == recorded(other) == whole)

    mine.operator.restart()
    mine.interceptor.wait_for_route(route)
    db.wait_gone()
    answer = send(mine.interceptor, route)
    eventually(db.replicas, 3)
    assert answer.result().status == 200
    (event,) = eventually(lambda: wakes(db))
    assert "StatefulSet db from 0 to 3: Deployment web needs it" in event["message"]
    assert event["message"].endswith(REQUEST)
    (own,) = eventually(lambda: [e for e in wakes(route) if "Scaled Deployment" in e["message"]])
    assert "to 1: a request came at 2" in own["message"] and own["message"].endswith(REQUEST)
    eventually(db.replicas, 0)

    db.scale(2)  # Its owner has the last word on its size.
    eventually(lambda: recorded(route), {"apps/StatefulSet/db": 2})
    eventually(db.replicas, 0)

    route.delete()
    consistently(db.replicas, 0, seconds=1)
    other.delete()
    eventually(db.replicas, 2)


@pytest.mark.slow
@pytest.mark.local
def test_start_first_is_up_before_its_dependent_and_down_after_it(kedahttp, ns):
    web, db = ns.app("web", env={"EXIT_DELAY": 2}), ns.app("db", env={"READY_DELAY": 600})
    route = ns.http_scaled_object(web, scaledownPeriod=1, dependsOn=[need(db, startFirst=True)])
    wait_ready(route)
    kedahttp.interceptor.wait_for_route(route)

    answer = send(kedahttp.interceptor, route)
    eventually(db.replicas, 1)
    consistently(web.replicas, 0, seconds=2)
    eventually(lambda: db.control("/_ready?set=1"))
    assert answer.result().status == 200

    eventually(db.replicas, 0)
    assert web.ready_pods() == []
    eventually(lambda: scale_writes(ns), [("db", 1), ("web", 1), ("web", 0), ("db", 0)])


@pytest.mark.slow
@pytest.mark.local
def test_a_cycle_is_spelled_out_on_all_its_routes_and_still_sleeps(kedahttp, ns):
    a, b = ns.app("a"), ns.app("b")
    first = ns.http_scaled_object(a, scaledownPeriod=1, dependsOn=[need(b, startFirst=True)])
    wait_ready(first)
    second = ns.http_scaled_object(b, scaledownPeriod=1, dependsOn=[need(a, startFirst=True)])
    cycle = "Deployment a -> Deployment b -> Deployment a"
    assert cycle in wait_not_ready(first, "InvalidDependencies")
    wait_not_ready(second, "InvalidDependencies")

    second.edit(dependsOn=[need(a)])
    wait_ready(first, second)
    kedahttp.interceptor.wait_for_route(first)
    assert kedahttp.interceptor.get(first.host).status == 200
    eventually(lambda: (a.replicas(), b.replicas()), (0, 0))
    for app, route in (a, first), (b, second):
        app.wait_gone()
        eventually(lambda: route.status()["state"], "Asleep")
        eventually(lambda: audited_states(ns, kedahttp.operator, route)[-1], "Asleep")
        eventually(lambda: any(event["reason"] == "Slept" for event in route.events()))

    writes = operator_writes(ns, kedahttp.operator)
    consistently(lambda: operator_writes(ns, kedahttp.operator), writes, seconds=3, every=3)


@pytest.mark.local
def test_a_star_with_cycles_wakes_from_a_leaf_and_sleeps_as_one(kedahttp, ns):
    lead, db, *leaves = apps = [ns.app(name, replicas=0) for name in ("lead", "db", "a", "b")]
    needs = [need(db, startFirst=True), *map(need, leaves)]
    routes = [ns.http_scaled_object(lead, scaledownPeriod=2, dependsOn=needs)]
    for app in apps[1:]:
        routes.append(ns.http_scaled_object(app, scaledownPeriod=2, dependsOn=[need(lead)]))
    wait_ready(*routes)
    kedahttp.interceptor.wait_for_route(routes[-1])
    assert kedahttp.interceptor.get(routes[-1].host).status == 200

    once = sorted((app.name, count) for app in apps for count in (0, 1))
    eventually(lambda: sorted(scale_writes(ns)), once)
    consistently(lambda: sorted(scale_writes(ns)), once, seconds=3)
    writes = scale_writes(ns)
    assert writes.index(("db", 1)) < writes.index(("lead", 1))
    assert writes.index(("lead", 0)) < writes.index(("db", 0))


@pytest.mark.local
def test_a_start_does_not_wait_for_an_external_name(kedahttp, ns):
    web, api, db = ns.app("web", replicas=1), ns.app("api", replicas=0), ns.app("db")
    ns.service("alias", type="ExternalName", externalName="db.invalid", ports=None)
    wait_ready(ns.http_scaled_object(api, dependsOn=[need(db, service="alias", startFirst=True)]))
    ns.http_scaled_object(web, dependsOn=[need(api)])
    eventually(api.replicas, 1)  # No request has come, so this is the operator's own doing.


def rival_for(ns, app):
    """A ScaledObject that is not ours."""
    install_stand_in_scaled_objects(ns.api)
    spec = {"scaleTargetRef": {"name": app.name}, "triggers": [{"type": "cron"}]}
    ns.apply({"kind": "ScaledObject", "metadata": {"name": "own"}, "spec": spec})


@pytest.mark.local
def test_the_rest_wakes_without_a_dependency_that_is_missing_or_another_autoscalers(install, ns):
    web, db, cache = ns.app("web"), ns.app("db"), ns.app("cache")
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "cache"}
    rival_for(ns, cache)
    kedahttp = install()
    ghost = {"scaleTargetRef": {"name": "ghost"}, "service": "ghost"}
    route = ns.http_scaled_object(web, dependsOn=[ghost, need(db), {"scaleTargetRef": target}])
    message = wait_not_ready(route, "DependencyNotFound")
    assert 'Deployment "ghost" does not exist' in message
    assert 'Service "ghost" does not exist' in message

    kedahttp.interceptor.wait_for_route(route)
    assert kedahttp.interceptor.get(route.host).status == 200
    assert (db.replicas(), cache.replicas()) == (1, 0)

    late = ns.app("ghost")
    wait_ready(route)
    assert '"cache" is left alone: ScaledObject own' in route.condition()["message"]
    eventually(late.replicas, 1)  # No request has come, but its dependent is up.


@pytest.mark.local
def test_a_dependency_stays_up_under_an_app_that_another_autoscaler_runs(install, ns):
    web, db = ns.app("web", replicas=0), ns.app("db", replicas=1)
    rival_for(ns, web)
    install()
    route = ns.http_scaled_object(web, scaledownPeriod=1, dependsOn=[need(db)])
    wait_not_ready(route, "OtherAutoscaler")
    eventually(db.replicas, 0)
    web.scale(1)
    eventually(db.replicas, 1)
    consistently(db.replicas, 1, seconds=4)
    web.scale(0)
    eventually(db.replicas, 0)


@pytest.mark.slow
@pytest.mark.local
def test_keda_gets_a_scaled_object_for_a_dependency(install, api, ns):
    install_stand_in_scaled_objects(api)
    overlay = services.render(local.CHECKOUT / "deploy/overlays/keda-minimal")
    mine = services.PrivateInstallation(ns, overlay).add()
    db, web = ns.app("db", kind="StatefulSet"), ns.app("web")
    route = ns.http_scaled_object(web, scaledownPeriod=30, dependsOn=[need(db)])
    other = ns.http_scaled_object(ns.app("admin"), scaledownPeriod=70, dependsOn=[need(db)])
    wait_ready(route, other)

    made = ns.object("ScaledObject", "db-statefulset")
    eventually(lambda: owners(made), [("admin", False), ("web", False)])
    assert made.get()["spec"]["cooldownPeriod"] == 100
    assert made.get()["spec"]["initialCooldownPeriod"] == 120
    for name, workload in {"web": "Deployment.apps/web", made.name: "StatefulSet.apps/db"}.items():
        (trigger,) = ns.object("ScaledObject", name).get()["spec"]["triggers"]
        assert trigger["metadata"]["workload"] == workload

    refusal = "ScaledObject doesn't have correct scaleTargetRef specification"
    condition = {"type": "Ready", "status": "False", "message": refusal}
    made.patch({"status": {"conditions": [condition]}}, "status")
    assert 'StatefulSet "db"' in wait_not_ready(route, "DependencyNotFound")
    made.patch({"status": {"conditions": None, "originalReplicaCount": 3}}, "status")
    counts = "idleReplicaCount", "minReplicaCount", "maxReplicaCount"
    eventually(lambda: [made.get()["spec"].get(count) for count in counts], [0, 3, 3])
    eventually(lambda: recorded(route), {"apps/StatefulSet/db": 3})

    mine.interceptor.wait_for_route(route)
    answer = send(mine.interceptor, route)
    eventually(lambda: len(wakes(route)), 2)
    db.scale(1)
    web.scale(1)
    assert answer.result().status == 200
    for_web, for_db = sorted(wakes(route), key=lambda event: event["message"])
    assert for_web["message"].startswith("Asked KEDA to wake Deployment web: a request came at")
    assert for_db["message"].startswith("Asked KEDA to wake StatefulSet db: Deployment web needs")
    assert all(e["count"] == 1 and e["message"].endswith(REQUEST) for e in (for_web, for_db))

    db.delete()
    assert 'StatefulSet "db" does not exist' in wait_not_ready(other, "DependencyNotFound")
    other.delete()
    eventually(lambda: owners(made), [("web", False)])
    route.edit(dependsOn=None)
    eventually(made.exists, False)
    eventually(lambda: recorded(route), {})
