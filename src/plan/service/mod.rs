//! One YStreamService: from its spec to its next step.

mod capture;
mod claim;
mod configure;
mod create;
mod delete;
mod run;
mod verify;

use k8s_openapi::jiff::SignedDuration;

use super::{
    pass::{Pass, Task, finalizer},
    resource::Resource,
    state::{Gate, Reason, Standing, State},
    step::Subject,
};
use crate::api::DesiredState;

/// A YashanDatabase that is applied together with its services may arrive a moment after them.
const DATABASE_PATIENCE: SignedDuration = SignedDuration::from_secs(10);

pub fn plan<'w>(pass: &mut Pass<'w>, resource: &'w Resource) -> State {
    let flow = if resource.meta.deleting { delete::plan(pass, resource) } else { live(pass, resource) };
    flow.unwrap_or_else(|state| state)
}

fn live<'w>(pass: &mut Pass<'w>, resource: &'w Resource) -> Gate<State> {
    admit(pass, resource)?;
    if let Err(state) = pass.topology.primary.clone() {
        if resource.spec.state == DesiredState::Stopped {
            pass.pod_down(&stopping(resource), resource.key())?;
        }
        let ours = pass.own_entry(resource).is_some();
        return Err(resource
            .wanted
            .as_ref()
            .err()
            .filter(|_| !ours)
            .map_or(state, |why| Reason::InvalidSpec.stalled(why)));
    }
    let row = claim::establish(pass, resource)?;
    if let Some(step) = finalizer(&resource.meta, true) {
        return Err(pass.act(&Task::of(resource, Reason::Checking, "adding the finalizer"), [step]));
    }
    verify::judge_start(pass, resource, Some(row))?;
    let state = match resource.spec.state {
        DesiredState::Running => run::plan(pass, resource, row)?,
        DesiredState::Stopped => {
            pass.halt(&stopping(resource), row)?;
            configure::apply(pass, resource, row)?;
            Reason::Stopped.ready("stopped as declared; it keeps its position, and goes on holding archives")
        }
    };
    configure::complaint(pass, resource, row).map_or(Ok(state), Err)
}

/// What has to hold before anything is done for a resource, deleted or not.
fn admit(pass: &mut Pass, resource: &Resource) -> Gate {
    if pass.world.database.is_some() && !pass.allows(resource) {
        return Err(Reason::NamespaceNotAllowed.stalled(format!(
            "YashanDatabase {} does not allow namespace {}; ask its owner to add it to spec.allowedNamespaces",
            resource.database,
            resource.key().namespace
        )));
    }
    pass.may_change().map_err(|state| match state.reason {
        Reason::DatabaseNotFound if !pass.reached(resource.meta.created + DATABASE_PATIENCE) => {
            State { standing: Standing::Waiting, ..state }
        }
        _ => state,
    })?;
    if pass.suspended(resource) {
        return Err(Reason::Suspended.waiting("spec.suspend is true"));
    }
    pass.idle(&Subject::Object(resource.meta.id.uid.clone()))?;
    // Another resource's job is none of this one's business.
    if pass.own_entry(resource).is_some() || !pass.ledger.services.contains_key(&resource.name) {
        pass.idle(&Subject::Service(resource.name.clone()))?;
        if let Some(state) = pass.taken.get(&resource.name).filter(|_| pass.own_entry(resource).is_some()) {
            return Err(state.clone());
        }
    }
    Ok(())
}

fn stopping(resource: &Resource) -> Task {
    Task::of(resource, Reason::Stopping, "spec.state is Stopped")
}
