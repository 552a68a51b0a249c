//! Stories that are written down, in place of those that a seed tells.

use serde_json::{Value, json};
use yasim_model::{Call, Database, Instance, Millis, Readings, Topology};

pub use super::operator::Mishap;
use super::{Broken, Sim, Verdict, cluster::key};
use crate::{
    api::{Phase, RetentionAction, condition},
    kubernetes::ledger,
    plan::ledger::{Intended, Ledger},
};

pub const DB: [Instance; 4] = [Instance(0), Instance(1), Instance(2), Instance(3)];
pub const ORDERS: &str = "SALES.ORDERS";

/// Plays a script with no chance faults, then heals and requires convergence.
#[track_caller]
pub fn play(topology: Topology, script: impl FnOnce(&mut Sim) -> Verdict) {
    play_from_the_start(topology, Readings::FIRST, |sim| sim.pause(5000).and_then(|()| script(sim)));
}

#[track_caller]
pub fn play_from_the_start(topology: Topology, readings: Readings, script: impl FnOnce(&mut Sim) -> Verdict) {
    let mut sim = Sim::scripted(topology, readings);
    if let Err(Broken { breach, how }) = script(&mut sim).and_then(|()| sim.converge()) {
        panic!("{}\n\npromise {} is broken: {how}", sim.history.unwrap().join("\n"), breach.promise());
    }
}

pub fn with_pod(mut spec: Value) -> Value {
    spec["capture"] = json!({"credentialsSecret": {"name": "cdc"}, "template": {"spec": {"containers": []}}});
    spec
}

pub fn start(name: &str) -> Call {
    Call::Start { name: name.into() }
}

pub fn stop(name: &str) -> Call {
    Call::Stop { name: name.into(), force: false }
}

impl Sim {
    /// TEST takes no time and a deletion has no grace, unless the script says otherwise.
    pub fn scripted(topology: Topology, readings: Readings) -> Self {
        let mut sim =
            Self { calm: false, healed: true, ..Self::with(fastrand::Rng::with_seed(0), topology, readings, true) };
        sim.database.set_test_time(0);
        sim.set_deletion_grace(0);
        sim
    }

    /// The model, for something that happens to an instance or a link.
    pub fn machines(&mut self) -> &mut Database {
        self.checker.disturbed(self.now);
        &mut self.database
    }

    pub fn stored(&self) -> Ledger {
        self.stored_ledger.as_ref().map(|object| ledger::parse(object).unwrap()).unwrap_or_default()
    }

    pub fn intends(&self, call: impl Fn(&Intended) -> bool) -> bool {
        self.stored().intents.values().any(|intent| call(&intent.call))
    }

    /// The checker then accepts that the resource ends as `Expired`.
    pub fn once_expired(&mut self, resource: &str) {
        let mut resource = (*self.cluster.resources[&key(resource)]).clone();
        resource.spec.retention.action = Some(RetentionAction::Drop);
        self.checker.declared(&resource);
    }

    pub fn pause(&mut self, time: Millis) -> Verdict {
        self.changed();
        self.run_until(self.now + time)
    }

    /// Stops at the very moment that `holds`.
    pub fn until(&mut self, holds: impl Fn(&Self) -> bool) -> Verdict {
        self.changed();
        let end = self.now + 60_000;
        while !holds(self) {
            assert!(self.now < end, "{}\n\nthe script waits in vain", self.history.as_ref().unwrap().join("\n"));
            self.run_until(self.now + 1)?;
        }
        Ok(())
    }

    pub fn service(&mut self, resource: &str, name: &str, mut spec: Value) {
        spec["serverName"] = json!(name);
        spec["scope"] = json!({"tables": [ORDERS]});
        self.create(resource, spec);
    }

    pub fn phase(&self, maintenance: &str) -> Option<Phase> {
        self.cluster.maintenances[&key(maintenance)].status.phase
    }

    /// With the scope of [`Self::service`].
    pub fn start_by_hand(&mut self, name: &str) {
        self.by_hand(DB[0], Call::create(name));
        self.by_hand(
            DB[0],
            Call::AddTables { name: name.into(), tables: "SALES.ORDERS".into(), schemas: String::new() },
        );
        self.by_hand(DB[0], start(name));
    }

    pub fn runs_on(&self) -> Option<Instance> {
        self.database.truth().services.first()?.instance
    }

    /// The next step of the job that is under way with this call comes later.
    pub fn delay(&mut self, procedure: &str, time: Millis) {
        let mut jobs = self.operator.running.iter_mut();
        let running = jobs.find(|running| running.job.steps.iter().any(|step| step.kind().name() == procedure));
        running.unwrap().at += time;
    }

    pub fn lose_pods(&mut self) {
        for live in self.cluster.pods.values_mut() {
            live.lost = true;
        }
    }

    pub fn reason(&self, resource: &str) -> &str {
        &condition(&self.cluster.resources[&key(resource)].status.conditions, "Ready").unwrap().reason
    }

    pub fn by_hand(&mut self, instance: Instance, call: Call) {
        self.call_by_hand(instance, &call).unwrap();
    }

    /// The instances that the operator has sent this procedure to, in order.
    pub fn sent(&self, procedure: &str) -> Vec<&str> {
        let call = format!("DBMS_YSTREAM_ADM.{procedure}(");
        let lines = self.history.iter().flatten().filter(|line| line.contains(&call));
        lines.filter_map(|line| line.split_once(") on ")?.1.split(':').next()).collect()
    }

    /// When the history first has this text, in whole seconds.
    #[track_caller]
    pub fn second_of(&self, text: &str) -> i64 {
        let history = self.history.as_ref().unwrap();
        let line = history.iter().find(|line| line.contains(text));
        let line = line.unwrap_or_else(|| panic!("{}\n\nnothing says {text}", history.join("\n")));
        line.split('.').next().unwrap().trim().parse().unwrap()
    }

    pub fn withdraw(&mut self, maintenance: &str) {
        let id = self.cluster.maintenances[&key(maintenance)].meta.id.clone();
        self.cluster.edit_meta(&id, |meta| meta.deleting = true);
    }

    pub fn strip(&mut self, resource: &str) {
        self.cluster.edit_resource(&key(resource), |resource| {
            resource.meta.deleting = true;
            resource.meta.finalizers.clear();
        });
    }
}
