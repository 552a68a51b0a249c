//! The words for what keeps a service from being as its spec asks.

use super::{ask_again, listed, next};
use crate::{
    api::Finding,
    plan::{
        difference::Edit,
        facts::preflight,
        few::Few,
        state::{SpecObstacle, WayOut, Who},
    },
    yashan::names::Scn,
};

const FUTURE: &str = "in the database's future (SELECT CURRENT_SCN FROM V$DATABASE)";

pub fn obstacle(who: &Who, obstacle: &SpecObstacle) -> String {
    use SpecObstacle::*;
    let name = &who.service;
    match obstacle {
        Invalid(why) => why.clone(),
        Suspended => "spec.suspend is true".into(),
        DatabaseIsDeleted => format!("YashanDatabase {} is being deleted; delete this resource too", who.database),
        IncarnationLowered { incarnation } => {
            format!(
                "{name} is at incarnation {incarnation}; set spec.incarnation to that number. This restarts nothing"
            )
        }

        AsksForFuture { start, incarnation } => format!(
            "spec.startScn {start} is {FUTURE}, so no change up to it would be captured; correct or remove it, and set \
             spec.incarnation to {}",
            next(*incarnation)
        ),
        StartsInFuture { start, incarnation } => format!(
            "{}; to start over from now, set spec.incarnation to {}",
            starts_in_future(who, *start),
            next(*incarnation)
        ),
        AdoptsFuture { start } => format!(
            "{}; it is not adopted. Delete this resource, drop the service with kubectl ystream drop, and apply the \
             resource without spec.adopt",
            starts_in_future(who, *start)
        ),
        StartIsIgnored { incarnation } => format!(
            "spec.startScn would replay nothing, because Debezium has no offset, and so begins at its own snapshot; \
             remove it, and set spec.incarnation to {}",
            next(*incarnation)
        ),
        OtherStartPoint { incarnation } => {
            format!("{name} began at another point, {}", without_effect("startScn", *incarnation))
        }
        StartRefused { error, way_out } => {
            format!("the database cannot start {name} at its start point: {error}; {}", after_refusal(*way_out))
        }

        LiftsRestriction { only } => {
            let restriction = match only {
                Some(user) => format!("allows only {user} to attach"),
                None => "may be restricted to one user, but no view shows this setting".into(),
            };
            format!(
                "{name} {restriction}, and a new service would allow any user. Set spec.connectUser to a user, or to \"*\""
            )
        }
        OtherConnectUser { admits, incarnation } => {
            format!("{name} was created for {}, {}", admits.described(), without_effect("connectUser", *incarnation))
        }
        OtherUserInSecret { admitted, secret, found, incarnation } => format!(
            "{name} allows only {admitted} to attach, but Secret {secret} has {}, so no pod is made from it. Put \
             {admitted} back, or correct capture.credentialsSecret.usernameKey. To start over with the other user and \
             accept the gap, set spec.incarnation to {}",
            preflight::secret_user(found.as_ref()),
            next(*incarnation)
        ),
        UnnamedClient => {
            "capture.template has several containers, and each would get the password; name the client in \
             spec.capture.containers"
                .into()
        }

        PreflightFailed(found) => format!("{name} is not created until this is fixed: {}", findings(found)),
        EditHeld(found) => format!(
            "{name} keeps its old tables and parameters until you fix this or undo the edit: {}",
            findings(found)
        ),
        ScopeUnreadable(error) => format!(
            "DBA_YSTREAM_TABLES or DBA_YSTREAM_PARAMETERS cannot be read, so the scope of {name} cannot be checked or \
             changed: {}",
            error.with_fix()
        ),
        Narrowed { incarnation } => format!(
            "the spec says allTables, but {name} now has a table list, and a service whose list is emptied may capture \
             nothing. List the tables in spec.scope, or set spec.incarnation to {} to start over and accept the gap",
            next(*incarnation)
        ),
        DriftPersists(difference) => format!(
            "the database accepted the calls to {}, but the changes do not last, so the operator leaves {name} \
             unchanged. Find what undoes the changes, then {}",
            edits(difference),
            ask_again()
        ),
    }
}

pub fn edits(edits: &Few<Edit>) -> String {
    listed(edits, |edit| match edit {
        Edit::Add(name) => format!("add {name}"),
        Edit::Remove(name) => format!("remove {name}"),
        Edit::Set(parameter, value) => format!("set {} to {}", parameter.name(), parameter.spell(*value)),
    })
}

fn findings(found: &Few<Finding>) -> String {
    preflight::summary(&found.first, found.more)
}

fn starts_in_future(who: &Who, start: Scn) -> String {
    format!("{} starts at SCN {start}, which is {FUTURE}, so no change up to it is captured", who.service)
}

fn without_effect(field: &str, incarnation: Option<i64>) -> String {
    let start_over = match incarnation {
        Some(incarnation) => format!("set spec.incarnation to {}", next(incarnation)),
        None => "do that first, and then set the field together with a higher spec.incarnation".into(),
    };
    format!(
        "so spec.{field} cannot take effect. To keep the position, delete this resource and apply it without that \
         field. To start over and accept the gap, {start_over}"
    )
}

fn after_refusal(way_out: WayOut) -> String {
    match way_out {
        WayOut::FindCause { attempts } => {
            format!("{attempts} earlier start points failed too; find the cause, then {}", ask_again())
        }
        WayOut::ChangeStartScn { incarnation } => format!(
            "change or remove spec.startScn and set spec.incarnation to {}, or set spec.onInvalidStart: UseCurrent to \
             skip to now. A later start point skips the changes before that point",
            next(incarnation)
        ),
        WayOut::StartOver { incarnation } => {
            format!("to start over from now and accept the gap, set spec.incarnation to {}", next(incarnation))
        }
    }
}
