//! What a change does to the other objects that streams follow: Secrets, ConfigMaps and KafkaConnectors.

use std::collections::BTreeMap;

use serde_json::json;

use crate::{
    api::{Kind, Source},
    connect::{ConnectorId, settings::Config},
    plan::{children::Stamp, resource::Part},
    yashan::names::Ident,
};

/// Whatever is not listed stays as it is.
#[derive(Default)]
pub struct Surroundings {
    pub parts: BTreeMap<Part, Content>,
    /// The user in each capture Secret that the files have.
    pub users: BTreeMap<Source, Ident>,
    pub connectors: BTreeMap<ConnectorId, GivenConnector>,
}

/// How something in the files compares with the cluster's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    Same,
    Edited,
    /// A key that the object will not have.
    Missing,
    /// The cluster's may not be read, or that of the files is encrypted.
    Unknown,
}

/// A KafkaConnector in the files.
pub struct GivenConnector {
    pub config: Config,
    pub content: Content,
}

/// The keys of a login, as parts of their Secret.
pub fn login_parts(login: &Source) -> [Part; 2] {
    login.keys.clone().map(|key| Part { kind: Kind::Secret, object: login.secret.clone(), key: Some(key) })
}

impl Surroundings {
    pub fn content(&self, part: &Part) -> Content {
        self.parts.get(part).copied().unwrap_or(Content::Same)
    }

    /// The pods of the stored world carry the default stamp. `None` if one of the parts is missing.
    pub(super) fn stamp(&self, parts: &[Part]) -> Option<Stamp> {
        let has = |content| parts.iter().any(|part| self.content(part) == content);
        if has(Content::Missing) {
            return None;
        }
        Some(if has(Content::Edited) { Stamp::new(["", ""], &json!("edited")) } else { Stamp::default() })
    }
}
