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

/// Every view that the operator reads, and that needs a grant.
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
    [LOGIN.into(), CAPTURE.into()].into_iter().chain(VIEWS.map(|view| opening(view, None))).collect()
}

/// Every grant that the operator may ask for to open a view.
pub fn for_views() -> impl Iterator<Item = String> {
    VIEWS.into_iter().map(|view| opening(view, None)).chain([ANY_DICTIONARY.into()])
}

/// A grant on one view works on every release. It has to name the `V_$` view behind a `V$` synonym.
pub fn opening(view: &str, release: Option<Release>) -> String {
    match release.is_some_and(Release::has_any_dictionary) {
        true => ANY_DICTIONARY.into(),
        false => format!("SELECT ON SYS.{}", view.replace("V$", "V_$")),
    }
}

/// From the answer to [`VERSION`].
pub fn release(version: &Answer) -> Option<Release> {
    Release::of(version.as_ref().ok()?.first()?.first()?)
}

/// Gives each query that met a closed view the grant that opens it. Returns all of those.
pub fn advise(answers: &mut [Answer], queries: &[&str], release: Option<Release>) -> Vec<String> {
    let mut all = Vec::new();
    for (answer, query) in answers.iter_mut().zip(queries) {
        let view = query.split(" FROM ").nth(1).and_then(|rest| rest.split(' ').next());
        if let (Err(error @ DbError { class: Class::NoView, .. }), Some(view)) =
            (answer, view.filter(|it| VIEWS.contains(it)))
        {
            let grant = opening(view, release);
            all.extend((!all.contains(&grant)).then(|| grant.clone()));
            error.grants = vec![grant];
        }
    }
    all
}

/// All that the user lacks, so that a DBA is asked once, and not once for each view.
pub async fn lacking(source: &mut impl Source) -> Result<Vec<String>, DbError> {
    let [version, privileges, roles] = source.select([VERSION, OWN_PRIVILEGES, OWN_ROLES]).await?;
    let probes = VIEWS.map(|view| format!("SELECT 1 FROM {view} WHERE 1 = 0"));
    let probes = probes.each_ref().map(String::as_str);
    let mut grants = advise(&mut source.select(probes).await?, &probes, release(&version));
    if !privileges.into_iter().chain(roles).flatten().flatten().any(|grant| grant == CAPTURE) {
        grants.push(CAPTURE.into());
    }
    Ok(grants)
}

/// Whether a user with these privileges and roles may switch over, if that can be told. `inner` has the
/// roles within its roles, where those can be read; their privileges may not show.
pub fn may_switch_over(user: &str, privileges: &Words, roles: &Words, inner: Option<&Words>) -> Option<bool> {
    if user.eq_ignore_ascii_case("SYS") || privileges.contains(SWITCHOVER) || roles.contains("DBA") {
        return Some(true);
    }
    let plain = |roles: &Words| roles.iter().all(|role| PLAIN_ROLES.contains(&role.as_str()));
    // Such as SYSDBA and ALL PRIVILEGES, which give more than any view lists.
    let special = privileges.union(roles).any(|name| name.starts_with("SYS") || name.starts_with("ALL "));
    (!special && (plain(roles) || inner.is_some_and(plain))).then_some(false)
}

type Words = BTreeSet<String>;

/// Fails if the session's user surely may not switch over.
pub async fn confirm_switchover(source: &mut impl Source, user: &str) -> Result<Result<(), DbError>, DbError> {
    let inner = format!("SELECT GRANTED_ROLE FROM DBA_ROLE_PRIVS WHERE GRANTEE IN ({OWN_ROLES})");
    let answers = source.select([OWN_PRIVILEGES, ROLES_PRIVILEGES, OWN_ROLES, &inner]).await?;
    let words = answers.map(|answer| answer.ok().map(|rows| rows.into_iter().flatten().collect::<Words>()));
    let [Some(own), Some(through_roles), Some(roles), inner] = words else { return Ok(Ok(())) };
    let lack = || DbError {
        user: Some(user.parse().map_or_else(|_| user.into(), |user: Ident| user.to_string())),
        grants: vec![SWITCHOVER.into()],
        ..DbError::new(Class::Privilege, format!("{user} lacks {SWITCHOVER}, which a switchover needs"))
    };
    let may = may_switch_over(user, &(&own | &through_roles), &roles, inner.as_ref());
    Ok(if may == Some(false) { Err(lack()) } else { Ok(()) })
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
