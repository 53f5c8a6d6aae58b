# tools/reference reads the comments that begin with "Alert". `namespace` is kedahttp's own, and
# `route_namespace` the app's. No rule reads status codes: a sleeping app's placeholder is a 503.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: keda-add-ons-http
  namespace: keda
  labels:
    app.kubernetes.io/name: http
    app.kubernetes.io/component: add-on
    app.kubernetes.io/part-of: keda
spec:
  groups:
    - name: kedahttp-services
      rules:
        # Alert KedaHttpNotScraped (Prometheus has no target of kedahttp): See whether the pods exist, and whether
        # Prometheus selects the ServiceMonitors.
        - alert: KedaHttpNotScraped
          expr: absent(up{job=~"kedahttp-.+"})
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: Prometheus finds no pod of kedahttp.
            description: Its pods are gone, or its ServiceMonitors are not selected.
        # A service without pods has no `up` at all, so the other two stand for the installation.
        # Alert KedaHttpInterceptorDown (No interceptor answers, or none is ready): No request gets through. Read
        # the pods' events and logs. One is ready once it has listed routes and endpoints.
        - alert: KedaHttpInterceptorDown
          expr: |
            (
              group by (namespace) (up{job=~"kedahttp-.+"})
              unless group by (namespace) (up{job="kedahttp-interceptor"} == 1)
            )
            or max by (namespace) (scaler_pinger_endpoints{job="kedahttp-scaler"}) == 0
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No interceptor is ready.
            description: No request gets through kedahttp in {{ $labels.namespace }}.
        # Alert KedaHttpScalerDown (No scaler answers): Nothing wakes or scales. Read the pod's events and log.
        - alert: KedaHttpScalerDown
          expr: |
            group by (namespace) (up{job=~"kedahttp-.+"})
            unless group by (namespace) (up{job="kedahttp-scaler"} == 1)
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No scaler answers.
            description: kedahttp in {{ $labels.namespace }} wakes and scales no app.
        # Alert KedaHttpOperatorDown (No operator leads): Without KEDA, nothing wakes. Read its log, and the Lease
        # `http-add-on.keda.sh`.
        - alert: KedaHttpOperatorDown
          expr: |
            group by (namespace) (up{job=~"kedahttp-.+"})
            unless group by (namespace) (operator_leader{job="kedahttp-operator"} == 1)
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No operator leads.
            description: >-
              kedahttp in {{ $labels.namespace }} updates no status or ScaledObject. Without KEDA, no app wakes.
        # Alert KedaHttpOperatorLostScaler (The leader has no stream from a running scaler): Without KEDA, nothing
        # wakes. Check network policies for the scaler's port 9090, and
        # `KEDA_HTTP_OPERATOR_EXTERNAL_SCALER_SERVICE`.
        - alert: KedaHttpOperatorLostScaler
          expr: |
            group by (namespace) (
              operator_scaler_connected{job="kedahttp-operator"} == 0
              and operator_leader{job="kedahttp-operator"} == 1
            )
            and group by (namespace) (up{job="kedahttp-scaler"} == 1)
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: The scaler runs, but the operator does not hear from it.
            description: Without KEDA, kedahttp in {{ $labels.namespace }} wakes and scales no app.
        # Alert KedaHttpInterceptorUnreachable (The scaler cannot poll a ready interceptor): Nothing scales down.
        # Read the scaler's log, and check network policies for the interceptor's port 9090.
        - alert: KedaHttpInterceptorUnreachable
          expr: max by (namespace) (scaler_pinger_unreachable_pods{job="kedahttp-scaler"}) > 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: The scaler cannot poll a ready interceptor.
            description: >-
              Requests to {{ $value }} of the interceptors in {{ $labels.namespace }} wake no app, and nothing
              scales down.
        # Alert KedaHttpOperatorWritesFailing (Over half of one kind of write fail): The operator's log has the API
        # server's answer. Look for a missing right, or a webhook that refuses.
        - alert: KedaHttpOperatorWritesFailing
          expr: |
            sum by (namespace, target) (rate(operator_writes_total{job="kedahttp-operator", result="error"}[10m]))
            / sum by (namespace, target) (rate(operator_writes_total{job="kedahttp-operator"}[10m]))
            > 0.5
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The API server refuses the operator's writes.
            description: '{{ $value | humanizePercentage }} of the writes to a {{ $labels.target }} fail.'
        # Alert KedaHttpSourcesFailing (Over 10% of all reads of triggers and calculators fail): The scaler's log
        # names the route and the source.
        - alert: KedaHttpSourcesFailing
          expr: |
            sum by (namespace) (rate(scaler_source_failures_total{job="kedahttp-scaler"}[5m]))
            / sum by (namespace) (rate(scaler_source_reads_total{job="kedahttp-scaler"}[5m]))
            > 0.1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Triggers or calculators fail.
            description: >-
              {{ $value | humanizePercentage }} of the reads fail. Their apps fall back, or do not scale down.
    - name: kedahttp-routes
      rules:
        # A counter is born with its first event, which increase() misses, and an app that sleeps may
        # get only one request. `up` tells a new counter from one that was merely not scraped before.
        # Alert KedaHttpWakeTimedOut (A wait for a pod failed in the last 10 minutes): Read the route's status and
        # its pods' events. If the app is only slow, raise `timeouts.readiness`. A lone timeout in an interceptor's
        # first 10 minutes can be missed.
        - alert: KedaHttpWakeTimedOut
          expr: |
            sum by (namespace, route_namespace, route_name) (
              (
                interceptor_request_errors_total{job="kedahttp-interceptor",
                  cause=~"readiness-timeout|bad-image|bad-setup|crash-loop|dependency-failed"}
                unless interceptor_request_errors_total{job="kedahttp-interceptor"} offset 10m
                and on (namespace, pod) up{job="kedahttp-interceptor"} offset 10m == 1
              )
              or increase(interceptor_request_errors_total{job="kedahttp-interceptor",
                cause=~"readiness-timeout|bad-image|bad-setup|crash-loop|dependency-failed"}[10m])
            ) > 0
          labels: {severity: warning}
          annotations:
            summary: An app did not wake in time.
            description: >-
              Requests for {{ $labels.route_namespace }}/{{ $labels.route_name }} failed while they waited for a pod.
        # A route that sleeps and wakes often may be seen waiting each time, but its wakes end.
        # Alert KedaHttpRequestsStuck (Requests wait, and no wake ends): Read the route's status and its pods'
        # events.
        - alert: KedaHttpRequestsStuck
          expr: |
            sum by (namespace, route_namespace, route_name) (interceptor_request_waiting{job="kedahttp-interceptor"})
            > 0
            unless on (namespace, route_namespace, route_name)
            increase(interceptor_wake_duration_seconds_count{job="kedahttp-interceptor"}[5m]) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Requests wait for an app that does not wake.
            description: '{{ $labels.route_namespace }}/{{ $labels.route_name }} has had no ready pod for 10 minutes.'
        # Alert KedaHttpWaitingRoomFull (Requests keep being turned away): If the app does wake, enlarge its waiting
        # room.
        - alert: KedaHttpWaitingRoomFull
          expr: |
            sum by (namespace, route_namespace, route_name) (
              rate(interceptor_cold_start_rejections_total{job="kedahttp-interceptor"}[5m])
            ) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: A waiting room keeps overflowing.
            description: Requests for {{ $labels.route_namespace }}/{{ $labels.route_name }} are turned away.
        # Alert KedaHttpRouteFailing (The interceptor fails over 5% of a route's requests, through the app's or the
        # route's fault): The dashboard and the interceptor's log show the cause.
        - alert: KedaHttpRouteFailing
          expr: |
            sum by (namespace, route_namespace, route_name) (
              rate(interceptor_request_errors_total{
                job="kedahttp-interceptor",
                cause=~"unknown-port|missing-body|no-upstream|upstream-.+|(connect|response|request)-timeout"
              }[5m])
            )
            / sum by (namespace, route_namespace, route_name) (
              rate(interceptor_request_count_total{job="kedahttp-interceptor"}[5m])
            )
            > 0.05
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: The interceptor gets no answer from an app.
            description: >-
              {{ $value | humanizePercentage }} of the requests for
              {{ $labels.route_namespace }}/{{ $labels.route_name }} fail.
