//! Planners whose statuses are not true.

use serde_json::json;
use yasim_model::Topology;

use super::{altered, caught, ledger, misled, views};
use crate::{
    api::{Kind, Phase},
    chaos::{Breach, Planner, operator::WriteFaults, script::*},
    plan::Status,
    yashan::view::Link,
};

#[test]
fn a_false_drained_whatever_its_message_says() {
    let lies: Planner = |world, memory| {
        altered(world, memory, |plan| {
            for report in &mut plan.reports {
                if let Status::Maintenance(status) = &mut report.status {
                    status.phase = status.phase.map(|it| if it == Phase::Draining { Phase::Drained } else { it });
                    status.conditions.iter_mut().for_each(|it| it.message = "A may be started on db-2".into());
                }
            }
        })
    };
    caught(Breach::FalseDrained, Topology::Standby, lies, |sim| {
        sim.running(json!({"placement": {"role": "Standby"}}))?;
        sim.machines().down(DB[0]);
        sim.request("m", json!({"operation": "Failover", "promote": "db-2"}));
        sim.pause(5000)
    });
}

#[test]
fn a_drained_that_stays_true() {
    let stays: Planner = |world, memory| altered(world, memory, |plan| plan.reports.retain(|it| !it.withdraws));
    caught(Breach::FalseDrained, Topology::Single, stays, |sim| {
        sim.request("m", json!({"operation": "Shutdown"}));
        sim.pause(5000)?;
        sim.start_by_hand("THEIRS");
        sim.pause(15_000)
    });
}

#[test]
fn a_service_that_is_ready_on_a_standby_that_replays_nothing() {
    let trusts: Planner = |world, memory| {
        misled(world, memory, |world| {
            for view in views(world).filter(|view| matches!(view.link, Link::Damaged(_))) {
                view.link = Link::Connected(Default::default());
            }
        })
    };
    caught(Breach::FalseStatus, Topology::Standby, trusts, |sim| {
        sim.running(json!({"placement": {"role": "Standby"}}))?;
        sim.machines().spoil(DB[1], yasim_model::Health::NeedRepair).unwrap();
        sim.service("b", "B", json!({}));
        sim.pause(400_000)
    });
}

#[test]
fn a_failover_that_is_not_reported() {
    let hides: Planner = |world, memory| {
        altered(world, memory, |plan| {
            for report in &mut plan.reports {
                if let Status::Service(status) = &mut report.status {
                    status.conditions.retain(|it| it.type_ != "RedoIntact");
                }
            }
        })
    };
    caught(Breach::FailoverUnreported, Topology::Standby, hides, |sim| {
        sim.running(json!({}))?;
        sim.pause(10_000)?;
        sim.failover(DB[1], true).unwrap();
        Ok(())
    });
}

#[test]
fn statuses_that_hide_a_failing_ledger() {
    let silent: Planner = |world, memory| {
        let failing = world.storage.failure.is_some();
        altered(world, memory, |plan| plan.reports.retain(|it| !failing || it.object.kind == Kind::Maintenance))
    };
    caught(Breach::FalseStatus, Topology::Single, silent, |sim| {
        sim.write_faults = WriteFaults { ledger: i64::MAX, status: 0, lands: false, ..WriteFaults::default() };
        sim.start_by_hand("THEIRS");
        sim.pause(30_000)
    });
}

#[test]
fn a_failover_whose_entry_begins_too_late() {
    let hopeful: Planner = |world, memory| {
        let now = world.views.values().flatten().map(|view| view.scn).max().unwrap_or_default();
        misled(world, memory, |world| ledger(world).flat_map(|it| it.shared.values_mut()).for_each(|scn| *scn = now))
    };
    caught(Breach::WrongHistory, Topology::Standby, hopeful, |sim| {
        sim.database.set_lag(DB[1], 4000).unwrap();
        sim.running(with_pod(json!({})))?;
        sim.pause(15_000)?;
        sim.failover(DB[1], true).unwrap();
        sim.pause(15_000)
    });
}
