{{- $name := include "fieldkeeper.fullname" . -}}
{{- $policies := include "fieldkeeper.policies" . -}}
{{- $address := .Values.bindAddress | empty | ternary "" (printf "[%s]" .Values.bindAddress) -}}
{{- if has (int .Values.opsPort) (list (int .Values.port) (int .Values.service.port)) -}}
{{- fail "opsPort must differ from port and from service.port" -}}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "fieldkeeper.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    # On the host's network, an extra pod would need a node to spare.
    rollingUpdate:
      maxSurge: {{ ternary 0 1 .Values.hostNetwork }}
      maxUnavailable: {{ ternary 1 0 .Values.hostNetwork }}
  selector:
    matchLabels:
      {{- include "fieldkeeper.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "fieldkeeper.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        checksum/policies: {{ print $policies .Values.clientCertificate.ca | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.preStopSeconds 20 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if not .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "fieldkeeper.selectorLabels" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: fieldkeeper
          image: {{ include "fieldkeeper.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --watch
            - --name={{ $name }}
            - --namespace=$(POD_NAMESPACE)
            - --service={{ $name }}:{{ .Values.service.port }}
            - --bind={{ $address }}:{{ .Values.port }}
            - --ops-bind={{ $address }}:{{ .Values.opsPort }}
            - --probe-interval={{ .Values.probeInterval }}
            - --audit-values={{ .Values.audit.values }}
            - --tls-secret={{ include "fieldkeeper.secretName" . }}
            {{- if eq .Values.certificates.mode "self-managed" }}
            - --issue-certificates
            - --certificate-lifetime={{ .Values.certificates.lifetime }}
            - --ca-lifetime={{ .Values.certificates.caLifetime }}
            {{- end }}
            {{- if not .Values.events.enabled }}
            - --no-events
            {{- end }}
            {{- if .Values.reports.enabled }}
            - --report-interval={{ .Values.reports.interval }}
            - --report-max-age={{ .Values.reports.maxAge }}
            {{- else }}
            - --no-reports
            {{- end }}
            - --policy=/etc/fieldkeeper/policies.yaml
            - --policy-config-map={{ $name }}-policies
            {{- range .Values.controlPlane }}
            - {{ printf "--control-plane=%s" . | quote }}
            {{- end }}
            {{- if .Values.clientCertificate.ca }}
            - --client-ca=/etc/fieldkeeper/client-ca.crt
            {{- else if .Values.clientCertificate.names }}
            {{- fail "clientCertificate.names needs clientCertificate.ca" }}
            {{- end }}
            {{- range .Values.clientCertificate.names }}
            - {{ printf "--client-name=%s" . | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ . | quote }}
            {{- end }}
          env:
            {{- range $variable, $field := dict "POD_NAMESPACE" "metadata.namespace" "POD_IP" "status.podIP" }}
            - name: {{ $variable }}
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: {{ $field }}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: webhook
              containerPort: {{ .Values.port }}
            - name: ops
              containerPort: {{ .Values.opsPort }}
          startupProbe:
            httpGet: {path: /healthz, port: ops}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: ops}
            periodSeconds: 3
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: ops}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop:
              sleep:
                seconds: {{ .Values.preStopSeconds }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: policies, mountPath: /etc/fieldkeeper, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: policies
          configMap:
            name: {{ $name }}-policies
        # In memory, for it holds the serving key.
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
