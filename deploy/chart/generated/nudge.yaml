# Made by tools/chart. Edit the kustomize manifests instead.
ClusterRole/keda-add-ons-http-operator:
  rules:
  - apiGroups:
    - ''
    resources:
    - pods
    verbs:
    - list
    - watch
    - patch
  - apiGroups:
    - discovery.k8s.io
    resources:
    - endpointslices
    verbs:
    - create
    - patch
    - delete
Deployment/keda-add-ons-http-operator:
  spec:
    template:
      spec:
        containers:
        - env:
          - name: KEDA_HTTP_NUDGE
            value: 'true'
          name: operator
ValidatingAdmissionPolicy/keda-add-ons-http-nudge:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    labels:
      app.kubernetes.io/component: add-on
      app.kubernetes.io/name: http
      app.kubernetes.io/part-of: keda
    name: keda-add-ons-http-nudge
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
        - UPDATE
        resources:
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
    validations:
    - expression: |-
        request.resource.resource != 'pods' || variables.keepsAnnotations && variables.versions[0].spec == variables.versions[1].spec && ['labels', 'finalizers', 'ownerReferences'].all(k,

          variables.versions[0].metadata[?k] == variables.versions[1].metadata[?k]) ||
        variables.intercepts
      message: kedahttp may change only its own annotation on a Pod
    - expression: |-
        request.resource.resource != 'endpointslices' || variables.versions.all(o,

          (!has(o.endpoints) || o.endpoints == null || size(o.endpoints) == 0) &&
          ['endpointslice.kubernetes.io/managed-by', 'kubernetes.io/service-name'].all(k,
            o.metadata.?labels[?k].orValue('') == 'probed.http.keda.sh')) ||
        variables.intercepts
      message: kedahttp may write only its own EndpointSlices, with no endpoints
    variables:
    - expression: '[dyn(oldObject), dyn(object)].filter(o, o != null)'
      name: versions
    - expression: authorizer.group('').resource('services').namespace(request.namespace).check('patch')
        .allowed()
      name: intercepts
    - expression: |-
        variables.versions.all(o, o.metadata.?annotations.orValue({}).all(k,

          k == 'http.keda.sh/nudged-at' ||
          k == 'controller.kubernetes.io/pod-deletion-cost' && variables.versions.all(v,
            v.metadata.?annotations[?k].orValue('-7411') == '-7411') ||
          variables.versions[0].metadata.?annotations[?k] ==
          variables.versions[1].metadata.?annotations[?k]))
      name: keepsAnnotations
ValidatingAdmissionPolicyBinding/keda-add-ons-http-nudge:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    labels:
      app.kubernetes.io/component: add-on
      app.kubernetes.io/name: http
      app.kubernetes.io/part-of: keda
    name: keda-add-ons-http-nudge
  spec:
    policyName: keda-add-ons-http-nudge
    validationActions:
    - Deny
