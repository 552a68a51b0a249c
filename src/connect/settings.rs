//! The keys of a connector's configuration that concern the operator.

use std::{collections::BTreeMap, ops::Range};

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::tables::TableList;
use crate::api::{Instance, Key};

pub const SERVICE: &str = "database.ystream.server.name";
pub const HOST: &str = "database.hostname";
pub const PORT: &str = "database.port";
/// It may hold a password. So [`Settings`] and [`Changes`] have only its address under this key.
pub const URL: &str = "database.url";
pub const TABLES: &str = "table.include.list";
/// Each of these drops rows too, and the operator does not set them.
pub const OTHER_LISTS: [&str; 3] = ["table.exclude.list", "schema.include.list", "schema.exclude.list"];
/// Where the schema history is.
pub const HISTORIES: [&str; 2] = ["schema.history.internal.kafka.topic", "schema.history.internal.file.filename"];
/// Without these, Debezium drops TRUNCATE, and the content of LOB columns.
pub const SAFE_VALUES: [(&str, &str); 2] = [("skipped.operations", "none"), ("lob.enabled", "true")];

/// A whole configuration, with its passwords.
pub type Config = BTreeMap<String, String>;
pub type Changes = BTreeMap<&'static str, String>;

/// In a KafkaConnector, a value may be a number or a boolean.
pub fn config(object: &Value) -> Config {
    let mut config = Config::new();
    for (key, value) in object.as_object().into_iter().flatten() {
        match value {
            Value::Null => None,
            Value::String(text) => config.insert(key.clone(), text.clone()),
            other => config.insert(key.clone(), other.to_string()),
        };
    }
    config
}

/// How Strimzi's config provider is asked for a key of a ConfigMap.
pub fn reference(config_map: &Key, key: &str) -> String {
    format!("${{configmaps:{config_map}:{key}}}")
}

#[derive(Debug)]
pub struct Settings {
    values: BTreeMap<&'static str, String>,
    /// Of all the values.
    pub digest: [u8; 32],
    pub tables: TableList,
}

impl PartialEq for Settings {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Settings {
    pub fn new(config: &Config) -> Self {
        let safe = SAFE_VALUES.map(|(key, _)| key);
        let keys = [SERVICE, HOST, PORT, TABLES].into_iter().chain(OTHER_LISTS).chain(HISTORIES).chain(safe);
        let mut values = BTreeMap::new();
        for key in keys {
            if let Some(value) = config.get(key).map(|value| value.trim()).filter(|value| !value.is_empty()) {
                values.insert(key, value.to_owned());
            }
        }
        if let Some(url) = config.get(URL)
            && let Some(address) = address_in(url)
        {
            values.insert(URL, url[address].to_owned());
        }
        Self::of(values)
    }

    fn of(values: BTreeMap<&'static str, String>) -> Self {
        let digest = Sha256::digest(serde_json::json!(values).to_string()).into();
        Self { tables: TableList::new(values.get(TABLES).map(String::as_str)), digest, values }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }

    pub fn port(&self) -> &str {
        self.get(PORT).unwrap_or("1688")
    }

    pub fn is_at(&self, instance: &Instance) -> bool {
        self.get(HOST).is_some_and(|host| host.eq_ignore_ascii_case(&instance.host))
            && self.port() == instance.port.to_string()
    }

    /// Those of the [`SAFE_VALUES`] whose key it does not set.
    pub fn unset(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        SAFE_VALUES.into_iter().filter(|(key, _)| self.get(key).is_none())
    }

    pub fn history(&self) -> Option<(&'static str, &str)> {
        HISTORIES.into_iter().find_map(|key| Some((key, self.get(key)?)))
    }

    pub fn with(&self, changes: &Changes) -> Self {
        let mut values = self.values.clone();
        values.extend(changes.clone());
        values.retain(|_, value| !value.is_empty());
        Self::of(values)
    }
}

/// The body of the request that makes these changes. The URL keeps all but its address, such as its TLS settings.
pub fn patch(config: &Config, changes: &Changes) -> Changes {
    let mut patch = changes.clone();
    if let Some(address) = patch.remove(URL)
        && let Some(url) = config.get(URL)
        && let Some(old) = address_in(url)
    {
        patch.insert(URL, format!("{}{address}{}", &url[..old.start], &url[old.end..]));
    }
    patch
}

/// Where a JDBC URL has its host and port. A URL that a config provider gives as a whole has none.
fn address_in(url: &str) -> Option<Range<usize>> {
    let after_scheme = url.find("://")? + "://".len();
    let before_query = url.find('?').filter(|query| *query > after_scheme).unwrap_or(url.len());
    let start = url[after_scheme..before_query].rfind('@').map_or(after_scheme, |at| after_scheme + at + 1);
    // A reference to a ConfigMap has a slash of its own.
    let mut in_reference = false;
    let length = url[start..before_query].find(|sign| {
        in_reference = sign == '{' || (in_reference && sign != '}');
        sign == '/' && !in_reference
    });
    Some(start..length.map_or(before_query, |length| start + length))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_address_of_a_url_is_kept_and_changed() {
        let cases = [
            ("jdbc:yasdb://a:1/db", "a:1", "jdbc:yasdb://new:2/db"),
            ("jdbc:yasdb://a:1", "a:1", "jdbc:yasdb://new:2"),
            ("jdbc:yasdb://a:1?password=x@y/z", "a:1", "jdbc:yasdb://new:2?password=x@y/z"),
            ("jdbc:yasdb://[::1]:1/db?sslRootCer=/ca", "[::1]:1", "jdbc:yasdb://new:2/db?sslRootCer=/ca"),
            ("jdbc:yasdb://user/pass@a:1/db", "a:1", "jdbc:yasdb://user/pass@new:2/db"),
            ("jdbc:yasdb://${configmaps:n/c:H}:1/db", "${configmaps:n/c:H}:1", "jdbc:yasdb://new:2/db"),
        ];
        for (url, address, changed) in cases {
            let config = Config::from([(URL.into(), url.into())]);
            assert_eq!(Settings::new(&config).get(URL), Some(address));
            assert_eq!(patch(&config, &[(URL, "new:2".into())].into())[URL], changed);
        }
        assert_eq!(Settings::new(&[(URL.into(), "${file:/login:url}".into())].into()).get(URL), None);
    }
}
