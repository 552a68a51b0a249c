//! The verdict on a YStreamService, from the steps that the planner would take for it.

use super::{Comparison, Effect, Verdict, differs, outcome::Outcome, sketch::unknown_table};
use crate::{
    api::{DeletionPolicy, Key, Kind, Ownership, condition},
    plan::{
        facts::preflight,
        imagine::Course,
        resource::Resource,
        state::{Reason, Standing},
        step::{Step, StepKind},
        text::few,
    },
    yashan::call::{Call, Procedure},
};

const NEW_FILTER: &str = "changes scope.clientFilter: tables that it now leaves out are no longer read or checked, and \
                          tables that it lets in get no backfill";
const LINGERS: &str = "its client pauses until the new pod runs. If the database still shows the old client as \
                       attached, the service is also stopped and started, and keeps its position";

/// `None` for a resource that is not in the change, and that it does not affect.
pub fn effect(comparison: &Comparison, resource: &Resource) -> Option<Effect> {
    let Comparison { stored, change, before, after } = comparison;
    let (key, old) = (resource.key(), stored.resources.iter().find(|it| it.key() == resource.key()));
    let [earlier, course] = [before, after].map(|outcome| course(outcome, key));
    let ending = |course: &Course| course.state.as_ref().map(|state| (state.standing, state.reason));
    let edited = old.is_none_or(|old| differs((&old.meta, &old.spec), (&resource.meta, &resource.spec)));
    let service = comparison.service_of(key).filter(|name| edited || comparison.is_safe_today(name));
    let loss = service.and_then(|name| comparison.loss(name));
    let mut effect = Effect::new(Kind::Service, key, Verdict::Unchanged, []);
    if edited || loss.is_some() || course.lines() != earlier.lines() || ending(&course) != ending(&earlier) {
        tell_steps(&course, &mut effect);
        let (verdict, why) = match loss {
            Some(loss) => {
                (Verdict::LosesPosition, [loss].into_iter().chain(how_to_keep(comparison, resource)).collect())
            }
            None if !after.remaining.contains(key) => deleted(comparison, key),
            None => judge(comparison, resource, &course),
        };
        // A warning of a gap would give a position of the sketch's, which is made up.
        let warnings = after.notices.iter().filter(|_| verdict != Verdict::LosesPosition);
        let warnings = warnings.filter(|it| {
            it.warning && it.about == resource.meta.id && !["CollectionDue", "GapOpened"].contains(&it.reason)
        });
        effect.details.splice(..0, why);
        effect.details.extend(warnings.map(|it| it.message.clone()));
        let refilters = old.is_some_and(|old| old.spec.scope.client_filter != resource.spec.scope.client_filter);
        if refilters && verdict < Verdict::Refused {
            effect.details.push(NEW_FILTER.into());
        }
        let replaces_pod =
            matches!(verdict, Verdict::NewPod | Verdict::Moved) && has(&course, StepKind::Write(Kind::Pod));
        effect.details.extend((replaces_pod && !effect.stops).then(|| LINGERS.into()));
        effect.verdict = verdict;
    } else if change.resources.iter().all(|it| it.key() != key) {
        return None;
    }
    let ready = old.and_then(|old| condition(&old.status.conditions, "Ready")).filter(|it| it.status != "True");
    let news = ready.filter(|it| {
        effect.details.iter().all(|line| !line.contains(&it.message)) && effect.verdict < Verdict::Deleted
    });
    effect.details.extend(news.map(|it| format!("it is not Ready now ({}): {}", it.reason, it.message)));
    Some(effect)
}

/// With only those steps that touch the stream.
fn course(outcome: &Outcome, key: &Key) -> Course {
    let mut course = outcome.courses.get(key).cloned().unwrap_or_default();
    let is_pod = |step: &Step| {
        step.kind() == StepKind::Write(Kind::Pod) || matches!(step, Step::Delete(it) if it.kind == Kind::Pod)
    };
    course.steps.retain(|(step, _)| step.changes().is_some() || is_pod(step));
    course
}

fn has(course: &Course, kind: StepKind) -> bool {
    course.steps.iter().any(|(step, _)| step.kind() == kind)
}

fn tell_steps(course: &Course, effect: &mut Effect) {
    let (mut course, unknown) = (course.clone(), unknown_table());
    let calls = |course: &Course| -> Vec<Call> {
        course
            .steps
            .iter()
            .filter_map(|(step, _)| if let Step::Call { call, .. } = step { Some(call.clone()) } else { None })
            .collect()
    };
    if calls(&course).iter().any(|call| matches!(call, Call::DropTables(it) if it.tables.contains(&unknown))) {
        let why = "its tables differ from the spec; the plan cannot show which tables, because it does not read the \
             database";
        course
            .steps
            .retain(|(step, _)| !matches!(step.kind(), StepKind::Call(Procedure::AddTables | Procedure::DropTables)));
        course.steps.iter_mut().for_each(|(_, reason)| *reason = why.into());
        effect.details.push(why.into());
    }
    let created = has(&course, StepKind::Call(Procedure::Create));
    for call in calls(&course).into_iter().filter(|_| !created) {
        match call {
            Call::AddTables(scope) => effect.tables_added.extend(scope.names()),
            Call::DropTables(scope) => effect.tables_removed.extend(scope.names()),
            Call::SetParameter(it, value) => effect.details.push(format!("sets {} to {}", it.name(), it.spell(value))),
            _ => {}
        }
    }
    let added = (!effect.tables_added.is_empty())
        .then(|| format!("adds {}, with no backfill", few(&effect.tables_added, ", ")));
    let removed = (!effect.tables_removed.is_empty()).then(|| format!("removes {}", few(&effect.tables_removed, ", ")));
    effect.details.splice(..0, added.into_iter().chain(removed));
    (effect.stops, effect.steps) = (has(&course, StepKind::Call(Procedure::Stop)), course.lines());
}

fn judge(comparison: &Comparison, resource: &Resource, course: &Course) -> (Verdict, Vec<String>) {
    let [create, stop, start] =
        [Procedure::Create, Procedure::Stop, Procedure::Start].map(|it| has(course, StepKind::Call(it)));
    let why = |kind| course.steps.iter().find(|(step, _)| step.kind() == kind).map(|(_, why)| why.clone());
    let Some(state) = &course.state else { return (Verdict::Updated, Vec::new()) };
    let pause = match (stop, start) {
        (true, true) => "with one stop",
        (true, false) => "and is stopped",
        (false, true) => "and is started",
        (false, false) => "with no package call",
    };
    let (verdict, line) = match (state.reason, &course.took_over) {
        (Reason::Suspended, _) => return suspended(comparison, resource),
        (Reason::Moved, _) if comparison.service_of(resource.key()).is_some() => {
            (Verdict::Moved, Some(state.message.replace("has moved", "moves")))
        }
        (Reason::AdoptionBlocked, _) => {
            let why = "its service's tables differ from spec.scope, and the plan cannot read them. An adoption is \
                       refused if it would remove a table; take the scope from ystream-operator export";
            (Verdict::Refused, Some(format!("{}: {why}", state.reason.name())))
        }
        _ if state.standing != Standing::Ready => {
            (Verdict::Refused, Some(format!("{}: {}", state.reason.name(), state.message)))
        }
        (_, Some(Some(from))) => {
            let line = format!("takes over the service of YStreamService {from}, with its position and history");
            return (Verdict::Moved, [line].into_iter().chain(pruned_first(comparison, from)).collect());
        }
        (_, Some(None)) => {
            (Verdict::Adopted, Some(format!("{} is taken over at its position, {pause}", resource.name)))
        }
        _ if create => return created(comparison, resource),
        (Reason::NotCreated, _) if resource.status.conditions.is_empty() => (Verdict::New, Some(state.message.clone())),
        _ if stop && start => {
            let edits = [Procedure::AddTables, Procedure::DropTables, Procedure::SetParameter];
            let is_edit = edits.into_iter().any(|it| has(course, StepKind::Call(it)));
            (Verdict::OneStop, why(StepKind::Call(Procedure::Stop)).filter(|_| !is_edit))
        }
        _ if stop => (Verdict::Stopped, Some("it keeps its position, and still holds archives".into())),
        _ if start => (Verdict::Started, Some("it resumes at its position".into())),
        _ if has(course, StepKind::Write(Kind::Pod)) => (Verdict::NewPod, why(StepKind::Delete)),
        _ => (Verdict::Updated, why(StepKind::Delete)),
    };
    (verdict, line.into_iter().collect())
}

fn created(Comparison { stored, .. }: &Comparison, resource: &Resource) -> (Verdict, Vec<String>) {
    let prerequisites = stored.database.iter().flat_map(|it| &it.status.prerequisites);
    let unmet: Vec<_> = prerequisites.filter(|it| resource.is_blocked_by(it)).collect();
    match unmet[..] {
        [] => {
            let kept = stored.ledger.existing().filter(|name| **name != resource.name);
            let kept = kept.filter(|name| stored.ledger.claims.get(name).is_some_and(|it| it.owner == *resource.key()));
            let line = |name| {
                format!(
                    "WARNING: {name}, which belonged to an earlier resource of this name, is not resumed, because \
                     serverName differs"
                )
            };
            (Verdict::New, kept.map(line).collect())
        }
        _ => (Verdict::Refused, vec![format!("{}: {}", Reason::PreflightFailed.name(), preflight::summary(unmet, 0))]),
    }
}

fn suspended(Comparison { after, .. }: &Comparison, resource: &Resource) -> (Verdict, Vec<String>) {
    let Some(preview) = after.previews.get(resource.key()) else { return (Verdict::Suspended, Vec::new()) };
    let calls = preview
        .steps
        .iter()
        .filter(|line| !line.contains("ConfigMap ") && !line.contains(" Service ") && !line.contains("EndpointSlice "));
    let stalls =
        preview.state.iter().filter(|it| it.standing == Standing::Stalled).map(|it| format!("stall: {}", it.message));
    let waiting: Vec<_> =
        calls.cloned().chain(stalls).map(|line| format!("without suspend it would: {line}")).collect();
    (if waiting.is_empty() && !resource.meta.deleting { Verdict::Updated } else { Verdict::Suspended }, waiting)
}

fn deleted(comparison: &Comparison, key: &Key) -> (Verdict, Vec<String>) {
    let service = comparison.service_of(key).and_then(|name| comparison.after.services.get_key_value(name));
    let Some((name, fate)) = service else { return (Verdict::Deleted, vec!["it has no service".into()]) };
    let (verdict, line) = match (fate.ownership, &fate.owner, &fate.suitor) {
        (Ownership::Managed, Some(owner), _) => {
            (Verdict::Moved, format!("{name} continues under YStreamService {owner}"))
        }
        (.., Some(suitor)) => {
            (Verdict::Deleted, format!("{name} keeps its position, because YStreamService {suitor} names it"))
        }
        (Ownership::Retained, ..) => {
            (Verdict::Deleted, format!("{name} is retained with its position, and still holds archives"))
        }
        _ => (Verdict::Deleted, format!("{name} keeps its position and holds archives, as long as no rule drops it")),
    };
    (verdict, vec![line])
}

fn how_to_keep(comparison @ Comparison { stored, change, .. }: &Comparison, resource: &Resource) -> Option<String> {
    let is_new = |it: &&Resource| stored.resources.iter().all(|old| old.key() != it.key());
    let claim = stored.ledger.claims.get(comparison.service_of(resource.key())?)?;
    Some(match change.resources.iter().find(is_new) {
        _ if resource.spec.incarnation > claim.incarnation && !resource.meta.deleting => {
            format!("spec.incarnation is raised from {}; its client will need a new snapshot", claim.incarnation)
        }
        _ if !resource.meta.deleting => return None,
        Some(_) => format!(
            "if a new resource replaces this resource, give the new resource movedFrom: {{name: {}}}",
            resource.key().name
        ),
        None => "to keep the service, set deletionPolicy: Retain in an earlier change".into(),
    })
}

/// The plan has the files applied before anything is pruned. This is the warning that the other order is not safe.
fn pruned_first(Comparison { stored, change, .. }: &Comparison, from: &Key) -> Option<String> {
    let old = change.resources.iter().find(|it| it.key() == from && it.meta.deleting)?;
    let grace = stored.database.as_ref()?.spec.garbage_collection.deletion_grace;
    (grace.0.is_zero() && old.spec.deletion_policy == DeletionPolicy::Delete && old.move_to().is_none()).then(|| {
        format!(
            "WARNING: if {from} is deleted before this resource is applied, as Argo CD does without PruneLast=true, \
             its position is lost. Remove garbageCollection.deletionGrace: 0s from the YashanDatabase first"
        )
    })
}
