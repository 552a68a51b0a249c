//! Fields that more than one kind has.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Size, Span};

/// What Kubernetes accepts as the name of a Secret or of one of our resources.
pub(super) const OBJECT_NAME: &str = r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$";
/// What Kubernetes accepts as a namespace, and we as the name of an instance.
pub(super) const DNS_LABEL: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NameRef {
    /// An object in this namespace.
    #[schemars(length(max = 253), pattern(OBJECT_NAME))]
    pub name: String,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.idleTimeout) || self.idleTimeout.matches('[1-9]')",
    "message": "idleTimeout must be above zero; to prevent a drop, set action: Warn",
}]))]
pub struct Retention {
    /// How long the service may be idle. Default: the database's `defaultRetention`, then 24h.
    pub idle_timeout: Option<Span>,
    /// How much archive the service may hold, even while in use. Default: the database's `defaultRetention`, then
    /// 100Gi. That last default only reports, whatever `action` says. 200G means 200Gi.
    pub max_archive_size: Option<Size>,
    /// The action at either limit. `Drop` loses the position permanently. Default: the database's `defaultRetention`,
    /// then `Warn`.
    pub action: Option<RetentionAction>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
pub enum RetentionAction {
    Warn,
    Drop,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// The condition's name.
    #[serde(rename = "type")]
    pub type_: String,
    /// `True`, `False` or `Unknown`.
    pub status: String,
    /// The cause, as one stable word for scripts.
    pub reason: String,
    /// The cause and the fix.
    pub message: String,
    /// The generation that the condition describes.
    pub observed_generation: i64,
    /// When `status` last changed.
    pub last_transition_time: Time,
}

pub fn condition<'a>(conditions: &'a [Condition], type_: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.type_ == type_)
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// The check that found the problem.
    pub check: String,
    /// The affected table, user, view or setting.
    pub object: String,
    /// The problem, and its effect on the stream.
    pub message: String,
    /// SQL that fixes the problem, if any. The operator never runs it.
    pub sql: Option<String>,
    /// Whether the problem blocks a new service under `preflight: Enforce`.
    pub blocking: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HeldArchives {
    /// `bytes`, rounded for display.
    pub size: String,
    /// Bytes held, on the instance where the service holds the most.
    pub bytes: i64,
    /// The number of archive files held.
    pub files: i64,
    /// Bytes that a drop would release, because no other service holds them.
    pub freed_by_drop: i64,
    /// The age of the restart position, estimated from its SCN.
    pub restart_age_seconds: i64,
}

/// A part of the spec that is Kubernetes' own, and that the API server checks when the pod is made.
pub(super) fn schemaless(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

pub(super) fn schemaless_list(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "array", "items": schemaless(generator)})
}
