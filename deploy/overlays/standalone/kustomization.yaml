# kedahttp without KEDA: the operator sets replicas itself.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - ../../base
patches:
  - target: {kind: Deployment, name: keda-add-ons-http-operator}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: KEDA_HTTP_AUTOSCALER, value: builtin}
  - target: {kind: ClusterRole, name: keda-add-ons-http-operator}
    path: operator-rights.yaml
