"""The API server accepts every overlay and component, and the chart makes the same objects."""

import base64
import json
import re

import pytest
import yaml

from harness import kubectl
from harness.foreign_crds import install_stand_in_istio_crds, install_stand_in_monitoring_crds
from harness.manifests import CHART, COMPONENTS, DEPLOY, FULL_OVERLAYS, OPTIONS, OVERLAYS, fitting
from harness.manifests import chart_values, helm, kustomize, parse, restrict, template
from harness.scaling import has_keda, install_stand_in_scaled_objects
from harness.services import NAMES, PREFIX

pytestmark = pytest.mark.slow

CHOICES = {"alone": [], **{name: [name] for name in COMPONENTS}, "all": COMPONENTS + OPTIONS}
UNORDERED = {"env", "ports", "rules", "volumes", "volumeMounts"}


def comparable(value, key=None):
    if isinstance(value, dict):
        return {k: comparable(v, k) for k, v in value.items()}
    if isinstance(value, list):
        items = [comparable(item) for item in value]
        if key in UNORDERED:
            items.sort(key=lambda item: json.dumps(item, sort_keys=True))
        return items
    return value


def pod_of(objects, service):
    return objects[f"Deployment/{PREFIX}{service}"]["spec"]["template"]


def test_every_overlay_is_known_here():
    assert {folder.name for folder in DEPLOY.glob("overlays/*/")} == {*OVERLAYS, *FULL_OVERLAYS}


def assert_same_objects(made, expected):
    expected.pop("Namespace/keda", None)  # Helm makes it.
    for key, manifest in expected.items():
        if key.startswith("CustomResourceDefinition/"):
            manifest["metadata"].setdefault("annotations", {})["helm.sh/resource-policy"] = "keep"
    assert comparable(made) == comparable(expected), "run tools/chart"


@pytest.mark.parametrize("choice", CHOICES)
@pytest.mark.parametrize("overlay", OVERLAYS)
def test_the_chart_equals_the_kustomize_output(tmp_path, overlay, choice):
    expected = kustomize(tmp_path, overlay, fitting(overlay, CHOICES[choice]))
    assert_same_objects(template(chart_values(overlay, CHOICES[choice])), expected)


@pytest.mark.parametrize("overlay", FULL_OVERLAYS)
def test_the_charts_defaults_equal_the_full_overlays(tmp_path, overlay):
    assert_same_objects(template(FULL_OVERLAYS[overlay]), kustomize(tmp_path, overlay))


@pytest.fixture
def try_apply(api, ns):
    """A server-side apply that stores nothing, in a namespace of the `restricted` level."""
    restrict(ns)
    install_stand_in_istio_crds(api)
    install_stand_in_monitoring_crds(api)
    if not has_keda(api):
        install_stand_in_scaled_objects(api)

    def run(objects):
        options = ["--server-side", "--force-conflicts", "--dry-run=server", "--warnings-as-errors"]
        text = "\n---\n".join(map(json.dumps, objects.values()))
        return kubectl("apply", *options, "--filename=-", stdin=f"---\n{text}", check=False)

    return run


@pytest.mark.usefixtures("install")  # Not beside the shared operator, which would see the CRD.
@pytest.mark.parametrize("overlay", OVERLAYS)
def test_everything_is_accepted_at_the_restricted_level(try_apply, ns, tmp_path, overlay):
    seen = []
    for components in CHOICES.values():
        objects = kustomize(tmp_path, overlay, fitting(overlay, components), namespace=ns.name)
        if new := {key: value for key, value in objects.items() if value not in seen}:
            done = try_apply(new)
            assert done.returncode == 0, (components, done.stderr)
            assert done.stdout.count("serverside-applied") == len(new)
            seen += new.values()

    done = try_apply(template(chart_values(overlay, CHOICES["all"]), ns.name))
    assert done.returncode == 0, done.stderr


@pytest.mark.usefixtures("install")
def test_a_pod_below_the_restricted_level_fails_that_check(try_apply, ns, tmp_path):
    objects = kustomize(tmp_path, "namespaced", namespace=ns.name)
    del pod_of(objects, "scaler")["spec"]["securityContext"]["seccompProfile"]

    done = try_apply(objects)

    assert done.returncode != 0
    assert 'would violate PodSecurity "restricted' in done.stderr


def test_the_namespaced_overlay_has_nothing_cluster_wide(tmp_path):
    components = [name for name in fitting("namespaced", COMPONENTS) if name != "webhook"]
    objects = kustomize(tmp_path, "namespaced", components, namespace="shop")
    assert {o["metadata"].get("namespace") for o in objects.values()} == {"shop"}
    assert {o["roleRef"]["kind"] for o in objects.values() if "roleRef" in o} == {"Role"}


@pytest.mark.parametrize(
    "overlay, kind, minimum",
    [
        ("standalone", "HorizontalPodAutoscaler", "minReplicas"),
        ("keda-minimal", "ScaledObject", "minReplicaCount"),
    ],
)
def test_the_interceptor_has_one_autoscaler(overlay, kind, minimum):
    values = chart_values(overlay, ["high-availability"])
    for given, expected in (({}, 2), ({"replicas": 3}, 3)):
        objects = template({**values, "interceptor": given})
        (scaler,) = [o for o in objects.values() if "scaleTargetRef" in o.get("spec", {})]
        assert (scaler["kind"], scaler["spec"][minimum]) == (kind, expected)
        assert "replicas" not in objects[f"Deployment/{PREFIX}interceptor"]["spec"]


@pytest.mark.parametrize("namespace", ["edge", "123"])
def test_the_chart_names_no_namespace_but_those_it_is_given(namespace):
    values = chart_values("keda-minimal", CHOICES["all"])
    values["networkPolicies"] |= {"kedaNamespace": "scaling", "monitoringNamespace": "watching"}

    objects = template(values, namespace)

    assert {o["metadata"].get("namespace") for o in objects.values()} == {namespace, None}
    text = json.dumps([o for o in objects.values() if o["kind"] != "CustomResourceDefinition"])
    assert set(re.findall(r'metadata\.name": "(\w+)"', text)) == {"scaling", "watching"}
    assert f"{PREFIX}external-scaler.{namespace}:9090" in text
    assert re.findall(r"@[A-Z_]+@", text) == []
    for no_namespace in ('part-of": "keda"', 'AUTOSCALER", "value": "keda"', r"[\"keda\"]"):
        text = text.replace(no_namespace, "")
    assert re.findall(r'.{30}[".]keda(?:[":/\\]|\.svc).{30}', text) == []


@pytest.mark.usefixtures("install")
def test_the_values_reach_the_objects(try_apply, ns):
    placement = {
        "tolerations": [{"key": "edge", "operator": "Exists"}],
        "affinity": {"nodeAffinity": {}},
        "priorityClassName": "system-cluster-critical",
    }
    secret = {"valueFrom": {"secretKeyRef": {"name": "otlp", "key": "headers"}}}
    service = {
        **placement,
        "nodeSelector": {"pool": "edge"},
        "replicas": 3,
        "resources": {"requests": {"memory": "1Gi"}},
        "env": {"BIG": 1000000, "ON": False, "TEXT": "a: {{ b }}", "KEY": secret},
        "args": ["--zap-devel"],
        "volumes": [{"name": "extra", "emptyDir": {}}],
        "volumeMounts": [{"name": "extra", "mountPath": "/extra"}],
        "podLabels": {"team": "a", "app.kubernetes.io/name": "breaks-the-selector"},
        "podAnnotations": {"note": "b"},
        "serviceAccountAnnotations": {"role": "c"},
    }
    pem = "-----BEGIN CERTIFICATE-----\nAA==\n"
    values = {
        "image": {"registry": "registry.example/a", "tag": "9", "pullPolicy": "Always"},
        "imagePullSecrets": [{"name": "pull"}],
        "commonLabels": {"owner": "d"},
        "commonAnnotations": {"contact": "e"},
        "monitoring": {"enabled": True, "labels": {"release": "f"}},
        "tls": {"enabled": True, "secretName": "front"},
        "webhook": {"enabled": True, "secretName": "hook", "caBundle": pem},
        "interceptor": {**service, "service": {"type": "NodePort", "annotations": {"lb": "g"}}},
        "scaler": {**service, "image": "elsewhere.example/scaler:1"},
        "operator": service,
    }

    objects = template(values, ns.name)

    done = try_apply(objects)
    assert done.returncode == 0, done.stderr
    for name, secrets in zip(NAMES, ([PREFIX + "peer-token", "front"], [], ["hook"])):
        pod = pod_of(objects, name)
        (container,) = pod["spec"]["containers"]
        image = values[name].get("image", f"registry.example/a/keda-http-{name}:9")
        assert (container["image"], container["imagePullPolicy"]) == (image, "Always")
        assert {**placement, "imagePullSecrets": [{"name": "pull"}]}.items() <= pod["spec"].items()
        assert pod["spec"]["nodeSelector"] == {"pool": "edge", "kubernetes.io/os": "linux"}
        assert container["resources"] == service["resources"]
        assert container["env"][-4:] == [
            {"name": "BIG", "value": "1000000"},
            {"name": "KEY", **secret},
            {"name": "ON", "value": "false"},
            {"name": "TEXT", "value": "a: {{ b }}"},
        ]
        assert container["args"] == ["--leader-elect"] * (name == "operator") + ["--zap-devel"]
        assert container["volumeMounts"][-1]["mountPath"] == "/extra"
        mounted = [
            volume["secret"]["secretName"]
            for volume in pod["spec"]["volumes"]
            if "secret" in volume
        ]
        assert sorted(mounted) == sorted([PREFIX + "internal-token", *secrets])
        assert pod["metadata"]["labels"]["team"] == "a"
        assert pod["metadata"]["annotations"] == {"note": "b"}
        assert objects[f"Deployment/{PREFIX}{name}"]["spec"]["replicas"] == 3
        assert objects[f"ServiceAccount/{PREFIX}{name}"]["metadata"]["annotations"]["role"] == "c"
    for manifest in objects.values():
        assert manifest["metadata"]["labels"]["owner"] == "d"
        assert manifest["metadata"]["annotations"]["contact"] == "e"
    released = {o["kind"] for o in objects.values() if "release" in o["metadata"]["labels"]}
    assert released == {"ServiceMonitor", "PrometheusRule", "ConfigMap"}
    proxy = objects[f"Service/{PREFIX}interceptor-proxy"]
    assert (proxy["spec"]["type"], proxy["metadata"]["annotations"]["lb"]) == ("NodePort", "g")
    (webhook,) = objects[f"ValidatingWebhookConfiguration/{PREFIX}webhook"]["webhooks"]
    assert base64.b64decode(webhook["clientConfig"]["caBundle"]).decode() == pem


@pytest.mark.usefixtures("install")
def test_the_chart_sets_the_fields_of_the_proxys_service(try_apply, ns):
    fields = {
        "type": "LoadBalancer",
        "loadBalancerClass": "service.k8s.aws/nlb",
        "loadBalancerSourceRanges": ["192.0.2.0/24"],
        "externalTrafficPolicy": "Local",
        "internalTrafficPolicy": "Local",
        "trafficDistribution": "PreferClose",
        "ipFamilyPolicy": "PreferDualStack",
    }
    protocols = {"appProtocol": "kubernetes.io/h2c", "tlsAppProtocol": "https", "tlsPort": 443}

    objects = template({"interceptor": {"service": fields | protocols}}, ns.name)

    proxy = objects[f"Service/{PREFIX}interceptor-proxy"]
    done = try_apply({"proxy": proxy})
    assert done.returncode == 0, done.stderr
    assert fields.items() <= proxy["spec"].items()
    ports = {port["port"]: port["appProtocol"] for port in proxy["spec"]["ports"]}
    assert ports == {8080: "kubernetes.io/h2c", 443: "https"}


def test_each_service_has_one_network_policy_with_the_numbers_of_its_ports():
    objects = template({"networkPolicies": {"enabled": True}, "webhook": {"enabled": True}})
    policies = {key: o["spec"] for key, o in objects.items() if o["kind"] == "NetworkPolicy"}
    assert set(policies) == {f"NetworkPolicy/{PREFIX}{name}" for name in NAMES}
    for name in NAMES:
        policy, pod = policies[f"NetworkPolicy/{PREFIX}{name}"], pod_of(objects, name)
        assert policy["podSelector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
        ports = pod["spec"]["containers"][0]["ports"]
        opened = {entry["port"] for rule in policy["ingress"] for entry in rule["ports"]}
        assert opened == {port["containerPort"] for port in ports if port["name"] != "probes"}


@pytest.mark.parametrize(
    "operator, numbers",
    [
        ({"args": ["--metrics-secure", "--metrics-bind-address=:8443"]}, (8080, 8443)),
        ({"args": ["--metrics-secure=false", "--metrics-bind-address", "[::]:7000"]}, (7000, 8443)),
        (
            {
                "args": ["--metrics-bind-address=:7000"],
                "env": {"KEDA_HTTP_OPERATOR_METRICS_SECURE": True},
            },
            (8080, 7000),
        ),
    ],
)
def test_the_address_of_the_operators_metrics_moves_the_port_in_use(operator, numbers):
    (container,) = pod_of(template({"operator": operator}), "operator")["spec"]["containers"]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert (ports["metrics-http"], ports["metrics-https"]) == numbers


@pytest.mark.parametrize("name", NAMES)
def test_a_service_gets_minutes_to_start_and_is_ready_as_soon_as_it_has(manifests, name):
    objects = {f"{o['kind']}/{o['metadata']['name']}": o for o in manifests}
    (container,) = pod_of(objects, name)["spec"]["containers"]
    patience = {"periodSeconds": 1, "failureThreshold": 300}
    assert container["startupProbe"] == container["livenessProbe"] | patience


def test_the_architectures_narrow_every_term_of_a_pods_own_affinity():
    def requiring(*terms):
        nodes = {"nodeSelectorTerms": [{"matchExpressions": term} for term in terms]}
        return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": nodes}}

    a, b = ({"key": key, "operator": "Exists"} for key in "ab")
    fits = {"key": "kubernetes.io/arch", "operator": "In", "values": ["arm64"]}
    apart = {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": []}}
    values = {
        "image": {"registry": "registry.example", "architectures": ["arm64"]},
        "interceptor": {"affinity": requiring([a], [b]) | apart},
        "operator": {"image": "elsewhere.example/operator:1"},
    }

    objects = template(values)

    assert {name: pod_of(objects, name)["spec"].get("affinity") for name in NAMES} == {
        "interceptor": requiring([a, fits], [b, fits]) | apart,
        "scaler": requiring([fits]),
        "operator": None,
    }


def test_the_chart_needs_a_registry_unless_each_image_is_named():
    done = helm("template", CHART, check=False)
    assert done.returncode != 0
    assert "image.registry is not set" in done.stderr

    named = {name: {"image": f"elsewhere.example/{name}:1"} for name in NAMES}
    assert "elsewhere.example/scaler:1" in json.dumps(template({"image": {}, **named}))


@pytest.mark.parametrize("overlay", OVERLAYS | FULL_OVERLAYS)
def test_an_overlay_alone_names_no_image_that_could_be_pulled(overlay):
    objects = parse(kubectl("kustomize", str(DEPLOY / "overlays" / overlay)).stdout)
    for name in NAMES:
        tag = pod_of(objects, name)["spec"]["containers"][0]["image"].partition(":")[2]
        # A tag's grammar in the OCI Distribution Specification.
        assert not re.fullmatch(r"\w[\w.-]{0,127}", tag)
        assert "newTag" in tag


def test_the_chart_adds_to_the_no_wake_list():
    def no_wake_list(**values):
        objects = template({"noWake": {"enabled": True, **values}})
        config = objects.pop(f"ConfigMap/{PREFIX}no-wake")
        return yaml.safe_load(config["data"]["no-wake.yaml"]), objects

    rule = {"paths": [{"value": "/healthz"}]}
    shipped, others = no_wake_list()

    changed, same = no_wake_list(statusCode=200, extraRules=[rule])

    assert changed == {"statusCode": 200, "rules": [*shipped["rules"], rule]}
    assert same == others, "an edit of the list must replace no pod"


@pytest.mark.parametrize(
    "setting, named",
    [
        ("autoscaler=hpa", "autoscaler"),
        ("highAvailabilty.enabled=true", "highAvailabilty"),
        ("image.registry=", "image.registry is not set"),
        ("image.architectures={x86_64}", "amd64"),
        ("interceptor.service.externalTrafficPolicy=local", "externalTrafficPolicy"),
        ("interceptor.env.KEDA_HTTP_ADMIN_PORT=8443", "proxy-tls and admin are both 8443"),
        (
            "networkPolicies.enabled=true,operator.args={--metrics-bind-address=:9443}",
            "metrics-http is 9443, which is open to everyone",
        ),
        ("tls.enable=true", "enable"),
        ("noWake.extraRules[0].userAgent=bot", "userAgent"),
        ("operator.replica=2", "replica"),
        ("scaler.resources.limit.cpu=1", "limit"),
        ("scaler.maxReplicas=2", "maxReplicas"),
        ("interceptor.env.A.value=1", "valueFrom"),
        ("interceptor.maxReplicas=5", "needs highAvailability"),
        ("autoscaler=keda,interceptor.replicas=51", "from 1 to maxReplicas, 50"),
    ],
)
def test_a_mistake_in_the_values_is_refused_by_name(setting, named):
    done = helm("template", CHART, "--set", setting, values={}, check=False)
    assert done.returncode != 0
    assert named in done.stderr


def test_the_packaged_chart_is_complete(tmp_path):
    helm("lint", "--strict", CHART, values={})
    helm("package", CHART, "--destination", tmp_path)
    (archive,) = tmp_path.glob("*.tgz")
    values = chart_values("standalone", COMPONENTS)
    packaged, source = (helm("template", chart, values=values) for chart in (archive, CHART))
    assert packaged.stdout == source.stdout
