# A service and its Strimzi KafkaConnector, in the namespace default. The other files of this folder are not needed.
apiVersion: ystream.dev/v1alpha1
kind: YStreamService
metadata:
  name: shop
spec:
  databaseRef:
    name: prod
  serverName: SHOP
  connectUser: CDC
  scope:
    tables: [SALES.CUSTOMERS, SALES.ORDERS]
  connector:
    name: shop
  retention:
    idleTimeout: 48h
---
apiVersion: kafka.strimzi.io/v1  # Before Strimzi 1.0: v1beta2
kind: KafkaConnector
metadata:
  name: shop
  labels:
    # The name of your KafkaConnect. It needs the annotation strimzi.io/use-connector-resources: "true".
    strimzi.io/cluster: my-connect
# Leave out `state`, which the operator sets, and `autoRestart`, which would repeat a refused login.
spec:
  class: io.debezium.connector.yashandb.YashanDbConnector
  tasksMax: 1
  config:
    topic.prefix: shop
    # The operator keeps these values in the ConfigMap shop-ystream.
    database.hostname: ${configmaps:default/shop-ystream:YSTREAM_HOST}
    database.port: ${configmaps:default/shop-ystream:YSTREAM_PORT}
    database.url: ${configmaps:default/shop-ystream:YSTREAM_JDBC_URL}
    database.dbname: ${configmaps:default/shop-ystream:YSTREAM_DATABASE}
    table.include.list: ${configmaps:default/shop-ystream:table.include.list}
    schema.history.internal.kafka.topic: shop-history-incarnation-${configmaps:default/shop-ystream:YSTREAM_INCARNATION}
    database.ystream.server.name: SHOP
    database.user: CDC
    database.password: ${env:CDC_PASSWORD}
    skipped.operations: none
    lob.enabled: "true"
    ystream.poll.timeout: "1"
    ystream.retry.max.attempts: "3"
    schema.history.internal.store.only.captured.tables.ddl: "true"
    schema.history.internal.kafka.bootstrap.servers: kafka.example.com:9092
    signal.enabled.channels: kafka
    signal.kafka.bootstrap.servers: kafka.example.com:9092
---
# Lets the workers read that ConfigMap.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: shop-settings
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [shop-ystream]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: shop-settings
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: shop-settings}
subjects:
  - {kind: ServiceAccount, name: my-connect-connect, namespace: default}
