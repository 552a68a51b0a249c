//! Whether heartbeats are being written, and which services get them.

use super::{Facts, Instance, preflight};
use crate::{
    api::{Finding, Key},
    plan::{
        resource::Resource,
        step::{Fault, Subject},
    },
    yashan::{dictionary::Part, names::TableName, view::Row},
};

pub struct HeartbeatTable<'w> {
    /// The table of `spec.heartbeat`.
    pub named: Option<TableName>,
    /// Whether that has its row, once the dictionary has been read for it.
    pub has_row: Option<&'w Part<bool>>,
    /// The table that services get. That is the same, unless the spec's is in doubt.
    pub captured: Option<TableName>,
}

impl HeartbeatTable<'_> {
    /// The table, if this resource asks for it and the database has one.
    pub fn wanted_by(&self, resource: &Resource) -> Option<&TableName> {
        if resource.spec.heartbeat { self.captured.as_ref() } else { None }
    }

    /// Whether the spec names a table that the dictionary has not been read for.
    pub fn is_unread(&self) -> bool {
        self.named.is_some() && self.has_row.is_none()
    }

    pub fn is_captured_by(&self, row: &Row) -> bool {
        let (Some(table), Some(config)) = (&self.named, &row.config) else { return false };
        config.scope.covers(table)
    }
}

pub enum Pulse {
    /// This leader has yet to write one.
    Unknown,
    Beating,
    Paused(Pause),
    BadTable(Finding),
    UpdateFails {
        instance: String,
        fault: Fault,
    },
}

pub enum Pause {
    DatabaseDeleted,
    Suspended,
    Maintenance(Key),
    Abnormal,
    Frozen,
}

/// The instance that takes the next heartbeat, or why none is written.
pub fn writer<'w>(facts: &Facts<'w>) -> Result<Instance<'w>, Pause> {
    if facts.database.is_deleted() {
        return Err(Pause::DatabaseDeleted);
    }
    if facts.spec.suspend {
        return Err(Pause::Suspended);
    }
    // A Shutdown of a standby may last for days, in which the other streams go on.
    let free = facts.topology.primaries().filter(|instance| facts.held_by(instance.name).is_none());
    let Some(instance) = free.min_by_key(|instance| !instance.view.master) else {
        return Err(facts
            .holding()
            .next()
            .map_or(Pause::Frozen, |holder| Pause::Maintenance(holder.meta.key().clone())));
    };
    if facts.primary().is_none() || facts.database.frozen().is_some() || facts.switchover_under_way().is_some() {
        return Err(Pause::Frozen);
    }
    if instance.view.abnormal {
        return Err(Pause::Abnormal);
    }
    Ok(instance)
}

/// `None` if the database has no heartbeat.
pub fn pulse(facts: &Facts) -> Option<Pulse> {
    facts.spec.heartbeat.as_ref()?;
    let instance = match writer(facts) {
        Ok(instance) => instance,
        Err(pause) => return Some(Pulse::Paused(pause)),
    };
    if let Some(finding) = preflight::heartbeat(facts, instance).into_iter().next() {
        return Some(Pulse::BadTable(finding));
    }
    if let Some(failure) = facts.failure(&Subject::Heartbeat).filter(|failure| !failure.is_passing()) {
        return Some(Pulse::UpdateFails { instance: instance.name.into(), fault: failure.fault.clone() });
    }
    // The row may be written and never delivered, which only the dictionary tells.
    let awaits_dictionary = facts.dictionary.reading.is_none() && facts.dictionary.unreadable.is_none();
    let has_beaten = facts.track(&Subject::Heartbeat).is_some_and(|track| track.beat_at.is_some());
    Some(if has_beaten && !awaits_dictionary { Pulse::Beating } else { Pulse::Unknown })
}
