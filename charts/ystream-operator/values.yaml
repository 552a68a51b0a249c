# The operator's image. A packaged chart names the image of its release.
# If you install from source, build the Dockerfile and set the repository.
image:
  repository: ystream-operator
  # Default: the chart's appVersion.
  tag: ""
  # A digest (sha256:...) is used instead of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# YashanDB's C client, and its ODBC driver if you use ODBC. The operator reads them from /opt/yashandb.
# Set image or volume. Set neither if the operator's image already contains the files.
driver:
  # An image that contains `cp`, and the files in imagePath. An init container copies the files.
  image: ""
  imagePath: /opt/yashandb
  # A volume that contains the files. Example: {persistentVolumeClaim: {claimName: yashandb-driver}}
  volume: {}
  # The next three paths are relative to /opt/yashandb. This one is the ODBC driver.
  library: lib/libyas_odbc.so
  # To use the C client without ODBC, set this to lib/libyascli.so.
  clientLibrary: ""
  # The folders for LD_LIBRARY_PATH.
  libraryPath: [lib]

# One replica is the leader and does the work. If it fails, another replica becomes the leader.
replicas: 2

# The namespaces to watch. They must exist. Empty means all namespaces.
# With a list, the operator gets a Role in each namespace, and no ClusterRole.
namespaces: []
# Manage only the YashanDatabases that have these labels. Example: tier=prod
selector: ""

log:
  # text or json.
  format: text
  # error, warn, info or debug.
  level: info
# More flags for `ystream-operator run`. Example: [--query-timeout=20s]
extraArgs: []
# More environment variables. Example: [{name: TZ, value: Asia/Shanghai}]
extraEnv: []
# More volumes for the operator's pod. Example: [{name: ca, configMap: {name: company-ca}}]
# Do not use the names tmp and driver.
extraVolumes: []
# Where the operator's container mounts them. Example: [{name: ca, mountPath: /etc/company, readOnly: true}]
extraVolumeMounts: []

crds:
  # If you install the chart more than once in a cluster, leave this true in only one installation.
  # `helm uninstall` does not delete the CRDs.
  install: true

rbac:
  create: true
  # The operator writes a copy of a capture Secret if a value ends in a newline, or has a $ that a preset must escape.
  # With false, the operator cannot write any Secret, and such a service is Stalled.
  copySecrets: true
  # Lets the built-in roles edit and admin manage YStreamServices. Lets the role view read all three kinds.
  aggregate: true

serviceAccount:
  create: true
  # Default: the name of the Deployment.
  name: ""
  annotations: {}

resources:
  requests: {cpu: 50m, memory: 128Mi}
  # Each connection to a database instance is a process. Increase the limit if you have many databases.
  limits: {memory: 1Gi}

# These two settings meet the Pod Security level `restricted`.
# If your cluster assigns the user and group, set runAsUser and runAsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

# Labels for every object of this chart, and for the operator's pods. Example: {team: dba}
# No selector uses them, so you can change them later. The chart sets these labels itself, and refuses
# them here: app.kubernetes.io/name, instance, version and managed-by.
commonLabels: {}
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
# Default: the replicas prefer different nodes.
affinity: {}
# If an entry has no labelSelector, the chart adds one that selects the operator's pods.
# Example: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway}]
topologySpreadConstraints: []

# The next two settings help the operator's pods to resolve database hosts. They do not apply to capture pods.
# Example: [{ip: 192.0.2.10, hostnames: [db1.example.com]}]
hostAliases: []
# Example: {searches: [db.example.com]}
dnsConfig: {}

# A NetworkPolicy for the operator's pods. It does not apply to capture pods.
networkPolicy:
  enabled: false
  # Who may connect to the metrics port. Empty means everyone. All other ports are closed.
  # Example: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
  metricsFrom: []
  # Where the operator may connect to. Empty means everywhere.
  # If you give a list, it must include the Kubernetes API server and every database instance.
  # `kubectl get endpointslice kubernetes --namespace default` shows the API server's addresses and port.
  # The chart adds DNS on port 53. If your DNS pods use another port, add that too.
  # Example:
  #   - {to: [{ipBlock: {cidr: 192.0.2.1/32}}], ports: [{port: 6443}]}
  #   - {to: [{ipBlock: {cidr: 198.51.100.0/24}}], ports: [{port: 1688}]}
  egress: []

# The chart creates it only if there is more than one replica.
podDisruptionBudget:
  enabled: true

# serviceMonitor and prometheusRule need the CRDs of the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# The alerts. Each has the label `namespace`, which is the operator's namespace.
prometheusRule:
  enabled: false
  labels: {}
  # An alert fires above each of these limits: the archives that one service holds, the lag of
  # one service, and the number of services in one database.
  heldArchiveGiB: 100
  lagSeconds: 300
  slotsUsed: 28
  # The two disk alerts fire this many hours before held archives fill their space.
  archiveFullWarningHours: 12
  archiveFullCriticalHours: 2

# A Grafana dashboard, in a ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
  annotations: {}

# The name of the Deployment and the other objects. Default: a name based on the Helm release.
fullnameOverride: ""
