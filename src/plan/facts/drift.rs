//! How a service's tables and parameters differ from its spec, and whether correcting that lasts.

use k8s_openapi::jiff::SignedDuration;
use serde_json::json;

use super::{base::Facts, beat_table};
use crate::{
    plan::{
        ledger::Corrections,
        resource::Resource,
        text::{digest, few},
    },
    yashan::{call::Parameter, names::ServerName, scope::Scope, view::Row},
};

/// How often one spec is put in place, each time within [`RELAPSE`] of the last, before the operator
/// gives way to whatever undoes it.
const CORRECTIONS: u8 = 4;
const RELAPSE: SignedDuration = SignedDuration::from_mins(10);

pub struct Difference {
    pub add: Scope,
    pub remove: Scope,
    pub set: Vec<(Parameter, u64)>,
}

impl Difference {
    /// `None` if there is none, or if either side is not known.
    pub fn of(facts: &Facts, resource: &Resource, row: &Row) -> Option<Self> {
        let (actual, wanted) = (row.config.as_ref()?, &facts.wanted(resource).ok()?.config);
        let set = wanted.parameters.iter().filter(|(parameter, wanted)| actual.parameter(**parameter) != **wanted);
        let mut difference = Self {
            add: wanted.scope.minus(&actual.scope),
            // There is no way back from a list to all tables.
            remove: if wanted.scope.is_empty() { Scope::default() } else { actual.scope.minus(&wanted.scope) },
            set: set.map(|(parameter, value)| (*parameter, *value)).collect(),
        };
        if let Some(table) = facts.heartbeat_for(resource).filter(|table| !wanted.scope.covers(table))
            && !difference.remove.tables.remove(table)
        {
            difference.add.tables.extend([table.clone()]);
        }
        // A service that has this table already, as after a lost ledger, keeps it until it has been looked at.
        if let Some(table) = &facts.heartbeat
            && resource.spec.heartbeat
            && !wanted.scope.covers(table)
            && beat_table::probe(facts).is_none()
        {
            difference.remove.tables.remove(table);
        }
        let differs = !(difference.add.is_empty() && difference.remove.is_empty() && difference.set.is_empty());
        differs.then_some(difference)
    }

    fn items(&self) -> impl Iterator<Item = String> {
        let set = self.set.iter().map(|(it, value)| format!("set {} to {}", it.name(), it.spell(*value)));
        let add = self.add.names().map(|name| format!("add {name}"));
        add.chain(self.remove.names().map(|name| format!("remove {name}"))).chain(set)
    }

    pub fn digest(&self) -> String {
        digest(json!(self.items().collect::<Vec<_>>()))
    }

    pub fn summary(&self) -> String {
        few(self.items(), ", ")
    }
}

/// The difference that is worth a stop.
pub fn outstanding(facts: &Facts, resource: &Resource, row: &Row) -> Option<Difference> {
    Difference::of(facts, resource, row)
        .filter(|_| facts.ledger.claim(row).is_some_and(|it| it.drift.tolerated.is_none()))
}

fn in_a_row(facts: &Facts, resource: &Resource) -> u8 {
    let corrections = facts.claim_of(resource).map(|claim| &claim.drift.corrections);
    let recent =
        |it: &&Corrections| it.generation == resource.meta.generation && facts.wall.duration_since(it.last) < RELAPSE;
    corrections.filter(recent).map_or(0, |corrections| corrections.count)
}

/// The database has taken the calls for the difference with this digest.
pub(super) fn corrected(facts: &mut Facts, name: &ServerName, digest: String) {
    let Some(row) = facts.rows().find(|row| row.name == *name && row.config.is_some()) else { return };
    let Some(owner) = facts.owner(row) else { return };
    let (count, left) = (in_a_row(facts, owner).saturating_add(1), Difference::of(facts, owner, row));
    let Some(drift) = facts.ledger.claim_mut(row).map(|claim| &mut claim.drift) else { return };
    match left {
        None => drift.corrections = Corrections { generation: owner.meta.generation, count, last: facts.wall },
        Some(left) => drift.tolerated = (left.digest() == digest).then_some(digest),
    }
}

pub(super) fn follow(facts: &mut Facts) {
    for row in facts.rows() {
        let ours = facts.ledger.claim(row).is_some();
        let (Some(actual), Some(service)) = (&row.config, facts.ledger.services.get_mut(&row.name)) else { continue };
        service.listed = ours && !actual.scope.is_empty();
        let Some(owner) = facts.owner(row) else { continue };
        let Ok(wanted) = facts.wanted(owner).map(|wanted| &wanted.config) else { continue };
        // A list that was emptied may capture everything, which is never put up with.
        let relapsed = in_a_row(facts, owner) >= CORRECTIONS && (!actual.scope.is_empty() || wanted.scope.is_empty());
        let tolerates = facts.ledger.claim(row).is_some_and(|claim| claim.drift.tolerated.is_some());
        let digest = (relapsed || tolerates).then(|| Difference::of(facts, owner, row)).flatten().map(|it| it.digest());
        let Some(drift) = facts.ledger.claim_mut(row).map(|claim| &mut claim.drift) else { continue };
        drift.narrowed = wanted.scope.is_empty() && (drift.narrowed || !actual.scope.is_empty());
        if relapsed && digest.is_some() {
            (drift.tolerated, drift.corrections) = (digest, Corrections::default());
        } else if drift.tolerated != digest {
            drift.tolerated = None;
        }
    }
}
