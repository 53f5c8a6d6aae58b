# RBAC can only give the operator every object of a kind. This holds it to those that it made, and
# to its own marks on others'. It applies to nobody else.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: keda-add-ons-http-operator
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
        resources: [services, pods]
        operations: &writes [CREATE, UPDATE, DELETE]
      - apiGroups: [discovery.k8s.io]
        apiVersions: [v1]
        resources: [endpointslices]
        operations: *writes
      - apiGroups: [networking.k8s.io]
        apiVersions: [v1]
        resources: [networkpolicies]
        operations: *writes
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [cronjobs]
        operations: *writes
      - apiGroups: [http.keda.sh]
        apiVersions: [v1beta1]
        resources: [interceptorroutes]
        operations: *writes
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        resources: [mutatingwebhookconfigurations]
        operations: *writes
  matchConditions:
    # In any namespace, since kustomize would not follow a change of it into this text.
    - name: is-the-operator
      expression: >-
        request.userInfo.username.startsWith('system:serviceaccount:') &&
        request.userInfo.username.endsWith(':keda-add-ons-http-operator')
  variables:
    - name: resource
      expression: request.resource.resource
    # The object before and after, where there is one.
    - name: versions
      expression: "[dyn(oldObject), dyn(object)].filter(o, o != null)"
    - name: labels
      expression: "variables.versions.map(o, has(o.metadata.labels) ? o.metadata.labels : {})"
    # What it may change on another's object: a field of its spec, and a label.
    - name: field
      expression: >-
        {'services': 'selector', 'pods': 'schedulingGates', 'cronjobs': 'suspend'}
        [?variables.resource].orValue('')
    - name: mark
      expression: >-
        variables.resource == 'cronjobs' ? 'http.keda.sh/suspended' : ''
    # The component `nudge` writes these annotations, and the slices of probed.http.keda.sh.
    - name: keepsAnnotations
      expression: >-
        variables.versions.all(o, o.metadata.?annotations.orValue({}).all(k,
          variables.resource == 'pods' && (k == 'http.keda.sh/nudged-at' ||
            k == 'controller.kubernetes.io/pod-deletion-cost' && variables.versions.all(v,
              v.metadata.?annotations[?k].orValue('-7411') == '-7411')) ||
          variables.versions[0].metadata.?annotations[?k] ==
          variables.versions[1].metadata.?annotations[?k]))
    - name: keepsMetadata
      expression: >-
        request.operation == 'UPDATE' && variables.keepsAnnotations &&
        ['finalizers', 'ownerReferences'].all(k,
          variables.versions[0].metadata[?k] == variables.versions[1].metadata[?k]) &&
        variables.labels.all(labels, labels.all(k,
          k == variables.mark || variables.labels[0][?k] == variables.labels[1][?k]))
    - name: keepsTheRest
      expression: >-
        variables.keepsMetadata && variables.versions.all(o, o.spec.all(k, k == variables.field ||
          variables.versions[0].spec[?k] == variables.versions[1].spec[?k]))
  validations:
    - message: kedahttp may write only its own EndpointSlices
      expression: >-
        variables.resource != 'endpointslices' || variables.labels.all(labels,
          labels[?'endpointslice.kubernetes.io/managed-by'].orValue('') in
          ['kedahttp', 'probed.http.keda.sh'])
    - message: kedahttp may not intercept the cluster's own Services
      expression: >-
        !(variables.resource in ['endpointslices', 'services']) || request.operation == 'DELETE' ||
        !(request.namespace.startsWith('kube-') || request.namespace == 'default' &&
          (request.name == 'kubernetes' || variables.labels.exists(labels,
            labels[?'kubernetes.io/service-name'].orValue('') == 'kubernetes')))
    - message: kedahttp may write only twin Services, and its own key in another's selector
      expression: >-
        variables.resource != 'services' ||
        variables.labels.all(labels, 'http.keda.sh/twin-of' in labels) &&
        variables.versions.all(o, o.metadata.name.contains('-kedahttp') &&
          o.spec.?clusterIP.orValue('') == 'None' && !has(o.spec.externalIPs)) ||
        variables.keepsTheRest && variables.versions.all(o, o.spec.?selector.orValue({}).all(k,
          k == 'http.keda.sh/intercepted' ||
          variables.versions[0].spec.?selector[?k] == variables.versions[1].spec.?selector[?k]))
    - message: kedahttp may only lift its own scheduling gate from a Pod
      expression: >-
        variables.resource != 'pods' || variables.keepsTheRest &&
        variables.versions[1].spec.?schedulingGates.orValue([]) ==
        variables.versions[0].spec.?schedulingGates.orValue([]).filter(gate,
          gate.name != 'http.keda.sh/environment')
    - message: kedahttp may only suspend a CronJob, with its mark, and resume one that has it
      expression: >-
        variables.resource != 'cronjobs' || variables.keepsTheRest &&
        variables.mark in variables.labels[
          variables.versions[1].spec.?suspend.orValue(false) && variables.mark in variables.labels[1]
          ? 1 : 0]
    - message: kedahttp may write only the routes that it makes from labels
      expression: >-
        variables.resource != 'interceptorroutes' ||
        variables.labels.all(labels, 'http.keda.sh/generated-from' in labels)
    - message: kedahttp may write only its own NetworkPolicies, on the interceptors' ingress
      expression: >-
        variables.resource != 'networkpolicies' ||
        variables.labels.all(labels, 'http.keda.sh/intercepted-ports' in labels) &&
        variables.versions.all(o, o.spec.policyTypes == ['Ingress'] &&
          o.spec.podSelector.?matchLabels[?'app.kubernetes.io/instance'].orValue('') == 'interceptor')
    - message: kedahttp may change only the caBundle of its own webhook
      expression: >-
        variables.resource != 'mutatingwebhookconfigurations' ||
        request.name == 'keda-add-ons-http-jobs' && variables.keepsMetadata &&
        variables.versions.all(o, size(o.webhooks) == 1 &&
          o.webhooks[0].all(k, k == 'clientConfig' ||
            variables.versions[0].webhooks[0][?k] == variables.versions[1].webhooks[0][?k]) &&
          o.webhooks[0].clientConfig.all(k, k == 'caBundle' ||
            variables.versions[0].webhooks[0].clientConfig[?k] ==
            variables.versions[1].webhooks[0].clientConfig[?k]))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: keda-add-ons-http-operator
  labels:
    app.kubernetes.io/name: http
    app.kubernetes.io/component: add-on
    app.kubernetes.io/part-of: keda
spec:
  policyName: keda-add-ons-http-operator
  validationActions: [Deny]
