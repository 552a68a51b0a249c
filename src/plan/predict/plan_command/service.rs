//! The effect on a YStreamService: its verdict, its steps, and what else its team should know.

use std::collections::BTreeSet;

use super::{
    cautions,
    comparison::Comparison,
    effect::{Effect, Verdict},
    outcome::Outcome,
    template, unchecked, verdict,
};
use crate::{
    api::{Key, Kind, OnRecreate, condition},
    plan::{
        explain,
        predict::{
            course::Course,
            pending_steps::HeldBack,
            stored::{Content, login_parts, unknown_table},
        },
        resource::{Part, Resource},
        state::{News, State, Work},
        step::{Notice, Step, StepKind},
        text::few,
    },
    yashan::call::{Call, Procedure},
};

const NEW_FILTER: &str = "changes scope.clientFilter: tables that it now leaves out are no longer read or checked, and \
                          tables that it lets in get no backfill";
const CLIENT_PAUSES: &str = "its client pauses until the new pod runs. If a client has attached by then, the service is \
                             also stopped and started, at its position";
const CLEARS_CLIENT: &str = "the service is stopped and started at its position, because the database counts the old \
                             client for a while";
const UNKNOWN_TABLES: &str = "its tables differ from the spec; the plan cannot show which tables, because it does not \
                              read the database";

/// `None` for a resource that is not in the change, and that it does not affect.
pub fn effect(comparison: &Comparison, resource: &Resource) -> Option<Effect> {
    let key = resource.key();
    let old = comparison.stored_resource(key);
    let is_edited = comparison.is_edited(resource);
    let loss = match comparison.service_of(key) {
        Some(service) if is_edited || comparison.is_safe_today(service) => comparison.loss(service),
        _ => None,
    };
    let course = stream_course(&comparison.after, key);
    let is_affected = is_edited
        || loss.is_some()
        || !is_same(&course, &stream_course(&comparison.before, key))
        || held_steps(&comparison.after, key) != held_steps(&comparison.before, key);
    let doubts = doubts_about_client(comparison, resource);
    let cautions = cautions::of_service(comparison, resource);
    if !is_affected && doubts.is_empty() && cautions.is_empty() && comparison.change.resource(key).is_none() {
        return None;
    }

    let mut effect = Effect::new(Kind::Service, key, Verdict::Unchanged, []);
    let mut quoted_reason = None;
    if is_affected {
        let judgement = verdict::judge(comparison, resource, &course, loss);
        effect.verdict = judgement.verdict;
        effect.details = judgement.lines;
        quoted_reason = judgement.quotes;
        template::check(&mut effect, old, resource);
        add_steps(&mut effect, &course);
        for warning in warnings(comparison, resource, effect.verdict) {
            effect.details.push(warning.message);
        }
        add_effects_on_client(&mut effect, old, resource, &course);
        if effect.verdict < Verdict::Deleted || effect.verdict == Verdict::LosesPosition {
            effect.unchecked = unchecked::of_service(old, resource, &course);
        }
    }
    if effect.verdict < Verdict::NewPod {
        effect.details.extend(doubts);
    }
    if effect.verdict != Verdict::LosesPosition {
        effect.details.extend(cautions);
        effect.details.extend(coming_drops(comparison, key));
    }
    if effect.verdict < Verdict::Deleted
        && let Some(ready) = old.and_then(|old| condition(&old.status.conditions, "Ready"))
        && ready.status != "True"
        && quoted_reason.is_none_or(|reason| reason.name() != ready.reason)
    {
        effect.details.push(format!("it is not Ready now ({}): {}", ready.reason, ready.message));
    }
    Some(effect)
}

/// What may restart a client that is there, and is not among the operator's predicted steps.
fn doubts_about_client(comparison: &Comparison, resource: &Resource) -> Vec<String> {
    let surroundings = &comparison.change.surroundings;
    let mut doubts = Vec::new();
    if comparison.service_of(resource.key()).is_none() {
        return doubts;
    }
    let login = resource.capture_secret().into_iter().flat_map(|source| login_parts(&source));
    let parts = login.chain(resource.followed().map(|(part, _)| part));
    let unknown = parts.filter(|part| surroundings.content(part) == Content::Unknown);
    let objects: BTreeSet<_> = unknown.map(|part| Part { key: None, ..part }).collect();
    if !objects.is_empty() {
        let objects = few(objects, ", ");
        doubts.push(format!("the plan cannot compare {objects} with the cluster's. New content replaces the pod"));
    }
    if let Some(id) = resource.connector() {
        match surroundings.connectors.get(&id).map(|given| given.content) {
            Some(Content::Edited) => doubts.push(format!("{id} gets a new configuration, which restarts its task")),
            Some(Content::Unknown) => {
                doubts.push(format!("the plan cannot compare {id} with the cluster's. An edit restarts its task"));
            }
            _ => {}
        }
    }
    doubts
}

/// A drop that is due without the change too, or of a service that the resource does not have yet.
fn coming_drops(comparison: &Comparison, key: &Key) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, service) in &comparison.after.services {
        if let Some(due) = service.due.as_ref().filter(|_| service.owner.as_ref() == Some(key)) {
            lines.push(format!("WARNING: {name} is dropped at about {}, if by then {}", due.at, due.rule));
        }
    }
    lines
}

/// The steps that `suspend` holds back, if any.
fn held_steps(outcome: &Outcome, key: &Key) -> Vec<String> {
    outcome.held_back.get(key).map(HeldBack::lines).unwrap_or_default()
}

/// A resource's course with only those steps that touch the stream.
fn stream_course(outcome: &Outcome, key: &Key) -> Course {
    let mut course = outcome.courses.get(key).cloned().unwrap_or_default();
    course.steps.retain(|predicted| touches_stream(&predicted.step));
    course
}

/// The calls do, the making and deleting of the pod, and the steering of the connector.
fn touches_stream(step: &Step) -> bool {
    match step {
        Step::Delete(object) => object.kind == Kind::Pod,
        Step::Steer { .. } => true,
        _ => step.changes().is_some() || step.kind() == StepKind::Write(Kind::Pod),
    }
}

/// Whether the two take the same steps to the same end.
fn is_same(one: &Course, other: &Course) -> bool {
    let end = |course: &Course| course.state.as_ref().map(State::label);
    one.take_over == other.take_over
        && one.steps.len() == other.steps.len()
        && one.steps.iter().zip(&other.steps).all(|(one, other)| is_same_step(&one.step, &other.step))
        && end(one) == end(other)
}

/// A pod that is made in any case is no further pause for its client, whatever its manifest has.
fn is_same_step(one: &Step, other: &Step) -> bool {
    match (one, other) {
        (Step::Create(one_pod, _), Step::Create(other_pod, _)) => one_pod == other_pod,
        _ => one == other,
    }
}

/// Adds the steps, and what they do to the service's tables and parameters.
fn add_steps(effect: &mut Effect, course: &Course) {
    let mut course = course.clone();
    let mut remarks = Vec::new();
    if has_unknown_tables(&course) {
        hide_table_edits(&mut course);
        remarks.push(UNKNOWN_TABLES.into());
    }
    // The tables and parameters of a new service are no edit.
    if !course.has_call(Procedure::Create) {
        for call in course.calls() {
            match call {
                Call::AddTables(scope) => effect.tables_added.extend(scope.names()),
                Call::DropTables(scope) => effect.tables_removed.extend(scope.names()),
                Call::SetParameter(parameter, value) => {
                    remarks.push(format!("sets {} to {}", parameter.name(), parameter.spell(*value)));
                }
                _ => {}
            }
        }
    }
    if !effect.tables_added.is_empty() {
        effect.details.push(format!("adds {}, with no backfill", few(&effect.tables_added, ", ")));
    }
    if !effect.tables_removed.is_empty() {
        effect.details.push(format!("removes {}", few(&effect.tables_removed, ", ")));
    }
    effect.details.extend(remarks);
    effect.stops = course.has_call(Procedure::Stop);
    effect.steps = course.lines();
}

fn has_unknown_tables(course: &Course) -> bool {
    let unknown = unknown_table();
    course.calls().any(|call| matches!(call, Call::DropTables(scope) if scope.tables.contains(&unknown)))
}

/// Those calls, and the reason for the stop, would name tables that are made up.
fn hide_table_edits(course: &mut Course) {
    course.steps.retain(|it| !matches!(it.step.kind(), StepKind::Call(Procedure::AddTables | Procedure::DropTables)));
    for predicted in &mut course.steps {
        predicted.why = UNKNOWN_TABLES.into();
    }
}

/// The warnings that the resource would get.
fn warnings(comparison: &Comparison, resource: &Resource, verdict: Verdict) -> Vec<Notice> {
    if verdict == Verdict::LosesPosition {
        return Vec::new();
    }
    let all = comparison.after.news.iter().filter(|told| told.about == resource.meta.id);
    // A drop that is due is told as a loss. A warning of a gap would give a position that is made up.
    let own = all.filter(|told| !matches!(*told.news, News::CollectionDue(_) | News::GapOpened { .. }));
    own.map(explain::news::notice).filter(|notice| notice.warning).collect()
}

fn add_effects_on_client(effect: &mut Effect, old: Option<&Resource>, resource: &Resource, course: &Course) {
    let has_new_filter = old.is_some_and(|old| old.spec.scope.client_filter != resource.spec.scope.client_filter);
    if has_new_filter && effect.verdict < Verdict::Refused {
        effect.details.push(NEW_FILTER.into());
    }
    if !effect.tables_added.is_empty() || (has_new_filter && effect.verdict < Verdict::Refused) {
        effect.details.push(format!("for the rows that such a table already has, see {}", explain::LOADING_ROWS));
    }
    if let Some(connector) = &resource.spec.connector
        && effect.verdict == Verdict::LosesPosition
        && !resource.meta.deleting
    {
        effect.details.push(match connector.on_recreate {
            OnRecreate::Stall => format!("connector {} then stays stopped until its offsets are reset", connector.name),
            OnRecreate::ResetOffsets => format!("the offsets of connector {} are then reset", connector.name),
        });
    }
    let replaces_pod =
        matches!(effect.verdict, Verdict::NewPod | Verdict::Moved) && course.has(StepKind::Write(Kind::Pod));
    if replaces_pod {
        let clears_client = course.steps.iter().any(|step| matches!(step.work(), Some(Work::ClearingOldClient)));
        effect.details.push(if clears_client { CLEARS_CLIENT } else { CLIENT_PAUSES }.into());
    }
}
