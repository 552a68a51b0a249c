//! The status of each object, with its conditions. `publish` decides which of them are written.

mod conditions;
pub mod database;
mod gaps;
mod heartbeat;
pub mod maintenance;
mod retention;
pub mod service;
mod warnings;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use self::conditions::Conditions;
use super::Summary;
use crate::{
    api::{Meta, REFRESH},
    plan::{facts::Facts, state::Reason, text::cut},
};

/// `status.observedRefresh`: the annotation, once the findings are fresh too or cannot be had.
/// `is_checked` says that the object gets findings at all.
fn observed_refresh(facts: &Facts, meta: &Meta, is_checked: bool, old: &Option<String>) -> Option<String> {
    let is_read = facts.dictionary.reading.is_some_and(|reading| reading.at >= facts.refreshed_at(meta));
    let cannot_be_read = facts.primary().is_none() || facts.dictionary.unreadable.is_some();
    if is_read || cannot_be_read || !is_checked {
        meta.annotation(REFRESH).map(|value| cut(value, 128))
    } else {
        old.clone()
    }
}

/// The status of a resource whose spec this release cannot read, unless it already says so.
pub fn unreadable(meta: &Meta, old: &Value, error: &str, now: Timestamp) -> Option<Value> {
    let earlier: Vec<_> = serde_json::from_value(old["conditions"].clone()).unwrap_or_default();
    let mut conditions = Conditions::new(meta, &earlier, now);
    let message = format!("the spec cannot be read, so the operator does nothing for this resource: {error}");
    conditions.summarise(&Summary::new(Reason::InvalidSpec.stalled(), message));
    let mut status = old.as_object().cloned().unwrap_or_default();
    status.insert("observedGeneration".into(), json!(meta.generation));
    status.insert("conditions".into(), json!(conditions.list));
    Some(Value::Object(status)).filter(|status| status != old)
}
