{{- if .Values.rbac.create }}
{{- /* The empty name stands for the whole cluster. */}}
{{- range $namespace := .Values.namespaces | default (list "") }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ include "ystream.globalName" $ }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "ystream.labels" $ | nindent 4 }}
rules:
  # patch is for finalizers, and for the annotation on a finished maintenance.
  - apiGroups: [ystream.dev]
    resources: [yashandatabases, ystreamservices, ystreammaintenances]
    verbs: [get, list, watch, patch]
  # For old maintenances that the plugin has made.
  - apiGroups: [ystream.dev]
    resources: [ystreammaintenances]
    verbs: [delete]
  - apiGroups: [ystream.dev]
    resources: [yashandatabases/status, ystreamservices/status, ystreammaintenances/status]
    verbs: [patch]
  # patch is for a capture pod's owner and annotations.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete]
  # The ledger, and what tells a client where its service runs.
  - apiGroups: [""]
    resources: [configmaps, services]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list, watch, create, update, delete]
  # Only their metadata is watched, but RBAC cannot say so.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch{{ if $.Values.rbac.copySecrets }}, create, update{{ end }}]
  # To stop and resume the connector in a YStreamService's spec.connector. Strimzi need not be installed.
  - apiGroups: [kafka.strimzi.io]
    resources: [kafkaconnectors]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ include "ystream.globalName" $ }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "ystream.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ include "ystream.globalName" $ }}
{{ include "ystream.subjects" $ }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "ystream.metadata" . | nindent 2 }}
rules:
  # RBAC cannot limit create to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ include "ystream.name" . }}]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "ystream.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "ystream.name" . }}
{{ include "ystream.subjects" . }}
{{- end }}
