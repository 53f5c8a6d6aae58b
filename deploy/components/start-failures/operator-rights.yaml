- op: add
  path: /rules/-
  value:
    apiGroups: [""]
    resources: [pods, events]
    verbs: [list]
