//! Reading one Secret or ConfigMap, and what is kept of it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::{
    access::{Secret, SecretError},
    api::{Key, Kind},
    kubernetes::Error,
    plan::{
        children::{SecretFacts, Stamp},
        step::Fault,
    },
};

/// An object, by the kind that it is watched as.
pub type Id = (Kind, Key);

/// What is asked of one object.
#[derive(Clone, Default, PartialEq)]
pub struct Need {
    /// The keys of each login.
    pub logins: BTreeSet<[String; 2]>,
    /// The keys that pods follow. `None` is all together.
    pub parts: BTreeSet<Option<String>>,
    /// Only of the database's own, since the others are anybody's, and may be large.
    pub content: bool,
}

/// What is kept of one object, to meet its need.
#[derive(Default)]
pub struct Held {
    pub need: Need,
    /// The resourceVersion that was read, or `None` for one that does not exist.
    pub version: Option<u64>,
    pub logins: BTreeMap<[String; 2], Result<SecretFacts, String>>,
    /// Of those parts that it has.
    pub stamps: BTreeMap<Option<String>, Stamp>,
    /// It is a Secret with nothing secret in it.
    pub public: bool,
    pub content: Option<Result<Secret, String>>,
}

impl Held {
    /// From the API server's answer. `None` if that says nothing about the object. `lease` is the UID of the Lease.
    pub fn new(
        (kind, key): &Id,
        need: Need,
        version: Option<u64>,
        answer: Result<Option<Value>, Error>,
        lease: &str,
    ) -> Option<Self> {
        let object = match answer.map_err(Fault::from) {
            Ok(Some(object)) => Ok(object),
            Ok(None) => Err(SecretError::Missing(key.clone()).to_string()),
            Err(Fault::Unavailable(error)) => {
                tracing::warn!("cannot read {kind} {key}: {error}");
                return None;
            }
            Err(fault) => Err(fault.to_string()),
        };
        let salt = format!("{lease}/{key}");
        let mut held = Self { need, version, ..Self::default() };
        if let Ok(object) = &object {
            held.take_stamps(object, &salt);
        }
        if *kind == Kind::Secret {
            let secret = object.and_then(|object| Secret::parse(key, object).map_err(|error| error.to_string()));
            held.take_secret(secret, &salt);
        }
        Some(held)
    }

    fn take_stamps(&mut self, object: &Value, salt: &str) {
        for part in &self.need.parts {
            if let Some(stamp) = stamp(object, part.as_deref(), salt) {
                self.stamps.insert(part.clone(), stamp);
            }
        }
    }

    fn take_secret(&mut self, secret: Result<Secret, String>, salt: &str) {
        for keys in &self.need.logins {
            let facts = match &secret {
                Ok(secret) => secret.facts(keys, salt).map_err(|error| error.to_string()),
                Err(why) => Err(why.clone()),
            };
            self.logins.insert(keys.clone(), facts);
        }
        self.public = match &secret {
            Ok(secret) => secret.is_public(),
            // One that does not exist gives nothing away.
            Err(_) => self.version.is_none(),
        };
        if self.need.content {
            self.content = Some(secret);
        }
    }
}

/// Of one key of a Secret or a ConfigMap, or of all.
fn stamp(object: &Value, key: Option<&str>, salt: &str) -> Option<Stamp> {
    let text = &object["data"];
    let binary = &object["binaryData"];
    let content = match key {
        Some(key) => text.get(key).or(binary.get(key))?,
        None => &json!([text, binary]),
    };
    let uid = object["metadata"]["uid"].as_str()?;
    Some(Stamp::new([uid, salt], content))
}
