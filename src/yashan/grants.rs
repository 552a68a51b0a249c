//! What the operator's user has to be granted. A view that it may not read looks like one that does not exist.

use std::collections::BTreeSet;

use super::{
    error::{Class, DbError},
    names::Ident,
    release::Release,
    rows::{Answer, Source},
};

pub const LOGIN: &str = "CREATE SESSION";
pub const CAPTURE: &str = "YSTREAM_CAPTURE";
pub const SWITCHOVER: &str = "ALTER DATABASE";
/// The operator needs it in mysql mode.
pub const ALTER_SESSION: &str = "ALTER SESSION";
pub const CATALOG_ROLE: &str = "SELECT_CATALOG_ROLE";
/// Roles that are known to give no more than their names say.
pub const PLAIN_ROLES: [&str; 5] = ["CONNECT", "RESOURCE", "PUBLIC", CATALOG_ROLE, CAPTURE];
pub const OWN_PRIVILEGES: &str = "SELECT PRIVILEGE FROM USER_SYS_PRIVS";
pub const ROLES_PRIVILEGES: &str =
    "SELECT PRIVILEGE FROM ROLE_SYS_PRIVS WHERE \"ROLE\" IN (SELECT GRANTED_ROLE FROM USER_ROLE_PRIVS)";
pub const OWN_ROLES: &str = "SELECT GRANTED_ROLE FROM USER_ROLE_PRIVS";
pub const ANY_DICTIONARY: &str = "SELECT ANY DICTIONARY";
pub const VERSION: &str = "SELECT VERSION FROM V$INSTANCE";

/// Debezium reads these at every start, and fails if it cannot. Other clients may attach without them.
pub const CLIENT_VIEWS: [&str; 2] = ["V$YSTREAM_SERVER", "V$DATABASE"];
/// It shows who may read those.
pub const OBJECT_GRANTS: &str = "DBA_TAB_PRIVS";
/// Debezium's snapshot leaves out a table that its user cannot see, and says nothing.
pub const SNAPSHOT: [&str; 2] = ["SELECT ANY TABLE", "FLASHBACK ANY TABLE"];
/// Without these two, or [`ALTER_SESSION`], a snapshot may fail, but not in silence.
pub const SNAPSHOT_VIEW: &str = "V$TRANSACTION";
pub const LOCK_TABLES: &str = "LOCK ANY TABLE";

/// It is read only on a cluster.
pub const DISK_GROUPS: &str = "V$YFS_DISKGROUP";

/// Every other view that the operator reads, and that needs a grant.
const VIEWS: [&str; 22] = [
    "V$DATABASE",
    "V$INSTANCE",
    "V$PARAMETER",
    "V$YSTREAM_SERVER",
    "DBA_YSTREAM_TABLES",
    "DBA_YSTREAM_PARAMETERS",
    "V$REPLICATION_STATUS",
    "GV$INSTANCE",
    "V$ARCHIVED_LOG",
    "V$YSTREAM_STAT",
    "DBA_TABLES",
    "DBA_TAB_COLS",
    "DBA_LOG_GROUPS",
    "DBA_TAB_ENCRYPTED",
    "DBA_ENCRYPTED_COLUMNS",
    "DBA_SEQUENCES",
    "DBA_USERS",
    "DBA_ROLE_PRIVS",
    "DBA_SYS_PRIVS",
    OBJECT_GRANTS,
    "V$TRANSACTION",
    "GV$TRANSACTION",
];

/// For a user who cannot log in yet, so that nothing is known of the release.
pub fn everything() -> Vec<String> {
    [LOGIN.into()].into_iter().chain(beyond_login()).collect()
}

pub fn beyond_login() -> impl Iterator<Item = String> {
    [CAPTURE.into()].into_iter().chain(VIEWS.map(|view| opening(view, None)))
}

/// Every grant that the operator may ask for to open a view.
pub fn for_views() -> impl Iterator<Item = String> {
    VIEWS.into_iter().chain([DISK_GROUPS]).map(|view| opening(view, None)).chain([ANY_DICTIONARY.into()])
}

/// A grant on one view works on every release. It has to name the `V_$` view behind a `V$` synonym.
pub fn opening(view: &str, release: Option<Release>) -> String {
    if release.is_some_and(Release::has_any_dictionary) {
        ANY_DICTIONARY.into()
    } else {
        format!("SELECT ON SYS.{}", view.replace("V$", "V_$"))
    }
}

/// From the answer to [`VERSION`].
pub fn release(version: &Answer) -> Option<Release> {
    Release::of(version.as_ref().ok()?.first()?.first()?)
}

/// Gives each query that met a closed view the grant that opens it.
pub fn advise(answers: &mut [Answer], queries: &[&str], release: Option<Release>) {
    for (answer, query) in answers.iter_mut().zip(queries) {
        if let Err(error) = answer
            && error.class == Class::NoView
            && let Some(view) = view_of(query)
            && (VIEWS.contains(&view) || view == DISK_GROUPS)
        {
            error.grants = vec![opening(view, release)];
        }
    }
}

fn view_of(query: &str) -> Option<&str> {
    let (_, from) = query.split_once(" FROM ")?;
    from.split(' ').next()
}

/// The grants that [`advise`] has given these answers, each once.
pub fn advised<'a>(answers: impl IntoIterator<Item = &'a Answer>) -> Vec<String> {
    let mut all = Vec::new();
    for answer in answers {
        let Err(error) = answer else { continue };
        for grant in &error.grants {
            if !all.contains(grant) {
                all.push(grant.clone());
            }
        }
    }
    all
}

/// All that the user lacks, so that a DBA is asked once, and not once for each view.
pub async fn lacking(source: &mut impl Source) -> Result<Vec<String>, DbError> {
    let [version, privileges, roles] = source.select([VERSION, OWN_PRIVILEGES, OWN_ROLES]).await?;
    let probes = VIEWS.map(|view| format!("SELECT 1 FROM {view} WHERE 1 = 0"));
    let probes = probes.each_ref().map(String::as_str);
    let mut answers = source.select(probes).await?;
    advise(&mut answers, &probes, release(&version));
    let mut grants = advised(&answers);
    let has_capture = |answer| words(answer).is_some_and(|held| held.contains(CAPTURE));
    if !has_capture(privileges) && !has_capture(roles) {
        grants.push(CAPTURE.into());
    }
    Ok(grants)
}

/// Names of privileges or of roles.
type Words = BTreeSet<String>;

fn words(answer: Answer) -> Option<Words> {
    let rows = answer.ok()?;
    Some(rows.into_iter().flatten().collect())
}

/// Whether a user with these privileges and roles may switch over, if that can be told. `inner` has the
/// roles within its roles, where those can be read; their privileges may not show.
pub fn may_switch_over(user: &str, privileges: &Words, roles: &Words, inner: Option<&Words>) -> Option<bool> {
    if user.eq_ignore_ascii_case("SYS") || privileges.contains(SWITCHOVER) || roles.contains("DBA") {
        return Some(true);
    }
    // Grants such as SYSDBA and ALL PRIVILEGES give more than any view lists.
    if privileges.union(roles).any(|name| name.starts_with("SYS") || name.starts_with("ALL ")) {
        return None;
    }
    let are_plain = |roles: &Words| roles.iter().all(|role| PLAIN_ROLES.contains(&role.as_str()));
    if are_plain(roles) || inner.is_some_and(are_plain) { Some(false) } else { None }
}

/// Fails if the session's user surely may not switch over. The outer error means that the source is of no more use.
pub async fn confirm_switchover(source: &mut impl Source, user: &str) -> Result<Result<(), DbError>, DbError> {
    let inner_roles = format!("SELECT GRANTED_ROLE FROM DBA_ROLE_PRIVS WHERE GRANTEE IN ({OWN_ROLES})");
    let answers = source.select([OWN_PRIVILEGES, ROLES_PRIVILEGES, OWN_ROLES, &inner_roles]).await?;
    let [Some(mut privileges), Some(through_roles), Some(roles), inner] = answers.map(words) else { return Ok(Ok(())) };
    privileges.extend(through_roles);
    if may_switch_over(user, &privileges, &roles, inner.as_ref()) != Some(false) {
        return Ok(Ok(()));
    }
    let spelled_for_sql = match user.parse::<Ident>() {
        Ok(name) => name.to_string(),
        Err(_) => user.to_owned(),
    };
    Ok(Err(DbError {
        user: Some(spelled_for_sql),
        grants: vec![SWITCHOVER.into()],
        ..DbError::new(Class::Privilege, format!("{user} lacks {SWITCHOVER}, which a switchover needs"))
    }))
}

#[test]
fn only_a_lack_that_is_certain_keeps_a_switchover_waiting() {
    let words = |text: &str| text.split(',').filter(|it| !it.is_empty()).map(String::from).collect::<Words>();
    for (user, privileges, roles, inner, may) in [
        ("OP", "ALTER DATABASE", "", None, Some(true)),
        ("OP", "", "DBA", None, Some(true)),
        ("sys", "", "", None, Some(true)),
        ("OP", "CREATE SESSION", "CONNECT,YSTREAM_CAPTURE", None, Some(false)),
        ("OP", "", "CDC_ROLE", Some(""), Some(false)),
        ("OP", "", "CDC_ROLE", Some("ANOTHER"), None),
        ("OP", "", "CDC_ROLE", None, None),
        ("OP", "", "SYSOPER", Some(""), None),
        ("OP", "ALL PRIVILEGES", "", None, None),
    ] {
        assert_eq!(
            may_switch_over(user, &words(privileges), &words(roles), inner.map(words).as_ref()),
            may,
            "{privileges} {roles}"
        );
    }
}
