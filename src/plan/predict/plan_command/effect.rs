//! What the plan says of one object.

use std::collections::BTreeSet;

use serde::Serialize;

use super::unchecked::Unchecked;
use crate::api::{Key, Kind};

/// The least serious first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Unchanged,
    /// Its spec changes, and its stream goes on.
    Updated,
    New,
    Adopted,
    Moved,
    Started,
    NewPod,
    OneStop,
    Stopped,
    /// It goes, and no position is lost.
    Deleted,
    /// `suspend` holds its steps back.
    Suspended,
    Refused,
    LosesPosition,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Effect {
    pub kind: &'static str,
    #[serde(flatten)]
    pub key: Key,
    pub verdict: Verdict,
    /// Whether a service that runs is stopped, whatever the verdict.
    pub stops: bool,
    pub tables_added: Vec<String>,
    pub tables_removed: Vec<String>,
    /// For people.
    pub details: Vec<String>,
    /// The package calls, and what is done with the pod or the connector.
    pub steps: Vec<String>,
    #[serde(skip)]
    pub unchecked: BTreeSet<Unchecked>,
}

impl Effect {
    pub fn new(kind: Kind, key: &Key, verdict: Verdict, details: impl IntoIterator<Item = String>) -> Self {
        Self {
            kind: kind.names().1,
            key: key.clone(),
            verdict,
            stops: false,
            tables_added: Vec::new(),
            tables_removed: Vec::new(),
            details: details.into_iter().collect(),
            steps: Vec::new(),
            unchecked: BTreeSet::new(),
        }
    }
}
