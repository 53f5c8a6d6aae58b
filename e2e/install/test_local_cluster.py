"""The other tests mean something only if the local cluster treats Pods as a real one does."""

import contextlib
import json
import signal
import time

import pytest

from harness import audited_writes, consistently, eventually, fetch
from harness.workloads import Pod, real_probes

pytestmark = pytest.mark.local


def run_pod(ns, script, container=(), **spec):
    container = {"name": "main", "image": "sh", "args": ["-c", script], **dict(container)}
    spec = {"containers": [container], "terminationGracePeriodSeconds": 0, **spec}
    return Pod(ns.api, ns.apply({"kind": "Pod", "metadata": {"name": "one"}, "spec": spec}).get())


def container_of(manifest):
    return manifest["spec"]["template"]["spec"]["containers"][0]


def test_a_pod_has_its_own_user_names_and_files(ns):
    ns.service("web")
    ns.apply({"kind": "Secret", "metadata": {"name": "key"}, "stringData": {"word": "hush"}})
    script = """
        id -u; hostname; echo $GREETING; cat /etc/app/word; echo
        grep CapEff /proc/self/status
        touch /usr/x /etc/app/x /x 2>&1 | grep -c Read-only
        touch /scratch/x && echo scratch
        until getent hosts web; do sleep 0.2; done
        cd /var/run/secrets/kubernetes.io/serviceaccount
        curl -s --cacert ca.crt -H "Authorization: Bearer `cat token`" \
            https://$KUBERNETES_SERVICE_HOST/api/v1/secrets | grep -o 'system:[a-z0-9:-]*'
    """
    container = {
        "env": [
            {"name": "IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}},
            {"name": "GREETING", "value": "at $(IP)"},
        ],
        "volumeMounts": [
            {"name": "key", "mountPath": "/etc/app"},
            {"name": "scratch", "mountPath": "/scratch"},
        ],
        "securityContext": {"runAsUser": 1234, "readOnlyRootFilesystem": True},
    }
    volumes = [
        {"name": "key", "secret": {"secretName": "key"}},
        {"name": "scratch", "emptyDir": {}},
    ]
    pod = run_pod(ns, script, container, volumes=volumes, restartPolicy="Never")

    eventually(lambda: pod.status()["phase"], "Succeeded")
    assert [" ".join(line.split()) for line in pod.logs().splitlines()] == [
        "1234",
        "one",
        f"at {pod.status()['podIP']}",
        "hush",
        "CapEff: 0000000000000000",
        "3",
        "scratch",
        f"{ns.object('Service', 'web').get()['spec']['clusterIP']} web.{ns.name}.svc.cluster.local",
        f"system:serviceaccount:{ns.name}:default",
        "localnode: ended with code 0",
    ]


def test_a_pod_waits_for_its_config_map_and_then_follows_it(ns):
    pod = run_pod(
        ns,
        "while sleep 0.2; do echo `readlink /data/*` `cat /data/*`; done",
        {"volumeMounts": [{"name": "data", "mountPath": "/data"}]},
        volumes=[{"name": "data", "configMap": {"name": "data"}}],
    )
    waiting = eventually(lambda: pod.status()["containerStatuses"][0]["state"]["waiting"])
    assert waiting["message"] == 'ConfigMap "data" not found'

    for name, text in (("a", "first"), ("b", "second")):
        ns.apply({"kind": "ConfigMap", "metadata": {"name": "data"}, "data": {name: text}})
        eventually(lambda: pod.logs().splitlines()[-1], f"..data/{name} {text}")


def test_readiness_decides_what_a_service_reaches(ns):
    app = ns.app(replicas=1, env={"READY_DELAY": 3600})
    address = (app.service.get()["spec"]["clusterIP"], 80)
    eventually(lambda: app.control("/_seen"))
    consistently(app.ready_pods, [], seconds=1)

    app.set_ready(True)
    assert eventually(lambda: fetch(address, timeout=1).json()["pod"]) == app.pods()[0].name
    app.set_ready(False)
    app.wait_ready(0)


@pytest.mark.parametrize(
    "kind, delay, hastened",
    [("readinessProbe", 0, True), ("readinessProbe", 3600, False), ("startupProbe", 0, False)],
)
def test_an_annotation_hastens_only_a_readiness_probe_that_is_due(ns, kind, delay, hastened):
    def probe(manifest):
        real_probes(manifest)
        command = ["curl", "--fail", "http://localhost:8080/_ready"]
        times = {"periodSeconds": 3600, "timeoutSeconds": 30, "initialDelaySeconds": delay}
        container_of(manifest)[kind] = {"exec": {"command": command}, **times}

    app = ns.app(replicas=1, env={"READY_DELAY": 3600}, edit=probe)
    eventually(lambda: app.control("/_seen"))
    app.set_ready(True)
    app.pods()[0].patch({"metadata": {"annotations": {"any": "change"}}})

    if hastened:
        app.wait_ready()
    else:
        consistently(app.ready_pods, [], seconds=1)


def test_a_container_that_dies_or_hangs_is_restarted_in_place(ns):
    def probe(manifest):
        container_of(manifest)["readinessProbe"] = {"tcpSocket": {"port": "http"}}
        alive = {"httpGet": {"path": "/_ready", "port": 8080}, "periodSeconds": 1}
        container_of(manifest)["livenessProbe"] = {**alive, "timeoutSeconds": 10}
        container_of(manifest)["startupProbe"] = {"tcpSocket": {"port": 8080}}

    app = ns.app(replicas=1, edit=probe).wait_ready()
    (first,) = app.pods()
    first.signal(signal.SIGKILL)
    eventually(lambda: app.ready_pods()[0].restarts, 1)
    assert app.pods()[0].container["lastState"]["terminated"]["exitCode"] == 137

    app.set_ready(False)
    eventually(lambda: app.ready_pods()[0].restarts, 2)
    assert app.pods()[0].ip == first.ip


def test_a_grpc_probe_passes_only_for_a_service_that_serves(install):
    def probe(service):
        readiness = {"grpc": {"port": 9090, "service": service}, "timeoutSeconds": 10}
        return {"edit": lambda manifest: container_of(manifest).update(readinessProbe=readiness)}

    scaler = install("interceptor", scaler=probe("readiness")).scaler
    scaler.stop()
    install(scaler=probe("unheard-of"), wait=False)
    eventually(lambda: fetch(scaler.pods()[0].address("metrics"), "/metrics").status, 200)
    consistently(scaler.ready_pods, [], seconds=2)


def test_a_pod_that_ignores_sigterm_has_its_grace_period(ns):
    pod = run_pod(ns, "trap 'echo term' TERM; echo up; while :; do sleep 0.2; done")
    eventually(pod.logs, "up\n")
    began = time.monotonic()
    pod.delete(gracePeriodSeconds=2)

    eventually(pod.exists, False)
    assert time.monotonic() - began >= 2
    assert pod.logs() == "up\nterm\nlocalnode: ended by signal 9\n"
    eventually(lambda: "delete" in [e["verb"] for e in audited_writes(ns.name, "localnode")])


def job_of(script):
    container = {"name": "main", "image": "sh", "args": ["-c", script]}
    return {"template": {"spec": {"containers": [container], "restartPolicy": "Never"}}}


@pytest.mark.parametrize("script, end", [("true", "Complete"), ("false", "Failed")])
def test_a_job_runs_to_its_end(ns, script, end):
    spec = {**job_of(script), "backoffLimit": 0}
    job = ns.apply({"kind": "Job", "metadata": {"name": "once"}, "spec": spec})
    eventually(lambda: job.condition(end))


@pytest.mark.slow
def test_a_cron_job_starts_jobs(ns):
    spec = {"schedule": "* * * * *", "jobTemplate": {"spec": job_of("true")}}
    cron_job = ns.apply({"kind": "CronJob", "metadata": {"name": "often"}, "spec": spec})
    eventually(lambda: cron_job.status()["lastSuccessfulTime"], timeout=180)


def test_what_localnode_lacks_is_named_in_the_status(ns):
    pod = run_pod(ns, "true", {"lifecycle": {"preStop": {"exec": {"command": ["true"]}}}})
    waiting = eventually(lambda: pod.status()["containerStatuses"][0]["state"]["waiting"])
    assert waiting["message"] == "localnode does not support lifecycle hooks"


@pytest.mark.slow
def test_expired_watches_get_a_real_410(api, api_server, ns):
    app = ns.app()
    route = ns.interceptor_route(app)
    paths = [api.path(kind, ns.name) for kind in ("Service", "InterceptorRoute")]
    version = route.get()["metadata"]["resourceVersion"]

    with api_server.expiring_watches():
        route.delete()

    def first_event(path):
        """None while the server refuses watches, as it does until its cache is filled."""
        query = f"?watch=1&timeoutSeconds=10&resourceVersion={version}"
        with contextlib.closing(api.connect()) as connection:
            connection.request("GET", path + query, headers=api.headers)
            response = connection.getresponse()
            return json.loads(response.readline()) if response.status == 200 else None

    for path in paths:
        assert eventually(lambda: first_event(path))["object"]["code"] == 410
