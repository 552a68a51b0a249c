//! The transactions that were open at a service's start point.
//!
//! YStream may not deliver such a transaction, and a snapshot from before its commit does not have it either.
//! Transactions that begin later do not count, so a busy database cannot make the wait longer.

use std::collections::BTreeSet;

use super::{Basics, Stream, gaps, run::has_client_on};
use crate::{
    api::CheckName,
    plan::{
        facts::Awaited,
        ledger::{Claim, Loss, any_table},
        state::{News, OpenTransactions},
    },
    yashan::{error::DbError, view::Status},
};

/// `None` once no client of this service has to wait.
pub fn awaited(basics: Basics, Stream { primary, row, owner }: Stream, claim: &Claim) -> Option<Awaited> {
    if !claim.awaits_transactions || owner.is_some_and(|owner| owner.allows(CheckName::OpenTransactions)) {
        return None;
    }
    let unreadable = |view, error: &DbError| match owner {
        Some(owner) if owner.accepts_unchecked() => None,
        _ => Some(Awaited::Unreadable { view, error: error.clone() }),
    };
    if let Some(error) = &basics.dictionary.unreadable {
        return unreadable(None, error);
    }
    let Some(dictionary) = basics.dictionary.valid(primary).filter(|reading| reading.scns.start >= row.start_scn)
    else {
        return Some(Awaited::Unread);
    };
    match dictionary.open_transactions(primary.view.settings.cluster) {
        (view, Err(error)) => unreadable(Some(view), error),
        (view, Ok(open)) => {
            let earlier = open.iter().filter(|transaction| transaction.began <= row.start_scn);
            let oldest = earlier.clone().min()?.clone();
            Some(Awaited::Open(OpenTransactions { view, count: earlier.count(), oldest }))
        }
    }
}

/// `is_tested` says that a TEST is in flight.
pub fn follow(basics: Basics, stream: Stream, is_tested: bool, claim: &mut Claim) -> Option<News> {
    let row = stream.row;
    // The first START may move the start point.
    if row.status == Status::Created || !claim.awaits_transactions {
        return None;
    }
    let is_attached = basics.topology.usable.iter().any(|instance| has_client_on(*instance, row, claim, is_tested));
    let has_had_client = is_attached || row.acknowledged() > Some(row.start_scn);
    match awaited(basics, stream, claim) {
        Some(Awaited::Open(open)) if has_had_client => {
            gaps::open(basics, &row.name, Loss::EarlyClient, any_table(), open.oldest.began, claim)
        }
        Some(_) => None,
        None => {
            claim.awaits_transactions = false;
            claim.gaps.end(Loss::EarlyClient, &BTreeSet::new(), stream.primary.view.scn);
            None
        }
    }
}
