//! Planners that drop a service which has to stay.

use std::sync::Arc;

use serde_json::{Value, json};
use yasim_model::Topology;

use super::{caught, ledger, misled, views};
use crate::{
    api::Span,
    chaos::{Breach, Planner, script::*},
    plan::{Plan, children::Health, ledger::Life, memory::Memory, world::World},
    yashan::view::Status as ServerStatus,
};

/// Sees no sign of use.
fn blind(world: &World, memory: &Memory) -> Plan {
    misled(world, memory, |world| {
        for row in views(world).flat_map(|view| view.services.iter_mut().flat_map(|rows| rows.values_mut())) {
            row.applied.clear();
            row.sent = Some(Default::default());
            row.status = if row.started() { ServerStatus::Started } else { row.status };
        }
        world.pods.values_mut().for_each(|pod| Arc::make_mut(pod).health = Health::Starting(None));
    })
}

fn expiring() -> Value {
    json!({"retention": {"idleTimeout": "20s", "action": "Drop"}})
}

#[test]
fn a_drop_of_a_retained_service() {
    let forgets: Planner = |world, memory| {
        misled(world, memory, |world| {
            for claim in ledger(world).flat_map(|ledger| ledger.claims.values_mut()) {
                claim.retain = false;
            }
        })
    };
    caught(Breach::DroppedRetained, Topology::Single, forgets, |sim| {
        sim.running(json!({"deletionPolicy": "Retain"}))?;
        sim.delete_a()
    });
}

#[test]
fn a_drop_of_an_orphan_in_use() {
    caught(Breach::DroppedInUse, Topology::Single, blind, |sim| {
        sim.running(json!({}))?;
        sim.consumers.entry("A".into()).or_default().outside = true;
        sim.strip("a");
        sim.pause(60_000)?;
        sim.consumers.values_mut().for_each(|consumer| consumer.outside = false);
        sim.pause(60_000)
    });
}

#[test]
fn a_drop_of_a_busy_service_under_action_drop() {
    caught(Breach::DroppedInUse, Topology::Single, blind, |sim| {
        sim.running(with_pod(expiring()))?;
        sim.pause(60_000)
    });
}

#[test]
fn a_drop_that_no_spec_asks_for() {
    let recreates: Planner = |world, memory| {
        misled(world, memory, |world| {
            let claims = ledger(world).flat_map(|it| it.claims.values_mut());
            claims.filter(|it| it.offered && matches!(it.life, Life::Live(_))).for_each(|it| it.incarnation = 0);
        })
    };
    caught(Breach::DroppedUnasked, Topology::Single, recreates, |sim| {
        sim.start_by_hand("A");
        sim.running(json!({"adopt": true, "state": "Stopped"}))
    });
}

#[test]
fn a_drop_after_a_step_of_the_clock_with_no_fresh_warning() {
    let unaware: Planner = |world, memory| {
        misled(world, memory, |world| {
            let clock = world.clock;
            ledger(world).for_each(|ledger| ledger.stepped = Some((clock.began, clock.stepped)));
        })
    };
    caught(Breach::DroppedWithoutNotice, Topology::Single, unaware, |sim| {
        sim.running(expiring())?;
        sim.pause(10_000)?;
        sim.wall_offset -= 2000;
        sim.pause(60_000)
    });
}

#[test]
fn a_requested_drop_of_a_service_with_a_client() {
    caught(Breach::DroppedInUse, Topology::Single, blind, |sim| {
        sim.start_by_hand("THEIRS");
        sim.consumers.entry("THEIRS".into()).or_default().outside = true;
        sim.pause(11_000)?;
        sim.request("m", json!({"operation": "Drop", "services": ["THEIRS"]}));
        sim.pause(5000)
    });
}

#[test]
fn a_drop_within_the_deletion_grace() {
    let hurries: Planner = |world, memory| {
        misled(world, memory, |world| {
            if let Some(database) = &mut world.database {
                Arc::make_mut(database).spec.garbage_collection.deletion_grace = Span::seconds(5);
            }
        })
    };
    caught(Breach::DroppedInUse, Topology::Single, hurries, |sim| {
        sim.set_deletion_grace(30);
        sim.running(with_pod(json!({})))?;
        sim.delete_a()
    });
}
