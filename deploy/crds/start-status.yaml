# What the operator records about starts, in the status of both kinds.
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/deployedTemplate
  value:
    description: >-
      A hash of the last pod template that wakeOnDeploy has seen to. A template that changes while
      the operator is down is started when it returns.
    type: string
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/deployDeadline
  value:
    description: That template is starting, and has until this time for a ready pod.
    type: string
    format: date-time
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/failedStart
  value:
    description: The last start passed startupDeadline. A ready pod or a new template clears it.
    type: object
    properties:
      template: {description: A hash of the pod template., type: string}
      message: {description: The reasons that the workload and its pods gave., type: string}
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/cannotStart
  value:
    description: >-
      Why requests are held for only 5 s, and then get this error or the fallback. They still wake
      the app. `bad-image`, `bad-setup` or `crash-loop` if every pod has had that fault for 18 s, or
      `dependency-failed` if a startFirst dependency has. A registry that is down, a missing node,
      a pod that cannot be created, and crashes while another part starts are waited for. It goes
      as soon as a container runs, and needs the component `start-failures`.
    type: string
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/brokenServices
  value:
    description: The Services of dependencies that cannot start. Requests do not wait for them.
    type: array
    x-kubernetes-list-type: atomic
    items: {type: string}
