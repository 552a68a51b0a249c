//! Fields that more than one kind has.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::{Size, Span};

/// What Kubernetes accepts as the name of a Secret or of one of our resources.
pub(super) const OBJECT_NAME: &str = r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$";
/// What Kubernetes accepts as a namespace, and we as the name of an instance.
pub(super) const DNS_LABEL: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NameRef {
    /// The name of an object in this namespace.
    #[schemars(length(max = 253), pattern(OBJECT_NAME))]
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.idleTimeout) || self.idleTimeout.matches('[1-9]')",
    "message": "idleTimeout must be above zero; for no drop, set action: Warn",
}]))]
pub struct Retention {
    /// How long the service may go unused. Defaults to the database's `defaultRetention`, then to 24h.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_timeout: Option<Span>,
    /// How much archive the service may hold, in use or not. Defaults to the database's
    /// `defaultRetention`, then to no limit. Suffixes are binary: 200G is 200Gi.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_archive_size: Option<Size>,
    /// What happens at either limit: `Warn`, or `Drop`, which loses the stream's position for good.
    /// Defaults to the database's `defaultRetention`, then to `Warn`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<RetentionAction>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum RetentionAction {
    Warn,
    Drop,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// What the condition is about.
    #[serde(rename = "type")]
    pub type_: String,
    /// `True`, `False` or `Unknown`.
    pub status: String,
    /// The cause, in one word that scripts can rely on.
    pub reason: String,
    /// The cause and the cure, for people.
    pub message: String,
    /// The generation of the spec that this was judged against.
    pub observed_generation: i64,
    /// When `status` last changed.
    pub last_transition_time: Time,
}

pub fn condition<'a>(conditions: &'a [Condition], type_: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.type_ == type_)
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// Which check found it.
    pub check: String,
    /// The table, user, view or setting concerned.
    pub object: String,
    /// What is wrong, and what that does to the stream.
    pub message: String,
    /// The SQL that cures it, where one statement or two can. The operator never runs it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sql: Option<String>,
    /// Whether a new service waits for it under `preflight: Enforce`.
    pub blocking: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HeldArchives {
    /// `bytes`, rounded for people.
    pub size: String,
    /// Bytes of archive that the service keeps from clean-up, on the instance where that is most.
    pub bytes: i64,
    /// The number of those files.
    pub files: i64,
    /// Bytes that no other service holds: what dropping this one would release.
    pub freed_by_drop: i64,
    /// How old the restart position is, estimated from its SCN.
    pub restart_age_seconds: i64,
}

/// A part of the spec that is Kubernetes' own, and that the API server checks when the pod is made.
pub(super) fn schemaless(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

pub(super) fn schemaless_list(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "array", "items": schemaless(generator)})
}
