# Debezium Server as the capture pod, writing to Kafka. It needs volume.yaml, and the Secret of minimal.yaml.
apiVersion: ystream.dev/v1alpha1
kind: YStreamService
metadata:
  name: debezium
spec:
  databaseRef: {name: prod}
  scope:
    tables: [SALES.ORDERS, SALES.CUSTOMERS]
  capture:
    preset: DebeziumServer
    credentialsSecret: {name: cdc-user}
    template:
      spec:
        containers:
          - name: debezium
            image: registry.example.com/debezium-server-yashandb:3.6  # from the Dockerfile next to this file
            env:
              - {name: DEBEZIUM_SOURCE_TOPIC_PREFIX, value: sales}
              - {name: DEBEZIUM_SINK_KAFKA_PRODUCER_BOOTSTRAP_SERVERS, value: "kafka.example.com:9092"}
            volumeMounts: [{name: data, mountPath: /debezium/data}]
            resources: {requests: {cpu: 250m, memory: 1Gi}, limits: {memory: 2Gi}}
        volumes: [{name: data, persistentVolumeClaim: {claimName: debezium-data}}]
