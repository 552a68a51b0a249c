# Each rule drops the labels of the pod, so that an alert lasts through a change of leader.
groups:
  - name: ystream
    rules:
      - alert: YStreamArchivesHeld
        expr: max by (database, server_name, resource) (ystream_service_held_archive_bytes{$RELEASE}) > $HELD_GIB * 2^30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.server_name }} in {{ $labels.database }} holds {{ $value | humanize1024 }}B of archives'
          description: They are freed when its client acknowledges, or when it is dropped. Stopping it frees nothing.
      - alert: YStreamLagging
        expr: max by (database, resource) (ystream_service_lag_seconds{$RELEASE}) > $LAG_SECONDS
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.resource }} is {{ $value | humanizeDuration }} behind {{ $labels.database }}'
          description: Look at the client and its sink, then at spec.parameters.parallelism.
      - alert: YStreamServiceStalled
        expr: max by (database, resource) (ystream_service_stalled{$RELEASE}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.resource }} needs a person'
          description: Its condition Stalled says what to do.
      - alert: YStreamServiceNotReady
        expr: >-
          max by (database, resource) (ystream_service_ready{$RELEASE}) == 0
          unless max by (database, resource) (ystream_service_stalled{$RELEASE}) == 1
        for: 45m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.resource }} has not been as declared for 45 minutes'
          description: Its condition Ready says what it waits for.
      - alert: YStreamSlotsRunningOut
        expr: max by (database) (ystream_database_slots_used{$RELEASE}) > $SLOTS_USED
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.database }} uses {{ $value }} of its 32 slots'
          description: kubectl ystream gc shows which services could go.
      - alert: YStreamDatabaseUnreachable
        expr: max by (database) (ystream_database_reachable{$RELEASE}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The operator sees no single primary of {{ $labels.database }}
          description: The YashanDatabase's condition Ready says why.
      - alert: YStreamDatabaseNotPolled
        expr: >-
          time() - max by (database) (ystream_database_last_good_pass_timestamp_seconds{$RELEASE}) > 900
          unless max by (database) (ystream_database_reachable{$RELEASE}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The figures of {{ $labels.database }} are out of date
          description: No pass has ended for 15 minutes. Read the leader's log.
      - alert: YStreamOperatorDown
        expr: absent(ystream_leader{$RELEASE} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of the operator leads
          description: Streams go on, but none follows a role change, and the other alerts are blind.
