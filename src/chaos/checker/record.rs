//! The checker's own record: what has truly happened, and what of it the operator was shown.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use yasim_model::{Instance, Millis, Scn, ServiceTruth};

use super::{history::History, name::Name, stream::Cause, tables::Tables, verdict::Verdicts};
use crate::api::Key;

#[derive(Clone, Default)]
pub struct Checker {
    pub verdicts: Verdicts,
    /// By the SCN of their CREATE, which no two share.
    pub(super) services: BTreeMap<Scn, History>,
    pub(super) names: BTreeMap<String, Name>,

    /// When an instance, a link or a role last changed.
    pub(super) disturbed_at: Millis,
    /// When an instance was last seen unwell, or changed.
    pub(super) upset_at: Millis,
    pub(super) roles_have_changed: bool,
    pub(super) was_restored: bool,
    /// The roles have changed twice, with no reading between that was saved.
    pub(super) may_have_failed_back: bool,
    /// The tables that were ever without whole rows.
    pub(super) spoiled: BTreeSet<&'static str>,

    /// When each instance was first read.
    pub(super) read_since: BTreeMap<Instance, Millis>,
    /// The last reading of the rightful primary.
    pub(super) primary_read: Option<PrimaryReading>,
    /// Failovers and switchovers since then.
    pub(super) role_changes: u32,
    /// Those since the last such reading that was saved.
    pub(super) unsaved_role_changes: u32,
    /// The highest reset number that was shown.
    pub(super) reset_shown: u64,
    /// The highest that was shown in a pass that could save.
    pub(super) reset_saved: u64,
    /// The tables at the last reading of the dictionary, unless that was not whole.
    pub(super) tables_read: Option<Tables>,
    /// The same, though it was not whole. Such a reading may still have shown them.
    pub(super) tables_glimpsed: Option<Tables>,
    /// A transaction was open at the last reading of the dictionary.
    pub(super) transaction_read: bool,
    /// By the UID of their maintenance.
    pub(super) requests: BTreeMap<String, Request>,
    /// The UIDs of the maintenances that were once shown with nothing in their way.
    pub(super) unblocked: BTreeSet<String>,

    pub(super) saved_at: Millis,
    pub(super) crashes: Crashes,
    /// When the operator last started, or was shown a step of the wall clock.
    pub(super) era: Millis,
    /// The offset of the wall clock, as last shown.
    pub(super) wall_offset: Millis,
    pub(super) clock_steps: Vec<ClockStep>,

    pub(super) warnings: Vec<Warning>,
    pub(super) beat_at: Millis,
    /// The ids of the gaps that each resource has shown, by its UID.
    pub(super) gap_ids: BTreeMap<String, BTreeSet<i64>>,
}

#[derive(Clone)]
pub struct PrimaryReading {
    pub at: Millis,
    /// The standbys that were shown cut off then.
    pub cut_off: Vec<Instance>,
}

/// A maintenance, as it was asked for.
#[derive(Clone, Default)]
pub struct Request {
    /// The services that there were when it was made.
    pub services: Vec<Scn>,
    /// When the operator was first shown it.
    pub shown_at: Option<Millis>,
}

#[derive(Clone)]
pub struct ClockStep {
    pub shown_at: Millis,
    /// The same process had seen the clock before the step, and so could tell that it was one.
    pub noticeable: bool,
}

/// An event with the reason `CollectionDue`.
#[derive(Clone)]
pub struct Warning {
    pub about: Key,
    pub at: Millis,
}

#[derive(Clone, Copy)]
pub struct Crash {
    /// The last pass before it that could save.
    pub saved_at: Millis,
    pub at: Millis,
}

impl Crash {
    /// Whether it lost what was shown then.
    pub fn lost(self, shown_at: Millis) -> bool {
        self.saved_at < shown_at && shown_at <= self.at
    }
}

/// The operator's, oldest first.
#[derive(Clone, Default)]
pub struct Crashes(Vec<Crash>);

impl Crashes {
    pub fn last(&self) -> Option<Crash> {
        self.0.last().copied()
    }

    /// When the last one was, or 0.
    pub fn last_at(&self) -> Millis {
        self.last().map_or(0, |crash| crash.at)
    }

    /// Whether any of them lost what was shown then.
    pub fn lost(&self, shown_at: Millis) -> bool {
        self.0.iter().any(|crash| crash.lost(shown_at))
    }

    /// Whether that moment lies after any save that a crash followed, and not after the last crash.
    pub fn span(&self, shown_at: Millis) -> bool {
        self.0.iter().any(|crash| crash.saved_at < shown_at) && shown_at <= self.last_at()
    }
}

impl Checker {
    /// A service of which nothing is on record has an empty history.
    pub(super) fn history(&self, service: &ServiceTruth) -> &History {
        static EMPTY: LazyLock<History> = LazyLock::new(History::default);
        self.services.get(&service.created).unwrap_or(&EMPTY)
    }

    pub(super) fn history_mut(&mut self, service: &ServiceTruth) -> &mut History {
        self.services.entry(service.created).or_default()
    }

    pub(super) fn name(&self, name: &str) -> &Name {
        static EMPTY: LazyLock<Name> = LazyLock::new(Name::default);
        self.names.get(name).unwrap_or(&EMPTY)
    }

    pub(super) fn name_mut(&mut self, name: &str) -> &mut Name {
        if !self.names.contains_key(name) {
            self.names.insert(name.into(), Name::default());
        }
        self.names.get_mut(name).unwrap()
    }

    /// Whether what was shown then was lost in a crash, before it could be saved.
    pub(super) fn forgot(&self, shown_at: Millis) -> bool {
        self.crashes.lost(shown_at)
    }

    pub fn knows_reset_above(&self, reset: u64) -> bool {
        self.reset_saved > reset
    }

    /// Whether the operator has made this service, and has yet to be shown it.
    pub fn awaits_reading(&self, service: &ServiceTruth) -> bool {
        let history = self.history(service);
        history.made.is_some() && !history.mark_shown && !history.marked
    }

    /// Whether the operator has saved that this service is its own.
    pub fn is_on_record(&self, service: &ServiceTruth) -> bool {
        let history = self.history(service);
        let failed_over =
            history.stream.losses.iter().any(|loss| matches!(loss.cause, Cause::Failover | Cause::Restore));
        history.marked && !failed_over && !self.name(&service.name).meddled
    }

    pub fn crashed(&mut self, now: Millis) {
        self.crashes.0.push(Crash { saved_at: self.saved_at, at: now });
        self.reset_shown = self.reset_saved;
        self.era = now;
        for history in self.services.values_mut() {
            history.mark_shown = false;
            history.stop_in_doubt |= history.start.is_some() && !self.warnings.is_empty();
            for loss in &mut history.stream.losses {
                loss.in_dictionary = false;
                loss.visible_since = None;
            }
        }
    }

    /// The pass has saved what it was shown, or had nothing to save.
    pub fn saved(&mut self, now: Millis) {
        self.saved_at = now;
        self.reset_saved = self.reset_shown;
        if self.primary_read.as_ref().is_some_and(|reading| reading.at == now) {
            self.unsaved_role_changes = 0;
        }
        for history in self.services.values_mut() {
            history.marked |= history.mark_shown;
        }
    }
}
