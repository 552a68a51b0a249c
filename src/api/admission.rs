//! What the API server would say to an object, by the CRD itself. A dry run would need the right to write.

use kube_cel::{ErrorKind, Validator};
use regex::Regex;
use serde_json::Value;

use super::{
    Kind, crd,
    json::{fields, items},
};

pub struct Admission {
    crds: Vec<Value>,
    validator: Validator,
}

#[derive(PartialEq)]
pub enum Fault {
    /// A text does not fit the pattern of its field.
    Pattern(String),
    Other(String),
}

impl Fault {
    pub fn message(&self) -> &str {
        let (Self::Pattern(message) | Self::Other(message)) = self;
        message
    }
}

impl Admission {
    pub fn new() -> anyhow::Result<Self> {
        Ok(Self { crds: crd::all()?, validator: Validator::new() })
    }

    /// Why `new` would be refused. As there, a fault that `old` has too is let through.
    pub fn faults(&self, kind: Kind, new: &Value, old: Option<&Value>) -> Vec<Fault> {
        let mut faults = self.all_faults(kind, new, old);
        if !faults.is_empty()
            && let Some(old) = old
        {
            let known = self.all_faults(kind, old, Some(old));
            faults.retain(|fault| !known.contains(fault));
        }
        faults
    }

    fn all_faults(&self, kind: Kind, new: &Value, old: Option<&Value>) -> Vec<Fault> {
        let Some(crd) = self.crds.iter().find(|crd| crd["spec"]["names"]["kind"] == kind.to_string()) else {
            return Vec::new();
        };
        let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        let mut faults = Vec::new();
        let spec = Field { path: "spec".into(), value: &new["spec"] };
        check_keywords(&schema["properties"]["spec"], &[spec], &mut faults);
        if let Err(errors) = self.validator.validate(schema, new, old) {
            for error in errors.into_vec() {
                let message = match error.kind {
                    ErrorKind::ValidationFailure => {
                        format!("{}: {}", error.field_path.trim_start_matches('.'), error.message)
                    }
                    _ => format!("{}: the rule {} cannot be checked: {}", error.field_path, error.rule, error.message),
                };
                faults.push(Fault::Other(message));
            }
        }
        faults
    }
}

/// A value, and where it is in its object.
struct Field<'a> {
    path: String,
    value: &'a Value,
}

/// Checks the OpenAPI keywords that the CRDs use. It takes all the values that one schema describes together, so that
/// a pattern is compiled once for a long list.
fn check_keywords(schema: &Value, described: &[Field], faults: &mut Vec<Fault>) {
    let pattern = schema["pattern"].as_str().and_then(|pattern| Regex::new(pattern).ok());
    for field in described {
        check_type(schema, field, faults);
        check_size(schema, field, faults);
        if let Some(pattern) = &pattern
            && let Some(text) = field.value.as_str()
            && !pattern.is_match(text)
        {
            faults.push(Fault::Pattern(format!("{}: {text:?} should match {pattern}", field.path)));
        }
        check_list_keys(schema, field, faults);
    }

    for (name, property) in fields(&schema["properties"]) {
        let mut inner = Vec::new();
        for field in described {
            if let Some(value) = field.value.get(name) {
                inner.push(Field { path: format!("{}.{name}", field.path), value });
            }
        }
        check_keywords(property, &inner, faults);
    }
    if schema["additionalProperties"].is_object() {
        let mut inner = Vec::new();
        for field in described {
            for (name, value) in fields(field.value) {
                inner.push(Field { path: format!("{}.{name}", field.path), value });
            }
        }
        check_keywords(&schema["additionalProperties"], &inner, faults);
    }
    if schema["items"].is_object() {
        let mut inner = Vec::new();
        for field in described {
            for (index, value) in items(field.value).iter().enumerate() {
                inner.push(Field { path: format!("{}[{index}]", field.path), value });
            }
        }
        check_keywords(&schema["items"], &inner, faults);
    }
}

fn check_type(schema: &Value, Field { path, value }: &Field, faults: &mut Vec<Fault>) {
    let (fits, expected) = match schema["type"].as_str() {
        Some("object") => (value.is_object(), "a mapping"),
        Some("array") => (value.is_array(), "a list"),
        Some("string") => (value.is_string(), "text"),
        Some("boolean") => (value.is_boolean(), "true or false"),
        Some("integer") => (value.is_i64(), "a whole number"),
        None if schema["x-kubernetes-int-or-string"] == true => {
            (value.is_i64() || value.is_string(), "a whole number or text")
        }
        _ => return,
    };
    if !fits {
        faults.push(Fault::Other(format!("{path}: it must be {expected}")));
    }
}

fn check_size(schema: &Value, Field { path, value }: &Field, faults: &mut Vec<Fault>) {
    let (size, min_keyword, max_keyword, unit) = match value {
        Value::Number(number) => (number.as_f64().unwrap_or_default(), "minimum", "maximum", ""),
        Value::String(text) => (text.chars().count() as f64, "minLength", "maxLength", " characters"),
        Value::Array(items) => (items.len() as f64, "minItems", "maxItems", " entries"),
        Value::Object(fields) => (fields.len() as f64, "minProperties", "maxProperties", " entries"),
        Value::Null | Value::Bool(_) => return,
    };
    if let Some(least) = schema[min_keyword].as_f64()
        && size < least
    {
        faults.push(Fault::Other(format!("{path}: {size} is below the minimum of {least}{unit}")));
    }
    if let Some(most) = schema[max_keyword].as_f64()
        && size > most
    {
        faults.push(Fault::Other(format!("{path}: {size} is above the maximum of {most}{unit}")));
    }
}

/// In a list that Kubernetes treats as a map, no two entries have the same key.
fn check_list_keys(schema: &Value, Field { path, value }: &Field, faults: &mut Vec<Fault>) {
    let Some(key) = schema["x-kubernetes-list-map-keys"][0].as_str() else { return };
    let entries = items(value);
    for (index, entry) in entries.iter().enumerate() {
        if entries[..index].iter().any(|earlier| earlier[key] == entry[key]) {
            faults.push(Fault::Other(format!("{path}: two entries have the {key} {}", entry[key])));
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A value with every field that `schema` knows, so that every rule runs.
    fn full(schema: &Value, size: &Value) -> Value {
        match schema["type"].as_str() {
            Some("object") => {
                let fields = schema["properties"].as_object().into_iter().flatten();
                Value::Object(fields.map(|(name, field)| (name.clone(), full(field, size))).collect())
            }
            Some("array") => json!([full(&schema["items"], size)]),
            Some("string") => json!("1"),
            Some("boolean") => json!(false),
            Some(_) => json!(1),
            None => size.clone(),
        }
    }

    #[test]
    fn every_rule_of_the_crds_can_be_evaluated_here() {
        let admission = Admission::new().unwrap();
        for (crd, size) in admission.crds.iter().flat_map(|crd| [(crd, json!(1)), (crd, json!("1M"))]) {
            let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
            let object = full(schema, &size);
            let errors = admission.validator.validate(schema, &object, Some(&object)).unwrap_err().into_vec();
            let broken: Vec<_> = errors.iter().filter(|it| !matches!(it.kind, ErrorKind::ValidationFailure)).collect();
            assert!(broken.is_empty(), "{broken:#?}");
            assert!(!errors.iter().any(|it| it.message.contains("a size above zero")), "{errors:#?}");
        }
    }
}
