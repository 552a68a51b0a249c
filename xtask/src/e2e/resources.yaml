apiVersion: v1
kind: Secret
metadata: {name: ystream-admin}
stringData: {username: YSTREAM_ADMIN, password: yasim}
---
apiVersion: v1
kind: Secret
metadata: {name: yashan-ca}
stringData: {ca.crt: "the database's CA\n"}
---
# The newline makes the operator write a Secret, which its role has to allow.
apiVersion: v1
kind: Secret
metadata: {name: cdc-user}
stringData: {username: CDC, password: "yasim\n"}
---
apiVersion: ystream.dev/v1alpha1
kind: YashanDatabase
metadata: {name: prod}
spec:
  instances:
    - {name: db-1, host: 10.89.0.1}
    - {name: db-2, host: 10.89.0.2}
  credentialsSecret: {name: ystream-admin}
  caSecret: {name: yashan-ca}
  pollInterval: 1s
---
apiVersion: ystream.dev/v1alpha1
kind: YStreamService
metadata: {name: orders}
spec:
  databaseRef: {name: prod}
  scope: {tables: [SALES.ORDERS]}
  parameters: {checkpointInterval: 1}
  capture:
    credentialsSecret: {name: cdc-user}
    template:
      spec:
        automountServiceAccountToken: false
        securityContext:
          runAsNonRoot: true
          runAsUser: 1000
          seccompProfile: {type: RuntimeDefault}
        containers:
          - name: client
            image: localhost/yasim:e2e
            command: [yasim, client, --offset-file, /data/offset]
            securityContext:
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
            volumeMounts:
              - {name: data, mountPath: /data}
        volumes:
          - name: data
            persistentVolumeClaim: {claimName: offsets}
