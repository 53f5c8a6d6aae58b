"""With the component nudge, a start waits for the app, and not for the kubelet's timers.

The probes' period is far longer than any wait here, so the kubelet alone would never be in time.
"""

import signal

import pytest
import yaml

from harness import ApiError, background, consistently, eventually, fetch, labels, local
from harness.workloads import real_probes

pytestmark = pytest.mark.local

HTTP = {"httpGet": {"path": "/_ready", "port": "http"}}
MARK = "probed.http.keda.sh"
NUDGE = "http.keda.sh/nudged-at"
# Service "app" serves after SIGUSR1.
GRPC_SERVER = """
import concurrent.futures, signal, grpc
signals = []
signal.signal(signal.SIGUSR1, lambda *_: signals.append(1))
def check(request, context):
    serves = request == b"\\n\\x03app" and signals
    return bytes([8, 1 if serves else 2])
server = grpc.server(concurrent.futures.ThreadPoolExecutor(2))
methods = {"Check": grpc.unary_unary_rpc_method_handler(check)}
health = grpc.method_handlers_generic_handler("grpc.health.v1.Health", methods)
server.add_generic_rpc_handlers([health])
server.add_insecure_port("0.0.0.0:8080")
server.start()
print("listening", flush=True)
server.wait_for_termination()
"""


def slow_app(ns, name="app", *, replicas=0, command=None, **probes):
    """It listens at once, and is not ready before `set_ready`."""

    def edit(manifest):
        real_probes(manifest)
        (container,) = manifest["spec"]["template"]["spec"]["containers"]
        del container["readinessProbe"]
        times = {"periodSeconds": 600, "timeoutSeconds": 10}
        container.update({kind: {**times, **probe} for kind, probe in probes.items()})
        container["command"] = command or container["command"]

    return ns.app(name, replicas=replicas, env={"READY_DELAY": 600}, grace=1, edit=edit)


def listening_pod(app):
    eventually(lambda: app.control("/_seen"))
    return app.pods()[0]


def marks(ns):
    slices = ns.list("EndpointSlice")
    return [one for one in slices if MARK in one["metadata"]["labels"].values()]


def was_nudged(pod):
    return NUDGE in pod.get()["metadata"].get("annotations", {})


def test_a_request_goes_to_a_pod_just_while_its_own_probes_pass(intercepting, ns):
    interceptor = intercepting.interceptor
    app = slow_app(ns, startupProbe=HTTP, readinessProbe=HTTP)
    route = interceptor.wait_for_route(ns.http_scaled_object(app))
    held = background(interceptor.get, route.host)
    listening_pod(app)
    consistently(app.seen, [], seconds=1)

    app.set_ready(True)

    assert held.result().status == 200
    assert not app.ready_pods()
    (mark,) = marks(ns)
    assert not mark["endpoints"]

    app.set_ready(False)

    eventually(lambda: marks(ns), [])
    interceptor.wait_for_route(route, endpoints=0)


def test_a_grpc_probe_must_say_serving(intercepting, ns):
    command = ["python3", "-B", "-s", "-c", GRPC_SERVER]
    probe = {"grpc": {"port": 8080, "service": "app"}}
    app = slow_app(ns, replicas=1, command=command, startupProbe=probe)
    route = intercepting.interceptor.wait_for_route(ns.interceptor_route(app))
    eventually(lambda: "listening" in app.logs())
    consistently(lambda: marks(ns), [], seconds=1)

    app.pods()[0].signal(signal.SIGUSR1)

    intercepting.interceptor.wait_for_route(route, endpoints=1)
    app.scale(0)
    eventually(lambda: marks(ns), [])


def test_the_kubelet_is_nudged_unless_the_route_says_otherwise(intercepting, ns):
    apps = {}
    for mode in ("Disabled", "Nudge"):
        apps[mode] = app = slow_app(ns, mode.lower(), readinessProbe=HTTP)
        ns.interceptor_route(app, fastStart=mode)
        app.scale(1)
    for app in apps.values():
        listening_pod(app)
        app.set_ready(True)

    apps["Nudge"].wait_ready()

    assert not was_nudged(apps["Disabled"].pods()[0])


def test_a_pod_that_shuts_the_operator_out_is_only_nudged(intercepting, ns):
    app = slow_app(ns, readinessProbe={**HTTP, "timeoutSeconds": 2, "periodSeconds": 20})
    route = intercepting.interceptor.wait_for_route(ns.http_scaled_object(app))
    held = background(intercepting.interceptor.get, route.host)
    pod = listening_pod(app)

    with pod.blocked("http", source=intercepting.operator.pod.ip, silently=True):
        eventually(lambda: was_nudged(pod))
        assert not marks(ns) and not app.seen()
        app.set_ready(True)

        assert held.result().status == 200
        assert app.ready_pods()


def test_a_labelled_environment_waits_for_no_startup_probe(intercepting, ns):
    web, db = (ns.app("web", replicas=1, grace=1), slow_app(ns, "db", startupProbe=HTTP))
    db.scale(1)
    labels.label(web.service)
    labels.label(ns.itself)
    listening_pod(db)

    db.set_ready(True)

    for app in (web, db):
        address = (app.service.get()["spec"]["clusterIP"], app.SERVICE_PORT)
        eventually(lambda: fetch(address).status, 200)
    assert not db.ready_pods()


def test_the_rights_are_held_to_the_annotation_and_to_empty_slices(intercepting, ns):
    name = "keda-add-ons-http-operator"
    patch = local.CHECKOUT / "deploy/components/nudge/operator-rights.yaml"
    metadata = {"name": "nudge"}
    rules = [step["value"] for step in yaml.safe_load(patch.read_text())]
    ns.apply({"kind": "Role", "metadata": metadata, "rules": rules})
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", **metadata}
    account = {"kind": "ServiceAccount", "name": name, "namespace": ns.name}
    ns.apply({"kind": "RoleBinding", "metadata": metadata, "roleRef": role, "subjects": [account]})
    spec = {
        "containers": [{"name": "main", "image": "none"}],
        "automountServiceAccountToken": False,
        "nodeSelector": {"no": "node"},
    }
    pod = ns.apply({"kind": "Pod", "metadata": {"name": "pod"}, "spec": spec})

    def may(method, path, body):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        user = {"Impersonate-User": f"system:serviceaccount:{ns.name}:{name}"}
        try:
            ns.api.call(method, f"{path}?dryRun=All", body, kind, user)
        except ApiError as error:
            assert "kedahttp may" in str(error)
            return False
        return True

    def creates(manager=MARK, service=MARK, **fields):
        named = {"endpointslice.kubernetes.io/managed-by": manager}
        named["kubernetes.io/service-name"] = service
        body = {"metadata": {"name": "slice", "labels": named}, "addressType": "IPv4", **fields}
        return may("POST", ns.api.path("EndpointSlice", ns.name), body)

    eventually(lambda: creates(manager="kedahttp"), False)
    assert creates()
    assert not creates(service="web")
    assert not creates(endpoints=[{"addresses": ["192.0.2.1"]}])
    assert may("PATCH", pod.path(), {"metadata": {"annotations": {NUDGE: "now"}}})
    for change in (
        {"metadata": {"annotations": {NUDGE: "now", "other": "text"}}},
        {"metadata": {"labels": {"http.keda.sh/gated": "true"}}},
        {"spec": {"containers": [{"name": "main", "image": "other"}]}},
    ):
        assert not may("PATCH", pod.path(), change), change
