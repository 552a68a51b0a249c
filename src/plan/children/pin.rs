//! What all children of a YStreamService say: where a client finds one start of one service.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use serde_json::json;

use super::marks;
use crate::{
    api::{Instance, Key},
    plan::{resource::Resource, text::digest},
    yashan::{filter::Filter, names::Scn},
};

pub const SERVICE_LABEL: &str = "ystream.dev/service";
pub const INSTANCE_LABEL: &str = "ystream.dev/instance";
/// On everything that the operator makes, so that it watches nothing else.
pub const MANAGED_LABEL: &str = "ystream.dev/managed";
pub const PIN: &str = "ystream.dev/pin";
pub const SERVER: &str = "ystream.dev/server";
pub const TEMPLATE: &str = "ystream.dev/template";
pub const SOURCES: &str = "ystream.dev/sources";

pub const PASSWORD: &str = "YSTREAM_PASSWORD";

/// What is escaped in the database's name, where that is part of a URL.
const URL_SIGNS: percent_encoding::AsciiSet = percent_encoding::NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');

pub struct Pin<'a> {
    pub resource: &'a Resource,
    pub instance: &'a Instance,
    pub database_name: &'a str,
    pub incarnation: i64,
    pub start_scn: Scn,
    pub filter: &'a Filter,
    /// The client has a preset, and the list is too long for a variable.
    pub list_by_file: bool,
}

impl Pin<'_> {
    pub(super) fn variables(&self) -> [(&'static str, String); 8] {
        [
            ("YSTREAM_HOST", self.instance.host.clone()),
            ("YSTREAM_PORT", self.instance.port.to_string()),
            ("YSTREAM_SERVER_NAME", self.resource.name.to_string()),
            ("YSTREAM_INSTANCE", self.instance.name.clone()),
            ("YSTREAM_INCARNATION", self.incarnation.to_string()),
            ("YSTREAM_START_SCN", self.start_scn.to_string()),
            ("YSTREAM_DATABASE", self.database_name.into()),
            ("YSTREAM_JDBC_URL", self.jdbc_url()),
        ]
    }

    pub(super) fn jdbc_url(&self) -> String {
        let database = percent_encoding::utf8_percent_encode(self.database_name, &URL_SIGNS);
        format!("jdbc:yasdb://{}/{database}", self.instance.address())
    }

    /// Of the facts and not of the variables, so that a release with one more restarts no pod.
    pub fn digest(&self) -> String {
        let Instance { name, host, port, .. } = self.instance;
        digest(json!([name, host, port, self.resource.name, self.incarnation, self.start_scn]))
    }

    pub(super) fn metadata(&self, key: &Key) -> ObjectMeta {
        let children = &self.resource.spec.children;
        let mut metadata = self.identity(key);
        marks::set(&mut metadata, &children.labels, &children.annotations);
        metadata
    }

    /// The part of [`Self::metadata`] that says whose a child is.
    pub(super) fn identity(&self, key: &Key) -> ObjectMeta {
        let owner = &self.resource.meta.id;
        let (api_version, kind, _) = owner.kind.names();
        let labels = [(SERVICE_LABEL, self.resource.children.label.as_str()), (MANAGED_LABEL, "true")];
        ObjectMeta {
            name: Some(key.name.clone()),
            namespace: Some(key.namespace.clone()),
            labels: Some(labels.map(|(name, value)| (name.into(), value.into())).into()),
            owner_references: Some(vec![OwnerReference {
                api_version: api_version.into(),
                kind: kind.into(),
                name: owner.key.name.clone(),
                uid: owner.uid.clone(),
                controller: Some(true),
                block_owner_deletion: None,
            }]),
            ..ObjectMeta::default()
        }
    }
}

/// Kubernetes expands `$(NAME)` in a value, and turns `$$` into `$`.
pub(super) fn verbatim(value: &str) -> String {
    if value.contains("$(") || value.contains("$$") { value.replace('$', "$$") } else { value.into() }
}
