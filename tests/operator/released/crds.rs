//! The CRDs that the operator prints: names, columns, and each field with its type, default and values.

use std::process::Command;

use serde_json::Value;
use testkit::{
    api::{items, text},
    process::output,
};

use super::{Facts, REQUIRES, assert_kept};
use crate::stage::OPERATOR;

fn gather_crd(spec: &Value, facts: &mut Facts) {
    let (names, kind) = (&spec["names"], text(&spec["names"]["kind"]));
    facts.insert(format!("{kind} is {}.{}, {}", text(&names["plural"]), text(&spec["group"]), text(&spec["scope"])));
    for list in ["shortNames", "categories"] {
        facts.extend(items(&names[list]).iter().map(|name| format!("{kind} {list} {}", text(name))));
    }
    for version in items(&spec["versions"]).iter().filter(|version| version["served"] == true) {
        let kind = format!("{kind}/{}", text(&version["name"]));
        for column in items(&version["additionalPrinterColumns"]) {
            let [name, type_, path] = ["name", "type", "jsonPath"].map(|field| text(&column[field]));
            let wide = if column["priority"].as_i64() > Some(0) { "wide " } else { "" };
            facts.insert(format!("{kind} {wide}column {name} shows the {type_} {path}"));
        }
        gather_field(&kind, &version["schema"]["openAPIV3Schema"], facts);
    }
}

fn gather_field(path: &str, schema: &Value, facts: &mut Facts) {
    let type_ = if schema["x-kubernetes-int-or-string"] == true { "int-or-string" } else { text(&schema["type"]) };
    // A field without a default has `null`, since gaining one changes what a stored resource means.
    facts.insert(format!("{path} type {type_}, default {}", schema["default"]));
    facts.extend(items(&schema["enum"]).iter().map(|value| format!("{path} may be {value}")));
    if schema["x-kubernetes-preserve-unknown-fields"] == true {
        facts.insert(format!("{path} takes any field"));
    }
    if let Some(fields) = schema["properties"].as_object() {
        facts.insert(format!("{path} exists"));
        // The API server fills in a default before it checks.
        let required = items(&schema["required"]).iter().map(text).filter(|name| fields[*name]["default"].is_null());
        facts.extend(required.map(|name| format!("{path}{REQUIRES}{name}")));
        fields.iter().for_each(|(name, field)| gather_field(&format!("{path}.{name}"), field, facts));
    }
    for (key, suffix) in [("items", "[]"), ("additionalProperties", ".*")] {
        if schema[key].is_object() {
            gather_field(&format!("{path}{suffix}"), &schema[key], facts);
        }
    }
}

#[test]
fn crd_fields_stay() {
    let mut facts = Facts::new();
    for crd in serde_saphyr::from_multiple::<Value>(&output(Command::new(OPERATOR).arg("crds")).unwrap()).unwrap() {
        gather_crd(&crd["spec"], &mut facts);
    }
    assert_kept(&[("crd", facts)]);
}
