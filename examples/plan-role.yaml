# Lets a pull request's CI run `kubectl ystream plan`. It can change nothing, and reads no Secret.
# Replace dba with the namespace of your YashanDatabase.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ystream-plan
  namespace: dba
---
# A stream that the files no longer have may be in any namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ystream-plan
rules:
  - apiGroups: [ystream.dev]
    resources: [yashandatabases, ystreamservices, ystreammaintenances]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ystream-plan
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: ystream-plan
subjects:
  - kind: ServiceAccount
    name: ystream-plan
    namespace: dba
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ystream-plan
  namespace: dba
rules:
  - apiGroups: [""]
    resources: [configmaps]
    # DATABASE-ledger, for each YashanDatabase.
    resourceNames: [prod-ledger]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ystream-plan
  namespace: dba
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ystream-plan
subjects:
  - kind: ServiceAccount
    name: ystream-plan
