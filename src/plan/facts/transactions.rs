//! The transactions that were open at a service's start point.
//!
//! YStream may not deliver such a transaction, and a snapshot from before its commit does not have it either.
//! Transactions that begin later do not count, so a busy database cannot make the wait longer.

use std::collections::BTreeSet;

use super::{base::Facts, gaps, preflight};
use crate::{
    api::CheckName,
    plan::ledger::{Loss, any_table},
    yashan::{
        dictionary::Transaction,
        error::DbError,
        view::{Row, Status},
    },
};

pub enum Awaited<'a> {
    /// The dictionary has not been read since the start point.
    Unread,
    Unreadable(&'static str, &'a DbError),
    Open {
        view: &'static str,
        count: usize,
        oldest: &'a Transaction,
    },
}

/// `None` once no client of this service has to wait.
pub fn awaited<'a>(facts: &'a Facts, row: &Row) -> Option<Awaited<'a>> {
    facts.ledger.claim(row).filter(|claim| claim.awaits_transactions)?;
    let owner = facts.owner(row);
    if owner.is_some_and(|owner| owner.allows(CheckName::OpenTransactions)) {
        return None;
    }
    let unreadable = |view, error| match owner {
        Some(owner) if owner.accepts_unchecked() => None,
        _ => Some(Awaited::Unreadable(view, error)),
    };
    if let Some(error) = preflight::unreadable(facts) {
        return unreadable("the dictionary", error);
    }
    let dictionary = facts.world.dictionary.as_ref().filter(|dictionary| dictionary.scns.start >= row.start_scn);
    let reading = dictionary.zip(facts.primary()).filter(|(it, primary)| !preflight::is_void(it, *primary));
    let Some((dictionary, primary)) = reading else { return Some(Awaited::Unread) };
    match dictionary.open_transactions(primary.view.settings.cluster) {
        (view, Err(error)) => unreadable(view, error),
        (view, Ok(open)) => {
            let earlier = open.iter().filter(|transaction| transaction.began <= row.start_scn);
            Some(Awaited::Open { view, count: earlier.clone().count(), oldest: earlier.min()? })
        }
    }
}

pub(super) fn follow(facts: &mut Facts) {
    let Some(primary) = facts.primary() else { return };
    // The first START may move the start point.
    for row in primary.view.rows().filter(|row| row.status != Status::Created) {
        if !facts.ledger.claim(row).is_some_and(|claim| claim.awaits_transactions) {
            continue;
        }
        let attached = facts.topology.usable.iter().any(|instance| facts.has_client_on(*instance, row));
        let has_client = attached || row.acknowledged() > Some(row.start_scn);
        match awaited(facts, row) {
            Some(Awaited::Open { oldest, .. }) if has_client => {
                let from = oldest.began;
                gaps::open(facts, row, Loss::EarlyClient, any_table(), from);
            }
            Some(_) => {}
            None => {
                if let Some(claim) = facts.ledger.claim_mut(row) {
                    claim.awaits_transactions = false;
                    claim.gaps.end(Loss::EarlyClient, &BTreeSet::new(), primary.view.scn);
                }
            }
        }
    }
}
