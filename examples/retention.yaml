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
  # The room that held archives may take on the disk. The status then says when they will fill it.
  archiveCapacity: 2Ti
  # Past these limits a service gets a warning, and nothing more.
  defaultRetention:
    idleTimeout: 12h
    maxArchiveSize: 200Gi
  garbageCollection:
    # Nothing is dropped while this is true. See `kubectl ystream gc prod` before you remove it.
    dryRun: true
    deletionGrace: 24h
    # Services made by hand are only reported, unless their name matches.
    unmanaged:
      namePattern: TMP_*
      idleTimeout: 7d
---
# A trial that may lose its position rather than fill the database's disk.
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
