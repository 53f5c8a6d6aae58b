# kedahttp beside KEDA, which sets replicas, with the components of `full`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../keda-minimal
components:
  - ../../components/intercept
  - ../../components/no-wake
  - ../../components/nudge
  - ../../components/start-failures
  - ../../components/triggers
