"""The ledgers of the client and the backends, and what they prove together."""

import collections
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from benchmarks.faults import backend

# The largest body that the interceptor keeps, and so can send again.
REPLAY_LIMIT = 64 << 10

LOST = "requests lost"
TWICE = "POSTs delivered twice"
MISDELIVERED = "responses to the wrong client, or from the wrong app"
DAMAGED = "bodies damaged"
BREACHES = (LOST, TWICE, MISDELIVERED, DAMAGED)

# How an exchange ended, if not with a whole response.
CUT_SHORT, NO_RESPONSE, NO_END, WRONG_BODY = b"cut-short", b"no-response", b"no-end", b"wrong-body"


class Sent(NamedTuple):
    """What the client knows of a request. The last three come from the response's head."""

    id: int
    app: bytes
    method: bytes
    size: int
    began: float
    ended: float
    status: int
    error: bytes
    echoed_id: int
    process: int
    cold: bool


class ClientLedger:
    """Packed, since a million objects would make the collector pause the load."""

    ENTRY = struct.Struct("<I12p5pIddH24pII?")

    def __init__(self) -> None:
        self.issued = 0
        self.entries = bytearray()

    def __iter__(self) -> Iterator[Sent]:
        return map(Sent._make, self.ENTRY.iter_unpack(self.entries))


@dataclass(frozen=True)
class BackendLedger:
    app: bytes
    process: int
    entries: Iterable[tuple[int, ...]]

    @staticmethod
    def read(path: Path) -> "BackendLedger":
        app, process, _ = path.name.split(".")
        entries = backend.ENTRY.iter_unpack(path.read_bytes())
        return BackendLedger(app.encode(), int(process), entries)


@dataclass(frozen=True)
class Kill:
    """From just before the signal until the process was seen to be gone."""

    app: bytes
    process: int
    began: float
    ended: float


@dataclass
class Verdict:
    answered: int = 0
    repeated: int = 0
    cycles: int = 0
    events: collections.Counter[int] = field(default_factory=collections.Counter)
    allowed: collections.Counter[str] = field(default_factory=collections.Counter)
    breaches: dict[str, list[str]] = field(default_factory=lambda: {b: [] for b in BREACHES})


def excuse(sent: Sent, takers: list[int], events: set[int], kills: list[Kill]) -> str | None:
    """The fault that allows this failure, which must be the failure that the fault leads to."""
    if (sent.status, sent.error) == (504, b"response-timeout"):
        return "stalled by the app" if backend.STALLED in events else None
    repeatable = sent.method != b"POST" and sent.size <= REPLAY_LIMIT
    dropped = (sent.status, sent.error) == (502, b"upstream-lost") and not repeatable
    cut = sent.error == CUT_SHORT
    if dropped and backend.RESET in events:
        return "reset by the app before its response"
    if (cut or dropped) and backend.CUT in events:
        return "reset by the app during its response"
    for kill in kills:
        if kill.app == sent.app and sent.began <= kill.ended and sent.ended >= kill.began:
            if (cut or dropped) and takers == [kill.process]:
                return "read by a pod that was killed"
            if dropped and not takers and not events:
                return "unread in the socket of a pod that was killed"
    return None


def judge(
    issued: int, client: Iterable[Sent], backends: Iterable[BackendLedger], kills: list[Kill]
) -> Verdict:
    """Requests have the ids 0 to `issued` - 1."""
    verdict = Verdict()
    first_taker: list[int | None] = [None] * issued
    later_takers: dict[int, list[int]] = collections.defaultdict(list)
    events: dict[int, set[int]] = collections.defaultdict(set)
    apps = {}
    for ledger in backends:
        apps[ledger.process] = ledger.app
        for request, event in ledger.entries:
            if request >= issued or event == backend.DAMAGED:
                verdict.breaches[DAMAGED].append(f"request {request} at {ledger.app!r}")
            elif event != backend.TAKEN:
                events[request].add(event)
                verdict.events[event] += 1
            elif first_taker[request] is None:
                first_taker[request] = ledger.process
            else:
                later_takers[request].append(ledger.process)

    unended, woken = set(range(issued)), set()
    for sent in client:
        unended.remove(sent.id)
        first = first_taker[sent.id]
        takers = [] if first is None else [first, *later_takers.get(sent.id, ())]
        found = []
        if len(takers) > 1 and sent.method == b"POST":
            found.append(TWICE)
        verdict.repeated += len(takers) > 1
        ours = sent.echoed_id == sent.id and sent.process in takers
        if (sent.status == 200 and not ours) or any(apps[taker] != sent.app for taker in takers):
            found.append(MISDELIVERED)
        elif sent.error == WRONG_BODY:
            found.append(DAMAGED)
        elif sent.status == 200 and not sent.error:
            verdict.answered += 1
            if sent.cold:
                woken.add(sent.process)
        elif cause := excuse(sent, takers, events.get(sent.id, set()), kills):
            verdict.allowed[cause] += 1
        else:
            found.append(LOST)
        for breach in found:
            verdict.breaches[breach].append(f"{sent}, taken by {takers}, {events.get(sent.id)}")
    verdict.breaches[LOST] += [f"request {request} never ended" for request in sorted(unended)]
    verdict.cycles = len(woken)
    return verdict
