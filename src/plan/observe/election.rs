//! Which instance is believed to be the primary, or why none is.

use super::refusal::pairs;
use crate::{
    api::RETRY,
    plan::{
        facts::{DatabaseFacts, Election, Instance, Topology},
        ledger::{Intended, Ledger},
        state::{DatabaseObstacle, NotPrimary, Obstacle, Reason},
        witness::Witness,
        world::World,
    },
    yashan::{error::Class, view::View},
};

pub fn hold<'w>(world: &World, database: &DatabaseFacts, topology: &Topology<'w>, ledger: &Ledger) -> Election<'w> {
    let without_primary =
        |obstacle, left_behind| Election { result: Err(unless_never_reached(obstacle, database, ledger)), left_behind };
    let primary = match candidate(database, topology) {
        Ok(primary) => primary,
        Err(obstacle) => return without_primary(obstacle, None),
    };
    if is_left_behind(primary, database, topology, ledger) {
        let obstacle = DatabaseObstacle::LeftBehind { instance: primary.name.into() };
        return without_primary(obstacle.of(database.key), Some(primary.name));
    }
    // An instance may read as the primary before our SWITCHOVER returns. Only that answer tells it from a failover.
    let mut unanswered = ledger.intents.iter().filter(|(subject, _)| world.busy.contains(subject));
    if primary.view.reset != ledger.reset && unanswered.any(|(_, intent)| intent.call == Intended::Switchover) {
        let obstacle = DatabaseObstacle::SwitchoverUnanswered { instance: primary.name.into() };
        return without_primary(obstacle.of(database.key), None);
    }
    Election { result: Ok(primary), left_behind: None }
}

/// The primary, by the views alone.
fn candidate<'w>(database: &DatabaseFacts, topology: &Topology<'w>) -> Result<Instance<'w>, Obstacle> {
    if let Some(refusal) = &database.refusal {
        return Err(refusal.clone());
    }
    if let Some(instance) = topology.seen.iter().find(|instance| instance.view.changing) {
        return Err(DatabaseObstacle::RoleChanging { instance: instance.name.into() }.of(database.key));
    }
    if let Some(rivalry) = two_primaries(topology) {
        return Err(rivalry.of(database.key));
    }
    let master_first = topology.primaries().min_by_key(|instance| !instance.view.master);
    master_first.ok_or_else(|| why_no_primary(database, topology))
}

fn two_primaries(topology: &Topology) -> Option<DatabaseObstacle> {
    let open: Vec<_> = topology.seen.iter().filter(|instance| instance.is_primary() && instance.view.open).collect();
    // The instances of one cluster all report PRIMARY, with one history and different numbers.
    let share_a_cluster = |first: &View, second: &View| {
        first.settings.cluster && first.reset == second.reset && first.number != second.number
    };
    let (first, second) = pairs(&open).find(|(first, second)| !share_a_cluster(first.view, second.view))?;
    let older = if first.view.reset < second.view.reset { first } else { second };
    Some(DatabaseObstacle::TwoPrimaries {
        instances: [first.name.into(), second.name.into()],
        older: (first.view.reset != second.view.reset).then(|| older.name.into()),
    })
}

fn why_no_primary(database: &DatabaseFacts, topology: &Topology) -> Obstacle {
    if let Some(error) = topology.error_of(Class::Driver) {
        let has_connected = error.mode.is_some();
        let obstacle = if has_connected { DatabaseObstacle::DriverUnfit } else { DatabaseObstacle::DriverMissing };
        return obstacle(error.clone()).of(database.key);
    }
    let login_fails = topology.error_of(Class::Withheld).is_some() || topology.error_of(Class::Rejected).is_some();
    if login_fails && let Some(problem) = &database.login_problem {
        return problem.clone();
    }
    if let Some(error) = topology.error_of(Class::NoView) {
        let hides_services = topology.seen.iter().any(|instance| instance.view.services.is_err());
        let closed = if hides_services { DatabaseObstacle::ServicesClosed } else { DatabaseObstacle::ViewsClosed };
        return closed(error.clone()).of(database.key);
    }
    let not_primary = |name| match topology.instance(name) {
        Some(_) => NotPrimary::Standby(name.into()),
        None => NotPrimary::Absent(topology.absence(name)),
    };
    let instances = topology.names().map(not_primary).collect();
    let login_works = topology.names().any(|name| topology.reachable(name));
    DatabaseObstacle::NoPrimary { instances, login_works }.of(database.key)
}

/// Whether any instance shows a later timeline than the primary's, or has shown one.
fn is_left_behind(primary: Instance, database: &DatabaseFacts, topology: &Topology, ledger: &Ledger) -> bool {
    if topology.seen.iter().any(|instance| instance.view.reset > primary.view.reset) {
        return true;
    }
    let was_later = ledger.database_id == primary.view.database_id && ledger.highest_reset > primary.view.reset;
    was_later && !is_accepted(primary, database, ledger)
}

/// The retry annotation has other uses, so it counts only as the answer to a status that names this primary.
fn is_accepted(primary: Instance, database: &DatabaseFacts, ledger: &Ledger) -> bool {
    let Some(object) = database.object else { return false };
    let has_new_value = object.meta.annotation(RETRY).is_some_and(|value| ledger.retry.as_deref() != Some(value));
    has_new_value
        && ledger.left_behind.as_deref() == Some(primary.name)
        && Witness::of_database(object).gave_reason(Reason::NoPrimary)
}

/// An outage ends by itself, and a mistyped host does not. So a tool that waits for the database is told if no primary
/// has ever been read under the present spec.
fn unless_never_reached(obstacle: Obstacle, database: &DatabaseFacts, ledger: &Ledger) -> Obstacle {
    let Some(object) = database.object else { return obstacle };
    let reason = obstacle.reason();
    let generation = object.meta.generation;
    let is_outage = matches!(reason, Reason::DatabaseUnreachable | Reason::NoPrimary);
    // A new leader does not wait afresh.
    let has_waited = database.is_overdue || Witness::of_database(object).was_stalled_by(reason, generation);
    if is_outage && ledger.reached != Some(generation) && has_waited {
        DatabaseObstacle::NeverReached(obstacle).of(database.key)
    } else {
        obstacle
    }
}
