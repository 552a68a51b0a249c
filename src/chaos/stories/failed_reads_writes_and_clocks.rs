//! Stories in which a view, a host, a write or the wall clock fails the operator.

use serde_json::json;
use yasim_model::{Millis, Topology};

use crate::{
    api::{Condition, Phase, condition},
    chaos::{Sim, cluster::key, operator::WriteFaults, script::*, session::ViewFault},
};

const HOUR: Millis = 3_600_000;

impl Sim {
    fn ledger_fails(&mut self, lands: bool) {
        self.write_faults = WriteFaults { ledger: Millis::MAX, status: 0, lands, ..WriteFaults::default() };
    }

    fn condition(&self, resource: &str, type_: &str) -> Option<&Condition> {
        condition(&self.cluster.resources[&key(resource)].status.conditions, type_)
    }

    fn database_reason(&self) -> &str {
        &condition(&self.cluster.database.status.conditions, "Ready").unwrap().reason
    }
}

#[test]
fn a_service_on_a_standby_whose_link_is_unknown_runs_on_with_a_warning() {
    for cell in [None, Some(("APPLY_LAG", "n/a")), Some(("TRANSPORT_LAG", "-")), Some(("CONNECTION", "?"))] {
        play(Topology::Standby, |sim| {
            sim.service("a", "A", with_pod(json!({"placement": {"role": "PreferStandby"}})));
            sim.pause(5000)?;
            sim.view_faults.push(ViewFault { instance: None, view: "V$REPLICATION_STATUS", cell, until: Millis::MAX });
            sim.service("b", "B", json!({"placement": {"role": "Standby"}}));
            sim.pause(120_000)?;
            assert_eq!(
                (sim.reason("a"), sim.reason("b"), sim.sent("STOP").len()),
                ("Running", "NoEligibleInstance", 0)
            );
            let status = &sim.cluster.resources[&key("a")].status;
            assert!(status.warnings[0].contains("V$REPLICATION_STATUS") && status.instance_lag_seconds.is_none());
            Ok(())
        });
    }
}

#[test]
fn a_service_on_an_instance_with_any_closed_or_garbled_view_is_left_running() {
    for (view, columns) in crate::chaos::session::CELLS {
        for cell in columns.iter().map(|column| Some((*column, "?"))).chain([None]) {
            play(Topology::Standby, |sim| {
                sim.service("a", "A", json!({"placement": {"role": "PreferStandby"}}));
                sim.pause(1000)?;
                sim.view_faults.push(ViewFault { instance: Some(DB[1]), view, cell, until: Millis::MAX });
                sim.pause(50_000)?;
                assert_eq!(sim.sent("STOP").len(), 0, "{view} {cell:?}");
                Ok(())
            });
        }
    }
}

#[test]
fn while_the_ledger_cannot_be_saved_drained_is_withdrawn_and_every_status_says_why() {
    for lands in [false, true] {
        play(Topology::Single, |sim| {
            sim.service("a", "A", json!({}));
            sim.pause(1000)?;
            sim.request("m", json!({"operation": "Shutdown"}));
            sim.until(|sim| sim.phase("m") == Some(Phase::Drained))?;
            sim.ledger_fails(lands);
            sim.by_hand(DB[0], start("A"));
            sim.service("b", "B", json!({}));
            sim.pause(3000)?;
            assert_eq!(sim.phase("m"), Some(Phase::Draining));
            assert_eq!([sim.database_reason(), sim.reason("a"), sim.reason("b")], ["LedgerUnavailable"; 3]);
            sim.write_faults = WriteFaults::default();
            sim.until(|sim| sim.phase("m") == Some(Phase::Drained))
        });
    }
}

#[test]
fn a_switchover_after_a_step_of_the_clock_ends_as_promptly_as_any() {
    for step in [-HOUR, HOUR] {
        play(Topology::Standby, |sim| {
            sim.service("a", "A", with_pod(json!({"placement": {"role": "Standby"}})));
            sim.pause(5000)?;
            sim.request("m", json!({"operation": "Switchover", "promote": "db-2", "execute": true}));
            sim.until(|sim| sim.phase("m") == Some(Phase::Draining))?;
            sim.wall_offset += step;
            sim.pause(20_000)?;
            assert_eq!(
                (sim.phase("m"), sim.reason("a"), sim.runs_on()),
                (Some(Phase::Completed), "Running", Some(DB[0]))
            );
            Ok(())
        });
    }
}

#[test]
fn a_step_of_the_clock_neither_hurries_nor_holds_up_a_collection() {
    // The idle clock starts at 5 s. Unseen by any one leader, a step forward looks like a long outage.
    for (step, crash, stopped) in [(HOUR, false, 45), (-HOUR, false, 45), (HOUR, true, 40), (-HOUR, true, 70)] {
        play(Topology::Single, |sim| {
            sim.service("a", "A", json!({"retention": {"idleTimeout": "40s", "action": "Drop"}}));
            sim.pause(24_000)?;
            sim.wall_offset += step;
            if crash {
                sim.crash();
                sim.operator = crate::chaos::Operator::new(sim.now + 1000);
            }
            sim.pause(60_000)?;
            let warnings = sim.history.iter().flatten().filter(|line| line.contains("CollectionDue")).count();
            assert_eq!((warnings, sim.second_of("ADM.STOP(")), (2, stopped), "{step} {crash}");
            Ok(())
        });
    }
}

#[test]
fn lost_redo_is_reported_though_the_save_fails_in_the_pass_that_sees_it() {
    for (cut, lands) in [(true, false), (true, true), (false, false), (false, true)] {
        play(Topology::Standby, |sim| {
            sim.database.set_lag(DB[1], 20_000).unwrap();
            sim.service("a", "A", with_pod(json!({})));
            sim.pause(40_000)?;
            // Without a cut link, the only evidence is a position that was never saved.
            if cut {
                sim.machines().cut(DB[1]).unwrap();
            }
            sim.pause(10_000)?;
            sim.ledger_fails(lands);
            sim.failover(DB[1], true).unwrap();
            sim.pause(15_000)?;
            assert_eq!(sim.condition("a", "RedoIntact").unwrap().reason, "RedoLost");
            sim.write_faults = WriteFaults::default();
            sim.pause(5000)?;
            sim.crash();
            sim.pause(15_000)?;
            assert_eq!(sim.condition("a", "RedoIntact").unwrap().reason, "RedoLost");
            Ok(())
        });
    }
}

#[test]
fn a_retry_on_an_unreachable_database_keeps_the_guard_and_invents_no_failover() {
    play(Topology::Standby, |sim| {
        sim.failover(DB[1], false).unwrap();
        sim.service("a", "A", json!({}));
        sim.pause(1000)?;
        sim.machines().isolate(DB[1]);
        sim.pause(1000)?;
        sim.ask_again("prod");
        sim.pause(1000)?;
        sim.machines().up_as_primary(DB[0]).unwrap();
        sim.pause(15_000)?;
        assert_eq!(sim.database_reason(), "NoPrimary");
        sim.machines().down(DB[0]);
        sim.machines().up(DB[1]);
        sim.pause(15_000)?;
        assert_eq!((sim.reason("a"), sim.condition("a", "RedoIntact"), sim.sent("STOP").len()), ("Running", None, 0));
        Ok(())
    });
}

#[test]
fn hosts_that_are_put_back_cost_no_stop_and_no_pod() {
    play(Topology::Standby, |sim| {
        sim.service("a", "A", with_pod(json!({})));
        sim.pause(15_000)?;
        let pod = sim.cluster.pods[&key("a-capture")].pod.id.clone();
        sim.repoint();
        sim.service("b", "B", json!({}));
        sim.pause(30_000)?;
        sim.crash();
        sim.pause(30_000)?;
        assert_eq!([sim.reason("a"), sim.reason("b")], ["DatabaseChanged"; 2]);
        sim.repoint();
        sim.pause(30_000)?;
        assert_eq!((sim.reason("a"), sim.sent("STOP").len()), ("Running", 0));
        assert_eq!((&sim.cluster.pods[&key("a-capture")].pod.id, sim.database.truth().services.len()), (&pod, 2));
        Ok(())
    });
}
