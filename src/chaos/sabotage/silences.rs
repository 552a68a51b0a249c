//! Planners that trust a silent watch, a silent connection, or a database that was restored.

use serde_json::json;
use yasim_model::Topology;

use super::{altered, caught, ledger, misled};
use crate::{
    api::DesiredState,
    chaos::{Breach, Planner, Sim, Verdict, cluster::key, script::*},
    plan::{
        Plan,
        ledger::Intended,
        step::{Check, Step},
    },
};

fn without_checks(plan: &mut Plan, is_left_out: fn(&Check) -> bool) {
    for job in &mut plan.jobs {
        job.steps.retain(|step| !matches!(step, Step::Confirm(check) if is_left_out(check)));
    }
}

/// `a` is deleted, and its grace ends while the watches are silent.
fn rescued(sim: &mut Sim, rescue: fn(&mut Sim)) -> Verdict {
    sim.set_deletion_grace(30);
    sim.running(json!({}))?;
    sim.delete_a()?;
    sim.pause(5000)?;
    sim.silence_watches(20_000);
    rescue(sim);
    sim.pause(30_000)
}

#[test]
fn a_drop_that_does_not_look_for_a_resource_that_has_come() {
    let hurries: Planner = |world, memory| {
        altered(world, memory, |plan| without_checks(plan, |check| matches!(check, Check::Contenders { .. })))
    };
    caught(Breach::OldPicture, Topology::Single, hurries, |sim| {
        rescued(sim, |sim| sim.service("b", "A", json!({"movedFrom": {"name": "a"}})))
    });
}

#[test]
fn a_drop_that_does_not_read_its_database_again() {
    let hurries: Planner = |world, memory| {
        altered(world, memory, |plan| without_checks(plan, |check| matches!(check, Check::Unchanged(_))))
    };
    caught(Breach::OldPicture, Topology::Single, hurries, |sim| rescued(sim, Sim::toggle_dry_run));
}

#[test]
fn a_call_while_the_watches_cannot_be_replaced() {
    let trusts: Planner = |world, memory| misled(world, memory, |world| world.old_picture = None);
    caught(Breach::OldPicture, Topology::Single, trusts, |sim| {
        sim.running(json!({}))?;
        sim.silence_watches(60_000);
        sim.pause(38_000)?;
        sim.by_hand(DB[0], stop("A"));
        sim.pause(30_000)
    });
}

#[test]
fn a_wait_for_an_answer_that_never_comes() {
    let patient: Planner = |world, memory| altered(world, memory, |plan| plan.given_up.clear());
    for mishap in [Mishap::Mute, Mishap::Swallowed] {
        caught(Breach::EndlessWait, Topology::Standby, patient, |sim| {
            sim.running(json!({}))?;
            sim.request("m", json!({"operation": "Switchover", "promote": "db-2", "execute": true}));
            sim.until(|sim| sim.intends(|call| *call == Intended::Switchover))?;
            sim.next_call = Some(mishap);
            sim.pause(60_000)
        });
    }
    caught(Breach::EndlessWait, Topology::Single, patient, |sim| {
        sim.running(json!({}))?;
        sim.next_call = Some(Mishap::Mute);
        sim.cluster.edit_resource(&key("a"), |resource| resource.spec.state = DesiredState::Stopped);
        sim.pause(30_000)
    });
}

#[test]
fn a_create_while_a_drop_may_still_land() {
    let forgets: Planner =
        |world, memory| misled(world, memory, |world| world.intervals.late_call = Default::default());
    caught(Breach::DroppedUnasked, Topology::Single, forgets, |sim| {
        sim.running(json!({"connectUser": "*"}))?;
        sim.cluster.edit_resource(&key("a"), |resource| resource.spec.incarnation = 2);
        sim.until(|sim| sim.intends(|call| matches!(call, Intended::Drop(_))))?;
        sim.next_call = Some(Mishap::Late(25_000));
        sim.pause(10_000)?;
        sim.cluster.edit_resource(&key("a"), |resource| resource.spec.state = DesiredState::Stopped);
        sim.pause(30_000)
    });
}

#[test]
fn a_restore_in_silence() {
    let overlooks: Planner = |world, memory| {
        let reset = world.views.values().flatten().map(|view| view.reset).max().unwrap_or_default();
        misled(world, memory, |world| {
            for ledger in ledger(world) {
                ledger.reset = reset;
                ledger.services.values_mut().for_each(|service| service.usage.restart = None);
            }
        })
    };
    caught(Breach::SilentLoss, Topology::Single, overlooks, |sim| {
        sim.running(with_pod(json!({})))?;
        sim.back_up_database();
        sim.pause(10_000)?;
        sim.restore_database();
        sim.pause(30_000)
    });
}
