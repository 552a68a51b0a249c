//! What would happen: the same planner, run on a world in which every step works at once.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::jiff::SignedDuration;
use serde::Deserialize;

use super::{
    children::{Child, Health, Pod},
    commit,
    memory::Memory,
    moves,
    state::State,
    step::{Job, Manifest, Notice, Step},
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
const ROUNDS: usize = 30;
/// Stands for an SCN that is only known when the call is made.
const THEN: Scn = Scn(i64::MAX);

/// What became of one YStreamService.
#[derive(Clone, Default)]
pub struct Course {
    /// It took a service over, which takes no call: from this resource by a move, or else by adoption.
    pub took_over: Option<Option<Key>>,
    /// Those that change something, each with its reason.
    pub steps: Vec<(Step, String)>,
    /// Where it would stand after them.
    pub state: Option<State>,
}

pub struct Played {
    pub courses: BTreeMap<Key, Course>,
    pub notices: Vec<Notice>,
    pub world: World,
    pub memory: Memory,
}

/// Plans until that gives nothing new. `also` is what else follows from a step.
pub fn play(mut world: World, mut memory: Memory, also: impl Fn(&mut World, &Step)) -> Played {
    (world.busy, world.crowded, world.intervals.fresh) = (BTreeSet::new(), false, SignedDuration::MAX);
    // Every standby has caught up.
    views(&mut world).for_each(|view| (view.at, view.scn) = (view.at + SignedDuration::from_hours(24), THEN));

    // Every transaction has ended.
    if let Some(dictionary) = world.dictionary.as_mut().map(Arc::make_mut) {
        dictionary.scns = THEN..THEN;
        dictionary.transactions.iter_mut().chain(&mut dictionary.cluster_transactions).for_each(Vec::clear);
    }
    let (mut courses, mut all_notices, mut last) = (BTreeMap::<_, Course>::new(), Vec::new(), BTreeMap::new());
    for _ in 0..ROUNDS {
        world = moves::name_services(&world).into_owned();
        let (after, mut decisions, mut jobs) = commit::run(&world, memory);
        for resource in &world.resources {
            let course = courses.entry(resource.key().clone()).or_default();
            course.state = decisions.services.remove(resource.key());
            let claim = after.claim_of(resource).filter(|_| decisions.adopted.contains(&resource.name));
            let earlier = world.ledger().and_then(|ledger| ledger.claims.get(&resource.name)).map(|it| &it.owner);
            course.took_over =
                claim.map(|it| it.moves.from.clone().filter(|from| Some(from) == earlier)).or(course.took_over.take());
        }
        let (ledger, mut notices);
        (ledger, memory, notices) = (after.ledger, after.memory, after.notices);
        all_notices.append(&mut notices);
        world.ledger = world.ledger.map(|_| Some(ledger.into()));
        jobs.iter().for_each(|job| memory.finish(job, &Ok(()), world.clock.now));
        jobs.retain(|job| last.insert(job.subject.clone(), job.steps.clone()).as_ref() != Some(&job.steps));
        if jobs.is_empty() {
            break;
        }
        for Job { about, why, steps, .. } in jobs {
            for step in &steps {
                imagine(&mut world, step);
                also(&mut world, step);
            }
            let course =
                about.filter(|about| about.kind == Kind::Service).and_then(|about| courses.get_mut(&about.key));
            let visible = steps.into_iter().filter(Step::is_visible).map(|step| (step, why.clone()));
            if let Some(course) = course {
                course.steps.extend(visible);
            }
        }
    }
    Played { courses, notices: all_notices, world, memory }
}

impl Course {
    /// For people.
    pub fn lines(&self) -> Vec<String> {
        let first = self.took_over.as_ref().map(|from| match from {
            Some(from) => format!("take the service over from YStreamService {from}, at its position"),
            None => "adopt the existing service, at its position".into(),
        });
        let line = |(step, why): &(Step, String)| {
            let stops = matches!(step, Step::Call { call: Call::Stop { .. }, .. });
            let text = if stops { format!("{step}: {why}") } else { step.to_string() };
            super::text::line(&text.replace(&THEN.to_string(), "<the current SCN>"), 4500)
        };
        first.into_iter().chain(self.steps.iter().map(line)).collect()
    }
}

pub fn views(world: &mut World) -> impl Iterator<Item = &mut View> {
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
        Step::Finalizer { object, .. } => {
            // Its pod goes with it.
            for gone in world.resources.extract_if(.., |it| it.meta.id == *object) {
                world.pods.remove(&gone.children.pod);
            }
        }
        Step::Create(key, Manifest::Pod(pod)) => {
            let pod = Pod::new(&Deserialize::deserialize(&pod["metadata"]).unwrap_or_default(), &Default::default());
            world.pods.insert(key.clone(), Arc::new(Pod { health: Health::Ready, ..pod }));
        }
        Step::Create(key, manifest) | Step::Replace(key, manifest) => {
            world.children.extend(Child::new(manifest).map(|child| ((manifest.kind(), key.clone()), child.into())));
        }
        Step::MendPod(id, metadata) => {
            let Pod { template, sources, .. } = Pod::new(metadata, &Default::default());
            if let Some(pod) = world.pods.get_mut(&id.key).map(Arc::make_mut) {
                (pod.owned, pod.template, pod.sources) = (true, template, sources);
            }
        }
        Step::Delete(object) if object.kind == Kind::Pod => drop(world.pods.remove(&object.key)),
        Step::Hurry(pod, _) => drop(world.pods.remove(&pod.key)),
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
            listed_at: view.at,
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
            config.scope.tables.extend(added.tables.iter());
            config.scope.schemas.extend(added.schemas.iter().cloned());
        }
        (Call::DropTables(removed), Some(config)) => config.scope = config.scope.minus(removed),
        (Call::SetParameter(parameter, value), Some(config)) => drop(config.parameters.insert(*parameter, *value)),
        _ => {}
    }
}
