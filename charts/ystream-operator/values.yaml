# No image is published. Build one from the Dockerfile, and push it to your registry.
image:
  repository: ystream-operator
  # Default: the chart's appVersion.
  tag: ""
  # sha256:…, in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# YashanDB's C client, and its ODBC driver if you use that, which appear at /opt/yashandb. Give an
# image or a volume, or neither if the operator's image already holds them there.
driver:
  # An image that has `cp`, and the files in imagePath. An init container copies them.
  image: ""
  imagePath: /opt/yashandb
  # Or any volume source, such as {persistentVolumeClaim: {claimName: yashandb-driver}}.
  volume: {}
  # These are relative to /opt/yashandb. The ODBC driver:
  library: lib/libyas_odbc.so
  # Or, in its place, the C client alone: lib/libyascli.so.
  clientLibrary: ""
  # The folders for LD_LIBRARY_PATH.
  libraryPath: [lib]

# One leads, and the others stand by.
replicas: 2

# The namespaces to watch, which must exist. Empty is all. A list gets Roles, and no ClusterRole.
namespaces: []
# Work only on the YashanDatabases with these labels, such as tier=prod.
selector: ""

log:
  # text or json.
  format: text
  # error, warn, info or debug.
  level: info
# More flags of `ystream-operator run`, such as --query-timeout=20s.
extraArgs: []
extraEnv: []

crds:
  # Turn it off in every release but one. An uninstall keeps the CRDs.
  install: true

rbac:
  create: true
  # Lets the operator write a trimmed copy of a capture Secret whose values end in a newline.
  # Without it the operator writes no Secret, and such a service stalls.
  copySecrets: true
  # Adds YStreamServices to the built-in roles edit and admin, and reading all three kinds to view.
  aggregate: true

serviceAccount:
  create: true
  # Default: the name of the Deployment.
  name: ""
  annotations: {}

resources:
  requests: {cpu: 50m, memory: 128Mi}
  # Each connection to an instance is a process, so raise it for many databases.
  limits: {memory: 1Gi}

# These two meet the Pod Security level `restricted`. Where the cluster assigns the ids, set them to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
# Default: the replicas prefer different nodes.
affinity: {}

# Made only with more than one replica.
podDisruptionBudget:
  enabled: true

# This one and the next need the Prometheus Operator's CRDs.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

prometheusRule:
  enabled: false
  labels: {}
  # What the alerts tolerate.
  heldArchiveGiB: 100
  lagSeconds: 300
  slotsUsed: 28
  # How long before held archives reach a database's archiveCapacity the two disk alerts fire.
  archiveFullWarningHours: 12
  archiveFullCriticalHours: 2

# A ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
  annotations: {}

# In place of the name made from the release's.
fullnameOverride: ""
