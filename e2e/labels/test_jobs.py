"""Jobs, deploys, workers and CronJobs in a labelled namespace."""

import json

import pytest

from harness import consistently, eventually, kubectl, labels
from harness.callers import GET, Caller
from harness.waiting import TIMEOUT

pytestmark = pytest.mark.local

IDLE_SECONDS = 2
WAIT = {"name": "wait", "image": "sh", "command": ["sleep", "600"]}


@pytest.fixture(autouse=True)
def way_in(ns):
    backend = {"service": {"name": "app", "port": {"name": "http"}}}
    ns.apply({"kind": "Ingress", "metadata": {"name": "app"}, "spec": {"defaultBackend": backend}})


def start_job(ns, container):
    pod = {"containers": [container], "restartPolicy": "Never", "terminationGracePeriodSeconds": 0}
    spec = {"backoffLimit": 0, "template": {"spec": pod}}
    return ns.apply({"kind": "Job", "metadata": {"name": "job"}, "spec": spec})


def keepers(ns):
    status = ns.object("InterceptorRoute", "app-sleep").status()
    return [f"{keeper['kind']} {keeper['name']}" for keeper in status.get("keptAwakeBy", [])]


def own_addresses(ns):
    slices = ns.list("EndpointSlice", {"http.keda.sh/own-pods": "true"})
    return [endpoint["addresses"][0] for one in slices for endpoint in one["endpoints"]]


def add_worker(ns, edit=None):
    worker = ns.app("worker", replicas=1, grace=0, edit=edit)
    worker.service.delete()
    return worker


def put_to_sleep(ns, policy="true"):
    labels.label(ns.itself, policy, idle_after=IDLE_SECONDS)
    eventually(lambda: set(labels.sizes(ns).values()), {0})
    labels.wait_asleep(ns)


def stays_awake(ns, sizes):
    consistently(lambda: labels.sizes(ns), sizes, seconds=3 * IDLE_SECONDS)


def apply_unforced(ns, manifest):
    """As Helm 4 does. A field that another manager owns makes it fail."""
    options = ["--server-side", "--field-manager=e2e", f"--namespace={ns.name}", "--filename=-"]
    kubectl("apply", *options, stdin=json.dumps(manifest))


def test_a_job_starts_when_its_headless_service_answers_and_keeps_it_awake(intercepting, ns):
    ns.app(replicas=1)
    database = ns.app("db", replicas=1, kind="StatefulSet", env={"START_DELAY": 2})
    database.service.delete()
    ns.service("db", {"app": "db"}, clusterIP="None")
    put_to_sleep(ns)

    command = ["python3", "-c", GET, "db", "8080", "/?gate=done"]
    job = start_job(ns, {"name": "job", "image": "python:3-slim", "command": command})

    (request,) = eventually(database.seen)
    eventually(lambda: request["peer"] in own_addresses(ns))
    eventually(lambda: keepers(ns), ["Job job"])
    stays_awake(ns, {"app": 1, "db": 1})
    database.open_gate("done")
    eventually(lambda: job.status()["succeeded"], 1)
    labels.wait_asleep(ns)
    eventually(lambda: own_addresses(ns), [])


def gate_a_pod(ns):
    """In an environment that does not get ready again."""
    app = ns.app(replicas=1, grace=0)
    put_to_sleep(ns)
    never_ready = {"name": "app", "env": [{"name": "READY_DELAY", "value": "600"}]}
    patch = {"spec": {"template": {"spec": {"containers": [never_ready]}}}}
    kubectl("patch", "deployment", "app", f"--namespace={ns.name}", "--patch", json.dumps(patch))
    pod = Caller(ns).start("sh", "echo", "ran")
    eventually(app.replicas, 1)
    assert pod.get()["spec"]["schedulingGates"] == [{"name": "http.keda.sh/environment"}]
    return pod


@pytest.mark.slow
def test_a_pod_starts_although_its_environment_never_gets_ready(intercepting, ns):
    pod = gate_a_pod(ns)
    pod.patch({"metadata": {"labels": None}})  # Nothing but the gate marks it as ours.

    assert Caller(ns).output_of(pod) == "ran"
    (event,) = eventually(lambda: [e for e in pod.events() if e["reason"] == "EnvironmentNotReady"])
    assert "Deployment app" in event["message"]


@pytest.mark.slow
@pytest.mark.exclusive
def test_jobs_run_with_the_operator_down_and_a_new_one_lifts_old_gates(intercepting, ns):
    pod = gate_a_pod(ns)
    intercepting.operator.stop()
    try:
        assert Caller(ns).run("sh", "echo", "at once") == "at once"
        labels.unlabel(ns.itself)
        assert pod.get()["spec"]["schedulingGates"]
    finally:
        intercepting.operator.start()

    assert Caller(ns).output_of(pod) == "ran"
    assert "labels" not in pod.get()["metadata"]


def test_a_deploy_that_writes_replicas_completes(intercepting, ns):
    manifest = {"apiVersion": "apps/v1"}
    ns.app(replicas=1)
    worker = add_worker(ns, edit=manifest.update)
    put_to_sleep(ns)

    apply_unforced(ns, manifest)
    labels.wait_awake(ns, {"app": 1, "worker": 1})
    labels.wait_asleep(ns)

    # After a wake of ours, to another size, and with pods that get ready only when told.
    pod = Caller(ns).start("sh", "sleep", "600")
    labels.wait_awake(ns, {"app": 1, "worker": 1})
    manifest["spec"]["replicas"] = 2
    manifest["spec"]["strategy"] = {"rollingUpdate": {"maxSurge": 2}}
    container = manifest["spec"]["template"]["spec"]["containers"][0]
    container["readinessProbe"]["httpGet"]["path"] = "/?gate=ready"
    apply_unforced(ns, manifest)
    pod.delete()
    eventually(lambda: keepers(ns), ["rollout worker"])
    stays_awake(ns, {"app": 1, "worker": 2})
    eventually(lambda: worker.open_gate("ready"), None)
    where = f"--namespace={ns.name}"
    kubectl("rollout", "status", "deployment/worker", where, f"--timeout={TIMEOUT}s")
    labels.wait_asleep(ns)


def test_a_busy_worker_keeps_it_awake(intercepting, ns):
    app = ns.app(replicas=1).wait_ready()
    worker = add_worker(ns).wait_ready()
    worker.work(cores=0.5)
    labels.label(ns.itself, idle_after=IDLE_SECONDS)

    eventually(lambda: keepers(ns), ["worker worker"])
    eventually(lambda: own_addresses(ns), sorted(one.pods()[0].ip for one in (app, worker)))
    stays_awake(ns, {"app": 1, "worker": 1})
    worker.work()
    labels.wait_asleep(ns)


def test_cron_jobs_are_suspended_only_while_it_sleeps(intercepting, ns):
    def cron_job(name, suspend):
        pod = {"containers": [WAIT], "restartPolicy": "Never"}
        spec = {"schedule": "0 0 29 2 *", "suspend": suspend}
        spec["jobTemplate"] = {"spec": {"template": {"spec": pod}}}
        return {
            "apiVersion": "batch/v1",
            "kind": "CronJob",
            "metadata": {"name": name},
            "spec": spec,
        }

    def marks():
        return {
            item["metadata"]["name"]: [
                item["spec"]["suspend"],
                *item["metadata"].get("labels", {}).values(),
            ]
            for item in ns.list("CronJob")
        }

    policy = {"apiVersion": "http.keda.sh/v1beta1", "kind": "SleepPolicy"}
    ns.apply_cluster_wide(
        {**policy, "metadata": {"name": ns.name}, "spec": {"cronJobs": "Suspend"}}
    )
    ns.app(replicas=1)
    for name, suspend in {"usual": False, "off": True, "later": False}.items():
        ns.apply(cron_job(name, suspend))
    put_to_sleep(ns, ns.name)
    asleep = {"usual": [True, "true"], "off": [True], "later": [True, "true"]}
    eventually(marks, asleep)

    apply_unforced(ns, cron_job("usual", False))
    eventually(marks, asleep)
    apply_unforced(ns, cron_job("later", True))
    job = start_job(ns, WAIT)
    awake = {"usual": [False], "off": [True], "later": [True]}
    eventually(marks, awake)

    job.edit(suspend=True)
    eventually(lambda: marks()["usual"], [True, "true"])
    labels.unlabel(ns.itself)
    eventually(marks, awake)
    apply_unforced(ns, cron_job("usual", True))
