//! A pod template. The schema cannot limit it, so it is measured when it is read, and kept as text.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

const BYTES: usize = 256 << 10;
const LEVELS: usize = 32;
const VALUES: usize = 10_000;
/// Each gets a copy of the operator's variables.
const CONTAINERS: usize = 100;

/// The error says which limit it is past.
#[derive(Clone, Debug, PartialEq)]
pub struct Template(Arc<Result<Within, String>>);

#[derive(Debug, PartialEq)]
struct Within {
    json: String,
    secrets: BTreeSet<String>,
}

impl Template {
    fn new(value: &Value) -> Self {
        let (json, (levels, values)) = (value.to_string(), measure(value));
        let containers = ["containers", "initContainers"].map(|it| value["spec"][it].as_array().map_or(0, Vec::len));
        let limits = [
            (levels > LEVELS, format!("is nested more than {LEVELS} levels deep")),
            (values > VALUES, format!("has more than {VALUES} values")),
            (json.len() > BYTES, format!("is larger than {} KiB", BYTES >> 10)),
            (containers.iter().sum::<usize>() > CONTAINERS, format!("has more than {CONTAINERS} containers")),
        ];
        Self(Arc::new(match limits.into_iter().find(|(past, _)| *past) {
            Some((_, what)) => {
                Err(format!("capture.template {what}; make it smaller, and keep any data in a ConfigMap"))
            }
            None => {
                let mut secrets = BTreeSet::new();
                find_secrets(&value["spec"], false, &mut secrets);
                Ok(Within { json, secrets })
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

    /// The names of the Secrets that it refers to.
    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        self.0.iter().flat_map(|it| &it.secrets)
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
