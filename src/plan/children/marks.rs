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

#[cfg(test)]
mod tests {
    use super::*;

    fn marks(keys: &[&str]) -> Marks {
        keys.iter().map(|key| (key.to_string(), "value".to_owned())).collect()
    }

    #[test]
    fn new_marks_replace_those_of_an_earlier_spec_and_leave_those_of_others() {
        let theirs = marks(&["theirs"]);
        let mut meta = ObjectMeta { labels: Some(theirs.clone()), annotations: Some(theirs), ..ObjectMeta::default() };
        let untouched = meta.clone();
        set(&mut meta, &marks(&["old"]), &marks(&["old"]));
        set(&mut meta, &marks(&["new"]), &marks(&[]));
        assert_eq!(meta.labels, Some(marks(&["new", "theirs"])));
        assert_eq!(meta.annotations.iter().flat_map(Marks::keys).collect::<Vec<_>>(), ["theirs", RECORD]);
        set(&mut meta, &marks(&[]), &marks(&[]));
        assert_eq!(meta, untouched);
    }

    #[test]
    fn marks_are_in_place_until_a_key_goes() {
        let mut meta = ObjectMeta::default();
        set(&mut meta, &marks(&["label"]), &marks(&["annotation"]));
        assert_eq!(in_place(&meta), Some(digest(json!([marks(&["label"]), marks(&["annotation"])]))));
        assert_eq!(in_place(&ObjectMeta { labels: None, ..meta.clone() }), None);
        meta.annotations.as_mut().unwrap().remove("annotation");
        assert_eq!(in_place(&meta), None);
    }

    #[test]
    fn a_write_keeps_the_marks_and_owners_of_others_but_no_second_controller() {
        let owned_by = |owners: &[(&str, bool)]| {
            let owners = owners.iter().map(|(kind, is_controller)| {
                json!({"apiVersion": "v1", "kind": kind, "name": "name", "uid": "uid", "controller": is_controller})
            });
            serde_json::from_value::<ObjectMeta>(json!({"ownerReferences": owners.collect::<Vec<_>>()})).unwrap()
        };
        let mut found = owned_by(&[("Ours", false), ("Controller", true), ("Other", false)]);
        found.labels = Some(marks(&["theirs"]));
        set(&mut found, &marks(&["old"]), &marks(&[]));
        let mut ours = owned_by(&[("Ours", true)]);
        set(&mut ours, &marks(&["new"]), &marks(&[]));

        let merged = merge(found, ours);
        assert_eq!(merged.labels, Some(marks(&["new", "theirs"])));
        assert_eq!(merged.owner_references, owned_by(&[("Other", false), ("Ours", true)]).owner_references);
    }
}
