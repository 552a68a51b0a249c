//! `doctor --sql` and `check --sql`. A DBA runs this with full rights, and its text comes from names
//! and statuses that others can influence. So a statement is live only if it has one of a few known,
//! harmless forms.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    findings::{LAST_CHANCE, Report, Subject, statements},
    output::{is_unsafe, wrap},
};
use crate::{
    api::{Finding, Source},
    plan::checks::{
        BACK_TO_NORMAL, CLIENT_USER, CONNECT_USER, DATABASE_LOGGING, FUTURE_TABLES, HEARTBEAT, KEY_ONLY, NOT_CHECKED,
        OPERATOR_USER, TABLE_LOGGING,
    },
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
const ALLOWED: &str = "allowFindings accepts this finding";
const RESTART: &str = "this statement needs a restart. Start one instance in MOUNT, with the others down \
                       (standalone: yasboot cluster restart -c NAME -m mount). On that instance, as SYS, run this \
                       statement and then ALTER DATABASE OPEN";
/// These two stay together, so that the table is without logging only for a moment.
const REPLACE_LOGGING: &str =
    "ALTER TABLE @.@ DROP SUPPLEMENTAL LOG DATA; ALTER TABLE @.@ ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS";
const UNLOGGED: &str = "a stream may miss the changes between these two statements, so run them while nothing writes \
                        to the table";
const DATABASE_LEVEL: [&str; 2] =
    ["ALTER DATABASE ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS", "ALTER DATABASE ADD SUPPLEMENTAL LOG TABLE TYPE (HEAP)"];

/// In the order in which they are to run. `@` is one name, and `*` opens one or all of the operator's views.
/// Logging comes before the grants, since those may let a waiting operator create the first service.
const FORMS: [(&str, Use); 24] = [
    (BACK_TO_NORMAL, Use::Held("remove the cause first")),
    ("ALTER DATABASE ARCHIVELOG", Use::Held(RESTART)),
    ("ALTER SYSTEM SET STREAM_POOL_SIZE = 50", Use::Live),
    (DATABASE_LEVEL[0], Use::Live),
    (DATABASE_LEVEL[1], Use::Live),
    ("ALTER DATABASE ADD SUPPLEMENTAL LOG TABLE TYPE (TAC)", Use::Live),
    ("CREATE USER @ IDENTIFIED BY <password>", Use::Held(PLACEHOLDER)),
    ("CREATE TABLE @.@ (ID INTEGER PRIMARY KEY, BEAT_AT TIMESTAMP)", Use::Heartbeat),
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
    ("ALTER TABLE @.@ MODIFY @ DROP IDENTITY", Use::Held("after this statement, inserts that omit the column fail")),
    ("ALTER TABLE @.@ DROP COLUMN @", Use::Held("it destroys a column that applications may use")),
];

#[derive(Default, PartialEq)]
struct Fix<'a> {
    /// The resources that report each message.
    causes: BTreeMap<&'a str, BTreeSet<&'a str>>,
    held: Option<&'static str>,
}

/// The Secrets whose users the script has placeholders for.
#[derive(Default)]
struct Users<'a> {
    operator: Option<&'a Source>,
    clients: Vec<&'a Source>,
}

impl<'a> Users<'a> {
    /// Gives the user of each capture Secret a placeholder of its own.
    fn label(&mut self, statement: &str, subject: &'a Subject, report: &'a Report) -> String {
        if statement.contains(OPERATOR_USER) {
            self.operator = report.subjects.iter().find(|it| it.is_database()).and_then(|it| it.login.as_ref());
        }
        let Some(login) = subject.login.as_ref().filter(|_| statement.contains(CLIENT_USER)) else {
            return statement.into();
        };
        let index = self.clients.iter().position(|known| *known == login).unwrap_or(self.clients.len());
        if index == self.clients.len() {
            self.clients.push(login);
        }
        statement.replace(CLIENT_USER, &client_placeholder(index))
    }

    fn legend(&self) -> String {
        let line = |placeholder: &str, Source { secret, keys: [user, password] }: &Source| {
            comment(&format!(
                "{placeholder} is the key {user} of Secret {secret}. Its <password> is the key {password}."
            ))
        };
        let mut text: String = self.operator.iter().map(|login| line(OPERATOR_USER, login)).collect();
        text.extend(self.clients.iter().enumerate().map(|(index, login)| line(&client_placeholder(index), login)));
        text
    }
}

fn client_placeholder(index: usize) -> String {
    if index == 0 { CLIENT_USER.into() } else { format!("<client user {}>", index + 1) }
}

pub fn write(report: &Report, warnings: &[String]) -> String {
    let (mut fixes, mut by_hand) = (BTreeMap::<_, Fix>::new(), Fix::default());
    let mut users = Users::default();
    for subject in &report.subjects {
        for finding in needed(subject) {
            let statements = match finding.sql.as_deref() {
                Some(sql) if fits(sql, REPLACE_LOGGING) => vec![sql],
                Some(sql) => statements(sql),
                None => Vec::new(),
            };
            if statements.is_empty() && !subject.allows(finding) {
                by_hand.causes.entry(&finding.message).or_default().insert(&subject.resource);
            }
            for statement in statements {
                let (rank, held) = judge(statement, subject, finding);
                let statement = users.label(statement, subject, report);
                let fix = fixes.entry((rank, statement)).or_insert_with(|| Fix { held, ..Fix::default() });
                fix.held = fix.held.and(held);
                fix.causes.entry(&finding.message).or_default().insert(&subject.resource);
            }
        }
    }

    let mut text = comment(&format!("Fixes for YashanDatabase {}/{}.", report.namespace, report.name));
    text += &comment("Read them, then run them on the primary as SYS.");
    text += &users.legend();
    text.extend(
        report.open_gaps.iter().map(|line| comment(&format!("No statement brings back a missed change. {line}"))),
    );
    let caveats = report.subjects.iter().flat_map(|subject| {
        subject.caveats().into_iter().map(|caveat| format!("{} {}: {caveat}", subject.kind, subject.resource))
    });
    let omissions: Vec<_> = warnings.iter().chain(&report.notes).cloned().chain(caveats).collect();
    text.extend(omissions.iter().map(|omission| comment(&format!("INCOMPLETE: {omission}"))));
    if report.subjects.iter().any(|subject| subject.is_database() && subject.unchecked.is_some()) {
        text += &comment(
            "Generate this script again when the database can be read, and before its first service is created. That \
             is the last chance to enable database-level supplemental logging.",
        );
    }
    if report.last_chance_for_logging {
        text += &format!("\n{}", comment(&format!("NOTE: {LAST_CHANCE}.")));
        if fixes.keys().all(|(_, statement)| !DATABASE_LEVEL.contains(&statement.as_str())) {
            text += &comment(
                "NOT RUN: this logging adds redo for every table. A service that lists its tables does not need it.",
            );
            text.extend(DATABASE_LEVEL.map(|statement| format!("-- {statement};\n")));
        }
    }
    let mut previous = None;
    for ((_, statement), fix) in &fixes {
        if previous.is_none_or(|it: &Fix| it.causes != fix.causes) {
            text += &format!("\n{}", fix.reasons());
        }
        if let Some(why) = fix.held.filter(|_| previous != Some(fix)) {
            text += &comment(&format!("NOT RUN: {why}."));
        }
        text += &if fix.held.is_some() { format!("-- {};\n", one_line(statement)) } else { format!("{statement};\n") };
        previous = Some(fix);
    }
    if !by_hand.causes.is_empty() {
        text += &format!("\n{}{}", comment("No SQL statement fixes these findings:"), by_hand.reasons());
    } else if fixes.is_empty() {
        let verdict = if omissions.is_empty() { "No findings." } else { "Nothing to run; see INCOMPLETE above." };
        text += &format!("\n{}", comment(verdict));
    }
    text
}

/// Logging at the database's level covers the tables, which then need none of their own.
fn needed(subject: &Subject) -> impl Iterator<Item = &Finding> {
    let alters = |finding: &Finding, what: &str| {
        [DATABASE_LOGGING, FUTURE_TABLES, KEY_ONLY, TABLE_LOGGING].contains(&finding.check.as_str())
            && finding.sql.as_ref().is_some_and(|sql| sql.starts_with(what))
    };
    let covered = subject.findings.iter().any(|finding| alters(finding, "ALTER DATABASE") && !subject.allows(finding));
    subject.findings.iter().filter(move |finding| !(covered && alters(finding, "ALTER TABLE")))
}

impl Fix<'_> {
    fn reasons(&self) -> String {
        let reason = |(message, resources): (_, &BTreeSet<_>)| {
            comment(&format!("{message} ({})", Vec::from_iter(resources.iter().copied()).join(", ")))
        };
        self.causes.iter().map(reason).collect()
    }
}

fn one_line(text: &str) -> String {
    text.replace(is_unsafe, " ")
}

fn comment(text: &str) -> String {
    wrap(&one_line(text), 110).iter().map(|line| format!("-- {line}\n")).collect()
}

/// A statement's place in the script, and why it is commented out.
fn judge(statement: &str, subject: &Subject, finding: &Finding) -> (usize, Option<&'static str>) {
    let heartbeat = subject.is_database() && finding.check == HEARTBEAT;
    let applies = |(_, (_, use_)): &(_, &(_, Use))| heartbeat || !matches!(use_, Use::Heartbeat);
    let user_is_missing = finding.sql.as_ref().is_some_and(|sql| sql.starts_with("CREATE USER"));
    let Some((rank, (_, use_))) = FORMS.iter().enumerate().filter(applies).find(|(_, (form, _))| fits(statement, form))
    else {
        return (FORMS.len(), Some("this kind of statement is not known to be safe"));
    };
    // A SQL shell may act on these even between double quotes.
    let is_odd = |text: &str| {
        text.contains(|c| is_unsafe(c) || ";&'\\\u{fffd}".contains(c))
            || ["--", "/*"].iter().any(|mark| text.contains(mark))
    };
    let odd = is_odd(statement) || (heartbeat && is_odd(&finding.object));
    let held = match use_ {
        _ if subject.allows(finding) => Some(ALLOWED),
        Use::Held(why) => Some(*why),
        _ if odd => Some("a name in the statement has characters that a SQL shell may misread"),
        _ if [OPERATOR_USER, CLIENT_USER].iter().any(|user| statement.contains(user)) => Some(PLACEHOLDER),
        _ if heartbeat && user_is_missing => Some("remove the dashes when the user exists"),
        Use::Live | Use::Heartbeat => None,
        _ if subject.is_database() => None,
        Use::Attaching if user_is_missing => Some("remove the dashes when the user exists"),
        Use::Attaching if finding.check == CONNECT_USER => None,
        Use::Reading if finding.check == NOT_CHECKED => None,
        Use::Attaching | Use::Reading => Some("the operator does not ask for this grant here"),
    };
    (rank, held)
}

fn fits(statement: &str, form: &str) -> bool {
    if form.contains('*') {
        return grants::for_views().any(|grant| fits(statement, &form.replace('*', &grant)));
    }
    let mut literals = form.split('@');
    let start = literals.next().and_then(|first| statement.strip_prefix(first));
    start.and_then(|rest| literals.try_fold(rest, |rest, literal| after_name(rest)?.strip_prefix(literal))) == Some("")
}

fn after_name(text: &str) -> Option<&str> {
    if let Some(rest) = text.strip_prefix(OPERATOR_USER).or(text.strip_prefix(CLIENT_USER)) {
        return Some(rest);
    }
    let (name, rest) = match text.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?,
        None => text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())),
    };
    (!name.is_empty()).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn live(message: &str, sql: &str) -> Vec<String> {
        live_under("Check", message, sql)
    }

    fn live_under(check: &str, message: &str, sql: &str) -> Vec<String> {
        let finding = Finding {
            check: check.into(),
            object: "OBJECT".into(),
            message: message.into(),
            sql: Some(sql.into()),
            blocking: true,
        };
        let subject = Subject {
            kind: "YStreamService",
            resource: "cdc/orders".into(),
            login: None,
            findings: vec![finding],
            allow_findings: vec![],
            omitted: 0,
            unchecked: Some(message.into()),
        };
        let report = Report {
            namespace: "dba".into(),
            name: "prod".into(),
            subjects: vec![subject],
            notes: vec![],
            open_gaps: vec![],
            last_chance_for_logging: false,
        };
        let script = write(&report, &[message.into()]);
        script.split(is_unsafe).filter(|line| !line.is_empty() && !line.starts_with("-- ")).map(Into::into).collect()
    }

    #[test]
    fn a_message_never_leaves_its_comment() {
        for message in ["a\nDROP USER HR;", "a\rDROP USER HR;", "a\u{2028}DROP USER HR;", &"DROP USER HR; ".repeat(40)]
        {
            assert_eq!(live(message, "ALTER SEQUENCE A.\"b c\" ORDER"), ["ALTER SEQUENCE A.\"b c\" ORDER;"]);
        }
    }

    #[test]
    fn a_services_grants_are_live_only_where_the_operator_asks_for_them() {
        for (check, sql, is_live) in [
            (CONNECT_USER, "GRANT YSTREAM_CAPTURE TO CDC", true),
            (CONNECT_USER, "GRANT CREATE SESSION TO CDC", true),
            (CONNECT_USER, "GRANT SELECT ON SYS.V_$YSTREAM_SERVER TO CDC", true),
            (CONNECT_USER, "GRANT SELECT ON SYS.DBA_USERS TO CDC", false),
            (CONNECT_USER, "CREATE USER CDC IDENTIFIED BY <password>; GRANT CREATE SESSION TO CDC", false),
            (CONNECT_USER, "GRANT SELECT ANY DICTIONARY TO CDC", false),
            (NOT_CHECKED, "GRANT SELECT ANY DICTIONARY TO OPERATOR", true),
            (NOT_CHECKED, "GRANT SELECT ON SYS.DBA_TABLES TO OPERATOR", true),
            (NOT_CHECKED, "GRANT SELECT ON SYS.USER$ TO OPERATOR", false),
            (NOT_CHECKED, "GRANT DBA TO OPERATOR", false),
            (HEARTBEAT, "GRANT UPDATE ON HR.SALARIES TO CDC", false),
            (HEARTBEAT, "GRANT SELECT ON HR.SALARIES TO CDC", false),
        ] {
            assert_eq!(!live_under(check, "why", sql).is_empty(), is_live, "{sql}");
        }
    }

    #[test]
    fn only_known_and_harmless_forms_are_live() {
        for sql in [
            "DROP USER HR",
            "GRANT YSTREAM_CAPTURE TO <user>",
            "GRANT YSTREAM_CAPTURE TO <client user>",
            "GRANT SELECT ANY DICTIONARY TO CDC",
            "ALTER DATABASE ARCHIVELOG",
            "ALTER USER SYS ACCOUNT UNLOCK",
            "ALTER TABLE A.B DROP COLUMN C",
            "ALTER SEQUENCE A.B ORDER\nDROP USER HR",
            "ALTER SEQUENCE A.\"B\nC\" ORDER",
            "ALTER SEQUENCE A.\"B;C\" ORDER",
            "ALTER SEQUENCE A.\"&B\" ORDER",
            "ALTER SEQUENCE A.\"B\" CYCLE --\" ORDER",
            "ALTER SEQUENCE A. ORDER",
        ] {
            assert_eq!(live("why", sql), [""; 0], "{sql}");
        }
    }
}
