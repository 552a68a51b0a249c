//! Whether the tables in a scope will yield their changes.

use std::collections::{BTreeMap, BTreeSet};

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
    findings.extend(missing(survey, &catalogue.names));
    findings.extend(faults.iter().map(Fault::finding));
    findings.extend(survey.blind_spots());
    if survey.view.settings.cluster {
        findings.extend(sequences(survey));
    }
    findings
}

fn sequences(survey: Survey) -> Vec<Finding> {
    let unordered = match &survey.dictionary.unordered_sequences {
        Ok(unordered) => unordered,
        Err(error) => return vec![not_checked("sequences", "DBA_SEQUENCES", error, survey.user)],
    };
    let found = |name: TableName| {
        let message = format!("sequence {name} is NOORDER, so on a cluster its values arrive out of order or repeated");
        finding("SequenceOrder", &name, message, Some(format!("ALTER SEQUENCE {name} ORDER")), false)
    };
    unordered.within(|schema| survey.has_whole(schema)).filter(|name| survey.filter.admits(name)).map(found).collect()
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

/// The database checks no name, so a wrong one captures nothing and raises nothing.
fn missing(Survey { scope, filter, .. }: Survey, tables: &Tables) -> Vec<Finding> {
    let hint = |near: Option<String>, check: &str| match near {
        Some(near) => format!("; did you mean '{near}'?"),
        None => format!("; correct the name, or add {check} to spec.allowFindings if it comes later"),
    };
    let fold = |name: &TableName| (name.schema.as_str().to_uppercase(), name.table.as_str().to_uppercase());
    let absent: Tables = scope.tables.minus(tables).iter().filter(|name| filter.admits(name)).collect();
    let mut near: BTreeMap<_, _> = absent.iter().map(|name| (fold(&name), None)).collect();
    let owners: BTreeSet<_> = absent.schemas().map(|schema| schema.as_str().to_uppercase()).collect();
    for name in tables.within(|schema| owners.contains(&schema.as_str().to_uppercase())) {
        near.entry(fold(&name)).and_modify(|near| *near = Some(name.to_string()));
    }
    let absent = absent.iter().map(|name| {
        let hint = hint(near.get(&fold(&name)).cloned().flatten(), "TableExists");
        finding("TableExists", &name, format!("{name} does not exist, so nothing is captured for it{hint}"), None, true)
    });
    let schemas: BTreeSet<_> = tables.schemas().take_while(|_| !scope.schemas.is_empty()).collect();
    let empty = scope.schemas.iter().filter(|schema| !schemas.contains(schema)).map(|schema| {
        let near = schemas.iter().find(|other| other.as_str().to_uppercase() == schema.as_str().to_uppercase());
        let message = format!(
            "schema {schema} has no tables, so nothing is captured for it{}",
            hint(near.map(ToString::to_string), "SchemaExists")
        );
        finding("SchemaExists", schema, message, None, true)
    });
    absent.chain(empty).collect()
}
