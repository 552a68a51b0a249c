//! Our own jobs and calls: which are under way, and how the last ones ended.

use super::{Facts, Instance};
use crate::{
    clock::Tick,
    plan::{
        ledger::{Intended, StrayCall},
        memory::{Outcome, Track},
        state::{DatabaseObstacle, Failure, Obstacle},
        step::{StepKind, Subject},
    },
    yashan::{names::ServerName, view::Row},
};

impl Facts<'_> {
    pub fn track(&self, subject: &Subject) -> Option<&Track> {
        self.memory.tracks.get(subject)
    }

    pub fn failure(&self, subject: &Subject) -> Option<&Failure> {
        self.track(subject)?.failure.as_ref()
    }

    /// The same, if it is of a step of this kind.
    pub fn failure_of(&self, subject: &Subject, step: StepKind) -> Option<&Failure> {
        self.failure(subject).filter(|failure| failure.step == step)
    }

    /// Whether a job is under way or a call may still land, so that the views say nothing for sure.
    pub fn in_flight(&self, subject: &Subject) -> bool {
        self.busy.contains(subject) || self.ledger.intents.contains_key(subject)
    }

    /// When each call that got no answer can no longer land.
    pub fn settling(&self) -> impl Iterator<Item = Tick> {
        self.ledger.intents.keys().filter_map(|subject| match Outcome::of(self.track(subject), self.clock) {
            Outcome::Unknown(until) => Some(until),
            Outcome::Landed | Outcome::Refused => None,
        })
    }

    /// The CREATE or DROP of this name that may still land, and until when.
    pub fn stray(&self, name: &ServerName) -> Option<(StrayCall, Tick)> {
        let call = self.ledger.strays.get(name)?.call;
        Some((
            call,
            Track::stray_until(self.track(&Subject::Service(name.clone())), self.clock, self.intervals.late_call),
        ))
    }

    /// Whether an instance has replayed the last change of a service that we know of.
    pub fn has_replayed(&self, instance: Instance, row: &Row) -> bool {
        let changed_at = self.track(&Subject::Service(row.name.clone())).and_then(|track| track.changed_at);
        instance.has_replayed(changed_at.unwrap_or(self.clock.since))
    }

    /// Says so if a switchover statement of ours may be at work, its maintenance deleted or not.
    pub fn switchover_under_way(&self) -> Option<Obstacle> {
        let is_under_way = self.ledger.intents.values().any(|intent| intent.call == Intended::Switchover);
        is_under_way.then(|| DatabaseObstacle::SwitchoverUnderWay.of(self.database.key))
    }
}
