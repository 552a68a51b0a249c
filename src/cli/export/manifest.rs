//! One service as YAML. It is written by hand, since it has comments, and since kubectl reads YAML 1.1,
//! in which a name like ON or 0777 is no text.

use std::collections::BTreeSet;

use serde_json::json;

use crate::{
    api::{Kind, MOST_NAMES, PlacementRole},
    cli::output::is_unsafe,
    plan::{ledger::Admits, predict::export::Undeclared, text::digest},
    yashan::{
        call::Parameter,
        names::{Ident, ServerName, TableName},
        scope::Scope,
        view::Config,
    },
};

/// What kubectl can keep in the annotation of a client-side apply, less some room.
const CLIENT_SIDE_BYTES: usize = 250_000;
const UNKNOWN_USER: &str = "  # connectUser: no view shows it. Add it (a user, or \"*\") before you raise incarnation.";

pub struct Target<'a> {
    pub namespace: Option<&'a str>,
    pub database_name: &'a str,
    /// Only if it is another than `namespace`.
    pub database_namespace: Option<&'a str>,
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

pub struct Manifest {
    pub yaml: String,
    /// What a person has to know of it.
    pub remarks: Vec<String>,
}

/// An error says why the service cannot be declared as it is.
pub fn manifest(service: &Undeclared, name: &str, target: &Target) -> Result<Manifest, String> {
    let config = match service.row.config.as_deref() {
        Some(config) if !service.row.internal => config,
        _ => return Err("it is the database's own service for a logical standby".into()),
    };
    if service.row.name.0.contains(char::is_control) {
        return Err("its name has a control character".into());
    }
    check_declarable(&config.scope)?;

    let lines = [head(name, target), adoption(service, target), parameters(config), scope(config)].concat();
    let yaml = lines.join("\n") + "\n";
    let mut remarks = Vec::new();
    if let Err(why) = &service.place {
        remarks.push(format!(
            "the manifest has suspend: true, because adoption may stop the service once: {why}. Set its placement, \
             and then remove suspend"
        ));
    }
    if yaml.len() > CLIENT_SIDE_BYTES {
        remarks.push("its table list is long, so use kubectl apply --server-side".into());
    }
    Ok(Manifest { yaml, remarks })
}

/// Fails unless a spec can give this very scope. Any other would change the stream.
fn check_declarable(Scope { tables, schemas }: &Scope) -> Result<(), String> {
    let count = tables.len().max(schemas.len());
    if count > MOST_NAMES {
        return Err(format!(
            "it lists {count} names, but a spec allows at most {MOST_NAMES}; list whole schemas manually, which \
             stops the service once"
        ));
    }
    for table in tables.iter() {
        if table.to_string().parse::<TableName>().as_ref() != Ok(&table) {
            return Err(format!("a spec cannot name its {table}"));
        }
    }
    for schema in schemas.iter() {
        if schema.to_string().parse::<Ident>().as_ref() != Ok(schema) {
            return Err(format!("a spec cannot name its {schema}"));
        }
    }
    Ok(())
}

/// Up to the reference to the database.
fn head(name: &str, target: &Target) -> Vec<String> {
    let (version, kind, _) = Kind::Service.names();
    let mut lines = vec![format!("apiVersion: {version}"), format!("kind: {kind}"), "metadata:".into()];
    lines.push(format!("  name: {}", text(name)));
    if let Some(namespace) = target.namespace {
        lines.push(format!("  namespace: {}", text(namespace)));
    }
    lines.push("spec:".into());
    lines.push("  databaseRef:".into());
    lines.push(format!("    name: {}", text(target.database_name)));
    if let Some(namespace) = target.database_namespace {
        lines.push(format!("    namespace: {}", text(namespace)));
    }
    lines
}

/// The fields that let the operator adopt the service, and leave it as it is.
fn adoption(Undeclared { row, claim, place }: &Undeclared, target: &Target) -> Vec<String> {
    let mut lines = vec![format!("  serverName: {}", text(&row.name.0))];
    lines.push("  adopt: true".into());
    lines.push("  deletionPolicy: Retain".into());
    if !row.started() {
        lines.push("  state: Stopped".into());
    }
    if let Some(claim) = claim
        && claim.incarnation > 1
    {
        lines.push(format!("  incarnation: {}", claim.incarnation));
    }
    match claim.as_ref().and_then(|claim| claim.admits.as_ref()) {
        Some(Admits::Only(user)) => lines.push(format!("  connectUser: {}", text(user))),
        Some(Admits::Anyone) => {}
        None => lines.push(UNKNOWN_USER.into()),
    }
    if *place == Ok(PlacementRole::Standby) {
        lines.push("  placement:\n    role: Standby".into());
    }
    if target.drops {
        lines.push("  # The database's default is Drop.\n  retention:\n    action: Warn".into());
    }
    if place.is_err() {
        lines.push("  suspend: true".into());
    }
    lines
}

/// Those that differ from their defaults.
fn parameters(config: &Config) -> Vec<String> {
    let fields = ["parallelism", "txnAgeSpillThreshold", "txnLcrSpillThreshold", "checkpointInterval"];
    let mut lines = Vec::new();
    for (field, parameter) in fields.into_iter().zip(Parameter::ALL) {
        let value = config.parameter(parameter);
        if value != parameter.of(&Default::default()) {
            lines.push(format!("    {field}: {}", parameter.spell(value)));
        }
    }
    section("  parameters:", lines)
}

/// Mysql mode shows its names in lower case.
fn scope(Config { scope, spelled, .. }: &Config) -> Vec<String> {
    let entry = |name: String| {
        let name = if spelled.is_some() { name.to_ascii_lowercase() } else { name };
        format!("      - {}", text(&name))
    };
    let mut lines = Vec::new();
    if scope.is_empty() {
        lines.push("    allTables: true".into());
    }
    lines.extend(section("    schemas:", scope.schemas.iter().map(|schema| entry(schema.to_string())).collect()));
    lines.extend(section("    tables:", scope.tables.iter().map(|table| entry(table.to_string())).collect()));
    section("  scope:", lines)
}

/// Nothing, if it has no lines.
fn section(heading: &str, mut lines: Vec<String>) -> Vec<String> {
    if !lines.is_empty() {
        lines.insert(0, heading.into());
    }
    lines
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
            prop_assert_eq!(serde_saphyr::from_str::<serde_json::Value>(&text(&value)).unwrap(), json!(value));
        }

        #[test]
        fn services_that_look_alike_get_valid_names_of_their_own(a in "[aA1_订 -]{1,4}", b in "[aA1_订 -]{1,4}") {
            let [first, second] = [&a, &b].map(|it| resource_name(&ServerName(it.clone()), &BTreeSet::new()));
            prop_assert!(regex::Regex::new("^[a-z0-9]([-a-z0-9]*[a-z0-9])?$").unwrap().is_match(&first));
            prop_assert_eq!(first == second, a == b);
        }
    }
}
