"""Apps that sleep too early, or never."""

import time

import pytest

from harness import background, consistently, eventually
from harness.scaler_client import scaler_client
from harness.scaling import wait_ready

pytestmark = pytest.mark.slow

COLD_START = "X-KEDA-HTTP-Cold-Start"
RATE = {"requestRate": {"targetValue": 100, "window": "5s"}}


def seconds_until_asleep(app, since):
    eventually(app.replicas, 0, timeout=120)
    return time.monotonic() - since


def test_short_requests_between_polls_keep_one_pod(kedahttp, ns):
    app = ns.app(replicas=0)
    metric = {"concurrency": {"targetValue": 100}}
    route = ns.http_scaled_object(app, scalingMetric=metric, scaledownPeriod=10)
    kedahttp.interceptor.wait_for_route(route)

    responses = [kedahttp.interceptor.get(route.host)]
    for _ in range(12):
        time.sleep(5)
        responses.append(kedahttp.interceptor.get(route.host))

    assert [response.headers[COLD_START] for response in responses] == ["true"] + ["false"] * 12
    assert len({response.json()["pod"] for response in responses}) == 1
    assert sorted(event["reason"] for event in route.events()) == ["WakeEnded", "Woke"]


def test_a_short_rate_window_does_not_shorten_the_scaledown_period(kedahttp, ns):
    app = ns.app(replicas=0)
    route = ns.http_scaled_object(app, scalingMetric=RATE, scaledownPeriod=30)
    kedahttp.interceptor.wait_for_route(route)

    sent = time.monotonic()
    assert kedahttp.interceptor.get(route.host).status == 200
    answered = time.monotonic()

    assert seconds_until_asleep(app, sent) >= 30
    # Under the 60 s of the autoscaler's own window, which must not delay sleep.
    assert time.monotonic() - answered < 55


def test_a_long_request_keeps_a_route_active_that_scales_on_rate_alone(kedahttp, ns):
    app = ns.app(replicas=0)
    route = ns.http_scaled_object(app, scalingMetric=RATE, scaledownPeriod=5)
    kedahttp.interceptor.wait_for_route(route)
    keda = scaler_client(ns, kedahttp.scaler)
    answer = background(kedahttp.interceptor.get, route.host, "/?gate=end", timeout=180)
    eventually(app.seen)

    consistently(lambda: (app.replicas(), keda.is_active(route)), (1, True), seconds=40, every=1)
    assert keda.value(route) == 0, "the rate has long forgotten the request"
    app.open_gate("end")

    assert answer.result().status == 200
    eventually(app.replicas, 0)


def test_a_running_app_that_gets_a_route_sleeps_after_one_whole_period(kedahttp, ns):
    young, old = ns.app("young", replicas=2).wait_ready(), ns.app("old", replicas=1).wait_ready()

    def seconds_awake(app, period):
        began = time.monotonic()
        ns.http_scaled_object(app, scaledownPeriod=period)
        return seconds_until_asleep(app, began)

    long_period = background(seconds_awake, young, 60)
    time.sleep(11)  # Running for longer than its period is the same as running for days.
    assert seconds_awake(old, 10) >= 10
    assert long_period.result() >= 60


def test_a_namespace_with_sleeping_routes_can_be_deleted(kedahttp, ns):
    app = ns.app(replicas=2)
    wait_ready(
        ns.http_scaled_object(app, "old", scaledownPeriod=1),
        ns.interceptor_route(app, "new", autoscaling={"scaledownPeriod": 1}),
    )
    eventually(app.replicas, 0)

    namespace = ns.api.object("Namespace", ns.name)
    namespace.delete()
    eventually(namespace.exists, False, timeout=120)
