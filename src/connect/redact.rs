//! Makes a text of Kafka Connect's fit for a status or a log. It may quote the connector's configuration.

use std::sync::LazyLock;

use regex::Regex;

use super::settings::Config;

const HIDDEN: &str = "[hidden]";
const BYTES: usize = 300;

static SECRET_KEY: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new("(?i)pass|pwd|secret|token|credential|jaas|user\\.info|[._]key$").ok());
/// A password that a config provider has given is in no configuration. It is known only by its place.
static SECRET_PLACE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?i)(?:password|pwd|secret|token)"?\s*[=:]\s*("[^"]*"|'[^']*'|[^\s&;,]+)|://(\S+)@"#).ok()
});

/// The first line, without passwords, and short.
pub fn redact(text: &str, config: &Config) -> String {
    let (Some(secret_key), Some(secret_place)) = (&*SECRET_KEY, &*SECRET_PLACE) else { return HIDDEN.into() };
    let mut secrets: Vec<_> =
        config.iter().filter(|(key, _)| secret_key.is_match(key)).map(|(_, value)| value.as_str()).collect();
    for source in config.values().map(String::as_str).chain([text]) {
        for found in secret_place.captures_iter(source) {
            secrets.extend(found.iter().skip(1).flatten().map(|secret| secret.as_str().trim_matches(['"', '\''])));
        }
    }
    let mut secrets: Vec<_> =
        secrets.into_iter().flat_map(str::lines).map(str::trim).filter(|secret| !secret.is_empty()).collect();
    // One may be a part of another.
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));

    let mut rest = text.trim_start();
    let mut shown = String::new();
    while let Some(sign) = rest.chars().next().filter(|sign| *sign != '\n' && shown.len() < BYTES) {
        if let Some(after) = secrets.iter().find_map(|secret| rest.strip_prefix(secret)) {
            shown += HIDDEN;
            rest = after;
        } else {
            shown.push(if sign.is_control() { ' ' } else { sign });
            rest = &rest[sign.len_utf8()..];
        }
    }
    shown.trim_end().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_password_is_left() {
        let config = [
            ("database.password", "hunter2"),
            ("database.url", "jdbc:yasdb://a:1/db?password=in-url"),
            ("producer.override.sasl.jaas.config", r#"Plain required password="in jaas";"#),
        ];
        let config = config.map(|(key, value)| (key.into(), value.into())).into();
        let cases = [
            ("Invalid value hunter2 for hunter2", "Invalid value [hidden] for [hidden]"),
            ("bad in-url, and in jaas", "bad [hidden], and [hidden]"),
            (
                "no driver for jdbc:yasdb://a/db?PASSWORD=provided&x=1",
                "no driver for jdbc:yasdb://a/db?PASSWORD=[hidden]&x=1",
            ),
            ("jdbc:yasdb://cdc/provided@a:1 fails", "jdbc:yasdb://[hidden]@a:1 fails"),
            (
                "YAS-02143 invalid username/password, login denied\n\tat a.b",
                "YAS-02143 invalid username/password, login denied",
            ),
        ];
        for (text, shown) in cases {
            assert_eq!(redact(text, &config), shown);
        }
        let at_the_end = redact(&format!("{}hunter2", "x".repeat(BYTES - 3)), &config);
        assert!(at_the_end.ends_with("x[hidden]"), "{at_the_end}");
    }
}
