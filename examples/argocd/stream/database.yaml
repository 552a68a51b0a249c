# The Secret is not in Git. Create it by hand, or in an earlier wave with your secrets tool.
apiVersion: ystream.dev/v1alpha1
kind: YashanDatabase
metadata:
  name: prod
  annotations:
    argocd.argoproj.io/sync-wave: "1"
    argocd.argoproj.io/sync-options: Prune=confirm,Delete=confirm
spec:
  instances:
    - {name: db-1, host: 127.0.0.1, port: 16881}
    - {name: db-2, host: 127.0.0.1, port: 16882}
  credentialsSecret:
    name: ystream-admin
