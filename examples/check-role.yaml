# Lets the account of plan-role.yaml also run `ystream-operator check --database`.
# Whoever can edit the CI job can then read the operator's database password.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ystream-check
  namespace: dba
rules:
  - apiGroups: [""]
    resources: [secrets]
    # The credentialsSecret of the YashanDatabase, and its caSecret if it has one.
    resourceNames: [ystream-admin]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ystream-check
  namespace: dba
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ystream-check
subjects:
  - kind: ServiceAccount
    name: ystream-plan
