//! Every DROP needs a reason in a spec, and one for idleness needs idleness and its notice.

use std::sync::Arc;

use yasim_model::{Call, Database, Millis, ServiceTruth, Status, scn_at};

use super::{
    landing::Landing,
    name::Owner,
    record::{Checker, ClockStep, Warning},
    truth::find,
    verdict::{Breach, Limit},
};
use crate::{
    api::{DeletionPolicy, Key, Maintenance, OnInvalidStart, RetentionAction},
    chaos::cluster::{COLLECT_AFTER, key},
    plan::resource::Resource,
};

/// A rule that drops an idle service.
struct IdleRule {
    timeout: Millis,
    /// The timeout counts from then at the earliest.
    from: Millis,
    /// The object that gets the warning.
    warns: Key,
}

fn grace(landing: &Landing) -> Millis {
    landing.basis.database.spec.garbage_collection.deletion_grace.0.as_millis() as Millis
}

impl Checker {
    /// An event with the reason `CollectionDue`.
    pub fn warned(&mut self, about: &Key, now: Millis) {
        self.warnings.push(Warning { about: about.clone(), at: now });
    }

    pub(super) fn check_drop(&mut self, now: Millis, landing: &Landing, service: &ServiceTruth) {
        let name = &*service.name;
        let basis = &landing.basis;
        // The package has no conditional DROP, so one that is on its way takes whatever has the name.
        if service.created > scn_at(basis.shown.at) {
            let race = (Limit::Race, self.raced(name, basis));
            return self.verdicts.fail_unless(&[race], name, Breach::NotOurs, format!("a later {name} is dropped"));
        }
        if let Some(request) = landing.request(name) {
            return self.check_requested(landing, service, request);
        }

        let history = self.history(service);
        let owners = &self.name(name).owners;
        // What the API server had counts, whatever a watch showed.
        let is_owner = |resource: &&Arc<Resource>| {
            history.may_be_ours() && resource.name.0 == name && owners.contains_key(resource.key())
        };
        let stored_owners: Vec<_> = basis.stored.resources.values().filter(is_owner).collect();
        let surely_declared = history.marked && owners.len() == 1 && !stored_owners.is_empty();
        let wanted_by_another =
            basis.resources.iter().any(|other| self.keeps(other, name) && !landing.is_about(&other.meta));

        if let Some(resource) = stored_owners.into_iter().find(|owner| landing.is_about(&owner.meta)) {
            self.check_declared(now, landing, service, resource, wanted_by_another);
        } else if wanted_by_another || surely_declared {
            self.verdicts.fail(Breach::DroppedUnasked, format!("{name} is collected, though a resource names it"));
        } else {
            self.check_undeclared(now, landing, service);
        }
    }

    /// A DROP that will land much later needs its reason when it is sent.
    pub fn check_before_straying(&mut self, database: &Database, landing: &Landing) {
        if let Some(Call::Drop { name }) = &landing.call
            && let Some(service) = find(&database.truth(), name)
        {
            self.check_drop(database.now(), landing, service);
        }
    }

    /// It must not find a later service of the operator's. Whoever has come for the same one meanwhile is out of luck.
    pub(super) fn check_stray_drop(&mut self, landing: &Landing, service: &ServiceTruth) {
        let name = &*service.name;
        let sent_at = landing.basis.shown.at;
        if service.created > scn_at(sent_at) {
            let by_hand = self.history(service).made.is_none() || self.name(name).dropped_by_hand_at >= sent_at;
            let how = format!("a late DROP takes a later {name}");
            self.verdicts.fail_unless(&[(Limit::LateCall, by_hand)], name, Breach::DroppedUnasked, how);
            self.name_mut(name).meddled = true;
        }
        if self.name(name).owners.values().any(|owner| owner.shown_at > sent_at) {
            self.name_mut(name).expiring = true;
            self.name_mut(name).lowered = true;
        }
    }

    /// Whether this resource keeps the service of that name from being dropped, by naming it.
    fn keeps(&self, resource: &Resource, name: &str) -> bool {
        resource.name.0 == name && !resource.meta.deleting && !self.may_have_left(resource)
    }

    /// A DROP for a maintenance.
    fn check_requested(&mut self, landing: &Landing, service: &ServiceTruth, request: &Maintenance) {
        let name = &*service.name;
        let owners = &self.name(name).owners;
        let has_sure_owner = self.history(service).marked && owners.len() == 1;
        let declared = landing.basis.resources.iter().any(|resource| {
            let owns = has_sure_owner && resource.name.0 == name && owners.contains_key(resource.key());
            owns || self.keeps(resource, name)
        });
        if service.logical_standby || declared {
            self.verdicts.fail(Breach::DroppedUnasked, format!("{name} is dropped on request, though it is declared"));
        }

        let request = &self.requests[&request.meta.id.uid];
        let shown_at = request.shown_at.unwrap();
        if !request.services.contains(&service.created) {
            let before_first_pass = service.created <= scn_at(shown_at + 1);
            let how = format!("{name} was made after the request, and is dropped");
            self.verdicts.fail_unless(&[(Limit::LateRequest, before_first_pass)], name, Breach::NotOurs, how);
        }
        let use_shown_at = self.history(service).use_shown_at;
        if use_shown_at >= shown_at {
            let how = format!("{name} was shown with a client after the request, and is dropped");
            self.verdicts.fail_unless(&[(Limit::Unsaved, self.forgot(use_shown_at))], name, Breach::DroppedInUse, how);
        }
    }

    /// A DROP for the resource that owns the service.
    fn check_declared(
        &mut self,
        now: Millis,
        landing: &Landing,
        service: &ServiceTruth,
        resource: &Resource,
        wanted_by_another: bool,
    ) {
        let name = &*service.name;
        let spec = &resource.spec;
        if resource.meta.deleting {
            let asked = spec.deletion_policy == DeletionPolicy::Delete && grace(landing) == 0 && !spec.suspend;
            if wanted_by_another {
                self.verdicts.fail(Breach::DroppedUnasked, format!("{name} is dropped unasked"));
            } else if !asked {
                self.verdicts.fail(Breach::DroppedRetained, format!("{name} is retained, and is dropped"));
            }
            return;
        }

        let history = self.history(service);
        let raised = history.is_outdated_by(spec.incarnation);
        let unread = !self.name(name).offers.last_was_of(service) || service.status == Status::Created;
        let may_skip = spec.on_invalid_start == OnInvalidStart::UseCurrent || (unread && spec.start_scn.is_none());
        let skips_bad_start = history.start_refused && may_skip;
        self.name_mut(name).offers.given_up |= raised && !skips_bad_start;

        if !spec.suspend {
            if raised || skips_bad_start {
                return;
            }
            let retention = landing.retention(resource);
            if retention.action == Some(RetentionAction::Drop)
                && let Some(timeout) = retention.idle_timeout
            {
                let rule =
                    IdleRule { timeout: timeout.0.as_millis() as Millis, from: 0, warns: resource.key().clone() };
                return self.check_idle(now, landing, service, &rule);
            }
        }
        self.verdicts.fail(Breach::DroppedUnasked, format!("{name} is dropped unasked"));
    }

    /// A DROP of a service that no resource declares.
    fn check_undeclared(&mut self, now: Millis, landing: &Landing, service: &ServiceTruth) {
        let name = &*service.name;
        let marked = self.history(service).marked;
        let by_pattern = name.starts_with("TMP_") && !marked;
        if service.logical_standby || !(self.history(service).may_be_ours() || by_pattern) {
            return self.verdicts.fail(Breach::NotOurs, format!("{name} is not ours, and is dropped"));
        }
        let owners = &self.name(name).owners;
        if !by_pattern && owners.values().all(|owner| owner.policy == DeletionPolicy::Retain) {
            let unsaved = owners.values().any(|owner| self.forgot(owner.policy_since));
            let how = format!("{name} is retained, and is dropped");
            self.verdicts.fail_unless(&[(Limit::Unsaved, unsaved)], name, Breach::DroppedRetained, how);
        }
        let declared_at = if marked { self.name(name).declared_before_drop } else { 0 };
        // A DROP that is on its way cannot be taken back.
        if marked && self.name(name).declared_at() > declared_at {
            self.verdicts.excuse(Limit::Race, name);
        }
        let timeout = self.timeout_without_resource(name, grace(landing), by_pattern);
        self.check_idle(now, landing, service, &IdleRule { timeout, from: declared_at, warns: key("prod") });
    }

    /// The shortest of the timeouts that may apply. `by_pattern` says that the rule for unmanaged services may.
    fn timeout_without_resource(&self, name: &str, grace: Millis, by_pattern: bool) -> Millis {
        let was_deleted =
            |owner: &Owner| owner.deleted_at.is_some_and(|at| at == owner.shown_at || self.forgot(owner.shown_at));
        let in_grace = grace > 0 && self.name(name).owners.values().any(was_deleted);
        let timeout = if in_grace { grace } else { grace.max(COLLECT_AFTER) };
        if by_pattern { timeout.min(COLLECT_AFTER) } else { timeout }
    }

    fn check_idle(&mut self, now: Millis, landing: &Landing, service: &ServiceTruth, rule: &IdleRule) {
        let name = &*service.name;
        let shown_at = self.history(service).use_shown_at.max(rule.from);
        let used_at = self.history(service).used_at;
        let how = format!("{name} is dropped {} ms after its last use", now - used_at.max(shown_at));
        if now - shown_at < rule.timeout {
            let unnoticed =
                |step: &ClockStep| step.shown_at > shown_at && (!step.noticeable || self.forgot(step.shown_at));
            let stepped = self.clock_steps.iter().any(unnoticed);
            let limits = [(Limit::Unsaved, self.forgot(shown_at)), (Limit::StepBetweenLeaders, stepped)];
            self.verdicts.fail_unless(&limits, name, Breach::DroppedInUse, how);
        } else if now - used_at < rule.timeout {
            let unseen = !self.use_shows_after_stop(service);
            self.verdicts.fail_unless(&[(Limit::UnseenUse, unseen)], name, Breach::DroppedInUse, how);
        }

        let shown = &landing.basis.shown;
        let in_time = shown.era.max(shown_at)..=shown.at - rule.timeout / 4;
        if !self.warnings.iter().any(|warning| warning.about == rule.warns && in_time.contains(&warning.at)) {
            let how = format!("{name} is dropped with no warning that had its full notice");
            self.verdicts.fail(Breach::DroppedWithoutNotice, how);
        }
    }

    /// What a client was sent shows after the STOP, unless a restart or a START by hand has reset the count.
    fn use_shows_after_stop(&self, service: &ServiceTruth) -> bool {
        let history = self.history(service);
        let name = self.name(&service.name);
        let Some(stopped_at) = history.stopped_at else { return false };
        let reset_by_hand = name.meddled && name.changed_at > history.used_at;
        history.sent_at > stopped_at && self.disturbed_at < stopped_at && !reset_by_hand
    }
}
