# Made by tools/chart. Edit the kustomize manifests instead.
CustomResourceDefinition/hostreservations.http.keda.sh:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    labels:
      app.kubernetes.io/component: add-on
      app.kubernetes.io/name: http
      app.kubernetes.io/part-of: keda
    name: hostreservations.http.keda.sh
  spec:
    group: http.keda.sh
    names:
      kind: HostReservation
      listKind: HostReservationList
      plural: hostreservations
      singular: hostreservation
    scope: Namespaced
    versions:
    - additionalPrinterColumns:
      - jsonPath: .spec.namespace
        name: Owner
        type: string
      - jsonPath: .spec.route
        name: Route
        type: string
      - jsonPath: .spec.hosts[0].host
        name: Host
        type: string
      - jsonPath: .spec.deletedAt
        name: Deleted
        type: date
      name: v1beta1
      schema:
        openAPIV3Schema:
          description: Keeps a route's hosts for its namespace, for a grace period after the route is
            deleted. The operator writes one for each route, in its own namespace, named by the route's
            UID.
          properties:
            spec:
              properties:
                deletedAt:
                  description: When the operator saw that the route was gone.
                  format: date-time
                  type: string
                hosts:
                  description: The route's status.grantedHosts.
                  items:
                    properties:
                      host:
                        type: string
                      since:
                        format: date-time
                        type: string
                    required:
                    - host
                    - since
                    type: object
                  type: array
                namespace:
                  description: The route's namespace.
                  type: string
                route:
                  description: The route's name.
                  type: string
                sharedWith:
                  description: The items of the route's annotation share-hosts-with.
                  items:
                    type: string
                  type: array
              required:
              - namespace
              - hosts
              type: object
          required:
          - spec
          type: object
      served: true
      storage: true
CustomResourceDefinition/httpscaledobjects.http.keda.sh:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    labels:
      app.kubernetes.io/component: add-on
      app.kubernetes.io/name: http
      app.kubernetes.io/part-of: keda
    name: httpscaledobjects.http.keda.sh
  spec:
    group: http.keda.sh
    names:
      kind: HTTPScaledObject
      listKind: HTTPScaledObjectList
      plural: httpscaledobjects
      shortNames:
      - httpso
      singular: httpscaledobject
    scope: Namespaced
    versions:
    - additionalPrinterColumns:
      - jsonPath: .status.resolvedWorkload
        name: TargetWorkload
        type: string
      - jsonPath: .status.targetService
        name: TargetService
        type: string
      - jsonPath: .spec.replicas.min
        name: MinReplicas
        type: integer
      - jsonPath: .spec.replicas.max
        name: MaxReplicas
        type: integer
      - jsonPath: .metadata.creationTimestamp
        name: Age
        type: date
      - jsonPath: .status.conditions[?(@.type=="Ready")].status
        name: Ready
        type: string
      - jsonPath: .status.state
        name: State
        type: string
      - jsonPath: .status.replicas
        name: Replicas
        type: integer
      - jsonPath: .status.readyReplicas
        name: ReadyPods
        type: integer
      - jsonPath: .status.conditions[?(@.type=="Ready")].reason
        name: Reason
        type: string
      - jsonPath: .status.lastUsed
        name: LastUsed
        type: date
      - jsonPath: .status.conditions[?(@.type=="Ready")].message
        name: Message
        priority: 1
        type: string
      deprecated: true
      deprecationWarning: HTTPScaledObject still works, but InterceptorRoute is its successor
      name: v1alpha1
      schema:
        openAPIV3Schema:
          description: Sends matching HTTP requests to a Service, holds them while it has no ready pod,
            and scales its workload, down to zero. An InterceptorRoute of the same name takes its place.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: A request must match one of the hosts, one of the path prefixes and all of
                the headers. Durations are written like 500ms or 1m30s.
              properties:
                advanced:
                  description: How values are combined, and how fast replicas may change.
                  properties:
                    horizontalPodAutoscalerConfig:
                      description: Goes to the ScaledObject in mode keda. Mode builtin applies behavior
                        itself. Where routes share a workload, that of the oldest route that has one applies.
                      properties:
                        behavior:
                          description: Limits on changes of replicas, as in an HPA. In mode builtin, sleep,
                            min, max and a wake's first replica obey none of them. The rest of a trigger's
                            wake, and a rise to a fallback, obey only policies and selectPolicy, and that
                            count then stays for 60 s.
                          properties:
                            scaleDown:
                              description: For removing replicas.
                              properties:
                                policies:
                                  description: Limits on the change within a period. Mode builtin has
                                    none by default, and may allow one step early after a change of leader.
                                  items:
                                    properties:
                                      periodSeconds:
                                        description: The period.
                                        format: int32
                                        maximum: 1800
                                        minimum: 1
                                        type: integer
                                      type:
                                        description: The unit of value.
                                        enum:
                                        - Pods
                                        - Percent
                                        type: string
                                      value:
                                        description: The most change from the count of one period ago.
                                          A percentage is rounded towards more change.
                                        format: int32
                                        minimum: 1
                                        type: integer
                                    required:
                                    - type
                                    - value
                                    - periodSeconds
                                    type: object
                                  maxItems: 16
                                  type: array
                                selectPolicy:
                                  description: Max, the default, takes the policy that allows the most
                                    change, and Min the least. Disabled allows none.
                                  enum:
                                  - Max
                                  - Min
                                  - Disabled
                                  type: string
                                stabilizationWindowSeconds:
                                  description: A change goes only as far as was wanted for all of this
                                    time. In mode builtin the mean demand of 6 s says what is wanted,
                                    and this replaces that direction's 60 s mean and its panic.
                                  format: int32
                                  maximum: 3600
                                  minimum: 0
                                  type: integer
                                tolerance:
                                  description: The share by which a metric may miss its target with no
                                    change, as a quantity such as "0.05". The default is 0.1.
                                  x-kubernetes-int-or-string: true
                              type: object
                            scaleUp:
                              description: For adding replicas.
                              properties:
                                policies:
                                  description: Limits on the change within a period. Mode builtin has
                                    none by default, and may allow one step early after a change of leader.
                                  items:
                                    properties:
                                      periodSeconds:
                                        description: The period.
                                        format: int32
                                        maximum: 1800
                                        minimum: 1
                                        type: integer
                                      type:
                                        description: The unit of value.
                                        enum:
                                        - Pods
                                        - Percent
                                        type: string
                                      value:
                                        description: The most change from the count of one period ago.
                                          A percentage is rounded towards more change.
                                        format: int32
                                        minimum: 1
                                        type: integer
                                    required:
                                    - type
                                    - value
                                    - periodSeconds
                                    type: object
                                  maxItems: 16
                                  type: array
                                selectPolicy:
                                  description: Max, the default, takes the policy that allows the most
                                    change, and Min the least. Disabled allows none.
                                  enum:
                                  - Max
                                  - Min
                                  - Disabled
                                  type: string
                                stabilizationWindowSeconds:
                                  description: A change goes only as far as was wanted for all of this
                                    time. In mode builtin the mean demand of 6 s says what is wanted,
                                    and this replaces that direction's 60 s mean and its panic.
                                  format: int32
                                  maximum: 3600
                                  minimum: 0
                                  type: integer
                                tolerance:
                                  description: The share by which a metric may miss its target with no
                                    change, as a quantity such as "0.05". The default is 0.1.
                                  x-kubernetes-int-or-string: true
                              type: object
                          type: object
                        name:
                          description: The name of KEDA's HPA. Mode builtin has none.
                          maxLength: 63
                          type: string
                      type: object
                    scalingModifiers:
                      description: Makes one metric out of the route's requests and its triggers, but
                        for cpu, memory and those that go to KEDA. A waiting request still wakes the workload.
                        While an input has never had a value there is no result, and the workload keeps
                        its size.
                      properties:
                        activationTarget:
                          description: A result above this keeps the workload awake, or wakes it. The
                            default is 0.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a number, and not negative
                            rule: self.matches('^[0-9]*[.]?[0-9]+([eE][-+]?[0-9]+)?$')
                        externalCalculators:
                          description: Your gRPC servers, called in this order, each with the last one's
                            output. Without a formula, the last one's first value is the result. The first
                            is called once all of its inputs have a value. One that sleeps with the workload
                            gives no result, and is not failing.
                          items:
                            properties:
                              certDir:
                                description: Turns TLS on. The folder with its certificates, under this
                                  namespace's folder in the scaler's KEDA_HTTP_CREDENTIALS_DIR. The server's
                                  certificate must be valid for the host as url writes it.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of one folder, not a path
                                  rule: self.matches('^[A-Za-z0-9][-._A-Za-z0-9]*$')
                              name:
                                description: Its name in the status. In a formula it means its first value.
                                maxLength: 63
                                pattern: ^[-._A-Za-z0-9]+$
                                type: string
                                x-kubernetes-validations:
                                - message: concurrency, rate, interceptors, formula and fallback are reserved
                                  rule: '!(self in [''concurrency'', ''rate'', ''interceptors'', ''formula'',
                                    ''fallback''])'
                              timeout:
                                description: How long a call may take; 1m at most. The default is 3s.
                                maxLength: 32
                                type: string
                              url:
                                description: The server, as host:port.
                                maxLength: 261
                                type: string
                                x-kubernetes-validations:
                                - message: must be host:port, with no scheme
                                  rule: self.matches('^[^/@ ]+:[0-9]+$')
                            required:
                            - name
                            - url
                            type: object
                          maxItems: 8
                          minItems: 1
                          type: array
                          x-kubernetes-validations:
                          - message: two calculators have the same name
                            rule: self.all(a, self.exists_one(b, b.name == a.name))
                        formula:
                          description: An expression in KEDA's language over concurrency, rate (if the
                            route measures it), the names of triggers and calculators, and the names that
                            these return. As in KEDA, it must run with every name at -1. With calculators
                            that is not tried, and an unknown name fails only when it runs.
                          maxLength: 4096
                          minLength: 1
                          type: string
                        metricType:
                          description: AverageValue, the default, makes target one replica's share; Value
                            compares the whole result with it.
                          enum:
                          - AverageValue
                          - Value
                          type: string
                        target:
                          description: The result that one replica should have, as a number above 0 in
                            quotes.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a number above 0
                            rule: self.matches('^[0-9]*[.]?[0-9]+([eE][-+]?[0-9]+)?$') && double(self)
                              > 0.0
                      type: object
                      x-kubernetes-validations:
                      - message: set target together with one at least of formula and externalCalculators
                        rule: has(self.target) == (has(self.formula) || has(self.externalCalculators))
                  type: object
                coldStartTimeoutFailoverRef:
                  description: Where a request goes when it has waited too long for a ready pod.
                  properties:
                    port:
                      description: The number of the Service's port, not the pod's. Set this or portName.
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    portName:
                      description: The name of the Service's port. Set this or port.
                      type: string
                    service:
                      description: A Service in this namespace, which is neither scaled nor checked for
                        readiness. The request goes to its cluster address. Refused connections are tried
                        for a minute, and then the answer is 504. A missing Service gives 502, and an
                        unknown port 500.
                      pattern: (the name alone, with no namespace, port or space){0}^[A-Za-z0-9][-.A-Za-z0-9]*$
                      type: string
                    timeoutSeconds:
                      default: 30
                      description: How long to wait. If above 0, it replaces timeouts.conditionWait.
                      format: int32
                      type: integer
                  required:
                  - service
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of port and portName
                    rule: has(self.port) != has(self.portName)
                dependsOn:
                  description: Workloads of this namespace that wake with this one, and stay awake while
                    it is.
                  items:
                    properties:
                      scaleTargetRef:
                        description: The workload.
                        properties:
                          apiVersion:
                            description: The default is apps/v1.
                            pattern: (a group and version such as apps/v1){0}^([A-Za-z0-9][-.A-Za-z0-9]*(/[-.A-Za-z0-9]+)?)?$
                            type: string
                          kind:
                            description: The default is Deployment.
                            pattern: (a kind such as Deployment, with no group){0}^([A-Za-z0-9][-A-Za-z0-9]*)?$
                            type: string
                          name:
                            description: Its name.
                            minLength: 1
                            pattern: (the name alone, with no kind or space){0}^([A-Za-z0-9][-.:\w]*)?$
                            type: string
                        required:
                        - name
                        type: object
                      service:
                        description: Requests for a waking app are held until this Service has a ready
                          endpoint.
                        pattern: (the name alone, with no namespace, port or space){0}^([A-Za-z0-9][-.A-Za-z0-9]*)?$
                        type: string
                      startFirst:
                        description: Whether this route's workload starts only once it is ready, and stops
                          before it. A Service with no EndpointSlice, such as an ExternalName, is not
                          waited for. A workload with replicas.min, force-activation or paused-replicas
                          starts without waiting. A dependency that fails later takes no wake back.
                        type: boolean
                    required:
                    - scaleTargetRef
                    type: object
                    x-kubernetes-validations:
                    - message: startFirst needs a service
                      rule: '!has(self.startFirst) || !self.startFirst || has(self.service)'
                  maxItems: 200
                  type: array
                fallback:
                  description: The replicas to hold while a trigger, a calculator or all the interceptors
                    keep failing. cpu and memory never fall back. Without scalingModifiers, healthy sources
                    may ask for more; with them, the count replaces the result. A higher count is reached
                    at once, and a lower one after the scale-down window. Failing interceptors never lower
                    it.
                  properties:
                    behavior:
                      description: static, the default, holds replicas. The next three hold the current
                        count, or the higher or the lower of the two. With scalingModifiers the failing
                        source is nil in the formula, and a nil result holds replicas. The current count
                        comes from /scale with the component triggers, and otherwise is the pods that
                        were ready when the failures began.
                      enum:
                      - static
                      - currentReplicas
                      - currentReplicasIfHigher
                      - currentReplicasIfLower
                      - scalingModifiers
                      type: string
                    failureThreshold:
                      description: It starts when the failures in a row exceed this, and ends with a success.
                        A restart of the scaler counts them anew.
                      format: int32
                      minimum: 0
                      type: integer
                    replicas:
                      description: The count to hold; min and max apply. Those of a workload's routes
                        add up.
                      format: int32
                      minimum: 0
                      type: integer
                  required:
                  - failureThreshold
                  - replicas
                  type: object
                fastStart:
                  description: 'How the component `nudge` shortens the wait for a starting pod of the
                    app or its dependencies. Nudge has the kubelet run the readiness probe when it can
                    pass. Probe, the default, also lets requests go to a pod once its own HTTP, TCP and
                    gRPC probes have passed for the operator. SkipInitialDelay does so before their initialDelaySeconds
                    are over: choose it only if the delay stands for no warm-up. Disabled leaves the pod
                    alone. Of the values that a pod''s routes give, the most cautious holds.'
                  enum:
                  - Disabled
                  - Nudge
                  - Probe
                  - SkipInitialDelay
                  type: string
                headers:
                  description: Headers that a request must all have. With the same host and path, the
                    rule with more headers wins, then the one with more values, then the older object.
                  items:
                    properties:
                      name:
                        description: The header's name, in any letter case.
                        minLength: 1
                        pattern: (one name, with no space, comma or colon){0}^[-!#$%&'*+.^`|~\w]+$
                        type: string
                      value:
                        description: The exact value of one of the header's lines. Without it, the header
                          only has to be present.
                        type: string
                    required:
                    - name
                    type: object
                  type: array
                  x-kubernetes-list-map-keys:
                  - name
                  x-kubernetes-list-type: map
                hosts:
                  description: 'The hosts to match: a name such as shop.example, a wildcard such as *.example
                    (any depth, but not example itself), or * for all. An empty list means all. Letter
                    case, a port and a trailing dot are ignored. A name beats a wildcard, and a longer
                    wildcard beats a shorter one.'
                  items:
                    maxLength: 261
                    pattern: (a host such as shop.example, with no scheme, path or space){0}^(\*?|(\*\.)?[-.~\w]+|\[[:.\w]+\])(:[0-9]*)?$|^[:.0-9A-Fa-f]+$
                    type: string
                  type: array
                idleAfter:
                  description: 'In place of scaledownPeriod: a time such as 30m, or `auto` to learn it
                    from the pauses between requests, and to wake ahead of regular visits. `auto` stays
                    from 1m to 1h; `auto 5m-2h` sets other bounds, of up to 12h. It takes a cold start
                    to be as bad as 40 minutes awake. A daily visit is expected after three days, also
                    after a change to or from summer time, and waited for for up to 100 minutes. A period
                    that any route of the workload has written wins.'
                  maxLength: 64
                  type: string
                  x-kubernetes-validations:
                  - message: must be a number and its unit, as in 30m, 2h or 1d, or auto, or auto 5m-2h
                    rule: self.matches('^ *([0-9]*[.]?[0-9]+ *[smhdwSMHDW][A-Za-z]* *)+$') || self.matches('^
                      *(?i:auto) *([0-9.][0-9. A-Za-z]+- *[0-9.][0-9. A-Za-z]+)?$')
                ignoreSilentStreamsAfter:
                  description: A WebSocket or event stream that has carried nothing for this long, such
                    as 30m, stops keeping the app awake. By default an open one always does. Pings, pongs
                    and an event stream's comments are silence; a heartbeat sent as a message is not.
                    The stream stays open, and its next message counts it again.
                  pattern: (a duration such as 500ms, 30s or 1m30s){0}^(0?|([0-9]*[.]?[0-9]+(ns|us|µs|ms|s|m|h))+)$
                  type: string
                  x-kubernetes-validations:
                  - message: must be a duration of 1s at least
                    rule: duration(self) >= duration('1s')
                initialCooldownPeriod:
                  description: Seconds for which a new route's workload is kept from sleeping. The default
                    is 0.
                  format: int32
                  minimum: 0
                  type: integer
                noWake:
                  description: Requests that neither wake the app nor keep it awake, beside the cluster's
                    list. The app counts as down, not asleep, if its Service is missing, its minimum is
                    above 0, its pods turned unready, or a start has passed startupDeadline. They then
                    get 503 not-ready.
                  properties:
                    rules:
                      description: A request must meet all parts of any one rule.
                      items:
                        minProperties: 1
                        properties:
                          headers:
                            description: All of these headers.
                            items:
                              properties:
                                name:
                                  description: Its name.
                                  pattern: (one name, with no space, comma or colon){0}^[-!#$%&'*+.^`|~\w]+$
                                  type: string
                                value:
                                  description: Its value. Without one, any will do.
                                  type: string
                              required:
                              - name
                              type: object
                            type: array
                          methods:
                            description: Any of these methods.
                            items:
                              pattern: (one name, with no space, comma or colon){0}^[-!#$%&'*+.^`|~\w]+$
                              type: string
                            type: array
                          paths:
                            description: Any of these path prefixes. A path that can be read in several
                              ways, such as /healthz/../admin, must match in each.
                            items:
                              properties:
                                value:
                                  description: A prefix of whole segments.
                                  maxLength: 4096
                                  minLength: 1
                                  pattern: (a prefix such as /api, or / for all, with no wildcard or query){0}^(/|/[^*?]*[^*?\s]|[^*?:\s]([^*?:]*[^*?:\s])?)?$
                                  type: string
                              required:
                              - value
                              type: object
                            type: array
                          userAgentContains:
                            description: A part of the User-Agent, in any letter case, with no wildcard.
                            pattern: (the text itself, with no wildcard){0}^[^*]*$
                            type: string
                        type: object
                      maxItems: 256
                      type: array
                    statusCode:
                      description: Of the answer while the app sleeps. The default is the cluster's, or
                        503.
                      format: int32
                      maximum: 599
                      minimum: 200
                      type: integer
                  type: object
                pathPrefixes:
                  description: 'The paths to match, by whole segments: /api matches /api/v1 but not /apis.
                    The longest prefix wins. An empty list means all. The path is forwarded unchanged.
                    A route may have 65,536 pairs of a host and a path.'
                  items:
                    maxLength: 4096
                    pattern: (a prefix such as /api, or / for all, with no wildcard or query){0}^(/|/[^*?]*[^*?\s]|[^*?:\s]([^*?:]*[^*?:\s])?)?$
                    type: string
                  type: array
                pollingInterval:
                  description: Seconds between two readings of a trigger or a calculator. The default
                    is 15. KEDA itself polls every 15 s; a route with triggers that go to KEDA can shorten
                    that, but not lengthen it.
                  format: int32
                  maximum: 86400
                  minimum: 1
                  type: integer
                replicas:
                  description: The bounds of scaling. Where routes share a workload, the largest min and
                    the largest written max apply.
                  properties:
                    max:
                      description: The most replicas, not below min. The default is 100. One with a mistake
                        is 100, or min if that is more, but takes no replica away.
                      format: int32
                      minimum: 0
                      type: integer
                    min:
                      description: The fewest replicas. The default, 0, lets the workload sleep.
                      format: int32
                      minimum: 0
                      type: integer
                  type: object
                  x-kubernetes-validations:
                  - message: min must not be above max, which is 100 by default
                    rule: '!has(self.min) || self.min <= (has(self.max) ? self.max : 100)'
                scaleTargetRef:
                  description: The Service that gets the requests, and the workload behind it.
                  properties:
                    apiVersion:
                      description: The workload's group and version. The default is apps/v1.
                      pattern: (a group and version such as apps/v1){0}^([A-Za-z0-9][-.A-Za-z0-9]*(/[-.A-Za-z0-9]+)?)?$
                      type: string
                    kind:
                      description: Any kind with a /scale subresource. The default is Deployment. In mode
                        builtin, kinds other than Deployment and StatefulSet are not watched, so a count
                        that others set may go unseen for 5 minutes.
                      pattern: (a kind such as Deployment, with no group){0}^([A-Za-z0-9][-A-Za-z0-9]*)?$
                      type: string
                    name:
                      description: The workload in this namespace. Without it, nothing is scaled.
                      pattern: (the name alone, with no kind or space){0}^([A-Za-z0-9][-.:\w]*)?$
                      type: string
                    port:
                      description: The number of the Service's port, not the pod's. Set this or portName.
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    portName:
                      description: The name of the Service's port. Set this or port.
                      type: string
                    service:
                      description: A Service in this namespace. An ExternalName needs KEDA_HTTP_ALLOW_EXTERNAL_NAME,
                        and always counts as ready. Its name is looked up with no search domain, every
                        10s, for up to 32 addresses; the first look-up is waited for up to 5s. While DNS
                        fails, the last addresses stay.
                      pattern: (the name alone, with no namespace, port or space){0}^[A-Za-z0-9][-.A-Za-z0-9]*$
                      type: string
                  required:
                  - service
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of port and portName
                    rule: has(self.port) != has(self.portName)
                scaledownPeriod:
                  description: Seconds without a request before the workload sleeps. The default is 300.
                  format: int32
                  minimum: 0
                  type: integer
                scalingMetric:
                  description: What to scale on. If both are set, only requestRate is used.
                  properties:
                    concurrency:
                      description: Scales on the requests that are waiting or running.
                      properties:
                        targetValue:
                          default: 100
                          description: The requests that one replica should have at a time.
                          format: int32
                          minimum: 1
                          type: integer
                      type: object
                    requestRate:
                      description: Scales on the mean number of requests in one granularity, over the
                        window.
                      properties:
                        granularity:
                          default: 1s
                          description: The time that one count covers; 10ms at least.
                          pattern: (a duration such as 500ms, 30s or 1m30s){0}^(0?|([0-9]*[.]?[0-9]+(ns|us|µs|ms|s|m|h))+)$
                          type: string
                        targetValue:
                          default: 100
                          description: 'The requests that one replica should get in one granularity: by
                            default, in a second.'
                          format: int32
                          minimum: 1
                          type: integer
                        window:
                          default: 1m
                          description: The time that the mean covers, from 1 to 86,400 times the granularity.
                            A new route's rate rises for one window under steady load. After a restart,
                            the scaler takes the unseen part to be like the part that it has seen.
                          pattern: (a duration such as 500ms, 30s or 1m30s){0}^(0?|([0-9]*[.]?[0-9]+(ns|us|µs|ms|s|m|h))+)$
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: granularity must be 10ms at least, and window no shorter than it
                        rule: '[self.window, self.granularity].exists(d, !d.matches(''[1-9][0-9.]*[a-z]''))
                          || duration(self.granularity) >= duration(''10ms'') && duration(self.window)
                          >= duration(self.granularity)'
                  type: object
                startupDeadline:
                  description: How long the workload may take to get a ready pod, such as 2m; 1s at least.
                    A request with no readiness timeout is held this long. The default is 10m.
                  pattern: (a duration such as 500ms, 30s or 1m30s){0}^(0?|([0-9]*[.]?[0-9]+(ns|us|µs|ms|s|m|h))+)$
                  type: string
                  x-kubernetes-validations:
                  - message: must be a duration of 1s at least
                    rule: duration(self) >= duration('1s')
                targetPendingRequests:
                  description: The older spelling of scalingMetric.concurrency.targetValue, used only
                    without a scalingMetric. The default is 100.
                  format: int32
                  minimum: 0
                  type: integer
                timeouts:
                  description: Limits for this route. Absent or 0s means the interceptor's setting.
                  properties:
                    conditionWait:
                      description: How long a request waits for a ready pod, its dependencies and room
                        under maxConcurrencyPerPod, in all, before it gets 504. The default is KEDA_HTTP_READINESS_TIMEOUT;
                        if that is 0, 30s with a fallback, and otherwise startupDeadline.
                      pattern: (a duration such as 500ms, 30s or 1m30s){0}^(0?|([0-9]*[.]?[0-9]+(ns|us|µs|ms|s|m|h))+)$
                      type: string
                    responseHeader:
                      description: How long the app may take from the request's end to the response's
                        head; then the answer is 504. The default is KEDA_HTTP_RESPONSE_HEADER_TIMEOUT.
                      pattern: (a duration such as 500ms, 30s or 1m30s){0}^(0?|([0-9]*[.]?[0-9]+(ns|us|µs|ms|s|m|h))+)$
                      type: string
                  type: object
                triggers:
                  description: What to scale on besides requests, spelled as in a KEDA ScaledObject. Whatever
                    asks for the most replicas wins. scaledownPeriod runs from the last activity of any
                    kind, and begins anew when the scaler restarts.
                  items:
                    properties:
                      authenticationRef:
                        description: The credentials of a type that goes to KEDA.
                        properties:
                          kind:
                            description: The default is TriggerAuthentication.
                            enum:
                            - TriggerAuthentication
                            - ClusterTriggerAuthentication
                            type: string
                          name:
                            description: The name of KEDA's object.
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      credentialsDir:
                        description: The folder with its credentials, under this namespace's folder in
                          the scaler's KEDA_HTTP_CREDENTIALS_DIR.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: must be the name of one folder, not a path
                          rule: self.matches('^[A-Za-z0-9][-._A-Za-z0-9]*$')
                      metadata:
                        additionalProperties:
                          maxLength: 16384
                          type: string
                        description: The type's settings, under KEDA's keys. cpu and memory also take
                          activationValue, above which they keep the workload awake. They find pods by
                          the selector in /scale, so a custom kind needs a labelSelectorPath. An unknown
                          key is ignored, with a warning; external and external-push pass it on.
                        maxProperties: 64
                        type: object
                      metricType:
                        description: AverageValue, the default, makes the target one replica's share;
                          with Value, value/target is multiplied by the ready pods. cpu and memory need
                          AverageValue or Utilization, a percentage of the pods' requests, which needs
                          a request on the pod or on each counted container, sidecars included.
                        enum:
                        - AverageValue
                        - Value
                        - Utilization
                        type: string
                      name:
                        description: Its name in a formula, for calculators and in the status. The default
                          is TYPE#INDEX.
                        maxLength: 63
                        pattern: ^[-._A-Za-z0-9]+$
                        type: string
                        x-kubernetes-validations:
                        - message: concurrency, rate, interceptors, formula and fallback are reserved
                          rule: '!(self in [''concurrency'', ''rate'', ''interceptors'', ''formula'',
                            ''fallback''])'
                      type:
                        description: cpu, memory, cron, prometheus, metrics-api, kubernetes-workload,
                          external or external-push. In mode keda any other type goes to the ScaledObject
                          as it is, outside formula and fallback, and wakes no dependency. Mode builtin
                          cannot read it, and so never scales the workload in.
                        maxLength: 63
                        minLength: 1
                        type: string
                      useCachedMetrics:
                        description: For a type that goes to KEDA. The others are always answered from
                          memory.
                        type: boolean
                    required:
                    - type
                    - metadata
                    type: object
                    x-kubernetes-validations:
                    - message: cpu and memory need metricType Utilization or AverageValue
                      rule: '!(self.type in [''cpu'', ''memory'']) || has(self.metricType) && self.metricType
                        != ''Value'''
                    - message: metricType Utilization is only for cpu and memory
                      rule: self.type in ['cpu', 'memory'] || !has(self.metricType) || self.metricType
                        != 'Utilization'
                    - message: 'authenticationRef is not read for this type: mount the credentials in
                        the scaler, and name their folder in credentialsDir'
                      rule: '!has(self.authenticationRef) || !(self.type in [''cpu'', ''memory'', ''cron'',
                        ''prometheus'', ''metrics-api'', ''kubernetes-workload'', ''external'', ''external-push''])'
                    - message: credentialsDir is only for prometheus, metrics-api, external and external-push
                      rule: '!has(self.credentialsDir) || self.type in [''prometheus'', ''metrics-api'',
                        ''external'', ''external-push'']'
                    - message: cpu and memory need metadata.value
                      rule: '!(self.type in [''cpu'', ''memory'']) || ''value'' in self.metadata'
                    - message: cron needs metadata.timezone, start, end and desiredReplicas
                      rule: self.type != 'cron' || ['timezone', 'start', 'end', 'desiredReplicas'].all(k,
                        k in self.metadata)
                    - message: prometheus needs metadata.serverAddress, query and threshold
                      rule: self.type != 'prometheus' || ['serverAddress', 'query', 'threshold'].all(k,
                        k in self.metadata)
                    - message: metrics-api needs metadata.url and valueLocation
                      rule: self.type != 'metrics-api' || ['url', 'valueLocation'].all(k, k in self.metadata)
                    - message: kubernetes-workload needs metadata.podSelector
                      rule: self.type != 'kubernetes-workload' || 'podSelector' in self.metadata
                    - message: external and external-push need metadata.scalerAddress
                      rule: '!(self.type in [''external'', ''external-push'']) || ''scalerAddress'' in
                        self.metadata'
                    - message: threshold and activationThreshold must be numbers such as "1.5"
                      rule: self.type != 'prometheus' || ['threshold', 'activationThreshold'].all(k, !(k
                        in self.metadata) || self.metadata[k].matches('^[0-9.]*([eE][-+]?[0-9]+)?$'))
                    - message: targetValue and activationTargetValue must be numbers such as "1.5"
                      rule: self.type != 'metrics-api' || ['targetValue', 'activationTargetValue'].all(k,
                        !(k in self.metadata) || self.metadata[k].matches('^[0-9.]*([eE][-+]?[0-9]+)?$'))
                    - message: value and activationValue must be numbers such as "1.5"
                      rule: self.type != 'kubernetes-workload' || ['value', 'activationValue'].all(k,
                        !(k in self.metadata) || self.metadata[k].matches('^[0-9.]*([eE][-+]?[0-9]+)?$'))
                    - message: value must be a percentage such as "60", or a quantity such as 500m or
                        1Gi
                      rule: '!(self.type in [''cpu'', ''memory'']) || !(''value'' in self.metadata) ||
                        self.metadata[''value''].matches(''^[-+.0-9eE]+([numkMGTP]|[KMGTPE]i)?$'')'
                    - message: desiredReplicas must be a whole number such as "2", and 1 at least
                      rule: self.type != 'cron' || !('desiredReplicas' in self.metadata) || self.metadata['desiredReplicas'].matches('^0*[1-9][0-9]*$')
                    - message: timezone must be an IANA name such as Europe/Berlin, with its capitals
                        and no space
                      rule: self.type != 'cron' || !('timezone' in self.metadata) || self.metadata['timezone'].matches('^([A-Z][-+_A-Za-z0-9]*/)*[A-Z][-+_A-Za-z0-9]*$')
                  maxItems: 32
                  type: array
                  x-kubernetes-validations:
                  - message: two triggers have the same name
                    rule: self.all(a, !has(a.name) || self.exists_one(b, has(b.name) && b.name == a.name))
                upstream:
                  description: How requests reach the pods.
                  properties:
                    hostHeader:
                      description: With Preserve, the default, the app gets the client's Host. With ServiceName
                        it gets SERVICE.NAMESPACE, or the name behind an ExternalName, with the port unless
                        that is 80. The client's is in X-Forwarded-Host.
                      enum:
                      - Preserve
                      - ServiceName
                      type: string
                    maxConcurrencyPerPod:
                      description: The most requests or open streams that one pod has at a time; by default
                        no limit. Others wait, oldest first, count as concurrency, and get 504 at the
                        readiness timeout. Limited routes to one pod share its count, and the lower limit
                        holds. Without a peer token, a pod gets the limit from each interceptor.
                      format: int32
                      minimum: 1
                      type: integer
                    reuseConnections:
                      description: With false, each request has a connection of its own, which is closed
                        after it, over HTTP/2 too. Use it for an app that serves one connection at a time.
                        A fallback Service still gets pooled connections. The default is true.
                      type: boolean
                    tls:
                      description: Whether the target, but not a fallback, is reached over TLS. By default
                        its Service port's appProtocol decides (https, wss, grpcs and tls for; http, ws
                        and h2c against), or else whether the request came over TLS. The app's certificate
                        must have the subject alternative name SERVICE.NAMESPACE.
                      type: boolean
                    via:
                      description: Whether requests go straight to pods, or to the Service's address as
                        a service mesh needs. The default is the interceptor's KEDA_HTTP_DIRECT_POD_ROUTING.
                        Through the Service, sticky sessions have no effect, gRPC calls are not balanced,
                        and maxConcurrencyPerPod times the ready pods limits the route as a whole. A headless
                        Service's requests always go to pods.
                      enum:
                      - Service
                      - Pods
                      type: string
                  type: object
                waitingPage:
                  description: 'A page for browsers that wait for the app. Other requests are still held.
                    A browser''s request is a GET with Sec-Fetch-Mode: navigate, or without that header
                    one whose Accept names text/html. The built-in page shows this interceptor''s usual
                    wait, and stops asking after 15 minutes. Without JavaScript it reloads every 5s, with
                    no end.'
                  properties:
                    after:
                      description: How long a browser is held before it gets the page. The default is
                        2s.
                      pattern: (a duration such as 500ms, 30s or 1m30s){0}^(0?|([0-9]*[.]?[0-9]+(ns|us|µs|ms|s|m|h))+)$
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration such as 2s
                        rule: duration(self) >= duration('0s')
                    bodyFromConfigMap:
                      description: A page of your own, in a ConfigMap labelled http.keda.sh/response-body=true.
                        While it or its key is missing, browsers get the built-in page, and the interceptor
                        logs why.
                      properties:
                        key:
                          description: The key of the page.
                          minLength: 1
                          type: string
                        name:
                          description: The ConfigMap.
                          pattern: (the name alone, with no namespace, port or space){0}^[A-Za-z0-9][-.A-Za-z0-9]*$
                          type: string
                      required:
                      - name
                      - key
                      type: object
                  type: object
                wakeOnDeploy:
                  description: Whether a new pod template is started once, although no request has come.
                    Only for a Deployment or StatefulSet; with another kind the route is InvalidScaling.
                  type: boolean
              required:
              - scaleTargetRef
              type: object
              x-kubernetes-validations:
              - message: fallback.behavior scalingModifiers needs a formula
                rule: '!has(self.fallback) || !has(self.fallback.behavior) || self.fallback.behavior !=
                  ''scalingModifiers'' || has(self.advanced) && has(self.advanced.scalingModifiers) &&
                  has(self.advanced.scalingModifiers.formula)'
            status:
              description: What the operator last saw. Routing never waits for it.
              properties:
                asleepSince:
                  description: Since when the state is Asleep.
                  format: date-time
                  type: string
                awakeUntil:
                  description: The workload is starting, and does not count as idle before this time.
                  format: date-time
                  type: string
                brokenServices:
                  description: The Services of dependencies that cannot start. Requests do not wait for
                    them.
                  items:
                    type: string
                  type: array
                  x-kubernetes-list-type: atomic
                cannotStart:
                  description: Why requests are held for only 5 s, and then get this error or the fallback.
                    They still wake the app. `bad-image`, `bad-setup` or `crash-loop` if every pod has
                    had that fault for 18 s, or `dependency-failed` if a startFirst dependency has. A
                    registry that is down, a missing node, a pod that cannot be created, and crashes while
                    another part starts are waited for. It goes as soon as a container runs, and needs
                    the component `start-failures`.
                  type: string
                conditions:
                  description: Ready is True when the route works as written, also while its workload
                    sleeps. Otherwise its message names the field or the cause.
                  items:
                    properties:
                      lastTransitionTime:
                        description: When status last changed.
                        format: date-time
                        type: string
                      message:
                        description: The cause, for people.
                        maxLength: 32768
                        type: string
                      observedGeneration:
                        description: The metadata.generation that it speaks of.
                        format: int64
                        minimum: 0
                        type: integer
                      reason:
                        description: The cause in one word, for programs.
                        maxLength: 1024
                        minLength: 1
                        type: string
                      status:
                        description: Whether it holds.
                        enum:
                        - 'True'
                        - 'False'
                        - Unknown
                        type: string
                      type:
                        description: What the condition is about.
                        maxLength: 316
                        type: string
                    required:
                    - type
                    - status
                    - reason
                    - message
                    - lastTransitionTime
                    type: object
                  type: array
                  x-kubernetes-list-map-keys:
                  - type
                  x-kubernetes-list-type: map
                dependencies:
                  description: The replicas that the workloads in dependsOn had before they were put to
                    sleep.
                  items:
                    properties:
                      originalReplicas:
                        description: One without a route of its own wakes to this count, or to 1.
                        format: int32
                        type: integer
                      workload:
                        description: Its group, kind and name, as in apps/StatefulSet/db.
                        type: string
                    required:
                    - workload
                    - originalReplicas
                    type: object
                  maxItems: 200
                  type: array
                deployDeadline:
                  description: That template is starting, and has until this time for a ready pod.
                  format: date-time
                  type: string
                deployedTemplate:
                  description: A hash of the last pod template that wakeOnDeploy has seen to. A template
                    that changes while the operator is down is started when it returns.
                  type: string
                failedStart:
                  description: The last start passed startupDeadline. A ready pod or a new template clears
                    it.
                  properties:
                    message:
                      description: The reasons that the workload and its pods gave.
                      type: string
                    template:
                      description: A hash of the pod template.
                      type: string
                  type: object
                grantedHosts:
                  description: With KEDA_HTTP_HOST_OWNERSHIP=namespace, the hosts that this route may
                    serve, and since when its namespace has had each. Recorded claims go first, by time;
                    then those of routes that were never edited, by age; then the rest. A route records
                    1,000 hosts, and serves further ones without a record.
                  items:
                    properties:
                      host:
                        description: A name or a wildcard that the route has, or lately had.
                        type: string
                      since:
                        description: Of two namespaces, the earlier one owns the host.
                        format: date-time
                        type: string
                    required:
                    - host
                    - since
                    type: object
                  type: array
                  x-kubernetes-list-type: atomic
                health:
                  additionalProperties:
                    properties:
                      status:
                        description: Failing while its failures in a row exceed fallback.failureThreshold.
                        enum:
                        - Happy
                        - Failing
                        type: string
                    type: object
                  description: 'The route''s sources by name, if it has a fallback: triggers, calculators,
                    formula and interceptors. It is written only when one of them changes, together with
                    the condition Fallback, whose reason is FallbackExists or NoFallbackFound. Ready depends
                    on neither.'
                  type: object
                idle:
                  description: 'What `idleAfter: auto` has learned, as of the last write. Traffic causes
                    no write.'
                  properties:
                    history:
                      description: What the operator goes on from after a restart, oldest first. If any
                        of it is damaged or lies in the future, the workload counts as new.
                      properties:
                        firstVisits:
                          description: Up to 64 visits of the last 15 days that came after an hour of
                            quiet.
                          items:
                            format: date-time
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        lastRequest:
                          description: When the last request ended.
                          format: date-time
                          type: string
                        loneSince:
                          description: 'When the last visit began, if it was a lone one: no longer than
                            the shortest period, and after ten times as much quiet.'
                          format: date-time
                          type: string
                        pauses:
                          description: The seconds of up to 32 pauses that were above the shortest period.
                          items:
                            format: int32
                            type: integer
                          type: array
                          x-kubernetes-list-type: atomic
                        pausesAfterLoneVisits:
                          description: Likewise.
                          items:
                            format: int32
                            type: integer
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                    nextWake:
                      description: When it will wake ahead of a visit.
                      format: date-time
                      type: string
                    nextWakeReason:
                      description: Why that visit is expected.
                      type: string
                    reason:
                      description: What it rests on.
                      type: string
                    seconds:
                      description: The idle period.
                      format: int32
                      type: integer
                  type: object
                inUseAt:
                  description: While it is in use, its last request as of the last write. Traffic causes
                    no write, so it may have been used since.
                  format: date-time
                  type: string
                keptAwakeBy:
                  description: Up to 16 things, other than its own requests, that keep the workload up.
                    A trigger is listed once it asks for the most replicas, and for 15 minutes afterwards,
                    or while it fails.
                  items:
                    properties:
                      kind:
                        description: '`route`, `trigger`, `annotation` or `minimum`. Under a label also
                          `Job` or `Pod` (running, Pending for up to 10 minutes, or in an init container
                          for up to an hour), `rollout`, `worker` (no Service, and a pod that uses 0.1
                          CPU or more) or `missing right`. A `service` is one that is not intercepted
                          as it should be, or is being given back. An `Ingress`, `HTTPRoute` or `GRPCRoute`
                          goes round the interceptor, and the `label` has a problem that the condition
                          Ready names. With `idleAfter: auto` also an `expected visit`, and where KEDA
                          scales, that `setting`.'
                        type: string
                      name:
                        description: Its name, or the minimum's value.
                        type: string
                    type: object
                  type: array
                  x-kubernetes-list-type: atomic
                lastUsed:
                  description: 'The workload''s last request. Absent if none is known, and while it is
                    in use: it is up, and has had a request within a day.'
                  format: date-time
                  type: string
                lastWake:
                  description: The last wake that the operator saw begin.
                  properties:
                    advice:
                      description: The one change that would save most, if a step took a second or more.
                      type: string
                    cause:
                      description: What asked for it.
                      type: string
                    steps:
                      description: Once it has ended. `scheduling` until its first pod has a node; `image`
                        until the containers run, with volumes and init containers; `start` until the
                        app could pass its probes; `probe` until the pod gets requests or is Ready; `network`
                        until the Service lists it; and with dependsOn, `dependencies`. Where nothing
                        told when the app was up, `start` includes `probe`. Without the component `start-failures`,
                        `image` includes the wait for a node. A pod's own times have whole seconds. The
                        interceptors' wait for kube-proxy is not included.
                      items:
                        properties:
                          name:
                            description: The step.
                            type: string
                          seconds:
                            description: How long it took.
                            type: number
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    time:
                      description: When it was asked for.
                      format: date-time
                      type: string
                  type: object
                message:
                  description: Why it is in that state. The admin ports show this, so it quotes nothing
                    that may be secret.
                  type: string
                originalReplicas:
                  description: 'The workload''s replicas before its first route, restored when its last
                    route is deleted. It is written where the operator sets replicas: in mode builtin,
                    and in mode keda for a workload with an HPA. Otherwise KEDA''s ScaledObject has the
                    count. In both modes a ReplicaRecord also keeps one above 0.'
                  format: int32
                  type: integer
                readyReplicas:
                  description: The Service's ready pods.
                  format: int32
                  type: integer
                reason:
                  description: That of the condition Ready if it is false. Otherwise Paused if no request
                    can wake it, NotScaled if it scales nothing, or absent.
                  type: string
                replicas:
                  description: The workload's replicas, or where the operator cannot read them, the Service's
                    pods that are not terminating.
                  format: int32
                  type: integer
                resolvedWorkload:
                  description: As targetWorkload, with the defaults of apiVersion and kind filled in.
                  type: string
                saved:
                  description: What it has saved while Asleep. A workload counts as one pod with its template's
                    requests, and a dependency without a route as all its pods. Only Deployments and StatefulSets
                    have requests. A shared workload counts for the oldest of its routes that is ready.
                  properties:
                    days:
                      description: For the last 35 days, the date in UTC and those four numbers.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    rate:
                      additionalProperties:
                        format: int64
                        type: integer
                      description: While it sleeps, what each second after `since` adds.
                      type: object
                    since:
                      description: When `rate` began.
                      format: date-time
                      type: string
                    total:
                      additionalProperties:
                        format: int64
                        type: integer
                      description: 'Up to `since`: the route''s own `seconds`, and its workloads'' `workloadSeconds`,
                        `millicoreSeconds` and `mebibyteSeconds`, which add up over routes.'
                      type: object
                  type: object
                state:
                  description: Asleep, Waking or Awake while the route is ready, and otherwise Conflict
                    or Broken. Waking lasts as long as a request would be held. Unknown if the operator
                    may not read EndpointSlices. It and the history are written when they change, never
                    for traffic, and may lag.
                  type: string
                targetService:
                  description: The Service and port, as service:port. The port is 0 if it is named.
                  type: string
                targetWorkload:
                  description: The workload as the spec names it, as apiVersion/kind/name.
                  type: string
                waitsFor:
                  description: The Services of dependsOn that requests are held for. An interceptor that
                    starts during a wake goes by this.
                  items:
                    type: string
                  type: array
                  x-kubernetes-list-type: atomic
              type: object
          type: object
      served: true
      storage: true
      subresources:
        status: {}
CustomResourceDefinition/interceptorroutes.http.keda.sh:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    labels:
      app.kubernetes.io/component: add-on
      app.kubernetes.io/name: http
      app.kubernetes.io/part-of: keda
    name: interceptorroutes.http.keda.sh
  spec:
    group: http.keda.sh
    names:
      kind: InterceptorRoute
      listKind: InterceptorRouteList
      plural: interceptorroutes
      singular: interceptorroute
    scope: Namespaced
    versions:
    - additionalPrinterColumns:
      - jsonPath: .spec.target.service
        name: TargetService
        type: string
      - jsonPath: .status.conditions[?(@.type=="Ready")].status
        name: Ready
        type: string
      - jsonPath: .metadata.creationTimestamp
        name: Age
        type: date
      - jsonPath: .status.state
        name: State
        type: string
      - jsonPath: .status.replicas
        name: Replicas
        type: integer
      - jsonPath: .status.readyReplicas
        name: ReadyPods
        type: integer
      - jsonPath: .status.conditions[?(@.type=="Ready")].reason
        name: Reason
        type: string
      - jsonPath: .status.lastUsed
        name: LastUsed
        type: date
      - jsonPath: .status.conditions[?(@.type=="Ready")].message
        name: Message
        priority: 1
        type: string
      name: v1beta1
      schema:
        openAPIV3Schema:
          description: Sends matching HTTP requests to a Service, counts them, and holds them while it
            has no ready pod. With spec.autoscaling it also scales the workload, down to zero.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: The route. Durations are written like 500ms or 1m30s.
              properties:
                autoscaling:
                  description: The workload to scale. Without this the route is only routed and measured,
                    for a KEDA ScaledObject of your own.
                  properties:
                    advanced:
                      description: How values are combined, and how fast replicas may change.
                      properties:
                        horizontalPodAutoscalerConfig:
                          description: Goes to the ScaledObject in mode keda. Mode builtin applies behavior
                            itself. Where routes share a workload, that of the oldest route that has one
                            applies.
                          properties:
                            behavior:
                              description: Limits on changes of replicas, as in an HPA. In mode builtin,
                                sleep, min, max and a wake's first replica obey none of them. The rest
                                of a trigger's wake, and a rise to a fallback, obey only policies and
                                selectPolicy, and that count then stays for 60 s.
                              properties:
                                scaleDown:
                                  description: For removing replicas.
                                  properties:
                                    policies:
                                      description: Limits on the change within a period. Mode builtin
                                        has none by default, and may allow one step early after a change
                                        of leader.
                                      items:
                                        properties:
                                          periodSeconds:
                                            description: The period.
                                            format: int32
                                            maximum: 1800
                                            minimum: 1
                                            type: integer
                                          type:
                                            description: The unit of value.
                                            enum:
                                            - Pods
                                            - Percent
                                            type: string
                                          value:
                                            description: The most change from the count of one period
                                              ago. A percentage is rounded towards more change.
                                            format: int32
                                            minimum: 1
                                            type: integer
                                        required:
                                        - type
                                        - value
                                        - periodSeconds
                                        type: object
                                      maxItems: 16
                                      type: array
                                    selectPolicy:
                                      description: Max, the default, takes the policy that allows the
                                        most change, and Min the least. Disabled allows none.
                                      enum:
                                      - Max
                                      - Min
                                      - Disabled
                                      type: string
                                    stabilizationWindowSeconds:
                                      description: A change goes only as far as was wanted for all of
                                        this time. In mode builtin the mean demand of 6 s says what is
                                        wanted, and this replaces that direction's 60 s mean and its panic.
                                      format: int32
                                      maximum: 3600
                                      minimum: 0
                                      type: integer
                                    tolerance:
                                      description: The share by which a metric may miss its target with
                                        no change, as a quantity such as "0.05". The default is 0.1.
                                      x-kubernetes-int-or-string: true
                                  type: object
                                scaleUp:
                                  description: For adding replicas.
                                  properties:
                                    policies:
                                      description: Limits on the change within a period. Mode builtin
                                        has none by default, and may allow one step early after a change
                                        of leader.
                                      items:
                                        properties:
                                          periodSeconds:
                                            description: The period.
                                            format: int32
                                            maximum: 1800
                                            minimum: 1
                                            type: integer
                                          type:
                                            description: The unit of value.
                                            enum:
                                            - Pods
                                            - Percent
                                            type: string
                                          value:
                                            description: The most change from the count of one period
                                              ago. A percentage is rounded towards more change.
                                            format: int32
                                            minimum: 1
                                            type: integer
                                        required:
                                        - type
                                        - value
                                        - periodSeconds
                                        type: object
                                      maxItems: 16
                                      type: array
                                    selectPolicy:
                                      description: Max, the default, takes the policy that allows the
                                        most change, and Min the least. Disabled allows none.
                                      enum:
                                      - Max
                                      - Min
                                      - Disabled
                                      type: string
                                    stabilizationWindowSeconds:
                                      description: A change goes only as far as was wanted for all of
                                        this time. In mode builtin the mean demand of 6 s says what is
                                        wanted, and this replaces that direction's 60 s mean and its panic.
                                      format: int32
                                      maximum: 3600
                                      minimum: 0
                                      type: integer
                                    tolerance:
                                      description: The share by which a metric may miss its target with
                                        no change, as a quantity such as "0.05". The default is 0.1.
                                      x-kubernetes-int-or-string: true
                                  type: object
                              type: object
                            name:
                              description: The name of KEDA's HPA. Mode builtin has none.
                              maxLength: 63
                              type: string
                          type: object
                        scalingModifiers:
                          description: Makes one metric out of the route's requests and its triggers,
                            but for cpu, memory and those that go to KEDA. A waiting request still wakes
                            the workload. While an input has never had a value there is no result, and
                            the workload keeps its size.
                          properties:
                            activationTarget:
                              description: A result above this keeps the workload awake, or wakes it.
                                The default is 0.
                              maxLength: 32
                              type: string
                              x-kubernetes-validations:
                              - message: must be a number, and not negative
                                rule: self.matches('^[0-9]*[.]?[0-9]+([eE][-+]?[0-9]+)?$')
                            externalCalculators:
                              description: Your gRPC servers, called in this order, each with the last
                                one's output. Without a formula, the last one's first value is the result.
                                The first is called once all of its inputs have a value. One that sleeps
                                with the workload gives no result, and is not failing.
                              items:
                                properties:
                                  certDir:
                                    description: Turns TLS on. The folder with its certificates, under
                                      this namespace's folder in the scaler's KEDA_HTTP_CREDENTIALS_DIR.
                                      The server's certificate must be valid for the host as url writes
                                      it.
                                    maxLength: 253
                                    type: string
                                    x-kubernetes-validations:
                                    - message: must be the name of one folder, not a path
                                      rule: self.matches('^[A-Za-z0-9][-._A-Za-z0-9]*$')
                                  name:
                                    description: Its name in the status. In a formula it means its first
                                      value.
                                    maxLength: 63
                                    pattern: ^[-._A-Za-z0-9]+$
                                    type: string
                                    x-kubernetes-validations:
                                    - message: concurrency, rate, interceptors, formula and fallback are
                                        reserved
                                      rule: '!(self in [''concurrency'', ''rate'', ''interceptors'', ''formula'',
                                        ''fallback''])'
                                  timeout:
                                    description: How long a call may take; 1m at most. The default is
                                      3s.
                                    maxLength: 32
                                    type: string
                                  url:
                                    description: The server, as host:port.
                                    maxLength: 261
                                    type: string
                                    x-kubernetes-validations:
                                    - message: must be host:port, with no scheme
                                      rule: self.matches('^[^/@ ]+:[0-9]+$')
                                required:
                                - name
                                - url
                                type: object
                              maxItems: 8
                              minItems: 1
                              type: array
                              x-kubernetes-validations:
                              - message: two calculators have the same name
                                rule: self.all(a, self.exists_one(b, b.name == a.name))
                            formula:
                              description: An expression in KEDA's language over concurrency, rate (if
                                the route measures it), the names of triggers and calculators, and the
                                names that these return. As in KEDA, it must run with every name at -1.
                                With calculators that is not tried, and an unknown name fails only when
                                it runs.
                              maxLength: 4096
                              minLength: 1
                              type: string
                            metricType:
                              description: AverageValue, the default, makes target one replica's share;
                                Value compares the whole result with it.
                              enum:
                              - AverageValue
                              - Value
                              type: string
                            target:
                              description: The result that one replica should have, as a number above
                                0 in quotes.
                              maxLength: 32
                              type: string
                              x-kubernetes-validations:
                              - message: must be a number above 0
                                rule: self.matches('^[0-9]*[.]?[0-9]+([eE][-+]?[0-9]+)?$') && double(self)
                                  > 0.0
                          type: object
                          x-kubernetes-validations:
                          - message: set target together with one at least of formula and externalCalculators
                            rule: has(self.target) == (has(self.formula) || has(self.externalCalculators))
                      type: object
                    dependsOn:
                      description: Workloads of this namespace that wake with this one, and stay awake
                        while it is.
                      items:
                        properties:
                          scaleTargetRef:
                            description: The workload.
                            properties:
                              apiVersion:
                                description: The default is apps/v1.
                                pattern: (a group and version such as apps/v1){0}^([A-Za-z0-9][-.A-Za-z0-9]*(/[-.A-Za-z0-9]+)?)?$
                                type: string
                              kind:
                                description: The default is Deployment.
                                pattern: (a kind such as Deployment, with no group){0}^([A-Za-z0-9][-A-Za-z0-9]*)?$
                                type: string
                              name:
                                description: Its name.
                                minLength: 1
                                pattern: (the name alone, with no kind or space){0}^([A-Za-z0-9][-.:\w]*)?$
                                type: string
                            required:
                            - name
                            type: object
                          service:
                            description: Requests for a waking app are held until this Service has a ready
                              endpoint.
                            pattern: (the name alone, with no namespace, port or space){0}^([A-Za-z0-9][-.A-Za-z0-9]*)?$
                            type: string
                          startFirst:
                            description: Whether this route's workload starts only once it is ready, and
                              stops before it. A Service with no EndpointSlice, such as an ExternalName,
                              is not waited for. A workload with replicas.min, force-activation or paused-replicas
                              starts without waiting. A dependency that fails later takes no wake back.
                            type: boolean
                        required:
                        - scaleTargetRef
                        type: object
                        x-kubernetes-validations:
                        - message: startFirst needs a service
                          rule: '!has(self.startFirst) || !self.startFirst || has(self.service)'
                      maxItems: 200
                      type: array
                    fallback:
                      description: The replicas to hold while a trigger, a calculator or all the interceptors
                        keep failing. cpu and memory never fall back. Without scalingModifiers, healthy
                        sources may ask for more; with them, the count replaces the result. A higher count
                        is reached at once, and a lower one after the scale-down window. Failing interceptors
                        never lower it.
                      properties:
                        behavior:
                          description: static, the default, holds replicas. The next three hold the current
                            count, or the higher or the lower of the two. With scalingModifiers the failing
                            source is nil in the formula, and a nil result holds replicas. The current
                            count comes from /scale with the component triggers, and otherwise is the
                            pods that were ready when the failures began.
                          enum:
                          - static
                          - currentReplicas
                          - currentReplicasIfHigher
                          - currentReplicasIfLower
                          - scalingModifiers
                          type: string
                        failureThreshold:
                          description: It starts when the failures in a row exceed this, and ends with
                            a success. A restart of the scaler counts them anew.
                          format: int32
                          minimum: 0
                          type: integer
                        replicas:
                          description: The count to hold; min and max apply. Those of a workload's routes
                            add up.
                          format: int32
                          minimum: 0
                          type: integer
                      required:
                      - failureThreshold
                      - replicas
                      type: object
                    idleAfter:
                      description: 'In place of scaledownPeriod: a time such as 30m, or `auto` to learn
                        it from the pauses between requests, and to wake ahead of regular visits. `auto`
                        stays from 1m to 1h; `auto 5m-2h` sets other bounds, of up to 12h. It takes a
                        cold start to be as bad as 40 minutes awake. A daily visit is expected after three
                        days, also after a change to or from summer time, and waited for for up to 100
                        minutes. A period that any route of the workload has written wins.'
                      maxLength: 64
                      type: string
                      x-kubernetes-validations:
                      - message: must be a number and its unit, as in 30m, 2h or 1d, or auto, or auto
                          5m-2h
                        rule: self.matches('^ *([0-9]*[.]?[0-9]+ *[smhdwSMHDW][A-Za-z]* *)+$') || self.matches('^
                          *(?i:auto) *([0-9.][0-9. A-Za-z]+- *[0-9.][0-9. A-Za-z]+)?$')
                    initialCooldownPeriod:
                      description: Seconds for which a new route's workload is kept from sleeping. The
                        default is 0.
                      format: int32
                      minimum: 0
                      type: integer
                    keepSize:
                      description: Whether the workload only moves between 0 and the size that you or
                        its HPA gave it, whatever the load. One that was at 0 stays there. The operator
                        scales it in both modes. Where routes share a workload, all must say so.
                      type: boolean
                    pollingInterval:
                      description: Seconds between two readings of a trigger or a calculator. The default
                        is 15. KEDA itself polls every 15 s; a route with triggers that go to KEDA can
                        shorten that, but not lengthen it.
                      format: int32
                      maximum: 86400
                      minimum: 1
                      type: integer
                    replicas:
                      description: The bounds of scaling. Where routes share a workload, the largest min
                        and the largest written max apply.
                      properties:
                        max:
                          description: The most replicas, not below min. The default is 100. One with
                            a mistake is 100, or min if that is more, but takes no replica away.
                          format: int32
                          minimum: 1
                          type: integer
                        min:
                          description: The fewest replicas. The default, 0, lets the workload sleep.
                          format: int32
                          minimum: 0
                          type: integer
                      type: object
                      x-kubernetes-validations:
                      - message: min must not be above max, which is 100 by default
                        rule: '!has(self.min) || self.min <= (has(self.max) ? self.max : 100)'
                    scaleTargetRef:
                      description: The workload behind the target Service.
                      properties:
                        apiVersion:
                          description: The workload's group and version. The default is apps/v1.
                          pattern: (a group and version such as apps/v1){0}^([A-Za-z0-9][-.A-Za-z0-9]*(/[-.A-Za-z0-9]+)?)?$
                          type: string
                        kind:
                          description: Any kind with a /scale subresource. The default is Deployment.
                            In mode builtin, kinds other than Deployment and StatefulSet are not watched,
                            so a count that others set may go unseen for 5 minutes.
                          pattern: (a kind such as Deployment, with no group){0}^([A-Za-z0-9][-A-Za-z0-9]*)?$
                          type: string
                        name:
                          description: Its name, in this namespace.
                          minLength: 1
                          pattern: (the name alone, with no kind or space){0}^([A-Za-z0-9][-.:\w]*)?$
                          type: string
                      required:
                      - name
                      type: object
                    scaledownPeriod:
                      description: Seconds without a request before the workload sleeps. The default is
                        300.
                      format: int32
                      minimum: 0
                      type: integer
                    startupDeadline:
                      description: How long the workload may take to get a ready pod, such as 2m; 1s at
                        least. A request with no readiness timeout is held this long. The default is 10m.
                      pattern: (a duration such as 500ms, 30s or 1m30s){0}^(0?|([0-9]*[.]?[0-9]+(ns|us|µs|ms|s|m|h))+)$
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration of 1s at least
                        rule: duration(self) >= duration('1s')
                    triggers:
                      description: What to scale on besides requests, spelled as in a KEDA ScaledObject.
                        Whatever asks for the most replicas wins. scaledownPeriod runs from the last activity
                        of any kind, and begins anew when the scaler restarts.
                      items:
                        properties:
                          authenticationRef:
                            description: The credentials of a type that goes to KEDA.
                            properties:
                              kind:
                                description: The default is TriggerAuthentication.
                                enum:
                                - TriggerAuthentication
                                - ClusterTriggerAuthentication
                                type: string
                              name:
                                description: The name of KEDA's object.
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          credentialsDir:
                            description: The folder with its credentials, under this namespace's folder
                              in the scaler's KEDA_HTTP_CREDENTIALS_DIR.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of one folder, not a path
                              rule: self.matches('^[A-Za-z0-9][-._A-Za-z0-9]*$')
                          metadata:
                            additionalProperties:
                              maxLength: 16384
                              type: string
                            description: The type's settings, under KEDA's keys. cpu and memory also take
                              activationValue, above which they keep the workload awake. They find pods
                              by the selector in /scale, so a custom kind needs a labelSelectorPath. An
                              unknown key is ignored, with a warning; external and external-push pass
                              it on.
                            maxProperties: 64
                            type: object
                          metricType:
                            description: AverageValue, the default, makes the target one replica's share;
                              with Value, value/target is multiplied by the ready pods. cpu and memory
                              need AverageValue or Utilization, a percentage of the pods' requests, which
                              needs a request on the pod or on each counted container, sidecars included.
                            enum:
                            - AverageValue
                            - Value
                            - Utilization
                            type: string
                          name:
                            description: Its name in a formula, for calculators and in the status. The
                              default is TYPE#INDEX.
                            maxLength: 63
                            pattern: ^[-._A-Za-z0-9]+$
                            type: string
                            x-kubernetes-validations:
                            - message: concurrency, rate, interceptors, formula and fallback are reserved
                              rule: '!(self in [''concurrency'', ''rate'', ''interceptors'', ''formula'',
                                ''fallback''])'
                          type:
                            description: cpu, memory, cron, prometheus, metrics-api, kubernetes-workload,
                              external or external-push. In mode keda any other type goes to the ScaledObject
                              as it is, outside formula and fallback, and wakes no dependency. Mode builtin
                              cannot read it, and so never scales the workload in.
                            maxLength: 63
                            minLength: 1
                            type: string
                          useCachedMetrics:
                            description: For a type that goes to KEDA. The others are always answered
                              from memory.
                            type: boolean
                        required:
                        - type
                        - metadata
                        type: object
                        x-kubernetes-validations:
                        - message: cpu and memory need metricType Utilization or AverageValue
                          rule: '!(self.type in [''cpu'', ''memory'']) || has(self.metricType) && self.metricType
                            != ''Value'''
                        - message: metricType Utilization is only for cpu and memory
                          rule: self.type in ['cpu', 'memory'] || !has(self.metricType) || self.metricType
                            != 'Utilization'
                        - message: 'authenticationRef is not read for this type: mount the credentials
                            in the scaler, and name their folder in credentialsDir'
                          rule: '!has(self.authenticationRef) || !(self.type in [''cpu'', ''memory'',
                            ''cron'', ''prometheus'', ''metrics-api'', ''kubernetes-workload'', ''external'',
                            ''external-push''])'
                        - message: credentialsDir is only for prometheus, metrics-api, external and external-push
                          rule: '!has(self.credentialsDir) || self.type in [''prometheus'', ''metrics-api'',
                            ''external'', ''external-push'']'
                        - message: cpu and memory need metadata.value
                          rule: '!(self.type in [''cpu'', ''memory'']) || ''value'' in self.metadata'
                        - message: cron needs metadata.timezone, start, end and desiredReplicas
                          rule: self.type != 'cron' || ['timezone', 'start', 'end', 'desiredReplicas'].all(k,
                            k in self.metadata)
                        - message: prometheus needs metadata.serverAddress, query and threshold
                          rule: self.type != 'prometheus' || ['serverAddress', 'query', 'threshold'].all(k,
                            k in self.metadata)
                        - message: metrics-api needs metadata.url and valueLocation
                          rule: self.type != 'metrics-api' || ['url', 'valueLocation'].all(k, k in self.metadata)
                        - message: kubernetes-workload needs metadata.podSelector
                          rule: self.type != 'kubernetes-workload' || 'podSelector' in self.metadata
                        - message: external and external-push need metadata.scalerAddress
                          rule: '!(self.type in [''external'', ''external-push'']) || ''scalerAddress''
                            in self.metadata'
                        - message: threshold and activationThreshold must be numbers such as "1.5"
                          rule: self.type != 'prometheus' || ['threshold', 'activationThreshold'].all(k,
                            !(k in self.metadata) || self.metadata[k].matches('^[0-9.]*([eE][-+]?[0-9]+)?$'))
                        - message: targetValue and activationTargetValue must be numbers such as "1.5"
                          rule: self.type != 'metrics-api' || ['targetValue', 'activationTargetValue'].all(k,
                            !(k in self.metadata) || self.metadata[k].matches('^[0-9.]*([eE][-+]?[0-9]+)?$'))
                        - message: value and activationValue must be numbers such as "1.5"
                          rule: self.type != 'kubernetes-workload' || ['value', 'activationValue'].all(k,
                            !(k in self.metadata) || self.metadata[k].matches('^[0-9.]*([eE][-+]?[0-9]+)?$'))
                        - message: value must be a percentage such as "60", or a quantity such as 500m
                            or 1Gi
                          rule: '!(self.type in [''cpu'', ''memory'']) || !(''value'' in self.metadata)
                            || self.metadata[''value''].matches(''^[-+.0-9eE]+([numkMGTP]|[KMGTPE]i)?$'')'
                        - message: desiredReplicas must be a whole number such as "2", and 1 at least
                          rule: self.type != 'cron' || !('desiredReplicas' in self.metadata) || self.metadata['desiredReplicas'].matches('^0*[1-9][0-9]*$')
                        - message: timezone must be an IANA name such as Europe/Berlin, with its capitals
                            and no space
                          rule: self.type != 'cron' || !('timezone' in self.metadata) || self.metadata['timezone'].matches('^([A-Z][-+_A-Za-z0-9]*/)*[A-Z][-+_A-Za-z0-9]*$')
                      maxItems: 32
                      type: array
                      x-kubernetes-validations:
                      - message: two triggers have the same name
                        rule: self.all(a, !has(a.name) || self.exists_one(b, has(b.name) && b.name ==
                          a.name))
                    wakeOnDeploy:
                      description: Whether a new pod template is started once, although no request has
                        come. Only for a Deployment or StatefulSet; with another kind the route is InvalidScaling.
                      type: boolean
                  required:
                  - scaleTargetRef
                  type: object
                  x-kubernetes-validations:
                  - message: fallback.behavior scalingModifiers needs a formula
                    rule: '!has(self.fallback) || !has(self.fallback.behavior) || self.fallback.behavior
                      != ''scalingModifiers'' || has(self.advanced) && has(self.advanced.scalingModifiers)
                      && has(self.advanced.scalingModifiers.formula)'
                coldStart:
                  description: What happens to requests while the Service has no ready pod.
                  properties:
                    fallback:
                      description: Where a request goes at the readiness timeout, instead of a 504. If
                        nothing sets that timeout, it is 30s. Beside a placeholder, a wake uses this only
                        with overflow Placeholder.
                      properties:
                        service:
                          description: A Service in this namespace, which is neither scaled nor checked
                            for readiness. The request goes to its cluster address. Refused connections
                            are tried for a minute, and then the answer is 504. A missing Service gives
                            502, and an unknown port 500.
                          properties:
                            name:
                              description: The Service's name.
                              minLength: 1
                              pattern: (the name alone, with no namespace, port or space){0}^[A-Za-z0-9][-.A-Za-z0-9]*$
                              type: string
                            port:
                              description: The number of the Service's port, not the pod's. Set this or
                                portName.
                              format: int32
                              maximum: 65535
                              minimum: 1
                              type: integer
                            portName:
                              description: The name of the Service's port. Set this or port.
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of port and portName
                            rule: has(self.port) != has(self.portName)
                      required:
                      - service
                      type: object
                    maxPendingRequests:
                      description: The most requests that each interceptor holds for this route. With
                        0 the route has no limit of its own. The default is KEDA_HTTP_COLD_START_MAX_PENDING_REQUESTS.
                        Requests that wait under maxConcurrencyPerPod count, and forwarded ones do not.
                      format: int32
                      minimum: 0
                      type: integer
                    overflow:
                      description: What a request beyond that limit gets. Reject, the default, answers
                        503. With Placeholder, requests are held up to the limit and the rest get the
                        placeholder. Either way it counts in interceptor_cold_start_rejections_total.
                      enum:
                      - Reject
                      - Placeholder
                      type: string
                    placeholder:
                      description: 'An answer given at once instead of holding the request, which still
                        wakes the workload. Unless its headers say otherwise, it has Cache-Control: no-store.'
                      properties:
                        response:
                          description: 'A fixed answer. A gRPC call gets it as written, so give that the
                            status 200 and the headers content-type: application/grpc and grpc-status.'
                          properties:
                            body:
                              description: The body itself.
                              maxLength: 32768
                              type: string
                            bodyFromConfigMap:
                              description: 'Takes the body from the data of a ConfigMap in this namespace
                                that has the label http.keda.sh/response-body: "true". Edits take effect
                                at once. If the ConfigMap, its label or the named key is missing, the
                                answer is 500, and the interceptor logs which.'
                              properties:
                                key:
                                  description: By default the request's path without its first slash,
                                    or index.html for /. If the path names no key, the body is empty.
                                  type: string
                                name:
                                  description: The ConfigMap's name.
                                  minLength: 1
                                  pattern: (the name alone, with no namespace, port or space){0}^[A-Za-z0-9][-.A-Za-z0-9]*$
                                  type: string
                              required:
                              - name
                              type: object
                            headers:
                              additionalProperties:
                                type: string
                              description: Response headers by name. Content-Length, Transfer-Encoding
                                and headers about the connection are left out. By default Content-Type
                                follows the key's extension, or else how the body begins.
                              type: object
                            statusCode:
                              description: By default 503 for a placeholder, 200 for a static route. A
                                1xx is sent as 200, and 204 and 304 have no body.
                              format: int32
                              maximum: 599
                              minimum: 100
                              type: integer
                          type: object
                          x-kubernetes-validations:
                          - message: set at most one of body and bodyFromConfigMap
                            rule: '!(has(self.body) && has(self.bodyFromConfigMap))'
                      required:
                      - response
                      type: object
                  type: object
                  x-kubernetes-validations:
                  - message: set one at least of fallback, placeholder and maxPendingRequests
                    rule: has(self.fallback) || has(self.placeholder) || has(self.maxPendingRequests)
                  - message: overflow Placeholder needs a placeholder
                    rule: '!has(self.overflow) || self.overflow != ''Placeholder'' || has(self.placeholder)'
                fastStart:
                  description: 'How the component `nudge` shortens the wait for a starting pod of the
                    app or its dependencies. Nudge has the kubelet run the readiness probe when it can
                    pass. Probe, the default, also lets requests go to a pod once its own HTTP, TCP and
                    gRPC probes have passed for the operator. SkipInitialDelay does so before their initialDelaySeconds
                    are over: choose it only if the delay stands for no warm-up. Disabled leaves the pod
                    alone. Of the values that a pod''s routes give, the most cautious holds.'
                  enum:
                  - Disabled
                  - Nudge
                  - Probe
                  - SkipInitialDelay
                  type: string
                ignoreSilentStreamsAfter:
                  description: A WebSocket or event stream that has carried nothing for this long, such
                    as 30m, stops keeping the app awake. By default an open one always does. Pings, pongs
                    and an event stream's comments are silence; a heartbeat sent as a message is not.
                    The stream stays open, and its next message counts it again.
                  pattern: (a duration such as 500ms, 30s or 1m30s){0}^(0?|([0-9]*[.]?[0-9]+(ns|us|µs|ms|s|m|h))+)$
                  type: string
                  x-kubernetes-validations:
                  - message: must be a duration of 1s at least
                    rule: duration(self) >= duration('1s')
                intercept:
                  description: Whether calls to the target Service's own name, on all its ports, come
                    through the interceptors, so that no caller or Ingress has to change. It needs the
                    component intercept. The label http.keda.sh/sleep writes such routes for you.
                  type: boolean
                interceptPorts:
                  description: 'What the Service''s ports speak. By default a port''s appProtocol says
                    so, or else its name: http, grpc or h2c, alone or before a dash. UDP, and a name with
                    metrics in it, is Direct. Any other port is TCP.'
                  items:
                    properties:
                      name:
                        description: The name of the Service's port. Set this or port.
                        minLength: 1
                        type: string
                      port:
                        description: The number of the Service's port. Set this or name.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      protocol:
                        description: HTTP and GRPC count requests, in the clear. TCP counts connections,
                          and leaves TLS untouched. Direct goes straight to the pods, and wakes nothing.
                        enum:
                        - HTTP
                        - GRPC
                        - TCP
                        - Direct
                        type: string
                    required:
                    - protocol
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of name and port
                      rule: has(self.name) != has(self.port)
                  maxItems: 256
                  type: array
                interceptWhile:
                  description: With Always, the default, every call is counted and keeps the app awake.
                    With NotReady calls go straight to the pods while one is ready, and only a call that
                    finds the app asleep counts. That needs autoscaling.keepSize.
                  enum:
                  - Always
                  - NotReady
                  type: string
                noWake:
                  description: Requests that neither wake the app nor keep it awake, beside the cluster's
                    list. The app counts as down, not asleep, if its Service is missing, its minimum is
                    above 0, its pods turned unready, or a start has passed startupDeadline. They then
                    get 503 not-ready.
                  properties:
                    rules:
                      description: A request must meet all parts of any one rule.
                      items:
                        minProperties: 1
                        properties:
                          headers:
                            description: All of these headers.
                            items:
                              properties:
                                name:
                                  description: Its name.
                                  pattern: (one name, with no space, comma or colon){0}^[-!#$%&'*+.^`|~\w]+$
                                  type: string
                                value:
                                  description: Its value. Without one, any will do.
                                  type: string
                              required:
                              - name
                              type: object
                            type: array
                          methods:
                            description: Any of these methods.
                            items:
                              pattern: (one name, with no space, comma or colon){0}^[-!#$%&'*+.^`|~\w]+$
                              type: string
                            type: array
                          paths:
                            description: Any of these path prefixes. A path that can be read in several
                              ways, such as /healthz/../admin, must match in each.
                            items:
                              properties:
                                value:
                                  description: A prefix of whole segments.
                                  maxLength: 4096
                                  minLength: 1
                                  pattern: (a prefix such as /api, or / for all, with no wildcard or query){0}^(/|/[^*?]*[^*?\s]|[^*?:\s]([^*?:]*[^*?:\s])?)?$
                                  type: string
                              required:
                              - value
                              type: object
                            type: array
                          userAgentContains:
                            description: A part of the User-Agent, in any letter case, with no wildcard.
                            pattern: (the text itself, with no wildcard){0}^[^*]*$
                            type: string
                        type: object
                      maxItems: 256
                      type: array
                    statusCode:
                      description: Of the answer while the app sleeps. The default is the cluster's, or
                        503.
                      format: int32
                      maximum: 599
                      minimum: 200
                      type: integer
                  type: object
                rules:
                  description: 'A request takes this route if it matches any rule: one of its hosts, one
                    of its paths and all of its headers. An empty rule matches everything; no rules, nothing.
                    All rules together may have 65,536 pairs of a host and a path.'
                  items:
                    properties:
                      headers:
                        description: Headers that a request must all have. With the same host and path,
                          the rule with more headers wins, then the one with more values, then the older
                          object.
                        items:
                          properties:
                            name:
                              description: The header's name, in any letter case.
                              minLength: 1
                              pattern: (one name, with no space, comma or colon){0}^[-!#$%&'*+.^`|~\w]+$
                              type: string
                            value:
                              description: The exact value of one of the header's lines. Without it, the
                                header only has to be present.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      hosts:
                        description: 'The hosts to match: a name such as shop.example, a wildcard such
                          as *.example (any depth, but not example itself), or * for all. An empty list
                          means all. Letter case, a port and a trailing dot are ignored. A name beats
                          a wildcard, and a longer wildcard beats a shorter one.'
                        items:
                          maxLength: 261
                          pattern: (a host such as shop.example, with no scheme, path or space){0}^(\*?|(\*\.)?[-.~\w]+|\[[:.\w]+\])(:[0-9]*)?$|^[:.0-9A-Fa-f]+$
                          type: string
                        type: array
                        x-kubernetes-list-type: set
                      paths:
                        description: The path prefixes to match. The longest wins. An empty list means
                          all.
                        items:
                          properties:
                            value:
                              description: 'A prefix of whole segments: /api matches /api/v1 but not /apis.
                                Write it without percent-escapes. The path is forwarded unchanged. Leading
                                and trailing slashes are ignored, and letter case matters.'
                              maxLength: 4096
                              minLength: 1
                              pattern: (a prefix such as /api, or / for all, with no wildcard or query){0}^(/|/[^*?]*[^*?\s]|[^*?:\s]([^*?:]*[^*?:\s])?)?$
                              type: string
                          required:
                          - value
                          type: object
                        type: array
                    type: object
                  type: array
                scalingMetric:
                  description: What to scale on. With both, the one that wants more replicas counts.
                  properties:
                    concurrency:
                      description: Scales on the requests that are waiting or running.
                      properties:
                        targetValue:
                          description: The requests that one replica should have at a time.
                          format: int32
                          minimum: 1
                          type: integer
                      required:
                      - targetValue
                      type: object
                    requestRate:
                      description: Scales on the mean number of requests in one granularity, over the
                        window.
                      properties:
                        granularity:
                          default: 1s
                          description: The time that one count covers; 10ms at least.
                          pattern: (a duration such as 500ms, 30s or 1m30s){0}^(0?|([0-9]*[.]?[0-9]+(ns|us|µs|ms|s|m|h))+)$
                          type: string
                        targetValue:
                          description: 'The requests that one replica should get in one granularity: by
                            default, in a second.'
                          format: int32
                          minimum: 1
                          type: integer
                        window:
                          default: 1m
                          description: The time that the mean covers, from 1 to 86,400 times the granularity.
                            A new route's rate rises for one window under steady load. After a restart,
                            the scaler takes the unseen part to be like the part that it has seen.
                          pattern: (a duration such as 500ms, 30s or 1m30s){0}^(0?|([0-9]*[.]?[0-9]+(ns|us|µs|ms|s|m|h))+)$
                          type: string
                      required:
                      - targetValue
                      type: object
                      x-kubernetes-validations:
                      - message: granularity must be 10ms at least, and window no shorter than it
                        rule: '[self.window, self.granularity].exists(d, !d.matches(''[1-9][0-9.]*[a-z]''))
                          || duration(self.granularity) >= duration(''10ms'') && duration(self.window)
                          >= duration(self.granularity)'
                  type: object
                  x-kubernetes-validations:
                  - message: set one at least of concurrency and requestRate
                    rule: has(self.concurrency) || has(self.requestRate)
                sessionPersistence:
                  description: Keeps a client on one pod. It needs direct routing to pods. The cookie
                    is set only on the target's answers to counted requests, and is replaced when its
                    pod is no longer ready or takes no connection.
                  properties:
                    absoluteTimeout:
                      description: How long a session lasts, and the cookie's Max-Age; 1s at least. By
                        default it has no limit.
                      pattern: (a duration such as 500ms, 30s or 1m30s){0}^(0?|([0-9]*[.]?[0-9]+(ns|us|µs|ms|s|m|h))+)$
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration of 1s at least
                        rule: duration(self) >= duration('1s')
                    cookie:
                      description: 'The cookie that the interceptor sets. It holds a hash of the pod''s
                        uid and a time, and is not signed. It has Path=/, HttpOnly and SameSite=Lax, and
                        Secure over TLS or with X-Forwarded-Proto: https.'
                      properties:
                        name:
                          description: By default keda-session- and a hash of the route's namespace and
                            name.
                          minLength: 1
                          type: string
                          x-kubernetes-validations:
                          - message: must be a cookie name, with no space, separator or control character
                            rule: self.matches("^[-!#$%&'*+.^_`|~A-Za-z0-9]+$")
                      type: object
                    type:
                      description: How the client is recognised.
                      enum:
                      - Cookie
                      type: string
                  required:
                  - type
                  type: object
                staticRoutes:
                  description: Fixed answers to some of the route's requests, such as health checks. They
                    are not counted and wake nothing. The first that matches is used.
                  items:
                    properties:
                      response:
                        description: 'A fixed answer. A gRPC call gets it as written, so give that the
                          status 200 and the headers content-type: application/grpc and grpc-status.'
                        properties:
                          body:
                            description: The body itself.
                            maxLength: 32768
                            type: string
                          bodyFromConfigMap:
                            description: 'Takes the body from the data of a ConfigMap in this namespace
                              that has the label http.keda.sh/response-body: "true". Edits take effect
                              at once. If the ConfigMap, its label or the named key is missing, the answer
                              is 500, and the interceptor logs which.'
                            properties:
                              key:
                                description: By default the request's path without its first slash, or
                                  index.html for /. If the path names no key, the body is empty.
                                type: string
                              name:
                                description: The ConfigMap's name.
                                minLength: 1
                                pattern: (the name alone, with no namespace, port or space){0}^[A-Za-z0-9][-.A-Za-z0-9]*$
                                type: string
                            required:
                            - name
                            type: object
                          headers:
                            additionalProperties:
                              type: string
                            description: Response headers by name. Content-Length, Transfer-Encoding and
                              headers about the connection are left out. By default Content-Type follows
                              the key's extension, or else how the body begins.
                            type: object
                          statusCode:
                            description: By default 503 for a placeholder, 200 for a static route. A 1xx
                              is sent as 200, and 204 and 304 have no body.
                            format: int32
                            maximum: 599
                            minimum: 100
                            type: integer
                        type: object
                        x-kubernetes-validations:
                        - message: set at most one of body and bodyFromConfigMap
                          rule: '!(has(self.body) && has(self.bodyFromConfigMap))'
                      responseMode:
                        default: WhenUnavailable
                        description: WhenUnavailable forwards the request while the Service has a ready
                          pod. Always never does.
                        enum:
                        - WhenUnavailable
                        - Always
                        type: string
                      rules:
                        description: It applies to a request that matches any of these.
                        items:
                          properties:
                            headers:
                              description: Headers that a request must all have. With the same host and
                                path, the rule with more headers wins, then the one with more values,
                                then the older object.
                              items:
                                properties:
                                  name:
                                    description: The header's name, in any letter case.
                                    minLength: 1
                                    pattern: (one name, with no space, comma or colon){0}^[-!#$%&'*+.^`|~\w]+$
                                    type: string
                                  value:
                                    description: The exact value of one of the header's lines. Without
                                      it, the header only has to be present.
                                    type: string
                                required:
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - name
                              x-kubernetes-list-type: map
                            hosts:
                              description: 'The hosts to match: a name such as shop.example, a wildcard
                                such as *.example (any depth, but not example itself), or * for all. An
                                empty list means all. Letter case, a port and a trailing dot are ignored.
                                A name beats a wildcard, and a longer wildcard beats a shorter one.'
                              items:
                                maxLength: 261
                                pattern: (a host such as shop.example, with no scheme, path or space){0}^(\*?|(\*\.)?[-.~\w]+|\[[:.\w]+\])(:[0-9]*)?$|^[:.0-9A-Fa-f]+$
                                type: string
                              type: array
                              x-kubernetes-list-type: set
                            paths:
                              description: The path prefixes to match. The longest wins. An empty list
                                means all.
                              items:
                                properties:
                                  value:
                                    description: 'A prefix of whole segments: /api matches /api/v1 but
                                      not /apis. Write it without percent-escapes. The path is forwarded
                                      unchanged. Leading and trailing slashes are ignored, and letter
                                      case matters.'
                                    maxLength: 4096
                                    minLength: 1
                                    pattern: (a prefix such as /api, or / for all, with no wildcard or
                                      query){0}^(/|/[^*?]*[^*?\s]|[^*?:\s]([^*?:]*[^*?:\s])?)?$
                                    type: string
                                required:
                                - value
                                type: object
                              type: array
                          type: object
                        minItems: 1
                        type: array
                    required:
                    - rules
                    - response
                    type: object
                  type: array
                target:
                  description: The Service that gets the requests. With intercept and no rules it needs
                    no port.
                  properties:
                    port:
                      description: The number of the Service's port, not the pod's. Set this or portName.
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    portName:
                      description: The name of the Service's port. Set this or port.
                      minLength: 1
                      type: string
                    service:
                      description: A Service in this namespace. An ExternalName needs KEDA_HTTP_ALLOW_EXTERNAL_NAME,
                        and always counts as ready. Its name is looked up with no search domain, every
                        10s, for up to 32 addresses; the first look-up is waited for up to 5s. While DNS
                        fails, the last addresses stay.
                      minLength: 1
                      pattern: (the name alone, with no namespace, port or space){0}^[A-Za-z0-9][-.A-Za-z0-9]*$
                      type: string
                  required:
                  - service
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of port and portName
                    rule: '!(has(self.port) && has(self.portName))'
                timeouts:
                  description: Limits for this route; a request that passes one gets 504. Absent means
                    the interceptor's setting, and 0s means no limit.
                  properties:
                    readiness:
                      description: How long a request waits for a ready pod, its dependencies and room
                        under maxConcurrencyPerPod, in all. The default is KEDA_HTTP_READINESS_TIMEOUT,
                        and if that is 0, startupDeadline. With a fallback, no value or 0s is 30s.
                      pattern: (a duration such as 500ms, 30s or 1m30s){0}^(0?|([0-9]*[.]?[0-9]+(ns|us|µs|ms|s|m|h))+)$
                      type: string
                    request:
                      description: How long the wait and the whole response may take together. A response
                        that has begun is cut short. The default is KEDA_HTTP_REQUEST_TIMEOUT.
                      pattern: (a duration such as 500ms, 30s or 1m30s){0}^(0?|([0-9]*[.]?[0-9]+(ns|us|µs|ms|s|m|h))+)$
                      type: string
                    responseHeader:
                      description: How long the app may take from the request's end to the response's
                        head; then the answer is 504. The default is KEDA_HTTP_RESPONSE_HEADER_TIMEOUT.
                      pattern: (a duration such as 500ms, 30s or 1m30s){0}^(0?|([0-9]*[.]?[0-9]+(ns|us|µs|ms|s|m|h))+)$
                      type: string
                  type: object
                upstream:
                  description: How requests reach the pods.
                  properties:
                    hostHeader:
                      description: With Preserve, the default, the app gets the client's Host. With ServiceName
                        it gets SERVICE.NAMESPACE, or the name behind an ExternalName, with the port unless
                        that is 80. The client's is in X-Forwarded-Host.
                      enum:
                      - Preserve
                      - ServiceName
                      type: string
                    maxConcurrencyPerPod:
                      description: The most requests or open streams that one pod has at a time; by default
                        no limit. Others wait, oldest first, count as concurrency, and get 504 at the
                        readiness timeout. Limited routes to one pod share its count, and the lower limit
                        holds. Without a peer token, a pod gets the limit from each interceptor.
                      format: int32
                      minimum: 1
                      type: integer
                    reuseConnections:
                      description: With false, each request has a connection of its own, which is closed
                        after it, over HTTP/2 too. Use it for an app that serves one connection at a time.
                        A fallback Service still gets pooled connections. The default is true.
                      type: boolean
                    tls:
                      description: Whether the target, but not a fallback, is reached over TLS. By default
                        its Service port's appProtocol decides (https, wss, grpcs and tls for; http, ws
                        and h2c against), or else whether the request came over TLS. The app's certificate
                        must have the subject alternative name SERVICE.NAMESPACE.
                      type: boolean
                    via:
                      description: Whether requests go straight to pods, or to the Service's address as
                        a service mesh needs. The default is the interceptor's KEDA_HTTP_DIRECT_POD_ROUTING.
                        Through the Service, sticky sessions have no effect, gRPC calls are not balanced,
                        and maxConcurrencyPerPod times the ready pods limits the route as a whole. A headless
                        Service's requests always go to pods.
                      enum:
                      - Service
                      - Pods
                      type: string
                  type: object
                waitingPage:
                  description: 'A page for browsers that wait for the app. Other requests are still held.
                    A browser''s request is a GET with Sec-Fetch-Mode: navigate, or without that header
                    one whose Accept names text/html. The built-in page shows this interceptor''s usual
                    wait, and stops asking after 15 minutes. Without JavaScript it reloads every 5s, with
                    no end.'
                  properties:
                    after:
                      description: How long a browser is held before it gets the page. The default is
                        2s.
                      pattern: (a duration such as 500ms, 30s or 1m30s){0}^(0?|([0-9]*[.]?[0-9]+(ns|us|µs|ms|s|m|h))+)$
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration such as 2s
                        rule: duration(self) >= duration('0s')
                    bodyFromConfigMap:
                      description: A page of your own, in a ConfigMap labelled http.keda.sh/response-body=true.
                        While it or its key is missing, browsers get the built-in page, and the interceptor
                        logs why.
                      properties:
                        key:
                          description: The key of the page.
                          minLength: 1
                          type: string
                        name:
                          description: The ConfigMap.
                          pattern: (the name alone, with no namespace, port or space){0}^[A-Za-z0-9][-.A-Za-z0-9]*$
                          type: string
                      required:
                      - name
                      - key
                      type: object
                  type: object
              required:
              - target
              - scalingMetric
              type: object
              x-kubernetes-validations:
              - fieldPath: .target
                message: set exactly one of port and portName
                rule: has(self.target.port) || has(self.target.portName) || has(self.intercept) && self.intercept
                  && (!has(self.rules) || size(self.rules) == 0)
              - message: 'interceptWhile and interceptPorts need intercept: true'
                rule: has(self.intercept) && self.intercept || !has(self.interceptWhile) && !has(self.interceptPorts)
              - message: 'interceptWhile NotReady needs autoscaling.keepSize: true'
                rule: '!has(self.interceptWhile) || self.interceptWhile == ''Always'' || has(self.autoscaling)
                  && has(self.autoscaling.keepSize) && self.autoscaling.keepSize'
              - message: keepSize leaves the size to the workload or its HPA, so remove autoscaling.replicas
                rule: '!has(self.autoscaling) || !has(self.autoscaling.keepSize) || !self.autoscaling.keepSize
                  || !has(self.autoscaling.replicas)'
            status:
              description: What the operator last saw. Routing never waits for it.
              properties:
                asleepSince:
                  description: Since when the state is Asleep.
                  format: date-time
                  type: string
                awakeUntil:
                  description: The workload is starting, and does not count as idle before this time.
                  format: date-time
                  type: string
                brokenServices:
                  description: The Services of dependencies that cannot start. Requests do not wait for
                    them.
                  items:
                    type: string
                  type: array
                  x-kubernetes-list-type: atomic
                cannotStart:
                  description: Why requests are held for only 5 s, and then get this error or the fallback.
                    They still wake the app. `bad-image`, `bad-setup` or `crash-loop` if every pod has
                    had that fault for 18 s, or `dependency-failed` if a startFirst dependency has. A
                    registry that is down, a missing node, a pod that cannot be created, and crashes while
                    another part starts are waited for. It goes as soon as a container runs, and needs
                    the component `start-failures`.
                  type: string
                conditions:
                  description: Ready is True when the route works as written, also while its workload
                    sleeps. Otherwise its message names the field or the cause.
                  items:
                    properties:
                      lastTransitionTime:
                        description: When status last changed.
                        format: date-time
                        type: string
                      message:
                        description: The cause, for people.
                        maxLength: 32768
                        type: string
                      observedGeneration:
                        description: The metadata.generation that it speaks of.
                        format: int64
                        minimum: 0
                        type: integer
                      reason:
                        description: The cause in one word, for programs.
                        maxLength: 1024
                        minLength: 1
                        type: string
                      status:
                        description: Whether it holds.
                        enum:
                        - 'True'
                        - 'False'
                        - Unknown
                        type: string
                      type:
                        description: What the condition is about.
                        maxLength: 316
                        type: string
                    required:
                    - type
                    - status
                    - reason
                    - message
                    - lastTransitionTime
                    type: object
                  type: array
                  x-kubernetes-list-map-keys:
                  - type
                  x-kubernetes-list-type: map
                dependencies:
                  description: The replicas that the workloads in dependsOn had before they were put to
                    sleep.
                  items:
                    properties:
                      originalReplicas:
                        description: One without a route of its own wakes to this count, or to 1.
                        format: int32
                        type: integer
                      workload:
                        description: Its group, kind and name, as in apps/StatefulSet/db.
                        type: string
                    required:
                    - workload
                    - originalReplicas
                    type: object
                  maxItems: 200
                  type: array
                deployDeadline:
                  description: That template is starting, and has until this time for a ready pod.
                  format: date-time
                  type: string
                deployedTemplate:
                  description: A hash of the last pod template that wakeOnDeploy has seen to. A template
                    that changes while the operator is down is started when it returns.
                  type: string
                failedStart:
                  description: The last start passed startupDeadline. A ready pod or a new template clears
                    it.
                  properties:
                    message:
                      description: The reasons that the workload and its pods gave.
                      type: string
                    template:
                      description: A hash of the pod template.
                      type: string
                  type: object
                grantedHosts:
                  description: With KEDA_HTTP_HOST_OWNERSHIP=namespace, the hosts that this route may
                    serve, and since when its namespace has had each. Recorded claims go first, by time;
                    then those of routes that were never edited, by age; then the rest. A route records
                    1,000 hosts, and serves further ones without a record.
                  items:
                    properties:
                      host:
                        description: A name or a wildcard that the route has, or lately had.
                        type: string
                      since:
                        description: Of two namespaces, the earlier one owns the host.
                        format: date-time
                        type: string
                    required:
                    - host
                    - since
                    type: object
                  type: array
                  x-kubernetes-list-type: atomic
                health:
                  additionalProperties:
                    properties:
                      status:
                        description: Failing while its failures in a row exceed fallback.failureThreshold.
                        enum:
                        - Happy
                        - Failing
                        type: string
                    type: object
                  description: 'The route''s sources by name, if it has a fallback: triggers, calculators,
                    formula and interceptors. It is written only when one of them changes, together with
                    the condition Fallback, whose reason is FallbackExists or NoFallbackFound. Ready depends
                    on neither.'
                  type: object
                idle:
                  description: 'What `idleAfter: auto` has learned, as of the last write. Traffic causes
                    no write.'
                  properties:
                    history:
                      description: What the operator goes on from after a restart, oldest first. If any
                        of it is damaged or lies in the future, the workload counts as new.
                      properties:
                        firstVisits:
                          description: Up to 64 visits of the last 15 days that came after an hour of
                            quiet.
                          items:
                            format: date-time
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        lastRequest:
                          description: When the last request ended.
                          format: date-time
                          type: string
                        loneSince:
                          description: 'When the last visit began, if it was a lone one: no longer than
                            the shortest period, and after ten times as much quiet.'
                          format: date-time
                          type: string
                        pauses:
                          description: The seconds of up to 32 pauses that were above the shortest period.
                          items:
                            format: int32
                            type: integer
                          type: array
                          x-kubernetes-list-type: atomic
                        pausesAfterLoneVisits:
                          description: Likewise.
                          items:
                            format: int32
                            type: integer
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                    nextWake:
                      description: When it will wake ahead of a visit.
                      format: date-time
                      type: string
                    nextWakeReason:
                      description: Why that visit is expected.
                      type: string
                    reason:
                      description: What it rests on.
                      type: string
                    seconds:
                      description: The idle period.
                      format: int32
                      type: integer
                  type: object
                inUseAt:
                  description: While it is in use, its last request as of the last write. Traffic causes
                    no write, so it may have been used since.
                  format: date-time
                  type: string
                keptAwakeBy:
                  description: Up to 16 things, other than its own requests, that keep the workload up.
                    A trigger is listed once it asks for the most replicas, and for 15 minutes afterwards,
                    or while it fails.
                  items:
                    properties:
                      kind:
                        description: '`route`, `trigger`, `annotation` or `minimum`. Under a label also
                          `Job` or `Pod` (running, Pending for up to 10 minutes, or in an init container
                          for up to an hour), `rollout`, `worker` (no Service, and a pod that uses 0.1
                          CPU or more) or `missing right`. A `service` is one that is not intercepted
                          as it should be, or is being given back. An `Ingress`, `HTTPRoute` or `GRPCRoute`
                          goes round the interceptor, and the `label` has a problem that the condition
                          Ready names. With `idleAfter: auto` also an `expected visit`, and where KEDA
                          scales, that `setting`.'
                        type: string
                      name:
                        description: Its name, or the minimum's value.
                        type: string
                    type: object
                  type: array
                  x-kubernetes-list-type: atomic
                lastUsed:
                  description: 'The workload''s last request. Absent if none is known, and while it is
                    in use: it is up, and has had a request within a day.'
                  format: date-time
                  type: string
                lastWake:
                  description: The last wake that the operator saw begin.
                  properties:
                    advice:
                      description: The one change that would save most, if a step took a second or more.
                      type: string
                    cause:
                      description: What asked for it.
                      type: string
                    steps:
                      description: Once it has ended. `scheduling` until its first pod has a node; `image`
                        until the containers run, with volumes and init containers; `start` until the
                        app could pass its probes; `probe` until the pod gets requests or is Ready; `network`
                        until the Service lists it; and with dependsOn, `dependencies`. Where nothing
                        told when the app was up, `start` includes `probe`. Without the component `start-failures`,
                        `image` includes the wait for a node. A pod's own times have whole seconds. The
                        interceptors' wait for kube-proxy is not included.
                      items:
                        properties:
                          name:
                            description: The step.
                            type: string
                          seconds:
                            description: How long it took.
                            type: number
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    time:
                      description: When it was asked for.
                      format: date-time
                      type: string
                  type: object
                message:
                  description: Why it is in that state. The admin ports show this, so it quotes nothing
                    that may be secret.
                  type: string
                originalReplicas:
                  description: 'The workload''s replicas before its first route, restored when its last
                    route is deleted. It is written where the operator sets replicas: in mode builtin,
                    and in mode keda for a workload with an HPA. Otherwise KEDA''s ScaledObject has the
                    count. In both modes a ReplicaRecord also keeps one above 0.'
                  format: int32
                  type: integer
                readyReplicas:
                  description: The Service's ready pods.
                  format: int32
                  type: integer
                reason:
                  description: That of the condition Ready if it is false. Otherwise Paused if no request
                    can wake it, NotScaled if it scales nothing, or absent.
                  type: string
                replicas:
                  description: The workload's replicas, or where the operator cannot read them, the Service's
                    pods that are not terminating.
                  format: int32
                  type: integer
                saved:
                  description: What it has saved while Asleep. A workload counts as one pod with its template's
                    requests, and a dependency without a route as all its pods. Only Deployments and StatefulSets
                    have requests. A shared workload counts for the oldest of its routes that is ready.
                  properties:
                    days:
                      description: For the last 35 days, the date in UTC and those four numbers.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    rate:
                      additionalProperties:
                        format: int64
                        type: integer
                      description: While it sleeps, what each second after `since` adds.
                      type: object
                    since:
                      description: When `rate` began.
                      format: date-time
                      type: string
                    total:
                      additionalProperties:
                        format: int64
                        type: integer
                      description: 'Up to `since`: the route''s own `seconds`, and its workloads'' `workloadSeconds`,
                        `millicoreSeconds` and `mebibyteSeconds`, which add up over routes.'
                      type: object
                  type: object
                state:
                  description: Asleep, Waking or Awake while the route is ready, and otherwise Conflict
                    or Broken. Waking lasts as long as a request would be held. Unknown if the operator
                    may not read EndpointSlices. It and the history are written when they change, never
                    for traffic, and may lag.
                  type: string
                targetWorkload:
                  description: The workload as the spec names it, as apiVersion/kind/name.
                  type: string
                waitsFor:
                  description: The Services of dependsOn that requests are held for. An interceptor that
                    starts during a wake goes by this.
                  items:
                    type: string
                  type: array
                  x-kubernetes-list-type: atomic
              type: object
          required:
          - spec
          type: object
      served: true
      storage: true
      subresources:
        status: {}
CustomResourceDefinition/portreservations.http.keda.sh:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    labels:
      app.kubernetes.io/component: add-on
      app.kubernetes.io/name: http
      app.kubernetes.io/part-of: keda
    name: portreservations.http.keda.sh
  spec:
    group: http.keda.sh
    names:
      kind: PortReservation
      listKind: PortReservationList
      plural: portreservations
      singular: portreservation
    scope: Namespaced
    versions:
    - name: v1beta1
      schema:
        openAPIV3Schema:
          description: Which ports of the interceptors stand for the intercepted Services of one namespace.
            The operator writes it in its own namespace, under that namespace's name.
          properties:
            spec:
              properties:
                ports:
                  description: A listener that is recorded twice is served for nobody.
                  items:
                    properties:
                      listener:
                        description: The port on the interceptors.
                        maximum: 65535
                        minimum: 1
                        type: integer
                      portName:
                        type: string
                      protocol:
                        enum:
                        - HTTP
                        - GRPC
                        - TCP
                        type: string
                      releasedAt:
                        description: Since then nobody listens on it, and it rests before reuse.
                        format: date-time
                        type: string
                      route:
                        description: The InterceptorRoute that counts its calls.
                        type: string
                      service:
                        type: string
                      serviceUID:
                        type: string
                    required:
                    - listener
                    - service
                    - serviceUID
                    type: object
                  type: array
              type: object
          required:
          - spec
          type: object
      served: true
      storage: true
CustomResourceDefinition/replicarecords.http.keda.sh:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    labels:
      app.kubernetes.io/component: add-on
      app.kubernetes.io/name: http
      app.kubernetes.io/part-of: keda
    name: replicarecords.http.keda.sh
  spec:
    group: http.keda.sh
    names:
      kind: ReplicaRecord
      listKind: ReplicaRecordList
      plural: replicarecords
      singular: replicarecord
    scope: Namespaced
    versions:
    - additionalPrinterColumns:
      - jsonPath: .spec.scaleTargetRef.kind
        name: Kind
        type: string
      - jsonPath: .spec.scaleTargetRef.name
        name: Workload
        type: string
      - jsonPath: .spec.replicas
        name: Replicas
        type: integer
      - jsonPath: .metadata.creationTimestamp
        name: Age
        type: date
      name: v1beta1
      schema:
        openAPIV3Schema:
          description: The replicas that a workload gets back once no route scales or needs it. Only the
            operator writes these.
          properties:
            spec:
              properties:
                replicas:
                  description: What it had before its first route.
                  format: int32
                  minimum: 1
                  type: integer
                scaleTargetRef:
                  description: The workload, in the same namespace.
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
              required:
              - scaleTargetRef
              - replicas
              type: object
          required:
          - spec
          type: object
      served: true
      storage: true
CustomResourceDefinition/savingsrecords.http.keda.sh:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    labels:
      app.kubernetes.io/component: add-on
      app.kubernetes.io/name: http
      app.kubernetes.io/part-of: keda
    name: savingsrecords.http.keda.sh
  spec:
    group: http.keda.sh
    names:
      kind: SavingsRecord
      listKind: SavingsRecordList
      plural: savingsrecords
      singular: savingsrecord
    scope: Namespaced
    versions:
    - name: v1beta1
      schema:
        openAPIV3Schema:
          description: What the deleted routes of the namespace of this name saved, for `kubectl kedahttp
            report`. Only the operator writes these, in its own namespace, when it sees a route go. Each
            stays for 35 days after that. Beyond 2,000, namespaces share the record `other.namespaces`.
          properties:
            spec:
              properties:
                lastCounted:
                  description: The UIDs of the routes that the last write added.
                  items:
                    type: string
                  type: array
                saved:
                  description: As `status.saved` of a route, summed.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
              type: object
          required:
          - spec
          type: object
      served: true
      storage: true
CustomResourceDefinition/sleeppolicies.http.keda.sh:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    labels:
      app.kubernetes.io/component: add-on
      app.kubernetes.io/name: http
      app.kubernetes.io/part-of: keda
    name: sleeppolicies.http.keda.sh
  spec:
    group: http.keda.sh
    names:
      kind: SleepPolicy
      listKind: SleepPolicyList
      plural: sleeppolicies
      singular: sleeppolicy
    scope: Cluster
    versions:
    - additionalPrinterColumns:
      - jsonPath: .spec.idleAfter
        name: IdleAfter
        type: string
      - jsonPath: .spec.otherwise
        name: Otherwise
        type: string
      - jsonPath: .metadata.creationTimestamp
        name: Age
        type: date
      name: v1beta1
      schema:
        openAPIV3Schema:
          description: When the namespaces and Services sleep whose label http.keda.sh/sleep names it.
            The one named default applies to the value true. While it has a mistake they stay awake, and
            an Event on each says why.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: The policy.
              properties:
                awake:
                  description: Office hours, in which it is awake with or without calls.
                  properties:
                    end:
                      description: When they end, as a cron expression such as "0 19 * * 1-5".
                      maxLength: 256
                      type: string
                    start:
                      description: When they begin, as a cron expression such as "0 8 * * 1-5".
                      maxLength: 256
                      type: string
                    timezone:
                      description: An IANA name, such as Europe/Berlin.
                      maxLength: 64
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IANA name such as Europe/Berlin, with its capitals
                        rule: self.matches('^([A-Z][-+_A-Za-z0-9]*/)*[A-Z][-+_A-Za-z0-9]*$')
                  required:
                  - timezone
                  - start
                  - end
                  type: object
                cronJobs:
                  description: With Wake, the default, a CronJob's run wakes a labelled namespace. With
                    Suspend its CronJobs are suspended while it sleeps.
                  enum:
                  - Wake
                  - Suspend
                  type: string
                fastStart:
                  description: 'How the component `nudge` shortens the wait for a starting pod of the
                    app or its dependencies. Nudge has the kubelet run the readiness probe when it can
                    pass. Probe, the default, also lets requests go to a pod once its own HTTP, TCP and
                    gRPC probes have passed for the operator. SkipInitialDelay does so before their initialDelaySeconds
                    are over: choose it only if the delay stands for no warm-up. Disabled leaves the pod
                    alone. Of the values that a pod''s routes give, the most cautious holds.'
                  enum:
                  - Disabled
                  - Nudge
                  - Probe
                  - SkipInitialDelay
                  type: string
                idleAfter:
                  description: How long after the last call it sleeps, such as 30m, 2h or 1d, or `auto`
                    as in a route. The default is 15m. The annotation http.keda.sh/idle-after on the labelled
                    object overrides it.
                  maxLength: 64
                  type: string
                  x-kubernetes-validations:
                  - message: must be a number and its unit, as in 30m, 2h or 1d, or auto, or auto 5m-2h
                    rule: self.matches('^ *([0-9]*[.]?[0-9]+ *[smhdwSMHDW][A-Za-z]* *)+$') || self.matches('^
                      *(?i:auto) *([0-9.][0-9. A-Za-z]+- *[0-9.][0-9. A-Za-z]+)?$')
                ignoreSilentStreamsAfter:
                  description: A WebSocket or event stream that has carried nothing for this long, such
                    as 30m, stops keeping the app awake. By default an open one always does. Pings, pongs
                    and an event stream's comments are silence; a heartbeat sent as a message is not.
                    The stream stays open, and its next message counts it again.
                  pattern: (a duration such as 500ms, 30s or 1m30s){0}^(0?|([0-9]*[.]?[0-9]+(ns|us|µs|ms|s|m|h))+)$
                  type: string
                  x-kubernetes-validations:
                  - message: must be a duration of 1s at least
                    rule: duration(self) >= duration('1s')
                noWake:
                  description: Requests that neither wake the app nor keep it awake, beside the cluster's
                    list. The app counts as down, not asleep, if its Service is missing, its minimum is
                    above 0, its pods turned unready, or a start has passed startupDeadline. They then
                    get 503 not-ready.
                  properties:
                    rules:
                      description: A request must meet all parts of any one rule.
                      items:
                        minProperties: 1
                        properties:
                          headers:
                            description: All of these headers.
                            items:
                              properties:
                                name:
                                  description: Its name.
                                  pattern: (one name, with no space, comma or colon){0}^[-!#$%&'*+.^`|~\w]+$
                                  type: string
                                value:
                                  description: Its value. Without one, any will do.
                                  type: string
                              required:
                              - name
                              type: object
                            type: array
                          methods:
                            description: Any of these methods.
                            items:
                              pattern: (one name, with no space, comma or colon){0}^[-!#$%&'*+.^`|~\w]+$
                              type: string
                            type: array
                          paths:
                            description: Any of these path prefixes. A path that can be read in several
                              ways, such as /healthz/../admin, must match in each.
                            items:
                              properties:
                                value:
                                  description: A prefix of whole segments.
                                  maxLength: 4096
                                  minLength: 1
                                  pattern: (a prefix such as /api, or / for all, with no wildcard or query){0}^(/|/[^*?]*[^*?\s]|[^*?:\s]([^*?:]*[^*?:\s])?)?$
                                  type: string
                              required:
                              - value
                              type: object
                            type: array
                          userAgentContains:
                            description: A part of the User-Agent, in any letter case, with no wildcard.
                            pattern: (the text itself, with no wildcard){0}^[^*]*$
                            type: string
                        type: object
                      maxItems: 256
                      type: array
                    statusCode:
                      description: Of the answer while the app sleeps. The default is the cluster's, or
                        503.
                      format: int32
                      maximum: 599
                      minimum: 200
                      type: integer
                  type: object
                otherwise:
                  description: What happens outside those hours. With OnDemand, the default, any call
                    wakes it. With Closed no call or Job does, and callers are told until when. The annotation
                    http.keda.sh/awake-until on one of its routes opens it all the same.
                  enum:
                  - OnDemand
                  - Closed
                  type: string
                waitingPage:
                  description: 'A page for browsers that wait for the app. Other requests are still held.
                    A browser''s request is a GET with Sec-Fetch-Mode: navigate, or without that header
                    one whose Accept names text/html. The built-in page shows this interceptor''s usual
                    wait, and stops asking after 15 minutes. Without JavaScript it reloads every 5s, with
                    no end.'
                  properties:
                    after:
                      description: How long a browser is held before it gets the page. The default is
                        2s.
                      pattern: (a duration such as 500ms, 30s or 1m30s){0}^(0?|([0-9]*[.]?[0-9]+(ns|us|µs|ms|s|m|h))+)$
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration such as 2s
                        rule: duration(self) >= duration('0s')
                    bodyFromConfigMap:
                      description: A page of your own, in a ConfigMap labelled http.keda.sh/response-body=true.
                        While it or its key is missing, browsers get the built-in page, and the interceptor
                        logs why.
                      properties:
                        key:
                          description: The key of the page.
                          minLength: 1
                          type: string
                        name:
                          description: The ConfigMap.
                          pattern: (the name alone, with no namespace, port or space){0}^[A-Za-z0-9][-.A-Za-z0-9]*$
                          type: string
                      required:
                      - name
                      - key
                      type: object
                  type: object
              type: object
              x-kubernetes-validations:
              - message: otherwise Closed needs the hours in awake
                rule: '!has(self.otherwise) || self.otherwise != ''Closed'' || has(self.awake)'
          required:
          - spec
          type: object
      served: true
      storage: true
