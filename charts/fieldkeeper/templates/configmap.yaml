{{- $name := printf "%s-policies" (include "fieldkeeper.fullname" .) -}}
{{- $policies := include "fieldkeeper.policies" . | toYaml | indent 2 | trim -}}
# One release cannot hold both a CRD that it upgrades and resources of that kind, so its policies are a file.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "fieldkeeper.labels" . | nindent 4 }}
    fieldkeeper.dev/policies: "true"
data:
  policies.yaml: {{ $policies }}
  {{- with .Values.controlPlane }}
  # Old pods take up new policies during an upgrade, and must spare the users that come with them.
  control-plane.txt: {{ join "\n" . | quote }}
  {{- end }}
  {{- with .Values.clientCertificate.ca }}
  client-ca.crt: {{ . | quote }}
  {{- end }}
---
# The pods fill in `data` with the last policies that had no mistake. A pod that starts after a bad edit enforces those.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-good
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "fieldkeeper.labels" . | nindent 4 }}
{{- if .Release.IsUpgrade }}
---
# The running pods refuse this copy if its policies have a mistake, which ends the upgrade before anything changes.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-check
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
  labels:
    {{- include "fieldkeeper.labels" . | nindent 4 }}
    fieldkeeper.dev/check-with: {{ .Chart.AppVersion | quote }}
data:
  policies.yaml: {{ $policies }}
{{- end }}
