//! Where each service runs, and whether that can still be believed.
//!
//! There is one rule for doubt: what we believe of a start holds for one epoch. After a restart, a
//! role change or a failover, a stored status of STARTED may be a leftover, so the start is doubtful.

use super::{Basics, Stream};
use crate::{
    plan::{
        facts::{Instance, Topology},
        ledger::{Claim, Doubt, Epoch, Ledger, Run, Service, Start, StartPoint},
        memory::Tracks,
        state::News,
        step::{LONG_CALL, StepKind, Subject},
    },
    yashan::{call::Procedure, view::Row},
};

/// `was_dropped` says that this very service is among the earlier ones of its name's claim.
pub fn follow(
    basics: Basics,
    stream: Stream,
    was_dropped: bool,
    record: &mut Service,
    claim: Option<&mut Claim>,
    tracks: &mut Tracks,
) -> Option<News> {
    let Stream { primary, row, owner } = stream;
    let mut news = None;
    if row.started() {
        let place = basics.topology.locate(row, Some(record));
        if let Some((from, to)) = moved(record, place)
            && owner.is_some()
        {
            news = Some(News::FoundMoved { service: row.name.clone(), from: from.into(), to: to.into() });
        }
        record.run = started(basics, stream, place, was_dropped, record, tracks);
        record.instance = place.map(Into::into);
        if let Some(claim) = claim {
            note_use(basics, stream, record, claim);
        }
    } else {
        record.run = Run::Stopped;
        // A STOP that failed tells where not to stop that start, and nothing of the next.
        if let Some(track) = tracks.get_mut(&Subject::Service(row.name.clone())) {
            track.failure.take_if(|failure| failure.step == StepKind::Call(Procedure::Stop));
        }
    }
    record.reset = primary.view.reset;
    record.resume &= owner.is_none_or(|owner| owner.spec.suspend);
    record.resume_pod &= owner.is_some_and(|owner| owner.spec.suspend && !owner.meta.deleting);
    news
}

/// The instance on record and the present one, if both are known and differ.
fn moved<'a>(record: &'a Service, place: Option<&'a str>) -> Option<(&'a str, &'a str)> {
    record.instance.as_deref().zip(place).filter(|(before, now)| before != now)
}

fn started(
    basics: Basics,
    stream: Stream,
    place: Option<&str>,
    was_dropped: bool,
    record: &Service,
    tracks: &mut Tracks,
) -> Run {
    let Stream { primary, row, owner } = stream;
    let subject = Subject::Service(row.name.clone());
    let instance = place.and_then(|name| basics.topology.instance(name));
    let believed = record.run.start().filter(|start| start.may_be(row) && moved(record, place).is_none());
    if believed.is_none() {
        // Somebody else has started it, and a standby may not show that yet.
        tracks.entry(subject.clone()).or_default().changed_at = Some(basics.clock.now);
    }
    let mut start = believed.cloned().unwrap_or_default();
    let epoch = instance.map(|instance| instance.epoch(primary.view.reset));

    let mut doubt = if record.reset == primary.view.reset {
        let earlier = if believed.is_some() { record.run.doubt() } else { None };
        doubt(start.epoch.as_ref(), epoch.as_ref(), earlier)
    } else if was_dropped && believed.is_none() {
        Some(Doubt::DropUndone)
    } else {
        Some(Doubt::RolesChanged)
    };
    // A client that has attached since shows that the start holds. A declared service is renewed
    // after a role change all the same, since its placement has to be worked out again.
    let has_client = instance.is_some_and(|instance| instance.attached(row));
    if has_client && (doubt == Some(Doubt::Restarted) || owner.is_none()) {
        doubt = None;
    }

    if let Some(instance) = instance {
        let changed_at = tracks.get(&subject).and_then(|track| track.changed_at).unwrap_or(basics.clock.since);
        start.shown = instance.shows_start(row) && (start.shown || instance.has_replayed(changed_at));
    }
    start.epoch = epoch.or(start.epoch);
    start.node_id = Some(row.node_id.clone());
    if let Some(owner) = owner {
        start.had_pod = has_pod(basics, stream)
            || (start.had_pod && (owner.spec.capture.is_some() || owner.spec.connector.is_some()));
    }
    Run::started(start, doubt)
}

fn has_pod(basics: Basics, Stream { row, owner, .. }: Stream) -> bool {
    owner.and_then(|owner| basics.children.pod(owner.key())).is_some_and(|pod| pod.service == row.name.0)
}

/// For a started service: that a client may read it, and in which role.
fn note_use(basics: Basics, stream: Stream, record: &Service, claim: &mut Claim) {
    let Some(owner) = stream.owner else { return };
    claim.offered |= has_pod(basics, stream) || owner.spec.capture.is_none();
    // For one that was adopted, or started by an earlier release.
    if claim.role.is_none() && record.run.doubt().is_none() {
        let instance = record.instance.as_ref().and_then(|name| basics.topology.instance(name));
        claim.role = instance.map(|instance| instance.view.role);
    }
}

/// The doubt about a start that we believed in at `then`.
fn doubt(then: Option<&Epoch>, now: Option<&Epoch>, earlier: Option<Doubt>) -> Option<Doubt> {
    if matches!(earlier, Some(Doubt::RolesChanged | Doubt::DropUndone)) {
        return earlier;
    }
    let (Some(then), Some(now)) = (then, now) else { return earlier };
    if then.role != now.role || then.reset != now.reset {
        Some(Doubt::RolesChanged)
    } else if then.startup != now.startup {
        Some(Doubt::Restarted)
    } else {
        earlier
    }
}

/// An instance that restarts may take a service up again, also one that was stopped with force.
pub fn without_primary(topology: &Topology, ledger: &mut Ledger) {
    for instance in topology.usable.iter().filter(|instance| instance.view.database_id == ledger.database_id) {
        let epoch = instance.epoch(ledger.reset);
        for record in ledger.services.values_mut().filter(|record| record.instance.as_deref() == Some(instance.name)) {
            let Some(start) = record.run.start() else { continue };
            let doubt = doubt(start.epoch.as_ref(), Some(&epoch), record.run.doubt());
            record.run = Run::started(Start { epoch: Some(epoch.clone()), ..start.clone() }, doubt);
        }
    }
}

/// An offer is saved before its START, which may then fail, or never be sent.
pub fn withdraw_offer(row: &Row, claim: &mut Claim) {
    claim.offered &= claim.may_have_run(row);
}

/// Whether a client is attached. TEST shows as RUNNING too, but is sent nothing. `is_tested` says that one is in flight.
pub fn has_client_on(instance: Instance, row: &Row, claim: &Claim, is_tested: bool) -> bool {
    let may_be_test = claim.start_point.may_be_in_test() || is_tested;
    let was_sent_any = instance.view.same(row).and_then(|own| own.sent).is_some_and(|sent| sent.records > 0);
    instance.attached(row) && (was_sent_any || !may_be_test)
}

pub fn follow_start_point(
    basics: Basics,
    Stream { row, owner, .. }: Stream,
    record: &Service,
    is_tested: bool,
    claim: &mut Claim,
    tracks: &Tracks,
) -> Option<News> {
    let owner = owner?;
    if matches!(claim.start_point, StartPoint::Proven | StartPoint::Refused(_)) {
        return None;
    }
    if record.run == Run::Stopped {
        // A TEST that is still on its way may land on the next start.
        let may_yet_land = claim.start_point.may_be_in_test() && is_tested;
        claim.start_point = if may_yet_land { StartPoint::Interrupted } else { StartPoint::Untried };
        return None;
    }
    let Run::Started(Start { shown: true, .. }) = record.run else { return None };
    let instance = basics.topology.instance(basics.topology.locate(row, Some(record))?)?;
    // A TEST that is still at work would pass for a client from here on.
    let may_be_at_work = claim.start_point.may_be_in_test() && instance.attached(row);
    if !owner.spec.verify_start && !may_be_at_work {
        claim.start_point = StartPoint::Proven;
        return None;
    }
    // A client that is sent nothing looks like a TEST, but no TEST lasts for ever.
    let began = tracks.get(&Subject::Test(row.name.clone())).map_or(basics.clock.since, |track| track.began_at);
    let is_overdue = began.max(basics.clock.since) + LONG_CALL.0 <= basics.clock.now && instance.attached(row);
    if is_tested || !(is_overdue || has_client_on(instance, row, claim, is_tested)) {
        return None;
    }
    claim.start_point = StartPoint::Proven;
    claim.untested = true;
    Some(News::StartNotVerified)
}
