"""Hand-written routes with `intercept: true`: taking a Service over, and each way of letting go."""

import json
import subprocess

import pytest

from harness import background, consistently, eventually, fetch, labels, local
from harness.api import kubectl
from harness.clients import Load
from harness.workloads import App

pytestmark = [pytest.mark.local, pytest.mark.slow]

KEY = "http.keda.sh/intercepted"
OURS = {"endpointslice.kubernetes.io/managed-by": "kedahttp"}
WRITE = ["list", "watch", "create", "patch", "delete"]
RIGHTS = {
    "operator": [
        {"apiGroups": [""], "resources": ["services"], "verbs": WRITE},
        {"apiGroups": ["discovery.k8s.io"], "resources": ["endpointslices"], "verbs": WRITE},
        {"apiGroups": ["http.keda.sh"], "resources": ["portreservations"], "verbs": WRITE},
        {"apiGroups": ["networking.k8s.io"], "resources": ["*"], "verbs": WRITE},
    ],
    "interceptor": [
        {"apiGroups": ["http.keda.sh"], "resources": ["portreservations"], "verbs": WRITE[:2]}
    ],
}


@pytest.fixture
def mine(ns, install):
    """A private installation that may intercept in the test's namespace."""
    for name, rules in RIGHTS.items():
        metadata = {"name": f"intercept-{name}"}
        ns.apply({"kind": "Role", "metadata": metadata, "rules": rules})
        role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", **metadata}
        account = {"kind": "ServiceAccount", "name": f"keda-add-ons-http-{name}"}
        binding = {"metadata": metadata, "roleRef": role, "subjects": [account]}
        ns.apply({"kind": "RoleBinding", **binding})
    # Callers' egress rules may be in any namespace. Once another test has a NetworkPolicy, the
    # operator also reads what policies select.
    metadata = {"name": ns.name}
    read = ["networkpolicies", "namespaces", "services", "pods", "deployments", "statefulsets"]
    groups = ["", "apps", "networking.k8s.io"]
    rules = [{"apiGroups": groups, "resources": read, "verbs": WRITE[:2]}]
    ns.apply_cluster_wide({"kind": "ClusterRole", "metadata": metadata, "rules": rules})
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", **metadata}
    account = {"kind": "ServiceAccount", "name": "keda-add-ons-http-operator", "namespace": ns.name}
    binding = {"metadata": metadata, "roleRef": role, "subjects": [account]}
    ns.apply_cluster_wide({"kind": "ClusterRoleBinding", **binding})
    switched_on = {"env": {"KEDA_HTTP_INTERCEPT": "true"}}
    return install("scaler", operator=switched_on, interceptor=switched_on)


def intercept(ns, app, idle=1, needs=(), **spec):
    autoscaling = {"keepSize": True, "scaledownPeriod": idle, "dependsOn": list(needs)}
    target = {"service": app.name}
    return ns.interceptor_route(
        app, intercept=True, rules=None, target=target, autoscaling=autoscaling, **spec
    )


def wait_for(route, reason="InPlace"):
    eventually(lambda: (route.condition("Intercepted") or {}).get("reason"), reason)
    return route


def caller_of(app):
    """Each call is a new connection to the Service's ClusterIP."""
    address = (app.service.get()["spec"]["clusterIP"], App.SERVICE_PORT)
    return lambda **options: fetch(address, **options)


def ready_caller_of(app):
    call = caller_of(app.wait_ready())
    eventually(lambda: call().status, 200)
    return call


def our_slices(ns, app):
    return ns.list("EndpointSlice", {"kubernetes.io/service-name": app.name, **OURS})


def snapshot(ns, *apps):
    """Without a private installation's own objects."""
    everything = labels.snapshot(ns)
    names = [key for key in everything if "keda-add-ons" not in key]
    owners = {app.name: selector_owners(app) for app in apps}
    return {key: everything[key] for key in names if "InterceptorRoute" not in key}, owners


def selector_owners(app):
    entries = app.service.get()["metadata"]["managedFields"]
    return {e["manager"]: "f:selector" in e["fieldsV1"].get("f:spec", {}) for e in entries}


def writes_of_interception(ns):
    kinds = [write["objectRef"]["resource"] for write in local.audited_writes(ns.name, "operator")]
    return [kind for kind in kinds if kind in ("services", "endpointslices")]


def wait_for_more(load):
    count = len(load.responses)
    eventually(lambda: len(load.responses) > count + 20 or load.errors)


def release(*arguments):
    command = [local.binary("keda-http-operator"), "release", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_an_entry_is_taken_over_upgraded_and_let_go_under_load(intercepting, ns):
    app = ns.app(replicas=2)
    call = ready_caller_of(app)
    before = snapshot(ns, app)

    with Load(call, 1) as load:
        route = wait_for(intercept(ns, app, idle=3))
        assert selector_owners(app) == {"e2e": False}, "any owner conflicts with other managers"
        port = {"name": "http", "port": App.SERVICE_PORT, "targetPort": 8080}
        spec = {"selector": {"app": app.name}, "ports": [port]}
        manifest = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": app.name}}
        upgrade = ["apply", "--server-side", "--field-manager=e2e", f"--namespace={ns.name}", "-f-"]
        kubectl(*upgrade, stdin=json.dumps({**manifest, "spec": spec}))
        eventually(lambda: KEY in app.service.get()["spec"]["selector"])
        consistently(app.replicas, 2, seconds=5)
    assert load.outcomes().keys() == {200}

    app.wait_gone()
    assert call().status == 200
    app.wait_gone()
    eventually(lambda: route.status()["state"], "Asleep")
    consistently(lambda: writes_of_interception(ns), writes_of_interception(ns), seconds=2)
    with Load(call, 1) as load:
        route.delete()
        eventually(lambda: snapshot(ns, app), before)
        wait_for_more(load)
    assert load.outcomes().keys() == {200}


def test_an_inner_service_is_ours_only_while_it_has_no_ready_pod(intercepting, ns):
    web, db = ns.app("web", replicas=1), ns.app("db", replicas=1)
    call = ready_caller_of(db)
    spec = db.service.get()["spec"]
    wait_for(intercept(ns, db, idle=3, interceptWhile="NotReady"))
    entry = intercept(ns, web, needs=[{"scaleTargetRef": {"name": "db"}, "service": "db"}])

    # Its calls keep nothing awake, so they go on through each scale-down, and then wake it.
    with Load(call, 1) as load:
        for _ in range(2):
            (pod,) = eventually(db.ready_pods)
            eventually(pod.exists, False)
            wait_for_more(load)
    assert load.outcomes().keys() == {200}

    db.wait_gone()
    eventually(lambda: db.service.get()["spec"], spec)
    assert call().status == 200
    entry.patch({"metadata": {"annotations": {"http.keda.sh/awake-until": "2099-01-01T00:00:00Z"}}})
    web.wait_ready()
    eventually(lambda: our_slices(ns, db), [])
    assert call().status == 200


def test_a_service_that_cannot_be_intercepted_stays_awake_and_one_made_anew_is(intercepting, ns):
    app = ns.app(replicas=1).wait_ready()
    taken = ns.service("app-kedahttp", {"app": "other"})
    before = snapshot(ns, app)
    route = wait_for(intercept(ns, app), "NameTaken")
    eventually(lambda: "NameTaken" in [event["reason"] for event in route.events()])
    consistently(lambda: snapshot(ns, app), before, seconds=4)

    taken.delete()
    app.wait_gone()
    (old,) = our_slices(ns, app)
    app.service.delete()
    ns.service(app.name, {"app": app.name}, type="NodePort")
    eventually(lambda: [s["ports"] != old["ports"] for s in our_slices(ns, app)], [True])
    eventually(lambda: caller_of(app)().status, 200)


def test_without_the_component_the_app_stays_awake(kedahttp, ns):
    app = ns.app(replicas=1).wait_ready()
    wait_for(intercept(ns, app), "ComponentMissing")
    consistently(app.replicas, 1, seconds=3)


def test_no_call_fails_as_interceptors_roll_or_a_route_goes_unseen(mine, ns):
    app = ns.app(replicas=1)
    call = ready_caller_of(app)
    before = snapshot(ns, app)
    route = wait_for(intercept(ns, app, idle=600))

    def listed():
        return {e["targetRef"]["name"] for s in our_slices(ns, app) for e in s["endpoints"] or []}

    with Load(call, 1) as load:
        (old,) = mine.interceptor.pods()
        mine.interceptor.edit(template={"metadata": {"annotations": {"rolled": "1"}}})
        eventually(old.exists, False)
        assert listed() == {pod.name for pod in mine.interceptor.pods()}

        mine.operator.stop()
        route.delete()
        wait_for_more(load)
        mine.operator.start()
        eventually(lambda: snapshot(ns, app), before)
        wait_for_more(load)
    assert load.outcomes().keys() == {200}


@pytest.fixture
def asleep(mine, ns):
    """An entry, an inner Service and a worker of no route. Gives them, and how they were."""
    apps = [ns.app(name, replicas=n) for name, n in {"web": 1, "db": 1, "worker": 2}.items()]
    web, db, worker = (app.wait_ready() for app in apps)
    before = snapshot(ns, *apps)
    wait_for(intercept(ns, db, interceptWhile="NotReady"))
    needs = [{"scaleTargetRef": {"name": app.name}} for app in (db, worker)]
    wait_for(intercept(ns, web, needs=needs))
    for app in apps:
        app.wait_gone()
    return apps, before


def test_release_gives_all_back_and_fails_no_call(ns, asleep):
    apps, before = asleep
    lease = ns.object("Lease", "http-add-on.keda.sh")
    released = background(release, f"--namespace={ns.name}")
    eventually(lambda: lease.get()["spec"]["holderIdentity"], "keda-http-operator release")
    with Load(caller_of(apps[0]), 1) as entry, Load(caller_of(apps[1]), 1) as inner:
        released.result()
        assert snapshot(ns, *apps) == before
        wait_for_more(entry)
    assert entry.outcomes().keys() == inner.outcomes().keys() == {200}


def test_one_command_repairs_what_a_forced_deletion_leaves(mine, ns, asleep):
    apps, before = asleep
    template = {"spec": {"restartPolicy": "Never", "containers": [{"name": "c", "image": "true"}]}}
    job = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": {"template": template}}}
    cron_job = ns.apply({"kind": "CronJob", "metadata": {"name": "report"}, "spec": job})
    mine.operator.stop()
    (interceptor,) = mine.interceptor.pods()
    mine.interceptor.scale(0)
    interceptor.delete(gracePeriodSeconds=1)
    kinds = "interceptorroutes,replicarecords,portreservations"
    kubectl("delete", kinds, "--all", f"--namespace={ns.name}")
    marks = {"metadata": {"labels": {"http.keda.sh/suspended": "true"}}, "spec": {"suspend": True}}
    path = cron_job.path() + "?fieldManager=keda-http-operator"
    ns.api.call("PATCH", path, marks, "application/merge-patch+json")
    gates = {"schedulingGates": [{"name": "http.keda.sh/environment"}]}
    metadata = {"name": "gated"}
    gated = ns.apply({"kind": "Pod", "metadata": metadata, "spec": {**template["spec"], **gates}})

    release("--deployment=none", f"--watch-namespace={ns.name}")

    assert cron_job.get()["spec"]["suspend"] is False
    assert "schedulingGates" not in gated.get()["spec"]
    cron_job.delete()
    assert snapshot(ns, *apps) == before
    for app in apps:  # For a moment kube-proxy still leads to the interceptor that is gone.
        eventually(lambda: caller_of(app)(timeout=2).status, 200)
