# Each rule drops the labels of the pod, so that an alert lasts through a change of leader. A new leader has no
# series until its first pass, so the rules on conditions look back five minutes. They also drop the label `reason`,
# so that a new reason does not start `for` again.
#
# The label `namespace` of an alert is the operator's own, which an AlertmanagerConfig in that namespace requires.
groups:
  - name: ystream
    rules:
      - alert: YStreamArchivesHeld
        expr: max by (database, server_name, resource) (ystream_service_held_archive_bytes{$RELEASE}) > $HELD_GIB * 2^30
        for: 15m
        labels: {severity: warning, namespace: $NAMESPACE}
        annotations:
          summary: '{{ $labels.server_name }} in {{ $labels.database }} holds {{ $value | humanize1024 }}B of archives'
          description: >-
            The service releases them when its client acknowledges the changes. Stopping the service releases nothing.
            Dropping it releases them, but loses its position. See docs/disk.md.
      - alert: YStreamLagging
        expr: max by (database, resource) (ystream_service_lag_seconds{$RELEASE}) > $LAG_SECONDS
        for: 15m
        labels: {severity: warning, namespace: $NAMESPACE}
        annotations:
          summary: '{{ $labels.resource }} is {{ $value | humanizeDuration }} behind {{ $labels.database }}'
          description: Check the client and the system that it writes to. Then check spec.parameters.parallelism.
      - alert: YStreamServiceStalled
        expr: max by (database, resource) (ystream_service_stalled{$RELEASE}) == 1
        for: 5m
        labels: {severity: critical, namespace: $NAMESPACE}
        annotations:
          summary: '{{ $labels.resource }} is stalled and needs your action'
          description: Read the condition Stalled of the YStreamService. It says what to do.
      - alert: YStreamServiceNotReady
        expr: >-
          max by (database, resource) (ystream_service_ready{$RELEASE}) == 0
          unless max by (database, resource) (ystream_service_stalled{$RELEASE}) == 1
        for: 45m
        labels: {severity: warning, namespace: $NAMESPACE}
        annotations:
          summary: '{{ $labels.resource }} has not been ready for 45 minutes'
          description: Read the condition Ready of the YStreamService. It says what the service is waiting for.
      - alert: YStreamSlotsRunningOut
        expr: max by (database) (ystream_database_slots_used{$RELEASE}) > $SLOTS_USED
        for: 15m
        labels: {severity: warning, namespace: $NAMESPACE}
        annotations:
          summary: '{{ $labels.database }} uses {{ $value }} of its 32 service slots'
          description: >-
            Run kubectl ystream gc to see which services are not in use. A dropped service loses its position.
      - alert: YStreamDatabaseUnreachable
        expr: max by (database) (ystream_database_reachable{$RELEASE}) == 0
        for: 5m
        labels: {severity: critical, namespace: $NAMESPACE}
        annotations:
          summary: The operator cannot find exactly one primary in {{ $labels.database }}
          description: Read the condition Ready of the YashanDatabase. It gives the reason.
      - alert: YStreamDatabaseNotPolled
        expr: >-
          time() - max by (database) (ystream_database_last_good_pass_timestamp_seconds{$RELEASE}) > 900
          unless max by (database) (ystream_database_reachable{$RELEASE}) == 0
        for: 5m
        labels: {severity: warning, namespace: $NAMESPACE}
        annotations:
          summary: The metrics of {{ $labels.database }} are out of date
          description: >-
            The operator has not finished reading this database for 15 minutes. Read the log of the leader pod.
      - alert: YStreamOperatorDown
        expr: absent(ystream_leader{$RELEASE} == 1)
        for: 5m
        labels: {severity: critical, namespace: $NAMESPACE}
        annotations:
          summary: The operator has no leader
          description: >-
            Streams continue, but they do not follow a switchover or failover. The other YStream alerts cannot fire.
            Read the logs of the operator pods.
      - alert: YStreamDatabaseStalled
        # YStreamDatabaseUnreachable reports the stalls that leave no primary to read.
        expr: >-
          max by (database) (last_over_time(ystream_database_condition{$RELEASE, type="Stalled", status="True"}[5m]))
          unless max by (database) (ystream_database_reachable{$RELEASE}) == 0
        for: 10m
        labels: {severity: critical, namespace: $NAMESPACE}
        annotations:
          summary: '{{ $labels.database }} is stalled and needs your action'
          description: Read the condition Stalled of the YashanDatabase. It says what to do.

  - name: ystream-streams
    rules:
      - alert: YStreamGap
        # The condition, and not the count of gaps: it is also false for a stream whose service is lost.
        expr: >-
          max by (database, resource)
          (last_over_time(ystream_service_condition{$RELEASE, type="Complete", status="False"}[5m]))
        labels: {severity: critical, namespace: $NAMESPACE}
        annotations:
          summary: The stream of {{ $labels.resource }} has a gap
          description: >-
            The client's data may differ from the database. Run kubectl ystream ack SERVICE. It shows each gap and how
            to repair it, and asks before it acknowledges anything.
      - alert: YStreamNotChecked
        expr: >-
          max by (database, resource)
          (last_over_time(ystream_service_condition{$RELEASE, type="Complete", status="Unknown"}[5m]))
          and on (database, resource) last_over_time(ystream_service_condition{$RELEASE, type="Started", status="True"}[5m])
        for: 30m
        labels: {severity: warning, namespace: $NAMESPACE}
        annotations:
          summary: The tables of {{ $labels.resource }} cannot be checked
          description: >-
            The stream runs, but the operator would not see a gap. Run kubectl ystream doctor --sql to get the missing
            grants.
      - alert: YStreamTablesNotCapturable
        expr: >-
          max by (database, resource)
          (last_over_time(ystream_service_condition{$RELEASE, type="TablesCapturable", status="False"}[5m]))
        for: 10m
        labels: {severity: critical, namespace: $NAMESPACE}
        annotations:
          summary: '{{ $labels.resource }} has tables that cannot be captured'
          description: >-
            Run kubectl ystream doctor to get the fix for each table. The fix does not recover missed changes, so take a
            new snapshot of these tables after it.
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
        labels: {severity: warning, namespace: $NAMESPACE}
        annotations:
          summary: The client of {{ $labels.resource }} is disconnected, or disconnects often
          description: >-
            Read the log of the client. Start the client again, unless it is taking a new snapshot. The service keeps
            its position and holds archives. If retention.action is Drop, the service is dropped when it exceeds a
            limit.
      - alert: YStreamLate
        # The age alone also grows while tables are quiet. UpToDate exists only with a heartbeat.
        expr: >-
          max by (database, resource) (last_over_time(ystream_service_acknowledged_age_seconds{$RELEASE}[5m]))
          and on (database, resource)
          last_over_time(ystream_service_condition{$RELEASE, type="UpToDate", status="False"}[5m])
        for: 15m
        labels: {severity: warning, namespace: $NAMESPACE}
        annotations:
          summary: The last change that the client of {{ $labels.resource }} acknowledged is {{ $value | humanizeDuration }} old
          description: >-
            This is normal during a snapshot. Otherwise, check that the client is running, reads the heartbeat table and
            commits its offsets. Then check the system that it writes to.
      - alert: YStreamHeartbeatFailing
        expr: >-
          max by (database)
          (last_over_time(ystream_database_condition{$RELEASE, type="HeartbeatHealthy", status="False"}[5m]))
        for: 15m
        labels: {severity: warning, namespace: $NAMESPACE}
        annotations:
          summary: The heartbeat of {{ $labels.database }} cannot be written
          description: >-
            Streams continue, but YStreamLate cannot fire, and streams of tables with no changes hold archives. The
            condition HeartbeatHealthy of the YashanDatabase gives the reason. Run kubectl ystream doctor --sql to get
            the SQL for the table and its grants.

  - name: ystream-archives
    rules:
      - alert: YStreamServiceOverRetention
        expr: >-
          max by (database, resource)
          (last_over_time(ystream_service_condition{$RELEASE, type="RetentionHealthy", status="False"}[5m]))
        for: 15m
        labels: {severity: warning, namespace: $NAMESPACE}
        annotations:
          summary: '{{ $labels.resource }} exceeds a retention limit'
          description: >-
            The condition RetentionHealthy names the limit. Make the client acknowledge its changes. This loses nothing.
            Stopping the service releases no archives. If retention.action is Drop, the service will be dropped and will
            lose its position. See docs/disk.md.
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
        labels: {severity: warning, namespace: $NAMESPACE}
        annotations:
          summary: '{{ $labels.database }} has services that exceed a retention limit'
          description: >-
            The condition RetentionHealthy of the YashanDatabase lists them, including services that have no
            YStreamService. Ask their owners. If nobody needs a service, run kubectl ystream drop DB SERVER. Its
            position is then lost permanently. See docs/disk.md.
      - alert: YStreamPasswordExpiring
        # Under separation of duties, a new password lasts only seven days.
        expr: min by (database, user) (last_over_time(ystream_password_expiry_seconds{$RELEASE}[5m])) < 3 * 86400
        for: 15m
        labels: {severity: warning, namespace: $NAMESPACE}
        annotations:
          summary: The password of {{ $labels.user }} in {{ $labels.database }} expires within 3 days, or has expired
          description: >-
            The database may then refuse new logins. Give the user a new password, and put it in the Secret. See
            docs/preparing.md.
      # The warning stays on beside the critical alert. Otherwise a forecast that swings around the lower limit would
      # keep both from firing.
      - alert: YStreamArchiveDiskFilling
        expr: min by (database) (last_over_time(ystream_database_archive_full_seconds{$RELEASE}[5m])) < $FULL_WARNING_HOURS * 3600
        for: 15m
        labels: {severity: warning, namespace: $NAMESPACE}
        annotations:
          summary: Held archives of {{ $labels.database }} will fill their space in {{ $value | humanizeDuration }}
          description: >-
            Run kubectl ystream gc to see which services hold the archives. Make their clients acknowledge, or add disk
            space and increase any archiveCapacity. If you drop a service, or delete archives that it holds, you lose
            changes. See docs/disk.md.
      - alert: YStreamArchiveDiskAlmostFull
        expr: min by (database) (last_over_time(ystream_database_archive_full_seconds{$RELEASE}[5m])) < $FULL_CRITICAL_HOURS * 3600
        for: 10m
        labels: {severity: critical, namespace: $NAMESPACE}
        annotations:
          summary: Held archives of {{ $labels.database }} will fill their space in {{ $value | humanizeDuration }}
          description: >-
            Run kubectl ystream gc to see which services hold the archives. Make their clients acknowledge, or add disk
            space and increase any archiveCapacity. If you drop a service, or delete archives that it holds, you lose
            changes. See docs/disk.md.
