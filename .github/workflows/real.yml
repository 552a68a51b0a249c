# `cargo xtask real` on the vendor's public image, through the vendor's C client.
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
          {
            echo "CREATE USER $YASHAN_USER IDENTIFIED BY \"$YASHAN_PASSWORD\";"
            grep "^GRANT .* TO $YASHAN_USER;" docs/preparing.md
            echo "GRANT CREATE TABLE TO $YASHAN_USER;"
          } | docker exec --interactive database bash --login -c "yasql sys/$YASHAN_PASSWORD@127.0.0.1:1688"

      - name: Run check, the conformance suite and a service's life
        run: LD_LIBRARY_PATH=$(dirname "$YASHAN_CLIENT_LIBRARY") cargo xtask real | tee target/real.txt

      - name: Keep the reports
        if: ${{ always() }}
        uses: actions/upload-artifact@v4
        with:
          name: reports
          path: target/real*

      - name: Show the database's log
        if: ${{ failure() }}
        run: docker logs database
