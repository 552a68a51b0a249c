//! What the operator's user has to be granted. A view that it may not read looks like one that does not exist.

use super::{
    error::{Class, DbError},
    release::Release,
    rows::{Answer, Source},
};

pub const LOGIN: &str = "CREATE SESSION";
pub const CAPTURE: &str = "YSTREAM_CAPTURE";
const ANY_DICTIONARY: &str = "SELECT ANY DICTIONARY";
pub const VERSION: &str = "SELECT VERSION FROM V$INSTANCE";

/// Every view that the operator reads, and that needs a grant.
const VIEWS: [&str; 21] = [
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
fn opening(view: &str, release: Option<Release>) -> String {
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
    let [version, privileges, roles] = source
        .select([VERSION, "SELECT PRIVILEGE FROM USER_SYS_PRIVS", "SELECT GRANTED_ROLE FROM USER_ROLE_PRIVS"])
        .await?;
    let probes = VIEWS.map(|view| format!("SELECT 1 FROM {view} WHERE 1 = 0"));
    let probes = probes.each_ref().map(String::as_str);
    let mut grants = advise(&mut source.select(probes).await?, &probes, release(&version));
    if !privileges.into_iter().chain(roles).flatten().flatten().any(|grant| grant == CAPTURE) {
        grants.push(CAPTURE.into());
    }
    Ok(grants)
}
