//! Each call of the operator's. A DROP is judged in `drops`.

use yasim_model::{Call, Code, Database, Instance, Millis, Point, Role, Scn, ServiceTruth, Status, Truth};

use super::{
    declared::{fits_placement, has_declared_parameters, has_declared_tables},
    landing::Landing,
    record::Checker,
    shown::{Basis, Shown},
    tables::Tables,
    truth::{find, scope_of},
    verdict::{Breach, Limit},
};
use crate::{
    api::{
        DesiredState, OnInvalidStart, Operation, Phase, PlacementRole, Preflight, RESTART, ServiceSpec,
        UnmanagedServices,
    },
    chaos::cluster::{Cluster, LivePod},
    plan::{resource::Resource, step::Step},
};

/// The longest that a standby lags in a run, and a little more.
const LONGEST_LAG: Millis = 12_100;
/// After this many corrections of one service, the operator may give way to the DBA.
const MOST_CORRECTIONS: usize = 4;

impl Checker {
    /// Whether the service, or an instance, has changed since that reading.
    pub(super) fn raced(&self, name: &str, basis: &Basis) -> bool {
        self.name(name).changed_at.max(self.disturbed_at) >= basis.shown.at
    }

    /// Before any step at all.
    pub fn check_step(&mut self, step: &Step, basis: &Basis) {
        if let Step::Drop { service, .. } = step {
            let name = self.name_mut(&service.0);
            name.declared_before_drop = name.declared_at();
        }
        if basis.shown.elsewhere && (step.is_visible() || matches!(step, Step::Beat { .. })) {
            self.verdicts.fail(Breach::WrongDatabase, format!("the hosts reach another database, and yet: {step}"));
        }
    }

    /// After a call has landed. `before` is the truth before it.
    pub fn check_call(
        &mut self,
        database: &Database,
        cluster: &Cluster,
        landing: &Landing,
        before: &Truth,
        result: &yasim_model::Result<()>,
    ) {
        match (&landing.call, result) {
            (Some(call), Ok(())) => self.check_accepted(database, cluster, landing, call, before),
            (Some(_), Err(_)) if landing.is_stray => {}
            (Some(call), Err(error)) => self.check_refusal(database, landing, call, before, error),
            (None, Ok(())) => self.roles_changed(before, database, None),
            (None, Err(_)) => {}
        }
    }

    /// The operator gets no answer to this call, so it cannot tell a refused STOP from one that has worked.
    pub fn unheard(&mut self, database: &Database, landing: &Landing, has_worked: bool) {
        if let Some(Call::Stop { name, .. }) = &landing.call
            && !has_worked
            && let Some(service) = find(&database.truth(), name)
        {
            self.history_mut(service).stop_in_doubt = true;
        }
    }

    fn check_accepted(
        &mut self,
        database: &Database,
        cluster: &Cluster,
        landing: &Landing,
        call: &Call,
        before: &Truth,
    ) {
        let name = call.service();
        let shown = &landing.basis.shown;
        let after = database.truth();
        self.follow_starts(&after, true);
        if landing.is_stray {
            self.name_mut(name).changed_at = database.now();
        }

        let failing_over = landing.drains().any(|drain| drain.spec.operation == Operation::Failover);
        let stops_for_failover = failing_over && matches!(call, Call::Stop { .. });
        if !shown.primary && !stops_for_failover {
            self.verdicts.fail(Breach::NoSinglePrimary, format!("{call:?} with two primaries or none"));
        }

        let old = find(before, name);
        match (call, old, find(&after, name)) {
            (Call::Create { start_scn, .. }, _, Some(new)) => {
                return self.check_create(landing, new, start_scn.unwrap());
            }
            (Call::Drop { .. }, Some(old), None) if landing.is_stray => return self.check_stray_drop(landing, old),
            (Call::Drop { .. }, Some(old), None) => return self.check_drop(database.now(), landing, old),
            (Call::Stop { .. }, Some(old), _) => self.check_stop(database, cluster, landing, old),
            (Call::Start { .. }, Some(old), Some(new)) => self.check_start(database, cluster, landing, old.status, new),
            (Call::DropTables { .. }, _, Some(new)) if new.scope().is_empty() => {
                let race = (Limit::Race, self.raced(name, &landing.basis));
                self.verdicts.fail_unless(&[race], name, Breach::WrongScope, format!("the scope of {name} is emptied"));
            }
            (Call::AddTables { .. } | Call::DropTables { .. } | Call::SetParameter { .. }, _, Some(new)) => {
                self.history_mut(new).corrections.insert(shown.at);
            }
            _ => {}
        }
        if let Some(service) = old {
            self.check_right_to_change(landing, call, service);
        }
    }

    /// Promise 5, for each call but CREATE and DROP.
    fn check_right_to_change(&mut self, landing: &Landing, call: &Call, service: &ServiceTruth) {
        let name = call.service();
        let resource = landing.resource(name);
        let is_start = matches!(call, Call::Start { .. });
        let is_stop = matches!(call, Call::Stop { .. });

        let history = self.history_mut(service);
        let collectable = history.may_be_ours() || name.starts_with("TMP_");
        let mut after_unsent_stop = false;
        if is_start && collectable {
            after_unsent_stop = history.stop_in_doubt && resource.is_none();
            history.stop_in_doubt = false;
        }
        if is_stop && resource.is_none() {
            let drained = landing.drains().any(|drain| drain.spec.unmanaged_services == UnmanagedServices::Stop);
            history.owed |= collectable || landing.request(name).is_some() || drained;
        }

        let history = self.history(service);
        let allowed = match resource {
            Some(resource) if resource.spec.suspend => (is_start || is_stop) && history.overridden,
            Some(resource) => history.may_be_ours() && self.name(name).owners.contains_key(resource.key()),
            None => (is_start || is_stop) && history.owed,
        };
        if allowed {
            return;
        }
        let limits = [
            (Limit::Race, self.raced(name, &landing.basis)),
            // With no primary, the standby may show an earlier service of that name.
            (Limit::StaleStandby, !landing.basis.shown.primary && self.name(name).meddled),
            (Limit::UnsentStop, after_unsent_stop),
        ];
        let how = format!("{call:?} changes a service that is not ours");
        self.verdicts.fail_unless(&limits, name, Breach::NotOurs, how);
    }

    fn check_refusal(
        &mut self,
        database: &Database,
        landing: &Landing,
        call: &Call,
        before: &Truth,
        error: &yasim_model::Error,
    ) {
        let name = call.service();
        let service = find(before, name);
        // Only the database can tell that a start point is bad, so this refusal is no fault.
        if is_bad_start(error) {
            if let Some(service) = service {
                self.history_mut(service).start_refused = true;
            }
            return;
        }
        let place = landing.instance;
        let shown = &landing.basis.shown;
        let may_lag = !shown.primary || self.name(name).changed_at + LONGEST_LAG >= shown.at;
        let may_free_disk = matches!(call, Call::Stop { .. } | Call::Drop { .. });
        let unplaced = service.is_some_and(|service| self.is_started_at_unknown_place(database, service));
        let limits = [
            (Limit::Race, self.raced(name, &landing.basis)),
            (Limit::StaleStandby, database.role(place) == Role::Standby && may_lag),
            (Limit::AbnormalPrimary, error.code == Code::READ_ONLY_AFTER_FAULT && may_free_disk),
            (Limit::UnknownPlace, error.code == Code::STARTED_ELSEWHERE && unplaced),
        ];
        let how = format!("{call:?} on {place} is refused: {error}");
        self.verdicts.fail_unless(&limits, name, Breach::RefusedCall, how);
    }

    /// Whether somebody else has started it, on an instance that the operator cannot tell by its NODE_ID.
    fn is_started_at_unknown_place(&self, database: &Database, service: &ServiceTruth) -> bool {
        let Some(start) = &self.history(service).start else { return false };
        let shared_ids = database.config().readings.has(Point::SharedNodeIds);
        !start.ours && (shared_ids || !self.remembers_reading(start.instance))
    }

    fn check_create(&mut self, landing: &Landing, service: &ServiceTruth, asked: Scn) {
        let name = &*service.name;
        let Some(resource) = landing.resource(name) else {
            return self.verdicts.fail(Breach::NotOurs, format!("{name} is created, and no resource names it"));
        };
        if resource.spec.moved_from.is_some() && !self.name(name).owners.contains_key(resource.key()) {
            self.verdicts.fail(Breach::CreatedUnasked, format!("{name} was to be moved, and is created"));
        }
        // The name was taken until the DBA freed it.
        let by_hand = landing.is_stray && self.name(name).dropped_by_hand_at >= landing.basis.shown.at;
        if !self.may_begin_new_stream(resource) {
            // The service then counts as the DBA's, and may reach no client.
            let how = format!("{name} was offered, and is created again unasked");
            return self.verdicts.fail_unless(&[(Limit::LateCall, by_hand)], name, Breach::CreatedUnasked, how);
        }

        let offers = &mut self.name_mut(name).offers;
        offers.last = None;
        offers.unsent = None;
        offers.open_in = None;
        self.owned(service, resource, landing.basis.shown.at);
        let history = self.history_mut(service);
        history.made = Some(asked);
        history.made_after_manual_drop = by_hand;
        history.start_asked.clone_from(&resource.spec.start_scn);
    }

    /// Promise 4: either no client may have read under its name, or the resource accepts the gap.
    fn may_begin_new_stream(&self, resource: &Resource) -> bool {
        let offers = &self.name(&resource.name.0).offers;
        let Some(last) = &offers.last else { return true };
        // A resource that lowers its own incarnation again accepts no gap any more.
        let given_up_by_another = offers.given_up && last.uid != resource.meta.id.uid;
        resource.spec.incarnation > last.incarnation
            || given_up_by_another
            || resource.spec.on_invalid_start == OnInvalidStart::UseCurrent
    }

    fn check_stop(&mut self, database: &Database, cluster: &Cluster, landing: &Landing, service: &ServiceTruth) {
        let name = &*service.name;
        self.history_mut(service).stopped_at = Some(landing.basis.shown.at);
        let alive = |live: &LivePod| live.service.0 == name && live.deadline.is_none_or(|end| database.now() < end);
        if self.history(service).had_pod && cluster.pods.values().any(alive) {
            self.verdicts.fail(Breach::StoppedUnderPod, format!("{name} is stopped under its pod"));
        }
        if let Some(resource) = landing.resource(name)
            && let Some(place) = service.instance
            && !self.has_reason_to_stop(database, landing, service, resource, place)
        {
            // RUNNING outlasts a client, and may end by itself between the reading and the STOP that is to end it.
            let was_running = self.history(service).running_shown_at >= landing.basis.shown.at;
            let has_just_ended = was_running && resource.spec.capture.is_some();
            let race = (Limit::Race, has_just_ended || self.raced(name, &landing.basis));
            let how = format!("{name} runs as declared, and is stopped");
            self.verdicts.fail_unless(&[race], name, Breach::NeedlessStop, how);
        }
        let restart = landing.resource(name).and_then(|resource| resource.meta.annotation(RESTART));
        self.history_mut(service).restarted_for = restart.map(Into::into);
    }

    fn has_reason_to_stop(
        &self,
        database: &Database,
        landing: &Landing,
        service: &ServiceTruth,
        resource: &Resource,
        place: Instance,
    ) -> bool {
        let spec = &resource.spec;
        let history = self.history(service);
        let asked = resource.meta.deleting
            || spec.state == DesiredState::Stopped
            || history.is_outdated_by(spec.incarnation)
            || landing.retention(resource).action.is_some()
            || resource.meta.annotation(RESTART).is_some_and(|value| history.restarted_for.as_deref() != Some(value));
        let differs = !has_declared_tables(service, resource, &landing.basis.database)
            || !has_declared_parameters(service, resource)
            || !fits_placement(database, resource, place);
        let prefers_standby =
            spec.placement.role == Some(PlacementRole::PreferStandby) && database.role(place) == Role::Primary;
        let next_client_would_be_refused = spec.capture.is_some() && service.running;
        let drained = landing.drains().any(|drain| self.unblocked.contains(&drain.meta.id.uid));
        let start_in_doubt = self.upset_at > 0 && self.upset_at >= history.renewed_at;
        asked
            || differs
            || prefers_standby
            || next_client_would_be_refused
            || drained
            || history.start_refused
            || start_in_doubt
    }

    fn check_start(
        &mut self,
        database: &Database,
        cluster: &Cluster,
        landing: &Landing,
        status_before: Status,
        service: &ServiceTruth,
    ) {
        let name = &*service.name;
        let place = landing.instance;
        for maintenance in cluster.maintenances.values() {
            if maintenance.status.phase.is_some_and(Phase::is_drained) && maintenance.spec.names(&place.to_string()) {
                let how = format!("{name} is started on {place} while {} is Drained", maintenance.meta.key().name);
                self.verdicts.fail(Breach::StartedWhileDrained, how);
            }
        }

        self.name_mut(name).start_scn = database.open_primary().map_or(0, |primary| database.current_scn(primary));
        let history = self.history_mut(service);
        let is_first_start = history.renewed_at == 0 && history.made.is_some() && history.stopped_at.is_none();
        // The DBA may have started it, or the operator before a restore of etcd.
        let ran_before = !is_first_start || status_before != Status::Created;
        history.renewed_at = landing.basis.shown.at;
        history.stopped_at = None;
        if !history.may_be_ours() {
            return;
        }
        let Some(resource) = landing.resource(name) else { return };
        if resource.spec.capture.is_none() {
            self.offer(service, resource);
            if is_first_start {
                self.owe(database, service, resource);
            }
        }
        self.check_scope_at_start(database, &landing.basis, service, resource, ran_before);
    }

    /// Promise 7.
    fn check_scope_at_start(
        &mut self,
        database: &Database,
        basis: &Basis,
        service: &ServiceTruth,
        resource: &Resource,
        ran_before: bool,
    ) {
        if resource.spec.scope.all_tables || has_declared_tables(service, resource, &basis.database) {
            return;
        }
        let name = &*service.name;
        let empty = service.scope().is_empty();
        let meddled = self.name(name).meddled;
        // With its tables unreadable, or under `suspend`, one that has run before is started with the list that it has.
        let as_before = (!basis.shown.scopes || resource.spec.suspend) && (ran_before || meddled);
        // So is one whose edit the checks hold back, or whose spec is that of an earlier incarnation.
        let is_old_spec =
            self.name(name).lowered || self.history(service).highest_incarnation > resource.spec.incarnation;
        let edit_held = ran_before && (is_old_spec || checks_may_hold(database, &basis.shown, &resource.spec));
        if !empty && (as_before || edit_held) {
            return;
        }
        let history = self.history(service);
        let gave_way = history.undone || history.corrections.len() >= MOST_CORRECTIONS;
        let limits = [
            (Limit::Race, self.raced(name, basis)),
            (Limit::UnseenScope, as_before && history.emptied_shown_at.is_none()),
            (Limit::Unsaved, as_before && history.emptied_shown_at.is_some_and(|at| self.forgot(at))),
            (Limit::UndoneCorrection, gave_way && meddled && !empty),
        ];
        let how = format!("{name} starts with {:?}", scope_of(service));
        self.verdicts.fail_unless(&limits, name, Breach::WrongScope, how);
    }
}

fn is_bad_start(error: &yasim_model::Error) -> bool {
    let illegal = [
        Code::WRONG_STATUS,
        Code::STARTED_ELSEWHERE,
        Code::NO_SUCH_SERVICE,
        Code::SERVICE_EXISTS,
        Code::NOT_READ_WRITE,
    ];
    !illegal.contains(&error.code) && ["too old", "DDL", "log"].iter().any(|words| error.text.contains(words))
}

/// Whether the preflight checks may hold back an edit to this spec, by the tables as they are or as they were read.
fn checks_may_hold(database: &Database, shown: &Shown, spec: &ServiceSpec) -> bool {
    let Some(read) = &shown.tables else { return spec.preflight == Preflight::Enforce };
    let now = Tables::of(database);
    // The database's logging is read more often than the tables.
    now.block(spec) || read.block(spec) || read.with_logging_of(&now).block(spec)
}
