//! The words for the limits that a resource or its service is past.

use super::{
    instance::{forbidden, placement},
    names,
};
use crate::{
    plan::{
        resource::ConnectUser,
        state::{Barred, Crowd, Excess, HeldDrop, LimitObstacle, Who},
    },
    yashan::SLOTS,
};

pub fn obstacle(who: &Who, obstacle: &LimitObstacle) -> String {
    let Who { resource, service: name, database } = who;
    let namespace = &resource.namespace;
    let who_decides =
        format!("The owner of YashanDatabase {database} sets the limits for namespace {namespace}, in spec.tenants");
    match obstacle {
        LimitObstacle::NamespaceNotAllowed(service) => {
            let fate = service.as_ref().map(|service| barred(who, service)).unwrap_or_default();
            format!(
                "YashanDatabase {database} does not allow namespace {namespace}; ask its owner to add the namespace to \
                 spec.allowedNamespaces{fate}"
            )
        }
        LimitObstacle::Exceeded(excesses) => {
            format!("{}. {who_decides}", all_excesses(who, excesses))
        }
        LimitObstacle::TooWideToTake(excesses) => {
            format!(
                "{}. The service itself has to be within the limits, whatever this spec says; its owner has to narrow it \
                 first. If it has no owner, ask the DBA to adopt it, narrow it and move it here. {who_decides}",
                all_excesses(who, excesses)
            )
        }
        LimitObstacle::Outgrown(excesses) => {
            let each: Vec<_> = excesses.iter().map(|one| outgrown(who, one)).collect();
            format!("{}. {name} is not stopped or dropped for this reason. {who_decides}", each.join("; "))
        }
        LimitObstacle::NotStarted { excesses, cause } => {
            let refusal = format!("{}, so it is not started", all_excesses(who, excesses));
            match cause {
                Some(cause) => format!("{refusal}. {}", super::state(cause)),
                None => format!("{refusal}. {who_decides}"),
            }
        }
        LimitObstacle::LedgerFull(crowd) => {
            let crowd = match crowd {
                Crowd::Namespace { most } => format!("namespace {namespace} has {most}"),
                Crowd::Database { most } => format!("the database has {most}"),
            };
            format!(
                "{crowd} YStreamServices whose service is gone or was refused, and the ledger cannot store more; delete \
                 some of these resources, or raise their spec.incarnation"
            )
        }
        LimitObstacle::NoFreeSlot => format!(
            "the database has the maximum of {SLOTS} services, so this service waits for a free slot. kubectl ystream \
             gc shows idle services and how to drop them. A dropped service loses its position"
        ),
        LimitObstacle::SpecHeld { obstacle, held_drop } => format!(
            "{}. Until the spec is within the limits, {name} keeps its tables, parameters and role{}",
            super::obstacle(obstacle),
            drop_warning(*held_drop)
        ),
        LimitObstacle::IncarnationHeld { obstacle, held_drop } => format!(
            "{name} stays at incarnation {}, because {}{}",
            held_drop.incarnation,
            super::obstacle(obstacle),
            drop_warning(Some(*held_drop))
        ),
    }
}

fn barred(who: &Who, service: &Barred) -> String {
    let (fate, held_drop) = match service {
        Barred::Lost(lost) => return format!(". {}", super::obstacle(lost)),
        Barred::Runs { suspended: true, held_drop } => {
            ("keeps running; to stop it, set suspend: false and state: Stopped", held_drop)
        }
        Barred::Runs { suspended: false, held_drop } => {
            ("keeps running, but the operator no longer repairs it; to stop it, set spec.state: Stopped", held_drop)
        }
        Barred::Stopped { held_drop } => ("is stopped, and holds archives", held_drop),
    };
    format!(". {} {fate}{}", who.service, drop_warning(*held_drop))
}

fn drop_warning(held_drop: Option<HeldDrop>) -> String {
    let Some(HeldDrop { incarnation }) = held_drop else { return String::new() };
    format!(
        ". When this is fixed, the service is dropped and loses its position, because spec.incarnation was raised. To \
         keep the position, set spec.incarnation back to {incarnation}"
    )
}

/// For the resource's own service, which it can replace.
fn outgrown(who: &Who, one: &Excess) -> String {
    match one {
        Excess::CreatedFor { .. } => {
            format!("{} (to change the user, raise spec.incarnation, which loses the position)", excess(who, one))
        }
        _ => excess(who, one),
    }
}

fn all_excesses(who: &Who, excesses: &[Excess]) -> String {
    let each: Vec<_> = excesses.iter().map(|one| excess(who, one)).collect();
    each.join("; ")
}

fn excess(who: &Who, excess: &Excess) -> String {
    match excess {
        Excess::AllTables { allowed } => {
            format!("scope has allTables, but the tenant limit for schemas allows only {}", names(allowed))
        }
        Excess::Schemas { others, allowed } => format!(
            "scope has schema {}, but the tenant limit for schemas allows only {}",
            names(others),
            names(allowed)
        ),
        Excess::Role { asked, allowed } => {
            format!("placement.role is {asked:?}, but the tenant limit for roles allows only {allowed:?}")
        }
        Excess::Placement { asked, forbidden: role } => format!("{}, but {}", placement(asked), forbidden(role)),
        Excess::Parallelism { asked, most } => {
            format!("parameters.parallelism is {asked}, but the tenant limit maxParallelism is {most}")
        }
        Excess::ConnectUser { asked, allowed } => {
            let asked = match asked {
                ConnectUser::Only(user) => user.to_string(),
                ConnectUser::Anyone => "*".into(),
                ConnectUser::Unset => "not set".into(),
            };
            format!("connectUser is {asked}, but the tenant limit connectUsers requires one of {}", names(allowed))
        }
        Excess::IdleTimeout { asked, most } => {
            format!("retention.idleTimeout is {asked}, but the tenant limit is {most}")
        }
        Excess::ArchiveSize { asked, most } => {
            format!("retention.maxArchiveSize is {asked}, but the tenant limit is {most}")
        }
        Excess::MilderAction => "retention.action is Warn, but the tenant limit is Drop".into(),
        Excess::AnotherService { most } => format!("the namespace cannot have another service: {}", counted(*most)),
        Excess::CapturesAll { allowed } => {
            format!(
                "{} captures every table, but the tenant limit for schemas allows only {}",
                who.service,
                names(allowed)
            )
        }
        Excess::Captures { others, allowed } => format!(
            "{} captures schema {}, but the tenant limit for schemas allows only {}",
            who.service,
            names(others),
            names(allowed)
        ),
        Excess::HasParallelism { has, most } => {
            format!("{} has parallelism {has}, but the tenant limit maxParallelism is {most}", who.service)
        }
        Excess::TooManyServices { most } => format!("the namespace has too many services: {}", counted(*most)),
        Excess::RunsOn(role) => forbidden(role),
        Excess::CreatedFor { admits, allowed } => format!(
            "{} was created for {}, but the tenant limit connectUsers requires one of {}",
            who.service,
            admits.described(),
            names(allowed)
        ),
    }
}

fn counted(most: i32) -> String {
    format!(
        "the tenant limit maxServices is {most}. Retained, orphaned and deleted services count until they are dropped"
    )
}
