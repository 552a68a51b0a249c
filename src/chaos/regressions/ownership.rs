//! Whose a service is, and when it is made again.

use serde_json::json;
use yasim_model::{Call, Health, Readings, Topology};

use crate::{
    api::{Phase, condition},
    chaos::{Sim, checker::Limit, cluster::key, script::*},
    plan::ledger::Intended,
};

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
fn a_dropped_service_that_a_failover_brings_back_is_started_afresh_when_adopted() {
    play(Topology::Standby, |sim| {
        sim.database.set_lag(DB[1], 4000).unwrap();
        sim.service("a", "A", json!({"placement": {"role": "PreferStandby"}}));
        sim.pause(15_000)?;
        sim.cluster.edit_resource(&key("a"), |resource| {
            resource.spec.incarnation = 2;
            resource.spec.adopt = true;
        });
        sim.until(|sim| sim.sent("CREATE").len() == 2)?;
        sim.failover(DB[1], true).unwrap();
        sim.pause(15_000)?;
        assert!(sim.second_of("STOP('A') on db-2: a failover or a restore undid the DROP") > 0);
        Ok(())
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
fn a_start_that_was_never_sent_cannot_be_told_from_one_whose_service_the_dba_has_dropped() {
    let mut sim = Sim::scripted(Topology::Single, Readings::FIRST);
    sim.service("a", "A", json!({}));
    sim.until(|sim| sim.intends(|call| *call == Intended::Start)).unwrap();
    sim.crash();
    sim.by_hand(DB[0], Call::Drop { name: "A".into() });
    sim.remove("a");
    sim.until(|sim| sim.cluster.resources.is_empty()).unwrap();
    sim.service("a", "B", json!({}));
    sim.converge().unwrap();
    assert_eq!((sim.reason("a"), sim.sent("START").len()), ("Conflict", 0));
    assert!(sim.checker.verdicts.excused.contains(&(Limit::UnsentOffer, "B".into())));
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
fn a_resource_that_is_made_again_while_the_ledger_is_away_is_still_the_one_that_was_left() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", json!({}));
        sim.pause(5000)?;
        sim.service("b", "A", json!({"movedFrom": {"name": "a"}}));
        sim.pause(5000)?;
        sim.write_faults.ledger = sim.now + 20_000;
        sim.write_faults.unreadable = true;
        sim.remove("a");
        sim.pause(100)?;
        sim.crash();
        sim.pause(8000)?;
        sim.service("a", "A", json!({}));
        sim.pause(30_000)?;
        assert_eq!((sim.reason("a"), sim.reason("b")), ("Moved", "Running"));
        Ok(())
    });
}
