//! `YStreamMaintenance`.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{common::*, units::Span};

/// What is about to happen to the database. Immutable.
#[skip_serializing_none]
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "ystream.dev",
    version = "v1alpha1",
    kind = "YStreamMaintenance",
    shortname = "ysm",
    category = "ystream",
    namespaced,
    status = "MaintenanceStatus",
    doc = "Stops a database's YStream services before a switchover, a failover or a shutdown, and starts them again afterwards. Can also drop services that no resource declares.",
    printcolumn(name = "Database", type_ = "string", json_path = ".spec.databaseRef.name"),
    printcolumn(name = "Operation", type_ = "string", json_path = ".spec.operation"),
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Drained", type_ = "string", json_path = ".status.conditions[?(@.type==\"Drained\")].status"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].message")
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "self == oldSelf",
        "message": "a maintenance cannot be changed; delete it and create a new maintenance",
    },
    {
        "rule": "has(self.promote) == (self.operation in ['Switchover', 'Failover'])",
        "message": "Switchover and Failover need promote, the standby that becomes primary; Shutdown uses instances, and Drop uses services",
    },
    {
        "rule": "self.operation == 'Shutdown' || size(self.instances) == 0",
        "message": "instances is only for Shutdown; a role change affects every instance",
    },
    {
        "rule": "has(self.services) == (self.operation == 'Drop')",
        "message": "Drop needs services, a list of names in the database; other operations cannot have services",
    },
    {
        "rule": "self.operation == 'Switchover' || !self.execute",
        "message": "execute is only for Switchover; the operator never runs a failover or a shutdown",
    },
    {
        "rule": "self.execute || !has(self.credentialsSecret)",
        "message": "credentialsSecret is used only with execute: true",
    },
    {
        "rule": "self.timeout.matches('[1-9]')",
        "message": "timeout must be above zero",
    },
    {
        "rule": "!self.podGraceLimit.matches('^(0+[smhd]|0*[0-9]{1,3}ms)+$')",
        "message": "podGraceLimit must be at least 1s",
    },
]))]
pub struct MaintenanceSpec {
    /// The YashanDatabase, in this namespace.
    pub database_ref: NameRef,
    /// The kind of maintenance.
    pub operation: Operation,
    /// Switchover and Failover: the standby that becomes primary.
    #[schemars(length(max = 63))]
    pub promote: Option<String>,
    /// Shutdown: the instances that you shut down. Empty means all.
    #[serde(default)]
    #[schemars(length(max = 64), inner(length(max = 63)))]
    pub instances: Vec<String>,
    /// Drop: the services' names in the database (case-sensitive). Their positions are lost permanently.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 32), inner(length(min = 1, max = 64)))]
    pub services: Vec<String>,
    /// Switchover: the operator runs ALTER DATABASE SWITCHOVER after the drain.
    #[serde(default)]
    pub execute: bool,
    /// A Secret with the login for `execute`. Default: the database's Secret.
    pub credentials_secret: Option<super::CredentialsRef>,
    /// For started unmanaged services: `Block` the drain, `Ignore` them, or `Stop` them and start them again
    /// afterwards.
    #[serde(default)]
    pub unmanaged_services: UnmanagedServices,
    /// For started services whose YStreamService is suspended: `Block` the drain, or `Stop` them and start them and
    /// their pods again afterwards.
    #[serde(default)]
    pub suspended_services: SuspendedServices,
    /// The time limit for a role change or a Drop. For a role change, it counts from when the drain began or was
    /// first blocked. After this time, the maintenance fails and the services resume.
    #[serde(default = "timeout")]
    pub timeout: Span,
    /// The maximum grace period of a capture pod. The wait for a connector is this long too, but at most 30s.
    #[serde(default = "pod_grace_limit")]
    pub pod_grace_limit: Span,
}

impl MaintenanceSpec {
    /// Whether it is about this instance.
    pub fn names(&self, instance: &str) -> bool {
        self.instances.is_empty() || self.instances.iter().any(|name| name == instance)
    }
}

pub const POD_GRACE_LIMIT: Span = Span::seconds(300);
/// How long a STOP waits for a connector to stop.
pub const CONNECTOR_STOP_LIMIT: Span = Span::seconds(30);

fn pod_grace_limit() -> Span {
    POD_GRACE_LIMIT
}

fn timeout() -> Span {
    Span::seconds(1800)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Operation {
    Switchover,
    Failover,
    Shutdown,
    Drop,
}

impl Operation {
    pub fn changes_roles(self) -> bool {
        matches!(self, Self::Switchover | Self::Failover)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum UnmanagedServices {
    #[default]
    Block,
    Ignore,
    Stop,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum SuspendedServices {
    #[default]
    Block,
    Stop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Phase {
    Pending,
    Draining,
    Drained,
    Switching,
    Resuming,
    Dropping,
    Completed,
    Failed,
}

impl Phase {
    /// Whether the condition `Drained` is true.
    pub fn is_drained(self) -> bool {
        matches!(self, Self::Drained | Self::Switching)
    }

    /// Whether services may start again.
    pub fn is_over(self) -> bool {
        self == Self::Resuming || self.is_final()
    }

    pub fn is_final(self) -> bool {
        matches!(self, Self::Completed | Self::Failed)
    }
}

/// The progress of the maintenance.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MaintenanceStatus {
    /// The generation that this status describes.
    #[serde(default)]
    #[schemars(extend("default" = -1))]
    pub observed_generation: i64,
    /// `Drained` means that you may change the database. `Ready`, `Reconciling` and `Stalled` follow kstatus.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The current step. A Drop has only `Pending`, `Dropping`, and `Completed` or `Failed`.
    pub phase: Option<Phase>,
}
