# A service for the connector of connector.json. Apply database.yaml of this folder first.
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
  # The operator stops and resumes this connector, and sets its address and its list of tables.
  connector:
    name: sales
    kafkaConnect: main
  retention:
    # The service looks idle while the connector takes its snapshot, so allow enough time for that.
    idleTimeout: 48h
