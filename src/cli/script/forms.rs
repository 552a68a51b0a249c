//! The statements that a script may run, and why it leaves any other commented out.

use crate::{
    api::Finding,
    cli::{
        findings::{Subject, statements},
        output::is_unsafe,
    },
    plan::checks::{BACK_TO_NORMAL, CLIENT_USER, CONNECT_USER, HEARTBEAT, NOT_CHECKED, OPERATOR_USER, STREAM_POOL},
    yashan::grants,
};

#[derive(Clone, Copy)]
enum Use {
    Live,
    /// Live for the operator's own user, and for a `connectUser` who exists.
    Attaching,
    /// Live only for the operator's own user. A service's author chooses its `connectUser`.
    Reading,
    /// Live only for the heartbeat table, which the database's owner names.
    Heartbeat,
    Held(&'static str),
}

const PLACEHOLDER: &str = "fill in the placeholders (a password goes in double quotes), and remove the dashes";
const NO_USER_YET: &str = "remove the dashes when the user exists";
const ALLOWED: &str = "allowFindings accepts this finding";
const RESTART: &str = "this statement needs a restart. Start one instance in MOUNT, with the others down \
                       (standalone: yasboot cluster restart -c NAME -m mount). On that instance, as SYS, run this \
                       statement and then ALTER DATABASE OPEN";
const EVERY_TABLE: &str = "these let the user read every table. Remove the dashes, or grant on each table";
/// These two stay together, so that the table is without logging only for a moment.
const REPLACE_LOGGING: &str =
    "ALTER TABLE @.@ DROP SUPPLEMENTAL LOG DATA; ALTER TABLE @.@ ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS";
const UNLOGGED: &str = "a stream may miss the changes between these two statements, so run them while nothing writes \
                        to the table";
pub const DATABASE_LEVEL: [&str; 2] =
    ["ALTER DATABASE ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS", "ALTER DATABASE ADD SUPPLEMENTAL LOG TABLE TYPE (HEAP)"];

/// In the order in which they are to run. `@` is one name, and `*` opens one or all of the operator's views.
/// Logging comes before the grants, since those may let a waiting operator create the first service.
const FORMS: [(&str, Use); 28] = [
    (BACK_TO_NORMAL, Use::Held("remove the cause first")),
    ("ALTER DATABASE ARCHIVELOG", Use::Held(RESTART)),
    (STREAM_POOL, Use::Live),
    (DATABASE_LEVEL[0], Use::Live),
    (DATABASE_LEVEL[1], Use::Live),
    ("ALTER DATABASE ADD SUPPLEMENTAL LOG TABLE TYPE (TAC)", Use::Live),
    ("CREATE USER @ IDENTIFIED BY <password>", Use::Held(PLACEHOLDER)),
    ("CREATE TABLE @.@ (ID INTEGER PRIMARY KEY, BEAT_AT TIMESTAMP) ORGANIZATION HEAP", Use::Heartbeat),
    ("INSERT INTO @.@ (ID, BEAT_AT) VALUES (1, SYSTIMESTAMP)", Use::Heartbeat),
    ("COMMIT", Use::Heartbeat),
    ("ALTER TABLE @.@ LOGGING", Use::Live),
    ("ALTER TABLE @.@ ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS", Use::Live),
    (REPLACE_LOGGING, Use::Held(UNLOGGED)),
    ("GRANT SELECT ON @.@ TO @", Use::Heartbeat),
    ("GRANT UPDATE ON @.@ TO @", Use::Heartbeat),
    ("ALTER SEQUENCE @.@ ORDER", Use::Live),
    ("ALTER USER @ ACCOUNT UNLOCK", Use::Held("the account may be locked on purpose")),
    ("GRANT CREATE SESSION TO @", Use::Attaching),
    ("GRANT YSTREAM_CAPTURE TO @", Use::Attaching),
    ("GRANT SELECT ON SYS.V_$YSTREAM_SERVER TO @", Use::Attaching),
    ("GRANT SELECT ON SYS.V_$DATABASE TO @", Use::Attaching),
    ("GRANT * TO @", Use::Reading),
    ("GRANT ALTER SESSION TO @", Use::Reading),
    ("GRANT CREATE TABLE TO @", Use::Heartbeat),
    ("GRANT SELECT ANY TABLE TO @", Use::Held(EVERY_TABLE)),
    ("GRANT FLASHBACK ANY TABLE TO @", Use::Held(EVERY_TABLE)),
    ("ALTER TABLE @.@ MODIFY @ DROP IDENTITY", Use::Held("after this statement, inserts that omit the column fail")),
    ("ALTER TABLE @.@ DROP COLUMN @", Use::Held("it destroys a column that applications may use")),
];

/// What a script may offer in its optional parts.
const OPTIONAL: [&str; 6] = [
    "GRANT ALTER DATABASE TO @",
    "GRANT SELECT ANY TABLE TO @",
    "GRANT FLASHBACK ANY TABLE TO @",
    "GRANT LOCK ANY TABLE TO @",
    "GRANT ALTER SESSION TO @",
    "GRANT SELECT ON SYS.V_$TRANSACTION TO @",
];

pub fn may_be_offered(statement: &str) -> bool {
    OPTIONAL.iter().any(|form| fits(statement, form)) && !may_be_misread(statement)
}

pub struct Verdict {
    /// The statement's place in the script.
    pub rank: usize,
    /// Why it is commented out.
    pub held: Option<&'static str>,
}

/// The statements of a finding's fix. Those that have to stay together count as one.
pub fn split(sql: &str) -> Vec<&str> {
    if fits(sql, REPLACE_LOGGING) { vec![sql] } else { statements(sql) }
}

pub fn judge(statement: &str, subject: &Subject, finding: &Finding) -> Verdict {
    for (rank, (form, use_)) in FORMS.into_iter().enumerate() {
        let applies = !matches!(use_, Use::Heartbeat) || is_about_heartbeat(subject, finding);
        if applies && fits(statement, form) {
            return Verdict { rank, held: why_held(statement, use_, subject, finding) };
        }
    }
    Verdict { rank: FORMS.len(), held: Some("this kind of statement is not known to be safe") }
}

fn is_about_heartbeat(subject: &Subject, finding: &Finding) -> bool {
    subject.is_database() && finding.check == HEARTBEAT
}

/// For a statement of a known form.
fn why_held(statement: &str, use_: Use, subject: &Subject, finding: &Finding) -> Option<&'static str> {
    if subject.allows(finding) {
        return Some(ALLOWED);
    }
    if let Use::Held(why) = use_ {
        return Some(why);
    }
    let heartbeat = is_about_heartbeat(subject, finding);
    if may_be_misread(statement) || (heartbeat && may_be_misread(&finding.object)) {
        return Some("a name in the statement has characters that a SQL shell may misread");
    }
    if statement.contains(OPERATOR_USER) || statement.contains(CLIENT_USER) {
        return Some(PLACEHOLDER);
    }
    let user_is_missing = finding.sql.as_ref().is_some_and(|sql| sql.starts_with("CREATE USER"));
    if heartbeat && user_is_missing {
        return Some(NO_USER_YET);
    }
    // The database's own findings are about the operator's user.
    if subject.is_database() {
        return None;
    }
    match use_ {
        Use::Attaching if user_is_missing => Some(NO_USER_YET),
        Use::Attaching if finding.check == CONNECT_USER => None,
        Use::Reading if finding.check == NOT_CHECKED => None,
        Use::Attaching | Use::Reading => Some("the operator does not ask for this grant here"),
        Use::Held(why) => Some(why),
        Use::Live | Use::Heartbeat => None,
    }
}

/// A SQL shell may act on these even between double quotes.
fn may_be_misread(text: &str) -> bool {
    text.contains(|c| is_unsafe(c) || ";&'\\\u{fffd}".contains(c)) || text.contains("--") || text.contains("/*")
}

fn fits(statement: &str, form: &str) -> bool {
    if form.contains('*') {
        return grants::for_views().any(|grant| fits(statement, &form.replace('*', &grant)));
    }
    after_form(statement, form) == Some("")
}

/// What is left of a statement that begins with this form.
fn after_form<'a>(statement: &'a str, form: &str) -> Option<&'a str> {
    let mut literals = form.split('@');
    let mut rest = statement.strip_prefix(literals.next()?)?;
    for literal in literals {
        rest = after_name(rest)?.strip_prefix(literal)?;
    }
    Some(rest)
}

/// What is left of a text that begins with one name, or with a placeholder for one.
pub fn after_name(text: &str) -> Option<&str> {
    if let Some(rest) = text.strip_prefix(OPERATOR_USER).or(text.strip_prefix(CLIENT_USER)) {
        return Some(rest);
    }
    let (name, rest) = match text.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?,
        None => text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())),
    };
    (!name.is_empty()).then_some(rest)
}
