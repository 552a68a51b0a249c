//! Goes through the services, and brings the records of each in step with what the primary shows.

use super::{Basics, Stream, connectors, drift, gaps, history, run, transactions};
use crate::{
    plan::{
        facts::{Link, Ownership, new_record},
        ledger::{Ledger, Run, Service},
        memory::Memory,
        state::Told,
        step::Subject,
    },
    yashan::names::ServerName,
};

/// Gives each of the primary's services a record, and no other.
pub fn list(basics: Basics, ledger: &mut Ledger) {
    let Some(primary) = basics.primary else { return };
    ledger.services.retain(|name, record| match primary.view.service(name) {
        Some(row) => row.identity == record.identity,
        // A call that is being settled finds the record that it was made for.
        None => ledger.intents.contains_key(&Subject::Service(name.clone())),
    });
    for row in primary.view.rows() {
        if !ledger.services.contains_key(&row.name) {
            let record = new_record(row, ledger, basics.primary, basics.clock.wall());
            ledger.services.insert(row.name.clone(), record);
        }
    }
}

pub fn follow(basics: Basics, ledger: &mut Ledger, memory: &mut Memory) -> Vec<Told> {
    let Some(primary) = basics.primary else {
        run::without_primary(basics.topology, ledger);
        return Vec::new();
    };
    let is_in_maintenance = ledger.maintenances.values().any(|progress| progress.holds && !progress.phase.is_final());
    let Ledger { claims, services, intents, .. } = ledger;
    let Memory { tracks, audits, seen, .. } = memory;
    let has_intent = |name: &ServerName| intents.contains_key(&Subject::Service(name.clone()));
    let in_flight = |subject: Subject| basics.busy.contains(&subject) || intents.contains_key(&subject);
    audits.retain(|name, _| primary.view.service(name).is_some());

    let mut told = Vec::new();
    for row in primary.view.rows() {
        let Some(record) = services.get_mut(&row.name) else { continue };
        let claim = claims.get(&row.name);
        let was_dropped = claim.is_some_and(|claim| claim.earlier(row).is_some());
        let owner = Ownership::new(row, claim.filter(|claim| claim.is_on(row)), None, basics.resources).owner();
        let stream = Stream { primary, row, owner };
        let mut claim = claims.get_mut(&row.name).filter(|claim| claim.is_on(row));
        let is_tested = in_flight(Subject::Test(row.name.clone()));

        let has_client = !row.internal && !is_tested && basics.topology.attached_anywhere(row);
        if has_client {
            record.client_left_at = None;
        } else if record.had_client && claim.is_some() {
            record.client_left_at.get_or_insert(basics.clock.wall());
        }
        if !is_in_maintenance {
            record.had_client = has_client;
        }

        let mut news = Vec::new();
        if !has_intent(&row.name) {
            news.extend(run::follow(basics, stream, was_dropped, record, claim.as_deref_mut(), tracks));
            if let Some(claim) = &mut claim {
                news.extend(run::follow_start_point(basics, stream, record, is_tested, claim, tracks));
                run::withdraw_offer(row, claim);
            }
        }
        if let Some(config) = &row.config {
            record.listed = claim.is_some() && !config.scope.is_empty();
            if claim.is_some() && row.started() && matches!(record.run, Run::Started(_)) {
                record.ran_with = Some(Service::digest_of(config));
            }
        }
        if let Some(claim) = claim {
            if let Run::Started(start) = &mut record.run {
                start.had_pod |= Link::of(&row.name, claim).is_some_and(|link| basics.connectors.is_running(link));
            }
            drift::follow(basics, stream, &mut claim.drift);
            if !in_flight(Subject::Service(row.name.clone())) {
                news.extend(history::of_present(basics, stream, claim));
            }
            news.extend(transactions::follow(basics, stream, is_tested, claim));
            news.extend(gaps::audit(basics, stream, seen, claim, audits));
            news.extend(connectors::follow_losses(basics, stream, claim));
            gaps::end_those_over(basics, stream, claim);
        }
        if let Some(about) = basics.database.events_go_to(owner) {
            told.extend(news.into_iter().map(|news| news.about(about)));
        }
    }

    for (name, claim) in claims.iter_mut() {
        let exists = primary.view.service(name).is_some_and(|row| claim.is_on(row));
        if !exists && !in_flight(Subject::Service(name.clone())) {
            history::of_gone(basics, primary, claim);
            claim.gaps.end_all(primary.view.scn);
        }
    }
    history::shorten_old(claims);
    told
}
