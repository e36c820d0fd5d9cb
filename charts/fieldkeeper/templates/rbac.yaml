{{- $name := include "fieldkeeper.fullname" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "fieldkeeper.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "fieldkeeper.labels" . | nindent 4 }}
rules:
  - apiGroups: [fieldkeeper.dev]
    resources: [ownershippolicies]
    verbs: [list, watch]
  - apiGroups: [fieldkeeper.dev]
    resources: [ownershippolicies/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # To learn which field a custom resource's /scale writes.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  {{- if .Values.reports.enabled }}
  - apiGroups: [fieldkeeper.dev]
    resources: [ownershipreports, clusterownershipreports]
    verbs: [get, list, create, update, delete]
  # The same rows for dashboards, where those CRDs exist.
  - apiGroups: [openreports.io]
    resources: [reports]
    resourceNames: [fieldkeeper]
    verbs: [create, patch, delete]
  - apiGroups: [openreports.io]
    resources: [clusterreports]
    verbs: [create, patch, delete]
  {{- end }}
  # To learn what tenants may read, since reports and Events show them nothing else.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [view, "system:aggregate-to-view"]
    verbs: [get]
  {{- if .Values.events.enabled }}
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  {{- end }}
  # No `create`: a pod that outlives an uninstall must not bring them back.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "fieldkeeper.metadata" . | nindent 2 }}
# `create` with a name allows a server-side apply of that one object, and no other.
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ include "fieldkeeper.secretName" . | quote }}]
    verbs: [list, watch{{ if eq .Values.certificates.mode "self-managed" }}, create, patch{{ end }}]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $name }}-policies]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $name }}-policies-good]
    verbs: [get, patch]
  # For the probe's dry runs. No such ConfigMap is ever stored.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $name }}-probe]
    verbs: [create, patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}]
    verbs: [get, create, patch]
{{- if and .Values.reports.enabled .Values.reports.aggregateToView }}
---
# Whoever has the role view, edit or admin in a namespace may read its report, and none of them may change it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-report-reader
  labels:
    {{- include "fieldkeeper.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [fieldkeeper.dev]
    resources: [ownershipreports]
    verbs: [get, list, watch]
{{- end }}
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- end }}
  labels:
    {{- include "fieldkeeper.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
