"""Many labelled namespaces: tools/bench namespaces.

Each has five Deployments, five Services with ClusterIPs, and an Ingress to the first. Their Pods
are bound to a Node that runs nothing, and the benchmark reports them ready, so each environment is
awake when it gets its label and is really put to sleep. One more namespace has a real Pod, which
gets new HTTP and TCP connections through its ClusterIP while two interceptors are replaced. Last,
the scaler and the operator are replaced too, since reading all objects at once may be their peak.
"""

import contextlib
import http.client
import json
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from ipaddress import IPv4Address

from benchmarks import cluster, population, processes, servers
from benchmarks.audit import AuditLog
from benchmarks.cluster import INTERCEPTOR, Api, Json, path_of
from benchmarks.report import BenchError, Result, Spread, Target

PARTS = ["web", "api", "search", "cache", "db"]
HTTP_PARTS = PARTS[:3]
NODE = "simulated"
SIMULATED_PODS = f"/api/v1/pods?fieldSelector=spec.nodeName={NODE}"
# Outside the cluster's ranges, and as unreachable from it as all else.
FIRST_POD_ADDRESS = IPv4Address("10.245.0.1")
# So few Pods exist at once.
BATCH = 50
# It sorts after the others, so it is the last entry to be led to a new interceptor.
LIVE = "visited"
LIVE_PORTS = {"http": 80, "tcp": 81}
IDLE_SECONDS = 60
MOST_MIB = 200
# For the writes that the operator's rate limits hold back.
PATIENCE = 600


def create(api: Api, plural: str, namespace: str, name: str, spec: Json) -> None:
    api.call("POST", path_of(plural, "", namespace), {"metadata": {"name": name}, "spec": spec})


def create_part(api: Api, namespace: str, name: str, ports: dict[str, int], pod: Json) -> None:
    labels = {"app": name}
    listed = [
        {"name": key, "port": port, "targetPort": servers.PORT} for key, port in ports.items()
    ]
    create(api, "services", namespace, name, {"selector": labels, "ports": listed})
    pod = {**pod, "automountServiceAccountToken": False, "terminationGracePeriodSeconds": 0}
    template = {"metadata": {"labels": labels}, "spec": pod}
    spec = {"replicas": 1, "selector": {"matchLabels": labels}, "template": template}
    create(api, "deployments", namespace, name, spec)


def create_namespace(api: Api, name: str) -> None:
    api.call("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
    backend = {"service": {"name": PARTS[0], "port": {"name": "http"}}}
    create(api, "ingresses", name, PARTS[0], {"defaultBackend": backend})


def label(api: Api, namespace: str, idle_after: str) -> None:
    metadata = {
        "labels": {"http.keda.sh/sleep": "true"},
        "annotations": {"http.keda.sh/idle-after": idle_after},
    }
    api.call("PATCH", f"/api/v1/namespaces/{namespace}", {"metadata": metadata})


def name_of(number: int) -> str:
    return f"preview-{number}"


def simulated_pods(api: Api) -> list[Json]:
    return list(api.call("GET", SIMULATED_PODS)["items"])


def all_sleep(api: Api) -> bool:
    return not api.call("GET", f"{SIMULATED_PODS}&limit=1")["items"]


def create_environment(api: Api, number: int) -> None:
    create_namespace(api, name_of(number))
    pod = {"nodeName": NODE, "containers": [{"name": "app", "image": "never-started"}]}
    for part in PARTS:
        create_part(api, name_of(number), part, {"http" if part in HTTP_PARTS else "tcp": 80}, pod)


def add_awake(api: Api, numbers: range) -> None:
    population.in_parallel(create_environment, numbers)

    def all_pods() -> list[Json] | None:
        time.sleep(1)  # Listing them takes the CPU that makes them.
        pods = simulated_pods(api)
        return pods if len(pods) == len(numbers) * len(PARTS) else None

    pods = cluster.wait_for("the Pods of a batch", all_pods)

    def report_ready(bulk: Api, index: int) -> None:
        metadata = pods[index]["metadata"]
        address = str(FIRST_POD_ADDRESS + numbers.start * len(PARTS) + index)
        ready = [{"type": "Ready", "status": "True"}]
        status = {"phase": "Running", "podIP": address, "conditions": ready}
        path = path_of("pods", f"{metadata['name']}/status", metadata["namespace"])
        bulk.call("PATCH", path, {"status": status})

    population.in_parallel(report_ready, range(len(pods)))


def add_asleep(api: Api, count: int) -> None:
    api.call("POST", "/api/v1/nodes", {"metadata": {"name": NODE}})
    began = time.monotonic()
    for first in range(0, count, BATCH):
        numbers = range(first, min(first + BATCH, count))
        add_awake(api, numbers)
        population.in_parallel(lambda bulk, number: label(bulk, name_of(number), "1s"), numbers)
        cluster.wait_for("a batch to sleep", lambda: all_sleep(api), PATIENCE)
        cluster.progress(
            f"  {numbers.stop} of {count} are asleep after {time.monotonic() - began:.0f} s"
        )


def add_live(api: Api) -> str:
    """Gives its ClusterIP."""
    create_namespace(api, LIVE)
    order = json.dumps({"port": servers.PORT, "body": servers.SMALL})
    container: Json = {"name": "app", "image": "bench-traffic", "args": ["serve", order]}
    pod = {"containers": [{**container, "readinessProbe": {"tcpSocket": {"port": servers.PORT}}}]}
    create_part(api, LIVE, PARTS[0], LIVE_PORTS, pod)
    api.only_pod(f"app={PARTS[0]}", LIVE)
    return str(api.call("GET", path_of("services", PARTS[0], LIVE))["spec"]["clusterIP"])


def failure_of_call(address: str, port: int) -> str | None:
    try:
        answer = cluster.fetch(address, port, "/")
    except (OSError, http.client.HTTPException) as error:
        return repr(error)
    return None if answer == (200, servers.SMALL.encode()) else repr(answer)


@contextlib.contextmanager
def calling(address: str) -> Iterator[list[str | None]]:
    """Twenty connections a second to each port. The list gets each call's failure, or None."""
    outcomes: list[str | None] = []
    over = threading.Event()

    def call(port: int) -> None:
        while not over.wait(0.05):
            outcomes.append(failure_of_call(address, port))

    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(call, port) for port in LIVE_PORTS.values()]
        try:
            yield outcomes
        finally:
            over.set()
        for caller in callers:
            caller.result()


def service_pods(api: Api, service: str) -> list[Json]:
    selector = f"labelSelector=app.kubernetes.io/instance={population.SERVICES[service]}"
    return list(api.call("GET", f"{path_of('pods', '', 'keda')}?{selector}")["items"])


def wait_rolled_out(api: Api) -> None:
    cluster.kubectl("rollout", "status", "--namespace=keda", "--timeout=10m", "deployments")

    def only_new_ones() -> bool:
        pods = api.call("GET", path_of("pods", "", "keda"))["items"]
        return not any("deletionTimestamp" in pod["metadata"] for pod in pods)

    cluster.wait_for("the old Pods to end", only_new_ones, PATIENCE)


def peak_mib(api: Api, service: str) -> float:
    containers = [pod["status"]["containerStatuses"][0] for pod in service_pods(api, service)]
    if any(container["restartCount"] for container in containers):
        raise BenchError(f"the {service} has restarted")
    pids = [int(it["containerID"].removeprefix("localnode://")) for it in containers]
    return max(map(processes.peak_resident_mib, pids))


def peaks_mib(api: Api) -> dict[str, float]:
    peaks = {service: peak_mib(api, service) for service in population.SERVICES}
    cluster.progress("  peak MiB: " + ", ".join(f"{s} {peak:.0f}" for s, peak in peaks.items()))
    return peaks


def idle_writes() -> int:
    AuditLog().wait_for_silence(10, PATIENCE)
    log = AuditLog()
    time.sleep(IDLE_SECONDS)
    return sum(call.is_write and call.resource != "leases" for call in log.ours())


def roll_interceptors(api: Api, address: str) -> list[str | None]:
    with calling(address) as outcomes:
        cluster.kubectl("rollout", "restart", "--namespace=keda", f"deployment/{INTERCEPTOR}")
        wait_rolled_out(api)
        time.sleep(5)  # A rule that still led to an old one would fail calls now.
    return outcomes


def restart_scaler_and_operator(api: Api) -> None:
    names = [f"deployment/keda-add-ons-http-{service}" for service in ("scaler", "operator")]
    cluster.kubectl("rollout", "restart", "--namespace=keda", *names)
    wait_rolled_out(api)
    AuditLog().wait_for_silence(20, PATIENCE)  # By then it leads, and has planned all.


def run(api: Api, count: int) -> list[Result]:
    cluster.add_component("intercept")
    as_shipped = [f"deployment/{INTERCEPTOR}", "KEDA_HTTP_SHUTDOWN_DELAY-", "KEDA_HTTP_WORKERS-"]
    cluster.kubectl("set", "env", "--namespace=keda", *as_shipped)
    population.scale(api, "interceptor", 2)
    wait_rolled_out(api)
    address = add_live(api)
    label(api, LIVE, "24h")
    cluster.wait_intercepted(api, PARTS[0], LIVE)
    add_asleep(api, count)

    writes = idle_writes()
    cluster.progress(f"  {writes} writes while idle")
    readings = [peaks_mib(api)]
    began = time.monotonic()
    outcomes = roll_interceptors(api, address)
    failures = [outcome for outcome in outcomes if outcome]
    seconds = time.monotonic() - began
    cluster.progress(f"  {len(failures)} of {len(outcomes)} calls failed in {seconds:.0f} s")
    for failure in sorted(set(failures)):
        cluster.progress(f"  a call failed: {failure}")
    readings.append(peaks_mib(api))
    log = AuditLog()
    restart_scaler_and_operator(api)
    readings.append(peaks_mib(api))
    if not all_sleep(api) or any(c.is_write and c.resource.endswith("/scale") for c in log.ours()):
        raise BenchError("an environment woke with no call")
    peaks = {service: max(it[service] for it in readings) for service in population.SERVICES}

    targets = [Target(f"the {s}'s peak", peaks[s], "under", MOST_MIB, " MiB") for s in peaks]
    targets.append(Target(f"writes in {IDLE_SECONDS} idle s, but Leases", writes, "at most", 0, ""))
    rolled = f"failed calls of {len(outcomes)} while the interceptors rolled"
    targets.append(Target(rolled, len(failures), "at most", 0, ""))
    rows = {service: {"resident_mib": Spread.of([peak])} for service, peak in peaks.items()}
    return [Result("namespaces", f"{count} labelled, of {len(PARTS)} Services", rows, targets)]
