//! Every decision, as a pure function: no client, no clock, no `async`.
//!
//! One pass takes what was just observed of one database, and returns the next step for each of
//! its services. The controller saves the ledger, runs the steps, observes again and asks again.
//! A pass never assumes that an earlier step worked, so it can be cut off anywhere.
//!
//! The life of a service, in `service/`:
//!
//! 1. `claim`: is the service of that name ours? If it is another's, adopt it or stand back. If it
//!    was ours and is gone, stall: only the user may accept a gap.
//! 2. `create`: wait for preflight, a slot and an instance; record the intent; CREATE.
//! 3. `configure`: while it is stopped, bring its tables and parameters to the spec.
//! 4. `run`: START on the chosen instance. Later, stop it again when the spec, its instance or the
//!    roles call for that, which leads back to 3.
//! 5. `verify`: TEST the start point, and start over if it is bad and nobody has read from it.
//! 6. `capture`: once that instance shows the start, publish its address and make the pod.
//! 7. `delete`: end the pod, STOP, DROP, release the finalizer.
//!
//! Two things take a service out of that cycle: a `maintenance`, which holds instances, and
//! `retention`, which collects what is unused. All three stop a service through `halt`.

pub mod children;
#[cfg(test)]
mod compatibility;
mod halt;
pub mod ledger;
mod maintenance;
pub mod memory;
mod pass;
mod placement;
mod preflight;
mod preview;
mod records;
mod report;
pub mod resource;
mod retention;
mod service;
pub mod state;
pub mod step;
pub mod text;
mod topology;
pub mod world;

use std::collections::BTreeSet;

use k8s_openapi::jiff::Timestamp;

#[cfg(test)]
pub use self::report::Status;
pub use self::report::{Report, figures, unreadable};
use self::{
    ledger::Ledger,
    memory::Memory,
    pass::Pass,
    step::{Job, Notice},
    world::World,
};

pub struct Plan {
    pub ledger: Ledger,
    /// To be done first. If it fails, nothing else of this plan may happen.
    pub save: Save,
    pub jobs: Vec<Job>,
    pub notices: Vec<Notice>,
    pub reports: Vec<Report>,
    pub figures: figures::Figures,
    /// Instances about to be shut down. An idle session of ours would block that.
    pub vacated: BTreeSet<String>,
    /// A new service waits because the world is crowded.
    pub deferred: bool,
    /// When a wait ends that no event will announce.
    pub wake: Option<Timestamp>,
}

/// What to do with the ledger's ConfigMap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Save {
    Nothing,
    Write,
    /// Its database is going: write it without the finalizer.
    Release,
    Delete,
}

pub fn plan(world: &World, memory: &mut Memory) -> Plan {
    memory.refresh(world);
    let previews = preview::of_suspended(world, memory);
    let mut pass = Pass::new(world, memory, false);
    decide(&mut pass);
    let save = records::close(&mut pass);
    let (reports, figures) = report::all(&mut pass, &previews);
    Plan {
        vacated: maintenance::vacated(&pass),
        ledger: pass.ledger,
        save,
        jobs: pass.jobs,
        notices: pass.notices,
        reports,
        figures,
        deferred: pass.deferred,
        wake: pass.wake,
    }
}

/// The order is the precedence: a service gets one job a pass, from the first that has one for it.
fn decide(pass: &mut Pass) {
    records::update(pass);
    maintenance::hold(pass);
    retention::measure(pass);
    maintenance::drain(pass);
    retention::collect(pass);
    for resource in &pass.world.resources {
        let state = service::plan(pass, resource);
        pass.states.insert(resource.key(), state);
    }
    halt::resume_undeclared(pass);
    maintenance::conclude(pass);
    preflight::refresh(pass);
}
