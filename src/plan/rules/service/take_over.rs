//! Taking over a service that is there already: by `adopt`, or from another resource by `movedFrom`.

use std::ops::ControlFlow::{Break, Continue};

use super::{
    capture,
    case::{Case, Owned},
    limits, terms,
};
use crate::{
    api::{DeletionPolicy, DesiredState, Key, MOVE_TO, RETRY, UnmanagedServices},
    plan::{
        ledger::{Claim, Drift, Event, Gaps, History, Life, Moves, StartPoint},
        moves,
        names::Names,
        resource::{Resource, Wanted},
        rules::{
            decision::{Decision, Record, Rule, Task, report, settled, unless},
            halt::{pod_down, test_has_landed},
        },
        state::{Reason, State},
        step::{Check, Notice, Step, Subject},
        text::few,
    },
    yashan::{
        scope::Scope,
        view::{Row, Status},
    },
};

pub fn adopt<T>(case: Case, row: &Row) -> Rule<T> {
    let Case { facts, resource, .. } = case;
    let (name, spec) = (&resource.name, &resource.spec);
    let conflict = |message: String| report(Reason::Conflict.stalled(message));
    // Somebody else's CREATE came before ours, so the claim stands for nothing.
    if facts
        .claim_of(resource)
        .is_some_and(|claim| matches!(claim.life, Life::Creating(_)) && claim.previous.is_empty())
    {
        return Break(Decision::note([Record::Claim(name.clone(), None)]));
    }
    if row.internal {
        return conflict(format!(
            "{name} is the database's own service for a logical standby; delete this resource, and apply it with another serverName"
        ));
    }
    let (earlier, history) =
        (facts.ledger.claim(row), facts.ledger.claims.get(name).map(Claim::identities).unwrap_or_default());
    if !spec.adopt {
        let whose = match earlier {
            Some(claim) => format!("belonged to YStreamService {}", claim.owner),
            None if history.contains(&row.identity) => "is an earlier service that a failover brought back".into(),
            None => "is not in the ledger".into(),
        };
        let or_move = earlier.filter(|claim| moves::consents(facts.world, claim, resource));
        let or_move = or_move.map(|claim| format!("{} or ", moved_from(resource, &claim.owner))).unwrap_or_default();
        return conflict(format!(
            "a service {name} exists and {whose}, so the operator does not change it; to take it over at its \
             position, set {or_move}spec.adopt: true"
        ));
    }
    if !facts.may_adopt(resource) {
        return conflict(format!(
            "a service {name} exists, but YashanDatabase {} does not allow other namespaces to adopt services; ask \
             its owner to set spec.allowAdoption",
            resource.database
        ));
    }
    let wanted = case.wanted()?;
    unless(limits::no_room_for(case, row))?;
    unless(removes_tables(case, wanted, row))?;
    let fix = "it is not adopted. Delete this resource, drop the service with kubectl ystream drop, and apply the \
               resource without spec.adopt";
    unless(facts.primary().and_then(|primary| terms::made_for_future(row, primary, fix)))?;
    unless(earlier.and_then(|claim| terms::mismatch(case, claim)))?;
    settled(facts, &case.subject())?;
    let mut holders = facts.holds.iter().map(|hold| hold.maintenance);
    // It may have said `Drained` with this service started, and somebody may be acting on that.
    if let Some(holder) = holders.find(|it| it.spec.unmanaged_services == UnmanagedServices::Ignore && row.started()) {
        let message = format!(
            "{name} is adopted after YStreamMaintenance {} ends, because that maintenance ignores the service",
            holder.meta.key()
        );
        return report(Reason::Maintenance.waiting(message));
    }
    let task = Task::on(facts, &resource.meta, Reason::Checking, format!("adopting {name}"));
    test_has_landed(facts, &task, row)?;
    confirm_last_pod_gone(case, &task)?;
    let mut claim = Claim {
        owner: resource.key().clone(),
        moves: case.moves(),
        incarnation: spec.incarnation,
        retain: spec.deletion_policy == DeletionPolicy::Retain,
        life: Life::Live(row.identity.clone()),
        previous: history.into_iter().filter(|identity| *identity != row.identity).collect(),
        offered: true,
        start_point: if row.status == Status::Created { StartPoint::Untried } else { StartPoint::Proven },
        placement: spec.placement.role.unwrap_or_default(),
        retry: resource.meta.annotation(RETRY).map(Into::into),
        restart: resource.restart(),
        ..earlier.cloned().unwrap_or_default()
    };
    if earlier.is_none() {
        let own = facts.claim_of(resource).map(|own| own.history.carried_on(own.offered));
        claim.history = own.unwrap_or_else(|| History::witnessed(&resource.status));
        claim.gaps = facts.claim_of(resource).map_or_else(|| Gaps::witnessed(&resource.status), |own| own.gaps.clone());
        claim.awaits_transactions = row.status == Status::Created;
        claim.start_asked = wanted.start_scn;
        claim.filter = wanted.filter.clone();
    }
    let from = earlier.map(|claim| format!(" from YStreamService {}", claim.owner)).unwrap_or_default();
    let message = format!("took over {name}{from} at {}", row.position());
    claim.history.begin(facts.wall, row.acknowledged(), Event::Adopted, row, &message);
    let notice = Notice::normal(&resource.meta.id, "Adopted", message);
    Break(Decision::note([Record::Adoption(name.clone(), claim.into()), Record::Notice(notice)]))
}

/// A list that was written from memory must not take tables out of a stream that somebody reads.
fn removes_tables(Case { facts, .. }: Case, wanted: &Wanted, row: &Row) -> Option<State> {
    let (name, wanted) = (&row.name, &wanted.config.scope);
    let Some(actual) = row.config.as_ref().map(|config| &config.scope) else {
        let why = facts.primary()?.view.config_error.as_ref().map(|error| error.with_fix()).unwrap_or_default();
        return Some(
            Reason::MissingGrant.stalled(format!("{name} is not adopted until its tables can be read: {why}")),
        );
    };
    let mut removed = if wanted.is_empty() { Scope::default() } else { actual.minus(wanted) };
    if let Some(table) = &facts.heartbeat {
        removed.tables.remove(table);
    }
    // A service that has never been started may be waiting for its first list.
    let what = match actual.is_empty() {
        true if !wanted.is_empty() && row.status != Status::Created => {
            "every table. Adopt it with allTables: true".into()
        }
        _ if removed.is_empty() => return None,
        _ => format!(
            "{}, which spec.scope does not list. Adopt it with its whole list (SELECT * FROM DBA_YSTREAM_TABLES WHERE \
             SERVER_ID = {})",
            few(removed.names(), ", "),
            row.identity.server_id
        ),
    };
    Some(Reason::AdoptionBlocked.stalled(format!("{name} captures {what}, and narrow that in a later edit")))
}

/// `service` is still the old resource's, which goes on as ever until this one can take its place.
pub fn move_here<T>(case: Case, Owned { row, claim }: Owned) -> Rule<T> {
    let Case { facts, resource, .. } = case;
    let (name, from, old) = (&resource.name, &claim.owner, facts.owner(row));
    let conflict = |message: String| report(Reason::Conflict.stalled(message));
    if !moves::consents(facts.world, claim, resource) {
        return report(needs_consent(case, from));
    }
    if facts.world.unseen.contains(from) {
        return conflict(format!(
            "the operator cannot read YStreamService {from}, so it cannot move {name} from that resource"
        ));
    }
    if old.is_some_and(|old| old.spec.suspend) {
        return conflict(format!(
            "YStreamService {from} is suspended, so {name} is not moved; set suspend: false on that resource"
        ));
    }
    case.wanted()?;
    unless(limits::no_room_for(case, row))?;
    // A higher one would drop the service, and a client may key its offset by it.
    if resource.spec.incarnation != claim.incarnation {
        return report(Reason::InvalidSpec.stalled(format!(
            "{name} is at incarnation {}; to take it over from YStreamService {from}, set spec.incarnation to that number",
            claim.incarnation
        )));
    }
    unless(terms::mismatch(case, claim))?;
    settled(facts, &case.subject())?;
    let why = format!("{name} moves from YStreamService {from} to {}", resource.key());
    let task = Task::on(facts, &resource.meta, Reason::TakingOver, why);
    test_has_landed(facts, &task, row)?;
    if let Some(pod) = facts.consumer(row).and_then(|owner| facts.pod(owner)) {
        let working = facts.runner(row).filter(|_| pod.grace.is_none() && resource.spec.state == DesiredState::Running);
        working.map_or(Continue(()), |instance| capture::check(case, task.subject.clone(), instance))?;
        pod_down(facts, &task, from)?;
    }
    confirm_last_pod_gone(case, &task)?;

    let moves = case.moves();
    let left = old.map(|_| from.clone()).into_iter().chain(moves.left).take(Moves::LEFT).collect();
    let mut moved = Claim {
        owner: resource.key().clone(),
        moves: Moves { from: Some(from.clone()), left, ..moves },
        drift: Drift { corrections: Default::default(), ..claim.drift.clone() },

        retry: resource.meta.annotation(RETRY).map(Into::into),
        restart: resource.restart(),
        ..claim.clone()
    };
    let message = format!("moved from YStreamService {from} to {} at {}", resource.key(), row.position());
    moved.history.add(facts.wall, row.acknowledged(), Event::Moved, &message);
    Break(Decision::note([
        Record::Adoption(name.clone(), moved.into()),
        // The new resource gets a warning of its own before any drop.
        Record::Warning(name.clone(), None),
        Record::Notice(Notice::normal(&resource.meta.id, "Moved", format!("{name} {message}"))),
    ]))
}

/// For the resource that a service has left.
pub fn left_behind(resource: &Resource, claim: &Claim, row: Option<&Row>) -> State {
    let (name, owner) = (&resource.name, &claim.owner);
    let fix = match row {
        None => ", and was dropped later; delete this resource",
        Some(_) if resource.moved_from().as_ref() != Some(owner) => "; delete this resource, which drops nothing",
        Some(_) if owner.namespace == resource.key().namespace => {
            "; the service moves back to this resource when the other resource is deleted"
        }
        Some(_) => "; to move the service back, delete this resource and apply it again. This drops nothing",
    };
    Reason::Moved.stalled(format!("{name} has moved to YStreamService {owner}{fix}"))
}

/// The field as the resource would write it.
pub fn moved_from(resource: &Resource, Key { namespace, name }: &Key) -> String {
    match *namespace == resource.key().namespace {
        true => format!("spec.movedFrom: {{name: {name}}}"),
        false => format!("spec.movedFrom: {{name: {name}, namespace: {namespace}}}"),
    }
}

/// It says nothing of whether that resource exists, since that is another team's business.
fn needs_consent(Case { resource, .. }: Case, from: &Key) -> State {
    Reason::Conflict.stalled(format!(
        "spec.movedFrom names a resource in another namespace, but no resource there has offered its service to this \
         resource. Ask the owner of that resource to run: kubectl annotate --overwrite -n {} yss {} {MOVE_TO}={}",
        from.namespace,
        from.name,
        resource.key()
    ))
}

/// Why no service is created for a resource that came to take one over, if that is so.
pub fn nothing_to_move(case @ Case { facts, resource, .. }: Case) -> Option<State> {
    // An earlier resource of this name may have left a CREATE that never landed.
    let untried = |it: &Claim| matches!(it.life, Life::Creating(_)) && it.moves.from != resource.moved_from();
    let from =
        resource.moved_from().filter(|_| facts.claim_of(resource).is_none_or(|it| it.is_closed() || untried(it)))?;
    let mut others = moves::sources(facts.world, &facts.ledger, resource);
    others.retain(|(name, _)| **name != resource.name);
    let offered = facts.ledger.claims.values().any(|it| it.owner == from && moves::consents(facts.world, it, resource));
    let passed_on = |(_, claim): &(_, &Claim)| {
        let here = claim.owner.namespace == resource.key().namespace && claim.owner != *resource.key();
        here && matches!(claim.life, Life::Live(_)) && claim.moves.from.as_ref() == Some(&from)
    };
    Some(if !others.is_empty() {
        Reason::Conflict.stalled(format!(
            "YStreamService {from} has no service {}; it has {}. To take over a listed service, delete this resource \
             (it has no service), and apply it with that serverName",
            resource.name,
            few(others.iter().map(|(name, _)| name), ", ")
        ))
    } else if let Some((name, claim)) = facts.ledger.claims.iter().find(passed_on) {
        Reason::Conflict.stalled(format!(
            "{name} has already moved from YStreamService {from} to {}. To take it from that resource, set {}",
            claim.owner,
            moved_from(resource, &claim.owner)
        ))
    } else if from.namespace != resource.key().namespace && !offered && facts.claim_of(resource).is_none() {
        needs_consent(case, &from)
    } else {
        none_to_take(&from)
    })
}

pub fn none_to_take(from: &Key) -> State {
    Reason::ServiceLost.stalled(format!(
        "YStreamService {from} has no service in this database, so nothing is taken over or created. Correct \
         spec.movedFrom, or remove it to start a new stream and accept the gap"
    ))
}

/// A `movedFrom` that came after the resource had a service of its own, while the one that it means is still there.
pub fn came_too_late(Case { facts, resource, .. }: Case, claim: &Claim) -> Option<State> {
    let from = resource.moved_from().filter(|from| claim.moves.from.as_ref() != Some(from))?;
    let (other, _) = *moves::sources(facts.world, &facts.ledger, resource).first()?;
    Some(Reason::Conflict.stalled(format!(
        "spec.movedFrom is not used, because this resource already has {}. To take {other} over from YStreamService \
         {from}, delete this resource, and apply it with serverName: {other}. To keep the current service, remove \
         spec.movedFrom",
        resource.name
    )))
}

/// Who had the name before this resource, if that was another.
fn last_owner<'a>(Case { facts, resource, .. }: Case<'a>) -> Option<&'a Key> {
    facts.ledger.claims.get(&resource.name).map(|claim| &claim.owner).filter(|owner| *owner != resource.key())
}

/// The pod of the name's last owner counts until it is gone, however long that takes. Met with the
/// question for the API server, if there was such an owner: the watch may not show its pod yet.
pub fn last_pod_gone(case @ Case { facts, resource, .. }: Case) -> Rule<Option<Check>> {
    let (name, owner) = (&resource.name, last_owner(case));
    let pod = owner.and_then(|owner| facts.pod(owner)).filter(|pod| pod.service == name.0);
    unless(pod.map(|pod| {
        Reason::PodTerminating
            .waiting(format!("pod {} may still read {name}; delete the pod if it does not end", pod.id.key))
    }))?;
    Continue(owner.map(|owner| Check::NoConsumer { key: Names::pod(owner), service: name.clone() }))
}

/// Met once the API server has given that answer, and no job for the service has begun since.
fn confirm_last_pod_gone(case: Case, task: &Task) -> Rule {
    let Some(check) = last_pod_gone(case)? else { return Continue(()) };
    let last_job = case.facts.track(&case.subject()).map(|track| track.began_at);
    let answer = case.facts.track(&task.subject).and_then(|track| track.no_consumer.as_ref());
    match answer.zip(last_owner(case)) {
        Some(((pod, at), owner)) if *pod == Names::pod(owner) && Some(*at) >= last_job => {}
        _ => return Break(task.act([Step::Confirm(check)])),
    }
    // Of several that want the service the first in turn gets it, whoever is answered first.
    let earlier = case.facts.in_turn().take_while(|it| it.key() != case.resource.key());
    let mut rivals = earlier.filter(|it| it.name == case.resource.name);
    let asking = rivals.any(|it| case.facts.world.busy.contains(&Subject::Object(it.meta.id.uid.clone())));
    unless(asking.then(|| task.state()))
}
