//! What YStream needs of the database and of the operator's user.

use super::{
    finding::{blind_spot, finding, granting, not_checked},
    passwords,
};
use crate::{
    api::{CheckName, Finding},
    plan::{
        checks::{BACK_TO_NORMAL, NOT_CHECKED, STREAM_POOL, VIEW_GRANT},
        facts::{Facts, Instance},
        text::few,
    },
    yashan::{
        dictionary::Dictionary,
        error::{Class, grant_sql},
        grants::{self, CAPTURE, LOGIN},
        release::Release,
        view::Row,
    },
};

const ARCHIVES: &str = "V$ARCHIVED_LOG";

/// What keeps the operator's user from reading a primary at all, if SQL can fix it.
pub fn access(facts: &Facts) -> Option<Finding> {
    let user = &facts.dictionary.operator;
    if let Some(error) = facts.topology.error_of(Class::NoView) {
        let message = format!("{user} can log in, but cannot read the views that the operator needs ({error})");
        return Some(finding(VIEW_GRANT, user, message, granting(&error.grants, user), true));
    }
    let everything = grant_sql(&grants::everything(), user);
    let (message, sql) = match facts.database.rejections?.code? {
        2245 => (format!("{user} lacks {LOGIN}, and probably the other grants too"), everything),
        // Once the database has been read, the user is known to exist.
        2143 if facts.ledger.database_id.is_empty() => (
            format!(
                "the user in Secret {} cannot log in: it does not exist yet, the Secret or its usernameKey is wrong, or \
                 the database is in MOUNT",
                facts.database.key.sibling(&facts.spec.credentials_secret.name)
            ),
            format!("CREATE USER {user} IDENTIFIED BY <password>; {everything}"),
        ),
        _ => return None,
    };
    Some(finding("Login", user, message, Some(sql), true))
}

/// The views that preflight would need for a service, for when there is no service to say so.
pub fn closed_dictionary(facts: &Facts) -> Option<Finding> {
    let user = &facts.dictionary.operator;
    let sql = granting(&facts.dictionary.reading?.lacking, user)?;
    let message = format!("{user} cannot read all the views that are needed to check tables and users");
    Some(finding(NOT_CHECKED, "the dictionary", message, Some(sql), false))
}

/// What no grant and no single statement can fix.
fn deployment(facts: &Facts, primary: Instance) -> Vec<Finding> {
    let view = primary.view;
    let mut findings = Vec::new();
    if Release::of(&view.version).is_some_and(|release| !release.is_supported()) {
        let message = format!("the operator is written for YashanDB 23.4 and 23.5, and this is {}", view.version);
        findings.push(finding("Release", "VERSION", message, None, false));
    }
    if view.version.to_ascii_lowercase().contains("basic edition") {
        let message = "this is the Basic Edition, which has no built-in advanced packages, so DBMS_YSTREAM_ADM is \
                       probably missing; use another edition. To try it, add Edition to spec.allowFindings";
        findings.push(finding(&CheckName::Edition.name(), "VERSION", message.into(), None, true));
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
    findings.extend(abnormal(facts, primary));
    findings
}

/// It says who holds the archives, which may keep changing. So only the database's own status has it.
pub fn abnormal(facts: &Facts, primary: Instance) -> Option<Finding> {
    if !primary.view.abnormal {
        return None;
    }
    let held = |row: &Row| Some(facts.service(row)?.assessment.held.as_ref()?.bytes);
    let mut rows: Vec<_> = primary.view.rows().filter(|row| held(row) != Some(0)).collect();
    rows.sort_by_key(|row| row.restart_scn);
    let named = |row: &&Row| match facts.ownership(row).owner() {
        Some(owner) => format!("{} (YStreamService {})", row.name, owner.key()),
        None => row.name.to_string(),
    };
    let archives = if rows.is_empty() {
        "No service holds archives".into()
    } else {
        let hold = if rows.iter().all(|row| held(row).is_some()) { "hold" } else { "may hold" };
        format!("These services {hold} archives, largest first: {}", few(rows.iter().map(named), ", "))
    };
    let message = format!(
        "{} is ABNORMAL and refuses writes, for example because the archive disk is full; V$DIAG_INCIDENT has the \
         cause. {archives}. The database may also refuse to drop a service, so free disk space first",
        primary.name
    );
    Some(finding("Abnormal", primary.name, message, Some(BACK_TO_NORMAL.into()), true))
}

pub fn prerequisites(facts: &Facts, primary: Instance) -> Vec<Finding> {
    let view = primary.view;
    let user = &facts.dictionary.operator;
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
    if view.settings.lacks_stream_pool {
        let message =
            "STREAM_POOL_SIZE is 0, so YStream has no memory; a value up to 100 is a percentage of the share pool";
        findings.push(finding("StreamPool", "STREAM_POOL_SIZE", message.into(), Some(STREAM_POOL.into()), true));
    }
    if let Some(error) = &view.config_error {
        let message = format!(
            "{user} cannot read DBA_YSTREAM_TABLES and DBA_YSTREAM_PARAMETERS, so the operator cannot see which tables a service captures ({error})"
        );
        findings.push(finding(VIEW_GRANT, user, message, granting(&error.grants, user), true));
    }
    if let Some(error) = &facts.dictionary.unreadable {
        findings.push(not_checked("privileges", "the dictionary", error, user));
    } else if let Some(dictionary) = facts.dictionary.reading {
        findings.extend(privilege(user, dictionary));
        findings.extend(password(user, dictionary, primary));
        let needed = |name: &str| match name {
            "V$REPLICATION_STATUS" => facts.topology.seen.iter().any(|it| !it.is_primary()),
            "GV$INSTANCE" => view.settings.cluster,
            _ => true,
        };
        let closed = dictionary.closed_views.iter().map(|(what, name, error)| (*what, *name, error));
        let closed = closed.filter(|(_, name, _)| needed(name));
        findings.extend(closed.map(|(what, name, error)| not_checked(what, name, error, user)));
        if let (name, Err(error)) = dictionary.open_transactions(view.settings.cluster) {
            findings.push(blind_spot("open transactions", name, error, user));
        }
    }
    if let (None, Some(Err(error))) = (facts.spec.archive_capacity, &view.settings.archive_room) {
        findings.push(not_checked("the room for archives", grants::DISK_GROUPS, error, user));
    }
    // The view may open, and still lack a column.
    if let Err(error) = &view.archives
        && findings.iter().all(|finding| finding.object != ARCHIVES)
    {
        findings.push(not_checked("held archives", ARCHIVES, error, user));
    }
    findings
}

fn password(user: &str, dictionary: &Dictionary, primary: Instance) -> Option<Finding> {
    // If the whole view is closed, the checks of a client's user say so.
    if let (Ok(_), Err(error)) = (&dictionary.users, &dictionary.expiries) {
        return Some(not_checked("when passwords expire", "DBA_USERS.EXPIRY_DATE", error, user));
    }
    passwords::expiry(&user.parse().ok()?, &format!("the operator's user {user}"), dictionary, primary.view)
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
