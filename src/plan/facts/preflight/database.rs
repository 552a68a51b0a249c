//! What YStream needs of the database and of the operator's user.

use super::finding::{blind_spot, finding, granting, not_checked};
use crate::{
    api::{Finding, Size},
    plan::{
        checks::{BACK_TO_NORMAL, NOT_CHECKED, OPERATOR_USER, VIEW_GRANT},
        facts::{base::Facts, instance::Instance},
        step::Subject,
        text::few,
    },
    yashan::{
        dictionary::Dictionary,
        error::{Class, DbError, grant_sql},
        grants::{self, CAPTURE, LOGIN},
        names::Ident,
        release::Release,
    },
};

const ARCHIVES: &str = "V$ARCHIVED_LOG";

/// The user that the operator logs in as, spelled for SQL.
pub fn operator_user(facts: &Facts) -> String {
    let user = facts.world.user.as_deref().and_then(|user| user.parse::<Ident>().ok());
    user.map_or(OPERATOR_USER.into(), |user| user.to_string())
}

/// Why the dictionary stays unread, once several tries have failed.
pub fn unreadable<'a>(facts: &'a Facts) -> Option<&'a DbError> {
    facts.failure(&Subject::Dictionary).filter(|failure| failure.count >= 3)?.error()
}

/// What keeps the operator's user from reading a primary at all, if SQL can fix it.
pub fn access(facts: &Facts) -> Option<Finding> {
    let user = operator_user(facts);
    if let Some(error) = facts.topology.error_of(Class::NoView) {
        let message = format!("{user} can log in, but cannot read the views that the operator needs ({error})");
        return Some(finding(VIEW_GRANT, &user, message, granting(&error.grants, &user), true));
    }
    let everything = grant_sql(&grants::everything(), &user);
    let (message, sql) = match facts.world.rejections.as_ref()?.code? {
        2245 => (format!("{user} lacks {LOGIN}, and probably the other grants too"), everything),
        // Once the database has been read, the user is known to exist.
        2143 if facts.ledger.database_id.is_empty() => (
            format!(
                "the user in Secret {} cannot log in: it does not exist yet, the Secret or its usernameKey is wrong, or \
                 the database is in MOUNT",
                facts.world.key.sibling(&facts.spec.credentials_secret.name)
            ),
            format!("CREATE USER {user} IDENTIFIED BY <password>; {everything}"),
        ),
        _ => return None,
    };
    Some(finding("Login", &user, message, Some(sql), true))
}

/// The views that preflight would need for a service, for when there is no service to say so.
pub fn closed_dictionary(facts: &Facts) -> Option<Finding> {
    let user = operator_user(facts);
    let sql = granting(&facts.world.dictionary.as_ref()?.lacking, &user)?;
    let message = format!("{user} cannot read all the views that are needed to check tables and users");
    Some(finding(NOT_CHECKED, "the dictionary", message, Some(sql), false))
}

/// What no grant and no single statement can fix.
fn deployment(facts: &Facts, primary: Instance) -> Vec<Finding> {
    let (view, mut findings) = (primary.view, Vec::new());
    if Release::of(&view.version).is_some_and(|release| !release.is_supported()) {
        let message = format!("the operator is written for YashanDB 23.4 and 23.5, and this is {}", view.version);
        findings.push(finding("Release", "VERSION", message, None, false));
    }
    if view.settings.container == Some(true) {
        let message = "this is a container database, and YashanDB's manual does not describe YStream for it. The operator \
                       connects to the root, so tables in a pluggable database may not be captured. To try it, add ContainerDatabase to spec.allowFindings";
        findings.push(finding("ContainerDatabase", "CDB", message.into(), None, true));
    }
    let recovering: Vec<_> =
        facts.topology.seen.iter().filter(|it| it.view.settings.recover_only).map(|it| it.name).collect();
    if !recovering.is_empty() {
        let message = format!(
            "STANDBY_RECOVER_ONLY is TRUE on {}, so YStream cannot be used; set it to FALSE on every instance, and restart them",
            few(recovering, ", ")
        );
        findings.push(finding("RecoverOnly", "STANDBY_RECOVER_ONLY", message, None, view.settings.recover_only));
    }
    let abnormal = |message| finding("Abnormal", primary.name, message, Some(BACK_TO_NORMAL.into()), true);
    findings.extend(facts.why_abnormal().map(abnormal));
    findings
}

pub fn prerequisites(facts: &Facts, primary: Instance) -> Vec<Finding> {
    let (view, user) = (primary.view, operator_user(facts));
    let mut findings = deployment(facts, primary);
    if !view.archiving {
        let message = "archiving is off, so CREATE fails; to turn it on, first restart the database into MOUNT";
        findings.push(finding(
            "ArchiveMode",
            "LOG_MODE",
            message.into(),
            Some("ALTER DATABASE ARCHIVELOG".into()),
            true,
        ));
    }
    if view.settings.stream_pool.as_ref().is_some_and(|size| size.parse() == Ok(Size(0))) {
        let message =
            "STREAM_POOL_SIZE is 0, so YStream has no memory; a value up to 100 is a percentage of the share pool";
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
            "{user} cannot read DBA_YSTREAM_TABLES and DBA_YSTREAM_PARAMETERS, so the operator cannot see which tables a service captures ({error})"
        );
        findings.push(finding(VIEW_GRANT, &user, message, granting(&error.grants, &user), true));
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
        let closed = closed.filter(|(_, name, _)| needed(name));
        findings.extend(closed.map(|(what, name, error)| not_checked(what, name, error, &user)));
        if let (name, Err(error)) = dictionary.open_transactions(view.settings.cluster) {
            findings.push(blind_spot("open transactions", name, error, &user));
        }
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
    let certain = dictionary.roles.iter().flatten().all(|role| grants::PLAIN_ROLES.contains(&role.as_str()));
    let message = format!(
        "{user} {} {CAPTURE}, which every call of DBMS_YSTREAM_ADM needs",
        if certain { "lacks" } else { "may lack" }
    );
    Some(finding("Privilege", user, message, Some(format!("GRANT {CAPTURE} TO {user}")), certain))
}
