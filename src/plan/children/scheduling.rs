//! Adds an instance's `scheduling` to a pod's, so that the pod has to satisfy both.

use serde_json::{Map, Value, json};

use crate::api::Scheduling;

type Fields = Map<String, Value>;

/// The list in a field. An absent field becomes an empty list.
pub fn list<'a>(fields: &'a mut Fields, name: &str) -> Result<&'a mut Vec<Value>, String> {
    let value = fields.entry(name).or_insert(Value::Null);
    if value.is_null() {
        *value = json!([]);
    }
    value.as_array_mut().ok_or_else(|| format!("{name} in capture.template must be a list"))
}

pub fn narrow(spec: &mut Fields, extra: &Scheduling) -> Result<(), String> {
    if !extra.node_selector.is_empty() {
        merge_field(spec, "nodeSelector", &json!(extra.node_selector))?;
    }
    if !extra.affinity.is_null() {
        merge_field(spec, "affinity", &extra.affinity)?;
    }
    if !extra.tolerations.is_empty() {
        merge_field(spec, "tolerations", &json!(extra.tolerations))?;
    }
    Ok(())
}

fn merge_field(own: &mut Fields, field: &str, extra: &Value) -> Result<(), String> {
    merge(field, own.entry(field).or_insert(Value::Null), extra)
}

/// `own` is the template's value of `field`, and `extra` is the instance's.
fn merge(field: &str, own: &mut Value, extra: &Value) -> Result<(), String> {
    match (own, extra) {
        (own @ Value::Null, _) => *own = extra.clone(),
        // A node has to match one term of each side, so every term is joined with every other.
        (Value::Array(own), Value::Array(extra)) if field == "nodeSelectorTerms" => {
            for own_term in std::mem::take(own) {
                for extra_term in extra {
                    let mut joined = own_term.clone();
                    merge("", &mut joined, extra_term)?;
                    own.push(joined);
                }
            }
        }
        (Value::Array(own), Value::Array(extra)) => own.extend(extra.iter().cloned()),
        (Value::Object(own), Value::Object(extra)) => {
            for (field, value) in extra {
                merge_field(own, field, value)?;
            }
        }
        (own, _) if own == extra || extra.is_null() => {}
        (own, _) => {
            return Err(format!(
                "it asks for {field}={extra} and capture.template for {own}, which no node satisfies; change one of the two"
            ));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn required(terms: Value) -> Value {
        json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}})
    }

    #[test]
    fn alternatives_of_both_sides_are_joined_and_not_widened() {
        let term =
            |keys: &[&str]| json!({"matchExpressions": keys.iter().map(|key| json!({"key": key})).collect::<Value>()});
        let mut spec = Fields::from_iter([("affinity".into(), required(json!([term(&["a"]), term(&["b"])])))]);
        narrow(&mut spec, &Scheduling { affinity: required(json!([term(&["z"])])), ..Scheduling::default() }).unwrap();
        assert_eq!(spec["affinity"], required(json!([term(&["a", "z"]), term(&["b", "z"])])));
    }

    #[test]
    fn a_selector_is_never_replaced() {
        let mut spec = Fields::from_iter([("nodeSelector".into(), json!({"zone": "a"}))]);
        let extra = Scheduling { node_selector: [("zone".into(), "b".into())].into(), ..Scheduling::default() };
        assert!(narrow(&mut spec, &extra).unwrap_err().contains(r#"zone="b""#));
    }
}
