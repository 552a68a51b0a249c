//! A deleted YStreamService: clean up, then release the finalizer.

use super::admit;
use crate::{
    api::ABANDON,
    plan::{
        ledger::{Cause, End},
        pass::{Pass, Task, finalizer},
        resource::Resource,
        state::{Gate, Reason, Standing, State},
        step::Subject,
    },
};

pub fn plan(pass: &mut Pass, resource: &Resource) -> Gate<State> {
    let abandoned = resource.meta.annotation(ABANDON) == Some("true");
    let ours = pass.world.ledger.is_err() || pass.own_entry(resource).is_some();
    // Under a restored ledger the service is another installation's. The pod goes with its owner.
    if ours && !abandoned && pass.restored().is_none() {
        clean_up(pass, resource).map_err(|state| match state.standing {
            Standing::Working => state,
            _ => State {
                message: format!(
                    "the deletion waits: {}. To finish now and leave the service in the database, run: \
                     kubectl annotate -n {} yss {} {ABANDON}=true",
                    state.message,
                    resource.key().namespace,
                    resource.key().name
                ),
                ..state
            },
        })?;
    }
    Ok(pass
        .act(&Task::on(&resource.meta, Reason::Deleting, "releasing the finalizer"), finalizer(&resource.meta, false)))
}

fn clean_up(pass: &mut Pass, resource: &Resource) -> Gate {
    let task = Task::of(resource, Reason::Deleting, "the resource was deleted");
    if pass.world.database.is_some() && pass.world.ledger.is_ok() && !pass.allows(resource) {
        // Its namespace was taken off the list, so the ledger has the service down as retained.
        return Ok(());
    }
    admit(pass, resource)?;
    pass.pod_down(&task, resource.key())?;
    // A service that is known to be gone needs no database.
    let seen = pass.ledger.usage.contains_key(&resource.name);
    if pass.entry(resource).end.is_some() && !seen {
        return bury(pass, resource);
    }
    let primary = pass.topology.primary.clone()?;
    pass.settled(&task.subject)?;
    let Some(row) = primary.view.service(&resource.name).filter(|row| pass.ledger.entry_of(row).is_some()) else {
        return bury(pass, resource);
    };
    // The other resource's client may be reading from it.
    if let Some(heir) = pass.claimants(&resource.name).first() {
        if pass.idle(&Subject::Object(resource.meta.id.uid.clone())).is_ok() {
            pass.note(
                &heir.meta.id,
                "ServiceLeft",
                format!(
                    "YStreamService {} was deleted, and leaves {} as it is for this resource to adopt",
                    resource.key(),
                    row.name
                ),
            );
        }
        return Ok(());
    }
    if pass.entry(resource).retain {
        return pass.halt(&task, row);
    }
    pass.drop_service(task, row, Cause::Deleted)
}

/// After this, the same resource applied again is a new service.
fn bury(pass: &mut Pass, resource: &Resource) -> Gate {
    let at = pass.now;
    let end = pass.entry(resource).end.get_or_insert(End {
        cause: Cause::Deleted,
        at,
        position: "a position that is not known".into(),
    });
    end.cause = Cause::Deleted;
    Ok(())
}
