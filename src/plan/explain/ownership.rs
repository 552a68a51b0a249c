//! The words for what keeps a resource from having the service that it names.

use super::{names, next};
use crate::{
    api::{Key, MOVE_TO},
    plan::{
        state::{Origin, OwnershipObstacle, WayBack, Who},
        text::few,
    },
    yashan::error::DbError,
};

pub fn obstacle(who: &Who, obstacle: &OwnershipObstacle) -> String {
    use OwnershipObstacle::*;
    let Who { resource, service: name, database } = who;
    match obstacle {
        TakenBy { owner } => taken_by(who, owner),
        MovedAway { owner, way_back } => format!("{name} has moved to YStreamService {owner}{}", after_move(*way_back)),
        OfLogicalStandby => format!(
            "{name} is the database's own service for a logical standby; delete this resource, and apply it with \
             another serverName"
        ),
        NotAskedToAdopt { origin } => not_asked_to_adopt(who, origin),
        LastPodRemains { pod } => format!("pod {pod} may still read {name}; delete the pod if it does not end"),

        AdoptionNotAllowed => format!(
            "a service {name} exists, but YashanDatabase {database} does not allow other namespaces to adopt services; \
             ask its owner to set spec.allowAdoption"
        ),
        NothingToAdopt => format!(
            "spec.adopt is set, but the database has no service {name}; kubectl ystream status {} -n {} lists its \
             services. Delete this resource, and apply it with the right serverName. For a new stream, remove \
             spec.adopt",
            database.name, database.namespace
        ),
        NearlyNamed { service } => format!(
            "spec.adopt is set, but the database has no service {name}. It has {service}, and names must match exactly. \
             To adopt that service, delete this resource (it has no service), and apply it with serverName: {service}. \
             For a new stream, remove spec.adopt"
        ),
        TablesUnreadable(error) => format!(
            "{name} is not adopted until its tables can be read: {}",
            error.as_ref().map(DbError::with_fix).unwrap_or_default()
        ),
        WouldNarrowAllTables => {
            format!("{name} captures every table. Adopt it with allTables: true, and narrow that in a later edit")
        }
        WouldRemoveTables { tables, server_id } => format!(
            "{name} captures {}, which spec.scope does not list. Adopt it with its whole list (SELECT * FROM \
             DBA_YSTREAM_TABLES WHERE SERVER_ID = {server_id}), and narrow that in a later edit",
            names(tables)
        ),
        IgnoredByMaintenance { maintenance } => format!(
            "{name} is adopted after YStreamMaintenance {maintenance} ends, because that maintenance ignores the service"
        ),

        // It says nothing of whether that resource exists, since that is another team's business.
        NeedsConsent { from } => format!(
            "spec.movedFrom names a resource in another namespace, but no resource there has offered its service to \
             this resource. Ask the owner of that resource to run: kubectl annotate --overwrite -n {} yss {} \
             {MOVE_TO}={resource}",
            from.namespace, from.name
        ),
        OwnerUnseen { from } => {
            format!("the operator cannot read YStreamService {from}, so it cannot move {name} from that resource")
        }
        OwnerSuspended { from } => {
            format!("YStreamService {from} is suspended, so {name} is not moved; set suspend: false on that resource")
        }
        OtherIncarnation { from, incarnation } => format!(
            "{name} is at incarnation {incarnation}; to take it over from YStreamService {from}, set spec.incarnation \
             to that number"
        ),
        NothingToMove { from } => format!(
            "YStreamService {from} has no service in this database, so nothing is taken over or created. Correct \
             spec.movedFrom, or remove it to start a new stream and accept the gap"
        ),
        HasOtherServices { from, services } => format!(
            "YStreamService {from} has no service {name}; it has {}. To take over a listed service, delete this \
             resource (it has no service), and apply it with that serverName",
            few(services, ", ")
        ),
        PassedOn { from, service, owner } => format!(
            "{service} has already moved from YStreamService {from} to {owner}. To take it from that resource, set {}",
            moved_from(resource, owner)
        ),
        MoveCameLate { from, service } => format!(
            "spec.movedFrom is not used, because this resource already has {name}. To take {service} over from \
             YStreamService {from}, delete this resource, and apply it with serverName: {service}. To keep the current \
             service, remove spec.movedFrom"
        ),

        HadAnotherName { service, incarnation, still_exists } => {
            let mut message =
                format!("a resource of this name had the service {service}, and {name} would be a new stream.");
            if *still_exists {
                message += &format!(" To resume that, delete this resource and apply it with serverName: {service}.");
            }
            format!("{message} To start over and accept the gap, set spec.incarnation to {}", next(*incarnation))
        }
    }
}

/// As [`OwnershipObstacle::MovedAway`], for a move that is yet to come.
pub fn will_move(who: &Who, owner: &Key, way_back: WayBack) -> String {
    format!("{} moves to YStreamService {owner}{}", who.service, after_move(way_back))
}

/// The end of the sentence that says where a service has moved to.
fn after_move(way_back: WayBack) -> &'static str {
    match way_back {
        WayBack::Dropped => ", and was dropped later; delete this resource",
        WayBack::NotAsked => "; delete this resource, which drops nothing",
        WayBack::WhenOwnerGoes => "; the service moves back to this resource when the other resource is deleted",
        WayBack::ApplyAgain => {
            "; to move the service back, delete this resource and apply it again. This drops nothing"
        }
    }
}

fn taken_by(Who { resource, service, .. }: &Who, owner: &Key) -> String {
    let mut steps = format!("set {} in this resource", moved_from(resource, owner));
    if owner.namespace != resource.namespace {
        steps += &format!(", and add the annotation {MOVE_TO}: {resource} to the other resource");
    }
    format!(
        "{service} belongs to YStreamService {owner}. To replace that resource, for example in a rename, {steps}. This \
         keeps the position. A second stream needs a resource with another serverName"
    )
}

fn not_asked_to_adopt(Who { resource, service, .. }: &Who, origin: &Origin) -> String {
    let whose = match origin {
        Origin::Resource { owner, .. } => format!("belonged to YStreamService {owner}"),
        Origin::Failover => "is an earlier service that a failover or a restore brought back".into(),
        Origin::Unknown => "is not in the ledger".into(),
    };
    let fields = match origin {
        Origin::Resource { owner, allows_move: true } => format!("{} or spec.adopt: true", moved_from(resource, owner)),
        _ => "spec.adopt: true".into(),
    };
    format!(
        "a service {service} exists and {whose}, so the operator does not change it; to take it over at its position, \
         set {fields}"
    )
}

/// The field as `resource` would write it.
fn moved_from(resource: &Key, Key { namespace, name }: &Key) -> String {
    if *namespace == resource.namespace {
        format!("spec.movedFrom: {{name: {name}}}")
    } else {
        format!("spec.movedFrom: {{name: {name}, namespace: {namespace}}}")
    }
}
