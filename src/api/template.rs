//! A pod template. The schema cannot limit it, so it is measured when it is read, and kept as text.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::Kind;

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
pub struct Template(Arc<Result<Within, String>>);

#[derive(Debug, PartialEq)]
struct Within {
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
        let (json, (levels, values)) = (value.to_string(), measure(value));
        let containers = ["containers", "initContainers"].map(|it| value["spec"][it].as_array().map_or(0, Vec::len));
        let containers: usize = containers.iter().sum();
        let limits = [
            (levels > LEVELS, format!("is nested more than {LEVELS} levels deep")),
            (values > VALUES, format!("has more than {VALUES} values")),
            (json.len() > BYTES, format!("is larger than {} KiB", BYTES >> 10)),
            (containers > CONTAINERS, format!("has more than {CONTAINERS} containers")),
        ];
        Self(Arc::new(match limits.into_iter().find(|(past, _)| *past) {
            Some((_, what)) => {
                Err(format!("capture.template {what}; make it smaller, and keep any data in a ConfigMap"))
            }
            None => {
                let mut secrets = BTreeSet::new();
                find_secrets(&value["spec"], false, &mut secrets);
                let mut uses = BTreeSet::new();
                find_uses(&value["spec"], &mut uses);
                Ok(Within { json, containers, secrets, uses, metadata: check_metadata(&value["metadata"]) })
            }
        }))
    }

    pub fn check(&self) -> Result<(), String> {
        self.0.as_ref().as_ref().map(drop).map_err(Clone::clone)
    }

    /// Null if it is past a limit.
    pub fn value(&self) -> Value {
        self.0.iter().find_map(|it| serde_json::from_str(&it.json).ok()).unwrap_or_default()
    }

    /// How many it has, including init containers.
    pub fn containers(&self) -> usize {
        self.0.iter().map(|it| it.containers).sum()
    }

    /// The names of the Secrets that it refers to.
    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        self.0.iter().flat_map(|it| &it.secrets)
    }

    pub fn uses(&self) -> impl Iterator<Item = &Use> {
        self.0.iter().flat_map(|it| &it.uses)
    }

    /// Apart from [`Self::check`], since a stored template with such a fault has had a pod, and must get one again.
    pub fn check_metadata(&self) -> Result<(), String> {
        self.0.iter().try_for_each(|it| it.metadata.clone().map(drop))
    }

    pub fn ignored_metadata(&self) -> impl Iterator<Item = &&'static str> {
        self.0.iter().flat_map(|it| it.metadata.iter().flatten())
    }
}

/// The API server never sees these faults, since the operator writes the pod's metadata itself.
fn check_metadata(metadata: &Value) -> Result<Vec<&'static str>, String> {
    if !metadata.is_null() && !metadata.is_object() {
        return Err("capture.template.metadata must be a map with labels and annotations".into());
    }
    let mut ignored = Vec::new();
    for (field, value) in metadata.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        match (field.as_str(), IGNORED_METADATA.into_iter().find(|name| name == field)) {
            ("labels" | "annotations", _) if let Some(all) = value.as_object() => {
                if let Some((key, _)) = all.iter().find(|(_, value)| !value.is_string() && !value.is_null()) {
                    return Err(format!(
                        "the value of {key} in capture.template.metadata.{field} must be text; put it in quotes"
                    ));
                }
            }
            ("labels" | "annotations", _) => {
                return Err(format!("capture.template.metadata.{field} must be a map, like {{team: data}}"));
            }
            (_, Some(name)) => ignored.push(name),
            _ => {
                return Err(format!(
                    "capture.template.metadata has the unknown field {field}; write labels or annotations"
                ));
            }
        }
    }
    Ok(ignored)
}

fn find_uses(value: &Value, found: &mut BTreeSet<Use>) {
    value.as_array().into_iter().flatten().for_each(|item| find_uses(item, found));
    for (field, inner) in value.as_object().into_iter().flatten() {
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
        let parts =
            inner["items"].as_array().filter(|items| !items.is_empty()).map_or(std::slice::from_ref(inner), |it| it);
        let keys = parts.iter().map(|part| part["key"].as_str().map(String::from));
        found.extend(keys.map(|key| Use {
            kind,
            name: name.into(),
            key,
            variable,
            optional: inner["optional"] == true,
        }));
    }
}

/// Its depth, and how many values it has.
fn measure(value: &Value) -> (usize, usize) {
    let inner = value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|it| it.values()));
    inner.map(measure).fold((1, 1), |(levels, values), (deep, more)| (levels.max(deep + 1), values + more))
}

/// Every field of a pod that leads to a Secret has the word in its name, such as `secretKeyRef`,
/// `nodePublishSecretRef` and `imagePullSecrets`. `is_reference` says that `value` is such a field.
fn find_secrets(value: &Value, is_reference: bool, found: &mut BTreeSet<String>) {
    value.as_array().into_iter().flatten().for_each(|item| find_secrets(item, is_reference, found));
    for (field, inner) in value.as_object().into_iter().flatten() {
        let names_one = field == "secretName" || (is_reference && field == "name");
        found.extend(inner.as_str().filter(|_| names_one).map(String::from));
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
