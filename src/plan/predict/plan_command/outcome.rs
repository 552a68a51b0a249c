//! Where a world ends up, once the planner has done all that it would. Only this file of the command reads the facts.

use std::collections::BTreeMap;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::{
    api::{Condition, Key, Ownership, Size, Span, condition},
    plan::{
        explain::{self, status},
        facts::Facts,
        memory::{Memory, Timer},
        predict::{
            course::Course,
            engine::{Horizon, Prediction, predict},
            pending_steps::{HeldBack, held_back},
        },
        state::{Reason, Told},
        text::whole,
        world::World,
    },
    yashan::{names::ServerName, view::Identity},
};

pub struct Outcome {
    pub courses: BTreeMap<Key, Course>,
    /// For the resources that are suspended.
    pub held_back: BTreeMap<Key, HeldBack>,
    pub news: Vec<Told>,
    /// Without one, `services` is empty and says nothing.
    pub has_primary: bool,
    pub services: BTreeMap<ServerName, RemainingService>,
    /// The database's condition `Ready`.
    pub ready: Option<Condition>,
    /// The resources that are still there.
    pub remaining: Vec<Key>,
    /// Each maintenance's condition `Ready`.
    pub maintenances: BTreeMap<Key, Condition>,
}

/// A service that is still there.
pub struct RemainingService {
    pub identity: Identity,
    pub ownership: Ownership,
    pub owner: Option<Key>,
    /// A resource that names it.
    pub named_by: Option<Key>,
    pub due: Option<DueDrop>,
    pub limits: DropLimits,
}

/// Past either of these, a service is dropped.
#[derive(Clone, Copy, Default)]
pub struct DropLimits {
    pub size: Option<Size>,
    pub idle: Option<Span>,
}

/// When a rule drops a service, if nothing changes.
pub struct DueDrop {
    pub at: Timestamp,
    pub rule: String,
}

impl Outcome {
    pub fn of(mut world: World) -> Self {
        let memory = memory(&world);
        let Prediction { world, facts, mut courses, news } = predict(&mut world, memory, Horizon::End);
        let held_back = held_back(world, &facts);
        // As in its status, a suspended resource that has nothing to do stands where it would without `suspend`.
        for resource in facts.resources.all().filter(|resource| !resource.meta.deleting) {
            if let Some(held) = held_back.get(resource.key())
                && held.lines().is_empty()
                && held.course.state.as_ref().is_some_and(|state| state.standing().is_blocked())
                // That may be for tables which are made up here.
                && !held.course.ends_in(Reason::AdoptionBlocked)
                && let Some(course) = courses.get_mut(resource.key()).filter(|course| course.ends_in(Reason::Suspended))
            {
                course.state = held.course.state.clone();
            }
        }
        Self {
            courses,
            held_back,
            news,
            has_primary: facts.primary().is_some(),
            services: remaining_services(&facts),
            ready: database_ready(&facts),
            remaining: facts.resources.all().map(|resource| resource.key().clone()).collect(),
            maintenances: maintenances_ready(&facts),
        }
    }

    /// The service of this name, unless it is gone or was created again.
    pub fn same_service(&self, name: &ServerName, identity: &Identity) -> Option<&RemainingService> {
        self.services.get(name).filter(|service| service.identity == *identity)
    }
}

/// A resource that the operator knows, and that has no pod, has long been without one.
fn memory(world: &World) -> Memory {
    let mut memory = Memory::default();
    for resource in &world.resources {
        if !resource.status.conditions.is_empty() && !world.pods.contains_key(&resource.children.pod) {
            memory
                .timers
                .0
                .insert(Timer::NoPod(resource.key().clone()), world.clock.now + SignedDuration::from_hours(-1));
        }
    }
    memory
}

fn remaining_services(facts: &Facts) -> BTreeMap<ServerName, RemainingService> {
    // A deleted database goes on collecting for as long as something holds it back.
    let collects = !facts.may_leave() && !facts.spec.garbage_collection.dry_run;
    let mut services = BTreeMap::new();
    for row in facts.rows() {
        let ownership = facts.ownership(row);
        let due = match facts.service(row).and_then(|service| service.fate.due()) {
            Some(due) if collects => {
                Some(DueDrop { at: whole(facts.clock.wall_at(due.at)), rule: explain::drop_rule(due.rule) })
            }
            _ => None,
        };
        let retentions = facts.retentions(row);
        let limits = DropLimits { size: retentions.dropping_size(), idle: retentions.dropping_idle_timeout() };
        let service = RemainingService {
            identity: row.identity.clone(),
            ownership: ownership.kind(),
            owner: facts.ledger.claim(row).map(|claim| claim.owner.clone()),
            named_by: ownership.successor.map(|successor| successor.resource.key().clone()),
            due,
            limits: if collects && ownership.kind() != Ownership::Unmanaged { limits } else { DropLimits::default() },
        };
        services.insert(row.name.clone(), service);
    }
    services
}

fn database_ready(facts: &Facts) -> Option<Condition> {
    let (status, _) = status::database::status(facts, facts.database.object?);
    condition(&status.conditions, "Ready").cloned()
}

fn maintenances_ready(facts: &Facts) -> BTreeMap<Key, Condition> {
    let mut conditions = BTreeMap::new();
    for maintenance in facts.maintenances {
        if let Some((status, _)) = status::maintenance::status(facts, maintenance, None)
            && let Some(ready) = condition(&status.conditions, "Ready")
        {
            conditions.insert(maintenance.meta.key().clone(), ready.clone());
        }
    }
    conditions
}
