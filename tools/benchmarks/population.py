"""Thousands of apps without Pods, and the services that are started anew on them."""

import json
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from benchmarks import cluster, servers, wake
from benchmarks.cluster import Api, Json, Pod, path_of
from benchmarks.report import BenchError

# By the name of the Deployment, the label of its Pods.
SERVICES = {"interceptor": "interceptor", "scaler": "external-scaler", "operator": "operator"}


class BulkApi(Api):
    """Keeps a connection for each thread, since a handshake costs more than a write."""

    def __init__(self) -> None:
        super().__init__()
        self.own = threading.local()

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        if not hasattr(self.own, "connection"):
            self.own.connection = self.connect()
        return dict(json.load(self.send(self.own.connection, method, path, body, "keep-alive")))


def name_of(number: int) -> str:
    return f"app-{number}"


def is_busy(number: int) -> bool:
    return number % 10 == 0


def in_parallel(create: Callable[[Api, int], None], numbers: Iterable[int]) -> None:
    api = BulkApi()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: create(api, number), numbers))


def add_apps(numbers: range, backend: Pod) -> None:
    """Their Services are headless, or kube-proxy would take the CPU for minutes."""

    def create(api: Api, number: int) -> None:
        name, addresses = name_of(number), [backend.address] if is_busy(number) else []
        wake.create_deployment(api, name, replicas=len(addresses))
        api.create_service(name, None, servers.PORT, clusterIP="None")
        api.create_endpoints(name, servers.PORT, addresses, headless=True)

    in_parallel(create, numbers)


def renew_routes(api: Api, size: int) -> None:
    """Afterwards none has a status, nor a reserved host, which costs a write of its own."""

    def create(bulk: Api, number: int) -> None:
        name = name_of(number)
        bulk.create_route_alone(name, autoscaling={"scaleTargetRef": {"name": name}})

    api.call("DELETE", path_of("interceptorroutes"))
    api.call("DELETE", path_of("hostreservations", namespace="keda"))
    in_parallel(create, range(size))


def check_all_ready(api: Api, size: int) -> None:
    routes = api.call("GET", path_of("interceptorroutes"))["items"]
    unready = [route for route in routes if not wake.shows_ready(route)]
    if unready or len(routes) != size:
        example = unready[0].get("status") if unready else None
        raise BenchError(f"{len(routes) - len(unready)} of {size} routes are ready: {example}")


def scale(api: Api, service: str, replicas: int) -> None:
    path = path_of("deployments", f"keda-add-ons-http-{service}/scale", "keda")
    api.call("PATCH", path, {"spec": {"replicas": replicas}})


def stop_services(api: Api) -> None:
    for service in SERVICES:
        scale(api, service, 0)
    pods = path_of("pods", namespace="keda")
    interceptors = f"{pods}?labelSelector=app.kubernetes.io/instance!=operator"
    interceptors += ",app.kubernetes.io/instance!=external-scaler"

    def have_ended() -> bool:
        # One in a Service's slices would wait for minutes for the operator to take it out.
        api.call("DELETE", interceptors, {"gracePeriodSeconds": 0})
        return not api.call("GET", pods)["items"]

    cluster.wait_for("the services to end", have_ended)


def pod_of(api: Api, service: str) -> Pod:
    return api.only_pod(f"app.kubernetes.io/instance={SERVICES[service]}", "keda")
