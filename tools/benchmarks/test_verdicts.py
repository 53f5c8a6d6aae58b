import json

import pytest

from benchmarks import audit, cold_start, load, routes_verdict
from benchmarks.proxy import latency, rounds, throughput
from benchmarks.report import BenchError, Spread, Target


def wrk_output(requests, **errors):
    summary = {"requests": requests, "duration_us": 2_000_000, "p50_us": 500, "p99_us": 1500}
    return "Running 2s test\n" + json.dumps({**summary, "errors": {"read": 0, **errors}})


def test_a_round_with_an_error_or_no_request_gives_no_figure():
    assert load.read_wrk(wrk_output(10)) == load.Load(10, 2, 0.5, 1.5)
    for output in (wrk_output(10, status=1), wrk_output(10, timeout=1), wrk_output(0)):
        with pytest.raises(BenchError):
            load.read_wrk(output)


def test_h2load_gives_no_figure_for_failed_or_empty_answers():
    def read(failed, data):
        output = f"2 succeeded, {failed} failed, 0 errored, 0 timeout\n14B ({data}) data"
        return load.read_h2load(
            output, "500 200 3000\n3500 200 1000\n", load.Order("", "", 1, 5, 7)
        )

    assert read(0, 14) == load.Load(2, 0.004, 3, 3)
    for failed, data in ((1, 14), (0, 7), (0, 15)):
        with pytest.raises(BenchError):
            read(failed, data)


def test_only_successes_count_in_the_metrics():
    name = "interceptor_request_count_total"
    lines = [f'{name}{{code="200",a="1"}} 5', f'{name}{{a="2",code="200"}} 1e+03']
    lines += [f'{name}{{code="502"}} 7', 'other_total{code="200"} 9']
    assert rounds.counted_successes("\n".join(lines).encode()) == 1005


def test_the_interceptor_is_judged_round_by_round_by_the_better_peer_and_the_floor():
    def judge(workload, ours):
        rates = {rounds.OURS: ours, "haproxy 2": [50, 50, 900], "nginx 1": [100, 200, 100]}
        rates |= {"traefik 3": [999, 999, 999], rounds.FLOOR: [130, 260, 130]}
        rows = {name: {rounds.RATE: Spread.of(taken)} for name, taken in rates.items()}
        return [(t.value, t.met) for t in throughput.judge(throughput.WORKLOADS[workload], rows)]

    assert judge("small", [123.5, 247, 500]) == [(1.235, False), (0.95, True)]
    # Only a target of 1.0x is met within the spread.
    assert judge("upload", [90, 198, 110]) == [(0.99, True)]
    assert judge("upload", [89, 180, 91]) == [(0.9, False)]


def test_a_p99_passes_only_if_it_is_no_worse_and_the_run_can_tell():
    def met(gaps):
        times = {rounds.OURS: [1 + gap for gap in gaps], "haproxy 2": [1] * len(gaps)}
        rows = {name: {"p99_ms": Spread.of(taken)} for name, taken in times.items()}
        return [target.met for target in latency.judge(rows)]

    assert met([-0.02, 0, 0.02] * 14 + [9, 9, 9]) == [True, True]
    assert met([0.04, 0.05, 0.06] * 15) == [False, True]
    assert met([step / 10 for step in range(-22, 23)]) == [True, False]


def test_a_value_at_the_limit_is_at_least_it_but_not_under_it():
    assert Target("a", 1, "at least", 1, "x").met
    assert "MISSED" in Target("a", 3, "under", 3, "x").show()


def route_figures(**changed):
    names = [value for name, value in vars(routes_verdict).items() if name.isupper()]
    figures = {name: [1] for name in names if isinstance(name, str)}
    figures |= {routes_verdict.memory(service): [10] for service in routes_verdict.SERVICES}
    for step in routes_verdict.WAKE_STEPS:
        figures |= {routes_verdict.wake_time(step, during): [5] for during in (True, False)}
    for name, value in {
        "STEADY_WRITES": 0,
        "RECONCILE_RATE": 50,
        "STREAMS": 500,
        **changed,
    }.items():
        figures[getattr(routes_verdict, name)] = [value]
    return figures


@pytest.mark.parametrize(
    "figure, highest",
    [
        ("STEADY_WRITES", 0),
        ("GET_METRICS", 2),
        ("EDIT_TABLE", 2),
        ("TABLE_UPDATE", 3),
        ("STATUS_WRITES", 1),
        ("RECONCILE_SECONDS", 12),
        ("START_CPU", 12),
        ("MESSAGES", 40),
    ],
)
def test_the_largest_size_misses_a_target_just_past_its_limit(figure, highest):
    def missed(value):
        sizes = {10: route_figures(), 500: route_figures(), 5000: route_figures(**{figure: value})}
        return [target for target in routes_verdict.result(sizes).targets if not target.met]

    assert missed(highest) == []
    assert len(missed(highest + 0.0002)) == 1


def test_a_refused_write_of_ours_counts_as_a_write():
    event = {
        "user": {"username": "system:serviceaccount:keda:keda-add-ons-http-operator"},
        "verb": "patch",
        "objectRef": {"resource": "interceptorroutes", "subresource": "status", "name": "a"},
        "responseStatus": {"code": 409},
        "stageTimestamp": "1970-01-01T00:00:01.500000Z",
    }
    call = audit.Call.parse(json.dumps(event).encode())
    user = event["user"]["username"]
    assert call == audit.Call(True, True, "interceptorroutes/status", "a", 409, 1.5, "patch", user)


def test_a_cold_start_is_judged_beside_its_baseline_and_one_part():
    def missed(late=0.2, early=False, three_parts=6.5):
        slow = [cold_start.Sample(15, 9, False)]
        samples = {
            "http": {"Disabled": slow, "Probe": [cold_start.Sample(6, late, early)]},
            "parts": {"Disabled": slow, "Probe": [cold_start.Sample(three_parts, 1, False)]},
        }
        return [it.what for it in cold_start.judge(samples, "a node").targets if not it.met]

    assert missed() == []
    assert missed(late=1) == ["HTTP probe: late, to Disabled"]
    assert missed(early=True) == ["requests that came early, of 4"]
    assert missed(three_parts=7) == ["three parts, dependsOn: whole, to one part"]
