//! One finding, and several as one message.

use crate::{
    api::Finding,
    plan::checks::NOT_CHECKED,
    yashan::error::{DbError, grant_sql},
};

/// How many findings a message spells out.
pub const SPELLED: usize = 5;

pub fn finding(check: &str, object: impl ToString, message: String, sql: Option<String>, blocking: bool) -> Finding {
    Finding { check: check.into(), object: object.to_string(), message, sql, blocking }
}

pub fn not_checked(what: &str, view: &str, error: &DbError, user: &str) -> Finding {
    let message = format!("{what} could not be checked, because {view} cannot be read: {error}");
    finding(NOT_CHECKED, view, message, granting(&error.grants, user), false)
}

/// For a check without which changes could be lost unseen.
pub fn blind_spot(what: &str, view: &str, error: &DbError, user: &str) -> Finding {
    let mut finding = Finding { blocking: true, ..not_checked(what, view, error, user) };
    if finding.sql.is_none() && !error.is_transient() {
        finding.message += "; to do without this check, add NotChecked to spec.allowFindings";
    }
    finding
}

pub fn granting(grants: &[String], user: &str) -> Option<String> {
    (!grants.is_empty()).then(|| grant_sql(grants, user))
}

/// Findings as one message, each with its fix. `unlisted` more were found.
pub fn summary<'a>(findings: impl IntoIterator<Item = &'a Finding>, unlisted: usize) -> String {
    let line = |finding: &Finding| match &finding.sql {
        Some(sql) if sql.matches("GRANT SELECT ON ").count() > 2 => {
            format!("{}; run the grants that doctor --sql prints", finding.message)
        }
        Some(sql) => format!("{}; run: {sql}", finding.message),
        None => finding.message.clone(),
    };
    let mut findings = findings.into_iter();
    let mut lines: Vec<_> = findings.by_ref().take(SPELLED).map(line).collect();
    if let more @ 1.. = findings.count() + unlisted {
        lines.push(format!("And {more} more"));
    }
    lines.join(". ").replace("?. ", "? ")
}
