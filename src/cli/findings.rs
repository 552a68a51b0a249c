//! What `doctor` or `check` has found, for its text, its JSON and its script.

use std::collections::BTreeSet;

use console::style;
use serde::{Serialize, Serializer};

use super::output::{count, notes, paragraph};
use crate::{
    api::{CheckName, DatabaseStatus, Finding, Key, Kind, Mode, ServiceStatus, Source},
    plan::checks::OPERATOR_USER,
    yashan::{error::grant_sql, grants::SWITCHOVER},
};

pub const LAST_CHANCE: &str = "the database has no service yet, so this is the last chance to enable database-level \
                               supplemental logging, which also covers future tables";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub namespace: String,
    pub name: String,
    pub subjects: Vec<Subject>,
    /// Why the subjects may not be all.
    pub notes: Vec<String>,
    /// What is worth knowing, and is no finding.
    pub remarks: Vec<String>,
    /// A line for each service that has some. No fix of a finding closes them.
    pub open_gaps: Vec<String>,
    /// Database-level logging is off, and the first service will rule it out.
    pub last_chance_for_logging: bool,
    #[serde(flatten)]
    pub server: Server,
}

/// What decides how a script is run, as far as it is known.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Server {
    pub mode: Option<Mode>,
    pub separation_of_duties: Option<bool>,
}

impl Server {
    pub fn of(status: &DatabaseStatus) -> Self {
        Self { mode: status.mode, separation_of_duties: status.separation_of_duties }
    }
}

/// A database or a service, and what its checks found.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Subject {
    #[serde(serialize_with = "kind_name")]
    pub kind: Kind,
    pub resource: String,
    /// Where its user is named. A finding has a placeholder for a name that the database has not confirmed.
    #[serde(skip)]
    pub login: Option<Source>,
    pub findings: Vec<Finding>,
    pub allow_findings: Vec<CheckName>,
    /// Statements for what it may never do: a switchover for a database, and a snapshot for a service.
    pub optional_grants: Vec<String>,
    /// How many more there are than the status lists.
    pub omitted: usize,
    /// Why the findings may be missing or old.
    pub unchecked: Option<String>,
}

fn kind_name<S: Serializer>(kind: &Kind, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(kind)
}

pub fn is_last_chance(status: &DatabaseStatus) -> bool {
    status.slots_used == Some(0) && status.supplemental_logging.as_ref().is_some_and(Vec::is_empty)
}

/// For a database that may have a standby, and whose operator is not known to be allowed a switchover.
pub fn switchover_grant(status: &DatabaseStatus) -> Vec<String> {
    let only_primaries = status.instances.iter().all(|instance| instance.role.as_deref() == Some("Primary"));
    if status.instances.len() < 2 || only_primaries || status.switchover_granted == Some(true) {
        return Vec::new();
    }
    vec![grant_sql(&[SWITCHOVER.into()], status.user.as_deref().unwrap_or(OPERATOR_USER))]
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
    let subjects: Vec<_> = reports.iter().flat_map(|report| &report.subjects).collect();
    let to_fix: usize = subjects.iter().map(|subject| subject.to_fix().count() + subject.omitted).sum();
    let unchecked = subjects.iter().filter(|subject| subject.unchecked.is_some()).count();
    let has_findings = subjects.iter().any(|subject| !subject.findings.is_empty());
    let mut text = match (to_fix, unchecked) {
        (0, 0) if has_findings => "No findings, except allowed ones.".into(),
        (0, 0) => "No findings.".into(),
        (_, 0) => format!("{}.", count(to_fix, "finding")),
        (0, _) => format!("{} not checked.", count(unchecked, "resource")),
        _ => format!("{}; {} not checked.", count(to_fix, "finding"), count(unchecked, "resource")),
    };
    let has_sql = subjects.iter().flat_map(|subject| subject.to_fix()).any(|finding| finding.sql.is_some());
    if has_sql {
        text += " Add --sql for a script to give to the DBA.";
        return text;
    }
    if let Some(uses) = not_granted(subjects) {
        text += &format!(" More grants are needed for {uses}; --sql prints them.");
    }
    if reports.iter().any(|report| report.last_chance_for_logging) {
        text += " If you want that logging, --sql prints its statements.";
    }
    text
}

/// What the optional grants of these subjects are for, if they have any.
pub fn not_granted<'a>(subjects: impl IntoIterator<Item = &'a Subject>) -> Option<String> {
    let lacking = subjects.into_iter().filter(|subject| !subject.optional_grants.is_empty());
    let uses: BTreeSet<_> = lacking.map(Subject::optional_use).collect();
    (!uses.is_empty()).then(|| Vec::from_iter(uses).join(" and "))
}

impl Report {
    pub fn is_well(&self) -> bool {
        self.subjects.iter().all(Subject::is_well)
    }

    /// With at most `limit` findings of each subject.
    pub fn text(&self, limit: usize) -> String {
        let mut text: String = self.subjects.iter().map(|subject| subject.text(limit)).collect();
        text += &notes(&self.notes);
        text += &notes(&self.open_gaps);
        if self.last_chance_for_logging {
            text += &notes(&[LAST_CHANCE.into()]);
        }
        text + &notes(&self.remarks)
    }
}

impl Subject {
    /// With nothing found yet.
    pub fn new(kind: Kind, resource: String) -> Self {
        Self {
            kind,
            resource,
            login: None,
            findings: Vec::new(),
            allow_findings: Vec::new(),
            optional_grants: Vec::new(),
            omitted: 0,
            unchecked: None,
        }
    }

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
        self.kind == Kind::Database
    }

    pub fn optional_use(&self) -> &'static str {
        if self.is_database() { "a switchover by the operator" } else { "a client's snapshot" }
    }

    /// Why its findings are not the whole truth.
    pub fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        if let Some(why) = &self.unchecked {
            caveats.push(format!("not checked: {why}"));
        }
        if self.omitted > 0 {
            let listed = self.findings.len();
            let all = listed + self.omitted;
            caveats.push(format!(
                "its status lists only {listed} of {all} findings; fix these, then run doctor again for the rest"
            ));
        }
        caveats
    }

    fn text(&self, limit: usize) -> String {
        let verdict = if self.is_well() { format!("  {}", style("ok").green()) } else { String::new() };
        let mut text = format!("{}{verdict}\n", style(format!("{} {}", self.kind, self.resource)).bold());
        for finding in self.findings.iter().take(limit) {
            text += &self.finding_text(finding);
        }
        if self.findings.len() > limit {
            text += &format!("  And {} more; --sql and -o json show all findings.\n", self.findings.len() - limit);
        }
        for caveat in self.caveats() {
            text += &paragraph(2, &style(caveat).yellow().to_string());
        }
        text
    }

    fn finding_text(&self, finding: &Finding) -> String {
        let weight = if finding.blocking {
            style("blocking").red()
        } else if self.allows(finding) {
            style("allowed ").dim()
        } else {
            style("warning ").yellow()
        };
        let mut text = format!("  {weight}  {}  {}\n", finding.check, finding.object);
        text += &paragraph(4, &finding.message);
        if let Some(sql) = &finding.sql {
            text += &format!("    fix: {}\n", short_fix(sql));
        }
        text
    }
}

/// Of a long list of statements, only the first.
fn short_fix(sql: &str) -> String {
    match statements(sql).as_slice() {
        [first, rest @ ..] if rest.len() > 4 => format!("{}, and {} more statements", style(first).cyan(), rest.len()),
        _ => style(sql).cyan().to_string(),
    }
}
