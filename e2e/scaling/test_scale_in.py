"""A scale-in removes the idle pods. The test app ends its requests when it is told to stop."""

import time

import pytest

from harness import consistently, eventually, fetch
from harness.scaling import operator_writes

pytestmark = [pytest.mark.local, pytest.mark.slow]

COST = "controller.kubernetes.io/pod-deletion-cost"
POD_RULE = {"apiGroups": [""], "resources": ["pods"], "verbs": ["list", "watch", "patch"]}


class Streams:
    """An app with a route whose bounds set its size, and streams at chosen pods."""

    def __init__(self, installation, ns, replicas):
        self.interceptor, self.ns = installation.interceptor, ns
        self.app = ns.app(replicas=replicas, grace=1, env={"ABRUPT_EXIT": "1"}).wait_ready()
        self.route = ns.http_scaled_object(self.app, replicas={"min": replicas, "max": replicas})
        self.count = 0
        self.grow(replicas)

    def resize(self, replicas):
        self.route.edit(replicas={"min": replicas, "max": replicas})

    def grow(self, replicas):
        self.resize(replicas)
        self.app.wait_ready(replicas)
        self.interceptor.wait_for_route(self.route, endpoints=replicas)

    def open(self, pod):
        """Returns a function that ends the stream, and fails if it was cut."""
        for _ in range(500):
            self.count += 1
            step = f"s{self.count}-"
            call = self.ns.cleanups.enter_context(self.interceptor.connect())
            head = call.send_head(self.route.host, f"/?events=2&step={step}").read_head()
            if any(step in request["target"] for request in self.app.seen(pod)):
                break
            call.reset()
        else:
            pytest.fail(f"{pod.name} gets no request")

        def finish():
            for event in range(2):
                self.app.open_gate(f"{step}{event}", pod)
            call.read_body(head)
            assert head.body.count(b"data:") == 2

        return finish

    def costs(self):
        pods = [pod["metadata"] for pod in self.ns.list("Pod", {"app": self.app.name})]
        return {
            pod["name"]: pod["annotations"][COST]
            for pod in pods
            if COST in pod.get("annotations", {}) and "deletionTimestamp" not in pod
        }

    def ready(self):
        return {pod.name for pod in self.app.ready_pods()}

    def answering(self):
        return {self.interceptor.get(self.route.host).json()["pod"] for _ in range(30)}

    def events(self):
        return " ".join(event["message"] for event in self.route.events())


def install_draining(install, granted=True, **env):
    mine = install(
        "scaler", interceptor={"replicas": 2}, operator={"env": {"KEDA_HTTP_NUDGE": "true", **env}}
    )
    if granted:
        usual = mine.copy_of("ClusterRole", mine.operator.name)["rules"]
        mine.grant("operator", [*usual, POD_RULE])
    return mine


def test_scale_ins_from_five_pods_cut_no_stream(intercepting, ns, request):
    """With --long-streams there are twenty, and each stream lasts 60 s or more."""
    pairs, sizes, seconds = 2, (2, 4, 3), 0
    if request.config.getoption("--long-streams"):
        pairs, sizes, seconds = 4, (2, 4, 3, 4, 2), 60
    streams = Streams(intercepting, ns, 5)
    busy = set()
    for _ in range(pairs):
        # After the first pair these are the newest, which Kubernetes would remove first.
        pods = [pod for pod in streams.app.ready_pods() if pod.name not in busy][:2]
        busy = {pod.name for pod in pods}
        ends = [streams.open(pod) for pod in pods]
        ends_at = time.monotonic() + seconds
        for size in sizes:
            streams.resize(size)
            streams.app.wait_ready(size)
            assert busy <= streams.ready()
            streams.grow(5)
        time.sleep(max(ends_at - time.monotonic(), 0))
        for finish in ends:
            finish()
    eventually(streams.costs, {})


def test_a_busy_pod_gets_nothing_new_until_it_finishes_or_is_needed(install, ns):
    mine = install_draining(install)
    streams = Streams(mine, ns, 3)
    kept, *others = streams.app.ready_pods()
    kept.patch({"metadata": {"annotations": {COST: "10"}}})
    ends = {pod.name: streams.open(pod) for pod in others}
    everyone = {kept.name, *ends}
    assert fetch(mine.interceptor.address("admin"), "/drain", method="POST").status == 403
    assert not [write for write in operator_writes(ns, mine.operator) if write[1] == "pods"]

    def drain():
        streams.resize(2)
        (leaving,) = eventually(lambda: streams.costs().keys() - {kept.name})
        eventually(lambda: leaving not in streams.answering())
        consistently(streams.app.replicas, 3, seconds=1)
        return leaving

    drain()
    streams.resize(3)
    eventually(streams.costs, {kept.name: "10"})
    eventually(streams.answering, everyone)

    leaving = drain()
    ends.pop(leaving)()
    eventually(streams.ready, everyone - {leaving})
    ends.popitem()[1]()
    assert streams.costs() == {kept.name: "10"}


@pytest.mark.parametrize(
    "granted, limit, note",
    [(True, "1s", "had not finished after 1s"), (False, "1h", "were not drained")],
    ids=["limit", "no_right"],
)
def test_a_scale_in_does_not_wait_for_ever(install, ns, granted, limit, note):
    mine = install_draining(install, granted, KEDA_HTTP_OPERATOR_SCALE_IN_TIMEOUT=limit)
    streams = Streams(mine, ns, 2)
    for pod in streams.app.ready_pods():
        streams.open(pod)
    streams.resize(1)
    eventually(streams.app.replicas, 1)
    eventually(lambda: note in streams.events())


@pytest.mark.parametrize("cause", ["rollout", "unready"])
def test_it_waits_for_a_stream_that_no_cost_protects(install, ns, cause):
    streams = Streams(install_draining(install), ns, 3)
    pod = streams.app.ready_pods()[0]
    finish = streams.open(pod)
    if cause == "unready":
        streams.app.set_ready(False, pod)
        streams.app.wait_ready(2)
        streams.interceptor.wait_for_route(streams.route, endpoints=2)
    else:
        gated = {"spec": {"schedulingGates": [{"name": "example.com/never"}]}}
        streams.app.patch({"spec": {"template": gated}})
        eventually(lambda: len(streams.app.pods()), 4)
    streams.resize(1)
    eventually(streams.costs)
    consistently(streams.app.replicas, 3, seconds=3)
    finish()
    eventually(streams.app.replicas, 1)


def test_a_new_leader_takes_back_the_marks_that_were_left(install, ns):
    mine = install_draining(install)
    streams = Streams(mine, ns, 2)
    for pod in streams.app.ready_pods():
        streams.open(pod)
    streams.resize(1)
    eventually(streams.costs)
    mine.operator.stop()
    streams.route.delete()
    assert streams.costs()
    mine.operator.start()
    eventually(streams.costs, {})
