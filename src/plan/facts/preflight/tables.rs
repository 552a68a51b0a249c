//! Whether the tables in a scope will yield their changes.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
};

use super::{
    faults::{Fault, Survey},
    finding::{finding, not_checked},
    logging,
};
use crate::{
    api::Finding,
    plan::checks::CLIENT_FILTER,
    yashan::{filter::Pattern, names::TableName, tables::Tables},
};

pub fn check(survey: Survey) -> Vec<Finding> {
    let Ok(catalogue) = &survey.dictionary.tables else { return survey.blind_spots() };
    let faults = survey.faults();
    let mut findings = logging::of_schemas(survey, &faults);
    // The database checks no name, so a wrong one captures nothing and raises nothing.
    findings.extend(missing_tables(survey, &catalogue.names));
    findings.extend(empty_schemas(survey, &catalogue.names));
    findings.extend(faults.iter().map(Fault::finding));
    findings.extend(survey.blind_spots());
    findings.extend(survey.auto_increment_targets());
    // Mysql mode captures no sequences.
    if survey.view.settings.cluster && survey.dictionary.mysql.is_none() {
        findings.extend(sequences(survey));
    }
    findings
}

fn sequences(survey: Survey) -> Vec<Finding> {
    let unordered = match &survey.dictionary.unordered_sequences {
        Ok(unordered) => unordered,
        Err(error) => return vec![not_checked("sequences", "DBA_SEQUENCES", error, survey.user)],
    };
    let with_identity: BTreeSet<_> =
        survey.dictionary.identity_columns.iter().flatten().map(|(it, _)| &it.schema).collect();
    let mut findings = Vec::new();
    for name in unordered.within(|schema| survey.has_whole(schema)).filter(|name| survey.filter.admits(name)) {
        let mut message =
            format!("sequence {name} is NOORDER, so on a cluster its values arrive out of order or repeated");
        // The dictionary may not mark such a sequence.
        if with_identity.contains(&name.schema) {
            message += "; if it belongs to an identity column, it cannot be altered (YAS-02849), and goes with that";
        }
        findings.push(finding("SequenceOrder", &name, message, Some(format!("ALTER SEQUENCE {name} ORDER")), false));
    }
    findings
}

/// The patterns of the filter that match no table. A mistyped `include` makes the client drop every row of its tables.
pub fn patterns(survey: Survey) -> Vec<Finding> {
    let filter = survey.filter;
    if filter.is_empty() || survey.dictionary.tables.is_err() {
        return Vec::new();
    }
    let mut tables = survey.existing();
    tables.extend(survey.scope.tables.iter());
    let is_unused = |pattern: &&Pattern| !tables.iter().any(|name| pattern.matches(name));
    let mut findings = Vec::new();
    for pattern in filter.include.iter().filter(is_unused) {
        let message = format!(
            "{pattern} in scope.clientFilter.include matches no table in the scope; correct it, or add ClientFilter \
             to spec.allowFindings if the tables come later"
        );
        findings.push(finding(CLIENT_FILTER, pattern, message, None, true));
    }
    if findings.is_empty() && !tables.is_empty() && !tables.iter().any(|name| filter.admits(name)) {
        let message = "scope.clientFilter leaves out every table in the scope; correct it";
        findings.push(finding(CLIENT_FILTER, "scope.clientFilter", message.into(), None, true));
    }
    for pattern in filter.exclude.iter().filter(is_unused) {
        let message = format!("{pattern} in scope.clientFilter.exclude matches no table in the scope; check it");
        findings.push(finding(CLIENT_FILTER, pattern, message, None, false));
    }
    findings
}

fn missing_tables(survey: Survey, existing: &Tables) -> Vec<Finding> {
    let missing: Tables =
        survey.scope.tables.minus(existing).iter().filter(|name| survey.filter.admits(name)).collect();
    let similar = in_other_case(&missing, existing);
    let mut findings = Vec::new();
    for name in missing.iter() {
        let hint = hint(similar.get(&upper_case(&name)), "TableExists");
        let message = format!("{name} does not exist, so nothing is captured for it{hint}");
        findings.push(finding("TableExists", &name, message, None, true));
    }
    findings
}

/// The existing tables that differ from a missing one only in case, each under its name in upper case.
fn in_other_case(missing: &Tables, existing: &Tables) -> BTreeMap<TableName, TableName> {
    let sought: BTreeSet<_> = missing.iter().map(|name| upper_case(&name)).collect();
    let schemas: BTreeSet<_> = missing.schemas().map(|schema| schema.as_str().to_uppercase()).collect();
    let mut similar = BTreeMap::new();
    for name in existing.within(|schema| schemas.contains(&schema.as_str().to_uppercase())) {
        let upper = upper_case(&name);
        if sought.contains(&upper) {
            similar.insert(upper, name);
        }
    }
    similar
}

fn upper_case(name: &TableName) -> TableName {
    TableName::stored(&name.schema.as_str().to_uppercase(), &name.table.as_str().to_uppercase())
}

fn empty_schemas(survey: Survey, existing: &Tables) -> Vec<Finding> {
    if survey.scope.schemas.is_empty() {
        return Vec::new();
    }
    let with_tables: BTreeSet<_> = existing.schemas().collect();
    let mut findings = Vec::new();
    for schema in survey.scope.schemas.iter().filter(|schema| !with_tables.contains(schema)) {
        let upper = schema.as_str().to_uppercase();
        let similar = with_tables.iter().find(|other| other.as_str().to_uppercase() == upper);
        let hint = hint(similar, "SchemaExists");
        let message = format!("schema {schema} has no tables, so nothing is captured for it{hint}");
        findings.push(finding("SchemaExists", schema, message, None, true));
    }
    findings
}

/// The end of a message about a name that the database does not have.
fn hint(similar: Option<impl Display>, check: &str) -> String {
    match similar {
        Some(similar) => format!("; did you mean '{similar}'?"),
        None => format!("; correct the name, or add {check} to spec.allowFindings if it comes later"),
    }
}
