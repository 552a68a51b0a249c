//! `YStreamService`.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{CheckName, Children, ConnectorSpec, CredentialsRef, Gap, ScopeSpec, Template, common::*, units::*};

/// The service, where it runs, and its client.
#[skip_serializing_none]
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "ystream.dev",
    version = "v1alpha1",
    kind = "YStreamService",
    shortname = "yss",
    category = "ystream",
    namespaced,
    status = "ServiceStatus",
    doc = "One YStream service in a YashanDatabase, and optionally the capture pod that reads it.",
    printcolumn(name = "Database", type_ = "string", json_path = ".spec.databaseRef.name"),
    printcolumn(name = "Server", type_ = "string", json_path = ".status.serverName"),
    printcolumn(name = "Status", type_ = "string", json_path = ".status.serverStatus"),
    printcolumn(name = "Instance", type_ = "string", json_path = ".status.instance"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].reason"),
    printcolumn(
        name = "Complete",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Complete\")].status"
    ),
    printcolumn(name = "Held", type_ = "string", json_path = ".status.heldArchives.size"),
    printcolumn(
        name = "Message",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].message",
        priority = 1
    ),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    validation = Rule::new("self.spec.incarnation >= oldSelf.spec.incarnation || self.spec.incarnation >= (has(oldSelf.status) && has(oldSelf.status.incarnation) ? oldSelf.status.incarnation : 1)")
        .message("incarnation cannot be lowered below status.incarnation: the earlier service is gone")
        .field_path(".spec.incarnation"),
    // No view shows who may attach to an adopted service, so its resource can say that later.
    validation = Rule::new("self.spec.incarnation != oldSelf.spec.incarnation || (has(oldSelf.spec.connectUser) ? has(self.spec.connectUser) && self.spec.connectUser == oldSelf.spec.connectUser : !has(self.spec.connectUser) || !has(oldSelf.status) || !has(oldSelf.status.connectUser) || self.spec.connectUser == oldSelf.status.connectUser)")
        .message("connectUser is set at creation; to change, add or remove it, also raise incarnation, which drops the service and loses its position")
        .field_path(".spec.connectUser"),
    // The database may have a service with any name, and that can be taken over.
    validation = Rule::new(r"!has(self.spec.serverName) || self.spec.serverName.matches(r'^[\pL\pN_][-\pL\pN_$#]*$') || self.spec.adopt || has(self.spec.movedFrom) || (has(self.status) && has(self.status.serverName))")
        .message("serverName must be an identifier of at most 64 bytes: letters, digits, _, $, # and -. Only an adopted service may have other characters")
        .field_path(".spec.serverName")
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "self.databaseRef == oldSelf.databaseRef",
        "message": "databaseRef cannot change, because a position belongs to one database; create another YStreamService",
    },
    {
        "rule": "(has(self.serverName) ? has(oldSelf.serverName) && self.serverName == oldSelf.serverName : !has(oldSelf.serverName))",
        "message": "serverName cannot be changed, added or removed, because a service cannot be renamed; create another YStreamService",
    },
    {
        "rule": "self.incarnation != oldSelf.incarnation || (has(self.startScn) ? has(oldSelf.startScn) && self.startScn == oldSelf.startScn : !has(oldSelf.startScn))",
        "message": "startScn is set at creation; to change, add or remove it, also raise incarnation, which drops the service and loses its position",
    },
    {
        "rule": "!has(self.capture) || !has(self.connector)",
        "message": "a service has one client; set capture or connector, not both",
    },
    {
        "rule": "self.incarnation != oldSelf.incarnation || !(has(self.scope.allTables) && self.scope.allTables) || (has(oldSelf.scope.allTables) && oldSelf.scope.allTables)",
        "message": "a service with a list cannot change to allTables, because an emptied list may capture nothing; list schemas instead, or also raise incarnation, which drops the service and loses its position",
    },
]))]
pub struct ServiceSpec {
    /// The YashanDatabase. Immutable.
    pub database_ref: DatabaseRef,
    /// The service's name in the database (case-sensitive). Immutable. Default: NAMESPACE_NAME in upper case, with
    /// other characters as `_`. A service from `movedFrom` keeps its name.
    #[schemars(length(max = 64), extend("x-kubernetes-validations" = [{
        "rule": r"size(bytes(self)) <= 64 && self.matches(r'^[^\p{Cc}]+$')",
        "message": "serverName must be an identifier of at most 64 bytes: letters, digits, _, $, # and -",
    }]))]
    pub server_name: Option<String>,
    /// A stopped service keeps its position, and still holds archives.
    #[serde(default)]
    pub state: DesiredState,
    /// What to capture: `tables`, `schemas` or both, or else `allTables: true`.
    pub scope: ScopeSpec,
    /// Also capture the database's heartbeat table. A change restarts the service at its position.
    #[serde(default)]
    pub heartbeat: bool,
    /// The only user who may attach, or `"*"` for any user. An unquoted name is converted to upper case. Default: the
    /// user in the capture Secret, or any user if there is no capture pod. An adopted service may get this field
    /// once, for its next creation.
    #[schemars(length(min = 1, max = 128))]
    pub connect_user: Option<String>,
    /// The SCN after which redo is parsed, as a quoted string. Default: the SCN at creation.
    #[schemars(length(max = 64), extend("x-kubernetes-validations" = [{
        "rule": "self.matches('^[0-9]{1,19}$') && (size(self) < 19 || self <= '9223372036854775807')",
        "message": "startScn must be a quoted string of digits, like \"882301780458180608\": SELECT CURRENT_SCN FROM V$DATABASE",
    }]))]
    pub start_scn: Option<String>,
    /// Run TEST after the first START, to detect a start point inside a DDL transaction.
    #[serde(default = "yes")]
    pub verify_start: bool,
    /// What to do if the service cannot start at `startScn`. `UseCurrent` skips the changes up to the current SCN.
    #[serde(default)]
    pub on_invalid_start: OnInvalidStart,
    /// Raise this number to drop the service and create it again, with a gap. It cannot be lowered below
    /// `status.incarnation`.
    #[serde(default = "first")]
    #[schemars(range(min = 1))]
    pub incarnation: i64,
    /// The service's parameters. A change restarts the service at its position.
    #[serde(default)]
    pub parameters: Parameters,
    /// Which instance runs the service.
    #[serde(default)]
    pub placement: Placement,
    /// The capture pod, which runs the client. Default: no pod.
    pub capture: Option<Capture>,
    /// A Debezium connector in Kafka Connect, which the operator stops and resumes. Not together with `capture`.
    pub connector: Option<ConnectorSpec>,
    /// Settings for the capture pod, the ConfigMap, the Service, the EndpointSlice and a trimmed Secret. A change of
    /// labels or annotations replaces the pod.
    #[serde(default)]
    pub children: Children,
    /// Limits on idle time and on held archives.
    #[serde(default)]
    pub retention: Retention,
    /// `Enforce` blocks creation until the database and the tables can be captured, and blocks an edit until the added
    /// tables can be captured. `Warn` lets every finding pass; to accept only some, use `allowFindings`.
    #[serde(default)]
    pub preflight: Preflight,
    /// Checks whose findings do not block. A table that loses changes still opens a gap, except for `KeyOnlyLogging`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub allow_findings: Vec<CheckName>,
    /// Take over an existing service of this name, at its position. The scope must have all that the service captures.
    /// If there is no such service, none is created.
    #[serde(default)]
    pub adopt: bool,
    /// Take over the service of another YStreamService, with its name, position and history. The field may stay
    /// afterwards. If that service is gone, nothing is created.
    pub moved_from: Option<MovedFrom>,
    /// When this resource is deleted, `Delete` drops the service after the database's
    /// `garbageCollection.deletionGrace`, and `Retain` leaves it stopped.
    #[serde(default)]
    pub deletion_policy: DeletionPolicy,
    /// Change nothing. `status.pendingSteps` shows what would be done.
    #[serde(default)]
    pub suspend: bool,
}

fn yes() -> bool {
    true
}

fn first() -> i64 {
    1
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DatabaseRef {
    /// The YashanDatabase's name.
    #[schemars(length(max = 253), pattern(OBJECT_NAME))]
    pub name: String,
    /// Default: this resource's namespace.
    #[schemars(length(max = 63), pattern(DNS_LABEL))]
    pub namespace: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MovedFrom {
    /// The YStreamService that has, or last had, the service.
    #[schemars(length(max = 253), pattern(OBJECT_NAME))]
    pub name: String,
    /// Default: this resource's namespace. A resource in another namespace must name this resource in its annotation
    /// `ystream.dev/move-to`.
    #[schemars(length(max = 63), pattern(DNS_LABEL))]
    pub namespace: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Parameters {
    /// Threads that parse redo, per instance.
    #[schemars(range(min = 1, max = 128))]
    pub parallelism: i32,
    /// Seconds after which an open transaction spills to disk.
    #[schemars(range(min = 1, max = 100_000))]
    pub txn_age_spill_threshold: i32,
    /// Memory above which a transaction spills to disk, from 32K to 1T. 128M means 128Mi.
    pub txn_lcr_spill_threshold: Size,
    /// Seconds between checkpoints, which store the acknowledged position.
    #[schemars(range(min = 1, max = 3600))]
    pub checkpoint_interval: i32,
}

impl Default for Parameters {
    fn default() -> Self {
        Self {
            parallelism: 1,
            txn_age_spill_threshold: 600,
            txn_lcr_spill_threshold: Size(128 << 20),
            checkpoint_interval: 3,
        }
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.role) || !has(self.instance)",
    "message": "set placement.instance or placement.role, not both",
}]))]
pub struct Placement {
    /// Default: `Primary`. `PreferStandby` uses the primary if no standby is eligible.
    pub role: Option<PlacementRole>,
    /// Run only on this instance, whatever its role.
    #[schemars(length(max = 63), pattern(DNS_LABEL))]
    pub instance: Option<String>,
    /// A standby with more lag is not chosen. Lag never moves a running service.
    pub max_lag: Span,
    /// How long the instance may be unavailable before the service moves.
    pub failover_delay: Span,
}

impl Default for Placement {
    fn default() -> Self {
        Self { role: None, instance: None, max_lag: Span::seconds(30), failover_delay: Span::seconds(30) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Capture {
    /// Adds the settings of this client to the pod. The template's own variables and fields win.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preset: Option<Preset>,
    /// The Secret with the client's login.
    pub credentials_secret: CredentialsRef,
    /// A pod template: `metadata` and `spec`. The operator puts its YSTREAM_ variables first, so yours
    /// can use `$(YSTREAM_HOST)`. At most 256 KiB, 32 levels, 10000 values and 100 containers.
    #[schemars(schema_with = "schemaless")]
    pub template: Template,
    /// The containers that are the client. Only they get `YSTREAM_USER` and `YSTREAM_PASSWORD`. Required if the
    /// template has several containers, including init containers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 100), inner(length(max = 63), pattern(DNS_LABEL)))]
    pub containers: Vec<String>,
    /// Replace the pod when the content that it reads from a ConfigMap or Secret changes. The template may then have
    /// 100 such references.
    #[serde(default)]
    pub restart_on_change: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Preset {
    DebeziumServer,
}

impl ServiceSpec {
    pub fn has_preset(&self) -> bool {
        self.capture.as_ref().is_some_and(|capture| capture.preset.is_some())
    }

    /// Whether the client is known to be Debezium.
    pub fn has_debezium(&self) -> bool {
        self.has_preset() || self.connector.is_some()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DesiredState {
    #[default]
    Running,
    Stopped,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum OnInvalidStart {
    #[default]
    Stall,
    UseCurrent,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum PlacementRole {
    #[default]
    Primary,
    Standby,
    PreferStandby,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Preflight {
    #[default]
    Enforce,
    Warn,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DeletionPolicy {
    #[default]
    Delete,
    Retain,
}

impl ServiceStatus {
    /// Whether this condition is true.
    pub fn says(&self, type_: &str) -> bool {
        condition(&self.conditions, type_).is_some_and(|it| it.status == "True")
    }
}

/// What the operator last saw. Numbers are refreshed every five minutes, or after a large change.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServiceStatus {
    /// The generation that this status describes.
    #[serde(default)]
    #[schemars(extend("default" = -1))]
    pub observed_generation: i64,
    /// `Ready`, `Reconciling` and `Stalled` follow kstatus. `Complete`, `Started`, `ClientAttached`,
    /// `TablesCapturable`, `RetentionHealthy`, `UpToDate` (with `heartbeat`) and, after a failover,
    /// `RedoIntact` give detail.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// `Pending`, `Progressing`, `Running`, `Stopped`, `Maintenance`, `Suspended`, `Stalled`,
    /// `Expired` or `Deleting`.
    pub phase: Option<String>,
    /// The service's name in the database.
    pub server_name: Option<String>,
    /// `CREATED`, `STARTED` (no client), `RUNNING` (a client is attached) or `STOPPED`.
    pub server_status: Option<String>,
    /// The instance that started the service. Clients can attach only there.
    pub instance: Option<String>,
    /// The SCN after which redo is parsed, as the database reports it.
    pub start_scn: Option<String>,
    /// The incarnation that exists in the database.
    pub incarnation: Option<i64>,
    /// Who may attach: a user, or `*` for any user. Absent if that is not known, as for an adopted service.
    #[schemars(length(max = 128))]
    pub connect_user: Option<String>,
    /// The open gaps, oldest first. While there is one, `Complete` is false.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<Gap>,
    /// The position that the client last acknowledged.
    pub position: Option<String>,
    /// The age of the last acknowledged change, or else of the start point. With a heartbeat, this is the end-to-end
    /// delay. Otherwise it also grows while the tables have no changes.
    pub acknowledged_age_seconds: Option<i64>,
    /// While a client is attached, how far parsing is behind the primary, estimated from SCNs.
    pub lag_seconds: Option<f64>,
    /// The lag of the standby that runs the service.
    pub instance_lag_seconds: Option<f64>,
    /// The archives that the service holds.
    pub held_archives: Option<HeldArchives>,
    /// When the service became idle. Time when its use was unknown does not count.
    pub idle_since: Option<Time>,
    /// When the position, the ages, the lags and the held archives were read.
    pub figures_at: Option<Time>,
    /// The last `ystream.dev/refresh` value that was handled.
    pub observed_refresh: Option<String>,
    /// The last `ystream.dev/restart` value that was handled.
    pub observed_restart: Option<String>,
    /// Up to 20 events of the stream, oldest first. The ledger stores them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<HistoryEntry>,
    /// The capture pod's name.
    pub pod_name: Option<String>,
    /// The ConfigMap with the connection settings.
    pub config_map_name: Option<String>,
    /// The Kubernetes Service whose DNS name follows the instance.
    pub service_name: Option<String>,
    /// The label `ystream.dev/service` of the pod, ConfigMap and Service.
    pub label: Option<String>,
    /// The first 20 preflight findings, blocking findings first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// The total number of findings.
    pub finding_count: Option<i64>,
    /// The grants that the client's user lacks for a snapshot, as SQL.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub snapshot_grants: Vec<String>,
    /// While suspended: the steps that the operator would take, and the reason for each stop.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pending_steps: Vec<String>,
    /// While suspended: the capture pod is older than the spec, and would be replaced.
    pub pod_outdated: Option<bool>,
    /// Problems that block nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HistoryEntry {
    /// When the operator saw the event.
    pub at: Time,
    /// The SCN of the event. For `Failover`, `DatabaseRestored` and `Gap`, compare the data starting here.
    pub scn: Option<String>,
    /// `Created`, `Adopted`, `Moved`, `ScopeChanged`, `Failover`, `DatabaseRestored`, `Acknowledged`, `Dropped`,
    /// `Lost`, `Restored`, `Gap` or `Recreated`.
    pub event: String,
    /// What happened.
    pub message: String,
}
