//! The words for where a maintenance stands.

use super::{
    dropping,
    maintenance::{each, standby},
};
use crate::{
    api::Key,
    plan::{
        ledger::Target,
        state::{Blocker, Done, Exception, NextAct, Refusal, Stage},
        text::few,
    },
    yashan::names::{Scn, ServerName},
};

pub fn stage(stage: &Stage) -> String {
    use Stage::*;
    match stage {
        EndedEarlier(_) => "this maintenance ended earlier, and does not run again".into(),
        AlreadyPrimary { instance } => format!("{instance} is already primary; nothing was stopped"),
        Refused(why) => {
            format!("{}. Nothing was stopped; delete this maintenance and create a new maintenance", refusal(why))
        }
        Blocked { state, .. } | DropUnderWay { state, .. } => super::state(state),
        NeverBegan { timeout, blocker } => {
            let blocker = match blocker {
                Blocker::Found(states) => each(states),
                Blocker::LastMessage(message) => message.clone(),
            };
            format!("the maintenance was still blocked after {timeout}, and has stopped nothing: {blocker}")
        }

        Begun => "stopping the services".into(),
        Draining(states) => each(states),
        Drained { next, exceptions } => drained(next, exceptions),
        RolesChanging => "the roles are changing".into(),
        AwaitingOldPrimary { limit } => {
            format!("waiting up to {limit} for the old primary to show as a connected standby")
        }

        Withdrawn => "the maintenance was deleted; the services resume".into(),
        Promoted { primary, limit } => {
            format!("{primary} is primary; the services resume, and their clients have up to {limit} to attach")
        }
        SwitchoverRefused(fault) => format!(
            "the switchover was refused: {fault}. The roles have not changed. The services were stopped for the \
             switchover, and now start again"
        ),
        TimedOut { timeout, waited_for } => {
            let what = match waited_for {
                Some(message) => format!("The drain was waiting for this: {message}"),
                None => "Do not change the roles now; create a new maintenance first".into(),
            };
            format!("the roles had not changed after {timeout}, so the services resume. {what}")
        }
        AwaitingLedger(obstacle) => super::obstacle(obstacle),
        Resuming => "the services resume".into(),
        Resumed { primary, not_ready, suspended, without_client } => {
            resumed(primary.as_deref(), not_ready, suspended, without_client)
        }

        CheckingTargets => "checking the services".into(),
        DropBegun => "dropping the services".into(),
        Dropped(targets) => format!(
            "dropped {}; the database cleans up the archives that no other service holds",
            few(targets.iter().map(|(name, target)| dropped(name, target)), "; ")
        ),
        DropRefused { refusals, done } => {
            let refusals = refusals.iter().map(|(name, why)| dropping::refusal(name, why));
            format!("{}. {}", few(refusals, ". "), so_far(done))
        }
        DropTimedOut { timeout, last_message, done } => {
            format!("the Drop did not finish within {timeout}. Its last state was: {last_message}. {}", so_far(done))
        }
    }
}

fn refusal(refusal: &Refusal) -> String {
    match refusal {
        Refusal::UnknownInstance { instance, listed } => {
            format!("there is no instance {instance}; the database's instances are {}", few(listed, ", "))
        }
        Refusal::Standby(problem) => standby(problem),
        Refusal::LoginFailed { secret, fault } => format!("the login from Secret {secret} failed: {fault}"),
    }
}

fn drained(next: &NextAct, exceptions: &[(ServerName, Exception)]) -> String {
    let next = match next {
        NextAct::ShutDown => "shut down now, and delete this maintenance when the instances are running again".into(),
        NextAct::FailOver { to } => format!("fail over to {to} now"),
        NextAct::SwitchOver { to } => format!("switch over to {to} now"),
        NextAct::Beware(problem) => format!("before you switch over, note that {}", standby(problem)),
        NextAct::SwitchoverWaits(problem) => format!("the switchover waits, because {}", standby(problem)),
        NextAct::SwitchingOver { to } => format!("switching over to {to}"),
    };
    if exceptions.is_empty() {
        return format!("the affected services are stopped; {next}");
    }
    let exceptions: Vec<_> = exceptions.iter().map(|(name, why)| exception(name, why)).collect();
    format!("the affected services are stopped where possible; {next}. Exceptions: {}", exceptions.join("; "))
}

fn exception(name: &ServerName, exception: &Exception) -> String {
    match exception {
        Exception::UnknownTo { instance } => {
            format!("{name} cannot be stopped, and may be lost: {instance} does not know this service")
        }
        Exception::MayBeStarted { instance } => {
            format!("{name} may be started on {instance}, although no view shows this")
        }
        Exception::Ignored => format!("{name} is an unmanaged service, and is ignored"),
        Exception::StillStarted { instance } => format!("{name} is still started on {instance}, which is unreachable"),
        Exception::StillStartedOnNode { node_id } => {
            format!("{name} is still started on node {node_id}, which is unreachable")
        }
        Exception::Forced { instance } => format!("{name} was stopped with force on {instance}"),
    }
}

fn resumed(primary: Option<&str>, not_ready: &[Key], suspended: &[Key], without_client: &[ServerName]) -> String {
    let mut message = match primary {
        Some(primary) => format!("{primary} is primary"),
        None => "the roles have changed".into(),
    };
    if !suspended.is_empty() {
        message += &format!("; suspended: {}", few(suspended, ", "));
    }
    if not_ready.is_empty() {
        message += if suspended.is_empty() { "; every service is Ready" } else { "; every other service is Ready" };
    } else {
        message += &format!("; not yet Ready: {}", few(not_ready, ", "));
    }
    if !without_client.is_empty() {
        message += &format!(
            ". The clients of {} did not come back in time; see: kubectl ystream status",
            few(without_client, ", ")
        );
    }
    message
}

fn dropped(name: &ServerName, target: &Target) -> String {
    match Scn::of_position(&target.position) {
        Some(_) => format!("{name} at position {}", target.position),
        None => format!("{name}, with nothing acknowledged"),
    }
}

fn so_far(done: &Done) -> String {
    match done {
        Done::Nothing => "Nothing was dropped".into(),
        Done::Only(services) => format!("Only these services were dropped: {}", few(services, ", ")),
        Done::Unknown => "Some services may have been dropped; see the database's status.services".into(),
    }
}
