//! CREATE, once nothing stands in the way of starting at once: a start point ages.

use std::ops::ControlFlow::Break;

use super::{capture, case::Case, limits, take_over, terms};
use crate::{
    api::{DeletionPolicy, DesiredState, Key, Kind, MOVE_TO, OnInvalidStart, RETRY},
    plan::{
        facts::Instance,
        ledger::{Admits, Cause, Claim, Gaps, History, Intended, Life, Skipped, StartPoint},
        resource::Resource,
        rules::{
            decision::{Decision, Next, Record, Rule, report, require, unless},
            halt::{no_test_on_its_way, primary},
        },
        state::{Reason, State},
        step::{Check, Notice, Step},
        text::whole,
    },
    yashan::{call::Call, names::ServerName},
};

/// How many CREATEs with no answer are remembered.
const ASKED: usize = 8;

pub fn taken_by(resource: &Resource, owner: &Key) -> State {
    if resource.moved_from().as_ref() == Some(owner) {
        return take_over::none_to_take(owner);
    }
    let consent = (owner.namespace != resource.key().namespace)
        .then(|| format!(", and add the annotation {MOVE_TO}: {} to the other resource", resource.key()));
    Reason::Conflict.stalled(format!(
        "{} belongs to YStreamService {owner}. To replace that resource, for example in a rename, set {} in this \
         resource{}. This keeps the position. A second stream needs a resource with another serverName",
        resource.name,
        take_over::moved_from(resource, owner),
        consent.unwrap_or_default()
    ))
}

pub fn decide<T>(case: Case) -> Rule<T> {
    let Case { facts, resource, .. } = case;
    case.wanted()?;
    unless(take_over::nothing_to_move(case))?;
    // Across namespaces, only a service reserves a name. A resource that creates nothing would hold it for free.
    let ahead = |it: &&Resource| it.key() != resource.key() && it.key().namespace == resource.key().namespace;
    let first = facts.claimant(&resource.name).filter(|it| ahead(it) && facts.claim_of(resource).is_none());
    unless(first.map(|first| taken_by(resource, first.key())))?;
    unless(nothing_to_adopt(case, primary(facts)?))?;
    unless(under_another_name(case))?;
    if resource.spec.state == DesiredState::Stopped {
        let why = "spec.state is Stopped, so the service is not created yet. It would hold archives, and its start point \
             would get old";
        return report(Reason::NotCreated.ready(why));
    }
    if facts.world.database.as_ref().is_some_and(|database| database.meta.deleting) {
        let message = format!("YashanDatabase {} is being deleted; delete this resource too", resource.database);
        return report(Reason::DatabaseNotFound.stalled(message));
    }
    let primary = primary(facts)?;
    unless(limits::no_room(case).or_else(|| facts.abnormal()).or_else(|| limits::no_slot(case)))?;
    unless(capture::clash(case, &[Kind::Pod, Kind::ConfigMap, Kind::DnsService]))?;
    if facts.world.crowded {
        let state = Reason::Checking.working("waiting, because the API server is busy");
        return Break(Decision { state, next: Next::AwaitTurn });
    }
    terms::can_be_met(case, primary)?;
    capture::check(case, case.subject(), require(case.choose(None))?)?;
    case.pod_down(Reason::Creating, "a pod is left from an earlier service")?;
    no_test_on_its_way(
        facts,
        &case.task(Reason::Creating, "waiting for a TEST of an earlier service"),
        &resource.name,
    )?;
    create(case, primary, take_over::last_pod_gone(case)?)
}

/// A new, empty stream is not what somebody wants who has misspelt the one to adopt.
fn nothing_to_adopt(Case { facts, resource, .. }: Case, primary: Instance) -> Option<State> {
    let had_service = match facts.claim_of(resource) {
        Some(claim) => claim.offered || !claim.is_closed(),
        None => resource.status.incarnation.is_some(),
    };
    if !resource.spec.adopt || had_service {
        return None;
    }
    let (name, Key { namespace, name: database }) = (&resource.name, &resource.database);
    let is_free = |near: &&ServerName| !facts.declared(near);
    Some(match primary.view.near(name).filter(is_free) {
        Some(near) => Reason::Conflict.stalled(format!(
            "spec.adopt is set, but the database has no service {name}. It has {near}, and names must match exactly. \
             To adopt that service, delete this resource (it has no service), and apply it with serverName: {near}. \
             For a new stream, remove spec.adopt"
        )),
        None => Reason::NothingToAdopt.stalled(format!(
            "spec.adopt is set, but the database has no service {name}; kubectl ystream status {database} -n \
             {namespace} lists its services. Delete this resource, and apply it with the right serverName. For a new \
             stream, remove spec.adopt"
        )),
    })
}

/// A resource that comes back with another `serverName` often brings its client, and so the old service's offset.
fn under_another_name(Case { facts, resource, .. }: Case) -> Option<State> {
    if facts.claim_of(resource).is_some() {
        return None;
    }
    let earlier = facts.ledger.claims.iter().filter(|(_, claim)| claim.owner == *resource.key() && claim.offered);
    let (name, claim) = earlier.max_by_key(|(name, claim)| (claim.incarnation, facts.ledger.is_live(name)))?;
    if resource.spec.incarnation > claim.incarnation {
        return None;
    }
    let resume = match facts.ledger.is_live(name) {
        true => format!(" To resume that, delete this resource and apply it with serverName: {name}."),
        false => String::new(),
    };
    Some(Reason::Conflict.stalled(format!(
        "a resource of this name had the service {name}, and {} would be a new stream.{resume} To start over and \
         accept the gap, set spec.incarnation to {}",
        resource.name,
        Resource::incarnation_after(claim.incarnation)
    )))
}

fn create<T>(case: Case, primary: Instance, check: Option<Check>) -> Rule<T> {
    let Case { facts, resource, .. } = case;
    let (name, spec, wanted) = (&resource.name, &resource.spec, case.wanted()?);
    let user = terms::user(case)?;
    let old = facts.ledger.claims.get(name);
    // Only an earlier try at this same incarnation carries over.
    let tried = facts.claim_of(resource).filter(|it| it.incarnation >= spec.incarnation);
    let tried = tried.filter(|claim| claim.end().is_none_or(|end| end.cause == Cause::BadStart));
    // Counted here and not at the DROP, which may take several tries.
    let skipped = tried.filter(|claim| claim.end().is_some());
    let bad_starts = tried.map_or(0, |claim| claim.bad_starts).saturating_add(skipped.is_some().into());
    let given = wanted.start_scn.filter(|_| bad_starts == 0);
    let scn = given.unwrap_or(primary.view.scn);
    let (asked, mut notices) = match tried.map(|claim| &claim.life) {
        Some(Life::Creating(asked)) => (&asked[asked.len().saturating_sub(ASKED - 1)..], Vec::new()),
        _ => (&[][..], Vec::from_iter(new_stream(name, old).map(|message| ("NewStream", message)))),
    };
    if let Some(Claim { start_point: StartPoint::Refused(error), offered, operator_chose_start, .. }) = skipped
        && (*offered || !operator_chose_start)
        && spec.on_invalid_start == OnInvalidStart::UseCurrent
    {
        let message = format!(
            "{error}; because spec.onInvalidStart is UseCurrent, changes between that start point and SCN {scn} are \
             not captured"
        );
        notices.push(("StartSkipped", message));
    }
    let mut history = match facts.claim_of(resource) {
        Some(own) => own.history.carried_on(own.offered),
        None => History::witnessed(&resource.status).carried_on(resource.status.incarnation.is_some()),
    };
    history.skipped = history.skipped.or(wanted.start_scn.filter(|_| given.is_none()).map(Skipped::After));
    let claim = Claim {
        admits: Some(user.as_ref().map_or(Admits::Anyone, |user| Admits::Only(user.to_string()))),
        history,
        gaps: facts.claim_of(resource).map_or_else(|| Gaps::witnessed(&resource.status), |own| own.gaps.clone()),
        filter: wanted.filter.clone(),
        awaits_transactions: true,
        start_asked: wanted.start_scn,
        owner: resource.key().clone(),
        moves: case.moves(),
        incarnation: tried.map_or(spec.incarnation, |claim| claim.incarnation),
        retain: spec.deletion_policy == DeletionPolicy::Retain,
        life: Life::Creating([asked, &[scn]].concat()),
        previous: old.map(Claim::identities).unwrap_or_default(),
        operator_chose_start: given.is_none(),
        bad_starts,
        retry: resource.meta.annotation(RETRY).map(Into::into),
        ..Claim::default()
    };
    let from = if given.is_some() { "spec.startScn" } else { "the current SCN" };
    let create = Step::call(primary.name, name, Call::Create { user, scn });
    let steps = check.map(Step::Confirm).into_iter().chain(Step::finalizer(&resource.meta, true)).chain([create]);
    let notices = notices
        .into_iter()
        .map(|(reason, message)| Record::Notice(Notice::warning(&resource.meta.id, reason, message)));
    let task = case.task(Reason::Creating, format!("creating {name} from {from}"));
    Break(task.call(Intended::Create, primary, steps).with([Record::claim(name, claim)]).with(notices))
}

/// The warning that a service follows one that a client may have read from.
fn new_stream(name: &ServerName, old: Option<&Claim>) -> Option<String> {
    match old.filter(|old| old.offered)?.end() {
        Some(end) if end.cause == Cause::BadStart => None,
        Some(end) => Some(format!(
            "{name} is a new service. The earlier service ended at {}, at {}. Changes between that point and the new \
             start are not captured. A client's stored offset belongs to the earlier service",
            whole(end.at),
            end.position
        )),
        None => Some(format!("{name} is a new service; the last position of the earlier service is not known")),
    }
}
