apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: debezium-data
  # It holds Debezium's offsets, so no tool may prune it.
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    helm.sh/resource-policy: keep
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
