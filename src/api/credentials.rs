//! Where a user name and a password are kept.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Key, common::OBJECT_NAME};

const SECRET_KEY: &str = "^[-._a-zA-Z0-9]+$";
pub const DEFAULT_KEYS: [&str; 2] = ["username", "password"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    // A user name appears in messages.
    "rule": "self.usernameKey != self.passwordKey",
    "message": "usernameKey and passwordKey must name different keys",
}]))]
pub struct CredentialsRef {
    /// The name of a Secret in this namespace.
    #[schemars(length(max = 253), pattern(OBJECT_NAME))]
    pub name: String,
    /// The key that holds the user name.
    #[serde(default = "username")]
    #[schemars(length(max = 253), pattern(SECRET_KEY))]
    pub username_key: String,
    /// The key that holds the password.
    #[serde(default = "password")]
    #[schemars(length(max = 253), pattern(SECRET_KEY))]
    pub password_key: String,
}

fn username() -> String {
    DEFAULT_KEYS[0].into()
}

fn password() -> String {
    DEFAULT_KEYS[1].into()
}

impl CredentialsRef {
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), username_key: username(), password_key: password() }
    }

    pub fn keys(&self) -> [String; 2] {
        [self.username_key.clone(), self.password_key.clone()]
    }

    /// As named by the object `by`.
    pub fn source(&self, by: &Key) -> Source {
        Source { secret: by.sibling(&self.name), keys: self.keys() }
    }
}

/// One login in one Secret, which may hold several.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source {
    pub secret: Key,
    /// Of the user name and the password.
    pub keys: [String; 2],
}
