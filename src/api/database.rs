//! `YashanDatabase`.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use super::{CredentialsRef, DatabaseChildren, Key, Tenant, common::*, units::*};

/// How to reach the database, and who may use it.
#[skip_serializing_none]
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "ystream.dev",
    version = "v1alpha1",
    kind = "YashanDatabase",
    shortname = "yasdb",
    category = "ystream",
    namespaced,
    status = "DatabaseStatus",
    doc = "One YashanDB database, with its standbys: how to reach it, and who may run YStream services on it.",
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].reason"),
    printcolumn(name = "Deployment", type_ = "string", json_path = ".status.deployment"),
    printcolumn(name = "Primary", type_ = "string", json_path = ".status.primary"),
    printcolumn(name = "Slots", type_ = "string", json_path = ".status.slots"),
    printcolumn(name = "Version", type_ = "string", json_path = ".status.version", priority = 1),
    printcolumn(
        name = "Message",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].message",
        priority = 1
    ),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!self.pollInterval.matches('^(0+[smhd]|0*[0-9]{1,2}ms)+$')",
    "message": "pollInterval must be at least 100ms",
}]))]
pub struct DatabaseSpec {
    /// All instances, including standbys. Each needs its own stable address, not a load balancer's.
    #[schemars(length(min = 1, max = 64), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub instances: Vec<Instance>,
    /// The Secret with the login of the user who manages the services.
    pub credentials_secret: CredentialsRef,
    /// A Secret with `ca.crt`, to verify servers that use TLS.
    pub ca_secret: Option<NameRef>,
    /// Other namespaces whose YStreamServices may use this database. `*` means all.
    #[serde(default)]
    #[schemars(inner(pattern(r"^([*]|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$")))]
    pub allowed_namespaces: Vec<String>,
    /// Whether other namespaces may adopt existing services.
    #[serde(default)]
    pub allow_adoption: bool,
    /// Limits for namespaces. An omitted field means no limit. Access still needs `allowedNamespaces`. If two entries
    /// name a namespace, the first entry applies.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256))]
    pub tenants: Vec<Tenant>,
    /// Marks a restored copy that shares its DATABASE_ID with another YashanDatabase. It is refused if both reach the
    /// same instance.
    #[serde(default)]
    pub is_copy: bool,
    /// How often each instance is read. Manual changes are repaired within this time.
    #[serde(default = "poll_interval")]
    pub poll_interval: Span,
    /// Observe and report, and change nothing.
    #[serde(default)]
    pub suspend: bool,
    /// The default `retention` of services.
    #[serde(default)]
    pub default_retention: Retention,
    /// What happens to services that no YStreamService declares.
    #[serde(default)]
    pub garbage_collection: GarbageCollection,
    /// The disk space available for held archives, used to calculate `status.archives.fullAt`. 2T means 2Ti.
    /// Default on a cluster: the room in the disk group.
    pub archive_capacity: Option<Size>,
    /// If set, the operator regularly updates a row on the primary, so that streams advance even when their tables do
    /// not change.
    pub heartbeat: Option<Heartbeat>,
    /// The Kafka Connect clusters whose REST API the operator may call, for `connector` of a YStreamService.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub kafka_connect: Vec<super::KafkaConnect>,
    /// Labels and annotations for the ledger's ConfigMap.
    pub children: Option<DatabaseChildren>,
}

fn poll_interval() -> Span {
    Span::seconds(10)
}

impl Default for DatabaseSpec {
    fn default() -> Self {
        Self {
            instances: Vec::new(),
            credentials_secret: CredentialsRef::named(""),
            ca_secret: None,
            allowed_namespaces: Vec::new(),
            allow_adoption: false,
            tenants: Vec::new(),
            is_copy: false,
            poll_interval: poll_interval(),
            suspend: false,
            default_retention: Retention::default(),
            garbage_collection: GarbageCollection::default(),
            archive_capacity: None,
            heartbeat: None,
            kafka_connect: Vec::new(),
            children: None,
        }
    }
}

impl DatabaseSpec {
    /// How many seconds lie between two heartbeats; 0 if there are none.
    pub fn heartbeat_seconds(&self) -> i64 {
        self.heartbeat.as_ref().map_or(0, |heartbeat| heartbeat.interval.0.as_secs())
    }

    /// Whether the services of a namespace may use this database, which is stored under `own`.
    pub fn allows(&self, own: &Key, namespace: &str) -> bool {
        namespace == own.namespace
            || self.allowed_namespaces.iter().any(|allowed| allowed == "*" || allowed == namespace)
    }

    /// The limits for a namespace. The entry `*` does not apply to the namespace of `own`, this database's key.
    pub fn tenant(&self, own: &Key, namespace: &str) -> Option<&Tenant> {
        let naming =
            |name: &str| self.tenants.iter().find(|tenant| tenant.namespaces.iter().any(|named| named == name));
        if namespace == own.namespace { naming(namespace) } else { naming(namespace).or_else(|| naming("*")) }
    }

    pub fn instance(&self, name: &str) -> Option<&Instance> {
        self.instances.iter().find(|instance| instance.name == name)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!self.interval.matches('^(0+[smhd]|0*[0-9]{1,3}ms)+$')",
    "message": "interval must be at least 1s",
}]))]
pub struct Heartbeat {
    /// The table, as SCHEMA.TABLE. The DBA creates it with the SQL from `kubectl ystream doctor --sql`. A change
    /// restarts each service that has `heartbeat: true`.
    #[schemars(length(max = 133), extend("x-kubernetes-validations" = [{
        // First the signs, then the lengths. One pattern for both is too large for `admission` to compile.
        "rule": r#"self.matches(r'^([\pL\pN_$#]+|"[^"\pC]+")[.]([\pL\pN_$#]+|"[^"\pC]+")$') && self.matches(r'^([^".]{1,64}|"[^"]{1,64}")[.]([^".]{1,64}|"[^"]{1,64}")$')"#,
        "message": "write one table as SCHEMA.TABLE, like OPS.YSTREAM_HEARTBEAT",
    }]))]
    pub table: String,
    /// The time between two updates.
    #[serde(default = "heartbeat_interval")]
    pub interval: Span,
}

fn heartbeat_interval() -> Span {
    Span::seconds(60)
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Instance {
    /// Your name for the instance, used in placement, maintenances, status and pod labels.
    #[schemars(length(max = 63), pattern(DNS_LABEL))]
    pub name: String,
    /// The host name or IP address. The operator and the capture pods both use it.
    #[schemars(length(max = 253), extend("x-kubernetes-validations" = [{
        // A name, an IPv6 address in full, or one with `::`. Kubernetes has `isIP` only from 1.31 on.
        "rule": "self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9.])?$') || self.matches('^([0-9A-Fa-f]{1,4}:){6}([0-9A-Fa-f]{1,4}:[0-9A-Fa-f]{1,4}|[0-9]+([.][0-9]+){3})$') || self.matches('^([0-9A-Fa-f]{1,4}(:[0-9A-Fa-f]{1,4}){0,6})?::(([0-9A-Fa-f]{1,4}:){0,6}([0-9A-Fa-f]{1,4}|[0-9]+([.][0-9]+){3}))?$')",
        "message": "write one host name or IP address, like db-1.example.com or 10.0.0.5; the port has its own field",
    }]))]
    pub host: String,
    /// The listener's port.
    #[serde(default = "port")]
    #[schemars(range(min = 1, max = 65535))]
    pub port: i32,
    /// Scheduling rules for the capture pods that use this instance. They apply in addition to the pod template.
    pub scheduling: Option<Scheduling>,
}

fn port() -> i32 {
    1688
}

impl Instance {
    /// `host:port`, with an IPv6 address in brackets.
    pub fn address(&self) -> String {
        if self.host.contains(':') {
            format!("[{}]:{}", self.host, self.port)
        } else {
            format!("{}:{}", self.host, self.port)
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Scheduling {
    /// As in a pod's spec.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub node_selector: BTreeMap<String, String>,
    /// As in a pod's spec.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    #[schemars(schema_with = "schemaless")]
    pub affinity: Value,
    /// As in a pod's spec.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "schemaless_list")]
    pub tolerations: Vec<Value>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "self.orphanGrace.matches('[1-9]') && (!has(self.unmanaged) || self.unmanaged.idleTimeout.matches('[1-9]'))",
    "message": "orphanGrace and unmanaged.idleTimeout must be above zero; to prevent drops, set dryRun: true",
}]))]
pub struct GarbageCollection {
    /// Only report automatic drops, including `retention.action: Drop` and the end of `deletionGrace`. A raised
    /// `incarnation`, a Drop, and a deletion under `deletionGrace: 0s` still drop.
    pub dry_run: bool,
    /// How long a service stays stopped, holding archives, between the deletion of its YStreamService and its drop.
    /// Apply the resource again in this time to resume at the old position. `0s` drops at once. The time ends sooner
    /// only if the service is about to fill `archiveCapacity`.
    pub deletion_grace: Span,
    /// How long an orphaned service (its resource was removed without clean-up) may be idle before it is dropped. If
    /// `deletionGrace` is longer, it applies instead.
    pub orphan_grace: Span,
    /// Which unmanaged services may be dropped. By default they are only reported.
    pub unmanaged: Option<UnmanagedPolicy>,
}

impl Default for GarbageCollection {
    fn default() -> Self {
        Self {
            dry_run: false,
            deletion_grace: Span::seconds(86_400),
            orphan_grace: Span::seconds(3600),
            unmanaged: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UnmanagedPolicy {
    /// Matches the whole name (case-sensitive). `*` matches any text, `?` one character.
    #[schemars(length(min = 1, max = 128))]
    pub name_pattern: String,
    /// How long the operator must see a matching service idle.
    pub idle_timeout: Span,
}

/// What the operator last saw.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DatabaseStatus {
    /// The generation that this status describes.
    #[serde(default)]
    #[schemars(extend("default" = -1))]
    pub observed_generation: i64,
    /// `Ready`, `Reconciling` and `Stalled` follow kstatus. `PrerequisitesMet`, `RetentionHealthy`,
    /// `ArchiveRoom` (with a capacity) and `HeartbeatHealthy` (with `heartbeat`) give detail.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The server's version.
    pub version: Option<String>,
    /// The version of the operator that wrote this status.
    pub operator_version: Option<String>,
    /// The mode that the database was installed in.
    pub mode: Option<Mode>,
    /// The value of `ENABLE_SEPARATE_DUTY`.
    pub separation_of_duties: Option<bool>,
    /// The operator's user, once the database has confirmed that name.
    pub user: Option<String>,
    /// `Standalone`, `Cluster` or `SharedNothing`.
    pub deployment: Option<String>,
    /// The DATABASE_ID of the managed database.
    pub database_id: Option<String>,
    /// The primary instance that receives configuration calls.
    pub primary: Option<String>,
    /// The state of each instance.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub instances: Vec<InstanceStatus>,
    /// YStream prerequisites that are not met, or could not be checked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub prerequisites: Vec<Finding>,
    /// The table types with database-level supplemental logging, which can be enabled only while no service exists.
    pub supplemental_logging: Option<Vec<String>>,
    /// Whether the operator's user has `ALTER DATABASE`, which a switchover with `execute` needs. Absent if unknown.
    pub switchover_granted: Option<bool>,
    /// How many of the 32 service slots are used.
    pub slots_used: Option<i32>,
    /// `slotsUsed` for display: `3/32`.
    pub slots: Option<String>,
    /// All services in the database, sorted by held archives, largest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub services: Vec<ListedService>,
    /// The archives that the database cannot clean up, because services hold them.
    pub archives: Option<Archives>,
    /// When `archives`, `services` and `instances` were read.
    pub figures_at: Option<Time>,
    /// The last `ystream.dev/refresh` value that was handled.
    pub observed_refresh: Option<String>,
    /// The ConfigMap that records the managed services. Back it up with this resource.
    pub ledger: Option<String>,
    /// Problems that block nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Mode {
    #[default]
    Yashan,
    Mysql,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Archives {
    /// Bytes held. Services share archives, so this is the largest amount that one service holds.
    pub held_bytes: i64,
    /// The growth of `heldBytes`. 0 while no client falls further behind.
    pub bytes_per_hour: i64,
    /// `spec.archiveCapacity`, or else `heldBytes` plus the free space in a cluster's disk group.
    pub capacity_bytes: Option<i64>,
    /// When `heldBytes` will reach `capacityBytes`. Absent if it does not grow.
    pub full_at: Option<Time>,
    /// When the database deletes the archives that no service holds.
    pub clean_up: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InstanceStatus {
    /// The name in the spec.
    pub name: String,
    /// Whether the operator can log in.
    pub reachable: bool,
    /// `Primary`, `Standby` or `LogicalStandby`.
    pub role: Option<String>,
    /// The NODE_ID parameter.
    pub node_id: Option<String>,
    /// STARTUP_TIME, in the database's time zone. Tells an instance from a copy of it.
    pub startup_time: Option<String>,
    /// Whether a standby receives and replays the primary's redo.
    pub connected: Option<bool>,
    /// The lag of a connected standby.
    pub lag_seconds: Option<f64>,
    /// Why the instance cannot run services now.
    pub message: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListedService {
    /// The name in the database.
    pub name: String,
    /// Who manages the service.
    pub ownership: Ownership,
    /// The current or last YStreamService, as namespace/name.
    pub owner: Option<String>,
    /// `CREATED`, `STARTED`, `RUNNING` or `STOPPED`.
    pub server_status: String,
    /// The instance that runs the service.
    pub instance: Option<String>,
    /// CREATE_TIME, in the database's time zone. Distinguishes services that reuse a name.
    pub create_time: Option<String>,
    /// A digest of the tables and parameters, for `kubectl ystream plan`.
    pub config_digest: Option<String>,
    /// The position that the client last acknowledged.
    pub position: Option<String>,
    /// The age of `position`, or else of the start point.
    pub acknowledged_age_seconds: Option<i64>,
    /// The archives that the service holds.
    pub held_archives: Option<HeldArchives>,
    /// When the service became idle. Time when its use was unknown does not count.
    pub idle_since: Option<Time>,
    /// True if the service makes `RetentionHealthy` false.
    pub past_limit: Option<bool>,
    /// When the service will be dropped if nothing changes (or would be, under `dryRun`).
    pub collect_at: Option<Time>,
    /// The rule that drops the service.
    pub collect_reason: Option<String>,
    /// Why no rule drops the service, if none does.
    pub keep_reason: Option<String>,
    /// Why a maintenance with `operation: Drop` would be refused now.
    pub drop_blocker: Option<String>,
    /// Why the service would stay, and hold archives, after its YStreamService is deleted.
    pub outlives_resource: Option<String>,
    /// Another YStreamService that has come for the service, as namespace/name.
    pub named_by: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Ownership {
    Managed,
    Retained,
    Deleted,
    Orphaned,
    Unmanaged,
    LogicalStandby,
}
