//! When the refusal of a client's login no longer holds.

use super::Basics;
use crate::plan::{ledger::Ledger, memory::Tracks, step::Subject};

/// A refusal ends with the pod's place in the spec, with the Secret's content, or when that login has worked.
pub fn forget_refusals(basics: Basics, ledger: &mut Ledger, tracks: &Tracks) {
    for (name, record) in &mut ledger.services {
        let Some(refused) = &record.refused_login else { continue };
        let Some(owner) = ledger.claims.get(name).and_then(|claim| basics.resources.get(&claim.owner)) else {
            continue;
        };
        let is_over = match basics.children.client_secret(owner) {
            Some(secret) => {
                let track = tracks.get(&Subject::ClientLogin(secret.trimmed.clone()));
                let has_worked = track.is_some_and(|track| track.logins.accepted_at().is_some());
                has_worked || !refused.secret.same_content(&secret.stamp)
            }
            None => owner.spec.capture.is_none(),
        };
        if is_over {
            record.refused_login = None;
        }
    }
}
