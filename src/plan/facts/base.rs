//! [`Facts`], and the questions that rules and reports ask of it.

use std::collections::BTreeMap;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{instance::Instance, topology::Topology};
use crate::{
    api::{DatabaseSpec, HeldArchives, Key, Maintenance, Meta, Ownership, Phase, Ref, TAKEOVER},
    clock::Tick,
    plan::{
        checks::BACK_TO_NORMAL,
        children::{self, Pod},
        ledger::{Cause, Claim, Epoch, Intended, Ledger, Progress, Run},
        memory::{Failure, Memory, Seen, Timer, Track},
        moves,
        names::Names,
        resource::Resource,
        state::{Reason, State},
        step::{Notice, Subject},
        text::few,
        world::World,
    },
    yashan::{
        names::{ServerName, TableName},
        view::Row,
    },
};

/// What is true in one pass. Rules get it by shared reference, so they can change nothing.
pub struct Facts<'w> {
    pub world: &'w World,
    pub now: Tick,
    pub wall: Timestamp,
    pub spec: &'w DatabaseSpec,
    /// The table of `spec.heartbeat`.
    pub heartbeat: Option<TableName>,
    /// The one that services get. That is the same, unless the spec's is in doubt.
    pub captured_heartbeat: Option<TableName>,
    /// For each resource whose spec is past its namespace's limits: in what.
    pub(super) excesses: BTreeMap<&'w Key, String>,
    pub topology: Topology<'w>,
    /// Brought in step with what was read.
    pub ledger: Ledger,
    pub memory: Memory,
    pub holds: Vec<Hold<'w>>,
    /// For each of the primary's services.
    pub assessments: BTreeMap<&'w ServerName, Assessment>,
    /// Events for what was found out.
    pub notices: Vec<Notice>,
}

/// A maintenance, and the instances on which nothing may run for its sake.
#[derive(Clone, Copy)]
pub struct Hold<'w> {
    pub maintenance: &'w Maintenance,
    /// `None` is every instance.
    pub instances: Option<&'w [String]>,
}

impl Hold<'_> {
    pub fn covers(&self, instance: &str) -> bool {
        self.instances.is_none_or(|instances| instances.iter().any(|it| it == instance))
    }
}

pub struct Assessment {
    pub ownership: Ownership,
    pub held: Option<HeldArchives>,
    /// How fast that grows, in bytes an hour.
    pub growth: i64,
    /// A client is attached, or a pod is Ready, at this moment.
    pub present: bool,
    /// Whether its use cannot be judged now.
    pub paused: bool,
    /// When it is to be dropped, if nothing changes.
    pub due: Option<Due>,
}

pub struct Due {
    pub at: Tick,
    pub cause: Cause,
    pub rule: String,
    /// The rule is a limit of its namespace, which no resource can change.
    pub imposed: bool,
    /// When it is near enough for the warning.
    pub warn_at: Tick,
}

impl<'w> Facts<'w> {
    /// The ledger was written for another YashanDatabase, as after a restore.
    pub fn restored(&self) -> Option<State> {
        let (key, uid) = (&self.world.key, &self.world.database.as_ref()?.meta.id.uid);
        (!self.ledger.database_uid.is_empty() && self.ledger.database_uid != *uid).then(|| {
            Reason::TakeoverRequired.stalled(format!(
                "the ledger of YashanDatabase {key} was written for another UID, as happens after a restore. The \
                 operator changes nothing. If no other operator manages this database, run: kubectl annotate \
                 --overwrite -n {} yasdb {} {TAKEOVER}={uid}",
                key.namespace, key.name
            ))
        })
    }

    pub fn unsaved(&self) -> Option<State> {
        let (key, why) = (&self.world.key, self.world.storage.failure.as_ref()?);
        let message =
            format!("the operator changes nothing while the ledger of YashanDatabase {key} is unavailable: {why}");
        Some(Reason::LedgerUnavailable.stalled(message))
    }

    /// Why this database is only observed, if it is.
    pub fn only_observed(&self) -> Option<State> {
        let suspended = || Reason::Suspended.waiting(format!("YashanDatabase {} has suspend: true", self.world.key));
        self.topology.refusal.clone().or_else(|| self.restored()).or_else(|| self.spec.suspend.then(suspended))
    }

    /// Why nothing in the database may be changed now, if that is so.
    pub fn frozen(&self) -> Option<State> {
        self.only_observed().or_else(|| self.unsaved())
    }

    pub fn abnormal(&self) -> Option<State> {
        let primary = self.primary().filter(|it| it.view.abnormal)?;
        Some(Reason::DatabaseAbnormal.stalled(format!(
            "{} is ABNORMAL and refuses writes, for example because the archive disk is full. The status of \
             YashanDatabase {} shows which services hold archives. Free disk space, and run: {BACK_TO_NORMAL}",
            primary.name, self.world.key
        )))
    }

    /// The same for the database's own status. It says who holds the archives, which may keep changing.
    pub fn why_abnormal(&self) -> Option<String> {
        let primary = self.primary().filter(|it| it.view.abnormal)?;
        let mut holders: Vec<_> = primary.view.rows().collect();
        holders.sort_by_key(|row| row.restart_scn);
        let named = holders.iter().map(|row| match self.owner(row) {
            Some(owner) => format!("{} (YStreamService {})", row.name, owner.key()),
            None => row.name.to_string(),
        });
        let archives = match holders[..] {
            [] => "No service holds archives".into(),
            _ => format!("These services hold archives, largest first: {}", few(named, ", ")),
        };
        Some(format!(
            "{} is ABNORMAL and refuses writes, for example because the archive disk is full; V$DIAG_INCIDENT has \
             the cause. {archives}. The database may also refuse to drop a service, so free disk space first",
            primary.name
        ))
    }

    /// The heartbeat table, if this resource asks for it and the database has one.
    pub fn heartbeat_for(&self, resource: &Resource) -> Option<&TableName> {
        self.captured_heartbeat.as_ref().filter(|_| resource.spec.heartbeat)
    }

    pub fn primary(&self) -> Option<Instance<'w>> {
        self.topology.primary.as_ref().ok().copied()
    }

    /// The primary's services.
    pub fn rows(&self) -> impl Iterator<Item = &'w Row> + use<'w> {
        self.primary().into_iter().flat_map(|primary| primary.view.rows())
    }

    pub fn epoch(&self, instance: Instance) -> Epoch {
        let reset = self.primary().map_or(self.ledger.reset, |primary| primary.view.reset);
        Epoch { role: instance.view.role, reset, startup: instance.view.startup.clone() }
    }

    pub fn allows(&self, resource: &Resource) -> bool {
        self.spec.allows(&self.world.key, &resource.key().namespace)
    }

    fn resources(&self) -> impl Iterator<Item = &'w Resource> + use<'w> {
        self.world.resources.iter().map(|resource| &**resource)
    }

    /// The oldest first. One that takes a service over goes before all, so that the old resource makes no
    /// new pod meanwhile.
    pub fn in_turn(&self) -> impl Iterator<Item = &'w Resource> + use<'w> {
        let (movers, others): (Vec<_>, Vec<_>) =
            self.resources().partition(|it| it.spec.moved_from.is_some() && self.claim_of(it).is_none());
        movers.into_iter().chain(others)
    }

    /// The oldest resource that names a service, and may have it. One that may not must hold up nothing.
    pub fn claimant(&self, name: &ServerName) -> Option<&'w Resource> {
        self.resources()
            .find(|it| it.name == *name && !it.meta.deleting && !self.moved_away(it) && self.may_have(it, name))
    }

    pub fn may_adopt(&self, resource: &Resource) -> bool {
        resource.key().namespace == self.world.key.namespace || self.spec.allow_adoption
    }

    /// Whether a resource could get the service of that name without anybody else's leave.
    fn may_have(&self, resource: &Resource, name: &ServerName) -> bool {
        let offered = self.ledger.claims.get(name).is_some_and(|claim| moves::consents(self.world, claim, resource));
        let free = !self.ledger.services.contains_key(name);
        let by_right = (free || self.may_adopt(resource)) && !self.excesses.contains_key(resource.key());
        self.allows(resource) && ((offered && self.ledger.is_live(name)) || by_right)
    }

    /// Whether another resource has taken this one's service over. Once that one goes, as when a rename is
    /// reverted before the old resource was pruned, this one may have the service back.
    pub fn moved_away(&self, resource: &Resource) -> bool {
        let (name, key) = (&resource.name, resource.key());
        let Some(claim) = self.ledger.claims.get(name).filter(|claim| claim.moves.left.contains(key)) else {
            return false;
        };
        let stays = self.world.unseen.contains(&claim.owner)
            || self.resources().any(|it| *it.key() == claim.owner && it.name == *name && !it.meta.deleting);
        stays || !self.ledger.is_live(name) || claim.owner.namespace != key.namespace
    }

    /// A resource that has come for a service: by its name, or by its owner's, even if that move is stalled.
    pub fn heir(&self, name: &ServerName) -> Option<&'w Resource> {
        let waits = |it: &&Resource| {
            let done = self.claim_of(it).is_some_and(|claim| claim.moves.from == it.moved_from());
            let means_it = || moves::sources(self.world, &self.ledger, it).iter().any(|(source, _)| *source == name);
            it.spec.moved_from.is_some()
                && !done
                && !it.meta.deleting
                && !self.moved_away(it)
                && self.allows(it)
                && means_it()
        };
        self.claimant(name).or_else(|| self.resources().find(waits))
    }

    /// A resource that may be about to take a service over: its heir, or one that is stalled for naming it nearly.
    pub fn suitor(&self, name: &ServerName) -> Option<&'w Resource> {
        let view = self.primary()?.view;
        let nearly = |it: &&Resource| {
            it.spec.adopt
                && view.service(&it.name).is_none()
                && view.near(&it.name) == Some(name)
                && self.may_have(it, name)
        };
        self.heir(name).or_else(|| self.resources().filter(|it| !it.meta.deleting).find(nearly))
    }

    /// The resource that holds the claim on a name, if it is still there.
    pub fn declarer(&self, name: &ServerName) -> Option<&'w Resource> {
        let owner = &self.ledger.claims.get(name)?.owner;
        self.resources().find(|resource| resource.name == *name && resource.key() == owner)
    }

    /// Whether that resource exists, or may exist.
    pub fn declared(&self, name: &ServerName) -> bool {
        self.declarer(name).is_some()
            || self.ledger.claims.get(name).is_some_and(|claim| self.world.unseen.contains(&claim.owner))
    }

    /// The resource that this very service belongs to.
    pub fn owner(&self, row: &Row) -> Option<&'w Resource> {
        self.ledger.claim(row).and_then(|_| self.declarer(&row.name))
    }

    pub fn claim_of(&self, resource: &Resource) -> Option<&Claim> {
        self.ledger.claims.get(&resource.name).filter(|claim| claim.owner == *resource.key())
    }

    /// What a service's events are about: its resource, or else the database.
    pub fn about(&self, row: &Row) -> Option<&'w Ref> {
        self.owner(row).map(|owner| &owner.meta.id).or(self.world.database.as_ref().map(|it| &it.meta.id))
    }

    /// The resources that a deleted YashanDatabase waits for.
    pub fn dependants(&self) -> impl Iterator<Item = &'w Resource> {
        self.resources().filter(|resource| self.allows(resource) || self.claim_of(resource).is_some())
    }

    /// The services that a deleted YashanDatabase waits for: their resources are gone, and their drops are to come.
    pub fn awaited_drops(&self) -> Vec<&ServerName> {
        let waits = self.world.database.as_ref().is_some_and(|it| it.meta.deleting && !it.meta.is_abandoned());
        if !waits || self.restored().is_some() {
            return Vec::new();
        }
        let claims = self.ledger.claims.iter().filter(|(name, claim)| self.ledger.is_live(name) && !claim.retain);
        claims.map(|(name, _)| name).filter(|name| !self.declared(name)).collect()
    }

    /// Whether the YashanDatabase is deleted, and nothing needs it any more or it is told not to wait.
    pub fn may_leave(&self) -> bool {
        let is_needed = || self.dependants().next().is_some() || !self.awaited_drops().is_empty();
        match &self.world.database {
            Some(database) => database.meta.deleting && (database.meta.is_abandoned() || !is_needed()),
            None => !is_needed(),
        }
    }

    pub fn run(&self, row: &Row) -> &Run {
        self.ledger.service(row).map_or(&Run::Stopped, |service| &service.run)
    }

    /// The name of the instance that runs a service.
    pub fn locate(&self, row: &Row) -> Option<&'w str> {
        let fits =
            |run: &Run| run.start().is_some_and(|start| start.node_id.as_ref().is_none_or(|id| *id == row.node_id));
        let believed = self.ledger.service(row).filter(|service| fits(&service.run));
        self.topology.locate(row, believed.and_then(|service| service.instance.as_deref()))
    }

    /// That instance, if it can be read.
    pub fn runner(&self, row: &Row) -> Option<Instance<'w>> {
        self.topology.instance(self.locate(row)?)
    }

    pub fn pod(&self, owner: &Key) -> Option<&'w Pod> {
        self.world.pods.get(&Names::pod(owner)).map(|pod| &**pod).filter(|pod| pod.is_of(owner))
    }

    /// When a terminating pod has had its grace period. Kubernetes counts that in whole seconds.
    pub fn pod_deadline(&self, pod: &Pod) -> Option<Tick> {
        pod.grace
            .map(|grace| self.since(&Timer::Ending(pod.id.uid.clone(), grace)) + grace + SignedDuration::from_secs(1))
    }

    /// The resource whose pod may be consuming a service. A resource that took the name of the
    /// service's last owner, for another service, has the same pod name; the pod says whose it is.
    pub fn consumer(&self, row: &Row) -> Option<&Key> {
        let owner = &self.ledger.claim(row)?.owner;
        let reused = self.resources().any(|it| it.key() == owner && it.name != row.name);
        (!reused || self.pod(owner).is_some_and(|pod| pod.service == row.name.0)).then_some(owner)
    }

    pub fn since(&self, timer: &Timer) -> Tick {
        self.memory.timers.get(timer).copied().unwrap_or(self.now)
    }

    pub fn client_secret(&self, resource: &Resource) -> Option<&children::SecretFacts> {
        self.world.secrets.get(&resource.capture_secret()?)?.as_ref().ok()
    }

    /// Whether the trimmed copy of its Secret is known to be missing or wrong. A container that restarts reads it again.
    pub fn copy_is_broken(&self, resource: &Resource) -> bool {
        let secret = self.client_secret(resource).filter(|it| it.ends_in_newline);
        secret.zip(self.world.secrets.get(&resource.trimmed_secret())).is_some_and(|(secret, copy)| {
            !copy.as_ref().is_ok_and(|copy| copy.trimmed == secret.trimmed && !copy.ends_in_newline)
        })
    }

    /// Whether that is so, a restore has left its pod without an owner, or the pod's stamps are not today's.
    pub fn needs_mending(&self, resource: &Resource) -> bool {
        let pod = self.pod(resource.key()).filter(|pod| pod.grace.is_none());
        pod.zip(self.client_secret(resource)).is_some_and(|(pod, secret)| {
            let sources = children::sources(resource, secret, &self.world.followed);
            !pod.owned
                || self.copy_is_broken(resource)
                || sources.iter().any(|(name, stamp)| pod.sources.get(name) != Some(stamp))
        })
    }

    pub fn seen(&self, meta: &Meta) -> Option<&Seen> {
        self.memory.seen.get(&meta.id.uid)
    }

    /// When this generation, or this value of the retry annotation, was first seen.
    pub fn asked_at(&self, meta: &Meta) -> Tick {
        self.seen(meta).map_or(self.now, |seen| seen.since)
    }

    /// When fresh figures and findings were last asked for, on this object or on the database.
    pub fn refreshed_at(&self, meta: &Meta) -> Tick {
        let metas = [Some(meta), self.world.database.as_ref().map(|database| &database.meta)];
        let asked = metas.into_iter().filter_map(|meta| Some(self.seen(meta?)?.refresh.1));
        asked.fold(self.asked_at(meta), Tick::max)
    }

    /// Whether a client is attached on any instance.
    pub fn attached_anywhere(&self, row: &Row) -> bool {
        self.topology.usable.iter().any(|instance| instance.attached(row))
    }

    /// Whether a client is attached. TEST shows as RUNNING too, but is sent nothing.
    pub fn has_client_on(&self, instance: Instance, row: &Row) -> bool {
        let may_be_test = self.ledger.claim(row).is_some_and(|claim| claim.start_point.may_be_in_test())
            || self.in_flight(&Subject::Test(row.name.clone()));
        let sent = instance.view.same(row).and_then(|own| own.sent).is_some_and(|sent| sent.records > 0);
        instance.attached(row) && (sent || !may_be_test)
    }

    /// How many seconds the change is old that a service's client last acknowledged.
    pub fn acknowledged_age(&self, row: &Row) -> Option<i64> {
        let copies = self.topology.usable.iter().filter_map(|instance| instance.view.same(row)?.acknowledged());
        Some(self.primary()?.view.scn.seconds_since(copies.max()?) as i64)
    }

    pub fn track(&self, subject: &Subject) -> Option<&Track> {
        self.memory.tracks.get(subject)
    }

    pub fn failure(&self, subject: &Subject) -> Option<&Failure> {
        self.track(subject)?.failure.as_ref()
    }

    /// Whether a job is under way or a call may still land, so that the views say nothing for sure.
    pub fn in_flight(&self, subject: &Subject) -> bool {
        self.world.busy.contains(subject) || self.ledger.intents.contains_key(subject)
    }

    /// Whether an instance has replayed the last change of a service that we know of.
    pub fn has_replayed(&self, instance: Instance, row: &Row) -> bool {
        let changed_at = self.track(&Subject::Service(row.name.clone())).and_then(|track| track.changed_at);
        instance.has_replayed(changed_at.unwrap_or(self.world.clock.since))
    }

    /// Whether a switchover statement of ours may be at work, its maintenance deleted or not.
    pub fn switching(&self) -> bool {
        self.ledger.intents.values().any(|intent| intent.call == Intended::Switchover)
    }

    pub fn progress(&self, maintenance: &Maintenance) -> Option<&Progress> {
        self.ledger.maintenances.get(&maintenance.meta.id.uid)
    }

    pub fn phase(&self, maintenance: &Maintenance) -> Option<Phase> {
        self.progress(maintenance).map(|progress| progress.phase)
    }

    /// False while it is pending, or blocked with nothing stopped.
    pub fn has_begun(&self, maintenance: &Maintenance) -> bool {
        self.progress(maintenance).is_some_and(|progress| progress.holds || progress.phase.is_over())
    }

    /// A hold ends only once the status, too, no longer says `Drained`.
    pub fn is_holding(&self, maintenance: &Maintenance) -> bool {
        let over =
            |progress: &Progress| progress.phase.is_over() && maintenance.status.phase.is_some_and(Phase::is_over);
        self.progress(maintenance).is_some_and(|progress| progress.holds && !over(progress))
    }

    pub fn holder(&self, instance: &str) -> Option<&'w Maintenance> {
        self.holds.iter().find(|hold| hold.covers(instance)).map(|hold| hold.maintenance)
    }
}
