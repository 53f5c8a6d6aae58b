"""The verdict on doctored ledgers."""

import dataclasses

import pytest

from benchmarks.faults import ledger, remains, targets
from benchmarks.faults.backend import CLOSED_IDLE, CUT, DAMAGED, RESET, STALLED, TAKEN
from benchmarks.faults.ledger import LOST, MISDELIVERED, TWICE, BackendLedger, Kill, Sent
from benchmarks.faults.remains import Remains

GOOD = Sent(0, b"shop", b"POST", 16, 10.0, 11.0, 200, b"", 0, 1, False)
DROPPED = GOOD._replace(status=502, error=b"upstream-lost", process=0)
TIMED_OUT = DROPPED._replace(status=504, error=b"response-timeout")
CUT_SHORT = GOOD._replace(error=ledger.CUT_SHORT)
KILL = Kill(b"shop", 1, 10.5, 10.6)


def judge(sent, first=(TAKEN,), second=(), stranger=(), kill=None, issued=1):
    """The events of request 0 at two pods of its app, and at another app's."""
    pods = [(b"shop", 1, first), (b"shop", 2, second), (b"bank", 3, stranger)]
    backends = [BackendLedger(app, n, [(0, e) for e in events]) for app, n, events in pods]
    return ledger.judge(issued, [sent], backends, [kill] if kill else [])


def breaches(verdict):
    return [what for what, cases in verdict.breaches.items() if cases]


def test_an_answer_passes_and_only_an_idempotent_request_may_come_twice():
    assert (judge(GOOD).answered, breaches(judge(GOOD))) == (1, [])
    again = judge(GOOD._replace(method=b"PUT"), second=[TAKEN])
    assert (again.repeated, breaches(again)) == (1, [])
    assert breaches(judge(GOOD, second=[TAKEN])) == [TWICE]
    assert breaches(judge(DROPPED, [TAKEN, RESET, TAKEN])) == [TWICE]


def test_a_response_must_be_the_requests_own_from_a_pod_of_its_app_that_took_it():
    for verdict in (
        judge(GOOD._replace(echoed_id=7)),
        judge(CUT_SHORT._replace(echoed_id=7), [TAKEN, CUT]),
        judge(GOOD._replace(process=2)),
        judge(GOOD, first=[]),
        judge(GOOD._replace(process=3), first=[], stranger=[TAKEN]),
    ):
        assert breaches(verdict) == [MISDELIVERED]


def test_a_changed_body_is_found_at_either_end():
    assert breaches(judge(GOOD._replace(error=ledger.WRONG_BODY))) == [ledger.DAMAGED]
    assert breaches(judge(GOOD, [TAKEN, DAMAGED])) == [ledger.DAMAGED]


@pytest.mark.parametrize(
    "verdict, cause",
    [
        (judge(TIMED_OUT, [TAKEN, STALLED]), "stalled"),
        (judge(DROPPED, [TAKEN, RESET]), "before its response"),
        (judge(DROPPED._replace(method=b"PUT", size=65537), [TAKEN, RESET]), "before its response"),
        (judge(CUT_SHORT._replace(method=b"GET"), [TAKEN, CUT]), "during its response"),
        (judge(DROPPED, kill=KILL), "read by a pod"),
        (judge(DROPPED, [], kill=KILL), "unread in the socket"),
    ],
)
def test_a_failure_that_is_tied_to_a_fault_is_counted_by_cause(verdict, cause):
    ((name, count),) = verdict.allowed.items()
    assert cause in name and count == 1 and not breaches(verdict) and not verdict.answered


@pytest.mark.parametrize(
    "verdict",
    [
        judge(GOOD, issued=2),
        judge(DROPPED),
        judge(TIMED_OUT, kill=KILL),
        judge(CUT_SHORT),
        judge(DROPPED, [CLOSED_IDLE], kill=KILL),
        judge(DROPPED, [TAKEN, STALLED]),
        judge(DROPPED._replace(method=b"GET"), [CLOSED_IDLE]),
        judge(DROPPED._replace(method=b"GET"), [TAKEN, RESET]),
        judge(DROPPED._replace(method=b"GET"), [CLOSED_IDLE, TAKEN, RESET]),
        judge(DROPPED._replace(method=b"PUT", size=65536), kill=KILL),
        judge(DROPPED._replace(status=0, error=ledger.NO_RESPONSE), [TAKEN, RESET], kill=KILL),
        judge(DROPPED._replace(status=0, error=ledger.NO_END), [TAKEN, STALLED]),
        judge(DROPPED._replace(status=503, error=b"shutting-down"), [], kill=KILL),
        judge(DROPPED, [], second=[TAKEN], kill=KILL),
        judge(DROPPED._replace(began=10.7), kill=KILL),
        judge(DROPPED._replace(ended=10.4), kill=KILL),
        judge(DROPPED._replace(app=b"bank"), [], kill=KILL),
    ],
)
def test_any_other_failure_is_a_loss(verdict):
    assert breaches(verdict) == [LOST] and not verdict.allowed


def test_a_cycle_is_a_process_that_answered_held_requests():
    held = [GOOD._replace(id=n, echoed_id=n, cold=True) for n in (0, 1)]
    assert ledger.judge(2, held, [BackendLedger(b"shop", 1, [(0, 0), (1, 0)])], []).cycles == 1
    assert judge(GOOD).cycles == 0


def test_each_shortfall_misses_its_target():
    rest = Remains(0, {"scaler": 20}, {"scaler": 3.0})
    clean = ledger.Verdict(cycles=200)
    clean.events.update(list(targets.EVENTS))

    def missed(issued=10**6, verdict=clean, **changes):
        end = dataclasses.replace(rest, **changes)
        all_of_them = targets.targets_of(targets.WHOLE, issued, verdict, rest, end)
        return [target.what for target in all_of_them if not target.met]

    assert missed() == []
    assert missed(999_999) == ["requests"]
    assert missed(verdict=dataclasses.replace(clean, cycles=199)) == ["sleep-and-wake cycles"]
    assert missed(verdict=dataclasses.replace(clean, breaches={LOST: ["one"]})) == [LOST]
    assert missed(verdict=ledger.Verdict(cycles=200)) == list(targets.EVENTS.values())
    assert missed(counted=1) == ["requests still counted"]
    assert missed(descriptors={"scaler": 21}) == ["descriptors, scaler"]
    assert missed(anonymous_mib={"scaler": 5.1}) == ["memory gained, scaler"]


def test_memory_is_read_once_it_has_stopped_falling(monkeypatch):
    readings = (Remains(0, {}, {"interceptor": mib}) for mib in (4.8, 3.4, 2.9, 2.85, 0))
    monkeypatch.setattr(remains, "measure", lambda api: next(readings))
    monkeypatch.setattr(remains.time, "sleep", lambda seconds: None)
    assert remains.at_rest(None, []).anonymous_mib == {"interceptor": 2.85}
