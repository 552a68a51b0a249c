//! The promises, held against each step from the model's truth and not from the operator's view.
//!
//! Nobody can act on what changed after they looked. So the checks that rest on an observation are
//! made only if nothing disturbed the database between that observation and the step.

use std::collections::{BTreeMap, BTreeSet};

use yasim_model::{Call, Code, Instance, Millis, Point, Role, Scn, ServiceTruth, Status, Truth};

use super::{
    Broken, Sim, Verdict,
    cluster::LivePod,
    steps::{Landing, instance},
    time,
};
use crate::{
    api::{DeletionPolicy, Maintenance, OnInvalidStart, Operation, Phase, RetentionAction, UnmanagedServices},
    plan::{resource::Resource, world::World},
};

#[derive(Default)]
pub struct Checker {
    pub disturbed_at: Millis,
    pub lost_redo: bool,
    /// Services that the DBA has touched.
    pub meddled: BTreeSet<String>,
    /// Services, by the SCN of their CREATE, that the operator made or was told to adopt.
    pub ours: BTreeSet<Scn>,
    /// Those of them that it made.
    pub made: BTreeSet<Scn>,
    /// For each service, the resources that have ever named it.
    pub namers: BTreeMap<String, BTreeSet<String>>,
    /// Services whose resource was deleted and applied again.
    pub reapplied: BTreeSet<String>,
    /// Services that were ever declared with `action: Drop`.
    pub expiring: BTreeSet<String>,
    /// The resource and the incarnation that each service was offered under.
    offered: BTreeMap<String, (String, i64)>,
    /// The service that each name's last pod was made for. One that the DBA puts in its place is not that.
    consumed: BTreeMap<String, Option<Scn>>,
    /// The primary's SCN at the operator's last START of each service.
    started: BTreeMap<String, Scn>,
}

/// What a plan was made from.
pub struct Basis {
    pub world: World,
    pub at: Millis,
    one_primary: bool,
}

fn require(holds: bool, promise: u8, complaint: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(Broken(promise, complaint())) }
}

pub fn scope_of(service: &ServiceTruth) -> BTreeSet<String> {
    let scope = service.scope();
    scope
        .tables
        .iter()
        .map(ToString::to_string)
        .chain(scope.schemas.iter().map(|schema| format!("schema {schema}")))
        .collect()
}

impl Basis {
    /// The resource that the operator was acting for.
    fn owner(&self, name: &str) -> Option<&Resource> {
        let entry = self.world.ledger.iter().flatten().flat_map(|ledger| &ledger.services).find(|(it, _)| it.0 == name);
        let mut naming = self.world.resources.iter().filter(|it| it.name.0 == name);
        naming
            .clone()
            .find(|it| entry.is_some_and(|(_, entry)| entry.owner == *it.key()))
            .or_else(|| naming.find(|it| !it.meta.deleting))
            .map(|it| &**it)
    }
}

impl Sim {
    pub(super) fn basis(&mut self, world: World) -> Basis {
        let truth = self.database.truth();
        // Adoption takes no call, so the permission is noted whenever the operator could see it.
        let adopts = |name: &str| self.cache.resources.values().any(|it| it.name.0 == name && it.spec.adopt);
        self.checker.ours.extend(truth.services.iter().filter(|it| adopts(&it.name)).map(|it| it.created));
        let primaries = truth.instances.iter().filter(|it| it.role == Role::Primary && self.in_sight(it.instance));
        let histories: BTreeSet<_> = primaries.map(|it| self.reset(it.instance)).collect();
        Basis { world, at: self.now, one_primary: histories.len() == 1 }
    }

    fn undisturbed(&self, basis: &Basis) -> bool {
        basis.at > self.checker.disturbed_at
    }

    pub(super) fn check_pod(&mut self, new: &LivePod, basis: &Basis) -> Verdict {
        let name = &new.service.0;
        require(self.cluster.pods.values().all(|live| live.service != new.service), 1, || {
            format!("{name} gets a second pod")
        })?;
        self.offer(name, basis);
        let (place, truth, sure) = (instance(&new.pod.instance), self.database.truth(), self.undisturbed(basis));
        let service = truth.services.iter().find(|it| *it.name == *name && sure);
        self.checker.consumed.insert(name.clone(), service.map(|it| it.created));
        if !sure {
            return Ok(());
        }
        let runs = service.is_some_and(|it| it.instance == Some(place));
        let shows = self.checker.started.get(name).is_none_or(|scn| self.database.current_scn(place) >= *scn);
        require(runs && shows, 2, || {
            format!("the pod of {name} points at {place}; it runs there: {runs}, and that shows: {shows}")
        })
    }

    fn offer(&mut self, name: &str, basis: &Basis) {
        let Some(owner) = basis.owner(name) else { return };
        let entry = basis.world.ledger.iter().flatten().find_map(|ledger| ledger.services.get(&owner.name));
        let incarnation = entry.map_or(owner.spec.incarnation, |entry| entry.incarnation);
        self.checker.offered.insert(name.into(), (owner.meta.id.uid.clone(), incarnation));
    }

    pub(super) fn check_call(
        &mut self,
        landing: &Landing,
        before: &Truth,
        result: &yasim_model::Result<()>,
    ) -> Verdict {
        let Landing { instance: place, basis, late, .. } = landing;
        let sure = self.undisturbed(basis) && !late;
        let Some(call) = &landing.call else {
            self.checker.disturbed_at = self.now;
            return Ok(());
        };
        let (name, after) = (call.service(), self.database.truth());
        let find = |truth: &Truth| truth.services.iter().find(|it| *it.name == *name).cloned();
        if let Err(error) = result {
            let illegal = [
                Code::WRONG_STATUS,
                Code::STARTED_ELSEWHERE,
                Code::NO_SUCH_SERVICE,
                Code::SERVICE_EXISTS,
                Code::NOT_READ_WRITE,
            ];
            // A client may attach just before TEST, and a cut-off standby knows only its past.
            // Where an instance has never been seen, only the refusal tells that it runs the service.
            let unknown = |place: Instance| {
                !self.in_sight(place)
                    && basis.world.ledger.iter().flatten().all(|it| !it.instances.contains_key(&place.to_string()))
            };
            // With shared NODE_IDs the ledger decides, and lost redo can bring back a start that it has replaced.
            let misled = self.checker.lost_redo && self.database.config().readings.has(Point::SharedNodeIds);
            // With no primary in sight there is only a standby's view, which lags.
            let outdated = error.code == Code::WRONG_STATUS && !basis.one_primary;
            let excused = matches!(call, Call::Test { .. } | Call::Stop { force: true, .. })
                || !sure
                || before.switching
                || outdated
                || (error.code == Code::STARTED_ELSEWHERE
                    && (misled || find(before).and_then(|it| it.instance).is_some_and(unknown)));
            // A STOP of our own does not wait for TEST, and may overtake it.
            let strict = self.calm && sure && !matches!(call, Call::Test { .. });
            return require(!strict && (excused || !illegal.contains(&error.code)), 3, || {
                format!("{call:?} on {place} is refused: {error}")
            });
        }
        require(basis.one_primary || matches!(call, Call::Stop { .. }), 6, || {
            format!("{call:?} with two primaries or none")
        })?;
        let owner = basis.owner(name);
        match (call, find(before), find(&after)) {
            (Call::Create { .. }, _, Some(new)) => {
                self.checker.ours.insert(new.created);
                self.checker.made.insert(new.created);
                let unasked =
                    owner.zip(self.checker.offered.remove(name)).is_some_and(|(owner, (uid, incarnation))| {
                        owner.meta.id.uid == uid
                            && owner.spec.incarnation <= incarnation
                            && owner.spec.on_invalid_start == OnInvalidStart::Stall
                    });
                return require(!unasked, 4, || format!("{name} was offered, and is created again unasked"));
            }
            // The package has no conditional DROP, so one that is on its way takes whatever has the name.
            (Call::Drop { .. }, ..) if *late && !self.undisturbed(basis) && self.checker.meddled.contains(name) => {}
            (Call::Drop { .. }, Some(old), _) => return self.check_drop(&old, basis),
            (Call::Stop { .. }, Some(old), _) if self.checker.consumed.get(name) == Some(&Some(old.created)) => {
                let alive =
                    |live: &&LivePod| live.service.0 == name && live.pod.deadline.is_none_or(|it| time(self.now) < it);
                require(*late || !self.cluster.pods.values().any(|live| alive(&live)), 2, || {
                    format!("{name} is stopped under its pod")
                })?;
            }
            (Call::Start { .. }, _, Some(new)) => {
                self.checker
                    .started
                    .insert(name.into(), self.database.open_primary().map_or(0, |it| self.database.current_scn(it)));
                self.check_start(&new, *place, basis, sure)?;
            }
            (Call::DropTables { .. }, _, Some(new)) => {
                require(!sure || !new.scope().is_empty(), 7, || format!("the scope of {name} is emptied"))?
            }
            _ => {}
        }
        let Some(service) = find(before).filter(|_| sure) else { return Ok(()) };
        let by_policy = matches!(call, Call::Stop { .. } | Call::Start { .. })
            && (name.starts_with("TMP_")
                || basis
                    .world
                    .ledger
                    .iter()
                    .flatten()
                    .any(|ledger| ledger.usage.values().any(|it| it.resume_on.is_some()))
                || basis.world.maintenances.iter().any(|it| it.spec.unmanaged_services == UnmanagedServices::Stop));
        require(self.checker.ours.contains(&service.created) || by_policy, 5, || {
            format!("{call:?} changes a stranger's service")
        })
    }

    fn check_start(&mut self, service: &ServiceTruth, place: Instance, basis: &Basis, sure: bool) -> Verdict {
        let name = &*service.name;
        if let Some(holder) =
            self.cluster.maintenances.values().find(|it| is_drained(it.status.phase) && affects(it, place))
        {
            return Err(Broken(8, format!("{name} is started on {place} while {} is Drained", holder.meta.key().name)));
        }
        let Some(owner) = basis.owner(name).filter(|_| self.checker.ours.contains(&service.created) && sure) else {
            return Ok(());
        };
        if basis
            .world
            .ledger
            .iter()
            .flatten()
            .any(|ledger| ledger.usage.get(&owner.name).is_some_and(|it| it.resume_on.is_some()))
        {
            return Ok(());
        }
        if owner.spec.capture.is_none() {
            self.offer(name, basis);
        }
        let wanted: BTreeSet<_> = owner.wanted.as_ref().unwrap().config.scope.names().collect();
        // A difference that the DBA keeps making is reported, and does not keep the service stopped.
        let excused = self.checker.meddled.contains(name) && !service.takes_all_tables();
        require(wanted.is_empty() || scope_of(service) == wanted || excused, 7, || {
            format!("{name} starts with {:?}", scope_of(service))
        })
    }

    fn check_drop(&mut self, service: &ServiceTruth, basis: &Basis) -> Verdict {
        let name = &*service.name;
        let ours = self.checker.ours.contains(&service.created);
        require(!service.logical_standby && (ours || name.starts_with("TMP_")), 5, || {
            format!("{name}, a stranger's service, is dropped")
        })?;
        let Some((owner, (uid, incarnation))) = basis.owner(name).zip(self.checker.offered.get(name)).filter(|_| ours)
        else {
            return Ok(());
        };
        let spec = &owner.spec;
        let asked = (owner.meta.deleting && spec.deletion_policy == DeletionPolicy::Delete)
            || spec.incarnation > *incarnation
            || spec.retention.action == Some(RetentionAction::Drop)
            || spec.on_invalid_start == OnInvalidStart::UseCurrent
            || service.status == Status::Created;
        require(asked || owner.meta.id.uid != *uid, 4, || format!("{name} was offered, and is dropped unasked"))
    }

    /// The status is written in the same instant as the observation, so nothing excuses it.
    pub(super) fn check_drained(&self, maintenance: &Maintenance, before: Option<Phase>) -> Verdict {
        if is_drained(before) || !is_drained(maintenance.status.phase) {
            return Ok(());
        }
        let failover = maintenance.spec.operation == Operation::Failover;
        let truth = self.database.truth();
        let running = truth.services.iter().filter(|it| !it.logical_standby).find(|service| {
            let ignored = maintenance.spec.unmanaged_services == UnmanagedServices::Ignore
                && self.operator.ledger.iter().all(|ledger| {
                    ledger.services.iter().all(|(name, entry)| {
                        *name.0 != *service.name
                            || entry.identity.as_ref().is_none_or(|it| {
                                it.create_time != yasim_model::Timestamp::of(service.created).micros.to_string()
                            })
                    })
                });
            let seen = |place| !failover || (self.in_sight(place) && !service.force_stopped);
            // What the DBA or lost redo starts behind a primary that is changing or out of sight cannot be known.
            let hidden = (self.checker.meddled.contains(&*service.name) || self.checker.lost_redo)
                && (truth.switching || !self.database.open_primary().is_ok_and(|it| self.in_sight(it)));
            // A standby that lost its primary before replaying a start can neither show nor stop it.
            let named =
                maintenance.status.conditions.iter().any(|it| it.message.contains(&format!("{} may", service.name)));
            let unreplayed =
                |place| {
                    failover
                        && (named || self.checker.meddled.contains(&*service.name))
                        && self.database.servers(place).iter().all(|row| {
                            row.name != service.name || matches!(row.status, Status::Created | Status::Stopped)
                        })
                };
            let open = |place| affects(maintenance, place) && seen(place) && !unreplayed(place);
            service.instance.is_some_and(open) && !ignored && !hidden
        });
        require(running.is_none(), 8, || {
            format!("{} is Drained while {} is started", maintenance.meta.key().name, running.unwrap().name)
        })
    }
}

fn is_drained(phase: Option<Phase>) -> bool {
    matches!(phase, Some(Phase::Drained | Phase::Switching))
}

fn affects(maintenance: &Maintenance, place: Instance) -> bool {
    maintenance.spec.instances.is_empty() || maintenance.spec.instances.contains(&place.to_string())
}
