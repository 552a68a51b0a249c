//! What the planner may know of the Secrets and ConfigMaps that a pod reads.

use std::collections::BTreeMap;

use serde_json::json;

pub use crate::plan::stamp::Stamp;
use crate::{
    plan::{resource::Resource, text::digest},
    yashan::names::{Ident, MAX_BYTES},
};

/// The login that a pod has, and what it follows under `restartOnChange`.
pub type Sources = BTreeMap<String, Stamp>;

/// What the planner may know of a login in a Secret.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SecretFacts {
    pub stamp: Stamp,
    /// With swapped keys this is the password. So no message has it until the database shows such a user.
    pub user: Option<Ident>,
    pub ends_in_newline: bool,
    /// A digest of the login without that newline, to compare a Secret with its trimmed copy. It is never stored.
    pub trimmed: String,
    /// Debezium Server would take a part of the login for an expression, or for an escape.
    pub expands: bool,
}

impl SecretFacts {
    /// `salts` are those of [`Stamp::new`]. `login` is the user and the password, as the Secret has them.
    pub fn new(salts: [&str; 2], login: [&str; 2]) -> Self {
        let trimmed = login.map(|value| value.trim_end_matches(['\n', '\r']));
        let [user, _] = trimmed;
        Self {
            user: user_name(user),
            stamp: Stamp::new(salts, &json!(login)),
            expands: login.into_iter().any(expands),
            trimmed: login_digest(trimmed),
            ends_in_newline: trimmed != login,
        }
    }

    /// A reference hands the pod a value as it is. With a newline, or as Debezium Server reads it, it is a wrong one.
    pub fn needs_copy(&self, resource: &Resource) -> bool {
        self.ends_in_newline || (self.expands && resource.spec.has_preset())
    }
}

/// [`SecretFacts::trimmed`], from a user and a password with no newline.
pub fn login_digest(login: [&str; 2]) -> String {
    digest(json!(login))
}

pub fn expands(value: &str) -> bool {
    ["$$", r"\$", "${"].iter().any(|signs| value.contains(signs))
}

/// A text that is no identifier in SQL is taken as it is, unless it is too long for any user.
fn user_name(text: &str) -> Option<Ident> {
    match text.parse() {
        Ok(name) => Some(name),
        Err(_) if text.len() <= MAX_BYTES => Some(Ident::stored(text)),
        Err(_) => None,
    }
}
