//! A JSON schema of each kind, for editors. The CRDs' CEL rules have no equivalent, and are left out.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use testkit::api::{items, text};
use testkit::workspace;

use super::read;

pub fn write(out: &Path) -> Result<()> {
    for mut document in serde_saphyr::from_multiple::<Value>(&read(&workspace::root().join("crds/ystream.dev.yaml"))?)?
    {
        let crd = document["spec"].take();
        for version in items(&crd["versions"]) {
            let (kind, name) = (text(&crd["names"]["kind"]), text(&version["name"]));
            let mut schema = version["schema"]["openAPIV3Schema"].clone();
            schema["$schema"] = json!("http://json-schema.org/draft-07/schema#");
            schema["properties"]["apiVersion"] = json!({"const": format!("{}/{name}", text(&crd["group"]))});
            schema["properties"]["kind"] = json!({"const": kind});
            schema["properties"]["metadata"] = metadata();
            schema["required"] = json!(["apiVersion", "kind", "metadata", "spec"]);
            convert(&mut schema);
            let file = out.join(format!("{}_{name}.json", kind.to_lowercase()));
            fs::write(file, format!("{schema:#}\n"))?;
        }
    }
    Ok(())
}

/// A CRD does not describe it.
fn metadata() -> Value {
    let fields = "name generateName namespace labels annotations finalizers ownerReferences uid resourceVersion \
                  generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds managedFields selfLink";
    json!({"type": "object", "properties": Value::from_iter(fields.split(' ').map(|name| (name, json!({}))))})
}

/// From Kubernetes' dialect of OpenAPI to plain JSON Schema.
fn convert(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    if keywords.contains_key("x-kubernetes-int-or-string") {
        keywords.insert("type".into(), json!(["integer", "string"]));
    }
    // So that a misspelt field is flagged.
    if keywords.contains_key("properties") && !keywords.contains_key("x-kubernetes-preserve-unknown-fields") {
        keywords.entry("additionalProperties").or_insert(json!(false));
    }
    // The other formats, such as int32, are not JSON Schema's.
    keywords.retain(|name, value| !name.starts_with("x-kubernetes-") && (name != "format" || value == "date-time"));
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("pattern", Value::String(pattern)) => *pattern = without_group_names(pattern),
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(convert),
            ("items" | "additionalProperties", inner) => convert(inner),
            _ => {}
        }
    }
}

/// Editors use ECMAScript's regular expressions, which refuse `(?P<name>…)`. Every dialect has `(…)`.
fn without_group_names(pattern: &str) -> String {
    let mut parts = pattern.split("(?P<");
    let head = parts.next().unwrap_or_default().to_owned();
    parts.fold(head, |done, part| done + "(" + part.split_once('>').map_or(part, |(_name, rest)| rest))
}
