"""Each command of `kubectl kedahttp`, as an administrator and as a tenant of one namespace."""

import csv
import os
import pty
import subprocess

import pytest
import yaml

from harness import background, consistently, eventually, gitops, labels, local
from harness.plugin import Plugin
from harness.scaling import wait_ready

pytestmark = [pytest.mark.local, pytest.mark.slow]
LONG = {"scaledownPeriod": 3600}


@pytest.fixture(params=["administrator", "tenant"])
def user(request):
    return request.param


@pytest.fixture
def plugin(user, ns, tmp_path):
    return (Plugin.for_tenant if user == "tenant" else Plugin)(ns, tmp_path)


def test_an_app_is_woken_explained_and_put_to_sleep(kedahttp, ns, plugin):
    web, db = ns.app("web"), ns.app("db")
    needs = [{"scaleTargetRef": {"name": "db"}, "service": "db"}]
    route = ns.interceptor_route(web, "shop", autoscaling={**LONG, "dependsOn": needs})
    kedahttp.interceptor.wait_for_route(route)
    eventually(plugin.states, {"shop": "Asleep"})
    assert "The next request wakes it." in plugin("why", "deployment/db")
    assert plugin.states("--unused", "14d") == plugin.states("-l", "team=other") == {}
    eventually(lambda: plugin.states("--unused", "1s"), {"shop": "Asleep"})
    route.patch({"metadata": {"labels": {"team": "ours"}}})
    eventually(lambda: plugin.states("-l", "team=ours"), {"shop": "Asleep"})

    woken = plugin("wake", "web", "--for", "2h", "--wait")
    assert f"{ns.name}/shop is awake" in woken and f"{ns.name}/db is awake" in woken
    assert "kept awake by the annotation" in plugin("why", "shop")
    until = route.get()["metadata"]["annotations"]["http.keda.sh/awake-until"]
    gitops.run_argo_action(route, "wake")
    assert route.get()["metadata"]["annotations"]["http.keda.sh/awake-until"] == until
    assert "idle time counts only from" in plugin("why", "shop")

    running = background(kedahttp.interceptor.get, route.host, "/?gate=a")
    eventually(web.seen)
    assert "--timeout has passed" in plugin.error("sleep", "--wait", "--timeout=3s", code=3)
    assert web.replicas() == 1
    web.open_gate("a")
    assert running.result().status == 200
    eventually(lambda: (web.replicas(), db.replicas()), (0, 0))
    eventually(plugin.states, {"shop": "Asleep"})
    consistently(web.replicas, 0, seconds=2)

    agent = {"User-Agent": "=probe\x9b2J"}
    assert kedahttp.interceptor.get(route.host, "/cart", headers=agent).status == 200
    eventually(plugin.states, {"shop": "Awake"})
    eventually(lambda: '"/cart"' in plugin("why", "shop"))
    told = plugin("why", "shop")
    assert "=probe" in told and "That wake took" in told, told
    assert "\x9b" not in told
    consistently(web.replicas, 1, seconds=2)

    header, row = [line.split() for line in plugin("status").splitlines()]
    assert header[:3] + row[:3] == ["NAME", "STATE", "READY", "shop", "Awake", "1/1"]
    assert "InterceptorRoute" in plugin("status", "-o=wide")
    (item,) = yaml.safe_load(plugin("status", "-o", "yaml"))["items"]
    assert item["routes"][0]["lastWake"] == route.status()["lastWake"]
    rows = list(csv.reader(plugin("report", "--cpu-hour", "0.04", "-o", "csv").splitlines()))
    assert [row[0] for row in rows] == ["NAMESPACE", ns.name, "TOTAL"]
    assert rows[0][-3:] == ["MONEY", "FROM", "TO"] and float(rows[1][1]) > 0
    recent = plugin.data("report", "--since", "2d")
    assert rows[1][-2] < recent["from"] < rows[1][-1] and recent["total"]["hoursAsleep"] > 0

    assert f"{ns.name}/shop is asleep" in plugin("sleep", "shop", "--wait")
    assert "sleeps any more" in plugin("release", "--wait")
    assert len(web.ready_pods()) == 1
    assert "force-activation" in plugin.error("sleep", code=3)


def test_why_gives_the_cause_of_the_last_change_of_size(kedahttp, ns, plugin):
    app = ns.app(replicas=1).wait_ready()
    route = ns.interceptor_route(
        app,
        "shop",
        scalingMetric={"concurrency": {"targetValue": 1}},
        autoscaling={**LONG, "replicas": {"max": 2}},
    )
    kedahttp.interceptor.wait_for_route(route, endpoints=1)
    with kedahttp.interceptor.load(route.host, 4):
        eventually(lambda: "from 1 to 2: " in plugin("why", "shop"))
    assert "Its size last changed" in plugin("why", "shop")


def test_a_label_is_checked_shown_as_one_row_and_released(intercepting, ns, plugin, user):
    web, db = ns.app("web", replicas=1), ns.app("db", replicas=2)
    backend = {"service": {"name": "web", "port": {"name": "http"}}}
    ns.apply({"kind": "Ingress", "metadata": {"name": "web"}, "spec": {"defaultBackend": backend}})
    labels.wait_awake(ns, {"web": 1, "db": 2})
    before = labels.snapshot(ns)

    found = {(item["result"], item["subject"]) for item in plugin.data("check")["items"]}
    assert {("sleeps", "Deployment web"), ("sleeps", "Deployment db")} <= found
    assert {("entry", "Service web"), ("inner", "Service db")} <= found
    assert ("note" if user == "tenant" else "ok", "operator") in found
    assert "Deployment db" not in plugin("check", "web")
    assert "did you mean web?" in plugin.error("check", "wep")
    assert labels.snapshot(ns) == before

    ns.itself.patch({"metadata": {"labels": {labels.IDLE_AFTER: "5m"}}})
    for command in ("check", "why"):
        assert f"write the annotation {labels.IDLE_AFTER}" in plugin(command, code=3)
    ns.itself.patch({"metadata": {"labels": {labels.IDLE_AFTER: None}}})

    labels.label(ns.itself, idle_after=3600)
    eventually(plugin.states, {ns.name: "Awake"})
    eventually(lambda: len(plugin.data("status")["items"][0]["routes"]), 2)
    plugin("sleep", "--wait")
    assert labels.sizes(ns) == {"web": 0, "db": 0}
    plugin("wake", "db", "--wait")
    assert web.ready_pods() and db.ready_pods()
    plugin("sleep", "--wait")

    if user == "tenant":
        assert "ask an administrator" in plugin.error("release")
        return
    plugin("release", "--wait")
    assert labels.sizes(ns) == {"web": 1, "db": 2}
    labels.wait_as_before(ns, before)


def test_a_wake_that_cannot_work_fails_with_the_cause(kedahttp, ns, tmp_path):
    plugin, app = Plugin.for_tenant(ns, tmp_path), ns.app()
    ns.interceptor_route(app, "lost", autoscaling={"scaleTargetRef": {"name": "gone"}})
    paused = {"annotations": {"autoscaling.keda.sh/paused-replicas": "0"}}
    ns.interceptor_route(app, "paused", metadata=paused, autoscaling={})
    eventually(plugin.states, {"lost": "Broken", "paused": "Asleep"})

    assert "gone" in plugin.error("wake", "lost", "--wait", code=3)
    assert "holds its replicas at 0" in plugin.error("wake", "paused", code=3)
    told = plugin("why", "lost", code=3)
    assert "WorkloadNotFound" in told and "correct scaleTargetRef" in told


def test_bad_input_gets_one_line_with_the_mend(kedahttp, ns, tmp_path):
    plugin = Plugin.for_tenant(ns, tmp_path)
    ns.interceptor_route(ns.app("checkout"))
    eventually(lambda: list(plugin.states()), ["checkout"])

    assert "did you mean checkout?" in plugin.error("why", "chekout")
    assert "\x1b" not in plugin.error("why", "\x1b[2J")
    assert "name a namespace of yours" in plugin.error("status", "-A")
    assert "name a namespace of yours" in plugin.error("release", "-A")
    assert "cannot reach the cluster" in plugin.error("status", "--context", "nowhere")
    assert 'no context "other"' in plugin.error("--context=other", "status")
    assert "no such file" in plugin.error("status", "--kubeconfig", str(tmp_path / "none"))
    assert "leave it out" in plugin.error("sleep", "", code=2)
    assert "name another with -n" in plugin.error("sleep", "elsewhere/checkout")
    assert "such as 90s" in plugin.error("wake", "--for", "soon", code=2)
    assert "no currency" in plugin.error("report", "--cpu-hour", "$1", code=2)
    assert "35 days" in plugin.error("report", "--since", "90d", code=2)
    assert "--help" in plugin.error("status", "-o", "xml", code=2)
    assert "--help" in plugin.error("stats", code=2)
    assert plugin.data("report")["includesDeleted"] is False


def test_a_cluster_without_the_crds_is_named(ns, tmp_path):
    # Below /apis/apps the API server answers each of our paths with its own 404.
    plugin = Plugin(ns, tmp_path)
    config = yaml.safe_load(plugin.kubeconfig.read_text())
    config["clusters"][0]["cluster"]["server"] += "/apis/apps"
    plugin.kubeconfig.write_text(yaml.safe_dump(config))
    assert "install kedahttp" in plugin.error("check")


def test_completion_colour_and_watch_follow_kubectl(kedahttp, ns, tmp_path):
    plugin = Plugin(ns, tmp_path)
    route = ns.http_scaled_object(ns.app("web"), **LONG)
    eventually(plugin.states, {"web": "Asleep"})

    def completed(*words):
        return plugin.kubectl("__complete", "kedahttp", *words)[1].split()[:-1]

    assert completed("w") == ["wake", "why"]
    assert completed("wake", "") == ["web"]
    assert completed("wake", "--f") == ["--for"]
    assert completed("report", "-o", "") == ["csv", "json", "yaml"]
    assert completed("status", "-n", ns.name[:-1]) == [ns.name]

    assert "\x1b" not in plugin("status")
    reader, terminal = pty.openpty()
    env = {**plugin.env, "TERM": "xterm", "NO_COLOR": ""}
    subprocess.run(["kubectl", "kedahttp", "status"], stdout=terminal, env=env, check=True)
    assert b"mAsleep\x1b[0m" in os.read(reader, 4096)
    os.close(reader)
    os.close(terminal)

    with plugin.start("kedahttp", "status", "-w") as watch:
        try:
            seen = []
            background(lambda: [seen.append(line.split()[1]) for line in watch.stdout])
            eventually(lambda: seen, ["STATE", "Asleep"])
            gitops.run_argo_action(route, "wake")
            eventually(lambda: seen[-1], "Awake")
            gitops.run_argo_action(route, "sleep")
            eventually(lambda: seen[-1], "Asleep")
        finally:
            watch.kill()

    k9s = yaml.safe_load((local.CHECKOUT / "deploy/plugin/k9s.yaml").read_text())["plugins"]
    values = {"$NAME": "web", "$NAMESPACE": ns.name, "$CONTEXT": "it"}
    for name, state in (("kedahttp-wake", "Awake"), ("kedahttp-sleep", "Asleep")):
        assert plugin.kubectl(*(values.get(word, word) for word in k9s[name]["args"]))[0] == 0
        eventually(plugin.states, {"web": state})


def test_release_gives_back_replicas_with_no_operator(install, ns, plugin, user):
    mine = install("operator", "scaler", "interceptor")
    app = ns.app(replicas=2)
    wait_ready(ns.interceptor_route(app, autoscaling=LONG))
    plugin("sleep", "--wait")
    mine.operator.stop()

    here = f"--operator-namespace={ns.name}"
    assert "no pod is ready" in plugin("check", here, code=3)
    plugin("release", "--no-operator" if user == "tenant" else here)
    assert len(app.ready_pods()) == 2


@pytest.mark.exclusive
def test_release_of_the_cluster_stops_its_operator(install, ns, tmp_path):
    times = {"LEASE_DURATION": "6s", "RENEW_DEADLINE": "5s", "RETRY_PERIOD": "500ms"}
    env = {f"KEDA_HTTP_OPERATOR_LEADER_ELECTION_{name}": time for name, time in times.items()}
    install("scaler", "interceptor", operator={"env": env})
    plugin, app = Plugin(ns, tmp_path), ns.app(replicas=2)
    wait_ready(ns.interceptor_route(app, autoscaling={"scaledownPeriod": 1}))
    eventually(app.replicas, 0)

    plugin("release", "-A", "--wait", f"--operator-namespace={ns.name}")
    consistently(app.replicas, 2, seconds=3)
