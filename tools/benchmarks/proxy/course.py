"""The order of the measurements."""

from collections.abc import Iterator

from benchmarks import cluster
from benchmarks.cluster import Api
from benchmarks.proxy import latency, memory, own_kind, pods, stage, tcp, throughput
from benchmarks.report import Result

NAMES = ["memory", "latency", *throughput.WORKLOADS, *tcp.WORKLOADS, "workers", "pods", "routes"]


def measure(api: Api, names: list[str], rounds: int, seconds: float) -> Iterator[Result]:
    built = stage.build(api)
    if "memory" in names:
        yield from memory.measure(built)
    if "latency" in names:
        yield latency.measure(built, rounds, seconds)
    for name, workload in throughput.WORKLOADS.items():
        if name in names:
            used = stage.with_larger_pool(built) if name == "crowd" else built
            yield throughput.measure(used, workload, rounds, seconds)
    if relayed := [name for name in tcp.WORKLOADS if name in names]:
        yield from tcp.measure(built, relayed, rounds, seconds)
    if "workers" in names:
        yield own_kind.measure_workers(api, rounds, seconds)
    if "pods" in names:
        yield pods.measure(api, rounds, seconds)
    if "routes" in names:
        yield own_kind.measure_routes(api, built.backend, rounds, seconds)


def run(api: Api, names: list[str], rounds: int, seconds: float) -> list[Result]:
    results = []
    for result in measure(api, names, rounds, seconds):
        results.append(result)
        for target in result.targets:
            cluster.progress(f"  {target.show()}")
    return results
