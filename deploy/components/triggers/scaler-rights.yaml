# For the replicas and the pod selector of a workload of any kind.
- op: add
  path: /rules/-
  value:
    apiGroups: ["*"]
    resources: ["*/scale"]
    verbs: [get]
# For the pods' state and requests, and their usage.
- op: add
  path: /rules/-
  value:
    apiGroups: ["", metrics.k8s.io]
    resources: [pods]
    verbs: [list]
