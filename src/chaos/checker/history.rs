//! The record of one service.

use std::collections::BTreeSet;

use yasim_model::{Instance, Millis, Scn};

use super::stream::Stream;

/// One service, from its CREATE on.
#[derive(Clone, Default)]
pub struct History {
    /// The start SCN that the operator asked for, if it made it.
    pub made: Option<Scn>,
    /// That CREATE came late, when the DBA had dropped a service that looked like its result.
    pub made_after_manual_drop: bool,
    /// The `startScn` of the spec that it was made or adopted from.
    pub start_asked: Option<String>,
    /// It was shown with the SCN in `made`, the one mark of a CREATE.
    pub mark_shown: bool,
    /// The operator could save that, or has adopted it. It is ours for certain.
    pub marked: bool,
    /// The lowest incarnation that it can be in, if it is ours or may have been adopted.
    pub incarnation: Option<i64>,
    /// Of the resources that it was made or taken for.
    pub highest_incarnation: i64,
    pub start: Option<Start>,
    /// The reading from which the operator last started it.
    pub renewed_at: Millis,
    /// The value of its resource's restart annotation at the last stop. Each value is a reason for one.
    pub restarted_for: Option<String>,
    /// The reading from which the operator last stopped it, unless it has been started since.
    pub stopped_at: Option<Millis>,
    /// The operator has stopped it, or was asked to, while no resource declared it.
    pub owed: bool,
    /// A maintenance has had leave to stop it under `suspend`.
    pub overridden: bool,
    /// The operator cannot know whether a STOP of its own has worked: it crashed after a warning of a collection, or
    /// heard no refusal.
    pub stop_in_doubt: bool,
    /// When the operator was last shown it as RUNNING.
    pub running_shown_at: Millis,
    pub start_refused: bool,
    pub had_pod: bool,
    pub had_outside_client: bool,
    /// When a client was last attached.
    pub used_at: Millis,
    /// When a client was last sent rows.
    pub sent_at: Millis,
    /// When the operator was last shown a sign of use.
    pub use_shown_at: Millis,
    /// The readings from which the operator changed its tables or parameters.
    pub corrections: BTreeSet<Millis>,
    /// The DBA undid a correction before it could be read back.
    pub undone: bool,
    /// The DBA has taken its last entry out.
    pub emptied_by_hand: bool,
    pub emptied_shown_at: Option<Millis>,
    pub first_start_undone: bool,
    pub stream: Stream,
}

impl History {
    /// Whether the operator has made it, or may have adopted it.
    pub fn may_be_ours(&self) -> bool {
        self.incarnation.is_some()
    }

    /// Whether a spec with this incarnation asks for a new service in its place.
    pub fn is_outdated_by(&self, incarnation: i64) -> bool {
        Some(incarnation) > self.incarnation
    }
}

#[derive(Clone)]
pub struct Start {
    pub instance: Instance,
    pub ours: bool,
    /// An instance that has replayed this far shows it.
    pub scn: Scn,
    /// When the rightful primary first showed it.
    pub shown_at: Option<Millis>,
}
