//! The words for what keeps a service from being started, from delivering, or from being stopped.

use super::{
    LOG_GONE_FIX,
    instance::{self, absence, link, may_be_open, placement},
    work::{awaiting_replay, unknown_node, work},
};
use crate::{
    api::{Placement, Span},
    plan::{
        ledger::StrayCall,
        state::{CaptureFault, HaltObstacle, Obstacle, OpenTransactions, Outage, RunObstacle, Unfit, Who},
        text::{few, whole},
    },
    yashan::names::Scn,
};

pub fn obstacle(who: &Who, obstacle: &RunObstacle) -> String {
    use RunObstacle::*;
    match obstacle {
        UnknownInstance { instance, listed } => {
            format!("placement.instance is {instance}, but the database's instances are {}", few(listed, ", "))
        }
        NoInstance { placement, unfit, .. } => no_instance(placement, unfit.iter().map(instance::unfit)),
        ArchivesMissing { placement: asked, instance } => format!(
            "{}, but {instance} no longer has archive logs that the service needs; let the client catch up on an \
             instance that has the logs, or restore the missing logs",
            placement(asked)
        ),
        StaysOn { instance, obstacle } => {
            format!("{}; meanwhile the service keeps running unchanged on {instance}", super::obstacle(obstacle))
        }
        RestartWaits(obstacle) => {
            format!("{}; the restart waits, and the service still runs", super::obstacle(obstacle))
        }

        UnknownNode { node_id, perhaps } => {
            format!("{}, because {}", unknown_node(&who.service.0, node_id), absence(perhaps))
        }
        InstanceAbsent(absent) => absence(absent),
        InstanceMayBeOpen(absent, open) => {
            format!("{}. The service and its pod keep running, because {}", absence(absent), may_be_open(open))
        }
        InstanceHeld { instance, maintenance } => format!("{instance} is blocked by YStreamMaintenance {maintenance}"),
        CannotMove { outage: cause, obstacle } => {
            format!("{}. The service cannot move: {}", outage(cause), nowhere_else(cause, obstacle))
        }
        MovesLater { outage: cause, delay } => {
            format!("{}. The service moves after placement.failoverDelay ({delay})", outage(cause))
        }

        TransactionsUnreadable { view, error } => format!(
            "no client may start until the open transactions are known, but {} cannot be read: {}",
            view.unwrap_or("the dictionary"),
            error.with_fix()
        ),
        TransactionsOpen { open, start, overdue } => transactions(open, *start, *overdue),

        CaptureError { instance, fault, error } => {
            let what = format!("{} reports an error on {instance}: {}", who.service, error.with_fix());
            match fault {
                CaptureFault::LogGone => format!("{what}; {LOG_GONE_FIX}"),
                CaptureFault::Unparsable => format!(
                    "{what}; parsing cannot continue after that point, so raise spec.incarnation to start over and \
                     accept the gap"
                ),
                CaptureFault::PoolExhausted => what,
            }
        }
    }
}

fn no_instance(asked: &Placement, each: impl Iterator<Item = String>) -> String {
    format!("{}, and {}", placement(asked), few(each, ". "))
}

fn outage(outage: &Outage) -> String {
    match outage {
        Outage::Absent(absent) => absence(absent),
        Outage::CutOff(problem) => format!("{}, so no new changes arrive", link(problem)),
    }
}

/// Why a service cannot leave its instance. What is wrong with that instance has been said, and is not said again.
fn nowhere_else(outage: &Outage, obstacle: &Obstacle) -> String {
    let own = match outage {
        Outage::Absent(absent) => &absent.instance,
        Outage::CutOff(problem) => &problem.standby,
    };
    let word = |unfit: &Unfit| match unfit {
        Unfit::Absent(absent) if absent.instance == *own => format!("{own} cannot be used"),
        Unfit::Link(problem) if problem.standby == *own => format!("{own} cannot be used"),
        _ => instance::unfit(unfit),
    };
    if let Obstacle::Run(_, run) = obstacle
        && let RunObstacle::NoInstance { placement, unfit, .. } = &**run
    {
        return no_instance(placement, unfit.iter().map(word));
    }
    super::obstacle(obstacle)
}

fn transactions(
    OpenTransactions { view, count, oldest }: &OpenTransactions,
    start: Scn,
    overdue: Option<Span>,
) -> String {
    let what = format!(
        "no client may start until {count} transaction(s) from before the start point have ended. The oldest is in \
         session {}, since SCN {}; see: SELECT * FROM {view} WHERE START_SCN <= {start}",
        oldest.session, oldest.began
    );
    match overdue {
        None => what,
        Some(time) => format!(
            "{what}. They are open for more than {time}; end them or, if they change no captured table, add \
             OpenTransactions to spec.allowFindings"
        ),
    }
}

pub fn halt_obstacle(obstacle: &HaltObstacle) -> String {
    match obstacle {
        HaltObstacle::OutOfReach { absence: absent, open, work: purpose } => {
            let only = format!(
                "only {} may stop the service, because {}, but {}",
                absent.instance,
                may_be_open(open),
                absence(absent)
            );
            match purpose {
                Some(purpose) => format!("{}; {only}", work(purpose)),
                None => only,
            }
        }
        HaltObstacle::ReplayUnknown { replay, problem } => {
            format!("{}; {}", awaiting_replay(&problem.standby, *replay), link(problem))
        }
        HaltObstacle::UnknownMember { service, node_id, perhaps: Some(absent), .. } => {
            format!("{}, because {}", unknown_node(&service.0, node_id), absence(absent))
        }
        HaltObstacle::UnknownMember { service, node_id, database, perhaps: None } => format!(
            "{service} runs on node {node_id}, which is not in spec.instances of YashanDatabase {database}. While that \
             instance is open, only it may stop the service; list it again, or shut it down"
        ),
        HaltObstacle::CallMayLand { service, call, until } => {
            let (call, harm) = match call {
                StrayCall::Create => ("CREATE", "would leave a service behind"),
                StrayCall::Drop(_) => ("DROP", "would take the new service"),
            };
            format!(
                "waiting until {}, because an earlier {call} of {service} got no answer, and may still arrive. It {harm}",
                whole(*until)
            )
        }
        HaltObstacle::TooManyStrays { most, limit } => format!(
            "waiting for up to {}, because the CREATE or DROP of {most} other services got no answer",
            Span(*limit)
        ),
    }
}
