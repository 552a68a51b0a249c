//! What `doctor` or `check` has found, for its text, its JSON and its script.

use console::style;
use serde::Serialize;

use super::output::{count, paragraph};
use crate::api::{CheckName, DatabaseStatus, Finding, Key, Kind, ServiceStatus, Source};

pub const LAST_CHANCE: &str = "the database has no service yet, so this is the last chance to enable database-level \
                               supplemental logging, which also covers future tables";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub namespace: String,
    pub name: String,
    pub subjects: Vec<Subject>,
    pub notes: Vec<String>,
    /// A line for each service that has some. No fix of a finding closes them.
    pub open_gaps: Vec<String>,
    /// Database-level logging is off, and the first service will rule it out.
    pub last_chance_for_logging: bool,
}

/// A database or a service, and what its checks found.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Subject {
    pub kind: &'static str,
    pub resource: String,
    /// Where its user is named. A finding has a placeholder for a name that the database has not confirmed.
    #[serde(skip)]
    pub login: Option<Source>,
    pub findings: Vec<Finding>,
    pub allow_findings: Vec<CheckName>,
    /// How many more there are than the status lists.
    pub omitted: usize,
    /// Why the findings may be missing or old.
    pub unchecked: Option<String>,
}

pub fn is_last_chance(status: &DatabaseStatus) -> bool {
    status.slots_used == Some(0) && status.supplemental_logging.as_ref().is_some_and(Vec::is_empty)
}

/// For a command that is about something else, and must not seem to say that the stream is complete.
pub fn open_gaps(Key { namespace, name }: &Key, status: &ServiceStatus) -> Option<String> {
    if status.gaps.is_empty() {
        return None;
    }
    let gaps = count(status.gaps.len(), "open gap");
    Some(format!("YStreamService {namespace}/{name} has {gaps}; see: kubectl ystream ack {name} -n {namespace}"))
}

/// The user has accepted it, so it is shown and needs no attention.
pub fn is_allowed(allow_findings: &[CheckName], finding: &Finding) -> bool {
    !finding.blocking && allow_findings.iter().any(|check| check.name() == finding.check)
}

/// At each semicolon that is not part of a quoted name.
pub fn statements(sql: &str) -> Vec<&str> {
    let mut quoted = false;
    let parts = sql.split(|c| {
        quoted ^= c == '"';
        c == ';' && !quoted
    });
    parts.map(str::trim).filter(|part| !part.is_empty()).collect()
}

pub fn summary(reports: &[Report]) -> String {
    let subjects = || reports.iter().flat_map(|report| &report.subjects);
    let total = subjects().map(|it| it.to_fix().count() + it.omitted).sum();
    let mut text = match (total, subjects().filter(|it| it.unchecked.is_some()).count()) {
        (0, 0) if subjects().any(|it| !it.findings.is_empty()) => "No findings, except allowed ones.".into(),
        (0, 0) => "No findings.".into(),
        (total, 0) => format!("{}.", count(total, "finding")),
        (0, unchecked) => format!("{} not checked.", count(unchecked, "resource")),
        (total, unchecked) => format!("{}; {} not checked.", count(total, "finding"), count(unchecked, "resource")),
    };
    let has_sql = subjects().flat_map(Subject::to_fix).any(|finding| finding.sql.is_some());
    if has_sql {
        text += " Add --sql for a script to give to the DBA.";
    } else if reports.iter().any(|report| report.last_chance_for_logging) {
        text += " If you want that logging, --sql prints its statements.";
    }
    text
}

impl Report {
    pub fn is_well(&self) -> bool {
        self.subjects.iter().all(Subject::is_well)
    }

    /// With at most `limit` findings of each subject.
    pub fn text(&self, limit: usize) -> String {
        let notes = self
            .notes
            .iter()
            .chain(&self.open_gaps)
            .map(String::as_str)
            .chain(self.last_chance_for_logging.then_some(LAST_CHANCE));
        let notes = notes.map(|note| paragraph(0, &format!("Note: {note}.")));
        self.subjects.iter().map(|subject| subject.text(limit)).chain(notes).collect()
    }
}

impl Subject {
    fn is_well(&self) -> bool {
        self.to_fix().next().is_none() && self.omitted == 0 && self.unchecked.is_none()
    }

    pub fn allows(&self, finding: &Finding) -> bool {
        is_allowed(&self.allow_findings, finding)
    }

    fn to_fix(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| !self.allows(finding))
    }

    pub fn is_database(&self) -> bool {
        self.kind == Kind::Database.names().1
    }

    /// Why its findings are not the whole truth.
    pub fn caveats(&self) -> Vec<String> {
        let cut = (self.omitted > 0).then(|| {
            let (listed, all) = (self.findings.len(), self.findings.len() + self.omitted);
            format!("its status lists only {listed} of {all} findings; fix these, then run doctor again for the rest")
        });
        self.unchecked.iter().map(|why| format!("not checked: {why}")).chain(cut).collect()
    }

    fn text(&self, limit: usize) -> String {
        let verdict = if self.is_well() { format!("  {}", style("ok").green()) } else { String::new() };
        let mut text = format!("{}{verdict}\n", style(format!("{} {}", self.kind, self.resource)).bold());
        for finding in self.findings.iter().take(limit) {
            let weight = match finding.blocking {
                true => style("blocking").red(),
                false if self.allows(finding) => style("allowed ").dim(),
                false => style("warning ").yellow(),
            };
            text += &format!("  {weight}  {}  {}\n{}", finding.check, finding.object, paragraph(4, &finding.message));
            text.extend(finding.sql.iter().map(|sql| match &statements(sql)[..] {
                [first, rest @ ..] if rest.len() > 4 => {
                    format!("    fix: {}, and {} more statements\n", style(first).cyan(), rest.len())
                }
                _ => format!("    fix: {}\n", style(sql).cyan()),
            }));
        }
        if let more @ 1.. = self.findings.len().saturating_sub(limit) {
            text += &format!("  And {more} more; --sql and -o json show all findings.\n");
        }
        text + &self.caveats().iter().map(|it| paragraph(2, &style(it).yellow().to_string())).collect::<String>()
    }
}
