//! A database that was restored to an earlier time. It keeps its DATABASE_ID.
//!
//! The manual does not say whether CURRENT_SCN then goes on from that time, or jumps to the present. And a restore from
//! a copy of the disks needs no RESETLOGS. So there are three signs, and any of them is enough.

use super::{Basics, gaps};
use crate::{
    plan::{
        explain,
        facts::{Instance, Topology},
        ledger::{Claim, Event, Ledger, Loss, Service, any_table},
        state::{Happened, News},
    },
    yashan::{
        names::{Scn, ServerName},
        view::{Role, Row},
    },
};

/// For a primary that has restarted. `is_new_timeline` says that the reset number has changed, and not by a switchover.
pub fn is_shown(primary: Instance, topology: &Topology, ledger: &Ledger, is_new_timeline: bool) -> bool {
    if ledger.database_id != primary.view.database_id {
        return false;
    }
    if ledger.shared.get(primary.name).is_some_and(|had| primary.view.scn < *had) {
        return true;
    }
    if is_new_timeline {
        return was_the_only_primary(primary, topology, ledger);
    }
    primary.view.rows().any(|row| has_gone_back(row, ledger.service(row)))
}

/// A failover would have made another instance the primary.
fn was_the_only_primary(primary: Instance, topology: &Topology, ledger: &Ledger) -> bool {
    let mut primaries = ledger.instances.iter().filter(|(_, known)| known.role == Role::Primary).peekable();
    primaries.peek().is_some()
        && primaries.all(|(name, _)| name == primary.name || topology.in_cluster_of(primary, name))
}

fn has_gone_back(row: &Row, record: Option<&Service>) -> bool {
    let before = record.and_then(|record| record.usage.restart);
    matches!((row.restart_scn, before), (Some(now), Some(before)) if now < before)
}

/// For a stream that a client may have read. `row` is its service, if that has come back with the database.
pub fn open_gap(basics: Basics, name: &ServerName, row: Option<&Row>, claim: &mut Claim) -> Option<News> {
    let Some(row) = row else { return note_lost_service(basics, name, claim) };
    let from = surely_kept(basics.topology, row, claim);
    claim.gaps.checked = claim.gaps.checked.min(Some(from));
    gaps::open(basics, name, Loss::Restored, any_table(), from, claim)
}

/// No view shows the time of the restore. The position that came back with the service is from before it, unless a
/// client has read on since.
fn surely_kept(topology: &Topology, row: &Row, claim: &Claim) -> Scn {
    let start = gaps::start_of_stream(row, claim);
    let is_unread =
        topology.all_are_usable() && topology.copies(row).all(|copy| copy.sent.is_some_and(|sent| sent.records == 0));
    match (row.acknowledged(), claim.history.reached) {
        (Some(now), Some(before)) if is_unread && now < before && now != row.start_scn => now,
        _ => start,
    }
}

/// The database is as it was before the service began, so none of the stream is in it.
fn note_lost_service(basics: Basics, name: &ServerName, claim: &mut Claim) -> Option<News> {
    if claim.end().is_some() {
        return None;
    }
    let reached = claim.history.reached.take()?;
    let from = claim.history.began().unwrap_or(reached);
    let news = gaps::open(basics, name, Loss::Restored, any_table(), from, claim);
    claim.history.add(basics.clock.wall(), Some(from), Event::Lost, &explain::news::entry(&Happened::TakenByRestore));
    news
}
