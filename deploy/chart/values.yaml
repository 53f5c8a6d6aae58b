# Who sets replicas: builtin (the operator), or keda, which must be installed already.
autoscaler: builtin
# Serve only the release's namespace, with Roles only. The CRDs are then left out.
namespaced: false
# The CRDs are upgraded with the release, and stay when it is uninstalled.
crds:
  install: true

# `tools/images` writes the first three to build/images/values.yaml.
image:
  # Required, since no images are published.
  registry: ""
  # The default is the chart's appVersion. Pods are replaced only when it changes.
  tag: ""
  # Of the nodes that can run the images, such as [amd64]. Empty for any.
  architectures: []
  pullPolicy: ""
# [{name: my-secret}]
imagePullSecrets: []
# For every object.
commonLabels: {}
commonAnnotations: {}
# Makes the interceptors' shared token, which upstream.maxConcurrencyPerPod needs. Only where Helm
# can read the cluster: see docs/proxy.md.
peerToken:
  create: false

# Each of these is the kustomize component of that name: see deploy/README.md.
highAvailability:
  enabled: false
intercept:
  # Sleeping by label. `namespaced` leaves it out.
  enabled: true
istio:
  enabled: false
monitoring:
  enabled: false
  # The operator's metrics over HTTPS, for a token only: see docs/operating.md.
  authenticated: false
  # For its objects, such as the label that your Prometheus selects by.
  labels: {}
networkPolicies:
  enabled: false
  kedaNamespace: keda
  monitoringNamespace: monitoring
noWake:
  enabled: true
  # Of the answer for a sleeping app, and rules beside the shipped ones: see docs/sleeping.md.
  statusCode: 503
  extraRules: []
nudge:
  # Starts that do not wait for the kubelet's timers. `namespaced` leaves it out.
  enabled: true
startFailures:
  enabled: true
tls:
  enabled: false
  secretName: keda-add-ons-http-interceptor-tls
triggers:
  enabled: true
webhook:
  enabled: false
  secretName: keda-add-ons-http-webhook
  # The PEM of the certificate's authority. Leave it empty for cert-manager to fill in.
  caBundle: ""

# Each of the three services takes these. What is left out stays as in the kustomize manifests.
#
#   image: registry.example/keda-http-scaler@sha256:…   # the whole name, in place of `image`
#   replicas: 3                    # of an interceptor that has an autoscaler, the minimum
#   resources: {}                  # replaces both requests and limits
#   env:                           # See docs/reference/settings.md. Objects follow a changed port.
#     KEDA_HTTP_ZAP_LOG_LEVEL: debug
#     OTEL_EXPORTER_OTLP_HEADERS: {valueFrom: {secretKeyRef: {name: otlp, key: headers}}}
#   args: []                       # these three are added to the manifests' own
#   volumes: []
#   volumeMounts: []
#   nodeSelector: {}               # beside kubernetes.io/os: linux
#   tolerations: []
#   affinity: {}
#   topologySpreadConstraints: []
#   priorityClassName: ""
#   terminationGracePeriodSeconds: 615
#   podLabels: {}
#   podAnnotations: {}
#   serviceAccountAnnotations: {}
#
# The interceptor also takes:
#
#   maxReplicas: 50                # with `autoscaler: keda` or highAvailability
#   service:                       # the proxy's Service
#     type: LoadBalancer
#     annotations: {}
#     port: 8080
#     appProtocol: http
#     tlsPort: 8443
#     tlsAppProtocol: https
#     loadBalancerClass: service.k8s.aws/nlb
#     loadBalancerSourceRanges: [192.0.2.0/24]
#     externalTrafficPolicy: Local
#     internalTrafficPolicy: Cluster
#     trafficDistribution: PreferClose
#     ipFamilyPolicy: PreferDualStack
interceptor: {}
scaler: {}
operator: {}
