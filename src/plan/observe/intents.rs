//! What became of our calls. An intent stays in the ledger until its call has had the time to land.

use super::{Basics, Stream, drift, strays};
use crate::{
    plan::{
        facts::Holder,
        ledger::{Claim, Doubt, Intended, Intent, Ledger, Life, MESSAGE_BYTES, Run, Start, StartPoint},
        memory::{Outcome, Track, Tracks},
        state::Failure,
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

/// YAS-02731: the service is not started.
const NOT_STARTED: u32 = 2731;
/// The package's codes for an error of any kind.
const GENERAL_CODES: [u32; 2] = [2730, 2736];

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Sure,
    /// No answer came. A reading of the primary corrects the guess.
    Guessed,
}

pub fn settle(basics: Basics, ledger: &mut Ledger, tracks: &mut Tracks) {
    for (subject, intent) in std::mem::take(&mut ledger.intents) {
        let outcome = Outcome::of(tracks.get(&subject), basics.clock);
        let may_yet_land = matches!(outcome, Outcome::Unknown(until) if basics.clock.now < until);
        if basics.busy.contains(&subject) || may_yet_land {
            ledger.intents.insert(subject, intent);
            continue;
        }
        let track = tracks.entry(subject.clone()).or_default();
        track.outcome = None;
        if let Outcome::Unknown(until) = outcome {
            track.changed_at = Some(until);
        }
        let (Subject::Service(name) | Subject::Test(name)) = &subject else {
            // The only other call is the switchover.
            if outcome == Outcome::Landed {
                ledger.promoted = Some(intent.instance);
            }
            continue;
        };
        strays::note(basics, name, &intent, outcome, ledger, track);
        match outcome {
            Outcome::Landed => take_effect(basics, name, intent, Effect::Sure, ledger),
            Outcome::Unknown(_) => take_effect(basics, name, intent, Effect::Guessed, ledger),
            Outcome::Refused => take_refusal(basics, name, intent, ledger, track),
        }
    }
}

fn take_effect(basics: Basics, name: &ServerName, intent: Intent, effect: Effect, ledger: &mut Ledger) {
    let Intent { call, instance, epoch } = intent;
    let is_sure = effect == Effect::Sure;
    let node_id = basics.topology.known.get(instance.as_str()).map(|known| known.node_id.clone());
    // After a failover, a difference that is still there says nothing about the calls.
    let same_timeline = basics.primary.is_some_and(|primary| primary.view.reset == epoch.reset);
    match (call, ledger.claims.get_mut(name), ledger.services.get_mut(name)) {
        (Intended::Configure(digest), Some(claim), _) if is_sure && same_timeline => {
            if let Some(stream) = stream_of(basics, name, claim) {
                drift::corrected(basics, stream, digest, &mut claim.drift);
            }
        }
        (Intended::Start, _, Some(service)) => {
            // Without an answer, a start under another NODE_ID may be somebody else's.
            let node_id = if is_sure { None } else { node_id };
            service.run = Run::Started(Start { epoch: Some(epoch), node_id, ..Start::default() });
            service.instance = Some(instance);
        }
        // One that a STOP cut short proves nothing.
        (Intended::Test, Some(claim), _) if is_sure && claim.start_point == StartPoint::Testing => {
            claim.start_point = StartPoint::Proven;
        }
        (Intended::Stop, _, Some(service)) if is_sure => service.run = Run::Stopped,
        (Intended::ForceStop, _, Some(service)) => {
            let start = Start { epoch: Some(epoch), node_id, ..service.run.start().cloned().unwrap_or_default() };
            service.run = Run::Doubtful(start, if is_sure { Doubt::Forced } else { Doubt::PerhapsForced });
            service.instance = Some(instance);
        }
        (Intended::Drop(end), claim, Some(service)) => {
            if let Some(claim) = claim.filter(|claim| claim.life == Life::Live(service.identity.clone())) {
                *claim = claim.ended(end);
            }
            if is_sure {
                ledger.services.remove(name);
            }
        }
        _ => {}
    }
}

pub fn stream_of<'w>(basics: Basics<'_, 'w>, name: &ServerName, claim: &Claim) -> Option<Stream<'w>> {
    let primary = basics.primary?;
    let row = primary.view.service(name).filter(|row| claim.is_on(row))?;
    Some(Stream { primary, row, owner: Holder::of_claim(name, claim, basics.resources).resource() })
}

fn take_refusal(basics: Basics, name: &ServerName, intent: Intent, ledger: &mut Ledger, track: &mut Track) {
    let failure = track.failure.as_ref().filter(|failure| matches!(failure.step, StepKind::Call(_)));
    // A second STOP with force finds nothing left to stop.
    let code = failure.and_then(Failure::error).and_then(|error| error.code);
    if intent.call == Intended::ForceStop && code == Some(NOT_STARTED) {
        return take_effect(basics, name, intent, Effect::Sure, ledger);
    }
    // Where NODE_IDs are shared, only the record says where a service runs. This refusal shows that it is wrong.
    if intent.call == Intended::Test
        && failure.and_then(Failure::class) == Some(Class::OtherNode)
        && let Some(service) = ledger.services.get_mut(name)
    {
        service.instance = None;
    }
    let row = basics.primary.and_then(|primary| primary.view.service(name));
    let never_started = row.is_some_and(|row| row.status == Status::Created);
    let Some(claim) = ledger.claims.get_mut(name) else { return };
    let tried_start_point = match (intent.call, &mut claim.life) {
        (Intended::Create, Life::Creating(asked)) => asked.pop().is_some(),
        // After a client may have read, it is about a later position, which is never skipped.
        (Intended::Start, _) => claim.start_point != StartPoint::Proven && (!claim.offered || never_started),
        (Intended::Test, _) if claim.start_point == StartPoint::Testing => {
            claim.start_point = StartPoint::Untried;
            true
        }
        _ => false,
    };
    if tried_start_point && let Some(error) = failure.and_then(bad_start) {
        claim.start_point = StartPoint::Refused(stored(&error.message, MESSAGE_BYTES));
        track.failure = None;
    }
}

/// The error, if it says that the start point is bad.
fn bad_start(failure: &Failure) -> Option<&DbError> {
    let error = failure.error()?;
    // TEST fails for no other reason under the package's general codes.
    let is_general = error.class == Class::Other && error.code.is_some_and(|code| GENERAL_CODES.contains(&code));
    let fails_test = failure.step == StepKind::Call(Procedure::Test) && is_general;
    (matches!(error.class, Class::BadStart | Class::LogGone) || fails_test).then_some(error)
}
