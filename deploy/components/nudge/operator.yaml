apiVersion: apps/v1
kind: Deployment
metadata:
  name: keda-add-ons-http-operator
  namespace: keda
spec:
  template:
    spec:
      containers:
        - name: operator
          env:
            - name: KEDA_HTTP_NUDGE
              value: "true"
