# Made by tools/chart. Edit the kustomize manifests instead.
ConfigMap/keda-add-ons-http-dashboard:
  apiVersion: v1
  data:
    kedahttp.json: |
      {
        "uid": "kedahttp",
        "title": "kedahttp",
        "tags": ["keda"],
        "schemaVersion": 39,
        "graphTooltip": 1,
        "refresh": "30s",
        "time": {"from": "now-3h", "to": "now"},
        "templating": {
          "list": [
            {
              "name": "datasource",
              "label": "Prometheus",
              "type": "datasource",
              "query": "prometheus"
            },
            {
              "name": "namespace",
              "label": "Installation",
              "type": "query",
              "datasource": {"type": "prometheus", "uid": "${datasource}"},
              "query": "label_values(up{job=~\"kedahttp-.+\"}, namespace)",
              "refresh": 2,
              "sort": 1
            },
            {
              "name": "route_namespace",
              "label": "Namespace",
              "type": "query",
              "datasource": {"type": "prometheus", "uid": "${datasource}"},
              "query": "label_values(interceptor_request_concurrency{job=\"kedahttp-interceptor\", namespace=\"$namespace\"}, route_namespace)",
              "refresh": 2,
              "sort": 1,
              "multi": true,
              "includeAll": true,
              "allValue": ".*",
              "current": {"text": "All", "value": "$__all"}
            },
            {
              "name": "route_name",
              "label": "Route",
              "type": "query",
              "datasource": {"type": "prometheus", "uid": "${datasource}"},
              "query": "label_values(interceptor_request_concurrency{job=\"kedahttp-interceptor\", namespace=\"$namespace\", route_namespace=~\"$route_namespace\"}, route_name)",
              "refresh": 2,
              "sort": 1,
              "multi": true,
              "includeAll": true,
              "allValue": ".*",
              "current": {"text": "All", "value": "$__all"}
            }
          ]
        },
        "panels": [
          {
            "id": 1,
            "title": "Routes",
            "type": "stat",
            "gridPos": {"x": 0, "y": 0, "w": 4, "h": 4},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "options": {"colorMode": "none"},
            "targets": [
              {
                "refId": "A",
                "instant": true,
                "expr": "max(interceptor_routing_table_routes{job=\"kedahttp-interceptor\", namespace=\"$namespace\"})"
              }
            ]
          },
          {
            "id": 2,
            "title": "Ready interceptors",
            "type": "stat",
            "gridPos": {"x": 4, "y": 0, "w": 4, "h": 4},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "options": {"colorMode": "none"},
            "targets": [
              {
                "refId": "A",
                "instant": true,
                "expr": "max(scaler_pinger_endpoints{job=\"kedahttp-scaler\", namespace=\"$namespace\"})"
              }
            ]
          },
          {
            "id": 3,
            "title": "Unreachable interceptors",
            "type": "stat",
            "gridPos": {"x": 8, "y": 0, "w": 4, "h": 4},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "options": {"colorMode": "none"},
            "targets": [
              {
                "refId": "A",
                "instant": true,
                "expr": "max(scaler_pinger_unreachable_pods{job=\"kedahttp-scaler\", namespace=\"$namespace\"})"
              }
            ]
          },
          {
            "id": 4,
            "title": "Scalers",
            "type": "stat",
            "gridPos": {"x": 12, "y": 0, "w": 4, "h": 4},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "options": {"colorMode": "none"},
            "targets": [
              {
                "refId": "A",
                "instant": true,
                "expr": "sum(up{job=\"kedahttp-scaler\", namespace=\"$namespace\"})"
              }
            ]
          },
          {
            "id": 5,
            "title": "Leading operators",
            "type": "stat",
            "gridPos": {"x": 16, "y": 0, "w": 4, "h": 4},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "options": {"colorMode": "none"},
            "targets": [
              {
                "refId": "A",
                "instant": true,
                "expr": "sum(operator_leader{job=\"kedahttp-operator\", namespace=\"$namespace\"})"
              }
            ]
          },
          {
            "id": 6,
            "title": "Requests waiting",
            "type": "stat",
            "gridPos": {"x": 20, "y": 0, "w": 4, "h": 4},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "options": {"colorMode": "none"},
            "targets": [
              {
                "refId": "A",
                "instant": true,
                "expr": "sum(interceptor_request_waiting{job=\"kedahttp-interceptor\", namespace=\"$namespace\", route_namespace=~\"$route_namespace\", route_name=~\"$route_name\"})"
              }
            ]
          },
          {
            "id": 7,
            "title": "Requests by status",
            "description": "499: the client left first. A placeholder is a 503 unless it sets a status.",
            "type": "timeseries",
            "gridPos": {"x": 0, "y": 4, "w": 12, "h": 8},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "fieldConfig": {"defaults": {"unit": "reqps", "min": 0}, "overrides": []},
            "targets": [
              {
                "refId": "A",
                "legendFormat": "{{code}}",
                "expr": "sum by (code) (rate(interceptor_request_count_total{job=\"kedahttp-interceptor\", namespace=\"$namespace\", route_namespace=~\"$route_namespace\", route_name=~\"$route_name\"}[$__rate_interval]))"
              }
            ]
          },
          {
            "id": 8,
            "title": "Busiest routes",
            "description": "A lone slash is requests without a route.",
            "type": "timeseries",
            "gridPos": {"x": 12, "y": 4, "w": 12, "h": 8},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "fieldConfig": {"defaults": {"unit": "reqps", "min": 0}, "overrides": []},
            "targets": [
              {
                "refId": "A",
                "legendFormat": "{{route_namespace}}/{{route_name}}",
                "expr": "topk(10, sum by (route_namespace, route_name) (rate(interceptor_request_count_total{job=\"kedahttp-interceptor\", namespace=\"$namespace\", route_namespace=~\"$route_namespace\", route_name=~\"$route_name\"}[$__rate_interval])))"
              }
            ]
          },
          {
            "id": 9,
            "title": "Request duration",
            "description": "With any wait for a pod. The last bucket ends at 10 s.",
            "type": "timeseries",
            "gridPos": {"x": 0, "y": 12, "w": 12, "h": 8},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "fieldConfig": {"defaults": {"unit": "s", "min": 0}, "overrides": []},
            "targets": [
              {
                "refId": "A",
                "legendFormat": "p50",
                "expr": "histogram_quantile(0.5, sum by (le) (rate(interceptor_request_duration_seconds_bucket{job=\"kedahttp-interceptor\", namespace=\"$namespace\", route_namespace=~\"$route_namespace\", route_name=~\"$route_name\"}[$__rate_interval])))"
              },
              {
                "refId": "B",
                "legendFormat": "p95",
                "expr": "histogram_quantile(0.95, sum by (le) (rate(interceptor_request_duration_seconds_bucket{job=\"kedahttp-interceptor\", namespace=\"$namespace\", route_namespace=~\"$route_namespace\", route_name=~\"$route_name\"}[$__rate_interval])))"
              },
              {
                "refId": "C",
                "legendFormat": "p99",
                "expr": "histogram_quantile(0.99, sum by (le) (rate(interceptor_request_duration_seconds_bucket{job=\"kedahttp-interceptor\", namespace=\"$namespace\", route_namespace=~\"$route_namespace\", route_name=~\"$route_name\"}[$__rate_interval])))"
              }
            ]
          },
          {
            "id": 10,
            "title": "The interceptor's own errors",
            "description": "By the word in X-KEDA-HTTP-Error.",
            "type": "timeseries",
            "gridPos": {"x": 12, "y": 12, "w": 12, "h": 8},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "fieldConfig": {"defaults": {"unit": "reqps", "min": 0}, "overrides": []},
            "targets": [
              {
                "refId": "A",
                "legendFormat": "{{cause}}",
                "expr": "sum by (cause) (rate(interceptor_request_errors_total{job=\"kedahttp-interceptor\", namespace=\"$namespace\", route_namespace=~\"$route_namespace\", route_name=~\"$route_name\"}[$__rate_interval]))"
              }
            ]
          },
          {
            "id": 11,
            "title": "Requests in flight",
            "description": "Those that wait or run.",
            "type": "timeseries",
            "gridPos": {"x": 0, "y": 20, "w": 12, "h": 8},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
            "targets": [
              {
                "refId": "A",
                "legendFormat": "{{route_namespace}}/{{route_name}}",
                "expr": "topk(10, sum by (route_namespace, route_name) (interceptor_request_concurrency{job=\"kedahttp-interceptor\", namespace=\"$namespace\", route_namespace=~\"$route_namespace\", route_name=~\"$route_name\"}))"
              }
            ]
          },
          {
            "id": 12,
            "title": "Requests waiting for a pod",
            "description": "A wake between two scrapes does not show.",
            "type": "timeseries",
            "gridPos": {"x": 12, "y": 20, "w": 12, "h": 8},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
            "targets": [
              {
                "refId": "A",
                "legendFormat": "{{route_namespace}}/{{route_name}}",
                "expr": "topk(10, sum by (route_namespace, route_name) (interceptor_request_waiting{job=\"kedahttp-interceptor\", namespace=\"$namespace\", route_namespace=~\"$route_namespace\", route_name=~\"$route_name\"}))"
              }
            ]
          },
          {
            "id": 13,
            "title": "Mean cold start",
            "description": "The slowest routes, since the interceptors started.",
            "type": "timeseries",
            "gridPos": {"x": 0, "y": 28, "w": 12, "h": 8},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "fieldConfig": {"defaults": {"unit": "s", "min": 0}, "overrides": []},
            "targets": [
              {
                "refId": "A",
                "legendFormat": "{{route_namespace}}/{{route_name}}",
                "expr": "topk(10, sum by (route_namespace, route_name) (interceptor_wake_duration_seconds_sum{job=\"kedahttp-interceptor\", namespace=\"$namespace\", route_namespace=~\"$route_namespace\", route_name=~\"$route_name\"}) / sum by (route_namespace, route_name) (interceptor_wake_duration_seconds_count{job=\"kedahttp-interceptor\", namespace=\"$namespace\", route_namespace=~\"$route_namespace\", route_name=~\"$route_name\"}))"
              }
            ]
          },
          {
            "id": 14,
            "title": "Turned away by a full waiting room",
            "description": "They get the placeholder, or else 503.",
            "type": "timeseries",
            "gridPos": {"x": 12, "y": 28, "w": 12, "h": 8},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "fieldConfig": {"defaults": {"unit": "reqps", "min": 0}, "overrides": []},
            "targets": [
              {
                "refId": "A",
                "legendFormat": "{{route_namespace}}/{{route_name}}",
                "expr": "topk(10, sum by (route_namespace, route_name) (rate(interceptor_cold_start_rejections_total{job=\"kedahttp-interceptor\", namespace=\"$namespace\", route_namespace=~\"$route_namespace\", route_name=~\"$route_name\"}[$__rate_interval])))"
              }
            ]
          },
          {
            "id": 15,
            "title": "The scaler's polls of interceptors",
            "description": "The time of an answered poll.",
            "type": "timeseries",
            "gridPos": {"x": 0, "y": 36, "w": 12, "h": 8},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "fieldConfig": {"defaults": {"unit": "s", "min": 0}, "overrides": []},
            "targets": [
              {
                "refId": "A",
                "legendFormat": "p50",
                "expr": "histogram_quantile(0.5, sum by (le) (rate(scaler_pinger_fetch_duration_seconds_bucket{job=\"kedahttp-scaler\", namespace=\"$namespace\"}[$__rate_interval])))"
              },
              {
                "refId": "B",
                "legendFormat": "p99",
                "expr": "histogram_quantile(0.99, sum by (le) (rate(scaler_pinger_fetch_duration_seconds_bucket{job=\"kedahttp-scaler\", namespace=\"$namespace\"}[$__rate_interval])))"
              }
            ]
          },
          {
            "id": 16,
            "title": "The scaler's sources",
            "description": "Reads of triggers, calls of calculators, and failed polls of interceptors.",
            "type": "timeseries",
            "gridPos": {"x": 12, "y": 36, "w": 12, "h": 8},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "fieldConfig": {"defaults": {"unit": "ops", "min": 0}, "overrides": []},
            "targets": [
              {
                "refId": "A",
                "legendFormat": "reads",
                "expr": "sum(rate(scaler_source_reads_total{job=\"kedahttp-scaler\", namespace=\"$namespace\"}[$__rate_interval]))"
              },
              {
                "refId": "B",
                "legendFormat": "failed reads",
                "expr": "sum(rate(scaler_source_failures_total{job=\"kedahttp-scaler\", namespace=\"$namespace\"}[$__rate_interval]))"
              },
              {
                "refId": "C",
                "legendFormat": "failed polls",
                "expr": "sum(rate(scaler_pinger_fetch_errors_total{job=\"kedahttp-scaler\", namespace=\"$namespace\"}[$__rate_interval]))"
              }
            ]
          },
          {
            "id": 17,
            "title": "The operator's writes",
            "description": "To routes, ScaledObjects and /scale.",
            "type": "timeseries",
            "gridPos": {"x": 0, "y": 44, "w": 12, "h": 8},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "fieldConfig": {"defaults": {"unit": "ops", "min": 0}, "overrides": []},
            "targets": [
              {
                "refId": "A",
                "legendFormat": "{{target}} {{result}}",
                "expr": "sum by (target, result) (rate(operator_writes_total{job=\"kedahttp-operator\", namespace=\"$namespace\"}[$__rate_interval]))"
              }
            ]
          },
          {
            "id": 18,
            "title": "Requests in flight by interceptor",
            "description": "How evenly the load is spread.",
            "type": "timeseries",
            "gridPos": {"x": 12, "y": 44, "w": 12, "h": 8},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
            "targets": [
              {
                "refId": "A",
                "legendFormat": "{{pod}}",
                "expr": "sum by (pod) (interceptor_request_concurrency{job=\"kedahttp-interceptor\", namespace=\"$namespace\", route_namespace=~\"$route_namespace\", route_name=~\"$route_name\"})"
              }
            ]
          },
          {
            "id": 19,
            "title": "Routes asleep",
            "description": "Every interceptor sees the same sleep, so it is counted once.",
            "type": "timeseries",
            "gridPos": {"x": 0, "y": 52, "w": 8, "h": 8},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
            "targets": [
              {
                "refId": "A",
                "legendFormat": "asleep",
                "expr": "sum(max by (route_namespace, route_name) (rate(interceptor_route_asleep_seconds_total{job=\"kedahttp-interceptor\", namespace=\"$namespace\", route_namespace=~\"$route_namespace\", route_name=~\"$route_name\"}[$__rate_interval])))"
              }
            ]
          },
          {
            "id": 20,
            "title": "Time asleep",
            "description": "The routes that slept longest in the chosen period, across restarts of the interceptors.",
            "type": "bargauge",
            "gridPos": {"x": 8, "y": 52, "w": 8, "h": 8},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "fieldConfig": {"defaults": {"unit": "s", "min": 0}, "overrides": []},
            "options": {"orientation": "horizontal", "displayMode": "basic"},
            "targets": [
              {
                "refId": "A",
                "instant": true,
                "legendFormat": "{{route_namespace}}/{{route_name}}",
                "expr": "sort_desc(topk(10, 60 * sum_over_time((max by (route_namespace, route_name) (rate(interceptor_route_asleep_seconds_total{job=\"kedahttp-interceptor\", namespace=\"$namespace\", route_namespace=~\"$route_namespace\", route_name=~\"$route_name\"}[2m])))[$__range:1m])))"
              }
            ]
          },
          {
            "id": 21,
            "title": "Since the last use",
            "description": "The routes unused for longest. One is missing if no interceptor of the chosen period counted a request for it.",
            "type": "bargauge",
            "gridPos": {"x": 16, "y": 52, "w": 8, "h": 8},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "fieldConfig": {"defaults": {"unit": "s", "min": 0}, "overrides": []},
            "options": {"orientation": "horizontal", "displayMode": "basic"},
            "targets": [
              {
                "refId": "A",
                "instant": true,
                "legendFormat": "{{route_namespace}}/{{route_name}}",
                "expr": "sort_desc(topk(10, time() - max by (route_namespace, route_name) (max_over_time(interceptor_route_last_use_timestamp_seconds{job=\"kedahttp-interceptor\", namespace=\"$namespace\", route_namespace=~\"$route_namespace\", route_name=~\"$route_name\"}[$__range]))))"
              }
            ]
          },
          {
            "id": 22,
            "title": "Core-hours saved",
            "description": "In the chosen period, by all routes of the chosen namespaces, deleted ones too.",
            "type": "stat",
            "gridPos": {"x": 0, "y": 60, "w": 4, "h": 8},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
            "targets": [
              {
                "refId": "A",
                "instant": true,
                "legendFormat": "core-hours",
                "expr": "sum_over_time(sum(max by (route_namespace) (operator_saving_cores{job=\"kedahttp-operator\", namespace=\"$namespace\", route_namespace=~\"$route_namespace\"}))[$__range:1m]) / 60"
              }
            ]
          },
          {
            "id": 23,
            "title": "GiB-hours saved",
            "description": "In the chosen period, by all routes of the chosen namespaces, deleted ones too.",
            "type": "stat",
            "gridPos": {"x": 4, "y": 60, "w": 4, "h": 8},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
            "targets": [
              {
                "refId": "A",
                "instant": true,
                "legendFormat": "GiB-hours",
                "expr": "sum_over_time(sum(max by (route_namespace) (operator_saving_memory_bytes{job=\"kedahttp-operator\", namespace=\"$namespace\", route_namespace=~\"$route_namespace\"}))[$__range:1m]) / 60 / 2^30"
              }
            ]
          },
          {
            "id": 24,
            "title": "Workload-hours asleep",
            "description": "In the chosen period, by all routes of the chosen namespaces, deleted ones too.",
            "type": "stat",
            "gridPos": {"x": 8, "y": 60, "w": 4, "h": 8},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
            "targets": [
              {
                "refId": "A",
                "instant": true,
                "legendFormat": "hours",
                "expr": "sum_over_time(sum(max by (route_namespace) (operator_saving_workloads{job=\"kedahttp-operator\", namespace=\"$namespace\", route_namespace=~\"$route_namespace\"}))[$__range:1m]) / 60"
              }
            ]
          },
          {
            "id": 25,
            "title": "Cores saved by namespace",
            "description": "What the sleeping workloads would request.",
            "type": "timeseries",
            "gridPos": {"x": 12, "y": 60, "w": 12, "h": 8},
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
            "targets": [
              {
                "refId": "A",
                "legendFormat": "{{route_namespace}}",
                "expr": "max by (route_namespace) (operator_saving_cores{job=\"kedahttp-operator\", namespace=\"$namespace\", route_namespace=~\"$route_namespace\"})"
              }
            ]
          }
        ]
      }
  kind: ConfigMap
  metadata:
    labels:
      app.kubernetes.io/component: add-on
      app.kubernetes.io/name: http
      app.kubernetes.io/part-of: keda
      grafana_dashboard: '1'
    name: keda-add-ons-http-dashboard
    namespace: '@NAMESPACE@'
PrometheusRule/keda-add-ons-http:
  apiVersion: monitoring.coreos.com/v1
  kind: PrometheusRule
  metadata:
    labels:
      app.kubernetes.io/component: add-on
      app.kubernetes.io/name: http
      app.kubernetes.io/part-of: keda
    name: keda-add-ons-http
    namespace: '@NAMESPACE@'
  spec:
    groups:
    - name: kedahttp-services
      rules:
      - alert: KedaHttpNotScraped
        annotations:
          description: Its pods are gone, or its ServiceMonitors are not selected.
          summary: Prometheus finds no pod of kedahttp.
        expr: absent(up{job=~"kedahttp-.+"})
        for: 5m
        labels:
          severity: critical
      - alert: KedaHttpInterceptorDown
        annotations:
          description: No request gets through kedahttp in {{ $labels.namespace }}.
          summary: No interceptor is ready.
        expr: |
          (
            group by (namespace) (up{job=~"kedahttp-.+"})
            unless group by (namespace) (up{job="kedahttp-interceptor"} == 1)
          )
          or max by (namespace) (scaler_pinger_endpoints{job="kedahttp-scaler"}) == 0
        for: 2m
        labels:
          severity: critical
      - alert: KedaHttpScalerDown
        annotations:
          description: kedahttp in {{ $labels.namespace }} wakes and scales no app.
          summary: No scaler answers.
        expr: |
          group by (namespace) (up{job=~"kedahttp-.+"})
          unless group by (namespace) (up{job="kedahttp-scaler"} == 1)
        for: 2m
        labels:
          severity: critical
      - alert: KedaHttpOperatorDown
        annotations:
          description: kedahttp in {{ $labels.namespace }} updates no status or ScaledObject. Without
            KEDA, no app wakes.
          summary: No operator leads.
        expr: |
          group by (namespace) (up{job=~"kedahttp-.+"})
          unless group by (namespace) (operator_leader{job="kedahttp-operator"} == 1)
        for: 2m
        labels:
          severity: critical
      - alert: KedaHttpOperatorLostScaler
        annotations:
          description: Without KEDA, kedahttp in {{ $labels.namespace }} wakes and scales no app.
          summary: The scaler runs, but the operator does not hear from it.
        expr: |
          group by (namespace) (
            operator_scaler_connected{job="kedahttp-operator"} == 0
            and operator_leader{job="kedahttp-operator"} == 1
          )
          and group by (namespace) (up{job="kedahttp-scaler"} == 1)
        for: 2m
        labels:
          severity: critical
      - alert: KedaHttpInterceptorUnreachable
        annotations:
          description: Requests to {{ $value }} of the interceptors in {{ $labels.namespace }} wake no
            app, and nothing scales down.
          summary: The scaler cannot poll a ready interceptor.
        expr: max by (namespace) (scaler_pinger_unreachable_pods{job="kedahttp-scaler"}) > 0
        for: 5m
        labels:
          severity: warning
      - alert: KedaHttpOperatorWritesFailing
        annotations:
          description: '{{ $value | humanizePercentage }} of the writes to a {{ $labels.target }} fail.'
          summary: The API server refuses the operator's writes.
        expr: |
          sum by (namespace, target) (rate(operator_writes_total{job="kedahttp-operator", result="error"}[10m]))
          / sum by (namespace, target) (rate(operator_writes_total{job="kedahttp-operator"}[10m]))
          > 0.5
        for: 15m
        labels:
          severity: warning
      - alert: KedaHttpSourcesFailing
        annotations:
          description: '{{ $value | humanizePercentage }} of the reads fail. Their apps fall back, or
            do not scale down.'
          summary: Triggers or calculators fail.
        expr: |
          sum by (namespace) (rate(scaler_source_failures_total{job="kedahttp-scaler"}[5m]))
          / sum by (namespace) (rate(scaler_source_reads_total{job="kedahttp-scaler"}[5m]))
          > 0.1
        for: 15m
        labels:
          severity: warning
    - name: kedahttp-routes
      rules:
      - alert: KedaHttpWakeTimedOut
        annotations:
          description: Requests for {{ $labels.route_namespace }}/{{ $labels.route_name }} failed while
            they waited for a pod.
          summary: An app did not wake in time.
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
        labels:
          severity: warning
      - alert: KedaHttpRequestsStuck
        annotations:
          description: '{{ $labels.route_namespace }}/{{ $labels.route_name }} has had no ready pod for
            10 minutes.'
          summary: Requests wait for an app that does not wake.
        expr: |
          sum by (namespace, route_namespace, route_name) (interceptor_request_waiting{job="kedahttp-interceptor"})
          > 0
          unless on (namespace, route_namespace, route_name)
          increase(interceptor_wake_duration_seconds_count{job="kedahttp-interceptor"}[5m]) > 0
        for: 10m
        labels:
          severity: warning
      - alert: KedaHttpWaitingRoomFull
        annotations:
          description: Requests for {{ $labels.route_namespace }}/{{ $labels.route_name }} are turned
            away.
          summary: A waiting room keeps overflowing.
        expr: |
          sum by (namespace, route_namespace, route_name) (
            rate(interceptor_cold_start_rejections_total{job="kedahttp-interceptor"}[5m])
          ) > 0
        for: 10m
        labels:
          severity: warning
      - alert: KedaHttpRouteFailing
        annotations:
          description: '{{ $value | humanizePercentage }} of the requests for {{ $labels.route_namespace
            }}/{{ $labels.route_name }} fail.'
          summary: The interceptor gets no answer from an app.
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
        labels:
          severity: warning
ServiceMonitor/keda-add-ons-http-interceptor:
  apiVersion: monitoring.coreos.com/v1
  kind: ServiceMonitor
  metadata:
    labels:
      app.kubernetes.io/component: add-on
      app.kubernetes.io/name: http
      app.kubernetes.io/part-of: keda
    name: keda-add-ons-http-interceptor
    namespace: '@NAMESPACE@'
  spec:
    endpoints:
    - interval: 30s
      port: metrics
      relabelings:
      - action: replace
        replacement: kedahttp-interceptor
        targetLabel: job
    selector:
      matchLabels:
        app.kubernetes.io/instance: interceptor
        app.kubernetes.io/name: http
        app.kubernetes.io/part-of: keda
ServiceMonitor/keda-add-ons-http-operator:
  apiVersion: monitoring.coreos.com/v1
  kind: ServiceMonitor
  metadata:
    labels:
      app.kubernetes.io/component: add-on
      app.kubernetes.io/name: http
      app.kubernetes.io/part-of: keda
    name: keda-add-ons-http-operator
    namespace: '@NAMESPACE@'
  spec:
    endpoints:
    - interval: 30s
      port: metrics-http
      relabelings:
      - action: replace
        replacement: kedahttp-operator
        targetLabel: job
    selector:
      matchLabels:
        app.kubernetes.io/instance: operator
        app.kubernetes.io/name: http
        app.kubernetes.io/part-of: keda
ServiceMonitor/keda-add-ons-http-scaler:
  apiVersion: monitoring.coreos.com/v1
  kind: ServiceMonitor
  metadata:
    labels:
      app.kubernetes.io/component: add-on
      app.kubernetes.io/name: http
      app.kubernetes.io/part-of: keda
    name: keda-add-ons-http-scaler
    namespace: '@NAMESPACE@'
  spec:
    endpoints:
    - interval: 30s
      port: metrics
      relabelings:
      - action: replace
        replacement: kedahttp-scaler
        targetLabel: job
    selector:
      matchLabels:
        app.kubernetes.io/instance: external-scaler
        app.kubernetes.io/name: http
        app.kubernetes.io/part-of: keda
