"""A test's own namespace, and short ways to make the usual objects in it."""

import contextlib
import re
import secrets
from pathlib import Path

from harness import local
from harness.api import ApiError, Object
from harness.waiting import eventually
from harness.workloads import App

APP_SOURCE = Path(__file__).with_name("app.py")
# What costs CPU, or is read by an operator that watches every namespace.
CLEARED_KINDS = """
    HTTPScaledObject InterceptorRoute HorizontalPodAutoscaler CronJob Job Deployment StatefulSet
    ReplicaSet Pod Service EndpointSlice Ingress NetworkPolicy
"""


def environment(variables):
    return [{"name": name, "value": str(value)} for name, value in variables.items()]


def without_none(fields):
    return {name: value for name, value in fields.items() if value is not None}


class Route(Object):
    def __init__(self, api, kind, name, namespace):
        super().__init__(api, kind, name, namespace)
        self.host = f"{name}.{namespace}.test"


class Namespace:
    def __init__(self, api, name):
        self.api, self.name = api, name
        self.itself = api.object("Namespace", name)
        self.cleanups = contextlib.ExitStack()

    @staticmethod
    def for_test(api, test_name):
        words = re.sub("[^a-z0-9]+", "-", test_name.lower().removeprefix("test_"))
        name = f"{words[:24].strip('-')}-{secrets.token_hex(3)}"
        api.apply({"kind": "Namespace", "metadata": {"name": name, "labels": {"e2e": "true"}}})
        eventually(api.object("ServiceAccount", "default", name).exists)
        return Namespace(api, name)

    def another(self):
        """A second namespace, cleared with this one."""
        other = Namespace.for_test(self.api, self.name[:-7])
        self.cleanups.callback(other.clear)
        return other

    def clear(self):
        # Routes go at once, so that the next test never meets them. Deleting a namespace takes a
        # hundred calls, which the local cluster is spared.
        with self.cleanups:
            for kind in CLEARED_KINDS.split():
                try:
                    self.api.call("DELETE", self.api.path(kind, self.name))
                except ApiError as error:
                    if error.status != 404:
                        raise
            if not local.inside() and self.itself.exists():
                self.itself.delete()

    def apply(self, manifest):
        return self.api.apply(manifest, self.name)

    def apply_cluster_wide(self, manifest):
        """For a kind without namespaces. The object is deleted when the test ends."""
        made = self.api.apply(manifest)
        self.cleanups.callback(lambda: made.exists() and made.delete())
        return made

    def object(self, kind, name):
        return self.api.object(kind, name, self.name)

    def list(self, kind, labels=None):
        return self.api.list(kind, self.name, labels)

    def service(self, name, selector=None, **spec):
        port = {"name": "http", "port": App.SERVICE_PORT, "targetPort": 8080}
        spec = without_none({"selector": selector, "ports": [port], **spec})
        return self.apply({"kind": "Service", "metadata": {"name": name}, "spec": spec})

    def pages(self, name, data, **fields):
        """A ConfigMap that responses may take their bodies from."""
        metadata = {"name": name, "labels": {"http.keda.sh/response-body": "true"}}
        return self.apply({"kind": "ConfigMap", "metadata": metadata, "data": data, **fields})

    def app(self, name="app", *, replicas=0, env=None, kind="Deployment", grace=30, edit=None):
        """Does not wait. `edit` may change the workload's manifest before it is applied."""
        code = {"app.py": APP_SOURCE.read_text()}
        self.apply({"kind": "ConfigMap", "metadata": {"name": "test-app"}, "data": code})
        container = {
            "name": "app",
            "image": "python:3-slim",
            "command": ["python3", "-I", "-S", "/app/app.py"],
            "env": environment(env or {}),
            "ports": [{"name": "http", "containerPort": 8080}],
            "readinessProbe": {
                "httpGet": {"path": "/_ready", "port": "http"},
                "periodSeconds": 1,
                "timeoutSeconds": 10,
                "failureThreshold": 1,
            },
            "volumeMounts": [{"name": "code", "mountPath": "/app"}],
        }
        pod = {
            "containers": [container],
            "volumes": [{"name": "code", "configMap": {"name": "test-app"}}],
            "terminationGracePeriodSeconds": grace,
            "automountServiceAccountToken": False,
        }
        labels = {"app": name}
        spec = {
            "replicas": replicas,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        }
        manifest = {"kind": kind, "metadata": {"name": name}, "spec": spec}
        if edit:
            edit(manifest)
        self.service(name, labels)
        self.apply(manifest)
        return App(self.api, kind, name, self.name)

    def http_scaled_object(self, app, name=None, *, metadata=None, **spec):
        route = Route(self.api, "HTTPScaledObject", name or app.name, self.name)
        workload = {"apiVersion": "apps/v1", "kind": app.kind, "name": app.name}
        target = {**workload, "service": app.name, "port": App.SERVICE_PORT}
        return self.apply_route(
            route, metadata, {"hosts": [route.host], "scaleTargetRef": target, **spec}
        )

    def interceptor_route(self, app, name=None, *, metadata=None, **spec):
        """Without `autoscaling` nothing scales `app`, so that the test can."""
        route = Route(self.api, "InterceptorRoute", name or app.name, self.name)
        defaults = {
            "rules": [{"hosts": [route.host]}],
            "target": {"service": app.name, "port": App.SERVICE_PORT},
            "scalingMetric": {"concurrency": {"targetValue": 100}},
        }
        if "autoscaling" in spec:
            workload = {"apiVersion": "apps/v1", "kind": app.kind, "name": app.name}
            spec["autoscaling"] = {"scaleTargetRef": workload, **spec["autoscaling"]}
        return self.apply_route(route, metadata, {**defaults, **spec})

    def apply_route(self, route, metadata, spec):
        metadata = {"name": route.name, **(metadata or {})}
        self.apply({"kind": route.kind, "metadata": metadata, "spec": without_none(spec)})
        return route
