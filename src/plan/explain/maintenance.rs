//! The words for what keeps a maintenance from getting further.

use super::instance::{absence, link};
use crate::plan::{
    state::{MaintenanceObstacle, StandbyProblem, State},
    text::few,
};

pub fn obstacle(obstacle: &MaintenanceObstacle) -> String {
    use MaintenanceObstacle::*;
    match obstacle {
        Queued { behind } => format!("waiting for YStreamMaintenance {} to end, or to be deleted", behind.name),
        TooManyDrops { most } => format!(
            "{most} other Drops are in progress, so this maintenance will drop nothing; list all the services in one \
             maintenance"
        ),
        TooManyDrains { most } => format!("waiting for one of {most} other maintenances to end, or to be deleted"),
        SecretUnusable { problem } => format!("credentialsSecret: {problem}"),
        MayNotSwitchOver(fault) => fault.to_string(),
        Standby(problem) => standby(problem),
        WayIsBlocked(states) => format!("{}. Nothing is stopped until this is fixed", each(states)),

        Service(name, state) => format!("{name}: {}", super::state(state)),
        UnmanagedIsStarted => {
            "this unmanaged service is started; stop it, or create the maintenance again with unmanagedServices: Stop \
             or Ignore"
                .into()
        }
        ResourceIsSuspended(key) => format!(
            "YStreamService {key} is suspended; set its suspend to false, or create the maintenance again with \
             suspendedServices: Stop"
        ),
        Frozen(cause) => super::obstacle(cause),
        NoCatalogue(absent) => absence(absent),
        StartedWithoutCatalogue { service, obstacle } => {
            format!("{service} is started, and {}", super::obstacle(obstacle))
        }

        ClientUnknown { service } => format!(
            "{service} may have a client on an instance that is unreachable, disconnected or missing from \
             spec.instances. Make that instance available again. If it is gone permanently, STOP the service manually"
        ),
        AwaitingDeletion { service, resource } => {
            format!("waiting to drop {service} until YStreamService {resource}, which is being deleted, is gone")
        }
    }
}

pub fn each(states: &[State]) -> String {
    few(states.iter().map(super::state), ". ")
}

pub fn standby(problem: &StandbyProblem) -> String {
    match problem {
        StandbyProblem::Absent(absent) => absence(absent),
        StandbyProblem::Cascade { standby } => format!(
            "{standby} is a cascade standby, so a switchover to it is not possible; promote a standby that receives \
             redo directly from the primary"
        ),
        StandbyProblem::NeedsRepair(problem) | StandbyProblem::LinkUnknown(problem) => link(problem),
        StandbyProblem::CutOff(problem) => format!("{}; repair the link", link(problem)),
        StandbyProblem::NoMaster { standby } => {
            format!("the master instance of {standby}'s cluster is unreachable, or not listed in the YashanDatabase")
        }
        StandbyProblem::Held { standby, maintenance } => {
            format!("{standby} is blocked by YStreamMaintenance {}", maintenance.name)
        }
        StandbyProblem::LacksArchives { standby, services } => format!(
            "{standby} no longer has archive logs that are needed by {}; let the clients catch up first",
            few(services, ", ")
        ),
        StandbyProblem::Database(obstacle) => super::obstacle(obstacle),
    }
}
