//! How a service's tables and parameters differ from its spec, and whether correcting that lasts.

use k8s_openapi::jiff::SignedDuration;

use super::{Basics, Stream};
use crate::{
    plan::{
        difference::Difference,
        ledger::{Corrections, Drift},
        resource::Resource,
    },
    yashan::scope::Scope,
};

/// How often one spec is put in place, each time within [`RELAPSE`] of the last, before the operator
/// gives way to whatever undoes it.
const CORRECTIONS: u8 = 4;
const RELAPSE: SignedDuration = SignedDuration::from_mins(10);

/// `None` if there is none, or if either side is not known.
pub fn difference(basics: Basics, Stream { row, owner, .. }: Stream) -> Option<Difference> {
    let owner = owner?;
    let actual = row.config.as_ref()?;
    let wanted = &basics.resources.wanted(owner).ok()?.config;
    let mut add = wanted.scope.minus(&actual.scope);
    // There is no way back from a list to all tables.
    let mut remove = if wanted.scope.is_empty() { Scope::default() } else { actual.scope.minus(&wanted.scope) };

    if let Some(table) = basics.heartbeat.wanted_by(owner)
        && !wanted.scope.covers(table)
    {
        let has_it = remove.tables.remove(table);
        if !has_it {
            add.tables.extend([table.clone()]);
        }
    }
    // A service that has this table already, as after a lost ledger, keeps it until it has been looked at.
    if let Some(table) = &basics.heartbeat.named
        && basics.heartbeat.is_unread()
        && owner.spec.heartbeat
        && !wanted.scope.covers(table)
    {
        remove.tables.remove(table);
    }

    let differing = wanted.parameters.iter().filter(|(parameter, value)| actual.parameter(**parameter) != **value);
    let set = differing.map(|(parameter, value)| (*parameter, *value)).collect();
    Some(Difference { add, remove, set }).filter(|difference| !difference.is_empty())
}

fn corrections_in_a_row(basics: Basics, owner: &Resource, corrections: &Corrections) -> u8 {
    let is_recent = basics.clock.wall().duration_since(corrections.last) < RELAPSE;
    if corrections.generation == owner.meta.generation && is_recent { corrections.count } else { 0 }
}

/// The database has taken the calls for the difference with this digest.
pub fn corrected(basics: Basics, stream: Stream, digest: String, drift: &mut Drift) {
    let (Some(owner), Some(_)) = (stream.owner, &stream.row.config) else { return };
    match difference(basics, stream) {
        None => {
            let count = corrections_in_a_row(basics, owner, &drift.corrections).saturating_add(1);
            drift.corrections = Corrections { generation: owner.meta.generation, count, last: basics.clock.wall() };
        }
        Some(left) if left.digest() == digest => drift.tolerated = Some(digest),
        Some(_) => drift.tolerated = None,
    }
}

pub fn follow(basics: Basics, stream: Stream, drift: &mut Drift) {
    let (Some(owner), Some(actual)) = (stream.owner, &stream.row.config) else { return };
    let Ok(wanted) = basics.resources.wanted(owner) else { return };
    let wants_all = wanted.config.scope.is_empty();
    let has_list = !actual.scope.is_empty();
    drift.narrowed = wants_all && (drift.narrowed || has_list);

    // A list that was emptied may capture everything, which is never put up with.
    let has_relapsed =
        corrections_in_a_row(basics, owner, &drift.corrections) >= CORRECTIONS && (has_list || wants_all);
    if !has_relapsed && drift.tolerated.is_none() {
        return;
    }
    let digest = difference(basics, stream).map(|difference| difference.digest());
    if has_relapsed && digest.is_some() {
        drift.tolerated = digest;
        drift.corrections = Corrections::default();
    } else if drift.tolerated != digest {
        drift.tolerated = None;
    }
}
