//! YStreamMaintenance: hold instances, drain them, let the database change, resume.
//!
//! Its progress is kept in the ledger, which is written before any step. Its status follows, and
//! the hold ends only once that status no longer says `Drained`.

mod begin;
mod drain;

use std::collections::BTreeSet;

use k8s_openapi::jiff::SignedDuration;

pub use self::drain::drain;
use super::{
    ledger::Progress,
    memory::SETTLE,
    pass::{Pass, Task, finalizer},
    state::{Gate, Reason, Standing},
    step::{Step, Subject},
    text::few,
};
use crate::{
    api::{FINISHED, Maintenance, Operation, Phase},
    yashan::{error::Class, view::Role},
};

/// How long the old primary gets to come back as a standby, before services are placed without it.
const REJOIN: SignedDuration = SignedDuration::from_secs(30);
/// How long `Resuming` waits for slow pods.
const RESUME: SignedDuration = SignedDuration::from_mins(2);
/// How long the statuses of services may lag behind a switchover, so that its calls wait for no write.
const MOMENT: SignedDuration = SignedDuration::from_secs(1);

pub struct Hold<'w> {
    pub maintenance: &'w Maintenance,
    /// `None` is every instance.
    pub instances: Option<&'w [String]>,
}

impl Hold<'_> {
    fn covers(&self, instance: &str) -> bool {
        self.instances.is_none_or(|instances| instances.iter().any(|it| it == instance))
    }
}

pub fn holder<'w>(pass: &Pass<'w>, instance: &str) -> Option<&'w Maintenance> {
    pass.holds.iter().find(|hold| hold.covers(instance)).map(|hold| hold.maintenance)
}

/// Whether a switchover of ours began so shortly ago that it may be over in a moment.
pub fn fleeting(pass: &mut Pass) -> bool {
    let ours = pass.world.maintenances.iter().filter(|it| it.spec.execute);
    let progress = ours.filter_map(|it| pass.ledger.maintenances.get(&it.meta.id.uid));
    let open = progress.filter(|it| !matches!(it.phase, Phase::Completed | Phase::Failed));
    open.map(|it| it.began).max().is_some_and(|began| !pass.reached(began + MOMENT))
}

pub fn under_way(pass: &Pass) -> bool {
    !pass.holds.is_empty()
}

/// Passes unless a switchover statement of ours may be at work, its maintenance deleted or not.
pub fn steady(pass: &Pass) -> Gate {
    let switching = |(uid, progress): (&String, &Progress)| progress.issued && in_flight(pass, uid);
    if pass.ledger.maintenances.iter().any(switching) {
        return Err(Reason::RoleChanging.waiting("a switchover is under way; nothing starts until it ends"));
    }
    Ok(())
}

fn in_flight(pass: &Pass, uid: &str) -> bool {
    let subject = Subject::Object(uid.into());
    let unsettled = pass.memory.tracks.get(&subject).map(|track| track.unsettled_until).unwrap_or_default();
    pass.world.busy.contains(&subject) || pass.now < unsettled.max(pass.world.leading_since + SETTLE)
}

pub fn vacated(pass: &Pass) -> BTreeSet<String> {
    let drained = |hold: &&Hold| {
        hold.maintenance.spec.operation == Operation::Shutdown && phase(pass, hold.maintenance) == Some(Phase::Drained)
    };
    let named = |hold: &Hold, name: &String| {
        hold.maintenance.spec.instances.is_empty() || hold.maintenance.spec.instances.contains(name)
    };
    let names = pass.spec.instances.iter().map(|instance| &instance.name);
    names.filter(|name| pass.holds.iter().filter(drained).any(|hold| named(hold, name))).cloned().collect()
}

fn phase(pass: &Pass, maintenance: &Maintenance) -> Option<Phase> {
    pass.ledger.maintenances.get(&maintenance.meta.id.uid).map(|progress| progress.phase)
}

fn is_over(phase: Phase) -> bool {
    matches!(phase, Phase::Resuming | Phase::Completed | Phase::Failed)
}

fn holds(pass: &Pass, maintenance: &Maintenance) -> bool {
    let progress = pass.ledger.maintenances.get(&maintenance.meta.id.uid);
    progress.is_some_and(|it| it.holds && !(is_over(it.phase) && maintenance.status.phase.is_some_and(is_over)))
}

fn advance(pass: &mut Pass, maintenance: &Maintenance, phase: Phase, reason: Reason, message: impl Into<String>) {
    let now = pass.now;
    let fresh = || Progress {
        phase,
        began: now,
        since: now,
        primaries: Vec::new(),
        holds: false,
        issued: false,
        all_stopped: false,
        reason,
        message: String::new(),
    };
    let progress = pass.ledger.maintenances.entry(maintenance.meta.id.uid.clone()).or_insert_with(fresh);
    if (progress.phase, progress.reason) != (phase, reason) {
        progress.since = now;
    }
    (progress.phase, progress.reason, progress.message) = (phase, reason, message.into());
}

/// Moves each maintenance on by what the database shows, and works out which instances are held.
pub fn hold(pass: &mut Pass) {
    let all = &pass.world.maintenances;
    let live = |uid: &String| all.iter().any(|it| it.meta.id.uid == *uid && it.meta.annotation(FINISHED).is_none());
    pass.ledger.maintenances.retain(|uid, _| live(uid));
    for maintenance in all.iter().filter(|it| it.meta.annotation(FINISHED).is_none()) {
        if phase(pass, maintenance).is_none()
            && !maintenance.meta.deleting
            && let Err(state) = begin::plan(pass, maintenance)
        {
            pass.pending.insert(&maintenance.meta.id.uid, state);
        }
        if phase(pass, maintenance).is_some_and(|phase| !is_over(phase)) {
            watch(pass, maintenance);
        }
    }
    let holding: Vec<_> = all.iter().filter(|it| holds(pass, it)).collect();
    // A service on a standby has to stop before the last primary instance goes.
    let going = |name: &str| holding.iter().any(|it| it.spec.instances.iter().any(|it| it == name));
    let open = |name: &str| pass.topology.node(name).is_some() || pass.topology.open_to_peers(name);
    let known = pass.topology.known.iter().filter(|(name, known)| known.role == Role::Primary && open(name));
    let mut primaries: Vec<_> = known.map(|(name, _)| *name).collect();
    if primaries.is_empty() {
        primaries.extend(
            pass.ledger.instances.iter().filter(|(_, it)| it.role == Role::Primary).map(|(name, _)| name.as_str()),
        );
    }
    let all_go = primaries.iter().all(|name| going(name));
    let holds = holding.iter().map(|maintenance| {
        let named = &maintenance.spec.instances[..];
        let everything = named.is_empty() || (all_go && named.iter().any(|name| primaries.contains(&name.as_str())));
        Hold { maintenance, instances: (!everything).then_some(named) }
    });
    pass.holds = holds.collect();
}

/// Ends the hold of one that was deleted, whose roles have changed, that was refused or timed out.
fn watch(pass: &mut Pass, maintenance: &Maintenance) {
    let (spec, uid) = (&maintenance.spec, &maintenance.meta.id.uid);
    let Some(progress) = pass.ledger.maintenances.get(uid).cloned() else { return };
    if maintenance.meta.deleting {
        return advance(pass, maintenance, Phase::Resuming, Reason::Withdrawn, "deleted; the services resume");
    }
    if spec.operation == Operation::Shutdown {
        return;
    }
    let primary = pass.topology.primary.clone().ok();
    let promoted = pass.topology.primaries().any(|node| spec.promote.as_deref() == Some(node.name));
    let replaced = pass.topology.primaries().all(|node| !progress.primaries.iter().any(|it| it == node.name));
    if let Some(primary) = primary.filter(|_| promoted || replaced) {
        let mut earlier = progress.primaries.iter().filter_map(|name| pass.topology.node(name));
        let rejoined = earlier.any(|node| !node.is_primary() && !node.cut_off());
        // `Switching` says `Drained`, which is not so if the roles changed before the drain had ended.
        if spec.operation == Operation::Switchover && !rejoined && progress.phase != Phase::Draining {
            advance(
                pass,
                maintenance,
                Phase::Switching,
                Reason::AwaitingReplay,
                "waiting for the old primary to come back as a standby",
            );
            let since = pass.ledger.maintenances.get(uid).map_or(pass.now, |it| it.since);
            if !pass.reached(since + REJOIN) {
                pass.reached(pass.now + SignedDuration::from_millis(250));
                return;
            }
        }
        return advance(
            pass,
            maintenance,
            Phase::Resuming,
            Reason::Resuming,
            format!("{} is primary; the services resume", primary.name),
        );
    }
    let failure =
        pass.track(&Subject::Object(uid.clone())).failure.clone().filter(|failure| failure.step == "SWITCHOVER");
    let refusal = failure
        .as_ref()
        .filter(|it| it.error().is_none_or(|error| !matches!(error.class, Class::NoAnswer | Class::Busy)));
    if let Some(failure) = refusal.filter(|_| primary.is_some()) {
        let message =
            format!("the switchover was refused: {}. Nothing changed, and the services resume", failure.fault);
        return advance(pass, maintenance, Phase::Failed, Reason::SwitchoverRefused, message);
    }
    if pass.reached(progress.began + spec.timeout.0) {
        // A drained one's last words, "switch over now", must not outlive the drain.
        let what = match progress.phase {
            Phase::Draining => format!("The drain was waiting for this: {}", progress.message),
            _ => "Do not change them now; make another maintenance first".into(),
        };
        let message = format!("the roles had not changed after {}, so the services resume. {what}", spec.timeout);
        advance(pass, maintenance, Phase::Failed, Reason::TimedOut, message);
    } else if matches!(progress.phase, Phase::Drained | Phase::Switching) {
        // Every moment of this is downtime for the streams, so it is not left to the next poll.
        pass.reached(pass.now + SignedDuration::from_millis(if pass.topology.changing() { 100 } else { 1000 }));
    }
}

/// After the services have had their turn: finishes maintenances, and looks after their metadata.
pub fn conclude(pass: &mut Pass) {
    for maintenance in &pass.world.maintenances {
        let meta = &maintenance.meta;
        let progress = pass.ledger.maintenances.get(&meta.id.uid).cloned();
        let holding = holds(pass, maintenance);
        if let Some(progress) = progress.filter(|it| it.phase == Phase::Resuming && !holding && !meta.deleting) {
            let working = pass
                .states
                .values()
                .any(|state| state.standing == Standing::Working || state.reason == Reason::RoleChanging)
                || pass.jobs.iter().any(|job| matches!(job.subject, Subject::Service(_)))
                || pass.world.busy.iter().any(|subject| matches!(subject, Subject::Service(_)));
            if !working || pass.reached(progress.since + RESUME) {
                let lagging: Vec<_> = pass
                    .states
                    .iter()
                    .filter(|(_, state)| state.standing != Standing::Ready)
                    .map(|(key, _)| key)
                    .collect();
                let rest = if lagging.is_empty() {
                    "every service is as declared".into()
                } else {
                    format!("not yet Ready: {}", few(lagging, ", "))
                };
                let primary = pass
                    .topology
                    .primary
                    .as_ref()
                    .map_or("the roles have changed".into(), |it| format!("{} is primary", it.name));
                advance(pass, maintenance, Phase::Completed, Reason::Completed, format!("{primary}; {rest}"));
            }
        }
        let issued = pass.ledger.maintenances.get(&meta.id.uid).is_some_and(|progress| progress.issued);
        if issued && !holding && in_flight(pass, &meta.id.uid) {
            pass.reached(pass.now + SETTLE / 6);
            continue;
        }
        // The mark comes after the status, since the ledger forgets the reason once the mark is seen.
        let finished = phase(pass, maintenance).filter(|phase| {
            matches!(phase, Phase::Completed | Phase::Failed) && maintenance.status.phase == Some(*phase)
        });
        let steps = finished
            .map(|phase| Step::MarkFinished(meta.id.clone(), phase))
            .into_iter()
            .chain(finalizer(meta, holding));
        pass.act(&Task::on(meta, Reason::Checking, "updating the maintenance"), steps);
    }
}
