"""What the tests of the operator share."""

import datetime
import json
import os
import tempfile
from pathlib import Path

import pytest
import yaml

from harness import local, phases
from harness.api import ApiError
from harness.local import audited_writes
from harness.services import OVERLAY, PREFIX, SHARED_NAMESPACE, PrivateInstallation, render
from harness.waiting import eventually

KEDA_MODE = {"KEDA_HTTP_AUTOSCALER": "keda"}
BUILTIN_MODE = {"KEDA_HTTP_AUTOSCALER": "builtin"}


def ready(route):
    """The Ready condition of the current generation, as (status, reason), or None."""
    condition = route.condition()
    return condition and (condition["status"], condition["reason"])


def wait_ready(*routes):
    for route in routes:
        eventually(lambda: ready(route), ("True", "Reconciled"))


def wait_not_ready(route, reason):
    """Returns the message."""
    eventually(lambda: ready(route), ("False", reason))
    return route.condition()["message"]


def cron_now(replicas):
    """A trigger whose window began an hour or two ago."""
    hour = datetime.datetime.now(datetime.timezone.utc).hour
    window = {"start": f"0 {(hour - 1) % 24} * * *", "end": f"0 {(hour + 2) % 24} * * *"}
    metadata = {"timezone": "UTC", "desiredReplicas": str(replicas), **window}
    return {"type": "cron", "name": "office", "metadata": metadata}


def operator_writes(ns, operator):
    """Its writes in `ns`, in order: (verb, "resource/subresource", name).

    Those that go to the operator's own namespace are left out, even if that is `ns`.
    """
    writes = []
    for event in audited_writes(ns.name, operator.user):
        target = event["objectRef"]
        resource = "/".join(filter(None, [target["resource"], target.get("subresource")]))
        if resource not in ("leases", "hostreservations", "savingsrecords"):
            writes.append((event["verb"], resource, target.get("name")))
    return writes


def condition_writes(ns, operator):
    """How many of its status writes in `ns` were about more than the state and the counts."""
    bodies = [event.get("requestObject", {}) for event in audited_writes(ns.name, operator.user)]
    return sum("status" in body and "conditions" in body["status"] for body in bodies)


def scaler_rules_with_component():
    with tempfile.TemporaryDirectory() as folder:
        component = local.CHECKOUT / "deploy/components/triggers"
        kustomization = {
            "resources": [os.path.relpath(OVERLAY, folder)],
            "components": [os.path.relpath(component, folder)],
        }
        Path(folder, "kustomization.yaml").write_text(json.dumps(kustomization))
        roles = {m["metadata"]["name"]: m for m in render(folder) if m["kind"] == "ClusterRole"}
    return roles[PREFIX + "scaler"]["rules"]


def grant_triggers_component(ns, installed_in=SHARED_NAMESPACE):
    """Gives a scaler the component's rights, in this namespace alone."""
    metadata = {"name": "triggers"}
    rules = phases.once("trigger-rules", scaler_rules_with_component)
    ns.apply({"kind": "Role", "metadata": metadata, "rules": rules})
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", **metadata}
    account = {"kind": "ServiceAccount", "name": PREFIX + "scaler", "namespace": installed_in}
    ns.apply({"kind": "RoleBinding", "metadata": metadata, "roleRef": role, "subjects": [account]})


def grant_start_failures(ns, installed_in=SHARED_NAMESPACE):
    """Gives an operator the component's rights, in this namespace alone."""
    patch = local.CHECKOUT / "deploy/components/start-failures/operator-rights.yaml"
    metadata = {"name": "start-failures"}
    rules = [step["value"] for step in yaml.safe_load(patch.read_text())]
    ns.apply({"kind": "Role", "metadata": metadata, "rules": rules})
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", **metadata}
    name = PREFIX + "operator"
    account = {"kind": "ServiceAccount", "name": name, "namespace": installed_in}
    ns.apply({"kind": "RoleBinding", "metadata": metadata, "roleRef": role, "subjects": [account]})


def schemaless_crd(group, version, kind, subresources):
    plural = f"{kind.lower()}s"
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    served = {
        "name": version,
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": schema},
        "subresources": subresources,
    }
    names = {"kind": kind, "plural": plural}
    return {
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {"group": group, "scope": "Namespaced", "names": names, "versions": [served]},
    }


def has_keda(api):
    metrics_server = api.object("APIService", "v1beta1.external.metrics.k8s.io")
    crd = api.object("CustomResourceDefinition", "scaledobjects.keda.sh")
    return metrics_server.exists() and crd.exists()


def owners(scaled_object):
    """Each as (name, whether it is the controller)."""
    references = scaled_object.get()["metadata"].get("ownerReferences", [])
    return sorted((owner["name"], owner.get("controller", False)) for owner in references)


def install_stand_in_scaled_objects(api):
    """A stand-in for KEDA's CRD, with no schema and no KEDA behind it."""
    if has_keda(api):
        pytest.skip("plays KEDA's part, and this cluster has KEDA")
    try:
        crd = schemaless_crd("keda.sh", "v1alpha1", "ScaledObject", {"status": {}})
        api.call("POST", api.path(crd["kind"]), {"apiVersion": "apiextensions.k8s.io/v1", **crd})
    except ApiError as error:
        if error.status != 409:
            raise
    eventually(lambda: api.list("ScaledObject") is not None)
    return api.object("CustomResourceDefinition", "scaledobjects.keda.sh")


def install_in_mode(install, ns, mode, *names, **options):
    """A private installation from that mode's overlay. In mode keda, no KEDA is behind it."""
    if mode == "builtin":
        return install(*names, **options)
    install_stand_in_scaled_objects(ns.api)
    manifests = phases.once("keda-overlay", lambda: render(OVERLAY.with_name("keda-minimal")))
    return PrivateInstallation(ns, manifests).add(*names, **options)


def records(ns):
    """The counts in its ReplicaRecords, by the workloads' names."""
    specs = [record["spec"] for record in ns.list("ReplicaRecord")]
    return {spec["scaleTargetRef"]["name"]: spec["replicas"] for spec in specs}


def hpa_for(ns, app, minimum):
    target = {"apiVersion": "apps/v1", "kind": app.kind, "name": app.name}
    spec = {"scaleTargetRef": target, "minReplicas": minimum, "maxReplicas": 5}
    metadata = {"name": app.name}
    return ns.apply({"kind": "HorizontalPodAutoscaler", "metadata": metadata, "spec": spec})


def put_to_sleep(ns, mode, *apps):
    """Waits for the operator to do it, or plays KEDA's part."""
    for app in apps:
        if mode == "keda":
            made = ns.object("ScaledObject", app.name)
            status = {"status": {"originalReplicaCount": app.replicas()}}
            eventually(lambda: made.patch(status, "status"))
            app.scale(0)
        eventually(app.replicas, 0)
