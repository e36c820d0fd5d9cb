{{- if .Values.crd.install }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  {{- include "fieldkeeper.crdMetadata" (list . "ownershippolicies.fieldkeeper.dev") | nindent 2 }}
spec:
  group: fieldkeeper.dev
  scope: Cluster
  names:
    kind: OwnershipPolicy
    listKind: OwnershipPolicyList
    plural: ownershippolicies
    singular: ownershippolicy
    shortNames: [opol]
    categories: [fieldkeeper]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Action, type: string, jsonPath: .spec.action}
        - {name: Resources, type: string, jsonPath: .spec.match.resources}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Confirmed, type: date, jsonPath: .status.confirmedAt}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
      schema:
        openAPIV3Schema:
          {{- .Files.Get "schema/ownershippolicy.yaml" | fromYaml | toYaml | nindent 10 }}
{{- range $kind, $short := dict "OwnershipReport" "orep" "ClusterOwnershipReport" "corep" }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  {{- include "fieldkeeper.crdMetadata" (list $ (printf "%ss.fieldkeeper.dev" (lower $kind))) | nindent 2 }}
spec:
  group: fieldkeeper.dev
  scope: {{ hasPrefix "Cluster" $kind | ternary "Cluster" "Namespaced" }}
  names:
    kind: {{ $kind }}
    listKind: {{ $kind }}List
    plural: {{ lower $kind }}s
    singular: {{ lower $kind }}
    shortNames: [{{ $short }}]
    categories: [fieldkeeper]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Writes, type: integer, jsonPath: .totals.writes}
        - {name: Last, type: date, jsonPath: .totals.last}
        - {name: Decision, type: string, jsonPath: '.rows[0].decision'}
        - {name: Field, type: string, jsonPath: '.rows[0].path'}
        - {name: Writer, type: string, priority: 1, jsonPath: '.rows[0].user'}
        - {name: Resource, type: string, priority: 1, jsonPath: '.rows[0].resource'}
        - {name: Object, type: string, priority: 1, jsonPath: '.rows[0].name'}
      schema:
        openAPIV3Schema:
          {{- $.Files.Get "schema/ownershipreport.yaml" | fromYaml | toYaml | nindent 10 }}
{{- end }}
{{- end }}
