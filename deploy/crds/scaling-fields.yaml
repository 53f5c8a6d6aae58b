# The scaling fields of both resources. For InterceptorRoute, under-autoscaling.yaml then moves them.
# The operator checks all of this again, and what CEL cannot: libs/kedahttp/api/parse_plan.cpp.
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/idleAfter
  value:
    description: >-
      In place of scaledownPeriod: a time such as 30m, or `auto` to learn it from the pauses between
      requests, and to wake ahead of regular visits. `auto` stays from 1m to 1h; `auto 5m-2h` sets
      other bounds, of up to 12h. It takes a cold start to be as bad as 40 minutes awake. A daily
      visit is expected after three days, also after a change to or from summer time, and waited for
      for up to 100 minutes. A period that any route of the workload has written wins.
    type: string
    maxLength: 64
    x-kubernetes-validations:
      - rule: >-
          self.matches('^ *([0-9]*[.]?[0-9]+ *[smhdwSMHDW][A-Za-z]* *)+$') ||
          self.matches('^ *(?i:auto) *([0-9.][0-9. A-Za-z]+- *[0-9.][0-9. A-Za-z]+)?$')
        message: must be a number and its unit, as in 30m, 2h or 1d, or auto, or auto 5m-2h
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/pollingInterval
  value:
    description: >-
      Seconds between two readings of a trigger or a calculator. The default is 15. KEDA itself
      polls every 15 s; a route with triggers that go to KEDA can shorten that, but not lengthen
      it.
    type: integer
    format: int32
    minimum: 1
    maximum: 86400
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/triggers
  value:
    description: >-
      What to scale on besides requests, spelled as in a KEDA ScaledObject. Whatever asks for the
      most replicas wins. scaledownPeriod runs from the last activity of any kind, and begins anew
      when the scaler restarts.
    type: array
    maxItems: 32
    x-kubernetes-validations:
      - rule: self.all(a, !has(a.name) || self.exists_one(b, has(b.name) && b.name == a.name))
        message: two triggers have the same name
    items:
      type: object
      required: [type, metadata]
      x-kubernetes-validations:
        - rule: >-
            !(self.type in ['cpu', 'memory']) ||
            has(self.metricType) && self.metricType != 'Value'
          message: cpu and memory need metricType Utilization or AverageValue
        - rule: >-
            self.type in ['cpu', 'memory'] ||
            !has(self.metricType) || self.metricType != 'Utilization'
          message: metricType Utilization is only for cpu and memory
        - rule: >-
            !has(self.authenticationRef) || !(self.type in ['cpu', 'memory', 'cron',
            'prometheus', 'metrics-api', 'kubernetes-workload', 'external', 'external-push'])
          message: >-
            authenticationRef is not read for this type: mount the credentials in the
            scaler, and name their folder in credentialsDir
        - rule: >-
            !has(self.credentialsDir) ||
            self.type in ['prometheus', 'metrics-api', 'external', 'external-push']
          message: credentialsDir is only for prometheus, metrics-api, external and external-push
        - rule: "!(self.type in ['cpu', 'memory']) || 'value' in self.metadata"
          message: cpu and memory need metadata.value
        - rule: >-
            self.type != 'cron' ||
            ['timezone', 'start', 'end', 'desiredReplicas'].all(k, k in self.metadata)
          message: cron needs metadata.timezone, start, end and desiredReplicas
        - rule: >-
            self.type != 'prometheus' ||
            ['serverAddress', 'query', 'threshold'].all(k, k in self.metadata)
          message: prometheus needs metadata.serverAddress, query and threshold
        - rule: self.type != 'metrics-api' || ['url', 'valueLocation'].all(k, k in self.metadata)
          message: metrics-api needs metadata.url and valueLocation
        - rule: self.type != 'kubernetes-workload' || 'podSelector' in self.metadata
          message: kubernetes-workload needs metadata.podSelector
        - rule: "!(self.type in ['external', 'external-push']) || 'scalerAddress' in self.metadata"
          message: external and external-push need metadata.scalerAddress
        - rule: >-
            self.type != 'prometheus' || ['threshold', 'activationThreshold'].all(k,
            !(k in self.metadata) || self.metadata[k].matches('^[0-9.]*([eE][-+]?[0-9]+)?$'))
          message: threshold and activationThreshold must be numbers such as "1.5"
        - rule: >-
            self.type != 'metrics-api' || ['targetValue', 'activationTargetValue'].all(k,
            !(k in self.metadata) || self.metadata[k].matches('^[0-9.]*([eE][-+]?[0-9]+)?$'))
          message: targetValue and activationTargetValue must be numbers such as "1.5"
        - rule: >-
            self.type != 'kubernetes-workload' || ['value', 'activationValue'].all(k,
            !(k in self.metadata) || self.metadata[k].matches('^[0-9.]*([eE][-+]?[0-9]+)?$'))
          message: value and activationValue must be numbers such as "1.5"
        - rule: >-
            !(self.type in ['cpu', 'memory']) || !('value' in self.metadata) ||
            self.metadata['value'].matches('^[-+.0-9eE]+([numkMGTP]|[KMGTPE]i)?$')
          message: value must be a percentage such as "60", or a quantity such as 500m or 1Gi
        - rule: >-
            self.type != 'cron' || !('desiredReplicas' in self.metadata) ||
            self.metadata['desiredReplicas'].matches('^0*[1-9][0-9]*$')
          message: desiredReplicas must be a whole number such as "2", and 1 at least
        - rule: >-
            self.type != 'cron' || !('timezone' in self.metadata) ||
            self.metadata['timezone'].matches('^([A-Z][-+_A-Za-z0-9]*/)*[A-Z][-+_A-Za-z0-9]*$')
          message: timezone must be an IANA name such as Europe/Berlin, with its capitals and no space
      properties:
        type:
          description: >-
            cpu, memory, cron, prometheus, metrics-api, kubernetes-workload, external or
            external-push. In mode keda any other type goes to the ScaledObject as it is, outside
            formula and fallback, and wakes no dependency. Mode builtin cannot read it, and so
            never scales the workload in.
          type: string
          minLength: 1
          maxLength: 63
        name:
          description: >-
            Its name in a formula, for calculators and in the status. The default is TYPE#INDEX.
          <<: &source-name
            type: string
            maxLength: 63
            pattern: ^[-._A-Za-z0-9]+$
            x-kubernetes-validations:
              - rule: "!(self in ['concurrency', 'rate', 'interceptors', 'formula', 'fallback'])"
                message: concurrency, rate, interceptors, formula and fallback are reserved
        metricType:
          description: >-
            AverageValue, the default, makes the target one replica's share; with Value,
            value/target is multiplied by the ready pods. cpu and memory need AverageValue or
            Utilization, a percentage of the pods' requests, which needs a request on the pod or
            on each counted container, sidecars included.
          type: string
          enum: [AverageValue, Value, Utilization]
        metadata:
          description: >-
            The type's settings, under KEDA's keys. cpu and memory also take activationValue,
            above which they keep the workload awake. They find pods by the selector in /scale, so
            a custom kind needs a labelSelectorPath. An unknown key is ignored, with a warning;
            external and external-push pass it on.
          type: object
          maxProperties: 64
          additionalProperties:
            type: string
            maxLength: 16384
        credentialsDir:
          description: >-
            The folder with its credentials, under this namespace's folder in the scaler's
            KEDA_HTTP_CREDENTIALS_DIR.
          <<: &folder-name
            type: string
            maxLength: 253
            x-kubernetes-validations:
              - rule: self.matches('^[A-Za-z0-9][-._A-Za-z0-9]*$')
                message: must be the name of one folder, not a path
        authenticationRef:
          description: The credentials of a type that goes to KEDA.
          type: object
          required: [name]
          properties:
            name:
              description: The name of KEDA's object.
              type: string
              minLength: 1
            kind:
              description: The default is TriggerAuthentication.
              type: string
              enum: [TriggerAuthentication, ClusterTriggerAuthentication]
        useCachedMetrics:
          description: For a type that goes to KEDA. The others are always answered from memory.
          type: boolean
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/fallback
  value:
    description: >-
      The replicas to hold while a trigger, a calculator or all the interceptors keep failing. cpu
      and memory never fall back. Without scalingModifiers, healthy sources may ask for more; with
      them, the count replaces the result. A higher count is reached at once, and a lower one
      after the scale-down window. Failing interceptors never lower it.
    type: object
    required: [failureThreshold, replicas]
    properties:
      failureThreshold:
        description: >-
          It starts when the failures in a row exceed this, and ends with a success. A restart of
          the scaler counts them anew.
        type: integer
        format: int32
        minimum: 0
      replicas:
        description: >-
          The count to hold; min and max apply. Those of a workload's routes add up.
        type: integer
        format: int32
        minimum: 0
      behavior:
        description: >-
          static, the default, holds replicas. The next three hold the current count, or the
          higher or the lower of the two. With scalingModifiers the failing source is nil in the
          formula, and a nil result holds replicas. The current count comes from /scale with the
          component triggers, and otherwise is the pods that were ready when the failures began.
        type: string
        enum:
          - static
          - currentReplicas
          - currentReplicasIfHigher
          - currentReplicasIfLower
          - scalingModifiers
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/advanced
  value:
    description: How values are combined, and how fast replicas may change.
    type: object
    properties:
      scalingModifiers:
        description: >-
          Makes one metric out of the route's requests and its triggers, but for cpu, memory and
          those that go to KEDA. A waiting request still wakes the workload. While an input has
          never had a value there is no result, and the workload keeps its size.
        type: object
        x-kubernetes-validations:
          - rule: has(self.target) == (has(self.formula) || has(self.externalCalculators))
            message: set target together with one at least of formula and externalCalculators
        properties:
          externalCalculators:
            description: >-
              Your gRPC servers, called in this order, each with the last one's output. Without a
              formula, the last one's first value is the result. The first is called once all of
              its inputs have a value. One that sleeps with the workload gives no result, and is
              not failing.
            type: array
            minItems: 1
            maxItems: 8
            x-kubernetes-validations:
              - rule: self.all(a, self.exists_one(b, b.name == a.name))
                message: two calculators have the same name
            items:
              type: object
              required: [name, url]
              properties:
                name:
                  description: Its name in the status. In a formula it means its first value.
                  <<: *source-name
                url:
                  description: The server, as host:port.
                  type: string
                  maxLength: 261
                  x-kubernetes-validations:
                    - rule: self.matches('^[^/@ ]+:[0-9]+$')
                      message: must be host:port, with no scheme
                timeout:
                  description: How long a call may take; 1m at most. The default is 3s.
                  type: string
                  maxLength: 32
                certDir:
                  description: >-
                    Turns TLS on. The folder with its certificates, under this namespace's folder
                    in the scaler's KEDA_HTTP_CREDENTIALS_DIR. The server's certificate must be
                    valid for the host as url writes it.
                  <<: *folder-name
          formula:
            description: >-
              An expression in KEDA's language over concurrency, rate (if the route measures it),
              the names of triggers and calculators, and the names that these return. As in KEDA,
              it must run with every name at -1. With calculators that is not tried, and an
              unknown name fails only when it runs.
            type: string
            minLength: 1
            maxLength: 4096
          target:
            description: The result that one replica should have, as a number above 0 in quotes.
            type: string
            maxLength: 32
            x-kubernetes-validations:
              - rule: self.matches('^[0-9]*[.]?[0-9]+([eE][-+]?[0-9]+)?$') && double(self) > 0.0
                message: must be a number above 0
          activationTarget:
            description: A result above this keeps the workload awake, or wakes it. The default is 0.
            type: string
            maxLength: 32
            x-kubernetes-validations:
              - rule: self.matches('^[0-9]*[.]?[0-9]+([eE][-+]?[0-9]+)?$')
                message: must be a number, and not negative
          metricType:
            description: >-
              AverageValue, the default, makes target one replica's share; Value compares
              the whole result with it.
            type: string
            enum: [AverageValue, Value]
      horizontalPodAutoscalerConfig:
        description: >-
          Goes to the ScaledObject in mode keda. Mode builtin applies behavior itself. Where
          routes share a workload, that of the oldest route that has one applies.
        type: object
        properties:
          name:
            description: The name of KEDA's HPA. Mode builtin has none.
            type: string
            maxLength: 63
          behavior:
            description: >-
              Limits on changes of replicas, as in an HPA. In mode builtin, sleep, min, max and a
              wake's first replica obey none of them. The rest of a trigger's wake, and a rise to
              a fallback, obey only policies and selectPolicy, and that count then stays for 60 s.
            type: object
            properties:
              scaleUp:
                description: For adding replicas.
                <<: &scaling-rules
                  type: object
                  properties:
                    stabilizationWindowSeconds:
                      description: >-
                        A change goes only as far as was wanted for all of this time. In mode
                        builtin the mean demand of 6 s says what is wanted, and this replaces that
                        direction's 60 s mean and its panic.
                      type: integer
                      format: int32
                      minimum: 0
                      maximum: 3600
                    selectPolicy:
                      description: >-
                        Max, the default, takes the policy that allows the most change, and
                        Min the least. Disabled allows none.
                      type: string
                      enum: [Max, Min, Disabled]
                    policies:
                      description: >-
                        Limits on the change within a period. Mode builtin has none by default,
                        and may allow one step early after a change of leader.
                      type: array
                      maxItems: 16
                      items:
                        type: object
                        required: [type, value, periodSeconds]
                        properties:
                          type:
                            description: The unit of value.
                            type: string
                            enum: [Pods, Percent]
                          value:
                            description: >-
                              The most change from the count of one period ago. A percentage is
                              rounded towards more change.
                            type: integer
                            format: int32
                            minimum: 1
                          periodSeconds:
                            description: The period.
                            type: integer
                            format: int32
                            minimum: 1
                            maximum: 1800
                    tolerance:
                      description: >-
                        The share by which a metric may miss its target with no change, as a
                        quantity such as "0.05". The default is 0.1.
                      x-kubernetes-int-or-string: true
              scaleDown:
                description: For removing replicas.
                <<: *scaling-rules
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/x-kubernetes-validations
  value:
    - rule: >-
        !has(self.fallback) || !has(self.fallback.behavior) ||
        self.fallback.behavior != 'scalingModifiers' ||
        has(self.advanced) && has(self.advanced.scalingModifiers) &&
        has(self.advanced.scalingModifiers.formula)
      message: fallback.behavior scalingModifiers needs a formula
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/health
  value:
    description: >-
      The route's sources by name, if it has a fallback: triggers, calculators, formula and
      interceptors. It is written only when one of them changes, together with the condition
      Fallback, whose reason is FallbackExists or NoFallbackFound. Ready depends on neither.
    type: object
    additionalProperties:
      type: object
      properties:
        status:
          description: Failing while its failures in a row exceed fallback.failureThreshold.
          type: string
          enum: [Happy, Failing]
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/wakeOnDeploy
  value:
    description: >-
      Whether a new pod template is started once, although no request has come. Only for a
      Deployment or StatefulSet; with another kind the route is InvalidScaling.
    type: boolean
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/dependsOn
  value:
    description: Workloads of this namespace that wake with this one, and stay awake while it is.
    type: array
    maxItems: 200
    items:
      type: object
      required: [scaleTargetRef]
      properties:
        scaleTargetRef:
          description: The workload.
          type: object
          required: [name]
          properties:
            apiVersion:
              description: The default is apps/v1.
              type: string
              pattern: >-
                (a group and version such as apps/v1){0}^([A-Za-z0-9][-.A-Za-z0-9]*(/[-.A-Za-z0-9]+)?)?$
            kind:
              description: The default is Deployment.
              type: string
              pattern: >-
                (a kind such as Deployment, with no group){0}^([A-Za-z0-9][-A-Za-z0-9]*)?$
            name:
              description: Its name.
              type: string
              minLength: 1
              pattern: >-
                (the name alone, with no kind or space){0}^([A-Za-z0-9][-.:\w]*)?$
        service:
          description: Requests for a waking app are held until this Service has a ready endpoint.
          type: string
          pattern: >-
            (the name alone, with no namespace, port or space){0}^([A-Za-z0-9][-.A-Za-z0-9]*)?$
        startFirst:
          description: >-
            Whether this route's workload starts only once it is ready, and stops before it. A
            Service with no EndpointSlice, such as an ExternalName, is not waited for. A workload
            with replicas.min, force-activation or paused-replicas starts without waiting. A
            dependency that fails later takes no wake back.
          type: boolean
      x-kubernetes-validations:
        - rule: "!has(self.startFirst) || !self.startFirst || has(self.service)"
          message: startFirst needs a service
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/dependencies
  value:
    description: The replicas that the workloads in dependsOn had before they were put to sleep.
    type: array
    maxItems: 200
    items:
      type: object
      required: [workload, originalReplicas]
      properties:
        workload: {description: 'Its group, kind and name, as in apps/StatefulSet/db.', type: string}
        originalReplicas:
          description: One without a route of its own wakes to this count, or to 1.
          type: integer
          format: int32
