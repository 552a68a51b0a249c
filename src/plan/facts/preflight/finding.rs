//! One finding, and several as one message.

use crate::{
    api::Finding,
    yashan::error::{Class, DbError},
};

/// How many findings a message spells out.
pub const SPELLED: usize = 5;
/// The check that stands for one that could not be made.
pub const NOT_CHECKED: &str = "NotChecked";
pub const CONNECT_USER: &str = "ConnectUser";
pub const VIEW_GRANT: &str = "ViewGrant";

/// Whether it is about what a service captures.
pub fn is_fault(finding: &Finding) -> bool {
    ![NOT_CHECKED, CONNECT_USER].contains(&finding.check.as_str())
}

pub fn finding(check: &str, object: impl ToString, message: String, sql: Option<String>, blocking: bool) -> Finding {
    Finding { check: check.into(), object: object.to_string(), message, sql, blocking }
}

pub fn not_checked(what: &str, view: &str, error: &DbError, user: &str) -> Finding {
    let message = format!("{what} could not be checked, since {view} cannot be read: {error}");
    // A missing grant reads like a missing view.
    let sql = (error.class == Class::NoView).then(|| format!("GRANT SELECT ANY DICTIONARY TO {user}"));
    finding(NOT_CHECKED, view, message, sql, false)
}

/// Findings as one message, each with its fix. `unlisted` more were found.
pub fn summary<'a>(findings: impl IntoIterator<Item = &'a Finding>, unlisted: usize) -> String {
    let line = |finding: &Finding| match &finding.sql {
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
