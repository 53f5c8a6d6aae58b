# Made by tools/chart. Edit the kustomize manifests instead.
ClusterRole/keda-add-ons-http-operator:
  rules:
  - apiGroups:
    - ''
    resources:
    - namespaces
    verbs:
    - list
    - watch
  - apiGroups:
    - http.keda.sh
    resources:
    - sleeppolicies
    verbs:
    - list
    - watch
  - apiGroups:
    - http.keda.sh
    resources:
    - interceptorroutes
    verbs:
    - create
    - patch
    - delete
  - apiGroups:
    - networking.k8s.io
    resources:
    - ingresses
    - networkpolicies
    verbs:
    - list
    - watch
  - apiGroups:
    - gateway.networking.k8s.io
    resources:
    - httproutes
    - grpcroutes
    verbs:
    - list
    - watch
  - apiGroups:
    - discovery.k8s.io
    resources:
    - endpointslices
    verbs:
    - create
    - patch
    - delete
  - apiGroups:
    - ''
    resources:
    - services
    verbs:
    - create
    - patch
    - delete
  - apiGroups:
    - ''
    resources:
    - pods
    verbs:
    - list
    - watch
    - patch
  - apiGroups:
    - batch
    resources:
    - cronjobs
    verbs:
    - list
    - watch
    - patch
  - apiGroups:
    - metrics.k8s.io
    resources:
    - pods
    verbs:
    - list
  - apiGroups:
    - admissionregistration.k8s.io
    resourceNames:
    - keda-add-ons-http-jobs
    resources:
    - mutatingwebhookconfigurations
    verbs:
    - list
    - watch
    - patch
Deployment/keda-add-ons-http-interceptor:
  spec:
    template:
      spec:
        containers:
        - env:
          - name: KEDA_HTTP_INTERCEPT
            value: 'true'
          name: interceptor
Deployment/keda-add-ons-http-operator:
  spec:
    template:
      spec:
        containers:
        - env:
          - name: KEDA_HTTP_INTERCEPT
            value: 'true'
          name: operator
          ports:
          - containerPort: 9444
            name: job-webhook
MutatingWebhookConfiguration/keda-add-ons-http-jobs:
  apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata:
    labels:
      app.kubernetes.io/component: add-on
      app.kubernetes.io/name: http
      app.kubernetes.io/part-of: keda
    name: keda-add-ons-http-jobs
  webhooks:
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: keda-add-ons-http-jobs
        namespace: '@NAMESPACE@'
        path: /gate
    failurePolicy: Ignore
    matchConditions:
    - expression: '!has(object.metadata.ownerReferences) || object.metadata.ownerReferences.all(owner,
        owner.kind == ''Job'' || !has(owner.controller) || !owner.controller)'
      name: a-job-or-no-controller
    name: jobs.http.keda.sh
    namespaceSelector:
      matchExpressions:
      - key: http.keda.sh/sleep
        operator: Exists
      - key: http.keda.sh/sleep
        operator: NotIn
        values:
        - 'false'
    rules:
    - apiGroups:
      - ''
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - pods
      scope: Namespaced
    sideEffects: None
    timeoutSeconds: 3
Role/keda-add-ons-http-interceptor-intercept:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    labels:
      app.kubernetes.io/component: add-on
      app.kubernetes.io/name: http
      app.kubernetes.io/part-of: keda
    name: keda-add-ons-http-interceptor-intercept
    namespace: '@NAMESPACE@'
  rules:
  - apiGroups:
    - http.keda.sh
    resources:
    - portreservations
    verbs:
    - list
    - watch
Role/keda-add-ons-http-operator-intercept:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    labels:
      app.kubernetes.io/component: add-on
      app.kubernetes.io/name: http
      app.kubernetes.io/part-of: keda
    name: keda-add-ons-http-operator-intercept
    namespace: '@NAMESPACE@'
  rules:
  - apiGroups:
    - http.keda.sh
    resources:
    - portreservations
    verbs:
    - list
    - watch
    - create
    - patch
    - delete
  - apiGroups:
    - networking.k8s.io
    resources:
    - networkpolicies
    verbs:
    - create
    - patch
    - delete
RoleBinding/keda-add-ons-http-interceptor-intercept:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    labels:
      app.kubernetes.io/component: add-on
      app.kubernetes.io/name: http
      app.kubernetes.io/part-of: keda
    name: keda-add-ons-http-interceptor-intercept
    namespace: '@NAMESPACE@'
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: keda-add-ons-http-interceptor-intercept
  subjects:
  - kind: ServiceAccount
    name: keda-add-ons-http-interceptor
    namespace: '@NAMESPACE@'
RoleBinding/keda-add-ons-http-operator-intercept:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    labels:
      app.kubernetes.io/component: add-on
      app.kubernetes.io/name: http
      app.kubernetes.io/part-of: keda
    name: keda-add-ons-http-operator-intercept
    namespace: '@NAMESPACE@'
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: keda-add-ons-http-operator-intercept
  subjects:
  - kind: ServiceAccount
    name: keda-add-ons-http-operator
    namespace: '@NAMESPACE@'
Service/keda-add-ons-http-interceptor-admin:
  spec:
    ipFamilyPolicy: PreferDualStack
Service/keda-add-ons-http-jobs:
  apiVersion: v1
  kind: Service
  metadata:
    labels:
      app.kubernetes.io/component: add-on
      app.kubernetes.io/instance: operator
      app.kubernetes.io/name: http
      app.kubernetes.io/part-of: keda
    name: keda-add-ons-http-jobs
    namespace: '@NAMESPACE@'
  spec:
    ports:
    - name: job-webhook
      port: 443
      targetPort: job-webhook
    selector:
      app.kubernetes.io/component: add-on
      app.kubernetes.io/instance: operator
      app.kubernetes.io/name: http
      app.kubernetes.io/part-of: keda
ValidatingAdmissionPolicy/keda-add-ons-http-operator:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    labels:
      app.kubernetes.io/component: add-on
      app.kubernetes.io/name: http
      app.kubernetes.io/part-of: keda
    name: keda-add-ons-http-operator
  spec:
    failurePolicy: Fail
    matchConditions:
    - expression: request.userInfo.username.startsWith('system:serviceaccount:') && request.userInfo.username.endsWith(':keda-add-ons-http-operator')
      name: is-the-operator
    matchConstraints:
      resourceRules:
      - apiGroups:
        - ''
        apiVersions:
        - v1
        operations:
        - CREATE
        - UPDATE
        - DELETE
        resources:
        - services
        - pods
      - apiGroups:
        - discovery.k8s.io
        apiVersions:
        - v1
        operations:
        - CREATE
        - UPDATE
        - DELETE
        resources:
        - endpointslices
      - apiGroups:
        - networking.k8s.io
        apiVersions:
        - v1
        operations:
        - CREATE
        - UPDATE
        - DELETE
        resources:
        - networkpolicies
      - apiGroups:
        - batch
        apiVersions:
        - v1
        operations:
        - CREATE
        - UPDATE
        - DELETE
        resources:
        - cronjobs
      - apiGroups:
        - http.keda.sh
        apiVersions:
        - v1beta1
        operations:
        - CREATE
        - UPDATE
        - DELETE
        resources:
        - interceptorroutes
      - apiGroups:
        - admissionregistration.k8s.io
        apiVersions:
        - v1
        operations:
        - CREATE
        - UPDATE
        - DELETE
        resources:
        - mutatingwebhookconfigurations
    validations:
    - expression: |-
        variables.resource != 'endpointslices' || variables.labels.all(labels,

          labels[?'endpointslice.kubernetes.io/managed-by'].orValue('') in
          ['kedahttp', 'probed.http.keda.sh'])
      message: kedahttp may write only its own EndpointSlices
    - expression: |-
        !(variables.resource in ['endpointslices', 'services']) || request.operation == 'DELETE' || !(request.namespace.startsWith('kube-') || request.namespace == 'default' &&

          (request.name == 'kubernetes' || variables.labels.exists(labels,
            labels[?'kubernetes.io/service-name'].orValue('') == 'kubernetes')))
      message: kedahttp may not intercept the cluster's own Services
    - expression: |-
        variables.resource != 'services' || variables.labels.all(labels, 'http.keda.sh/twin-of' in labels) && variables.versions.all(o, o.metadata.name.contains('-kedahttp') &&

          o.spec.?clusterIP.orValue('') == 'None' && !has(o.spec.externalIPs)) ||
        variables.keepsTheRest && variables.versions.all(o, o.spec.?selector.orValue({}).all(k,

          k == 'http.keda.sh/intercepted' ||
          variables.versions[0].spec.?selector[?k] == variables.versions[1].spec.?selector[?k]))
      message: kedahttp may write only twin Services, and its own key in another's selector
    - expression: |-
        variables.resource != 'pods' || variables.keepsTheRest && variables.versions[1].spec.?schedulingGates.orValue([]) == variables.versions[0].spec.?schedulingGates.orValue([]).filter(gate,

          gate.name != 'http.keda.sh/environment')
      message: kedahttp may only lift its own scheduling gate from a Pod
    - expression: |-
        variables.resource != 'cronjobs' || variables.keepsTheRest && variables.mark in variables.labels[

          variables.versions[1].spec.?suspend.orValue(false) && variables.mark in variables.labels[1]
          ? 1 : 0]
      message: kedahttp may only suspend a CronJob, with its mark, and resume one that has it
    - expression: variables.resource != 'interceptorroutes' || variables.labels.all(labels, 'http.keda.sh/generated-from'
        in labels)
      message: kedahttp may write only the routes that it makes from labels
    - expression: |-
        variables.resource != 'networkpolicies' || variables.labels.all(labels, 'http.keda.sh/intercepted-ports' in labels) && variables.versions.all(o, o.spec.policyTypes == ['Ingress'] &&

          o.spec.podSelector.?matchLabels[?'app.kubernetes.io/instance'].orValue('') == 'interceptor')
      message: kedahttp may write only its own NetworkPolicies, on the interceptors' ingress
    - expression: |-
        variables.resource != 'mutatingwebhookconfigurations' || request.name == 'keda-add-ons-http-jobs' && variables.keepsMetadata && variables.versions.all(o, size(o.webhooks) == 1 &&

          o.webhooks[0].all(k, k == 'clientConfig' ||
            variables.versions[0].webhooks[0][?k] == variables.versions[1].webhooks[0][?k]) &&
          o.webhooks[0].clientConfig.all(k, k == 'caBundle' ||
            variables.versions[0].webhooks[0].clientConfig[?k] ==
            variables.versions[1].webhooks[0].clientConfig[?k]))
      message: kedahttp may change only the caBundle of its own webhook
    variables:
    - expression: request.resource.resource
      name: resource
    - expression: '[dyn(oldObject), dyn(object)].filter(o, o != null)'
      name: versions
    - expression: 'variables.versions.map(o, has(o.metadata.labels) ? o.metadata.labels : {})'
      name: labels
    - expression: '{''services'': ''selector'', ''pods'': ''schedulingGates'', ''cronjobs'': ''suspend''}
        [?variables.resource].orValue('''')'
      name: field
    - expression: 'variables.resource == ''cronjobs'' ? ''http.keda.sh/suspended'' : '''''
      name: mark
    - expression: |-
        variables.versions.all(o, o.metadata.?annotations.orValue({}).all(k,

          variables.resource == 'pods' && (k == 'http.keda.sh/nudged-at' ||
            k == 'controller.kubernetes.io/pod-deletion-cost' && variables.versions.all(v,
              v.metadata.?annotations[?k].orValue('-7411') == '-7411')) ||
          variables.versions[0].metadata.?annotations[?k] ==
          variables.versions[1].metadata.?annotations[?k]))
      name: keepsAnnotations
    - expression: |-
        request.operation == 'UPDATE' && variables.keepsAnnotations && ['finalizers', 'ownerReferences'].all(k,

          variables.versions[0].metadata[?k] == variables.versions[1].metadata[?k]) &&
        variables.labels.all(labels, labels.all(k,

          k == variables.mark || variables.labels[0][?k] == variables.labels[1][?k]))
      name: keepsMetadata
    - expression: |-
        variables.keepsMetadata && variables.versions.all(o, o.spec.all(k, k == variables.field ||

          variables.versions[0].spec[?k] == variables.versions[1].spec[?k]))
      name: keepsTheRest
ValidatingAdmissionPolicyBinding/keda-add-ons-http-operator:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    labels:
      app.kubernetes.io/component: add-on
      app.kubernetes.io/name: http
      app.kubernetes.io/part-of: keda
    name: keda-add-ons-http-operator
  spec:
    policyName: keda-add-ons-http-operator
    validationActions:
    - Deny
