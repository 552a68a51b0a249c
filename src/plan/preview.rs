//! What a suspended resource would have done: the same planner, run on a world that is imagined on.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::jiff::SignedDuration;
use serde::Deserialize;

use super::{
    children::{Child, Health, Pod},
    commit,
    facts::Facts,
    state::{Reason, State},
    step::{Manifest, Step, Subject},
    text::cut,
    world::World,
};
use crate::{
    api::{FINALIZER, Key, Kind},
    yashan::{
        call::Call,
        names::{Scn, ServerName},
        view::{Identity, Row, Status, View},
    },
};

/// More than the longest way from any state to any other.
const ROUNDS: usize = 20;
const LINES: usize = 30;
/// Stands for an SCN that is only known when the call is made.
const THEN: Scn = Scn(i64::MAX);

#[derive(Default)]
pub struct Preview {
    pub steps: Vec<String>,
    /// Where the resource would stand after them.
    pub state: Option<State>,
}

pub fn of_suspended(facts: &Facts) -> BTreeMap<Key, Preview> {
    let all = facts.spec.suspend || facts.restored().is_some();
    let suspended =
        facts.world.resources.iter().filter(|it| facts.world.database.is_some() && (all || it.spec.suspend));
    let mut previews: BTreeMap<_, _> = suspended.map(|it| (it.key().clone(), Preview::default())).collect();
    if previews.is_empty() {
        return previews;
    }
    let (mut world, mut memory) = (unhindered(facts), facts.memory.clone());
    memory.tracks.retain(|subject, _| *subject == Subject::Dictionary);
    let mut last = BTreeMap::new();
    for _ in 0..ROUNDS {
        let (after, mut decisions, mut jobs) = commit::run(&world, memory);
        for resource in &world.resources {
            let Some(preview) = previews.get_mut(resource.key()) else { continue };
            preview.state = decisions.services.remove(resource.key());
            // An adoption takes no call, and is a step all the same.
            let adopted = decisions.adopted.contains(&resource.name) && after.claim_of(resource).is_some();
            preview.steps.extend(adopted.then(|| "adopt the existing service, at its position".into()));
        }
        let ledger;
        Facts { ledger, memory, .. } = after;
        jobs.iter().for_each(|job| memory.finish(job, &Ok(()), world.clock.now));
        jobs.retain(|job| last.insert(job.subject.clone(), job.steps.clone()).as_ref() != Some(&job.steps));
        if jobs.is_empty() {
            break;
        }
        world.ledger = Ok(Some(ledger.into()));
        for job in &jobs {
            let about = job.about.as_ref().filter(|about| about.kind == Kind::Service);
            if let Some(preview) = about.and_then(|about| previews.get_mut(&about.key)) {
                let lines = job.steps.iter().filter(|step| step.is_visible()).map(Step::to_string);
                preview
                    .steps
                    .extend(lines.map(|line| cut(&line.replace(&THEN.to_string(), "<the current SCN>"), 4500)));
            }
            job.steps.iter().for_each(|step| imagine(&mut world, step));
        }
    }
    for preview in previews.values_mut() {
        // Until the tables have been checked the list breaks off before CREATE, which would mislead.
        if preview.state.as_ref().is_some_and(|state| state.reason == Reason::Checking) {
            preview.steps.clear();
        } else if let more @ 1.. = preview.steps.len().saturating_sub(LINES) {
            preview.steps.splice(LINES.., [format!("and {more} more")]);
        }
    }
    previews
}

/// The same world with nothing suspended, nothing under way, and every standby caught up.
fn unhindered(facts: &Facts) -> World {
    let (mut world, mut ledger) = (facts.world.clone(), facts.ledger.clone());
    for resource in world.resources.iter_mut().filter(|resource| resource.spec.suspend) {
        Arc::make_mut(resource).spec.suspend = false;
    }
    if let Some(database) = &mut world.database {
        ledger.database_uid.clone_from(&database.meta.id.uid);
        if database.spec.suspend {
            Arc::make_mut(database).spec.suspend = false;
        }
    }
    ledger.intents.clear();
    world.ledger = world.ledger.map(|_| Some(ledger.into()));
    (world.busy, world.crowded, world.intervals.fresh) = (Default::default(), false, SignedDuration::MAX);
    views(&mut world).for_each(|view| (view.at, view.scn) = (view.at + SignedDuration::from_hours(24), THEN));
    world
}

fn views(world: &mut World) -> impl Iterator<Item = &mut View> {
    world.views.values_mut().flatten().map(Arc::make_mut)
}

/// Changes the world as a step that works would.
pub fn imagine(world: &mut World, step: &Step) {
    match step {
        Step::Call { instance, service, call } => {
            let node_id: String =
                world.views.get(instance).into_iter().flatten().map(|it| it.settings.node_id.as_str()).collect();
            views(world).for_each(|view| imagine_call(view, service, call, &node_id));
        }
        Step::Drop { service, .. } => views(world).for_each(|view| imagine_call(view, service, &Call::Drop, "")),
        Step::Finalizer { object, keep: true, .. } => {
            let resource = world.resources.iter_mut().find(|it| it.meta.id == *object);
            resource.into_iter().for_each(|it| Arc::make_mut(it).meta.finalizers.push(FINALIZER.into()));
        }
        Step::Create(key, Manifest::Pod(pod)) => {
            let pod = Pod::new(&Deserialize::deserialize(&pod["metadata"]).unwrap_or_default(), &Default::default());
            world.pods.insert(key.clone(), Arc::new(Pod { health: Health::Ready, ..pod }));
        }
        Step::Create(key, manifest) | Step::Replace(key, manifest) => {
            world.children.extend(Child::new(manifest).map(|child| ((manifest.kind(), key.clone()), child.into())));
        }
        Step::Delete(object) if object.kind == Kind::Pod => drop(world.pods.remove(&object.key)),
        Step::Delete(object) => drop(world.children.remove(&(object.kind, object.key.clone()))),
        _ => {}
    }
}

fn imagine_call(view: &mut View, name: &ServerName, call: &Call, node_id: &str) {
    let Ok(rows) = &mut view.services else { return };
    if let Call::Create { scn, .. } = call {
        let row = Row {
            name: name.clone(),
            identity: Identity { database_id: view.database_id.clone(), ..Identity::default() },
            status: Status::Created,
            node_id: String::new(),
            start_scn: *scn,
            restart_scn: Some(THEN),
            capture_scn: None,
            applied: String::new(),
            error: String::new(),
            internal: false,
            config: Some(Arc::default()),
            sent: Some(Default::default()),
        };
        rows.insert(name.clone(), row);
    }
    let Some(row) = rows.get_mut(name) else { return };
    match (call, row.config.as_mut().map(Arc::make_mut)) {
        (Call::Start, _) => (row.status, row.node_id) = (Status::Started, node_id.into()),
        (Call::Stop { force: false }, _) => row.status = Status::Stopped,
        (Call::Drop, _) => drop(rows.remove(name)),
        (Call::AddTables(added), Some(config)) => {
            config.scope.tables.extend(added.tables.iter().cloned());
            config.scope.schemas.extend(added.schemas.iter().cloned());
        }
        (Call::DropTables(removed), Some(config)) => config.scope = config.scope.minus(removed),
        (Call::SetParameter(parameter, value), Some(config)) => drop(config.parameters.insert(*parameter, *value)),
        _ => {}
    }
}
