"""The objects that make the API server pass metrics.k8s.io on to localnode."""

from localcluster.layout import METRICS_PORT, NODE_ADDRESS

PATH = "/apis/metrics.k8s.io/v1beta1"
API_SERVICE = "/apis/apiregistration.k8s.io/v1/apiservices/v1beta1.metrics.k8s.io"


def objects_for(group: str, name: str, port: int) -> dict[str, dict[str, object]]:
    """For a server on the node, by the collection that each is posted to."""
    ports = [{"name": "https", "port": port}]
    return {
        "/api/v1/namespaces/kube-system/services": {
            "metadata": {"name": name},
            "spec": {"ports": [{"name": "https", "port": 443, "targetPort": port}]},
        },
        # Before Kubernetes 1.34 the aggregator reads Endpoints.
        "/api/v1/namespaces/kube-system/endpoints": {
            "metadata": {"name": name},
            "subsets": [{"addresses": [{"ip": NODE_ADDRESS}], "ports": ports}],
        },
        "/apis/discovery.k8s.io/v1/namespaces/kube-system/endpointslices": {
            "metadata": {"name": name, "labels": {"kubernetes.io/service-name": name}},
            "addressType": "IPv4",
            "endpoints": [{"addresses": [NODE_ADDRESS], "conditions": {"ready": True}}],
            "ports": ports,
        },
        "/apis/apiregistration.k8s.io/v1/apiservices": {
            "metadata": {"name": f"v1beta1.{group}"},
            "spec": {
                "group": group,
                "version": "v1beta1",
                "service": {"namespace": "kube-system", "name": name},
                "insecureSkipTLSVerify": True,
                "groupPriorityMinimum": 100,
                "versionPriority": 100,
            },
        },
    }


OBJECTS = objects_for("metrics.k8s.io", "localnode-metrics", METRICS_PORT)
