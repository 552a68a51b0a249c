# The YashanDatabase of database.yaml, with limits on the archives that its services hold.
apiVersion: ystream.dev/v1alpha1
kind: YashanDatabase
metadata:
  name: prod
spec:
  instances:
    - {name: db-1, host: 127.0.0.1, port: 16881}
    - {name: db-2, host: 127.0.0.1, port: 16882}
  credentialsSecret:
    name: ystream-admin
  pollInterval: 2s
  # The disk space for held archives. The status then says when it will be full.
  archiveCapacity: 2Ti
  # A service that exceeds these limits only gets a warning.
  defaultRetention:
    idleTimeout: 12h
    maxArchiveSize: 200Gi
  garbageCollection:
    # While this is true, automatic drops are only reported. A drop that you ask for still happens.
    # Run `kubectl ystream gc prod` before you remove it.
    dryRun: true
    # An unmanaged service is dropped only if its name matches. Others are only reported.
    unmanaged:
      namePattern: TMP_*
      idleTimeout: 7d
---
# A trial service. When it exceeds its limits, it is dropped and loses its position.
apiVersion: ystream.dev/v1alpha1
kind: YStreamService
metadata:
  name: trial
spec:
  databaseRef:
    name: prod
  scope:
    tables: [SALES.CUSTOMERS]
  retention:
    idleTimeout: 4h
    maxArchiveSize: 20Gi
    action: Drop
