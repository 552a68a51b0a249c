# A shared cluster (YAC). It uses the Secrets of database.yaml and minimal.yaml, and the ports of:
#   yasim serve --topology cluster --port 16890
apiVersion: ystream.dev/v1alpha1
kind: YashanDatabase
metadata:
  name: yac
spec:
  # Give each instance its own address. Do not use the cluster's load-balanced address.
  instances:
    - name: db-1
      host: 127.0.0.1
      port: 16891
      # Added to the capture pods of this instance, to keep them near it.
      scheduling:
        nodeSelector: {topology.kubernetes.io/zone: zone-a}
    - name: db-2
      host: 127.0.0.1
      port: 16892
      scheduling:
        nodeSelector: {topology.kubernetes.io/zone: zone-b}
  credentialsSecret:
    name: ystream-admin
---
# Runs on the instance with the fewest services. It moves when that instance is down for a minute.
apiVersion: ystream.dev/v1alpha1
kind: YStreamService
metadata:
  name: customers
spec:
  databaseRef:
    name: yac
  scope:
    tables: [SALES.CUSTOMERS]
  placement:
    failoverDelay: 1m
---
# Runs only on db-2.
apiVersion: ystream.dev/v1alpha1
kind: YStreamService
metadata:
  name: staff
spec:
  databaseRef:
    name: yac
  scope:
    tables: [HR.EMPLOYEES]
  placement:
    instance: db-2
  capture:
    credentialsSecret:
      name: cdc-user
    template:
      spec:
        containers:
          - name: client
            image: yasim
            command: [yasim, client, --offset-file, staff.offset]
