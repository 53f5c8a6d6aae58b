"""What the API server's audit log says that clients did."""

import json
import time
from dataclasses import dataclass
from datetime import datetime

from benchmarks import cluster
from localcluster import layout
from localcluster.components import WRITES

OUR_ACCOUNTS = "system:serviceaccount:keda:"


@dataclass(frozen=True)
class Call:
    """One that failed or changed nothing is a call too."""

    ours: bool
    is_write: bool
    resource: str
    name: str
    code: int
    # As of time.time().
    ended: float
    verb: str
    user: str

    @staticmethod
    def parse(line: bytes) -> "Call":
        event = json.loads(line)
        target = event.get("objectRef", {})
        return Call(
            ours=event["user"].get("username", "").startswith(OUR_ACCOUNTS),
            is_write=event["verb"] in WRITES,
            resource="/".join(filter(None, [target.get("resource"), target.get("subresource")])),
            name=target.get("name", ""),
            code=event.get("responseStatus", {}).get("code", 0),
            ended=datetime.fromisoformat(event["stageTimestamp"]).timestamp(),
            verb=event["verb"],
            user=event["user"].get("username", ""),
        )


class AuditLog:
    """Follows the log from now on."""

    def __init__(self) -> None:
        self.path = layout.State.chosen().logs / "audit.log"
        self.offset = self.path.stat().st_size
        self.seen: list[Call] = []

    def calls(self) -> list[Call]:
        with self.path.open("rb") as log:
            log.seek(self.offset)
            lines = [line for line in log if line.endswith(b"\n")]
        self.offset += sum(map(len, lines))
        self.seen += map(Call.parse, lines)
        return self.seen

    def ours(self) -> list[Call]:
        return [call for call in self.calls() if call.ours]

    def wait_for_silence(self, seconds: float = 2, patience: float = cluster.PATIENCE) -> None:
        """Until nobody has written anything but a Lease for that long."""
        began = time.time()

        def is_silent() -> bool:
            writes = (c for c in reversed(self.calls()) if c.is_write and c.resource != "leases")
            return time.time() - max(began, next((c.ended for c in writes), 0)) >= seconds

        cluster.wait_for("the writes to end", is_silent, patience)
