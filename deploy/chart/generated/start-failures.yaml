# Made by tools/chart. Edit the kustomize manifests instead.
ClusterRole/keda-add-ons-http-operator:
  rules:
  - apiGroups:
    - ''
    resources:
    - pods
    - events
    verbs:
    - list
