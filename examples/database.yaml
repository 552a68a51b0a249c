# How the operator reaches one database. These values fit the simulator that `cargo xtask up` runs.
# For a real database, use your own hosts, ports and user.
apiVersion: v1
kind: Secret
metadata:
  name: ystream-admin
stringData:
  username: YSTREAM_ADMIN
  password: yasim
---
apiVersion: ystream.dev/v1alpha1
kind: YashanDatabase
metadata:
  name: prod
spec:
  # List every instance, including standbys, each with its own address. The operator finds the primary.
  instances:
    - name: db-1
      host: 127.0.0.1
      port: 16881
    - name: db-2
      host: 127.0.0.1
      port: 16882
  credentialsSecret:
    name: ystream-admin
  # The default is 10s. With 2s, you see changes sooner.
  pollInterval: 2s
