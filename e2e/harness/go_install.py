"""Roles and CRD schemas as narrow as the Go add-on's, derived from ours."""

import copy

ROUTES = ["httpscaledobjects", "interceptorroutes"]
READ = ["get", "list", "watch"]
EVERYTHING = [*READ, "create", "update", "patch", "delete"]
READ_ROUTES = {"apiGroups": ["http.keda.sh"], "resources": ROUTES, "verbs": READ}
READ_SLICES = {"apiGroups": ["discovery.k8s.io"], "resources": ["endpointslices"], "verbs": READ}

# The cluster-wide ones. In its own namespace the operator also has Leases.
GO_RULES = {
    "interceptor": [
        READ_ROUTES,
        READ_SLICES,
        {"apiGroups": [""], "resources": ["services", "configmaps"], "verbs": READ},
    ],
    "scaler": [READ_ROUTES, READ_SLICES],
    "operator": [
        {
            "apiGroups": ["http.keda.sh"],
            "resources": [
                kind + part for kind in ROUTES for part in ("", "/status", "/finalizers")
            ],
            "verbs": EVERYTHING,
        },
        {"apiGroups": ["keda.sh"], "resources": ["scaledobjects"], "verbs": EVERYTHING},
    ],
}

GO_FIELDS = {
    "v1alpha1": {
        "spec": "hosts pathPrefixes headers scaleTargetRef coldStartTimeoutFailoverRef replicas "
        "targetPendingRequests scaledownPeriod initialCooldownPeriod scalingMetric timeouts",
        "status": "targetWorkload targetService conditions",
    },
    "v1beta1": {
        "spec": "target rules scalingMetric timeouts coldStart staticRoutes",
        "status": "conditions",
    },
}


def keep_only(schema, names):
    schema["properties"] = {name: schema["properties"][name] for name in names.split()}


def prune_to_go(version):
    parts = version["schema"]["openAPIV3Schema"]["properties"]
    for part, names in GO_FIELDS[version["name"]].items():
        keep_only(parts[part], names)
    parts["spec"].pop("x-kubernetes-validations", None)  # They are about our own fields.
    if cold_start := parts["spec"]["properties"].get("coldStart"):
        keep_only(cold_start, "fallback placeholder")
        rule = "has(self.fallback) || has(self.placeholder)"
        cold_start["x-kubernetes-validations"] = [{"rule": rule}]


def narrow(ns, name, change):
    """Changes a CRD's one version until the test ends."""
    crd = ns.api.object("CustomResourceDefinition", f"{name}.http.keda.sh")
    versions = crd.get()["spec"]["versions"]
    ns.cleanups.callback(crd.edit, versions=versions)
    narrowed = copy.deepcopy(versions)
    change(narrowed[0])
    crd.edit(versions=narrowed)
