# The policy that comes with the chart. Besides `enabled` and `name`, it takes any field of an OwnershipPolicy's spec.
defaultPolicy:
  enabled: true
  name: namespace-labels
  action: Audit
  # Under Strip or Deny, `failurePolicy` says what happens while no pod answers. The default, Protect, refuses only
  # the writes that a pod would surely stop. Ignore refuses none, and Fail refuses all that need a pod.
  match:
    resources: [namespaces]
  rules:
    - labels: ["*"]

# More policies, each as {name, spec}. They need no custom resource, and leave with the release.
policies: []

# User names, with globs, to treat as part of the control plane. See examples/openshift.yaml.
controlPlane: []

audit:
  # Which old and new values an audit line shows: labels (and annotations), all or none.
  values: labels

# Kubernetes Events on the objects whose writes are stripped or denied.
events:
  enabled: true

# A history of the audit lines that outlives the pods, as an OwnershipReport in each affected namespace.
reports:
  enabled: true
  # How often each pod saves what it has counted.
  interval: 15s
  # How long a row is kept after its last write.
  maxAge: 720h
  # Lets the roles view, edit and admin read the reports.
  aggregateToView: true

certificates:
  # self-managed, cert-manager or own-secret.
  mode: self-managed
  # For self-managed and cert-manager. Each is renewed with a third of its life left.
  lifetime: 2160h
  caLifetime: 17520h
  # For cert-manager: your own issuer, as {name, kind, group}. If empty, the chart makes a private CA.
  issuerRef: {}
  # For own-secret: a Secret in the release's namespace, with tls.crt, tls.key and ca.crt.
  secretName: ""

# Answer only a client with a certificate. The API server must be set up to present one.
clientCertificate:
  # The PEM of the CA that signed it. Empty turns the check off.
  ca: ""
  # The names to accept. Empty accepts any that the CA signed.
  names: []

# How often each pod proves, with a dry-run write, that the API server reaches the webhook.
probeInterval: 30s

image:
  # Build the Dockerfile, and push the image to a registry of your own.
  repository: fieldkeeper
  # The chart's appVersion, if empty.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2
# The pods' TLS port, which the control plane must be able to reach, and their port for health checks and metrics.
port: 8443
opsPort: 8080
# Empty listens on every address. "$(POD_IP)" listens on the pod's own, or with hostNetwork the node's.
bindAddress: ""
# For a control plane that has no route to pods. Restricted Pod Security forbids it.
hostNetwork: false

service:
  port: 443

resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    # One worker cannot use more than one core, so this limit never throttles it.
    cpu: "1"
    memory: 512Mi

# How long a stopping pod goes on answering, while the API servers learn that it is gone.
preStopSeconds: 10

priorityClassName: ""
tolerations: []
nodeSelector: {}
affinity: {}
# If empty, the pods spread over nodes and zones where they can.
topologySpreadConstraints: []
podAnnotations: {}
podLabels: {}
extraArgs: []
extraEnv: []

# No user or group id is set: the image has one, and OpenShift assigns its own.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

crd:
  # False, if something else installs and upgrades the CustomResourceDefinitions.
  install: true

networkPolicy:
  enabled: false
  # NetworkPolicy peers that may reach the TLS port, and the ops port. Empty allows any.
  apiServer: []
  monitoring: []

# These need the Prometheus operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

grafanaDashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

fullnameOverride: ""
