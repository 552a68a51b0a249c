# promtool's tests of the chart's alerts. `.ci/lint` renders rules.yaml, for a release ystream-operator in namespace ops.
rule_files: [rules.yaml]
evaluation_interval: 1m

tests:
  - name: held archives alert once, through a change of leader, and only above the limit
    interval: 1m
    input_series:
      - series: ystream_service_held_archive_bytes{job="ystream-operator", namespace="ops", pod="a", database="dba/prod", server_name="OLD", ownership="Unmanaged"}
        values: 161061273600x9 stale
      - series: ystream_service_held_archive_bytes{job="ystream-operator", namespace="ops", pod="b", database="dba/prod", server_name="OLD", ownership="Unmanaged"}
        values: _x10 161061273600x10 0x5
      - series: ystream_service_held_archive_bytes{job="ystream-operator", namespace="ops", pod="b", database="dba/prod", server_name="SMALL", ownership="Unmanaged"}
        values: 107374182400x25
      - series: ystream_service_held_archive_bytes{job="ystream-operator", namespace="other", database="dba/test", server_name="THEIRS"}
        values: 161061273600x25
    alert_rule_test:
      - {eval_time: 14m, alertname: YStreamArchivesHeld}
      - eval_time: 16m
        alertname: YStreamArchivesHeld
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, database: dba/prod, server_name: OLD}
            exp_annotations:
              summary: OLD in dba/prod holds 150GiB of archives
              description: >-
                The service releases them when its client acknowledges the changes. Stopping the service releases
                nothing. Dropping it releases them, but loses its position. See docs/disk.md.
      - {eval_time: 23m, alertname: YStreamArchivesHeld}

  - name: lag alerts when it lasts
    interval: 1m
    input_series:
      - series: ystream_service_lag_seconds{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/slow"}
        values: 600x20
      - series: ystream_service_lag_seconds{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/burst"}
        values: 600x5 1 600x15
    alert_rule_test:
      - {eval_time: 14m, alertname: YStreamLagging}
      - eval_time: 16m
        alertname: YStreamLagging
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, database: dba/prod, resource: cdc/slow}
            exp_annotations:
              summary: cdc/slow is 10m 0s behind dba/prod
              description: Check the client and the system that it writes to. Then check spec.parameters.parallelism.

  - name: a stalled service alerts soon, a waiting one late, and neither twice
    interval: 1m
    input_series:
      - series: ystream_service_stalled{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/stalled"}
        values: 1x50
      - series: ystream_service_ready{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/stalled"}
        values: 0x50
      - series: ystream_service_stalled{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/waiting"}
        values: 0x50
      - series: ystream_service_ready{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/waiting"}
        values: 0x50
    alert_rule_test:
      - {eval_time: 4m, alertname: YStreamServiceStalled}
      - eval_time: 6m
        alertname: YStreamServiceStalled
        exp_alerts:
          - exp_labels: {severity: critical, namespace: ops, database: dba/prod, resource: cdc/stalled}
            exp_annotations:
              summary: cdc/stalled is stalled and needs your action
              description: Read the condition Stalled of the YStreamService. It says what to do.
      - {eval_time: 35m, alertname: YStreamServiceNotReady}
      - eval_time: 46m
        alertname: YStreamServiceNotReady
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, database: dba/prod, resource: cdc/waiting}
            exp_annotations:
              summary: cdc/waiting has not been ready for 45 minutes
              description: Read the condition Ready of the YStreamService. It says what the service is waiting for.

  - name: slots alert above the limit
    interval: 1m
    input_series:
      - series: ystream_database_slots_used{job="ystream-operator", namespace="ops", database="dba/prod"}
        values: 29x20
      - series: ystream_database_slots_used{job="ystream-operator", namespace="ops", database="dba/test"}
        values: 28x20
    alert_rule_test:
      - {eval_time: 14m, alertname: YStreamSlotsRunningOut}
      - eval_time: 16m
        alertname: YStreamSlotsRunningOut
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, database: dba/prod}
            exp_annotations:
              summary: dba/prod uses 29 of its 32 service slots
              description: >-
                Run kubectl ystream gc to see which services are not in use. A dropped service loses its position.

  - name: an unreachable database is told apart from one whose passes have stopped
    interval: 1m
    input_series:
      - series: ystream_database_reachable{job="ystream-operator", namespace="ops", database="dba/down"}
        values: 0x25
      - series: ystream_database_last_good_pass_timestamp_seconds{job="ystream-operator", namespace="ops", database="dba/down"}
        values: 0x25
      - series: ystream_database_reachable{job="ystream-operator", namespace="ops", database="dba/stuck"}
        values: 1x25
      - series: ystream_database_last_good_pass_timestamp_seconds{job="ystream-operator", namespace="ops", database="dba/stuck"}
        values: 0x25
      - series: ystream_database_last_good_pass_timestamp_seconds{job="ystream-operator", namespace="ops", database="dba/well"}
        values: 0+60x25
    alert_rule_test:
      - {eval_time: 4m, alertname: YStreamDatabaseUnreachable}
      - eval_time: 6m
        alertname: YStreamDatabaseUnreachable
        exp_alerts:
          - exp_labels: {severity: critical, namespace: ops, database: dba/down}
            exp_annotations:
              summary: The operator cannot find exactly one primary in dba/down
              description: Read the condition Ready of the YashanDatabase. It gives the reason.
      - {eval_time: 19m, alertname: YStreamDatabaseNotPolled}
      - eval_time: 22m
        alertname: YStreamDatabaseNotPolled
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, database: dba/stuck}
            exp_annotations:
              summary: The metrics of dba/stuck are out of date
              description: >-
                The operator has not finished reading this database for 15 minutes. Read the log of the leader pod.

  - name: replicas that only stand by count as down
    interval: 1m
    input_series:
      - series: ystream_leader{job="ystream-operator", namespace="ops", pod="a"}
        values: 1x9 stale
      - series: ystream_leader{job="ystream-operator", namespace="ops", pod="b"}
        values: 0x20
    alert_rule_test:
      - {eval_time: 9m, alertname: YStreamOperatorDown}
      - eval_time: 16m
        alertname: YStreamOperatorDown
        exp_alerts:
          - exp_labels: {severity: critical, namespace: ops}
            exp_annotations:
              summary: The operator has no leader
              description: >-
                Streams continue, but they do not follow a switchover or failover. The other YStream alerts cannot fire.
                Read the logs of the operator pods.

  - name: a stalled database alerts through a change of reason, unless it alerts as unreachable
    interval: 1m
    input_series:
      - series: ystream_database_condition{job="ystream-operator", namespace="ops", database="dba/prod", type="Stalled", status="True", reason="LedgerUnavailable"}
        values: 1x4 stale
      - series: ystream_database_condition{job="ystream-operator", namespace="ops", database="dba/prod", type="Stalled", status="True", reason="DatabaseChanged"}
        values: _x5 1x10 stale
      - series: ystream_database_reachable{job="ystream-operator", namespace="ops", database="dba/prod"}
        values: 1x25
      - series: ystream_database_condition{job="ystream-operator", namespace="ops", database="dba/down", type="Stalled", status="True", reason="DatabaseChanged"}
        values: 1x25
      - series: ystream_database_reachable{job="ystream-operator", namespace="ops", database="dba/down"}
        values: 0x25
      - series: ystream_database_condition{job="ystream-operator", namespace="ops", database="dba/well", type="Stalled", status="False", reason="Connected"}
        values: 1x25
    alert_rule_test:
      - {eval_time: 9m, alertname: YStreamDatabaseStalled}
      - eval_time: 11m
        alertname: YStreamDatabaseStalled
        exp_alerts:
          - exp_labels: {severity: critical, namespace: ops, database: dba/prod}
            exp_annotations:
              summary: dba/prod is stalled and needs your action
              description: Read the condition Stalled of the YashanDatabase. It says what to do.
      - {eval_time: 22m, alertname: YStreamDatabaseStalled}

  - name: tables that cannot be captured alert through a gap between leaders, and unchecked ones do not
    interval: 1m
    input_series:
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", type="TablesCapturable", status="False", reason="NotCapturable", pod="a"}
        values: 1x4 stale
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", type="TablesCapturable", status="False", reason="NotCapturable", pod="b"}
        values: _x7 1x8 stale
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/fixed", type="TablesCapturable", status="False", reason="NotCapturable"}
        values: 1x2 stale
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/unchecked", type="TablesCapturable", status="Unknown", reason="NotChecked"}
        values: 1x25
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/well", type="TablesCapturable", status="True", reason="Capturable"}
        values: 1x25
    alert_rule_test:
      - {eval_time: 9m, alertname: YStreamTablesNotCapturable}
      - eval_time: 11m
        alertname: YStreamTablesNotCapturable
        exp_alerts:
          - exp_labels: {severity: critical, namespace: ops, database: dba/prod, resource: cdc/orders}
            exp_annotations:
              summary: cdc/orders has tables that cannot be captured
              description: >-
                Run kubectl ystream doctor to get the fix for each table. The fix does not recover missed changes, so
                take a new snapshot of these tables after it.
      - {eval_time: 22m, alertname: YStreamTablesNotCapturable}

  - name: a gap alerts at once, through a change of leader, until it is acknowledged
    interval: 1m
    input_series:
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", type="Complete", status="True", reason="NoGaps"}
        values: 1x1 stale _x17 1x10
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", type="Complete", status="False", reason="GapsOpen", pod="a"}
        values: _x2 1x6 stale
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", type="Complete", status="False", reason="GapsOpen", pod="b"}
        values: _x12 1x7 stale
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/new", type="Complete", status="Unknown", reason="NotChecked"}
        values: 1x30
    alert_rule_test:
      - {eval_time: 1m, alertname: YStreamGap}
      - eval_time: 2m
        alertname: YStreamGap
        exp_alerts: &gap
          - exp_labels: {severity: critical, namespace: ops, database: dba/prod, resource: cdc/orders}
            exp_annotations:
              summary: The stream of cdc/orders has a gap
              description: >-
                The client's data may differ from the database. Run kubectl ystream ack SERVICE. It shows each gap and
                how to repair it, and asks before it acknowledges anything.
      - {eval_time: 11m, alertname: YStreamGap, exp_alerts: *gap}
      - {eval_time: 19m, alertname: YStreamGap, exp_alerts: *gap}
      - {eval_time: 26m, alertname: YStreamGap}

  - name: a stream that runs unchecked alerts, and a resource without a service does not
    interval: 1m
    input_series:
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", type="Complete", status="Unknown", reason="NotChecked"}
        values: 1x35 stale
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", type="Started", status="True", reason="Started"}
        values: 1x45
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/new", type="Complete", status="Unknown", reason="NotChecked"}
        values: 1x45
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/new", type="Started", status="False", reason="NotCreated"}
        values: 1x45
    alert_rule_test:
      - {eval_time: 29m, alertname: YStreamNotChecked}
      - eval_time: 31m
        alertname: YStreamNotChecked
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, database: dba/prod, resource: cdc/orders}
            exp_annotations:
              summary: The tables of cdc/orders cannot be checked
              description: >-
                The stream runs, but the operator would not see a gap. Run kubectl ystream doctor --sql to get the
                missing grants.
      - {eval_time: 42m, alertname: YStreamNotChecked}

  - name: a client that has gone alerts through a change of leader, for days, until it is back
    interval: 1m
    input_series:
      - series: ystream_service_state{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", phase="Running", pod="a"}
        values: 1x19 stale
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", type="Started", status="True", reason="Started", pod="a"}
        values: 1x19 stale
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", type="ClientAttached", status="True", reason="Attached", pod="a"}
        values: 1x9 stale
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", type="ClientAttached", status="False", reason="NoClient", pod="a"}
        values: _x10 1x9 stale
      - series: ystream_service_state{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", phase="Running", pod="b"}
        values: _x22 1x2900
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", type="Started", status="True", reason="Started", pod="b"}
        values: _x22 1x2900
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", type="ClientAttached", status="False", reason="NoClient", pod="b"}
        values: _x22 1x2877 stale
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", type="ClientAttached", status="True", reason="Attached", pod="b"}
        values: _x2900 1x22
    alert_rule_test:
      - {eval_time: 23m, alertname: YStreamClientGone}
      - eval_time: 26m
        alertname: YStreamClientGone
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, database: dba/prod, resource: cdc/orders}
            exp_annotations:
              summary: The client of cdc/orders is disconnected, or disconnects often
              description: &clientGone >-
                Read the log of the client. Start the client again, unless it is taking a new snapshot. The service
                keeps its position and holds archives. If retention.action is Drop, the service is dropped when it
                exceeds a limit.
      - eval_time: 48h
        alertname: YStreamClientGone
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, database: dba/prod, resource: cdc/orders}
            exp_annotations:
              summary: The client of cdc/orders is disconnected, or disconnects often
              description: *clientGone
      - {eval_time: 48h27m, alertname: YStreamClientGone}

  - name: a client that attaches for moments and crashes has gone
    interval: 1m
    input_series:
      - series: ystream_service_state{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", phase="Running"}
        values: 1 1 stale _ 1 1 stale _ 1 1 stale _ 1 1 stale _ 1 1 stale _ 1 1 stale _ 1 1 stale _ 1 1 stale _
      - series: ystream_service_state{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", phase="Progressing"}
        values: stale _ 1 1 stale _ 1 1 stale _ 1 1 stale _ 1 1 stale _ 1 1 stale _ 1 1 stale _ 1 1 stale _ 1 1
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", type="Started", status="True", reason="Started"}
        values: 1x31
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", type="ClientAttached", status="True", reason="Attached"}
        values: 1 stale _ _ 1 stale _ _ 1 stale _ _ 1 stale _ _ 1 stale _ _ 1 stale _ _ 1 stale _ _ 1 stale _ _
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", type="ClientAttached", status="False", reason="NoClient"}
        values: stale 1 1 1 stale 1 1 1 stale 1 1 1 stale 1 1 1 stale 1 1 1 stale 1 1 1 stale 1 1 1 stale 1 1 1
    alert_rule_test:
      - eval_time: 20m
        alertname: YStreamClientGone
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, database: dba/prod, resource: cdc/orders}
            exp_annotations:
              summary: The client of cdc/orders is disconnected, or disconnects often
              description: *clientGone
      - eval_time: 28m
        alertname: YStreamClientGone
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, database: dba/prod, resource: cdc/orders}
            exp_annotations:
              summary: The client of cdc/orders is disconnected, or disconnects often
              description: *clientGone

  - name: a first snapshot, a short restart and the snapshot of a recreated service are not a client that has gone
    interval: 1m
    input_series:
      - series: ystream_service_state{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/new", phase="Running"}
        values: 1x60
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/new", type="Started", status="True", reason="Started"}
        values: 1x60
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/new", type="ClientAttached", status="False", reason="NoClient"}
        values: 1x60
      - series: ystream_service_state{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/restarted", phase="Running"}
        values: 1x60
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/restarted", type="Started", status="True", reason="Started"}
        values: 1x60
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/restarted", type="ClientAttached", status="True", reason="Attached"}
        values: 1x9 stale _x6 1x43
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/restarted", type="ClientAttached", status="False", reason="NoClient"}
        values: _x10 1x6 stale
      - series: ystream_service_state{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/recreated", phase="Running"}
        values: 1x60
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/recreated", type="Started", status="True", reason="Started"}
        values: 1x60
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/recreated", type="ClientAttached", status="True", reason="Attached"}
        values: 1x9 stale
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/recreated", type="ClientAttached", status="False", reason="NoClient"}
        values: _x10 1x50
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/recreated", type="Ready", status="False", reason="Recreating"}
        values: _x10 1 stale
    alert_rule_test:
      - {eval_time: 21m, alertname: YStreamClientGone}
      - {eval_time: 26m, alertname: YStreamClientGone}
      - {eval_time: 60m, alertname: YStreamClientGone}

  - name: a stopped, deleted or unobserved service misses no client
    interval: 1m
    input_series:
      - series: ystream_service_state{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/stopped", phase="Running"}
        values: 1x9 stale
      - series: ystream_service_state{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/stopped", phase="Stopped"}
        values: _x10 1x50
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/stopped", type="Started", status="True", reason="Started"}
        values: 1x9 stale
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/stopped", type="Started", status="False", reason="Stopped"}
        values: _x10 1x50
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/stopped", type="ClientAttached", status="True", reason="Attached"}
        values: 1x9 stale
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/stopped", type="ClientAttached", status="False", reason="NoClient"}
        values: _x10 1x50
      - series: ystream_service_state{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/deleted", phase="Running"}
        values: 1x17 stale
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/deleted", type="Started", status="True", reason="Started"}
        values: 1x17 stale
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/deleted", type="ClientAttached", status="True", reason="Attached"}
        values: 1x9 stale
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/deleted", type="ClientAttached", status="False", reason="NoClient"}
        values: _x10 1x7 stale
      - series: ystream_service_state{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/unobserved", phase="Progressing"}
        values: 1x60
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/unobserved", type="Started", status="True", reason="Started"}
        values: 1x60
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/unobserved", type="ClientAttached", status="True", reason="Attached"}
        values: 1x9 stale
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/unobserved", type="ClientAttached", status="Unknown", reason="Unobserved"}
        values: _x10 1x50
    alert_rule_test:
      - {eval_time: 26m, alertname: YStreamClientGone}
      - {eval_time: 60m, alertname: YStreamClientGone}

  - name: a maintenance misses no client, until it ends and the client does not come back
    interval: 1m
    input_series:
      - series: ystream_service_state{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", phase="Running"}
        values: 1x9 stale _x49 1x30
      - series: ystream_service_state{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", phase="Maintenance"}
        values: _x10 1x49 stale
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", type="Started", status="True", reason="Started"}
        values: 1x90
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", type="ClientAttached", status="True", reason="Attached"}
        values: 1x9 stale
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", type="ClientAttached", status="False", reason="NoClient"}
        values: _x10 1x80
    alert_rule_test:
      - {eval_time: 59m, alertname: YStreamClientGone}
      - {eval_time: 73m, alertname: YStreamClientGone}
      - eval_time: 76m
        alertname: YStreamClientGone
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, database: dba/prod, resource: cdc/orders}
            exp_annotations:
              summary: The client of cdc/orders is disconnected, or disconnects often
              description: *clientGone

  - name: a late stream alerts with its age, and an old position alone does not
    interval: 1m
    input_series:
      - series: ystream_service_acknowledged_age_seconds{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/late", ownership="Managed"}
        values: 600+60x30
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/late", type="UpToDate", status="False", reason="Late"}
        values: 1x19 stale
      - series: ystream_service_acknowledged_age_seconds{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/quiet", ownership="Managed"}
        values: 86400+60x30
      - series: ystream_service_acknowledged_age_seconds{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/paused", ownership="Managed"}
        values: 600+60x30
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/paused", type="UpToDate", status="Unknown", reason="NoHeartbeat"}
        values: 1x30
      - series: ystream_service_acknowledged_age_seconds{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/current", ownership="Managed"}
        values: 30x30
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/current", type="UpToDate", status="True", reason="Current"}
        values: 1x30
    alert_rule_test:
      - {eval_time: 14m, alertname: YStreamLate}
      - eval_time: 16m
        alertname: YStreamLate
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, database: dba/prod, resource: cdc/late}
            exp_annotations:
              summary: The last change that the client of cdc/late acknowledged is 26m 0s old
              description: >-
                This is normal during a snapshot. Otherwise, check that the client is running, reads the heartbeat table
                and commits its offsets. Then check the system that it writes to.
      - {eval_time: 26m, alertname: YStreamLate}

  - name: a failing heartbeat alerts, and a paused one does not
    interval: 1m
    input_series:
      - series: ystream_database_condition{job="ystream-operator", namespace="ops", database="dba/prod", type="HeartbeatHealthy", status="False", reason="HeartbeatFailing"}
        values: 1x19 stale
      - series: ystream_database_condition{job="ystream-operator", namespace="ops", database="dba/paused", type="HeartbeatHealthy", status="Unknown", reason="HeartbeatPaused"}
        values: 1x30
      - series: ystream_database_condition{job="ystream-operator", namespace="ops", database="dba/well", type="HeartbeatHealthy", status="True", reason="Beating"}
        values: 1x30
    alert_rule_test:
      - {eval_time: 14m, alertname: YStreamHeartbeatFailing}
      - eval_time: 16m
        alertname: YStreamHeartbeatFailing
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, database: dba/prod}
            exp_annotations:
              summary: The heartbeat of dba/prod cannot be written
              description: >-
                Streams continue, but YStreamLate cannot fire, and streams of tables with no changes hold archives. The
                condition HeartbeatHealthy of the YashanDatabase gives the reason. Run kubectl ystream doctor --sql to
                get the SQL for the table and its grants.
      - {eval_time: 26m, alertname: YStreamHeartbeatFailing}

  - name: a service past a retention limit alerts once, through a change of reason
    interval: 1m
    input_series:
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", type="RetentionHealthy", status="False", reason="NoClient"}
        values: 1x7 stale
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", type="RetentionHealthy", status="False", reason="ArchiveLimit"}
        values: _x8 1x11 stale
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/well", type="RetentionHealthy", status="True", reason="WithinLimits"}
        values: 1x30
      - series: ystream_database_condition{job="ystream-operator", namespace="ops", database="dba/prod", type="RetentionHealthy", status="False", reason="ArchiveLimit"}
        values: 1x19 stale
      - series: ystream_service_client_attached{job="ystream-operator", namespace="ops", database="dba/prod", server_name="OTHER", ownership="Unmanaged"}
        values: 1x30
    alert_rule_test:
      - {eval_time: 14m, alertname: YStreamServiceOverRetention}
      - eval_time: 16m
        alertname: YStreamServiceOverRetention
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, database: dba/prod, resource: cdc/orders}
            exp_annotations:
              summary: cdc/orders exceeds a retention limit
              description: &serviceOverRetention >-
                The condition RetentionHealthy names the limit. Make the client acknowledge its changes. This loses
                nothing. Stopping the service releases no archives. If retention.action is Drop, the service will be
                dropped and will lose its position. See docs/disk.md.
      - {eval_time: 16m, alertname: YStreamDatabaseOverRetention}
      - {eval_time: 22m, alertname: YStreamDatabaseOverRetention}
      - {eval_time: 26m, alertname: YStreamServiceOverRetention}

  - name: the database alerts for a service without a resource, through a change of reason
    interval: 1m
    input_series:
      - series: ystream_database_condition{job="ystream-operator", namespace="ops", database="dba/prod", type="RetentionHealthy", status="False", reason="NotAcknowledging"}
        values: 1x7 stale
      - series: ystream_database_condition{job="ystream-operator", namespace="ops", database="dba/prod", type="RetentionHealthy", status="False", reason="ArchiveLimit"}
        values: _x8 1x12
      - series: ystream_service_client_attached{job="ystream-operator", namespace="ops", database="dba/prod", server_name="OTHER", ownership="Unmanaged"}
        values: 1x20
      - series: ystream_database_condition{job="ystream-operator", namespace="ops", database="dba/well", type="RetentionHealthy", status="True", reason="WithinLimits"}
        values: 1x20
    alert_rule_test:
      - {eval_time: 14m, alertname: YStreamDatabaseOverRetention}
      - eval_time: 16m
        alertname: YStreamDatabaseOverRetention
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, database: dba/prod}
            exp_annotations:
              summary: dba/prod has services that exceed a retention limit
              description: &databaseOverRetention >-
                The condition RetentionHealthy of the YashanDatabase lists them, including services that have no
                YStreamService. Ask their owners. If nobody needs a service, run kubectl ystream drop DB SERVER. Its
                position is then lost permanently. See docs/disk.md.

  - name: a service with a resource does not hide a retained one
    interval: 1m
    input_series:
      - series: ystream_service_condition{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/orders", type="RetentionHealthy", status="False", reason="NoClient"}
        values: 1x20
      - series: ystream_database_condition{job="ystream-operator", namespace="ops", database="dba/prod", type="RetentionHealthy", status="False", reason="NoClient"}
        values: 1x20
      - series: ystream_service_client_attached{job="ystream-operator", namespace="ops", database="dba/prod", server_name="OTHER", ownership="Retained"}
        values: 0x20
    alert_rule_test:
      - eval_time: 16m
        alertname: YStreamServiceOverRetention
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, database: dba/prod, resource: cdc/orders}
            exp_annotations:
              summary: cdc/orders exceeds a retention limit
              description: *serviceOverRetention
      - eval_time: 16m
        alertname: YStreamDatabaseOverRetention
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, database: dba/prod}
            exp_annotations:
              summary: dba/prod has services that exceed a retention limit
              description: *databaseOverRetention

  - name: a password warns three days ahead
    interval: 1m
    input_series:
      - series: ystream_password_expiry_seconds{job="ystream-operator", namespace="ops", database="dba/prod", user="CDC"}
        values: 259000x20 604800x10
      - series: ystream_password_expiry_seconds{job="ystream-operator", namespace="ops", database="dba/prod", user="OP"}
        values: 260000x30
    alert_rule_test:
      - eval_time: 16m
        alertname: YStreamPasswordExpiring
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, database: dba/prod, user: CDC}
            exp_annotations:
              summary: The password of CDC in dba/prod expires within 3 days, or has expired
              description: >-
                The database may then refuse new logins. Give the user a new password, and put it in the Secret. See
                docs/preparing.md.
      - {eval_time: 22m, alertname: YStreamPasswordExpiring}

  - name: a filling disk warns hours ahead, then is critical, also when it is full
    interval: 1m
    input_series:
      - series: ystream_database_archive_full_seconds{job="ystream-operator", namespace="ops", database="dba/prod"}
        values: 39600x19 5400x14 0x9 stale
      - series: ystream_database_archive_full_seconds{job="ystream-operator", namespace="ops", database="dba/slow"}
        values: 46800x55
      - series: ystream_database_archive_full_seconds{job="ystream-operator", namespace="ops", database="dba/burst"}
        values: 3600x2 stale
    alert_rule_test:
      - {eval_time: 14m, alertname: YStreamArchiveDiskFilling}
      - eval_time: 16m
        alertname: YStreamArchiveDiskFilling
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, database: dba/prod}
            exp_annotations:
              summary: Held archives of dba/prod will fill their space in 11h 0m 0s
              description: &archiveDiskFilling >-
                Run kubectl ystream gc to see which services hold the archives. Make their clients acknowledge, or add
                disk space and increase any archiveCapacity. If you drop a service, or delete archives that it holds, you
                lose changes. See docs/disk.md.
      - {eval_time: 11m, alertname: YStreamArchiveDiskAlmostFull}
      - {eval_time: 29m, alertname: YStreamArchiveDiskAlmostFull}
      - eval_time: 31m
        alertname: YStreamArchiveDiskAlmostFull
        exp_alerts:
          - exp_labels: {severity: critical, namespace: ops, database: dba/prod}
            exp_annotations:
              summary: Held archives of dba/prod will fill their space in 1h 30m 0s
              description: *archiveDiskFilling
      - eval_time: 40m
        alertname: YStreamArchiveDiskAlmostFull
        exp_alerts:
          - exp_labels: {severity: critical, namespace: ops, database: dba/prod}
            exp_annotations:
              summary: Held archives of dba/prod will fill their space in 0s
              description: *archiveDiskFilling
      - {eval_time: 51m, alertname: YStreamArchiveDiskFilling}
      - {eval_time: 51m, alertname: YStreamArchiveDiskAlmostFull}
