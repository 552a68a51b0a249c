//! Plays the rules forward. Only this file of `predict` runs the planner.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::jiff::SignedDuration;

use super::{
    apply::{FUTURE_SCN, apply_step, views_mut},
    clients::Clients,
    course::{Course, PredictedStep, TakeOver},
};
use crate::{
    api::{Key, Kind},
    plan::{
        commit::{self, Decided},
        facts::Facts,
        memory::Memory,
        naming,
        observe::observe,
        resource::Resource,
        state::Told,
        step::{Job, Step, Subject},
        world::World,
    },
};

/// More passes than the longest way from any state to any other takes.
const MOST_PASSES: usize = 30;

/// How far a prediction looks.
#[derive(Clone, Copy)]
pub enum Horizon {
    /// No rule runs. The prediction has only the facts.
    Now,
    /// The rules decide once, and no step is taken.
    NextPass,
    /// Every step works at once, and passes follow until one has nothing new to do.
    End,
}

pub struct Prediction<'w> {
    /// The world at the horizon, and what is true there.
    pub world: &'w World,
    pub facts: Facts<'w>,
    /// What happens to each YStreamService on the way there.
    pub courses: BTreeMap<Key, Course>,
    /// The events on the way there.
    pub news: Vec<Told>,
}

/// Leaves `world` as it is at the horizon.
pub fn predict(world: &mut World, memory: Memory, horizon: Horizon) -> Prediction<'_> {
    let mut journal = Journal::default();
    let memory = match horizon {
        Horizon::End => run_to_the_end(world, memory, &mut journal),
        Horizon::Now | Horizon::NextPass => memory,
    };
    name_services(world);
    let world = &*world;
    let facts = match horizon {
        Horizon::NextPass => run_pass(world, memory, &mut journal).facts,
        Horizon::Now | Horizon::End => observe(world, world.ledger().cloned().unwrap_or_default(), memory).facts,
    };
    Prediction { world, facts, courses: journal.courses, news: journal.news }
}

/// Gives each resource the name of its service, which a move may have brought, and each name its meaning.
pub fn name_services(world: &mut World) {
    *world = naming::apply(world).into_owned();
}

/// What has happened so far.
#[derive(Default)]
struct Journal {
    courses: BTreeMap<Key, Course>,
    news: Vec<Told>,
}

impl Journal {
    /// Adds a job's steps to the course of the resource that it is about.
    fn add_job(&mut self, job: Job) {
        let Some(about) = job.about.filter(|about| about.kind == Kind::Service) else { return };
        let Some(course) = self.courses.get_mut(&about.key) else { return };
        for step in job.steps.into_iter().filter(Step::is_visible) {
            course.steps.push(PredictedStep { step, why: job.why.clone(), state: course.state.clone() });
        }
    }
}

fn run_pass<'w>(world: &'w World, memory: Memory, journal: &mut Journal) -> Decided<'w> {
    let mut decided = commit::run(world, memory);
    for resource in &world.resources {
        let course = journal.courses.entry(resource.key().clone()).or_default();
        course.state = decided.decisions.services.remove(resource.key());
        if decided.taken_over.contains(&resource.name)
            && let Some(take_over) = take_over(&decided.facts, resource)
        {
            course.take_over = Some(take_over);
        }
    }
    journal.news.append(&mut decided.news);
    decided
}

/// How a resource got the service that changed hands in this pass. `None` if another resource got it.
fn take_over(facts: &Facts, resource: &Resource) -> Option<TakeOver> {
    let claim = facts.claim_of(resource)?;
    let claim_before = facts.database.earlier_ledger.and_then(|ledger| ledger.claims.get(&resource.name));
    match (&claim.moves.from, claim_before) {
        (Some(from), Some(before)) if *from == before.owner => Some(TakeOver::Move { from: from.clone() }),
        _ => Some(TakeOver::Adoption),
    }
}

/// Returns the memory at the end.
fn run_to_the_end(world: &mut World, mut memory: Memory, journal: &mut Journal) -> Memory {
    let mut clients = Clients::of(world);
    end_all_waits(world);
    let mut last_steps: BTreeMap<Subject, Vec<Step>> = BTreeMap::new();
    for _ in 0..MOST_PASSES {
        name_services(world);
        let Decided { facts, jobs, .. } = run_pass(world, memory, journal);
        let ledger = facts.ledger;
        memory = facts.memory;
        if world.ledger.is_ok() {
            world.ledger = Ok(Some(Arc::new(ledger)));
        }

        let mut progressed = false;
        for job in jobs {
            memory.finish(&job, &Ok(()), world.clock.now);
            // A step that leaves no trace in the world, such as a reading, is asked for in every pass.
            let previous = last_steps.insert(job.subject.clone(), job.steps.clone());
            if previous.as_ref() == Some(&job.steps) {
                continue;
            }
            for step in &job.steps {
                apply_step(world, step);
                clients.follow(world, step);
            }
            journal.add_job(job);
            progressed = true;
        }
        if !progressed && !clients.stop_lingering(world) {
            break;
        }
    }
    clients.come_back(world);
    memory
}

/// The clock stands still in a prediction, so whatever only takes time is taken to be over.
fn end_all_waits(world: &mut World) {
    world.busy.clear();
    world.crowded = false;
    world.intervals.late_call = SignedDuration::ZERO;
    world.unread.clear();
    // The last check of the tables stays fresh.
    world.intervals.fresh = SignedDuration::MAX;
    // Every standby has caught up.
    for view in views_mut(world) {
        view.at = view.at + SignedDuration::from_hours(24);
        view.scn = FUTURE_SCN;
    }
    // Every transaction has ended.
    if let Some(dictionary) = &mut world.dictionary {
        let dictionary = Arc::make_mut(dictionary);
        dictionary.scns = FUTURE_SCN..FUTURE_SCN;
        if let Ok(open) = &mut dictionary.transactions {
            open.clear();
        }
        if let Ok(open) = &mut dictionary.cluster_transactions {
            open.clear();
        }
    }
}
