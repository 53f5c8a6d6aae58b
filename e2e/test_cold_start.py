"""What a route may do while its Service has no ready pod: placeholder, fallback, waiting room."""

import time

import pytest

from harness import background, consistently, eventually
from harness.scaling import wait_not_ready, wait_ready

COLD_START = "X-KEDA-HTTP-Cold-Start"
ERROR = "X-KEDA-HTTP-Error"


def placeholder(**response):
    return {"placeholder": {"response": response}}


def fallback(name, **port):
    return {"fallback": {"service": {"name": name, **(port or {"port": 80})}}}


def hold(interceptor, ns, route, count):
    clients = [ns.cleanups.enter_context(interceptor.connect()) for _ in range(count)]
    for client in clients:
        client.send_head(route.host)
    eventually(lambda: interceptor.counts(route)["Waiting"], count)
    return clients


def rejections(interceptor, route):
    labels = {"route_name": route.name, "route_namespace": route.namespace}
    return interceptor.metrics().sum("interceptor_cold_start_rejections_total", **labels)


def test_a_placeholder_answers_at_once_and_wakes_the_app(kedahttp, ns):
    interceptor = kedahttp.interceptor
    app = ns.app(replicas=0)
    route = ns.interceptor_route(app, coldStart=placeholder(body="<p>soon"), autoscaling={})
    interceptor.wait_for_route(route)

    response = interceptor.get(route.host)
    assert (response.status, response.text) == (503, "<p>soon")
    assert response.headers["Content-Type"] == "text/html; charset=utf-8"
    assert response.headers["Cache-Control"] == "no-store"
    assert COLD_START not in response.headers and ERROR not in response.headers
    assert interceptor.counts(route)["RequestCount"] == 1
    assert rejections(interceptor, route) == 0

    interceptor.wait_for_route(route, 1)
    eventually(lambda: interceptor.get(route.host).headers[COLD_START], "false")


def test_a_placeholder_takes_its_status_headers_and_body_from_the_route(kedahttp, ns):
    ns.pages("pages", {"soon.json": "{}"})
    headers = {"Cache-Control": "max-age=1", "Refresh": "2"}
    source = {"name": "pages", "key": "soon.json"}
    cold = placeholder(statusCode=202, headers=headers, bodyFromConfigMap=source)
    route = ns.interceptor_route(ns.app(replicas=0), coldStart=cold)

    eventually(lambda: kedahttp.interceptor.get(route.host).status, 202)
    response = kedahttp.interceptor.get(route.host)
    assert (response.text, response.headers["Content-Type"]) == ("{}", "application/json")
    assert response.headers.get_all("Cache-Control") == ["max-age=1"]
    assert response.headers["Refresh"] == "2"


def test_the_fallback_gets_the_whole_request_at_the_readiness_timeout(kedahttp, ns):
    interceptor = kedahttp.interceptor
    app, spare = ns.app(replicas=0, env={"READY_DELAY": 3600}), ns.app("spare", replicas=1)
    second = {"readiness": "1s"}
    failover = {"service": "spare", "port": 80, "timeoutSeconds": 1}
    routes = [
        ns.interceptor_route(app, "number", timeouts=second, coldStart=fallback("spare")),
        ns.interceptor_route(
            app, "name", timeouts=second, coldStart=fallback("spare", portName="http")
        ),
        ns.http_scaled_object(
            app, "old", timeouts={"conditionWait": "1h"}, coldStartTimeoutFailoverRef=failover
        ),
        ns.http_scaled_object(
            app,
            "zero",
            timeouts={"conditionWait": "1s"},
            coldStartTimeoutFailoverRef={**failover, "timeoutSeconds": 0},
        ),
    ]
    spare.wait_ready()

    def check(route):
        interceptor.wait_for_route(route)
        began = time.monotonic()
        response = interceptor.get(route.host, "/a?b", method="POST", body=b"kept")
        assert time.monotonic() - began > 0.9
        report = response.json()
        assert report["pod"].startswith("spare-") and COLD_START not in response.headers
        assert (report["target"], report["length"]) == ("/a?b", 4)
        assert ["Host", route.host] in report["headers"]

    for checked in [background(check, route) for route in routes]:
        checked.result()

    eventually(lambda: app.control("/_ready?set=1"))
    interceptor.wait_for_route(routes[0], 1)
    assert interceptor.get(routes[0].host).json()["pod"].startswith("app-")


def test_a_fallback_that_is_not_ready_is_dialled_until_the_request_times_out(kedahttp, ns):
    app, spare = ns.app(replicas=0), ns.app("spare", replicas=0)
    route = ns.interceptor_route(
        app, timeouts={"readiness": "10ms", "request": "2s"}, coldStart=fallback(spare.name)
    )
    wait_ready(kedahttp.interceptor.wait_for_route(route))
    assert kedahttp.interceptor.get(route.host).headers[ERROR] == "request-timeout"


@pytest.mark.slow
def test_a_route_with_a_fallback_waits_30_seconds_by_default(kedahttp, ns):
    ns.app("spare", replicas=1)
    route = ns.interceptor_route(ns.app(replicas=0), coldStart=fallback("spare"))
    kedahttp.interceptor.wait_for_route(route)
    began = time.monotonic()
    assert kedahttp.interceptor.get(route.host, timeout=90).json()["pod"].startswith("spare-")
    assert time.monotonic() - began > 29


@pytest.mark.parametrize(
    "overflow, answer",
    [
        ({}, (503, "Service Unavailable\n", "waiting-room-full")),
        (
            {"overflow": "Placeholder", **placeholder(statusCode=429, body="busy")},
            (429, "busy", None),
        ),
    ],
    ids=["Reject", "Placeholder"],
)
def test_requests_are_held_up_to_the_limit_and_the_rest_overflow(kedahttp, ns, overflow, answer):
    interceptor = kedahttp.interceptor
    app = ns.app(replicas=0)
    route = ns.interceptor_route(app, coldStart={"maxPendingRequests": 2, **overflow})
    neighbour = ns.interceptor_route(app, "neighbour")
    interceptor.wait_for_route(neighbour)
    held = hold(interceptor, ns, route, 2)

    for _ in range(3):
        response = interceptor.get(route.host)
        assert (response.status, response.text, response.headers[ERROR]) == answer
    assert rejections(interceptor, route) == 3
    held += hold(interceptor, ns, neighbour, 3)

    app.scale(1)
    assert [client.read_response().headers[COLD_START] for client in held] == ["true"] * 5
    running = [background(interceptor.get, route.host, "/?gate=end") for _ in range(3)]
    eventually(lambda: len(app.seen()), 8)
    app.open_gate("end")
    assert [request.result().status for request in running] == [200] * 3


def test_the_default_limit_yields_to_a_routes_own(install, ns):
    app = ns.app(replicas=0)
    usual = ns.interceptor_route(app)
    roomy = ns.interceptor_route(app, "roomy", coldStart={"maxPendingRequests": 3})
    env = {"KEDA_HTTP_COLD_START_MAX_PENDING_REQUESTS": 1, "KEDA_HTTP_WORKERS": 2}
    interceptor = install(interceptor={"env": env}).interceptor
    for route, limit in ((usual, 1), (roomy, 3)):
        hold(interceptor, ns, route, limit)
        assert interceptor.get(route.host).headers[ERROR] == "waiting-room-full"


def test_a_named_port_follows_its_service_and_harms_no_other_route(kedahttp, ns):
    interceptor = kedahttp.interceptor
    app = ns.app(replicas=1)
    probe = {"staticRoutes": [{"rules": [{"paths": [{"value": "/probe"}]}], "response": {}}]}
    named = ns.interceptor_route(
        app, "named", target={"service": "app", "portName": "web"}, **probe
    )
    old = ns.http_scaled_object(app, "old", scaleTargetRef={"service": "app", "portName": "web"})
    sound = interceptor.wait_for_route(ns.interceptor_route(app), 1)

    for route in (named, old):
        interceptor.wait_for_route(route, 1)
        for path in ("/", "/probe"):
            response = interceptor.get(route.host, path)
            assert (response.status, response.text) == (500, "Internal Server Error\n")
        assert 'no TCP port "web"' in wait_not_ready(route, "PortNotFound")
        interceptor.wait_for_log(route, 'has no port named "web"')
    assert interceptor.get(sound.host).status == 200

    ports = [{"name": "other", "port": 79}, {"name": "web", "port": 81, "targetPort": "http"}]
    app.service.edit(ports=ports)
    for route in (named, old):
        eventually(lambda: interceptor.get(route.host).status, 200)
    wait_ready(named, old)
    assert old.status()["targetService"] == "app:0"


def test_a_missing_service_is_named_in_the_status_and_the_log(kedahttp, ns):
    interceptor = kedahttp.interceptor
    app = ns.app(replicas=0)
    number = ns.interceptor_route(app, "number", target={"service": "lost", "port": 80})
    name = ns.interceptor_route(app, "name", target={"service": "lost", "portName": "http"})
    for route in (number, name):
        assert 'Service "lost" does not exist' in wait_not_ready(route, "ServiceNotFound")
        interceptor.wait_for_log(route, f'Service "{ns.name}/lost" does not exist')

    assert interceptor.get(name.host).status == 500
    (client,) = hold(interceptor, ns, number, 1)
    consistently(client.has_input, False, seconds=0.5)


@pytest.mark.parametrize(
    "cold, status, reason, cause",
    [
        (fallback("lost"), 502, "ServiceNotFound", "does not exist"),
        (fallback("app", portName="web"), 500, "PortNotFound", 'has no port named "web"'),
    ],
    ids=["service", "port"],
)
def test_a_broken_fallback_fails_only_the_requests_that_need_it(
    kedahttp, ns, cold, status, reason, cause
):
    interceptor = kedahttp.interceptor
    app = ns.app(replicas=0)
    route = ns.interceptor_route(app, timeouts={"readiness": "10ms"}, coldStart=cold)
    assert "spec.coldStart.fallback" in wait_not_ready(route, reason)
    interceptor.wait_for_log(route, cause)
    assert interceptor.get(route.host).status == status

    app.scale(1)
    eventually(lambda: interceptor.get(route.host).status, 200)
