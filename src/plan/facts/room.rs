//! What keeps the ledger within a ConfigMap, whatever users write.
//!
//! Each record has a largest size. The records that must be kept are limited in number, and the rest is
//! shed when room runs out. `plan::tests::room` works out the worst case.

use std::{cmp::Reverse, collections::BTreeMap};

use super::base::Facts;
use crate::{
    api::{Maintenance, Operation},
    plan::{
        ledger::{Claim, Intended, Ledger},
        resource::Resource,
        step::Subject,
    },
    yashan::{SLOTS, names::ServerName},
};

/// A ConfigMap takes 1,048,576.
pub const BYTES: usize = 1_000_000;
/// No service is created or adopted while a namespace has this many resources whose service is gone or was refused.
pub const DORMANT_IN_NAMESPACE: usize = 32;
/// The same for all namespaces together. One alone cannot get there, even if it then loses every slot's service.
pub const DORMANT: usize = DORMANT_IN_NAMESPACE + SLOTS;
/// How many claims stay on record whose service and resource are both gone.
const TOMBSTONES: usize = 64;
/// How many maintenances are worked on at once: Drops, and the others.
pub const DROPS: usize = 4;
pub const DRAINS: usize = 16;

/// The claims that have no service, and none on its way. Without a primary none is known to.
fn dormant<'a>(facts: &'a Facts) -> impl Iterator<Item = (&'a ServerName, &'a Claim)> {
    let coming = |name: &ServerName| {
        facts.ledger.intents.get(&Subject::Service(name.clone())).is_some_and(|it| it.call == Intended::Create)
    };
    let gone = |name, claim: &Claim| {
        facts.primary().is_some_and(|it| it.view.service(name).is_none_or(|row| !claim.is_on(row)))
    };
    facts.ledger.claims.iter().filter(move |(name, claim)| gone(*name, claim) && !coming(name))
}

/// Why a resource can have no new claim, if that is so.
pub fn no_claim(facts: &Facts, resource: &Resource) -> Option<String> {
    facts.claim_of(resource).is_none().then_some(())?;
    let kept: Vec<_> =
        dormant(facts).filter(|(name, _)| facts.declared(name)).map(|(_, it)| &it.owner.namespace).collect();
    let namespace = &resource.key().namespace;
    let who = match kept.iter().filter(|it| **it == namespace).count() {
        DORMANT_IN_NAMESPACE.. => format!("namespace {namespace} has {DORMANT_IN_NAMESPACE}"),
        _ if kept.len() >= DORMANT => format!("the database has {DORMANT}"),
        _ => return None,
    };
    Some(format!(
        "{who} YStreamServices whose service is gone or was refused, and the ledger cannot store more; delete some \
         of these resources, or raise their spec.incarnation"
    ))
}

/// Why a maintenance that is not in the ledger has to wait for room, if it does. `more` are about to be added.
pub fn no_progress(facts: &Facts, maintenance: &Maintenance, more: &[&str]) -> Option<String> {
    let open = facts
        .world
        .maintenances
        .iter()
        .filter(|it| facts.progress(it).is_some() || more.contains(&it.meta.id.uid.as_str()));
    let open: Vec<_> = open.map(|it| it.spec.operation).collect();
    let drops = open.iter().filter(|it| **it == Operation::Drop).count();
    match maintenance.spec.operation {
        _ if facts.progress(maintenance).is_some() || maintenance.status.phase.is_some_and(|it| it.is_final()) => None,
        Operation::Drop => (drops >= DROPS).then(|| {
            format!(
                "{DROPS} other Drops are in progress, so this maintenance will drop nothing; list all the services \
                 in one maintenance"
            )
        }),
        Operation::Failover if !open.contains(&Operation::Failover) => None,
        _ => (open.len() - drops >= DRAINS)
            .then(|| format!("waiting for one of {DRAINS} other maintenances to end, or to be deleted")),
    }
}

/// The first to be forgotten comes last: the oldest of the namespace that has most, so that none pushes out another's.
fn tombstones(facts: &Facts) -> Vec<ServerName> {
    let mut all: Vec<_> = dormant(facts).filter(|(name, _)| !facts.declared(name)).collect();
    all.sort_by_key(|(name, claim)| Reverse((claim.end().map(|end| end.at), *name)));
    let mut counts = BTreeMap::new();
    let rank = |(name, claim): (&ServerName, &Claim)| {
        (*counts.entry(claim.owner.namespace.clone()).and_modify(|count| *count += 1).or_insert(0), name.clone())
    };
    let mut ranked: Vec<(usize, _)> = all.into_iter().map(rank).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, name)| name).collect()
}

pub(super) fn forget_oldest(facts: &mut Facts) {
    for name in tombstones(facts).iter().skip(TOMBSTONES) {
        facts.ledger.claims.remove(name);
    }
}

fn size(part: &impl serde::Serialize) -> usize {
    serde_json::to_string(part).map_or(0, |text| text.len())
}

/// Gives up what is least needed until the ledger fits.
pub fn fit(facts: &mut Facts) {
    let Some(mut excess) = size(&facts.ledger).checked_sub(BYTES) else { return };
    let mut longest: Vec<_> =
        facts.ledger.claims.iter().map(|(name, it)| (Reverse(size(&it.history)), name.clone())).collect();
    longest.sort();
    let (ended, live): (Vec<_>, Vec<_>) =
        longest.into_iter().map(|(_, name)| name).partition(|it| !facts.ledger.is_live(it));
    // Only a ledger of format 1 can have too many of these. The status keeps the service from being created again.
    let witnessed = dormant(facts).filter(|(name, claim)| {
        facts.declarer(name).is_some_and(|it| !claim.offered || it.status.incarnation >= Some(claim.incarnation))
    });
    let witnessed: Vec<_> = witnessed.map(|(name, _)| name.clone()).collect();

    type Step = fn(&mut Ledger, &ServerName);
    let shorten: Step =
        |ledger, name| ledger.claims.get_mut(name).into_iter().for_each(|claim| claim.history.shorten());
    let merge_gaps: Step = |ledger, name| {
        let live = ledger.is_live(name);
        let Some(claim) = ledger.claims.get_mut(name) else { return };
        claim.gaps.shorten();
        if !live {
            claim.filter = Default::default();
        }
    };
    let drop_history: Step = |ledger, name| {
        let live = ledger.is_live(name);
        let Some(claim) = ledger.claims.get_mut(name) else { return };
        claim.history.entries.clear();
        if live {
            claim.history.changing = claim.history.changing.take().map(|_| "edited".into());
        } else {
            // If the service comes back, our edit counts as a manual one. That can only open a needless gap.
            claim.history.changing = None;
            claim.history.aims.clear();
        }
    };
    let forget: Step = |ledger, name| drop(ledger.claims.remove(name));
    let stones = tombstones(facts).into_iter().rev().collect();
    let all = [ended.clone(), live.clone()].concat();
    let steps = [
        (shorten, ended),
        (forget, stones),
        (shorten, live),
        (merge_gaps, all.clone()),
        (forget, witnessed),
        (drop_history, all),
    ];
    for (step, names) in steps {
        for name in names.iter() {
            if excess > 0 {
                let before = size(&facts.ledger.claims.get(name));
                step(&mut facts.ledger, name);
                excess = excess.saturating_sub(before.saturating_sub(size(&facts.ledger.claims.get(name))));
            }
        }
    }
}
