# `cargo xtask real` on the vendor's public image, through the vendor's C client. Then the Debezium Server example,
# with the real connector.
#
# THIS WORKFLOW HAS NEVER BEEN RUN. It is only linted. Expect to correct it on its first run.
name: Real server

on:
  workflow_dispatch:

permissions:
  contents: read

env:
  RELEASE: 23.4.7.100
  CLIENT_SHA256: 403ff0852712a7cfbaeb70269e4acf2391960dddcc374bee4227e68c4680d95f
  # For a database that lives as long as the job, and listens on the runner's loopback alone.
  YASHAN_PASSWORD: Scratch_2468
  YASHAN_USER: YSTREAM_OPERATOR
  YASHAN_INSTANCES: 127.0.0.1:1688

defaults:
  run:
    shell: bash

jobs:
  real:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4

      - name: Start the database
        run: |
          docker run --detach --name database --publish "$YASHAN_INSTANCES:1688" \
            --env "SYS_PASSWD=$YASHAN_PASSWORD" "yasdb/yashandb:$RELEASE"

      - name: Download the C client
        working-directory: ${{ runner.temp }}
        run: |
          archive="yashandb-client-$RELEASE-linux-x86_64.tar.gz"
          gh release download "$RELEASE" --repo yashan-technologies/yashandb-client --pattern "$archive"
          sha256sum --check <<<"$CLIENT_SHA256  $archive"
          mkdir client
          tar --extract --file "$archive" --directory client
          library=$(find "$PWD/client" -name libyascli.so -print -quit)
          test -e "$library"
          echo "YASHAN_CLIENT_LIBRARY=$library" >>"$GITHUB_ENV"
        env:
          GH_TOKEN: ${{ github.token }}

      - name: Build
        run: cargo build --workspace

      - name: Create the operator's user, as the manual says
        run: |
          timeout 15m bash -c 'until docker logs database 2>&1 | grep "task completed, status: SUCCESS"; do sleep 5; done'
          sim/conformance/vendor-image.sh wait
          {
            echo "CREATE USER $YASHAN_USER IDENTIFIED BY \"$YASHAN_PASSWORD\";"
            grep "^GRANT .* TO $YASHAN_USER;" docs/preparing.md | grep --invert-match YFS_DISKGROUP
            echo "GRANT CREATE TABLE TO $YASHAN_USER;"
          } | sim/conformance/vendor-image.sh run

      - name: Run check, the conformance suite and a service's life
        run: LD_LIBRARY_PATH=$(dirname "$YASHAN_CLIENT_LIBRARY") cargo xtask real | tee target/real.txt

      - name: Start Kubernetes and Kafka, and build the example's image
        run: |
          kind create cluster --wait 5m
          docker network connect kind database
          docker build --tag debezium-server-yashandb:example examples/debezium-server
          kind load docker-image debezium-server-yashandb:example
          kubectl run kafka --image apache/kafka:4.3.1 --port 9092 --expose \
            --env KAFKA_NODE_ID=1 --env KAFKA_PROCESS_ROLES=broker,controller \
            --env KAFKA_LISTENERS=PLAINTEXT://:9092,CONTROLLER://localhost:9093 \
            --env KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://kafka:9092 --env KAFKA_CONTROLLER_LISTENER_NAMES=CONTROLLER \
            --env KAFKA_CONTROLLER_QUORUM_VOTERS=1@localhost:9093 --env KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR=1 \
            --overrides '{"spec": {"enableServiceLinks": false}}'
          kubectl wait pod/kafka --for condition=Ready --timeout 5m

      - name: Create the example's tables, and the client's user as the manual says
        run: |
          {
            echo "CREATE USER SALES IDENTIFIED BY \"$YASHAN_PASSWORD\";"
            echo "CREATE USER ORDERS_CLIENT IDENTIFIED BY \"$YASHAN_PASSWORD\";"
            grep "^GRANT .* TO ORDERS_CLIENT;" docs/preparing.md
            for table in SALES.ORDERS SALES.CUSTOMERS; do
              echo "CREATE TABLE $table (ID INTEGER PRIMARY KEY, DATA VARCHAR(20));"
              echo "ALTER TABLE $table ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS;"
            done
            echo "INSERT INTO SALES.ORDERS VALUES (1, 'from the snapshot');"
            echo "COMMIT;"
          } | sim/conformance/vendor-image.sh run

      - name: Run the example, and read a row of the snapshot and a row of the stream from Kafka
        run: |
          target/debug/ystream-operator crds | kubectl apply --filename -
          LD_LIBRARY_PATH=$(dirname "$YASHAN_CLIENT_LIBRARY") YSTREAM_CLIENT_LIBRARY=$YASHAN_CLIENT_LIBRARY \
            target/debug/ystream-operator run &>target/real-operator.log &
          kubectl create secret generic ystream-admin --from-literal "username=$YASHAN_USER" --from-literal "password=$YASHAN_PASSWORD"
          kubectl create secret generic cdc-user --from-literal username=ORDERS_CLIENT --from-literal "password=$YASHAN_PASSWORD"
          host=$(docker inspect --format '{{.NetworkSettings.Networks.kind.IPAddress}}' database)
          kubectl apply --filename - <<EOF
          apiVersion: ystream.dev/v1alpha1
          kind: YashanDatabase
          metadata: {name: prod}
          spec: {instances: [{name: db-1, host: $host, port: 1688}], credentialsSecret: {name: ystream-admin}}
          EOF
          kubectl apply --filename examples/debezium-server/volume.yaml
          sed 's/image: .*/image: debezium-server-yashandb:example/; s/kafka.example.com/kafka/' \
            examples/debezium-server/service.yaml | kubectl apply --filename -
          kubectl wait yss/debezium --for condition=ClientAttached --timeout 10m

          printf '%s\n' "INSERT INTO SALES.ORDERS VALUES (2, 'from the stream');" "COMMIT;" |
            sim/conformance/vendor-image.sh run
          kubectl exec kafka -- /opt/kafka/bin/kafka-console-consumer.sh --bootstrap-server localhost:9092 \
            --topic sales.SALES.ORDERS --from-beginning --max-messages 2 --timeout-ms 120000 >target/real-topic.txt
          grep --quiet "from the snapshot" target/real-topic.txt
          grep --quiet "from the stream" target/real-topic.txt

      - name: Keep the reports
        if: ${{ always() }}
        uses: actions/upload-artifact@v4
        with:
          name: reports
          path: target/real*

      - name: Show the logs of the database and the client
        if: ${{ failure() }}
        run: |
          docker logs database
          kubectl describe yss
          kubectl logs debezium-capture
