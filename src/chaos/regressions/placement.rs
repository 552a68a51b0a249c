//! Where a service runs, and where it is stopped and tested.

use serde_json::json;
use yasim_model::{Call, Health, Point, Readings, Topology};

use crate::{
    api::Phase,
    chaos::{checker::Limit, cluster::key, script::*},
    plan::ledger::Intended,
};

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
fn a_stop_whose_refusal_was_not_heard_cannot_be_told_from_one_that_has_worked() {
    play_from_the_start(Topology::Single, Readings::FIRST, |sim| {
        sim.start_by_hand("TMP_1");
        sim.until(|sim| sim.intends(|call| *call == Intended::Stop))?;
        sim.by_hand(DB[0], stop("TMP_1"));
        sim.next_call = Some(Mishap::AnswerLost);
        sim.until(|sim| !sim.sent("STOP").is_empty())?;
        sim.crash();
        sim.pause(10_000)?;
        assert!(sim.checker.verdicts.excused.contains(&(Limit::UnsentStop, "TMP_1".into())));
        Ok(())
    });
}

#[test]
fn a_running_that_outlasts_a_pod_may_end_just_before_the_stop_that_is_to_end_it() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", with_pod(json!({})));
        sim.pause(5000)?;
        sim.cluster.delete_pod(&key("a-capture"), sim.now, 300);
        sim.until(|sim| sim.intends(|call| *call == Intended::Stop))?;
        sim.delay("STOP", sim.database.config().linger);
        sim.until(|sim| !sim.sent("STOP").is_empty())?;
        assert!(sim.checker.verdicts.excused.contains(&(Limit::Race, "A".into())));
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
        sim.start_by_hand("THEIRS");
        sim.request("first", shutdown.clone());
        sim.until(|sim| sim.intends(|call| *call == Intended::Stop))?;
        sim.by_hand(DB[0], stop("THEIRS"));
        sim.by_hand(DB[1], start("THEIRS"));
        sim.until(|sim| !sim.sent("STOP").is_empty())?;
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
