//! YStreamMaintenance: Switchover, Failover, Shutdown and Drop.

mod draining;
mod drop;
mod lifecycle;
mod preconditions;
mod promoting;
mod pruning;
mod resuming;
mod shutdown;

use super::*;
use crate::api::Phase;

fn failover() -> Value {
    json!({"operation": "Failover", "promote": "db-2"})
}

fn switchover(promote: &str, execute: bool) -> Value {
    json!({"operation": "Switchover", "promote": promote, "execute": execute})
}

fn shutdown(instances: &[&str]) -> Value {
    json!({"operation": "Shutdown", "instances": instances})
}

/// Of the scene's one maintenance, once the scene has been played.
fn maintenance_phase(scene: &mut Scene) -> Phase {
    scene.play().world.maintenances[0].status.phase.unwrap()
}
