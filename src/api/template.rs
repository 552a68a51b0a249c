//! A pod template. The schema cannot limit it, so it is measured when it is read, and kept as text.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::{
    Kind,
    json::{fields, items},
};

const BYTES: usize = 256 << 10;
const LEVELS: usize = 32;
const VALUES: usize = 10_000;
/// Each gets a copy of the operator's variables.
const CONTAINERS: usize = 100;
/// The fields of Kubernetes' metadata that mean nothing in a template. Tools that write manifests may add them.
const IGNORED_METADATA: [&str; 13] = [
    "name",
    "generateName",
    "namespace",
    "selfLink",
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "ownerReferences",
    "finalizers",
    "managedFields",
];

/// The error says which limit it is past.
#[derive(Clone, Debug, PartialEq)]
pub struct Template(Arc<Result<Contents, String>>);

/// A template that is within the limits.
#[derive(Debug, PartialEq)]
struct Contents {
    json: String,
    containers: usize,
    secrets: BTreeSet<String>,
    uses: BTreeSet<Use>,
    /// The fields that are set and ignored, or what is wrong.
    metadata: Result<Vec<&'static str>, String>,
}

/// A ConfigMap or a Secret whose content reaches a container.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Use {
    pub kind: Kind,
    pub name: String,
    /// `None` for all of its keys.
    pub key: Option<String>,
    /// As variables, and not as files.
    pub variable: bool,
    /// The pod starts without it.
    pub optional: bool,
}

impl Template {
    fn new(value: &Value) -> Self {
        let advice = |limit| format!("capture.template {limit}; make it smaller, and keep any data in a ConfigMap");
        Self(Arc::new(Contents::new(value).map_err(advice)))
    }

    fn contents(&self) -> Option<&Contents> {
        Result::as_ref(&self.0).ok()
    }

    pub fn check(&self) -> Result<(), String> {
        match &*self.0 {
            Ok(_) => Ok(()),
            Err(why) => Err(why.clone()),
        }
    }

    /// Null if it is past a limit.
    pub fn value(&self) -> Value {
        let Some(contents) = self.contents() else { return Value::Null };
        serde_json::from_str(&contents.json).unwrap_or_default()
    }

    /// How many it has, including init containers.
    pub fn containers(&self) -> usize {
        self.contents().map_or(0, |contents| contents.containers)
    }

    /// The names of the Secrets that it refers to.
    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        self.contents().into_iter().flat_map(|contents| &contents.secrets)
    }

    pub fn uses(&self) -> impl Iterator<Item = &Use> {
        self.contents().into_iter().flat_map(|contents| &contents.uses)
    }

    /// Apart from [`Self::check`], since a stored template with such a fault has had a pod, and must get one again.
    pub fn check_metadata(&self) -> Result<(), String> {
        match self.contents() {
            Some(Contents { metadata: Err(why), .. }) => Err(why.clone()),
            _ => Ok(()),
        }
    }

    pub fn ignored_metadata(&self) -> impl Iterator<Item = &&'static str> {
        match self.contents() {
            Some(Contents { metadata: Ok(ignored), .. }) => ignored.iter(),
            _ => [].iter(),
        }
    }
}

impl Contents {
    /// The error says which limit the template is past.
    fn new(template: &Value) -> Result<Self, String> {
        if levels(template) > LEVELS {
            return Err(format!("is nested more than {LEVELS} levels deep"));
        }
        if count_values(template) > VALUES {
            return Err(format!("has more than {VALUES} values"));
        }
        let json = template.to_string();
        if json.len() > BYTES {
            return Err(format!("is larger than {} KiB", BYTES >> 10));
        }
        let spec = &template["spec"];
        let containers = items(&spec["containers"]).len() + items(&spec["initContainers"]).len();
        if containers > CONTAINERS {
            return Err(format!("has more than {CONTAINERS} containers"));
        }
        let mut secrets = BTreeSet::new();
        find_secrets(spec, false, &mut secrets);
        let mut uses = BTreeSet::new();
        find_uses(spec, &mut uses);
        Ok(Self { json, containers, secrets, uses, metadata: check_metadata(&template["metadata"]) })
    }
}

/// The values directly within a list or an object.
fn inner_values(value: &Value) -> impl Iterator<Item = &Value> {
    items(value).iter().chain(fields(value).map(|(_, inner)| inner))
}

fn levels(value: &Value) -> usize {
    1 + inner_values(value).map(levels).max().unwrap_or(0)
}

fn count_values(value: &Value) -> usize {
    1 + inner_values(value).map(count_values).sum::<usize>()
}

/// Returns the fields that are set and ignored. The API server never sees these faults, since the operator writes
/// the pod's metadata itself.
fn check_metadata(metadata: &Value) -> Result<Vec<&'static str>, String> {
    if !metadata.is_null() && !metadata.is_object() {
        return Err("capture.template.metadata must be a map with labels and annotations".into());
    }
    let mut ignored = Vec::new();
    for (field, value) in fields(metadata) {
        if value.is_null() {
            continue;
        }
        if field == "labels" || field == "annotations" {
            check_map_of_text(field, value)?;
        } else if let Some(name) = IGNORED_METADATA.into_iter().find(|name| name == field) {
            ignored.push(name);
        } else {
            return Err(format!(
                "capture.template.metadata has the unknown field {field}; write labels or annotations"
            ));
        }
    }
    Ok(ignored)
}

fn check_map_of_text(field: &str, map: &Value) -> Result<(), String> {
    let Some(map) = map.as_object() else {
        return Err(format!("capture.template.metadata.{field} must be a map, like {{team: data}}"));
    };
    for (key, value) in map {
        if !value.is_string() && !value.is_null() {
            return Err(format!(
                "the value of {key} in capture.template.metadata.{field} must be text; put it in quotes"
            ));
        }
    }
    Ok(())
}

fn find_uses(value: &Value, found: &mut BTreeSet<Use>) {
    for item in items(value) {
        find_uses(item, found);
    }
    for (field, inner) in fields(value) {
        let (kind, variable) = match field.as_str() {
            "configMapRef" | "configMapKeyRef" => (Kind::ConfigMap, true),
            "secretRef" | "secretKeyRef" => (Kind::Secret, true),
            "configMap" => (Kind::ConfigMap, false),
            "secret" => (Kind::Secret, false),
            _ => {
                find_uses(inner, found);
                continue;
            }
        };
        let Some(name) = inner["name"].as_str().or(inner["secretName"].as_str()) else { continue };
        // A volume lists its keys under `items`. Any other reference has its own `key`, or none.
        let parts = match items(&inner["items"]) {
            [] => std::slice::from_ref(inner),
            listed => listed,
        };
        for part in parts {
            let key = part["key"].as_str().map(String::from);
            found.insert(Use { kind, name: name.into(), key, variable, optional: inner["optional"] == true });
        }
    }
}

/// Every field of a pod that leads to a Secret has the word in its name, such as `secretKeyRef`,
/// `nodePublishSecretRef` and `imagePullSecrets`. `is_reference` says that `value` is such a field.
fn find_secrets(value: &Value, is_reference: bool, found: &mut BTreeSet<String>) {
    for item in items(value) {
        find_secrets(item, is_reference, found);
    }
    for (field, inner) in fields(value) {
        let names_a_secret = field == "secretName" || (is_reference && field == "name");
        if names_a_secret && let Some(name) = inner.as_str() {
            found.insert(name.to_owned());
        }
        find_secrets(inner, field.to_ascii_lowercase().contains("secret"), found);
    }
}

impl Serialize for Template {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.value().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(|value| Self::new(&value))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_limit_holds_exactly() {
        let nested = |levels| (1..levels).fold(json!(0), |inner, _| json!([inner]));
        let sized = |bytes: usize| json!("x".repeat(bytes - 2));
        let wide = |values: usize| json!(vec![0; values - 1]);
        let crowded =
            |count: usize| json!({"spec": {"initContainers": [{}], "containers": vec![json!({}); count - 1]}});
        let cases: [(&dyn Fn(usize) -> Value, _, _); 4] = [
            (&nested, 32, "32 levels"),
            (&sized, 262_144, "256 KiB"),
            (&wide, 10_000, "10000 values"),
            (&crowded, 100, "100 containers"),
        ];
        for (make, limit, words) in cases {
            assert_eq!(Template::new(&make(limit)).value(), make(limit));
            assert!(Template::new(&make(limit + 1)).check().unwrap_err().contains(words));
        }
    }

    #[test]
    fn every_route_to_a_secret_is_found() {
        let container = |a, b| json!({"env": [{"name": "no", "valueFrom": {"secretKeyRef": {"name": a}}}], "envFrom": [{"secretRef": {"name": b}}]});
        let spec = json!({
            "containers": [container("a", "b")],
            "initContainers": [container("c", "d")],
            "imagePullSecrets": [{"name": "e"}],
            "volumes": [
                {"name": "no", "secret": {"secretName": "f"}},
                {"projected": {"sources": [{"secret": {"name": "g"}}, {"configMap": {"name": "no"}}]}},
                {"csi": {"nodePublishSecretRef": {"name": "h"}, "volumeAttributes": {"secretName": "i"}}},
                {"azureFile": {"secretName": "j"}},
                {"flexVolume": {"secretRef": {"name": "k"}}},
            ],
        });
        assert_eq!(Template::new(&json!({"spec": spec})).secrets().cloned().collect::<String>(), "abcdefghijk");
    }
}
