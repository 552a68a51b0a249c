//! Whether the database has ever been reached under its present spec. An outage ends by itself, and a
//! mistyped host does not, so a tool that waits for the database has to be told.

use k8s_openapi::jiff::SignedDuration;

use super::base::Facts;
use crate::{
    api::condition,
    plan::state::{Reason, State},
};

const POLLS: i32 = 12;
const LONGEST: SignedDuration = SignedDuration::from_mins(5);

impl Facts<'_> {
    /// Whether the database's spec has had time enough to work.
    pub fn spec_is_overdue(&self) -> bool {
        let patience = (self.spec.poll_interval.0 * POLLS).min(LONGEST);
        self.world.database.as_ref().is_some_and(|it| self.asked_at(&it.meta) + patience <= self.now)
    }
}

pub fn follow(facts: &mut Facts) {
    let Some(database) = &facts.world.database else { return };
    let generation = database.meta.generation;
    let Err(state) = &facts.topology.primary else {
        facts.ledger.reached = Some(generation);
        return;
    };
    // A new leader does not wait afresh.
    let said = condition(&database.status.conditions, "Stalled").is_some_and(|it| {
        it.status == "True" && it.observed_generation == generation && it.reason == state.reason.name()
    });
    let unreached = matches!(state.reason, Reason::DatabaseUnreachable | Reason::NoPrimary);
    if unreached && facts.ledger.reached != Some(generation) && (said || facts.spec_is_overdue()) {
        let message = format!(
            "{}. No primary has been read since YashanDatabase {} was applied, so check its spec.instances",
            state.message, facts.world.key
        );
        facts.topology.primary = Err(State::stalled(state.worded(message)));
    }
}
