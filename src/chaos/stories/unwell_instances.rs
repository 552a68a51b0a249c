//! Stories in which an instance answers and is not well.

use serde_json::json;
use yasim_model::{Health, Point, Readings, Topology};

use crate::{
    api::{Phase, condition},
    chaos::{Sim, Verdict, cluster::key, script::*},
};

const DAMAGE: [Health; 2] = [Health::NeedRepair, Health::RedoMismatch];

fn under_both_readings(topology: Topology, script: impl Fn(&mut Sim) -> Verdict) {
    for readings in [Readings::FIRST, Readings::SECOND] {
        play_from_the_start(topology, readings, |sim| sim.pause(5000).and_then(|()| script(sim)));
    }
}

impl Sim {
    fn message(&self, resource: &str) -> &str {
        &condition(&self.cluster.resources[&key(resource)].status.conditions, "Ready").unwrap().message
    }

    fn why_not_drained(&self) -> (Option<Phase>, &str) {
        let status = &self.cluster.maintenances[&key("m")].status;
        (status.phase, &condition(&status.conditions, "Drained").unwrap().message)
    }
}

#[test]
fn a_standby_that_replays_nothing_is_named_and_left() {
    for health in DAMAGE {
        under_both_readings(Topology::Standby, |sim| {
            sim.service("a", "A", with_pod(json!({"placement": {"role": "PreferStandby", "failoverDelay": "30s"}})));
            sim.pause(5000)?;
            sim.machines().spoil(DB[1], health).unwrap();
            sim.service("b", "B", json!({"placement": {"role": "Standby"}}));
            sim.pause(15_000)?;
            assert_eq!((sim.reason("a"), sim.reason("b")), ("StandbyDisconnected", "NoEligibleInstance"));
            let shown = sim.cluster.database.status.instances[1].message.as_deref().unwrap();
            for message in [sim.message("a"), sim.message("b"), shown] {
                assert!(message.contains(health.name()), "{message}");
            }
            sim.pause(45_000)?;
            assert_eq!((sim.reason("a"), sim.runs_on()), ("Running", Some(DB[0])));
            Ok(())
        });
    }
}

#[test]
fn a_switchover_that_cannot_work_stops_nothing() {
    let cases = DAMAGE.map(|health| ("db-2", health, health.name())).into_iter();
    for (promote, health, cause) in cases.chain([("db-3", Health::Normal, "cascade standby")]) {
        for execute in [true, false] {
            under_both_readings(Topology::Cascade, |sim| {
                sim.service("a", "A", with_pod(json!({})));
                sim.pause(5000)?;
                sim.machines().spoil(DB[1], health).unwrap();
                sim.request("m", json!({"operation": "Switchover", "promote": promote, "execute": execute}));
                sim.pause(20_000)?;
                assert!(sim.why_not_drained().1.contains(cause), "{:?}", sim.why_not_drained());
                assert_eq!((sim.reason("a"), sim.sent("STOP").len()), ("Running", 0));
                Ok(())
            });
        }
    }
}

#[test]
fn a_cascade_standby_is_as_far_behind_and_as_cut_off_as_its_upstream() {
    under_both_readings(Topology::Cascade, |sim| {
        sim.service("a", "A", with_pod(json!({"placement": {"instance": "db-3"}})));
        sim.database.set_lag(DB[1], 4000).unwrap();
        sim.pause(15_000)?;
        sim.service("b", "B", json!({"placement": {"instance": "db-3", "maxLag": "2s"}}));
        sim.pause(1000)?;
        assert_eq!((sim.reason("a"), sim.reason("b")), ("Running", "NoEligibleInstance"));
        sim.machines().cut(DB[1]).unwrap();
        sim.pause(15_000)?;
        assert!(sim.message("a").contains("db-3 gets its redo through db-2"), "{}", sim.message("a"));
        Ok(())
    });
}

#[test]
fn an_instance_of_a_standby_cluster_with_no_link_of_its_own_is_judged_by_its_master() {
    play_from_the_start(Topology::ClusterStandby, Readings::FIRST.with(Point::OnlyMasterReplicates, true), |sim| {
        sim.service("a", "A", with_pod(json!({"placement": {"instance": "db-4"}})));
        sim.pause(15_000)?;
        assert_eq!((sim.reason("a"), sim.runs_on()), ("Running", Some(DB[3])));
        sim.machines().cut(DB[2]).unwrap();
        sim.pause(15_000)?;
        assert_eq!(sim.reason("a"), "StandbyDisconnected");
        Ok(())
    });
}

#[test]
fn an_abnormal_primary_names_who_holds_the_archives_and_no_stream_is_stopped_for_an_edit() {
    under_both_readings(Topology::Single, |sim| {
        sim.start_by_hand("THEIRS");
        sim.pause(1000)?;
        sim.service("a", "A", with_pod(json!({})));
        sim.pause(5000)?;
        sim.machines().archive(None).unwrap();
        sim.machines().spoil(DB[0], Health::Abnormal).unwrap();
        sim.service("b", "B", json!({}));
        sim.cluster.edit_resource(&key("a"), |it| it.spec.parameters.parallelism = 2);
        sim.pause(15_000)?;
        let ready = condition(&sim.cluster.database.status.conditions, "Ready").unwrap();
        assert!(ready.message.contains("THEIRS, A (YStreamService cdc/a)"), "{ready:?}");
        assert_eq!([&ready.reason, sim.reason("b")], ["DatabaseAbnormal"; 2]);

        // A client can still read, which is what frees the disk.
        sim.cluster.delete_pod(&key("a-capture"), sim.now, 300);
        sim.pause(45_000)?;
        assert_eq!((sim.sent("STOP").len(), sim.database.truth().services[1].clients.clone()), (0, vec![DB[0]]));
        Ok(())
    });
}
