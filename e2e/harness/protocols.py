"""The app of app_protocols.py, with a route to each of its ports."""

from pathlib import Path

from harness import local, phases
from harness.namespace import Namespace, Route, without_none
from harness.workloads import App

SOURCES = [Path(__file__).with_name("app.py"), *Path(__file__).parent.glob("app_*.py")]
# A route's name: the port in the pod, and the Service port's appProtocol.
PORTS = {
    "http1": (8080, None),
    "h2c": (8081, "kubernetes.io/h2c"),
    "http2": (8081, "http2"),
    "grpc": (8082, "grpc"),
    "websocket": (8083, "kubernetes.io/ws"),
}


class ProtocolApp(App):
    def __init__(self, ns, interceptor):
        super().__init__(ns.api, "Deployment", "app", ns.name)
        self.interceptor = interceptor

    @staticmethod
    def deploy(ns, interceptor, *routes, replicas=0, **spec):
        """`spec` is added to each of the routes named. Waits for them, and for the replicas."""
        local.require()  # The libraries are this machine's.
        code = {source.name: source.read_text() for source in SOURCES}
        ns.apply({"kind": "ConfigMap", "metadata": {"name": "protocols"}, "data": code})

        def edit(manifest):
            pod = manifest["spec"]["template"]["spec"]
            pod["volumes"][0]["configMap"]["name"] = "protocols"
            pod["containers"][0]["command"] = ["python3", "-B", "-s", "/app/app_protocols.py"]

        app = ns.app(replicas=replicas, grace=1, edit=edit)
        ports = [
            without_none({"name": name, "port": 80 + n, "targetPort": port, "appProtocol": kind})
            for n, (name, (port, kind)) in enumerate(PORTS.items())
        ]
        app.service.edit(ports=ports)
        made = [
            ns.interceptor_route(app, name, target={"service": "app", "portName": name}, **spec)
            for name in routes
        ]
        for route in made:
            interceptor.wait_for_route(route, replicas)
        return ProtocolApp(ns, interceptor)

    @staticmethod
    def shared(api, interceptor):
        """Two pods that all tests share."""

        def create():
            ns = Namespace.for_test(api, "protocols")
            return ProtocolApp.deploy(ns, interceptor, *PORTS, replicas=2).namespace

        local.require()
        app = ProtocolApp(Namespace(api, phases.once("protocols", create)), interceptor)
        for name in PORTS:
            interceptor.wait_for_route(app.route(name), 2)
        return app

    @property
    def address(self):
        return self.interceptor.address("proxy")

    def route(self, name):
        return Route(self.api, "InterceptorRoute", name, self.namespace)

    def host(self, name):
        return self.route(name).host

    def counts(self, name):
        """(waiting, waiting or running, so far)."""
        counts = self.interceptor.counts(self.route(name))
        return counts["Waiting"], counts["Concurrency"], counts["RequestCount"]

    def seen_at(self, target):
        return [request for request in self.seen() if request["target"] == target]
