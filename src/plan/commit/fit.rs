//! Gives up what is least needed until the ledger fits into its ConfigMap.

use std::cmp::Reverse;

use crate::{
    plan::{
        explain,
        facts::{
            Instance, Resources,
            ledger_limits::{BYTES, Dormant, dormant, tombstones},
        },
        ledger::{Drift, Ledger, StartPoint},
        text,
        witness::Witness,
    },
    yashan::names::ServerName,
};

/// Enough for the database's code and its first words.
const SHORT_ERROR_BYTES: usize = 60;
/// Enough for what a maintenance waits for.
const SHORT_MESSAGE_BYTES: usize = 150;

/// What can be taken from one claim.
#[derive(Clone, Copy)]
enum Cut {
    OldEntries,
    DetailsOfGaps,
    AllEntries,
    WholeClaim,
}

pub fn fit(ledger: &mut Ledger, primary: Option<Instance>, resources: &Resources) {
    let Some(mut excess) = size(ledger).checked_sub(BYTES) else { return };
    let mut longest_first: Vec<_> = ledger.claims.keys().cloned().collect();
    longest_first.sort_by_cached_key(|name| Reverse(size(&ledger.claims[name].history)));
    let (live, ended): (Vec<_>, Vec<_>) = longest_first.into_iter().partition(|name| ledger.is_live(name));
    let all = [&ended[..], &live[..]].concat();
    let dormant = dormant(ledger, primary, resources);
    let witnessed = dormant.iter().filter(|record| is_witnessed(record)).map(|record| record.name.clone()).collect();
    let oldest_tombstones = tombstones(dormant).into_iter().rev().collect();

    let cuts = [
        (Cut::OldEntries, ended),
        (Cut::WholeClaim, oldest_tombstones),
        (Cut::OldEntries, live),
        (Cut::DetailsOfGaps, all.clone()),
        (Cut::WholeClaim, witnessed),
        (Cut::AllEntries, all),
    ];
    for (cut, names) in cuts {
        for name in &names {
            if excess == 0 {
                return;
            }
            let before = size(&ledger.claims.get(name));
            make(cut, name, ledger);
            excess = excess.saturating_sub(before.saturating_sub(size(&ledger.claims.get(name))));
        }
    }
    if excess > 0 {
        for progress in ledger.maintenances.values_mut() {
            progress.message = text::cut(&progress.message, SHORT_MESSAGE_BYTES);
        }
    }
}

fn size(part: &impl serde::Serialize) -> usize {
    serde_json::to_string(part).map_or(0, |text| text.len())
}

/// Whether its resource's status keeps the service from being created again. Only a ledger of format 1 can have too
/// many of these.
fn is_witnessed(Dormant { claim, holder, .. }: &Dormant) -> bool {
    let Some(resource) = holder.resource() else { return false };
    !claim.offered || Witness::of_resource(resource).incarnation() >= Some(claim.incarnation)
}

fn make(cut: Cut, name: &ServerName, ledger: &mut Ledger) {
    let is_live = ledger.is_live(name);
    let Some(claim) = ledger.claims.get_mut(name) else { return };
    match cut {
        Cut::OldEntries => claim.history.shorten(),
        Cut::DetailsOfGaps => {
            claim.gaps.shorten();
            if !is_live {
                claim.filter = Default::default();
            }
        }
        Cut::AllEntries => {
            claim.history.entries.clear();
            if let Some(connector) = &mut claim.connector {
                connector.restarts = None;
            }
            if !is_live {
                // If the service comes back, our edit counts as a manual one. That can only open a needless gap.
                claim.history.changing = None;
                claim.history.aims.clear();
                claim.drift = Drift { narrowed: claim.drift.narrowed, ..Drift::default() };
                claim.gaps.merge_by_cause();
                // If we have stopped its connector, a person then has to resume that.
                claim.connector = None;
                if let StartPoint::Refused(error) = &mut claim.start_point {
                    *error = text::cut(error, SHORT_ERROR_BYTES);
                }
            } else if claim.history.changing.is_some() {
                claim.history.changing = Some(explain::news::EDITED.into());
            }
        }
        Cut::WholeClaim => _ = ledger.claims.remove(name),
    }
}
