//! Planners that take what is not theirs, or lose track of what is.

use std::sync::Arc;

use serde_json::json;
use yasim_model::{Call as ByHand, Topology};

use super::{altered, caught, ledger, misled};
use crate::{
    api::{Kind, Phase, SuspendedServices},
    chaos::{Breach, Planner, cluster::key, script::*},
    plan::{Save, step::Step},
};

#[test]
fn a_start_of_an_unmanaged_service_while_another_is_owed_one() {
    let resumes_all: Planner = |world, memory| {
        misled(world, memory, |world| {
            for ledger in ledger(world).filter(|ledger| ledger.services.values().any(|it| it.resume)) {
                ledger.services.values_mut().for_each(|it| it.resume = true);
            }
        })
    };
    caught(Breach::NotOurs, Topology::Single, resumes_all, |sim| {
        sim.start_by_hand("THEIRS");
        sim.by_hand(DB[0], ByHand::create("OTHER"));
        sim.request("m", json!({"operation": "Shutdown", "unmanagedServices": "Stop"}));
        sim.pause(5000)
    });
}

#[test]
fn an_adoption_that_nobody_asked_for() {
    let adopts: Planner = |world, memory| {
        misled(world, memory, |world| {
            for resource in &mut world.resources {
                Arc::make_mut(resource).spec.adopt = true;
            }
        })
    };
    caught(Breach::NotOurs, Topology::Single, adopts, |sim| {
        sim.start_by_hand("A");
        sim.running(json!({}))
    });
}

#[test]
fn a_leak_after_a_lossy_failover() {
    let forgets: Planner = |world, memory| {
        misled(world, memory, |world| {
            if world.resources.is_empty() {
                ledger(world).for_each(|ledger| ledger.claims.clear());
            }
        })
    };
    caught(Breach::Leak, Topology::Standby, forgets, |sim| {
        sim.running(json!({}))?;
        sim.failover(DB[1], true).unwrap();
        sim.pause(15_000)?;
        sim.strip("a");
        Ok(())
    });
}

#[test]
fn a_lost_service_that_is_created_again() {
    let forgets: Planner = |world, memory| {
        misled(world, memory, |world| {
            for claim in ledger(world).flat_map(|ledger| ledger.claims.values_mut()) {
                claim.offered = false;
            }
        })
    };
    caught(Breach::CreatedUnasked, Topology::Single, forgets, |sim| {
        sim.running(json!({}))?;
        sim.by_hand(DB[0], stop("A"));
        sim.by_hand(DB[0], ByHand::Drop { name: "A".into() });
        sim.pause(15_000)
    });
}

#[test]
fn a_ledger_that_is_not_saved() {
    let lazy: Planner = |world, memory| {
        altered(world, memory, |plan| plan.save = if world.ledger().is_some() { Save::Nothing } else { plan.save })
    };
    caught(Breach::NoConvergence, Topology::Single, lazy, |sim| {
        sim.running(json!({}))?;
        sim.crash();
        Ok(())
    });
}

#[test]
fn a_finalizer_that_stays() {
    let keeps: Planner = |world, memory| {
        altered(world, memory, |plan| {
            plan.jobs.retain(|job| !matches!(job.steps[0], Step::Finalizer { keep: false, .. }))
        })
    };
    caught(Breach::EndlessDeletion, Topology::Single, keeps, |sim| {
        sim.running(json!({})).and_then(|()| sim.delete_a())
    });
}

#[test]
fn a_requested_drop_of_a_later_service() {
    let forgetful: Planner = |world, memory| {
        misled(world, memory, |world| {
            ledger(world).for_each(|ledger| ledger.maintenances.retain(|_, it| it.phase != Phase::Pending))
        })
    };
    caught(Breach::NotOurs, Topology::Single, forgetful, |sim| {
        sim.by_hand(DB[0], ByHand::create("THEIRS"));
        sim.suspend(true);
        sim.request("m", json!({"operation": "Drop", "services": ["THEIRS"]}));
        sim.pause(1000)?;
        sim.by_hand(DB[0], ByHand::Drop { name: "THEIRS".into() });
        sim.by_hand(DB[0], ByHand::create("THEIRS"));
        sim.pause(11_000)?;
        sim.suspend(false);
        sim.pause(5000)
    });
}

#[test]
fn following_the_hosts_to_another_database() {
    let trusting: Planner = |world, memory| {
        let mut plan = misled(world, memory, |world| ledger(world).for_each(|ledger| ledger.database_id.clear()));
        plan.reports.retain(|report| report.object.kind != Kind::Database);
        plan
    };
    caught(Breach::WrongDatabase, Topology::Single, trusting, |sim| {
        sim.running(with_pod(json!({})))?;
        sim.repoint();
        sim.pause(15_000)
    });
}

#[test]
fn a_new_stream_in_place_of_a_move() {
    let forgets: Planner = |world, memory| {
        misled(world, memory, |world| {
            for resource in &mut world.resources {
                Arc::make_mut(resource).spec.moved_from = None;
            }
        })
    };
    caught(Breach::CreatedUnasked, Topology::Single, forgets, |sim| {
        sim.service("b", "A", json!({"movedFrom": {"name": "a"}}));
        sim.pause(5000)
    });
}

#[test]
fn a_stop_of_a_suspended_service_with_no_leave() {
    let overrides: Planner = |world, memory| {
        misled(world, memory, |world| {
            for maintenance in &mut world.maintenances {
                Arc::make_mut(maintenance).spec.suspended_services = SuspendedServices::Stop;
            }
        })
    };
    caught(Breach::NotOurs, Topology::Standby, overrides, |sim| {
        sim.running(json!({}))?;
        sim.cluster.edit_resource(&key("a"), |it| it.spec.suspend = true);
        sim.request("m", json!({"operation": "Failover", "promote": "db-2"}));
        sim.pause(5000)
    });
}
