//! `kubectl ystream switchover --dry-run`: what a new maintenance would meet, as far as the cluster shows that.

use std::sync::Arc;

use super::{
    engine::{Horizon, predict},
    stored::Stored,
};
use crate::{
    api::{Condition, DatabaseStatus, Maintenance, Operation, condition},
    plan::{checks::OPERATOR_USER, explain, facts::Facts, memory::Memory, rules},
    yashan::{error::grant_sql, grants::SWITCHOVER, view::Row},
};

pub struct DryRun {
    pub obstacles: Vec<String>,
    /// The services that would be stopped, each with its resource.
    pub paused: Vec<String>,
}

pub fn of_maintenance(stored: &Stored, maintenance: &Maintenance) -> DryRun {
    let mut world = stored.unchanged_world(&[]);
    world.maintenances = stored.maintenances.iter().cloned().map(Arc::new).collect();
    let facts = predict(&mut world, Memory::default(), Horizon::Now).facts;
    let prospect = rules::prospect(&facts, maintenance);
    let mut obstacles: Vec<_> = prospect.obstacles.iter().map(explain::state).collect();

    // A world that is made of stored objects lacks most faults of the database. The status has them.
    // A Failover is made for a database that has a fault.
    if let Some(database) = &stored.database
        && maintenance.spec.operation != Operation::Failover
    {
        if let Some(ready) = condition(&database.status.conditions, "Ready")
            && ready.status != "True"
            && (obstacles.is_empty() || !is_known_to_rules(&facts, ready))
        {
            obstacles.push(ready.message.clone());
        }
        obstacles.extend(missing_grant(&database.status, maintenance));
    }
    DryRun { obstacles, paused: prospect.paused.into_iter().map(|row| with_resource(&facts, row)).collect() }
}

/// A fault of the spec or of the ledger shows in the facts too, and the rules then list it themselves.
fn is_known_to_rules(facts: &Facts, ready: &Condition) -> bool {
    let faults = [facts.database.frozen(), facts.election.obstacle()];
    faults.iter().flatten().any(|fault| fault.reason().name() == ready.reason)
}

fn missing_grant(status: &DatabaseStatus, maintenance: &Maintenance) -> Option<String> {
    let switches_as_operator = maintenance.spec.execute && maintenance.spec.credentials_secret.is_none();
    if !switches_as_operator || status.switchover_granted != Some(false) {
        return None;
    }
    let sql = grant_sql(&[SWITCHOVER.into()], status.user.as_deref().unwrap_or(OPERATOR_USER));
    Some(format!("the operator's user lacks {SWITCHOVER}; set credentialsSecret, or run: {sql}"))
}

fn with_resource(facts: &Facts, row: &Row) -> String {
    match facts.ledger.claim(row) {
        Some(claim) if facts.ownership(row).holder.is_declared() => {
            format!("{} (YStreamService {})", row.name, claim.owner)
        }
        _ => format!("{} (no resource)", row.name),
    }
}
