# An InterceptorRoute has the fields of scaling-fields.yaml under spec.autoscaling.
- op: move
  from: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/idleAfter
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/autoscaling/properties/idleAfter
- op: move
  from: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/pollingInterval
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/autoscaling/properties/pollingInterval
- op: move
  from: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/triggers
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/autoscaling/properties/triggers
- op: move
  from: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/fallback
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/autoscaling/properties/fallback
- op: move
  from: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/advanced
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/autoscaling/properties/advanced
- op: move
  from: /spec/versions/0/schema/openAPIV3Schema/properties/spec/x-kubernetes-validations
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/autoscaling/x-kubernetes-validations
- op: move
  from: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/wakeOnDeploy
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/autoscaling/properties/wakeOnDeploy
- op: move
  from: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/dependsOn
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/autoscaling/properties/dependsOn
# After the move above, which takes the rules of spec with it.
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/x-kubernetes-validations
  value:
    - rule: >-
        has(self.target.port) || has(self.target.portName) ||
        has(self.intercept) && self.intercept && (!has(self.rules) || size(self.rules) == 0)
      fieldPath: .target
      message: set exactly one of port and portName
    - rule: >-
        has(self.intercept) && self.intercept ||
        !has(self.interceptWhile) && !has(self.interceptPorts)
      message: "interceptWhile and interceptPorts need intercept: true"
    - rule: >-
        !has(self.interceptWhile) || self.interceptWhile == 'Always' ||
        has(self.autoscaling) && has(self.autoscaling.keepSize) && self.autoscaling.keepSize
      message: "interceptWhile NotReady needs autoscaling.keepSize: true"
    - rule: >-
        !has(self.autoscaling) || !has(self.autoscaling.keepSize) || !self.autoscaling.keepSize ||
        !has(self.autoscaling.replicas)
      message: keepSize leaves the size to the workload or its HPA, so remove autoscaling.replicas
