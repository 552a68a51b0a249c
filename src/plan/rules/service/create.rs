//! CREATE, once nothing stands in the way of starting at once: a start point ages.

use std::ops::ControlFlow::Break;

use super::{case::Case, clients, handover, limits, link, moving, template, terms};
use crate::{
    api::{DeletionPolicy, DesiredState, Kind, OnInvalidStart, RETRY},
    plan::{
        facts::Instance,
        ledger::{Admits, Cause, Claim, Gaps, Intended, Life, Skipped, StartPoint},
        resource::Wanted,
        rules::{
            decision::{Decision, Next, Record, Rule, report, require, unless},
            halt::{no_test_on_its_way, primary},
            strays,
        },
        state::{Checking, News, Obstacle, OwnershipObstacle, Ready, SpecObstacle, Work},
        step::{Check, Step},
        witness::Witness,
    },
    yashan::{
        call::Call,
        names::{Ident, Scn},
    },
};

/// How many CREATEs with no answer are remembered.
const ASKED: usize = 8;

pub fn decide<T>(case: Case) -> Rule<T> {
    let Case { facts, resource, .. } = case;
    let primary = primary(facts)?;
    case.wanted()?;
    unless(moving::nothing_to_move(case))?;
    unless(another_is_first(case))?;
    unless(nothing_to_adopt(case, primary))?;
    unless(had_another_name(case))?;
    if resource.spec.state == DesiredState::Stopped {
        return report(Ready::NotCreated);
    }
    if facts.database.is_deleted() {
        return report(SpecObstacle::DatabaseIsDeleted.of(resource));
    }
    unless(limits::no_room(case))?;
    unless(facts.abnormal())?;
    unless(limits::no_slot(case))?;
    unless(clients::name_clash(case, &[Kind::Pod, Kind::ConfigMap, Kind::DnsService]))?;
    if facts.crowded {
        return Break(Decision { state: Checking::AwaitingTurn.into(), next: Next::AwaitTurn });
    }
    template::sources_are_read(case)?;
    terms::can_be_met(case, primary)?;
    template::check(case, case.subject(), require(case.choose(None))?)?;
    link::can_read_new_service(case)?;
    case.pod_down(Work::RemovingEarlierPod)?;
    no_test_on_its_way(facts, &case.task(Work::AwaitingEarlierTest), &resource.name)?;
    create(case, primary, handover::last_pod_gone(case)?)
}

/// Across namespaces, only a service reserves a name. A resource that creates nothing would hold it for free.
fn another_is_first(case: Case) -> Option<Obstacle> {
    let Case { facts, resource, .. } = case;
    let resources = &facts.resources;
    // One that may not have the service must hold up nothing.
    let first = resources.naming(&resource.name).find(|other| {
        !other.meta.deleting
            && resources.allows(other)
            && !resources.is_past_limits(other)
            && !facts.has_moved_away(other)
    });
    let first = first?.key();
    let is_neighbour = first != resource.key() && first.namespace == resource.key().namespace;
    (is_neighbour && case.claim().is_none()).then(|| moving::taken_by(resource, first))
}

/// A new, empty stream is not what somebody wants who has misspelt the one to adopt.
fn nothing_to_adopt(case: Case, primary: Instance) -> Option<Obstacle> {
    let Case { facts, resource, .. } = case;
    let had_service = match case.claim() {
        Some(claim) => claim.offered || !claim.is_closed(),
        None => Witness::of_resource(resource).incarnation().is_some(),
    };
    if !resource.spec.adopt || had_service {
        return None;
    }
    let obstacle = match primary.view.similar(&resource.name).find(|row| !facts.ownership(row).holder.is_declared()) {
        Some(row) => OwnershipObstacle::NearlyNamed { service: row.name.clone() },
        None => OwnershipObstacle::NothingToAdopt,
    };
    Some(obstacle.of(resource))
}

/// A resource that comes back with another `serverName` often brings its client, and so the old service's offset.
fn had_another_name(case: Case) -> Option<Obstacle> {
    let Case { facts, resource, .. } = case;
    if case.claim().is_some() {
        return None;
    }
    let earlier = facts.ledger.claims.iter().filter(|(_, claim)| claim.owner == *resource.key() && claim.offered);
    let (name, claim) = earlier.max_by_key(|(name, claim)| (claim.incarnation, facts.ledger.is_live(name)))?;
    if resource.spec.incarnation > claim.incarnation {
        return None;
    }
    let obstacle = OwnershipObstacle::HadAnotherName {
        service: name.clone(),
        incarnation: claim.incarnation,
        still_exists: facts.ledger.is_live(name),
    };
    Some(obstacle.of(resource))
}

/// One try at creating the service.
struct Attempt<'a> {
    /// The claim of an earlier try at this same incarnation.
    earlier: Option<&'a Claim>,
    /// How often this incarnation was begun again for a bad start point.
    bad_starts: u8,
    start: Scn,
    /// That is `spec.startScn`.
    from_spec: bool,
}

impl<'a> Attempt<'a> {
    fn new(case: Case<'a>, wanted: &Wanted, primary: Instance) -> Self {
        let is_this_incarnation = |claim: &&Claim| {
            claim.incarnation >= case.resource.spec.incarnation
                && claim.end().is_none_or(|end| end.cause == Cause::BadStart)
        };
        let earlier = case.claim().filter(is_this_incarnation);
        // Counted here and not at the DROP, which may take several tries.
        let bad_starts = earlier.map_or(0, |claim| claim.bad_starts.saturating_add(claim.end().is_some().into()));
        let given = if bad_starts == 0 { wanted.start_scn } else { None };
        Self { earlier, bad_starts, start: given.unwrap_or(primary.view.scn), from_spec: given.is_some() }
    }

    /// The start points of the earlier CREATEs that may have worked, if there were any.
    fn unanswered(&self) -> Option<&'a [Scn]> {
        let Life::Creating(asked) = &self.earlier?.life else { return None };
        Some(&asked[asked.len().saturating_sub(ASKED - 1)..])
    }
}

fn create<T>(case: Case, primary: Instance, check: Option<Check>) -> Rule<T> {
    let resource = case.resource;
    let wanted = case.wanted()?;
    let user = terms::user(case)?;
    let attempt = Attempt::new(case, wanted, primary);
    strays::may_create(case.facts, &resource.name, attempt.unanswered().is_some())?;

    let mut records = vec![Record::claim(&resource.name, new_claim(case, wanted, user.as_ref(), &attempt))];
    for news in [new_stream(case, &attempt), skipped_start(case, &attempt)].into_iter().flatten() {
        records.push(Record::News(news.about(&resource.meta.id)));
    }
    let mut steps = Vec::from_iter(check.map(Step::Confirm));
    steps.extend(Step::finalizer(&resource.meta, true));
    steps.push(Step::call(primary.name, &resource.name, Call::Create { user, scn: attempt.start }));
    let task = case.task(Work::Creating { service: resource.name.clone(), from_spec: attempt.from_spec });
    Break(task.call(Intended::Create, primary, steps).with(records))
}

fn new_claim(case: Case, wanted: &Wanted, user: Option<&Ident>, attempt: &Attempt) -> Claim {
    let Case { facts, resource, .. } = case;
    let witness = Witness::of_resource(resource);
    let (mut history, gaps) = match case.claim() {
        Some(own) => (own.history.carried_on(own.offered), own.gaps.clone()),
        None => (witness.history().carried_on(witness.incarnation().is_some()), witness.with_gaps(Gaps::default())),
    };
    if !attempt.from_spec {
        history.skipped = history.skipped.or(wanted.start_scn.map(Skipped::After));
    }
    Claim {
        owner: resource.key().clone(),
        incarnation: attempt.earlier.map_or(resource.spec.incarnation, |claim| claim.incarnation),
        life: Life::Creating([attempt.unanswered().unwrap_or_default(), &[attempt.start]].concat()),
        previous: facts.ledger.claims.get(&resource.name).map(Claim::services).unwrap_or_default(),
        admits: Some(user.map_or(Admits::Anyone, |user| Admits::Only(user.to_string()))),
        start_asked: wanted.start_scn,
        operator_chose_start: !attempt.from_spec,
        bad_starts: attempt.bad_starts,
        awaits_transactions: true,
        filter: wanted.filter.clone(),
        moves: case.moves(),
        retain: resource.spec.deletion_policy == DeletionPolicy::Retain,
        retry: resource.meta.annotation(RETRY).map(Into::into),
        connector: link::for_new_service(case),
        history,
        gaps,
        ..Claim::default()
    }
}

/// The warning that a service follows one that a client may have read from. It comes with the first try.
fn new_stream(Case { facts, resource, .. }: Case, attempt: &Attempt) -> Option<News> {
    let old = facts.ledger.claims.get(&resource.name).filter(|old| old.offered)?;
    if attempt.unanswered().is_some() || old.end().is_some_and(|end| end.cause == Cause::BadStart) {
        return None;
    }
    Some(News::NewStream { service: resource.name.clone(), earlier: old.end().cloned() })
}

/// The warning that a start point is skipped which somebody asked for, or may have read from.
fn skipped_start(case: Case, attempt: &Attempt) -> Option<News> {
    let skipped = attempt.earlier.filter(|claim| claim.end().is_some())?;
    let StartPoint::Refused(error) = &skipped.start_point else { return None };
    let loses_changes = skipped.offered || !skipped.operator_chose_start;
    let is_asked_for = case.resource.spec.on_invalid_start == OnInvalidStart::UseCurrent;
    (loses_changes && is_asked_for).then(|| News::StartSkipped { error: error.clone(), start: attempt.start })
}
