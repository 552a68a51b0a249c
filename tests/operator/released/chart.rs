//! The chart's values, with their defaults.

use serde_json::Value;

use super::{Facts, assert_kept, read};

fn gather(path: &str, value: &Value, facts: &mut Facts) {
    match value.as_object().filter(|fields| !fields.is_empty()) {
        Some(fields) => fields.iter().for_each(|(name, value)| gather(&format!("{path}.{name}"), value, facts)),
        None => drop(facts.insert(format!("{path} default {value}"))),
    }
}

#[test]
fn chart_values_stay() {
    let mut facts = Facts::new();
    gather("", &serde_saphyr::from_str(&read("charts/ystream-operator/values.yaml")).unwrap(), &mut facts);
    assert_kept(&[("chart", facts)]);
}
