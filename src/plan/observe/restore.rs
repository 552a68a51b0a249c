//! A database that was restored to an earlier time. It keeps its DATABASE_ID.
//!
//! The manual does not say whether CURRENT_SCN then goes on from that time, or jumps to the present. And a restore from
//! a copy of the disks needs no RESETLOGS. So there are three signs, and any of them is enough.

use super::{Basics, gaps};
use crate::{
    plan::{
        explain,
        facts::{Holder, Instance, Topology},
        ledger::{Claim, Event, Ledger, Loss, Service, any_table},
        state::{Happened, News, Told},
    },
    yashan::{
        names::{Scn, ServerName},
        view::{Role, Row},
    },
};

/// `is_new_timeline` says that the reset number has changed, and not by a switchover.
pub fn is_shown(primary: Instance, topology: &Topology, ledger: &Ledger, is_new_timeline: bool) -> bool {
    if ledger.database_id != primary.view.database_id || !has_restarted(topology, ledger) {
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

/// Whether the primary has, since it was last read. No restore is made on a running instance.
pub fn has_restarted(topology: &Topology, ledger: &Ledger) -> bool {
    topology.primaries().all(|now| ledger.instances.get(now.name).is_none_or(|then| then.startup != now.view.startup))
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

/// For each stream that a client may have read.
pub fn open_gaps(basics: Basics, primary: Instance, ledger: &mut Ledger) -> Vec<Told> {
    let mut told = Vec::new();
    for (name, claim) in ledger.claims.iter_mut().filter(|(_, claim)| claim.offered) {
        let about = basics.database.events_go_to(Holder::of_claim(name, claim, basics.resources).resource());
        let news = match primary.view.service(name).filter(|row| claim.is_on(row)) {
            Some(row) => {
                let from = surely_kept(basics.topology, row, claim);
                claim.gaps.checked = claim.gaps.checked.min(Some(from));
                gaps::open(basics, name, Loss::Restored, any_table(), from, claim)
            }
            None => note_lost_service(basics, name, claim),
        };
        if let (Some(news), Some(about)) = (news, about) {
            told.push(news.about(about));
        }
    }
    told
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
