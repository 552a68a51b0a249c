//! Every DROP needs a reason in a spec, and one for idleness needs idleness and its notice.

use yasim_model::{Millis, ServiceTruth, Status};

use super::{
    calls::Landing,
    record::{Checker, Owner},
    verdict::{Breach, Limit},
};
use crate::{
    api::{DeletionPolicy, Key, Maintenance, OnInvalidStart, RetentionAction},
    chaos::cluster::{COLLECT_AFTER, key},
    plan::resource::Resource,
};

fn grace(landing: &Landing) -> Millis {
    landing.basis.database.spec.garbage_collection.deletion_grace.0.as_millis() as Millis
}

impl Checker {
    /// An event with the reason `CollectionDue`.
    pub fn warned(&mut self, about: &Key, now: Millis) {
        self.warnings.push((about.clone(), now));
    }

    pub(super) fn check_drop(&mut self, now: Millis, landing: &Landing, service: &ServiceTruth) {
        let (name, basis) = (&*service.name, &landing.basis);
        // The package has no conditional DROP, so one that is on its way takes whatever has the name.
        if service.created > yasim_model::scn_at(basis.shown.at) {
            let race = self.race(name, basis);
            return self.verdicts.fail_unless(&[race], name, Breach::NotOurs, format!("a later {name} is dropped"));
        }
        if let Some(request) = landing.request(name) {
            return self.check_requested(landing, service, request);
        }
        let ours = self.history(service).incarnation.is_some();
        let owners: Vec<_> = self.name(name).owners.keys().cloned().collect();
        let owner = |it: &&std::sync::Arc<Resource>| ours && it.name.0 == name && owners.contains(it.key());
        // What the API server had counts, whatever a watch showed.
        let declared = basis.stored.iter().filter(owner).find(|it| Some(&it.meta.id) == landing.about.as_ref());
        let heir = basis.resources.iter().any(|it| {
            it.name.0 == name
                && !it.meta.deleting
                && Some(&it.meta.id) != landing.about.as_ref()
                && !self.may_have_left(it)
        });
        match declared {
            Some(resource) => self.check_declared(now, landing, service, resource, heir),
            None if heir
                || (owners.len() == 1 && basis.stored.iter().any(|it| owner(&it)) && self.history(service).marked) =>
            {
                self.verdicts.fail(Breach::DroppedUnasked, format!("{name} is collected, though a resource names it"));
            }
            None => self.check_undeclared(now, landing, service),
        }
    }

    fn check_requested(&mut self, landing: &Landing, service: &ServiceTruth, request: &Maintenance) {
        let (name, basis) = (&*service.name, &landing.basis);
        let owners: Vec<_> = self.name(name).owners.keys().cloned().collect();
        let marked = self.history(service).marked && owners.len() == 1;
        let declares = |it: &std::sync::Arc<Resource>| {
            it.name.0 == name
                && ((!it.meta.deleting && !self.may_have_left(it)) || (marked && owners.contains(it.key())))
        };
        if service.logical_standby || basis.resources.iter().any(declares) {
            self.verdicts.fail(Breach::DroppedUnasked, format!("{name} is dropped on request, though it is declared"));
        }
        let (there, shown_at) = self.requests[&request.meta.id.uid].clone();
        let shown_at = shown_at.unwrap();
        if !there.contains(&service.created) {
            let first_pass = service.created <= yasim_model::scn_at(shown_at + 1);
            let how = format!("{name} was made after the request, and is dropped");
            self.verdicts.fail_unless(&[(Limit::LateRequest, first_pass)], name, Breach::NotOurs, how);
        }
        let use_shown_at = self.history(service).use_shown_at;
        if use_shown_at >= shown_at {
            let how = format!("{name} was shown with a client after the request, and is dropped");
            self.verdicts.fail_unless(&[(Limit::Unsaved, self.forgot(use_shown_at))], name, Breach::DroppedInUse, how);
        }
    }

    fn check_declared(
        &mut self,
        now: Millis,
        landing: &Landing,
        service: &ServiceTruth,
        resource: &Resource,
        heir: bool,
    ) {
        let (name, spec) = (&*service.name, &resource.spec);
        let offered = self.name(name).has_offered(service);
        let history = self.history(service);
        let unread = !offered || service.status == Status::Created;
        let skips = history.start_refused
            && (spec.on_invalid_start == OnInvalidStart::UseCurrent || (unread && spec.start_scn.is_none()));
        let asked = match resource.meta.deleting {
            true => spec.deletion_policy == DeletionPolicy::Delete && !heir && grace(landing) == 0,
            false => Some(spec.incarnation) > history.incarnation || skips,
        };
        self.name(name).given_up |= asked && !skips && !resource.meta.deleting;
        let timeout = spec.retention.idle_timeout.filter(|_| spec.retention.action == Some(RetentionAction::Drop));
        match timeout {
            _ if asked && !spec.suspend => {}
            Some(timeout) if !resource.meta.deleting && !spec.suspend => {
                self.check_idle(now, landing, service, resource.key(), timeout.0.as_millis() as Millis, 0);
            }
            _ if resource.meta.deleting && !heir => {
                self.verdicts.fail(Breach::DroppedRetained, format!("{name} is retained, and is dropped"))
            }
            _ => self.verdicts.fail(Breach::DroppedUnasked, format!("{name} is dropped unasked")),
        }
    }

    fn check_undeclared(&mut self, now: Millis, landing: &Landing, service: &ServiceTruth) {
        let name = &*service.name;
        let (ours, marked) = (self.history(service).incarnation.is_some(), self.history(service).marked);
        let policies: Vec<_> = self.name(name).owners.values().map(|owner| owner.policy).collect();
        let by_pattern = name.starts_with("TMP_") && !marked;
        if service.logical_standby || !(ours || by_pattern) {
            return self.verdicts.fail(Breach::NotOurs, format!("{name} is not ours, and is dropped"));
        }
        if !by_pattern && policies.iter().all(|(policy, _)| *policy == DeletionPolicy::Retain) {
            let unsaved = policies.iter().any(|(_, since)| self.forgot(*since));
            let how = format!("{name} is retained, and is dropped");
            self.verdicts.fail_unless(&[(Limit::Unsaved, unsaved)], name, Breach::DroppedRetained, how);
        }
        let declared_at = if marked { self.names[name].declared_before_drop } else { 0 };
        // A DROP that is on its way cannot be taken back.
        if marked && self.names[name].declared_at() > declared_at {
            self.verdicts.excused.insert((Limit::Race, name.into()));
        }
        let deleted = |it: &Owner| it.deleted_at.is_some_and(|at| at == it.shown_at || self.forgot(it.shown_at));
        let timeout = match grace(landing) {
            grace @ 1.. if self.names[name].owners.values().any(deleted) && by_pattern => grace.min(COLLECT_AFTER),
            grace @ 1.. if self.names[name].owners.values().any(deleted) => grace,
            _ if by_pattern => COLLECT_AFTER,
            grace => grace.max(COLLECT_AFTER),
        };
        self.check_idle(now, landing, service, &key("prod"), timeout, declared_at);
    }

    /// `told` is the object that gets the warning. The timeout counts from `from` at the earliest.
    fn check_idle(
        &mut self,
        now: Millis,
        landing: &Landing,
        service: &ServiceTruth,
        told: &Key,
        timeout: Millis,
        from: Millis,
    ) {
        let (name, shown) = (&*service.name, &landing.basis.shown);
        let changed_at = self.name(name).changed_at;
        let (meddled, history) = (self.name(name).meddled, &self.services[&service.created]);
        let (shown_at, used_at) = (history.use_shown_at.max(from), history.used_at);
        // What it was sent shows after the STOP, unless a restart or a START by hand has reset the count.
        let counted = history.stopped_at.is_some_and(|stop| {
            history.sent_at > stop && self.disturbed_at < stop && !(meddled && changed_at > used_at)
        });
        let how = format!("{name} is dropped {} ms after its last use", now - used_at.max(shown_at));
        if now - shown_at < timeout {
            let stepped = self.steps.iter().any(|(at, seen)| *at > shown_at && (!seen || self.forgot(*at)));
            let limits = [(Limit::Unsaved, self.forgot(shown_at)), (Limit::StepBetweenLeaders, stepped)];
            self.verdicts.fail_unless(&limits, name, Breach::DroppedInUse, how);
        } else if now - used_at < timeout {
            self.verdicts.fail_unless(&[(Limit::UnseenUse, !counted)], name, Breach::DroppedInUse, how);
        }
        let notice = shown.era.max(shown_at)..=shown.at - timeout / 4;
        if !self.warnings.iter().any(|(about, at)| about == told && notice.contains(at)) {
            self.verdicts.fail(
                Breach::DroppedWithoutNotice,
                format!("{name} is dropped with no warning that had its full notice"),
            );
        }
    }
}
