//! Each kind of fault that a seed has found, as a script: a seed's story changes with the planner.

use serde_json::json;
use yasim_model::{Call, Health, Point, Readings, Topology};

use super::{Sim, checker::Limit, cluster::key, gaps::ORDERS, script::*, session::ViewFault};
use crate::api::{Phase, condition};
use crate::plan::{ledger::Intended, step::Subject};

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
fn a_forced_stop_is_remembered_across_a_crash() {
    play(Topology::Standby, |sim| {
        sim.service("a", "A", json!({"placement": {"role": "PreferStandby"}}));
        sim.pause(5000)?;
        sim.machines().cut(DB[1]).unwrap();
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
        sim.lose_pods();
        sim.strip("a");
        sim.service("a", "NEW", json!({"incarnation": 2}));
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
        sim.service("a", "NEW", with_pod(json!({"incarnation": 2, "placement": {"instance": "db-2"}})));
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
fn a_name_is_not_used_again_while_its_last_pod_remains() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", with_pod(json!({})));
        sim.pause(5000)?;
        sim.lose_pods();
        sim.cluster.edit_resource(&key("a"), |it| it.meta.deleting = true);
        sim.until(|sim| sim.cluster.resources.is_empty())?;
        sim.service("b", "A", with_pod(json!({"incarnation": 2})));
        sim.pause(15_000)?;
        assert_eq!(sim.reason("b"), "PodTerminating");
        Ok(())
    });
}

#[test]
fn a_service_that_replaces_one_never_read_is_not_taken_for_it() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", json!({}));
        sim.until(|sim| !sim.database.truth().services.is_empty())?;
        sim.machines().isolate(DB[0]);
        sim.pause(5000)?;
        sim.by_hand(DB[0], Call::Drop { name: "A".into() });
        sim.start_by_hand("A");
        sim.machines().up(DB[0]);
        sim.pause(15_000)?;
        assert_eq!(sim.reason("a"), "Conflict");
        Ok(())
    });
}

#[test]
fn an_orphan_resumes_where_it_ran_though_its_pod_outlasts_the_stop() {
    play(Topology::Standby, |sim| {
        sim.service("a", "A", with_pod(json!({"placement": {"role": "Standby"}})));
        sim.pause(5000)?;
        sim.lose_pods();
        sim.strip("a");
        sim.request("m", json!({"operation": "Shutdown"}));
        sim.until(|sim| sim.phase("m") == Some(Phase::Drained))?;
        sim.withdraw("m");
        sim.until(|sim| sim.runs_on().is_some())?;
        assert_eq!(sim.runs_on(), Some(DB[1]));
        Ok(())
    });
}

#[test]
fn the_ledger_follows_an_orphan_that_a_failover_moves() {
    play_from_the_start(Topology::Standby, Readings::FIRST.with(Point::SharedNodeIds, true), |sim| {
        sim.service("a", "A", json!({}));
        sim.pause(5000)?;
        sim.strip("a");
        sim.machines().down(DB[0]);
        sim.request("m", json!({"operation": "Failover", "promote": "db-2"}));
        sim.until(|sim| sim.phase("m") == Some(Phase::Drained))?;
        sim.failover(DB[1], false).unwrap();
        sim.until(|sim| sim.phase("m") == Some(Phase::Completed))?;
        assert_eq!(sim.stored().services.pop_first().unwrap().1.instance.unwrap(), "db-2");
        Ok(())
    });
}

#[test]
fn a_start_that_was_only_intended_does_not_say_where_a_service_runs() {
    play_from_the_start(Topology::Standby, Readings::FIRST, |sim| {
        sim.machines().isolate(DB[1]);
        sim.service("a", "A", with_pod(json!({})));
        sim.until(|sim| sim.intends(|call| *call == Intended::Start))?;
        sim.crash();
        sim.by_hand(DB[1], start("A"));
        sim.pause(15_000)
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
fn a_start_that_a_failover_brings_back_is_renewed() {
    play(Topology::Standby, |sim| {
        sim.service("a", "A", json!({"placement": {"role": "PreferStandby"}}));
        sim.pause(5000)?;
        sim.machines().cut(DB[1]).unwrap();
        sim.until(|sim| sim.runs_on() == Some(DB[0]))?;
        sim.pause(1000)?;
        sim.failover(DB[1], true).unwrap();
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
fn a_standby_that_shows_an_earlier_start_is_not_asked_to_stop_this_one() {
    play(Topology::Standby, |sim| {
        sim.by_hand(DB[0], Call::create("THEIRS"));
        sim.pause(1000)?;
        sim.database.set_lag(DB[1], 12_000).unwrap();
        sim.by_hand(DB[0], start("THEIRS"));
        sim.pause(4000)?;
        sim.by_hand(DB[0], stop("THEIRS"));
        sim.by_hand(DB[1], start("THEIRS"));
        sim.pause(9000)?;
        sim.request("m", json!({"operation": "Shutdown", "unmanagedServices": "Stop"}));
        sim.until(|sim| sim.phase("m") == Some(Phase::Drained))?;
        assert_eq!(sim.sent("STOP"), ["db-1"]);
        Ok(())
    });
}

#[test]
fn a_forced_stop_is_made_again_after_its_instance_has_restarted() {
    play(Topology::Standby, |sim| {
        sim.service("a", "A", json!({"placement": {"role": "Standby"}}));
        sim.pause(1000)?;
        sim.machines().down(DB[0]);
        sim.request("m", json!({"operation": "Failover", "promote": "db-2"}));
        sim.until(|sim| sim.phase("m") == Some(Phase::Drained))?;
        sim.machines().down(DB[1]);
        sim.machines().up(DB[1]);
        assert!(!sim.database.truth().services[0].force_stopped);
        sim.pause(5000)?;
        assert_eq!((sim.sent("STOP"), sim.phase("m")), (vec!["db-2", "db-2"], Some(Phase::Drained)));
        Ok(())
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
fn a_dropped_service_that_a_failover_brings_back_is_started_afresh_when_adopted() {
    play(Topology::Standby, |sim| {
        sim.database.set_lag(DB[1], 4000).unwrap();
        sim.service("a", "A", json!({"placement": {"role": "PreferStandby"}}));
        sim.pause(15_000)?;
        sim.cluster.edit_resource(&key("a"), |it| (it.spec.incarnation, it.spec.adopt) = (2, true));
        sim.until(|sim| sim.sent("CREATE").len() == 2)?;
        sim.failover(DB[1], true).unwrap();
        sim.pause(15_000)?;
        assert!(sim.second_of("STOP('A') on db-2: a failover undid the DROP") > 0);
        Ok(())
    });
}

#[test]
fn an_instance_that_was_read_only_before_the_first_ledger_is_remembered() {
    play_from_the_start(Topology::Cluster, Readings::FIRST, |sim| {
        sim.pause(1)?;
        assert!(sim.stored_ledger.is_none());
        sim.machines().isolate(DB[0]);
        sim.pause(5000)?;
        assert!(sim.stored().instances.contains_key("db-1"));
        Ok(())
    });
}

#[test]
fn a_stop_that_was_only_intended_cannot_be_told_from_one_by_a_restart() {
    play_from_the_start(Topology::Single, Readings::FIRST.with(Point::RestartStops, true), |sim| {
        sim.start_by_hand("TMP_1");
        sim.until(|sim| sim.intends(|call| *call == Intended::Stop))?;
        sim.crash();
        sim.machines().down(DB[0]);
        sim.machines().up(DB[0]);
        sim.pause(10_000)?;
        assert!(sim.checker.verdicts.excused.contains(&(Limit::UnsentStop, "TMP_1".into())));
        Ok(())
    });
}

#[test]
fn a_failover_after_our_switchover_has_died_is_reported() {
    play(Topology::Standby, |sim| {
        sim.database.set_switch_time(4000);
        sim.service("a", "A", with_pod(json!({})));
        sim.pause(5000)?;
        sim.request("m", json!({"operation": "Switchover", "promote": "db-2", "execute": true}));
        sim.until(|sim| sim.database.truth().switching)?;
        sim.machines().down(DB[0]);
        sim.pause(15_000)?;
        sim.failover(DB[1], true).unwrap();
        sim.pause(15_000)
    });
}

#[test]
fn a_switchover_and_a_failover_between_two_readings_are_no_switchover() {
    play(Topology::Cascade, |sim| {
        sim.database.set_switch_time(0);
        sim.service("a", "A", with_pod(json!({})));
        sim.pause(6000)?;
        sim.switchover(DB[1]).unwrap();
        sim.database.advance(sim.now);
        sim.failover(DB[2], true).unwrap();
        sim.pause(15_000)
    });
}

#[test]
fn a_service_that_was_found_lost_and_that_a_failover_brings_back_is_there_in_its_history() {
    play(Topology::Standby, |sim| {
        sim.service("a", "A", json!({}));
        sim.pause(5000)?;
        sim.database.set_lag(DB[1], 12_000).unwrap();
        sim.by_hand(DB[0], stop("A"));
        sim.by_hand(DB[0], Call::Drop { name: "A".into() });
        sim.until(|sim| sim.reason("a") == "ServiceLost")?;
        sim.failover(DB[1], true).unwrap();
        sim.pause(15_000)?;
        let events: Vec<_> = sim.cluster.resources[&key("a")].status.history.iter().map(|it| &it.event).collect();
        assert_eq!(events, ["Created", "Lost", "Failover", "Restored"]);
        Ok(())
    });
}

#[test]
fn an_incarnation_that_is_lowered_between_the_drop_and_the_create_creates_nothing() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", json!({}));
        sim.pause(5000)?;
        sim.cluster.edit_resource(&key("a"), |it| it.spec.incarnation = 2);
        sim.until(|sim| sim.intends(|call| *call == Intended::Create))?;
        sim.cluster.edit_resource(&key("a"), |it| it.spec.incarnation = 1);
        sim.checker.lowered("A");
        sim.crash();
        sim.pause(15_000)?;
        assert_eq!((sim.reason("a"), sim.sent("CREATE").len()), ("ServiceLost", 1));
        Ok(())
    });
}

#[test]
fn a_heartbeat_that_comes_while_the_dictionary_is_being_read_is_in_the_first_scope() {
    play_from_the_start(Topology::Single, Readings::FIRST, |sim| {
        sim.until(|sim| !sim.operator.running.is_empty())?;
        sim.set_up_heartbeat();
        sim.service("a", "A", json!({"heartbeat": true}));
        sim.cache = sim.cluster.clone();
        sim.operator.wake(sim.now);
        sim.pause(15_000)?;
        assert_eq!((sim.reason("a"), sim.sent("START").len()), ("Running", 1));
        Ok(())
    });
}

#[test]
fn a_stop_that_was_refused_for_an_earlier_start_does_not_misdirect_the_next() {
    play_from_the_start(Topology::Cluster, Readings::FIRST, |sim| {
        let shutdown = json!({"operation": "Shutdown", "unmanagedServices": "Stop"});
        sim.machines().isolate(DB[1]);
        sim.by_hand(DB[0], Call::create("THEIRS"));
        sim.by_hand(DB[1], start("THEIRS"));
        sim.request("first", shutdown.clone());
        sim.until(|sim| !sim.sent("STOP").is_empty())?;
        sim.pause(1000)?;
        sim.machines().up(DB[1]);
        sim.by_hand(DB[1], stop("THEIRS"));
        sim.withdraw("first");
        sim.pause(15_000)?;
        let earlier = sim.sent("STOP").len();
        sim.request("second", shutdown);
        sim.until(|sim| sim.phase("second") == Some(Phase::Drained))?;
        assert_eq!(sim.sent("STOP")[earlier..], ["db-1"]);
        Ok(())
    });
}

#[test]
fn a_service_is_not_left_to_an_heir_beside_a_pod_that_the_watch_has_yet_to_show() {
    play(Topology::Single, |sim| {
        sim.service("old", "A", with_pod(json!({})));
        sim.pause(5000)?;
        sim.service("new", "A", json!({"adopt": true, "state": "Stopped"}));
        sim.cluster.edit_resource(&key("old"), |it| it.meta.deleting = true);
        sim.cache = sim.cluster.clone();
        sim.cache.pods.clear();
        sim.cache_due = Some(sim.now + 2000);
        sim.operator.wake(sim.now);
        sim.pause(60_000)?;
        assert_eq!(sim.sent("STOP"), ["db-1"]);
        Ok(())
    });
}

#[test]
fn a_gap_begins_before_the_readings_that_could_not_see_its_table() {
    play(Topology::Single, |sim| {
        sim.log_by_table(None);
        sim.service("a", "A", with_pod(json!({"allowFindings": ["NotChecked"]})));
        sim.pause(5000)?;
        sim.view_faults.push(ViewFault { instance: None, view: "DBA_LOG_GROUPS", cell: None, until: sim.now + 40_000 });
        sim.set_table_logging(ORDERS, None);
        sim.pause(60_000)?;
        // Nor does such a reading end it.
        sim.view_faults.push(ViewFault { instance: None, view: "DBA_LOG_GROUPS", cell: None, until: sim.now + 40_000 });
        sim.acknowledge("a", 1);
        sim.pause(30_000)?;
        assert_eq!(sim.gaps("a"), (vec![1], "False"));
        Ok(())
    });
}

#[test]
fn a_table_is_watched_while_its_database_waits_to_be_shut_down() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", with_pod(json!({})));
        sim.pause(5000)?;
        sim.request("m", json!({"operation": "Shutdown"}));
        sim.until(|sim| sim.phase("m") == Some(Phase::Drained))?;
        sim.unlogged_for(30_000)?;
        assert_eq!(sim.gaps("a"), (vec![1], "False"));
        Ok(())
    });
}

#[test]
fn a_table_that_is_taken_out_by_hand_during_an_edit_is_not_taken_for_that_edit() {
    play(Topology::Single, |sim| {
        sim.create("a", json!({"serverName": "A", "scope": {"tables": [ORDERS, "SALES.CUSTOMERS"]}}));
        sim.consumers.entry("A".into()).or_default().outside = true;
        sim.pause(5000)?;
        sim.cluster.edit_resource(&key("a"), |it| it.spec.scope.tables.push("HR.EMPLOYEES".into()));
        sim.until(|sim| sim.sent("ADD_TABLES").len() == 2)?;
        sim.operator = super::Operator::new(sim.now + 5000);
        sim.checker.crashed(sim.now);
        sim.by_hand(DB[0], Call::DropTables { name: "A".into(), tables: ORDERS.into(), schemas: String::new() });
        sim.by_hand(DB[0], start("A"));
        (0..40).try_for_each(|_| sim.pause(500))?;
        assert_eq!(sim.gaps("a"), (vec![1], "False"));
        Ok(())
    });
}

#[test]
fn a_test_that_outlasts_an_unsent_stop_is_not_taken_for_a_client() {
    play(Topology::Single, |sim| {
        sim.database.set_test_time(20_000);
        sim.service("a", "A", with_pod(json!({})));
        sim.pause(1000)?;
        sim.request("m", json!({"operation": "Shutdown"}));
        sim.until(|sim| sim.intends(|call| *call == Intended::Stop))?;
        sim.withdraw("m");
        sim.crash();
        sim.pause(60_000)?;
        assert_eq!((sim.sent("TEST").len(), sim.sent("STOP").len(), sim.gaps("a")), (2, 0, (vec![], "True")));
        Ok(())
    });
}

#[test]
fn an_edit_from_a_filter_to_a_list_opens_no_gap_for_what_both_leave_out() {
    play(Topology::Single, |sim| {
        sim.set_nologging("SALES.CUSTOMERS", true);
        let scope = json!({"schemas": ["SALES"], "clientFilter": {"exclude": ["SALES.CUSTOMERS"]}});
        sim.create("a", with_pod(json!({"serverName": "A", "scope": scope})));
        sim.pause(5000)?;
        sim.lose_pods();
        let list = serde_json::from_value(json!({"tables": [ORDERS]})).unwrap();
        sim.cluster.edit_resource(&key("a"), |it| it.spec.scope = list);
        sim.pause(60_000)?;
        assert_eq!(sim.gaps("a"), (vec![], "True"));
        Ok(())
    });
}

#[test]
fn the_tables_of_another_database_open_no_gap() {
    play(Topology::Single, |sim| {
        sim.log_by_table(None);
        sim.service("a", "A", with_pod(json!({})));
        sim.pause(5000)?;
        sim.until(|sim| sim.operator.running.iter().any(|it| it.job.subject == Subject::Dictionary))?;
        sim.repoint();
        sim.pause(100)?;
        sim.repoint();
        sim.pause(30_000)?;
        assert_eq!(sim.gaps("a"), (vec![], "True"));
        Ok(())
    });
}

#[test]
fn the_gap_of_a_table_that_is_taken_out_by_hand_covers_its_last_unchecked_moments() {
    play(Topology::Single, |sim| {
        sim.create("a", with_pod(json!({"serverName": "A", "scope": {"tables": [ORDERS, "SALES.CUSTOMERS"]}})));
        sim.pause(11_000)?;
        sim.set_nologging(ORDERS, true);
        (0..10).try_for_each(|_| sim.pause(400))?;
        sim.operator.wake(sim.now);
        sim.pause(10)?;
        sim.by_hand(DB[0], stop("A"));
        sim.by_hand(DB[0], Call::DropTables { name: "A".into(), tables: ORDERS.into(), schemas: String::new() });
        sim.pause(30_000)
    });
}

#[test]
fn a_table_that_was_taken_out_by_hand_is_still_lost_when_a_held_edit_asks_for_its_schema() {
    play(Topology::Single, |sim| {
        sim.create("a", with_pod(json!({"serverName": "A", "scope": {"tables": [ORDERS, "SALES.CUSTOMERS"]}})));
        sim.pause(5000)?;
        sim.set_nologging(ORDERS, true);
        sim.by_hand(DB[0], stop("A"));
        sim.by_hand(DB[0], Call::DropTables { name: "A".into(), tables: ORDERS.into(), schemas: String::new() });
        sim.suspend(true);
        sim.pause(15_000)?;
        let schema = serde_json::from_value(json!({"schemas": ["SALES"]})).unwrap();
        sim.cluster.edit_resource(&key("a"), |it| it.spec.scope = schema);
        sim.acknowledge("a", 5);
        sim.suspend(false);
        sim.pause(30_000)?;
        assert_eq!((sim.reason("a"), sim.gaps("a").1), ("PreflightFailed", "False"));
        Ok(())
    });
}

#[test]
fn a_test_that_lands_on_the_next_start_is_not_taken_for_a_client() {
    play(Topology::Single, |sim| {
        sim.database.set_test_time(8000);
        sim.service("a", "A", with_pod(json!({})));
        sim.until(|sim| sim.intends(|call| *call == Intended::Test))?;
        sim.delay("TEST", 1500);
        sim.by_hand(DB[0], stop("A"));
        sim.pause(1600)?;
        sim.crash();
        sim.pause(60_000)?;
        assert_eq!(sim.gaps("a"), (vec![], "True"));
        Ok(())
    });
}

#[test]
fn a_start_that_was_never_sent_has_offered_nothing() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", json!({}));
        sim.until(|sim| sim.intends(|call| *call == Intended::Start))?;
        sim.remove("a");
        sim.crash();
        sim.until(|sim| sim.cluster.resources.is_empty())?;
        sim.service("a", "A", json!({}));
        sim.pause(15_000)?;
        assert_eq!((sim.reason("a"), sim.sent("START").len()), ("Running", 1));
        Ok(())
    });
}

#[test]
fn a_pod_that_was_never_made_cannot_be_told_from_one_that_is_gone() {
    let mut sim = Sim::scripted(Topology::Single, Readings::FIRST);
    sim.service("a", "A", with_pod(json!({})));
    sim.until(|sim| sim.stored().remembers_stream()).unwrap();
    sim.remove("a");
    sim.crash();
    sim.until(|sim| sim.cluster.resources.is_empty()).unwrap();
    sim.service("a", "A", with_pod(json!({})));
    sim.converge().unwrap();
    assert_eq!(sim.reason("a"), "ServiceLost");
    assert!(sim.checker.verdicts.excused.contains(&(Limit::UnsentOffer, "A".into())));
}

#[test]
fn a_service_that_is_narrowed_before_its_first_start_is_not_started_and_has_a_gap_if_the_dba_starts_it() {
    play(Topology::Single, |sim| {
        sim.create("a", json!({"serverName": "A", "scope": {"allTables": true}}));
        sim.until(|sim| !sim.database.truth().services.is_empty())?;
        sim.by_hand(DB[0], Call::AddTables { name: "A".into(), tables: ORDERS.into(), schemas: String::new() });
        sim.pause(15_000)?;
        assert_eq!((sim.reason("a"), sim.gaps("a").0, sim.runs_on()), ("ScopeNarrowed", vec![], None));
        sim.by_hand(DB[0], start("A"));
        sim.pause(15_000)?;
        assert_eq!((sim.reason("a"), sim.gaps("a")), ("ScopeNarrowed", (vec![1], "False")));
        Ok(())
    });
}

#[test]
fn the_gap_of_a_failover_does_not_follow_a_start_point_that_moves() {
    play(Topology::Standby, |sim| {
        sim.by_hand(DB[0], Call::create("A"));
        sim.service("a", "A", json!({"adopt": true, "state": "Stopped"}));
        sim.pause(15_000)?;
        sim.failover(DB[1], true).unwrap();
        sim.by_hand(DB[1], start("A"));
        let moved_to = sim.database.truth().services[0].start_scn;
        sim.pause(15_000)?;
        let gap = &sim.cluster.resources[&key("a")].status.gaps[0];
        assert!(gap.from_scn.parse::<i64>().unwrap() < moved_to);
        Ok(())
    });
}

#[test]
fn a_stop_that_an_abnormal_primary_refused_is_sent_again_as_soon_as_it_is_well() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", json!({}));
        sim.pause(5000)?;
        sim.machines().spoil(DB[0], Health::Abnormal).unwrap();
        sim.remove("a");
        sim.until(|sim| sim.sent("STOP").len() == 5)?;
        sim.until(|sim| sim.sent("STOP").len() == 6)?;
        sim.pause(100)?;
        sim.machines().heal(DB[0]);
        sim.pause(11_000)?;
        assert!(sim.cluster.resources.is_empty());
        Ok(())
    });
}

#[test]
fn a_deletion_says_once_that_it_waits_while_its_call_is_tried_again() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", json!({}));
        sim.pause(5000)?;
        sim.machines().spoil(DB[0], Health::Abnormal).unwrap();
        sim.remove("a");
        sim.until(|sim| sim.reason("a") == "CallFailed")?;
        sim.until(|sim| sim.intends(|call| *call == Intended::Stop))?;
        sim.delay("STOP", 2000);
        sim.pause(1000)?;
        let ready = condition(&sim.cluster.resources[&key("a")].status.conditions, "Ready").unwrap();
        assert_eq!(ready.message.matches("the deletion waits").count(), 1);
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
fn a_gap_that_was_shown_and_never_saved_outlives_a_crash() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", with_pod(json!({})));
        sim.pause(5000)?;
        sim.set_nologging(ORDERS, true);
        sim.write_faults.ledger = sim.now + 60_000;
        sim.until(|sim| sim.gaps("a").0 == [1])?;
        sim.set_nologging(ORDERS, false);
        sim.crash();
        sim.pause(90_000)?;
        assert_eq!(sim.gaps("a"), (vec![1], "False"));
        Ok(())
    });
}

#[test]
fn a_late_test_does_not_land_on_the_next_service_of_its_name() {
    play(Topology::Single, |sim| {
        sim.database.set_test_time(8000);
        sim.service("a", "A", with_pod(json!({})));
        sim.until(|sim| sim.intends(|call| *call == Intended::Test))?;
        sim.delay("TEST", 2500);
        sim.by_hand(DB[0], stop("A"));
        sim.by_hand(DB[0], Call::Drop { name: "A".into() });
        sim.operator.wake(sim.now);
        sim.until(|sim| !sim.sent("TEST").is_empty())?;
        assert_eq!(sim.sent("CREATE").len(), 1);
        sim.pause(60_000)?;
        assert_eq!((sim.gaps("a"), sim.sent("CREATE").len()), ((vec![], "True"), 2));
        Ok(())
    });
}

#[test]
fn a_stop_that_a_standby_refused_goes_to_the_member_of_the_primary_that_has_the_service() {
    play(Topology::ClusterStandby, |sim| {
        sim.service("a", "A", json!({"placement": {"instance": "db-3"}}));
        sim.pause(5000)?;
        sim.request("m", json!({"operation": "Shutdown"}));
        sim.until(|sim| sim.intends(|call| *call == Intended::Stop))?;
        sim.by_hand(DB[2], stop("A"));
        sim.by_hand(DB[1], start("A"));
        sim.until(|sim| sim.phase("m") == Some(Phase::Drained))?;
        assert_eq!(sim.sent("STOP"), ["db-3", "db-2"]);
        Ok(())
    });
}

#[test]
fn a_switchover_right_after_a_failover_does_not_hide_how_far_behind_the_promoted_standby_was() {
    play(Topology::Cascade, |sim| {
        sim.service("a", "A", with_pod(json!({})));
        sim.pause(15_000)?;
        sim.machines().cut(DB[2]).unwrap();
        let cut_at = sim.database.current_scn(DB[2]);
        sim.pause(25_000)?;
        sim.failover(DB[2], false).unwrap();
        sim.switchover(DB[1]).unwrap();
        sim.pause(30_000)?;
        let gap = &sim.cluster.resources[&key("a")].status.gaps[0];
        assert!(gap.from_scn.parse::<i64>().unwrap() <= cut_at);
        Ok(())
    });
}

#[test]
fn a_first_start_waits_for_a_filter_that_is_held_back() {
    play(Topology::Single, |sim| {
        sim.set_nologging(ORDERS, true);
        let scope = json!({"allTables": true, "clientFilter": {"exclude": [ORDERS]}});
        sim.create("a", json!({"serverName": "A", "scope": scope}));
        sim.until(|sim| sim.intends(|call| *call == Intended::Create))?;
        sim.cluster.edit_resource(&key("a"), |it| it.spec.scope.client_filter = None);
        sim.pause(30_000)?;
        assert_eq!((sim.reason("a"), sim.runs_on()), ("PreflightFailed", None));
        sim.set_nologging(ORDERS, false);
        sim.pause(30_000)?;
        assert_eq!((sim.reason("a"), sim.gaps("a")), ("Running", (vec![], "True")));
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
fn a_create_that_was_never_sent_is_no_lost_service_for_the_next_resource() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", json!({"incarnation": 2}));
        sim.until(|sim| sim.intends(|call| *call == Intended::Create))?;
        sim.strip("a");
        sim.crash();
        sim.pause(15_000)?;
        sim.service("a", "A", json!({}));
        sim.until(|sim| sim.cluster.resources[&key("a")].meta.has_finalizer())?;
        sim.crash();
        sim.pause(15_000)?;
        assert_eq!(sim.sent("CREATE").len(), 1);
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
