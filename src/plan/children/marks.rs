//! The labels and annotations of `spec.children`, beside those that other tools put on the same object.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{api::Marks, plan::text::digest};

/// Says which of an object's labels and annotations are from `spec.children`, so that they can be removed again.
const RECORD: &str = "ystream.dev/children";

#[derive(Default, Serialize, Deserialize)]
struct Record {
    labels: Vec<String>,
    annotations: Vec<String>,
    digest: String,
}

fn record(meta: &ObjectMeta) -> Record {
    let text = meta.annotations.as_ref().and_then(|all| all.get(RECORD));
    text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

/// Puts these in the place of those that an earlier spec gave.
pub fn set(meta: &mut ObjectMeta, labels: &Marks, annotations: &Marks) {
    remove(meta);
    if labels.is_empty() && annotations.is_empty() {
        return;
    }
    let record = Record {
        labels: labels.keys().cloned().collect(),
        annotations: annotations.keys().cloned().collect(),
        digest: digest(json!([labels, annotations])),
    };
    meta.labels.get_or_insert_default().extend(labels.clone());
    let all_annotations = meta.annotations.get_or_insert_default();
    all_annotations.extend(annotations.clone());
    all_annotations.insert(RECORD.into(), json!(record).to_string());
}

/// Removes those that an earlier spec gave, and the record of them.
fn remove(meta: &mut ObjectMeta) {
    let old = record(meta);
    if let Some(labels) = &mut meta.labels {
        labels.retain(|key, _| !old.labels.contains(key));
    }
    if let Some(annotations) = &mut meta.annotations {
        annotations.retain(|key, _| !old.annotations.contains(key) && key != RECORD);
    }
}

/// The digest of what was set, unless a key has gone. A value may differ: a policy that rewrites it would do so again.
pub fn in_place(meta: &ObjectMeta) -> Option<String> {
    let record = record(meta);
    let is_whole =
        has_all(meta.labels.as_ref(), &record.labels) && has_all(meta.annotations.as_ref(), &record.annotations);
    is_whole.then_some(record.digest)
}

fn has_all(marks: Option<&Marks>, keys: &[String]) -> bool {
    keys.iter().all(|key| marks.is_some_and(|marks| marks.contains_key(key)))
}

/// The metadata for writing `ours` over an object that has `found`.
pub fn merge(mut found: ObjectMeta, ours: ObjectMeta) -> ObjectMeta {
    remove(&mut found);
    found.labels.get_or_insert_default().extend(ours.labels.unwrap_or_default());
    found.annotations.get_or_insert_default().extend(ours.annotations.unwrap_or_default());
    let owners = found.owner_references.get_or_insert_default();
    for owner in ours.owner_references.into_iter().flatten() {
        owners.retain(|other| other.kind != owner.kind && other.controller != Some(true));
        owners.push(owner);
    }
    found
}
