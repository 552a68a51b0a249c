//! The checker can fail. Each test plays one story twice: the real planner has to pass it, and one
//! that is broken on purpose has to be caught for that very breach. A panic fails the test.

mod calls;
mod drops;
mod gaps;
mod ownership;
mod silences;
mod statuses;

use std::sync::Arc;

use serde_json::Value;
use yasim_model::{Readings, Topology};

use super::{Breach, Planner, Sim, Verdict, cluster::key, script::*};
use crate::{
    plan::{Plan, ledger::Ledger, memory::Memory, plan, step::Step, world::World},
    yashan::view::View,
};

#[track_caller]
fn caught(breach: Breach, topology: Topology, broken: Planner, story: impl Fn(&mut Sim) -> Verdict) {
    play(topology, &story);
    let mut sim = Sim { planner: broken, ..Sim::scripted(topology, Readings::FIRST) };
    let verdict = sim.pause(5000).and_then(|()| story(&mut sim)).and_then(|()| sim.converge());
    assert_eq!(verdict.err().map(|broken| broken.breach), Some(breach), "{}", sim.history.unwrap().join("\n"));
}

/// The real planner, on a world that is not the true one.
fn misled(world: &World, memory: &Memory, change: impl FnOnce(&mut World)) -> Plan {
    let mut world = world.clone();
    change(&mut world);
    plan(&world, memory)
}

/// The real planner's plan, after a change.
fn altered(world: &World, memory: &Memory, change: impl FnOnce(&mut Plan)) -> Plan {
    let mut plan = plan(world, memory);
    change(&mut plan);
    plan
}

fn ledger(world: &mut World) -> impl Iterator<Item = &mut Ledger> {
    world.ledger.iter_mut().flatten().map(Arc::make_mut)
}

fn views(world: &mut World) -> impl Iterator<Item = &mut View> {
    world.views.values_mut().flatten().map(Arc::make_mut)
}

fn steps(plan: &mut Plan) -> impl Iterator<Item = &mut Step> {
    plan.jobs.iter_mut().flat_map(|job| &mut job.steps)
}

impl Sim {
    fn running(&mut self, spec: Value) -> Verdict {
        self.service("a", "A", spec);
        self.pause(5000)
    }

    fn delete_a(&mut self) -> Verdict {
        self.cluster.edit_resource(&key("a"), |it| it.meta.deleting = true);
        self.pause(15_000)
    }
}
