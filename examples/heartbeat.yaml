# The YashanDatabase of database.yaml, with a heartbeat. The service is Ready at once. Its condition
# UpToDate becomes true only after the DBA runs the SQL that `kubectl ystream doctor prod --sql` prints.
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
  heartbeat:
    table: SALES.YSTREAM_HEARTBEAT
    interval: 1m
---
apiVersion: ystream.dev/v1alpha1
kind: YStreamService
metadata:
  name: customers
spec:
  databaseRef:
    name: prod
  scope:
    tables: [SALES.CUSTOMERS]
  # Its client then has changes to acknowledge, even while the table is quiet.
  heartbeat: true
