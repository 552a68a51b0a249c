//! The objects that tests apply, each with the usual values and a patch for the rest.

use serde_json::{Value, json};

use super::Sim;

/// A JSON merge patch.
pub fn merged(mut base: Value, patch: Value) -> Value {
    match (&mut base, patch) {
        (Value::Object(fields), Value::Object(patch)) => {
            for (name, value) in patch {
                let old = fields.remove(&name).unwrap_or_default();
                fields.extend((!value.is_null()).then(|| (name, merged(old, value))));
            }
            base
        }
        (_, patch) => patch,
    }
}

pub fn resource(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "ystream.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

pub fn secret(name: &str, user: &str, password: &str) -> Value {
    let data = json!({"username": user, "password": password});
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data})
}

/// A YashanDatabase for `sim`, with `patch` merged into its spec.
pub fn database(name: &str, sim: &Sim, patch: Value) -> Value {
    let instance = |(name, port)| json!({"name": name, "host": "127.0.0.1", "port": port});
    let instances: Value = sim.instances().into_iter().map(instance).collect();
    let spec = json!({"instances": instances, "credentialsSecret": {"name": "admin"}, "pollInterval": "500ms"});
    resource("YashanDatabase", name, merged(spec, patch))
}

/// A YStreamService on `prod` for SALES.ORDERS, whose serverName is its name in upper case.
pub fn service(name: &str, patch: Value) -> Value {
    let spec = json!({
        "databaseRef": {"name": "prod"},
        "serverName": name.to_uppercase(),
        "scope": {"tables": ["SALES.ORDERS"]},
    });
    resource("YStreamService", name, merged(spec, patch))
}

/// A `spec.capture` that runs `yasim client`, which keeps its offset under the service's name.
pub fn capture(flags: &[&str]) -> Value {
    let command = [&["yasim", "client", "--offset-file", "$(YSTREAM_SERVER_NAME).offset"], flags].concat();
    let spec = json!({"containers": [{"name": "client", "image": "yasim", "command": command}]});
    json!({"credentialsSecret": {"name": "cdc"}, "template": {"spec": spec}})
}
