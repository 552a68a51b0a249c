//! What YStream needs of the database and its users.

use super::{finding, not_checked};
use crate::{
    api::{Finding, Size},
    plan::{pass::Pass, topology::Node},
    yashan::{dictionary::Dictionary, names::Ident},
};

pub const CONNECT_USER: &str = "ConnectUser";
pub const VIEW_GRANT: &str = "ViewGrant";
const CAPTURE: &str = "YSTREAM_CAPTURE";

/// The user that the operator logs in as, spelled for SQL.
pub fn operator_user(pass: &Pass) -> String {
    let user = pass.world.user.as_deref().and_then(|user| user.parse::<Ident>().ok());
    user.map_or("<user>".into(), |user| user.to_string())
}

pub fn prerequisites(pass: &Pass, primary: Node) -> Vec<Finding> {
    let (view, user) = (primary.view, operator_user(pass));
    let mut findings = Vec::new();
    if !view.archiving {
        let message = "archiving is off, so CREATE fails; the cure needs the database restarted into MOUNT";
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
    findings
        .extend(view.archives.as_ref().err().map(|error| not_checked("held archives", "V$ARCHIVED_LOG", error, &user)));
    if let Some(dictionary) = &pass.world.dictionary {
        findings.extend(privilege(&user, dictionary));
        findings.extend(
            dictionary
                .transactions
                .as_ref()
                .err()
                .map(|error| not_checked("open transactions", "V$TRANSACTION", error, &user)),
        );
    }
    findings
}

/// The manual calls YSTREAM_CAPTURE a role on some pages, and a system privilege on others.
fn privilege(user: &str, dictionary: &Dictionary) -> Option<Finding> {
    let parts = [&dictionary.privileges, &dictionary.roles];
    if user == "SYS" || parts.iter().any(|part| part.as_ref().is_ok_and(|names| names.contains(CAPTURE))) {
        return None;
    }
    if let Some(error) = parts.iter().find_map(|part| part.as_ref().err()) {
        return Some(not_checked(CAPTURE, "USER_SYS_PRIVS or USER_ROLE_PRIVS", error, user));
    }
    // A role within a role does not show, so only well-known roles make the lack certain.
    let known = ["CONNECT", "RESOURCE", "PUBLIC", "SELECT_CATALOG_ROLE"];
    let certain = dictionary.roles.iter().flatten().all(|role| known.contains(&role.as_str()));
    let message = format!(
        "{user} {} {CAPTURE}, which every call of the package needs",
        if certain { "lacks" } else { "may lack" }
    );
    Some(finding("Privilege", user, message, Some(format!("GRANT {CAPTURE} TO {user}")), certain))
}

pub fn connect_user(user: &Ident, dictionary: &Dictionary, operator: &str) -> Option<Finding> {
    let users = match &dictionary.users {
        Ok(users) => users,
        Err(error) => return Some(not_checked("connectUser", "DBA_USERS", error, operator)),
    };
    match users.get(user) {
        Some(status) if status.contains("LOCKED") => {
            let message = format!("connectUser {user} is locked, so no client can attach");
            Some(finding(CONNECT_USER, user, message, Some(format!("ALTER USER {user} ACCOUNT UNLOCK")), false))
        }
        Some(_) => None,
        None => {
            let near = users.keys().find(|other| other.as_str().eq_ignore_ascii_case(user.as_str()));
            let hint = near.map(|near| format!(" (did you mean '{near}'?)")).unwrap_or_default();
            let sql = format!(
                "CREATE USER {user} IDENTIFIED BY <password>; GRANT CREATE SESSION TO {user}; GRANT {CAPTURE} TO {user}"
            );
            Some(finding(
                CONNECT_USER,
                user,
                format!("connectUser {user} does not exist{hint}, so CREATE fails"),
                near.is_none().then_some(sql),
                true,
            ))
        }
    }
}
