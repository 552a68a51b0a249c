//! Maintenances: what they stop, and when they are `Drained`.

use serde_json::json;
use yasim_model::Topology;

use crate::{
    api::{Phase, condition},
    chaos::{cluster::key, script::*},
    plan::ledger::Intended,
};

#[test]
fn roles_that_change_during_a_drain_do_not_make_it_drained() {
    play(Topology::Standby, |sim| {
        sim.start_by_hand("THEIRS");
        sim.request("m", json!({"operation": "Switchover", "promote": "db-2"}));
        sim.pause(1000)?;
        sim.machines().isolate(DB[0]);
        sim.switchover(DB[1]).unwrap();
        sim.pause(45_000)?;
        assert_eq!(sim.phase("m"), Some(Phase::Completed));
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
        sim.machines().down(DB[0]);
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
        assert_eq!(sim.runs_on(), Some(DB[2]));
        sim.machines().isolate(DB[2]);
        sim.failover(DB[2], false).unwrap();
        sim.pause(60_000)
    });
}

#[test]
fn a_shutdown_is_not_drained_by_a_failover_that_could_stop_nothing() {
    play(Topology::Standby, |sim| {
        sim.service("a", "A", json!({}));
        sim.pause(1000)?;
        sim.machines().isolate(DB[0]);
        sim.request("failover", json!({"operation": "Failover", "promote": "db-2"}));
        sim.request("shutdown", json!({"operation": "Shutdown"}));
        sim.pause(15_000)?;
        assert_eq!(["failover", "shutdown"].map(|it| sim.phase(it)), [Some(Phase::Drained), Some(Phase::Draining)]);
        Ok(())
    });
}

#[test]
fn a_shutdown_out_of_sight_is_drained_only_by_one_that_took_in_every_instance() {
    for (first, then) in [("db-2", Phase::Drained), ("db-1", Phase::Draining)] {
        play(Topology::Standby, |sim| {
            sim.failover(DB[1], false).unwrap();
            sim.service("a", "A", json!({}));
            sim.pause(1000)?;
            sim.request("first", json!({"operation": "Shutdown", "instances": [first]}));
            sim.until(|sim| sim.phase("first") == Some(Phase::Drained))?;
            sim.machines().isolate(DB[1]);
            sim.request("second", json!({"operation": "Shutdown", "instances": ["db-2"]}));
            sim.pause(15_000)?;
            assert_eq!(sim.phase("second"), Some(then));
            Ok(())
        });
    }
}

#[test]
fn a_service_that_a_drain_ignores_is_adopted_after_it() {
    play(Topology::Single, |sim| {
        sim.start_by_hand("A");
        sim.request("m", json!({"operation": "Shutdown", "unmanagedServices": "Ignore"}));
        sim.until(|sim| sim.phase("m") == Some(Phase::Drained))?;
        sim.service("a", "A", json!({"adopt": true}));
        sim.pause(5000)?;
        assert_eq!((sim.reason("a"), sim.runs_on()), ("Maintenance", Some(DB[0])));
        Ok(())
    });
}

#[test]
fn a_failover_names_a_start_that_the_standby_has_not_replayed() {
    play(Topology::Standby, |sim| {
        sim.database.set_lag(DB[1], 4000).unwrap();
        sim.service("a", "A", json!({"placement": {"role": "Standby"}}));
        sim.until(|sim| sim.runs_on().is_some())?;
        sim.machines().down(DB[0]);
        sim.request("m", json!({"operation": "Failover", "promote": "db-2"}));
        sim.until(|sim| sim.phase("m") == Some(Phase::Drained))?;
        let drained = condition(&sim.cluster.maintenances[&key("m")].status.conditions, "Drained").unwrap();
        assert!(drained.message.contains("A may be started on db-2"), "{}", drained.message);
        Ok(())
    });
}

#[test]
fn a_shutdown_out_of_sight_is_not_drained_by_a_change_of_roles() {
    play(Topology::Standby, |sim| {
        sim.request("failover", json!({"operation": "Failover", "promote": "db-2"}));
        sim.until(|sim| sim.phase("failover") == Some(Phase::Drained))?;
        DB[..2].iter().for_each(|instance| sim.machines().isolate(*instance));
        sim.request("shutdown", json!({"operation": "Shutdown"}));
        sim.pause(15_000)?;
        assert_eq!(sim.phase("shutdown"), Some(Phase::Draining));
        Ok(())
    });
}

#[test]
fn a_start_under_way_holds_up_a_drain_though_a_pod_lingers() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", with_pod(json!({})));
        sim.pause(5000)?;
        sim.lose_pods();
        sim.by_hand(DB[0], stop("A"));
        sim.until(|sim| sim.operator.running.iter().any(|it| it.job.steps[0].kind().name() == "START"))?;
        sim.delay("START", 1000);
        sim.request("m", json!({"operation": "Shutdown"}));
        sim.until(|sim| sim.phase("m") == Some(Phase::Drained))?;
        sim.pause(2000)
    });
}

#[test]
fn a_primary_that_was_left_behind_vouches_for_no_drain() {
    play(Topology::Standby, |sim| {
        sim.failover(DB[1], false).unwrap();
        sim.pause(1000)?;
        sim.machines().down(DB[1]);
        sim.machines().up_as_primary(DB[0]).unwrap();
        sim.request("m", json!({"operation": "Failover", "promote": "db-1"}));
        sim.pause(15_000)?;
        assert_eq!(sim.phase("m"), Some(Phase::Draining));
        Ok(())
    });
}

#[test]
fn a_drop_is_refused_for_a_client_that_its_own_stop_has_ended() {
    play(Topology::Single, |sim| {
        sim.start_by_hand("THEIRS");
        sim.pause(15_000)?;
        sim.request("m", json!({"operation": "Drop", "services": ["THEIRS"]}));
        sim.until(|sim| sim.intends(|call| *call == Intended::Stop))?;
        sim.delay("STOP", 2500);
        sim.consumers.entry("THEIRS".into()).or_default().outside = true;
        sim.until(|sim| !sim.database.truth().services[0].clients.is_empty())?;
        sim.pause(15_000)?;
        assert_eq!((sim.phase("m"), sim.sent("DROP").len()), (Some(Phase::Failed), 0));
        Ok(())
    });
}

#[test]
fn an_old_primary_that_is_back_with_a_started_service_takes_drained_away() {
    play(Topology::Standby, |sim| {
        sim.service("a", "A", json!({}));
        sim.pause(5000)?;
        sim.machines().down(DB[0]);
        sim.crash();
        sim.request("m", json!({"operation": "Failover", "promote": "db-2"}));
        sim.until(|sim| sim.phase("m") == Some(Phase::Drained))?;
        sim.failover(DB[1], false).unwrap();
        sim.machines().mount(DB[1]);
        sim.machines().up(DB[0]);
        sim.pause(15_000)?;
        assert_eq!(sim.phase("m"), Some(Phase::Draining));
        Ok(())
    });
}

#[test]
fn a_drop_is_refused_for_a_client_that_left_while_the_ledger_could_not_be_saved() {
    play(Topology::Single, |sim| {
        sim.start_by_hand("THEIRS");
        sim.consumers.entry("THEIRS".into()).or_default().outside = true;
        sim.pause(15_000)?;
        sim.write_faults.ledger = sim.now + 20_000;
        sim.request("m", json!({"operation": "Drop", "services": ["THEIRS"]}));
        sim.pause(100)?;
        sim.by_hand(DB[0], stop("THEIRS"));
        sim.pause(40_000)?;
        assert_eq!((sim.phase("m"), sim.sent("DROP").len()), (Some(Phase::Failed), 0));
        Ok(())
    });
}
