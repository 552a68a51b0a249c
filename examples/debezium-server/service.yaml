# Debezium Server as the capture pod, writing to Kafka. It uses the Secret of minimal.yaml.
# The tests check the pod and its variables. They do not run Debezium.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: debezium-data
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: ystream.dev/v1alpha1
kind: YStreamService
metadata:
  name: debezium
spec:
  databaseRef:
    name: prod
  scope:
    tables: [SALES.ORDERS, SALES.CUSTOMERS]
  capture:
    credentialsSecret:
      name: cdc-user
    template:
      spec:
        automountServiceAccountToken: false
        securityContext:
          runAsNonRoot: true
          runAsUser: 185
          fsGroup: 185
          seccompProfile: {type: RuntimeDefault}
        containers:
          - name: debezium
            # Built from the Dockerfile next to this file.
            image: registry.example.com/debezium-server-yashandb:3.6
            # Debezium replaces $$, \$ and ${...} in its settings. A changed password would lock the
            # account, so this command writes each $ as \$ before it starts Debezium.
            command:
              - bash
              - -c
              - DEBEZIUM_SOURCE_DATABASE_PASSWORD="${YSTREAM_PASSWORD//\$/\\\$}" exec "$0" "$@"
            args: [/debezium/run.sh]
            env:
              - {name: DEBEZIUM_SOURCE_CONNECTOR_CLASS, value: io.debezium.connector.yashandb.YashanDbConnector}
              - {name: DEBEZIUM_SOURCE_TOPIC_PREFIX, value: sales}
              - {name: DEBEZIUM_SOURCE_DATABASE_HOSTNAME, value: $(YSTREAM_HOST)}
              - {name: DEBEZIUM_SOURCE_DATABASE_PORT, value: $(YSTREAM_PORT)}
              - {name: DEBEZIUM_SOURCE_DATABASE_URL, value: $(YSTREAM_JDBC_URL)}
              - {name: DEBEZIUM_SOURCE_DATABASE_DBNAME, value: $(YSTREAM_DATABASE)}
              - {name: DEBEZIUM_SOURCE_DATABASE_USER, value: $(YSTREAM_USER)}
              - {name: DEBEZIUM_SOURCE_DATABASE_YSTREAM_SERVER_NAME, value: $(YSTREAM_SERVER_NAME)}
              # The operator writes the tables into this ConfigMap, so you list them only once.
              - name: DEBEZIUM_SOURCE_TABLE_INCLUDE_LIST
                valueFrom:
                  configMapKeyRef: {name: debezium-ystream, key: table.include.list}
              # By default, Debezium leaves out TRUNCATE and the content of LOB columns.
              - {name: DEBEZIUM_SOURCE_SKIPPED_OPERATIONS, value: none}
              - {name: DEBEZIUM_SOURCE_LOB_ENABLED, value: "true"}
              # A service that is created again gets new files, so Debezium takes a new snapshot.
              - name: DEBEZIUM_SOURCE_OFFSET_STORAGE_FILE_FILENAME
                value: /debezium/data/offsets-$(YSTREAM_INCARNATION)-$(YSTREAM_START_SCN).dat
              - name: DEBEZIUM_SOURCE_SCHEMA_HISTORY_INTERNAL
                value: io.debezium.storage.file.history.FileSchemaHistory
              - name: DEBEZIUM_SOURCE_SCHEMA_HISTORY_INTERNAL_FILE_FILENAME
                value: /debezium/data/history-$(YSTREAM_INCARNATION)-$(YSTREAM_START_SCN).dat
              - {name: DEBEZIUM_SINK_TYPE, value: kafka}
              - {name: DEBEZIUM_SINK_KAFKA_PRODUCER_BOOTSTRAP_SERVERS, value: "kafka.example.com:9092"}
              - name: DEBEZIUM_SINK_KAFKA_PRODUCER_KEY_SERIALIZER
                value: org.apache.kafka.common.serialization.StringSerializer
              - name: DEBEZIUM_SINK_KAFKA_PRODUCER_VALUE_SERIALIZER
                value: org.apache.kafka.common.serialization.StringSerializer
            ports:
              - {name: http, containerPort: 8080}
            startupProbe:
              httpGet: {path: /q/health/live, port: http}
              failureThreshold: 30
            livenessProbe:
              httpGet: {path: /q/health/live, port: http}
            readinessProbe:
              httpGet: {path: /q/health/ready, port: http}
            resources:
              requests: {cpu: 250m, memory: 1Gi}
              limits: {memory: 2Gi}
            securityContext:
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
            volumeMounts:
              - {name: data, mountPath: /debezium/data}
        volumes:
          - name: data
            persistentVolumeClaim: {claimName: debezium-data}
