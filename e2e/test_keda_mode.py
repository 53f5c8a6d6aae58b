"""Mode keda, as far as the operator goes. The ScaledObject CRD is a stand-in: no KEDA runs."""

import pytest

from harness import background, consistently, eventually
from harness.scaling import (
    BUILTIN_MODE,
    KEDA_MODE,
    install_stand_in_scaled_objects,
    operator_writes,
    wait_not_ready,
    wait_ready,
)

pytestmark = pytest.mark.local

SKIP = "httpscaledobject.keda.sh/skip-scaledobject-creation"
ORPHAN = "httpscaledobject.keda.sh/orphan-scaledobject"
ROUTES = ["httpscaledobjects", "interceptorroutes"]
EVERYTHING = ["get", "list", "watch", "create", "update", "patch", "delete"]
GO_RULES = [
    {
        "apiGroups": ["http.keda.sh"],
        "resources": [kind + part for kind in ROUTES for part in ("", "/status", "/finalizers")],
        "verbs": EVERYTHING,
    },
    {"apiGroups": ["keda.sh"], "resources": ["scaledobjects"], "verbs": EVERYTHING},
]


@pytest.fixture
def keda_operator(install, api):
    """Installs an operator in mode keda, by default with the Go add-on's rights."""

    def start(*others, rules=GO_RULES):
        install_stand_in_scaled_objects(api)
        return install(*others, operator={"env": KEDA_MODE, "rules": rules})

    return start


def scaled_objects(ns):
    return {item["metadata"]["name"]: item for item in ns.list("ScaledObject")}


def owners(scaled_object):
    references = scaled_object.get()["metadata"].get("ownerReferences", [])
    return sorted((owner["name"], owner.get("controller", False)) for owner in references)


def users_scaled_object(ns, name, workload):
    spec = {"scaleTargetRef": {"name": workload}, "triggers": [{"type": "cron"}]}
    return ns.apply({"kind": "ScaledObject", "metadata": {"name": name}, "spec": spec})


def test_the_scaled_object_follows_its_route(keda_operator, ns):
    operator = keda_operator().operator
    route = ns.http_scaled_object(
        ns.app(), metadata={"labels": {"team": "a"}}, replicas={"max": 7}, scaledownPeriod=30
    )
    wait_ready(route)
    assert "may not list and watch services" in route.condition()["message"]
    made = ns.object("ScaledObject", "app")
    first = made.get()
    (trigger,) = first["spec"]["triggers"]
    assert trigger["metadata"]["httpScaledObject"] == "app"
    assert trigger["metadata"]["scalerAddress"].endswith(f"external-scaler.{ns.name}:9090")
    assert (first["spec"]["maxReplicaCount"], first["spec"]["cooldownPeriod"]) == (7, 30)
    assert (first["metadata"]["labels"], owners(made)) == ({"team": "a"}, [("app", True)])

    kedas_label = {"scaledobject.keda.sh/name": "app"}
    writes = [("create", "scaledobjects", "app"), ("patch", "httpscaledobjects/status", "app")]
    made.patch({"metadata": {"labels": kedas_label}})
    eventually(lambda: operator_writes(ns, operator), writes)
    consistently(lambda: operator_writes(ns, operator), writes, seconds=2, every=2)

    route.patch({"metadata": {"labels": None}})
    eventually(lambda: made.get()["metadata"]["labels"], kedas_label)
    route.edit(replicas=None, targetPendingRequests=3)
    eventually(lambda: "maxReplicaCount" not in made.get()["spec"])
    wanted = made.get()["spec"]
    assert wanted["triggers"] != [trigger]

    made.edit(cooldownPeriod=1, minReplicaCount=5, triggers=[])
    eventually(lambda: made.get()["spec"], wanted)
    made.delete()
    eventually(lambda: made.get()["spec"], wanted)

    route.edit(timeouts={"conditionWait": "soon"})
    wait_not_ready(route, "InvalidSpec")
    assert made.get()["spec"] == wanted
    route.delete()
    eventually(made.exists, False, timeout=120)  # The garbage collector finds new kinds slowly.


def test_adoption_and_both_annotations(keda_operator, ns):
    keda_operator()
    app = ns.app()
    rival = users_scaled_object(ns, "rival", "app")
    route = ns.http_scaled_object(app)
    assert "rival" in wait_not_ready(route, "OtherAutoscaler")
    assert list(scaled_objects(ns)) == ["rival"]

    made = users_scaled_object(ns, "app", "app")
    uid = made.get()["metadata"]["uid"]
    rival.delete()
    eventually(lambda: owners(made), [("app", True)])
    assert made.get()["metadata"]["uid"] == uid
    assert [trigger["type"] for trigger in made.get()["spec"]["triggers"]] == ["external-push"]

    route.patch({"metadata": {"annotations": {SKIP: "true"}}})
    eventually(made.exists, False)
    eventually(lambda: SKIP in route.condition()["message"])
    route.patch({"metadata": {"annotations": None}})
    eventually(made.exists)

    route.patch({"metadata": {"annotations": {SKIP: "true", ORPHAN: "true"}}})
    eventually(lambda: owners(made), [])
    route.edit(scaledownPeriod=9)
    wait_ready(route)
    route.delete()
    consistently(lambda: "cooldownPeriod" not in made.get()["spec"], seconds=1)


def test_routes_that_share_a_workload_share_a_scaled_object(keda_operator, ns):
    keda_operator()
    app = ns.app()
    first = ns.http_scaled_object(app, "first", replicas={"max": 3})
    wait_ready(first, ns.interceptor_route(app, "measured"))
    alone = ns.object("ScaledObject", "first")
    alone.patch({"metadata": {"finalizers": ["finalizer.keda.sh"]}})

    second = ns.interceptor_route(app, "second", autoscaling={"replicas": {"max": 5}})
    eventually(lambda: alone.get()["metadata"]["deletionTimestamp"])
    assert alone.get()["spec"]["advanced"]["restoreToOriginalReplicaCount"] is False
    consistently(lambda: list(scaled_objects(ns)), ["first"], seconds=1)
    alone.patch({"metadata": {"finalizers": None}})

    wait_ready(second)
    assert list(scaled_objects(ns)) == ["app"]
    shared = ns.object("ScaledObject", "app")
    assert owners(shared) == [("first", False), ("second", False)]
    assert shared.get()["spec"]["maxReplicaCount"] == 5
    assert shared.get()["spec"]["triggers"][0]["metadata"]["workload"] == "Deployment.apps/app"

    first.delete()
    eventually(lambda: list(scaled_objects(ns)), ["second"])


def test_switching_to_builtin_leaves_one_autoscaler(keda_operator, install, ns):
    operator = keda_operator().operator
    app, other = ns.app(), ns.app("other")
    route = ns.http_scaled_object(app, replicas={"min": 1})
    wait_ready(route)
    ns.object("ScaledObject", "app").patch({"status": {"originalReplicaCount": 2}}, "status")
    users_scaled_object(ns, "users", "other")
    taken = ns.http_scaled_object(other, replicas={"min": 1})
    wait_not_ready(taken, "OtherAutoscaler")

    operator.stop()
    before = len(operator_writes(ns, operator))
    install(operator={"env": BUILTIN_MODE})
    eventually(app.replicas, 1)
    eventually(lambda: route.status()["originalReplicas"], 2)

    scaling = ("scaledobjects", "deployments/scale")
    eventually(
        lambda: [write for write in operator_writes(ns, operator)[before:] if write[1] in scaling],
        [
            ("patch", "scaledobjects", "app"),
            ("delete", "scaledobjects", "app"),
            ("patch", "deployments/scale", "app"),
        ],
    )
    assert (list(scaled_objects(ns)), other.replicas()) == (["users"], 0)
    wait_not_ready(taken, "OtherAutoscaler")


def test_a_start_in_progress_is_told_through_the_status(keda_operator, ns):
    slices = {"apiGroups": ["discovery.k8s.io"], "resources": ["endpointslices"]}
    rules = [*GO_RULES, {**slices, "verbs": ["list", "watch"]}]
    mine = keda_operator("interceptor", "scaler", rules=rules)
    app = ns.app(replicas=0)
    route = ns.http_scaled_object(app)
    mine.interceptor.wait_for_route(route)

    held = background(mine.interceptor.get, route.host)
    eventually(lambda: route.status()["awakeUntil"])
    assert app.replicas() == 0
    app.scale(1)  # As KEDA would.
    assert held.result().status == 200
    eventually(lambda: "awakeUntil" not in route.status())


def test_a_missing_permission_is_named(install, api, ns):
    install_stand_in_scaled_objects(api)
    mine = install(operator={"env": KEDA_MODE, "rules": GO_RULES[:1]})
    route = ns.http_scaled_object(ns.app())
    assert "scaledobjects.keda.sh" in wait_not_ready(route, "MissingPermission")

    mine.operator.stop()
    install(operator={"env": BUILTIN_MODE, "rules": GO_RULES})
    eventually(lambda: "deployments/scale" in wait_not_ready(route, "MissingPermission"))
    mine.grant("operator")
    wait_ready(route)


@pytest.mark.exclusive
def test_without_keda_the_status_names_the_setting(install, api, ns):
    crd = install_stand_in_scaled_objects(api)
    crd.delete()
    eventually(crd.exists, False)
    install(operator={"env": KEDA_MODE, "rules": GO_RULES})
    route = ns.http_scaled_object(ns.app())
    assert "KEDA_HTTP_AUTOSCALER=builtin" in wait_not_ready(route, "KedaNotInstalled")

    ns.cleanups.callback(install_stand_in_scaled_objects(api).delete)
    wait_ready(route)
    assert list(scaled_objects(ns)) == ["app"]
