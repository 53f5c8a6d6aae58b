"""`keda-http-operator release`, with the operator's own rights, as under `kubectl exec`.

In mode keda the ScaledObject CRD is a stand-in, and the tests do what KEDA would.
"""

import json
import subprocess

import pytest

from harness import background, consistently, eventually, local
from harness.api import read_kubeconfig
from harness.go_install import GO_RULES
from harness.scaling import hpa_for, install_in_mode, put_to_sleep, records, wait_ready

pytestmark = [pytest.mark.local, pytest.mark.slow]

TIMES = {"LEASE_DURATION": "6s", "RENEW_DEADLINE": "5s", "RETRY_PERIOD": "500ms"}
ELECTION = {f"KEDA_HTTP_OPERATOR_LEADER_ELECTION_{name}": time for name, time in TIMES.items()}


@pytest.fixture
def release(ns, tmp_path):
    def run(operator, *arguments):
        account = ns.object("ServiceAccount", operator.name)
        token = ns.api.call("POST", account.path("token"), {"spec": {}})["status"]["token"]
        context = {"cluster": "it", "user": "it", "namespace": ns.name}
        config = {
            "current-context": "it",
            "contexts": [{"name": "it", "context": context}],
            "clusters": [{"name": "it", "cluster": read_kubeconfig()[0]}],
            "users": [{"name": "it", "user": {"token": token}}],
        }
        (file := tmp_path / "kubeconfig").write_text(json.dumps(config))
        command = [local.binary("keda-http-operator"), "release", f"--kubeconfig={file}"]
        done = subprocess.run([*command, *arguments], capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    return run


def lease(ns):
    return ns.object("Lease", "http-add-on.keda.sh")


@pytest.mark.parametrize("mode", ["builtin", "keda"])
def test_every_app_is_woken_and_stays_awake(install, ns, release, mode):
    mine = install_in_mode(install, ns, mode, "interceptor", "scaler", operator={"env": ELECTION})
    web, db, elastic = ns.app("web"), ns.app("db", replicas=2), ns.app("elastic")
    hpa_for(ns, elastic, 2)
    needs = [{"scaleTargetRef": {"name": "db"}, "service": "db", "startFirst": True}]
    route = ns.http_scaled_object(web, scaledownPeriod=1, dependsOn=needs)
    wait_ready(route, ns.interceptor_route(elastic, autoscaling={"scaledownPeriod": 1}))
    put_to_sleep(ns, mode, db)
    wanted = {web: 1, db: 2, elastic: 2}
    if mode == "keda":
        own = ns.app("own")
        trigger = {"type": "external-push", "metadata": {"interceptorRoute": "own"}}
        spec = {"scaleTargetRef": {"name": "own"}, "triggers": [trigger]}
        ns.apply({"kind": "ScaledObject", "metadata": {"name": "own"}, "spec": spec})
        wanted[own] = 1
    neighbour = ns.another()
    unwatched = neighbour.app()
    neighbour.http_scaled_object(unwatched)
    db.wait_gone()

    code, output = release(mine.operator)

    assert code == 0, output
    assert {app: len(app.ready_pods()) for app in wanted} == wanted
    assert output.index("/db to 2") < output.index("/web to 1")
    assert (records(ns), unwatched.replicas()) == ({}, 0)
    assert mine.interceptor.get(route.host).status == 200
    mine.operator.restart()
    eventually(lambda: "for good" in mine.operator.pod.logs())
    consistently(lambda: {app: app.replicas() for app in wanted}, wanted, seconds=3)
    if mode == "keda":
        left = [it for it in ns.list("ScaledObject") if "deletionTimestamp" not in it["metadata"]]
        assert [(it["metadata"]["name"], it["spec"]["minReplicaCount"]) for it in left] == [
            ("own", 1)
        ]


def test_only_our_deletion_costs_are_taken_back(install, ns, release):
    mine = install(operator={"env": ELECTION})
    pods = {"apiGroups": [""], "resources": ["pods"], "verbs": ["list", "patch"]}
    mine.grant("operator", [*mine.copy_of("ClusterRole", mine.operator.name)["rules"], pods])
    app = ns.app(replicas=2).wait_ready()
    ns.http_scaled_object(app, replicas={"min": 2, "max": 2})
    cost = "controller.kubernetes.io/pod-deletion-cost"
    ours, theirs = app.pods()
    ours.patch({"metadata": {"annotations": {cost: "-7411"}}})
    theirs.patch({"metadata": {"annotations": {cost: "5"}}})

    code, output = release(mine.operator)

    assert code == 0, output
    assert cost not in ours.get()["metadata"].get("annotations", {})
    assert theirs.get()["metadata"]["annotations"][cost] == "5"


def test_a_failure_lets_the_operator_go_on_and_a_broken_app_is_no_failure(install, ns, release):
    watch = {"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["list", "watch"]}
    mine = install(operator={"env": ELECTION, "rules": [*GO_RULES["operator"], watch]})
    app = ns.app(env={"READY_DELAY": 3600}, grace=0)
    ns.http_scaled_object(app)

    code, output = release(mine.operator, "--deployment=typo")
    assert code == 1 and "--deployment=none" in output

    code, output = release(mine.operator)
    assert code == 1 and f"cannot scale Deployment {ns.name}/app" in output
    eventually(lambda: lease(ns).get()["spec"]["holderIdentity"].startswith(mine.operator.name))

    mine.grant("operator")
    mine.operator.stop().delete()
    options = ["--deployment=none", f"--watch-namespace={ns.name}", "--timeout=8s"]
    undone = background(release, mine.operator, *options)
    eventually(app.replicas, 1)
    app.scale(0)
    code, output = undone.result()
    assert code == 1 and "/app was put back to 0 replicas" in output

    code, output = release(mine.operator, *options)
    assert code == 0 and "/app has its replicas, but is not ready" in output
    assert app.replicas() == 1
