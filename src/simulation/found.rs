//! Each kind of fault that a seed has found, as a script: a seed's story changes with the planner.

use serde_json::{Value, json};
use yasim_model::{Call, Instance, Millis, Readings, SYS, Topology};

use super::{Broken, Sim, Verdict, cluster::key};
use crate::api::Phase;

const DB: [Instance; 4] = [Instance(0), Instance(1), Instance(2), Instance(3)];

/// Plays a script with no chance faults, then heals and requires convergence.
#[track_caller]
fn play(topology: Topology, script: impl FnOnce(&mut Sim) -> Verdict) {
    let mut sim = Sim::with(fastrand::Rng::with_seed(0), topology, Readings::FIRST, true);
    (sim.calm, sim.healed) = (false, true);
    if let Err(Broken(promise, how)) = sim.pause(5000).and_then(|()| script(&mut sim)).and_then(|()| sim.converge()) {
        panic!("{}\n\npromise {promise} is broken: {how}", sim.history.unwrap().join("\n"));
    }
}

fn with_pod(mut spec: Value) -> Value {
    spec["capture"] = json!({"credentialsSecret": {"name": "cdc"}, "template": {"spec": {"containers": []}}});
    spec
}

impl Sim {
    fn pause(&mut self, time: Millis) -> Verdict {
        self.changed();
        self.run_until(self.now + time)
    }

    /// Stops at the very moment that `holds`.
    fn until(&mut self, holds: impl Fn(&Self) -> bool) -> Verdict {
        self.changed();
        let end = self.now + 60_000;
        while !holds(self) {
            assert!(self.now < end, "{}\n\nthe script waits in vain", self.history.as_ref().unwrap().join("\n"));
            self.run_until(self.now + 1)?;
        }
        Ok(())
    }

    fn service(&mut self, resource: &str, name: &str, mut spec: Value) {
        (spec["serverName"], spec["scope"]) = (json!(name), json!({"tables": ["SALES.ORDERS"]}));
        self.create(resource, spec);
    }

    fn phase(&self, maintenance: &str) -> Option<Phase> {
        self.cluster.maintenances[&key(maintenance)].status.phase
    }

    fn start_by_hand(&mut self, name: &str) {
        for call in [Call::create(name), Call::Start { name: name.into() }] {
            self.database.call(DB[0], SYS, &call).result.unwrap();
        }
    }

    fn strip(&mut self, resource: &str) {
        self.cluster.edit_resource(&key(resource), |it| (it.meta.deleting, it.meta.finalizers) = (true, Vec::new()));
    }
}

#[test]
fn roles_that_change_during_a_drain_do_not_make_it_drained() {
    play(Topology::Standby, |sim| {
        sim.start_by_hand("THEIRS");
        sim.request("m", json!({"operation": "Switchover", "promote": "db-2"}));
        sim.pause(1000)?;
        sim.database.isolate(DB[0]);
        sim.database.switchover(DB[1]).unwrap();
        sim.pause(45_000)?;
        assert_eq!(sim.phase("m"), Some(Phase::Completed));
        Ok(())
    });
}

#[test]
fn a_forced_stop_is_remembered_across_a_crash() {
    play(Topology::Standby, |sim| {
        sim.service("a", "A", json!({"placement": {"role": "PreferStandby"}}));
        sim.pause(5000)?;
        sim.database.cut(DB[1]).unwrap();
        sim.until(|sim| sim.database.truth().services[0].force_stopped)?;
        sim.crash();
        Ok(())
    });
}

#[test]
fn a_pod_is_waited_for_though_another_resource_has_taken_its_owners_name() {
    play(Topology::Single, |sim| {
        sim.service("a", "OLD", with_pod(json!({})));
        sim.pause(5000)?;
        sim.cluster.pods.values_mut().for_each(|live| live.lost = true);
        sim.strip("a");
        sim.service("a", "NEW", json!({}));
        sim.request("m", json!({"operation": "Shutdown"}));
        sim.until(|sim| sim.phase("m") == Some(Phase::Drained))
    });
}

#[test]
fn stopping_an_orphan_leaves_the_pod_of_its_owners_namesake_alone() {
    play(Topology::Cluster, |sim| {
        sim.service("a", "OLD", json!({"placement": {"instance": "db-1"}}));
        sim.pause(1000)?;
        sim.strip("a");
        sim.service("a", "NEW", with_pod(json!({"placement": {"instance": "db-2"}})));
        sim.pause(5000)?;
        let pod = |sim: &Sim| sim.cluster.pods[&key("a-capture")].pod.clone();
        let before = pod(sim);
        sim.request("m", json!({"operation": "Shutdown", "instances": ["db-1"]}));
        sim.until(|sim| sim.phase("m") == Some(Phase::Drained))?;
        assert_eq!(pod(sim), before);
        Ok(())
    });
}

#[test]
fn a_shutdown_that_blocks_is_not_drained_by_one_that_ignores() {
    play(Topology::Single, |sim| {
        sim.start_by_hand("THEIRS");
        sim.request("blocks", json!({"operation": "Shutdown"}));
        sim.request("ignores", json!({"operation": "Shutdown", "unmanagedServices": "Ignore"}));
        sim.until(|sim| sim.phase("ignores") == Some(Phase::Drained))?;
        sim.database.down(DB[0]);
        sim.pause(15_000)?;
        assert_eq!(sim.phase("blocks"), Some(Phase::Draining));
        Ok(())
    });
}

#[test]
fn an_instance_out_of_sight_changes_its_role_with_its_cluster() {
    play(Topology::ClusterStandby, |sim| {
        sim.service("a", "A", json!({"placement": {"role": "PreferStandby"}}));
        sim.pause(5000)?;
        assert_eq!(sim.database.truth().services[0].instance, Some(DB[2]));
        sim.database.isolate(DB[2]);
        sim.database.failover(DB[2], false).unwrap();
        sim.pause(60_000)
    });
}
