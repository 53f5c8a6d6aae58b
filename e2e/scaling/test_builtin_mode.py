"""Mode builtin beyond requests: fallback and its status, behavior, pauses and other autoscalers."""

import pytest

from harness import consistently, eventually
from harness.scaling import condition_writes, cron_now, hpa_for, wait_not_ready, wait_ready

KEDA = "autoscaling.keda.sh/"


def changes(route):
    events = sorted(route.events(), key=lambda event: event["metadata"]["name"])
    told = [event["message"] for event in events if event["reason"] != "WakeEnded"]
    return [message.removeprefix("Scaled Deployment app ") for message in told]


def annotate(route, name, value):
    route.patch({"metadata": {"annotations": {KEDA + name: value}}})


@pytest.mark.slow
def test_a_failing_source_costs_one_status_write_each_way(kedahttp, ns):
    source = ns.app("source", replicas=1, grace=0)
    source.wait_ready(1).wait_reachable()
    url = f"http://source.{ns.name}:{source.SERVICE_PORT}/"
    metadata = {"url": url, "valueLocation": "length", "targetValue": "1", "timeout": "1s"}
    app = ns.app(replicas=1)
    route = ns.http_scaled_object(
        app,
        pollingInterval=1,
        triggers=[{"type": "metrics-api", "name": "jobs", "metadata": metadata}],
        fallback={"failureThreshold": 2, "replicas": 2},
    )

    def state():
        return route.condition("Fallback")["status"], route.status()["health"]["jobs"]["status"]

    def status_writes():
        return condition_writes(ns, kedahttp.operator)

    eventually(lambda: route.condition("Fallback") and state(), ("False", "Happy"))
    consistently(state, ("False", "Happy"), seconds=1)  # The audit log lags a little.
    before = status_writes()
    source.scale(0)
    eventually(state, ("True", "Failing"))
    eventually(
        lambda: changes(route)[-1:], ["from 1 to 2: the fallback holds 2 after failures of jobs"]
    )
    assert app.replicas() == 2
    eventually(status_writes, before + 1)
    source.scale(1)
    eventually(state, ("False", "Happy"))
    eventually(status_writes, before + 2)
    consistently(status_writes, before + 2, seconds=1, every=1)

    route.edit(fallback=None)
    eventually(lambda: "health" not in route.status())
    assert [condition["type"] for condition in route.status()["conditions"]] == ["Ready"]


def test_a_trigger_wakes_straight_to_its_count_beside_one_that_is_refused(kedahttp, ns):
    app = ns.app(replicas=0)
    kafka = {"type": "kafka", "metadata": {"topic": "orders"}}
    route = ns.http_scaled_object(app, triggers=[cron_now(2), kafka])

    assert 'the type "kafka" needs KEDA' in wait_not_ready(route, "InvalidScaling")
    eventually(lambda: changes(route), ["from 0 to 2: office asks for 2.00"])
    assert app.replicas() == 2


@pytest.mark.slow
def test_behavior_limits_the_steps(kedahttp, ns):
    app = ns.app(replicas=3)
    policies = [{"type": "Pods", "value": 1, "periodSeconds": 2}]
    behavior = {"scaleDown": {"stabilizationWindowSeconds": 0, "policies": policies}}
    route = ns.http_scaled_object(
        app, advanced={"horizontalPodAutoscalerConfig": {"behavior": behavior}}
    )

    eventually(lambda: [change[:11] for change in changes(route)], ["from 3 to 2", "from 2 to 1"])
    assert changes(route)[0].endswith("behavior allows no more for now")


def test_annotations_pause_a_workload_and_hold_it_awake(kedahttp, ns):
    app = ns.app(replicas=0)
    paused = {"annotations": {KEDA + "paused": "true", KEDA + "force-activation": "true"}}
    route = ns.http_scaled_object(app, metadata=paused, scaledownPeriod=1)
    wait_ready(route)
    assert f"{KEDA}paused=true is in effect" in route.condition()["message"]
    consistently(app.replicas, 0, seconds=0.5)

    annotate(route, "paused", None)
    eventually(app.replicas, 1)
    annotate(route, "paused-replicas", "none")
    assert "paused-replicas" in wait_not_ready(route, "InvalidScaling")
    annotate(route, "paused-replicas", "0")
    eventually(
        lambda: changes(route),
        [
            f"from 0 to 1: the annotation {KEDA}force-activation holds it awake",
            f"from 1 to 0: the annotation {KEDA}paused-replicas sets it",
        ],
    )


def test_the_initial_cooldown_delays_sleep(kedahttp, ns):
    app = ns.app(replicas=1)
    app.wait_ready(1)
    route = ns.http_scaled_object(app, scaledownPeriod=0, initialCooldownPeriod=3600)
    wait_ready(route)
    consistently(app.replicas, 1, seconds=2)
    route.edit(initialCooldownPeriod=1)
    eventually(app.replicas, 0)


def test_a_route_takes_over_from_an_hpa_that_goes(kedahttp, ns):
    app = ns.app(replicas=0)
    hpa = hpa_for(ns, app, 2)
    route = ns.http_scaled_object(app)
    eventually(lambda: "HorizontalPodAutoscaler app" in (route.condition() or {})["message"])

    route.edit(replicas={"min": 3})
    eventually(app.replicas, 2)
    consistently(app.replicas, 2, seconds=0.5)
    hpa.delete()
    eventually(app.replicas, 3)
    wait_ready(route)
