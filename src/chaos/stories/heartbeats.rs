//! Stories of heartbeats.

use std::sync::Arc;

use serde_json::json;
use yasim_model::Topology;

use crate::{
    api::{Phase, condition},
    chaos::{Sim, Verdict, cluster::key, script::*},
};

impl Sim {
    pub fn with_heartbeat(&mut self) -> Verdict {
        self.set_up_heartbeat();
        self.database.set_traffic(false);
        self.pause(1000)
    }

    pub fn suspend(&mut self, suspend: bool) {
        let database = Arc::make_mut(&mut self.cluster.database);
        database.spec.suspend = suspend;
        database.meta.generation += 1;
    }

    /// How many heartbeats are written in the next half minute.
    fn beats(&mut self) -> Verdict<u64> {
        let before = self.database.truth().updates;
        self.pause(30_000)?;
        Ok(self.database.truth().updates - before)
    }
}

#[test]
fn on_quiet_tables_only_a_service_with_the_heartbeat_moves() {
    play(Topology::Standby, |sim| {
        sim.with_heartbeat()?;
        sim.service("a", "A", with_pod(json!({"heartbeat": true, "placement": {"role": "Standby"}})));
        sim.service("b", "B", with_pod(json!({})));
        sim.pause(400_000)?;
        let status = |name| &sim.cluster.resources[&key(name)].status;
        assert!(status("a").acknowledged_age_seconds < Some(20) && status("a").says("UpToDate"));
        assert!(status("b").acknowledged_age_seconds > Some(180) && status("b").position.is_none());
        Ok(())
    });
}

#[test]
fn the_heartbeat_pauses_for_suspend_and_a_switchover_and_follows_the_primary() {
    play(Topology::Standby, |sim| {
        sim.with_heartbeat()?;
        assert_eq!(sim.beats()?, 2);
        sim.suspend(true);
        assert_eq!(sim.beats()?, 0);
        sim.suspend(false);
        sim.request("m", json!({"operation": "Switchover", "promote": "db-2"}));
        assert_eq!(sim.beats()?, 0);
        sim.switchover(DB[1]).unwrap();
        assert_eq!((sim.beats()?, sim.database.truth().last_update), (2, Some(DB[1])));
        // The streams on the primary go on beside this one, and need their heartbeat.
        sim.request("n", json!({"operation": "Shutdown", "instances": ["db-1"]}));
        assert_eq!((sim.beats()?, sim.phase("n")), (2, Some(Phase::Drained)));
        Ok(())
    });
}

#[test]
fn a_heartbeat_keeps_no_unread_service_and_its_failure_stops_none() {
    play(Topology::Single, |sim| {
        sim.with_heartbeat()?;
        sim.service("a", "A", with_pod(json!({"heartbeat": true})));
        sim.service("b", "B", json!({"heartbeat": true, "retention": {"idleTimeout": "20s", "action": "Drop"}}));
        sim.pause(60_000)?;
        assert_eq!((sim.reason("b"), sim.sent("STOP").len()), ("Expired", 1));
        sim.set_heartbeat_row(false);
        sim.pause(60_000)?;
        let health = condition(&sim.cluster.database.status.conditions, "HeartbeatHealthy").unwrap();
        assert_eq!((health.status.as_str(), sim.reason("a"), sim.sent("STOP").len()), ("False", "Running", 1));
        Ok(())
    });
}
