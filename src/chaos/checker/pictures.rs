//! Promise 17: nothing is done on an old picture of Kubernetes, and a DROP rests on none that is out of date at all.

use yasim_model::Millis;

use super::{record::Checker, shown::Basis, verdict::Breach};
use crate::{
    api::{Meta, Ref},
    chaos::cluster::Cluster,
    plan::step::Step,
};

/// The limit that the manual states.
const TOO_OLD: Millis = 35_000;

impl Checker {
    /// Before any step. `cluster` is what the API server has now, and `about` the object that the step is for.
    pub fn check_picture(&mut self, step: &Step, about: Option<&Ref>, basis: &Basis, cluster: &Cluster) {
        if step.is_visible() && basis.silence > TOO_OLD {
            let how = format!("the watches were silent for {} ms, and yet: {step}", basis.silence);
            self.verdicts.fail(Breach::OldPicture, how);
        }
        let Step::Drop { service, .. } = step else { return };
        // What has changed since the plan may have done so after the last check, and is a race.
        let missed = unseen_edits(&service.0, about, basis, &basis.stored);
        let still_missed = unseen_edits(&service.0, about, basis, cluster);
        if let Some(object) = missed.iter().find(|object| still_missed.contains(object)) {
            let how = format!("{service} is dropped, though the operator has not seen the edit of {}", object.key.name);
            self.verdicts.fail(Breach::OldPicture, how);
        }
    }
}

/// The objects that have a say in a service's drop, and that the watches did not show as `truth` has them.
fn unseen_edits(name: &str, about: Option<&Ref>, basis: &Basis, truth: &Cluster) -> Vec<Ref> {
    let is_shown_as = |stored: &Meta, shown: &Meta| {
        (&stored.id, stored.generation, stored.deleting) == (&shown.id, shown.generation, shown.deleting)
    };
    let mut unseen = Vec::new();
    if !is_shown_as(&truth.database.meta, &basis.database.meta) {
        unseen.push(truth.database.meta.id.clone());
    }
    for resource in truth.resources.values().filter(|resource| resource.name.0 == name && !resource.meta.deleting) {
        if !basis.resources.iter().any(|shown| is_shown_as(&resource.meta, &shown.meta)) {
            unseen.push(resource.meta.id.clone());
        }
    }
    for request in basis.maintenances.iter().filter(|maintenance| Some(&maintenance.meta.id) == about) {
        if !truth.maintenances.values().any(|stored| is_shown_as(&stored.meta, &request.meta)) {
            unseen.push(request.meta.id.clone());
        }
    }
    unseen
}
