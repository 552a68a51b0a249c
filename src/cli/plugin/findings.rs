//! What `doctor` has found, for its text, its JSON and its script.

use serde::Serialize;

use crate::api::Finding;

#[derive(Serialize)]
pub struct Report {
    pub namespace: String,
    pub name: String,
    pub subjects: Vec<Subject>,
    pub notes: Vec<String>,
}

/// A database or a service, and what its checks found.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Subject {
    pub kind: &'static str,
    pub resource: String,
    pub findings: Vec<Finding>,
    /// How many more there are than the status lists.
    pub omitted: usize,
    /// Why the findings may be missing or old.
    pub unchecked: Option<String>,
}
