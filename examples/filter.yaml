# All of SALES, except its audit tables. Apply database.yaml and minimal.yaml first.
apiVersion: ystream.dev/v1alpha1
kind: YStreamService
metadata:
  name: sales
spec:
  databaseRef:
    name: prod
  scope:
    schemas: [SALES]
    # These tables are not checked, and are not in the client's table.include.list. The database still
    # sends the whole schema, so this hides nothing from a client that ignores that list.
    clientFilter:
      exclude: ["SALES.AUDIT_*"]
  capture:
    credentialsSecret:
      name: cdc-user
    template:
      spec:
        containers:
          - name: client
            image: yasim
            command: [yasim, client, --offset-file, sales.offset]
