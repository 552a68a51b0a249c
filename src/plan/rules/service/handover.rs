//! What an adoption, a move and a creation share: the name's last owner has to be out of the way.

use std::ops::ControlFlow::{Break, Continue};

use super::case::Case;
use crate::{
    api::Key,
    plan::{
        facts::Facts,
        names::Names,
        resource::Resource,
        rules::decision::{Rule, Task, report},
        state::OwnershipObstacle,
        step::{Check, Step, Subject},
    },
};

/// The oldest first. One that takes a service over goes before all, so that the old resource makes no
/// new pod meanwhile.
pub fn in_turn<'w>(facts: &Facts, resources: impl Iterator<Item = &'w Resource>) -> Vec<&'w Resource> {
    let is_moving = |resource: &&Resource| resource.spec.moved_from.is_some() && facts.claim_of(resource).is_none();
    let (mut first, others): (Vec<_>, Vec<_>) = resources.partition(is_moving);
    first.extend(others);
    first
}

/// Who had the name before this resource, if that was another.
fn last_owner<'a>(Case { facts, resource, .. }: Case<'a>) -> Option<&'a Key> {
    facts.ledger.claims.get(&resource.name).map(|claim| &claim.owner).filter(|owner| *owner != resource.key())
}

/// The pod of the name's last owner counts until it is gone, however long that takes. Met with the
/// question for the API server, if there was such an owner: the watch may not show its pod yet.
pub fn last_pod_gone(case: Case) -> Rule<Option<Check>> {
    let name = &case.resource.name;
    let Some(owner) = last_owner(case) else { return Continue(None) };
    if let Some(pod) = case.facts.children.pod(owner).filter(|pod| pod.service == name.0) {
        return report(OwnershipObstacle::LastPodRemains { pod: pod.id.key.clone() }.of(case.resource));
    }
    Continue(Some(Check::NoConsumer { key: Names::pod(owner), service: name.clone() }))
}

/// Met once the API server has given that answer, and no job for the service has begun since.
pub fn confirm_last_pod_gone(case: Case, task: &Task) -> Rule {
    let Case { facts, resource, .. } = case;
    let (Some(check), Some(owner)) = (last_pod_gone(case)?, last_owner(case)) else { return Continue(()) };
    let last_job = facts.track(&case.subject()).map(|track| track.began_at);
    let answer = facts.track(&task.subject).and_then(|track| track.no_consumer.as_ref());
    if !answer.is_some_and(|answer| answer.pod == Names::pod(owner) && Some(answer.asked_at) >= last_job) {
        return Break(task.act([Step::Confirm(check)]));
    }
    // Of several that want the service the first in turn gets it, whoever is answered first.
    let rivals = in_turn(facts, facts.resources.naming(&resource.name));
    let mut earlier = rivals.iter().take_while(|rival| rival.key() != resource.key());
    if earlier.any(|rival| facts.busy.contains(&Subject::Object(rival.meta.id.uid.clone()))) {
        return report(task.state());
    }
    Continue(())
}
