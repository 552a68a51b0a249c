//! `doctor --sql`. A DBA runs this with full rights, and its text comes from statuses that others
//! can influence. So a statement is live only if it has one of a few known, harmless forms.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    findings::Report,
    output::{is_unsafe, wrap},
};

#[derive(Clone, Copy)]
enum Use {
    Live,
    /// Live for the operator's own user. A service's author chooses its `connectUser`.
    OfDatabase,
    Held(&'static str),
}

const PLACEHOLDER: &str = "fill in the placeholder first";

/// In the order in which they are to run. `@` is one name.
const FORMS: [(&str, Use); 13] = [
    ("ALTER DATABASE ARCHIVELOG", Use::Held("it needs the database restarted into MOUNT")),
    ("ALTER SYSTEM SET STREAM_POOL_SIZE = 50", Use::Live),
    ("ALTER DATABASE ADD SUPPLEMENTAL LOG DATA (PRIMARY KEY) COLUMNS", Use::Live),
    ("ALTER DATABASE ADD SUPPLEMENTAL LOG TABLE TYPE (HEAP)", Use::Live),
    ("ALTER DATABASE ADD SUPPLEMENTAL LOG TABLE TYPE (TAC)", Use::Live),
    ("CREATE USER @ IDENTIFIED BY <password>", Use::Held(PLACEHOLDER)),
    ("ALTER USER @ ACCOUNT UNLOCK", Use::Held("the account may be locked on purpose")),
    ("GRANT CREATE SESSION TO @", Use::OfDatabase),
    ("GRANT YSTREAM_CAPTURE TO @", Use::OfDatabase),
    ("GRANT SELECT ANY DICTIONARY TO @", Use::OfDatabase),
    ("ALTER TABLE @.@ ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS", Use::Live),
    ("ALTER SEQUENCE @.@ ORDER", Use::Live),
    ("ALTER TABLE @.@ DROP COLUMN @", Use::Held("it destroys a column that applications may use")),
];

#[derive(Default)]
struct Cure<'a> {
    /// The resources that report each message.
    causes: BTreeMap<&'a str, BTreeSet<&'a str>>,
    held: Option<&'static str>,
}

pub fn write(report: &Report, warnings: &[String]) -> String {
    let mut cures = BTreeMap::<_, Cure>::new();
    let mut by_hand = Cure::default();
    for subject in &report.subjects {
        for finding in &subject.findings {
            let statements = finding.sql.as_deref().map(split).unwrap_or_default();
            if statements.is_empty() {
                by_hand.causes.entry(&finding.message).or_default().insert(&subject.resource);
            }
            for statement in statements {
                let (rank, held) = judge(statement, subject.is_database());
                let cure = cures.entry((rank, statement)).or_insert_with(|| Cure { held, ..Cure::default() });
                cure.causes.entry(&finding.message).or_default().insert(&subject.resource);
            }
        }
    }

    let mut text = comment(&format!("Cures for YashanDatabase {}/{}.", report.namespace, report.name));
    text += &comment("Read them, then run them on the primary as a DBA.");
    let caveats = report.subjects.iter().flat_map(|subject| {
        subject.caveats().into_iter().map(|caveat| format!("{} {}: {caveat}", subject.kind, subject.resource))
    });
    for gap in warnings.iter().chain(&report.notes).cloned().chain(caveats) {
        text += &comment(&format!("INCOMPLETE: {gap}"));
    }
    for ((_, statement), cure) in &cures {
        text += &format!("\n{}", cure.reasons());
        text += &match cure.held {
            Some(why) => format!("{}-- {};\n", comment(&format!("NOT RUN: {why}.")), one_line(statement)),
            None => format!("{statement};\n"),
        };
    }
    if !by_hand.causes.is_empty() {
        text += &format!("\n{}{}", comment("No statement cures these:"), by_hand.reasons());
    } else if cures.is_empty() {
        text += &format!("\n{}", comment("No findings."));
    }
    text
}

impl Cure<'_> {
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

/// At each semicolon that is not part of a quoted name.
fn split(sql: &str) -> Vec<&str> {
    let mut quoted = false;
    let parts = sql.split(|c| {
        quoted ^= c == '"';
        c == ';' && !quoted
    });
    parts.map(str::trim).filter(|part| !part.is_empty()).collect()
}

/// A statement's place in the script, and why it is commented out.
fn judge(statement: &str, of_database: bool) -> (usize, Option<&'static str>) {
    let Some((rank, (_, use_))) = FORMS.iter().enumerate().find(|(_, (form, _))| fits(statement, form)) else {
        let why = if statement.ends_with("<user>") { PLACEHOLDER } else { "its form is not known to be harmless" };
        return (FORMS.len(), Some(why));
    };
    // A SQL shell may act on these even between double quotes.
    let odd = statement.contains(|c| is_unsafe(c) || ";&'\\\u{fffd}".contains(c))
        || ["--", "/*"].iter().any(|mark| statement.contains(mark));
    let held = match use_ {
        Use::Held(why) => Some(*why),
        _ if odd => Some("a name in it has characters that a SQL shell may misread"),
        Use::OfDatabase if !of_database => Some("create the user first"),
        Use::OfDatabase | Use::Live => None,
    };
    (rank, held)
}

fn fits(statement: &str, form: &str) -> bool {
    let mut literals = form.split('@');
    let start = literals.next().and_then(|first| statement.strip_prefix(first));
    start.and_then(|rest| literals.try_fold(rest, |rest, literal| after_name(rest)?.strip_prefix(literal))) == Some("")
}

fn after_name(text: &str) -> Option<&str> {
    let (name, rest) = match text.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?,
        None => text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())),
    };
    (!name.is_empty()).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::{super::findings::Subject, *};
    use crate::api::Finding;

    fn live(message: &str, sql: &str) -> Vec<String> {
        let finding = Finding {
            check: "Check".into(),
            object: "OBJECT".into(),
            message: message.into(),
            sql: Some(sql.into()),
            blocking: true,
        };
        let subject = Subject {
            kind: "YStreamService",
            resource: "cdc/orders".into(),
            findings: vec![finding],
            omitted: 0,
            unchecked: Some(message.into()),
        };
        let report = Report { namespace: "dba".into(), name: "prod".into(), subjects: vec![subject], notes: vec![] };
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
    fn only_known_and_harmless_forms_are_live() {
        for sql in [
            "DROP USER HR",
            "GRANT YSTREAM_CAPTURE TO <user>",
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
