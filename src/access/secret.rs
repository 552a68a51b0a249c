//! What a Secret holds: logins, or a CA certificate.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::api::core::v1 as core;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use crate::{
    api::{DatabaseSpec, Key},
    plan::{
        children::{SecretFacts, Stamp},
        text::few,
    },
    yashan::session::Credentials,
};

/// The key that holds a CA certificate.
const CA: &str = "ca.crt";

/// No message quotes a value.
#[derive(Clone, Debug, thiserror::Error)]
pub enum SecretError {
    #[error("Secret {0} does not exist; create it")]
    Missing(Key),
    #[error("Secret {0} cannot be read; write each value under data as base64, and each under stringData in quotes")]
    Malformed(Key),
    #[error("Secret {secret} has no key {name}; add it")]
    NoKey { secret: Key, name: String },
    /// The login may be there, under other keys.
    #[error(
        "Secret {secret} has no key {name}; add it, or name another with usernameKey or passwordKey. Its keys are: {}",
        few(others, ", ")
    )]
    OtherKeys { secret: Key, name: String, others: Vec<String> },
    #[error("{name} in Secret {secret} is not UTF-8 text; a value under data must be base64, or use stringData")]
    NotText { secret: Key, name: String },
    #[error("{name} in Secret {secret} is empty; fill it in")]
    Empty { secret: Key, name: String },
    #[error("Secret {0} holds a NUL byte, as UTF-16 text does; save its values as UTF-8")]
    NulByte(Key),
}

enum Entry {
    Text(SecretString),
    Binary,
}

pub struct Secret {
    key: Key,
    uid: String,
    entries: BTreeMap<String, Entry>,
}

impl Secret {
    /// A manifest may also have `stringData`, which wins over `data`.
    pub fn parse(key: &Key, object: Value) -> Result<Self, SecretError> {
        // The parser's own message could quote a value.
        let secret: core::Secret = serde_json::from_value(object).map_err(|_| SecretError::Malformed(key.clone()))?;
        let mut entries = BTreeMap::new();
        for (name, bytes) in secret.data.unwrap_or_default() {
            let entry = match String::from_utf8(bytes.0) {
                Ok(text) => Entry::Text(text.into()),
                Err(_) => Entry::Binary,
            };
            entries.insert(name, entry);
        }
        for (name, text) in secret.string_data.unwrap_or_default() {
            entries.insert(name, Entry::Text(text.into()));
        }
        Ok(Self { key: key.clone(), uid: secret.metadata.uid.unwrap_or_default(), entries })
    }

    /// Whether it holds a CA certificate and nothing else, so that nothing in it is secret.
    pub fn is_public(&self) -> bool {
        self.entries.iter().all(|(name, entry)| match entry {
            Entry::Text(text) => name == CA && !text.expose_secret().contains("PRIVATE KEY"),
            Entry::Binary => false,
        })
    }

    pub fn ca(&self) -> Result<Arc<str>, SecretError> {
        self.text(CA).map(Arc::from)
    }

    pub fn credentials(&self, [user_key, password_key]: &[String; 2]) -> Result<Credentials, SecretError> {
        // `echo` and editors end a value with a newline that is no part of it.
        let user = self.text(user_key)?.trim_end_matches(['\r', '\n']);
        let password = self.text(password_key)?.trim_end_matches(['\r', '\n']);
        if user.contains('\0') || password.contains('\0') {
            return Err(SecretError::NulByte(self.key.clone()));
        }
        Ok(Credentials { user: user.into(), password: password.into() })
    }

    /// What the planner may know of a login. `salt` is the one of its stamp that does not depend on the Secret's UID.
    pub fn facts(&self, keys: &[String; 2], salt: &str) -> Result<SecretFacts, SecretError> {
        self.credentials(keys)?;
        let [user_key, password_key] = keys;
        Ok(SecretFacts::new([&self.uid, salt], [self.text(user_key)?, self.text(password_key)?]))
    }

    /// Tells one login from another, and gives nothing of it away. The part that is salted with `salt` stays the same
    /// when the Secret is made again, or a value gains or loses its newline.
    pub fn fingerprint(&self, keys: &[String; 2], salt: &str) -> Result<Stamp, SecretError> {
        let facts = self.facts(keys, salt)?;
        let Stamp { lease, .. } = Stamp::new([&self.uid, salt], &json!(facts.trimmed));
        Ok(Stamp { object: facts.stamp.object, lease })
    }

    fn text(&self, name: &str) -> Result<&str, SecretError> {
        let entry = self.entries.get(name);
        if let Some(Entry::Text(text)) = entry
            && !text.expose_secret().trim().is_empty()
        {
            return Ok(text.expose_secret());
        }
        let secret = self.key.clone();
        let name = name.to_owned();
        Err(match entry {
            Some(Entry::Text(_)) => SecretError::Empty { secret, name },
            Some(Entry::Binary) => SecretError::NotText { secret, name },
            None if self.entries.is_empty() || name == CA => SecretError::NoKey { secret, name },
            None => SecretError::OtherKeys { secret, name, others: self.entries.keys().cloned().collect() },
        })
    }
}

/// The Secrets that a login to the YashanDatabase `database` needs.
pub fn database_secrets(database: &Key, spec: &DatabaseSpec) -> Vec<Key> {
    let mut secrets = Vec::new();
    if let Some(ca) = &spec.ca_secret {
        secrets.push(database.sibling(&ca.name));
    }
    secrets.push(database.sibling(&spec.credentials_secret.name));
    secrets
}
