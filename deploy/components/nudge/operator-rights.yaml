# admission-policy.yaml narrows what these let the operator write.
# To read a starting pod's probes, and have the kubelet run them. And to mark the pods that a
# scale-in should remove.
- op: add
  path: /rules/-
  value:
    apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, patch]
# To tell the interceptors that a pod has passed its probes.
- op: add
  path: /rules/-
  value:
    apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [create, patch, delete]
