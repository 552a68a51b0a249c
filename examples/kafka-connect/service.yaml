# Without `capture` the operator runs no pod. The client finds the service's instance through the
# Kubernetes Service connect-ystream, as in strimzi.yaml and connector.json.
apiVersion: ystream.dev/v1alpha1
kind: YStreamService
metadata:
  name: connect
spec:
  databaseRef:
    name: prod
  serverName: CONNECT_SALES
  # With no capture Secret, the operator cannot know the user of the connector. Only this user may attach.
  connectUser: CDC
  scope:
    tables: [SALES.CUSTOMERS, SALES.ORDERS]
  retention:
    # The operator cannot see a snapshot that runs elsewhere, so allow enough time for it.
    idleTimeout: 48h
