nameReference:
  - kind: Secret
    version: v1
    fieldSpecs:
      - {group: ystream.dev, kind: YashanDatabase, path: spec/credentialsSecret/name}
      - {group: ystream.dev, kind: YashanDatabase, path: spec/caSecret/name}
      - {group: ystream.dev, kind: YashanDatabase, path: spec/kafkaConnect/credentialsSecret/name}
      - {group: ystream.dev, kind: YashanDatabase, path: spec/kafkaConnect/caSecret/name}
      - {group: ystream.dev, kind: YStreamMaintenance, path: spec/credentialsSecret/name}
      - {group: ystream.dev, kind: YStreamService, path: spec/capture/credentialsSecret/name}
      - {group: ystream.dev, kind: YStreamService, path: spec/capture/template/spec/containers/env/valueFrom/secretKeyRef/name}
      - {group: ystream.dev, kind: YStreamService, path: spec/capture/template/spec/containers/envFrom/secretRef/name}
      - {group: ystream.dev, kind: YStreamService, path: spec/capture/template/spec/initContainers/env/valueFrom/secretKeyRef/name}
      - {group: ystream.dev, kind: YStreamService, path: spec/capture/template/spec/initContainers/envFrom/secretRef/name}
      - {group: ystream.dev, kind: YStreamService, path: spec/capture/template/spec/volumes/secret/secretName}
      - {group: ystream.dev, kind: YStreamService, path: spec/capture/template/spec/volumes/projected/sources/secret/name}
      - {group: ystream.dev, kind: YStreamService, path: spec/capture/template/spec/imagePullSecrets/name}
  - kind: ConfigMap
    version: v1
    fieldSpecs:
      - {group: ystream.dev, kind: YStreamService, path: spec/capture/template/spec/containers/env/valueFrom/configMapKeyRef/name}
      - {group: ystream.dev, kind: YStreamService, path: spec/capture/template/spec/containers/envFrom/configMapRef/name}
      - {group: ystream.dev, kind: YStreamService, path: spec/capture/template/spec/initContainers/env/valueFrom/configMapKeyRef/name}
      - {group: ystream.dev, kind: YStreamService, path: spec/capture/template/spec/initContainers/envFrom/configMapRef/name}
      - {group: ystream.dev, kind: YStreamService, path: spec/capture/template/spec/volumes/configMap/name}
      - {group: ystream.dev, kind: YStreamService, path: spec/capture/template/spec/volumes/projected/sources/configMap/name}
  - kind: PersistentVolumeClaim
    version: v1
    fieldSpecs:
      - {group: ystream.dev, kind: YStreamService, path: spec/capture/template/spec/volumes/persistentVolumeClaim/claimName}
  - kind: ServiceAccount
    version: v1
    fieldSpecs:
      - {group: ystream.dev, kind: YStreamService, path: spec/capture/template/spec/serviceAccountName}
  - kind: YashanDatabase
    group: ystream.dev
    fieldSpecs:
      - {group: ystream.dev, kind: YStreamService, path: spec/databaseRef/name}
      - {group: ystream.dev, kind: YStreamMaintenance, path: spec/databaseRef/name}
  - kind: KafkaConnector
    group: kafka.strimzi.io
    fieldSpecs:
      - {group: ystream.dev, kind: YStreamService, path: spec/connector/name}
