//! Tells whether the content of a Secret or a ConfigMap has changed, and gives nothing of it away.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::text::digest;

/// Two digests of the same content. Each has a salt that a reader of the pod does not have, so
/// neither can be tested against guesses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    /// Salted with the object's UID, so it changes when the object is made again.
    pub object: String,
    /// Salted with the UID of the operator's Lease, so it changes when that is made again.
    pub lease: String,
}

impl Stamp {
    pub fn new([uid, salt]: [&str; 2], content: &Value) -> Self {
        Self { object: digest(json!([uid, content])), lease: digest(json!([salt, "", content])) }
    }

    pub fn same_content(&self, other: &Self) -> bool {
        self.object == other.object || self.lease == other.lease
    }
}
