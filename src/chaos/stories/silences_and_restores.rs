//! Stories of silent watches, calls that stray, and time that runs backwards.

use serde_json::json;
use yasim_model::{Call, Point, Readings, Topology};

use crate::{
    api::{ABANDON, DeletionPolicy, GapCause, Phase, condition},
    chaos::{Sim, checker::Limit, cluster::key, script::*},
    plan::ledger::Intended,
};

impl Sim {
    fn raise_incarnation(&mut self) {
        self.cluster.edit_resource(&key("a"), |resource| resource.spec.incarnation += 1);
    }

    fn gap_causes(&self, resource: &str) -> Vec<GapCause> {
        self.cluster.resources[&key(resource)].status.gaps.iter().map(|gap| gap.cause).collect()
    }

    fn was_excused(&self, limit: Limit) -> bool {
        self.checker.verdicts.excused.contains(&(limit, "A".into()))
    }
}

#[test]
fn a_last_edit_that_retains_a_service_counts_though_no_watch_shows_it() {
    play(Topology::Single, |sim| {
        sim.set_deletion_grace(12);
        sim.service("a", "A", json!({}));
        sim.pause(5000)?;
        sim.cluster.edit_resource(&key("a"), |resource| resource.meta.deleting = true);
        sim.until(|sim| sim.intends(|call| *call == Intended::Stop))?;
        sim.silence_watches(20_000);
        sim.cluster.edit_resource(&key("a"), |resource| resource.spec.deletion_policy = DeletionPolicy::Retain);
        sim.pause(120_000)?;
        assert_eq!((sim.sent("DROP").len(), sim.cluster.resources.len()), (0, 0));
        Ok(())
    });
}

#[test]
fn a_stray_drop_lands_on_the_next_service_if_a_manual_drop_has_looked_like_its_result() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", with_pod(json!({})));
        sim.pause(5000)?;
        sim.raise_incarnation();
        sim.until(|sim| sim.intends(|call| matches!(call, Intended::Drop(_))))?;
        sim.next_call = Some(Mishap::Late(25_000));
        sim.pause(1000)?;
        sim.by_hand(DB[0], Call::Drop { name: "A".into() });
        sim.pause(10_000)?;
        sim.cluster.edit_resource(&key("a"), |resource| resource.spec.state = crate::api::DesiredState::Stopped);
        sim.pause(30_000)?;
        assert!(sim.was_excused(Limit::LateCall));
        assert_eq!(sim.reason("a"), "ServiceLost");
        Ok(())
    });
}

#[test]
fn a_resource_that_has_adopted_a_later_service_is_told_that_a_stray_drop_took_it() {
    play(Topology::Single, |sim| {
        sim.by_hand(DB[0], Call::create("A"));
        sim.pause(11_000)?;
        sim.request("m", json!({"operation": "Drop", "services": ["A"]}));
        sim.until(|sim| sim.intends(|call| matches!(call, Intended::Drop(_))))?;
        sim.next_call = Some(Mishap::Late(25_000));
        sim.pause(5000)?;
        sim.by_hand(DB[0], Call::create("A"));
        sim.create("a", json!({"serverName": "A", "adopt": true, "state": "Stopped", "scope": {"allTables": true}}));
        sim.pause(40_000)?;
        assert!(sim.was_excused(Limit::LateCall));
        assert_eq!(sim.reason("a"), "Expired");
        Ok(())
    });
}

#[test]
fn a_stray_create_that_lands_after_a_manual_drop_reaches_no_client() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", with_pod(json!({})));
        sim.until(|sim| sim.intends(|call| *call == Intended::Create))?;
        sim.next_call = Some(Mishap::Late(25_000));
        sim.pause(15_000)?;
        assert_eq!(sim.reason("a"), "Running");
        sim.by_hand(DB[0], stop("A"));
        sim.by_hand(DB[0], Call::Drop { name: "A".into() });
        sim.pause(60_000)?;
        assert!(sim.was_excused(Limit::LateCall));
        assert_eq!((sim.reason("a"), sim.cluster.pods.len(), sim.sent("START").len()), ("ServiceLost", 0, 1));
        Ok(())
    });
}

#[test]
fn a_stray_create_that_lands_after_a_manual_drop_and_a_deletion_leaves_an_unmanaged_service() {
    play(Topology::Single, |sim| {
        sim.create("a", json!({"serverName": "A", "scope": {"tables": [ORDERS]}}));
        sim.until(|sim| sim.intends(|call| *call == Intended::Create))?;
        sim.next_call = Some(Mishap::Late(25_000));
        sim.until(|sim| sim.intends(|call| matches!(call, Intended::Configure(_))))?;
        sim.crash();
        sim.by_hand(DB[0], Call::Drop { name: "A".into() });
        sim.strip("a");
        sim.pause(60_000)?;
        sim.converge()?;
        assert!(sim.was_excused(Limit::LateCall));
        assert_eq!((sim.database.truth().services.len(), sim.sent("START").len()), (1, 0));
        Ok(())
    });
}

#[test]
fn a_failover_and_a_switchover_back_between_two_readings_look_like_a_restore() {
    play(Topology::Standby, |sim| {
        sim.service("a", "A", with_pod(json!({})));
        sim.pause(6000)?;
        sim.database.set_switch_time(0);
        sim.failover(DB[1], false).unwrap();
        sim.machines().up(DB[0]);
        sim.switchover(DB[0]).unwrap();
        sim.pause(20_000)?;
        assert!(sim.was_excused(Limit::FailedBack));
        assert_eq!(sim.gap_causes("a"), [GapCause::DatabaseRestored]);
        Ok(())
    });
}

#[test]
fn a_restore_just_after_our_switchover_is_not_taken_for_that_switchover() {
    play(Topology::Standby, |sim| {
        sim.service("a", "A", with_pod(json!({})));
        // With this timing, the operator sees no position later than the backup, so none goes back.
        sim.pause(6000)?;
        sim.back_up_database();
        sim.database.set_switch_time(0);
        sim.request("m", json!({"operation": "Switchover", "promote": "db-2", "execute": true}));
        sim.until(|sim| sim.database.open_primary() == Ok(DB[1]))?;
        sim.restore_database();
        sim.pause(20_000)?;
        assert_eq!(sim.gap_causes("a"), [GapCause::FailedOver]);
        Ok(())
    });
}

#[test]
fn a_restored_etcd_neither_drops_nor_takes_a_service_that_it_has_forgotten() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", with_pod(json!({})));
        sim.pause(5000)?;
        sim.raise_incarnation();
        sim.snapshot_etcd();
        sim.pause(10_000)?;
        sim.restore_etcd();
        sim.pause(60_000)?;
        assert_eq!((sim.sent("DROP").len(), sim.sent("CREATE").len(), sim.reason("a")), (1, 2, "Conflict"));
        Ok(())
    });
}

#[test]
fn drained_is_withdrawn_when_a_restore_brings_back_a_start_that_no_node_id_places() {
    play_from_the_start(Topology::Standby, Readings::FIRST.with(Point::SharedNodeIds, true), |sim| {
        sim.service("a", "A", json!({"placement": {"role": "Standby"}}));
        sim.pause(5000)?;
        sim.back_up_database();
        sim.cluster.edit_resource(&key("a"), |resource| resource.spec.placement = Default::default());
        sim.until(|sim| sim.runs_on() == Some(DB[0]))?;
        sim.pause(5000)?;
        sim.cluster.edit_resource(&key("a"), |resource| resource.spec.suspend = true);
        sim.request("m", json!({"operation": "Shutdown", "instances": ["db-2"], "suspendedServices": "Block"}));
        sim.until(|sim| sim.phase("m") == Some(Phase::Drained))?;
        sim.restore_database();
        sim.pause(20_000)?;
        assert_eq!((sim.runs_on(), sim.phase("m")), (Some(DB[1]), Some(Phase::Draining)));
        Ok(())
    });
}

#[test]
fn a_test_that_a_restored_etcd_has_forgotten_looks_like_a_client() {
    play(Topology::Single, |sim| {
        sim.database.set_test_time(20_000);
        sim.service("a", "A", json!({}));
        sim.until(|sim| sim.intends(|call| *call == Intended::Start))?;
        sim.snapshot_etcd();
        sim.until(|sim| !sim.sent("TEST").is_empty())?;
        sim.restore_etcd();
        sim.pause(60_000)?;
        let complete = condition(&sim.cluster.resources[&key("a")].status.conditions, "Complete").unwrap();
        assert_eq!(complete.status, "Unknown", "{}", complete.message);
        Ok(())
    });
}

#[test]
fn a_test_that_finds_the_service_on_another_instance_corrects_the_record() {
    play_from_the_start(Topology::Standby, Readings::FIRST.with(Point::SharedNodeIds, true), |sim| {
        sim.service("a", "A", json!({"placement": {"role": "Standby"}}));
        sim.until(|sim| sim.intends(|call| *call == Intended::Start))?;
        sim.snapshot_etcd();
        sim.pause(5000)?;
        sim.cluster.edit_resource(&key("a"), |resource| resource.spec.placement = Default::default());
        sim.until(|sim| sim.runs_on() == Some(DB[0]))?;
        sim.pause(5000)?;
        sim.restore_etcd();
        sim.pause(60_000)?;
        assert_eq!((sim.runs_on(), sim.reason("a")), (Some(DB[1]), "Running"));
        Ok(())
    });
}

#[test]
fn the_tables_of_a_service_whose_first_start_a_restore_has_undone_are_still_checked() {
    play(Topology::Single, |sim| {
        sim.log_by_table(None);
        sim.service("a", "A", json!({}));
        sim.until(|sim| sim.intends(|call| *call == Intended::Start))?;
        sim.back_up_database();
        sim.pause(20_000)?;
        sim.cluster.edit_resource(&key("a"), |resource| resource.spec.state = crate::api::DesiredState::Stopped);
        sim.pause(5000)?;
        sim.restore_database();
        sim.pause(20_000)?;
        assert_eq!(sim.gap_causes("a"), [GapCause::DatabaseRestored]);
        sim.set_table_logging("SALES.ORDERS", None);
        sim.pause(20_000)?;
        assert_eq!(sim.gap_causes("a").len(), 2);
        Ok(())
    });
}

#[test]
fn a_service_is_retained_if_its_resource_says_so_while_create_is_on_its_way() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", json!({}));
        sim.until(|sim| sim.intends(|call| *call == Intended::Create))?;
        sim.next_call = Some(Mishap::Late(2500));
        sim.until(|sim| !sim.late.is_empty())?;
        sim.cluster.edit_resource(&key("a"), |resource| {
            resource.spec.deletion_policy = DeletionPolicy::Retain;
            resource.meta.annotations.insert(ABANDON.into(), "true".into());
            resource.meta.deleting = true;
        });
        sim.pause(120_000)?;
        assert_eq!((sim.database.truth().services.len(), sim.cluster.resources.len()), (1, 0));
        Ok(())
    });
}

#[test]
fn an_earlier_service_that_a_restore_brings_back_is_unmanaged_to_a_shutdown() {
    for (policy, phase) in [("Ignore", Phase::Drained), ("Block", Phase::Draining)] {
        play(Topology::Single, |sim| {
            sim.service("a", "A", json!({}));
            sim.pause(5000)?;
            sim.back_up_database();
            sim.raise_incarnation();
            sim.pause(20_000)?;
            sim.restore_database();
            sim.pause(20_000)?;
            sim.request("m", json!({"operation": "Shutdown", "instances": ["db-1"], "unmanagedServices": policy}));
            sim.pause(20_000)?;
            assert_eq!((sim.reason("a"), sim.runs_on(), sim.phase("m")), ("ServiceLost", Some(DB[0]), Some(phase)));
            Ok(())
        });
    }
}

#[test]
fn an_earlier_service_that_comes_back_is_unmanaged_even_if_the_next_create_never_landed() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", json!({}));
        sim.pause(5000)?;
        sim.back_up_database();
        sim.raise_incarnation();
        sim.until(|sim| sim.intends(|call| *call == Intended::Create))?;
        sim.crash();
        sim.restore_database();
        sim.pause(20_000)?;
        sim.request("m", json!({"operation": "Shutdown", "instances": ["db-1"], "unmanagedServices": "Ignore"}));
        sim.pause(20_000)?;
        assert_eq!((sim.reason("a"), sim.runs_on(), sim.phase("m")), ("Conflict", Some(DB[0]), Some(Phase::Drained)));
        Ok(())
    });
}

#[test]
fn an_earlier_service_that_a_restore_brings_back_has_a_gap_for_whoever_takes_it() {
    // The next service is only intended, or made and never started, or read too.
    for (procedure, count) in [("DROP", 1), ("ADD_TABLES", 2), ("TEST", 2)] {
        play(Topology::Single, |sim| {
            sim.service("a", "A", json!({}));
            sim.pause(5000)?;
            sim.back_up_database();
            sim.raise_incarnation();
            sim.until(|sim| {
                sim.sent(procedure).len() == count && !sim.intends(|call| matches!(call, Intended::Drop(_)))
            })?;
            sim.crash();
            sim.restore_database();
            sim.pause(20_000)?;
            sim.service("b", "A", json!({"movedFrom": {"name": "a"}, "incarnation": 2}));
            sim.cluster.edit_resource(&key("a"), |resource| resource.meta.deleting = true);
            sim.pause(20_000)?;
            assert_eq!((sim.reason("b"), sim.gap_causes("b")), ("Running", vec![GapCause::DatabaseRestored]));
            Ok(())
        });
    }
}

#[test]
fn a_service_that_comes_back_and_still_lacks_a_table_has_a_gap_that_goes_on() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", json!({}));
        sim.pause(5000)?;
        sim.cluster.edit_resource(&key("a"), |resource| resource.spec.suspend = true);
        sim.by_hand(DB[0], stop("A"));
        sim.by_hand(DB[0], Call::DropTables { name: "A".into(), tables: ORDERS.into(), schemas: String::new() });
        sim.pause(20_000)?;
        sim.back_up_database();
        sim.by_hand(DB[0], Call::Drop { name: "A".into() });
        sim.pause(20_000)?;
        sim.restore_database();
        sim.pause(20_000)?;
        let gaps = &sim.cluster.resources[&key("a")].status.gaps;
        let ongoing: Vec<_> = gaps.iter().filter(|gap| gap.to_scn.is_none()).map(|gap| gap.cause).collect();
        assert_eq!(ongoing, [GapCause::TableNotCaptured]);
        sim.cluster.edit_resource(&key("a"), |resource| resource.spec.suspend = false);
        Ok(())
    });
}

#[test]
fn a_service_whose_start_a_restored_etcd_has_forgotten_is_started_again_while_an_edit_is_held() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", with_pod(json!({})));
        sim.until(|sim| sim.intends(|call| matches!(call, Intended::Configure(_))))?;
        sim.snapshot_etcd();
        sim.pause(5000)?;
        sim.restore_etcd();
        sim.pause(20_000)?;
        sim.set_nologging("HR.EMPLOYEES", true);
        sim.cluster.edit_resource(&key("a"), |resource| resource.spec.scope.tables.push("HR.EMPLOYEES".into()));
        sim.pause(20_000)?;
        sim.by_hand(DB[0], stop("A"));
        sim.pause(20_000)?;
        assert_eq!((sim.reason("a"), sim.runs_on(), sim.sent("START").len()), ("PreflightFailed", Some(DB[0]), 2));
        Ok(())
    });
}
