# Starts that wait for the app alone, and not for the kubelet's timers: see docs/sleeping.md. And
# scale-ins that remove idle pods: see docs/scaling.md. It is for a cluster-wide installation.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - admission-policy.yaml
patches:
  - path: operator.yaml
  - target: {kind: ClusterRole, name: keda-add-ons-http-operator}
    path: operator-rights.yaml
