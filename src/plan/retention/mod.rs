//! What each service holds, whether it is in use, and when it is collected.

mod archives;
mod collect;
mod health;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

pub use self::{
    collect::collect,
    health::{health, overall, warnings},
};
use super::{children::Health, ledger::Cause, maintenance, pass::Pass, resource::Resource, step::Subject};
use crate::{
    api::{HeldArchives, Ownership, Retention, RetentionAction, Size, Span},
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

struct Limits {
    idle: Span,
    size: Option<Size>,
    drop: bool,
}

/// Those of a resource, or the database's defaults for a service that has none.
fn limits(pass: &Pass, resource: Option<&Resource>) -> Limits {
    let default = &pass.spec.default_retention;
    let own: &Retention = resource.map_or(default, |resource| &resource.spec.retention);
    Limits {
        idle: own.idle_timeout.or(default.idle_timeout).unwrap_or(Span::seconds(86_400)),
        size: own.max_archive_size.or(default.max_archive_size),
        drop: own.action.or(default.action) == Some(RetentionAction::Drop),
    }
}

pub fn measure(pass: &mut Pass) {
    let Ok(primary) = pass.topology.primary else {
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

/// Whether a client could be attached to it where we cannot look.
fn out_of_sight(pass: &Pass, row: &Row) -> bool {
    row.started()
        && match pass.locate(row) {
            Some(instance) => pass.topology.node(instance).is_none_or(|node| node.cut_off()),
            // It runs on a node that is not listed, or that cannot be told from another.
            None => {
                pass.topology.nodes.len() < pass.spec.instances.len()
                    || pass.topology.known.values().all(|it| it.node_id != row.node_id)
            }
        }
}

fn is_paused(pass: &Pass, row: &Row) -> bool {
    let held_back = match pass.owner(row) {
        Some(owner) => pass.suspended(owner) || !pass.allows(owner),
        None => pass.ledger.entry_of(row).is_some() && pass.declared(&row.name),
    };
    out_of_sight(pass, row) || held_back || pass.may_change().is_err() || maintenance::under_way(pass)
}

/// Runs one service's clocks.
fn tick(pass: &mut Pass, row: &Row, paused: bool, declared: bool) {
    let now = pass.now;
    let copies = pass.topology.nodes.iter().filter_map(|node| node.view.same(row));
    let position =
        copies.map(|own| (Scn::of_position(&own.applied), &own.applied)).max().map_or(&row.applied, |(_, text)| text);
    // A Ready pod may be hours into a snapshot, and not yet attached.
    let pod = pass
        .consumer(row)
        .and_then(|owner| pass.pod(&owner))
        .is_some_and(|pod| pod.health == Health::Ready && pod.deadline.is_none());
    // Nothing tells whether a logical standby still needs its service, so that is never called idle.
    let active = pod || row.internal || pass.topology.nodes.iter().any(|node| node.attached(row));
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
