//! Every decision, as a pure function: no client, no clock, no `async`.
//!
//! ```text
//! World, Memory ──resolve──► Facts ──decide──► Decisions ──► Plan { ledger, memory, jobs, reports }
//!                 facts/             rules/                  commit.rs, report/
//! ```
//!
//! A pass never assumes that an earlier step worked, so it can be cut off anywhere. The life of a
//! service, in `rules/service/`:
//!
//! 1. `claim`: is the service of that name ours? If it is another's, `take_over` or stand back. If it
//!    was ours and is gone, stall: only the user may accept a gap.
//! 2. `create`: wait for preflight, a slot and an instance; CREATE.
//! 3. `configure`: while it is stopped, bring its tables and parameters to the spec.
//! 4. `run`: START on the chosen instance. Later, stop it again when the spec or its instance call
//!    for that, or the start is in doubt, which leads back to 3.
//! 5. `verify`: TEST the start point, and start over if it is bad and nobody has read from it.
//! 6. `capture`: once that instance shows the start, and the transactions that were open at the start
//!    point have ended, publish its address and make the pod.
//! 7. `delete`: end the pod, STOP, release the finalizer. `collect` drops it after its grace.
//!
//! Two things take a service out of that cycle: a `maintenance`, which holds instances, and
//! `collect`, which drops what is unused. All three stop a service through `halt`.

// Types.
pub mod checks;
pub mod children;
mod gap_text;
pub mod ledger;
pub mod memory;
pub mod moves;
pub mod names;
mod pending;
pub mod resource;
pub mod state;
pub mod step;
pub mod text;
pub mod world;

// Each of these uses only the types, and those before it.
mod facts;

mod rules;

mod commit;

mod report;

mod include_list;

pub mod predict;

#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, sync::Arc};

#[cfg(test)]
pub use self::report::Status;
pub use self::{
    commit::Save,
    facts::preflight::owners,
    report::{Report, figures, unreadable},
};
use self::{
    ledger::Ledger,
    memory::Memory,
    rules::Next,
    step::{Job, Notice},
    world::World,
};
use crate::clock::Tick;

/// It commits whole or not at all: unless the ledger is saved, nothing else of it may be used.
pub struct Plan {
    pub ledger: Arc<Ledger>,
    pub save: Save,
    pub memory: Memory,
    pub jobs: Vec<Job>,
    pub notices: Vec<Notice>,
    pub reports: Vec<Report>,
    pub figures: figures::Figures,
    /// Instances about to be shut down. An idle session of ours would block that.
    pub vacated: BTreeSet<String>,
    /// A new service waits because the world is crowded.
    pub deferred: bool,
    /// When a wait ends that no event will announce.
    pub wake: Option<Tick>,
}

pub fn plan(world: &World, memory: &Memory) -> Plan {
    let world = &*moves::name_services(world);
    let (mut facts, decisions, jobs) = commit::run(world, memory.clone());
    let save = commit::save(&mut facts, decisions.leaving);
    if save == Save::Nothing && matches!(world.ledger, Ok(None)) {
        facts.memory.draft = Some(facts.ledger.clone());
    }
    let pending = predict::pending_steps::of_suspended(&facts);
    let (reports, figures, mut wakes) = report::all(&mut facts, &decisions, &pending, !jobs.is_empty());
    wakes.extend(decisions.all.iter().filter_map(|it| if let Next::LookAgain(at) = it.next { Some(at) } else { None }));
    wakes.extend(
        facts.assessments.values().flat_map(|it| &it.due).flat_map(|due| [due.warn_at, due.at]).chain(facts.settling()),
    );
    Plan {
        wake: wakes.into_iter().chain(decisions.look_again).filter(|at| *at > facts.now).min(),
        deferred: decisions.all.iter().any(|decision| matches!(decision.next, Next::AwaitTurn)),
        vacated: facts::holds::vacated(&facts),
        ledger: facts.ledger.into(),
        memory: facts.memory,
        notices: facts.notices,
        save,
        jobs,
        reports,
        figures,
    }
}
