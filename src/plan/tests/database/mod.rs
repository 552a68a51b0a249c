//! The database and its instances: readiness, identity, roles, and where a service runs.

mod deleting;
mod identity;
mod old_pictures;
mod placement;
mod readiness;
mod role_changes;
mod topology;
mod unlisted;

use std::sync::Arc;

use super::*;
use crate::api::Database;

fn database_mut(scene: &mut Scene) -> &mut Database {
    Arc::make_mut(scene.world.database.as_mut().unwrap())
}

/// Makes just these instances primary.
fn promote_site(scene: &mut Scene, site: &[&str]) {
    scene.promote(site[0]);
    for instance in site {
        scene.view(instance, |view| (view.role, view.link) = (Role::Primary, Link::NotNeeded));
    }
}
