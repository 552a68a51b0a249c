//! One finding, and several as one message.

use crate::{
    api::Finding,
    plan::checks::NOT_CHECKED,
    yashan::error::{DbError, grant_sql},
};

/// How long a fix may be in a message. This is room for two short statements.
const SQL_BYTES: usize = 140;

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
    if grants.is_empty() { None } else { Some(grant_sql(grants, user)) }
}

/// Findings as one line: the first, and how many there are. `unlisted` more were found.
pub fn summary<'a>(findings: impl IntoIterator<Item = &'a Finding>, unlisted: usize) -> String {
    let mut findings = findings.into_iter();
    let Some(Finding { message, sql, .. }) = findings.next() else { return String::new() };
    let count = 1 + findings.count() + unlisted;
    match sql {
        _ if count > 1 => {
            format!("{message} (1 of {count} findings; kubectl ystream doctor shows all, with their fixes)")
        }
        Some(sql) if sql.len() > SQL_BYTES => format!("{message}; run what kubectl ystream doctor --sql prints"),
        Some(sql) => format!("{message}; run: {sql}"),
        None => message.clone(),
    }
}
