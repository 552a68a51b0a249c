//! The entries that follow from what the primary shows: a service that is gone, a scope that has changed.

use std::cmp::Reverse;

use super::{Basics, Stream, claims::Claims, drift, gaps};
use crate::{
    plan::{
        difference::Difference,
        explain::news::entry,
        facts::Instance,
        ledger::{Claim, Event, Life, Loss},
        state::{Happened, News},
    },
    yashan::names::Scn,
};

/// So many streams that have no service keep their whole history.
const WHOLE: usize = 16;

/// For a service that exists, and has no call in flight.
pub fn of_present(basics: Basics, stream: Stream, claim: &mut Claim) -> Option<News> {
    let row = stream.row;
    let history = &mut claim.history;
    // It was found lost, and is there again: a failover undid a DROP by hand, or the hosts are back.
    if history.reached.is_none() && history.last_of_life().is_some_and(|last| last.event == Event::Lost) {
        history.add(basics.clock.wall(), row.acknowledged(), Event::Restored, &entry(&Happened::FoundAgain));
    }
    // After a START, parsing resumes at the acknowledged position, with the new scope.
    let reached_before = history.unread_since.take().or(history.reached);
    history.reached = row.acknowledged().or(history.reached).or(Some(row.start_scn));
    history.follow_start(row.start_scn);
    let Some(config) = &row.config else {
        history.unread_since = reached_before;
        return None;
    };
    follow_scope(basics, stream, config.scope.digest(), reached_before, claim)
}

fn follow_scope(
    basics: Basics,
    stream: Stream,
    digest: String,
    reached_before: Option<Scn>,
    claim: &mut Claim,
) -> Option<News> {
    // No call of ours undoes this change, so it becomes a gap if a client is ever let in.
    if claim.drift.narrowed && !claim.offered {
        return None;
    }
    // A list may have come and gone while no change was taken in. The service may then capture nothing.
    let was_emptied = claim.drift.narrowed && stream.row.config.as_ref()?.scope.is_empty();
    let lacks_gap = was_emptied && !claim.gaps.has_ongoing(Loss::Removed);
    let history = &mut claim.history;
    let is_started = stream.row.started();
    let has_changed = history.scope.as_ref() != Some(&digest) || lacks_gap;
    let difference = if has_changed { drift::difference(basics, stream) } else { None };
    let differs_from_spec = difference.as_ref().is_some_and(Difference::changes_scope);
    // One edit of ours may take several jobs, and gets one entry.
    if history.changing.is_some() && !is_started && (differs_from_spec || !has_changed) {
        return None;
    }
    let our_entry = history.changing.take();
    let is_as_aimed = std::mem::take(&mut history.aims).contains(&digest);
    let was_known = history.scope.replace(digest).is_some();
    if !has_changed || !was_known || !claim.offered {
        return None;
    }

    // We start it only once our edit is complete, though a later edit may be held back then.
    let is_ours = our_entry.is_some() && (is_as_aimed || (stream.has_valid_spec(basics) && !differs_from_spec));
    let message = match our_entry {
        Some(ours) if is_ours => ours,
        _ => {
            let removed = difference.iter().flat_map(|difference| difference.add.names()).collect();
            entry(&Happened::ScopeChangedByOthers { removed })
        }
    };
    history.add(basics.clock.wall(), reached_before, Event::ScopeChanged, &message);
    if is_ours {
        return None;
    }
    gaps::scope_changed(basics, stream, reached_before.unwrap_or(stream.row.start_scn), claim)
}

/// For a claim whose service is not there, and has no call in flight.
pub fn of_gone(basics: Basics, primary: Instance, claim: &mut Claim) {
    // Its gaps end with it. If it comes back, the list that lacks tables has to count as a change again.
    if claim.gaps.has_ongoing(Loss::Removed) {
        claim.history.scope = Some(String::new());
    }
    let Some(reached) = claim.history.reached.take() else { return };
    let (event, happened) = match &claim.life {
        Life::Ended(end) => (Event::Dropped, Happened::Dropped(end.clone())),
        Life::Live(identity) if identity.database_id != primary.view.database_id => {
            (Event::Lost, Happened::LeftInOtherDatabase { database_id: identity.database_id.clone() })
        }
        Life::Live(_) | Life::Creating(_) => (Event::Lost, Happened::Vanished),
    };
    claim.history.add(basics.clock.wall(), Some(reached), event, &entry(&happened));
}

pub fn shorten_old(claims: &mut Claims) {
    let histories = claims.values_mut().map(|claim| &mut claim.history);
    let mut ended: Vec<_> = histories.filter(|history| history.reached.is_none()).collect();
    ended.sort_by_key(|history| Reverse(history.entries.last().map(|entry| entry.at)));
    for history in ended.into_iter().skip(WHOLE) {
        history.shorten();
    }
}
