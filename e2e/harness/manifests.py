"""The overlays, the components and the chart, rendered as a user would."""

import json
import os
import re
import subprocess

import yaml

from harness import local
from harness.api import kubectl

DEPLOY = local.CHECKOUT / "deploy"
CHART = DEPLOY / "chart"
COMPONENTS = sorted(folder.name for folder in DEPLOY.glob("components/*/"))
# Each is listed after the component that holds it.
OPTIONS = ["monitoring/authenticated"]
# Those that the chart has unless told otherwise.
DEFAULT_COMPONENTS = ["intercept", "no-wake", "nudge", "start-failures", "triggers"]
# The chart's values for each overlay that has no component.
OVERLAYS = {
    "standalone": {},
    "keda-minimal": {"autoscaler": "keda"},
    "namespaced": {"namespaced": True},
}
# And for each that has DEFAULT_COMPONENTS.
FULL_OVERLAYS = {"full": {}, "keda": {"autoscaler": "keda"}}
# The local cluster runs the built programs, whatever the registry and the tag.
IMAGE = {"registry": "registry.example", "tag": "1"}


def parse(text):
    """By "Kind/name"."""
    objects = filter(None, yaml.load_all(text, yaml.CSafeLoader))
    return {f"{o['kind']}/{o['metadata']['name']}": o for o in objects}


def kustomize(folder, overlay, components=(), **fields):
    def relative(path):
        return os.path.relpath(DEPLOY / path, folder)

    fields["resources"] = [relative(f"overlays/{overlay}")]
    fields["components"] = [relative(f"components/{name}") for name in components]
    fields["images"] = [
        {
            "name": f"kedahttp/{name}",
            "newName": f"{IMAGE['registry']}/{name}",
            "newTag": IMAGE["tag"],
        }
        for name in ("keda-http-interceptor", "keda-http-scaler", "keda-http-operator")
    ]
    (folder / "kustomization.yaml").write_text(json.dumps(fields))
    return parse(kubectl("kustomize", str(folder)).stdout)


def chart_values(overlay, components=()):
    values = dict(OVERLAYS[overlay])
    for name in [*DEFAULT_COMPONENTS, *components]:
        key, _, option = re.sub("-(.)", lambda match: match[1].upper(), name).partition("/")
        values.setdefault(key, {})[option or "enabled"] = name in components
    return values


def fitting(overlay, components):
    cluster_wide = ("intercept", "nudge") if overlay == "namespaced" else ()
    return [name for name in components if name not in cluster_wide]


def helm(*arguments, values=None, check=True):
    """Returns the finished process, with its output as text. `values` default to IMAGE."""
    command = [os.environ["KEDAHTTP_HELM"], *map(str, arguments)]
    command += [] if values is None else ["--values=-"]
    text = json.dumps({"image": IMAGE, **(values or {})})
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stderr
    return done


def template(values, namespace="keda"):
    return parse(helm("template", CHART, f"--namespace={namespace}", values=values).stdout)


def restrict(ns):
    """Pods that miss the `restricted` level are refused, and such a Deployment gets a warning."""
    labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
    ns.api.object("Namespace", ns.name).patch({"metadata": {"labels": labels}})
