{{/* Fills .objects from generated/: the base, the autoscaler's overlay and the enabled components. */}}
{{- define "kedahttp.addLayers" }}
  {{- $values := .root.Values }}
  {{- $layers := list "base" $values.autoscaler }}
  {{- if and $values.crds.install (not $values.namespaced) }}
    {{- $layers = append $layers "crds" }}
  {{- end }}
  {{- range $key, $value := omit $values "global" }}
    {{- if and (kindIs "map" $value) (get $value "enabled") }}
      {{- $layers = append $layers (kebabcase $key) }}
      {{- range $option, $on := omit $value "enabled" }}
        {{- if and (kindIs "bool" $on) $on }}
          {{- $layers = append $layers (printf "%s-%s" (kebabcase $key) (kebabcase $option)) }}
        {{- end }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- if $values.namespaced }}
    {{- $layers = without $layers "intercept" "nudge" }}
  {{- end }}
  {{- range $name := $layers }}
    {{- $text := or ($.root.Files.Get (printf "generated/%s.%s.yaml" $name $values.autoscaler))
                    ($.root.Files.Get (printf "generated/%s.yaml" $name))
        | required (printf "generated/%s.yaml is missing: run tools/chart" $name) }}
    {{- $layer := fromYaml $text | toJson
        | replace "@NAMESPACE@" $.root.Release.Namespace
        | replace "@KEDA_NAMESPACE@" $values.networkPolicies.kedaNamespace
        | replace "@MONITORING_NAMESPACE@" $values.networkPolicies.monitoringNamespace
        | mustFromJson }}
    {{- if eq $name "monitoring" }}
      {{- range $layer }}
        {{- if .kind }}
          {{- include "kedahttp.addMetadata" (list . "labels" $values.monitoring.labels) }}
        {{- end }}
      {{- end }}
    {{- end }}
    {{- include "kedahttp.merge" (list $.objects $layer) }}
  {{- end }}
{{- end }}

{{/* Merges the second map into the first. List items are merged by name, or else appended; a key
that ends in "!" replaces. */}}
{{- define "kedahttp.merge" }}
  {{- $target := first . }}
  {{- range $key, $new := last . }}
    {{- $old := get $target $key }}
    {{- if hasSuffix "!" $key }}
      {{- $_ := set $target (trimSuffix "!" $key) $new }}
    {{- else if and (kindIs "map" $old) (kindIs "map" $new) }}
      {{- include "kedahttp.merge" (list $old $new) }}
    {{- else if and (kindIs "slice" $old) (kindIs "slice" $new) }}
      {{- range $item := $new }}
        {{- $namesake := dict }}
        {{- range $old }}
          {{- if and (kindIs "map" .) .name (eq (toString .name) (toString $item.name)) }}
            {{- $namesake = . }}
          {{- end }}
        {{- end }}
        {{- if $namesake }}
          {{- include "kedahttp.merge" (list $namesake $item) }}
        {{- else }}
          {{- $_ := set $target $key (append (get $target $key) $item) }}
        {{- end }}
      {{- end }}
    {{- else }}
      {{- $_ := set $target $key $new }}
    {{- end }}
  {{- end }}
{{- end }}

{{/* Takes an object, "labels" or "annotations", and a map. The object's own entries win. */}}
{{- define "kedahttp.addMetadata" }}
  {{- $metadata := (first .).metadata }}
  {{- $field := index . 1 }}
  {{- with last . }}
    {{- $_ := set $metadata $field (merge (get $metadata $field | default dict) .) }}
  {{- end }}
{{- end }}

{{/* What overlays/namespaced does. A component's own cluster-wide objects stay as they are. */}}
{{- define "kedahttp.confine" }}
  {{- range $key, $object := .objects }}
    {{- if dig "metadata" "labels" "rbac.authorization.k8s.io/aggregate-to-admin" "" $object }}
      {{- $_ := unset $.objects $key }}
    {{- else if and (hasPrefix "ClusterRole" .kind) (hasKey $.objects (print "Deployment/" .metadata.name)) }}
      {{- $_ := set . "kind" (trimPrefix "Cluster" .kind) }}
      {{- $_ := set .metadata "namespace" $.root.Release.Namespace }}
      {{- with .roleRef }}
        {{- $_ := set . "kind" "Role" }}
      {{- end }}
    {{- else if eq .kind "Deployment" }}
      {{- $container := first .spec.template.spec.containers }}
      {{- $prefix := eq $container.name "operator" | ternary "KEDA_HTTP_OPERATOR" "KEDA_HTTP" }}
      {{- $own := dict "fieldRef" (dict "fieldPath" "metadata.namespace") }}
      {{- $variable := dict "name" (printf "%s_WATCH_NAMESPACE" $prefix) "valueFrom" $own }}
      {{- $_ := set $container "env" (append $container.env $variable) }}
    {{- end }}
  {{- end }}
{{- end }}
