# How the operator reaches one database. These values fit the simulator that `cargo xtask up` runs;
# for a real database, put in your own hosts, ports and account.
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
  # Every instance, standbys too, each at an address of its own. The operator finds the primary.
  instances:
    - name: db-1
      host: 127.0.0.1
      port: 16881
    - name: db-2
      host: 127.0.0.1
      port: 16882
  credentialsSecret:
    name: ystream-admin
  # Quicker than the default of 10s, so that you see changes at once.
  pollInterval: 2s
  garbageCollection:
    # The service of a deleted YStreamService stays this long, so applying it again loses nothing.
    deletionGrace: 24h
