//! Stories of gaps, from their cause to their acknowledgement.

use serde_json::json;
use yasim_model::{Call, Ddl, Millis, Topology};

use crate::{
    api::condition,
    chaos::{Sim, Verdict, checker::Limit, cluster::key, script::*, session::ViewFault, tables::object},
    plan::ledger::Intended,
};

impl Sim {
    pub fn set_nologging(&mut self, table: &str, on: bool) {
        assert!(self.alter(Ddl::SetNologging(object(table), on)));
    }

    /// [`ORDERS`] is NOLOGGING for this long, and then the operator has the time to see that it no longer is.
    pub fn unlogged_for(&mut self, time: Millis) -> Verdict {
        self.set_nologging(ORDERS, true);
        self.pause(time)?;
        self.set_nologging(ORDERS, false);
        self.pause(25_000)
    }

    /// The ids of its open gaps, and whether it is `Complete`.
    pub fn gaps(&self, resource: &str) -> (Vec<i64>, &str) {
        let status = &self.cluster.resources[&key(resource)].status;
        (status.gaps.iter().map(|gap| gap.id).collect(), &condition(&status.conditions, "Complete").unwrap().status)
    }
}

#[test]
fn an_early_acknowledgement_counts_when_the_gap_ends_and_never_for_the_next() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", with_pod(json!({})));
        sim.pause(5000)?;
        sim.set_nologging(ORDERS, true);
        sim.pause(25_000)?;
        sim.acknowledge("a", 4);
        sim.pause(25_000)?;
        assert_eq!((sim.gaps("a"), sim.reason("a")), ((vec![1], "False"), "Running"));
        sim.set_nologging(ORDERS, false);
        sim.pause(25_000)?;
        assert_eq!(sim.gaps("a"), (vec![], "True"));
        sim.unlogged_for(25_000)?;
        assert_eq!(sim.gaps("a"), (vec![5], "False"));
        Ok(())
    });
}

#[test]
fn no_acknowledgement_is_so_high_that_it_closes_later_gaps() {
    for id in [999_999_999, 1_000_000_000, 1_000_000_001, i64::MAX] {
        let mut sim = Sim::scripted(Topology::Single, yasim_model::Readings::FIRST);
        sim.service("a", "A", with_pod(json!({})));
        sim.acknowledge("a", id);
        sim.pause(15_000).and_then(|()| sim.unlogged_for(25_000)).unwrap();
        assert_eq!(sim.gaps("a").1, "False", "{id}");
    }
}

#[test]
fn gaps_past_the_limit_merge_and_still_cover_every_loss() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", with_pod(json!({})));
        sim.pause(5000)?;
        (0..11).try_for_each(|_| sim.unlogged_for(25_000))?;
        assert_eq!(sim.gaps("a"), ((4..=11).collect(), "False"));
        sim.acknowledge("a", 3);
        sim.pause(5000)?;
        assert_eq!(sim.gaps("a").0.len(), 8);
        Ok(())
    });
}

#[test]
fn a_gap_outlives_a_deletion_a_move_and_a_new_incarnation() {
    play(Topology::Single, |sim| {
        sim.set_deletion_grace(86_400);
        sim.service("a", "A", with_pod(json!({})));
        sim.pause(5000)?;
        sim.unlogged_for(25_000)?;
        sim.remove("a");
        sim.pause(15_000)?;
        // The service is stopped now, and misses these changes all the same.
        sim.unlogged_for(25_000)?;
        sim.service("a", "A", with_pod(json!({})));
        sim.pause(15_000)?;
        assert_eq!(sim.gaps("a"), (vec![1, 2], "False"));
        sim.service("b", "A", with_pod(json!({"movedFrom": {"name": "a"}})));
        sim.pause(15_000)?;
        sim.remove("a");
        sim.cluster.edit_resource(&key("b"), |it| it.spec.incarnation = 2);
        sim.pause(15_000)?;
        assert_eq!((sim.gaps("b"), sim.sent("CREATE").len()), ((vec![1, 2], "False"), 2));
        Ok(())
    });
}

#[test]
fn a_loss_between_two_readings_cannot_be_told_from_none() {
    let mut sim = Sim::scripted(Topology::Single, yasim_model::Readings::FIRST);
    sim.service("a", "A", with_pod(json!({})));
    sim.pause(14_000).and_then(|()| sim.unlogged_for(500)).and_then(|()| sim.converge()).unwrap();
    assert_eq!(sim.gaps("a"), (vec![], "True"));
    assert!(sim.checker.verdicts.excused.contains(&(Limit::UnseenLoss, "A".into())));
}

#[test]
fn a_client_that_does_not_wait_for_a_transaction_opens_a_gap() {
    play(Topology::Cluster, |sim| {
        sim.open_transaction();
        sim.service("a", "A", json!({}));
        sim.pause(15_000)?;
        assert_eq!(sim.reason("a"), "AwaitingTransactions");
        sim.consumers.entry("A".into()).or_default().outside = true;
        sim.pause(25_000)?;
        sim.commit();
        sim.pause(25_000)?;
        assert_eq!((sim.reason("a"), sim.gaps("a")), ("Running", (vec![1], "False")));
        Ok(())
    });
}

#[test]
fn transactions_that_begin_after_the_start_hold_nothing_back() {
    play(Topology::Single, |sim| {
        sim.open_transaction();
        sim.service("a", "A", with_pod(json!({})));
        sim.pause(15_000)?;
        sim.commit();
        sim.open_transaction();
        sim.pause(15_000)?;
        assert_eq!((sim.reason("a"), sim.gaps("a")), ("Running", (vec![], "True")));
        Ok(())
    });
}

#[test]
fn a_transaction_that_ends_just_before_a_client_comes_cannot_be_told_from_an_open_one() {
    play(Topology::Single, |sim| {
        sim.open_transaction();
        sim.service("a", "A", json!({}));
        sim.pause(1000)?;
        sim.commit();
        sim.consumers.entry("A".into()).or_default().outside = true;
        sim.pause(25_000)?;
        assert_eq!(sim.gaps("a"), (vec![1], "False"));
        assert!(sim.checker.verdicts.excused.contains(&(Limit::UnseenCommit, "A".into())));
        Ok(())
    });
}

#[test]
fn a_test_that_outlasts_verify_start_is_not_an_early_client() {
    play(Topology::Single, |sim| {
        sim.database.set_test_time(8000);
        sim.open_transaction();
        sim.service("a", "A", with_pod(json!({})));
        sim.until(|sim| sim.intends(|call| *call == Intended::Test))?;
        sim.cluster.edit_resource(&key("a"), |it| it.spec.verify_start = false);
        sim.pause(15_000)?;
        sim.commit();
        sim.pause(15_000)?;
        assert_eq!(sim.gaps("a"), (vec![], "True"));
        Ok(())
    });
}

#[test]
fn an_edit_that_is_held_back_behind_one_of_ours_is_no_removal_by_hand() {
    play(Topology::Single, |sim| {
        let scope = |tables: &[&str]| serde_json::from_value(json!({"tables": tables})).unwrap();
        sim.service("a", "A", with_pod(json!({})));
        sim.set_nologging("HR.EMPLOYEES", true);
        sim.pause(5000)?;
        sim.cluster.edit_resource(&key("a"), |it| it.spec.scope = scope(&[ORDERS, "SALES.CUSTOMERS"]));
        sim.until(|sim| sim.intends(|call| matches!(call, Intended::Configure(_))))?;
        sim.cluster.edit_resource(&key("a"), |it| it.spec.scope = scope(&[ORDERS, "SALES.CUSTOMERS", "HR.EMPLOYEES"]));
        sim.pause(30_000)?;
        assert_eq!((sim.reason("a"), sim.gaps("a")), ("PreflightFailed", (vec![], "True")));
        Ok(())
    });
}

#[test]
fn a_client_that_comes_before_the_answer_to_start_is_early_too() {
    play(Topology::Single, |sim| {
        sim.open_transaction();
        sim.consumers.entry("A".into()).or_default().outside = true;
        sim.service("a", "A", json!({"verifyStart": false}));
        sim.until(|sim| sim.intends(|call| matches!(call, Intended::Start)))?;
        sim.delay("START", 3000);
        sim.by_hand(DB[0], start("A"));
        sim.pause(1000)?;
        sim.operator.wake(sim.now);
        sim.pause(100)?;
        // Its acknowledgement is lost with the instance.
        sim.machines().down(DB[0]);
        sim.consumers.entry("A".into()).or_default().outside = false;
        sim.pause(5000)?;
        sim.machines().up(DB[0]);
        sim.pause(25_000)?;
        assert_eq!(sim.gaps("a"), (vec![1], "False"));
        Ok(())
    });
}

#[test]
fn a_table_that_is_taken_out_while_lists_cannot_be_read_has_a_gap_from_where_its_client_was() {
    play(Topology::Single, |sim| {
        sim.create("a", json!({"serverName": "A", "scope": {"tables": [ORDERS, "SALES.CUSTOMERS"]}}));
        sim.pause(25_000)?;
        let until = sim.now + 40_000;
        sim.view_faults.push(ViewFault { instance: None, view: "DBA_YSTREAM_TABLES", cell: None, until });
        sim.by_hand(DB[0], stop("A"));
        sim.by_hand(DB[0], Call::DropTables { name: "A".into(), tables: ORDERS.into(), schemas: String::new() });
        sim.by_hand(DB[0], start("A"));
        sim.consumers.entry("A".into()).or_default().outside = true;
        (0..120).try_for_each(|_| sim.pause(500))?;
        let start = sim.database.truth().services[0].start_scn;
        assert_eq!(sim.cluster.resources[&key("a")].status.gaps[0].from_scn, start.to_string());
        Ok(())
    });
}

#[test]
fn a_test_that_is_no_longer_wanted_does_not_pass_for_an_early_client() {
    play(Topology::Single, |sim| {
        sim.database.set_test_time(20_000);
        sim.open_transaction();
        sim.service("a", "A", json!({}));
        sim.until(|sim| !sim.sent("TEST").is_empty())?;
        sim.cluster.edit_resource(&key("a"), |resource| resource.spec.verify_start = false);
        sim.pause(1000)?;
        sim.crash();
        sim.pause(30_000)?;
        sim.commit();
        sim.pause(20_000)?;
        assert_eq!((sim.gaps("a"), sim.reason("a")), ((vec![], "True"), "Running"));
        Ok(())
    });
}
