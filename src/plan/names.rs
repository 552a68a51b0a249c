//! Names derived from a resource's own. One that would not be valid is cleaned, cut and given a hash.

use serde_json::json;

use crate::{api::Key, plan::text::digest, yashan::names::ServerName};

/// The longest name of most objects.
const NAME_BYTES: usize = 253;
/// The longest value of a label, and the longest name of a Service.
const LABEL_BYTES: usize = 63;
/// The longest name of a service in the database.
const SERVER_BYTES: usize = 64;

#[derive(Clone, Debug)]
pub struct Names {
    pub pod: Key,
    /// Also the name of the Secret's trimmed copy.
    pub config_map: Key,
    pub service: Key,
    pub label: String,
}

impl Names {
    pub fn of(owner: &Key) -> Self {
        Self {
            pod: Self::pod(owner),
            config_map: owner.sibling(fit(&owner.name, "-ystream", NAME_BYTES)),
            service: owner.sibling(service_name(&owner.name)),
            label: fit(&owner.name, "", LABEL_BYTES),
        }
    }

    pub fn pod(owner: &Key) -> Key {
        owner.sibling(fit(&owner.name, "-capture", NAME_BYTES))
    }

    pub fn ledger(database: &Key) -> Key {
        database.sibling(fit(&database.name, "-ledger", NAME_BYTES))
    }

    /// Whether a ConfigMap is the ledger of a database whose name is anybody's text.
    pub fn is_ledger(key: &Key, database: &Key) -> bool {
        Self::ledger(database) == *key
            && database.name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-.".contains(&it))
    }

    pub fn default_server(owner: &Key) -> ServerName {
        let mut name = format!("{}_{}", owner.namespace, owner.name);
        if name.len() > SERVER_BYTES {
            name = hashed(&name, &owner.to_string(), "", SERVER_BYTES);
        }
        ServerName(name.to_ascii_uppercase().replace(['-', '.'], "_"))
    }
}

/// A Service's name is one DNS label that starts with a letter.
fn service_name(name: &str) -> String {
    if name.starts_with(|c: char| c.is_ascii_lowercase()) && !name.contains('.') {
        return fit(name, "-ystream", LABEL_BYTES);
    }
    let prefix = if name.starts_with(char::is_numeric) { "s-" } else { "" };
    let clean = format!("{prefix}{}", name.replace('.', "-"));
    hashed(&clean, name, "-ystream", LABEL_BYTES)
}

fn fit(name: &str, suffix: &str, limit: usize) -> String {
    if name.len() + suffix.len() <= limit { format!("{name}{suffix}") } else { hashed(name, name, suffix, limit) }
}

/// As much of `clean` as fits, and a hash of `original` that keeps similar names apart.
fn hashed(clean: &str, original: &str, suffix: &str, limit: usize) -> String {
    let ending = format!("-{}{suffix}", &digest(json!(original))[..8]);
    let stem = &clean[..clean.floor_char_boundary(limit - ending.len())];
    format!("{}{ending}", stem.trim_end_matches(['-', '.']))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use regex::Regex;

    use super::*;

    #[test]
    fn a_config_map_is_only_the_ledger_of_its_own_database() {
        let is_ledger = |name, database| Names::is_ledger(&Key::new("dba", name), &Key::new("dba", database));
        assert!(is_ledger("prod-ledger", "prod"));
        assert!(!is_ledger("prod-ledger", "test"));
        assert!(!is_ledger("a/b-ledger", "a/b"));
    }

    #[test]
    fn a_valid_name_is_kept_as_it_is() {
        let key = Key::new("cdc", "my-orders");
        let names = Names::of(&key);
        assert_eq!(
            [names.pod.name, names.service.name, names.label],
            ["my-orders-capture", "my-orders-ystream", "my-orders"]
        );
        assert_eq!(Names::default_server(&key).0, "CDC_MY_ORDERS");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_resource_name_gives_valid_and_distinct_names(name in "([a-z0-9]{1,9}[-.]){0,24}[a-z0-9]{1,9}") {
            let subdomain = Regex::new(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$").unwrap();
            let (key, other) = (Key::new("cdc", &name), Key::new("cdc", format!("{name}x")));
            let (names, others) = (Names::of(&key), Names::of(&other));
            prop_assert!(subdomain.is_match(&names.pod.name) && names.pod.name.len() <= 253);
            prop_assert!(subdomain.is_match(&names.label) && names.label.len() <= 63);
            let label = Regex::new("^[a-z][-a-z0-9]{0,61}[a-z0-9]$").unwrap();
            prop_assert!(label.is_match(&names.service.name));
            prop_assert!(Names::default_server(&key).0.len() <= 64);
            prop_assert_ne!(names.service, others.service);
            prop_assert_ne!(Names::default_server(&key), Names::default_server(&other));
        }
    }
}
