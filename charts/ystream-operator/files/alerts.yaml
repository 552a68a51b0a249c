# Each rule drops the labels of the pod, so that an alert lasts through a change of leader. A new leader has no
# series until its first pass, so the rules on conditions look back five minutes. They also drop the label `reason`,
# so that a new reason does not start `for` again.
groups:
  - name: ystream
    rules:
      - alert: YStreamArchivesHeld
        expr: max by (database, server_name, resource) (ystream_service_held_archive_bytes{$RELEASE}) > $HELD_GIB * 2^30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.server_name }} in {{ $labels.database }} holds {{ $value | humanize1024 }}B of archives'
          description: They are freed when its client acknowledges, or when it is dropped, which loses its position. Stopping it frees nothing. See docs/disk.md.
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
          description: kubectl ystream gc shows which services could go. A dropped service loses its position.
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
      - alert: YStreamDatabaseStalled
        # YStreamDatabaseUnreachable reports the stalls that leave no primary to read.
        expr: >-
          max by (database) (last_over_time(ystream_database_condition{$RELEASE, type="Stalled", status="True"}[5m]))
          unless max by (database) (ystream_database_reachable{$RELEASE}) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.database }} needs a person'
          description: The YashanDatabase's condition Stalled says what to do.

  - name: ystream-streams
    rules:
      - alert: YStreamTablesNotCapturable
        expr: >-
          max by (database, resource)
          (last_over_time(ystream_service_condition{$RELEASE, type="TablesCapturable", status="False"}[5m]))
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.resource }} has tables that cannot be captured'
          description: >-
            kubectl ystream doctor gives the fix for each table. The fix does not bring back changes that were missed,
            so take a new snapshot of those tables afterwards.
      - alert: YStreamRedoLost
        expr: >-
          max by (database, resource)
          (last_over_time(ystream_service_condition{$RELEASE, type="RedoIntact", status="False"}[5m]))
        labels: {severity: critical}
        annotations:
          summary: A failover of {{ $labels.database }} lost redo that {{ $labels.resource }} may have sent
          description: >-
            The client may hold changes that the database does not. Compare the two from the SCN of the Failover entry
            in kubectl ystream history SERVICE, or take a new snapshot. Only then set a new value in the annotation
            ystream.dev/retry, which clears this alert and repairs nothing.
      - alert: YStreamRedoPossiblyLost
        expr: >-
          max by (database, resource)
          (last_over_time(ystream_service_condition{$RELEASE, type="RedoIntact", status="Unknown"}[5m]))
          unless max by (database, resource)
          (last_over_time(ystream_service_condition{$RELEASE, type="RedoIntact", status="False"}[5m]))
        labels: {severity: warning}
        annotations:
          summary: A failover of {{ $labels.database }} may have lost redo that {{ $labels.resource }} has sent
          description: >-
            The client may hold changes that the database does not. Compare the two from the SCN of the Failover entry
            in kubectl ystream history SERVICE, or take a new snapshot. Only then set a new value in the annotation
            ystream.dev/retry, which clears this alert and repairs nothing.
      # 1 once a client has attached, and 0 again when the service is created anew, since its client then takes a
      # snapshot. The rule reads its own last value, so it remembers for as long as the resource exists.
      - record: ystream:service_had_client
        expr: >-
          max by (database, resource) (ystream_service_condition{$RELEASE, type="ClientAttached", status="True"})
          or 0 * max by (database, resource)
          (ystream_service_condition{$RELEASE, type=~"Ready|Started", reason=~"NotCreated|Creating|Recreating"})
          or (
            max by (database, resource) (last_over_time(ystream:service_had_client[1d]))
            and on (database, resource) ystream_service_state{$RELEASE}
          )
      # 1 while that client should be attached and is not, else 0. There is no value while the operator cannot tell.
      # Progressing and Stalled count, since a capture pod that crashes goes through both.
      - record: ystream:service_client_missing
        expr: >-
          (
            max by (database, resource) (ystream_service_condition{$RELEASE, type="ClientAttached", reason="NoClient"})
            and on (database, resource) ystream_service_condition{$RELEASE, type="Started", status="True"}
            and on (database, resource) ystream:service_had_client == 1
            unless on (database, resource) ystream_service_state{$RELEASE, phase=~"Stopped|Maintenance|Deleting"}
          )
          or 0 * max by (database, resource) (ystream_service_condition{$RELEASE, type="ClientAttached", status!="Unknown"})
      - alert: YStreamClientGone
        # An average, so that a client which attaches for a moment and crashes does not start `for` again.
        expr: >-
          avg_over_time(ystream:service_client_missing[10m]) > 0.5
          and on (database, resource) last_over_time(ystream_service_state{$RELEASE}[5m])
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The client of {{ $labels.resource }} has gone, or keeps disconnecting
          description: >-
            Read the client's log, and start it again unless it is taking a new snapshot. The service keeps its
            position, and holds archives meanwhile. With retention.action Drop, it is dropped at its limits.
      - alert: YStreamLate
        # The age alone also grows while tables are quiet. UpToDate exists only with a heartbeat.
        expr: >-
          max by (database, resource) (last_over_time(ystream_service_acknowledged_age_seconds{$RELEASE}[5m]))
          and on (database, resource)
          last_over_time(ystream_service_condition{$RELEASE, type="UpToDate", status="False"}[5m])
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The last change that the client of {{ $labels.resource }} acknowledged is {{ $value | humanizeDuration }} old
          description: >-
            This is expected during a snapshot. Otherwise check that the client runs, reads the heartbeat table and
            commits its offsets. Then look at its sink.
      - alert: YStreamHeartbeatFailing
        expr: >-
          max by (database)
          (last_over_time(ystream_database_condition{$RELEASE, type="HeartbeatHealthy", status="False"}[5m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The heartbeat of {{ $labels.database }} cannot be written
          description: >-
            Streams go on, but YStreamLate is blind, and streams of quiet tables hold archives. The YashanDatabase's
            condition HeartbeatHealthy says why. kubectl ystream doctor --sql prints the SQL for the table and its grants.

  - name: ystream-archives
    rules:
      - alert: YStreamServiceOverRetention
        expr: >-
          max by (database, resource)
          (last_over_time(ystream_service_condition{$RELEASE, type="RetentionHealthy", status="False"}[5m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.resource }} is past a retention limit'
          description: >-
            Its condition RetentionHealthy names the limit. Get its client to acknowledge, which loses nothing. Stopping
            it frees nothing. With retention.action Drop, it will be dropped and lose its position. See docs/disk.md.
      - alert: YStreamDatabaseOverRetention
        # The database's condition also covers the services that have an alert of their own. While one of those is past
        # a limit, this fires only if a service without a resource has no client, and so may be past one too.
        expr: >-
          max by (database)
          (last_over_time(ystream_database_condition{$RELEASE, type="RetentionHealthy", status="False"}[5m]))
          unless on (database) (
            last_over_time(ystream_service_condition{$RELEASE, type="RetentionHealthy", status="False"}[5m])
            unless on (database)
            max_over_time(ystream_service_client_attached{$RELEASE, ownership=~"Retained|Deleted|Orphaned|Unmanaged"}[5m]) == 0
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.database }} has services past a retention limit'
          description: >-
            The YashanDatabase's condition RetentionHealthy names them, also those without a resource. Ask their owners.
            kubectl ystream drop DB SERVER drops one that nobody needs, and loses its position for good. See docs/disk.md.
      # The warning stays on beside the critical alert. Otherwise a forecast that swings around the lower limit would
      # keep both from firing.
      - alert: YStreamArchiveDiskFilling
        expr: min by (database) (last_over_time(ystream_database_archive_full_seconds{$RELEASE}[5m])) < $FULL_WARNING_HOURS * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Held archives of {{ $labels.database }} reach archiveCapacity in {{ $value | humanizeDuration }}
          description: >-
            kubectl ystream gc shows which services hold them. Get their clients to acknowledge, or add disk and raise
            archiveCapacity. Dropping a service, or deleting archives that it holds, loses changes. See docs/disk.md.
      - alert: YStreamArchiveDiskAlmostFull
        expr: min by (database) (last_over_time(ystream_database_archive_full_seconds{$RELEASE}[5m])) < $FULL_CRITICAL_HOURS * 3600
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Held archives of {{ $labels.database }} reach archiveCapacity in {{ $value | humanizeDuration }}
          description: >-
            kubectl ystream gc shows which services hold them. Get their clients to acknowledge, or add disk and raise
            archiveCapacity. Dropping a service, or deleting archives that it holds, loses changes. See docs/disk.md.
