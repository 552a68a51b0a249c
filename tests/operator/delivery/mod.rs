//! What ships around the operator: the chart, the examples, and the ways of GitOps tools.

mod argocd;
mod chart;
mod examples;
mod waiting;

use std::fs;

use serde_json::Value;
use testkit::workspace;

fn read(path: &str) -> String {
    fs::read_to_string(workspace::root().join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

fn documents(yaml: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(yaml).unwrap()
}
