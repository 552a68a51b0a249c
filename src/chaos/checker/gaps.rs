//! Promise 16: each loss is in an open gap until someone acknowledges it, and no gap is without a cause.

use yasim_model::{Database, Millis, Scn, ServiceTruth};

use super::{
    declared::has_declared_tables,
    name::Name,
    record::Checker,
    stream::{Cause, Loss, is_about, straddles},
    tables::{Tables, wants},
    truth::find,
    verdict::{Breach, Limit},
};
use crate::{
    api::{ACKNOWLEDGE, Gap, GapCause, ServiceStatus, condition},
    chaos::cluster::Cluster,
    plan::resource::Resource,
};

/// While a call for a service may still land, its list means nothing. One to a hung instance takes this long to settle.
const LONGEST_CALL: Millis = 13_100;

fn verdict_of<'a>(status: &'a ServiceStatus, type_: &str) -> Option<&'a str> {
    condition(&status.conditions, type_).map(|condition| condition.status.as_str())
}

/// The lowest id that acknowledges all that is lost, if the gaps cover it.
fn covered(gaps: &[Gap], loss: &Loss) -> Option<i64> {
    let count = (1..=gaps.len()).find(|count| cover(&gaps[..*count], loss))?;
    gaps[..count].iter().map(|gap| gap.id).max()
}

/// Whether these gaps, one after the other, have all that is lost.
fn cover(gaps: &[Gap], loss: &Loss) -> bool {
    let Some(lost) = loss.lost else { return false };
    let mut from = lost.first;
    let to = if loss.goes_on { Scn::MAX } else { lost.last };
    let end = |gap: &Gap| gap.to_scn.as_ref().map_or(Scn::MAX, |scn| scn.parse().unwrap());
    loop {
        let begun = gaps.iter().filter(|gap| is_about(gap, loss.cause) && gap.from_scn.parse::<Scn>().unwrap() <= from);
        match begun.map(end).max() {
            Some(end) if end >= to => return true,
            Some(end) if end > from => from = end,
            _ => return false,
        }
    }
}

/// Nobody can acknowledge a loss before it begins.
fn is_acknowledged(loss: &Loss, name: &Name) -> bool {
    let joined = loss.joins.filter(|id| !loss.reported || *id == loss.id);
    name.acknowledgements.iter().any(|acknowledgement| {
        let of_own_gap = acknowledgement.at >= loss.began_at && acknowledgement.id >= loss.id;
        let of_joined_gap = joined.is_some_and(|joined| acknowledgement.id >= joined);
        of_own_gap || of_joined_gap
    })
}

/// The gaps that somebody has acknowledged since a loss began. They may have had its first part.
fn acknowledged_gaps(loss: &Loss, name: &Name) -> Vec<Gap> {
    let since = name.acknowledgements.iter().filter(|acknowledgement| acknowledgement.at >= loss.began_at);
    let highest = since.map(|acknowledgement| acknowledgement.id).max();
    name.gaps.ended.values().filter(|gap| Some(gap.id) <= highest).cloned().collect()
}

impl Checker {
    /// Each status that is written for a resource.
    pub fn check_gaps(&mut self, database: &Database, resource: &Resource, status: &ServiceStatus) {
        self.check_new_gaps(resource, status);
        let truth = database.truth();
        let Some(service) = find(&truth, &resource.name.0) else { return };
        if let Some(ready) = condition(&status.conditions, "Ready")
            && ready.status == "True"
            && ready.reason == "Running"
        {
            self.check_offer(database, service);
            if ready.observed_generation == resource.meta.generation {
                self.owe(database, service, resource);
            }
        }
        for loss in &mut self.history_mut(service).stream.losses {
            if !loss.reported
                && let Some(id) = covered(&status.gaps, loss)
            {
                loss.id = id;
                loss.reported = true;
            }
        }
        if verdict_of(status, "Complete") == Some("True") {
            self.check_complete(service, database.now());
        }
    }

    /// A status calls the service `Complete`.
    fn check_complete(&mut self, service: &ServiceTruth, now: Millis) {
        let name = &*service.name;
        let is_open = |loss: &Loss| loss.goes_on || !is_acknowledged(loss, self.name(name));
        let losses = &self.history(service).stream.losses;
        let Some(loss) = losses.iter().find(|loss| self.is_known(loss, now) && is_open(loss)) else { return };
        let how = format!("{name} is Complete, though the operator was shown {loss:?}");
        self.verdicts.fail_unless(&[(Limit::HiddenFailover, loss.hidden)], name, Breach::SilentLoss, how);
    }

    /// Whether something is lost, and the operator has to know that by now.
    fn is_known(&self, loss: &Loss, now: Millis) -> bool {
        let Some(shown_at) = loss.shown_at else { return false };
        let patience = if matches!(loss.cause, Cause::Unlisted(_)) { LONGEST_CALL } else { 0 };
        loss.lost.is_some() && !self.forgot(shown_at) && shown_at + patience <= now
    }

    /// A client has found changes missing between two batches of the service with this CREATE.
    pub fn check_client_gap(&mut self, service: Scn, name: &str, how: String) {
        let undone = self.services.get(&service).is_some_and(|history| history.first_start_undone);
        self.verdicts.fail_unless(&[(Limit::UndoneFirstStart, undone)], name, Breach::Gap, how);
    }

    pub fn losses_reported(&self) -> usize {
        self.services.values().flat_map(|history| &history.stream.losses).filter(|loss| loss.reported).count()
    }

    /// The service gets a pod, or is called Ready, so a client takes its snapshot.
    pub(super) fn check_offer(&mut self, database: &Database, service: &ServiceTruth) {
        let history = self.history(service);
        if history.made.is_some() && !history.stream.skips_transactions && straddles(database, service) {
            let how = format!("{} is offered while a transaction from before its start is open", service.name);
            self.verdicts.fail(Breach::OfferedEarly, how);
        }
    }

    fn check_new_gaps(&mut self, resource: &Resource, status: &ServiceStatus) {
        let name = &resource.name.0;
        if !status.gaps.is_empty() && verdict_of(status, "Complete") != Some("False") {
            self.verdicts.fail(Breach::SilentLoss, format!("{name} has open gaps, and Complete is not false"));
        }
        if status.server_status.is_some() {
            let listed = &mut self.name_mut(name).gaps;
            listed.open.clone_from(&status.gaps);
            for gap in status.gaps.iter().filter(|gap| gap.to_scn.is_some()) {
                listed.ended.insert(gap.id, gap.clone());
            }
        }
        self.check_ids_grow(resource, &status.gaps);
        for gap in &status.gaps {
            if !self.has_cause(name, gap) {
                let of_early_client = gap.cause == GapCause::TableNotCaptured && gap.tables.is_empty();
                let limit = (Limit::UnseenCommit, of_early_client && self.name(name).seemed_early);
                let failed_back =
                    (Limit::FailedBack, gap.cause == GapCause::DatabaseRestored && self.may_have_failed_back);
                let how = format!("nothing was wrong with {name}, and it has {gap:?}");
                self.verdicts.fail_unless(&[limit, failed_back], name, Breach::FalseGap, how);
            }
        }
    }

    fn check_ids_grow(&mut self, resource: &Resource, gaps: &[Gap]) {
        let name = &resource.name.0;
        let uid = &resource.meta.id.uid;
        let earlier = self.gap_ids.get(uid).cloned().unwrap_or_default();
        for gap in gaps.iter().filter(|gap| !earlier.contains(&gap.id)) {
            if earlier.last() > Some(&gap.id) {
                let how = format!("{name} has had gaps {earlier:?}, and now gap {}", gap.id);
                self.verdicts.fail(Breach::FalseGap, how);
            }
            self.gap_ids.entry(uid.clone()).or_default().insert(gap.id);
            let listed = &mut self.name_mut(name).gaps;
            listed.last_id = listed.last_id.max(gap.id);
        }
    }

    fn has_cause(&self, name: &str, gap: &Gap) -> bool {
        let record = self.name(name);
        // A service that is taken over may have a list that its new resource does not expect.
        let relisted = record.meddled || (record.all_tables && (record.is_shared() || record.lowered));
        let lost = |table: &String| self.spoiled.contains(table.as_str()) && record.wanted.contains(table.as_str());
        match gap.cause {
            GapCause::RedoLost | GapCause::FailedOver => self.roles_have_changed,
            GapCause::DatabaseRestored => self.was_restored,
            GapCause::OffsetBehind => false,
            GapCause::TableNotCaptured if gap.tables.is_empty() => relisted || record.read_early,
            GapCause::TableNotCaptured => relisted || gap.tables.iter().all(lost),
        }
    }

    /// Once all is quiet, for the resource that has the service.
    pub(super) fn check_losses_reported(&mut self, resource: &Resource, service: &ServiceTruth) {
        let name = &resource.name.0;
        let status = &resource.status;
        let history = &self.services[&service.created];
        let real = history.stream.losses.iter().filter(|loss| loss.lost.is_some());
        for loss in real {
            // What goes on stays open, but the part that was acknowledged may have had a gap of its own.
            let goes_on = |gap: &Gap| gap.to_scn.is_none() && is_about(gap, loss.cause);
            if is_acknowledged(loss, &self.names[name]) && (!loss.goes_on || status.gaps.iter().any(goes_on)) {
                continue;
            }
            let loss_forgotten = loss.shown_at.is_some_and(|at| self.forgot(at));
            let cut_forgotten = loss.cut_off_at.is_some_and(|at| self.forgot(at));
            let hidden = (Limit::HiddenFailover, loss.hidden);
            if !cover(&[acknowledged_gaps(loss, &self.names[name]), status.gaps.clone()].concat(), loss) {
                let unseen = loss.shown_at.is_none() && !loss.overdue;
                let emptied =
                    matches!(loss.cause, Cause::Unlisted(_)) && history.emptied_by_hand && service.scope().is_empty();
                let limits = [
                    hidden,
                    (Limit::UnseenNarrowing, unseen && emptied),
                    (Limit::UnseenLoss, unseen && !loss.goes_on),
                    (Limit::Unsaved, loss_forgotten && (!loss.goes_on || emptied)),
                ];
                let how = format!("no gap of {name} covers {loss:?}: {:?}", status.gaps);
                self.verdicts.fail_unless(&limits, name, Breach::UncoveredLoss, how);
            }
            let intact = verdict_of(status, "RedoIntact");
            let understated = intact.is_none() || (loss.cut_off_at.is_some() && intact != Some("False"));
            if loss.cause == Cause::Failover && understated {
                let limits = [
                    (Limit::Unsaved, cut_forgotten && intact.is_some()),
                    (Limit::HiddenPromotion, loss.overtaken && intact.is_some()),
                    hidden,
                ];
                let how = format!("after a failover, RedoIntact of {name} is {intact:?}");
                self.verdicts.fail_unless(&limits, name, Breach::FailoverUnreported, how);
            }
        }
    }

    /// Once all is quiet, a gap whose cause is gone has ended, and is closed if it is acknowledged.
    pub(super) fn check_gaps_end(
        &mut self,
        database: &Database,
        cluster: &Cluster,
        resource: &Resource,
        service: &ServiceTruth,
    ) {
        let name = &resource.name.0;
        let status = &resource.status;
        let acknowledged = resource.meta.annotation(ACKNOWLEDGE).and_then(|text| text.parse::<i64>().ok());
        if let Some(gap) = status.gaps.iter().find(|gap| gap.to_scn.is_some() && Some(gap.id) <= acknowledged) {
            self.verdicts.fail(Breach::EndlessGap, format!("{name} keeps the acknowledged {gap:?}"));
        }
        let tables = Tables::of(database);
        let well = status.says("Ready")
            && has_declared_tables(service, resource, &cluster.database)
            && tables.spoiled().all(|table| !wants(&resource.spec, table))
            && !tables.unchecked;
        if well && let Some(gap) = status.gaps.iter().find(|gap| gap.to_scn.is_none()) {
            self.verdicts.fail(Breach::EndlessGap, format!("all is well with {name}, and {gap:?} goes on"));
        }
        // A client that comes by itself may keep TEST from running.
        let tested =
            service.instance.is_some() && !(self.history(service).had_outside_client && resource.spec.verify_start);
        if well && tested && status.gaps.is_empty() && verdict_of(status, "Complete") != Some("True") {
            self.verdicts.fail(Breach::FalseGap, format!("all is well with {name}, and it is not Complete"));
        }
    }

    /// Once all is quiet. The end of a stream is a gap too, which only a raised incarnation acknowledges.
    pub(super) fn check_end_reported(&mut self, resource: &Resource) {
        let name = &resource.name.0;
        let status = &resource.status;
        let reason = condition(&status.conditions, "Ready").map(|ready| ready.reason.as_str());
        let ended = matches!(reason, Some("ServiceLost" | "Expired"));
        let own = self.name(name).offers.last_was_for(&resource.meta.id.uid);
        if ended && own && verdict_of(status, "Complete") != Some("False") {
            let how = format!("the stream of {name} has ended, and Complete is not false");
            self.verdicts.fail(Breach::SilentLoss, how);
        }
    }
}
