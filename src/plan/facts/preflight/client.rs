//! What the user of a client needs.

use super::{
    faults::Survey,
    finding::{finding, not_checked},
    passwords,
};
use crate::{
    api::{Finding, Key},
    plan::{
        checks::{CLIENT_USER, CONNECT_USER, SNAPSHOT_GRANTS},
        children::SecretFacts,
        resource::{ConnectUser, Resource},
    },
    yashan::{
        dictionary::{Dictionary, has_expired},
        grants::{CAPTURE, CLIENT_VIEWS, LOGIN, OBJECT_GRANTS, SNAPSHOT, opening},
        names::Ident,
    },
};

/// The user in a Secret, for a message. With swapped keys that is the password, so it has to be `confirmed`.
pub fn secret_user(confirmed: Option<&Ident>) -> String {
    confirmed.map_or("another user".into(), |user| format!("the user {user}"))
}

pub fn check(resource: &Resource, named: &ConnectUser, secret: Option<&SecretFacts>, survey: Survey) -> Vec<Finding> {
    let Survey { dictionary, user: operator, .. } = survey;
    let in_secret = resource.capture_secret().zip(secret.and_then(|secret| secret.user.as_ref()));
    if let ConnectUser::Only(user) = named {
        let mut findings = of_user(resource, user, &format!("connectUser {user}"), survey);
        if let Some((source, other)) = in_secret
            && other != user
        {
            let message = format!(
                "only connectUser {user} may attach, but Secret {} has {}; correct one of them",
                source.secret,
                secret_user(dictionary.has_user(other).then_some(other))
            );
            findings.push(finding(CONNECT_USER, &source.secret, message, None, true));
        }
        return findings;
    }
    let Some((source, user)) = in_secret else { return Vec::new() };
    if dictionary.has_user(user) {
        return of_user(resource, user, &format!("{user}, the user in Secret {},", source.secret), survey);
    }
    let blocking = *named == ConnectUser::Unset || dictionary.users.is_ok();
    vec![Finding { blocking, ..unknown_user(&source.secret, dictionary, operator) }]
}

/// For a capture Secret whose user the database does not show.
pub fn unknown_user(secret: &Key, dictionary: &Dictionary, operator: &str) -> Finding {
    if let Err(error) = &dictionary.users {
        return not_checked(&format!("the user in Secret {secret}"), "DBA_USERS", error, operator);
    }
    let message =
        format!("the user in Secret {secret} does not exist; check the Secret and its usernameKey, or create the user");
    finding(CONNECT_USER, secret, message, Some(creating(CLIENT_USER)), true)
}

/// Whatever the release, a client gets single views, and never the whole dictionary.
fn opening_views(views: &[&str], user: &str) -> String {
    let grants: Vec<_> = views.iter().map(|view| format!("GRANT {} TO {user}", opening(view, None))).collect();
    grants.join("; ")
}

fn creating(user: &str) -> String {
    let views = opening_views(&CLIENT_VIEWS, user);
    format!("CREATE USER {user} IDENTIFIED BY <password>; GRANT {LOGIN} TO {user}; GRANT {CAPTURE} TO {user}; {views}")
}

/// `who` begins each message.
fn of_user(resource: &Resource, user: &Ident, who: &str, survey: Survey) -> Vec<Finding> {
    let Survey { dictionary, view, user: operator, .. } = survey;
    let users = match &dictionary.users {
        Ok(users) => users,
        Err(error) => return vec![not_checked("connectUser", "DBA_USERS", error, operator)],
    };
    let found = |problem: &str, sql, blocking| finding(CONNECT_USER, user, format!("{who} {problem}"), sql, blocking);
    let grant = |what: &str| format!("GRANT {what} TO {user}");
    let Some(status) = users.get(user) else {
        let near = users.keys().find(|other| other.as_str().to_uppercase() == user.as_str().to_uppercase());
        let hint = near.map(|near| format!("; did you mean '{near}'?")).unwrap_or_default();
        let sql = near.is_none().then(|| creating(&user.to_string()));
        return vec![found(&format!("does not exist, so CREATE fails{hint}"), sql, true)];
    };
    let mut findings = Vec::new();
    if status.contains("LOCKED") {
        let unlock = format!("ALTER USER {user} ACCOUNT UNLOCK");
        findings.push(found("is locked, so no client can attach", Some(unlock), false));
    }
    if has_expired(status) {
        findings.push(found("has an expired password, so no client can attach; set a new password", None, false));
    } else {
        findings.extend(passwords::expiry(user, who, dictionary, view));
    }
    if user.as_str() == "SYS" {
        return findings;
    }
    let held = match dictionary.granted_to(user) {
        Ok(held) => held,
        Err(error) => {
            findings.push(not_checked(
                &format!("the grants of {user}"),
                "DBA_ROLE_PRIVS or DBA_SYS_PRIVS",
                error,
                operator,
            ));
            return findings;
        }
    };
    // What the built-in roles carry may not be listed.
    let dba = held.contains("DBA");
    if !held.contains(CAPTURE) {
        let problem = format!("{} {CAPTURE}; without it, no client can attach", if dba { "may lack" } else { "lacks" });
        findings.push(found(&problem, Some(grant(CAPTURE)), !dba));
    }
    if !dba && !held.contains(LOGIN) && !held.contains("CONNECT") {
        findings.push(found(&format!("lacks {LOGIN}, so no client can attach"), Some(grant(LOGIN)), false));
    }
    let lacking: Vec<_> = SNAPSHOT.into_iter().filter(|privilege| !held.contains(privilege)).collect();
    if resource.spec.has_debezium() && !dba && !lacking.is_empty() {
        let message = format!(
            "{who} lacks {}, so Debezium's snapshot may leave tables out; with grants on each table, or with no \
             snapshot, add {SNAPSHOT_GRANTS} to spec.allowFindings",
            lacking.join(" and ")
        );
        let sql: Vec<_> = lacking.into_iter().map(grant).collect();
        findings.push(finding(SNAPSHOT_GRANTS, user, message, Some(sql.join("; ")), true));
    }
    match dictionary.closed_to(user, &held, &CLIENT_VIEWS) {
        Ok(views) if views.is_empty() => {}
        Ok(views) => {
            let problem =
                format!("has no grant on {}, so Debezium cannot start; other clients may work", views.join(" and "));
            findings.push(found(&problem, Some(opening_views(&views, &user.to_string())), false));
        }
        Err(error) => {
            findings.push(not_checked(&format!("the grants of {user} on views"), OBJECT_GRANTS, error, operator));
        }
    }
    findings
}
