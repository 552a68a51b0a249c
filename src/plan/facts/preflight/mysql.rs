//! The checks that only mysql mode needs.

use super::{
    faults::Survey,
    finding::{blind_spot, finding},
};
use crate::{
    api::Finding,
    plan::{
        checks::{AUTO_INCREMENT, NOT_CHECKED},
        ledger::Claim,
        text::few,
    },
    yashan::{
        call::Call,
        dictionary::{AutoIncrement, Dictionary},
        names::TableName,
        release::Release,
        scope::Scope,
        view::Row,
    },
};

const VIEW: &str = "INFORMATION_SCHEMA.TABLES";

impl<'a> Survey<'a> {
    fn auto_increment(self) -> Option<&'a AutoIncrement> {
        self.dictionary.mysql.as_ref()?.auto_increment.as_ref().ok()
    }

    fn parses_auto_increment(self) -> bool {
        Release::of(&self.view.version).is_some_and(Release::parses_auto_increment)
    }

    pub(super) fn is_skipped_for_auto_increment(self, name: &TableName) -> bool {
        self.auto_increment().is_some_and(|found| found.tables.contains(name)) && !self.parses_auto_increment()
    }

    /// For a release that parses such tables. Most tables have such a column, so they share one finding.
    pub(super) fn auto_increment_targets(self) -> Option<Finding> {
        let found = self.auto_increment()?;
        if !self.parses_auto_increment() {
            return None;
        }
        let tables: Vec<_> = self.read_by_client().filter(|name| found.tables.contains(name)).collect();
        let first = tables.first()?;
        let message = format!(
            "YashanDB supports a table with an auto-increment column only if the changes go to MySQL, or to YashanDB \
             in mysql mode: {}; if they do, add {AUTO_INCREMENT} to spec.allowFindings",
            few(&tables, ", ")
        );
        Some(finding(AUTO_INCREMENT, first, message, None, false))
    }

    /// For a release that skips such tables.
    pub(super) fn unseen_auto_increment(self) -> Option<Finding> {
        const WHAT: &str = "auto-increment columns";
        let mysql = self.dictionary.mysql.as_ref()?;
        if self.parses_auto_increment() {
            return None;
        }
        let found = match &mysql.auto_increment {
            Ok(found) => found,
            Err(error) => return Some(blind_spot(WHAT, VIEW, error, self.user)),
        };
        let hidden: Vec<_> = self.read_by_client().filter(|name| !found.shown.contains(name)).collect();
        if hidden.is_empty() {
            return None;
        }
        let message = format!(
            "{WHAT} could not be checked, because {VIEW} hides {} from {}; let this user read the tables, or add \
             {NOT_CHECKED} to spec.allowFindings",
            few(&hidden, ", "),
            self.user
        );
        Some(finding(NOT_CHECKED, VIEW, message, Some(format!("GRANT SELECT ANY TABLE TO {}", self.user)), true))
    }
}

/// What a service that was made by hand may not capture, in the dictionary's spelling. Its entries may have been folded
/// to a case that matches no table.
pub fn in_doubt(row: &Row, claim: Option<&Claim>, dictionary: &Dictionary) -> Scope {
    let is_made_by_us = claim.is_some_and(|claim| claim.admits.is_some());
    match (&dictionary.mysql, &row.config) {
        (Some(mysql), Some(config)) if !is_made_by_us => mysql.spellings.missed_by(config.entries()),
        _ => Scope::default(),
    }
}

pub fn other_case(row: &Row, claim: Option<&Claim>, dictionary: &Dictionary) -> Option<Finding> {
    let missed = in_doubt(row, claim, dictionary);
    let fix = Call::AddTables(missed.batches().into_iter().next()?).sql(&row.name);
    let listed = row.config.as_ref()?.entries_of(&missed.in_upper_case());
    let message = format!(
        "{} lists {}, but the dictionary has {}, and YashanDB's manual does not say whether case matters here. If the \
         changes arrive, add {NOT_CHECKED} to spec.allowFindings. If not, set spec.state: Stopped, and run in yashan \
         syntax: {fix} Then start the service, and load these tables again",
        row.name,
        few(listed.names(), ", "),
        few(missed.names(), ", ")
    );
    Some(finding(NOT_CHECKED, "DBA_YSTREAM_TABLES", message, None, false))
}
