"""`report` against a ledger that knows only when Pods came and went."""

import json
import time

import pytest

from harness import background, eventually
from harness.plugin import Plugin
from harness.scaling import wait_ready

pytestmark = [pytest.mark.local, pytest.mark.slow]
# Cores and GiB.
REQUESTS = {"small": (0.1, 0.125), "large": (0.5, 1), "preview": (0.25, 0.5), "db": (0.2, 2)}
# Times are stored in whole seconds, so each of an app's two sleeps may be a second off. They all
# sleep this long on end, however slow the steps before were, which keeps that under 1.5%.
SECONDS = 130


class Ledger:
    """An app sleeps from when its last Pod is told to end until its next one is made."""

    def __init__(self, api, namespaces):
        self.asleep_since, self.seconds = {}, dict.fromkeys(REQUESTS, 0.0)
        self.connection = api.connect()
        self.connection.timeout = None
        # With no version, an old etcd fails the watch unless some Pod changes within 3 s.
        path = "/api/v1/pods?watch=true&labelSelector=app&resourceVersion=0"
        self.connection.request("GET", path, headers=api.headers)
        self.following = background(self.follow, self.connection.getresponse(), namespaces)

    def follow(self, events, namespaces):
        ending = set()
        for event in map(json.loads, events):
            assert event["type"] != "ERROR", event
            metadata = event["object"]["metadata"]
            if metadata["namespace"] not in namespaces or metadata["uid"] in ending:
                continue
            if "deletionTimestamp" in metadata:
                ending.add(metadata["uid"])
                self.asleep_since[metadata["labels"]["app"]] = time.monotonic()
            elif event["type"] == "ADDED":
                self.close(metadata["labels"]["app"])

    def asleep(self):
        assert not self.following.done(), f"the watch ended: {self.following.exception()!r}"
        return set(self.asleep_since)

    def close(self, app):
        if app in self.asleep_since:
            self.seconds[app] += time.monotonic() - self.asleep_since.pop(app)

    def totals(self):
        for app in REQUESTS:
            self.close(app)
        hours = {app: seconds / 3600 for app, seconds in self.seconds.items()}
        return {
            "hoursAsleep": sum(hours.values()),
            "coreHours": sum(hours[app] * REQUESTS[app][0] for app in hours),
            "gibHours": sum(hours[app] * REQUESTS[app][1] for app in hours),
        }


def sized_app(ns, name):
    def edit(manifest):
        cores, gib = REQUESTS[name]
        requests = {"cpu": str(cores), "memory": f"{int(gib * 1024)}Mi"}
        manifest["spec"]["template"]["spec"]["containers"][0]["resources"] = {"requests": requests}

    return ns.app(name, replicas=1, grace=1, edit=edit)


@pytest.mark.exclusive
def test_the_report_agrees_with_the_pods_own_events(install, ns, tmp_path):
    everywhere = {"env": {"KEDA_HTTP_WATCH_NAMESPACE": None}}
    operator = {"env": {"KEDA_HTTP_OPERATOR_WATCH_NAMESPACE": None}}
    mine = install(interceptor=everywhere, scaler=everywhere, operator=operator)
    preview, plugin = ns.another(), Plugin(ns, tmp_path)
    ledger = Ledger(ns.api, {ns.name, preview.name})
    ns.cleanups.callback(ledger.connection.sock.shutdown, 2)
    homes = {"small": ns, "large": ns, "preview": preview, "db": preview}
    apps = {name: sized_app(home, name) for name, home in homes.items()}
    for app in apps.values():
        app.wait_ready()
    needs = {"preview": [{"scaleTargetRef": {"name": "db"}, "service": "db"}]}
    routes = {
        name: homes[name].interceptor_route(
            apps[name], autoscaling={"scaledownPeriod": 3600, "dependsOn": needs.get(name, [])}
        )
        for name in ("small", "large", "preview")
    }
    wait_ready(*routes.values())

    def saving():
        metrics = mine.operator.metrics()
        return metrics.sum("operator_saving_cores", route_namespace=preview.name)

    def sleep():
        for home in (ns, preview):
            plugin("sleep", "-n", home.name, "--wait")
        eventually(ledger.asleep, set(REQUESTS))
        eventually(saving, 0.45)  # The database's part may be stored a second later.

    sleep()
    assert mine.interceptor.get(routes["small"].host).status == 200
    mine.operator.restart()
    mine.scaler.restart()
    plugin("wake", "preview", "-n", preview.name, "--wait")
    assert apps["large"].replicas() == 0, "a restart woke it"
    sleep()
    began = time.monotonic()
    mine.interceptor.restart()
    time.sleep(max(0, began + SECONDS - time.monotonic()))

    preview.itself.delete()
    # They go in any order, and without one of them nothing sleeps.
    kinds = ("Deployment", "Service", "InterceptorRoute")
    eventually(lambda: all(map(preview.list, kinds)), False)
    ledger.close("preview")
    ledger.close("db")
    eventually(ns.object("SavingsRecord", preview.name).exists)
    mine.operator.restart()
    time.sleep(max(0, began + SECONDS + 20 - time.monotonic()))

    prices = ["--cpu-hour=0.04", "--gib-hour=0.005", f"--operator-namespace={ns.name}"]
    report, wanted = plugin.data("report", "-A", *prices), ledger.totals()
    wanted["money"] = wanted["coreHours"] * 0.04 + wanted["gibHours"] * 0.005
    ours = [item for item in report["items"] if item["namespace"] in (ns.name, preview.name)]
    assert len(ours) == 2
    got = {name: sum(item[name] for item in ours) for name in wanted}
    print({name: f"{got[name] / wanted[name] - 1:+.2%}" for name in wanted})
    assert got == pytest.approx(wanted, rel=0.02)
