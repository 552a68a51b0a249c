//! Notes that time has run backwards, in the database or in Kubernetes.

use yasim_model::{Call, Database, Scn, Truth};

use super::{
    events::is_unchanged,
    record::Checker,
    stream::{Cause, Loss, ScnRange},
    truth::find_created,
};

impl Checker {
    /// The database is as it was at `scn`. A stream that a client may have read is wrong from there on.
    pub fn database_restored(&mut self, before: &Truth, database: &Database, scn: Scn) {
        let after = database.truth();
        let now = database.now();
        self.disturbed(now);
        self.was_restored = true;
        self.follow_starts(&after, false);
        for old in &before.services {
            let new = find_created(&after, old.created);
            if new.is_none_or(|new| !is_unchanged(old, new)) {
                self.note_undone(old, new);
            }
            let name = self.name(&old.name);
            if new.is_some() && name.offers.last_was_of(old) {
                let mut loss = Loss::new(Cause::Restore, now, &name.gaps);
                let from = scn.max(old.start_scn);
                loss.lost = Some(ScnRange { first: from, last: from });
                self.history_mut(old).stream.losses.push(loss);
            }
        }
        for returned in after.services.iter().filter(|new| find_created(before, new.created).is_none()) {
            self.note_undone(returned, Some(returned));
        }
    }

    /// Kubernetes is as it was when `earlier` was the record. To any operator, that is a crash at that moment, after
    /// which the DBA has made all the `calls` since.
    pub fn kubernetes_restored(&mut self, earlier: Self, calls: &[Call], database: &Database) {
        let present = std::mem::replace(self, earlier);
        self.verdicts = present.verdicts;
        self.spoiled = present.spoiled;
        self.clock_steps = present.clock_steps;
        self.wall_offset = present.wall_offset;
        self.beat_at = present.beat_at;
        for (service, present) in present.services {
            let history = self.services.entry(service).or_default();
            // The pods since then are forgotten too.
            history.had_outside_client |= present.used_at > history.used_at;
            history.used_at = present.used_at;
            history.sent_at = present.sent_at;
        }
        for (name, present) in present.names {
            let record = self.name_mut(&name);
            record.read_early = present.read_early;
            record.seemed_early = present.seemed_early;
        }
        self.disturbed(database.now());
        for call in calls {
            self.called_by_hand(database, call);
        }
    }
}
