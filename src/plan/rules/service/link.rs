//! Which connector is on record for a service: at its creation, and after an edit of `spec.connector`.

use std::ops::ControlFlow::Continue;

use super::{
    case::{Case, Owned},
    terms,
};
use crate::{
    connect::Offset,
    plan::{
        facts::Link,
        ledger::{Claim, Steered},
        rules::{
            connector::{Steering, down},
            decision::{Record, Rule, note, unless},
        },
        state::{Checking, ConnectorObstacle, News, Obstacle, Work},
        witness::Witness,
    },
};

/// Met unless the spec's connector could not read a new service. A start point ages, so that is known first.
pub fn can_read_new_service(case: Case) -> Rule {
    let Case { facts, resource, .. } = case;
    let Some(record) = for_new_service(case) else { return Continue(()) };
    let wanted = case.wanted()?;
    let link = Link { record: &record, service: &resource.name, owner: resource.key() };
    let steering = Steering::new(facts, link, &case.task(Checking::Connector(record.id.clone())));
    if !matches!(facts.connectors.find(link), Err(ConnectorObstacle::UnknownCluster)) {
        steering.is_fresh()?;
    }
    if facts.connectors.find(link).is_ok_and(|connector| connector.offset == Offset::Empty) {
        unless(terms::ignored_start(case))?;
    }
    facts.connectors.objection_to(link, wanted.list()).map_or(Continue(()), |obstacle| steering.report(obstacle))
}

/// The record of the spec's connector, in the claim on a service that is about to be created.
pub fn for_new_service(Case { facts, resource, .. }: Case) -> Option<Steered> {
    let id = resource.connector()?;
    let earlier = facts.ledger.claims.get(&resource.name);
    let follows_stream = match earlier {
        Some(claim) => claim.offered || claim.connector.as_ref().is_some_and(|record| record.stale),
        None => Witness::of_resource(resource).incarnation().is_some(),
    };
    let known = earlier.and_then(|claim| claim.connector.clone()).filter(|record| record.id == id);
    Some(Steered { stale: follows_stream, ..known.unwrap_or_else(|| Steered::new(id)) })
}

/// Met once the record names the spec's connector, or has to keep the earlier one.
pub fn follow_spec(case: Case, Owned { row, claim }: Owned) -> Rule {
    let Case { facts, resource, .. } = case;
    let wanted = resource.connector();
    if claim.connector.as_ref().map(|record| &record.id) == wanted.as_ref() || cannot_replace(case, claim).is_some() {
        return Continue(());
    }
    let with = |connector| Record::claim(&row.name, Claim { connector, ..claim.clone() });
    let Some(old) = &claim.connector else { return note([with(wanted.map(Steered::new))]) };
    // Another entry of the database's may lead to the same connector.
    if let Some(id) = wanted.clone().filter(|id| id.name == old.id.name && !id.is_strimzi() && !old.id.is_strimzi()) {
        return note([with(Some(Steered { id, ..old.clone() }))]);
    }
    // A service has one client. Without a new one, the connector is simply its user's again.
    if wanted.is_some() || resource.spec.capture.is_some() {
        down(facts, &case.task(Work::ReplacingConnector), &row.name)?;
    }
    let left_stopped = old.pause.map(|_| News::ConnectorLeftStopped(old.id.clone()).about(&resource.meta.id));
    note([with(wanted.map(Steered::new))].into_iter().chain(left_stopped.map(Record::News)))
}

/// A connector that works is not given up for a misspelt one.
pub fn cannot_replace(Case { facts, resource, .. }: Case, claim: &Claim) -> Option<Obstacle> {
    let old = Link::of(&resource.name, claim)?;
    let new = Steered::new(resource.connector().filter(|id| *id != old.record.id)?);
    if matches!(facts.connectors.find(old), Err(ConnectorObstacle::Missing | ConnectorObstacle::UnknownCluster)) {
        return None;
    }
    let obstacle = facts.connectors.find(Link { record: &new, ..old }).err()?;
    Some(ConnectorObstacle::NotTakenOver(obstacle.into()).of(resource, &new.id))
}
