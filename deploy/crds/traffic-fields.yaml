# yamllint disable rule:line-length
# The traffic fields, which stand at the top of both resources' spec.
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/upstream
  value:
    description: How requests reach the pods.
    type: object
    properties:
      maxConcurrencyPerPod:
        description: >-
          The most requests or open streams that one pod has at a time; by default no limit. Others
          wait, oldest first, count as concurrency, and get 504 at the readiness timeout. Limited
          routes to one pod share its count, and the lower limit holds. Without a peer token, a pod
          gets the limit from each interceptor.
        type: integer
        format: int32
        minimum: 1
      reuseConnections:
        description: >-
          With false, each request has a connection of its own, which is closed after it, over
          HTTP/2 too. Use it for an app that serves one connection at a time. A fallback Service
          still gets pooled connections. The default is true.
        type: boolean
      via:
        description: >-
          Whether requests go straight to pods, or to the Service's address as a service mesh needs.
          The default is the interceptor's KEDA_HTTP_DIRECT_POD_ROUTING. Through the Service, sticky
          sessions have no effect, gRPC calls are not balanced, and maxConcurrencyPerPod times the
          ready pods limits the route as a whole. A headless Service's requests always go to pods.
        type: string
        enum: [Service, Pods]
      tls:
        description: >-
          Whether the target, but not a fallback, is reached over TLS. By default its Service port's
          appProtocol decides (https, wss, grpcs and tls for; http, ws and h2c against), or else
          whether the request came over TLS. The app's certificate must have the subject alternative
          name SERVICE.NAMESPACE.
        type: boolean
      hostHeader:
        description: >-
          With Preserve, the default, the app gets the client's Host. With ServiceName it gets
          SERVICE.NAMESPACE, or the name behind an ExternalName, with the port unless that is 80.
          The client's is in X-Forwarded-Host.
        type: string
        enum: [Preserve, ServiceName]
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/noWake
  value:
    description: >-
      Requests that neither wake the app nor keep it awake, beside the cluster's list. The app
      counts as down, not asleep, if its Service is missing, its minimum is above 0, its pods turned
      unready, or a start has passed startupDeadline. They then get 503 not-ready.
    type: object
    properties:
      statusCode:
        description: Of the answer while the app sleeps. The default is the cluster's, or 503.
        type: integer
        format: int32
        minimum: 200
        maximum: 599
      rules:
        description: A request must meet all parts of any one rule.
        type: array
        maxItems: 256
        items:
          type: object
          minProperties: 1
          properties:
            methods:
              description: Any of these methods.
              type: array
              items:
                type: string
                pattern: &token >-
                  (one name, with no space, comma or colon){0}^[-!#$%&'*+.^`|~\w]+$
            paths:
              description: >-
                Any of these path prefixes. A path that can be read in several ways, such as
                /healthz/../admin, must match in each.
              type: array
              items:
                type: object
                required: [value]
                properties:
                  value:
                    description: A prefix of whole segments.
                    type: string
                    minLength: 1
                    maxLength: 4096
                    pattern: >-
                      (a prefix such as /api, or / for all, with no wildcard or query){0}^(/|/[^*?]*[^*?\s]|[^*?:\s]([^*?:]*[^*?:\s])?)?$
            headers:
              description: All of these headers.
              type: array
              items:
                type: object
                required: [name]
                properties:
                  name:
                    description: Its name.
                    type: string
                    pattern: *token
                  value: {description: 'Its value. Without one, any will do.', type: string}
            userAgentContains:
              description: >-
                A part of the User-Agent, in any letter case, with no wildcard.
              type: string
              pattern: >-
                (the text itself, with no wildcard){0}^[^*]*$
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/waitingPage
  value:
    description: >-
      A page for browsers that wait for the app. Other requests are still held. A browser's request
      is a GET with Sec-Fetch-Mode: navigate, or without that header one whose Accept names
      text/html. The built-in page shows this interceptor's usual wait, and stops asking after 15
      minutes. Without JavaScript it reloads every 5s, with no end.
    type: object
    properties:
      after:
        description: How long a browser is held before it gets the page. The default is 2s.
        type: string
        pattern: &duration >-
          (a duration such as 500ms, 30s or 1m30s){0}^(0?|([0-9]*[.]?[0-9]+(ns|us|µs|ms|s|m|h))+)$
        x-kubernetes-validations:
          - rule: duration(self) >= duration('0s')
            message: must be a duration such as 2s
      bodyFromConfigMap:
        description: >-
          A page of your own, in a ConfigMap labelled http.keda.sh/response-body=true. While it or
          its key is missing, browsers get the built-in page, and the interceptor logs why.
        type: object
        required: [name, key]
        properties:
          name:
            description: The ConfigMap.
            type: string
            pattern: >-
              (the name alone, with no namespace, port or space){0}^[A-Za-z0-9][-.A-Za-z0-9]*$
          key:
            description: The key of the page.
            type: string
            minLength: 1
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/ignoreSilentStreamsAfter
  value:
    description: >-
      A WebSocket or event stream that has carried nothing for this long, such as 30m, stops keeping
      the app awake. By default an open one always does. Pings, pongs and an event stream's comments
      are silence; a heartbeat sent as a message is not. The stream stays open, and its next message
      counts it again.
    type: string
    pattern: *duration
    x-kubernetes-validations:
      - rule: duration(self) >= duration('1s')
        message: must be a duration of 1s at least
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/fastStart
  value:
    description: >-
      How the component `nudge` shortens the wait for a starting pod of the app or its dependencies.
      Nudge has the kubelet run the readiness probe when it can pass. Probe, the default, also lets
      requests go to a pod once its own HTTP, TCP and gRPC probes have passed for the operator.
      SkipInitialDelay does so before their initialDelaySeconds are over: choose it only if the
      delay stands for no warm-up. Disabled leaves the pod alone. Of the values that a pod's routes
      give, the most cautious holds.
    type: string
    enum: [Disabled, Nudge, Probe, SkipInitialDelay]
