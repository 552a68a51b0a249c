//! What became of our calls. An intent stays in the ledger until its call can no longer land.

use super::{base::Facts, drift};
use crate::{
    clock::Tick,
    plan::{
        ledger::{Doubt, Intended, Intent, Life, MESSAGE_BYTES, Run, Start, StartPoint},
        memory::{Outcome, SETTLE},
        step::{StepKind, Subject},
        text::stored,
    },
    yashan::{
        call::Procedure,
        error::{Class, DbError},
        names::ServerName,
        view::Status,
    },
};

impl Facts<'_> {
    /// An intent with no outcome is the last leader's.
    fn outcome(&self, subject: &Subject) -> Outcome {
        self.track(subject).and_then(|track| track.outcome).unwrap_or(Outcome::Unknown(self.world.clock.since + SETTLE))
    }

    /// When each call that got no answer can no longer land.
    pub fn settling(&self) -> impl Iterator<Item = Tick> {
        self.ledger.intents.keys().filter_map(|subject| match self.outcome(subject) {
            Outcome::Unknown(until) => Some(until),
            _ => None,
        })
    }
}

pub fn settle(facts: &mut Facts) {
    for (subject, intent) in std::mem::take(&mut facts.ledger.intents) {
        let outcome = facts.outcome(&subject);
        if facts.world.busy.contains(&subject) || matches!(outcome, Outcome::Unknown(until) if facts.now < until) {
            facts.ledger.intents.insert(subject, intent);
            continue;
        }
        let track = facts.memory.tracks.entry(subject.clone()).or_default();
        track.outcome = None;
        if let Outcome::Unknown(until) = outcome {
            track.changed_at = Some(until);
        }
        match (&subject, outcome) {
            (Subject::Service(name) | Subject::Test(name), Outcome::Refused) => refused(facts, &subject, name, intent),
            (Subject::Service(name) | Subject::Test(name), _) => made(facts, name, intent, outcome == Outcome::Landed),
            (_, Outcome::Landed) => facts.ledger.promoted = Some(intent.instance),
            _ => {}
        }
    }
}

/// Takes in a call that has `landed`, or else may have. A reading of the primary corrects the guess.
fn made(facts: &mut Facts, name: &ServerName, Intent { call, instance, epoch }: Intent, landed: bool) {
    let node_id = facts.topology.known.get(instance.as_str()).map(|known| known.node_id.clone());
    let reset = facts.primary().map(|primary| primary.view.reset);
    match (call, facts.ledger.claims.get_mut(name), facts.ledger.services.get_mut(name)) {
        // After a failover, a difference that is still there says nothing about the calls.
        (Intended::Configure(digest), ..) if landed && reset == Some(epoch.reset) => {
            drift::corrected(facts, name, digest)
        }
        (Intended::Start, _, Some(service)) => {
            // Without an answer, a start under another NODE_ID may be somebody else's.
            let node_id = node_id.filter(|_| !landed);
            service.run = Run::Started(Start { epoch: Some(epoch), node_id, ..Start::default() });
            service.instance = Some(instance);
        }
        // One that a STOP cut short proves nothing.
        (Intended::Test, Some(claim), _) if landed && claim.start_point == StartPoint::Testing => {
            claim.start_point = StartPoint::Proven;
        }
        (Intended::Stop, _, Some(service)) if landed => service.run = Run::Stopped,
        (Intended::ForceStop, _, Some(service)) => {
            let start = Start { epoch: Some(epoch), node_id, ..service.run.start().cloned().unwrap_or_default() };
            service.run = Run::Doubtful(start, if landed { Doubt::Forced } else { Doubt::PerhapsForced });
            service.instance = Some(instance);
        }
        (Intended::Drop(end), claim, Some(service)) => {
            if let Some(claim) = claim.filter(|claim| claim.life == Life::Live(service.identity.clone())) {
                *claim = claim.ended(end);
            }
            if landed {
                facts.ledger.services.remove(name);
            }
        }
        _ => {}
    }
}

fn refused(facts: &mut Facts, subject: &Subject, name: &ServerName, intent: Intent) {
    let failure = facts.failure(subject).filter(|failure| matches!(failure.step, StepKind::Call(_)));
    let (step, error) = (failure.map(|failure| failure.step), failure.and_then(|failure| failure.error()).cloned());
    // A second STOP with force finds nothing left to stop.
    if intent.call == Intended::ForceStop && error.as_ref().is_some_and(|error| error.code == Some(2731)) {
        return made(facts, name, intent, true);
    }
    let never_started = facts.rows().any(|row| row.name == *name && row.status == Status::Created);
    let Some(claim) = facts.ledger.claims.get_mut(name) else { return };
    let about_start_point = match (intent.call, &mut claim.life) {
        (Intended::Create, Life::Creating(asked)) => asked.pop().is_some(),
        // After a client may have read, it is about a later position, which is never skipped.
        (Intended::Start, _) => claim.start_point != StartPoint::Proven && (!claim.offered || never_started),
        (Intended::Test, _) if claim.start_point == StartPoint::Testing => {
            claim.start_point = StartPoint::Untried;
            true
        }
        _ => false,
    };
    // TEST fails for no other reason under the package's general codes.
    let bad = |error: &DbError| {
        matches!(error.class, Class::BadStart | Class::LogGone)
            || (step == Some(StepKind::Call(Procedure::Test))
                && matches!((error.class, error.code), (Class::Other, Some(2730 | 2736))))
    };
    if let Some(error) = error.filter(|error| about_start_point && bad(error)) {
        claim.start_point = StartPoint::Refused(stored(&error.message, MESSAGE_BYTES));
        facts.memory.tracks.entry(subject.clone()).or_default().failure = None;
    }
}
