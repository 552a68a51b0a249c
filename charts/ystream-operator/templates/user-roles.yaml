{{- if and .Values.rbac.create .Values.rbac.aggregate }}
# Services only. A YashanDatabase can send a Secret to any host, and a YStreamMaintenance can
# switch a database over, so those two are granted by hand.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "ystream.globalName" . }}:edit
  labels:
    {{- include "ystream.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [ystream.dev]
    resources: [ystreamservices]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "ystream.globalName" . }}:view
  labels:
    {{- include "ystream.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [ystream.dev]
    resources: [yashandatabases, ystreamservices, ystreammaintenances]
    verbs: [get, list, watch]
{{- end }}
