//! The verdict on a YStreamService, from the steps that the planner would take for it.

use super::{comparison::Comparison, effect::Verdict};
use crate::{
    api::{DeletionPolicy, Key, Kind, Ownership},
    plan::{
        explain,
        facts::preflight,
        predict::course::{Course, PredictedStep, TakeOver},
        resource::Resource,
        state::{Obstacle, OwnershipObstacle, Reason, Standing, State, Work},
        step::{Step, StepKind},
    },
    yashan::call::Procedure,
};

const ADOPTION_BLOCKED: &str = "its service's tables differ from spec.scope, and the plan cannot read them. An \
                                adoption is refused if it would remove a table; take the scope from ystream-operator \
                                export";

pub struct Judgement {
    pub verdict: Verdict,
    /// Why, for people.
    pub lines: Vec<String>,
    /// The reason of the state whose message is among those lines.
    pub quotes: Option<Reason>,
}

impl Judgement {
    fn plain(verdict: Verdict) -> Self {
        Self { verdict, lines: Vec::new(), quotes: None }
    }

    fn because(verdict: Verdict, line: impl Into<String>) -> Self {
        Self { verdict, lines: vec![line.into()], quotes: None }
    }

    /// With the reason for a step, if the course has that step.
    fn for_step(verdict: Verdict, step: Option<&PredictedStep>) -> Self {
        match step {
            Some(step) => Self { quotes: step.state.as_ref().map(State::reason), ..Self::because(verdict, &step.why) },
            None => Self::plain(verdict),
        }
    }

    fn refused(reason: Reason, why: &str) -> Self {
        Self::because(Verdict::Refused, format!("{}: {why}", reason.name()))
    }
}

/// `loss` says how the resource's service loses its position, if it does.
pub fn judge(comparison: &Comparison, resource: &Resource, course: &Course, loss: Option<String>) -> Judgement {
    if let Some(loss) = loss {
        let mut judgement = Judgement::because(Verdict::LosesPosition, loss);
        judgement.lines.extend(how_to_keep(comparison, resource));
        return judgement;
    }
    if !comparison.after.remaining.contains(resource.key()) {
        return deleted(comparison, resource.key());
    }
    let Some(state) = &course.state else { return Judgement::plain(Verdict::Updated) };
    if let Some(judgement) = held_up(comparison, resource, state) {
        return judgement;
    }
    match &course.take_over {
        Some(TakeOver::Move { from }) => return moved_here(comparison, from),
        Some(TakeOver::Adoption) => return adopted(resource, course),
        None => {}
    }
    if course.has_call(Procedure::Create) {
        return created(comparison, resource);
    }
    if state.reason() == Reason::NotCreated && resource.status.conditions.is_empty() {
        return Judgement::because(Verdict::New, explain::state(state));
    }
    edited(course)
}

/// For a resource that does not end up as it is declared.
fn held_up(comparison: &Comparison, resource: &Resource, state: &State) -> Option<Judgement> {
    if let State::Blocked(Obstacle::Ownership(who, obstacle)) = state
        && let OwnershipObstacle::MovedAway { owner, way_back } = &**obstacle
        && comparison.service_of(resource.key()).is_some()
    {
        let line = explain::will_move(who, owner, *way_back);
        return Some(Judgement { quotes: Some(Reason::Moved), ..Judgement::because(Verdict::Moved, line) });
    }
    match state.reason() {
        Reason::Suspended => Some(suspended(comparison, resource)),
        reason @ Reason::AdoptionBlocked => Some(Judgement::refused(reason, ADOPTION_BLOCKED)),
        _ if state.standing() == Standing::Ready || is_no_fault_of_the_change(comparison, resource, state) => None,
        reason => Some(Judgement::refused(reason, &explain::state(state))),
    }
}

/// A resource that is not edited, and is held up for the same reason without the change.
fn is_no_fault_of_the_change(comparison: &Comparison, resource: &Resource, state: &State) -> bool {
    let before = comparison.before.courses.get(resource.key());
    !comparison.is_edited(resource) && before.is_some_and(|course| course.ends_in(state.reason()))
}

/// For a resource that keeps the service that it has.
fn edited(course: &Course) -> Judgement {
    let stop = course.first(StepKind::Call(Procedure::Stop));
    let starts = course.has_call(Procedure::Start);
    let makes_pod = course.has(StepKind::Write(Kind::Pod));
    if makes_pod && stop.is_some_and(|stop| matches!(stop.work(), Some(Work::ClearingOldClient))) {
        return Judgement::for_step(Verdict::NewPod, course.first(StepKind::Delete));
    }
    if stop.is_some() && starts {
        // The effect lists such edits, and they are reason enough.
        let edits = [Procedure::AddTables, Procedure::DropTables, Procedure::SetParameter];
        if edits.into_iter().any(|edit| course.has_call(edit)) {
            return Judgement::plain(Verdict::OneStop);
        }
        return Judgement::for_step(Verdict::OneStop, stop);
    }
    if stop.is_some() {
        return Judgement::because(Verdict::Stopped, "it keeps its position, and still holds archives");
    }
    if starts {
        return Judgement::because(Verdict::Started, "it resumes at its position");
    }
    let verdict = if makes_pod { Verdict::NewPod } else { Verdict::Updated };
    Judgement::for_step(verdict, course.first(StepKind::Delete))
}

fn adopted(resource: &Resource, course: &Course) -> Judgement {
    let pause = match (course.has_call(Procedure::Stop), course.has_call(Procedure::Start)) {
        (true, true) => "with one stop",
        (true, false) => "and is stopped",
        (false, true) => "and is started",
        (false, false) => "with no package call",
    };
    Judgement::because(Verdict::Adopted, format!("{} is taken over at its position, {pause}", resource.name))
}

fn moved_here(comparison: &Comparison, from: &Key) -> Judgement {
    let line = format!("takes over the service of YStreamService {from}, with its position and history");
    let mut judgement = Judgement::because(Verdict::Moved, line);
    if is_lost_if_pruned_first(comparison, from) {
        judgement.lines.push(format!(
            "WARNING: if {from} is deleted before this resource is applied, as Argo CD does without PruneLast=true, \
             its position is lost. Remove garbageCollection.deletionGrace: 0s from the YashanDatabase first"
        ));
    }
    judgement
}

/// The plan has the files applied before anything is pruned. A tool may take the other order.
fn is_lost_if_pruned_first(comparison: &Comparison, key: &Key) -> bool {
    let Some(resource) = comparison.change.resource(key) else { return false };
    let Some(database) = &comparison.stored.database else { return false };
    resource.meta.deleting
        && resource.spec.deletion_policy == DeletionPolicy::Delete
        && resource.move_to().is_none()
        && database.spec.garbage_collection.deletion_grace.0.is_zero()
}

fn created(comparison: &Comparison, resource: &Resource) -> Judgement {
    let stored = comparison.stored;
    // The prediction takes the database to be well. Its status knows better.
    let prerequisites = stored.database.iter().flat_map(|database| &database.status.prerequisites);
    let unmet: Vec<_> = prerequisites.filter(|finding| resource.is_blocked_by(finding)).collect();
    if !unmet.is_empty() {
        return Judgement::refused(Reason::PreflightFailed, &preflight::summary(unmet, 0));
    }
    let mut judgement = Judgement::plain(Verdict::New);
    for name in stored.ledger.existing() {
        let was_its_own = stored.ledger.claims.get(name).is_some_and(|claim| claim.owner == *resource.key());
        if was_its_own && *name != resource.name {
            judgement.lines.push(format!(
                "WARNING: {name}, which belonged to an earlier resource of this name, is not resumed, because \
                 serverName differs"
            ));
        }
    }
    judgement
}

fn suspended(comparison: &Comparison, resource: &Resource) -> Judgement {
    let Some(held) = comparison.after.held_back.get(resource.key()) else {
        return Judgement::plain(Verdict::Suspended);
    };
    let mut held = held.clone();
    if !held.course.steps.iter().all(|predicted| publishes_address(&predicted.step)) {
        held.course.steps.retain(|predicted| !publishes_address(&predicted.step));
    }
    let mut waiting = held.lines();
    if let Some(state) = &held.course.state
        && state.is_stalled()
    {
        waiting.push(match state.reason() {
            Reason::AdoptionBlocked => format!("perhaps stall: {ADOPTION_BLOCKED}"),
            _ => format!("stall: {}", explain::state(state)),
        });
    }
    if waiting.is_empty() && !resource.meta.deleting {
        return Judgement::plain(Verdict::Updated);
    }
    let mut judgement = Judgement::plain(Verdict::Suspended);
    judgement.lines = waiting.iter().map(|line| format!("without suspend it would: {line}")).collect();
    judgement
}

/// Whether a step is about the ConfigMap, the Service or the EndpointSlice. Those only follow the stream.
fn publishes_address(step: &Step) -> bool {
    let kind = match step {
        Step::Create(_, manifest) | Step::Replace(_, manifest) => manifest.kind(),
        Step::Delete(object) => object.kind,
        _ => return false,
    };
    matches!(kind, Kind::ConfigMap | Kind::DnsService | Kind::EndpointSlice)
}

/// For a resource that goes, and loses no position.
fn deleted(comparison: &Comparison, key: &Key) -> Judgement {
    let remaining = comparison.service_of(key).and_then(|name| comparison.after.services.get_key_value(name));
    let Some((name, service)) = remaining else { return Judgement::because(Verdict::Deleted, "it has no service") };
    if service.ownership == Ownership::Managed
        && let Some(owner) = &service.owner
    {
        return Judgement::because(Verdict::Moved, format!("{name} continues under YStreamService {owner}"));
    }
    let line = if let Some(other) = &service.named_by {
        format!("{name} keeps its position, because YStreamService {other} names it")
    } else if service.ownership == Ownership::Retained {
        format!("{name} is retained with its position, and still holds archives")
    } else {
        format!("{name} keeps its position and holds archives, as long as no rule drops it")
    };
    Judgement::because(Verdict::Deleted, line)
}

/// What to add to the news that a resource's service loses its position.
fn how_to_keep(comparison: &Comparison, resource: &Resource) -> Option<String> {
    let service = comparison.service_of(resource.key())?;
    let claim = comparison.stored.ledger.claims.get(service)?;
    if comparison.other_database().is_some() {
        return None;
    }
    if !resource.meta.deleting {
        if resource.spec.incarnation <= claim.incarnation {
            return None;
        }
        let old = claim.incarnation;
        return Some(format!("spec.incarnation is raised from {old}; its client will need a new snapshot"));
    }
    if let Some(successor) =
        comparison.resources.iter().find(|other| other.moved_from().as_ref() == Some(resource.key()))
    {
        return Some(format!("YStreamService {} cannot take the service over; correct that resource", successor.key()));
    }
    let adds_a_resource = comparison.change.resources.iter().any(|it| comparison.stored_resource(it.key()).is_none());
    if adds_a_resource {
        return Some(format!(
            "if a new resource replaces this resource, give the new resource movedFrom: {{name: {}}}",
            resource.key().name
        ));
    }
    Some("to keep the service, set deletionPolicy: Retain in an earlier change".into())
}
