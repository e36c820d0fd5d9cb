{{/* The name of nearly everything in the release. It is short enough for a Service, and leaves room for a suffix. */}}
{{- define "fieldkeeper.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-fieldkeeper" .Release.Name) (contains "fieldkeeper" .Release.Name) -}}
{{- $name = regexMatch "^[a-z]" $name | ternary $name (print "r" $name) -}}
{{- .Values.fullnameOverride | default $name | replace "." "-" | trunc 50 | trimSuffix "-" -}}
{{- end }}

{{/* The commands find the pods by app.kubernetes.io/name, so no value overrides it. */}}
{{- define "fieldkeeper.selectorLabels" -}}
app.kubernetes.io/name: fieldkeeper
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "fieldkeeper.labels" -}}
{{ include "fieldkeeper.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | quote }}
{{- end }}

{{/* The metadata of a namespaced object that has the release's own name. */}}
{{- define "fieldkeeper.metadata" -}}
name: {{ include "fieldkeeper.fullname" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "fieldkeeper.labels" . | nindent 2 }}
{{- end }}

{{- define "fieldkeeper.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ with .Values.image.digest }}@{{ . }}{{ end }}
{{- end }}

{{/* Each mode has a Secret of its own, so that a change of mode never has two writers on one. */}}
{{- define "fieldkeeper.secretName" -}}
{{- if eq .Values.certificates.mode "own-secret" -}}
{{ required "certificates.mode=own-secret needs certificates.secretName" .Values.certificates.secretName }}
{{- else if .Values.certificates.secretName -}}
{{ fail "certificates.secretName is only used with certificates.mode=own-secret" }}
{{- else -}}
{{ include "fieldkeeper.fullname" . }}-{{ ternary "issued" "tls" (eq .Values.certificates.mode "cert-manager") }}
{{- end -}}
{{- end }}

{{/* The chart's policies, as YAML documents. */}}
{{- define "fieldkeeper.policies" -}}
{{- $policies := .Values.policies | default list -}}
{{- with .Values.defaultPolicy -}}
{{- if .enabled -}}
{{- $policies = prepend $policies (dict "name" .name "spec" (omit . "enabled" "name")) -}}
{{- end -}}
{{- end -}}
{{- $seen := dict -}}
{{- range $policies -}}
{{- if hasKey $seen .name -}}
{{- fail (printf "two policies are named %q: rename one, or set defaultPolicy.enabled=false" .name) -}}
{{- end -}}
{{- $_ := set $seen .name true -}}
---
{{ dict "apiVersion" "fieldkeeper.dev/v1alpha1" "kind" "OwnershipPolicy" "metadata" (dict "name" .name) "spec" .spec | toYaml }}
{{ end -}}
{{- end }}

{{/*
The metadata of a CRD, from (list $ NAME). CRDs are in templates/, because Helm never upgrades what is in crds/. They
are kept on uninstall, and the team's policies and history with them. Helm would refuse one that another release left,
without saying what to do.
*/}}
{{- define "fieldkeeper.crdMetadata" -}}
{{- $root := first . -}}
{{- $name := last . -}}
{{- $annotations := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $name | dig "metadata" "annotations" dict -}}
{{- $owner := list (get $annotations "meta.helm.sh/release-namespace") (get $annotations "meta.helm.sh/release-name") | join "/" -}}
{{- if not (has $owner (list "/" (print $root.Release.Namespace "/" $root.Release.Name))) -}}
{{- fail (printf "the CRD %s belongs to the release %s. If that is still installed, set crd.install=false. If it is not, run this and try again:\n  kubectl annotate crd -l app.kubernetes.io/name=fieldkeeper --overwrite meta.helm.sh/release-namespace=%s meta.helm.sh/release-name=%s\n" $name $owner $root.Release.Namespace $root.Release.Name) -}}
{{- end -}}
name: {{ $name }}
annotations:
  helm.sh/resource-policy: keep
  argocd.argoproj.io/sync-options: Prune=false,Delete=false
labels:
  {{- include "fieldkeeper.labels" $root | nindent 2 }}
{{- end }}
