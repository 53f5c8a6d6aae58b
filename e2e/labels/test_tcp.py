"""The interceptor's reserved ports. The tests write the reservations, so no operator runs."""

import datetime
import signal
import socket

import pytest

from harness import background, consistently, eventually, fetch, nghttp
from harness.clients import Connection
from harness.protocols import ProtocolApp

TCP, HTTP = 20000, 20001
GET = b"GET / HTTP/1.1\r\nHost: h\r\nConnection: close\r\n\r\n"


@pytest.fixture
def interceptor(install, ns):
    metadata = {"name": "ports"}
    rule = {"apiGroups": ["http.keda.sh"], "resources": ["portreservations"]}
    ns.apply(
        {"kind": "Role", "metadata": metadata, "rules": [{**rule, "verbs": ["list", "watch"]}]}
    )
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", **metadata}
    account = {"kind": "ServiceAccount", "name": "keda-add-ons-http-interceptor"}
    ns.apply({"kind": "RoleBinding", "metadata": metadata, "roleRef": role, "subjects": [account]})
    env = {
        "KEDA_HTTP_INTERCEPT": "true",
        "KEDA_HTTP_LOG_REQUESTS": "true",
        "KEDA_HTTP_SHUTDOWN_DELAY": "5s",
        "KEDA_HTTP_SERVICE_SYNC_PERIOD": "0s",
    }
    return install(interceptor={"env": env}).interceptor


def intercept(ns, app, **spec):
    return ns.interceptor_route(
        app, intercept=True, rules=None, target={"service": app.name}, **spec
    )


def port_of(app, listener, protocol, **changes):
    uid = app.service.get()["metadata"]["uid"]
    port = {"listener": listener, "service": app.name, "serviceUID": uid, "portName": "http"}
    return {**port, "protocol": protocol, "route": app.name, **changes}


def reserve(ns, interceptor, *ports, closed=()):
    spec = {"ports": [*ports, *closed]}
    kind = {"apiVersion": "http.keda.sh/v1beta1", "kind": "PortReservation"}
    ns.apply({**kind, "metadata": {"name": ns.name}, "spec": spec})
    listening = {str(port["listener"]): port["serviceUID"] for port in ports}
    eventually(lambda: interceptor.admin("/listeners").json()["listeners"], listening)


def write_slice(ns, labels, address):
    manifest = {"kind": "EndpointSlice", "metadata": {"name": "kedahttp", "labels": labels}}
    return ns.apply({**manifest, "addressType": "IPv4", "endpoints": [{"addresses": [address]}]})


def exchange(address):
    with socket.create_connection(address, timeout=60) as connection:
        connection.sendall(GET)
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read()


def pod_behind(connection):
    connection.send_head("h")
    return connection.read_response().json()["pod"]


def test_calls_are_held_counted_and_relayed_by_their_port_alone(interceptor, ns):
    app = ns.app()
    route = intercept(ns, app)
    admin_port = port_of(app, interceptor.address("admin")[1], "TCP")
    ports = port_of(app, TCP, "TCP"), port_of(app, HTTP, "HTTP")
    reserve(ns, interceptor, *ports, closed=[admin_port])
    eventually(lambda: interceptor.counts(route)["Waiting"], 0)
    ip = interceptor.pod.ip

    plain = background(exchange, (ip, TCP))
    request = background(fetch, (ip, HTTP), "/.kedahttp/ready", host="any.example")
    eventually(lambda: interceptor.counts(route)["Waiting"], 2)
    app.scale(1)

    assert plain.result().startswith(b"HTTP/1.1 200")
    assert b"X-KEDA" not in plain.result()
    assert "Host: any.example" in request.result().json()["head"]
    assert "X-Forwarded" not in request.result().json()["head"]
    eventually(lambda: interceptor.counts(route)["Concurrency"], 0)
    assert interceptor.metrics().sum("interceptor_tcp_bytes_total", to="pod") == len(GET)
    eventually(lambda: f"{len(GET)} bytes up" in interceptor.logs())


def test_the_pod_is_spoken_to_as_the_caller_speaks(interceptor, ns):
    app = ProtocolApp.deploy(ns, interceptor, replicas=1).wait_ready()
    reserve(
        ns,
        interceptor,
        port_of(app, HTTP, "HTTP", portName="h2c"),
        port_of(app, TCP, "GRPC", portName="http1"),
    )
    ip = interceptor.pod.ip

    assert '"HTTP/2' in nghttp(f"http://{ip}:{HTTP}/").decode()
    assert fetch((ip, TCP), "/").json()["version"] == "HTTP/1.1"


def test_no_connection_reaches_another_service(interceptor, ns):
    first, second = ns.app("first", replicas=1), ns.app("second", replicas=1)
    route = intercept(ns, first)
    reserve(ns, interceptor, port_of(first, HTTP, "HTTP"))
    address = (interceptor.pod.ip, HTTP)

    with Connection(address) as old:
        assert pod_behind(old).startswith("first")
        route.delete()
        reserve(ns, interceptor, port_of(second, HTTP, "HTTP"))
        assert fetch(address).json()["pod"].startswith("second")
        assert pod_behind(old).startswith("first")

    reserve(ns, interceptor, port_of(second, HTTP, "HTTP", serviceUID="of-an-earlier-one"))
    assert fetch(address).headers["X-KEDA-HTTP-Error"] == "no-upstream"
    released = port_of(second, HTTP, "HTTP", releasedAt="2026-01-01T00:00:00Z")
    reserve(ns, interceptor, closed=[released])

    def is_refused():
        with socket.socket() as probe:
            return probe.connect_ex(address) != 0

    eventually(is_refused)


def test_only_calls_from_outside_wait_for_all_parts(interceptor, ns):
    app, db = ns.app(), ns.app("db")
    route = intercept(
        ns,
        app,
        metadata={"labels": {"http.keda.sh/generated-from": "Namespace"}},
        autoscaling={"dependsOn": [{"scaleTargetRef": {"name": "db"}, "service": db.name}]},
    )
    reserve(ns, interceptor, port_of(app, HTTP, "HTTP"))

    with Connection((interceptor.pod.ip, HTTP)) as caller:
        caller.send_head("h")
        eventually(lambda: interceptor.counts(route)["Waiting"], 1)
        app.scale(1).wait_ready()
        consistently(caller.has_input, False, seconds=1)

        write_slice(ns, {"http.keda.sh/own-pods": "true"}, caller.socket.getsockname()[0])
        assert caller.read_response().status == 200
        counted = interceptor.counts(route)["RequestCount"]
        pod_behind(caller)
        assert interceptor.counts(route)["RequestCount"] == counted


def test_closed_hours_end_by_themselves(interceptor, ns):
    app = ns.app()
    route = intercept(ns, app)
    reserve(ns, interceptor, port_of(app, HTTP, "HTTP"))
    address = (interceptor.pod.ip, HTTP)

    def close_for(seconds):
        until = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(seconds=seconds)
        route.patch({"metadata": {"annotations": {"http.keda.sh/asleep-until": until.isoformat()}}})

    close_for(3600)
    assert 3000 < int(fetch(address).headers["Retry-After"]) <= 3600
    close_for(2)

    def is_held():
        with Connection(address) as caller:
            caller.send_head("h")
            eventually(lambda: caller.has_input() or interceptor.counts(route)["Waiting"])
            return not caller.has_input()

    eventually(is_held)


@pytest.mark.local
@pytest.mark.slow
def test_after_sigterm_it_listens_while_a_slice_or_a_stale_rule_leads_to_it(interceptor, ns):
    app = ns.app(replicas=1)
    intercept(ns, app)
    ours = {"endpointslice.kubernetes.io/managed-by": "kedahttp"}
    pod = interceptor.pod
    listing = write_slice(ns, {**ours, "kubernetes.io/service-name": app.name}, pod.ip)
    reserve(ns, interceptor, port_of(app, TCP, "TCP"))
    assert exchange((pod.ip, TCP)).startswith(b"HTTP/1.1 200")

    pod.signal(signal.SIGTERM)
    eventually(lambda: interceptor.admin("/readyz").status, 503)
    consistently(lambda: interceptor.admin("/readyz").status, 503, seconds=6)
    assert exchange((pod.ip, TCP)).startswith(b"HTTP/1.1 200")
    listing.delete()
    # As from a node whose rules lag for longer than the delay.
    consistently(lambda: exchange((pod.ip, TCP))[:12], b"HTTP/1.1 200", seconds=7)
    eventually(lambda: interceptor.pods()[0].restarts, 1)
