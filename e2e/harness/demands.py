"""Routes that scale on triggers, and what a scaler says of them."""

import json
import re

from harness.scaler_client import scaler_client
from harness.waiting import eventually


class Demands:
    """Follows what `scaler` tells the operator of the workloads in `ns`."""

    def __init__(self, ns, scaler):
        self.ns, self.scaler = ns, scaler
        self.stream = scaler_client(ns, scaler).watch_workloads(ns.name)

    def route(self, name, *triggers, **spec):
        """Its workload does not exist, so it costs no Pod."""
        target = {"name": name, "service": name, "port": 80}
        spec = {"pollingInterval": 1, "triggers": list(triggers) or None, **spec}
        workload = self.ns.object("Deployment", name)
        return self.ns.http_scaled_object(workload, scaleTargetRef=target, **spec)

    def wanted(self, route):
        """The replicas, not rounded; None while a source fails."""
        demand = self.stream.latest(route.name)
        return demand.replicas if demand.complete else None

    def active(self, route):
        return self.stream.latest(route.name).active

    def wait_for(self, route, replicas):
        eventually(lambda: self.wanted(route), replicas)

    def wait_for_failure(self, route, cause):
        pattern = f"{re.escape(route.key)}: .* failed: .*{re.escape(json.dumps(cause)[1:-1])}"
        eventually(lambda: re.search(pattern, self.scaler.logs()))
        self.wait_for(route, None)
