//! The entries that follow from what the primary shows: a service that is gone, a scope that has changed.

use std::cmp::Reverse;

use super::{base::Facts, drift::Difference, gaps, instance::Instance};
use crate::{
    plan::{
        ledger::{Event, Life},
        step::Subject,
        text::few,
    },
    yashan::{names::ServerName, view::Row},
};

/// So many streams that have no service keep their whole history.
const WHOLE: usize = 16;

pub(super) fn follow(facts: &mut Facts) {
    let Some(primary) = facts.primary() else { return };
    let settled = facts.ledger.claims.keys().filter(|name| !facts.in_flight(&Subject::Service((*name).clone())));
    for name in settled.cloned().collect::<Vec<_>>() {
        match primary.view.service(&name).filter(|row| facts.ledger.claim(row).is_some()) {
            Some(row) => present(facts, row),
            None => gone(facts, &name, primary),
        }
    }
    let histories = facts.ledger.claims.values_mut().map(|claim| &mut claim.history);
    let mut ended: Vec<_> = histories.filter(|history| history.reached.is_none()).collect();
    ended.sort_by_key(|history| Reverse(history.entries.last().map(|entry| entry.at)));
    for history in ended.into_iter().skip(WHOLE) {
        history.shorten();
    }
}

fn present(facts: &mut Facts, row: &Row) {
    let Some(claim) = facts.ledger.claim(row) else { return };
    let digest = row.config.as_ref().map(|config| config.scope.digest());
    let changed = digest.is_some() && claim.history.scope != digest;
    let difference = facts.owner(row).filter(|_| changed).and_then(|owner| Difference::of(facts, owner, row));
    let now = facts.wall;
    let Some(claim) = facts.ledger.claim_mut(row) else { return };
    let history = &mut claim.history;
    // It was found lost, and is there again: a failover undid a DROP by hand, or the hosts are back.
    if history.reached.is_none() && history.last_of_life().is_some_and(|last| last.event == Event::Lost) {
        history.add(now, row.acknowledged(), Event::Restored, "the service is in the database again");
    }
    // After a START, parsing resumes at the acknowledged position, with the new scope.
    let before = history.unread_since.take().or(history.reached);
    history.reached = row.acknowledged().or(history.reached).or(Some(row.start_scn));
    history.follow_start(row.start_scn);
    let Some(digest) = digest else {
        history.unread_since = before;
        return;
    };
    // No call of ours undoes this change, so it becomes a gap if a client is ever let in.
    if claim.drift.narrowed && !claim.offered {
        return;
    }
    // One edit of ours may take several jobs, and gets one entry.
    let differs = difference.as_ref().is_some_and(|it| !it.add.is_empty() || !it.remove.is_empty());
    if history.changing.is_some() && !row.started() && (differs || !changed) {
        return;
    }
    let (ours, aims) = (history.changing.take(), std::mem::take(&mut history.aims));
    let as_aimed = aims.contains(&digest);
    if changed && history.scope.replace(digest).is_some() && claim.offered {
        // We start it only once our edit is complete, though a later edit may be held back then.
        let by_others = ours.is_none() || (row.started() && differs && !as_aimed);
        let message = ours.unwrap_or_else(|| match difference.filter(|it| !it.add.is_empty()) {
            Some(it) => {
                format!("a manual call or a failover removed {} from the scope", few(it.add.names(), ", "))
            }
            None => "a manual call or a failover changed the scope".into(),
        });
        history.add(now, before, Event::ScopeChanged, &message);
        if by_others {
            gaps::scope_changed(facts, row, before.unwrap_or(row.start_scn));
        }
    }
}

fn gone(facts: &mut Facts, name: &ServerName, primary: Instance) {
    let Some(claim) = facts.ledger.claims.get_mut(name) else { return };
    let Some(reached) = claim.history.reached.take() else { return };
    let (event, message) = match &claim.life {
        Life::Ended(end) => (Event::Dropped, format!("dropped at {}, because {}", end.position, end.cause.why())),
        Life::Live(identity) if identity.database_id != primary.view.database_id => {
            (Event::Lost, format!("the service remains in the database with DATABASE_ID {}", identity.database_id))
        }
        _ => (
            Event::Lost,
            "a manual DROP or a failover removed the service; its client had acknowledged at least this SCN".into(),
        ),
    };
    claim.history.add(facts.wall, Some(reached), event, &message);
}
