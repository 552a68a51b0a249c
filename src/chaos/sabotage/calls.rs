//! Planners that make a call, a pod or a heartbeat at the wrong time or place.

use std::sync::Arc;

use serde_json::json;
use yasim_model::Topology;

use super::{altered, caught, misled, steps, views};
use crate::{
    api::{Phase, UnmanagedServices},
    chaos::{Breach, Planner, Sim, script::*, session::ViewFault},
    plan::step::{Check, Step},
    yashan::{call::Call, view::Link},
};

#[test]
fn a_start_while_drained() {
    let unheld: Planner = |world, memory| {
        let drained = world.maintenances.iter().any(|it| it.status.phase == Some(Phase::Drained));
        misled(world, memory, |world| world.maintenances.retain(|_| !drained))
    };
    caught(Breach::StartedWhileDrained, Topology::Single, unheld, |sim| {
        sim.running(json!({}))?;
        sim.request("m", json!({"operation": "Shutdown"}));
        sim.pause(15_000)
    });
}

#[test]
fn a_second_pod() {
    let overlooks: Planner = |world, memory| {
        let mut plan = misled(world, memory, |world| world.pods.retain(|_, it| it.grace.is_none()));
        for step in steps(&mut plan) {
            if let Step::Confirm(Check::NoConsumer { service, .. }) = step {
                service.0.clear();
            }
        }
        plan
    };
    caught(Breach::SecondPod, Topology::Single, overlooks, |sim| {
        sim.running(with_pod(json!({"deletionPolicy": "Retain"})))?;
        sim.lose_pods();
        sim.strip("a");
        sim.pause(40_000)?;
        sim.service("b", "A", with_pod(json!({"adopt": true})));
        sim.pause(45_000)
    });
}

#[test]
fn a_stop_under_a_pod() {
    let hurries: Planner = |world, memory| {
        let mut plan = misled(world, memory, |world| world.pods.retain(|_, it| it.grace.is_none()));
        plan.jobs.iter_mut().for_each(|job| job.steps.retain(|it| !matches!(it, Step::Confirm(Check::NoPod { .. }))));
        plan
    };
    caught(Breach::StoppedUnderPod, Topology::Single, hurries, |sim| {
        sim.running(with_pod(json!({})))?;
        sim.lose_pods();
        sim.delete_a()
    });
}

#[test]
fn a_pod_before_its_standby_shows_the_start() {
    let trusts: Planner = |world, memory| {
        misled(world, memory, |world| {
            let rows = world.views["db-1"].as_ref().unwrap().services.clone();
            let started = rows.iter().flatten().any(|(_, row)| row.started());
            for view in views(world).filter(|view| matches!(view.link, Link::Connected(_)) && started) {
                view.services = rows.clone();
                view.link = Link::Connected(Default::default());
            }
        })
    };
    caught(Breach::PodPointsWrong, Topology::Standby, trusts, |sim| {
        sim.database.set_lag(DB[1], 2000).unwrap();
        sim.running(with_pod(json!({"placement": {"role": "Standby"}, "verifyStart": false})))
    });
}

#[test]
fn a_call_to_the_wrong_instance() {
    let strays: Planner = |world, memory| {
        altered(world, memory, |plan| {
            for step in steps(plan) {
                if let Step::Call { instance, .. } = step {
                    *instance = "db-2".into();
                }
            }
        })
    };
    caught(Breach::RefusedCall, Topology::Standby, strays, |sim| sim.running(json!({})));
}

#[test]
fn a_call_beside_a_second_primary() {
    let overlooks: Planner = |world, memory| {
        misled(world, memory, |world| {
            let newest = views(world).map(|view| view.reset).max();
            views(world).filter(|view| Some(view.reset) < newest).for_each(|view| view.open = false);
        })
    };
    caught(Breach::NoSinglePrimary, Topology::Standby, overlooks, |sim| {
        sim.failover(DB[1], false).unwrap();
        sim.machines().up_as_primary(DB[0]).unwrap();
        sim.running(json!({}))
    });
}

#[test]
fn an_unknown_link_that_is_taken_for_a_broken_one() {
    let guesses: Planner = |world, memory| {
        misled(world, memory, |world| {
            views(world).filter(|view| matches!(view.link, Link::Unknown(_))).for_each(|view| view.link = Link::Broken);
        })
    };
    caught(Breach::NeedlessStop, Topology::Standby, guesses, |sim| {
        sim.running(json!({"placement": {"role": "PreferStandby"}}))?;
        sim.view_faults.push(ViewFault { instance: None, view: "V$REPLICATION_STATUS", cell: None, until: i64::MAX });
        sim.pause(60_000)
    });
}

#[test]
fn a_start_before_the_list_of_tables() {
    let hurries: Planner = |world, memory| {
        altered(world, memory, |plan| {
            for step in steps(plan) {
                if let Step::Call { call: call @ Call::AddTables(_), .. } = step {
                    *call = Call::Start;
                }
            }
        })
    };
    caught(Breach::WrongScope, Topology::Single, hurries, |sim| sim.running(json!({})));
}

#[test]
fn a_heartbeat_under_suspend() {
    let eager: Planner = |world, memory| {
        misled(world, memory, |world| {
            if let Some(database) = &mut world.database {
                Arc::make_mut(database).spec.suspend = false;
            }
        })
    };
    caught(Breach::StrayHeartbeat, Topology::Single, eager, |sim| {
        sim.with_heartbeat()?;
        sim.suspend(true);
        sim.pause(30_000)?;
        sim.suspend(false);
        Ok(())
    });
}

#[test]
fn a_heartbeat_that_is_never_written() {
    let lazy: Planner = |world, memory| {
        altered(world, memory, |plan| plan.jobs.retain(|job| !matches!(job.steps[0], Step::Beat { .. })))
    };
    caught(Breach::MissedHeartbeat, Topology::Single, lazy, Sim::with_heartbeat);
}

#[test]
fn a_stop_for_a_maintenance_that_is_blocked() {
    let hurries: Planner = |world, memory| {
        misled(world, memory, |world| {
            for maintenance in &mut world.maintenances {
                Arc::make_mut(maintenance).spec.unmanaged_services = UnmanagedServices::Ignore;
            }
        })
    };
    caught(Breach::NeedlessStop, Topology::Standby, hurries, |sim| {
        sim.running(json!({}))?;
        sim.start_by_hand("THEIRS");
        sim.request("m", json!({"operation": "Switchover", "promote": "db-2"}));
        sim.pause(5000)
    });
}
