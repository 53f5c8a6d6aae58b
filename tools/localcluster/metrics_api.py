"""The objects that make the API server pass metrics.k8s.io on to localnode."""

from localcluster.layout import METRICS_PORT, NODE_ADDRESS

PATH = "/apis/metrics.k8s.io/v1beta1"
API_SERVICE = "/apis/apiregistration.k8s.io/v1/apiservices/v1beta1.metrics.k8s.io"
NAME = "localnode-metrics"

# By the collection that each is posted to. Before Kubernetes 1.34 the aggregator reads Endpoints.
OBJECTS: dict[str, object] = {
    "/api/v1/namespaces/kube-system/services": {
        "metadata": {"name": NAME},
        "spec": {"ports": [{"name": "https", "port": 443, "targetPort": METRICS_PORT}]},
    },
    "/api/v1/namespaces/kube-system/endpoints": {
        "metadata": {"name": NAME},
        "subsets": [
            {
                "addresses": [{"ip": NODE_ADDRESS}],
                "ports": [{"name": "https", "port": METRICS_PORT}],
            }
        ],
    },
    "/apis/discovery.k8s.io/v1/namespaces/kube-system/endpointslices": {
        "metadata": {"name": NAME, "labels": {"kubernetes.io/service-name": NAME}},
        "addressType": "IPv4",
        "endpoints": [{"addresses": [NODE_ADDRESS], "conditions": {"ready": True}}],
        "ports": [{"name": "https", "port": METRICS_PORT}],
    },
    "/apis/apiregistration.k8s.io/v1/apiservices": {
        "metadata": {"name": "v1beta1.metrics.k8s.io"},
        "spec": {
            "group": "metrics.k8s.io",
            "version": "v1beta1",
            "service": {"namespace": "kube-system", "name": NAME},
            "insecureSkipTLSVerify": True,
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
        },
    },
}
