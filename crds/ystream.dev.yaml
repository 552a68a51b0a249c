---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: yashandatabases.ystream.dev
spec:
  group: ystream.dev
  names:
    categories:
    - ystream
    kind: YashanDatabase
    plural: yashandatabases
    shortNames:
    - yasdb
    singular: yashandatabase
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.deployment
      name: Deployment
      type: string
    - jsonPath: .status.primary
      name: Primary
      type: string
    - jsonPath: .status.slots
      name: Slots
      type: string
    - jsonPath: .status.version
      name: Version
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "One YashanDB database, with its standbys: how to reach it, and who may run YStream services on it."
        properties:
          spec:
            description: How to reach the database, and who may use it.
            properties:
              allowAdoption:
                default: false
                description: Whether other namespaces may adopt existing services.
                type: boolean
              allowedNamespaces:
                default: []
                description: Other namespaces whose YStreamServices may use this database. `*` means all.
                items:
                  pattern: ^([*]|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$
                  type: string
                type: array
              archiveCapacity:
                description: "The disk space available for held archives, used to calculate `status.archives.fullAt`. 2T means 2Ti. Default on a cluster: the room in the disk group."
                maxLength: 32
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: write a size above zero, like 128M, 200Gi or 134217728
                  rule: "self != string(self) ? self > 0 : self.matches('^([1-9][0-9]{0,14}([.][0-9]{1,3})?|0[.][1-9][0-9]{0,2}) ?([KMGTPkmgtp][iI]?)?[bB]?$')"
              caSecret:
                description: A Secret with `ca.crt`, to verify servers that use TLS.
                properties:
                  name:
                    description: An object in this namespace.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              children:
                description: Labels and annotations for the ledger's ConfigMap.
                properties:
                  annotations:
                    additionalProperties:
                      maxLength: 1500
                      type: string
                    description: Up to 32 annotations, of at most 1500 characters each.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: write each key as Kubernetes requires, like team or example.com/team
                      rule: self.all(key, size(key) <= 253 && key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                    - message: keys that begin with ystream.dev/ are reserved for the operator; use another prefix
                      rule: self.all(key, !key.startsWith('ystream.dev/'))
                  labels:
                    additionalProperties:
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: Up to 32 labels.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: write each key as Kubernetes requires, like team or example.com/team
                      rule: self.all(key, size(key) <= 253 && key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                    - message: keys that begin with ystream.dev/ are reserved for the operator; use another prefix
                      rule: self.all(key, !key.startsWith('ystream.dev/'))
                type: object
              credentialsSecret:
                description: The Secret with the login of the user who manages the services.
                properties:
                  name:
                    description: The name of a Secret in this namespace.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  passwordKey:
                    default: password
                    description: The key that holds the password.
                    maxLength: 253
                    pattern: ^[-._a-zA-Z0-9]+$
                    type: string
                  usernameKey:
                    default: username
                    description: The key that holds the user name.
                    maxLength: 253
                    pattern: ^[-._a-zA-Z0-9]+$
                    type: string
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: usernameKey and passwordKey must name different keys
                  rule: self.usernameKey != self.passwordKey
              defaultRetention:
                default: {}
                description: The default `retention` of services.
                properties:
                  action:
                    description: "The action at either limit. `Drop` loses the position permanently. Default: the database's `defaultRetention`, then `Warn`."
                    enum:
                    - Warn
                    - Drop
                    type: string
                  idleTimeout:
                    description: "How long the service may be idle. Default: the database's `defaultRetention`, then 24h."
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration like 30s, 10m, 1h30m or 7d
                      rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
                  maxArchiveSize:
                    description: "How much archive the service may hold, even while in use. Default: the database's `defaultRetention`, then 100Gi. That last default only reports, whatever `action` says. 200G means 200Gi."
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a size above zero, like 128M, 200Gi or 134217728
                      rule: "self != string(self) ? self > 0 : self.matches('^([1-9][0-9]{0,14}([.][0-9]{1,3})?|0[.][1-9][0-9]{0,2}) ?([KMGTPkmgtp][iI]?)?[bB]?$')"
                type: object
                x-kubernetes-validations:
                - message: "idleTimeout must be above zero; to prevent a drop, set action: Warn"
                  rule: "!has(self.idleTimeout) || self.idleTimeout.matches('[1-9]')"
              garbageCollection:
                default:
                  deletionGrace: 1d
                  dryRun: false
                  orphanGrace: 1h
                description: What happens to services that no YStreamService declares.
                properties:
                  deletionGrace:
                    default: 1d
                    description: How long a service stays stopped, holding archives, between the deletion of its YStreamService and its drop. Apply the resource again in this time to resume at the old position. `0s` drops at once. The time ends sooner only if the service is about to fill `archiveCapacity`.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration like 30s, 10m, 1h30m or 7d
                      rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
                  dryRun:
                    default: false
                    description: "Only report automatic drops, including `retention.action: Drop` and the end of `deletionGrace`. A raised `incarnation`, a Drop, and a deletion under `deletionGrace: 0s` still drop."
                    type: boolean
                  orphanGrace:
                    default: 1h
                    description: How long an orphaned service (its resource was removed without clean-up) may be idle before it is dropped. If `deletionGrace` is longer, it applies instead.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration like 30s, 10m, 1h30m or 7d
                      rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
                  unmanaged:
                    description: Which unmanaged services may be dropped. By default they are only reported.
                    properties:
                      idleTimeout:
                        description: How long the operator must see a matching service idle.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: write a duration like 30s, 10m, 1h30m or 7d
                          rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
                      namePattern:
                        description: Matches the whole name (case-sensitive). `*` matches any text, `?` one character.
                        maxLength: 128
                        minLength: 1
                        type: string
                    required:
                    - idleTimeout
                    - namePattern
                    type: object
                type: object
                x-kubernetes-validations:
                - message: "orphanGrace and unmanaged.idleTimeout must be above zero; to prevent drops, set dryRun: true"
                  rule: self.orphanGrace.matches('[1-9]') && (!has(self.unmanaged) || self.unmanaged.idleTimeout.matches('[1-9]'))
              heartbeat:
                description: If set, the operator regularly updates a row on the primary, so that streams advance even when their tables do not change.
                properties:
                  interval:
                    default: 1m
                    description: The time between two updates.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration like 30s, 10m, 1h30m or 7d
                      rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
                  table:
                    description: "The table, as SCHEMA.TABLE. The DBA creates it with the SQL from `kubectl ystream doctor --sql`. A change restarts each service that has `heartbeat: true`."
                    maxLength: 133
                    type: string
                    x-kubernetes-validations:
                    - message: write one table as SCHEMA.TABLE, like OPS.YSTREAM_HEARTBEAT
                      rule: self.matches(r'^([\pL\pN_$#]+|"[^"\pC]+")[.]([\pL\pN_$#]+|"[^"\pC]+")$') && self.matches(r'^([^".]{1,64}|"[^"]{1,64}")[.]([^".]{1,64}|"[^"]{1,64}")$')
                required:
                - table
                type: object
                x-kubernetes-validations:
                - message: interval must be at least 1s
                  rule: "!self.interval.matches('^(0+[smhd]|0*[0-9]{1,3}ms)+$')"
              instances:
                description: All instances, including standbys. Each needs its own stable address, not a load balancer's.
                items:
                  properties:
                    host:
                      description: The host name or IP address. The operator and the capture pods both use it.
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: write one host name or IP address, like db-1.example.com or 10.0.0.5; the port has its own field
                        rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9.])?$') || self.matches('^([0-9A-Fa-f]{1,4}:){6}([0-9A-Fa-f]{1,4}:[0-9A-Fa-f]{1,4}|[0-9]+([.][0-9]+){3})$') || self.matches('^([0-9A-Fa-f]{1,4}(:[0-9A-Fa-f]{1,4}){0,6})?::(([0-9A-Fa-f]{1,4}:){0,6}([0-9A-Fa-f]{1,4}|[0-9]+([.][0-9]+){3}))?$')
                    name:
                      description: Your name for the instance, used in placement, maintenances, status and pod labels.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    port:
                      default: 1688
                      description: The listener's port.
                      format: int32
                      maximum: 65535.0
                      minimum: 1.0
                      type: integer
                    scheduling:
                      description: Scheduling rules for the capture pods that use this instance. They apply in addition to the pod template.
                      properties:
                        affinity:
                          description: As in a pod's spec.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nodeSelector:
                          additionalProperties:
                            type: string
                          description: As in a pod's spec.
                          type: object
                        tolerations:
                          description: As in a pod's spec.
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                      type: object
                  required:
                  - host
                  - name
                  type: object
                maxItems: 64
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              isCopy:
                default: false
                description: Marks a restored copy that shares its DATABASE_ID with another YashanDatabase. It is refused if both reach the same instance.
                type: boolean
              kafkaConnect:
                description: The Kafka Connect clusters whose REST API the operator may call, for `connector` of a YStreamService.
                items:
                  properties:
                    caSecret:
                      description: "A Secret with `ca.crt`. Default: the system's authorities."
                      properties:
                        name:
                          description: An object in this namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    credentialsSecret:
                      description: A Secret with the login for Basic authentication.
                      properties:
                        name:
                          description: The name of a Secret in this namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        passwordKey:
                          default: password
                          description: The key that holds the password.
                          maxLength: 253
                          pattern: ^[-._a-zA-Z0-9]+$
                          type: string
                        usernameKey:
                          default: username
                          description: The key that holds the user name.
                          maxLength: 253
                          pattern: ^[-._a-zA-Z0-9]+$
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: usernameKey and passwordKey must name different keys
                        rule: self.usernameKey != self.passwordKey
                    name:
                      description: The value for `connector.kafkaConnect` of a YStreamService.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    url:
                      description: The address of the REST API, such as `https://connect.kafka.svc:8083`. It needs Kafka 3.8 or later.
                      maxLength: 512
                      type: string
                      x-kubernetes-validations:
                      - message: url must look like https://connect.kafka.svc:8083; put a login into credentialsSecret
                        rule: self.matches(r'^https?://[-A-Za-z0-9._:\[\]]+(/[-A-Za-z0-9._~/]*)?$')
                  required:
                  - name
                  - url
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              pollInterval:
                default: 10s
                description: How often each instance is read. Manual changes are repaired within this time.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: write a duration like 30s, 10m, 1h30m or 7d
                  rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
              suspend:
                default: false
                description: Observe and report, and change nothing.
                type: boolean
              tenants:
                description: Limits for namespaces. An omitted field means no limit. Access still needs `allowedNamespaces`. If two entries name a namespace, the first entry applies.
                items:
                  properties:
                    connectUsers:
                      description: The allowed values of `connectUser`. Each service must set that field.
                      items:
                        maxLength: 128
                        minLength: 1
                        type: string
                      maxItems: 1000
                      minItems: 1
                      type: array
                    maxParallelism:
                      description: The highest `parameters.parallelism` of each service.
                      format: int32
                      maximum: 128.0
                      minimum: 1.0
                      type: integer
                    maxServices:
                      description: The maximum number of services. Retained, orphaned and deleted services count until they are dropped.
                      format: int32
                      maximum: 32.0
                      minimum: 0.0
                      type: integer
                    namespaces:
                      description: The limits apply to each of these namespaces separately. `*` means every namespace that no entry names, except this database's namespace.
                      items:
                        pattern: ^([*]|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$
                        type: string
                      maxItems: 256
                      minItems: 1
                      type: array
                    retention:
                      description: Limits for each service, even if suspended or retained. A service's own `retention` may only be stricter.
                      properties:
                        action:
                          description: "The action at either limit. `Drop` loses the position permanently. Default: `Warn`."
                          enum:
                          - Warn
                          - Drop
                          type: string
                        idleTimeout:
                          description: How long a service may be idle.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: write a duration like 30s, 10m, 1h30m or 7d
                            rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
                        maxArchiveSize:
                          description: How much archive a service may hold. 200G means 200Gi.
                          maxLength: 32
                          minimum: 1.0
                          pattern: ^([1-9][0-9]{0,14}([.][0-9]{1,3})?|0[.][1-9][0-9]{0,2}) ?([KMGTPkmgtp][iI]?)?[bB]?$
                          x-kubernetes-int-or-string: true
                      type: object
                      x-kubernetes-validations:
                      - message: idleTimeout must be above zero; omit it for no limit
                        rule: "!has(self.idleTimeout) || self.idleTimeout.matches('[1-9]')"
                      - message: set idleTimeout, maxArchiveSize or both
                        rule: has(self.idleTimeout) || has(self.maxArchiveSize)
                    roles:
                      description: The instance roles where services may run, whatever their placement.
                      items:
                        enum:
                        - Primary
                        - Standby
                        type: string
                      maxItems: 2
                      minItems: 1
                      type: array
                    schemas:
                      description: The allowed schemas, written as in `scope.schemas`. Forbids `allTables`.
                      items:
                        pattern: ^(?P<SCHEMA>([^.,*%?"]|"[^"]+")+)$
                        type: string
                      maxItems: 1000
                      minItems: 1
                      type: array
                  required:
                  - namespaces
                  type: object
                maxItems: 256
                type: array
            required:
            - credentialsSecret
            - instances
            type: object
            x-kubernetes-validations:
            - message: pollInterval must be at least 100ms
              rule: "!self.pollInterval.matches('^(0+[smhd]|0*[0-9]{1,2}ms)+$')"
          status:
            default:
              observedGeneration: -1
            description: What the operator last saw.
            properties:
              archives:
                description: The archives that the database cannot clean up, because services hold them.
                properties:
                  bytesPerHour:
                    description: The growth of `heldBytes`. 0 while no client falls further behind.
                    format: int64
                    type: integer
                  capacityBytes:
                    description: "`spec.archiveCapacity`, or else `heldBytes` plus the free space in a cluster's disk group."
                    format: int64
                    type: integer
                  cleanUp:
                    description: When the database deletes the archives that no service holds.
                    type: string
                  fullAt:
                    description: When `heldBytes` will reach `capacityBytes`. Absent if it does not grow.
                    format: date-time
                    type: string
                  heldBytes:
                    description: Bytes held. Services share archives, so this is the largest amount that one service holds.
                    format: int64
                    type: integer
                required:
                - bytesPerHour
                - heldBytes
                type: object
              conditions:
                description: "`Ready`, `Reconciling` and `Stalled` follow kstatus. `PrerequisitesMet`, `RetentionHealthy`, `ArchiveRoom` (with a capacity) and `HeartbeatHealthy` (with `heartbeat`) give detail."
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause and the fix.
                      type: string
                    observedGeneration:
                      description: The generation that the condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: The cause, as one stable word for scripts.
                      type: string
                    status:
                      description: "`True`, `False` or `Unknown`."
                      type: string
                    type:
                      description: The condition's name.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - observedGeneration
                  - reason
                  - status
                  - type
                  type: object
                type: array
              databaseId:
                description: The DATABASE_ID of the managed database.
                type: string
              deployment:
                description: "`Standalone`, `Cluster` or `SharedNothing`."
                type: string
              figuresAt:
                description: When `archives`, `services` and `instances` were read.
                format: date-time
                type: string
              instances:
                description: The state of each instance.
                items:
                  properties:
                    connected:
                      description: Whether a standby receives and replays the primary's redo.
                      type: boolean
                    lagSeconds:
                      description: The lag of a connected standby.
                      format: double
                      type: number
                    message:
                      description: Why the instance cannot run services now.
                      type: string
                    name:
                      description: The name in the spec.
                      type: string
                    nodeId:
                      description: The NODE_ID parameter.
                      type: string
                    reachable:
                      description: Whether the operator can log in.
                      type: boolean
                    role:
                      description: "`Primary`, `Standby` or `LogicalStandby`."
                      type: string
                    startupTime:
                      description: STARTUP_TIME, in the database's time zone. Tells an instance from a copy of it.
                      type: string
                  required:
                  - name
                  - reachable
                  type: object
                type: array
              ledger:
                description: The ConfigMap that records the managed services. Back it up with this resource.
                type: string
              mode:
                description: The mode that the database was installed in.
                enum:
                - yashan
                - mysql
                type: string
              observedGeneration:
                default: -1
                description: The generation that this status describes.
                format: int64
                type: integer
              observedRefresh:
                description: The last `ystream.dev/refresh` value that was handled.
                type: string
              operatorVersion:
                description: The version of the operator that wrote this status.
                type: string
              prerequisites:
                description: YStream prerequisites that are not met, or could not be checked.
                items:
                  properties:
                    blocking:
                      description: "Whether the problem blocks a new service under `preflight: Enforce`."
                      type: boolean
                    check:
                      description: The check that found the problem.
                      type: string
                    message:
                      description: The problem, and its effect on the stream.
                      type: string
                    object:
                      description: The affected table, user, view or setting.
                      type: string
                    sql:
                      description: SQL that fixes the problem, if any. The operator never runs it.
                      type: string
                  required:
                  - blocking
                  - check
                  - message
                  - object
                  type: object
                type: array
              primary:
                description: The primary instance that receives configuration calls.
                type: string
              separationOfDuties:
                description: The value of `ENABLE_SEPARATE_DUTY`.
                type: boolean
              services:
                description: All services in the database, sorted by held archives, largest first.
                items:
                  properties:
                    acknowledgedAgeSeconds:
                      description: The age of `position`, or else of the start point.
                      format: int64
                      type: integer
                    collectAt:
                      description: When the service will be dropped if nothing changes (or would be, under `dryRun`).
                      format: date-time
                      type: string
                    collectReason:
                      description: The rule that drops the service.
                      type: string
                    configDigest:
                      description: A digest of the tables and parameters, for `kubectl ystream plan`.
                      type: string
                    createTime:
                      description: CREATE_TIME, in the database's time zone. Distinguishes services that reuse a name.
                      type: string
                    dropBlocker:
                      description: "Why a maintenance with `operation: Drop` would be refused now."
                      type: string
                    heldArchives:
                      description: The archives that the service holds.
                      properties:
                        bytes:
                          description: Bytes held, on the instance where the service holds the most.
                          format: int64
                          type: integer
                        files:
                          description: The number of archive files held.
                          format: int64
                          type: integer
                        freedByDrop:
                          description: Bytes that a drop would release, because no other service holds them.
                          format: int64
                          type: integer
                        restartAgeSeconds:
                          description: The age of the restart position, estimated from its SCN.
                          format: int64
                          type: integer
                        size:
                          description: "`bytes`, rounded for display."
                          type: string
                      required:
                      - bytes
                      - files
                      - freedByDrop
                      - restartAgeSeconds
                      - size
                      type: object
                    idleSince:
                      description: When the service became idle. Time when its use was unknown does not count.
                      format: date-time
                      type: string
                    instance:
                      description: The instance that runs the service.
                      type: string
                    keepReason:
                      description: Why no rule drops the service, if none does.
                      type: string
                    name:
                      description: The name in the database.
                      type: string
                    namedBy:
                      description: Another YStreamService that has come for the service, as namespace/name.
                      type: string
                    outlivesResource:
                      description: Why the service would stay, and hold archives, after its YStreamService is deleted.
                      type: string
                    owner:
                      description: The current or last YStreamService, as namespace/name.
                      type: string
                    ownership:
                      description: Who manages the service.
                      enum:
                      - Managed
                      - Retained
                      - Deleted
                      - Orphaned
                      - Unmanaged
                      - LogicalStandby
                      type: string
                    pastLimit:
                      description: True if the service makes `RetentionHealthy` false.
                      type: boolean
                    position:
                      description: The position that the client last acknowledged.
                      type: string
                    serverStatus:
                      description: "`CREATED`, `STARTED`, `RUNNING` or `STOPPED`."
                      type: string
                  required:
                  - name
                  - ownership
                  - serverStatus
                  type: object
                type: array
              slots:
                description: "`slotsUsed` for display: `3/32`."
                type: string
              slotsUsed:
                description: How many of the 32 service slots are used.
                format: int32
                type: integer
              supplementalLogging:
                description: The table types with database-level supplemental logging, which can be enabled only while no service exists.
                items:
                  type: string
                type: array
              switchoverGranted:
                description: Whether the operator's user has `ALTER DATABASE`, which a switchover with `execute` needs. Absent if unknown.
                type: boolean
              user:
                description: The operator's user, once the database has confirmed that name.
                type: string
              version:
                description: The server's version.
                type: string
              warnings:
                description: Problems that block nothing.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        title: YashanDatabase
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ystreamservices.ystream.dev
spec:
  group: ystream.dev
  names:
    categories:
    - ystream
    kind: YStreamService
    plural: ystreamservices
    shortNames:
    - yss
    singular: ystreamservice
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.databaseRef.name
      name: Database
      type: string
    - jsonPath: .status.serverName
      name: Server
      type: string
    - jsonPath: .status.serverStatus
      name: Status
      type: string
    - jsonPath: .status.instance
      name: Instance
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Complete")].status
      name: Complete
      type: string
    - jsonPath: .status.heldArchives.size
      name: Held
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One YStream service in a YashanDatabase, and optionally the capture pod that reads it.
        properties:
          spec:
            description: The service, where it runs, and its client.
            properties:
              adopt:
                default: false
                description: Take over an existing service of this name, at its position. The scope must have all that the service captures. If there is no such service, none is created.
                type: boolean
              allowFindings:
                description: Checks whose findings do not block. A table that loses changes still opens a gap, except for `KeyOnlyLogging`.
                items:
                  enum:
                  - TableExists
                  - SchemaExists
                  - ClientFilter
                  - SupplementalLogging
                  - DatabaseLogging
                  - KeyOnlyLogging
                  - FutureTables
                  - NoLogging
                  - TableType
                  - IdentityColumn
                  - VirtualColumn
                  - Encrypted
                  - EncryptedColumn
                  - DictionaryEncoding
                  - AutoIncrement
                  - SequenceOrder
                  - NotChecked
                  - OpenTransactions
                  - ConnectUser
                  - SnapshotGrants
                  - PasswordExpiry
                  - Edition
                  - ContainerDatabase
                  - RecoverOnly
                  - ArchiveMode
                  - StreamPool
                  - Privilege
                  type: string
                maxItems: 64
                type: array
              capture:
                description: "The capture pod, which runs the client. Default: no pod."
                properties:
                  containers:
                    description: The containers that are the client. Only they get `YSTREAM_USER` and `YSTREAM_PASSWORD`. Required if the template has several containers, including init containers.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 100
                    minItems: 1
                    type: array
                  credentialsSecret:
                    description: The Secret with the client's login.
                    properties:
                      name:
                        description: The name of a Secret in this namespace.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      passwordKey:
                        default: password
                        description: The key that holds the password.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                      usernameKey:
                        default: username
                        description: The key that holds the user name.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-validations:
                    - message: usernameKey and passwordKey must name different keys
                      rule: self.usernameKey != self.passwordKey
                  preset:
                    description: Adds the settings of this client to the pod. The template's own variables and fields win.
                    enum:
                    - DebeziumServer
                    type: string
                  restartOnChange:
                    default: false
                    description: Replace the pod when the content that it reads from a ConfigMap or Secret changes. The template may then have 100 such references.
                    type: boolean
                  template:
                    description: "A pod template: `metadata` and `spec`. The operator puts its YSTREAM_ variables first, so yours can use `$(YSTREAM_HOST)`. At most 256 KiB, 32 levels, 10000 values and 100 containers."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - credentialsSecret
                - template
                type: object
              children:
                default:
                  service: true
                description: Settings for the capture pod, the ConfigMap, the Service, the EndpointSlice and a trimmed Secret. A change of labels or annotations replaces the pod.
                properties:
                  annotations:
                    additionalProperties:
                      maxLength: 1500
                      type: string
                    description: Up to 32 annotations, of at most 1500 characters each.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: write each key as Kubernetes requires, like team or example.com/team
                      rule: self.all(key, size(key) <= 253 && key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                    - message: keys that begin with ystream.dev/ are reserved for the operator; use another prefix
                      rule: self.all(key, !key.startsWith('ystream.dev/'))
                  labels:
                    additionalProperties:
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: Up to 32 labels. A label in `capture.template` wins on the pod.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: write each key as Kubernetes requires, like team or example.com/team
                      rule: self.all(key, size(key) <= 253 && key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                    - message: keys that begin with ystream.dev/ are reserved for the operator; use another prefix
                      rule: self.all(key, !key.startsWith('ystream.dev/'))
                  service:
                    default: true
                    description: Whether the operator makes the Kubernetes Service and its EndpointSlice. A capture pod does not need them.
                    type: boolean
                type: object
              connectUser:
                description: "The only user who may attach, or `\"*\"` for any user. An unquoted name is converted to upper case. Default: the user in the capture Secret, or any user if there is no capture pod. An adopted service may get this field once, for its next creation."
                maxLength: 128
                minLength: 1
                type: string
              connector:
                description: A Debezium connector in Kafka Connect, which the operator stops and resumes. Not together with `capture`.
                properties:
                  kafkaConnect:
                    description: "An entry of the database's `kafkaConnect`. Default: the connector is a Strimzi KafkaConnector in this namespace."
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  name:
                    description: The connector's name. Its `database.ystream.server.name` must name this service.
                    maxLength: 128
                    type: string
                    x-kubernetes-validations:
                    - message: "connector.name must have at most 128 bytes: letters, digits, spaces and _ - . : @ +"
                      rule: size(bytes(self)) <= 128 && self.matches(r'^[\pL\pN_]([-\pL\pN_.:@+ ]*[-\pL\pN_.:@+])?$')
                  onRecreate:
                    default: Stall
                    description: When the service is created again, the connector's offsets are useless. `Stall` keeps it stopped until they are reset. `ResetOffsets` resets them, so that it takes a new snapshot.
                    enum:
                    - Stall
                    - ResetOffsets
                    type: string
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: connector.name is not the name of a KafkaConnector; for a connector without Strimzi, also set connector.kafkaConnect
                  rule: has(self.kafkaConnect) || self.name.matches(r'^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')
              databaseRef:
                description: The YashanDatabase. Immutable.
                properties:
                  name:
                    description: The YashanDatabase's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  namespace:
                    description: "Default: this resource's namespace."
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              deletionPolicy:
                default: Delete
                description: When this resource is deleted, `Delete` drops the service after the database's `garbageCollection.deletionGrace`, and `Retain` leaves it stopped.
                enum:
                - Delete
                - Retain
                type: string
              heartbeat:
                default: false
                description: Also capture the database's heartbeat table. A change restarts the service at its position.
                type: boolean
              incarnation:
                default: 1
                description: Raise this number to drop the service and create it again, with a gap. It cannot be lowered below `status.incarnation`.
                format: int64
                minimum: 1.0
                type: integer
              movedFrom:
                description: Take over the service of another YStreamService, with its name, position and history. The field may stay afterwards. If that service is gone, nothing is created.
                properties:
                  name:
                    description: The YStreamService that has, or last had, the service.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  namespace:
                    description: "Default: this resource's namespace. A resource in another namespace must name this resource in its annotation `ystream.dev/move-to`."
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              onInvalidStart:
                default: Stall
                description: What to do if the service cannot start at `startScn`. `UseCurrent` skips the changes up to the current SCN.
                enum:
                - Stall
                - UseCurrent
                type: string
              parameters:
                default:
                  checkpointInterval: 3
                  parallelism: 1
                  txnAgeSpillThreshold: 600
                  txnLcrSpillThreshold: 128M
                description: The service's parameters. A change restarts the service at its position.
                properties:
                  checkpointInterval:
                    default: 3
                    description: Seconds between checkpoints, which store the acknowledged position.
                    format: int32
                    maximum: 3600.0
                    minimum: 1.0
                    type: integer
                  parallelism:
                    default: 1
                    description: Threads that parse redo, per instance.
                    format: int32
                    maximum: 128.0
                    minimum: 1.0
                    type: integer
                  txnAgeSpillThreshold:
                    default: 600
                    description: Seconds after which an open transaction spills to disk.
                    format: int32
                    maximum: 100000.0
                    minimum: 1.0
                    type: integer
                  txnLcrSpillThreshold:
                    default: 128M
                    description: Memory above which a transaction spills to disk, from 32K to 1T. 128M means 128Mi.
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a size above zero, like 128M, 200Gi or 134217728
                      rule: "self != string(self) ? self > 0 : self.matches('^([1-9][0-9]{0,14}([.][0-9]{1,3})?|0[.][1-9][0-9]{0,2}) ?([KMGTPkmgtp][iI]?)?[bB]?$')"
                type: object
              placement:
                default:
                  failoverDelay: 30s
                  maxLag: 30s
                description: Which instance runs the service.
                properties:
                  failoverDelay:
                    default: 30s
                    description: How long the instance may be unavailable before the service moves.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration like 30s, 10m, 1h30m or 7d
                      rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
                  instance:
                    description: Run only on this instance, whatever its role.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  maxLag:
                    default: 30s
                    description: A standby with more lag is not chosen. Lag never moves a running service.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration like 30s, 10m, 1h30m or 7d
                      rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
                  role:
                    description: "Default: `Primary`. `PreferStandby` uses the primary if no standby is eligible."
                    enum:
                    - Primary
                    - Standby
                    - PreferStandby
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set placement.instance or placement.role, not both
                  rule: "!has(self.role) || !has(self.instance)"
              preflight:
                default: Enforce
                description: "`Enforce` blocks creation until the database and the tables can be captured, and blocks an edit until the added tables can be captured. `Warn` lets every finding pass; to accept only some, use `allowFindings`."
                enum:
                - Enforce
                - Warn
                type: string
              retention:
                default: {}
                description: Limits on idle time and on held archives.
                properties:
                  action:
                    description: "The action at either limit. `Drop` loses the position permanently. Default: the database's `defaultRetention`, then `Warn`."
                    enum:
                    - Warn
                    - Drop
                    type: string
                  idleTimeout:
                    description: "How long the service may be idle. Default: the database's `defaultRetention`, then 24h."
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration like 30s, 10m, 1h30m or 7d
                      rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
                  maxArchiveSize:
                    description: "How much archive the service may hold, even while in use. Default: the database's `defaultRetention`, then 100Gi. That last default only reports, whatever `action` says. 200G means 200Gi."
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a size above zero, like 128M, 200Gi or 134217728
                      rule: "self != string(self) ? self > 0 : self.matches('^([1-9][0-9]{0,14}([.][0-9]{1,3})?|0[.][1-9][0-9]{0,2}) ?([KMGTPkmgtp][iI]?)?[bB]?$')"
                type: object
                x-kubernetes-validations:
                - message: "idleTimeout must be above zero; to prevent a drop, set action: Warn"
                  rule: "!has(self.idleTimeout) || self.idleTimeout.matches('[1-9]')"
              scope:
                description: "What to capture: `tables`, `schemas` or both, or else `allTables: true`."
                properties:
                  allTables:
                    description: Every table of the database.
                    type: boolean
                  clientFilter:
                    description: Leaves tables out of `table.include.list`, the checks and the gaps. Patterns are SCHEMA.TABLE with `*` and `?`, at most 2 KiB in all. The database still sends the whole scope, so this hides nothing from a client that ignores that list. A change replaces the capture pod.
                    properties:
                      exclude:
                        description: No table that matches one of these, even if `include` has it.
                        items:
                          pattern: ^(?P<SCHEMA>([^.,%"]|"[^"]+")+)[.](?P<TABLE>([^.,%"]|"[^"]+")+)$
                          type: string
                        maxItems: 100
                        type: array
                      include:
                        description: "Only tables that match one of these. Default: every table in the scope."
                        items:
                          pattern: ^(?P<SCHEMA>([^.,%"]|"[^"]+")+)[.](?P<TABLE>([^.,%"]|"[^"]+")+)$
                          type: string
                        maxItems: 100
                        type: array
                    type: object
                  schemas:
                    description: Whole schemas, including future tables.
                    items:
                      pattern: ^(?P<SCHEMA>([^.,*%?"]|"[^"]+")+)$
                      type: string
                    type: array
                  tables:
                    description: Up to 10000 tables, as SCHEMA.TABLE, without wildcards. Names without double quotes are converted to upper case. In mysql mode, case is ignored.
                    items:
                      maxLength: 256
                      pattern: ^(?P<SCHEMA>([^.,*%?"]|"[^"]+")+)[.](?P<TABLE>([^.,*%?"]|"[^"]+")+)$
                      type: string
                    maxItems: 20000
                    type: array
                    x-kubernetes-validations:
                    - message: tables takes no wildcards; put the schema under scope.schemas, and a pattern such as SALES.ORDER_* under scope.clientFilter.include
                      rule: size(self) > 500 || !self.exists(name, name.matches('^[^"]*[*?%]'))
                type: object
                x-kubernetes-validations:
                - message: "scope is empty; list tables (SCHEMA.TABLE) or schemas, or set allTables: true"
                  rule: (has(self.allTables) && self.allTables) || (has(self.tables) && size(self.tables) > 0) || (has(self.schemas) && size(self.schemas) > 0)
                - message: "allTables: true cannot be combined with tables or schemas"
                  rule: "!(has(self.allTables) && self.allTables && ((has(self.tables) && size(self.tables) > 0) || (has(self.schemas) && size(self.schemas) > 0)))"
                - message: at most 10000 tables can be named; use scope.schemas for more
                  rule: "!has(self.tables) || size(self.tables) <= 10000"
                - message: "at most 10000 schemas can be named; use allTables: true for more"
                  rule: "!has(self.schemas) || size(self.schemas) <= 10000"
              serverName:
                description: "The service's name in the database (case-sensitive). Immutable. Default: NAMESPACE_NAME in upper case, with other characters as `_`. A service from `movedFrom` keeps its name."
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: "serverName must be an identifier of at most 64 bytes: letters, digits, _, $, # and -"
                  rule: size(bytes(self)) <= 64 && self.matches(r'^[^\p{Cc}]+$')
              startScn:
                description: "The SCN after which redo is parsed, as a quoted string. Default: the SCN at creation."
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: "startScn must be a quoted string of digits, like \"882301780458180608\": SELECT CURRENT_SCN FROM V$DATABASE"
                  rule: self.matches('^[0-9]{1,19}$') && (size(self) < 19 || self <= '9223372036854775807')
              state:
                default: Running
                description: A stopped service keeps its position, and still holds archives.
                enum:
                - Running
                - Stopped
                type: string
              suspend:
                default: false
                description: Change nothing. `status.pendingSteps` shows what would be done.
                type: boolean
              verifyStart:
                default: true
                description: Run TEST after the first START, to detect a start point inside a DDL transaction.
                type: boolean
            required:
            - databaseRef
            - scope
            type: object
            x-kubernetes-validations:
            - message: databaseRef cannot change, because a position belongs to one database; create another YStreamService
              rule: self.databaseRef == oldSelf.databaseRef
            - message: serverName cannot be changed, added or removed, because a service cannot be renamed; create another YStreamService
              rule: "(has(self.serverName) ? has(oldSelf.serverName) && self.serverName == oldSelf.serverName : !has(oldSelf.serverName))"
            - message: startScn is set at creation; to change, add or remove it, also raise incarnation, which drops the service and loses its position
              rule: "self.incarnation != oldSelf.incarnation || (has(self.startScn) ? has(oldSelf.startScn) && self.startScn == oldSelf.startScn : !has(oldSelf.startScn))"
            - message: a service has one client; set capture or connector, not both
              rule: "!has(self.capture) || !has(self.connector)"
            - message: a service with a list cannot change to allTables, because an emptied list may capture nothing; list schemas instead, or also raise incarnation, which drops the service and loses its position
              rule: self.incarnation != oldSelf.incarnation || !(has(self.scope.allTables) && self.scope.allTables) || (has(oldSelf.scope.allTables) && oldSelf.scope.allTables)
          status:
            default:
              observedGeneration: -1
            description: What the operator last saw. Numbers are refreshed every five minutes, or after a large change.
            properties:
              acknowledgedAgeSeconds:
                description: The age of the last acknowledged change, or else of the start point. With a heartbeat, this is the end-to-end delay. Otherwise it also grows while the tables have no changes.
                format: int64
                type: integer
              conditions:
                description: "`Ready`, `Reconciling` and `Stalled` follow kstatus. `Complete`, `Started`, `ClientAttached`, `TablesCapturable`, `RetentionHealthy`, `UpToDate` (with `heartbeat`) and, after a failover, `RedoIntact` give detail."
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause and the fix.
                      type: string
                    observedGeneration:
                      description: The generation that the condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: The cause, as one stable word for scripts.
                      type: string
                    status:
                      description: "`True`, `False` or `Unknown`."
                      type: string
                    type:
                      description: The condition's name.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - observedGeneration
                  - reason
                  - status
                  - type
                  type: object
                type: array
              configMapName:
                description: The ConfigMap with the connection settings.
                type: string
              connectUser:
                description: "Who may attach: a user, or `*` for any user. Absent if that is not known, as for an adopted service."
                maxLength: 128
                type: string
              figuresAt:
                description: When the position, the ages, the lags and the held archives were read.
                format: date-time
                type: string
              findingCount:
                description: The total number of findings.
                format: int64
                type: integer
              findings:
                description: The first 20 preflight findings, blocking findings first.
                items:
                  properties:
                    blocking:
                      description: "Whether the problem blocks a new service under `preflight: Enforce`."
                      type: boolean
                    check:
                      description: The check that found the problem.
                      type: string
                    message:
                      description: The problem, and its effect on the stream.
                      type: string
                    object:
                      description: The affected table, user, view or setting.
                      type: string
                    sql:
                      description: SQL that fixes the problem, if any. The operator never runs it.
                      type: string
                  required:
                  - blocking
                  - check
                  - message
                  - object
                  type: object
                type: array
              gaps:
                description: The open gaps, oldest first. While there is one, `Complete` is false.
                items:
                  properties:
                    cause:
                      description: Why changes are missing, or may be.
                      enum:
                      - TableNotCaptured
                      - RedoLost
                      - FailedOver
                      - DatabaseRestored
                      - OffsetBehind
                      type: string
                    fromScn:
                      description: The last SCN at which the stream is known to be complete.
                      type: string
                    id:
                      description: The value for the annotation `ystream.dev/acknowledge`. Ids only grow.
                      format: int64
                      type: integer
                    message:
                      description: What happened, and how to repair it.
                      type: string
                    moreTables:
                      description: How many more tables are affected, at most.
                      format: int64
                      type: integer
                    tables:
                      description: The first 10 affected tables. `SCHEMA.*` is a whole schema. If absent, any table may be affected.
                      items:
                        type: string
                      type: array
                    toScn:
                      description: The SCN from which it is complete again. Absent while the loss goes on.
                      type: string
                  required:
                  - cause
                  - fromScn
                  - id
                  - message
                  type: object
                type: array
              heldArchives:
                description: The archives that the service holds.
                properties:
                  bytes:
                    description: Bytes held, on the instance where the service holds the most.
                    format: int64
                    type: integer
                  files:
                    description: The number of archive files held.
                    format: int64
                    type: integer
                  freedByDrop:
                    description: Bytes that a drop would release, because no other service holds them.
                    format: int64
                    type: integer
                  restartAgeSeconds:
                    description: The age of the restart position, estimated from its SCN.
                    format: int64
                    type: integer
                  size:
                    description: "`bytes`, rounded for display."
                    type: string
                required:
                - bytes
                - files
                - freedByDrop
                - restartAgeSeconds
                - size
                type: object
              history:
                description: Up to 20 events of the stream, oldest first. The ledger stores them.
                items:
                  properties:
                    at:
                      description: When the operator saw the event.
                      format: date-time
                      type: string
                    event:
                      description: "`Created`, `Adopted`, `Moved`, `ScopeChanged`, `Failover`, `DatabaseRestored`, `Acknowledged`, `Dropped`, `Lost`, `Restored`, `Gap` or `Recreated`."
                      type: string
                    message:
                      description: What happened.
                      type: string
                    scn:
                      description: The SCN of the event. For `Failover`, `DatabaseRestored` and `Gap`, compare the data starting here.
                      type: string
                  required:
                  - at
                  - event
                  - message
                  type: object
                type: array
              idleSince:
                description: When the service became idle. Time when its use was unknown does not count.
                format: date-time
                type: string
              incarnation:
                description: The incarnation that exists in the database.
                format: int64
                type: integer
              instance:
                description: The instance that started the service. Clients can attach only there.
                type: string
              instanceLagSeconds:
                description: The lag of the standby that runs the service.
                format: double
                type: number
              label:
                description: The label `ystream.dev/service` of the pod, ConfigMap and Service.
                type: string
              lagSeconds:
                description: While a client is attached, how far parsing is behind the primary, estimated from SCNs.
                format: double
                type: number
              observedGeneration:
                default: -1
                description: The generation that this status describes.
                format: int64
                type: integer
              observedRefresh:
                description: The last `ystream.dev/refresh` value that was handled.
                type: string
              observedRestart:
                description: The last `ystream.dev/restart` value that was handled.
                type: string
              pendingSteps:
                description: "While suspended: the steps that the operator would take, and the reason for each stop."
                items:
                  type: string
                type: array
              phase:
                description: "`Pending`, `Progressing`, `Running`, `Stopped`, `Maintenance`, `Suspended`, `Stalled`, `Expired` or `Deleting`."
                type: string
              podName:
                description: The capture pod's name.
                type: string
              podOutdated:
                description: "While suspended: the capture pod is older than the spec, and would be replaced."
                type: boolean
              position:
                description: The position that the client last acknowledged.
                type: string
              serverName:
                description: The service's name in the database.
                type: string
              serverStatus:
                description: "`CREATED`, `STARTED` (no client), `RUNNING` (a client is attached) or `STOPPED`."
                type: string
              serviceName:
                description: The Kubernetes Service whose DNS name follows the instance.
                type: string
              snapshotGrants:
                description: The grants that the client's user lacks for a snapshot, as SQL.
                items:
                  type: string
                type: array
              startScn:
                description: The SCN after which redo is parsed, as the database reports it.
                type: string
              warnings:
                description: Problems that block nothing.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        title: YStreamService
        type: object
        x-kubernetes-validations:
        - fieldPath: .spec.incarnation
          message: "incarnation cannot be lowered below status.incarnation: the earlier service is gone"
          rule: "self.spec.incarnation >= oldSelf.spec.incarnation || self.spec.incarnation >= (has(oldSelf.status) && has(oldSelf.status.incarnation) ? oldSelf.status.incarnation : 1)"
        - fieldPath: .spec.connectUser
          message: connectUser is set at creation; to change, add or remove it, also raise incarnation, which drops the service and loses its position
          rule: "self.spec.incarnation != oldSelf.spec.incarnation || (has(oldSelf.spec.connectUser) ? has(self.spec.connectUser) && self.spec.connectUser == oldSelf.spec.connectUser : !has(self.spec.connectUser) || !has(oldSelf.status) || !has(oldSelf.status.connectUser) || self.spec.connectUser == oldSelf.status.connectUser)"
        - fieldPath: .spec.serverName
          message: "serverName must be an identifier of at most 64 bytes: letters, digits, _, $, # and -. Only an adopted service may have other characters"
          rule: "!has(self.spec.serverName) || self.spec.serverName.matches(r'^[\\pL\\pN_][-\\pL\\pN_$#]*$') || self.spec.adopt || has(self.spec.movedFrom) || (has(self.status) && has(self.status.serverName))"
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ystreammaintenances.ystream.dev
spec:
  group: ystream.dev
  names:
    categories:
    - ystream
    kind: YStreamMaintenance
    plural: ystreammaintenances
    shortNames:
    - ysm
    singular: ystreammaintenance
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.databaseRef.name
      name: Database
      type: string
    - jsonPath: .spec.operation
      name: Operation
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Drained")].status
      name: Drained
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Stops a database's YStream services before a switchover, a failover or a shutdown, and starts them again afterwards. Can also drop services that no resource declares.
        properties:
          spec:
            description: What is about to happen to the database. Immutable.
            properties:
              credentialsSecret:
                description: "A Secret with the login for `execute`. Default: the database's Secret."
                properties:
                  name:
                    description: The name of a Secret in this namespace.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  passwordKey:
                    default: password
                    description: The key that holds the password.
                    maxLength: 253
                    pattern: ^[-._a-zA-Z0-9]+$
                    type: string
                  usernameKey:
                    default: username
                    description: The key that holds the user name.
                    maxLength: 253
                    pattern: ^[-._a-zA-Z0-9]+$
                    type: string
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: usernameKey and passwordKey must name different keys
                  rule: self.usernameKey != self.passwordKey
              databaseRef:
                description: The YashanDatabase, in this namespace.
                properties:
                  name:
                    description: An object in this namespace.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              execute:
                default: false
                description: "Switchover: the operator runs ALTER DATABASE SWITCHOVER after the drain."
                type: boolean
              instances:
                default: []
                description: "Shutdown: the instances that you shut down. Empty means all."
                items:
                  maxLength: 63
                  type: string
                maxItems: 64
                type: array
              operation:
                description: The kind of maintenance.
                enum:
                - Switchover
                - Failover
                - Shutdown
                - Drop
                type: string
              podGraceLimit:
                default: 5m
                description: The maximum grace period of a capture pod. The wait for a connector is this long too, but at most 30s.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: write a duration like 30s, 10m, 1h30m or 7d
                  rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
              promote:
                description: "Switchover and Failover: the standby that becomes primary."
                maxLength: 63
                type: string
              services:
                description: "Drop: the services' names in the database (case-sensitive). Their positions are lost permanently."
                items:
                  maxLength: 64
                  minLength: 1
                  type: string
                maxItems: 32
                minItems: 1
                type: array
              suspendedServices:
                default: Block
                description: "For started services whose YStreamService is suspended: `Block` the drain, or `Stop` them and start them and their pods again afterwards."
                enum:
                - Block
                - Stop
                type: string
              timeout:
                default: 30m
                description: The time limit for a role change or a Drop. For a role change, it counts from when the drain began or was first blocked. After this time, the maintenance fails and the services resume.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: write a duration like 30s, 10m, 1h30m or 7d
                  rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
              unmanagedServices:
                default: Block
                description: "For started unmanaged services: `Block` the drain, `Ignore` them, or `Stop` them and start them again afterwards."
                enum:
                - Block
                - Ignore
                - Stop
                type: string
            required:
            - databaseRef
            - operation
            type: object
            x-kubernetes-validations:
            - message: a maintenance cannot be changed; delete it and create a new maintenance
              rule: self == oldSelf
            - message: Switchover and Failover need promote, the standby that becomes primary; Shutdown uses instances, and Drop uses services
              rule: has(self.promote) == (self.operation in ['Switchover', 'Failover'])
            - message: instances is only for Shutdown; a role change affects every instance
              rule: self.operation == 'Shutdown' || size(self.instances) == 0
            - message: Drop needs services, a list of names in the database; other operations cannot have services
              rule: has(self.services) == (self.operation == 'Drop')
            - message: execute is only for Switchover; the operator never runs a failover or a shutdown
              rule: self.operation == 'Switchover' || !self.execute
            - message: "credentialsSecret is used only with execute: true"
              rule: self.execute || !has(self.credentialsSecret)
            - message: timeout must be above zero
              rule: self.timeout.matches('[1-9]')
            - message: podGraceLimit must be at least 1s
              rule: "!self.podGraceLimit.matches('^(0+[smhd]|0*[0-9]{1,3}ms)+$')"
          status:
            default:
              observedGeneration: -1
            description: The progress of the maintenance.
            properties:
              conditions:
                description: "`Drained` means that you may change the database. `Ready`, `Reconciling` and `Stalled` follow kstatus."
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause and the fix.
                      type: string
                    observedGeneration:
                      description: The generation that the condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: The cause, as one stable word for scripts.
                      type: string
                    status:
                      description: "`True`, `False` or `Unknown`."
                      type: string
                    type:
                      description: The condition's name.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - observedGeneration
                  - reason
                  - status
                  - type
                  type: object
                type: array
              observedGeneration:
                default: -1
                description: The generation that this status describes.
                format: int64
                type: integer
              phase:
                description: The current step. A Drop has only `Pending`, `Dropping`, and `Completed` or `Failed`.
                enum:
                - Pending
                - Draining
                - Drained
                - Switching
                - Resuming
                - Dropping
                - Completed
                - Failed
                type: string
            type: object
        required:
        - spec
        title: YStreamMaintenance
        type: object
    served: true
    storage: true
    subresources:
      status: {}
