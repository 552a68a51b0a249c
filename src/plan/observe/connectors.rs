//! What became of our requests to each connector, and whether one has missed changes.

use std::collections::BTreeSet;

use super::{Basics, Stream, claims::Claims, drift, gaps};
use crate::{
    api::OnRecreate,
    connect::{Connector, ErrorKind, Offset, RunState},
    plan::{
        facts::Link,
        include_list::IncludeList,
        ledger::{Claim, Loss, Pause, any_table},
        memory::{Timer, Tracks},
        state::News,
        step::{Fault, Subject},
    },
    yashan::names::ServerName,
};

/// The connector of a claim, unless a job may be changing it.
fn at_rest<'w>(basics: Basics<'_, 'w>, name: &ServerName, claim: &Claim) -> Option<&'w Connector> {
    if basics.busy.contains(&Subject::Connector(name.clone())) {
        return None;
    }
    basics.connectors.find(Link::of(name, claim)?).ok()
}

/// For each connector that a stop has to wait for.
pub fn timers(basics: Basics, claims: &Claims) -> Vec<Timer> {
    let mut timers = Vec::new();
    for (name, claim) in claims {
        let Some(record) = &claim.connector else { continue };
        let is_stopping = record.pause == Some(Pause::Stopping);
        match at_rest(basics, name, claim).map(|connector| &connector.state) {
            Some(RunState::Stopped) => {}
            Some(state) if state.is_meant_to_run() && !is_stopping => {}
            _ => timers.push(Timer::Connector(name.clone())),
        }
    }
    timers
}

pub fn follow_requests(basics: Basics, claims: &mut Claims, tracks: &Tracks) {
    for (name, claim) in claims {
        let Some(Connector { state, .. }) = at_rest(basics, name, claim) else { continue };
        let Some(record) = &mut claim.connector else { continue };
        // One that reads our ConfigMap is rejected until that exists, which is after the first START.
        let has_stopped = *state == RunState::Stopped || (matches!(state, RunState::Rejected(_)) && !claim.offered);
        record.pause = match record.pause {
            // The stop may yet arrive, so it is seen through.
            Some(Pause::Stopping) if has_stopped => Some(Pause::Stopped),
            Some(Pause::Stopped | Pause::Resuming) if state.is_meant_to_run() => None,
            Some(_) if *state == RunState::Paused => None,
            pause => pause,
        };

        let failure = tracks.get(&Subject::Connector(name.clone())).and_then(|track| track.failure.as_ref());
        let is_refused = matches!(state, RunState::Failed(cause) if cause.login_refused)
            || failure.is_some_and(
                |failure| matches!(&failure.fault, Fault::Connect(error) if error.kind == ErrorKind::LoginRefused),
            );
        if *state == RunState::Running {
            record.refused = None;
        } else if is_refused && record.refused.is_none() {
            record.refused = basics.resources.get(&claim.owner).map(|owner| owner.retry_digest());
        }
    }
}

/// Opens and ends the gaps that a connector causes.
pub fn follow_losses(basics: Basics, stream: Stream, claim: &mut Claim) -> Vec<News> {
    let now = stream.primary.view.scn;
    let mut news = Vec::new();
    if let Some(connector) = at_rest(basics, &stream.row.name, claim) {
        news.extend(follow_offset(basics, stream, connector, claim));
        news.extend(follow_list(basics, stream, connector, claim));
    }
    if claim.connector.is_none() {
        claim.gaps.end(Loss::Unlisted, &BTreeSet::new(), now);
    }
    if !claim.connector.as_ref().is_some_and(|record| record.stale) {
        claim.gaps.end(Loss::OffsetBehind, &BTreeSet::new(), now);
    }
    news
}

fn is_reading(stream: Stream, connector: &Connector) -> bool {
    stream.row.started() && connector.state == RunState::Running
}

fn follow_offset(basics: Basics, stream: Stream, connector: &Connector, claim: &mut Claim) -> Option<News> {
    let start = stream.row.start_scn;
    let record = claim.connector.as_mut()?;
    let behind = match connector.offset {
        Offset::At { position, .. } if position < start => Some(position),
        _ => None,
    };
    record.stale |= behind.is_some();
    if !record.stale {
        return None;
    }
    let is_lost = if is_reading(stream, connector) {
        // Somebody has resumed it, with or without a reset.
        if connector.offset == Offset::Unread {
            return None;
        }
        record.stale = !connector.offset.begins_with(start, &Offset::mark(claim.incarnation, start));
        record.stale
    } else {
        // Whoever asks for a reset has asked for a new snapshot in place of those changes.
        let spec = stream.owner?.spec.connector.as_ref()?;
        behind.is_some() && spec.on_recreate == OnRecreate::Stall
    };
    if !is_lost {
        return None;
    }
    let from = behind.unwrap_or_else(|| gaps::start_of_stream(stream.row, claim));
    gaps::open(basics, &stream.row.name, Loss::OffsetBehind, any_table(), from, claim)
}

fn follow_list(basics: Basics, stream: Stream, connector: &Connector, claim: &mut Claim) -> Option<News> {
    let Stream { row, owner, primary } = stream;
    let link = Link::of(&row.name, claim)?;
    let wanted = basics.resources.wanted(owner?).ok()?;
    // Only while no edit is under way is it certain which tables the client is to get.
    let is_edited = drift::difference(basics, stream).is_some_and(|difference| difference.changes_scope());
    if is_edited {
        return None;
    }
    let heartbeat = basics.heartbeat.wanted_by(owner?);
    let list = IncludeList { scope: &row.config.as_ref()?.scope, filter: &claim.filter, heartbeat };
    let mut lacking = match link.lacking(&connector.settings, list) {
        Some(tables) => tables,
        // It stays as it is, and the status says so.
        None if link.record.id.is_strimzi() => return None,
        None => any_table(),
    };
    lacking.retain(|table| heartbeat.is_none_or(|heartbeat| *table != heartbeat.to_string()));
    claim.gaps.end(Loss::Unlisted, &lacking, primary.view.scn);
    if !is_reading(stream, connector) || wanted.filter != claim.filter {
        return None;
    }
    gaps::open(basics, &row.name, Loss::Unlisted, lacking, gaps::start_of_stream(row, claim), claim)
}
