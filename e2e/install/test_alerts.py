"""Each alert fires when it should, and no other does: promtool, on made-up series."""

import json
import os
import re
import subprocess

import pytest

from harness import local
from harness.monitoring import alert_rules, rule_file

INSTALLATION = {"namespace": "keda"}
ROUTE = {"route_namespace": "shop", "route_name": "cart"}
OF_ROUTE = {**INSTALLATION, **ROUTE}


def series(service, name, pod=1, **labels):
    labels = {"job": f"kedahttp-{service}", "pod": f"{service}-{pod}", **INSTALLATION, **labels}
    return name + "{" + ",".join(f'{key}="{value}"' for key, value in labels.items()) + "}"


def of_route(name, **labels):
    return series("interceptor", f"interceptor_{name}", **ROUTE, **labels)


def errors(cause):
    return of_route("request_errors_total", cause=cause)


def requests(code):
    return of_route("request_count_total", code=code)


def writes(result):
    return series("operator", "operator_writes_total", target="scale", result=result)


UP = {service: series(service, "up") for service in ("interceptor", "scaler", "operator")}
READY = series("scaler", "scaler_pinger_endpoints")
UNREACHABLE = series("scaler", "scaler_pinger_unreachable_pods")
READS = series("scaler", "scaler_source_reads_total")
FAILED_READS = series("scaler", "scaler_source_failures_total")
LEADER = series("operator", "operator_leader")
CONNECTED = series("operator", "operator_scaler_connected")
WAITING = of_route("request_waiting")
WAKES = of_route("wake_duration_seconds_count")
GIVEN_UP = of_route("cold_start_duration_seconds_count", outcome="cancelled")
REJECTED = of_route("cold_start_rejections_total")
TIMED_OUT = errors("readiness-timeout")

# A sample a minute for 40 minutes, in promtool's notation: 0+5x3 is 0 5 10 15, and _ is none.
ONE, ZERO, DROPS, BLINKS = "1x40", "0x40", "1x10 0x29", "1x10 0 1x28"
ASLEEP = {
    **dict.fromkeys([*UP.values(), READY, LEADER, CONNECTED], ONE),
    **dict.fromkeys([UNREACHABLE, READS, FAILED_READS, WAITING, writes("error")], ZERO),
    writes("ok"): "3x40",
}


def without(service):
    return {name: None for name in ASLEEP if f"kedahttp-{service}" in name}


# How each case differs from ASLEEP.
QUIET = {
    "an app sleeps": {},
    "it wakes slowly, once": {WAITING: "0x9 5x5 0x24", WAKES: "_x16 1x24"},
    "it wakes at each scrape": {WAITING: ONE, WAKES: "1+1x40"},
    "its placeholder is a 503": {requests(503): "1+60x40"},
    "a burst overflows one wake": {REJECTED: "0x9 100+100x2 300x27"},
    "clients err": {requests(400): "1+60x40", errors("malformed"): "1+60x40"},
    "few requests fail": {requests(200): "1+100x40", errors("upstream-lost"): "1+4x40"},
    "an old timeout is first scraped": {TIMED_OUT: "7x40"},
    "an old timeout misses a scrape": {TIMED_OUT: "7x10 stale 7x28", UP["interceptor"]: BLINKS},
    "services restart": dict.fromkeys([*UP.values(), READY, LEADER, CONNECTED], BLINKS),
    "the stream reconnects": {CONNECTED: BLINKS},
    "one of two interceptors is down": {series("interceptor", "up", pod=2): ZERO},
    "a standby hears nothing": {
        series("operator", "operator_leader", pod=2): ZERO,
        series("operator", "operator_scaler_connected", pod=2): ZERO,
    },
    "a poll fails briefly": {UNREACHABLE: "0x9 1x2 0x27"},
    "one write loses a race": {writes("error"): "0x9 1x30"},
    "few reads fail": {READS: "0+100x40", FAILED_READS: "0+5x40"},
}
FIRING = [
    ("NotScraped", {}, dict.fromkeys(ASLEEP)),
    ("InterceptorDown", INSTALLATION, without("interceptor")),
    ("InterceptorDown", INSTALLATION, {UP["interceptor"]: DROPS}),
    ("InterceptorDown", INSTALLATION, {READY: DROPS}),
    ("ScalerDown", INSTALLATION, {**without("scaler"), CONNECTED: ZERO}),
    ("ScalerDown", INSTALLATION, {UP["scaler"]: DROPS}),
    (
        "ScalerDown",
        {"namespace": "second"},
        {
            series("interceptor", "up", namespace="second"): ONE,
            series("operator", "operator_leader", namespace="second"): ONE,
        },
    ),
    ("OperatorDown", INSTALLATION, without("operator")),
    ("OperatorDown", INSTALLATION, {LEADER: DROPS}),
    ("OperatorLostScaler", INSTALLATION, {CONNECTED: DROPS}),
    ("InterceptorUnreachable", INSTALLATION, {UNREACHABLE: "0x9 1x30"}),
    ("OperatorWritesFailing", {**INSTALLATION, "target": "scale"}, {writes("error"): "0+2x40"}),
    ("SourcesFailing", INSTALLATION, {READS: "0+100x40", FAILED_READS: "0+20x40"}),
    ("WakeTimedOut", OF_ROUTE, {TIMED_OUT: "_x15 1x25"}),
    ("WakeTimedOut", OF_ROUTE, {TIMED_OUT: "7x15 8x24"}),
    ("RequestsStuck", OF_ROUTE, {WAITING: "0x9 2x30"}),
    ("RequestsStuck", OF_ROUTE, {WAITING: "0x9 2x30", WAKES: "4x40"}),
    ("RequestsStuck", OF_ROUTE, {WAITING: "0x9 2x30", GIVEN_UP: "0x9 1+2x30"}),
    ("WaitingRoomFull", OF_ROUTE, {REJECTED: "1+10x40"}),
    ("RouteFailing", OF_ROUTE, {requests(200): "1+100x40", errors("upstream-lost"): "1+6x40"}),
    ("WakeTimedOut", OF_ROUTE, {errors("bad-image"): "1+1x40"}),
    ("RouteFailing", OF_ROUTE, {requests(504): "1+1x40", errors("response-timeout"): "1+1x40"}),
]


def promtool(*arguments):
    command = [os.environ["KEDAHTTP_PROMTOOL"], *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def case(name, changes, fired):
    """`fired` has the labels of all alerts that fire at any time."""
    query = (
        'group without (alertstate, severity) (count_over_time(ALERTS{alertstate="firing"}[1h]))'
    )
    texts = [",".join(f'{key}="{value}"' for key, value in labels.items()) for labels in fired]
    samples = [{"labels": "{" + text + "}", "value": 1} for text in texts]
    inputs = {**ASLEEP, **changes}
    return {
        "name": name,
        "interval": "1m",
        "input_series": [{"series": key, "values": text} for key, text in inputs.items() if text],
        "promql_expr_test": [{"expr": query, "eval_time": "40m", "exp_samples": samples}],
    }


def check_cases(folder, cases):
    tests = {"rule_files": [str(rule_file(folder))], "evaluation_interval": "1m", "tests": cases}
    (folder / "tests.json").write_text(json.dumps(tests))
    promtool("test", "rules", folder / "tests.json")


@pytest.mark.slow
def test_promtool_accepts_the_rules(tmp_path):
    promtool("check", "rules", "--lint-fatal", rule_file(tmp_path))


@pytest.mark.slow
def test_no_alert_fires_in_ordinary_life(tmp_path):
    check_cases(tmp_path, [case(name, changes, []) for name, changes in QUIET.items()])


@pytest.mark.slow
def test_each_fault_fires_its_own_alert_alone(tmp_path):
    cases = [
        case(f"{name} with {changes}", changes, [{"alertname": f"KedaHttp{name}", **labels}])
        for name, labels, changes in FIRING
    ]
    check_cases(tmp_path, cases)


def test_each_alert_is_tested_and_documented_and_has_the_labels_of_its_text():
    labels_of = {f"KedaHttp{name}": labels for name, labels, _ in FIRING}
    page = (local.CHECKOUT / "docs/reference/alerts.md").read_text()
    names = {rule["alert"] for rule in alert_rules()}
    assert names == set(labels_of) == set(re.findall(r"`(KedaHttp\w+)`", page))
    for rule in alert_rules():
        named = re.findall(r"\$labels\.(\w+)", json.dumps(rule["annotations"]))
        assert set(named) <= set(labels_of[rule["alert"]]), rule["alert"]


def test_the_causes_that_alerts_name_are_the_interceptors():
    source = (local.CHECKOUT / "services/interceptor/codec/failure.h").read_text()
    causes = re.findall(r'\{\d+, "([a-z-]+)"\}', source)
    expressions = " ".join(rule["expr"] for rule in alert_rules())
    patterns = re.findall(r'cause=~?"([^"]+)"', expressions)
    assert patterns
    for choice in re.findall(r"(?:\(.*?\)|[^|])+", "|".join(patterns)):
        assert any(re.fullmatch(choice, cause) for cause in causes), choice
