# The YashanDatabase of ../database.yaml, which also has the Secret. This one lets the operator call Kafka Connect.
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
  kafkaConnect:
    - name: main
      url: http://connect.example.com:8083
