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
            - name: KEDA_HTTP_OPERATOR_WEBHOOK_CERT_DIR
              value: /certs/webhook
          ports:
            - name: webhook
              containerPort: 9443
          volumeMounts:
            - name: webhook-certificate
              mountPath: /certs/webhook
              readOnly: true
      volumes:
        - name: webhook-certificate
          secret:
            secretName: keda-add-ons-http-webhook
