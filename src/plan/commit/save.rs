//! Whether the ledger is written in this pass.

use super::fit::fit;
use crate::plan::{facts::Facts, ledger::Ledger, world::World};

/// What to do with the ledger's ConfigMap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Save {
    Nothing,
    Write,
    /// Its database is going: write it without the finalizer.
    Release,
    Delete,
}

/// Returns the facts with the ledger as it is to be stored. `leaving` says that the YashanDatabase is gone, or is about to go.
pub fn save<'w>(world: &World, facts: Facts<'w>, leaving: bool) -> (Facts<'w>, Save) {
    let save = choose(world, &facts, leaving);
    let primary = facts.primary();
    let mut ledger = facts.ledger;
    let mut memory = facts.memory;
    if save == Save::Write {
        memory.ledger_saved_at = facts.now;
        fit(&mut ledger, primary, &facts.resources);
    }
    // With no service left that two operators could fight over, the next YashanDatabase needs no takeover.
    let is_released = leaving && may_write(world) && save != Save::Delete;
    if is_released && world.database.is_some() && ledger.existing().next().is_none() {
        ledger.database_uid.clear();
    }
    if save == Save::Nothing && matches!(world.ledger, Ok(None)) {
        memory.draft = Some(ledger.clone());
    }
    (Facts { ledger, memory, ..facts }, save)
}

fn choose(world: &World, facts: &Facts, leaving: bool) -> Save {
    if !may_write(world) {
        return Save::Nothing;
    }
    if leaving {
        // A ledger that is found alone may be the first part of a restore, and is what makes that safe.
        let is_of_use = facts.ledger.existing().next().is_some() || facts.ledger.remembers_stream();
        return if !is_of_use && world.database.is_some() {
            Save::Delete
        } else if world.storage.protected {
            Save::Release
        } else {
            Save::Nothing
        };
    }
    let lacks_finalizer = !world.storage.protected && facts.database.meta().is_some_and(|meta| !meta.deleting);
    if world.storage.behind || lacks_finalizer || world.ledger().is_none_or(|stored| differs(facts, stored)) {
        Save::Write
    } else {
        Save::Nothing
    }
}

fn may_write(world: &World) -> bool {
    if world.storage.failure.is_some() || world.old_picture.is_some() {
        return false;
    }
    match &world.ledger {
        Err(_) => false,
        Ok(Some(_)) => true,
        Ok(None) => is_worth_creating(world),
    }
}

fn is_worth_creating(world: &World) -> bool {
    let Some(database) = world.database.as_ref().filter(|database| !database.meta.deleting) else { return false };
    let has_nothing_to_record = world.resources.is_empty()
        && world.maintenances.is_empty()
        && world.rejections.is_none()
        && world.refusing.is_empty();
    // Until the finalizer is on, the database could go unseen and leave an empty ledger behind.
    database.meta.has_finalizer() || !has_nothing_to_record
}

/// Positions move all the time, so they are saved only now and then.
fn differs(facts: &Facts, stored: &Ledger) -> bool {
    let positions_are_due = facts.now >= facts.memory.ledger_saved_at + facts.intervals.figures;
    if positions_are_due { facts.ledger != *stored } else { !facts.ledger.same_at_rest(stored) }
}
