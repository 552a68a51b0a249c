//! Which tables a spec asks for.

use wildmatch::WildMatch;

use crate::api::{CheckName, ServiceSpec};

pub fn in_scope(spec: &ServiceSpec, table: &str) -> bool {
    let scope = &spec.scope;
    scope.all_tables
        || scope.tables.iter().any(|named| named.eq_ignore_ascii_case(table))
        || scope.schemas.iter().any(|schema| table.split('.').next() == Some(schema))
}

pub fn matches(pattern: &str, table: &str) -> bool {
    WildMatch::new_case_insensitive(pattern).matches(table)
}

pub fn wants(spec: &ServiceSpec, table: &str) -> bool {
    let any = |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern, table));
    let filter = spec.scope.client_filter.as_ref();
    in_scope(spec, table)
        && filter.is_none_or(|filter| (filter.include.is_empty() || any(&filter.include)) && !any(&filter.exclude))
}

pub fn needs_whole_rows(spec: &ServiceSpec) -> bool {
    !spec.allow_findings.contains(&CheckName::KeyOnlyLogging)
}
