//! The one reader of old statuses.
//!
//! A status is output, and no store. But after a restore or a change of leader it may be the only witness of
//! something, and each such question is here.

use super::{
    ledger::{Gap, Gaps, History, Loss, any_table},
    reason::Reason,
    resource::Resource,
};
use crate::{
    api::{self, Condition, Database, DatabaseStatus, GapCause, Maintenance, MaintenanceStatus, Phase, ServiceStatus},
    yashan::names::ServerName,
};

#[derive(Clone, Copy)]
pub struct Witness<'a, Status>(&'a Status);

fn has_reason(conditions: &[Condition], type_: &str, reason: Reason) -> bool {
    api::condition(conditions, type_).is_some_and(|condition| condition.reason == reason.name())
}

/// The condition `Stalled`, if it is true for this reason.
fn stall(conditions: &[Condition], reason: Reason) -> Option<&Condition> {
    api::condition(conditions, "Stalled").filter(|stalled| stalled.status == "True" && stalled.reason == reason.name())
}

impl<'a> Witness<'a, ServiceStatus> {
    pub fn of_resource(resource: &'a Resource) -> Self {
        Self(&resource.status)
    }

    /// The last incarnation that a client may have read from.
    pub fn incarnation(&self) -> Option<i64> {
        self.0.incarnation
    }

    /// The name of that incarnation's service.
    pub fn service(&self) -> Option<ServerName> {
        self.0.incarnation?;
        self.0.server_name.clone().map(ServerName)
    }

    pub fn history(&self) -> History {
        let mut history = History::default();
        for entry in &self.0.history {
            let Ok(event) = serde_json::from_value(entry.event.as_str().into()) else { continue };
            let scn = entry.scn.as_ref().and_then(|scn| scn.parse().ok());
            history.add(entry.at.0, scn, event, &entry.message);
        }
        history
    }

    /// `recorded`, and the gaps that the status shows and that are newer.
    pub fn with_gaps(&self, mut recorded: Gaps) -> Gaps {
        for gap in &self.0.gaps {
            recorded.recall(stored_gap(gap));
        }
        recorded
    }

    /// Whether no operator has reported on the resource yet.
    pub fn is_new(&self) -> bool {
        api::condition(&self.0.conditions, "Ready").is_none()
    }

    /// Whether the resource waited for this reason, and had not been called stalled yet.
    pub fn waited_for(&self, reason: Reason) -> bool {
        has_reason(&self.0.conditions, "Ready", reason) && !self.0.says("Stalled")
    }

    pub fn was_stalled_by(&self, reason: Reason) -> bool {
        stall(&self.0.conditions, reason).is_some()
    }
}

fn stored_gap(gap: &api::Gap) -> Gap {
    Gap {
        id: gap.id,
        loss: match gap.cause {
            // A status does not say which of the losses with this cause it was.
            GapCause::TableNotCaptured => Loss::Uncapturable,
            GapCause::RedoLost => Loss::RedoLost,
            GapCause::FailedOver => Loss::FailedOver,
            GapCause::DatabaseRestored => Loss::Restored,
            GapCause::OffsetBehind => Loss::OffsetBehind,
        },
        tables: if gap.tables.is_empty() { any_table() } else { gap.tables.iter().cloned().collect() },
        more: gap.more_tables.and_then(|more| more.try_into().ok()).unwrap_or(0),
        from: gap.from_scn.parse().unwrap_or_default(),
        to: gap.to_scn.as_ref().and_then(|scn| scn.parse().ok()),
    }
}

impl<'a> Witness<'a, DatabaseStatus> {
    pub fn of_database(database: &'a Database) -> Self {
        Self(&database.status)
    }

    /// Whether this YashanDatabase has claimed the database with that DATABASE_ID.
    pub fn has_claimed(&self, database_id: &str) -> bool {
        self.0.database_id.as_deref() == Some(database_id)
    }

    /// Whether one of its instances has this start-up time.
    pub fn has_instance_from(&self, startup: &str) -> bool {
        self.0.instances.iter().any(|instance| instance.startup_time.as_deref() == Some(startup))
    }

    pub fn gave_reason(&self, reason: Reason) -> bool {
        has_reason(&self.0.conditions, "Ready", reason)
    }

    pub fn was_stalled_by(&self, reason: Reason, generation: i64) -> bool {
        stall(&self.0.conditions, reason).is_some_and(|stalled| stalled.observed_generation == generation)
    }
}

impl<'a> Witness<'a, MaintenanceStatus> {
    pub fn of_maintenance(maintenance: &'a Maintenance) -> Self {
        Self(&maintenance.status)
    }

    /// The phase that people and scripts see, and may be acting on.
    pub fn phase(&self) -> Option<Phase> {
        self.0.phase
    }

    pub fn was_queued(&self) -> bool {
        has_reason(&self.0.conditions, "Ready", Reason::Queued)
    }
}
