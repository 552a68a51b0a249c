//! A service's tables and parameters. They are changed only while it is stopped.

use k8s_openapi::jiff::SignedDuration;
use serde_json::json;

use crate::{
    api::RETRY,
    plan::{
        pass::{Pass, Task},
        resource::Resource,
        state::{Gate, Reason, State},
        step::{Step, Subject},
        text::{digest, few},
    },
    yashan::{
        call::{Call, Parameter},
        scope::Scope,
        view::{Config, Row},
    },
};

/// How often one spec is put in place, each time within [`RELAPSE`] of the last, before the operator
/// gives way to whatever undoes it.
const CORRECTIONS: u8 = 4;
const RELAPSE: SignedDuration = SignedDuration::from_mins(10);

#[derive(Default)]
pub struct Difference {
    add: Scope,
    remove: Scope,
    set: Vec<(Parameter, u64)>,
}

impl Difference {
    fn between(actual: &Config, wanted: &Config) -> Self {
        let defaults = crate::api::Parameters::default();
        let value =
            |parameter: Parameter| actual.parameters.get(&parameter).copied().unwrap_or(parameter.of(&defaults));
        Self {
            add: wanted.scope.minus(&actual.scope),
            // There is no way back from a list to all tables.
            remove: if wanted.scope.is_empty() { Scope::default() } else { actual.scope.minus(&wanted.scope) },
            set: wanted
                .parameters
                .iter()
                .map(|(p, v)| (*p, *v))
                .filter(|(parameter, wanted)| value(*parameter) != *wanted)
                .collect(),
        }
    }

    fn items(&self) -> impl Iterator<Item = String> {
        let set = self
            .set
            .iter()
            .map(|(parameter, value)| format!("set {} to {}", parameter.name(), parameter.spell(*value)));
        self.add
            .names()
            .map(|name| format!("add {name}"))
            .chain(self.remove.names().map(|name| format!("remove {name}")))
            .chain(set)
    }

    fn digest(&self) -> String {
        digest(&json!(self.items().collect::<Vec<_>>()))
    }

    pub fn summary(&self) -> String {
        few(self.items(), ", ")
    }
}

fn difference(resource: &Resource, row: &Row) -> Option<Difference> {
    let difference = Difference::between(row.config.as_ref()?, &resource.wanted.as_ref().ok()?.config);
    let differs = difference.items().next().is_some();
    differs.then_some(difference)
}

/// The difference from the spec that is worth a stop.
pub fn outstanding(pass: &mut Pass, resource: &Resource, row: &Row) -> Option<Difference> {
    let relapsed = corrections(pass, resource) >= CORRECTIONS;
    let entry = pass.entry(resource);
    if let (Ok(wanted), Some(actual)) = (&resource.wanted, &row.config) {
        entry.narrowed = wanted.config.scope.is_empty() && (entry.narrowed || !actual.scope.is_empty());
    }
    let difference = difference(resource, row);
    // A list that was emptied may capture everything, which is never put up with.
    let emptied = row.config.as_ref().is_some_and(|it| it.scope.is_empty()) && !resource.spec.scope.all_tables;
    if let Some(difference) = difference.as_ref().filter(|_| relapsed && !emptied) {
        (entry.tolerated, entry.corrections) = (Some(difference.digest()), Default::default());
    }
    if entry.tolerated.is_some() && entry.tolerated == difference.as_ref().map(Difference::digest) {
        return None;
    }
    entry.tolerated = None;
    difference
}

fn corrections(pass: &mut Pass, resource: &Resource) -> u8 {
    let (generation, count, last) = pass.entry(resource).corrections;
    if generation == resource.meta.generation && pass.now < last + RELAPSE { count } else { 0 }
}

/// Counts the calls that have worked, and forgets them: the same ones may be needed again.
fn corrected(pass: &mut Pass, resource: &Resource) {
    let succeeded = &mut pass.track(&Subject::Service(resource.name.clone())).succeeded;
    if let Some(Step::Call { call: Call::AddTables(_) | Call::DropTables(_) | Call::SetParameter(..), .. }) =
        succeeded.first()
    {
        succeeded.clear();
        let count = corrections(pass, resource).saturating_add(1);
        pass.entry(resource).corrections = (resource.meta.generation, count, pass.now);
    }
}

/// Passes once a stopped service is fit to start.
pub fn apply(pass: &mut Pass, resource: &Resource, row: &Row) -> Gate {
    let primary = pass.topology.primary.clone()?;
    let Some(actual) = &row.config else {
        // It ran with this configuration before, and keeping it stopped would help nobody.
        return if pass.entry(resource).proven { Ok(()) } else { complaint(pass, resource, row).map_or(Ok(()), Err) };
    };
    if let Some(difference) = outstanding(pass, resource, row) {
        // Entries are removed only beside one that stays: an empty list captures everything.
        let stays = actual.scope.len() > difference.remove.len();
        let step = |call| Step::call(primary.name, &row.name, call);
        let adds: Vec<_> = difference.add.batches().into_iter().map(Call::AddTables).map(step).collect();
        let rest = (difference.remove.batches().into_iter().filter(|_| stays).map(Call::DropTables))
            .chain(difference.set.iter().map(|(parameter, value)| Call::SetParameter(*parameter, *value)));
        let all: Vec<_> = adds.iter().cloned().chain(rest.map(step)).collect();
        let task = Task::of(resource, Reason::Configuring, format!("to match the spec: {}", difference.summary()));
        let succeeded = &pass.track(&task.subject).succeeded;
        if *succeeded != all {
            // Where the whole list is exchanged, the new entries are read back before the old ones go.
            let exchanged = !stays && !difference.remove.is_empty();
            let steps = if exchanged && *succeeded != adds { adds } else { all };
            if pass.may(&task, &steps).is_ok() && pass.entry(resource).offered {
                explain(pass, resource, actual, &difference, stays);
            }
            return Err(pass.act(&task, steps));
        }
        pass.entry(resource).tolerated = Some(difference.digest());
    } else if pass.entry(resource).tolerated.is_none() {
        corrected(pass, resource);
    }
    // With no entry at all it would capture every table. And a first start waits for the whole list.
    let listed =
        resource.wanted.as_ref().map_or(!resource.spec.scope.all_tables, |wanted| !wanted.config.scope.is_empty());
    let incomplete = resource.wanted.is_err() || difference(resource, row).is_some_and(|it| !it.add.is_empty());
    if (listed && actual.scope.is_empty()) || (incomplete && !pass.entry(resource).proven) {
        return complaint(pass, resource, row).map_or(Ok(()), Err);
    }
    Ok(())
}

fn explain(pass: &mut Pass, resource: &Resource, actual: &Config, difference: &Difference, removing: bool) {
    let mut notes = Vec::new();
    if !difference.add.is_empty() && !actual.scope.is_empty() {
        notes.push(format!("adding {}: the rows already there are not backfilled", few(difference.add.names(), ", ")));
    }
    if !difference.add.is_empty() && actual.scope.is_empty() {
        notes.push(
            "narrowing from all tables: other tables may go on being parsed, so filter them in the client too".into(),
        );
    }
    if !difference.remove.is_empty() && removing {
        notes.push(format!(
            "removing {}: it may go on being parsed, so filter it in the client too",
            few(difference.remove.names(), ", ")
        ));
    }
    if !notes.is_empty() {
        pass.note(&resource.meta.id, "ScopeChanged", notes.join("; "));
    }
}

/// What keeps a service from being as declared, though it may go on running.
pub fn complaint(pass: &mut Pass, resource: &Resource, row: &Row) -> Option<State> {
    let unreadable = pass.topology.primary.as_ref().ok().and_then(|primary| primary.view.config_error.as_ref());
    let entry = pass.entry(resource);
    let (name, incarnation) = (&resource.name, entry.incarnation);
    Some(if let Err(why) = &resource.wanted {
        Reason::InvalidSpec.stalled(why)
    } else if let Some(error) = unreadable {
        Reason::MissingGrant.stalled(format!(
            "DBA_YSTREAM_TABLES or DBA_YSTREAM_PARAMETERS cannot be read, so the scope of {} can be neither \
             confirmed nor changed: {}",
            resource.name,
            error.with_cure()
        ))
    } else if entry.narrowed {
        Reason::ScopeNarrowed.stalled(format!(
            "the spec says allTables, but {name} has been given a list, and emptying that may capture nothing; list \
             the tables in spec.scope, or set spec.incarnation to {} to start over and accept the gap",
            incarnation + 1
        ))
    } else if entry.tolerated.is_some() {
        Reason::DriftPersists.stalled(format!(
            "the database took the calls to {}, but they do not last, so {name} is left as it is. Find what undoes \
             them, then give this resource a new value in the annotation {RETRY}",
            difference(resource, row)?.summary()
        ))
    } else if resource.spec.incarnation < incarnation {
        Reason::InvalidSpec.stalled(format!(
            "{name} is in its incarnation {incarnation}; set spec.incarnation to that, which restarts nothing"
        ))
    } else {
        return None;
    })
}
