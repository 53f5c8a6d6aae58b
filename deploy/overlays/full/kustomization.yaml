# `standalone` with each component that needs nothing else installed. The chart's defaults equal it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../standalone
components:
  - ../../components/intercept
  - ../../components/no-wake
  - ../../components/nudge
  - ../../components/start-failures
  - ../../components/triggers
