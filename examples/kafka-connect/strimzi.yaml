# The connector of connector.json, for Strimzi. Apply service.yaml first.
# The tests compare the two connectors. They do not run Strimzi or Kafka Connect.
apiVersion: kafka.strimzi.io/v1  # In older Strimzi releases: v1beta2
kind: KafkaConnector
metadata:
  name: sales
  labels:
    # The name of your KafkaConnect. It needs the annotation strimzi.io/use-connector-resources: "true".
    strimzi.io/cluster: my-connect
spec:
  class: io.debezium.connector.yashandb.YashanDbConnector
  tasksMax: 1
  # A task fails if it starts while the service is stopped. Strimzi then restarts it.
  # The waits between restarts grow from 2 minutes to 1 hour.
  autoRestart:
    enabled: true
  config:
    topic.prefix: sales
    database.hostname: connect-ystream.default.svc
    database.port: "1688"
    database.url: jdbc:yasdb://connect-ystream.default.svc:1688/yasim
    database.dbname: yasim
    database.user: CDC
    database.password: ${env:CDC_PASSWORD}
    database.ystream.server.name: CONNECT_SALES
    table.include.list: SALES\.CUSTOMERS,SALES\.ORDERS
    # By default, Debezium leaves out TRUNCATE and the content of LOB columns.
    skipped.operations: none
    lob.enabled: "true"
    schema.history.internal.kafka.bootstrap.servers: kafka.example.com:9092
    schema.history.internal.kafka.topic: sales-schema-history
