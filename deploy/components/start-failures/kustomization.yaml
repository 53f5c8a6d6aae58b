# The operator's right to list a starting workload's pods and their Events, so that it can give
# their reasons, end a wait that is in vain, and time a wake.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: ClusterRole|Role, name: keda-add-ons-http-operator}
    path: operator-rights.yaml
