"""The command line and configuration of each of the cluster's programs."""

import json

from localcluster import guest, layout
from localcluster.credentials import kubeconfig
from localcluster.layout import NODE_ADDRESS, RUNTIME, State

ETCD_URL = "http://127.0.0.1:2379"
COREDNS_READY_PORT = 8181

CONTROLLERS = [
    "clusterrole-aggregation",
    "cronjob",
    "deployment",
    "endpointslice",
    "garbagecollector",
    "horizontalpodautoscaling",
    "job",
    "namespace",
    "replicaset",
    "root-ca-cert-publisher",
    "serviceaccount",
    "serviceaccount-token",
    "statefulset",
    "ttl-after-finished",
]

WRITES = ["create", "update", "patch", "delete", "deletecollection"]
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "omitManagedFields": True,
    "rules": [
        {"level": "Request", "verbs": WRITES, "userGroups": ["system:serviceaccounts"]},
        {"level": "Metadata", "verbs": WRITES},
        {"level": "Metadata", "userGroups": ["system:serviceaccounts"]},
        {"level": "None"},
    ],
}

# Nothing outside the cluster can be reached, so no other name exists.
COREFILE = f"""\
cluster.local:53 in-addr.arpa:53 {{
    bind {NODE_ADDRESS}
    errors
    ready {NODE_ADDRESS}:{COREDNS_READY_PORT}
    kubernetes cluster.local in-addr.arpa {{
        kubeconfig {kubeconfig("coredns")} local
        pods insecure
    }}
}}
{layout.REGISTRY}:53 {{
    bind {NODE_ADDRESS}
    hosts {{
        {NODE_ADDRESS} {layout.REGISTRY}
    }}
}}
.:53 {{
    bind {NODE_ADDRESS}
    template ANY ANY {{
        rcode NXDOMAIN
    }}
}}
"""


def write_configuration() -> None:
    (RUNTIME / "audit-policy.json").write_text(json.dumps(AUDIT_POLICY))
    (RUNTIME / "Corefile").write_text(COREFILE)


def commands(state: State) -> dict[str, list[str]]:
    """Relative paths are in the runtime folder."""
    return {
        "etcd": [
            "etcd",
            "--data-dir=etcd",
            "--unsafe-no-fsync",
            f"--listen-client-urls={ETCD_URL}",
            f"--advertise-client-urls={ETCD_URL}",
            "--listen-peer-urls=http://127.0.0.1:2380",
            "--logger=zap",
            "--log-level=warn",
        ],
        "kube-apiserver": [
            "kube-apiserver",
            f"--etcd-servers={ETCD_URL}",
            f"--advertise-address={NODE_ADDRESS}",
            f"--secure-port={layout.API_PORT}",
            f"--service-cluster-ip-range={layout.SERVICE_RANGE}",
            "--tls-cert-file=apiserver.crt",
            "--tls-private-key-file=apiserver.key",
            "--client-ca-file=ca.crt",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=Node,RBAC",
            "--kubelet-client-certificate=kubelet-client.crt",
            "--kubelet-client-key=kubelet-client.key",
            "--kubelet-preferred-address-types=InternalIP",
            "--service-account-key-file=service-account.key",
            "--service-account-signing-key-file=service-account.key",
            "--service-account-issuer=https://kubernetes.default.svc.cluster.local",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
            # No controller here would lift the taint from the new Node.
            "--disable-admission-plugins=TaintNodesByCondition",
            "--enable-aggregator-routing",
            "--proxy-client-cert-file=aggregator.crt",
            "--proxy-client-key-file=aggregator.key",
            "--requestheader-client-ca-file=aggregator.crt",
            "--requestheader-allowed-names=aggregator",
            "--requestheader-username-headers=X-Remote-User",
            "--requestheader-group-headers=X-Remote-Group",
            "--requestheader-extra-headers-prefix=X-Remote-Extra-",
            "--audit-policy-file=audit-policy.json",
            f"--audit-log-path={state.logs / 'audit.log'}",
            "--audit-log-maxsize=1000",
            "--profiling=false",
        ],
        "kube-controller-manager": [
            "kube-controller-manager",
            f"--kubeconfig={kubeconfig('kube-controller-manager')}",
            f"--controllers={','.join(CONTROLLERS)}",
            "--leader-elect=false",
            "--secure-port=0",
            "--root-ca-file=ca.crt",
            "--service-account-private-key-file=service-account.key",
            "--kube-api-qps=200",
            "--kube-api-burst=400",
        ],
        "kube-proxy": [
            "kube-proxy",
            f"--kubeconfig={kubeconfig('kube-proxy')}",
            f"--hostname-override={layout.NODE_NAME}",
            # nft sends a change as one netlink message, and in a user namespace cannot make room
            # for hundreds of Services. Legacy iptables has no such limit.
            f"--proxy-mode={'iptables' if state.iptables.exists() else 'nftables'}",
            # These four would change the whole machine, which a user namespace may not.
            "--conntrack-max-per-core=0",
            "--conntrack-tcp-timeout-established=0",
            "--conntrack-tcp-timeout-close-wait=0",
            "--oom-score-adj=0",
        ],
        "kube-scheduler": [
            "kube-scheduler",
            f"--kubeconfig={kubeconfig('kube-scheduler')}",
            "--leader-elect=false",
            "--secure-port=0",
        ],
        "registry": ["docker-registry", "serve", "registry.json"],
        "guest": guest.qemu_command(state),
        "coredns": ["coredns", "-conf", "Corefile"],
        "localnode": [
            str(layout.node_program()),
            f"--kubeconfig={kubeconfig('localnode')}",
            f"--node={layout.NODE_NAME}",
            f"--bridge={layout.BRIDGE}",
            f"--address={NODE_ADDRESS}",
            f"--api-address={layout.API_SERVICE_ADDRESS}",
            f"--binaries={layout.binaries_folder()}",
            f"--pods-dir={RUNTIME / 'pods'}",
            f"--logs-dir={state.logs / 'pods'}",
            f"--metrics-port={layout.METRICS_PORT}",
            "--certificate=localnode.crt",
            "--key=localnode.key",
        ],
    }
