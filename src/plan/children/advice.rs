//! What keeps a resource's children from working for a client, though Kubernetes takes them.

use std::net::IpAddr;

use serde_json::Value;

use super::{pin::PASSWORD, stamp::SecretFacts};
use crate::{
    api::DatabaseSpec,
    plan::{include_list, resource::Resource, text::few},
};

pub fn warnings(resource: &Resource, database: &DatabaseSpec, secret: Option<&SecretFacts>) -> Vec<String> {
    let mut warnings = Vec::new();
    if let Some(capture) = &resource.spec.capture {
        for field in capture.template.ignored_metadata() {
            warnings
                .push(format!("capture.template.metadata.{field} is ignored; only labels and annotations are used"));
        }
    }
    if let Ok(wanted) = &resource.wanted {
        warnings.extend(include_list::warning(&resource.spec, &resource.children, wanted.list_bytes));
    }
    warnings.extend(short_hosts(resource, database));
    warnings.extend(changed_password(resource, secret));
    warnings
}

fn changed_password(resource: &Resource, secret: Option<&SecretFacts>) -> Option<String> {
    if !secret?.expands {
        return None;
    }
    let capture = resource.spec.capture.as_ref()?;
    let name = debezium_password_variable(&capture.template.value())?;
    Some(format!(
        "Debezium Server changes some characters of this password when it reads {name}, and its logins can then lock the \
         account. Remove that variable and set capture.preset: DebeziumServer, or use a password of letters and digits in Secret {}",
        capture.credentials_secret.name
    ))
}

/// The first variable of a template that gives the password to Debezium Server as a setting.
fn debezium_password_variable(template: &Value) -> Option<String> {
    let reference = format!("$({PASSWORD})");
    for container in template["spec"]["containers"].as_array()? {
        let Some(variables) = container["env"].as_array() else { continue };
        for variable in variables {
            if let Some(name) = variable["name"].as_str()
                && name.starts_with("DEBEZIUM_")
                && variable["value"] == reference
            {
                return Some(name.into());
            }
        }
    }
    None
}

/// The cluster's DNS answers for an ExternalName with the host as it is. No search domain is added to that.
fn short_hosts(resource: &Resource, database: &DatabaseSpec) -> Option<String> {
    if !resource.may_use_dns_service() {
        return None;
    }
    let hosts = database.instances.iter().map(|instance| &instance.host);
    let short: Vec<_> = hosts.filter(|host| full_name(host, resource).is_some()).collect();
    let example = full_name(short.first()?, resource)?;
    Some(format!(
        "Service {} does not resolve while it points at a short host name: {}. In YashanDatabase {}, write an IP \
         address or the full name, such as {example}. If no client uses the Service, set spec.children.service: false",
        resource.children.service.name,
        few(short, ", "),
        resource.database
    ))
}

/// The full name of a host that looks like the short name of a Service in the cluster.
fn full_name(host: &str, resource: &Resource) -> Option<String> {
    let host = host.to_lowercase();
    if host.parse::<IpAddr>().is_ok() {
        return None;
    }
    let namespace = &resource.database.namespace;
    let Some((_, last_label)) = host.rsplit_once('.') else {
        return Some(format!("{host}.{namespace}.svc.cluster.local"));
    };
    if last_label == "svc" {
        return Some(format!("{host}.cluster.local"));
    }
    if last_label == namespace || last_label == resource.key().namespace {
        return Some(format!("{host}.svc.cluster.local"));
    }
    None
}
