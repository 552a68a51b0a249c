//! Whether a standby can be switched over to.

use crate::{
    api::{Operation, Placement, PlacementRole},
    plan::{
        facts::{Facts, Instance, archives::lacks_archives},
        state::StandbyProblem,
    },
    yashan::names::ServerName,
};

/// The instance that takes the switchover statement: on a cluster, the master among `promote`'s peers.
pub fn executor<'w>(facts: &Facts<'w>, promote: &str) -> Result<Instance<'w>, StandbyProblem> {
    let topology = &facts.topology;
    let own = topology.instance(promote).ok_or_else(|| StandbyProblem::Absent(topology.absence(promote)))?;
    if !own.view.settings.cluster || own.view.master {
        return Ok(own);
    }
    let master = topology.usable.iter().find(|peer| peer.view.master && topology.in_cluster_of(own, peer.name));
    master.copied().ok_or_else(|| StandbyProblem::NoMaster { standby: promote.into() })
}

/// Why no switchover to `promote` can work, whoever makes it, until the DBA has rebuilt something.
pub fn impossible(facts: &Facts, promote: &str) -> Option<StandbyProblem> {
    let standby = facts.topology.instance(promote)?;
    if standby.view.upstream.is_some() {
        return Some(StandbyProblem::Cascade { standby: promote.into() });
    }
    if standby.needs_repair() { standby.link_problem().map(StandbyProblem::NeedsRepair) } else { None }
}

/// Why `promote` cannot be switched over to, or could not then run the services.
pub fn objection(facts: &Facts, promote: &str) -> Option<StandbyProblem> {
    let Some(standby) = facts.topology.instance(promote) else {
        return Some(StandbyProblem::Absent(facts.topology.absence(promote)));
    };
    if let Some(problem) = impossible(facts, promote) {
        return Some(problem);
    }
    if let Some(obstacle) = facts.abnormal() {
        return Some(StandbyProblem::Database(obstacle));
    }
    if let Some(link) = standby.link_problem() {
        return Some(if standby.cut_off() { StandbyProblem::CutOff(link) } else { StandbyProblem::LinkUnknown(link) });
    }
    if let Err(problem) = executor(facts, promote) {
        return Some(problem);
    }
    let mut shutdowns = facts.holding().filter(|other| other.spec.operation == Operation::Shutdown);
    if let Some(other) = shutdowns.find(|other| other.spec.names(promote)) {
        return Some(StandbyProblem::Held { standby: promote.into(), maintenance: other.meta.key().clone() });
    }
    let services = stranded(facts, standby);
    if services.is_empty() { None } else { Some(StandbyProblem::LacksArchives { standby: promote.into(), services }) }
}

/// The services that would have to follow the primary to an instance that lacks their archives.
fn stranded(facts: &Facts, standby: Instance) -> Vec<ServerName> {
    // Any other placement can stay with the archives, or go to them.
    let follows_primary = |placement: &Placement| {
        placement.instance.is_none() && placement.role.unwrap_or_default() == PlacementRole::Primary
    };
    let mut stranded = Vec::new();
    for row in facts.rows() {
        let moves = facts.ownership(row).owner().is_some_and(|owner| follows_primary(&owner.spec.placement));
        if moves && lacks_archives(facts, standby, row) {
            stranded.push(row.name.clone());
        }
    }
    stranded
}
