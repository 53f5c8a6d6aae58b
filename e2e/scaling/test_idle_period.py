"""`idleAfter: auto`. A history is written into the status, since real pauses would take hours."""

import datetime

import pytest

from harness import consistently, eventually, labels
from harness.plugin import Plugin
from harness.scaling import install_in_mode, wait_ready

pytestmark = [pytest.mark.local, pytest.mark.slow]


def ago(**amount):
    time = datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(**amount)
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")


def store(route, history):
    route.patch({"status": {"idle": {"history": history}}}, "status")


def daily_visits():
    """At this time of day, on the last three days."""
    visits = [ago(days=days) for days in (3, 2, 1)]
    return {"lastRequest": visits[-1], "firstVisits": visits}


def messages(route, reason):
    return [event["message"] for event in route.events() if event["reason"] == reason]


def test_the_period_is_learned_stored_and_explained(kedahttp, ns, tmp_path):
    app, fixed = ns.app(grace=0), ns.app("fixed", grace=0)
    route = ns.interceptor_route(app, autoscaling={"idleAfter": "auto 1s-3s"})
    written = ns.http_scaled_object(fixed, idleAfter="auto", scaledownPeriod=3600)
    wait_ready(route, written)
    kedahttp.interceptor.wait_for_route(route)

    def pauses():
        history = route.status()["idle"].get("history", {})
        return history.get("pauses", []) + history.get("pausesAfterLoneVisits", [])

    for _ in range(2):
        assert kedahttp.interceptor.get(route.host).status == 200
        eventually(app.replicas, 0)
        app.wait_gone()
    eventually(lambda: len(pauses()), 1)
    assert 1 <= route.status()["idle"]["seconds"] <= 3
    eventually(lambda: any("its learned idle period: " in m for m in messages(route, "Slept")))
    assert "its idle period is" in Plugin(ns, tmp_path)("why", route.name)
    assert "idle" not in written.status()
    assert "idleAfter: changes nothing beside scaledownPeriod" in str(written.status())


def test_a_stored_history_outlasts_the_operator(install, ns):
    mine = install()
    names = ["daily", "later", "chatty", "future"]
    apps = {name: ns.app(name, grace=0) for name in names}
    routes = {name: ns.http_scaled_object(apps[name], idleAfter="auto 1s-1h") for name in names}
    eventually(lambda: all("idle" in route.status() for route in routes.values()))
    mine.operator.stop()
    store(routes["daily"], daily_visits())
    store(routes["later"], {"lastRequest": ago(minutes=10), "pauses": [7200] * 8})
    pauses = dict.fromkeys(["pauses", "pausesAfterLoneVisits"], list(range(1500, 0, -50)))
    store(routes["chatty"], {"lastRequest": ago(hours=2), **pauses})
    store(routes["future"], {**daily_visits(), "lastRequest": ago(days=-1)})
    mine.operator.start()

    apps["daily"].wait_ready(1)
    evidence = "a first visit came at that time on 3 of the 7 days before"
    eventually(lambda: evidence in messages(routes["daily"], "Woke")[0])
    eventually(lambda: routes["daily"].status()["keptAwakeBy"][0]["kind"], "expected visit")
    eventually(lambda: "ahead of a visit, since 8 of" in routes["later"].status()["message"])
    assert routes["later"].status()["idle"]["nextWake"] > ago(minutes=-90)

    assert mine.interceptor.get(routes["chatty"].host).status == 200
    eventually(lambda: routes["chatty"].status()["idle"]["seconds"] >= 1400)
    consistently(lambda: [apps[name].replicas() for name in names], [1, 0, 1, 0], seconds=3)

    # An order to sleep beats both.
    for name in ("daily", "chatty"):
        routes[name].patch({"metadata": {"annotations": {"http.keda.sh/sleep-now": ago()}}})
    eventually(lambda: [app.replicas() for app in apps.values()], [0] * 4)


def test_under_keda_the_period_is_held_by_the_minimum(install, ns):
    mine = install_in_mode(install, ns, "keda")
    app = ns.app(replicas=1, grace=0).wait_ready()
    route = mine.interceptor.wait_for_route(ns.http_scaled_object(app, idleAfter="auto 1s-2s"), 1)

    def cooldown_and_minimum():
        spec = ns.list("ScaledObject")[0]["spec"]
        return spec["cooldownPeriod"], spec.get("minReplicaCount", 0)

    with mine.interceptor.connect() as call:
        call.send_head(route.host, "/?gate=a")
        eventually(cooldown_and_minimum, (1, 1))
        app.open_gate("a")
        assert call.read_response().status == 200
    eventually(cooldown_and_minimum, (1, 0))


def test_under_keda_a_wake_ahead_keeps_the_order_of_start_first(install, ns):
    mine = install_in_mode(install, ns, "keda")
    app, db = ns.app(grace=0), ns.app("db", grace=0)
    first = {"scaleTargetRef": {"name": "db"}, "service": "db", "startFirst": True}
    route = ns.http_scaled_object(app, idleAfter="auto", dependsOn=[first])
    eventually(lambda: "idle" in route.status())
    mine.operator.stop()
    store(route, daily_visits())
    mine.operator.start()

    def held():
        specs = [scaled["spec"] for scaled in ns.list("ScaledObject")]
        return {spec["scaleTargetRef"]["name"] for spec in specs if spec.get("minReplicaCount")}

    eventually(held, {"db"})
    consistently(held, {"db"}, seconds=1)
    db.scale(1)
    eventually(held, {"db", app.name})


def test_a_labelled_namespace_learns_its_period(intercepting, ns):
    for name in ("web", "db"):
        ns.app(name, replicas=1, grace=0)
    entry = ns.object("Service", "web")
    entry.patch({"spec": {"type": "NodePort"}})
    ns.itself.patch({"metadata": {"annotations": {labels.IDLE_AFTER: "auto 1s-2s"}}})
    labels.label(ns.itself)

    labels.wait_asleep(ns)
    routes = ns.list("InterceptorRoute")
    assert [route["status"]["idle"]["seconds"] in (1, 2) for route in routes] == [True, True]
