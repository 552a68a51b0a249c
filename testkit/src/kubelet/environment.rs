//! A container's environment, by the rules of the real kubelet.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use base64::prelude::*;
use serde_json::Value;

use crate::api::{Api, items, text};

pub(super) type Environment = BTreeMap<String, String>;

#[derive(Clone, Copy)]
enum Source {
    ConfigMap,
    Secret,
}

pub(super) fn resolve(api: &Api, pod: &Value, container: &Value) -> Result<Environment> {
    let namespace = text(&pod["metadata"]["namespace"]);
    let mut env = Environment::new();
    for from in items(&container["envFrom"]) {
        for (field, source) in [("configMapRef", Source::ConfigMap), ("secretRef", Source::Secret)] {
            if let Some(reference) = from.get(field) {
                let data = source.read(api, namespace, reference)?;
                let prefix = text(&from["prefix"]);
                env.extend(data.into_iter().map(|(key, value)| (format!("{prefix}{key}"), value)));
            }
        }
    }
    for variable in items(&container["env"]) {
        let name = text(&variable["name"]);
        let from = &variable["valueFrom"];
        // Only a literal is expanded, and only from the variables before it.
        let value = if from.is_null() {
            Some(expand(text(&variable["value"]), &env))
        } else if let Some(reference) = from.get("secretKeyRef") {
            Source::Secret.key(api, namespace, reference)?
        } else if let Some(reference) = from.get("configMapKeyRef") {
            Source::ConfigMap.key(api, namespace, reference)?
        } else if let Some(reference) = from.get("fieldRef") {
            Some(field(pod, text(&reference["fieldPath"])))
        } else {
            bail!("the kubelet's stand-in cannot give {name} a value from {from}");
        };
        env.extend(value.map(|value| (name.to_owned(), value)));
    }
    Ok(env)
}

impl Source {
    fn kind(self) -> &'static str {
        match self {
            Self::ConfigMap => "ConfigMap",
            Self::Secret => "Secret",
        }
    }

    fn read(self, api: &Api, namespace: &str, reference: &Value) -> Result<Environment> {
        let (kind, name) = (self.kind().to_lowercase(), text(&reference["name"]));
        let Some(object) = api.get(&format!("/api/v1/namespaces/{namespace}/{kind}s/{name}"))? else {
            ensure!(reference["optional"] == true, "{kind} {name:?} not found");
            return Ok(Environment::new());
        };
        let mut data = Environment::new();
        for (key, value) in object["data"].as_object().into_iter().flatten() {
            let value = match self {
                Self::ConfigMap => text(value).to_owned(),
                Self::Secret => String::from_utf8_lossy(&BASE64_STANDARD.decode(text(value))?).into(),
            };
            data.insert(key.clone(), value);
        }
        Ok(data)
    }

    fn key(self, api: &Api, namespace: &str, reference: &Value) -> Result<Option<String>> {
        let (name, key) = (text(&reference["name"]), text(&reference["key"]));
        let value = self.read(api, namespace, reference)?.remove(key);
        ensure!(
            value.is_some() || reference["optional"] == true,
            "couldn't find key {key} in {} {namespace}/{name}",
            self.kind()
        );
        Ok(value)
    }
}

/// The API server has already refused any path that the downward API does not offer.
fn field(pod: &Value, path: &str) -> String {
    if path.starts_with("status.") {
        // Only addresses are offered there.
        return "127.0.0.1".to_owned();
    }
    if path == "spec.nodeName" {
        return super::NODE.to_owned();
    }
    let (path, key) = match path.strip_suffix("']").and_then(|path| path.split_once("['")) {
        Some((path, key)) => (path, Some(key)),
        None => (path, None),
    };
    text(path.split('.').chain(key).fold(pod, |value, step| &value[step])).to_owned()
}

/// Replaces `$(NAME)` by its value and `$$` by `$`. An unknown name stays as it was written.
pub(super) fn expand(input: &str, env: &Environment) -> String {
    let mut output = String::new();
    let mut rest = input;
    while let Some((before, after)) = rest.split_once('$') {
        output.push_str(before);
        if let Some((name, after)) = after.strip_prefix('(').and_then(|s| s.split_once(')')) {
            match env.get(name) {
                Some(value) => output.push_str(value),
                None => output.push_str(&format!("$({name})")),
            }
            rest = after;
        } else {
            output.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
        }
    }
    output + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expansion_follows_the_rules_of_kubernetes() {
        let env = [("A", "a"), ("REF", "$(A)")].map(|(k, v)| (k.to_owned(), v.to_owned())).into();
        for (input, expected) in [
            ("$(A)-$(A)", "a-a"),
            ("$(REF)", "$(A)"),
            ("$(UNKNOWN)", "$(UNKNOWN)"),
            ("$$(A)", "$(A)"),
            ("$$$(A)", "$a"),
            ("$$$$", "$$"),
            ("$A ${A} $", "$A ${A} $"),
            ("$(A", "$(A"),
            ("$(A$$", "$(A$"),
            ("$(x$(A))", "$(x$(A))"),
            ("$()", "$()"),
        ] {
            assert_eq!(expand(input, &env), expected, "{input}");
        }
    }
}
