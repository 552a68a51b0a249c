//! What each service holds, whether it is in use, and when it is collected.

mod archives;
mod collect;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

pub use self::collect::collect;
use super::{
    children::Health, ledger::Cause, maintenance, pass::Pass, resource::Resource, state::Reason, step::Subject,
};
use crate::{
    api::{HeldArchives, Ownership, RetentionAction, Size, Span},
    yashan::{names::Scn, view::Row},
};

pub struct Assessment {
    pub ownership: Ownership,
    pub held: Option<HeldArchives>,
    /// Whether its use cannot be judged now.
    pub paused: bool,
    /// When it is to be dropped, if nothing changes.
    pub due: Option<Due>,
}

#[derive(Clone)]
pub struct Due {
    pub at: Timestamp,
    pub cause: Cause,
    pub rule: String,
}

pub struct Limits {
    pub idle: Span,
    pub size: Option<Size>,
    pub drop: bool,
}

pub fn limits(pass: &Pass, resource: &Resource) -> Limits {
    let (own, default) = (&resource.spec.retention, &pass.spec.default_retention);
    Limits {
        idle: own.idle_timeout.or(default.idle_timeout).unwrap_or(Span::seconds(86_400)),
        size: own.max_archive_size.or(default.max_archive_size),
        drop: own.action.or(default.action) == Some(RetentionAction::Drop),
    }
}

pub fn measure(pass: &mut Pass) {
    let Ok(primary) = pass.topology.primary else {
        // Under a restored ledger the clocks are another installation's, and stand as well.
        for usage in pass.ledger.usage.values_mut() {
            usage.paused_at.get_or_insert(pass.now);
        }
        return;
    };
    let held = archives::held(&pass.topology, primary);
    for (row, held) in primary.view.rows().zip(held) {
        let ownership = match pass.ledger.entry_of(row) {
            _ if row.internal => Ownership::LogicalStandby,
            None => Ownership::Unmanaged,
            Some(_) if pass.declared(&row.name) => Ownership::Managed,
            Some(entry) if entry.retain => Ownership::Retained,
            Some(_) => Ownership::Orphaned,
        };
        let paused = is_paused(pass, row);
        tick(pass, row, paused, ownership == Ownership::Managed);
        pass.assessments.insert(&row.name, Assessment { ownership, held, paused, due: None });
    }
}

fn is_paused(pass: &Pass, row: &Row) -> bool {
    let out_of_sight = row.started()
        && match pass.locate(row) {
            Some(instance) => pass.topology.node(instance).is_none_or(|node| node.cut_off()),
            // It runs on a node that is not listed, or that cannot be told from another.
            None => {
                pass.topology.nodes.len() < pass.spec.instances.len()
                    || pass.topology.known.values().all(|it| it.node_id != row.node_id)
            }
        };
    let held_back = match pass.owner(row) {
        Some(owner) => pass.suspended(owner) || !pass.allows(owner),
        None => pass.ledger.entry_of(row).is_some() && pass.declared(&row.name),
    };
    out_of_sight || held_back || pass.may_change().is_err() || maintenance::under_way(pass)
}

/// Runs one service's clocks.
fn tick(pass: &mut Pass, row: &Row, paused: bool, declared: bool) {
    let now = pass.now;
    let copies = pass.topology.nodes.iter().filter_map(|node| node.view.same(row));
    let position =
        copies.map(|own| (Scn::of_position(&own.applied), &own.applied)).max().map_or(&row.applied, |(_, text)| text);
    let entry = pass.ledger.entry_of(row);
    // A Ready pod may be hours into a snapshot, and not yet attached.
    let pod = entry
        .and_then(|entry| pass.pod(&entry.owner))
        .is_some_and(|pod| pod.health == Health::Ready && pod.deadline.is_none());
    let active = pod || pass.topology.nodes.iter().any(|node| node.attached(row));
    let usage = pass.usage(row);
    if let Some(paused_at) = usage.paused_at.take_if(|_| !paused) {
        let pause = now.duration_since(paused_at);
        usage.idle_since = usage.idle_since.map(|since| (since + pause).min(now));
        usage.moved_at = (usage.moved_at + pause).min(now);
    }
    let moved = usage.position != *position;
    if moved {
        (usage.position, usage.moved_at) = (position.clone(), now);
    }
    // A service that gains or loses its resource comes under another rule, with a clock of its own.
    if active || moved || std::mem::replace(&mut usage.declared, declared) != declared {
        usage.idle_since = None;
    }
    usage.declared = declared;
    if paused {
        usage.paused_at.get_or_insert(now);
    } else if !active && !moved {
        usage.idle_since.get_or_insert(now);
    }
}

/// The `RetentionHealthy` condition: whether it is true, the reason and the message.
pub fn health(pass: &Pass, resource: &Resource, row: &Row) -> Option<(bool, Reason, String)> {
    let (limits, usage, assessment) =
        (limits(pass, resource), pass.ledger.usage_of(row)?, pass.assessments.get(&row.name)?);
    let lasted = |since: Timestamp| usage.paused_at.unwrap_or(pass.now).duration_since(since) >= limits.idle.0;
    let attach = "attach a client, or delete the resource if the stream is no longer needed";
    let acknowledge = "if its tables are quiet, add one that changes often, such as a heartbeat table, to the scope and to \
                       the client; otherwise see why the client does not commit its offsets";
    let bytes = assessment.held.as_ref().map(|held| Size(held.bytes.unsigned_abs()));
    let consequence =
        if limits.drop { "it is about to be dropped" } else { "the database cannot clean those archives up" };
    Some(match limits.size.filter(|limit| bytes > Some(*limit)) {
        Some(limit) => {
            let cause = match usage.idle_since {
                Some(_) => format!("It has no client: {attach}"),
                None => format!("Its client does not acknowledge, or is far behind: {acknowledge}"),
            };
            (
                false,
                Reason::ArchiveLimit,
                format!("it holds more than maxArchiveSize ({limit}), and {consequence}. {cause}"),
            )
        }
        None if usage.idle_since.is_some_and(lasted) => (
            false,
            Reason::NoClient,
            format!("it has had no client for idleTimeout ({}), and holds every archive since; {attach}", limits.idle),
        ),
        None if usage.idle_since.is_none() && lasted(usage.moved_at) => {
            let message = format!(
                "its client has acknowledged nothing for idleTimeout ({}), so archives pile up; {acknowledge}",
                limits.idle
            );
            (false, Reason::NotAcknowledging, message)
        }
        None => {
            let size = limits.size.map(|size| format!(" and maxArchiveSize ({size})")).unwrap_or_default();
            (true, Reason::WithinLimits, format!("within idleTimeout ({}){size}", limits.idle))
        }
    })
}

/// How long after a client's acknowledgement the database shows it.
fn checkpoint(row: &Row) -> SignedDuration {
    let interval = row
        .config
        .as_ref()
        .and_then(|config| config.parameters.get(&crate::yashan::call::Parameter::CheckpointInterval));
    // If the parameter cannot be read, it may be at its maximum.
    let seconds = interval.copied().unwrap_or(if row.config.is_some() { 3 } else { 3600 });
    SignedDuration::from_secs(seconds.min(3600).cast_signed() + 1)
}

fn subject(row: &Row) -> Subject {
    Subject::Service(row.name.clone())
}
