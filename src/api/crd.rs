//! The CRDs, generated from the types.

use kube::CustomResourceExt;
use serde_json::{Value, json};

use super::{YStreamMaintenance, YStreamService, YashanDatabase};

pub fn all() -> anyhow::Result<Vec<Value>> {
    let mut all = Vec::new();
    for crd in [YashanDatabase::crd(), YStreamService::crd(), YStreamMaintenance::crd()] {
        let mut crd = serde_json::to_value(crd)?;
        let schema = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        // Without a status, kstatus would call a new resource finished.
        schema["properties"]["status"]["default"] = json!({"observedGeneration": -1});
        tidy(schema);
        all.push(crd);
    }
    Ok(all)
}

/// Every CRD, as one YAML stream.
pub fn yaml() -> anyhow::Result<String> {
    let mut stream = String::new();
    for crd in all()? {
        stream += "---\n";
        stream += &super::json::to_yaml(&crd)?;
    }
    Ok(stream)
}

fn tidy(schema: &mut Value) {
    let Some(fields) = schema.as_object_mut() else { return };
    // Kubernetes then takes an explicit null as "not set", which is what templates mean by it.
    fields.remove("nullable");
    if let Some(Value::Array(values)) = fields.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    // `kubectl explain` wraps the text itself.
    if let Some(Value::String(text)) = fields.get_mut("description") {
        *text = text.replace('\n', " ");
    }
    fields.values_mut().for_each(tidy);
}

#[test]
fn the_crds_folder_is_what_the_types_give() {
    let stored = std::fs::read_to_string("crds/ystream.dev.yaml").unwrap();
    assert!(stored == yaml().unwrap(), "run: cargo run -- crds > crds/ystream.dev.yaml");
}
