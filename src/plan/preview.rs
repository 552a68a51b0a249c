//! What a suspended resource would have done: the same planner, run on a world that is imagined on.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::jiff::SignedDuration;

use super::{
    children::{Child, Health, Pod},
    decide,
    memory::Memory,
    pass::Pass,
    resource::Resource,
    state::{Reason, State},
    step::{Step, Subject},
    text::cut,
    world::World,
};
use crate::{
    api::{FINALIZER, Key, Kind, Object},
    yashan::{
        call::Call,
        names::{Scn, ServerName},
        view::{Identity, Row, Status, View},
    },
};

/// More than the longest way from any state to any other.
const ROUNDS: usize = 20;
const LINES: usize = 30;
/// The reason of the event for an adoption, which takes no call and is a step all the same.
pub const ADOPTED: &str = "Adopted";
/// Stands for an SCN that is only known when the call is made.
const THEN: Scn = Scn(i64::MAX);

#[derive(Default)]
pub struct Preview {
    pub steps: Vec<String>,
    /// Where the resource would stand after them.
    pub state: Option<State>,
}

pub fn of_suspended(world: &World, memory: &Memory) -> BTreeMap<Key, Preview> {
    let Some(database) = &world.database else { return BTreeMap::new() };
    let restored = world.ledger.iter().flatten().any(|ledger| ledger.database_uid != database.meta.id.uid);
    let suspended: Vec<_> =
        world.resources.iter().filter(|it| it.spec.suspend || database.spec.suspend || restored).collect();
    let mut previews: BTreeMap<_, _> = suspended.iter().map(|it| (it.key().clone(), Preview::default())).collect();
    if previews.is_empty() {
        return previews;
    }
    let (mut world, mut memory) = (world.clone(), memory.clone());
    // Nothing is under way, no call is in doubt, and every standby has replayed.
    world.busy.clear();
    memory.tracks.retain(|subject, _| *subject == Subject::Dictionary);
    for view in views(&mut world) {
        (view.at, view.scn) = (view.at + SignedDuration::from_hours(24), THEN);
    }
    let mut last = BTreeMap::new();
    for _ in 0..ROUNDS {
        let mut pass = Pass::new(&world, &mut memory, true);
        decide(&mut pass);
        for (key, preview) in &mut previews {
            preview.state = pass.states.remove(key);
        }
        for notice in pass.notices.iter().filter(|notice| notice.reason == ADOPTED) {
            if let Some(preview) = previews.get_mut(&notice.about.key) {
                preview.steps.push("adopt the existing service, at its position".into());
            }
        }
        let (mut jobs, ledger) = (pass.jobs, pass.ledger);
        jobs.retain(|job| last.insert(job.subject.clone(), job.steps.clone()).as_ref() != Some(&job.steps));
        if jobs.is_empty() {
            break;
        }
        world.ledger = Ok(Some(ledger));
        for job in &jobs {
            let preview = job
                .about
                .as_ref()
                .filter(|about| about.kind == Kind::Service)
                .and_then(|about| previews.get_mut(&about.key));
            if let Some(preview) = preview {
                let lines = job.steps.iter().filter(|step| step.is_visible());
                preview.steps.extend(
                    lines.map(|step| cut(&step.to_string().replace(&THEN.to_string(), "<the current SCN>"), 4500)),
                );
            }
            job.steps.iter().for_each(|step| imagine(&mut world, step));
            memory.finish(job, &Ok(()), world.now);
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

fn views(world: &mut World) -> impl Iterator<Item = &mut View> {
    world.views.values_mut().flatten().map(Arc::make_mut)
}

/// Changes the world as a step that works would.
fn imagine(world: &mut World, step: &Step) {
    match step {
        Step::Call { instance, service, call } => {
            let node_id = world
                .views
                .get(instance)
                .into_iter()
                .flatten()
                .map(|view| view.settings.node_id.clone())
                .collect::<String>();
            views(world).for_each(|view| imagine_call(view, service, call, &node_id));
        }
        Step::Drop { service, .. } => views(world).for_each(|view| imagine_call(view, service, &Call::Drop, "")),
        Step::Finalizer { object, keep: true, .. } => {
            for resource in world.resources.iter_mut().filter(|it| it.meta.id == *object) {
                let mut meta = resource.meta.clone();
                meta.finalizers.push(FINALIZER.into());
                let (spec, status) = (resource.spec.clone(), resource.status.clone());
                *resource = Arc::new(Resource::new(Object { meta, spec, status }));
            }
        }
        Step::Create { kind: Kind::Pod, key, object } => {
            world.pods.insert(key.clone(), Arc::new(Pod { health: Health::Ready, ..Pod::new(object) }));
        }
        Step::Create { kind, key, object } | Step::Replace { kind, key, object } => {
            world.children.insert((*kind, key.clone()), Arc::new(Child::new(*kind, object)));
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
            identity: Identity::default(),
            status: Status::Created,
            node_id: String::new(),
            start_scn: *scn,
            restart_scn: THEN,
            capture_scn: None,
            applied: String::new(),
            error: String::new(),
            internal: false,
            config: Some(Arc::default()),
            sent: None,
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
