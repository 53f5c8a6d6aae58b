"""What a request costs when there are more pods than the pool keeps connections.

Each pod has a route, and the routes are called in turn. So with either number the pool is full, and
nearly every request opens a connection and closes the oldest. The pods are one backend, under 100
identities on each of 100 ports. A round is five times as long as others, since the kernel only
samples the user's share of the CPU time.
"""

from benchmarks import cluster, load, population, processes, servers
from benchmarks.cluster import Api, Pod, path_of
from benchmarks.proxy import own_kind, rounds, stage
from benchmarks.report import Result, Target

FEW, MANY = 1_200, 10_000
PORTS = range(servers.PORT, servers.PORT + 100)
USER_TIME = "us of user CPU a request"


def create_routes(api: Api, backend: Pod) -> None:
    ports = [{"name": f"http-{port}", "port": port} for port in PORTS]
    for number in range(MANY // len(PORTS)):
        name = f"pods-{number}"
        api.create("services", name, spec={"clusterIP": "None", "ports": ports})
        labels = {"kubernetes.io/service-name": name, "service.kubernetes.io/headless": ""}
        endpoints = [{"addresses": [backend.address], "targetRef": {"uid": name}}]
        api.create(
            "endpointslices", name, labels, addressType="IPv4", ports=ports, endpoints=endpoints
        )

    def create(bulk: Api, number: int) -> None:
        service, port = divmod(number, len(PORTS))
        bulk.create_route_alone(f"pod-{number}", f"pods-{service}", PORTS[port])

    population.in_parallel(create, range(MANY))


def measure(api: Api, count: int, seconds: float) -> Result:
    cluster.progress(f"Creating {MANY:,} routes, each with a pod")
    population.stop_services(api)
    processes.pin(processes.all_pids(), stage.ALL_CORES)
    create_routes(api, servers.start_backend(api, f"listen {PORTS[0]}-{PORTS[-1]};", "pods"))
    sizes = {f"{size:,} pods": size for size in (FEW, MANY)}
    pods = {name: api.run_interceptor(f"pods-{size}", {}) for name, size in sizes.items()}
    stage.pin(list(pods.values()))

    def take(name: str) -> rounds.Sample:
        pod = pods[name]
        url, host = f"http://{pod.address}:{servers.PORT}/small", cluster.host_of("pod-{}")
        options = {"hosts": sizes[name], "in_turn": True}
        before = processes.user_cpu_seconds(pod.pid)
        done = load.generate(
            load.Order(url, host, own_kind.CONNECTIONS, 5 * seconds, 0, [pod.pid], options)
        )
        used = processes.user_cpu_seconds(pod.pid) - before
        each = 1e6 * used / (done.warm_up_requests + done.requests)
        return {**rounds.sample_of(done), USER_TIME: each}

    rows = rounds.interleave("pods", list(sizes), count, take)
    processes.pin(processes.all_pids(), stage.ALL_CORES)
    for size in sizes.values():
        api.call("DELETE", path_of("pods", f"pods-{size}", "keda"))
    population.in_parallel(
        lambda bulk, n: bulk.delete("interceptorroutes", f"pod-{n}"), range(MANY)
    )
    few, many = (sum(row[USER_TIME].samples) for row in rows.values())
    target = Target(f"user CPU a request, to {FEW:,} pods", many / few, "at most", 1.1, "x")
    return Result("proxy", f"pods in turn; {count} rounds of {5 * seconds:g} s", rows, [target])
