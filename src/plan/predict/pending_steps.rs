//! `status.pendingSteps`: what a suspended resource would do without `suspend`.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    course::Course,
    engine::{Horizon, predict},
};
use crate::{
    api::Key,
    plan::{
        explain::status::service::PendingSteps,
        facts::Facts,
        resource::Resource,
        state::{Reason, Work},
        step::Subject,
        world::World,
    },
};

/// How many steps are listed. The rest are counted.
const MOST_LINES: usize = 30;

/// What `suspend` keeps one resource from.
#[derive(Clone)]
pub(super) struct HeldBack {
    pub course: Course,
    /// At the end of the course, another resource has taken its service by a move.
    gives_service_away: bool,
}

pub fn of_suspended(world: &World, facts: &Facts) -> BTreeMap<Key, PendingSteps> {
    let mut pending = BTreeMap::new();
    for (key, held) in held_back(world, facts) {
        pending.insert(
            key,
            PendingSteps { steps: held.lines(), pod_is_outdated: held.replaces_pod(), state: held.course.state },
        );
    }
    pending
}

pub(super) fn held_back(world: &World, facts: &Facts) -> BTreeMap<Key, HeldBack> {
    let suspended = suspended_resources(facts);
    if suspended.is_empty() {
        return BTreeMap::new();
    }
    // No failure or back-off holds a step up. Only what is known of the dictionary stays.
    let mut memory = facts.memory.clone();
    memory.tracks.retain(|subject, _| *subject == Subject::Dictionary);
    let mut world = without_suspension(world, facts);
    let mut courses = predict(&mut world, memory, Horizon::End).courses;

    let mut held = BTreeMap::new();
    for resource in suspended {
        let course = courses.remove(resource.key()).unwrap_or_default();
        let gives_service_away = course.ends_in(Reason::Moved) && !facts.has_moved_away(resource);
        held.insert(resource.key().clone(), HeldBack { course, gives_service_away });
    }
    held
}

/// A resource whose status cannot be written is left out, since nobody would see its steps.
fn suspended_resources<'w>(facts: &Facts<'w>) -> Vec<&'w Resource> {
    let whole_database = facts.spec.suspend || facts.database.restored.is_some();
    let suspended = facts.resources.admitted().filter(|resource| whole_database || resource.spec.suspend);
    suspended.filter(|resource| !facts.resources.is_unwritable(resource)).collect()
}

/// The same world with nothing suspended, the ledger taken over, and no call under way.
fn without_suspension(world: &World, facts: &Facts) -> World {
    let mut world = world.clone();
    let mut ledger = facts.ledger.clone();
    for resource in &mut world.resources {
        if resource.spec.suspend {
            Arc::make_mut(resource).spec.suspend = false;
        }
    }
    if let Some(database) = &mut world.database {
        ledger.database_uid.clone_from(&database.meta.id.uid);
        if database.spec.suspend {
            Arc::make_mut(database).spec.suspend = false;
        }
    }
    ledger.intents.clear();
    if world.ledger.is_ok() {
        world.ledger = Ok(Some(Arc::new(ledger)));
    }
    world
}

impl HeldBack {
    /// A pod that would go for a stop need not be older than the spec.
    fn replaces_pod(&self) -> bool {
        self.course.steps.iter().any(|predicted| matches!(predicted.work(), Some(Work::ReplacingPod(_))))
    }

    pub fn lines(&self) -> Vec<String> {
        // Until the tables have been checked the list breaks off before CREATE, which would mislead.
        if self.course.ends_in(Reason::Checking) {
            return Vec::new();
        }
        let mut lines = self.course.lines();
        if self.gives_service_away {
            lines.push("give the service to the resource that names this resource in movedFrom".into());
        }
        if lines.len() > MOST_LINES {
            let more = lines.len() - MOST_LINES;
            lines.truncate(MOST_LINES);
            lines.push(format!("and {more} more"));
        }
        lines
    }
}
