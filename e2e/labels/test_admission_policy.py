"""With the component intercept, the operator's account may write what is ours, and nothing else."""

import copy

import pytest

from harness import ApiError, eventually

pytestmark = pytest.mark.local

OPERATOR = {"Impersonate-User": "system:serviceaccount:keda:keda-add-ons-http-operator"}
REFUSAL = "ValidatingAdmissionPolicy 'keda-add-ons-http-operator'"
MANAGER = "endpointslice.kubernetes.io/managed-by"
KEY = "http.keda.sh/intercepted"
GATE, OTHER_GATE = {"name": "http.keda.sh/environment"}, {"name": "example.com/quota"}
POD = {
    "containers": [{"name": "main", "image": "none"}],
    "restartPolicy": "Never",
    "automountServiceAccountToken": False,
}


class Operator:
    """Each method says whether the write is allowed. Nothing is stored."""

    def __init__(self, ns):
        self.ns, self.api = ns, ns.api

    def may(self, method, path, body):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        try:
            self.api.call(method, f"{path}?dryRun=All", body, kind, OPERATOR)
        except ApiError as error:
            assert REFUSAL in str(error) and "kedahttp may" in str(error)
            return False
        return True

    def creates(self, manifest, namespace=None):
        body = {"apiVersion": self.api.versions[manifest["kind"]], **manifest}
        return self.may("POST", self.api.path(body["kind"], namespace or self.ns.name), body)

    def patches(self, thing, **patch):
        return self.may("PATCH", thing.path(), patch)

    def deletes(self, thing):
        return self.may("DELETE", thing.path(), {"dryRun": ["All"]})


def made(kind, name, labels, **fields):
    return {"kind": kind, "metadata": {"name": name, "labels": labels}, **fields}


@pytest.fixture
def operator(intercepting, ns):
    acting = Operator(ns)
    plain = made("Service", "plain", {}, spec={"ports": [{"port": 80}]})
    eventually(lambda: acting.creates(plain), False)
    return acting


def test_it_writes_only_its_own_objects(operator, ns):
    def slice_of(manager, service="web"):
        labels = {MANAGER: manager, "kubernetes.io/service-name": service}
        return made("EndpointSlice", "slice", labels, addressType="IPv4", endpoints=[])

    def twin(name="web-kedahttp", label="http.keda.sh/twin-of", **spec):
        spec = {"clusterIP": "None", "ports": [{"port": 80}], **spec}
        return made("Service", name, {label: "web"}, spec=spec)

    def route(label):
        spec = {"target": {"service": "web", "port": 80}, "rules": [{"hosts": ["none.example"]}]}
        spec["scalingMetric"] = {"concurrency": {"targetValue": 1}}
        return made("InterceptorRoute", "route", {label: "Service"}, spec=spec)

    for ours, theirs in [
        (slice_of("kedahttp"), slice_of("someone")),
        (twin(), twin(label="app")),
        (route("http.keda.sh/generated-from"), route("app")),
    ]:
        assert operator.creates(ours) and not operator.creates(theirs), ours["kind"]
        other = ns.apply(theirs)
        assert not operator.deletes(other)
        assert not operator.patches(other, metadata=ours["metadata"]), "it adopts another's"
    assert not operator.creates(twin(name="web"))
    assert not operator.creates(twin(clusterIP=""))
    assert not operator.creates(twin(externalIPs=["192.0.2.1"]))
    assert not operator.creates(slice_of("kedahttp", "kube-dns"), "kube-system")
    assert not operator.creates(slice_of("kedahttp", "kubernetes"), "default")


def test_it_writes_only_its_own_network_policies(operator, ns):
    def policy(label="http.keda.sh/intercepted-ports", pods="interceptor", kind="Ingress"):
        selector = {"matchLabels": {"app.kubernetes.io/instance": pods, "no": "pod"}}
        spec = {"podSelector": selector, "policyTypes": [kind]}
        return made("NetworkPolicy", ns.name, {label: "true"}, spec=spec)

    assert operator.creates(policy(), "keda")
    for other in (policy(label="app"), policy(pods="operator"), policy(kind="Egress")):
        assert not operator.creates(other, "keda")


def test_it_changes_one_key_of_a_service(operator, ns):
    service = ns.service("web", {"app": "web"})

    assert operator.patches(service, spec={"selector": {KEY: "true"}})
    assert operator.patches(service, metadata={"managedFields": [{}]})
    for spec in (
        {"selector": {"app": "other"}},
        {"selector": {"app": None, KEY: "true"}},
        {"selector": {"more": "labels"}},
        {"selector": None},
        {"type": "NodePort"},
        {"externalIPs": ["192.0.2.1"]},
        {"ports": [{"port": 81}]},
    ):
        assert not operator.patches(service, spec=spec), spec
    for field in ("labels", "annotations"):
        assert not operator.patches(service, metadata={field: {"a": "b"}})
    assert not operator.patches(service, metadata={"finalizers": ["example.com/keep"]})


def test_it_only_lifts_its_gate_and_suspends_cron_jobs(operator, ns):
    pod = ns.apply(made("Pod", "job", {}, spec={**POD, "schedulingGates": [GATE, OTHER_GATE]}))
    lifted = {"schedulingGates": [OTHER_GATE]}

    assert operator.patches(pod, spec=lifted)
    assert not operator.patches(pod, spec={"schedulingGates": None})
    cost = "controller.kubernetes.io/pod-deletion-cost"
    assert operator.patches(pod, spec=lifted, metadata={"annotations": {cost: "-7411"}})
    assert not operator.patches(pod, spec=lifted, metadata={"annotations": {cost: "1"}})
    pod.patch({"metadata": {"annotations": {cost: "1"}}})
    for value in ("-7411", None):
        assert not operator.patches(pod, spec=lifted, metadata={"annotations": {cost: value}})
    assert not operator.patches(pod, spec=lifted, metadata={"labels": {"app": "web"}})
    assert not operator.patches(
        pod, spec={**lifted, "containers": [{"name": "main", "image": "x"}]}
    )

    spec = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": {"template": {"spec": POD}}}}
    cron = ns.apply(made("CronJob", "report", {}, spec=spec))
    marked = {"labels": {"http.keda.sh/suspended": "true"}}

    assert operator.patches(cron, spec={"suspend": True}, metadata=marked)
    assert not operator.patches(cron, spec={"suspend": True})
    assert not operator.patches(cron, spec={"schedule": "* * * * *"}, metadata=marked)
    cron.edit(suspend=True)
    assert not operator.patches(cron, spec={"suspend": False}, metadata=marked)


def test_it_changes_only_its_webhooks_certificate(operator, api):
    api.versions["MutatingWebhookConfiguration"] = "admissionregistration.k8s.io/v1"
    configuration = api.object("MutatingWebhookConfiguration", "keda-add-ons-http-jobs")
    (webhook,) = configuration.get()["webhooks"]
    renewed = copy.deepcopy(webhook)
    renewed["clientConfig"]["caBundle"] = "AAAA"
    moved = copy.deepcopy(webhook)
    moved["clientConfig"]["service"]["name"] = "other"

    assert operator.patches(configuration, webhooks=[renewed])
    for webhooks in (
        [moved],
        [{**webhook, "failurePolicy": "Fail"}],
        [{**webhook, "namespaceSelector": {}}],
        [webhook, {**webhook, "name": "second.example.com"}],
    ):
        assert not operator.patches(configuration, webhooks=webhooks)
