apiVersion: v1
kind: Service
metadata:
  name: keda-add-ons-http-webhook
  namespace: keda
  labels: &operator
    app.kubernetes.io/name: http
    app.kubernetes.io/component: add-on
    app.kubernetes.io/part-of: keda
    app.kubernetes.io/instance: operator
spec:
  selector: *operator
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: keda-add-ons-http-webhook
  labels:
    app.kubernetes.io/name: http
    app.kubernetes.io/component: add-on
    app.kubernetes.io/part-of: keda
  annotations:
    # With cert-manager, this fills in caBundle. Without it, it does nothing.
    cert-manager.io/inject-ca-from: keda/keda-add-ons-http-webhook
webhooks:
  - name: routes.http.keda.sh
    admissionReviewVersions: [v1]
    sideEffects: None
    # An operator that is down must not block a release. A mistake that gets by is Ready=False.
    failurePolicy: Ignore
    timeoutSeconds: 5
    clientConfig:
      service:
        name: keda-add-ons-http-webhook
        namespace: keda
        path: /validate
    rules:
      - apiGroups: [http.keda.sh]
        apiVersions: [v1alpha1, v1beta1]
        resources: [httpscaledobjects, interceptorroutes]
        operations: [CREATE, UPDATE]
        scope: Namespaced
