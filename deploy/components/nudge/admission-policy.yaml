# RBAC can only give the operator every pod and EndpointSlice. This holds it to its annotations on a
# pod, and to slices of its own that lead nowhere. It applies to nobody else.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: keda-add-ons-http-nudge
  labels:
    app.kubernetes.io/name: http
    app.kubernetes.io/component: add-on
    app.kubernetes.io/part-of: keda
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [UPDATE]
      - apiGroups: [discovery.k8s.io]
        apiVersions: [v1]
        resources: [endpointslices]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    # In any namespace, since kustomize would not follow a change of it into this text.
    - name: is-the-operator
      expression: >-
        request.userInfo.username.startsWith('system:serviceaccount:') &&
        request.userInfo.username.endsWith(':keda-add-ons-http-operator')
  variables:
    # The object before and after, where there is one.
    - name: versions
      expression: "[dyn(oldObject), dyn(object)].filter(o, o != null)"
    # Only the component `intercept` gives this right, and its own policy then judges these writes.
    - name: intercepts
      expression: >-
        authorizer.group('').resource('services').namespace(request.namespace).check('patch')
        .allowed()
    - name: keepsAnnotations
      expression: >-
        variables.versions.all(o, o.metadata.?annotations.orValue({}).all(k,
          k == 'http.keda.sh/nudged-at' ||
          k == 'controller.kubernetes.io/pod-deletion-cost' && variables.versions.all(v,
            v.metadata.?annotations[?k].orValue('-7411') == '-7411') ||
          variables.versions[0].metadata.?annotations[?k] ==
          variables.versions[1].metadata.?annotations[?k]))
  validations:
    - message: kedahttp may change only its own annotation on a Pod
      expression: >-
        request.resource.resource != 'pods' ||
        variables.keepsAnnotations && variables.versions[0].spec == variables.versions[1].spec &&
        ['labels', 'finalizers', 'ownerReferences'].all(k,
          variables.versions[0].metadata[?k] == variables.versions[1].metadata[?k]) ||
        variables.intercepts
    - message: kedahttp may write only its own EndpointSlices, with no endpoints
      expression: >-
        request.resource.resource != 'endpointslices' ||
        variables.versions.all(o,
          (!has(o.endpoints) || o.endpoints == null || size(o.endpoints) == 0) &&
          ['endpointslice.kubernetes.io/managed-by', 'kubernetes.io/service-name'].all(k,
            o.metadata.?labels[?k].orValue('') == 'probed.http.keda.sh')) ||
        variables.intercepts
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: keda-add-ons-http-nudge
  labels:
    app.kubernetes.io/name: http
    app.kubernetes.io/component: add-on
    app.kubernetes.io/part-of: keda
spec:
  policyName: keda-add-ons-http-nudge
  validationActions: [Deny]
