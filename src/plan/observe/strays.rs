//! The CREATEs and DROPs that got no answer. One is forgotten once it has landed, or its session has surely ended. Where
//! neither can be seen, only time ends it.

use super::Basics;
use crate::{
    plan::{
        facts::Instance,
        ledger::{End, Epoch, Intended, Intent, Ledger, Life, Stray, StrayCall},
        memory::{Outcome, Track, Tracks},
        step::Subject,
    },
    yashan::{names::ServerName, view::Role},
};

/// Takes in a call whose intent is removed.
pub fn note(
    basics: Basics,
    name: &ServerName,
    intent: &Intent,
    outcome: Outcome,
    ledger: &mut Ledger,
    track: &mut Track,
) {
    let call = match &intent.call {
        Intended::Create => StrayCall::Create,
        Intended::Drop(end) => StrayCall::Drop(end.cause),
        _ => return,
    };
    let earlier = ledger.strays.get_mut(name);
    match (outcome, earlier) {
        (Outcome::Refused, _) | (Outcome::Landed, None) => {}
        (Outcome::Landed, Some(earlier)) => earlier.repeated = true,
        (Outcome::Unknown(_), earlier) => {
            let is_one_epoch = earlier.as_ref().is_none_or(|earlier| earlier.epoch.as_ref() == Some(&intent.epoch));
            let epoch = is_one_epoch.then(|| intent.epoch.clone());
            let stray = Stray { call, epoch, repeated: earlier.is_some() };
            ledger.strays.insert(name.clone(), stray);
            track.stray_since = Some(basics.clock.now);
        }
    }
}

pub fn follow(basics: Basics, ledger: &mut Ledger, tracks: &Tracks) {
    let Some(primary) = basics.primary else { return };
    for (name, stray) in std::mem::take(&mut ledger.strays) {
        let subject = Subject::Service(name.clone());
        // The next try may be landing just now.
        if ledger.intents.contains_key(&subject) {
            ledger.strays.insert(name, stray);
            continue;
        }
        let row = primary.view.service(&name);
        let has_result = match stray.call {
            StrayCall::Create => row.is_some_and(|row| ledger.claim(row).is_some()),
            StrayCall::Drop(_) => row.is_none(),
        };
        let is_one_timeline = primary.view.reset == ledger.reset;
        if let (StrayCall::Drop(cause), Some(claim)) = (stray.call, ledger.claims.get_mut(&name))
            && has_result
            && is_one_timeline
            && matches!(claim.life, Life::Live(_))
        {
            *claim = claim.ended(End::at_unknown_position(cause, basics.clock.wall()));
        }
        let is_over = (has_result && !stray.repeated)
            || stray.epoch.as_ref().is_some_and(|epoch| sessions_have_ended(basics, primary, epoch))
            || Track::stray_until(tracks.get(&subject), basics.clock, basics.intervals.late_call) <= basics.clock.now;
        if !is_over {
            ledger.strays.insert(name, stray);
        }
    }
}

/// A restart ends every session, and so does a change of roles.
fn sessions_have_ended(basics: Basics, primary: Instance, then: &Epoch) -> bool {
    let mut instances = basics.topology.known.values();
    primary.view.reset != then.reset
        || !instances.any(|known| known.startup == then.startup && known.role == Role::Primary)
}
