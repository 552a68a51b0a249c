//! `doctor --sql` and `check --sql`. A DBA runs this with full rights, and its text comes from names
//! and statuses that others can influence. So a statement is live only if it has one of a few known,
//! harmless forms.

mod forms;
mod person;

use std::collections::{BTreeMap, BTreeSet};

use self::{
    forms::{DATABASE_LEVEL, Verdict},
    person::Person,
};
use super::{
    findings::{LAST_CHANCE, Report, Server, Subject, not_granted},
    output::{is_unsafe, wrap},
};
use crate::{
    api::{Finding, Mode, Source},
    plan::checks::{CLIENT_USER, DATABASE_LOGGING, FUTURE_TABLES, KEY_ONLY, OPERATOR_USER, TABLE_LOGGING},
    yashan::syntax::switch_to,
};

/// What a report's findings call for.
#[derive(Default)]
struct Script<'a> {
    fixes: BTreeMap<Statement, Fix<'a>>,
    /// The findings that have no statement.
    by_hand: Causes<'a>,
    /// The optional grants, by what they are for.
    offers: BTreeMap<&'static str, BTreeSet<String>>,
    users: Users<'a>,
}

/// In the order in which they are to run.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Statement {
    person: Person,
    rank: usize,
    sql: String,
}

#[derive(PartialEq)]
struct Fix<'a> {
    causes: Causes<'a>,
    /// Why the statement is commented out.
    held: Option<&'static str>,
}

/// The resources that report each message.
#[derive(Default, PartialEq)]
struct Causes<'a>(BTreeMap<&'a str, BTreeSet<&'a str>>);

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
        let Some(login) = &subject.login else { return statement.into() };
        if !statement.contains(CLIENT_USER) {
            return statement.into();
        }
        let index = self.clients.iter().position(|known| *known == login).unwrap_or(self.clients.len());
        if index == self.clients.len() {
            self.clients.push(login);
        }
        statement.replace(CLIENT_USER, &client_placeholder(index))
    }

    fn legend(&self) -> String {
        let mut text = String::new();
        if let Some(login) = self.operator {
            text += &legend_line(OPERATOR_USER, login);
        }
        for (index, login) in self.clients.iter().enumerate() {
            text += &legend_line(&client_placeholder(index), login);
        }
        text
    }
}

fn legend_line(placeholder: &str, login: &Source) -> String {
    let Source { secret, keys: [user, password] } = login;
    comment(&format!("{placeholder} is the key {user} of Secret {secret}. Its <password> is the key {password}."))
}

fn client_placeholder(index: usize) -> String {
    if index == 0 { CLIENT_USER.into() } else { format!("<client user {}>", index + 1) }
}

pub fn write(report: &Report, warnings: &[String]) -> String {
    let mut script = Script::default();
    for subject in &report.subjects {
        for finding in needed(subject) {
            script.add(report, subject, finding);
        }
    }
    for subject in &report.subjects {
        script.offer(report, subject);
    }
    let omissions = omissions(report, warnings);

    let mut text = comment(&format!("Fixes for YashanDatabase {}/{}.", report.namespace, report.name));
    text += &how_to_run(&report.server);
    text += &script.users.legend();
    for line in &report.open_gaps {
        text += &comment(&format!("No statement brings back a missed change. {line}"));
    }
    for remark in &report.remarks {
        text += &comment(&format!("NOTE: {remark}."));
    }
    for omission in &omissions {
        text += &comment(&format!("INCOMPLETE: {omission}"));
    }
    if report.subjects.iter().any(|subject| subject.is_database() && subject.unchecked.is_some()) {
        text += &comment(
            "Generate this script again when the database can be read, and before its first service is created. That \
             is the last chance to enable database-level supplemental logging.",
        );
    }
    if !has_parts(&report.server) {
        text += &session(&report.server);
    }
    if report.last_chance_for_logging {
        text += &script.last_chance();
    }
    text += &script.statements(&report.server);
    text += &script.optional_parts(&report.server);
    if !script.by_hand.0.is_empty() {
        text += &format!("\n{}{}", comment("No SQL statement fixes these findings:"), script.by_hand.text());
    } else if script.fixes.is_empty() {
        let verdict = match not_granted(&report.subjects) {
            _ if !omissions.is_empty() => "Nothing to run; see INCOMPLETE above.".into(),
            Some(uses) => format!("No findings. The optional grants above are needed for {uses}."),
            None => "No findings.".into(),
        };
        text += &format!("\n{}", comment(&verdict));
    }
    text
}

/// A script in parts also works without separation of duties, so it is made unless that is known to be off.
fn has_parts(server: &Server) -> bool {
    server.separation_of_duties != Some(false)
}

fn how_to_run(server: &Server) -> String {
    let mut text = comment(match server.separation_of_duties {
        Some(false) => "Read them, then run them on the primary as SYS.",
        Some(true) => {
            "Separation of duties is on. Read the parts, then run them in order on the primary, each as its user."
        }
        None => {
            "Read them, then run them on the primary as SYS. If ENABLE_SEPARATE_DUTY is TRUE, run each part as its user."
        }
    });
    if server.mode.is_none() {
        text += &comment("If the database is in mysql mode, begin each session with this statement:");
        text += &format!("-- {};\n", switch_to(Mode::Yashan));
    }
    if server.mode == Some(Mode::Mysql) && has_parts(server) {
        text += &comment(
            "Each part needs the privilege ALTER SESSION. SECURITOR does not have it at first; see docs/mysql.md.",
        );
    }
    text
}

/// What each person runs first.
fn session(server: &Server) -> String {
    if server.mode != Some(Mode::Mysql) {
        return String::new();
    }
    let why = comment("The database is in mysql mode, and these statements are in yashan syntax.");
    format!("\n{why}{};\n", switch_to(Mode::Yashan))
}

fn heading(person: &Person, server: &Server) -> String {
    format!("\n{}{}", comment(&format!("PART: run as {}.", who(person, server))), session(server))
}

fn who(person: &Person, server: &Server) -> String {
    match server.separation_of_duties {
        Some(true) => person.name().into(),
        None if *person != Person::Sys => format!("{} (or as SYS, without separation of duties)", person.name()),
        _ => Person::Sys.name().into(),
    }
}

/// Why the script may lack something.
fn omissions(report: &Report, warnings: &[String]) -> Vec<String> {
    let mut omissions = [warnings, &report.notes].concat();
    for subject in &report.subjects {
        for caveat in subject.caveats() {
            omissions.push(format!("{} {}: {caveat}", subject.kind, subject.resource));
        }
    }
    omissions
}

/// Logging at the database's level covers the tables, which then need none of their own.
fn needed(subject: &Subject) -> Vec<&Finding> {
    let mut findings: Vec<_> = subject.findings.iter().collect();
    if findings.iter().any(|finding| adds_logging(finding, "ALTER DATABASE") && !subject.allows(finding)) {
        findings.retain(|finding| !adds_logging(finding, "ALTER TABLE"));
    }
    findings
}

/// Whether it is about logging, and its fix begins with this command.
fn adds_logging(finding: &Finding, command: &str) -> bool {
    [DATABASE_LOGGING, FUTURE_TABLES, KEY_ONLY, TABLE_LOGGING].contains(&finding.check.as_str())
        && finding.sql.as_ref().is_some_and(|sql| sql.starts_with(command))
}

impl<'a> Script<'a> {
    fn add(&mut self, report: &'a Report, subject: &'a Subject, finding: &'a Finding) {
        let statements = finding.sql.as_deref().map(forms::split).unwrap_or_default();
        if statements.is_empty() && !subject.allows(finding) {
            self.by_hand.add(subject, finding);
        }
        let mut person = Person::Sys;
        for statement in statements {
            if has_parts(&report.server) {
                person = Person::of(statement, person);
            }
            let Verdict { rank, held } = forms::judge(statement, subject, finding);
            let sql = self.users.label(statement, subject, report);
            let place = Statement { person: person.clone(), rank, sql };
            let fix = self.fixes.entry(place).or_insert(Fix { causes: Causes::default(), held });
            // It is live if any one finding lets it be.
            fix.held = fix.held.and(held);
            fix.causes.add(subject, finding);
        }
    }

    /// A statement that a finding calls for is not offered again.
    fn offer(&mut self, report: &'a Report, subject: &'a Subject) {
        for statement in subject.optional_grants.iter().filter(|statement| forms::may_be_offered(statement)) {
            let sql = self.users.label(statement, subject, report);
            if self.fixes.keys().all(|needed| needed.sql != sql) {
                self.offers.entry(subject.optional_use()).or_default().insert(sql);
            }
        }
    }

    fn optional_parts(&self, server: &Server) -> String {
        let person = who(&Person::Securitor, server);
        let mut text = String::new();
        for (purpose, statements) in &self.offers {
            let title = format!("OPTIONAL PART: for {purpose}, remove the dashes, and run as {person}.");
            text += &format!("\n{}", comment(&title));
            for statement in statements {
                text += &format!("-- {statement};\n");
            }
        }
        text
    }

    /// Offers database-level logging, unless the script enables it anyway.
    fn last_chance(&self) -> String {
        let mut text = format!("\n{}", comment(&format!("NOTE: {LAST_CHANCE}.")));
        if self.fixes.keys().any(|statement| DATABASE_LEVEL.contains(&statement.sql.as_str())) {
            return text;
        }
        text += &comment(
            "NOT RUN: this logging adds redo for every table. A service that lists its tables does not need it.",
        );
        for statement in DATABASE_LEVEL {
            text += &format!("-- {statement};\n");
        }
        text
    }

    /// Neighbours share the comments that they have in common.
    fn statements(&self, server: &Server) -> String {
        let mut text = String::new();
        let mut previous: Option<&Fix> = None;
        let mut part = None;
        for (Statement { person, sql, .. }, fix) in &self.fixes {
            if has_parts(server) && part != Some(person) {
                text += &heading(person, server);
                part = Some(person);
                previous = None;
            }
            if previous.is_none_or(|previous| previous.causes != fix.causes) {
                text += &format!("\n{}", fix.causes.text());
            }
            match fix.held {
                None => text += &format!("{sql};\n"),
                Some(why) => {
                    if previous != Some(fix) {
                        text += &comment(&format!("NOT RUN: {why}."));
                    }
                    text += &format!("-- {};\n", one_line(sql));
                }
            }
            previous = Some(fix);
        }
        text
    }
}

impl<'a> Causes<'a> {
    fn add(&mut self, subject: &'a Subject, finding: &'a Finding) {
        self.0.entry(&finding.message).or_default().insert(&subject.resource);
    }

    fn text(&self) -> String {
        let mut text = String::new();
        for (message, resources) in &self.0 {
            let resources: Vec<_> = resources.iter().copied().collect();
            text += &comment(&format!("{message} ({})", resources.join(", ")));
        }
        text
    }
}

fn one_line(text: &str) -> String {
    text.replace(is_unsafe, " ")
}

fn comment(text: &str) -> String {
    wrap(&one_line(text), 110).iter().map(|line| format!("-- {line}\n")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        api::Kind,
        plan::checks::{CONNECT_USER, HEARTBEAT, NOT_CHECKED},
    };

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
            kind: Kind::Service,
            resource: "cdc/orders".into(),
            login: None,
            findings: vec![finding],
            allow_findings: vec![],
            optional_grants: vec![sql.into()],
            omitted: 0,
            unchecked: Some(message.into()),
        };
        let report =
            Report { subjects: vec![subject], remarks: vec![message.into()], ..empty_report(Server::default()) };
        let script = write(&report, &[message.into()]);
        script.split(is_unsafe).filter(|line| !line.is_empty() && !line.starts_with("-- ")).map(Into::into).collect()
    }

    fn empty_report(server: Server) -> Report {
        Report {
            namespace: "dba".into(),
            name: "prod".into(),
            subjects: vec![],
            notes: vec![],
            remarks: vec![],
            open_gaps: vec![],
            last_chance_for_logging: false,
            server,
        }
    }

    #[test]
    fn parts_in_mysql_mode_say_that_securitor_lacks_alter_session() {
        for (mode, separate, says) in
            [(Mode::Mysql, true, true), (Mode::Mysql, false, false), (Mode::Yashan, true, false)]
        {
            let report = empty_report(Server { mode: Some(mode), separation_of_duties: Some(separate) });
            assert_eq!(write(&report, &[]).contains("SECURITOR does not have it"), says);
        }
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
