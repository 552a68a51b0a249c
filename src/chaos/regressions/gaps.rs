//! Losses: when a gap opens, and where it begins.

use serde_json::json;
use yasim_model::{Call, Ddl, Topology};

use crate::{
    api::Phase,
    chaos::{Sim, cluster::key, script::*, session::ViewFault, tables::object},
    plan::{ledger::Intended, step::Subject},
};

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
fn a_table_that_went_after_the_last_reading_may_have_lost_the_databases_logging_first() {
    play(Topology::Single, |sim| {
        sim.create("a", with_pod(json!({"serverName": "A", "scope": {"schemas": ["SALES"]}})));
        sim.pause(5000)?;
        sim.view_faults.push(ViewFault { instance: None, view: "GV$TRANSACTION", cell: None, until: sim.now + 60_000 });
        sim.pause(15_000)?;
        let read_at = |sim: &Sim| sim.operator.dictionary.as_ref().unwrap().at;
        let last = read_at(sim);
        sim.until(|sim| read_at(sim) > last)?;
        sim.alter(Ddl::DropTable(object(ORDERS)));
        sim.alter(Ddl::DropDatabaseLogging(None));
        sim.until(|sim| !sim.gaps("a").0.is_empty())?;
        assert_eq!(sim.cluster.resources[&key("a")].status.gaps[0].tables, ["SALES.CUSTOMERS", ORDERS]);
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
        sim.operator = crate::chaos::Operator::new(sim.now + 5000);
        sim.checker.crashed(sim.now);
        sim.by_hand(DB[0], Call::DropTables { name: "A".into(), tables: ORDERS.into(), schemas: String::new() });
        sim.by_hand(DB[0], start("A"));
        (0..40).try_for_each(|_| sim.pause(500))?;
        assert_eq!(sim.gaps("a"), (vec![1], "False"));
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
