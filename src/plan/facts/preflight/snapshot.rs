//! What a client's user needs for a snapshot. A client may take none, so this is an offer and no finding.

use super::faults::Survey;
use crate::{
    plan::{checks::CLIENT_USER, children::SecretFacts, resource::ConnectUser},
    yashan::{
        grants::{ALTER_SESSION, LOCK_TABLES, SNAPSHOT, SNAPSHOT_VIEW, opening},
        names::Ident,
        release::Release,
    },
};

/// The statements that are still needed. None, if any user may attach, or the grants cannot be read.
pub fn grants(named: &ConnectUser, secret: Option<&SecretFacts>, survey: Survey) -> Vec<String> {
    let (user, spelled) = match (named, secret.and_then(|secret| secret.user.as_ref())) {
        (ConnectUser::Only(user), _) => (user, user.to_string()),
        (_, Some(user)) if survey.dictionary.has_user(user) => (user, user.to_string()),
        (_, Some(unconfirmed)) => (unconfirmed, CLIENT_USER.into()),
        (_, None) => return Vec::new(),
    };
    let lacking = lacking(user, survey).unwrap_or_default();
    lacking.iter().map(|grant| format!("GRANT {grant} TO {spelled}")).collect()
}

fn lacking(user: &Ident, Survey { dictionary, view, .. }: Survey) -> Option<Vec<String>> {
    let held = dictionary.granted_to(user).ok()?;
    if user.as_str() == "SYS" || held.contains("DBA") {
        return None;
    }
    let mut privileges = [&SNAPSHOT[..], &[ALTER_SESSION]].concat();
    if Release::of(&view.version).is_some_and(Release::has_lock_any_table) {
        privileges.push(LOCK_TABLES);
    }
    let mut lacking: Vec<_> = privileges.into_iter().filter(|it| !held.contains(it)).map(String::from).collect();
    let closed = dictionary.closed_to(user, &held, &[SNAPSHOT_VIEW]).ok()?;
    lacking.extend(closed.into_iter().map(|view| opening(view, None)));
    Some(lacking)
}
