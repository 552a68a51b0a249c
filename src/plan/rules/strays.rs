//! A CREATE or a DROP that may still land holds back the opposite call.

use std::ops::ControlFlow::{Break, Continue};

use super::decision::{Decision, Rule, report};
use crate::{
    clock::Tick,
    plan::{
        facts::{Facts, ledger_limits::STRAYS},
        ledger::StrayCall,
        state::{HaltObstacle, Obstacle},
    },
    yashan::names::ServerName,
};

/// Met unless a late CREATE could leave a service behind. While the name is taken, the database refuses that call.
pub fn no_late_create(facts: &Facts, name: &ServerName) -> Rule {
    match facts.stray(name) {
        Some((call @ StrayCall::Create, until)) => wait(facts, name, call, until),
        _ => Continue(()),
    }
}

/// Met if a service of this name may be created. `is_retry` says that its claim would recognise a late CREATE.
pub fn may_create(facts: &Facts, name: &ServerName, is_retry: bool) -> Rule {
    match facts.stray(name) {
        Some((StrayCall::Create, _)) if is_retry => Continue(()),
        Some((call, until)) => wait(facts, name, call, until),
        None if facts.ledger.strays.len() >= STRAYS => {
            report(Obstacle::from(HaltObstacle::TooManyStrays { most: STRAYS, limit: facts.intervals.late_call }))
        }
        None => Continue(()),
    }
}

fn wait(facts: &Facts, name: &ServerName, call: StrayCall, until: Tick) -> Rule {
    let obstacle = HaltObstacle::CallMayLand { service: name.clone(), call, until: facts.clock.wall_at(until) };
    Break(Decision::wait(Obstacle::from(obstacle), until))
}
