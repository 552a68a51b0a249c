//! What YStream needs of the database and its users.

use super::finding::{CONNECT_USER, VIEW_GRANT, finding, not_checked};
use crate::{
    api::{Finding, Size},
    plan::{
        facts::{base::Facts, topology::Instance},
        step::Subject,
    },
    yashan::{dictionary::Dictionary, error::DbError, names::Ident},
};

const ARCHIVES: &str = "V$ARCHIVED_LOG";
const LOGIN: &str = "CREATE SESSION";
const CAPTURE: &str = "YSTREAM_CAPTURE";

/// The user that the operator logs in as, spelled for SQL.
pub fn operator_user(facts: &Facts) -> String {
    let user = facts.world.user.as_deref().and_then(|user| user.parse::<Ident>().ok());
    user.map_or("<user>".into(), |user| user.to_string())
}

/// Why the dictionary stays unread, once several tries have failed.
pub fn unreadable<'a>(facts: &'a Facts) -> Option<&'a DbError> {
    facts.failure(&Subject::Dictionary).filter(|failure| failure.count >= 3)?.error()
}

pub fn prerequisites(facts: &Facts, primary: Instance) -> Vec<Finding> {
    let (view, user) = (primary.view, operator_user(facts));
    let mut findings = Vec::new();
    if !view.archiving {
        let message = "archiving is off, so CREATE fails; the fix needs the database restarted into MOUNT";
        findings.push(finding(
            "ArchiveMode",
            "LOG_MODE",
            message.into(),
            Some("ALTER DATABASE ARCHIVELOG".into()),
            true,
        ));
    }
    if view.settings.stream_pool.as_ref().is_some_and(|size| size.parse() == Ok(Size(0))) {
        let message = "STREAM_POOL_SIZE is 0, so YStream has no memory; up to 100 is a percentage of the share pool";
        findings.push(finding(
            "StreamPool",
            "STREAM_POOL_SIZE",
            message.into(),
            Some("ALTER SYSTEM SET STREAM_POOL_SIZE = 50".into()),
            true,
        ));
    }
    if let Some(error) = &view.config_error {
        let message = format!(
            "{user} cannot read DBA_YSTREAM_TABLES and DBA_YSTREAM_PARAMETERS, so no scope can be confirmed ({error})"
        );
        findings.push(finding(
            VIEW_GRANT,
            &user,
            message,
            Some(format!("GRANT SELECT ANY DICTIONARY TO {user}")),
            true,
        ));
    }
    if let Some(error) = unreadable(facts) {
        findings.push(not_checked("privileges", "the dictionary", error, &user));
    } else if let Some(dictionary) = &facts.world.dictionary {
        findings.extend(privilege(&user, dictionary));
        let needed = |name: &str| match name {
            "V$REPLICATION_STATUS" => facts.topology.seen.iter().any(|it| !it.is_primary()),
            "GV$INSTANCE" => view.settings.cluster,
            _ => true,
        };
        let closed = dictionary.closed_views.iter().map(|(what, name, error)| (*what, *name, error));
        let transactions =
            dictionary.transactions.as_ref().err().map(|error| ("open transactions", "V$TRANSACTION", error));
        let closed = closed.chain(transactions).filter(|(_, name, _)| needed(name));
        findings.extend(closed.map(|(what, name, error)| not_checked(what, name, error, &user)));
    }
    // The view may open, and still lack a column.
    if let Some(error) = view.archives.as_ref().err().filter(|_| findings.iter().all(|it| it.object != ARCHIVES)) {
        findings.push(not_checked("held archives", ARCHIVES, error, &user));
    }
    findings
}

/// The manual calls YSTREAM_CAPTURE a role on some pages, and a system privilege on others.
fn privilege(user: &str, dictionary: &Dictionary) -> Option<Finding> {
    let parts = [&dictionary.privileges, &dictionary.roles];
    let inherited = user.parse().is_ok_and(|user| dictionary.granted_to(&user).is_ok_and(|all| all.contains(CAPTURE)));
    if user == "SYS" || inherited || parts.iter().any(|part| part.as_ref().is_ok_and(|names| names.contains(CAPTURE))) {
        return None;
    }
    if let Some(error) = parts.iter().find_map(|part| part.as_ref().err()) {
        return Some(not_checked(CAPTURE, "USER_SYS_PRIVS or USER_ROLE_PRIVS", error, user));
    }
    // A role within a role may not show, so only well-known roles make the lack certain.
    let known = ["CONNECT", "RESOURCE", "PUBLIC", "SELECT_CATALOG_ROLE"];
    let certain = dictionary.roles.iter().flatten().all(|role| known.contains(&role.as_str()));
    let message = format!(
        "{user} {} {CAPTURE}, which every call of the package needs",
        if certain { "lacks" } else { "may lack" }
    );
    Some(finding("Privilege", user, message, Some(format!("GRANT {CAPTURE} TO {user}")), certain))
}

pub fn connect_user(user: &Ident, dictionary: &Dictionary, operator: &str) -> Vec<Finding> {
    let users = match &dictionary.users {
        Ok(users) => users,
        Err(error) => return vec![not_checked("connectUser", "DBA_USERS", error, operator)],
    };
    let found = |problem: &str, sql, blocking| {
        finding(CONNECT_USER, user, format!("connectUser {user} {problem}"), sql, blocking)
    };
    let grant = |what: &str| format!("GRANT {what} TO {user}");
    let Some(status) = users.get(user) else {
        let near = users.keys().find(|other| other.as_str().to_uppercase() == user.as_str().to_uppercase());
        let hint = near.map(|near| format!("; did you mean '{near}'?")).unwrap_or_default();
        let sql = format!("CREATE USER {user} IDENTIFIED BY <password>; {}; {}", grant(LOGIN), grant(CAPTURE));
        return vec![found(&format!("does not exist, so CREATE fails{hint}"), near.is_none().then_some(sql), true)];
    };
    let mut findings = Vec::new();
    if status.contains("LOCKED") {
        findings.push(found(
            "is locked, so no client can attach",
            Some(format!("ALTER USER {user} ACCOUNT UNLOCK")),
            false,
        ));
    }
    match dictionary.granted_to(user) {
        _ if user.as_str() == "SYS" => {}
        Err(error) => {
            findings.push(not_checked("the grants of connectUser", "DBA_ROLE_PRIVS or DBA_SYS_PRIVS", error, operator))
        }
        Ok(held) => {
            // What the built-in roles carry may not be listed.
            let dba = held.contains("DBA");
            if !held.contains(CAPTURE) {
                let problem =
                    format!("{} {CAPTURE}, which CREATE requires of it", if dba { "may lack" } else { "lacks" });
                findings.push(found(&problem, Some(grant(CAPTURE)), !dba));
            }
            if !dba && !held.contains(LOGIN) && !held.contains("CONNECT") {
                findings.push(found(&format!("lacks {LOGIN}, so no client can attach"), Some(grant(LOGIN)), false));
            }
        }
    }
    findings
}
