//! Each call of the operator's, and each pod.

use std::{collections::BTreeSet, sync::Arc};

use yasim_model::{Call, Code, Database, Instance, Millis, Parameter, Point, Role, Scn, ServiceTruth, Truth};

use super::{
    record::{Basis, Checker, find},
    tables::{Tables, has_more},
    verdict::{Breach, Limit},
};
use crate::{
    api::{
        self, DesiredState, FINISHED, Maintenance, OnInvalidStart, Operation, Phase, PlacementRole, Preflight, Ref,
        UnmanagedServices,
    },
    chaos::cluster::{Cluster, LivePod, instance},
    plan::{resource::Resource, step::Step},
};

/// The longest that a standby lags in a run, and a little more.
const LONGEST_LAG: Millis = 12_100;

/// A call of the operator's, on its way to an instance.
pub struct Landing {
    pub instance: Instance,
    /// `None` is a switchover.
    pub call: Option<Call>,
    pub basis: Arc<Basis>,
    /// The object that the operator makes it for.
    pub about: Option<Ref>,
}

impl Landing {
    /// That object as the operator was shown it, if it is a resource that names this service.
    pub(super) fn resource(&self, name: &str) -> Option<&Resource> {
        self.basis
            .resources
            .iter()
            .find(|it| Some(&it.meta.id) == self.about.as_ref() && it.name.0 == name)
            .map(|it| &**it)
    }

    /// That object, if it is a Drop that names this service.
    pub(super) fn request(&self, name: &str) -> Option<&Maintenance> {
        let about = self.basis.maintenances.iter().find(|it| Some(&it.meta.id) == self.about.as_ref())?;
        (about.spec.services.iter().any(|it| it == name) && about.meta.annotation(FINISHED).is_none()).then_some(about)
    }

    /// Those that hold instances.
    fn maintenances(&self) -> impl Iterator<Item = &Maintenance> {
        self.basis
            .maintenances
            .iter()
            .map(|it| &**it)
            .filter(|it| it.meta.annotation(FINISHED).is_none() && !it.meta.deleting)
            .filter(|it| it.spec.operation != Operation::Drop)
    }
}

pub fn scope_of(service: &ServiceTruth) -> BTreeSet<String> {
    let scope = service.scope();
    scope.tables.iter().map(|it| it.to_string()).chain(scope.schemas.iter().map(|it| format!("schema {it}"))).collect()
}

/// Whether its tables, and whether its parameters, are those of the spec.
pub fn configured(service: &ServiceTruth, resource: &Resource, database: &api::Database) -> [bool; 2] {
    let wanted = &resource.wanted.as_ref().unwrap().config;
    let parameters = Parameter::ALL.iter().map(|it| service.parameter(*it).unsigned_abs());
    let mut names: BTreeSet<_> = wanted.scope.names().collect();
    if let Some(heartbeat) = database.spec.heartbeat.as_ref().filter(|_| resource.spec.heartbeat && !names.is_empty()) {
        let schema = format!("schema {}", heartbeat.table.split('.').next().unwrap());
        names.extend((!names.contains(&schema)).then(|| heartbeat.table.clone()));
    }
    [scope_of(service) == names, parameters.eq(wanted.parameters.values().copied())]
}

pub fn placed(database: &Database, resource: &Resource, place: Instance) -> bool {
    match (&resource.spec.placement.instance, resource.spec.placement.role.unwrap_or_default()) {
        (Some(name), _) => *name == place.to_string(),
        (None, PlacementRole::Primary) => database.role(place) == Role::Primary,
        (None, PlacementRole::Standby) => database.role(place) == Role::Standby,
        (None, PlacementRole::PreferStandby) => true,
    }
}

impl Checker {
    /// Whether the service, or an instance, has changed since that reading.
    pub(super) fn race(&mut self, name: &str, basis: &Basis) -> (Limit, bool) {
        (Limit::Race, self.name(name).changed_at.max(self.disturbed_at) >= basis.shown.at)
    }

    /// Before any step at all.
    pub fn check_step(&mut self, step: &Step, basis: &Basis) {
        if let Step::Drop { service, .. } = step {
            let name = self.name(&service.0);
            name.declared_before_drop = name.declared_at();
        }
        if basis.shown.elsewhere && (step.is_visible() || matches!(step, Step::Beat { .. })) {
            self.verdicts.fail(Breach::WrongDatabase, format!("the hosts reach another database, and yet: {step}"));
        }
    }

    pub fn check_pod(&mut self, database: &Database, cluster: &Cluster, new: &LivePod, basis: &Basis) {
        let (name, place, truth) = (&new.service.0, instance(&new.pod.instance), database.truth());
        if cluster.pods.values().any(|live| live.service == new.service) {
            self.verdicts.fail(Breach::SecondPod, format!("{name} gets a second pod"));
        }
        let (race, service) = (self.race(name, basis), find(&truth, name));
        let runs = service.is_some_and(|it| it.instance == Some(place) && !it.force_stopped);
        let shows = database.current_scn(place) >= self.name(name).start_scn;
        if !runs || !shows {
            let how = format!("the pod of {name} points at {place}; it runs there: {runs}, and that shows: {shows}");
            self.verdicts.fail_unless(&[race], name, Breach::PodPointsWrong, how);
        }
        let Some((service, resource)) = service.zip(basis.resources.iter().find(|it| it.meta.id == new.owner)) else {
            return;
        };
        if self.history(service).incarnation.is_some()
            && !(race.1 && service.created > yasim_model::scn_at(basis.shown.at))
        {
            self.history(service).had_pod = true;
            self.check_offer(database, service);
            self.offer(service, resource);
        } else {
            self.verdicts.fail_unless(&[race], name, Breach::NotOurs, format!("{name} is not ours, and gets a pod"));
        }
    }

    pub fn check_gap(&mut self, service: Scn, name: &str, how: String) {
        let undone = self.services.get(&service).is_some_and(|it| it.first_start_undone);
        self.verdicts.fail_unless(&[(Limit::UndoneFirstStart, undone)], name, Breach::Gap, how);
    }

    pub fn check_call(
        &mut self,
        database: &Database,
        cluster: &Cluster,
        landing: &Landing,
        before: &Truth,
        result: &yasim_model::Result<()>,
    ) {
        let Some(call) = &landing.call else {
            return result.iter().for_each(|()| self.roles_changed(before, database, None));
        };
        let (name, after, shown) = (call.service(), database.truth(), &landing.basis.shown);
        let (old, new, race) = (find(before, name), find(&after, name), self.race(name, &landing.basis));
        if let Err(error) = result {
            return self.check_refusal(database, landing, call, before, error);
        }
        self.follow_starts(&after, true);
        let failing_over = landing.maintenances().any(|it| it.spec.operation == Operation::Failover);
        if !(shown.primary || failing_over && matches!(call, Call::Stop { .. })) {
            self.verdicts.fail(Breach::NoSinglePrimary, format!("{call:?} with two primaries or none"));
        }
        match (call, old, new) {
            (Call::Create { start_scn, .. }, _, Some(new)) => {
                return self.check_create(landing, new, start_scn.unwrap());
            }
            (Call::Drop { .. }, Some(old), None) => return self.check_drop(database.now(), landing, old),
            (Call::Stop { .. }, Some(old), _) => self.check_stop(database, cluster, landing, old),
            (Call::Start { .. }, _, Some(new)) => self.check_start(database, cluster, landing, new),
            (Call::DropTables { .. }, _, Some(new)) if new.scope().is_empty() => {
                self.verdicts.fail_unless(&[race], name, Breach::WrongScope, format!("the scope of {name} is emptied"));
            }
            (Call::AddTables { .. } | Call::DropTables { .. } | Call::SetParameter { .. }, _, Some(new)) => {
                self.history(new).corrections.insert(shown.at);
            }
            _ => {}
        }
        let Some(service) = old else { return };
        let history = self.history(service);
        let collectable = history.incarnation.is_some() || name.starts_with("TMP_");
        let unsent = matches!(call, Call::Start { .. }) && collectable && std::mem::take(&mut history.started_at_crash);
        let allowed = match (call, landing.resource(name)) {
            (Call::Start { .. } | Call::Stop { .. }, Some(resource)) if resource.spec.suspend => history.overridden,
            (_, Some(resource)) if resource.spec.suspend => false,
            (_, Some(resource)) => history.incarnation.is_some() && self.name(name).owners.contains_key(resource.key()),
            (Call::Start { .. }, None) => history.owed,
            (Call::Stop { .. }, None) => {
                let stops = |it: &Maintenance| {
                    history.incarnation.is_some() || it.spec.unmanaged_services == UnmanagedServices::Stop
                };
                history.owed |= collectable || landing.request(name).is_some() || landing.maintenances().any(stops);
                history.owed
            }
            _ => false,
        };
        if !allowed {
            // With no primary, the standby may show an earlier service of that name.
            let limits = [
                race,
                (Limit::StaleStandby, !shown.primary && self.name(name).meddled),
                (Limit::UnsentStop, unsent && landing.resource(name).is_none()),
            ];
            self.verdicts.fail_unless(
                &limits,
                name,
                Breach::NotOurs,
                format!("{call:?} changes a service that is not ours"),
            );
        }
    }

    fn check_refusal(
        &mut self,
        database: &Database,
        landing: &Landing,
        call: &Call,
        before: &Truth,
        error: &yasim_model::Error,
    ) {
        let (name, place, shown) = (call.service(), landing.instance, &landing.basis.shown);
        let service = find(before, name);
        let illegal = [
            Code::WRONG_STATUS,
            Code::STARTED_ELSEWHERE,
            Code::NO_SUCH_SERVICE,
            Code::SERVICE_EXISTS,
            Code::NOT_READ_WRITE,
        ];
        let bad_start = ["too old", "DDL", "log"].iter().any(|words| error.text.contains(words));
        if !illegal.contains(&error.code) && bad_start {
            return service.iter().for_each(|service| self.history(service).start_refused = true);
        }
        let lagging = !shown.primary || self.name(name).changed_at + LONGEST_LAG >= shown.at;
        let start = service.and_then(|service| self.services.get(&service.created)?.start.as_ref());
        let unplaced = start.is_some_and(|start| {
            let unread = self.read_since.get(&start.instance).is_none_or(|since| self.forgot(*since));
            !start.ours && (unread || database.config().readings.has(Point::SharedNodeIds))
        });
        let limits = [
            self.race(name, &landing.basis),
            (Limit::StaleStandby, database.role(place) == Role::Standby && lagging),
            (
                Limit::AbnormalPrimary,
                error.code == Code::READ_ONLY_AFTER_FAULT && matches!(call, Call::Stop { .. } | Call::Drop { .. }),
            ),
            (Limit::UnknownPlace, error.code == Code::STARTED_ELSEWHERE && unplaced),
        ];
        self.verdicts.fail_unless(
            &limits,
            name,
            Breach::RefusedCall,
            format!("{call:?} on {place} is refused: {error}"),
        );
    }

    fn check_create(&mut self, landing: &Landing, service: &ServiceTruth, asked: Scn) {
        let (name, at) = (&*service.name, landing.basis.shown.at);
        let Some(resource) = landing.resource(name) else {
            return self.verdicts.fail(Breach::NotOurs, format!("{name} is created, and no resource names it"));
        };
        let spec = &resource.spec;
        let given_up = self.name(name).given_up;
        let unasked = self.name(name).offered.take().is_some_and(|(_, uid, incarnation)| {
            // A resource that lowers its own incarnation takes that back.
            let accepted = spec.incarnation > incarnation || (given_up && uid != resource.meta.id.uid);
            !accepted && spec.on_invalid_start == OnInvalidStart::Stall
        });
        if spec.moved_from.is_some() && !self.name(name).owners.contains_key(resource.key()) {
            self.verdicts.fail(Breach::CreatedUnasked, format!("{name} was to be moved, and is created"));
        }
        if unasked {
            self.verdicts.fail(Breach::CreatedUnasked, format!("{name} was offered, and is created again unasked"));
        }
        self.unsent_offers.remove(name);
        self.name(name).open_in = None;
        self.owned(service, resource, at);
        self.history(service).made = Some(asked);
        self.history(service).start_asked.clone_from(&spec.start_scn);
    }

    fn check_stop(&mut self, database: &Database, cluster: &Cluster, landing: &Landing, service: &ServiceTruth) {
        let (name, race, upset_at) = (&*service.name, self.race(&service.name, &landing.basis), self.upset_at);
        let drains = landing.maintenances().any(|it| self.unblocked.contains(&it.meta.id.uid));
        let history = self.history(service);
        history.stopped_at = Some(landing.basis.shown.at);
        let alive = |live: &LivePod| live.service.0 == name && live.deadline.is_none_or(|it| database.now() < it);
        let under_pod = history.had_pod && cluster.pods.values().any(alive);
        let in_doubt = upset_at >= history.renewed_at && upset_at > 0;
        let (refused, incarnation) = (history.start_refused, history.incarnation);
        let needed = landing.resource(name).zip(service.instance).is_none_or(|(resource, place)| {
            let spec = &resource.spec;
            let prefers =
                spec.placement.role == Some(PlacementRole::PreferStandby) && database.role(place) == Role::Primary;
            resource.meta.deleting
                || spec.state == DesiredState::Stopped
                || Some(spec.incarnation) > incarnation
                || spec.retention.action.is_some()
                || configured(service, resource, &landing.basis.database) != [true; 2]
                || !placed(database, resource, place)
                || prefers
                // The next pod's client would be refused.
                || (spec.capture.is_some() && service.running)
                || drains
                || refused
                || in_doubt
        });
        if under_pod {
            self.verdicts.fail(Breach::StoppedUnderPod, format!("{name} is stopped under its pod"));
        }
        if !needed {
            self.verdicts.fail_unless(
                &[race],
                name,
                Breach::NeedlessStop,
                format!("{name} runs as declared, and is stopped"),
            );
        }
    }

    fn check_start(&mut self, database: &Database, cluster: &Cluster, landing: &Landing, service: &ServiceTruth) {
        let (name, place, shown) = (&*service.name, landing.instance, &landing.basis.shown);
        let drained = |it: &&Arc<Maintenance>| {
            it.status.phase.is_some_and(Phase::is_drained) && it.spec.names(&place.to_string())
        };
        if let Some(holder) = cluster.maintenances.values().find(drained) {
            let how = format!("{name} is started on {place} while {} is Drained", holder.meta.key().name);
            self.verdicts.fail(Breach::StartedWhileDrained, how);
        }
        self.name(name).start_scn = database.open_primary().map_or(0, |primary| database.current_scn(primary));
        let history = self.history(service);
        let ran_before = history.renewed_at > 0 || history.made.is_none() || history.stopped_at.is_some();
        (history.renewed_at, history.stopped_at) = (shown.at, None);
        let (gave_way, emptied_at) = (history.undone || history.corrections.len() >= 4, history.emptied_shown_at);
        let Some(resource) = landing.resource(name).filter(|_| history.incarnation.is_some()) else { return };
        if resource.spec.capture.is_none() {
            self.offer(service, resource);
            if !ran_before {
                self.owe(database, service, resource);
            }
        }
        let (empty, meddled) = (service.scope().is_empty(), self.name(name).meddled);
        // With its tables unreadable, or under `suspend`, one that has run before is started with the list that it has.
        let as_before = (!shown.scopes || resource.spec.suspend) && (ran_before || meddled);
        // So is one whose edit the checks hold back.
        let unread = shown.tables.is_none() && resource.spec.preflight == Preflight::Enforce;
        let tables = Tables::of(database);
        // The database's logging is read more often than the tables.
        let mixed = shown.tables.as_ref().map(|read| read.with_logging_of(&tables));
        let blocked = shown.tables.iter().chain(&mixed).chain([&tables]).any(|it| it.block(&resource.spec));
        let held = (unread || blocked) && ran_before;
        if resource.spec.scope.all_tables
            || configured(service, resource, &landing.basis.database)[0]
            || ((as_before || held) && !empty)
        {
            return;
        }
        let limits = [
            self.race(name, &landing.basis),
            (Limit::UnseenScope, as_before && emptied_at.is_none()),
            (Limit::Unsaved, as_before && emptied_at.is_some_and(|at| self.forgot(at))),
            (Limit::UndoneCorrection, gave_way && meddled && !empty),
        ];
        self.verdicts.fail_unless(
            &limits,
            name,
            Breach::WrongScope,
            format!("{name} starts with {:?}", scope_of(service)),
        );
    }

    /// An event with the reason `Adopted`.
    pub fn check_adoption(&mut self, database: &Database, cache: &Cluster, about: &Ref) {
        let (truth, resource) = (database.truth(), &cache.resources[&about.key]);
        let (name, Some(service)) = (&resource.name.0, find(&truth, &resource.name.0)) else { return };
        let marked = self.history(service).marked;
        let owners = &self.names[name].owners;
        let rival = |key| {
            key != resource.key()
                && cache.resources.get(key).is_some_and(|it| it.name == resource.name && !self.may_have_left(it))
        };
        // One of them is the resource itself, as a candidate.
        if !resource.spec.adopt || (marked && owners.len() == 2 && owners.keys().any(rival)) {
            self.verdicts.fail(Breach::NotOurs, format!("{name} is adopted by {}", about.key.name));
        }
        if has_more(service, &resource.spec) {
            self.verdicts.fail(Breach::WrongScope, format!("{name} is adopted by a resource that has fewer tables"));
        }
        self.owned(service, resource, database.now());
        self.history(service).marked = true;
        self.history(service).start_asked.clone_from(&resource.spec.start_scn);
        self.offer(service, resource);
    }
}
