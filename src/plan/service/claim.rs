//! Whose the service of that name is, and what follows when it is not, or no longer, ours.

use super::{capture, create, verify};
use crate::{
    api::{DeletionPolicy, DesiredState, RETRY, UnmanagedServices},
    plan::{
        ledger::{Cause, End, Entry},
        pass::{Pass, Task},
        placement,
        preview::ADOPTED,
        resource::Resource,
        state::{Gate, Reason, State},
        step::Subject,
        text::whole,
    },
    yashan::view::{Row, Status},
};

/// Passes with the resource's own service, in its declared incarnation.
pub fn establish<'w>(pass: &mut Pass<'w>, resource: &'w Resource) -> Gate<&'w Row> {
    let name = &resource.name;
    let row = pass.topology.primary.clone()?.view.service(name);
    let entry = pass.ledger.services.get(name).cloned();
    match entry.as_ref().map(|entry| (entry, row.filter(|row| entry.describes(row)))) {
        Some((entry, _)) if entry.owner != *resource.key() && pass.declared(name) => {
            let task = Task::on(&resource.meta, Reason::Stopping, format!("{name} belongs to another resource"));
            pass.pod_down(&task, resource.key())?;
            return Err(taken_by(resource, &entry.owner));
        }
        Some((entry, _)) if entry.owner != *resource.key() => {}
        Some((entry, Some(row))) if resource.spec.incarnation > entry.incarnation => {
            return begin_again(pass, resource, row);
        }
        Some((_, Some(row))) => return Ok(row),
        Some((entry, None)) => {
            // Left alone, the pod would attach to whatever takes the name next.
            pass.pod_down(&Task::of(resource, Reason::Stopping, format!("{name} is gone")), resource.key())?;
            if resource.spec.incarnation <= entry.incarnation {
                mourn(resource, entry, row)?;
            }
            verify::judge_start(pass, resource, None)?;
        }
        // With the ledger gone, the status is the last witness that there was a stream.
        None if row.is_none() && resource.status.incarnation >= Some(resource.spec.incarnation) => {
            pass.pod_down(&Task::of(resource, Reason::Stopping, format!("{name} is gone")), resource.key())?;
            return Err(lost(resource, resource.spec.incarnation, "is gone, and so is its entry in the ledger"));
        }
        None => {}
    }
    match row {
        Some(row) => adopt(pass, resource, row),
        None => create::plan(pass, resource),
    }
}

/// Fails if creating the service again would be a gap that the user has not accepted.
fn mourn(resource: &Resource, entry: &Entry, impostor: Option<&Row>) -> Gate {
    let next = entry.incarnation + 1;
    match &entry.end {
        Some(End { cause: Cause::Deleted | Cause::Incarnation | Cause::BadStart, .. }) => Ok(()),
        // A resource that comes with our finalizer is a restored one, and not a new one.
        Some(End { cause: Cause::Orphaned, .. }) if !resource.meta.has_finalizer() => Ok(()),
        Some(End { cause, at, position }) => {
            let why = match cause {
                Cause::Idle => "it was idle past retention.idleTimeout",
                Cause::Size => "it held more than retention.maxArchiveSize",
                _ => "its resource was gone",
            };
            Err(Reason::Expired.stalled(format!(
                "{} was dropped at {}, at {position}, because {why}; to start over and accept the gap, set spec.incarnation to {next}",
                resource.name,
                whole(*at)
            )))
        }
        None if !entry.offered => Ok(()),
        None if impostor.is_some() => {
            let state =
                lost(resource, entry.incarnation, "was dropped, and the service that now has its name is not ours");
            let message =
                format!("{}, and either drop that service or take it over with spec.adopt: true", state.message);
            Err(State { message, ..state })
        }
        None => {
            Err(lost(resource, entry.incarnation, "is no longer in the database, and the operator did not drop it"))
        }
    }
}

fn lost(resource: &Resource, incarnation: i64, what: &str) -> State {
    Reason::ServiceLost.stalled(format!(
        "{} {what}. Its position is lost; to start over and accept the gap, set spec.incarnation to {}",
        resource.name,
        incarnation + 1
    ))
}

pub fn taken_by(resource: &Resource, owner: &crate::api::Key) -> State {
    Reason::Conflict.stalled(format!(
        "{} belongs to YStreamService {owner}; delete this resource, and apply it again with another serverName",
        resource.name
    ))
}

/// The pod of the name's last owner counts until it is gone, however long that takes.
pub fn last_pod_gone(pass: &Pass, resource: &Resource) -> Gate {
    let name = &resource.name;
    let owner = pass.ledger.services.get(name).map(|entry| &entry.owner).filter(|owner| *owner != resource.key());
    match owner.and_then(|owner| pass.pod(owner)).filter(|pod| pod.service == name.0) {
        Some(pod) => Err(Reason::PodTerminating
            .waiting(format!("pod {} may still consume {name}; delete it if it stays", pod.id.key))),
        None => Ok(()),
    }
}

fn begin_again<T>(pass: &mut Pass, resource: &Resource, row: &Row) -> Gate<T> {
    // The old stream is not given up for a spec that cannot replace it.
    resource.wanted.as_ref().map_err(|why| Reason::InvalidSpec.stalled(why))?;
    if resource.spec.state == DesiredState::Running
        && pass.pod(resource.key()).is_some_and(|pod| pod.deadline.is_none())
    {
        let target = placement::choose(pass, resource, None)?;
        capture::check(pass, resource, target)?;
    }
    let why = format!("spec.incarnation was raised to {}", resource.spec.incarnation);
    pass.drop_service(Task::of(resource, Reason::Recreating, why), row, Cause::Incarnation)
}

fn adopt<'w>(pass: &mut Pass<'w>, resource: &Resource, row: &'w Row) -> Gate<&'w Row> {
    let name = &resource.name;
    // An intent to create that a stranger came before.
    if pass.own_entry(resource).is_some_and(|entry| entry.identity.is_none()) {
        pass.settled(&Subject::Service(name.clone()))?;
        pass.ledger.services.remove(name);
    }
    if row.internal {
        return Err(Reason::Conflict
            .stalled(format!("{name} is the database's own service for a logical standby; use another serverName")));
    }
    let previous = pass.ledger.entry_of(row).cloned();
    if !resource.spec.adopt {
        let whose = previous.map_or("the ledger does not know it".into(), |entry| {
            format!("belonged to YStreamService {}", entry.owner)
        });
        return Err(Reason::Conflict.stalled(format!(
            "a service {name} exists and {whose}, so it is left alone; to take it over at its position, set spec.adopt: true"
        )));
    }
    if resource.key().namespace != resource.database.namespace && !pass.spec.allow_adoption {
        return Err(Reason::Conflict.stalled(format!(
            "a service {name} exists, and YashanDatabase {} lets no other namespace adopt; ask its owner to set spec.allowAdoption",
            resource.database
        )));
    }
    resource.wanted.as_ref().map_err(|why| Reason::InvalidSpec.stalled(why))?;
    pass.settled(&Subject::Service(name.clone()))?;
    last_pod_gone(pass, resource)?;
    let mut holders = pass.holds.iter().map(|hold| hold.maintenance);
    // It may have said `Drained` with this service started, and somebody may be acting on that.
    if let Some(holder) = holders.find(|it| it.spec.unmanaged_services == UnmanagedServices::Ignore && row.started()) {
        return Err(Reason::Maintenance.waiting(format!(
            "{name} is adopted once YStreamMaintenance {}, which ignores it, has ended",
            holder.meta.key()
        )));
    }
    let entry = Entry {
        owner: resource.key().clone(),
        incarnation: resource.spec.incarnation,
        retain: resource.spec.deletion_policy == DeletionPolicy::Retain,
        identity: Some(row.identity.clone()),
        proven: row.status != Status::Created,
        offered: true,
        retry: resource.meta.annotation(RETRY).map(Into::into),
        ..previous.unwrap_or_default()
    };
    pass.ledger.services.insert(name.clone(), entry);
    pass.note(&resource.meta.id, ADOPTED, format!("took over {name} at {}", row.position()));
    Ok(row)
}
