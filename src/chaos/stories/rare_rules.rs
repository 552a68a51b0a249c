//! Rules of the planner that seeds seldom reach, or that a second safeguard hides from the checker.

use serde_json::json;
use yasim_model::{Call, Point, Readings, Topology};

use crate::plan::ledger::{Intended, Life, StartPoint};
use crate::{
    api::{ABANDON, DeletionPolicy, FINALIZER, Phase, condition},
    chaos::{Sim, Verdict, cluster::key, script::*},
};

impl Sim {
    fn drain(&mut self) -> Verdict {
        self.request("m", json!({"operation": "Shutdown", "unmanagedServices": "Stop"}));
        self.until(|sim| sim.phase("m") == Some(Phase::Drained))
    }

    /// The checker then allows a call to be refused.
    fn expect_refusals(&mut self) {
        self.checker.disturbed(self.now + 60_000);
    }
}

#[test]
fn a_standby_stops_a_start_that_it_has_shown_and_the_primary_any_other() {
    for (shown, stopper) in [(true, "db-2"), (false, "db-1")] {
        play(Topology::Standby, |sim| {
            sim.database.set_lag(DB[1], 10_000).unwrap();
            sim.service("a", "A", json!({"placement": {"role": "Standby"}}));
            sim.until(|sim| sim.runs_on().is_some())?;
            // Either way it shows a start, but after a crash only the ledger can say that it is this one.
            sim.pause(if shown { 15_000 } else { 9000 })?;
            sim.crash();
            sim.drain()?;
            assert_eq!(sim.sent("STOP"), [stopper]);
            Ok(())
        });
    }
}

#[test]
fn a_stop_that_one_cluster_instance_refuses_goes_to_the_next() {
    for (first, really, asked) in [("db-1", DB[1], ["db-1", "db-2"]), ("db-2", DB[0], ["db-2", "db-1"])] {
        play_from_the_start(Topology::Cluster, Readings::FIRST.with(Point::SharedNodeIds, true), |sim| {
            sim.service("a", "A", json!({"placement": {"instance": first}}));
            sim.pause(5000)?;
            sim.by_hand(sim.runs_on().unwrap(), stop("A"));
            sim.by_hand(really, start("A"));
            sim.expect_refusals();
            sim.drain()?;
            assert_eq!(sim.sent("STOP"), asked);
            Ok(())
        });
    }
}

#[test]
fn no_stop_is_tried_while_only_an_instance_out_of_sight_may_take_it() {
    play(Topology::Cluster, |sim| {
        sim.service("a", "A", json!({"placement": {"instance": "db-2"}}));
        sim.pause(1000)?;
        sim.machines().isolate(DB[1]);
        sim.cluster.edit_resource(&key("a"), |it| it.meta.deleting = true);
        sim.pause(30_000)?;
        assert_eq!((sim.reason("a"), sim.sent("STOP").len()), ("InstanceUnreachable", 0));
        Ok(())
    });
}

#[test]
fn an_orphan_is_not_stopped_if_its_resource_is_back_though_the_watch_lags() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", json!({}));
        sim.pause(1000)?;
        sim.strip("a");
        sim.pause(15_000)?;
        sim.cache_due = Some(sim.now + 30_000);
        sim.service("a", "A", json!({}));
        sim.pause(40_000)?;
        assert_eq!((sim.reason("a"), sim.sent("STOP").len()), ("Running", 0));
        Ok(())
    });
}

#[test]
fn retain_counts_up_to_the_drop_though_the_watch_lags() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", json!({}));
        sim.pause(1000)?;
        sim.cluster.edit_resource(&key("a"), |it| it.meta.deleting = true);
        sim.until(|sim| sim.runs_on().is_none())?;
        sim.cache_due = Some(sim.now + 500);
        sim.cluster.edit_resource(&key("a"), |it| it.spec.deletion_policy = DeletionPolicy::Retain);
        sim.until(|sim| sim.cluster.resources.is_empty())?;
        assert_eq!(sim.sent("DROP").len(), 0);
        Ok(())
    });
}

#[test]
fn a_strangers_service_waits_for_its_own_instance_after_a_drain() {
    for topology in [Topology::Standby, Topology::Cluster] {
        play(topology, |sim| {
            sim.by_hand(DB[0], Call::create("THEIRS"));
            sim.by_hand(DB[1], start("THEIRS"));
            sim.drain()?;
            sim.machines().down(DB[1]);
            sim.withdraw("m");
            sim.pause(30_000)?;
            assert_eq!(sim.runs_on(), None);
            sim.machines().up(DB[1]);
            sim.pause(15_000)?;
            assert_eq!(sim.sent("START"), ["db-2"]);
            Ok(())
        });
    }
}

#[test]
fn a_strangers_service_goes_to_the_new_primary_once_a_failover_has_taken_its_instance() {
    let announced = json!({"operation": "Failover", "promote": "db-3", "unmanagedServices": "Stop"});
    let unannounced = json!({"operation": "Shutdown", "unmanagedServices": "Stop"});
    for (topology, spec, promoted) in
        [(Topology::ClusterStandby, announced, DB[2]), (Topology::Standby, unannounced, DB[1])]
    {
        play(topology, |sim| {
            sim.start_by_hand("THEIRS");
            sim.request("m", spec);
            sim.until(|sim| sim.phase("m") == Some(Phase::Drained))?;
            sim.failover(promoted, false).unwrap();
            sim.pause(5000)?;
            sim.withdraw("m");
            sim.pause(5000)?;
            assert_eq!(sim.runs_on(), Some(promoted));
            Ok(())
        });
    }
}

#[test]
fn a_start_on_a_lagging_standby_does_not_wait_for_the_next_poll() {
    play(Topology::Standby, |sim| {
        sim.database.set_lag(DB[1], 1000).unwrap();
        sim.service("a", "A", json!({"placement": {"role": "Standby"}}));
        sim.pause(3000)?;
        assert_eq!(sim.reason("a"), "Running");
        Ok(())
    });
}

/// The seconds at which a service is announced, stopped and dropped. Polls are 10 s apart.
fn collection(sim: &mut Sim) -> Verdict<[i64; 3]> {
    sim.pause(60_000)?;
    Ok(["CollectionDue", "ADM.STOP(", "ADM.DROP("].map(|text| sim.second_of(text)))
}

#[test]
fn a_collection_keeps_its_timeout_its_notice_and_a_checkpoint() {
    let rule = json!({"retention": {"idleTimeout": "40s", "action": "Drop"}});
    play(Topology::Single, |sim| {
        sim.service("a", "A", rule.clone());
        assert_eq!(collection(sim)?, [25, 45, 49]);
        Ok(())
    });
    // A rule that comes when its time is long past still gives a quarter of it as notice.
    play(Topology::Single, |sim| {
        sim.service("a", "A", json!({}));
        sim.pause(100_000)?;
        let retention = serde_json::from_value(rule["retention"].clone()).unwrap();
        sim.cluster.edit_resource(&key("a"), |it| it.spec.retention = retention);
        sim.once_expired("a");
        assert_eq!(collection(sim)?, [105, 115, 119]);
        Ok(())
    });
    // An orphan is announced at once, and its grace of 20 s counts from when its resource went.
    play(Topology::Single, |sim| {
        sim.service("a", "A", json!({}));
        sim.pause(100_000)?;
        sim.strip("a");
        assert_eq!(collection(sim)?, [105, 125, 129]);
        Ok(())
    });
}

#[test]
fn an_orphan_that_another_resource_names_is_not_collected() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", json!({}));
        sim.pause(1000)?;
        sim.service("b", "A", json!({}));
        sim.strip("a");
        sim.pause(100_000)?;
        assert_eq!((sim.reason("b"), sim.sent("STOP").len()), ("Conflict", 0));
        Ok(())
    });
}

/// Plays `object` against the collection of an orphan, which has to be called off for the reason `why`.
fn spared(why: &str, object: impl FnOnce(&mut Sim) -> Verdict) {
    play(Topology::Standby, |sim| {
        sim.service("a", "A", json!({}));
        sim.pause(1000)?;
        sim.strip("a");
        sim.until(|sim| {
            sim.operator.running.iter().any(|running| running.job.steps.iter().any(|step| step.kind().name() == "STOP"))
        })?;
        object(sim)?;
        sim.pause(15_000)?;
        assert!(sim.second_of(why) >= sim.second_of("ADM.STOP("));
        assert_eq!((sim.runs_on(), sim.sent("DROP").len()), (Some(DB[0]), 0));
        Ok(())
    });
}

#[test]
fn a_collection_is_called_off_by_a_late_client_a_start_or_an_instance_that_goes_out_of_sight() {
    spared("was sent changes", |sim| {
        sim.delay("STOP", 800);
        // The pass that follows a reading of the dictionary would see the client.
        sim.run_until(sim.now + 100)?;
        for outside in [true, true, false] {
            sim.consumers.entry("A".into()).or_default().outside = outside;
            sim.run_until(sim.now + 300)?;
        }
        Ok(())
    });
    spared("someone has started the service", |sim| sim.pause(1000).map(|()| sim.by_hand(DB[0], start("A"))));
    spared("is unreachable", |sim| sim.pause(1000).map(|()| sim.machines().isolate(DB[1])));
}

#[test]
fn adoption_takes_no_service_from_a_resource_that_declares_it() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", json!({}));
        sim.pause(1000)?;
        sim.service("b", "A", json!({"adopt": true}));
        sim.pause(15_000)?;
        assert_eq!((sim.reason("a"), sim.reason("b")), ("Running", "Conflict"));
        Ok(())
    });
}

#[test]
fn an_adopted_service_is_kept_as_it_is_and_is_never_created_again_unasked() {
    play(Topology::Single, |sim| {
        sim.start_by_hand("A");
        let spec = json!({"adopt": true, "incarnation": 3, "state": "Stopped", "deletionPolicy": "Retain"});
        sim.service("a", "A", with_pod(spec));
        sim.until(|sim| !sim.stored().claims.is_empty())?;
        let (_, claim) = sim.stored().claims.pop_first().unwrap();
        assert!(matches!(claim.life, Life::Live(_)));
        assert_eq!((claim.incarnation, claim.retain, claim.start_point), (3, true, StartPoint::Proven));
        sim.pause(1000)?;
        sim.by_hand(DB[0], Call::Drop { name: "A".into() });
        sim.pause(15_000)?;
        assert_eq!(sim.reason("a"), "ServiceLost");
        Ok(())
    });
}

#[test]
fn a_status_is_witness_enough_of_a_stream_that_is_lost_with_its_ledger() {
    play(Topology::Single, |sim| {
        sim.service("a", "A", json!({}));
        sim.pause(1000)?;
        sim.by_hand(DB[0], stop("A"));
        sim.by_hand(DB[0], Call::Drop { name: "A".into() });
        sim.stored_ledger = None;
        sim.crash();
        sim.pause(15_000)?;
        let message = &condition(&sim.cluster.resources[&key("a")].status.conditions, "Ready").unwrap().message;
        assert!(message.ends_with("set spec.incarnation to 2"), "{message}");
        sim.cluster.edit_resource(&key("a"), |it| it.spec.incarnation = 2);
        sim.pause(5000)?;
        sim.cluster.edit_resource(&key("a"), |it| it.spec.incarnation = 3);
        sim.pause(15_000)?;
        assert_eq!((sim.reason("a"), sim.sent("CREATE").len(), sim.sent("DROP").len()), ("Running", 3, 1));
        Ok(())
    });
}

#[test]
fn after_its_orphan_was_collected_a_resource_stalls_whether_restored_or_new() {
    for (finalizers, reason) in [(vec![FINALIZER.to_owned()], "Expired"), (Vec::new(), "ServiceLost")] {
        play(Topology::Single, |sim| {
            sim.service("a", "A", json!({}));
            sim.pause(1000)?;
            sim.strip("a");
            sim.pause(60_000)?;
            sim.service("a", "A", json!({}));
            sim.cluster.edit_resource(&key("a"), |it| it.meta.finalizers = finalizers);
            sim.once_expired("a");
            sim.pause(5000)?;
            assert_eq!(sim.reason("a"), reason);
            Ok(())
        });
    }
}

#[test]
fn a_deletion_ends_only_when_its_service_has_gone_unless_it_is_abandoned() {
    for abandoned in [false, true] {
        play(Topology::Single, |sim| {
            sim.service("a", "A", json!({}));
            sim.pause(1000)?;
            sim.cluster.edit_resource(&key("a"), |it| it.meta.deleting = true);
            sim.until(|sim| sim.intends(|call| matches!(call, Intended::Drop(_))))?;
            sim.crash();
            sim.cluster.edit_resource(&key("a"), |resource| {
                resource.meta.annotations.insert(ABANDON.into(), abandoned.to_string());
            });
            sim.cache = sim.cluster.clone();
            sim.until(|sim| sim.cluster.resources.is_empty())?;
            assert_eq!(sim.database.truth().services.len(), usize::from(abandoned));
            Ok(())
        });
    }
}
