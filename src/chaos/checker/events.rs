//! Notes what users, clients and the DBA do, whether or not the operator sees it.

use yasim_model::{Call, Database, Instance, Millis, Parameter, Scn, ServiceTruth, Status, Truth};

use super::{
    history::Start,
    record::{Checker, Request},
    stream::{Cause, Loss, ScnRange},
    tables::wants,
    truth::{find, find_created},
};
use crate::{chaos::tables::TABLES, plan::resource::Resource};

/// A correction is read back only once its call can no longer land, which is this much later.
const READ_BACK: Millis = 3200;

impl Checker {
    pub fn declared(&mut self, resource: &Resource) {
        let name = self.name_mut(&resource.name.0);
        name.namers.insert(resource.meta.id.uid.clone());
        name.expiring |= resource.spec.retention.action.is_some();
        name.wanted.extend(TABLES.into_iter().filter(|table| wants(&resource.spec, table)));
        name.restricted |= resource.spec.capture.is_some() || resource.spec.adopt;
        name.all_tables |= resource.spec.scope.all_tables;
    }

    /// A user has lowered a raised incarnation again.
    pub fn lowered(&mut self, service: &str) {
        self.name_mut(service).lowered = true;
    }

    /// A user has made a maintenance.
    pub fn requested(&mut self, uid: &str, database: &Database) {
        let services = database.truth().services.iter().map(|service| service.created).collect();
        self.requests.insert(uid.into(), Request { services, shown_at: None });
    }

    pub fn disturbed(&mut self, now: Millis) {
        self.disturbed_at = now;
        self.upset_at = now;
    }

    pub fn used(&mut self, service: Scn, rows: i64, now: Millis) {
        let history = self.services.entry(service).or_default();
        history.used_at = now;
        if rows > 0 {
            history.sent_at = now;
        }
    }

    /// `outside` says that the client is not in a capture pod.
    pub fn attached(&mut self, database: &Database, service: &str, outside: bool) {
        if let Some(service) = find(&database.truth(), service) {
            self.history_mut(service).had_outside_client |= outside;
        }
        let transaction_read = self.transaction_read;
        let name = self.name_mut(service);
        name.changed_at = database.now();
        name.seemed_early |= transaction_read;
        name.read_early |= database.oldest_transaction().is_some();
    }

    /// Follows where services are started. `ours` says that the operator has just made a call.
    pub(super) fn follow_starts(&mut self, truth: &Truth, ours: bool) {
        let scn = truth.instances.iter().map(|instance| instance.current_scn).max().unwrap_or_default();
        for service in &truth.services {
            let history = self.history_mut(service);
            if history.start.as_ref().map(|start| start.instance) != service.instance {
                history.start = service.instance.map(|instance| Start { instance, ours, scn, shown_at: None });
            }
        }
    }

    /// The DBA has made this call, and the database has taken it.
    pub fn called_by_hand(&mut self, database: &Database, call: &Call) {
        let truth = database.truth();
        let name = self.name_mut(call.service());
        name.changed_at = database.now();
        name.meddled = true;
        if let Call::Drop { .. } = call {
            name.dropped_by_hand_at = database.now();
            name.offers.unsent.iter_mut().for_each(|offer| offer.dropped_by_hand = true);
        }
        self.follow_starts(&truth, false);

        let Some(service) = find(&truth, call.service()) else { return };
        let read_at = self.primary_read.as_ref().map_or(0, |reading| reading.at);
        let history = self.history_mut(service);
        history.stopped_at = None;
        // A TEST that is not on the operator's record reads RUNNING, as a client does.
        history.had_outside_client |= matches!(call, Call::Test { .. });
        history.emptied_by_hand |= matches!(call, Call::DropTables { .. }) && service.scope().is_empty();
        let configures = matches!(call, Call::AddTables { .. } | Call::DropTables { .. } | Call::SetParameter { .. });
        let correction_unread = history.corrections.last().is_some_and(|last| read_at < last + READ_BACK);
        history.undone |= configures && correction_unread;
    }

    /// `failover` has the standby that was promoted, unless this is a switchover.
    pub fn roles_changed(&mut self, before: &Truth, database: &Database, failover: Option<Instance>) {
        let after = database.truth();
        let now = database.now();
        self.disturbed(now);
        self.role_changes += 1;
        self.unsaved_role_changes += 1;
        self.may_have_failed_back |= self.unsaved_role_changes > 1;
        self.roles_have_changed = true;
        self.follow_starts(&after, false);
        for service in before.services.iter().chain(&after.services) {
            for loss in self.history_mut(service).stream.unshown_failovers() {
                loss.overtaken |= failover.is_none() || loss.began_at < now;
            }
            if let Some(promoted) = failover {
                match (find_created(before, service.created), find_created(&after, service.created)) {
                    (Some(old), Some(new)) => {
                        if !is_unchanged(old, new) {
                            self.note_undone(service, Some(new));
                        }
                        self.note_failover(service, before, promoted, now);
                    }
                    (_, new) => self.note_undone(service, new),
                }
            }
            if self.role_changes > 2 {
                for loss in self.history_mut(service).stream.unshown_failovers() {
                    loss.hidden = true;
                }
            }
        }
    }

    /// A failover or a restore has undone a call for this service. `after` is what is left of it.
    pub(super) fn note_undone(&mut self, service: &ServiceTruth, after: Option<&ServiceTruth>) {
        self.name_mut(&service.name).meddled = true;
        let history = self.history_mut(service);
        history.stopped_at = None;
        if let Some(start) = &mut history.start {
            start.ours = false;
            start.shown_at = None;
        }
        history.first_start_undone |= after.is_some_and(|after| after.status == Status::Created);
    }

    /// A service that a client may have read loses whatever the promoted standby had not received.
    fn note_failover(&mut self, service: &ServiceTruth, before: &Truth, promoted: Instance, now: Millis) {
        let name = self.name(&service.name);
        let last_loss = self.history(service).stream.losses.last();
        let noted = last_loss.is_some_and(|loss| loss.cause == Cause::Failover && loss.began_at == now);
        if noted || !name.offers.last_was_of(service) {
            return;
        }
        let diverged_at = before.instances[promoted.0].current_scn.max(service.start_scn);
        let mut loss = Loss::new(Cause::Failover, now, &name.gaps);
        loss.lost = Some(ScnRange { first: diverged_at, last: diverged_at });
        if let Some(reading) = &self.primary_read
            && reading.cut_off.contains(&promoted)
        {
            loss.cut_off_at = Some(reading.at);
        }
        self.history_mut(service).stream.losses.push(loss);
    }
}

pub(super) fn is_unchanged(old: &ServiceTruth, new: &ServiceTruth) -> bool {
    old.status == new.status
        && old.instance == new.instance
        && old.scope() == new.scope()
        && Parameter::ALL.into_iter().all(|parameter| old.parameter(parameter) == new.parameter(parameter))
}
