# Apply this with kustomization.yaml, which adds the fields that it shares with routes.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sleeppolicies.http.keda.sh
spec:
  group: http.keda.sh
  scope: Cluster
  names:
    kind: SleepPolicy
    listKind: SleepPolicyList
    plural: sleeppolicies
    singular: sleeppolicy
  versions:
    - name: v1beta1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: IdleAfter
          type: string
          jsonPath: .spec.idleAfter
        - name: Otherwise
          type: string
          jsonPath: .spec.otherwise
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: >-
            When the namespaces and Services sleep whose label http.keda.sh/sleep names it. The one
            named default applies to the value true. While it has a mistake they stay awake, and an
            Event on each says why.
          type: object
          required: [spec]
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: The policy.
              type: object
              x-kubernetes-validations:
                - rule: "!has(self.otherwise) || self.otherwise != 'Closed' || has(self.awake)"
                  message: otherwise Closed needs the hours in awake
              properties:
                idleAfter:
                  description: >-
                    How long after the last call it sleeps, such as 30m, 2h or 1d, or `auto` as in a
                    route. The default is 15m. The annotation http.keda.sh/idle-after on the
                    labelled object overrides it.
                  type: string
                  maxLength: 64
                  x-kubernetes-validations:
                    - rule: >-
                        self.matches('^ *([0-9]*[.]?[0-9]+ *[smhdwSMHDW][A-Za-z]* *)+$') ||
                        self.matches('^ *(?i:auto) *([0-9.][0-9. A-Za-z]+- *[0-9.][0-9. A-Za-z]+)?$')
                      message: must be a number and its unit, as in 30m, 2h or 1d, or auto, or auto 5m-2h
                awake:
                  description: Office hours, in which it is awake with or without calls.
                  type: object
                  required: [timezone, start, end]
                  properties:
                    timezone:
                      description: An IANA name, such as Europe/Berlin.
                      type: string
                      maxLength: 64
                      x-kubernetes-validations:
                        - rule: self.matches('^([A-Z][-+_A-Za-z0-9]*/)*[A-Z][-+_A-Za-z0-9]*$')
                          message: must be an IANA name such as Europe/Berlin, with its capitals
                    start:
                      description: When they begin, as a cron expression such as "0 8 * * 1-5".
                      type: string
                      maxLength: 256
                    end:
                      description: When they end, as a cron expression such as "0 19 * * 1-5".
                      type: string
                      maxLength: 256
                otherwise:
                  description: >-
                    What happens outside those hours. With OnDemand, the default, any call wakes it.
                    With Closed no call or Job does, and callers are told until when. The annotation
                    http.keda.sh/awake-until on one of its routes opens it all the same.
                  type: string
                  enum: [OnDemand, Closed]
                cronJobs:
                  description: >-
                    With Wake, the default, a CronJob's run wakes a labelled namespace. With Suspend
                    its CronJobs are suspended while it sleeps.
                  type: string
                  enum: [Wake, Suspend]
