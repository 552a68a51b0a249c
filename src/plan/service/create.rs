//! CREATE, once nothing stands in the way of starting at once: a start point ages.

use super::{capture, claim};
use crate::{
    api::{DeletionPolicy, DesiredState, OnInvalidStart, RETRY},
    plan::{
        ledger::{Cause, Entry},
        pass::{Pass, Task, finalizer},
        placement, preflight,
        resource::Resource,
        state::{Gate, Reason},
        step::{Step, Subject},
        text::{few, whole},
        topology::Node,
    },
    yashan::{SLOTS, call::Call, error::Class, names::Scn},
};

pub fn plan<T>(pass: &mut Pass, resource: &Resource) -> Gate<T> {
    let name = &resource.name;
    let wanted = resource.wanted.as_ref().map_err(|why| Reason::InvalidSpec.stalled(why))?;
    if let Some(first) =
        pass.claimants(name).first().filter(|first| first.key() != resource.key() && pass.own_entry(resource).is_none())
    {
        return Err(claim::taken_by(resource, first.key()));
    }
    if resource.spec.state == DesiredState::Stopped {
        return Err(Reason::NotCreated.ready(
            "declared Stopped, so it is not created yet: it would hold archives, and its start point would age",
        ));
    }
    if pass.world.database.as_ref().is_some_and(|database| database.meta.deleting) {
        return Err(Reason::DatabaseNotFound
            .stalled(format!("YashanDatabase {} is being deleted; delete this resource too", resource.database)));
    }
    let primary = pass.topology.primary.clone()?;
    free_slot(pass, primary)?;
    if pass.world.crowded && !pass.preview {
        pass.deferred = true;
        return Err(Reason::Checking.working("waiting its turn, since the API server is busy"));
    }
    preflight::enforce(pass, resource, primary)?;
    let target = placement::choose(pass, resource, None)?;
    capture::check(pass, resource, target)?;
    pass.pod_down(&Task::of(resource, Reason::Creating, "a pod is left from an earlier service"), resource.key())?;
    claim::last_pod_gone(pass, resource)?;

    let old = pass.ledger.services.get(name).cloned();
    // Only an earlier try at this same incarnation carries over.
    let same = old.clone().filter(|old| {
        let retried = old.end.as_ref().is_none_or(|end| end.cause == Cause::BadStart);
        old.owner == *resource.key() && old.incarnation >= resource.spec.incarnation && retried
    });
    let mut same = same.unwrap_or_default();
    // Counted here and not at the DROP, which may take several tries.
    let skipped = same.end.is_some();
    if skipped {
        (same.bad_starts, same.asked) = (same.bad_starts.saturating_add(1), Vec::new());
    }
    let given = wanted.start_scn.filter(|_| same.bad_starts == 0);
    let scn = given.unwrap_or(primary.view.scn);
    let why = if given.is_some() { "from spec.startScn" } else { "from the current SCN" };
    let task = Task::of(resource, Reason::Creating, format!("creating {name} {why}"));
    let create = Step::call(primary.name, name, Call::Create { user: wanted.user.clone(), scn });
    let steps: Vec<_> = finalizer(&resource.meta, true).into_iter().chain([create]).collect();
    pass.may(&task, &steps)?;

    if same.asked.is_empty() {
        announce(pass, resource, old.as_ref(), scn, primary);
    }
    if let Some(error) = same.invalid_start.as_ref().filter(|_| skipped && (same.offered || !same.operator_chose_start))
        && resource.spec.on_invalid_start == OnInvalidStart::UseCurrent
    {
        let message = format!(
            "{error}; as spec.onInvalidStart is UseCurrent, changes between that start point and SCN {scn} are not captured"
        );
        pass.warn(&resource.meta.id, "StartSkipped", message);
    }
    // A refused CREATE cannot land later. One with no answer can.
    let failure = pass.track(&task.subject).failure.as_ref();
    let refused = failure.and_then(|it| it.error()).is_some_and(|error| error.class != Class::NoAnswer);
    let earlier = same.asked.iter().rev().skip(refused.into()).take(7).rev().copied();
    let entry = Entry {
        owner: resource.key().clone(),
        incarnation: resource.spec.incarnation.max(same.incarnation),
        retain: resource.spec.deletion_policy == DeletionPolicy::Retain,
        asked: earlier.chain([scn]).collect(),
        operator_chose_start: given.is_none(),
        bad_starts: same.bad_starts,
        retry: resource.meta.annotation(RETRY).map(Into::into),
        ..Entry::default()
    };
    pass.ledger.services.insert(name.clone(), entry);
    Err(pass.act(&task, steps))
}

/// Whether a logical standby's services count toward the limit is not documented, so they do here.
fn free_slot(pass: &Pass, primary: Node) -> Gate {
    let coming = pass.ledger.services.iter().filter(|(name, entry)| {
        entry.identity.is_none()
            && primary.view.service(name).is_none()
            && pass.idle(&Subject::Service((*name).clone())).is_err()
    });
    if primary.view.rows().count() + coming.count() < SLOTS {
        return Ok(());
    }
    let idle = primary.view.rows().filter_map(|row| Some((pass.ledger.usage_of(row)?.idle_since?, &row.name)));
    let mut idle: Vec<_> = idle.collect();
    idle.sort();
    let idle = if idle.is_empty() { "none".into() } else { few(idle.iter().map(|(_, name)| name), ", ") };
    Err(Reason::NoFreeSlot.stalled(format!(
        "the database has its {SLOTS} services; drop one, and this one takes its slot. Idle, the longest first: {idle}"
    )))
}

/// Warns of whatever the new service will not deliver.
fn announce(pass: &mut Pass, resource: &Resource, old: Option<&Entry>, start: Scn, primary: Node) {
    let (name, about) = (&resource.name, &resource.meta.id);
    match old.map(|old| (old, &old.end)) {
        Some((old, Some(end))) if old.offered && end.cause != Cause::BadStart => {
            let message = format!(
                "{name} is a new service. The earlier one ended at {}, at {}; changes between then and the new start \
                 are not captured, and a client's stored offset belongs to the earlier one",
                whole(end.at),
                end.position
            );
            pass.warn(about, "NewStream", message);
        }
        Some((old, None)) if old.offered => {
            pass.warn(about, "NewStream", format!("{name} is a new service; where the earlier one ended is not known"));
        }
        None if resource.spec.adopt => {
            pass.warn(
                about,
                "NothingToAdopt",
                format!("spec.adopt is set, but the database has no service {name}; creating a new one"),
            );
        }
        _ => {}
    }
    if start > primary.view.scn {
        let message = format!(
            "spec.startScn {start} is later than the database's SCN, {}; nothing is captured until it gets there",
            primary.view.scn
        );
        return pass.warn(about, "StartInFuture", message);
    }
    let transactions = pass.world.dictionary.as_ref().and_then(|dictionary| dictionary.transactions.as_ref().ok());
    let open = transactions.into_iter().flatten().filter(|began| **began <= start);
    if let Some(oldest) = open.clone().min() {
        let message = format!(
            "{} transaction(s) were open at the start point, the oldest since SCN {oldest}; their changes may not be \
             delivered, so let the client take its snapshot after they end",
            open.count()
        );
        pass.warn(about, "OpenTransactions", message);
    }
}
