//! Where a world ends up, once the planner has done all that it would.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;

use super::sketch::relabel;
use crate::{
    api::{Condition, Key, Kind, Ownership, condition},
    plan::{
        facts,
        imagine::{self, Course, Played},
        memory::Memory,
        moves,
        preview::{self, Preview},
        report,
        step::{Notice, Step},
        text::whole,
        world::World,
    },
    yashan::{
        names::ServerName,
        view::{Identity, Status},
    },
};

pub struct Outcome {
    pub courses: BTreeMap<Key, Course>,
    /// For those that are suspended.
    pub previews: BTreeMap<Key, Preview>,
    pub notices: Vec<Notice>,
    /// Without one, `services` is empty and says nothing.
    pub has_primary: bool,
    pub services: BTreeMap<ServerName, Fate>,
    /// The database's condition `Ready`.
    pub ready: Option<Condition>,
    /// The resources that are still there.
    pub remaining: Vec<Key>,
    /// How each maintenance stands.
    pub maintenances: BTreeMap<Key, Condition>,
}

/// A service that is still there.
pub struct Fate {
    pub identity: Identity,
    pub ownership: Ownership,
    pub owner: Option<Key>,
    /// A resource that names it.
    pub suitor: Option<Key>,
    /// When a rule drops it, and that rule.
    pub due: Option<(Timestamp, String)>,
}

impl Outcome {
    pub fn of(world: World) -> Self {
        let rows = world.views.values().flatten().flat_map(|view| view.rows());
        let attached: Vec<_> = rows.filter(|row| row.status == Status::Running).map(|row| row.name.clone()).collect();
        let pods = world.pods.clone();
        // Whether RUNNING outlasts a pod is a matter of seconds, which no plan can know.
        let client_leaves = |world: &mut World, step: &Step| match step {
            Step::Delete(pod) if pod.kind == Kind::Pod => pods.get(&pod.key).into_iter().for_each(|pod| {
                relabel(world, &ServerName(pod.service.clone()), Status::Running, Status::Started);
            }),
            _ => {}
        };
        let Played { courses, notices, mut world, memory } = imagine::play(world, Memory::default(), client_leaves);
        // A client comes back after a stop, so its service is not idle.
        attached.iter().for_each(|name| relabel(&mut world, name, Status::Started, Status::Running));

        let world = &*moves::name_services(&world);
        let facts = facts::resolve(world, world.ledger().cloned().unwrap_or_default(), memory);
        // A deleted database goes on collecting for as long as something holds it back.
        let collects = !facts.may_leave() && !facts.spec.garbage_collection.dry_run;
        let services = facts.rows().filter_map(|row| {
            let assessment = facts.assessments.get(&row.name)?;
            let due = assessment.due.as_ref().filter(|_| collects);
            let fate = Fate {
                identity: row.identity.clone(),
                ownership: assessment.ownership,
                owner: facts.ledger.claim(row).map(|claim| claim.owner.clone()),
                suitor: facts.suitor(&row.name).map(|it| it.key().clone()),
                due: due.map(|due| (whole(world.clock.wall_at(due.at)), due.rule.clone())),
            };
            Some((row.name.clone(), fate))
        });
        let ready = |conditions: &[Condition]| condition(conditions, "Ready").cloned();
        let maintenances = world.maintenances.iter().filter_map(|it| {
            Some((it.meta.key().clone(), ready(&report::maintenance::status(&facts, it, None)?.0.conditions)?))
        });
        Self {
            previews: preview::of_suspended(&facts),
            has_primary: facts.primary().is_some(),
            services: services.collect(),
            ready: world.database.as_ref().and_then(|it| ready(&report::database::status(&facts, it).0.conditions)),
            remaining: world.resources.iter().map(|it| it.key().clone()).collect(),
            maintenances: maintenances.collect(),
            courses,
            notices,
        }
    }
}
