//! One service as YAML. It is written by hand, since it has comments, and since kubectl reads YAML 1.1,
//! in which a name like ON or 0777 is no text.

use std::collections::BTreeSet;

use serde_json::json;

use crate::{
    api::{Kind, MOST_NAMES, PlacementRole},
    cli::output::is_unsafe,
    plan::{Undeclared, ledger::Admits, text::digest},
    yashan::{
        call::Parameter,
        names::{Ident, ServerName, TableName},
        scope::Scope,
        view::Config,
    },
};

/// What kubectl can keep in the annotation of a client-side apply, less some room.
const CLIENT_SIDE_BYTES: usize = 250_000;

pub struct Target<'a> {
    pub namespace: Option<&'a str>,
    /// Its name, and its namespace if that is another.
    pub database: (&'a str, Option<&'a str>),
    /// The database's `defaultRetention` would drop a service.
    pub drops: bool,
}

/// It depends on no other service, so that a later export gives the same. Only a plain name in upper case
/// can do without a hash, since no other is the same in lower case.
pub fn resource_name(service: &ServerName, taken: &BTreeSet<String>) -> String {
    let parts: Vec<_> = service.0.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| !part.is_empty()).collect();
    let stem = if parts.is_empty() { "service".into() } else { parts.join("-").to_ascii_lowercase() };
    let plain = stem.to_ascii_uppercase().replace('-', "_") == service.0;
    if plain && !taken.contains(&stem) { stem } else { format!("{stem}-{}", &digest(json!(service))[..6]) }
}

/// The manifest, unless the service cannot be declared as it is; and what a person has to know of it.
pub fn manifest(
    Undeclared { row, claim, place }: &Undeclared,
    name: &str,
    target: &Target,
) -> (Option<String>, Vec<String>) {
    let left_out = |why: &str| (None, vec![format!("not exported, because {why}")]);
    let Some(config) = row.config.as_deref().filter(|_| !row.internal) else {
        return left_out("it is the database's own service for a logical standby");
    };
    if row.name.0.contains(char::is_control) {
        return left_out("its name has a control character");
    }
    if let Some(why) = undeclarable(&config.scope) {
        return left_out(&why);
    }
    let (version, kind, _) = Kind::Service.names();
    let mut lines = vec![format!("apiVersion: {version}"), format!("kind: {kind}"), "metadata:".into()];
    lines.push(format!("  name: {}", text(name)));
    lines.extend(target.namespace.map(|it| format!("  namespace: {}", text(it))));
    lines.extend(["spec:".into(), "  databaseRef:".into(), format!("    name: {}", text(target.database.0))]);
    lines.extend(target.database.1.map(|it| format!("    namespace: {}", text(it))));
    lines.push(format!("  serverName: {}", text(&row.name.0)));
    lines.extend(["  adopt: true".into(), "  deletionPolicy: Retain".into()]);
    lines.extend((!row.started()).then(|| "  state: Stopped".into()));
    lines.extend(claim.iter().filter(|it| it.incarnation > 1).map(|it| format!("  incarnation: {}", it.incarnation)));
    lines.extend(match claim.as_ref().and_then(|it| it.admits.as_ref()) {
        Some(Admits::Only(user)) => Some(format!("  connectUser: {}", text(user))),
        Some(Admits::Anyone) => None,
        None => {
            Some("  # connectUser: no view shows it. Add it (a user, or \"*\") before you raise incarnation.".into())
        }
    });
    lines.extend((*place == Ok(PlacementRole::Standby)).then(|| "  placement:\n    role: Standby".into()));
    lines.extend(target.drops.then(|| "  # The database's default is Drop.\n  retention:\n    action: Warn".into()));
    lines.extend(place.is_err().then(|| "  suspend: true".into()));
    lines.extend(parameters(config));
    lines.extend(scope(&config.scope));

    let yaml = lines.join("\n") + "\n";
    let unplaced = place.as_ref().err().map(|why| {
        format!(
            "the manifest has suspend: true, because adoption may stop the service once: {why}. Set its placement, \
             and then remove suspend"
        )
    });
    let long =
        (yaml.len() > CLIENT_SIDE_BYTES).then(|| "its table list is long, so use kubectl apply --server-side".into());
    (Some(yaml), unplaced.into_iter().chain(long).collect())
}

/// Why no spec can give this very scope, if that is so. Any other would change the stream.
fn undeclarable(Scope { tables, schemas }: &Scope) -> Option<String> {
    if tables.len().max(schemas.len()) > MOST_NAMES {
        let count = tables.len().max(schemas.len());
        return Some(format!(
            "it lists {count} names, but a spec allows at most {MOST_NAMES}; list whole schemas manually, which \
             stops the service once"
        ));
    }
    let table =
        tables.iter().find(|it| it.to_string().parse::<TableName>().as_ref() != Ok(it)).map(|it| it.to_string());
    let schema =
        || schemas.iter().find(|it| it.to_string().parse::<Ident>().as_ref() != Ok(it)).map(ToString::to_string);
    table.or_else(schema).map(|name| format!("a spec cannot name its {name}"))
}

fn parameters(config: &Config) -> Vec<String> {
    let fields = ["parallelism", "txnAgeSpillThreshold", "txnLcrSpillThreshold", "checkpointInterval"];
    let changed =
        fields.iter().zip(Parameter::ALL).filter(|(_, it)| config.parameter(*it) != it.of(&Default::default()));
    section("  parameters:", changed.map(|(field, it)| format!("    {field}: {}", it.spell(config.parameter(it)))))
}

fn scope(scope: &Scope) -> Vec<String> {
    let entry = |name: String| format!("      - {}", text(&name));
    let schemas = section("    schemas:", scope.schemas.iter().map(ToString::to_string).map(entry));
    let tables = section("    tables:", scope.tables.iter().map(|it| it.to_string()).map(entry));
    let all = scope.is_empty().then(|| "    allTables: true".into());
    section("  scope:", all.into_iter().chain(schemas).chain(tables))
}

/// Nothing, if it has no lines.
fn section(heading: &str, lines: impl Iterator<Item = String>) -> Vec<String> {
    let mut lines = lines.peekable();
    lines.peek().map(|_| heading.to_owned()).into_iter().chain(lines).collect()
}

/// A scalar that every YAML parser reads as this text.
fn text(value: &str) -> String {
    const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let plain = value.starts_with(|c: char| c.is_ascii_alphabetic())
        && value.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
        && !WORDS.contains(&value.to_ascii_lowercase().as_str());
    let odd = |c: char| is_unsafe(c) || matches!(c, '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    if plain {
        value.into()
    } else if value.contains(odd) {
        let escaped =
            |c: char| if odd(c) || "\"\\".contains(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
        format!("\"{}\"", value.chars().map(escaped).collect::<String>())
    } else {
        format!("'{}'", value.replace('\'', "''"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_reads_back(value in "[a-bN01 .:#'\"\\\\订\u{2028}\u{feff}-]{1,6}") {
            prop_assert_eq!(serde_yaml::from_str::<serde_json::Value>(&text(&value)).unwrap(), json!(value));
        }

        #[test]
        fn services_that_look_alike_get_valid_names_of_their_own(a in "[aA1_订 -]{1,4}", b in "[aA1_订 -]{1,4}") {
            let [first, second] = [&a, &b].map(|it| resource_name(&ServerName(it.clone()), &BTreeSet::new()));
            prop_assert!(regex::Regex::new("^[a-z0-9]([-a-z0-9]*[a-z0-9])?$").unwrap().is_match(&first));
            prop_assert_eq!(first == second, a == b);
        }
    }
}
