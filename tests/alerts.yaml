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
          - exp_labels: {severity: warning, database: dba/prod, server_name: OLD}
            exp_annotations:
              summary: OLD in dba/prod holds 150GiB of archives
              description: They are freed when its client acknowledges, or when it is dropped. Stopping it frees nothing.
      - {eval_time: 23m, alertname: YStreamArchivesHeld}

  - name: lag alerts when it lasts
    interval: 1m
    input_series:
      - series: ystream_service_lag_seconds{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/slow"}
        values: 600x20
      - series: ystream_service_lag_seconds{job="ystream-operator", namespace="ops", database="dba/prod", resource="cdc/burst"}
        values: 600x5 1 600x15
    alert_rule_test:
      - eval_time: 16m
        alertname: YStreamLagging
        exp_alerts:
          - exp_labels: {severity: warning, database: dba/prod, resource: cdc/slow}
            exp_annotations:
              summary: cdc/slow is 10m 0s behind dba/prod
              description: Look at the client and its sink, then at spec.parameters.parallelism.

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
      - eval_time: 6m
        alertname: YStreamServiceStalled
        exp_alerts:
          - exp_labels: {severity: critical, database: dba/prod, resource: cdc/stalled}
            exp_annotations:
              summary: cdc/stalled needs a person
              description: Its condition Stalled says what to do.
      - {eval_time: 35m, alertname: YStreamServiceNotReady}
      - eval_time: 46m
        alertname: YStreamServiceNotReady
        exp_alerts:
          - exp_labels: {severity: warning, database: dba/prod, resource: cdc/waiting}
            exp_annotations:
              summary: cdc/waiting has not been as declared for 45 minutes
              description: Its condition Ready says what it waits for.

  - name: slots alert above the limit
    interval: 1m
    input_series:
      - series: ystream_database_slots_used{job="ystream-operator", namespace="ops", database="dba/prod"}
        values: 29x20
      - series: ystream_database_slots_used{job="ystream-operator", namespace="ops", database="dba/test"}
        values: 28x20
    alert_rule_test:
      - eval_time: 16m
        alertname: YStreamSlotsRunningOut
        exp_alerts:
          - exp_labels: {severity: warning, database: dba/prod}
            exp_annotations:
              summary: dba/prod uses 29 of its 32 slots
              description: kubectl ystream gc shows which services could go.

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
      - eval_time: 6m
        alertname: YStreamDatabaseUnreachable
        exp_alerts:
          - exp_labels: {severity: critical, database: dba/down}
            exp_annotations:
              summary: The operator sees no single primary of dba/down
              description: The YashanDatabase's condition Ready says why.
      - eval_time: 22m
        alertname: YStreamDatabaseNotPolled
        exp_alerts:
          - exp_labels: {severity: warning, database: dba/stuck}
            exp_annotations:
              summary: The figures of dba/stuck are out of date
              description: No pass has ended for 15 minutes. Read the leader's log.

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
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica of the operator leads
              description: Streams go on, but none follows a role change, and the other alerts are blind.
