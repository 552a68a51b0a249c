//! `ystream-operator check`: what the operator would find in its first pass.

use std::collections::BTreeMap;

use super::engine::{Horizon, Prediction, predict};
use crate::{
    api::{DatabaseStatus, Finding, Key},
    plan::{
        explain::{Summary, status},
        facts::preflight,
        memory::Memory,
        resource::Resource,
        state::{Reason, State},
        world::World,
    },
};

pub struct Inspection {
    pub status: DatabaseStatus,
    pub resources: BTreeMap<Key, Outlook>,
}

pub struct Outlook {
    /// All of them, where a status lists the first few. `None` if preflight could not run.
    pub findings: Option<Vec<Finding>>,
    pub snapshot_grants: Vec<String>,
    /// What else the resource would wait for.
    pub obstacle: Option<Summary>,
}

/// `None` for a world with no database.
pub fn inspection(world: &World) -> Option<Inspection> {
    let mut world = world.clone();
    let prediction = predict(&mut world, Memory::default(), Horizon::NextPass);
    let facts = &prediction.facts;

    let (mut status, _) = status::database::status(facts, facts.database.object?);
    if prediction.world.resources.is_empty() {
        status.prerequisites.extend(preflight::closed_dictionary(facts));
    }
    let resources =
        facts.resources.all().map(|resource| (resource.key().clone(), outlook(&prediction, resource))).collect();
    Some(Inspection { status, resources })
}

fn outlook(prediction: &Prediction, resource: &Resource) -> Outlook {
    let facts = &prediction.facts;
    // A fault in the spec comes last in the rules, since a service that runs is not stopped for it. Here it is first.
    let wanted = match facts.resources.wanted(resource) {
        Ok(wanted) => wanted,
        Err(invalid) => {
            return Outlook {
                findings: None,
                snapshot_grants: Vec::new(),
                obstacle: Some(Summary::of_obstacle(&invalid)),
            };
        }
    };
    let findings = match (facts.dictionary.reading, facts.primary()) {
        (Some(dictionary), Some(primary)) => Some(preflight::all(facts, resource, wanted, dictionary, primary.view)),
        _ => None,
    };
    let state = prediction.courses.get(resource.key()).and_then(|course| course.state.as_ref());
    let snapshot_grants = facts.findings(resource).map(|found| found.snapshot_grants.clone()).unwrap_or_default();
    Outlook { findings, snapshot_grants, obstacle: state.filter(|state| is_obstacle(state)).map(Summary::of) }
}

/// A failed preflight is left out, because the findings tell it.
fn is_obstacle(state: &State) -> bool {
    state.standing().is_blocked() && state.reason() != Reason::PreflightFailed
}
