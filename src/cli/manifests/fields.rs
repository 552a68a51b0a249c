//! From the fields of a manifest to our types.

use anyhow::{Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{api::Kind, plan::text::few};

pub fn spec<Spec: DeserializeOwned>(kind: Kind, body: &Value) -> Result<Spec> {
    let version = kind.names().0;
    ensure!(body["apiVersion"] == version, "its apiVersion must be {version}");
    strictly(body, "spec")
}

/// One field of a manifest, which may have no field that is unknown.
pub fn strictly<T: DeserializeOwned>(body: &Value, field: &str) -> Result<T> {
    let given = without_nulls(&body[field]);
    let mut unknown = Vec::new();
    // The library marks each `Option` on a path with `?`.
    let mut note = |path: serde_ignored::Path| unknown.push(format!("{field}.{}", path.to_string().replace("?.", "")));
    let parsed = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(&given, &mut note));
    ensure!(unknown.is_empty(), "there is no field {}", few(unknown, ", "));
    parsed.map_err(|error| {
        let is_root = error.path().iter().next().is_none();
        let path = if is_root { field.to_owned() } else { format!("{field}.{}", error.path()) };
        anyhow!("{path}: {}", error.inner())
    })
}

/// The API server drops a field that is null.
pub fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let given = fields.iter().filter(|(_, field)| !field.is_null());
            given.map(|(name, field)| (name.clone(), without_nulls(field))).collect()
        }
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        other => other.clone(),
    }
}
