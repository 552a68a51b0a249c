//! Whether the change of roles that a maintenance is for has happened.

use k8s_openapi::jiff::SignedDuration;

use crate::{api::Maintenance, plan::facts::Facts};

/// How long the old primary gets to come back as a standby, before services are placed without it.
pub const REJOIN: SignedDuration = SignedDuration::from_secs(30);

/// The primary that a role change has brought, if it has.
pub fn new_primary<'w>(facts: &Facts<'w>, maintenance: &Maintenance) -> Option<&'w str> {
    let before = &facts.progress(maintenance).filter(|progress| progress.holds)?.primaries;
    let promote = maintenance.spec.promote.as_deref()?;
    let is_promoted = facts.topology.primaries().any(|primary| primary.name == promote);
    let are_replaced = facts.topology.primaries().all(|primary| !before.iter().any(|name| name == primary.name));
    if is_promoted || are_replaced { Some(facts.primary()?.name) } else { None }
}
