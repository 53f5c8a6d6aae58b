"""Whole cold starts under a real kubelet, beside Kubernetes' own readiness (fastStart: Disabled).

The app (cold_start_app.py) is up 3 s after Python has loaded it, its image is on the node, and its
probes have the default period. "Late" is the time from then to the caller's first byte. The node's
clock is compared with ours by warm requests, whose way to the app counts against the figure.

Starting a container keeps the emulated node busy. So a start begins only when the containers of the
one before it run, and overlaps only with that one's waiting. The starts that must fail run at once.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from benchmarks import cluster, cold_start_app
from benchmarks.cluster import Api
from benchmarks.cold_start_stage import START_SECONDS, App, Case, Reply
from benchmarks.report import BenchError, Result, Spread, Target
from localcluster import layout

BASELINE = "Disabled"
HTTP = {"httpGet": {"path": "/ready", "port": cold_start_app.PORT}}
READY = {"readinessProbe": HTTP}
CASES = {
    "http": Case("HTTP probe", READY),
    "tcp": Case("TCP probe", {"readinessProbe": {"tcpSocket": {"port": cold_start_app.PORT}}}),
    "grpc": Case(
        "gRPC probe", {"readinessProbe": {"grpc": {"port": cold_start_app.GRPC_PORT}}}, kind="grpc"
    ),
    "exec": Case(
        "exec probe",
        {"readinessProbe": {"exec": {"command": ["test", "-e", cold_start_app.UP_FILE]}}},
    ),
    "startup": Case("startup probe", {**READY, "startupProbe": HTTP}),
    "delay": Case(
        "initial delay of 15 s",
        {"readinessProbe": {**HTTP, "initialDelaySeconds": 15}},
        modes=("Probe", "SkipInitialDelay"),
    ),
    "early": Case("port opens early", READY, kind="early"),
    "parts": Case("three parts, dependsOn", READY, parts=3, has_target=False),
    "label": Case("three parts, labelled", READY, parts=3, labelled=True, has_target=False),
}
# By the name of the namespace: the error that is due, and the case.
FAILURES = {
    "no-image": (
        "bad-image",
        Case("a bad image", {"image": f"{layout.REGISTRY}/no-such-image:1", "command": []}),
    ),
    "no-variable": (
        "bad-setup",
        Case("variables from a missing Secret", {"envFrom": [{"secretRef": {"name": "none"}}]}),
    ),
    "no-volume": (
        "bad-setup",
        Case(
            "a volume of a missing Secret", {}, [{"name": "key", "secret": {"secretName": "none"}}]
        ),
    ),
}
NAMES = [*CASES, "failures"]
WHOLE, LATE = "whole s", "late s"
# Python loads the app after its container has started.
SETTLING_SECONDS = 1


@dataclass(frozen=True)
class Sample:
    whole: float
    late: float
    early: bool


def numbers_in(reply: Reply) -> list[float]:
    if reply.status != 200:
        raise BenchError(f"{reply.status} {reply.headers['X-KEDA-HTTP-Error']}: {reply.body}")
    return [float(word) for word in reply.body.split()]


def time_start(app: App) -> Sample:
    first = app.get()
    up_at, _, early = numbers_in(first)
    if first.headers["X-KEDA-HTTP-Cold-Start"] != "true":
        raise BenchError(f"{app.namespace} was awake before its request")
    # The app reads its clock after each was sent.
    offset = max(warm.sent - numbers_in(warm)[1] for warm in (app.get() for _ in range(3)))
    return Sample(first.first_byte - first.sent, first.first_byte - up_at - offset, bool(early))


def put_to_sleep(apps: list[App]) -> None:
    time.sleep(1)  # An order is for the requests of earlier seconds.
    for app in apps:
        app.order_sleep()
    for app in apps:
        app.wait_gone()
    time.sleep(SETTLING_SECONDS)


def run_round(apps: list[App]) -> list[Sample]:
    with ThreadPoolExecutor(len(apps)) as pool:
        starts = []
        for app in apps:
            starts.append(pool.submit(time_start, app))
            app.wait_for_containers()
            time.sleep(SETTLING_SECONDS)
    samples = [start.result() for start in starts]
    put_to_sleep(apps)
    for app, sample in zip(apps, samples):
        wake = app.items("interceptorroutes")[-1]["status"].get("lastWake", {})
        steps = ", ".join(f"{step['name']} {step['seconds']}" for step in wake.get("steps", []))
        cluster.progress(f"{app.namespace}: {sample.whole:.2f} s, {sample.late:.2f} late ({steps})")
    return samples


def time_case(api: Api, name: str, starts: int) -> dict[str, list[Sample]]:
    """By the value of `fastStart`."""
    apps = [App(api, name, CASES[name], mode) for mode in (BASELINE, *CASES[name].modes)]
    if CASES[name].labelled:
        for app in apps:
            numbers_in(app.get())
        put_to_sleep(apps)
    time.sleep(SETTLING_SECONDS)
    rounds = [run_round(apps) for _ in range(starts)]
    return {app.mode: list(samples) for app, samples in zip(apps, zip(*rounds))}


def judge(samples: dict[str, dict[str, list[Sample]]], node: str) -> Result:
    rows, targets = {}, []
    for name, by_mode in samples.items():
        case = CASES[name]
        for mode, taken in by_mode.items():
            rows[f"{case.title}, {mode}"] = {
                WHOLE: Spread.of([sample.whole for sample in taken]),
                LATE: Spread.of([sample.late for sample in taken]),
            }
        ours, theirs = (rows[f"{case.title}, {mode}"] for mode in (case.modes[-1], BASELINE))
        if case.has_target:
            ratio = ours[LATE].median / theirs[LATE].median
            targets.append(Target(f"{case.title}: late, to {BASELINE}", ratio, "under", 0.1, "x"))
        if case.parts > 1:
            ratio = ours[WHOLE].median / rows[f"{CASES['http'].title}, Probe"][WHOLE].median
            targets.append(Target(f"{case.title}: whole, to one part", ratio, "under", 1.15, "x"))
    every = [it for by_mode in samples.values() for taken in by_mode.values() for it in taken]
    early = sum(sample.early for sample in every)
    targets.append(Target(f"requests that came early, of {len(every)}", early, "at most", 0, ""))
    conditions = f"on {node}, where the app takes {START_SECONDS} s, by fastStart"
    return Result("cold-start", conditions, rows, targets)


def time_failures(api: Api, node: str) -> Result:
    # The stand-in writes no Events, which alone tell of a volume.
    names = [name for name in FAILURES if layout.has_real_node() or name != "no-volume"]
    apps = [App(api, name, FAILURES[name][1], "Probe") for name in names]
    time.sleep(SETTLING_SECONDS)
    with ThreadPoolExecutor(len(apps)) as pool:
        replies = list(pool.map(App.get, apps))
    rows, targets = {}, []
    for name, reply in zip(names, replies):
        error, case = FAILURES[name]
        if reply.headers["X-KEDA-HTTP-Error"] != error:
            raise BenchError(f"{case.title}: {reply.status} {reply.headers['X-KEDA-HTTP-Error']}")
        seconds = reply.first_byte - reply.sent
        rows[case.title] = {WHOLE: Spread.of([seconds])}
        targets.append(Target(case.title, seconds, "under", 30, " s"))
    return Result("cold-start", f"on {node}, until a held request gets the cause", rows, targets)


def run(api: Api, names: list[str], starts: int) -> list[Result]:
    node = "the real node" if layout.has_real_node() else "the kubelet's stand-in"
    chosen = [name for name in CASES if name in names]
    if "http" not in chosen and any(CASES[name].parts > 1 for name in chosen):
        chosen.insert(0, "http")
    results = []
    cluster.progress("Pulling the app's image")
    first = App(api, "first", CASES["http"], "Probe")
    time.sleep(SETTLING_SECONDS)
    numbers_in(first.get())
    put_to_sleep([first])
    if chosen:
        results.append(judge({name: time_case(api, name, starts) for name in chosen}, node))
    # Last, since their pods keep trying.
    if "failures" in names:
        results.append(time_failures(api, node))
    return results
