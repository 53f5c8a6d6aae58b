# A route's state and history, in the status of both kinds.
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/state
  value:
    description: >-
      Asleep, Waking or Awake while the route is ready, and otherwise Conflict or Broken. Waking
      lasts as long as a request would be held. Unknown if the operator may not read EndpointSlices.
      It and the history are written when they change, never for traffic, and may lag.
    type: string
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/reason
  value:
    description: >-
      That of the condition Ready if it is false. Otherwise Paused if no request can wake it,
      NotScaled if it scales nothing, or absent.
    type: string
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/message
  value:
    description: >-
      Why it is in that state. The admin ports show this, so it quotes nothing that may be secret.
    type: string
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/replicas
  value:
    description: >-
      The workload's replicas, or where the operator cannot read them, the Service's pods that are
      not terminating.
    type: integer
    format: int32
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/readyReplicas
  value:
    description: >-
      The Service's ready pods.
    type: integer
    format: int32
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/lastUsed
  value:
    description: >-
      The workload's last request. Absent if none is known, and while it is in use: it is up, and
      has had a request within a day.
    type: string
    format: date-time
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/inUseAt
  value:
    description: >-
      While it is in use, its last request as of the last write. Traffic causes no write, so it may
      have been used since.
    type: string
    format: date-time
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/asleepSince
  value:
    description: >-
      Since when the state is Asleep.
    type: string
    format: date-time
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/lastWake
  value:
    description: >-
      The last wake that the operator saw begin.
    type: object
    properties:
      time: {description: When it was asked for., type: string, format: date-time}
      cause: {description: What asked for it., type: string}
      steps:
        description: >-
          Once it has ended. `scheduling` until its first pod has a node; `image` until the
          containers run, with volumes and init containers; `start` until the app could pass its
          probes; `probe` until the pod gets requests or is Ready; `network` until the Service
          lists it; and with dependsOn, `dependencies`. Where nothing told when the app was up,
          `start` includes `probe`. Without the component `start-failures`, `image` includes the
          wait for a node. A pod's own times have whole seconds. The interceptors' wait for
          kube-proxy is not included.
        type: array
        x-kubernetes-list-type: atomic
        items:
          type: object
          properties:
            name: {description: The step., type: string}
            seconds: {description: How long it took., type: number}
      advice:
        description: The one change that would save most, if a step took a second or more.
        type: string
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/waitsFor
  value:
    description: >-
      The Services of dependsOn that requests are held for. An interceptor that starts during a wake
      goes by this.
    type: array
    x-kubernetes-list-type: atomic
    items: {type: string}
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/keptAwakeBy
  value:
    description: >-
      Up to 16 things, other than its own requests, that keep the workload up. A trigger is listed
      once it asks for the most replicas, and for 15 minutes afterwards, or while it fails.
    type: array
    x-kubernetes-list-type: atomic
    items:
      type: object
      properties:
        kind:
          description: >-
            `route`, `trigger`, `annotation` or `minimum`. Under a label also `Job` or `Pod` (running,
            Pending for up to 10 minutes, or in an init container for up to an hour), `rollout`,
            `worker` (no Service, and a pod that uses 0.1 CPU or more) or `missing right`.
            A `service` is one that is not intercepted as it should be, or is being given back.
            An `Ingress`, `HTTPRoute` or `GRPCRoute` goes round the interceptor, and the `label` has
            a problem that the condition Ready names. With `idleAfter: auto` also an `expected visit`,
            and where KEDA scales, that `setting`.
          type: string
        name: {description: "Its name, or the minimum's value.", type: string}
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/saved
  value:
    description: >-
      What it has saved while Asleep. A workload counts as one pod with its template's requests, and
      a dependency without a route as all its pods. Only Deployments and StatefulSets have requests.
      A shared workload counts for the oldest of its routes that is ready.
    type: object
    properties:
      total:
        description: >-
          Up to `since`: the route's own `seconds`, and its workloads' `workloadSeconds`,
          `millicoreSeconds` and `mebibyteSeconds`, which add up over routes.
        type: object
        additionalProperties: {type: integer, format: int64}
      days:
        description: For the last 35 days, the date in UTC and those four numbers.
        type: array
        x-kubernetes-list-type: atomic
        items: {type: string}
      rate:
        description: While it sleeps, what each second after `since` adds.
        type: object
        additionalProperties: {type: integer, format: int64}
      since: {description: When `rate` began., type: string, format: date-time}
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/idle
  value:
    description: >-
      What `idleAfter: auto` has learned, as of the last write. Traffic causes no write.
    type: object
    properties:
      seconds: {description: The idle period., type: integer, format: int32}
      reason: {description: What it rests on., type: string}
      nextWake: {description: When it will wake ahead of a visit., type: string, format: date-time}
      nextWakeReason: {description: Why that visit is expected., type: string}
      history:
        description: >-
          What the operator goes on from after a restart, oldest first. If any of it is damaged or
          lies in the future, the workload counts as new.
        type: object
        properties:
          lastRequest: {description: When the last request ended., type: string, format: date-time}
          loneSince:
            description: >-
              When the last visit began, if it was a lone one: no longer than the shortest period,
              and after ten times as much quiet.
            type: string
            format: date-time
          pauses:
            description: The seconds of up to 32 pauses that were above the shortest period.
            type: array
            x-kubernetes-list-type: atomic
            items: {type: integer, format: int32}
          pausesAfterLoneVisits:
            description: Likewise.
            type: array
            x-kubernetes-list-type: atomic
            items: {type: integer, format: int32}
          firstVisits:
            description: Up to 64 visits of the last 15 days that came after an hour of quiet.
            type: array
            x-kubernetes-list-type: atomic
            items: {type: string, format: date-time}
