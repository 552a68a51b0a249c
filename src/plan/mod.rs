//! Every decision, as a pure function: no client, no clock, no `async`.
//!
//! ```text
//! World, Ledger, Memory ─observe─► Facts ─rules─► Decisions ─commit─► ledger, jobs ─publish─► statuses
//!                                                    └───────── explain has the words ─────────┘
//! ```
//!
//! A pass never assumes that an earlier step worked, so it can be cut off anywhere. The life of a
//! service, in `rules/service/`:
//!
//! 1. `establish`: is the service of that name ours? If it is another's, `adopt` it, take it by `moving`,
//!    or stand back. If it was ours and is `lost`, stall: only the user may accept a gap.
//! 2. `create`: wait for preflight, a slot and an instance; CREATE.
//! 3. `configure`: while it is stopped, bring its tables and parameters to the spec.
//! 4. `run`: START on the chosen instance. Later, stop it again when the spec or its instance call
//!    for that, or the start is in doubt, which leads back to 3.
//! 5. `verify`: TEST the start point, and start over if it is bad and nobody has read from it.
//! 6. `clients`: once that instance shows the start, and the transactions that were open at the start
//!    point have ended, publish its address, and make the `pod` or resume the `connector`.
//! 7. `delete`: end the client, STOP, release the finalizer. `collect` drops it after its grace.
//!
//! Two things take a service out of that cycle: a `maintenance`, which holds instances, and
//! `collect`, which drops what is unused. All three stop a service through `halt`.

// Types.
pub mod checks;
pub mod children;
mod connector_settings;
pub mod contest;
mod difference;
mod few;
mod include_list;
pub mod ledger;
pub mod memory;
pub mod moves;
pub mod names;
mod naming;
mod reason;
pub mod resource;
mod stamp;
pub mod state;
pub mod step;
pub mod text;
mod track;
mod witness;
pub mod world;

// Each of these uses only the types, and those before it.
mod facts;

mod rules;

mod explain;

mod observe;

mod commit;

mod publish;

pub mod predict;

#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, sync::Arc};

#[cfg(test)]
pub use self::publish::Status;
use self::{
    commit::Decided,
    ledger::Ledger,
    memory::Memory,
    rules::Next,
    step::{Job, Notice, Subject},
    world::World,
};
pub use self::{
    commit::Save,
    explain::status::service::of_deleted as status_of_deleted,
    explain::{LOADING_ROWS, Summary, status::unreadable},
    facts::preflight::owners,
    publish::{Report, figures},
};
use crate::clock::Tick;

/// It commits whole or not at all: unless the ledger is saved, nothing else of it may be used.
pub struct Plan {
    pub ledger: Arc<Ledger>,
    pub save: Save,
    pub memory: Memory,
    pub jobs: Vec<Job>,
    /// The jobs under way that are to wait no longer for an answer.
    pub given_up: Vec<Subject>,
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
    let world = &*naming::apply(world);
    let decided = commit::run(world, memory.clone());
    let (facts, save) = commit::save(world, decided.facts, decided.decisions.leaving);
    let decided = Decided { facts, ..decided };
    let published = publish::publish(&decided, predict::pending_steps::of_suspended(world, &decided.facts));
    let wake = ends_of_waits(&decided).into_iter().chain(published.held_until).filter(|at| *at > world.clock.now).min();

    let Decided { facts, decisions, jobs, news, .. } = decided;
    let vacated = facts.vacated();
    let mut memory = facts.memory;
    for (uid, shown) in published.shown {
        memory.seen.entry(uid).or_default().shown = shown;
    }
    Plan {
        ledger: facts.ledger.into(),
        save,
        memory,
        jobs,
        given_up: decisions.given_up,
        notices: news.iter().map(explain::news::notice).collect(),
        reports: published.reports,
        figures: published.figures,
        vacated,
        deferred: decisions.all.iter().any(|decision| matches!(decision.next, Next::AwaitTurn)),
        wake,
    }
}

fn ends_of_waits(Decided { facts, decisions, .. }: &Decided) -> Vec<Tick> {
    let mut ends = decisions.look_again.clone();
    for decision in &decisions.all {
        if let Next::LookAgain(at) = decision.next {
            ends.push(at);
        }
    }
    for due in facts.services.values().filter_map(|service| service.fate.due()) {
        ends.extend([due.warn_at, due.at]);
    }
    ends.extend(facts.settling());
    ends
}
