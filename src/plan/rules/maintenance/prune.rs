//! Deletes old maintenances, so that they do not pile up.
//!
//! Only those that the plugin has made. A tool that has applied one would apply it again, and it would run again.

use std::cmp::Reverse;

use crate::{
    api::{FINISHED, Maintenance, Operation, Origin},
    plan::{
        facts::Facts,
        rules::decision::{Decision, Task},
        state::Checking,
        step::Step,
    },
};

/// Drops are counted apart, so that they do not push out a switchover that has failed.
const KEPT: usize = 5;

pub fn decide(facts: &Facts) -> Vec<Decision> {
    if facts.database.frozen().is_some() {
        return Vec::new();
    }
    let all = facts.maintenances.iter().map(|maintenance| &**maintenance);
    let mut spent: Vec<_> = all.filter(|maintenance| is_spent(maintenance)).collect();
    spent.sort_by_key(|maintenance| Reverse(maintenance.meta.seniority()));
    let (drops, others): (Vec<_>, Vec<_>) =
        spent.into_iter().partition(|maintenance| maintenance.spec.operation == Operation::Drop);
    let old = drops.into_iter().skip(KEPT).chain(others.into_iter().skip(KEPT));
    let delete = |Maintenance { meta, .. }: &Maintenance| {
        Task::on(facts, meta, Checking::UpdatingMaintenance).act([Step::Delete(meta.id.clone())])
    };
    old.map(delete).collect()
}

fn is_spent(Maintenance { meta, .. }: &Maintenance) -> bool {
    meta.origin == Origin::Plugin && meta.annotation(FINISHED).is_some() && !meta.deleting
}
