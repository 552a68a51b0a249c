//! The state of one pass, and the one way in which it starts a job.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use k8s_openapi::jiff::Timestamp;

use super::{
    ledger::{Entry, Ledger, Start, Usage},
    maintenance::Hold,
    memory::{Memory, Track},
    resource::Resource,
    retention::Assessment,
    state::{Gate, Reason, State},
    step::{Job, Notice, Step, Subject},
    topology::Topology,
    world::World,
};
use crate::{
    api::{DatabaseSpec, Key, Meta, Ref, TAKEOVER},
    yashan::{call::Call, names::ServerName, view::Row},
};

pub struct Pass<'w> {
    pub world: &'w World,
    pub now: Timestamp,
    pub spec: &'w DatabaseSpec,
    pub topology: Topology<'w>,
    pub ledger: Ledger,
    pub memory: &'w mut Memory,
    /// A preview plans as if nothing were suspended.
    pub preview: bool,
    pub holds: Vec<Hold<'w>>,
    pub assessments: BTreeMap<&'w ServerName, Assessment>,
    /// Services that a drain or a collection has in hand.
    pub taken: BTreeMap<&'w ServerName, State>,
    pub states: BTreeMap<&'w Key, State>,
    /// Maintenances that have not begun, by UID, with the reason.
    pub pending: BTreeMap<&'w str, State>,
    pub wants_dictionary: bool,
    pub deferred: bool,
    pub jobs: Vec<Job>,
    pub notices: Vec<Notice>,
    pub wake: Option<Timestamp>,
    acted: BTreeSet<Subject>,
}

/// Who acts, and why.
pub struct Task {
    pub subject: Subject,
    pub about: Option<Ref>,
    pub reason: Reason,
    pub why: String,
}

impl Task {
    pub fn of(resource: &Resource, reason: Reason, why: impl Into<String>) -> Self {
        let subject = Subject::Service(resource.name.clone());
        Self { subject, about: Some(resource.meta.id.clone()), reason, why: why.into() }
    }

    /// For steps that touch no service.
    pub fn on(meta: &Meta, reason: Reason, why: impl Into<String>) -> Self {
        Self { subject: Subject::Object(meta.id.uid.clone()), about: Some(meta.id.clone()), reason, why: why.into() }
    }

    pub fn state(&self) -> State {
        self.reason.working(&self.why)
    }
}

/// The step that adds or removes our finalizer, unless that is done.
pub fn finalizer(meta: &Meta, keep: bool) -> Option<Step> {
    let needed = meta.has_finalizer() != keep && !(keep && meta.deleting);
    needed.then(|| Step::Finalizer { object: meta.id.clone(), current: meta.finalizers.clone(), keep })
}

impl<'w> Pass<'w> {
    pub fn new(world: &'w World, memory: &'w mut Memory, preview: bool) -> Self {
        static NO_DATABASE: LazyLock<DatabaseSpec> = LazyLock::new(DatabaseSpec::default);
        let spec = world.database.as_ref().map_or(&*NO_DATABASE, |database| &database.spec);
        let mut ledger = world.ledger.clone().ok().flatten().unwrap_or_default();
        if let Some(meta) = world.database.as_ref().map(|database| &database.meta)
            && (ledger.database_uid.is_empty() || meta.annotation(TAKEOVER) == Some(&meta.id.uid))
        {
            ledger.database_uid.clone_from(&meta.id.uid);
        }
        Self {
            world,
            now: world.now,
            spec,
            topology: Topology::new(world, spec, &ledger),
            ledger,
            memory,
            preview,
            holds: Vec::new(),
            assessments: BTreeMap::new(),
            taken: BTreeMap::new(),
            states: BTreeMap::new(),
            pending: BTreeMap::new(),
            wants_dictionary: false,
            deferred: false,
            jobs: Vec::new(),
            notices: Vec::new(),
            wake: None,
            acted: BTreeSet::new(),
        }
    }

    /// The ledger was written for another YashanDatabase, as after a restore.
    pub fn restored(&self) -> Option<State> {
        let (key, uid) = (&self.world.key, &self.world.database.as_ref()?.meta.id.uid);
        (self.ledger.database_uid != *uid && !self.preview).then(|| {
            Reason::TakeoverRequired.stalled(format!(
                "the ledger of YashanDatabase {key} was written for another UID, as after a restore, so nothing is \
                 changed. If no other operator manages this database, run: kubectl annotate --overwrite -n {} \
                 yasdb {} {TAKEOVER}={uid}",
                key.namespace, key.name
            ))
        })
    }

    /// Whether anything in the database may be changed at all.
    pub fn may_change(&self) -> Gate {
        if let Some(state) = self.topology.refusal.clone().or_else(|| self.restored()) {
            return Err(state);
        }
        if self.spec.suspend && !self.preview {
            return Err(Reason::Suspended.waiting(format!("YashanDatabase {} has suspend: true", self.world.key)));
        }
        Ok(())
    }

    pub fn suspended(&self, resource: &Resource) -> bool {
        resource.spec.suspend && !self.preview
    }

    pub fn allows(&self, resource: &Resource) -> bool {
        let namespace = &resource.key().namespace;
        *namespace == self.world.key.namespace
            || self.spec.allowed_namespaces.iter().any(|allowed| allowed == "*" || allowed == namespace)
    }

    /// The resources that name a service and may use this database, the oldest first.
    pub fn claimants(&self, name: &ServerName) -> Vec<&'w Resource> {
        let all = self.world.resources.iter().map(|resource| &**resource);
        all.filter(|resource| resource.name == *name && self.allows(resource) && !resource.meta.deleting).collect()
    }

    /// The resource that an entry belongs to, if it is still there.
    pub fn declarer(&self, name: &ServerName) -> Option<&'w Resource> {
        let owner = &self.ledger.services.get(name)?.owner;
        self.world.resources.iter().find(|resource| resource.name == *name && resource.key() == owner).map(|it| &**it)
    }

    /// The resource that this very service belongs to.
    pub fn owner(&self, row: &Row) -> Option<&'w Resource> {
        self.ledger.entry_of(row).and_then(|_| self.declarer(&row.name))
    }

    /// Whether an entry's resource exists, or may exist.
    pub fn declared(&self, name: &ServerName) -> bool {
        self.declarer(name).is_some()
            || self.ledger.services.get(name).is_some_and(|entry| self.world.unseen.contains(&entry.owner))
    }

    pub fn own_entry(&self, resource: &Resource) -> Option<&Entry> {
        self.ledger.services.get(&resource.name).filter(|entry| entry.owner == *resource.key())
    }

    /// For a resource that has claimed its service.
    pub fn entry(&mut self, resource: &Resource) -> &mut Entry {
        let fresh = || Entry { owner: resource.key().clone(), ..Entry::default() };
        self.ledger.services.entry(resource.name.clone()).or_insert_with(fresh)
    }

    pub fn usage(&mut self, row: &Row) -> &mut Usage {
        let fresh = Usage {
            identity: row.identity.clone(),
            position: row.applied.clone(),
            moved_at: self.now,
            ..Usage::default()
        };
        let usage = self.ledger.usage.entry(row.name.clone()).or_default();
        if usage.identity != row.identity {
            *usage = fresh;
        }
        usage
    }

    /// The instance that runs a service.
    pub fn locate(&self, row: &Row) -> Option<&'w str> {
        let start = self.ledger.entry_of(row).and_then(|entry| entry.start.as_ref());
        // A START that is only intended proves nothing, where the NODE_ID may be that of an instance never seen.
        let doubtful = |start: &&Start| {
            let track = || self.memory.tracks.get(&Subject::Service(row.name.clone()));
            start.node_id.is_none()
                && self.topology.known.len() < self.spec.instances.len()
                && self.topology.known.values().all(|known| known.node_id != row.node_id)
                && !track().is_some_and(|it| matches!(it.succeeded[..], [Step::Call { call: Call::Start, .. }]))
        };
        self.topology.locate(row, start.filter(|start| !doubtful(start)))
    }

    /// A task for any service, with its events on its resource or else on the database.
    pub fn task(&self, row: &Row, reason: Reason, why: impl Into<String>) -> Task {
        let meta = self.owner(row).map(|owner| &owner.meta).or(self.world.database.as_ref().map(|it| &it.meta));
        Task {
            subject: Subject::Service(row.name.clone()),
            about: meta.map(|meta| meta.id.clone()),
            reason,
            why: why.into(),
        }
    }

    pub fn track(&mut self, subject: &Subject) -> &mut Track {
        self.memory.tracks.entry(subject.clone()).or_default()
    }

    /// Whether `moment` has come. If not, another pass runs when it has.
    pub fn reached(&mut self, moment: Timestamp) -> bool {
        if moment > self.now {
            self.wake = Some(self.wake.map_or(moment, |wake| wake.min(moment)));
        }
        moment <= self.now
    }

    /// Passes unless a job is under way, in which case the observation says nothing about it.
    pub fn idle(&self, subject: &Subject) -> Gate {
        if !self.world.busy.contains(subject) && !self.acted.contains(subject) {
            return Ok(());
        }
        let doing = self.memory.tracks.get(subject).and_then(|track| track.doing.clone());
        Err(doing.unwrap_or_else(|| Reason::Checking.working("a step is under way")))
    }

    /// Passes once no earlier call can still land.
    pub fn settled(&mut self, subject: &Subject) -> Gate {
        self.idle(subject)?;
        let until = self.track(subject).unsettled_until;
        if self.reached(until) {
            return Ok(());
        }
        let failure = self.track(subject).failure.as_ref().and_then(|failure| failure.state());
        Err(failure
            .unwrap_or_else(|| Reason::Checking.working("waiting a moment, since an earlier call may still land")))
    }

    /// Passes if [`Self::act`] would start these steps now. Intent is recorded between the two.
    pub fn may(&mut self, task: &Task, steps: &[Step]) -> Gate<State> {
        self.idle(&task.subject)?;
        if steps.iter().any(|step| step.changes().is_some()) {
            self.settled(&task.subject)?;
        }
        let failure = self.track(&task.subject).failure.clone();
        let Some(failure) = failure.filter(|failure| steps.iter().any(|step| step.name() == failure.step)) else {
            return Ok(task.state());
        };
        // The failure stays on show during the next try, so that the status does not flicker.
        let state = failure.state().unwrap_or_else(|| task.state());
        if self.reached(failure.retry_at) { Ok(state) } else { Err(state) }
    }

    /// Starts a job, unless it has to wait. Either way, returns what to report.
    pub fn act(&mut self, task: &Task, steps: impl IntoIterator<Item = Step>) -> State {
        let steps: Vec<_> = steps.into_iter().collect();
        let state = match self.may(task, &steps) {
            Ok(state) if !steps.is_empty() => state,
            Ok(state) | Err(state) => return state,
        };
        let now = self.now;
        let track = self.track(&task.subject);
        (track.doing, track.began_at) = (Some(state.clone()), now);
        self.acted.insert(task.subject.clone());
        self.jobs.push(Job { subject: task.subject.clone(), about: task.about.clone(), why: task.why.clone(), steps });
        state
    }

    pub fn note(&mut self, about: &Ref, reason: &'static str, message: impl Into<String>) {
        self.notices.push(Notice { about: about.clone(), warning: false, reason, message: message.into() });
    }

    pub fn warn(&mut self, about: &Ref, reason: &'static str, message: impl Into<String>) {
        self.notices.push(Notice { about: about.clone(), warning: true, reason, message: message.into() });
    }
}
