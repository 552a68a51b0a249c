//! One finding, and several as one message.

use crate::{
    api::Finding,
    plan::checks::{NOT_CHECKED, VIEW_GRANT},
    yashan::error::{DbError, grant_sql},
};

/// How many findings a message spells out.
pub const SPELLED: usize = 5;
/// How long a list of grants may be in a message. This is room for two grants on views.
const GRANTS_BYTES: usize = 120;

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

/// Findings as one message, each with its fix. `unlisted` more were found.
pub fn summary<'a>(findings: impl IntoIterator<Item = &'a Finding>, unlisted: usize) -> String {
    let mut findings = findings.into_iter();
    let mut sentences: Vec<_> = findings.by_ref().take(SPELLED).map(with_fix).collect();
    let more = findings.count() + unlisted;
    if more > 0 {
        sentences.push(format!("And {more} more"));
    }
    let mut text = String::new();
    for sentence in sentences {
        if !text.is_empty() {
            // A question has its own mark at the end.
            text += if text.ends_with('?') { " " } else { ". " };
        }
        text += &sentence;
    }
    text
}

fn with_fix(finding: &Finding) -> String {
    let message = &finding.message;
    let Some(sql) = &finding.sql else { return message.clone() };
    let asks_for_grants = matches!(finding.check.as_str(), NOT_CHECKED | VIEW_GRANT | "Login");
    if asks_for_grants && sql.len() > GRANTS_BYTES {
        return format!("{message}; run the grants that doctor --sql prints");
    }
    format!("{message}; run: {sql}")
}
